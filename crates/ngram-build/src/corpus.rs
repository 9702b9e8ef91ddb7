//! The inputs of a build, texts and models alike, between counting their words and sending their rows.

use ngram_core::raw::{Buffer, KeyRow};
use ngram_core::{Model, Observer, Settings};
use ngram_input::Reader;

use crate::counting::Counting;
use crate::counting::shuffle::Outbox;
use crate::counting::windows::send_text_rows;
use crate::error::Result;
use crate::fingerprints::{FingerprintCollector, Fingerprints};
use crate::memory::system::release_freed_memory;
use crate::merge::MergedModel;
use crate::report::Diagnostics;
use crate::store::StreamReader;
use crate::vocabulary::{ReadingTotals, WordCounter};

/// The inputs, read to their end.
pub(crate) struct Corpus<'a> {
    /// All texts, as provisional ids.
    pub(crate) text: StreamReader<'a, u32>,
    pub(crate) models: Vec<MergedModel<'a>>,
    pub(crate) reading: ReadingTotals,
}

impl<'a> Corpus<'a> {
    /// Reads the inputs into `counter`. Also returns the fingerprints of their units, in `shards`.
    pub(crate) fn read(
        models: Vec<Model>,
        texts: Reader,
        settings: &Settings,
        counter: &mut WordCounter<'a>,
        shards: usize,
        observer: &dyn Observer,
    ) -> Result<(Corpus<'a>, Fingerprints<'a>)> {
        let mut fingerprints = FingerprintCollector::new(counter.store(), shards);
        let models = models
            .into_iter()
            .map(|model| MergedModel::count_words(model, counter, &mut fingerprints, observer))
            .collect::<Result<_>>()?;
        let (text, reading) = counter.add_text(texts, settings, &mut fingerprints, observer)?;
        Ok((Corpus { text, models, reading }, fingerprints.finish()?))
    }

    /// Sends the rows of the first pass, on a thread for each of `outboxes`. `final_ids` is by
    /// provisional id.
    pub(crate) fn send_rows(
        self,
        counting: &Counting<'a>,
        final_ids: Buffer<u32>,
        outboxes: &mut [Outbox<'a>],
    ) -> Result<Diagnostics> {
        // Meanwhile the decoded levels of models take up to half of what would cache pages.
        let cache_bytes = counting.memory.cache_bytes;
        let wanted_bytes = self.models.iter().map(MergedModel::decoded_bytes).max().unwrap_or(0);
        let decoded_bytes = wanted_bytes.min(cache_bytes / 2);
        counting.store.set_cache_bytes(cache_bytes - decoded_bytes);
        counting.store.set_open_streams(outboxes.len() * counting.partition.ranges.len());
        let combined_rows = send_text_rows(counting, self.text, &final_ids, outboxes)?;
        let mut diagnostics = Diagnostics { combined_rows, ..Diagnostics::default() };
        let mut decoded = Buffer::zeroed(decoded_bytes as usize / size_of::<KeyRow>())?;
        for model in self.models {
            model.send_rows(counting, &final_ids, outboxes, &mut decoded, &mut diagnostics)?;
        }
        drop(decoded);
        counting.store.set_cache_bytes(cache_bytes);
        release_freed_memory();
        Ok(diagnostics)
    }
}
