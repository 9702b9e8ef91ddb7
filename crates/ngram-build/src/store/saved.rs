//! The file in which a task of a cluster leaves its streams for other tasks.
//!
//! ```text
//! pages | each stream's list of pages | an entry for each stream, the first last
//! ```
//!
//! Pages are written in batches, each sorted by stream. So what one task reads of the file, which is
//! some neighbouring streams, takes it a read or two for each batch. Reads that large can use
//! direct I/O, which saves the tasks of a large build a quarter of their processor time.
//!
//! A reader finds an entry from the end of the file, and so reads only what concerns its own streams.
//! Every part has a checksum. These files are never synced, so after a power cut they may have any
//! content.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ngram_core::raw::parallel::lock;
use tempfile::NamedTempFile;

use super::direct::{DIRECT_ALIGNMENT, Route, read_pages, write_pages};
use super::pool::PagePool;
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

/// The most pages that a stream loads at once.
const LOADED_PAGES: usize = 16;

/// The numbers of the pages of a stream that has been saved.
#[derive(Default)]
pub(crate) struct SavedStream(pub(super) Vec<usize>);

/// The bytes that a page takes in a file which is written and read by `route`.
fn padded(bytes: usize, route: Route) -> usize {
    match route {
        Route::Cached => bytes,
        Route::Direct => bytes.next_multiple_of(DIRECT_ALIGNMENT),
    }
}

/// The checksum of what lies at `offset`. That of an empty list is not 0, so zeros are no entry.
fn checksum(offset: u64, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(!(offset as u32));
    hasher.update(bytes);
    hasher.finalize()
}

/// A file that has a name of its own until it is whole. Dropping it before then removes it.
pub(super) struct SavedFileWriter<'a> {
    partial: NamedTempFile,
    route: Route,
    batch_pages: usize,
    progress: Mutex<Progress<'a>>,
    path: PathBuf,
}

#[derive(Default)]
struct Progress<'a> {
    streams: u64,
    /// Where each page is, by number, once its batch is written.
    places: Vec<SavedPage>,
    batch: Vec<HeldPage<'a>>,
    end: u64,
}

struct HeldPage<'a> {
    stream: u64,
    number: usize,
    memory: &'a mut [u8],
    used_bytes: usize,
}

impl<'a> SavedFileWriter<'a> {
    pub(super) fn create(path: PathBuf, route: Route, batch_pages: usize) -> Result<Self> {
        let folder = path.parent().expect("the file is in a work folder");
        // With the usual permissions, since other users' processes may be among the workers.
        let partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let partial = partial.map_err(work_file_error(&path))?;
        Ok(SavedFileWriter { partial, route, batch_pages, progress: Mutex::default(), path })
    }

    pub(super) fn next_stream(&self) -> u64 {
        let mut progress = lock(&self.progress);
        progress.streams += 1;
        progress.streams
    }

    /// Takes a page, which is later freed to `pool`. Returns its number.
    pub(super) fn put(
        &self,
        stream: u64,
        memory: &'a mut [u8],
        used_bytes: usize,
        pool: &Mutex<PagePool<'a>>,
    ) -> Result<usize> {
        let mut progress = lock(&self.progress);
        let number = progress.places.len();
        progress.places.push(SavedPage::zeroed());
        progress.batch.push(HeldPage { stream, number, memory, used_bytes });
        if progress.batch.len() >= self.batch_pages {
            self.write_batch(&mut progress, pool)?;
        }
        Ok(number)
    }

    fn write_batch(&self, progress: &mut Progress<'a>, pool: &Mutex<PagePool<'a>>) -> Result<()> {
        let Progress { places, batch, end, .. } = progress;
        batch.sort_by_key(|page| page.stream);
        let start = *end;
        let mut pages = Vec::new();
        for HeldPage { number, memory, used_bytes, .. } in batch.iter_mut() {
            let page = &mut memory[..padded(*used_bytes, self.route)];
            page[*used_bytes..].fill(0);
            let checksum = checksum(*end, &page[..*used_bytes]);
            places[*number] = SavedPage { offset: *end, bytes: *used_bytes as u32, checksum };
            *end += page.len() as u64;
            pages.push(&*page);
        }
        write_pages(self.partial.as_file(), start, self.route, &pages)
            .map_err(work_file_error(&self.path))?;
        let mut pool = lock(pool);
        batch.drain(..).for_each(|page| pool.free(page.memory));
        Ok(())
    }

