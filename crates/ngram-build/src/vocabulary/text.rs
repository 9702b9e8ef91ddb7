//! In: text, in any number of files. Out: provisional ids in the order of the text, each word's
//! count, and each unit's fingerprint.

use std::sync::Mutex;

use ngram_core::raw::UnitHasher;
use ngram_core::raw::format::hash_word;
use ngram_core::raw::parallel::{lock, ordered};
use ngram_core::text::{Token, TokenSink, Tokenizer};
use ngram_core::{Observer, Settings};
use ngram_input::{Chunk, Reader, Tally};
use serde::{Deserialize, Serialize};

use super::cache::{CacheKey, ShortWordCache};
use super::interner::Interner;
use super::{END_MARKER, WordCounter};
use crate::error::{Error, Result};
use crate::fingerprints::FingerprintCollector;
use crate::store::StreamWriter;

/// The cache misses that are looked up together, under one lock.
const MISS_BATCH: usize = 128;

/// What reading found, beside the words.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ReadingTotals {
    pub(crate) tally: Tally,
    pub(crate) long_tokens: u64,
}

impl ReadingTotals {
    pub(crate) fn absorb(&mut self, other: &ReadingTotals) {
        self.tally += other.tally;
        self.long_tokens += other.long_tokens;
    }
}

struct TokenizedChunk {
    ids: Vec<u32>,
    totals: ReadingTotals,
}

impl WordCounter<'_> {
    /// Tokenises the chunks of `reader` on several threads, and appends them to `ids` in order.
    pub(super) fn tokenize(
        &mut self,
        reader: Reader,
        settings: &Settings,
        ids: &mut StreamWriter<'_, u32>,
        fingerprints: &mut FingerprintCollector<'_>,
        observer: &dyn Observer,
    ) -> Result<ReadingTotals> {
        let interner = &*self.interner;
        let counts = &mut self.counts;
        let threads = self.budget.reading_threads();
        // A sink is large, so a thread makes its own only if it gets a chunk.
        let mut workers: Vec<(Tokenizer, Option<IdSink<'_>>)> =
            (0..threads).map(|_| (Tokenizer::new(&settings.text), None)).collect();
        let mut totals = ReadingTotals::default();
        let mut open_unit = UnitHasher::default();
        let mut ended_units = Vec::new();
        ordered(
            reader,
            &mut workers,
            2 * threads,
            |(tokenizer, sink), chunk| {
                observer.check()?;
                let chunk = chunk?;
                observer.advance(chunk.input_bytes());
                let sink = match sink {
                    Some(sink) => sink,
                    None => sink.insert(IdSink::new(interner)?),
                };
                sink.tokenize(&chunk, tokenizer)
            },
            |chunk: TokenizedChunk| {
                totals.absorb(&chunk.totals);
                let interner = lock(interner);
                counts.add_new_words(interner.words())?;
                let has_overflowed = interner.has_overflowed();
                drop(interner);
                // Only here, in order, is it known whether a chunk's first unit end closes a unit.
                let ends_nothing = open_unit.is_empty() && chunk.ids.first() == Some(&END_MARKER);
                let chunk_ids = &chunk.ids[usize::from(ends_nothing)..];
                ended_units.clear();
                open_unit = counts.count_text(chunk_ids, open_unit, &mut ended_units);
                // The build will fail. The rest is read only so that the error can say how much memory
                // would do, so it must not fill the disk.
                if has_overflowed {
                    return Ok(());
                }
                fingerprints.extend(&ended_units)?;
                ids.extend(chunk_ids)
            },
        )?;
        Ok(totals)
    }
}

/// Turns one thread's tokens into provisional ids.
struct IdSink<'a> {
    ids: Vec<u32>,
    cache: ShortWordCache,
    /// The tokens that the cache lacked, whose ids are not filled in yet, and their text.
    misses: Vec<CacheMiss>,
    missed_text: String,
    long_tokens: u64,
    interner: &'a Mutex<Interner>,
    /// A [`TokenSink`] cannot fail, so an error waits here for the end of the chunk.
    error: Option<Error>,
}

struct CacheMiss {
    /// Where its id goes in `ids`.
    index: usize,
    /// Where it ends in `missed_text`.
    text_end: usize,
    hash: u64,
    cache_key: CacheKey,
}

impl<'a> IdSink<'a> {
    fn new(interner: &'a Mutex<Interner>) -> Result<IdSink<'a>> {
        Ok(IdSink {
            ids: Vec::new(),
            cache: ShortWordCache::new()?,
            misses: Vec::new(),
            missed_text: String::new(),
            long_tokens: 0,
            interner,
            error: None,
        })
    }

    fn tokenize(&mut self, chunk: &Chunk, tokenizer: &mut Tokenizer) -> Result<TokenizedChunk> {
        let tally = chunk.tokenize(tokenizer, self)?;
        self.resolve_misses();
        self.error.take().map_or(Ok(()), Err)?;
        let next_ids = Vec::with_capacity(self.ids.len() + self.ids.len() / 8);
        let totals = ReadingTotals { tally, long_tokens: std::mem::take(&mut self.long_tokens) };
        Ok(TokenizedChunk { ids: std::mem::replace(&mut self.ids, next_ids), totals })
    }

    #[inline(never)]
    fn push_miss(&mut self, token: Token<'_>, cache_key: CacheKey) {
        self.missed_text.push_str(token.as_str());
        self.misses.push(CacheMiss {
            index: self.ids.len(),
            text_end: self.missed_text.len(),
            hash: hash_word(token),
            cache_key,
        });
        // Any id but the end marker's keeps the place.
        self.ids.push(u32::MAX);
        if self.misses.len() == MISS_BATCH {
            self.resolve_misses();
        }
    }

    fn resolve_misses(&mut self) {
        let mut interner = lock(self.interner);
        interner.prefetch(self.misses.iter().map(|miss| miss.hash));
        let mut text_start = 0;
        for miss in self.misses.drain(..) {
            let word = &self.missed_text[text_start..miss.text_end];
            text_start = miss.text_end;
            match interner.intern(word, miss.hash) {
                Ok(id) => {
                    self.ids[miss.index] = id;
                    self.cache.insert(miss.cache_key, id);
                }
                Err(error) => self.error = Some(error),
            }
        }
        self.missed_text.clear();
    }
}

impl TokenSink for IdSink<'_> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        let cache_key = CacheKey::of(token);
        match self.cache.get(cache_key) {
            Some(id) => self.ids.push(id),
            None => self.push_miss(token, cache_key),
        }
    }

    #[inline]
    fn end_unit(&mut self) {
        if self.ids.last() != Some(&END_MARKER) {
            self.ids.push(END_MARKER);
        }
    }

    fn long_token(&mut self) {
        self.long_tokens += 1;
    }
}
