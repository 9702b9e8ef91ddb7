//! Walking folders, and questions about paths.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs::Encoding;

use crate::chunk::CHUNK_BYTES;
use crate::content::{self, Content, HEAD_BYTES, MODEL_MAGIC};
use crate::room::Room;
use crate::{Error, Result, Source};

/// The first bytes of a regular file of at most `longest` bytes. Never reads from a pipe.
fn head(path: &Path, longest: u64) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= longest)?;
    let (mut file, mut head) = (File::open(path).ok()?, Vec::with_capacity(HEAD_BYTES));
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
    if !path.is_file() || is_model(path) {
        return false;
    }
    let Some(target) = identity(path) else { return false };
    let is_target = |path: &Path| identity(path).as_ref() == Some(&target);
    sources.iter().any(|source| match source {
        Source::Path(folder) if folder.is_dir() => {
            let mut found = false;
            // A folder that cannot be listed stops the reading too, which reports it.
            let _ = walk(folder, &Rc::default(), &mut |file| {
                found = found || file.is_some_and(is_target);
                Ok(())
            });
            found
        }
        Source::Path(file) => is_target(file),
        Source::Stdin => is_target(Path::new("/dev/stdin")),
        Source::Texts(_) => false,
    })
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Whether an entry of a folder or an archive is one that file managers do not show.
pub(crate) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// Visits the files under `root` by name, depth first. `None` stands for an entry that cannot be
/// read as a file, such as a socket or a broken link.
///
/// Links are followed, but never upwards, and no folder is entered twice. Only links cost a `stat`.
pub(crate) fn walk(
    root: &Path,
    room: &Rc<Room>,
    visit: &mut dyn FnMut(Option<&Path>) -> Result<()>,
) -> Result<()> {
    enter(root, room, &[], &mut HashSet::new(), visit)
}

/// A name's place in a growing list, and its own allocation.
fn listed_bytes(name: &OsStr) -> u64 {
    name.len() as u64 + 80
}

fn enter(
    folder: &Path,
    room: &Rc<Room>,
    ancestors: &[PathBuf],
    seen: &mut HashSet<PathBuf>,
    visit: &mut dyn FnMut(Option<&Path>) -> Result<()>,
) -> Result<()> {
    let in_folder = |error: io::Error| Error::from(error).in_file(folder.display());
    let real = folder.canonicalize().map_err(in_folder)?;
    if ancestors.iter().any(|above| above.starts_with(&real)) || !seen.insert(real.clone()) {
        return Ok(());
    }
    let ancestors = [ancestors, &[real]].concat();
    let (mut entries, mut bytes) = (Vec::new(), 0);
    let mut claim = room.claim("its list of files");
    let mut listing = fs::read_dir(folder).map_err(in_folder)?;
    while let Some(entry) = listing.next() {
        let entry = entry.map_err(in_folder)?;
        let name = entry.file_name();
        if !is_hidden(&name) {
            bytes += listed_bytes(&name);
            if claim.raise(bytes, 0).is_err() {
                bytes +=
                    listing.flatten().map(|entry| listed_bytes(&entry.file_name())).sum::<u64>();
                let refusal =
                    claim.raise(bytes, 0).err().unwrap_or(io::ErrorKind::OutOfMemory.into());
                return Err(room.explain(refusal.into()).in_file(folder.display()));
            }
            entries.push((name, entry.file_type().map_err(in_folder)?));
        }
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut path = PathBuf::new();
    for (name, mut kind) in entries {
        folder.clone_into(&mut path);
        path.push(name);
        if kind.is_symlink() {
            kind = path.metadata().map_or(kind, |target| target.file_type());
        }
        if kind.is_dir() {
            enter(&path, room, &ancestors, seen, visit)?;
        } else {
            visit(kind.is_file().then_some(&path))?;
        }
    }
    Ok(())
}
