//! The first half of a build: from text to word ids.
//!
//! A word's final id is its rank by count, which is known only when the input ends. So each word
//! first gets a *provisional id* ([`interner`]), the text is kept as a stream of those ([`text`]),
//! and [`ranking`] then gives the table from provisional to final ids.

mod cache;
mod counts;
mod distinct;
mod interner;
mod listed;
mod ranking;
mod text;
mod words;

use std::sync::{Arc, Mutex};

use ngram_core::raw::Buffer;
use ngram_core::raw::format::{MAX_TOKENS, MAX_WORDS, hash_word};
use ngram_core::raw::parallel::lock;
use ngram_core::text::Token;
use ngram_core::{Observer, Order, Settings};
use ngram_input::{Limits, Reader};

use self::counts::WordCounts;
use self::interner::Interner;
pub(crate) use self::ranking::{FinalIds, Ranking, final_ids_of_own};
pub(crate) use self::text::ReadingTotals;
use self::words::WordList;
use crate::counting::rows::{END_MARKER, RowLayout};
use crate::error::{Error, Result};
use crate::fingerprints::FingerprintCollector;
use crate::memory::system::release_freed_memory;
use crate::memory::{CorpusSize, CountingMemory, MemoryBudget};
use crate::store::{PageStore, StreamReader, StreamWriter};

/// When an input cannot be read on, the size that the error names has room for this many more
/// words, of 10 bytes each.
const UNREAD_WORDS: u64 = 1_000_000;
/// The words of a list that are looked up together, so that their cache misses overlap.
const BATCH_WORDS: usize = 64;

/// Gives the words of all inputs provisional ids, and counts them.
pub(crate) struct WordCounter<'a> {
    /// Shared with the reader, which asks it for memory.
    interner: Arc<Mutex<Interner>>,
    counts: WordCounts,
    /// If the vocabulary is fixed, how many words it has. They have the lowest provisional ids.
    listed_words: Option<u32>,
    budget: MemoryBudget,
    store: &'a PageStore<'a>,
}

/// The words of all inputs.
pub(crate) struct CountedWords {
    words: WordList,
    /// By provisional id.
    counts: Buffer<u64>,
    listed_words: Option<u32>,
    /// Without markers.
    pub(crate) tokens: u64,
    pub(crate) units: u64,
    pub(crate) size: CorpusSize,
    pub(crate) counting_memory: CountingMemory,
}

impl CountedWords {
    /// Each word with its count, by provisional id from 1.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        let words = self.words.offsets().map(|offset| self.words.word_at(offset));
        words.zip(self.counts[1..].iter().copied())
    }
}

impl<'a> WordCounter<'a> {
    pub(crate) fn new(budget: MemoryBudget, store: &'a PageStore<'a>) -> Result<Self> {
        store.set_cache_bytes(budget.reading_cache_bytes());
        let interner = Arc::new(Mutex::new(Interner::new(budget)?));
        Ok(WordCounter { interner, counts: WordCounts::new()?, listed_words: None, budget, store })
    }

    pub(crate) fn budget(&self) -> MemoryBudget {
        self.budget
    }

    pub(crate) fn store(&self) -> &'a PageStore<'a> {
        self.store
    }

    /// Counts the words of a text, and returns it as provisional ids, with [`END_MARKER`] after each
    /// unit.
    pub(crate) fn add_text(
        &mut self,
        reader: Reader,
        settings: &Settings,
        fingerprints: &mut FingerprintCollector<'_>,
        observer: &dyn Observer,
    ) -> Result<(StreamReader<'a, u32>, ReadingTotals)> {
        let reader = reader.within(self.reader_limits());
        let mut ids = StreamWriter::new(self.store);
        let totals = self.tokenize(reader, settings, &mut ids, fingerprints, observer);
        let totals = totals.map_err(|error| self.with_sufficient_bound(error))?;
        Ok((ids.finish()?, totals))
    }

