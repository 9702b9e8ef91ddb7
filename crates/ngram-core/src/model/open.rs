//! From a path or some bytes to a [`Model`].

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_text::TextRules;

use super::integrity::Integrity;
use super::{Model, OpenModel};
use crate::format::checked_file::CheckedFile;
use crate::format::directory::Directory;
use crate::format::header::{self, DecodedHeader, Header, LevelHeader};
use crate::format::region::Region;
use crate::format::section::Tag;
use crate::format::storage::Storage;
use crate::format::watch::{FileWatch, Handle};
use crate::raw::{Level, UnitFingerprints};
use crate::{Error, Vocabulary};

/// A file of up to this size is read and checked whole when it is opened, which takes about a
/// millisecond. Nothing that happens to it afterwards can reach the model.
const SMALL_FILE_BYTES: u64 = 4 << 20;

impl Model {
    /// Opens a model file. A large one is mapped, and only its header is read, so the cost is the
    /// same for any size.
    pub fn open(path: impl AsRef<Path>) -> Result<Model, Error> {
        let path = path.as_ref();
        let load = || {
            let file = open_regular_file(path)?;
            let metadata = file.metadata()?;
            if metadata.len() <= SMALL_FILE_BYTES {
                return Ok((Storage::copy(&file, metadata.len() as usize)?, None));
            }
            Ok((Storage::map(&file)?, Some(FileWatch::new(Handle::Descriptor(file), metadata))))
        };
        let (storage, watch) = load().map_err(|cause| Error::Io { path: path.into(), cause })?;
        Model::new(path, storage, watch)?.verified_if_small()
    }

    /// As [`Model::open`], for a job that has very many models open at once, such as a merge. The
    /// file is mapped whatever its size, and no descriptor stays open.
    pub fn open_for_scan(path: impl AsRef<Path>) -> Result<Model, Error> {
        let path = path.as_ref();
        let load = || {
            let file = open_regular_file(path)?;
            let watch = FileWatch::new(Handle::Path(std::path::absolute(path)?), file.metadata()?);
            Ok((Storage::map(&file)?, watch))
        };
        let (storage, watch) = load().map_err(|cause| Error::Io { path: path.into(), cause })?;
        Model::new(path, storage, Some(watch))
    }

    /// Reads a model where it lies in memory, without a copy. `bytes` may be a `Vec<u8>`, an
    /// `Arc<[u8]>`, what `include_bytes!` gives, or any other owner of bytes.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model, Error> {
        let storage = Storage::of_owner(Arc::new(bytes));
        Model::new(Path::new("the model"), storage, None)?.verified_if_small()
    }

    fn new(path: &Path, storage: Storage, watch: Option<FileWatch>) -> Result<Model, Error> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let DecodedHeader { mut header, version, checksums, identity } =
            header::decode(storage.bytes(), path)?;
        let file = Arc::new(CheckedFile::new(storage, checksums));
        if let Some(rules) = read_tokenizer(&file, &header, path)? {
            header.settings.text = rules;
        }
        let sections = Sections { file: &file, header: &header };
        let damaged = || Error::Damaged { path: path.into(), part: "table of sections".into() };
        Ok(Model(Arc::new(OpenModel {
            path: path.into(),
            format_version: version,
            identity,
            instance: OPENED.fetch_add(1, Ordering::Relaxed),
            vocabulary: sections.vocabulary().ok_or_else(damaged)?,
            levels: sections.levels().ok_or_else(damaged)?,
            fingerprints: sections.fingerprints(),
            integrity: Integrity::new(file, watch),
            header,
        })))
    }

    fn verified_if_small(self) -> Result<Model, Error> {
        if self.bytes() <= SMALL_FILE_BYTES {
            self.verify()?;
        }
        Ok(self)
    }
}

fn open_regular_file(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for a writer, and a folder cannot be mapped.
    if path == Path::new("-") || !path.metadata()?.is_file() {
        let rule = "a model is a regular file, not a folder or a pipe, and not standard input";
        return Err(io::Error::other(rule));
    }
    File::open(path)
}

/// The model's rules with its subword tokenizer, if it stores one.
fn read_tokenizer(
    file: &Arc<CheckedFile>,
    header: &Header,
    path: &Path,
) -> Result<Option<TextRules>, Error> {
    let Some(region) = (Sections { file, header }).region(Tag::TOKENIZER, 0) else {
        return Ok(None);
    };
    let bytes = region
        .get(0..region.content_bytes() as usize)
        .filter(|_| file.damage().is_none())
        .ok_or_else(|| Error::Damaged { path: path.into(), part: "tokenizer".into() })?;
    TextRules::with_tokenizer_file(header.settings.text.settings(), bytes)
        .map(Some)
        .map_err(|cause| Error::Tokenizer { path: path.into(), cause })
}

/// Makes the readers of a file's sections. `None` means that one is missing or too small.
struct Sections<'a> {
    file: &'a Arc<CheckedFile>,
    header: &'a Header,
}

impl Sections<'_> {
    fn region(&self, tag: Tag, level: usize) -> Option<Region> {
        Region::new(self.file, self.header.section(tag, level)?)
    }

    fn vocabulary(&self) -> Option<Vocabulary> {
        Vocabulary::new(
            self.region(Tag::WORD_TEXT, 0)?,
            self.region(Tag::WORD_ENDS, 0)?,
            self.region(Tag::WORD_TABLE, 0)?,
            self.header.vocabulary,
        )
    }

    fn levels(&self) -> Option<Vec<Level>> {
        (1..=self.header.levels.len()).map(|ngram_length| self.level(ngram_length)).collect()
    }

    fn level(&self, ngram_length: usize) -> Option<Level> {
        let LevelHeader { counts, columns, shape } = self.header.levels[ngram_length - 1];
        let nodes = counts.nodes;
        let directory = Directory::new(self.region(Tag::DIRECTORY, ngram_length)?, columns, nodes)?;
        let blocks = self.region(Tag::BLOCKS, ngram_length)?;
        Some(Level::new(directory, blocks, shape, nodes, self.header.totals.root.children))
    }

    /// `None` is no fault here: the sections are optional.
    fn fingerprints(&self) -> Option<UnitFingerprints> {
        let index = self.region(Tag::FINGERPRINT_INDEX, 0)?;
        Some(UnitFingerprints::new(index, self.region(Tag::FINGERPRINT_GAPS, 0)?))
    }
}
