//! The first 64 bytes of a file, which are the same in every version: they name the version, and
//! locate and guard the header.

use std::path::Path;

use ngram_text::MODEL_MAGIC;

use super::VERSION;
use super::bits::word_at;
use crate::{Error, ForeignFile};

/// The size of the preamble. The first section follows it.
pub const PREAMBLE_BYTES: usize = 64;
/// Far above the header of an order-32 model.
pub(super) const MAX_HEADER_BYTES: usize = 1 << 16;

/// Where each field begins, after the magic bytes.
const VERSION_AT: usize = 8;
const CHECKSUM_AT: usize = 12;
const HEADER_OFFSET_AT: usize = 16;
const FILE_BYTES_AT: usize = 24;

/// A header that has passed its checksum, not yet decoded.
pub(super) struct EncodedHeader<'a> {
    pub(super) version: u32,
    pub(super) offset: u64,
    pub(super) bytes: &'a [u8],
}

/// The preamble of a file that ends with `header`, at `header_offset`.
pub(super) fn encode(header_offset: u64, header: &[u8]) -> [u8; PREAMBLE_BYTES] {
    let file_bytes = header_offset + header.len() as u64;
    let mut preamble = [0; PREAMBLE_BYTES];
    preamble[..VERSION_AT].copy_from_slice(&MODEL_MAGIC);
    preamble[VERSION_AT..][..4].copy_from_slice(&VERSION.to_le_bytes());
    preamble[HEADER_OFFSET_AT..][..8].copy_from_slice(&header_offset.to_le_bytes());
    preamble[FILE_BYTES_AT..][..8].copy_from_slice(&file_bytes.to_le_bytes());
    let checksum = checksum(&preamble, header);
    preamble[CHECKSUM_AT..][..4].copy_from_slice(&checksum.to_le_bytes());
    preamble
}

/// Finds the header of `file`, whose `path` is for errors.
pub(super) fn find_header<'a>(file: &'a [u8], path: &Path) -> Result<EncodedHeader<'a>, Error> {
    let path = || path.to_owned();
    let bytes = file.len() as u64;
    if file.is_empty() || !MODEL_MAGIC.starts_with(&file[..file.len().min(MODEL_MAGIC.len())]) {
        return Err(Error::NotAModel { path: path(), found: ForeignFile::of(file) });
    }
    let Some(preamble) = file.get(..PREAMBLE_BYTES) else {
        return Err(Error::CutOff { path: path(), bytes, expected_bytes: None });
    };
    let version = word_at(preamble, VERSION_AT) as u32;
    if version > VERSION {
        let feature = format!("the newer format version {version}");
        return Err(Error::TooNew { path: path(), feature });
    }
    let expected_bytes = word_at(preamble, FILE_BYTES_AT);
    if bytes < expected_bytes {
        return Err(Error::CutOff { path: path(), bytes, expected_bytes: Some(expected_bytes) });
    }
    let offset = word_at(preamble, HEADER_OFFSET_AT);
    let header = usize::try_from(offset)
        .ok()
        .and_then(|offset| file.get(offset..))
        .filter(|header| bytes == expected_bytes && header.len() <= MAX_HEADER_BYTES)
        .filter(|header| checksum(preamble, header) == word_at(preamble, CHECKSUM_AT) as u32)
        .ok_or_else(|| Error::Damaged { path: path(), part: "header".into() })?;
    Ok(EncodedHeader { version, offset, bytes: header })
}

/// Covers the preamble after the checksum itself, and the header.
fn checksum(preamble: &[u8], header: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&preamble[HEADER_OFFSET_AT..]);
    hasher.update(header);
    hasher.finalize()
}
