//! The back-off rule, one token at a time: the probability of the longest n-gram that the model
//! has, times the back-off weight of each longer context.

use std::fmt;
use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Context, Node};
use ngram_core::{LanguageModel, Lexicon, Order, Score, WordId};

use super::{StoredModel, StoredScratch};
use crate::values::LOG10_MISSING_UNKNOWN;

/// Where a text stands in a [`StoredModel`]: the nodes of its last token, its last two, and so on,
/// up to the longest that can change a score.
#[derive(Clone)]
pub struct StoredState {
    nodes: [Node; Order::MAX - 1],
    len: usize,
}

impl StoredState {
    /// Those nodes, each in the level of its length.
    #[inline(always)]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes[..self.len]
    }
}

impl PartialEq for StoredState {
    /// The longest context decides the shorter ones, which are its suffixes.
    fn eq(&self, other: &StoredState) -> bool {
        self.len == other.len && self.nodes().last() == other.nodes().last()
    }
}

impl Eq for StoredState {}

impl Hash for StoredState {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let node = self.nodes().last().map_or(0, |node| node.0);
        hasher.write_u64(node << 8 | self.len as u64);
    }
}

impl fmt::Debug for StoredState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("StoredState").field(&self.nodes()).finish()
    }
}

impl StoredModel {
    /// The score of the word that makes `ngrams`, from the unigram up, with `contexts`.
    #[inline(always)]
    pub(super) fn score(&self, contexts: &[Node], ngrams: &[Node]) -> Score {
        let mut listed = ngrams.iter().enumerate().rev();
        let longest = listed
            .find_map(|(index, &node)| Some((index, self.log10_probability(index + 1, node)?)));
        let (context_length, mut log10) = longest.unwrap_or((0, LOG10_MISSING_UNKNOWN));
        for (index, &context) in contexts.iter().enumerate().skip(context_length) {
            log10 += self.log10_backoff(index + 1, context);
        }
        Score::from_log10(log10, context_length as u8 + 1)
    }

    /// The n-grams that `word` makes with `contexts`, from the unigram up, while the model has them.
    #[inline(always)]
    fn ngrams_after(&self, contexts: &[Node], word: WordId) -> ArrayVec<Node, { Order::MAX }> {
        let mut ngrams = ArrayVec::new();
        ngrams.push(self.unigram(word));
        let mut key = ngrams[0].0 as u32;
        for (levels, &context) in self.file().levels().windows(2).zip(contexts) {
            let children = levels[0].entry(context).children();
            let Some(node) = levels[1].find(children, key) else { break };
            // Its probability is likely to be read next, and may be far from any other read.
            self.shared.probabilities[ngrams.len()].prefetch(node);
            ngrams.push(node);
            key = children.position(node);
        }
        ngrams
    }

    #[inline(always)]
    fn state_of(&self, ngrams: &[Node]) -> StoredState {
        let mut state = self.empty();
        let contexts = &ngrams[..ngrams.len().min(self.order.get() - 1)];
        state.nodes.iter_mut().zip(contexts).for_each(|(place, &node)| *place = node);
        state.len = contexts.len();
        while let Some(&node) = state.nodes().last()
            && self.file().context(state.len, node).children.is_empty()
            && self.log10_backoff(state.len, node) == 0.0
        {
            state.len -= 1;
        }
        state
    }

    /// Overwrites the entries of `out`, which is by id, for the words that follow each context.
    #[inline(always)]
    fn list_children(&self, state: &StoredState, out: &mut [(WordId, f64)]) {
        let file = self.file();
        let mut contexts: ArrayVec<Context, { Order::MAX }> = [file.root()].into_iter().collect();
        for (&node, length) in state.nodes().iter().zip(1..) {
            contexts.push(file.context(length, node));
            let log10_backoff = self.log10_backoffs_above(state, length);
            for child in contexts[length].children.iter() {
                let word = file.last_word(&contexts, length, child);
                if let Some(log10) = self.log10_probability(length + 1, child)
                    && let Some(entry) = out.get_mut(word.0 as usize)
                {
                    entry.1 = Score::from_log10(log10 + log10_backoff, 0).probability();
                }
            }
        }
    }

    /// The sum for the contexts of `state` that have more than `length` tokens.
    fn log10_backoffs_above(&self, state: &StoredState, length: usize) -> f32 {
        let longer = state.nodes().iter().zip(1..).skip(length);
        longer.map(|(&node, length)| self.log10_backoff(length, node)).sum()
    }
}

impl LanguageModel for StoredModel {
    type State = StoredState;
    type Scratch = StoredScratch;

    #[inline]
    fn order(&self) -> Order {
        self.order
    }

    #[inline(always)]
    fn empty(&self) -> StoredState {
        StoredState { nodes: [Node(0); _], len: 0 }
    }

    fn step(&self, state: &StoredState, word: WordId) -> (Score, StoredState) {
        if word == self.start() {
            return (Score::START, self.state_of(&[self.shared.start]));
        }
        accelerated(
            #[inline(always)]
            || {
                let ngrams = self.ngrams_after(state.nodes(), word);
                let next = self.state_of(&ngrams);
                (self.score(state.nodes(), &ngrams), next)
            },
        )
    }

    fn score_of_start(&self, state: &StoredState) -> Score {
        self.score(state.nodes(), &self.ngrams_after(state.nodes(), self.start()))
    }

    /// The time grows with the vocabulary.
    fn distribution(&self, state: &StoredState, out: &mut Vec<(WordId, f64)>) {
        let unigrams = self.shared.unigram_probabilities.get_or_init(|| {
            self.predicted_ids()
                .map(|id| self.score(&[], &[self.unigram(id)]).probability())
                .collect()
        });
        let backoff = Score::from_log10(self.log10_backoffs_above(state, 0), 0).probability();
        out.clear();
        let by_id = unigrams.iter().enumerate();
        out.extend(by_id.map(|(id, probability)| (WordId(id as u32), probability * backoff)));
        accelerated(
            #[inline(always)]
            || self.list_children(state, out),
        );
        // A missing end marker has the unknown word's n-grams.
        out[0].1 = out[self.shared.end.0 as usize].1;
        out.retain(|&(_, probability)| probability > 0.0);
    }

    #[inline]
    fn score_each(
        &self,
        scratch: &mut StoredScratch,
        ids: &[WordId],
        each: impl FnMut(WordId, Score),
    ) {
        self.file().expect_tokens(ids.len());
        let batch = scratch.batch(self, ids.len());
        crate::batches::score_in_batches(self.order, ids, each, |ids, scores| {
            batch.score(self, ids, scores)
        });
    }
}
