//! The file and line at which each unit of a text begins.
//!
//! A thread does not know the line on which its chunk starts. So it leaves [`Mark`]s, and [`Place`]
//! follows those of all chunks in order.

use std::sync::Arc;

use ngram_core::text::{Token, TokenSink, Tokenizer};
use ngram_input::{Chunk, Origin, Tally};

/// Something that a chunk has. Line feeds are counted from the start of the document or of the
/// chunk, whichever is later.
pub(crate) enum Mark {
    /// A document begins, on this line of its file.
    Document(Arc<Origin>, u64),
    /// The first token of a unit or of the chunk comes, after this many line feeds.
    Tokens(u64),
    /// The chunk ends, after this many line feeds.
    End(u64),
}

/// As [`Chunk::tokenize`], and appends the chunk's marks to `marks`.
pub(crate) fn tokenize_with_marks(
    chunk: &Chunk,
    tokenizer: &mut Tokenizer,
    sink: &mut dyn TokenSink,
    marks: &mut Vec<Mark>,
) -> Result<Tally, ngram_input::Error> {
    let mut sink =
        MarkingSink { sink, marks, line_feeds: 0, line_feeds_before_text: 0, is_in_unit: false };
    let tally = chunk.tokenize_documents(tokenizer, &mut sink, |sink, origin, line| {
        sink.marks.push(Mark::Document(Arc::clone(origin), line));
        sink.line_feeds = 0;
        sink.line_feeds_before_text = 0;
    })?;
    sink.marks.push(Mark::End(sink.line_feeds));
    Ok(tally)
}

struct MarkingSink<'a> {
    sink: &'a mut dyn TokenSink,
    marks: &'a mut Vec<Mark>,
    /// Up to the end of the stretch that tokens now come from.
    line_feeds: u64,
    /// Up to the first of its characters that is not white space.
    line_feeds_before_text: u64,
    is_in_unit: bool,
}

impl TokenSink for MarkingSink<'_> {
    fn stretch(&mut self, text: &str) {
        let line_feeds = |text: &str| text.bytes().filter(|&byte| byte == b'\n').count() as u64;
        let gap = &text[..text.len() - text.trim_start().len()];
        self.line_feeds_before_text = self.line_feeds + line_feeds(gap);
        self.line_feeds += line_feeds(text);
    }

    fn token(&mut self, token: Token<'_>) {
        if !std::mem::replace(&mut self.is_in_unit, true) {
            self.marks.push(Mark::Tokens(self.line_feeds_before_text));
        }
        self.sink.token(token);
    }

    fn end_unit(&mut self) {
        self.is_in_unit = false;
        self.sink.end_unit();
    }
}

/// How far the text has come.
#[derive(Default)]
pub(crate) struct Place {
    pub(crate) origin: Option<Arc<Origin>>,
    /// The line that the marks count from.
    first_line: u64,
}

impl Place {
    /// Whether `mark` begins a file.
    pub(crate) fn is_left_by(&self, mark: &Mark) -> bool {
        let Mark::Document(origin, line) = mark else { return false };
        self.origin.as_ref().is_none_or(|open| {
            !Arc::ptr_eq(open, origin) && (open.name() != origin.name() || *line <= self.first_line)
        })
    }

    /// Goes on to `mark`, and returns its line.
    pub(crate) fn advance(&mut self, mark: &Mark) -> u64 {
        // A table's row has one line, whatever its text holds, and so has a string.
        let is_one_line = |origin: &Origin| origin.format().is_table() || origin.name().is_empty();
        let counts_lines = !self.origin.as_deref().is_some_and(is_one_line);
        match *mark {
            Mark::Document(ref origin, line) => {
                self.origin = Some(Arc::clone(origin));
                self.first_line = line;
            }
            Mark::Tokens(line_feeds) if counts_lines => return self.first_line + line_feeds,
            Mark::End(line_feeds) if counts_lines => self.first_line += line_feeds,
            _ => {}
        }
        self.first_line
    }
}
