//! Giving a changed model the checksums that let it open.

/// Where the header of `file` begins, if that is between the preamble and the end.
pub fn header_offset(file: &[u8]) -> Option<usize> {
    let offset = u64::from_le_bytes(*file.get(16..)?.first_chunk()?) as usize;
    (64..file.len()).contains(&offset).then_some(offset)
}

/// Makes the length and the checksums of `file` fit its bytes, as far as they can be found.
pub fn reseal(file: &mut [u8]) {
    let Some(header) = header_offset(file) else { return };
    let (len, sections) = (file.len(), 3 + 2 * usize::from(file[header]));
    let mut start = 64usize;
    // The header ends with a size and a checksum for each section.
    for entry in (len.saturating_sub(12 * sections).max(header)..len - 11).step_by(12) {
        let bytes = u64::from_le_bytes(*file[entry..].first_chunk().expect("12 bytes are left"));
        let end = start.saturating_add(bytes as usize);
        let checksum = crc32fast::hash(file.get(start..end).unwrap_or_default());
        file[entry + 8..entry + 12].copy_from_slice(&checksum.to_le_bytes());
        start = end;
    }
    file[24..32].copy_from_slice(&(len as u64).to_le_bytes());
    let checksum = crc32fast::hash(&[&file[16..64], &file[header..]].concat());
    file[12..16].copy_from_slice(&checksum.to_le_bytes());
}
