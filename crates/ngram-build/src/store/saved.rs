//! The file in which a task of a cluster leaves its streams for other tasks.
//!
//! ```text
//! pages, in the order of writing | each stream's list of pages | an entry for each stream, the first last
//! ```
//!
//! A reader finds an entry from the end of the file, and so reads only what concerns its own streams.
//! Every part has a checksum. These files are never synced, so after a power cut they may have any
//! content.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ngram_core::raw::parallel::lock;
use tempfile::NamedTempFile;

use super::{Location, Page, PageStore, StreamReader};
use crate::error::{ClusterError, Error, Result, work_file_error};

/// Where a page is in its file. An entry has the same form, and locates a list of these.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SavedPage {
    offset: u64,
    bytes: u32,
    checksum: u32,
}

const ENTRY_BYTES: u64 = size_of::<SavedPage>() as u64;

/// The pages of a stream that has been saved.
#[derive(Default)]
pub(crate) struct SavedStream(pub(super) Vec<SavedPage>);

/// The checksum of what lies at `offset`. That of an empty list is not 0, so zeros are no entry.
fn checksum(offset: u64, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(!(offset as u32));
    hasher.update(bytes);
    hasher.finalize()
}

/// A file that has a name of its own until it is whole. Dropping it before then removes it.
pub(super) struct SavedFileWriter {
    partial: NamedTempFile,
    end: Mutex<u64>,
    path: PathBuf,
}

impl SavedFileWriter {
    pub(super) fn create(path: PathBuf) -> Result<SavedFileWriter> {
        let folder = path.parent().expect("the file is in a work folder");
        // With the usual permissions, since other users' processes may be among the workers.
        let partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let partial = partial.map_err(work_file_error(&path))?;
        Ok(SavedFileWriter { partial, end: Mutex::new(0), path })
    }

    pub(super) fn put(&self, page: &[u8]) -> Result<SavedPage> {
        let mut end = lock(&self.end);
        self.partial.as_file().write_all(page).map_err(work_file_error(&self.path))?;
        let offset = *end;
        *end += page.len() as u64;
        Ok(SavedPage { offset, bytes: page.len() as u32, checksum: checksum(offset, page) })
    }

    pub(super) fn commit(&self, streams: impl IntoIterator<Item = SavedStream>) -> Result<()> {
        let pages_end = *lock(&self.end);
        let mut index = Vec::new();
        let mut entries = Vec::new();
        for SavedStream(pages) in streams {
            let offset = pages_end + index.len() as u64 * ENTRY_BYTES;
            let list = cast_slice(&pages);
            entries.push(SavedPage {
                offset,
                bytes: list.len() as u32,
                checksum: checksum(offset, list),
            });
            index.extend(pages);
        }
        index.extend(entries.iter().rev());
        let commit = || {
            self.partial.as_file().write_all(cast_slice(&index))?;
            // A network file system sends what it still holds when a descriptor is closed.
            drop(self.partial.as_file().try_clone()?);
            // Another run of the same task wrote the same bytes, which may already have readers.
            if self.path.exists() { Ok(()) } else { fs::rename(self.partial.path(), &self.path) }
        };
        commit().map_err(work_file_error(&self.path))
    }
}

/// A file that another task has saved.
pub(crate) struct SavedFile {
    source: SavedSource,
    bytes: u64,
}

impl SavedFile {
    pub(crate) fn open(path: PathBuf) -> Result<SavedFile> {
        let file = File::open(&path).map_err(work_file_error(&path))?;
        let bytes = file.metadata().map_err(work_file_error(&path))?.len();
        Ok(SavedFile { source: SavedSource { path: path.into(), file: Some(file) }, bytes })
    }

    /// The stream with this `number`, to be read into pages of `store`.
    pub(crate) fn stream<'a, T: Pod>(
        &mut self,
        number: usize,
        store: &'a PageStore<'a>,
    ) -> Result<StreamReader<'a, T>> {
        Ok(self.streams(number..number + 1, store)?.remove(0))
    }

    /// Neighbouring streams.
    pub(crate) fn streams<'a, T: Pod>(
        &mut self,
        numbers: Range<usize>,
        store: &'a PageStore<'a>,
    ) -> Result<Vec<StreamReader<'a, T>>> {
        let lists = self.page_lists(numbers)?;
        let streams = lists.into_iter().map(|SavedStream(list)| {
            let page = |saved: SavedPage| Page {
                location: Location::Saved(saved),
                used_bytes: saved.bytes as usize,
            };
            let unopened = SavedSource { path: Arc::clone(&self.source.path), file: None };
            StreamReader::new(store, list.into_iter().map(page).collect(), Some(unopened))
        });
        Ok(streams.collect())
    }

    /// All of a short stream. Its items may have been saved as bytes, and span pages.
    pub(crate) fn read_whole<T: Pod>(&mut self, number: usize) -> Result<Vec<T>> {
        let SavedStream(pages) = self.page_lists(number..number + 1)?.remove(0);
        let bytes: usize = pages.iter().map(|page| page.bytes as usize).sum();
        let mut items = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
        let mut unfilled = cast_slice_mut(&mut items);
        for page in pages {
            self.source.read(page, unfilled)?;
            unfilled = &mut unfilled[page.bytes as usize..];
        }
        Ok(items)
    }

    /// The pages of neighbouring streams. Their entries take one read, and their lists another.
    fn page_lists(&mut self, numbers: Range<usize>) -> Result<Vec<SavedStream>> {
        let source = &mut self.source;
        let entries_start = self.bytes.checked_sub(numbers.end as u64 * ENTRY_BYTES);
        let entries_start = entries_start.ok_or_else(|| source.damaged())?;
        let mut entries = vec![SavedPage::zeroed(); numbers.len()];
        source.read_at(entries_start, cast_slice_mut(&mut entries))?;
        entries.reverse();

        let lists_start = entries.first().map_or(0, |entry| entry.offset);
        let lists_bytes: u64 = entries.iter().map(|entry| u64::from(entry.bytes)).sum();
        if lists_start.saturating_add(lists_bytes) > entries_start {
            return Err(source.damaged());
        }
        let mut lists = vec![SavedPage::zeroed(); (lists_bytes / ENTRY_BYTES) as usize];
        source.read_at(lists_start, cast_slice_mut(&mut lists))?;
        let mut lists = &lists[..];
        let streams = entries.iter().map(|entry| {
            let list = lists.split_off(..entry.bytes as usize / ENTRY_BYTES as usize);
            let list =
                list.filter(|list| checksum(entry.offset, cast_slice(list)) == entry.checksum);
            Ok(SavedStream(list.ok_or_else(|| source.damaged())?.to_vec()))
        });
        streams.collect()
    }
}

/// One stream's way to its file. A task has streams from more files than it could keep open, so each
/// opens its own at its first page.
pub(super) struct SavedSource {
    path: Arc<Path>,
    file: Option<File>,
}

impl SavedSource {
    /// Reads `page` into the start of `memory`.
    pub(super) fn read(&mut self, page: SavedPage, memory: &mut [u8]) -> Result<()> {
        let bytes = memory.get_mut(..page.bytes as usize).ok_or_else(|| self.damaged())?;
        self.read_at(page.offset, bytes)?;
        if checksum(page.offset, bytes) == page.checksum { Ok(()) } else { Err(self.damaged()) }
    }

    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut read = || -> io::Result<()> {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(File::open(&self.path)?),
            };
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(bytes)
        };
        read().map_err(work_file_error(&self.path))
    }

    fn damaged(&self) -> Error {
        ClusterError::DamagedWorkFile(self.path.to_path_buf()).into()
    }
}
