//! Stage 1. In: text, in any number of files. Out: provisional ids in the order of the text, with
//! 0 after each unit, and each word's count.

use std::sync::Mutex;

use ngram_core::raw::format::hash_word;
use ngram_core::raw::parallel::{lock, ordered};
use ngram_core::text::{TextSettings, Token, TokenSink, Tokenizer};
use ngram_input::{Chunk, Tally};

use crate::Observer;
use crate::error::{Error, Result};
use crate::interner::Interner;
use crate::store::Writer;

/// The id of the end marker, provisional and final.
pub(crate) const END: u32 = 0;

const CACHE_BITS: u32 = 16;
/// A cache entry holds a word of up to this many bytes, its length, and its id in the last four.
const CACHED_BYTES: usize = 11;
/// The misses that are looked up together, under one lock.
const MISS_BATCH: usize = 128;

/// What reading found, beside the words.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) tally: Tally,
    pub(crate) long_tokens: u64,
}

/// Tokenises all of `reader` on `threads` threads, into `ids` and `counts`.
pub(crate) fn read_text(
    reader: ngram_input::Reader,
    (settings, threads): (TextSettings, usize),
    interner: &Mutex<Interner>,
    (ids, counts): (&mut Writer<'_, u32>, &mut [u64]),
    observer: &dyn Observer,
) -> Result<Findings> {
    let mut workers: Vec<_> = (0..threads).map(|_| (Tokenizer::new(settings), None)).collect();
    let mut findings = Findings::default();
    let mut unit_is_open = false;
    ordered(
        reader,
        &mut workers,
        2 * threads,
        |(tokenizer, sink), chunk| {
            observer.check()?;
            let sink = match sink {
                Some(sink) => sink,
                none => none.insert(IdSink::new(interner)),
            };
            let chunk = chunk?;
            observer.advance(chunk.input_bytes());
            sink.read(&chunk, tokenizer)
        },
        |(piece, found): (Vec<u32>, Findings)| {
            findings.tally += found.tally;
            findings.long_tokens += found.long_tokens;
            // Only here is it known whether a chunk's first unit end closes anything.
            let skipped = usize::from(!unit_is_open && piece.first() == Some(&END));
            unit_is_open = piece.last().map_or(unit_is_open, |&last| last != END);
            piece[skipped..].iter().for_each(|&id| counts[id as usize] += 1);
            // The rest is read only to tell what size would do, which must not fill the disk.
            if lock(interner).has_overflowed() { Ok(()) } else { ids.extend(&piece[skipped..]) }
        },
    )?;
    Ok(findings)
}

/// A token that the cache lacks.
struct Miss {
    /// Where its id goes.
    index: usize,
    /// Where its text ends in `missed_text`.
    end: usize,
    hash: u64,
    key: u128,
}

/// Turns tokens into ids. A thread's own cache of short words answers most of them.
struct IdSink<'a> {
    ids: Vec<u32>,
    cache: Box<[u128; 1 << CACHE_BITS]>,
    misses: Vec<Miss>,
    missed_text: String,
    long_tokens: u64,
    interner: &'a Mutex<Interner>,
    error: Option<Error>,
}

impl<'a> IdSink<'a> {
    fn new(interner: &'a Mutex<Interner>) -> IdSink<'a> {
        IdSink {
            ids: Vec::new(),
            cache: bytemuck::zeroed_box(),
            misses: Vec::new(),
            missed_text: String::new(),
            long_tokens: 0,
            interner,
            error: None,
        }
    }

    fn read(&mut self, chunk: &Chunk, tokenizer: &mut Tokenizer) -> Result<(Vec<u32>, Findings)> {
        let tally = chunk.tokenize(tokenizer, self)?;
        self.resolve_misses();
        self.error.take().map_or(Ok(()), Err)?;
        let next = Vec::with_capacity(self.ids.len() + self.ids.len() / 8);
        let findings = Findings { tally, long_tokens: std::mem::take(&mut self.long_tokens) };
        Ok((std::mem::replace(&mut self.ids, next), findings))
    }

    #[inline(never)]
    fn miss(&mut self, token: Token<'_>, key: u128) {
        self.missed_text.push_str(token.as_str());
        let (index, end) = (self.ids.len(), self.missed_text.len());
        self.misses.push(Miss { index, end, hash: hash_word(token), key });
        self.ids.push(u32::MAX);
        if self.misses.len() == MISS_BATCH {
            self.resolve_misses();
        }
    }

    fn resolve_misses(&mut self) {
        let mut interner = lock(self.interner);
        interner.prefetch(self.misses.iter().map(|miss| miss.hash));
        let mut start = 0;
        for miss in self.misses.drain(..) {
            let word = &self.missed_text[std::mem::replace(&mut start, miss.end)..miss.end];
            match interner.intern(word, miss.hash) {
                Ok(id) => {
                    self.ids[miss.index] = id;
                    if word.len() <= CACHED_BYTES {
                        self.cache[cache_slot(miss.key)] = miss.key | u128::from(id) << 96;
                    }
                }
                Err(error) => self.error = Some(error),
            }
        }
        self.missed_text.clear();
    }
}

#[inline(always)]
fn cache_slot(key: u128) -> usize {
    let folded = key as u64 ^ ((key >> 64) as u64).wrapping_mul(0xD1B5_4A32_D192_ED03);
    (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize
}

impl TokenSink for IdSink<'_> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        // A longer word's length matches no entry.
        let len = token.as_str().len() as u8;
        let key = token.head() & ((1 << 88) - 1) | u128::from(len) << 88;
        let entry = self.cache[cache_slot(key)];
        if entry & ((1 << 96) - 1) == key {
            self.ids.push((entry >> 96) as u32);
        } else {
            self.miss(token, key);
        }
    }

    #[inline]
    fn end_unit(&mut self) {
        if self.ids.last() != Some(&END) {
            self.ids.push(END);
        }
    }

    fn long_token(&mut self) {
        self.long_tokens += 1;
    }
}
