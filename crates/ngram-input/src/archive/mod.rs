//! Archives, whose members are read as the files of a folder are.

pub mod tar;
pub mod zip;

use std::path::{Component, Path};

use crate::folder;

fn is_hidden_member(name: &Path) -> bool {
    name.components().any(|part| matches!(part, Component::Normal(name) if folder::is_hidden(name)))
}
