//! Shallow fusion: what the language model and the hotwords add to the score of a text.
//!
//! A text is a [`History`] of whole words and a [`PartialWord`]. A whole word has its exact score.
//! A partial word has an estimate, which only guides pruning and is replaced when the word ends.

use std::f64::consts::LN_10;
use std::hash::BuildHasher;

use ngram_core::raw::hash::FastMap;
use ngram_core::{LanguageModel, WordId};

use crate::trie::{Prefix, Trie};
use crate::vocabulary::LEAST_LOG10;
use crate::{Decoder, SearchOptions};

/// The estimate for an unknown partial word grows with its length past this many characters, so that
/// running words together does not pay.
const USUAL_WORD_LENGTH: f64 = 6.0;

/// Mixes `value` into `hash`. Texts are told apart by such hashes: among the few hundred that a
/// search compares at a time, 64 bits do not collide.
#[inline]
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash ^ value ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// The word that is being written.
#[derive(Clone, Copy)]
pub(crate) struct PartialWord {
    /// Of its text, whichever labels wrote it.
    pub(crate) hash: u64,
    known: Prefix,
    hot: Prefix,
    characters: u32,
}

impl PartialWord {
    pub(crate) const EMPTY: PartialWord =
        PartialWord { hash: 0, known: Prefix::EMPTY, hot: Prefix::EMPTY, characters: 0 };

    #[inline]
    fn is_empty(&self) -> bool {
        self.characters == 0
    }
}

/// The position of a [`History`] in its [`Fusion`]. Equal texts have equal positions.
pub(crate) type HistoryId = u32;

/// The whole words of a text.
#[derive(Clone)]
pub(crate) struct History<S> {
    /// The model's state after them; `None` without a model.
    pub(crate) state: Option<S>,
    pub(crate) state_hash: u64,
    /// What they add to the text's score.
    pub(crate) score: f64,
    text_hash: u64,
}

/// Scores the texts of one search.
pub(crate) struct Fusion<'a, M: LanguageModel> {
    decoder: &'a Decoder<M>,
    options: &'a SearchOptions,
    hotwords: &'a Trie,
    /// The first is the empty one, until it is forgotten.
    histories: Vec<History<M::State>>,
    /// A word's end is proposed in many frames. This finds its history again.
    by_text_hash: FastMap<u64, HistoryId>,
}

impl<'a, M: LanguageModel> Fusion<'a, M> {
    pub(crate) fn new(
        decoder: &'a Decoder<M>,
        options: &'a SearchOptions,
        hotwords: &'a Trie,
        start: Option<&M::State>,
    ) -> Self {
        let state = decoder.model().map(|model| match start {
            Some(state) => state.clone(),
            None if options.lm_score_boundary => model.begin(),
            None => model.empty(),
        });
        let by_text_hash = FastMap::default();
        let mut fusion = Fusion { decoder, options, hotwords, histories: Vec::new(), by_text_hash };
        fusion.add(state, 0.0, 0);
        fusion
    }

    #[inline]
    pub(crate) fn history(&self, id: HistoryId) -> &History<M::State> {
        &self.histories[id as usize]
    }

    /// `word` with the text of `label` after it; `None` if the lexicon has no such word.
    #[inline]
    pub(crate) fn extend(&self, mut word: PartialWord, label: u32) -> Option<PartialWord> {
        let spelling = self.decoder.speller.label(label);
        for byte in spelling.bytes() {
            word.known = self.decoder.known_words.extend(word.known, byte);
            word.hot = self.hotwords.extend(word.hot, byte);
            let continues_character = byte & 0xc0 == 0x80;
            word.characters += u32::from(!continues_character);
        }
        if self.decoder.is_lexicon && word.hot == Prefix::NONE && !self.begins_known_word(&word) {
            return None;
        }
        let text = &self.decoder.alphabet().meanings()[label as usize].text;
        word.hash = text.bytes().fold(word.hash, |hash, byte| mix(hash, byte.into()));
        Some(word)
    }

