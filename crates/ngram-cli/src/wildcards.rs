//! `*` and `?` in the names of inputs, which the shells of Windows leave to the program.

use std::path::PathBuf;

/// `paths`, on Windows with each pattern replaced by the files that match it, in order of name. No
/// name there can hold `*` or `?`. A pattern that matches nothing stays, and is reported when read.
pub fn expand_wildcards(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().flat_map(|path| matches(path).unwrap_or_else(|| vec![path.clone()])).collect()
}

#[cfg(windows)]
fn matches(path: &std::path::Path) -> Option<Vec<PathBuf>> {
    let pattern = path.to_str().filter(|name| name.contains(['*', '?']) && !path.exists())?;
    let options = glob::MatchOptions {
        case_sensitive: false,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    // A bracket is only a bracket here.
    let found = glob::glob_with(&pattern.replace('[', "[[]"), options).ok()?;
    // A folder that cannot be listed takes the place of its files, so that reading it fails.
    let found = found.map(|path| path.unwrap_or_else(|error| error.path().into()));
    Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
}

#[cfg(not(windows))]
fn matches(_: &std::path::Path) -> Option<Vec<PathBuf>> {
    None
}
