//! Building, through the library and through the command.

mod command;
mod corpora;
mod counts;
#[cfg(target_os = "linux")]
mod faults;
mod memory;
mod merging;
#[cfg(target_os = "linux")]
mod peak;
mod sameness;
mod support;
#[cfg(target_os = "linux")]
mod temporary;
