//! What the tasks and their tests share: fetching corpora and building the commands.

pub mod corpora;
pub mod workspace;
