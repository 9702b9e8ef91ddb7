//! CTC prefix beam search.
//!
//! A path gives a label to each frame, and spells a text once repeats are merged and blanks removed.
//! A [`Hypothesis`] stands for all the paths so far that spell one text and end with one label. For
//! each frame, the search extends every hypothesis by every likely label, adds up the extensions that
//! have become the same, and prunes.

use std::collections::hash_map::Entry;

use ngram_core::raw::hash::FastMap;
use ngram_core::{LanguageModel, Observer};

use crate::fusion::{Fusion, HistoryId, PartialWord, mix};
use crate::logits::FrameReader;
use crate::trail::{Tip, Trail};
use crate::trie::Trie;
use crate::{Decoder, Error, Logits, SearchOptions, Transcript};

/// A lexicon rules out most labels, so at least this many are tried in each frame.
const LABELS_WITH_LEXICON: usize = 5;
/// Pruning by history loses a little probability, so it waits until the beam is fuller than one part
/// in this many. A beam that is wide enough is then exact.
const UNPRUNED_BEAM_PART: usize = 16;
/// What no hypothesis needs is first forgotten at these sizes, which keeps the rest in the CPU's cache.
const FIRST_HISTORY_LIMIT: usize = 256;
const FIRST_TRAIL_LIMIT: usize = 1 << 14;
const FRAMES_BETWEEN_CANCEL_CHECKS: u32 = 64;

#[derive(Clone, Copy)]
struct Hypothesis {
    /// The natural log of the summed probability of its paths.
    acoustic: f64,
    /// What [`Fusion`] adds for its text.
    language: f64,
    history: HistoryId,
    word: PartialWord,
    last_label: u32,
    /// The labels of the likeliest of its paths, which give the words' times.
    tip: Tip,
    /// Whether `last_label` has yet to be put on the trail. Only those that survive pruning are.
    has_new_label: bool,
}

impl Hypothesis {
    #[inline]
    fn score(&self) -> f64 {
        self.acoustic + self.language
    }

    /// A hash of its partial word, its last label, and `past`.
    #[inline]
    fn key(&self, past: u64) -> u64 {
        mix(mix(self.word.hash, self.last_label.into()), past)
    }

    /// Adds the paths of `other`, which has the same text.
    #[inline]
    fn absorb(&mut self, other: Hypothesis) {
        let gap = (self.acoustic - other.acoustic).abs();
        if other.acoustic > self.acoustic {
            *self = other;
        }
        self.acoustic += f64::from((1.0 + (-gap as f32).exp()).ln());
    }
}

/// The hypotheses after one frame, while they are collected.
#[derive(Default)]
struct Candidates {
    list: Vec<Hypothesis>,
    positions: FastMap<u64, u32>,
    /// The score below which a hypothesis is dropped. It rises as better ones are found.
    cutoff: f64,
}

impl Candidates {
    fn clear(&mut self) {
        self.list.clear();
        self.positions.clear();
        self.cutoff = f64::NEG_INFINITY;
    }

    #[inline]
    fn add(&mut self, mut candidate: Hypothesis, prune_logp: f64) {
        match self.positions.entry(candidate.key(candidate.history.into())) {
            Entry::Occupied(entry) => {
                let twin = &mut self.list[*entry.get() as usize];
                twin.absorb(candidate);
                candidate = *twin;
            }
            Entry::Vacant(entry) => {
                entry.insert(self.list.len() as u32);
                self.list.push(candidate);
            }
        }
        self.cutoff = self.cutoff.max(candidate.score() + prune_logp);
    }

    /// Keeps the `width` best of those that reach the cutoff, in no order but that the best is first.
    fn trim(&mut self, width: usize) {
        self.list.retain(|candidate| candidate.score() >= self.cutoff);
        if self.list.len() > width {
            self.list.select_nth_unstable_by(width, |a, b| b.score().total_cmp(&a.score()));
            self.list.truncate(width);
        }
        // The next frame begins with the best, so that its cutoff is high from the start.
        let scores = self.list.iter().map(Hypothesis::score).enumerate();
        if let Some((best, _)) = scores.reduce(|a, b| if b.1 > a.1 { b } else { a }) {
            self.list.swap(0, best);
        }
    }
}

