//! Building, through the library and through the command.

mod backoff;
mod cluster;
mod command;
mod corpora;
mod counts;
mod extending;
#[cfg(target_os = "linux")]
mod faults;
mod fingerprints;
mod memory;
mod merging;
#[cfg(target_os = "linux")]
mod peak;
mod reducing;
mod sameness;
mod support;
#[cfg(target_os = "linux")]
mod temporary;
mod text_rules;
mod vocabulary;
#[cfg(windows)]
mod windows;
