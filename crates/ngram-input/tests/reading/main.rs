//! Reading, through the public interface.

mod archives;
mod corpora;
mod filters;
mod folders;
mod limits;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;
mod support;
mod tables;
mod text;
