//! The model file and the helpers around it, through the public interface.

mod container;
mod documented;
mod fingerprints;
mod integrity;
#[cfg(all(unix, target_pointer_width = "64"))]
mod large;
mod levels;
mod lookup;
mod parallel;
mod plain;
mod replacement;
mod synthetic;
