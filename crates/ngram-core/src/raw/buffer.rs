//! Large arrays, straight from the system.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{io, slice};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

/// The bytes of a huge page.
pub const HUGE_PAGE: usize = 2 << 20;

/// The system refused to reserve a [`Buffer`].
#[derive(Debug, thiserror::Error)]
#[error("cannot reserve memory: {0}")]
pub struct NoMemory(pub io::Error);

/// A fixed-size array that starts as zeros. Unlike the allocator's, its pages are resident only once
/// written, and go back to the system as soon as it is dropped.
pub struct Buffer<T> {
    map: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Result<Buffer<T>, NoMemory> {
        const { assert!(align_of::<T>() <= 4096) };
        let bytes = len.saturating_mul(size_of::<T>());
        let map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(NoMemory)?;
        let buffer = Buffer { map, len, item: PhantomData };
        buffer.ask_for_huge_pages();
        Ok(buffer)
    }

    /// Huge pages spare most page faults and TLB misses; without them all still works.
    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.map.len() >= HUGE_PAGE {
            let _ = self.map.advise(memmap2::Advice::HugePage);
        }
    }

    /// If it has fewer than `len` items, appends zeros until it has that many, or twice what it had.
    #[inline]
    pub fn grow_to_hold(&mut self, len: usize) -> Result<(), NoMemory> {
        if len > self.len { self.grow(len.max(2 * self.len)) } else { Ok(()) }
    }

    /// Linux moves the pages, so that none is ever resident twice.
    #[cfg(target_os = "linux")]
    #[cold]
    fn grow(&mut self, len: usize) -> Result<(), NoMemory> {
        let options = memmap2::RemapOptions::new().may_move(true);
        // SAFETY: the map has no file whose end it could pass, and `&mut self` rules out borrows.
        unsafe { self.map.remap(len.saturating_mul(size_of::<T>()), options) }.map_err(NoMemory)?;
        self.len = len;
        self.ask_for_huge_pages();
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    #[cold]
    fn grow(&mut self, len: usize) -> Result<(), NoMemory> {
        let mut grown = Buffer::zeroed(len)?;
        grown[..self.len].copy_from_slice(self);
        *self = grown;
        Ok(())
    }

    /// The `items`.
    pub fn collect(items: impl ExactSizeIterator<Item = T>) -> Result<Buffer<T>, NoMemory> {
        let mut buffer = Buffer::zeroed(items.len())?;
        buffer.iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
        Ok(buffer)
    }

    /// `len` zeros, all of which will be written: one call brings in the pages faster than faults do.
    pub fn resident(len: usize) -> Result<Buffer<T>, NoMemory> {
        // One huge page costs less than the small ones that would cover a third of it.
        let bytes = len.saturating_mul(size_of::<T>());
        let rounded = bytes.saturating_add(HUGE_PAGE / 3 * 2) / HUGE_PAGE * HUGE_PAGE;
        let buffer = Buffer { len, ..Buffer::zeroed(len.max(rounded.div_ceil(size_of::<T>())))? };
        buffer.populate();
        Ok(buffer)
    }

    /// Brings in all pages. A hash table should: a page that is read before it is written faults
    /// twice, and the second fault interrupts every other thread.
    pub fn populate(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise(memmap2::Advice::PopulateWrite);
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the map is aligned to a page and holds `len` items, and any bytes are a `Pod`.
        unsafe { slice::from_raw_parts(self.map.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.len) }
    }
}
