//! Zip archives, which are read by their index.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use memchr::memmem;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::is_hidden_member;
use crate::bytes::Seekable;
use crate::content::{self, Content};
use crate::dispatch::{Entry, read_stream};
use crate::pack::Packer;
use crate::{Error, ErrorKind, Result};

/// About what a member takes in the archive's index, and in our sorted list.
const MEMBER_BYTES: u64 = 640;
/// The largest window that zip programs choose for LZMA, xz and zstd unless told otherwise.
const WINDOW_BYTES: u64 = 64 << 20;

const MEMBER_SIGNATURE: &[u8] = b"PK\x03\x04";
const INDEX_SIGNATURE: &[u8] = b"PK\x01\x02";
/// The fixed part of an entry in the index.
const INDEX_ENTRY_BYTES: u64 = 46;
/// More than a last entry, the end records and a comment can take together.
const TAIL_BYTES: u64 = 1 << 20;

pub(crate) fn read(entry: Entry, input: Seekable, packer: &mut Packer) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(&input.file))?;
    if ["[Content_Types].xml", "mimetype"].iter().any(|name| archive.index_for_name(name).is_some())
    {
        return entry.skip_or_refuse(Content::Other("an office document or an e-book"), packer);
    }
    let mut claim = packer.resources().claim("its list of members");
    claim.raise(archive.len() as u64 * MEMBER_BYTES, 0)?;
    check_index_is_whole(&archive, &input.file)?;

    let mut members = Vec::with_capacity(archive.len());
    for (index, name) in archive.file_names().enumerate() {
        members.push((PathBuf::from(name?.replace('\\', "/")), index));
    }
    members.retain(|(name, _)| !is_hidden_member(name));
    members.sort_unstable();
    let has_table = members.iter().any(|(name, _)| content::names_table(name));
    for ((name, index), done) in members.iter().zip(0..) {
        let inner = entry.member(name);
        let mut member = archive.by_index(*index).map_err(|e| Error::from(e).in_file(inner))?;
        if member.is_symlink() || member.is_file() && has_table && content::names_notes(name) {
            packer.tally().skipped_files += 1;
        } else if member.is_file() {
            let mut window = packer.resources().claim("its decompression");
            if [CompressionMethod::LZMA, CompressionMethod::XZ, CompressionMethod::ZSTD]
                .contains(&member.compression())
            {
                window.raise(member.size().min(WINDOW_BYTES), 0)?;
            }
            read_stream(inner, &mut member, None, packer)?;
        }
        packer.input_bytes().update(|bytes| bytes + input.share(done, members.len() as u64));
    }
    Ok(())
}

/// The zip crate takes the last index that it can find. That may belong to an archive inside a
/// cut-off one or to one of two joined ones, or list only some of the members.
fn check_index_is_whole(archive: &ZipArchive<BufReader<&File>>, mut file: &File) -> Result<()> {
    let mut tail_start = archive.central_directory_start();
    for index in 0..archive.len() {
        let entry_start = archive.by_index_data(index)?.central_header_start();
        tail_start = tail_start.max(entry_start + INDEX_ENTRY_BYTES);
    }
    // The archive's buffered reader shares the position.
    let position = file.stream_position()?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(tail_start))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    file.seek(SeekFrom::Start(position))?;

    if archive.offset() != 0 || memmem::find(&tail, MEMBER_SIGNATURE).is_some() {
        return Err(Error::new(
            ErrorKind::Damaged,
            "the zip index covers only a part of the file, so it is cut off, or is several \
             archives joined; get a whole copy, or name each archive",
        ));
    }
    if memmem::find(&tail, INDEX_SIGNATURE).is_some() {
        return Err(Error::unsupported(
            "the archive has more members than it declares, as when over 65,535 are written \
             without Zip64, which is unsupported; unpack it first",
        ));
    }
    Ok(())
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidArchive(_) => Self::damaged(error),
            _ => Self::unsupported(format_args!(
                "this kind of zip archive is unsupported ({error}); unpack it first"
            )),
        }
    }
}
