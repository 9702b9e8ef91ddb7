//! Chunks of text, and the part of reading that runs on the threads that tokenise.

use std::sync::Arc;

use ngram_text::{LineLayout, Piece, TokenSink, Tokenizer};

use crate::filter::DocumentFilter;
use crate::line_block::LineBlock;
use crate::options::ReadPlan;
use crate::record::{Row, listed_tokens};
use crate::{Error, Origin, Record, Result, Role, Tally};

pub(crate) const CHUNK_BYTES: usize = 256 << 10;
/// A chunk's size, and the one read that takes it past that size.
pub(crate) const CHUNK_CAPACITY: usize = CHUNK_BYTES + (72 << 10);
const CHUNK_ROWS: usize = 16 << 10;

/// Many short documents, or a piece of a long one.
pub struct Chunk {
    pub(crate) body: Body,
    pub(crate) plan: Arc<ReadPlan>,
    pub(crate) is_by_row: bool,
    /// What the reading thread counted while it made this chunk.
    pub(crate) tally: Tally,
    pub(crate) input_bytes: u64,
}

pub(crate) enum Body {
    /// Whole documents, not yet filtered.
    Rows(Batch),
    /// Whole lines, not yet split or parsed.
    Lines(LineBlock),
    /// Part of a document that has passed the filters.
    Piece {
        piece: Box<Piece>,
        /// The document's file and line, in its first piece.
        opens: Option<(Arc<Origin>, u64)>,
        is_last: bool,
    },
}

impl Chunk {
    /// Filters and tokenises. The sink calls of all chunks, in order, are those of the whole
    /// corpus: a unit may go on in the next chunk, and the last chunk ends its unit.
    pub fn tokenize(&self, tokenizer: &mut Tokenizer, sink: &mut impl TokenSink) -> Result<Tally> {
        self.tokenize_documents(tokenizer, sink, |_, _, _| {})
    }

    /// As [`tokenize`](Self::tokenize), and calls `begin_document` before each document's tokens,
    /// with its file and its first line.
    pub fn tokenize_documents<S: TokenSink>(
        &self,
        tokenizer: &mut Tokenizer,
        sink: &mut S,
        mut begin_document: impl FnMut(&mut S, &Arc<Origin>, u64),
    ) -> Result<Tally> {
        let mut tally = self.tally;
        if let Body::Piece { piece, opens, is_last } = &self.body {
            if let Some((origin, line)) = opens {
                begin_document(sink, origin, *line);
            }
            tokenizer.piece(piece, sink);
            if *is_last {
                sink.end_unit();
            }
            return Ok(tally);
        }
        let mut filter = DocumentFilter::new(&self.plan.filters);
        let follows_layout = self.plan.rules.follows_layout();
        self.visit_rows::<Error>(&mut |row, origin| {
            let is_whole_file = !self.is_by_row && self.plan.is_one_document(origin);
            if row.role != Role::Text {
                tally.count_row(row.role);
            } else if !is_whole_file && !origin.name.is_empty() && row.is_blank() {
                tally.empty_rows += 1;
            } else if origin.has_token_lists {
                tally.documents += 1;
                begin_document(sink, origin, row.line);
                tokenizer.token_list(&listed_tokens(row.raw), sink);
                sink.end_unit();
            } else if let Some((text, layout)) = filter.apply(row.text, is_whole_file, &mut tally) {
                tally.documents += 1;
                begin_document(sink, origin, row.line);
                if follows_layout {
                    let layout = layout.unwrap_or_else(|| LineLayout::of(&text));
                    tally.count_layout(layout);
                    tokenizer.document_with_layout(&text, layout, sink);
                } else if is_whole_file {
                    tokenizer.document(&text, sink);
                } else {
                    tokenizer.row(&text, sink);
                }
            }
            Ok(())
        })?;
        Ok(tally)
    }

