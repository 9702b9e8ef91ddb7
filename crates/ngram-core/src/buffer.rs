//! Large arrays, straight from the system.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

/// A fixed-size array that starts as zeros. Unlike the allocator's, its pages are resident only once
/// written, and go back to the system as soon as it is dropped.
pub struct Buffer<T> {
    map: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> io::Result<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
        // Huge pages spare most page faults and TLB misses; without them all still works.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Buffer { map, item: PhantomData })
    }

    /// `len` zeros, all of which will be written: one call brings in the pages faster than faults do.
    pub(crate) fn resident(len: usize) -> io::Result<Buffer<T>> {
        let buffer = Buffer::zeroed(len)?;
        #[cfg(target_os = "linux")]
        let _ = buffer.map.advise(memmap2::Advice::PopulateWrite);
        Ok(buffer)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map)
    }
}
