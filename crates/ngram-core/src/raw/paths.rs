//! Where paths lead.

use std::iter;
use std::path::{Path, PathBuf};

/// No system follows more links than this. The limit ends a loop of links.
const MAX_LINKS: usize = 64;

/// `path`, and then the target of each link in turn. The last need not exist.
pub fn chain_of_links(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    iter::successors(Some(path), follow).take(MAX_LINKS)
}

/// Whether two paths lead to one name. Hard links do not count: replacing one leaves the other.
pub fn is_same_path(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
