//! The tasks that lead from text to final word ids.
//!
//! A word has four ids on the way: in its part, in its *shard*, which its hash chooses, the
//! provisional one of the ranking task, and the final one. Each task saves the ids that it gave to
//! the words of each of its inputs, in their order.

use ngram_core::raw::{Buffer, word_fingerprint};
use ngram_input::Reader;

use super::folder::read_json;
use super::plan::{InputPart, InputText};
use super::records::{CorpusSummary, PartSummary, push_word, take_word};
use super::task::Step;
use super::worker::{Work, save_summary};
use crate::corpus::Corpus;
use crate::counting::partition::Partition;
use crate::error::{Error, Result};
use crate::fingerprints::{self, has_fingerprints};
use crate::merge::MergedModel;
use crate::store::{PageStore, SavedStream, StreamReader, StreamWriter};
use crate::vocabulary::{
    CountedWords, FinalIds, Ranking, ReadingTotals, WordCounter, final_ids_of_own,
};

/// With this many, gathering the words takes less time than ranking them.
const MAX_SHARDS: usize = 16;

// The streams of a reading task's result, after its summary.
const PART_TEXT: usize = 1;
const PART_MODEL_IDS: usize = 2;
const SHARD_OF_EACH_WORD: usize = 3;
/// From here on: its words of each shard, and then its fingerprints of each.
const FIRST_PART_WORDS: usize = 4;

// The streams of a gathering task's result, after a summary that is the number of its words.
pub(super) const SORTED_FINGERPRINTS: usize = 1;
const SHARD_WORDS: usize = 2;
/// From here on: the ids that it gave to the words of each part.
const FIRST_PART_IDS: usize = 3;

// The streams of the ranking task's result, after its summary.
const WORD_COUNTS: usize = 1;
const FINAL_IDS: usize = 2;
/// The words kept, by final id, and then the unseen ones.
pub(super) const RANKED_WORDS: usize = 3;
/// From here on: the provisional ids that it gave to the words of each shard.
const FIRST_SHARD_IDS: usize = 4;

