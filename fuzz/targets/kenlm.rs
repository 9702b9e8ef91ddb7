//! Any bytes as a KenLM binary. The seeds have the magic line, and one of each type.

#![no_main]

mod backoff;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| backoff::exercise(bytes.to_vec()));
