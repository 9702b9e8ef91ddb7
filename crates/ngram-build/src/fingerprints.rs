//! The fingerprints of the corpus's units. In: one for each unit, in any order. Out: the distinct
//! ones, sorted, in the file.
//!
//! They come from the tokens as spelled, before any word becomes the unknown word. So those of a
//! merged model are the union of its parts', whatever vocabulary the merge is limited to.

use ngram_core::Observer;

use crate::error::Result;
use crate::memory::SORT_BUCKETS;
use crate::output::Output;
use crate::store::{PageStore, StreamReader, StreamWriter};

/// With more units than this, too many new ones would share a fingerprint with one of them.
const MAX_UNITS: u64 = 1 << 31;
/// The most fingerprints that are sorted in memory. More are first dealt into buckets.
const MAX_SORTED: u64 = 1 << 18;
const BUCKET_BITS: u32 = SORT_BUCKETS.ilog2();

/// Whether a corpus of so many `units` is small enough to get fingerprints.
pub(crate) fn has_fingerprints(units: u64) -> bool {
    units <= MAX_UNITS
}

/// Takes fingerprints while the inputs are read.
pub(crate) struct FingerprintCollector<'a> {
    shards: Vec<StreamWriter<'a, u32>>,
    units: u64,
    is_complete: bool,
}

/// The fingerprints of some units, unsorted.
pub(crate) struct Fingerprints<'a> {
    /// By range of value, the lowest first, so that sorting each shard sorts them all.
    pub(crate) shards: Vec<StreamReader<'a, u32>>,
    /// Whether every unit has one. If not, the model gets none.
    pub(crate) is_complete: bool,
}

impl<'a> FingerprintCollector<'a> {
    pub(crate) fn new(store: &'a PageStore<'a>, shards: usize) -> Self {
        let shards = (0..shards).map(|_| StreamWriter::new(store)).collect();
        FingerprintCollector { shards, units: 0, is_complete: true }
    }

    pub(crate) fn push(&mut self, fingerprint: u32) -> Result<()> {
        self.extend(&[fingerprint])
    }

    #[inline]
    pub(crate) fn extend(&mut self, fingerprints: &[u32]) -> Result<()> {
        self.units += fingerprints.len() as u64;
        self.is_complete &= has_fingerprints(self.units);
        if !self.is_complete {
            return Ok(());
        }
        let shards = self.shards.len() as u64;
        let shard_of = |fingerprint: u32| ((u64::from(fingerprint) * shards) >> u32::BITS) as usize;
        fingerprints.iter().try_for_each(|&value| self.shards[shard_of(value)].push(value))
    }

    /// To be called for an input whose fingerprints are not known.
    pub(crate) fn mark_incomplete(&mut self) {
        self.is_complete = false;
    }

    pub(crate) fn finish(self) -> Result<Fingerprints<'a>> {
        let shards = self.shards.into_iter().map(StreamWriter::finish).collect::<Result<_>>()?;
        Ok(Fingerprints { shards, is_complete: self.is_complete })
    }
}

impl<'a> Fingerprints<'a> {
    /// Gives them up if the corpus, which has `units`, is too large for them.
    pub(crate) fn of_corpus(self, units: u64) -> Self {
        Fingerprints { is_complete: self.is_complete && has_fingerprints(units), ..self }
    }

    pub(crate) fn write(
        self,
        store: &'a PageStore<'a>,
        output: &mut Output,
        observer: &dyn Observer,
    ) -> Result<()> {
        if !self.is_complete {
            return self.shards.into_iter().try_for_each(StreamReader::discard);
        }
        let (writer, failed) = output.writer();
        let mut writer = writer.fingerprints();
        for shard in self.shards {
            sort(shard, store, &mut |sorted| {
                observer.check()?;
                sorted.iter().try_for_each(|&fingerprint| writer.push(fingerprint)).map_err(failed)
            })?;
        }
        writer.finish().map_err(failed)
    }
}

/// Passes the values of `stream` to `visit` in ascending order, some at a time. Repeats may be lost.
pub(crate) fn sort<'a>(
    stream: StreamReader<'a, u32>,
    store: &'a PageStore<'a>,
    visit: &mut dyn FnMut(&[u32]) -> Result<()>,
) -> Result<()> {
    sort_by_low_bits(stream, u32::BITS, store, visit)
}

/// [`sort`], for values that differ only in their lowest `bits`.
fn sort_by_low_bits<'a>(
    stream: StreamReader<'a, u32>,
    bits: u32,
    store: &'a PageStore<'a>,
    visit: &mut dyn FnMut(&[u32]) -> Result<()>,
) -> Result<()> {
    if stream.len() <= MAX_SORTED || bits == 0 {
        let mut values = Vec::new();
        stream.for_each_page(|page| {
            // With no bits to differ in, one value stands for all.
            values.extend(if bits == 0 { &page[..usize::from(values.is_empty())] } else { page });
            Ok(())
        })?;
        values.sort_unstable();
        return visit(&values);
    }
    let lower_bits = bits.saturating_sub(BUCKET_BITS);
    let mut buckets: [_; SORT_BUCKETS] = std::array::from_fn(|_| StreamWriter::new(store));
    stream.for_each_page(|page| {
        let bucket_of = |value: u32| (value >> lower_bits) as usize % SORT_BUCKETS;
        page.iter().try_for_each(|&value| buckets[bucket_of(value)].push(value))
    })?;
    let buckets = buckets.into_iter().map(StreamWriter::finish).collect::<Result<Vec<_>>>()?;
    buckets.into_iter().try_for_each(|bucket| sort_by_low_bits(bucket, lower_bits, store, visit))
}
