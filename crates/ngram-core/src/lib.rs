//! The model file: its writer and reader, lookups and distributions.
