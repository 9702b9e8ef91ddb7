//! Tests of the library and the command, through their public interfaces.

mod batches;
mod commands;
mod copies;
mod corpora;
mod counts;
mod damage;
mod explanations;
mod exports;
mod filter_files;
mod filtering;
mod golden;
mod kinds;
mod likeliest;
mod markers;
mod other_models;
mod probabilities;
mod rows;
mod searches;
mod support;
mod textbook;
mod tuning;
