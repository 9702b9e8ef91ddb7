//! Tar archives, which are read as a stream.

use std::cell::Cell;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::PathBuf;

use tar::{Archive, Header};

use super::is_hidden_member;
use crate::bytes::{Counted, Lookahead};
use crate::dispatch::{Entry, read_stream};
use crate::pack::Packer;
use crate::{Error, Result, content};

const BLOCK_BYTES: usize = 512;
/// The types of GNU tar's volume label, and of a member that began in an earlier volume.
const LABEL: u8 = b'V';
const CONTINUED: u8 = b'M';
/// What a name's hash takes in a set, while the set grows.
const NAME_BYTES: u64 = 32;
/// The most that is held back of files like `README.md`, until it is known whether tables follow.
const NOTES_BYTES: u64 = 512 << 10;

/// Whether `head` is a tar header. The oldest format and volume labels have only their checksum.
pub(crate) fn is_header(head: &[u8]) -> bool {
    if head.len() != BLOCK_BYTES || !head.contains(&0) {
        return false;
    }
    let header = Header::from_byte_slice(head);
    let mut summed = header.clone();
    summed.set_cksum();
    header.as_ustar().is_some()
        || header.as_gnu().is_some()
        || header.cksum().is_ok_and(|stated| summed.cksum().is_ok_and(|sum| sum == stated))
}

pub(crate) fn read(
    entry: Entry,
    mut input: Lookahead<&mut dyn Read>,
    packer: &mut Packer,
) -> Result<()> {
    // A label has no size, which the tar crate takes for damage.
    let head = input.head(|head| head.len() >= BLOCK_BYTES)?.get(..BLOCK_BYTES);
    if head.is_some_and(|head| Header::from_byte_slice(head).entry_type().as_byte() == LABEL) {
        io::copy(&mut (&mut input).take(BLOCK_BYTES as u64), &mut io::sink())?;
    }
    let length = Cell::new(0);
    let mut archive = Archive::new(Counted(input, &length));
    // Reads on to the very end: archives may be joined, and a compressor's checksum comes last.
    archive.set_ignore_zeros(true);

    let hasher = RandomState::new();
    let mut names = HashSet::new();
    let mut claim = packer.resources().claim("its list of members");
    let mut notes: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    let mut notes_bytes = 0;
    let mut has_table = false;
    let mut members_end = 0;
    for member in archive.entries()? {
        let mut member = member?;
        let kind = member.header().entry_type();
        let name = member.path()?.into_owned();
        members_end = member.raw_file_position() + member.header().entry_size()?;
        if kind.as_byte() == CONTINUED {
            let message = "tar archives in several volumes are unsupported; unpack it first";
            return Err(Error::unsupported(message));
        }
        if kind.is_dir() || kind.is_pax_global_extensions() || is_hidden_member(&name) {
            continue;
        }
        if !(kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) {
            packer.tally().skipped_files += 1;
            continue;
        }
        let is_new = names.insert(hasher.hash_one(name.strip_prefix(".").unwrap_or(&name)));
        packer.tally().repeated_members += u64::from(!is_new);
        claim.raise(names.len() as u64 * NAME_BYTES, 0)?;
        has_table |= content::names_table(&name);
        let held_bytes = member.size().saturating_add(notes_bytes + BLOCK_BYTES as u64);
        if content::names_notes(&name) && held_bytes <= NOTES_BYTES {
            let mut bytes = Vec::new();
            member.read_to_end(&mut bytes)?;
            notes.push((name, bytes));
            notes_bytes = held_bytes;
        } else {
            read_stream(entry.member(&name), &mut member, None, packer)?;
        }
    }
    if length.get() <= members_end.next_multiple_of(BLOCK_BYTES as u64) {
        return Err(Error::damaged("the archive has no end mark"));
    }
    if has_table {
        packer.tally().skipped_files += notes.len() as u64;
        return Ok(());
    }
    for (name, bytes) in notes {
        read_stream(entry.member(&name), &mut bytes.as_slice(), None, packer)?;
    }
    Ok(())
}
