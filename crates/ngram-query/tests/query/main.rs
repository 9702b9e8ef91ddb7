//! Tests of the library and the command, through their public interfaces.

mod batches;
mod commands;
mod copies;
mod corpora;
mod counts;
mod damage;
mod exports;
mod golden;
mod probabilities;
mod support;
mod tuning;