/// The search of one clip.
pub(crate) struct Search<'a, M: LanguageModel> {
    decoder: &'a Decoder<M>,
    options: &'a SearchOptions,
    prunes_history: bool,
    fusion: Fusion<'a, M>,
    trail: Trail,
    /// Invariant: one of these may end the text, so there is always an answer.
    beam: Vec<Hypothesis>,
    next: Candidates,
    history_limit: usize,
    trail_limit: usize,
}

impl<'a, M: LanguageModel> Search<'a, M> {
    pub(crate) fn new(
        decoder: &'a Decoder<M>,
        options: &'a SearchOptions,
        hotwords: &'a Trie,
        start: Option<&M::State>,
        prunes_history: bool,
    ) -> Self {
        let empty = Hypothesis {
            acoustic: 0.0,
            language: 0.0,
            history: 0,
            word: PartialWord::EMPTY,
            last_label: decoder.alphabet().blank(),
            tip: Tip::START,
            has_new_label: false,
        };
        Search {
            decoder,
            options,
            prunes_history,
            fusion: Fusion::new(decoder, options, hotwords, start),
            trail: Trail::default(),
            beam: vec![empty],
            next: Candidates::default(),
            history_limit: FIRST_HISTORY_LIMIT,
            trail_limit: FIRST_TRAIL_LIMIT,
        }
    }

    /// At least one transcript and up to `most`, best first.
    pub(crate) fn run(
        mut self,
        logits: &dyn Logits,
        most: usize,
        observer: &dyn Observer,
    ) -> Result<Vec<Transcript<M::State>>, Error> {
        let mut reader = FrameReader::new(logits, self.decoder.alphabet())?;
        let least_labels = if self.decoder.is_lexicon { LABELS_WITH_LEXICON } else { 1 };
        for frame in 0..reader.frames() {
            if frame % FRAMES_BETWEEN_CANCEL_CHECKS == 0 {
                observer.check()?;
            }
            reader.read(frame, self.options.token_min_logp as f32, least_labels)?;
            self.advance(&reader, frame);
            self.forget_dead_ends();
        }
        Ok(self.finish(most))
    }

    fn advance(&mut self, reader: &FrameReader<'_>, frame: u32) {
        self.next.clear();
        for &label in reader.likely() {
            self.extend_beam(label, reader.log_probability(label), frame);
        }
        if self.prunes_history
            && self.next.list.len() > self.options.beam_width / UNPRUNED_BEAM_PART
        {
            self.prune_by_history();
        }
        self.next.trim(self.options.beam_width);
        self.keep_a_way_out(reader);
        for survivor in self.next.list.iter_mut().filter(|survivor| survivor.has_new_label) {
            survivor.tip = self.trail.push(survivor.tip, survivor.last_label, frame);
            survivor.has_new_label = false;
        }
        std::mem::swap(&mut self.beam, &mut self.next.list);
    }

    /// Offers each hypothesis, followed by `label`, as a candidate.
    #[inline]
    fn extend_beam(&mut self, label: u32, log_probability: f64, frame: u32) {
        let is_blank = label == self.decoder.alphabet().blank();
        let meaning = &self.decoder.alphabet().meanings()[label as usize];
        let ends_word = meaning.breaks_before || meaning.breaks_after;
        for hypothesis in &self.beam {
            let mut candidate = *hypothesis;
            candidate.acoustic += log_probability;
            candidate.last_label = label;
            if label == hypothesis.last_label && !is_blank {
                candidate.tip.end_frame = frame + 1;
            } else if !is_blank {
                // Most candidates are hopeless, and are dropped before the model is asked.
                let most_gain = self.fusion.most_gain(&candidate.word, ends_word);
                if candidate.score() + most_gain < self.next.cutoff
                    || write(&mut self.fusion, self.decoder, &mut candidate).is_none()
                {
                    continue;
                }
            }
            if candidate.score() >= self.next.cutoff {
                self.next.add(candidate, self.options.beam_prune_logp);
            }
        }
    }

