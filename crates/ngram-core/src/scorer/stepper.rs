//! Scoring one token at a time, for a caller that follows a text and cannot give it as a batch.
//!
//! The arithmetic is that of [`Estimator::step`](crate::LanguageModel::step), and gives the same
//! bits. It takes half the time on a model of 75 million n-grams, because the contexts of the last
//! state stay decoded, the [`Cache`] has the unigrams, and the blocks of all longer n-grams load at
//! once.

use arrayvec::ArrayVec;

use super::batch::{Ngram, NgramAsContext};
use super::cache::{Cache, Slot, Tag};
use crate::raw::Node;
use crate::{Estimator, Order, Score, State, WordId};

/// A state, and each of its contexts as decoded, from the empty one up.
pub(super) struct Stepper {
    state: State,
    contexts: ArrayVec<NgramAsContext, { Order::MAX }>,
}

impl Stepper {
    #[inline(always)]
    pub(super) fn new(estimator: &Estimator<'_>, state: &State) -> Stepper {
        let mut contexts = ArrayVec::new();
        for (length, &context) in state.suffixes(estimator.model()).contexts().iter().enumerate() {
            let blend = estimator.blend(length, context, length == state.history());
            contexts.push(NgramAsContext::new(blend, context.children));
        }
        Stepper { state: state.clone(), contexts }
    }

    #[inline(always)]
    pub(super) fn state(&self) -> &State {
        &self.state
    }

    /// Scores `word`, which is not the start marker, and moves past it.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        estimator: &Estimator<'_>,
        word: WordId,
        mut cache: Option<&mut Cache>,
    ) -> Score {
        let levels = estimator.model().levels();
        let history = self.state.history();

        // Start every load that does not depend on another. A bigram's key is the word's id. Longer
        // keys are not known yet, but the children of a long context mostly lie in one block.
        let tag = Tag::new(1, Node(0), word.0, history == 0);
        if let Some(cache) = &mut cache {
            cache.region(1).prefetch(tag);
        }
        let bigrams = self.contexts.get(1).map(|last| levels[1].narrow(last.children(), word.0));
        for (context, level) in self.contexts.iter().zip(levels).skip(2) {
            level.prefetch_block(context.children().first);
        }

        let mut region = cache.map(|cache| cache.region(1));
        let mut ngram = match region.as_mut().map(|region| region.slot(tag)) {
            Some(slot) if slot.tag == tag => slot.ngram,
            slot => {
                let node = estimator.model().unigram(word);
                let ngram = self.read(estimator, 0, node, estimator.floor());
                if let Some(slot) = slot {
                    *slot = Slot { tag, ngram };
                }
                ngram
            }
        };

        // The n-grams that end with the word, from the unigram up, while the model has them.
        let mut nodes = ArrayVec::<_, { Order::MAX }>::new();
        let mut as_contexts = ArrayVec::<_, { Order::MAX }>::new();
        let mut probability = estimator.floor();
        for (length, context) in self.contexts.iter().enumerate() {
            if length > 0 && ngram.weight != 0 {
                let among = bigrams.filter(|_| length == 1).unwrap_or(context.children());
                let node = levels[length].find(among, ngram.position);
                ngram = self.read(estimator, length, node, probability);
            }
            if ngram.weight == 0 {
                probability = estimator.interpolate(length, &context.blend(), 0, probability);
                continue;
            }
            probability = ngram.probability;
            nodes.push(context.children().at(ngram.position));
            as_contexts.push(ngram.context);
            if let Some(next) = levels.get(length + 1) {
                next.prefetch_row(ngram.context.children().first);
            }
        }
        probability *= estimator.unseen_backoff(history + 1 - self.contexts.len());
        self.advance(estimator, &nodes, &as_contexts);
        Score::from_probability(probability, nodes.len() as u8)
    }

    /// Decodes `node`, a child of the context of `length` tokens. `lower` is the probability of its
    /// last token after the shorter contexts.
    #[inline(always)]
    fn read(
        &self,
        estimator: &Estimator<'_>,
        length: usize,
        node: Option<Node>,
        lower: f64,
    ) -> Ngram {
        let Some(node) = node else { return Ngram::default() };
        let context = &self.contexts[length];
        let entry = estimator.model().levels()[length].entry(node);
        let count = entry.count(estimator.counts(length));
        let mut ngram = Ngram {
            probability: estimator.interpolate(length, &context.blend(), count, lower),
            position: context.children().position(node),
            weight: u32::try_from(count).unwrap_or(u32::MAX),
            context: NgramAsContext::default(),
        };
        let longest_context = estimator.order().get() - 1;
        if length < longest_context {
            let children = entry.children();
            let counts = estimator.context_counts(length + 1, &entry, children);
            let is_full = length + 1 == longest_context || length == self.state.history();
            let blend = estimator.blend_from(length + 1, children.len, counts, is_full);
            ngram.context = NgramAsContext::new(blend, children);
        }
        ngram
    }

    /// Makes the n-grams just found the contexts, as far as they have children. One of the full order
    /// has none.
    #[inline(always)]
    fn advance(&mut self, estimator: &Estimator<'_>, nodes: &[Node], found: &[NgramAsContext]) {
        if self.state.history() == 0 {
            // The empty context was the whole history, and no longer is.
            let root = estimator.model().root();
            let blend = estimator.blend(0, root, estimator.order().get() == 1);
            self.contexts[0] = NgramAsContext::new(blend, root.children);
        }
        self.contexts.truncate(1);
        for &context in found.iter().take_while(|context| !context.children().is_empty()) {
            self.contexts.push(context);
        }
        self.state.move_to(&nodes[..self.contexts.len() - 1]);
    }
}
