//! Builds an n-gram model file from a corpus of any size.