    /// Visits each line or row that the filters keep, blank ones too, in order. The chunk must
    /// come from [`Reader::by_row`](crate::Reader::by_row).
    pub fn for_each_record<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<Tally, E> {
        self.for_each_row(|record| if record.role == Role::Text { visit(record) } else { Ok(()) })
    }

    /// As [`for_each_record`](Self::for_each_record), with the records of every [`Role`]. Their
    /// [`raw`](Record::raw) texts, in order, are the whole file.
    pub fn for_each_row<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Record<'_>) -> Result<(), E>,
    ) -> Result<Tally, E> {
        if !self.is_by_row {
            return Err(Error::usage("records come only from a reader made with `by_row`").into());
        }
        let mut tally = self.tally;
        let mut filter = DocumentFilter::new(&self.plan.filters);
        self.visit_rows::<E>(&mut |row, origin| {
            let text = filter.remove(row.text);
            let is_dropped = row.role == Role::Text && !filter.has_phrases(&text);
            let role = if is_dropped { Role::Excluded } else { row.role };
            tally.count_row(role);
            visit(Record {
                text: &text,
                typed: row.text,
                raw: row.raw,
                line: row.line,
                origin,
                role,
                surplus_cells: row.surplus_cells,
            })
        })?;
        Ok(tally)
    }

    /// The bytes on disk that were read for this chunk, for progress bars.
    pub fn input_bytes(&self) -> u64 {
        self.input_bytes
    }

    fn visit_rows<E: From<Error>>(&self, visit: &mut RowVisitor<'_, E>) -> Result<(), E> {
        match &self.body {
            Body::Rows(batch) => batch.for_each(visit),
            Body::Lines(block) => block.for_each(&self.plan, |row| visit(row, &block.origin)),
            Body::Piece { .. } => Ok(()),
        }
    }
}

type RowVisitor<'a, E> = dyn FnMut(Row<'_>, &Arc<Origin>) -> Result<(), E> + 'a;

/// Rows packed end to end.
#[derive(Default)]
pub(crate) struct Batch {
    pub text: String,
    raw: String,
    rows: Vec<PackedRow>,
    origins: Vec<Arc<Origin>>,
}

/// Where a row ends in each of its batch's strings.
struct PackedRow {
    text_end: usize,
    raw_end: usize,
    line: u64,
    origin_index: u32,
    surplus_cells: i32,
    role: Role,
}

impl Batch {
    pub fn with_capacity() -> Self {
        Self { text: String::with_capacity(CHUNK_CAPACITY), ..Self::default() }
    }

    /// Adds a row. Its text begins with whatever was appended to `text` since the last row.
    pub fn push(&mut self, row: Row<'_>, origin: &Arc<Origin>) {
        if !self.origins.last().is_some_and(|last| Arc::ptr_eq(last, origin)) {
            self.origins.push(Arc::clone(origin));
        }
        self.text.push_str(row.text);
        self.raw.push_str(row.raw);
        self.rows.push(PackedRow {
            text_end: self.text.len(),
            raw_end: self.raw.len(),
            line: row.line,
            origin_index: self.origins.len() as u32 - 1,
            role: row.role,
            surplus_cells: row.surplus_cells,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_full(&self) -> bool {
        // An origin takes about as much memory as eight rows.
        self.text.len().max(self.raw.len()) >= CHUNK_BYTES
            || self.rows.len() + 8 * self.origins.len() >= CHUNK_ROWS
    }

    fn for_each<E>(&self, visit: &mut RowVisitor<'_, E>) -> Result<(), E> {
        let mut text_start = 0;
        let mut raw_start = 0;
        for packed in &self.rows {
            let text = &self.text[text_start..packed.text_end];
            let raw = &self.raw[raw_start..packed.raw_end];
            let row = Row {
                text,
                raw,
                line: packed.line,
                role: packed.role,
                surplus_cells: packed.surplus_cells,
            };
            visit(row, &self.origins[packed.origin_index as usize])?;
            text_start = packed.text_end;
            raw_start = packed.raw_end;
        }
        Ok(())
    }
}