    /// Prepares for at least so many distinct `words`.
    pub(crate) fn expect_words(&mut self, words: u64) -> Result<()> {
        lock(&self.interner).expect_words(words)
    }

    /// Adds the units of a text that was counted elsewhere.
    pub(crate) fn add_units(&mut self, units: u64) {
        self.counts.add(END_MARKER, units);
    }

    /// Adds `words` of such a text, each with its count, and appends their provisional ids to `ids`.
    pub(crate) fn add_counted<'w>(
        &mut self,
        mut words: impl Iterator<Item = Result<(&'w str, u64)>>,
        ids: &mut StreamWriter<'_, u32>,
    ) -> Result<()> {
        let mut interner = lock(&self.interner);
        let mut batch = Vec::with_capacity(BATCH_WORDS);
        let mut batch_ids = Vec::with_capacity(BATCH_WORDS);
        loop {
            for counted in words.by_ref().take(BATCH_WORDS) {
                let (word, count) = counted?;
                batch.push((word, hash_word(Token::new(word)), count));
            }
            if batch.is_empty() {
                return Ok(());
            }
            interner.prefetch(batch.iter().map(|&(_, hash, _)| hash));
            for &(word, hash, _) in &batch {
                batch_ids.push(interner.intern(word, hash)?);
            }
            ids.extend(&batch_ids)?;
            self.counts.add_new_words(interner.words())?;
            for (id, (_, _, count)) in batch_ids.drain(..).zip(batch.drain(..)) {
                self.counts.add(id, count);
            }
        }
    }

    /// Checks the words against the limits of the format and of memory.
    pub(crate) fn finish(self, order: Order) -> Result<CountedWords> {
        let WordCounter { interner, counts, listed_words, budget, .. } = self;
        let counts = counts.finish();
        let interner = Arc::into_inner(interner).expect("the reader has ended");
        let interner = interner.into_inner().expect("a panic would have ended the build");
        release_freed_memory();

        let mut size = interner.corpus_size();
        let units = counts[END_MARKER as usize];
        let tokens: u64 = counts[1..].iter().take(size.distinct_words as usize).sum();
        size.rows = tokens + 2 * units;
        size.row_bytes = 8 * RowLayout::new(size.distinct_words).limbs(order.get()) as u64;
        if size.distinct_words > MAX_WORDS.into() || size.rows > MAX_TOKENS {
            return Err(Error::CorpusTooLarge);
        }
        match interner.finish().zip(budget.plan_counting(size)) {
            Some((words, counting_memory)) => Ok(CountedWords {
                words,
                counts,
                listed_words,
                tokens,
                units,
                size,
                counting_memory,
            }),
            None => {
                let words = size.distinct_words;
                let what = format!("a corpus of {tokens} tokens and about {words} distinct words");
                Err(budget.too_small_for(size, what))
            }
        }
    }

    /// The reader shares the folder of the store, and the memory of the vocabulary.
    fn reader_limits(&self) -> Limits {
        let interner = Arc::downgrade(&self.interner);
        let allows = move |bytes| {
            interner.upgrade().is_some_and(|interner| lock(&interner).reserve_for_reader(bytes))
        };
        let temp_dir = self.store.temp_dir().into();
        Limits { temp_dir: Some(temp_dir), allows: Some(Arc::new(allows)) }
    }

    /// If `error` is that the reader was refused memory, names the bound that would do.
    fn with_sufficient_bound(&self, error: Error) -> Error {
        let Error::Input(input) = &error else { return error };
        let Some(wanted_bytes) = input.wanted_bytes() else { return error };
        let mut size = lock(&self.interner).corpus_size();
        size.distinct_words += UNREAD_WORDS;
        size.word_text_bytes += 10 * UNREAD_WORDS;
        size.reader_bytes = size.reader_bytes.max(wanted_bytes);
        self.budget.too_small_for(size, format!("this input ({input})"))
    }
}
