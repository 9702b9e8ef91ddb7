//! Walking folders, and questions about paths.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;
use ngram_text::MODEL_MAGIC;
use walkdir::{DirEntry, WalkDir};

use crate::chunk::CHUNK_BYTES;
use crate::content::{self, Content, HEAD_BYTES};
use crate::identity::Identity;
use crate::limits::{Claim, Resources};
use crate::{Error, Result, Source};

/// How far below a data set's README its tables may lie, as in `data/en/train/0.parquet`.
const TABLE_DEPTH: usize = 4;
/// What an entry takes in a folder's sorted list, beside its name.
const ENTRY_BYTES: u64 = 160;

/// The first bytes of a regular file of at most `longest` bytes. Never reads from a pipe.
fn head(path: &Path, longest: u64) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= longest)?;
    let mut file = File::open(path).ok()?;
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let read = (&file).take(HEAD_BYTES as u64).read_to_end(&mut head);
    // On some systems, all who open /dev/stdin share one position.
    file.seek_relative(-(head.len() as i64)).and(read).ok().map(|_| head)
}

/// Whether `path` is a regular file that starts as a model does.
pub fn is_model(path: &Path) -> bool {
    head(path, u64::MAX).is_some_and(|head| head.starts_with(&MODEL_MAGIC))
}

/// Whether `path` is a regular file of about one chunk of text, not packed in any way.
pub(crate) fn is_short_text(path: &Path, encoding: &'static Encoding) -> bool {
    head(path, CHUNK_BYTES as u64)
        .is_some_and(|head| matches!(content::identify(&head, encoding), Content::Text))
}

/// Whether `path` is a file that `sources` would read as text: named, linked, redirected to
/// standard input, or inside a named folder. A model never is.
pub fn reads(sources: &[Source], path: &Path) -> bool {
    path.is_file()
        && !is_model(path)
        && Identity::of(path).is_ok_and(|target| reads_file(sources, &target))
}

/// As [`reads`], for the file that standard output is redirected to, as by a shell's `>>`.
pub fn reads_stdout(sources: &[Source]) -> bool {
    Identity::of_redirection(io::stdout()).is_some_and(|target| reads_file(sources, &target))
}

fn reads_file(sources: &[Source], target: &Identity) -> bool {
    let is_target = |path: &Path| Identity::of(path).is_ok_and(|other| other == *target);
    sources.iter().any(|source| match source {
        Source::Path(folder) if folder.is_dir() => {
            let mut is_found = false;
            // A folder that cannot be listed stops the reading too, which reports it.
            let _ = walk(folder, &Rc::default(), &mut |file, _| {
                is_found = is_found || is_target(file);
                Ok(())
            });
            is_found
        }
        Source::Path(file) => is_target(file),
        Source::Part(part) => is_target(part.path()),
        Source::Stdin => Identity::of_redirection(io::stdin()).as_ref() == Some(target),
        Source::Texts(_) | Source::Documents(_) => false,
    })
}

/// Whether an entry of a folder or an archive is one that file managers do not show.
pub(crate) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || ["__MACOSX", "desktop.ini", "Thumbs.db"].iter().any(|own| name.eq_ignore_ascii_case(own))
}

/// What [`walk`] finds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    File,
    /// A README or the like, beside tables.
    Notes,
    /// A socket, a broken link or the like.
    Unreadable,
}

/// Visits the files under `root` by name, depth first. Links are followed, but never upwards, and
/// no folder is entered twice.
pub(crate) fn walk(
    root: &Path,
    resources: &Rc<Resources>,
    visit: &mut dyn FnMut(&Path, Found) -> Result<()>,
) -> Result<()> {
    let mut entered = HashSet::new();
    // One for each folder from the root down to the current one.
    let mut listings: Vec<Claim> = Vec::new();
    // The paths of siblings sort as their names do, and need no parsing.
    let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    let mut entries = WalkDir::new(root).follow_links(true).sort_by(by_name).into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                let is_ignored = path != root && path.file_name().is_some_and(is_hidden);
                match error.into_io_error() {
                    // A loop of links.
                    None => {}
                    Some(_) if is_ignored => {}
                    Some(_) if path.is_symlink() && !path.exists() => {
                        visit(&path, Found::Unreadable)?
                    }
                    Some(cause) => return Err(io_error(cause).in_file(path.display())),
                }
                continue;
            }
        };
        let path = entry.path();
        let is_ignored = entry.depth() > 0 && is_hidden(entry.file_name());
        if !entry.file_type().is_dir() {
            if !is_ignored {
                visit(path, classify(path, entry.file_type().is_file()))?;
            }
            continue;
        }
        let in_folder = |error: io::Error| resources.explain(error.into()).in_file(path.display());
        let is_link = entry.depth() > 0 && entry.path_is_symlink();
        if is_ignored
            || is_link && leads_upwards(path, root).map_err(in_folder)?
            || !entered.insert(Identity::of(path).map_err(in_folder)?)
        {
            entries.skip_current_dir();
        } else if resources.is_bounded() {
            listings.truncate(entry.depth());
            listings.push(claim_listing(path, resources).map_err(in_folder)?);
        }
    }
    Ok(())
}

/// The system's error, which walkdir may have wrapped in one that adds the path.
fn io_error(cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => cause.into(),
        None => Error::new(crate::ErrorKind::Io, cause),
    }
}

fn classify(path: &Path, is_file: bool) -> Found {
    let has_table_below = |folder: &Path| {
        let mut entries = WalkDir::new(folder)
            .max_depth(TABLE_DEPTH)
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()));
        entries.any(|entry| entry.is_ok_and(|entry| content::names_table(entry.path())))
    };
    match is_file {
        false => Found::Unreadable,
        true if content::names_notes(path) && path.parent().is_some_and(has_table_below) => {
            Found::Notes
        }
        true => Found::File,
    }
}

/// Whether `link` leads to a folder that holds the link itself, or `root`.
fn leads_upwards(link: &Path, root: &Path) -> io::Result<bool> {
    let target = link.canonicalize()?;
    let holds = |folder: &Path| folder.canonicalize().map(|real| real.starts_with(&target));
    Ok(holds(root)? || holds(link.parent().unwrap_or(root))?)
}

/// Claims the memory that sorting a folder's entries takes.
fn claim_listing(folder: &Path, resources: &Rc<Resources>) -> io::Result<Claim> {
    let sizes = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name().len() as u64);
    let mut claim = resources.claim("its list of files");
    claim.raise(sizes.map(|name_bytes| name_bytes + ENTRY_BYTES).sum(), 0)?;
    Ok(claim)
}
