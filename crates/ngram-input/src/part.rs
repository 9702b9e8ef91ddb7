//! Dividing files into parts that separate processes can read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use encoding_rs::Encoding;
use ngram_text::{LineEnds, LineLayout, TextRules, TokenizerVersion, Unit};
use serde::{Deserialize, Serialize};

use crate::bytes::{Counted, Lookahead, Seekable};
use crate::chunk::CHUNK_BYTES;
use crate::content::{self, Content, HEAD_BYTES};
use crate::decode::{Decoded, Peeked, has_escape};
use crate::dispatch::{self, Entry};
use crate::folder::{self, Found};
use crate::line_reader::LineReader;
use crate::options::{ReadPlan, has_named_table};
use crate::pack::Packer;
use crate::table::keys::KeySearch;
use crate::table::parquet;
use crate::{Error, Format, Origin, ReadOptions, Result, Source, line_block, sniff};

/// A file, or a stretch of one, to be read as a [`Source::Part`] with the options and rules that
/// [`split`] was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    path: PathBuf,
    range: Range<u64>,
    kind: Kind,
    pub(crate) is_beside_named_table: bool,
}

/// How a part is read, with what it needs from the opening of its file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    Whole {
        is_named: bool,
    },
    Skipped,
    OneLineText,
    ItemText,
    WrappedText,
    JsonLines {
        only_key: Option<String>,
    },
    /// The row groups that start in the range.
    Parquet,
}

/// Where a file may be divided.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Boundary {
    Anywhere,
    AfterLine,
    AfterBlankLine,
}

/// Lists the files under `paths` as parts of about `part_bytes` or less. Read in order, in any
/// groups, they give exactly the units of the whole, and their tallies add up to its tally.
///
/// Uncompressed text is divided where a unit surely ends, JSON Lines between rows, and Parquet
/// between row groups. Any other file is one part, and so is text under `remove`, `containing` or
/// `extract`. With `u64::MAX`, every file is one part and none is opened.
pub fn split(
    paths: &[PathBuf],
    options: &ReadOptions,
    rules: impl Into<TextRules>,
    part_bytes: u64,
) -> Result<Vec<Part>> {
    let sources: Vec<_> = paths.iter().cloned().map(Source::Path).collect();
    let plan = ReadPlan::new(&sources, options, rules.into())?;
    let is_beside_named_table = has_named_table(&sources);
    let mut parts = Vec::new();
    let mut add = |path: &Path, kind: Kind| {
        let ranges = divide(path, kind, &plan, part_bytes.max(1));
        let (kind, ranges) = ranges.map_err(|error| error.in_file(path.display()))?;
        parts.extend(ranges.into_iter().map(|range| Part {
            path: path.into(),
            range,
            kind: kind.clone(),
            is_beside_named_table,
        }));
        Ok(())
    };
    for path in paths {
        if path.is_dir() {
            folder::walk(path, &Rc::default(), &mut |path, found| match found {
                Found::File => add(path, Kind::Whole { is_named: false }),
                Found::Notes | Found::Unreadable => add(path, Kind::Skipped),
            })?;
        } else {
            add(path, Kind::Whole { is_named: true })?;
        }
    }
    Ok(parts)
}

fn divide(
    path: &Path,
    whole: Kind,
    plan: &ReadPlan,
    part_bytes: u64,
) -> Result<(Kind, Vec<Range<u64>>)> {
    let length = if whole == Kind::Skipped { 0 } else { path.metadata()?.len() };
    let divisible = if length > part_bytes { examine(path, plan)? } else { None };
    let Some((kind, boundary)) = divisible else {
        return Ok((whole, std::iter::once(0..length).collect()));
    };
    let mut file = BufReader::new(File::open(path)?);
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < length {
        file.seek(SeekFrom::Start(start.saturating_add(part_bytes).min(length)))?;
        if boundary != Boundary::Anywhere {
            file.skip_until(b'\n')?;
        }
        let mut is_at_boundary = boundary != Boundary::AfterBlankLine;
        while !is_at_boundary {
            is_at_boundary = matches!(file.fill_buf()?, [] | [b'\n', ..] | [b'\r', b'\n', ..]);
            file.skip_until(b'\n')?;
        }
        let end = file.stream_position()?;
        ranges.push(start..end);
        start = end;
    }
    Ok((kind, ranges))
}

