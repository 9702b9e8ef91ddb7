//! JSON Lines. The reader only finds line ends; the threads that tokenise parse the rows.

use std::mem;
use std::sync::Arc;

use memchr::{memchr2, memrchr2};

use super::object::{Match, Object, not_an_object};
use super::{Selection, claim_row};
use crate::chunk::{Body, CHUNK_BYTES, CHUNK_CAPACITY};
use crate::decode::{LineCount, TextStream};
use crate::pack::Packer;
use crate::room::Claim;
use crate::{Error, MAX_ROW_BYTES, Result, Tally};

/// A block with a longer row than this is parsed by the reader, so that only one is in memory.
const LONG_BLOCK: usize = 2 * CHUNK_CAPACITY;
/// Rows may leave keys out, but if none of this many has the text, its key is wrong.
const ROWS_WITHOUT_TEXT: u64 = 100_000;

/// Whole lines of one file.
pub(crate) struct Block {
    text: String,
    file: Arc<str>,
    first_line: u64,
    /// The key that holds the text because it is the only one.
    only_key: Option<Arc<str>>,
}

pub fn read(text: &mut dyn TextStream, file: String, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let file: Arc<str> = file.into();
    let mut survey = Survey::new(&plan.selection);
    let (mut rest, mut lines, mut more) = (String::new(), LineCount::default(), true);
    let mut claim = packer.room().claim("its long rows");
    while more {
        let end;
        (end, more) =
            read_lines(text, &mut rest, &mut claim).map_err(|error| error.at_line(lines.line()))?;
        let capacity = if more { CHUNK_CAPACITY } else { 0 };
        let mut text = mem::replace(&mut rest, String::with_capacity(capacity));
        rest.push_str(&text[end..]);
        text.truncate(end);
        let first_line = lines.line();
        // A CRLF that is cut in two has been counted.
        if lines.is_after_return() && text.starts_with('\n') {
            lines.add("\n");
            text.remove(0);
        }
        lines.add(&text);
        let mut block = Block { text, file: Arc::clone(&file), first_line, only_key: None };
        survey.look_at(&block)?;
        block.only_key = survey.only_key.clone();
        if block.text.len() <= LONG_BLOCK {
            packer.send(Body::Json(block))?;
        } else {
            let mut tally = Tally::default();
            block
                .for_each(&plan.selection, &mut tally, |mut text, _| packer.document(&mut text))?;
            *packer.tally() += tally;
        }
    }
    survey.finish()
}

/// Reads about a chunk. Returns where its last whole line ends, and whether more may follow.
fn read_lines(
    text: &mut dyn TextStream,
    buffer: &mut String,
    claim: &mut Claim,
) -> Result<(usize, bool)> {
    let mut searched = 0;
    loop {
        claim_row(claim, buffer.len())?;
        let more = text.fill_to(buffer.len().max(CHUNK_BYTES - 1) + 1, buffer)?;
        let new = &buffer.as_bytes()[searched..];
        if searched + memchr2(b'\n', b'\r', new).unwrap_or(new.len()) > MAX_ROW_BYTES {
            return Err(not_an_object(buffer).unwrap_or_else(|| {
                Error::too_long("row", "save so long a text as a file of its own")
            }));
        }
        match memrchr2(b'\n', b'\r', new) {
            _ if !more => return Ok((buffer.len(), false)),
            Some(last) => return Ok((searched + last + 1, true)),
            None => searched = buffer.len(),
        }
    }
}

impl Block {
    /// Calls `visit` with each line that is not blank, until it returns false.
    #[inline]
    fn lines<'a>(&'a self, mut visit: impl FnMut(&'a str) -> Result<bool>) -> Result<()> {
        let mut start = 0;
        while start < self.text.len() {
            let rest = &self.text[start..];
            let length = memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            // Files that were joined with `cat` keep their byte order marks.
            let line = rest[..length].trim_ascii_start().trim_start_matches('\u{feff}');
            let locate = |error: Error| {
                let line = self.first_line + LineCount::after(&self.text[..start]) - 1;
                error.at_line(line).in_file(&self.file)
            };
            if !line.is_empty() && !visit(line).map_err(locate)? {
                break;
            }
            start += length + 1;
        }
        Ok(())
    }

    /// Calls `document` with the text of each row that is kept.
    #[inline]
    pub fn for_each(
        &self,
        selection: &Selection,
        tally: &mut Tally,
        mut document: impl FnMut(&str, &mut Tally) -> Result<()>,
    ) -> Result<()> {
        let mut row = Object::new(selection, self.only_key.as_deref());
        self.lines(|line| {
            row.parse(line)?;
            if let Some(text) = selection.keep(|wanted| &row.cells[wanted].1, tally) {
                document(text, tally)?;
            }
            Ok(true)
        })
    }
}

/// Watches a file's keys until each wanted one has turned up, which is mostly in the first row.
struct Survey<'a> {
    selection: &'a Selection,
    missing: Vec<usize>,
    keys: Vec<String>,
    rows: u64,
    only_key: Option<Arc<str>>,
}

impl<'a> Survey<'a> {
    fn new(selection: &'a Selection) -> Self {
        let missing = (0..selection.names.len()).collect();
        Self { selection, missing, keys: Vec::new(), rows: 0, only_key: None }
    }

    fn look_at(&mut self, block: &Block) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let mut row = Object::new(self.selection, None);
        row.keys = Some(mem::take(&mut self.keys));
        block.lines(|line| {
            row.parse(line)?;
            self.rows += 1;
            self.missing.retain(|&wanted| row.cells[wanted].0 == Match::None);
            if let (1, false, Some([key])) =
                (self.rows, self.selection.has_field, row.keys.as_deref())
                && self.missing.first() == Some(&0)
            {
                self.only_key = Some(key.as_str().into());
                self.missing.remove(0);
            }
            Ok(!self.missing.is_empty() && !self.has_given_up())
        })?;
        self.keys = row.keys.unwrap_or_default();
        if self.has_given_up() { self.finish() } else { Ok(()) }
    }

    fn has_given_up(&self) -> bool {
        self.rows >= ROWS_WITHOUT_TEXT && self.missing.first() == Some(&0)
    }

    fn finish(&self) -> Result<()> {
        match self.missing.first() {
            Some(&wanted) if self.rows > 0 => Err(self.selection.no_column(wanted, &self.keys)),
            _ => Ok(()),
        }
    }
}
