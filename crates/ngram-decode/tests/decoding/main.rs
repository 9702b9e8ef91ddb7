//! The decoder, through its public interface.

mod exhaustive;
mod inputs;
mod support;
mod transcripts;
