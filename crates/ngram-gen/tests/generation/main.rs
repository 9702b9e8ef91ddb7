//! Generation through the library and the command, against a plain reference.

mod command;
mod constraints;
mod corpora;
mod distributions;
mod golden;
mod hard_inputs;
mod read_ahead;
mod repeatable;
mod support;
