//! Tests of ngram-text through its public interface.

mod corpora;
mod cutting;
mod digits;
mod joining;
mod reference;
mod sentences;
mod support;
mod tokens;