    /// The estimate for `word`.
    #[inline]
    pub(crate) fn estimate(&self, word: &PartialWord) -> f64 {
        if word.is_empty() {
            return 0.0;
        }
        let characters = f64::from(word.characters);
        if word.hot != Prefix::NONE {
            let shortest = -f64::from(self.hotwords.node(word.hot).best_weight);
            return self.options.hotword_weight * characters / shortest;
        }
        if self.decoder.model().is_none() {
            return 0.0;
        }
        if !self.begins_known_word(word) {
            return self.options.unk_score_offset * (characters / USUAL_WORD_LENGTH).max(1.0);
        }
        if !self.decoder.is_lexicon {
            return 0.0;
        }
        // Look ahead to the likeliest word that it may become. Without a lexicon, that would favour
        // the unknown words.
        self.weigh(self.decoder.known_words.node(word.known).best_weight.into())
    }

    /// The most that one more label is expected to raise the score of a text that ends with `word`.
    /// `ends_word` says that the label ends a word.
    #[inline]
    pub(crate) fn most_gain(&self, word: &PartialWord, ends_word: bool) -> f64 {
        let may_be_hot = ends_word || word.hot != Prefix::NONE;
        let has_hotwords = self.hotwords.node(Prefix::EMPTY).best_weight > f32::NEG_INFINITY;
        match (may_be_hot && has_hotwords, ends_word) {
            (true, _) => f64::INFINITY,
            (false, true) => self.options.beta.max(0.0) - self.estimate(word),
            (false, false) => 0.0,
        }
    }

    /// Whether a text may end with `word`.
    #[inline]
    pub(crate) fn may_end(&self, word: &PartialWord) -> bool {
        !self.decoder.is_lexicon
            || word.is_empty()
            || self.decoder.known_words.node(word.known).is_weighted_word
            || self.hotwords.node(word.hot).is_word
    }

    /// The history that ends with `word`; `None` if the lexicon lacks it.
    #[inline]
    pub(crate) fn end_word(&mut self, before: HistoryId, word: &PartialWord) -> Option<HistoryId> {
        if word.is_empty() {
            return Some(before);
        }
        if !self.may_end(word) {
            return None;
        }
        let history = self.history(before);
        let text_hash = mix(mix(history.text_hash, 0), word.hash);
        if let Some(&id) = self.by_text_hash.get(&text_hash) {
            return Some(id);
        }
        let mut score = history.score;
        if self.hotwords.node(word.hot).is_word {
            score += self.options.hotword_weight;
        }
        let state = self.decoder.model().zip(history.state.as_ref()).map(|(model, state)| {
            let node = self.decoder.known_words.node(word.known);
            let id = if node.is_word { node.word } else { model.unknown() };
            let (found, next) = model.step(state, id);
            let offset = if node.is_weighted_word { 0.0 } else { self.options.unk_score_offset };
            score += self.weigh(found.log10().max(LEAST_LOG10) + offset) + self.options.beta;
            next
        });
        Some(self.add(state, score, text_hash))
    }

    /// What the end of the clip adds after `history`.
    pub(crate) fn end_score(&self, history: HistoryId) -> f64 {
        match self.decoder.model().zip(self.history(history).state.as_ref()) {
            Some((model, state)) if self.options.lm_score_boundary => {
                self.weigh(model.step(state, WordId::END).0.log10().max(LEAST_LOG10))
            }
            _ => 0.0,
        }
    }

    pub(crate) fn history_count(&self) -> usize {
        self.histories.len()
    }

    /// Forgets every history but those in `live`, and updates them.
    pub(crate) fn forget_all_but<'h>(&mut self, live: impl Iterator<Item = &'h mut HistoryId>) {
        let mut kept = Vec::new();
        self.by_text_hash.clear();
        for id in live {
            let history = &self.histories[*id as usize];
            *id = *self.by_text_hash.entry(history.text_hash).or_insert_with(|| {
                kept.push(history.clone());
                kept.len() as HistoryId - 1
            });
        }
        self.histories.clear();
        self.histories.append(&mut kept);
    }

    #[inline]
    fn begins_known_word(&self, word: &PartialWord) -> bool {
        self.decoder.known_words.node(word.known).best_weight > f32::NEG_INFINITY
    }

    fn weigh(&self, log10: f64) -> f64 {
        self.options.alpha * LN_10 * log10
    }

    fn add(&mut self, state: Option<M::State>, score: f64, text_hash: u64) -> HistoryId {
        let id = self.histories.len() as HistoryId;
        let state_hash = self.by_text_hash.hasher().hash_one(&state);
        self.histories.push(History { state, state_hash, score, text_hash });
        self.by_text_hash.insert(text_hash, id);
        id
    }
}