/// How a file can be divided, if it can.
fn examine(path: &Path, plan: &ReadPlan) -> Result<Option<(Kind, Boundary)>> {
    let mut input = Lookahead::new(File::open(path)?);
    let head = input.head(|head| head.len() >= HEAD_BYTES)?;
    // Only then is a byte 0x0A always a line feed, and the encoding known without the file's start.
    let is_divisible = plan.encoding.is_ascii_compatible()
        && Encoding::for_bom(head).is_none_or(|(marked, _)| marked == plan.encoding);
    match content::identify(head, plan.encoding) {
        Content::Parquet => return Ok(Some((Kind::Parquet, Boundary::Anywhere))),
        Content::Text if is_divisible => {}
        _ => return Ok(None),
    }
    let text = Peeked::new(Decoded::new(input, plan.encoding, plan.on_malformed()), false);
    match sniff::format(path, text.opening(), text.is_whole(), plan) {
        Ok(Format::Text) => Ok(examine_text(text.opening(), plan)),
        Ok(Format::Jsonl) => {
            let mut keys = KeySearch::new(&plan.selection);
            let lines = LineReader::new(text).next_lines(CHUNK_BYTES, &mut |_| Ok(()));
            let is_settled = matches!(&lines, Ok(Some(lines)) if keys.look_at_lines(lines).is_ok())
                && keys.has_found_all();
            let only_key = keys.only_key().map(|key| key.to_string());
            Ok(is_settled.then_some((Kind::JsonLines { only_key }, Boundary::AfterLine)))
        }
        _ => Ok(None),
    }
}

fn examine_text(opening: &str, plan: &ReadPlan) -> Option<(Kind, Boundary)> {
    // Bad lines are dropped before the layout is judged.
    let is_altered = !plan.filters.is_empty() || plan.extraction.is_some() || has_escape(opening);
    if is_altered || plan.needs_table.is_some() {
        return None;
    }
    let layout = LineLayout::of(opening);
    let rules = &plan.rules;
    let line_ends =
        if rules.version == TokenizerVersion::V1 { LineEnds::Space } else { rules.line_ends };
    let boundary = match (rules.unit, line_ends) {
        (Unit::Line, _) | (_, LineEnds::Break) => Boundary::AfterLine,
        (Unit::Sentence, LineEnds::Auto) if layout != LineLayout::Wrapped => Boundary::AfterLine,
        (Unit::Sentence, LineEnds::Auto | LineEnds::Space) => Boundary::AfterBlankLine,
        _ => return None,
    };
    let kind = match layout {
        LineLayout::OneLine => Kind::OneLineText,
        LineLayout::Items => Kind::ItemText,
        LineLayout::Wrapped => Kind::WrappedText,
    };
    Some((kind, boundary))
}

impl Part {
    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is known not to be corpus text, so that reading it only counts it as skipped.
    pub fn is_skipped(&self) -> bool {
        self.kind == Kind::Skipped
    }

    /// Its size on disk.
    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(crate) fn read(&self, packer: &mut Packer) -> Result<()> {
        match self.kind {
            Kind::Whole { is_named } => {
                dispatch::read_file(Entry::on_disk(&self.path, is_named), packer)
            }
            Kind::Skipped => dispatch::skip(packer),
            _ => self
                .read_range(packer)
                .map_err(|error| packer.resources().explain(error).in_file(self.name())),
        }
    }

    /// Lines are counted from the part's start, so its name says where that is.
    fn name(&self) -> String {
        match self.range.start {
            0 => self.path.display().to_string(),
            start => format!("{}, from byte {start}", self.path.display()),
        }
    }

    fn read_range(&self, packer: &mut Packer) -> Result<()> {
        let plan = Arc::clone(packer.plan());
        let mut file = File::open(&self.path)?;
        if file.metadata()?.len() < self.range.end {
            return Err(Error::damaged("it has shrunk since it was divided"));
        }
        let format = match self.kind {
            Kind::Parquet => Format::Parquet,
            Kind::JsonLines { .. } => Format::Jsonl,
            _ => Format::Text,
        };
        packer.begin_file(Origin {
            encoding: plan.encoding,
            has_escapes: plan.skip_bad,
            ..Origin::new(self.name(), format)
        });
        if format == Format::Parquet {
            packer.input_bytes().update(|bytes| bytes + self.bytes());
            return parquet::read(Seekable { file, uncounted: 0 }, self.range.clone(), packer);
        }
        file.seek(SeekFrom::Start(self.range.start))?;
        let input_bytes = Rc::clone(packer.input_bytes());
        let input = Lookahead::new(Counted(file.take(self.bytes()), &input_bytes));
        let is_first = self.range.start == 0;
        let decode = if is_first { Decoded::new } else { Decoded::continuing };
        let mut text = decode(input, plan.encoding, plan.on_malformed());
        let layout = match &self.kind {
            Kind::JsonLines { only_key } => {
                let keys = KeySearch::settled(&plan.selection, only_key.as_deref());
                return line_block::read(&mut text, Some(keys), packer);
            }
            _ if packer.is_by_row() => return line_block::read(&mut text, None, packer),
            Kind::WrappedText => LineLayout::Wrapped,
            Kind::ItemText => LineLayout::Items,
            _ => LineLayout::OneLine,
        };
        packer.stretch_of_file(&mut text, layout, is_first)
    }
}
