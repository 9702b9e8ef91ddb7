//! Giving a changed model the checksums that let it open.

const PREAMBLE_BYTES: usize = 64;
const PAGE_BYTES: usize = 4096;

/// Where the header of `file` begins, if that is between the preamble and the end.
pub fn header_offset(file: &[u8]) -> Option<usize> {
    let offset = u64::from_le_bytes(*file.get(16..)?.first_chunk()?) as usize;
    (PREAMBLE_BYTES..file.len()).contains(&offset).then_some(offset)
}

/// Makes the length and the checksums of `file` fit its bytes, as far as they can be found.
pub fn reseal(file: &mut [u8]) {
    let Some(header) = header_offset(file) else { return };
    match file[8] {
        1 => reseal_sections(file, header),
        _ => reseal_pages(file, header),
    }
    let len = file.len() as u64;
    file[24..32].copy_from_slice(&len.to_le_bytes());
    let checksum = crc32fast::hash(&[&file[16..PREAMBLE_BYTES], &file[header..]].concat());
    file[12..16].copy_from_slice(&checksum.to_le_bytes());
}

/// Version 1: the header opens with the order, and ends with a size and a checksum for each section.
fn reseal_sections(file: &mut [u8], header: usize) {
    let sections = 3 + 2 * usize::from(file[header]);
    let first_entry = file.len().saturating_sub(12 * sections).max(header);
    let mut start = PREAMBLE_BYTES;
    for entry in (first_entry..file.len() - 11).step_by(12) {
        let bytes = u64::from_le_bytes(*file[entry..].first_chunk().expect("12 bytes are left"));
        let end = start.saturating_add(bytes as usize);
        let checksum = crc32fast::hash(file.get(start..end).unwrap_or_default());
        file[entry + 8..entry + 12].copy_from_slice(&checksum.to_le_bytes());
        start = end;
    }
}

/// Version 2: a checksum for each page lies just before the header.
fn reseal_pages(file: &mut [u8], header: usize) {
    let pages = header.div_ceil(PAGE_BYTES + 4);
    let (sections, table) = file[..header].split_at_mut(header - 4 * pages);
    for (number, (page, entry)) in sections.chunks(PAGE_BYTES).zip(table.chunks_mut(4)).enumerate()
    {
        let covered = if number == 0 { &page[page.len().min(PREAMBLE_BYTES)..] } else { page };
        entry.copy_from_slice(&crc32fast::hash(covered).to_le_bytes());
    }
}
