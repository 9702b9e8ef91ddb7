//! The model file and the helpers around it, through the public interface.

mod documented;
mod levels;
mod lookup;
mod parallel;
mod plain;
mod synthetic;
