//! Where an ARPA file's bytes come from. It may have to be read more than once.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_core::Observer;

use crate::error::Result;
use crate::open::SharedBytes;

#[derive(Clone)]
pub(crate) enum Origin {
    File(PathBuf),
    Memory(SharedBytes),
}

/// How far the reading has come, in bytes before decompression.
pub(super) struct Progress {
    pub(super) total_bytes: u64,
    unreported_bytes: Arc<AtomicU64>,
}

impl Origin {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Origin::File(path) => path,
            Origin::Memory(_) => Path::new(SharedBytes::NAME),
        }
    }

    /// The text, from its start.
    pub(super) fn open(&self) -> Result<(Box<dyn Read + Send>, Progress)> {
        let open = || {
            let (input, total_bytes): (Box<dyn Read + Send>, u64) = match self {
                Origin::File(path) => (Box::new(File::open(path)?), path.metadata()?.len()),
                Origin::Memory(bytes) => {
                    (Box::new(Cursor::new(bytes.clone())), bytes.as_ref().len() as u64)
                }
            };
            let bytes_read = Arc::default();
            let progress = Progress { total_bytes, unreported_bytes: Arc::clone(&bytes_read) };
            Ok((decompressed(CountingReader { input, bytes_read })?, progress))
        };
        Ok(open().map_err(|cause| ngram_core::Error::Io { path: self.path().into(), cause })?)
    }
}

#[cfg(feature = "compressed")]
fn decompressed(input: CountingReader) -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(ngram_input::decompressed(input).map_err(io::Error::other)?))
}

#[cfg(not(feature = "compressed"))]
fn decompressed(input: CountingReader) -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(input))
}

impl Progress {
    pub(super) fn report(&self, observer: &dyn Observer) {
        observer.advance(self.unreported_bytes.swap(0, Ordering::Relaxed));
    }
}

struct CountingReader {
    input: Box<dyn Read + Send>,
    bytes_read: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        self.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
