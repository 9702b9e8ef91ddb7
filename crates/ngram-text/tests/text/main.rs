//! Tests of ngram-text through its public interface.

mod balance;
mod corpora;
mod cutting;
mod digits;
mod frozen;
mod joining;
mod line_ends;
mod markers;
mod normalizing;
mod reference;
mod sentences;
mod subwords;
mod support;
mod tokens;