    /// Of candidates that will score every continuation alike, keeps the best.
    fn prune_by_history(&mut self) {
        let Candidates { list, positions, cutoff } = &mut self.next;
        positions.clear();
        let mut kept = 0;
        for index in 0..list.len() {
            let candidate = list[index];
            if candidate.score() < *cutoff {
                continue;
            }
            let key = candidate.key(self.fusion.history(candidate.history).state_hash);
            let position = *positions.entry(key).or_insert(kept as u32) as usize;
            if position == kept || candidate.score() > list[position].score() {
                list[position] = candidate;
            }
            kept += usize::from(position == kept);
        }
        list.truncate(kept);
    }

    /// With a lexicon, every candidate may be in the middle of a word that the rest of the clip does
    /// not finish. Then the best hypothesis that is not stays too, with a blank, whatever its score.
    fn keep_a_way_out(&mut self, reader: &FrameReader<'_>) {
        let may_end = |hypothesis: &&Hypothesis| self.fusion.may_end(&hypothesis.word);
        if self.next.list.iter().any(|candidate| may_end(&candidate)) {
            return;
        }
        let best = self.beam.iter().filter(may_end).max_by(|a, b| a.score().total_cmp(&b.score()));
        let blank = self.decoder.alphabet().blank();
        self.next.list.extend(best.map(|best| Hypothesis {
            acoustic: best.acoustic + reader.log_probability(blank),
            last_label: blank,
            ..*best
        }));
    }

    /// Keeps memory in proportion to the text. Each limit doubles what was kept, so the time is too.
    #[inline]
    fn forget_dead_ends(&mut self) {
        if self.fusion.history_count() > self.history_limit {
            self.fusion.forget_all_but(self.beam.iter_mut().map(|live| &mut live.history));
            self.history_limit = FIRST_HISTORY_LIMIT + 2 * self.fusion.history_count();
        }
        if self.trail.len() > self.trail_limit {
            self.trail.forget_all_but(self.beam.iter_mut().map(|live| &mut live.tip).collect());
            self.trail_limit = FIRST_TRAIL_LIMIT + 2 * self.trail.len();
        }
    }

    /// Ends each hypothesis's word and sentence, and adds up those with the same text.
    fn finish(mut self, most: usize) -> Vec<Transcript<M::State>> {
        self.next.clear();
        for hypothesis in &self.beam {
            if let Some(history) = self.fusion.end_word(hypothesis.history, &hypothesis.word) {
                let language = self.fusion.history(history).score + self.fusion.end_score(history);
                let word = PartialWord::EMPTY;
                let ended = Hypothesis { language, history, word, last_label: 0, ..*hypothesis };
                self.next.add(ended, self.options.beam_prune_logp);
            }
        }
        self.next.trim(self.options.beam_width.min(most));
        self.next.list.sort_by(|a, b| b.score().total_cmp(&a.score()));
        let transcript = |hypothesis: &Hypothesis| {
            let words = self.trail.words(hypothesis.tip, self.decoder.alphabet());
            Transcript {
                text: words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "),
                words,
                acoustic_score: hypothesis.acoustic,
                score: hypothesis.score(),
                state: self.fusion.history(hypothesis.history).state.clone(),
            }
        };
        self.next.list.iter().map(transcript).collect()
    }
}

/// Appends the last label of `candidate` to its text; `None` if the lexicon forbids that.
#[inline]
fn write<M: LanguageModel>(
    fusion: &mut Fusion<'_, M>,
    decoder: &Decoder<M>,
    candidate: &mut Hypothesis,
) -> Option<()> {
    let Hypothesis { history, word, last_label, .. } = candidate;
    let meaning = &decoder.alphabet().meanings()[*last_label as usize];
    if meaning.breaks_before {
        *history = fusion.end_word(*history, word)?;
        *word = PartialWord::EMPTY;
    }
    *word = fusion.extend(*word, *last_label)?;
    if meaning.breaks_after {
        *history = fusion.end_word(*history, word)?;
        *word = PartialWord::EMPTY;
    }
    candidate.language = fusion.history(*history).score + fusion.estimate(word);
    candidate.has_new_label = true;
    Some(())
}
