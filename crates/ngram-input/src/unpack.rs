//! From a source, through folders, compression and archives, to the files that hold text.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use zip::result::ZipError;

use crate::bytes::{Ahead, Counted};
use crate::content::{self, Content, HEAD_BYTES, MAX_DEPTH};
use crate::decode::Decoded;
use crate::decompress::{Claimed, Decompressor};
use crate::pack::Packer;
use crate::room::Room;
use crate::{Error, Format, Result, Source, files, table};

pub(crate) const STDIN_NAME: &str = "standard input";
/// About what a member takes in the index of a zip archive, and in our sorted list.
const ZIP_MEMBER_BYTES: u64 = 640;

/// A file's name and how it was reached.
#[derive(Clone, Copy)]
struct Entry<'a> {
    name: &'a Path,
    archive: Option<&'a Entry<'a>>,
    /// Given by the user, rather than found in a folder or an archive.
    is_named: bool,
    /// The archives and layers of compression around it.
    depth: usize,
}

impl Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(archive) = self.archive {
            write!(f, "{archive}, member ")?;
        }
        self.name.display().fmt(f)
    }
}

impl<'a> Entry<'a> {
    fn on_disk(name: &'a Path, is_named: bool) -> Self {
        Self { name, archive: None, is_named, depth: 0 }
    }

    fn member(&'a self, name: &'a Path) -> Self {
        Self { name, archive: Some(self), is_named: false, depth: self.depth + 1 }
    }

    /// Skips a file that was only come across and does not claim to be text; refuses any other.
    fn pass_over(&self, content: Content, packer: &mut Packer) -> Result<()> {
        if self.is_named
            || content::format_of(self.name).is_some() && !matches!(content, Content::Model)
        {
            return Err(content.refusal());
        }
        packer.tally().skipped_files += 1;
        Ok(())
    }
}

/// Reads a path or standard input to its end.
pub(crate) fn read(source: &Source, packer: &mut Packer) -> Result<()> {
    match source {
        Source::Path(path) if path.is_dir() => {
            files::walk(path, &Rc::clone(packer.room()), &mut |found| match found {
                Some(path) => read_file(Entry::on_disk(path, false), packer),
                None => {
                    packer.tally().skipped_files += 1;
                    Ok(())
                }
            })
        }
        Source::Path(path) => read_file(Entry::on_disk(path, true), packer),
        _ => {
            let entry = Entry::on_disk(Path::new(STDIN_NAME), true);
            let consumed = packer.consumed();
            read_stream(entry, &mut Counted(io::stdin(), &consumed), None, packer)
        }
    }
}

fn read_file(entry: Entry, packer: &mut Packer) -> Result<()> {
    let file = File::open(entry.name).map_err(|error| Error::from(error).in_file(entry))?;
    let consumed = packer.consumed();
    read_stream(entry, &mut Counted(&file, &consumed), Some(&file), packer)
}

/// `file` is what `input` reads, if it reads a file directly.
fn read_stream(
    entry: Entry,
    input: &mut dyn Read,
    file: Option<&File>,
    packer: &mut Packer,
) -> Result<()> {
    dispatch(entry, Ahead::new(input), file, packer)
        .map_err(|error| packer.room().explain(error).in_file(entry))
}

fn dispatch(
    entry: Entry,
    mut input: Ahead<&mut dyn Read>,
    file: Option<&File>,
    packer: &mut Packer,
) -> Result<()> {
    if entry.depth > MAX_DEPTH {
        return Err(content::too_deep());
    }
    let head = input.head(|head| head.len() >= HEAD_BYTES)?;
    match content::identify(head, packer.plan().encoding) {
        Content::Text => read_text(entry, input, packer),
        Content::Compressed(compression) => {
            let inner = Entry { depth: entry.depth + 1, ..entry };
            let claim = packer.room().claim("its decompression");
            let mut input = Claimed::new(Decompressor::new(compression, input)?, claim);
            read_stream(inner, &mut input, None, packer)
        }
        Content::Tar => read_tar(entry, input, packer),
        // The oldest tar format has no signature.
        Content::Binary
            if matches!(content::extension(entry.name).as_deref(), Some("tar" | "tgz")) =>
        {
            read_tar(entry, input, packer)
        }
        Content::Zip => read_zip(entry, Seekable::new(input, file, packer.room())?, packer),
        Content::Parquet => {
            let input = Seekable::new(input, file, packer.room())?;
            // Caught here, where the file is known. Nothing is read after an error.
            catch_unwind(AssertUnwindSafe(|| table::parquet::read(input, packer)))
                .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        }
        Content::Utf32 => Err(Content::Utf32.refusal()),
        other => entry.pass_over(other, packer),
    }
}

