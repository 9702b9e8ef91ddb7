//! From a source, through folders, compression and archives, to the reader of each file's format.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use encoding_rs::Encoding;
use ngram_text::option_name::option;

use crate::bytes::{Counted, Lookahead, Seekable};
use crate::compression::{ClaimingDecompressor, Decompressor};
use crate::content::{self, Content, HEAD_BYTES, MAX_DEPTH};
use crate::decode::{Decoded, Peeked};
use crate::folder::{self, Found};
use crate::pack::Packer;
use crate::table::keys::KeySearch;
use crate::table::{delimited, json, parquet};
use crate::{Error, ErrorKind, Format, Origin, Result, Source};
use crate::{archive, line_block, sniff, subtitles};

pub(crate) const STDIN_NAME: &str = "standard input";

/// A file's name and how it was reached.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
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
    pub fn on_disk(name: &'a Path, is_named: bool) -> Self {
        Self { name, archive: None, is_named, depth: 0 }
    }

    pub fn member(&'a self, name: &'a Path) -> Self {
        Self { name, archive: Some(self), is_named: false, depth: self.depth + 1 }
    }

    /// Skips a file that was only come across and does not claim to be text; refuses any other.
    pub fn skip_or_refuse(&self, content: Content, packer: &mut Packer) -> Result<()> {
        let claims_text = Format::of_name(self.name).is_some();
        if self.is_named || claims_text && !matches!(content, Content::Model) {
            return Err(content.refusal());
        }
        skip(packer)
    }

    fn origin(&self, format: Format) -> Origin {
        Origin {
            is_archive_member: self.archive.is_some(),
            ..Origin::new(self.to_string(), format)
        }
    }
}

pub(crate) fn skip(packer: &mut Packer) -> Result<()> {
    packer.tally().skipped_files += 1;
    Ok(())
}

/// Reads any source but strings to its end.
pub(crate) fn read(source: &Source, packer: &mut Packer) -> Result<()> {
    packer.set_reading_pipe(match source {
        Source::Path(path) => !path.is_file() && !path.is_dir(),
        other => matches!(other, Source::Stdin),
    });
    match source {
        Source::Path(path) if path.is_dir() => {
            folder::walk(path, &Rc::clone(packer.resources()), &mut |path, found| match found {
                Found::File => read_file(Entry::on_disk(path, false), packer),
                Found::Notes | Found::Unreadable => skip(packer),
            })
        }
        Source::Path(path) => read_file(Entry::on_disk(path, true), packer),
        Source::Part(part) => part.read(packer),
        _ => {
            let entry = Entry::on_disk(Path::new(STDIN_NAME), true);
            let input_bytes = Rc::clone(packer.input_bytes());
            read_stream(entry, &mut Counted(io::stdin(), &input_bytes), None, packer)
        }
    }
}

pub(crate) fn read_file(entry: Entry, packer: &mut Packer) -> Result<()> {
    let file = File::open(entry.name).map_err(|error| Error::from(error).in_file(entry))?;
    let input_bytes = Rc::clone(packer.input_bytes());
    read_stream(entry, &mut Counted(&file, &input_bytes), Some(&file), packer)
}

/// `file` is what `input` reads, if it reads a file directly.
pub(crate) fn read_stream(
    entry: Entry,
    input: &mut dyn Read,
    file: Option<&File>,
    packer: &mut Packer,
) -> Result<()> {
    read_content(entry, Lookahead::new(input), file, packer)
        .map_err(|error| packer.resources().explain(error).in_file(entry))
}

