//! The bytes of a whole model, whoever owns them.
//!
//! The owner's type is erased here, so that no other type has to be generic over it.

use std::fs::File;
use std::io::{self, Read};
use std::ptr::NonNull;
use std::sync::Arc;

use super::mapped_file::MappedFile;
use crate::raw::Buffer;

pub(crate) struct Storage {
    /// What the owner lent out. Asking it again for each read would be a virtual call.
    bytes: NonNull<[u8]>,
    _owner: Arc<dyn Send + Sync>,
    /// The owner, if it is a mapped file.
    mapping: Option<Arc<MappedFile>>,
}

// SAFETY: `bytes` stands for a shared borrow of the owner, which is `Send` and `Sync`.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    pub(crate) fn of_owner(owner: Arc<impl AsRef<[u8]> + Send + Sync + 'static>) -> Storage {
        Storage { bytes: NonNull::from((*owner).as_ref()), _owner: owner, mapping: None }
    }

    pub(crate) fn of_mapping(mapping: MappedFile) -> Storage {
        let mapping = Arc::new(mapping);
        Storage { mapping: Some(mapping.clone()), ..Storage::of_owner(mapping) }
    }

    /// A private copy of the first `len` bytes of `file`.
    pub(crate) fn copy(mut file: &File, len: usize) -> io::Result<Storage> {
        let mut buffer = Buffer::<u8>::resident(len).map_err(|refusal| refusal.0)?;
        file.read_exact(&mut buffer)?;
        Ok(Storage::of_owner(Arc::new(buffer)))
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: `_owner` keeps the owner alive and in place, and nothing borrows it mutably.
        unsafe { self.bytes.as_ref() }
    }

    /// `None` if the bytes are in memory that no other program can reach.
    #[inline(always)]
    pub(crate) fn mapping(&self) -> Option<&MappedFile> {
        self.mapping.as_deref()
    }
}