fn read_text(entry: Entry, input: impl BufRead, packer: &mut Packer) -> Result<()> {
    let plan = packer.plan();
    let mut text = Decoded::new(input, plan.encoding);
    match plan.format.or_else(|| content::format_of(entry.name)).unwrap_or(Format::Text) {
        // Such as the README beside a data set's tables.
        Format::Text if plan.tables_only && !entry.is_named => {
            packer.tally().skipped_files += 1;
            Ok(())
        }
        Format::Text if plan.tables_only => Err(Error::usage(
            "--field and --where need a table, and this is read as plain text; if it is a table, \
             pass --format csv, tsv or jsonl",
        )),
        Format::Text => packer.document(&mut text),
        Format::Csv => table::delimited::read(&mut text, b',', packer),
        Format::Tsv => table::delimited::read(&mut text, b'\t', packer),
        Format::Jsonl => table::jsonl::read(&mut text, entry.to_string(), packer),
        Format::Parquet
            if !entry.is_named && content::format_of(entry.name) != Some(Format::Parquet) =>
        {
            packer.tally().skipped_files += 1;
            Ok(())
        }
        Format::Parquet => {
            Err(Error::invalid("this is not Parquet; name its format with --format"))
        }
    }
}

fn is_hidden_member(name: &Path) -> bool {
    name.components().any(|part| matches!(part, Component::Normal(name) if files::is_hidden(name)))
}

fn read_tar(entry: Entry, input: impl Read, packer: &mut Packer) -> Result<()> {
    let length = Cell::new(0);
    let mut archive = tar::Archive::new(Counted(input, &length));
    // Reads on to the very end: archives may be joined, and a compressor's checksum comes last.
    archive.set_ignore_zeros(true);
    let mut members_end = 0;
    for member in archive.entries()? {
        let mut member = member?;
        let kind = member.header().entry_type();
        let name = member.path()?.into_owned();
        members_end = member.raw_file_position() + member.header().entry_size()?;
        if kind.is_dir() || kind.is_pax_global_extensions() || is_hidden_member(&name) {
            continue;
        }
        if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
            read_stream(entry.member(&name), &mut member, None, packer)?;
        } else {
            packer.tally().skipped_files += 1;
        }
    }
    if length.get() <= members_end.next_multiple_of(HEAD_BYTES as u64) {
        return Err(Error::damaged("the archive has no end mark"));
    }
    Ok(())
}

fn read_zip(entry: Entry, input: Seekable, packer: &mut Packer) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(&input.file))?;
    if ["[Content_Types].xml", "mimetype"].iter().any(|name| archive.index_for_name(name).is_some())
    {
        return entry.pass_over(Content::Other("an office document or an e-book"), packer);
    }
    let mut claim = packer.room().claim("its list of members");
    claim.raise(archive.len() as u64 * ZIP_MEMBER_BYTES, 0)?;
    let mut members = Vec::with_capacity(archive.len());
    for (index, name) in archive.file_names().enumerate() {
        members.push((PathBuf::from(name?.replace('\\', "/")), index));
    }
    members.retain(|(name, _)| !is_hidden_member(name));
    members.sort_unstable();
    for (done, (name, index)) in members.iter().enumerate() {
        let inner = entry.member(name);
        let mut member = archive.by_index(*index).map_err(|e| Error::from(e).in_file(inner))?;
        if member.is_file() {
            read_stream(inner, &mut member, None, packer)?;
        } else if member.is_symlink() {
            packer.tally().skipped_files += 1;
        }
        input.report(done as u64, members.len() as u64, packer);
    }
    Ok(())
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidArchive(_) => Self::damaged(error),
            _ => Self::invalid(format_args!("{error}; unpack the archive first")),
        }
    }
}

/// A whole file, for the formats that keep their index at the end.
pub(crate) struct Seekable {
    pub file: File,
    /// Bytes on disk that progress has yet to count.
    uncounted: u64,
}

impl Seekable {
    /// Takes `file` if it is a regular one, or else copies `input` to a temporary file.
    fn new(mut input: impl BufRead, file: Option<&File>, room: &Room) -> Result<Self> {
        if let Some(file) = file {
            let metadata = file.metadata()?;
            if metadata.is_file() {
                let uncounted = metadata.len().saturating_sub(input.fill_buf()?.len() as u64);
                return Ok(Self { file: file.try_clone()?, uncounted });
            }
        }
        let failed = |cause| room.temporary_failed(cause);
        let mut file = tempfile::tempfile_in(room.temp_dir()).map_err(failed)?;
        while let bytes @ [_, ..] = input.fill_buf()? {
            file.write_all(bytes).map_err(failed)?;
            let count = bytes.len();
            input.consume(count);
        }
        Ok(Self { file, uncounted: 0 })
    }

    /// Counts the share of the file that part number `part` of `parts` stands for.
    pub fn report(&self, part: u64, parts: u64, packer: &Packer) {
        let share =
            |part: u64| (u128::from(self.uncounted) * u128::from(part) / u128::from(parts)) as u64;
        packer.consumed().update(|bytes| bytes + share(part + 1) - share(part));
    }
}
