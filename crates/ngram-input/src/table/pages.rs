//! How much memory the pages of a Parquet column take, found before any is read.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parquet::column::page::PageReader;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

/// The dictionary, the page in use, and the one before, which the last values may still hold.
const PAGES_HELD: u64 = 3;

/// An estimate: it takes each page to be compressed as well as the whole chunk is.
pub(super) fn reading_bytes(file: &File, chunk: &ColumnChunkMetaData) -> Result<u64> {
    let size = |bytes: i64| bytes.clamp(1, 1 << 40) as u64;
    let compressed = size(chunk.compressed_size());
    let uncompressed = size(chunk.uncompressed_size());
    if uncompressed < 1 << 18 {
        return Ok(compressed + uncompressed);
    }
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).max(0) as u64;
    let headers =
        Arc::new(HeaderSpacing { file: file.try_clone()?, last: start.into(), widest: 0.into() });
    let mut pages = SerializedPageReader::new(Arc::clone(&headers), chunk, 0, None)?;
    while pages.peek_next_page()?.is_some() {
        pages.skip_next_page()?;
    }
    headers.note(start + compressed);
    let largest = headers.widest.load(Relaxed).min(compressed);
    let share = (PAGES_HELD * largest).min(compressed) as f64 / compressed as f64;
    Ok(largest + (share * uncompressed as f64) as u64)
}

/// A file that notes how far apart the page headers are: the library does not tell their sizes.
struct HeaderSpacing {
    file: File,
    last: AtomicU64,
    widest: AtomicU64,
}

impl HeaderSpacing {
    fn note(&self, start: u64) {
        self.widest.fetch_max(start.saturating_sub(self.last.swap(start, Relaxed)), Relaxed);
    }
}

impl Length for HeaderSpacing {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for HeaderSpacing {
    type T = <File as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.note(start);
        self.file.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes> {
        self.file.get_bytes(start, length)
    }
}
