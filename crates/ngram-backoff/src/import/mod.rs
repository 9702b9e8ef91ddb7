//! N-grams in any order to a stored model, on all cores and within a bound on memory.
//!
//! A node needs its context, under which it lies, and its suffix, whose position is its key. Both
//! are in the level below, which is finished and sorted. Looking them up at random would need that
//! level in memory, and miss the CPU's cache each time. So a level takes three passes, each of which
//! divides its rows among ranges of the level below, for the next to look up in one range at a time:
//!
//! | pass | looks up | divides by |
//! |---|---|---|
//! | 1. read | | suffix |
//! | 2. find keys | the suffix | context |
//! | 3. sort | the context | |
//!
//! A pruned source can lack a context or a suffix, which would have to go into a level that is
//! already written. Then the rest of the source is read only to collect those, and a second attempt
//! adds them as blanks.
//!
//! Invariant: no byte of the model depends on the order of the source, the threads or the memory.

mod blanks;
mod buckets;
mod index;
mod level;
mod packed;
pub(crate) mod unigrams;

use ngram_core::text::TextRules;
use ngram_core::{Observer, Order};

use self::blanks::Blanks;
use self::index::{IndexedNode, LevelIndex};
use self::level::LevelPasses;
use self::packed::Packed;
use self::unigrams::Unigrams;
use crate::Output;
use crate::error::{Error, Result};
use crate::resources::Resources;
use crate::spool::PageStore;
use crate::stored::StoredWriter;
use crate::values::Values;

/// A file that lists its n-grams by length.
pub(crate) trait NgramSource {
    /// Reads up to the end of the first level.
    fn read_unigrams(&mut self, resources: &Resources<'_>) -> Result<(Order, Unigrams)>;

    /// Passes each n-gram of the next level to one of `sinks`, with a thread for each.
    fn read_level(
        &mut self,
        length: usize,
        sinks: &mut [&mut dyn NgramSink],
        observer: &dyn Observer,
    ) -> Result<()>;

    /// Checks what follows the last level.
    fn finish(&mut self) -> Result<()>;

    /// Goes back to the start of the second level.
    fn rewind(&mut self, observer: &dyn Observer) -> Result<()>;

    /// The error for an n-gram that is listed twice.
    fn duplicate(&mut self, words: &[&str]) -> Error;

    /// The error for a file that gave other n-grams when it was read again.
    fn changed(&self) -> Error;
}

pub(crate) trait NgramSink: Send {
    /// Takes some n-grams: the `ids` of all of them in a row, and the `values` of each.
    fn take(&mut self, ids: &[u32], values: &[Values]) -> Result<()>;
}

/// Writes the n-grams of `source` to `out`, as a model that has `rules`.
pub(crate) fn import(
    source: &mut dyn NgramSource,
    rules: &TextRules,
    quantize: Option<u8>,
    out: &mut dyn Output,
    resources: &Resources<'_>,
) -> Result<()> {
    let (order, unigrams) = source.read_unigrams(resources)?;
    let word_bits = unigrams.start().ilog2() + 1;
    let job = Import { order, unigrams, word_bits, rules, quantize, resources };
    match (order.get() * word_bits as usize).div_ceil(64) {
        1 => job.run::<1>(source, out),
        2 => job.run::<2>(source, out),
        3..=4 => job.run::<4>(source, out),
        // 32 words of 27 bits.
        _ => job.run::<14>(source, out),
    }
}

struct Import<'a> {
    order: Order,
    unigrams: Unigrams,
    word_bits: u32,
    rules: &'a TextRules,
    quantize: Option<u8>,
    resources: &'a Resources<'a>,
}

impl Import<'_> {
    fn run<const LIMBS: usize>(
        &self,
        source: &mut dyn NgramSource,
        out: &mut dyn Output,
    ) -> Result<()> {
        let plan = self.resources.plan(self.unigrams.memory_bytes());
        let store = PageStore::new(&plan, self.resources);
        let no_blanks = || Blanks::<LIMBS>::new(&store, self.order.get(), self.word_bits);
        let missing = no_blanks();
        self.attempt(source, &store, &no_blanks(), &missing, out)?;
        if missing.is_empty() {
            return Ok(());
        }
        source.rewind(self.resources.observer)?;
        out.clear().map_err(Error::Output)?;
        let still_missing = no_blanks();
        self.attempt(source, &store, &missing, &still_missing, out)?;
        if still_missing.is_empty() { Ok(()) } else { Err(source.changed()) }
    }

    /// Writes the model with `blanks` added, unless it finds any n-gram `missing`.
    fn attempt<'s, const LIMBS: usize>(
        &self,
        source: &mut dyn NgramSource,
        store: &'s PageStore,
        blanks: &Blanks<'s, LIMBS>,
        missing: &Blanks<'s, LIMBS>,
        out: &mut dyn Output,
    ) -> Result<()> {
        let Import { order, word_bits, resources, .. } = *self;
        let plan = resources.plan(self.unigrams.memory_bytes());
        let settings = ngram_core::Settings::complete(order, self.rules);
        let mut writer =
            StoredWriter::new(out, settings, &self.unigrams, self.quantize, store, plan.threads)?;
        let mut below = LevelIndex::new(store, word_bits);
        for id in 0..=self.unigrams.start() {
            below
                .extend(&[IndexedNode { words: Packed::of_ids(&[id], word_bits), position: id }])?;
        }
        for length in 2..=order.get() {
            let is_top = length == order.get();
            let passes = LevelPasses {
                length,
                is_top,
                word_bits,
                below: &below,
                missing,
                store,
                plan,
                resources,
            };
            let keyed_rows = passes.find_keys(passes.read(source, blanks)?)?;
            let mut index = LevelIndex::new(store, length as u32 * word_bits);
            let mut duplicate = None;
            passes.sort(keyed_rows, |sorted| {
                duplicate = duplicate.or(sorted.duplicate);
                if missing.is_empty() {
                    writer.append(&sorted.columns)?;
                }
                index.extend(&sorted.indexed)
            })?;
            if let Some(words) = duplicate {
                let ids = words.ids(length, word_bits);
                let words: Vec<_> = ids.iter().map(|&id| self.unigrams.spelling(id)).collect();
                return Err(source.duplicate(&words));
            }
            below = index;
            if missing.is_empty() {
                writer.end_level(resources.observer)?;
            }
        }
        source.finish()?;
        if missing.is_empty() { writer.finish(resources.observer) } else { Ok(()) }
    }
}
