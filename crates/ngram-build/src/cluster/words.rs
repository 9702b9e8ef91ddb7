//! The tasks that lead from text to final word ids.

use ngram_core::raw::Buffer;
use ngram_input::Reader;

use super::folder::read_json;
use super::plan::{InputPart, InputText};
use super::records::{CorpusSummary, PartSummary, push_word, take_word};
use super::task::{FINGERPRINT_TASK, RANKING_TASK, Step};
use super::worker::{Work, save_summary};
use crate::corpus::Corpus;
use crate::counting::partition::Partition;
use crate::error::{Error, Result};
use crate::fingerprints::{self, FingerprintCollector};
use crate::merge::MergedModel;
use crate::store::{PageStore, StreamWriter};
use crate::vocabulary::{
    CountedWords, FinalIds, Ranking, ReadingTotals, WordCounter, final_ids_of_own,
};

// The streams of a reading task's result, after its summary. Its ids are its own.
const PART_WORDS: usize = 1;
const PART_FINGERPRINTS: usize = 2;
const PART_TEXT: usize = 3;
const PART_MODEL_IDS: usize = 4;

// The streams of the ranking task's result, after its summary.
const WORD_COUNTS: usize = 1;
const FINAL_IDS: usize = 2;
/// The words kept, by final id, and then the unseen ones.
pub(super) const RANKED_WORDS: usize = 3;
/// From here on, for each part: the ranking task's provisional id of each of the part's own.
const FIRST_PART_IDS: usize = 4;

/// The stream of the fingerprint task's result, after a summary that says whether it is complete.
pub(super) const SORTED_FINGERPRINTS: usize = 1;

