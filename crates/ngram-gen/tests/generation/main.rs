//! Generation through the library and the command, against a plain reference.

mod command;
mod constraints;
mod content;
mod corpora;
mod distributions;
mod golden;
mod hard_inputs;
mod models;
mod new_text;
mod repeatable;
mod support;
