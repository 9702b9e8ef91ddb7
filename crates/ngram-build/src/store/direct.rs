//! Reading and writing several pages in one call, through the page cache or with direct I/O.
//!
//! Files that far outgrow that cache gain nothing from it. They only pay for a copy of each byte,
//! and for the system to find, clear and free a page for it.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};

use crate::memory::system::available_memory;

/// The offset, address and length of a direct transfer are multiples of this.
pub(super) const DIRECT_ALIGNMENT: usize = 4096;

/// The way between memory and a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Cached,
    /// Past the cache, where the system can.
    Direct,
}

/// How much temporary data is best left to the system's cache. Linux starts writing files to disk
/// when they fill a tenth of the available memory, so less than that may never go there.
pub(crate) fn cacheable_bytes() -> u64 {
    available_memory() / 10
}

/// Writes `pages` end to end from `offset`.
pub(super) fn write_pages(
    file: &File,
    offset: u64,
    route: Route,
    pages: &[&[u8]],
) -> io::Result<()> {
    transfer(file, offset, route, |mut file| {
        let mut slices: Vec<_> = pages.iter().map(|page| IoSlice::new(page)).collect();
        let mut unwritten = &mut slices[..];
        // This drops them if all are empty.
        IoSlice::advance_slices(&mut unwritten, 0);
        while !unwritten.is_empty() {
            let written = bytes_moved(file.write_vectored(unwritten), io::ErrorKind::WriteZero)?;
            IoSlice::advance_slices(&mut unwritten, written);
        }
        Ok(())
    })
}

/// Fills `pages` with what lies from `offset` on.
pub(super) fn read_pages(
    file: &File,
    offset: u64,
    route: Route,
    pages: &mut [&mut [u8]],
) -> io::Result<()> {
    transfer(file, offset, route, |mut file| {
        let mut slices: Vec<_> = pages.iter_mut().map(|page| IoSliceMut::new(page)).collect();
        let mut unfilled = &mut slices[..];
        IoSliceMut::advance_slices(&mut unfilled, 0);
        while !unfilled.is_empty() {
            let read = bytes_moved(file.read_vectored(unfilled), io::ErrorKind::UnexpectedEof)?;
            IoSliceMut::advance_slices(&mut unfilled, read);
        }
        Ok(())
    })
}

/// The bytes that a call moved. Moving none is the error `stuck`, but a call that a signal interrupted
/// counts as 0, and so is tried again.
fn bytes_moved(outcome: io::Result<usize>, stuck: io::ErrorKind) -> io::Result<usize> {
    match outcome {
        Ok(0) => Err(stuck.into()),
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(0),
        outcome => outcome,
    }
}

fn transfer(
    mut file: &File,
    offset: u64,
    route: Route,
    mut run: impl FnMut(&File) -> io::Result<()>,
) -> io::Result<()> {
    if route == Route::Direct {
        file.seek(SeekFrom::Start(offset))?;
        set_route(file, Route::Direct);
        let outcome = run(file);
        set_route(file, Route::Cached);
        // A device with larger blocks refuses the alignment.
        if !outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::InvalidInput) {
            return outcome;
        }
    }
    file.seek(SeekFrom::Start(offset))?;
    run(file)
}

/// A file system that has no direct route keeps to the cache.
#[cfg(target_os = "linux")]
fn set_route(file: &File, route: Route) {
    let flags = if route == Route::Direct { libc::O_DIRECT } else { 0 };
    // SAFETY: the descriptor is open, and the call takes only numbers.
    unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), libc::F_SETFL, flags) };
}

#[cfg(not(target_os = "linux"))]
fn set_route(_: &File, _: Route) {}