    pub(super) fn commit(
        &self,
        streams: impl IntoIterator<Item = SavedStream>,
        pool: &Mutex<PagePool<'a>>,
    ) -> Result<()> {
        let mut progress = lock(&self.progress);
        self.write_batch(&mut progress, pool)?;
        let pages_end = progress.end;
        let mut index = Vec::new();
        let mut entries = Vec::new();
        for SavedStream(numbers) in streams {
            let pages: Vec<_> = numbers.into_iter().map(|number| progress.places[number]).collect();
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
            write_pages(self.partial.as_file(), pages_end, Route::Cached, &[cast_slice(&index)])?;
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
    /// `route` is the one that it was written by.
    pub(crate) fn open(path: PathBuf, route: Route) -> Result<SavedFile> {
        let file = File::open(&path).map_err(work_file_error(&path))?;
        let bytes = file.metadata().map_err(work_file_error(&path))?.len();
        Ok(SavedFile { source: SavedSource { path: path.into(), route, file: Some(file) }, bytes })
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
        let streams = lists.into_iter().map(|list| {
            let page = |saved: SavedPage| Page {
                location: Location::Saved(saved),
                used_bytes: saved.bytes as usize,
            };
            let unopened =
                SavedSource { path: Arc::clone(&self.source.path), file: None, ..self.source };
            StreamReader::new(store, list.into_iter().map(page).collect(), Some(unopened))
        });
        Ok(streams.collect())
    }

    /// Loads all of `streams`, which are this file's, in as few reads as can be, if the cache has room.
    pub(crate) fn preload<'a, T: Pod>(
        &mut self,
        streams: &mut [StreamReader<'a, T>],
        store: &PageStore<'a>,
    ) -> Result<()> {
        let pages: Vec<_> = streams.iter_mut().flat_map(StreamReader::later_pages).collect();
        let has_room = lock(&store.pool).has_room_for(pages.len());
        if has_room { self.source.load(pages, &store.pool) } else { Ok(()) }
    }

    /// All of a short stream. Its items may have been saved as bytes, and span pages.
    pub(crate) fn read_whole<T: Pod>(&mut self, number: usize) -> Result<Vec<T>> {
        let pages = self.page_lists(number..number + 1)?.remove(0);
        let bytes: usize = pages.iter().map(|page| page.bytes as usize).sum();
        let mut items = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
        let mut unfilled = cast_slice_mut(&mut items);
        for page in pages {
            let bytes = unfilled.split_off_mut(..page.bytes as usize).expect("it is as long");
            self.source.read_cached(page.offset, bytes)?;
            self.source.verify(page, bytes)?;
        }
        Ok(items)
    }

    /// The pages of neighbouring streams. Their entries take one read, and their lists another.
    fn page_lists(&mut self, numbers: Range<usize>) -> Result<Vec<Vec<SavedPage>>> {
        let source = &mut self.source;
        let entries_start = self.bytes.checked_sub(numbers.end as u64 * ENTRY_BYTES);
        let entries_start = entries_start.ok_or_else(|| source.damaged())?;
        let mut entries = vec![SavedPage::zeroed(); numbers.len()];
        source.read_cached(entries_start, cast_slice_mut(&mut entries))?;
        entries.reverse();

        let lists_start = entries.first().map_or(0, |entry| entry.offset);
        let lists_bytes: u64 = entries.iter().map(|entry| u64::from(entry.bytes)).sum();
        if lists_start.saturating_add(lists_bytes) > entries_start {
            return Err(source.damaged());
        }
        let mut lists = vec![SavedPage::zeroed(); (lists_bytes / ENTRY_BYTES) as usize];
        source.read_cached(lists_start, cast_slice_mut(&mut lists))?;
        let mut lists = &lists[..];
        let streams = entries.iter().map(|entry| {
            let list = lists.split_off(..entry.bytes as usize / ENTRY_BYTES as usize);
            let list =
                list.filter(|list| checksum(entry.offset, cast_slice(list)) == entry.checksum);
            Ok(list.ok_or_else(|| source.damaged())?.to_vec())
        });
        streams.collect()
    }
}

/// One stream's way to its file. A task has streams from more files than it could keep open, so each
/// opens its own at its first page.
pub(super) struct SavedSource {
    path: Arc<Path>,
    route: Route,
    file: Option<File>,
}

impl SavedSource {
    /// Brings the first of a stream's `unread` pages into the cache, with some that follow it.
    pub(super) fn load_next<'a>(
        &mut self,
        unread: &mut [Page<'a>],
        pool: &Mutex<PagePool<'a>>,
    ) -> Result<()> {
        match unread[0].location {
            Location::Saved(_) => self.load(unread.iter_mut().take(LOADED_PAGES), pool),
            _ => Ok(()),
        }
    }

    /// Brings `pages` into the cache. Neighbours in the file share a read.
    fn load<'p, 'a: 'p>(
        &mut self,
        pages: impl IntoIterator<Item = &'p mut Page<'a>>,
        pool: &Mutex<PagePool<'a>>,
    ) -> Result<()> {
        let with_place = |page: &'p mut Page<'a>| match page.location {
            Location::Saved(place) => Some((place, page)),
            _ => None,
        };
        let mut pages: Vec<_> = pages.into_iter().filter_map(with_place).collect();
        pages.sort_unstable_by_key(|(place, _)| place.offset);
        let route = self.route;
        let room = |place: &SavedPage| padded(place.bytes as usize, route);
        for neighbours in pages.chunk_by_mut(|(a, _), (b, _)| a.offset + room(a) as u64 == b.offset)
        {
            let mut memories = lock(pool).allocate_cached(neighbours.len())?;
            let targets = memories.iter_mut().zip(&*neighbours);
            let targets = targets.map(|(memory, (place, _))| memory.get_mut(..room(place)));
            let mut targets: Vec<_> =
                targets.collect::<Option<_>>().ok_or_else(|| self.damaged())?;
            self.read(neighbours[0].0.offset, route, &mut targets)?;
            for ((place, page), memory) in neighbours.iter_mut().zip(memories) {
                self.verify(*place, &memory[..page.used_bytes])?;
                page.location = Location::Memory(memory);
            }
        }
        Ok(())
    }

    fn verify(&self, page: SavedPage, bytes: &[u8]) -> Result<()> {
        if checksum(page.offset, bytes) == page.checksum { Ok(()) } else { Err(self.damaged()) }
    }

    fn read_cached(&mut self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.read(offset, Route::Cached, &mut [bytes])
    }

    fn read(&mut self, offset: u64, route: Route, pages: &mut [&mut [u8]]) -> Result<()> {
        let mut read = || -> io::Result<()> {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(File::open(&self.path)?),
            };
            read_pages(file, offset, route, pages)
        };
        read().map_err(work_file_error(&self.path))
    }

    fn damaged(&self) -> Error {
        ClusterError::DamagedWorkFile(self.path.to_path_buf()).into()
    }
}
