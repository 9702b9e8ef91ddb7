//! Reading, through the public interface.

#[cfg(all(feature = "xz", feature = "zstd"))]
mod archives;
mod broken;
mod chats;
mod corpora;
mod filters;
mod folders;
mod limits;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;
mod parts;
mod records;
mod support;
mod tables;
mod text;
