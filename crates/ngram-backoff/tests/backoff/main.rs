//! The crate's public interface, against a plain back-off model in a hash map.

mod arpa;
mod damage;
mod importing;
mod kenlm;
mod mixing;
mod pruning;
mod reference;
mod support;
