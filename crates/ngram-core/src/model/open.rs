//! From a path or some bytes to a [`ModelFile`].

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_text::TextRules;

use super::{ModelFile, ModelKind, OpenFile};
use crate::format::checked_file::CheckedFile;
use crate::format::directory::Directory;
use crate::format::header::{self, DecodedHeader, Header, LevelHeader};
use crate::format::mapped_file::{MappedFile, open_regular_file};
use crate::format::storage::Storage;
use crate::raw::{Level, Region, Tag, UnitFingerprints};
use crate::{Error, Vocabulary};

/// A file of up to this size is read and checked whole when it is opened, which takes about a
/// millisecond. Nothing that happens to it afterwards can reach the model.
const SMALL_FILE_BYTES: u64 = 4 << 20;

impl ModelFile {
    /// Opens a model file. A large one is mapped, and only its header is read, so the cost is the
    /// same for any size.
    ///
    /// On Unix, the first mapping installs a handler for SIGBUS, so that truncating the file gives
    /// an error and does not kill the process. It passes other faults to the handler before it.
    pub fn open(path: impl AsRef<Path>) -> Result<ModelFile, Error> {
        let path = path.as_ref();
        let storage = open_regular_file(path).and_then(|file| match file.metadata()?.len() {
            bytes @ ..=SMALL_FILE_BYTES => Storage::copy(&file, bytes as usize),
            _ => MappedFile::watched_by_descriptor(path, file).map(Storage::of_mapping),
        });
        let storage = storage.map_err(|cause| Error::Io { path: path.into(), cause })?;
        let model = ModelFile::new(path, storage)?.verified_if_small()?;
        model.0.file.expect_few_reads();
        Ok(model)
    }

    /// As [`ModelFile::open`], for a job that reads very many models whole, such as a merge. The
    /// file is mapped whatever its size, and no descriptor stays open.
    pub fn open_for_scan(path: impl AsRef<Path>) -> Result<ModelFile, Error> {
        let path = path.as_ref();
        let mapping = open_regular_file(path)
            .and_then(|file| MappedFile::watched_by_path(path, file))
            .map_err(|cause| Error::Io { path: path.into(), cause })?;
        ModelFile::new(path, Storage::of_mapping(mapping))
    }

    /// Reads a model where it lies in memory, without a copy. `bytes` may be a `Vec<u8>`, an
    /// `Arc<[u8]>`, what `include_bytes!` gives, or any other owner of bytes.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<ModelFile, Error> {
        ModelFile::from_named_bytes("the model", bytes)
    }

    /// As [`ModelFile::from_bytes`], with the `path` that errors and [`ModelFile::path`] give.
    pub fn from_named_bytes(
        path: impl AsRef<Path>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<ModelFile, Error> {
        ModelFile::new(path.as_ref(), Storage::of_owner(Arc::new(bytes)))?.verified_if_small()
    }

    fn new(path: &Path, storage: Storage) -> Result<ModelFile, Error> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let DecodedHeader { mut header, version, checksums, identity } =
            header::decode(storage.bytes(), path)?;
        let file = Arc::new(CheckedFile::new(storage, checksums));
        if let Some(rules) = read_tokenizer(&file, &header, path)? {
            header.settings.text = rules;
        }
        let sections = Sections { file: &file, header: &header };
        let damaged = || Error::Damaged { path: path.into(), part: "table of sections".into() };
        Ok(ModelFile(Arc::new(OpenFile {
            path: path.into(),
            format_version: version,
            identity,
            instance: OPENED.fetch_add(1, Ordering::Relaxed),
            vocabulary: sections.vocabulary().ok_or_else(damaged)?,
            levels: sections.levels().ok_or_else(damaged)?,
            fingerprints: sections.fingerprints(),
            file,
            header,
        })))
    }

    fn verified_if_small(self) -> Result<ModelFile, Error> {
        if self.bytes() <= SMALL_FILE_BYTES {
            self.verify()?;
        }
        Ok(self)
    }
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
        let predicted_tokens = self.header.totals.root.children;
        let max_children = match self.header.kind {
            _ if shape.is_top => 0,
            ModelKind::Counts => predicted_tokens,
            // Some toolkits write n-grams that end with the start marker.
            ModelKind::Probabilities => predicted_tokens + 1,
        };
        Some(Level::new(directory, blocks, shape, nodes, max_children))
    }

    /// `None` is no fault here: the sections are optional.
    fn fingerprints(&self) -> Option<UnitFingerprints> {
        let index = self.region(Tag::FINGERPRINT_INDEX, 0)?;
        Some(UnitFingerprints::new(index, self.region(Tag::FINGERPRINT_GAPS, 0)?))
    }
}
