//! Any bytes as an ARPA file.

#![no_main]

mod backoff;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| backoff::exercise(bytes.to_vec()));
