//! Any bytes as a model of stored probabilities, with its checksums repaired.

#![no_main]

mod backoff;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    ngram_testkit::reseal(&mut bytes);
    backoff::exercise(bytes);
});
