//! Large arrays whose memory is accounted for exactly.
//!
//! Unlike the allocator's, a buffer's pages are resident only once written, and go back to the
//! system as soon as it is dropped.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use crate::error::{Error, Result};

/// A fixed-size array that starts as zeros.
pub(crate) struct Buffer<T> {
    map: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn zeroed(len: usize) -> Result<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let map =
            MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(Error::Reserve)?;
        // Huge pages spare most page faults and TLB misses; without them all still works.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Buffer { map, item: PhantomData })
    }

    pub(crate) fn collect(items: impl ExactSizeIterator<Item = T>) -> Result<Buffer<T>> {
        let mut buffer = Buffer::zeroed(items.len())?;
        buffer.iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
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