impl Work<'_> {
    pub(super) fn shards(&self) -> usize {
        self.plan.tasks.min(MAX_SHARDS)
    }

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
            Corpus::read(models, reader, &settings, &mut counter, self.shards(), self.observer)?;
        let words = counter.finish(settings.order)?;
        let mut word_lists: Vec<_> = (0..self.shards()).map(|_| StreamWriter::new(store)).collect();
        let mut shard_of_each_word = StreamWriter::new(store);
        for (word, count) in words.iter() {
            let shard = word_fingerprint(word) as usize % word_lists.len();
            push_word(&mut word_lists[shard], word.as_bytes(), count)?;
            shard_of_each_word.push(shard as u8)?;
        }
        let summary = PartSummary {
            units: words.units,
            reading: corpus.reading,
            has_all_fingerprints: fingerprints.is_complete,
        };
        let model_ids = corpus.models.into_iter().next().map(MergedModel::into_provisional_ids);
        let mut streams = vec![
            save_summary(store, &summary)?,
            corpus.text.into_saved(),
            model_ids.map(StreamReader::into_saved).unwrap_or_default(),
            shard_of_each_word.finish()?.into_saved(),
        ];
        for list in word_lists {
            streams.push(list.finish()?.into_saved());
        }
        streams.extend(fingerprints.shards.into_iter().map(StreamReader::into_saved));
        store.commit(streams)
    }

    /// The summaries of all parts, as one.
    fn all_parts(&self) -> Result<PartSummary> {
        let mut all =
            PartSummary { units: 0, reading: ReadingTotals::default(), has_all_fingerprints: true };
        for part in 0..self.plan.parts {
            let summary: PartSummary = self.summary(Step::Reading, part)?;
            all.units += summary.units;
            all.reading.absorb(&summary.reading);
            all.has_all_fingerprints &= summary.has_all_fingerprints && has_fingerprints(all.units);
        }
        Ok(all)
    }

    pub(super) fn gather_shard(&self, shard: usize) -> Result<()> {
        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Gathering, shard)?;
        let fingerprints = self.sort_fingerprints(shard, store)?;
        let mut counter = WordCounter::new(self.budget, store)?;
        let mut part_ids = Vec::new();
        for part in 0..self.plan.parts {
            let list = self.result(Step::Reading, part)?.stream(FIRST_PART_WORDS + shard, store)?;
            part_ids.push(self.add_words(list, &mut counter)?);
        }
        let mut list = StreamWriter::new(store);
        let words = counter.finish(self.settings.order)?;
        for (word, count) in words.iter() {
            push_word(&mut list, word.as_bytes(), count)?;
        }
        let summary = save_summary(store, &words.size.distinct_words)?;
        store.commit(
            [summary, fingerprints, list.finish()?.into_saved()].into_iter().chain(part_ids),
        )
    }

    /// Saves those of `shard` to `store`, unless the model is to have none.
    fn sort_fingerprints<'a>(&self, shard: usize, store: &'a PageStore<'a>) -> Result<SavedStream> {
        if !self.all_parts()?.has_all_fingerprints {
            return Ok(SavedStream::default());
        }
        let mut scratch_pages = self.pages();
        let scratch = &self.store(&mut scratch_pages)?;
        scratch.set_cache_bytes(self.budget.reading_cache_bytes());
        let mut unsorted = StreamWriter::new(scratch);
        let number = FIRST_PART_WORDS + self.shards() + shard;
        for part in 0..self.plan.parts {
            let stream = self.result(Step::Reading, part)?.stream(number, scratch)?;
            stream.for_each_page(|page| unsorted.extend(page))?;
        }
        let mut sorted = StreamWriter::new(store);
        fingerprints::sort(unsorted.finish()?, scratch, &mut |some| {
            self.observer.check()?;
            sorted.extend(some)
        })?;
        Ok(sorted.finish()?.into_saved())
    }

    /// Adds a `list` of counted words to `counter`, and saves the ids that they get there.
    fn add_words(
        &self,
        list: StreamReader<'_, u8>,
        counter: &mut WordCounter<'_>,
    ) -> Result<SavedStream> {
        let mut ids = StreamWriter::new(counter.store());
        let mut pending = Vec::new();
        list.for_each_page(|page| {
            self.observer.check()?;
            pending.extend_from_slice(page);
            let mut unread = &pending[..];
            let words = std::iter::from_fn(|| take_word(&mut unread).map(Ok));
            counter.add_counted(words, &mut ids)?;
            pending = unread.to_vec();
            Ok(())
        })?;
        Ok(ids.finish()?.into_saved())
    }

    pub(super) fn rank_words(&self) -> Result<()> {
        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Ranking, 0)?;
        let mut counter = WordCounter::new(self.budget, store)?;
        let request = &self.plan.request;
        if let Some(list) = &request.vocab {
            let rules = request.settings.for_text(&self.folder)?.text;
            counter.add_listed(list, request.read.encoding.as_deref(), &rules, self.observer)?;
        }
        let PartSummary { units, reading, has_all_fingerprints } = self.all_parts()?;
        counter.add_units(units);
        let shard_words =
            (0..self.shards()).map(|shard| self.summary::<u64>(Step::Gathering, shard));
        counter.expect_words(shard_words.sum::<Result<u64>>()?)?;
        let mut shard_ids = Vec::new();
        for shard in 0..self.shards() {
            let list = self.result(Step::Gathering, shard)?.stream(SHARD_WORDS, store)?;
            shard_ids.push(self.add_words(list, &mut counter)?);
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
            has_fingerprints: has_all_fingerprints,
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
        store.commit(streams.into_iter().chain(shard_ids))
    }

    /// The partition that the ranking task settled.
    pub(super) fn partition<'a>(
        &self,
        max_range_rows: u64,
        store: &'a PageStore<'a>,
    ) -> Result<Partition> {
        let counts = self.result(Step::Ranking, 0)?.stream(WORD_COUNTS, store)?;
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
        let final_ids = self.final_ids_of_part(number, store)?;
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

    fn final_ids_of_part<'a>(&self, part: usize, store: &'a PageStore<'a>) -> Result<Buffer<u32>> {
        let mut ranking = self.result(Step::Ranking, 0)?;
        let of_provisional = ranking.stream(FINAL_IDS, store)?.into_buffer()?;
        let mut by_shard = Vec::new();
        for shard in 0..self.shards() {
            let provisional_ids = ranking.stream(FIRST_SHARD_IDS + shard, store)?;
            let of_shard = final_ids_of_own(provisional_ids, &of_provisional)?;
            let ids = self.result(Step::Gathering, shard)?.stream(FIRST_PART_IDS + part, store)?;
            by_shard.push(final_ids_of_own(ids, &of_shard)?);
        }
        let shards = self.result(Step::Reading, part)?.stream::<u8>(SHARD_OF_EACH_WORD, store)?;
        let shards = shards.into_buffer()?;
        // Each table begins with the end marker, whose final id is 0.
        let mut final_ids = Buffer::zeroed(shards.len() + 1)?;
        let mut taken = [0; MAX_SHARDS];
        for (slot, shard) in
            final_ids[1..].iter_mut().zip(shards.iter().map(|&shard| shard as usize))
        {
            taken[shard] += 1;
            *slot = by_shard[shard][taken[shard]];
        }
        Ok(final_ids)
    }
}
