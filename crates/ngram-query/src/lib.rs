//! Counts, scores and explains with an n-gram model file.