impl Work<'_> {
    pub(super) fn read_part(&self, number: usize) -> Result<()> {
        let InputPart { texts, model } = read_json(&self.folder.part(number))?;
        let models = model.iter().map(|model| model.open()).collect::<Result<_>>()?;
        let settings = self.plan.request.settings.for_text(&self.folder)?;
        let sources = texts.into_iter().map(InputText::into_source).collect::<Result<_>>()?;
        let reader = Reader::new(sources, &self.plan.request.read, &settings.text)?;

        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Reading, number)?;
        let mut counter = WordCounter::new(self.budget, store)?;
        let (corpus, fingerprints) =
            Corpus::read(models, reader, &settings, &mut counter, self.observer)?;
        let words = counter.finish(settings.order)?;
        let mut word_list = StreamWriter::new(store);
        words
            .iter()
            .try_for_each(|(word, count)| push_word(&mut word_list, word.as_bytes(), count))?;
        let summary = PartSummary {
            units: words.units,
            reading: corpus.reading,
            has_all_fingerprints: fingerprints.is_complete,
        };
        let streams = [
            save_summary(store, &summary)?,
            word_list.finish()?.into_saved(),
            fingerprints.stream.into_saved(),
            corpus.text.into_saved(),
        ];
        let model_ids =
            corpus.models.into_iter().map(|model| model.into_provisional_ids().into_saved());
        store.commit(streams.into_iter().chain(model_ids))
    }

    pub(super) fn rank_words(&self) -> Result<()> {
        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Ranking, RANKING_TASK)?;
        let mut counter = WordCounter::new(self.budget, store)?;
        let request = &self.plan.request;
        if let Some(list) = &request.vocab {
            let rules = request.settings.for_text(&self.folder)?.text;
            counter.add_listed(list, request.read.encoding.as_deref(), &rules, self.observer)?;
        }
        let mut reading = ReadingTotals::default();
        let mut part_ids = Vec::new();
        for part in 0..self.plan.parts {
            self.observer.check()?;
            let summary: PartSummary = self.summary(Step::Reading, part)?;
            reading.absorb(&summary.reading);
            counter.add_units(summary.units);
            let mut ids = StreamWriter::new(store);
            let word_list = self.result(Step::Reading, part)?.stream(PART_WORDS, store)?;
            let mut pending = Vec::new();
            word_list.for_each_page(|page| {
                pending.extend_from_slice(page);
                let mut unread = &pending[..];
                let words = std::iter::from_fn(|| take_word(&mut unread).map(Ok));
                counter.add_counted(words, &mut ids)?;
                pending = unread.to_vec();
                Ok(())
            })?;
            part_ids.push(ids.finish()?.into_saved());
        }

        let words = counter.finish(self.settings.order)?;
        let CountedWords { tokens, units, size, counting_memory: memory, .. } = words;
        if tokens == 0 {
            return Err(Error::NoTokens(Box::new(reading.tally)));
        }
        let ranking = Ranking::new(words, &self.settings)?;
        let mut ranked_words = StreamWriter::new(store);
        for word in ranking.words().chain(ranking.unseen_words()) {
            push_word(&mut ranked_words, word, 0)?;
        }
        let kept_words = ranking.words().len();
        let unseen_words = ranking.unseen_words().len();
        let FinalIds { of_provisional, counts } = ranking.into_final_ids()?;
        let word_counts = store.save(&counts)?;
        let summary = CorpusSummary {
            tokens,
            units,
            reading,
            distinct_words: size.distinct_words,
            kept_words,
            unseen_words,
            max_range_rows: memory.max_range_rows,
            cache_bytes: memory.cache_bytes,
            jobs: self.partition_of(counts, memory.max_range_rows)?.jobs.len(),
        };
        let streams = [
            save_summary(store, &summary)?,
            word_counts,
            store.save(&of_provisional)?,
            ranked_words.finish()?.into_saved(),
        ];
        store.commit(streams.into_iter().chain(part_ids))
    }

    pub(super) fn sort_fingerprints(&self) -> Result<()> {
        let mut scratch_pages = self.pages();
        let scratch = &self.store(&mut scratch_pages)?;
        scratch.set_cache_bytes(self.budget.reading_cache_bytes());
        let mut collector = FingerprintCollector::new(scratch);
        let mut units = 0;
        for part in 0..self.plan.parts {
            let summary: PartSummary = self.summary(Step::Reading, part)?;
            units += summary.units;
            if !summary.has_all_fingerprints {
                collector.mark_incomplete();
            }
            let stream = self.result(Step::Reading, part)?.stream(PART_FINGERPRINTS, scratch)?;
            stream.for_each_page(|page| collector.extend(page))?;
        }
        let all = collector.finish()?.of_corpus(units);

        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Ranking, FINGERPRINT_TASK)?;
        let mut sorted = StreamWriter::new(store);
        if all.is_complete {
            fingerprints::sort(all.stream, scratch, &mut |some| {
                self.observer.check()?;
                sorted.extend(some)
            })?;
        }
        store.commit([save_summary(store, &all.is_complete)?, sorted.finish()?.into_saved()])
    }

    /// The partition that the ranking task settled.
    pub(super) fn partition<'a>(
        &self,
        max_range_rows: u64,
        store: &'a PageStore<'a>,
    ) -> Result<Partition> {
        let counts = self.result(Step::Ranking, RANKING_TASK)?.stream(WORD_COUNTS, store)?;
        self.partition_of(counts.into_buffer()?, max_range_rows)
    }

    fn partition_of(&self, word_counts: Buffer<u64>, max_range_rows: u64) -> Result<Partition> {
        // The start marker has a job of its own.
        let wanted_jobs = (self.plan.tasks as u64 - 1).max(1);
        Partition::new(word_counts, max_range_rows, wanted_jobs)
    }

    /// What a reading task left of its part, and the final id of each of its own.
    pub(super) fn reopen_part<'a>(
        &self,
        number: usize,
        store: &'a PageStore<'a>,
    ) -> Result<(Corpus<'a>, Buffer<u32>)> {
        let mut ranking = self.result(Step::Ranking, RANKING_TASK)?;
        let of_provisional = ranking.stream(FINAL_IDS, store)?.into_buffer()?;
        let provisional_ids = ranking.stream(FIRST_PART_IDS + number, store)?;
        let final_ids = final_ids_of_own(provisional_ids, &of_provisional)?;

        let InputPart { model, .. } = read_json(&self.folder.part(number))?;
        let mut part = self.result(Step::Reading, number)?;
        let mut models = Vec::new();
        if let Some(model) = model {
            let ids = part.stream(PART_MODEL_IDS, store)?;
            models.push(MergedModel::reopen(model.open()?, ids, self.budget));
        }
        let text = part.stream(PART_TEXT, store)?;
        Ok((Corpus { text, models, reading: ReadingTotals::default() }, final_ids))
    }
}
