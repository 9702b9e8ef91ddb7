//! The unit of work, and the part of reading that runs on the threads that tokenise.

use std::ops::AddAssign;
use std::sync::Arc;

use ngram_text::{Piece, TokenSink, Tokenizer};

use crate::Result;
use crate::filter::Sieve;
use crate::options::Plan;
use crate::table::jsonl;

pub(crate) const CHUNK_BYTES: usize = 256 << 10;
/// Room for the read that takes a chunk past its size.
pub(crate) const CHUNK_CAPACITY: usize = CHUNK_BYTES + (72 << 10);
const CHUNK_DOCUMENTS: usize = 16 << 10;

/// What was read and what was left out.
#[derive(Default, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Files, archive members, rows and strings that were tokenised.
    pub documents: u64,
    /// Rows whose text is blank, null or missing.
    pub empty_rows: u64,
    /// Documents that `--where` or `--containing` dropped.
    pub filtered_out: u64,
    /// Models and other files in folders and archives that are not text. Hidden ones do not count.
    pub skipped_files: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.documents += other.documents;
        self.empty_rows += other.empty_rows;
        self.filtered_out += other.filtered_out;
        self.skipped_files += other.skipped_files;
    }
}

/// Many short documents, or a piece of a long one.
pub struct Chunk {
    pub(crate) body: Body,
    pub(crate) plan: Arc<Plan>,
    /// What the reader settled while it made this chunk.
    pub(crate) tally: Tally,
    pub(crate) input_bytes: u64,
}

pub(crate) enum Body {
    /// Whole documents, not yet filtered.
    Documents(Batch),
    /// Part of a document that has passed the filters.
    Piece { piece: Piece, is_last: bool },
    /// Whole JSON lines, not yet parsed.
    Json(jsonl::Block),
}

impl Chunk {
    /// Filters and tokenises. The sink calls of all chunks, in order, are those of the whole
    /// corpus: a unit may go on in the next chunk, and the last chunk ends its unit.
    pub fn tokenize(&self, tokenizer: &mut Tokenizer, sink: &mut impl TokenSink) -> Result<Tally> {
        let mut tally = self.tally;
        let mut sieve = Sieve::new(&self.plan.filters);
        let mut document = |text: &str, tally: &mut Tally| {
            match sieve.sift(text) {
                Some(text) => {
                    tokenizer.document(&text, sink);
                    tally.documents += 1;
                }
                None => tally.filtered_out += 1,
            }
            Ok(())
        };
        match &self.body {
            Body::Documents(batch) => {
                let mut start = 0;
                for &end in &batch.ends {
                    document(&batch.text[start..end], &mut tally)?;
                    start = end;
                }
            }
            Body::Json(block) => block.for_each(&self.plan.selection, &mut tally, document)?,
            Body::Piece { piece, is_last } => {
                tokenizer.piece(piece, sink);
                if *is_last {
                    sink.end_unit();
                    tally.documents += 1;
                }
            }
        }
        Ok(tally)
    }

    /// The bytes on disk that were read for this chunk, for progress bars.
    pub fn input_bytes(&self) -> u64 {
        self.input_bytes
    }
}

/// Documents packed end to end.
#[derive(Default)]
pub(crate) struct Batch {
    pub text: String,
    pub ends: Vec<usize>,
}

impl Batch {
    pub fn push(&mut self, document: &str) {
        self.text.push_str(document);
        self.ends.push(self.text.len());
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= CHUNK_BYTES || self.ends.len() >= CHUNK_DOCUMENTS
    }

    pub fn into_chunk(self, plan: &Arc<Plan>) -> Chunk {
        let (body, plan) = (Body::Documents(self), Arc::clone(plan));
        Chunk { body, plan, tally: Tally::default(), input_bytes: 0 }
    }
}
