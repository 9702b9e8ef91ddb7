//! Samples text from an n-gram model file.