fn read_content(
    entry: Entry,
    mut input: Lookahead<&mut dyn Read>,
    file: Option<&File>,
    packer: &mut Packer,
) -> Result<()> {
    if entry.depth > MAX_DEPTH {
        return Err(content::too_deep());
    }
    let is_live = packer.is_live();
    let head = input.head(|head| head.len() >= HEAD_BYTES || is_live && head.contains(&b'\n'))?;
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    let is_called_text = entry.is_named && packer.plan().format == Some(Format::Text);
    match content::identify(head, packer.plan().encoding) {
        Content::Text => read_text(entry, input, marked, packer),
        Content::Other(_) if is_called_text => read_text(entry, input, marked, packer),
        Content::Compressed(compression) => {
            let inner = Entry { depth: entry.depth + 1, ..entry };
            let claim = packer.resources().claim("its decompression");
            let mut input =
                ClaimingDecompressor::new(Decompressor::new(compression, input)?, claim);
            read_stream(inner, &mut input, None, packer)
        }
        Content::Tar => archive::tar::read(entry, input, packer),
        // An empty archive has no header, and a damaged one should be called so.
        Content::Binary
            if matches!(content::extension(entry.name).as_deref(), Some("tar" | "tgz")) =>
        {
            archive::tar::read(entry, input, packer)
        }
        Content::Zip => {
            archive::zip::read(entry, Seekable::new(input, file, packer.resources())?, packer)
        }
        Content::Parquet => {
            packer.begin_file(entry.origin(Format::Parquet));
            parquet::read(Seekable::new(input, file, packer.resources())?, 0..u64::MAX, packer)
        }
        Content::Utf32 => Err(Content::Utf32.refusal()),
        other => entry.skip_or_refuse(other, packer),
    }
}

/// `marked` is the encoding that a byte order mark names.
fn read_text(
    entry: Entry,
    input: impl BufRead,
    marked: Option<&'static Encoding>,
    packer: &mut Packer,
) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let decoded = Decoded::new(input, plan.encoding, plan.on_malformed());
    let mut text = Peeked::new(decoded, packer.is_live());
    let format = match sniff::format(entry.name, text.opening(), text.is_whole(), &plan) {
        Ok(format) => format,
        Err(content) => return entry.skip_or_refuse(content, packer),
    };
    if let Some(name) = plan.needs_table.filter(|_| !format.is_table()) {
        return if entry.is_named { Err(not_a_table(name)) } else { skip(packer) };
    }
    packer.begin_file(Origin {
        encoding: marked.unwrap_or(plan.encoding),
        has_byte_order_mark: marked.is_some(),
        has_escapes: plan.skip_bad,
        ..entry.origin(format)
    });
    // Folders hold settings and manifests in JSON too.
    let named = Format::of_name(entry.name);
    let may_be_settings = !entry.is_named && named != Some(Format::Jsonl);
    match format {
        Format::Text if plan.extraction.is_some() => packer.extract(&mut text, |line| line),
        Format::Text if packer.is_by_row() => line_block::read(&mut text, None, packer),
        Format::Text => packer.whole_file(&mut text),
        Format::Srt | Format::Vtt => subtitles::read(&mut text, packer),
        Format::Csv => delimited::read(&mut text, b',', packer),
        Format::Tsv => delimited::read(&mut text, b'\t', packer),
        Format::Json => json::read(&mut text, may_be_settings, packer),
        Format::Jsonl => {
            let is_one_line = text.is_whole() && !text.opening().trim().contains(['\n', '\r']);
            let keys = KeySearch::new(&plan.selection);
            if may_be_settings && is_one_line && keys.lacks_text(text.opening()) {
                return skip(packer);
            }
            line_block::read(&mut text, Some(keys), packer)
        }
        Format::Parquet if !entry.is_named && named != Some(Format::Parquet) => skip(packer),
        Format::Parquet => {
            let message = format!("this is not Parquet; name its format with {}", option("format"));
            Err(Error::new(ErrorKind::Damaged, message))
        }
    }
}

fn not_a_table(option_name: &str) -> Error {
    Error::usage(format_args!(
        "{} needs a table, and this is read as plain text; if it is a table, pass {} with csv, tsv, \
         jsonl or json",
        option(option_name),
        option("format")
    ))
}
