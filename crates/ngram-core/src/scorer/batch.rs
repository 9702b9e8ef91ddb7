//! Scoring a batch of tokens, one order at a time.
//!
//! Finding an n-gram is a chain of dependent loads, most of which miss the CPU's cache. So each step
//! is a short loop over the whole batch, and the misses of different tokens overlap. For each length
//! of n-gram, from 1 up:
//!
//! 1. [`Batch::probe_cache`] takes from the cache the n-grams that it has.
//! 2. [`Batch::search`] finds the others in the model, and [`Batch::read`] decodes them.
//! 3. [`Batch::advance`] gives each n-gram's probability to its last token, and makes the n-gram the
//!    context of the token after it. A token goes on to the next length if it has both.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::cache::{Cache, LONGEST_CACHED, Region, Tag};
use crate::raw::Selection;
use crate::raw::cpu::accelerated;
use crate::raw::{Blend, Children, KeySearch, LANES, Lanes, Node};
use crate::{Estimator, Lexicon, Score, WordId};

pub(super) struct Batch {
    /// One more than the batch, so that every token has one after it.
    tokens: [Token; LANES + 1],
    /// For each token, the n-gram of the current length that ends with it.
    ngrams: [Ngram; LANES],
    scores: [Score; LANES],
    /// The tokens whose n-gram of the current length is still to be looked for.
    sought: Selection,
    /// The tokens whose n-gram of the current length the model has.
    matched: Selection,
}

/// How far the recurrence has come for one token.
#[derive(Clone, Copy, Default)]
struct Token {
    /// Its probability after the contexts so far, and after all but the longest of them.
    probability: f64,
    lower: f64,
    /// The longest context so far.
    context: NgramAsContext,
    /// The key that it would have among that context's children.
    key: u32,
    /// The lengths of its longest n-gram so far, its longest context so far, and its full context.
    matched: u8,
    context_length: u8,
    history: u8,
}

/// What scoring needs of one n-gram.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ngram {
    /// Of its last token, after the others.
    pub(super) probability: f64,
    pub(super) context: NgramAsContext,
    /// Its position among its siblings, which is the key of the next longer n-gram.
    pub(super) position: u32,
    /// 0 if the model lacks it, and then the other fields mean nothing. Otherwise its count, as far
    /// as that fits, which is its claim to a slot in the cache.
    pub(super) weight: u32,
}

/// A [`Blend`] and [`Children`], without padding.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct NgramAsContext {
    scale: f64,
    backoff: f64,
    first_child: u64,
    children: u64,
}

impl NgramAsContext {
    #[inline(always)]
    pub(super) fn new(blend: Blend, children: Children) -> NgramAsContext {
        NgramAsContext {
            scale: blend.scale,
            backoff: blend.backoff,
            first_child: children.first.0,
            children: children.len.into(),
        }
    }

    #[inline(always)]
    pub(super) fn blend(&self) -> Blend {
        Blend { scale: self.scale, backoff: self.backoff, ..Blend::default() }
    }

    #[inline(always)]
    pub(super) fn children(&self) -> Children {
        Children { first: Node(self.first_child), len: self.children as u32 }
    }
}

impl Token {
    /// Takes the recurrence's step for `context`, as if the token never followed it.
    #[inline(always)]
    fn enter(&mut self, estimator: &Estimator<'_>, context_length: usize, context: NgramAsContext) {
        self.context = context;
        self.context_length = context_length as u8;
        self.lower = self.probability;
        self.probability = estimator.interpolate(context_length, &context.blend(), 0, self.lower);
    }

    /// The tag of its search for an n-gram of `ngram_length` tokens.
    #[inline(always)]
    fn tag(&self, ngram_length: usize) -> Tag {
        let is_full = usize::from(self.history) + 1 == ngram_length;
        Tag::new(ngram_length, Node(self.context.first_child), self.key, is_full)
    }
}

impl Batch {
    /// Not inlined, since its large stack frame would slow each call of its caller.
    #[inline(never)]
    pub(super) fn boxed() -> Box<Batch> {
        Box::new(Batch {
            tokens: [Token::default(); _],
            ngrams: [Ngram::default(); _],
            scores: [Score::START; _],
            sought: Selection::EMPTY,
            matched: Selection::EMPTY,
        })
    }

    /// Scores up to [`LANES`] `ids`, of which the first has no history.
    pub(super) fn score(
        &mut self,
        estimator: &Estimator<'_>,
        ids: &[WordId],
        mut cache: Option<&mut Cache>,
    ) -> &[Score] {
        accelerated(
            #[inline(always)]
            || self.begin(estimator, ids),
        );
        for ngram_length in 1..=estimator.order().get() {
            if self.sought.is_empty() {
                break;
            }
            self.matched = Selection::EMPTY;
            cache.take_if(|_| ngram_length > LONGEST_CACHED);
            if let Some(cache) = &mut cache {
                let searches = self.sought.len();
                accelerated(
                    #[inline(always)]
                    || self.probe_cache(ngram_length, cache.region(ngram_length)),
                );
                cache.count_hits(searches - self.sought.len());
            }
            if !self.sought.is_empty() {
                let (found, nodes) = self.search(estimator, ngram_length);
                accelerated(
                    #[inline(always)]
                    || {
                        self.read(estimator, ngram_length, &found, &nodes);
                        if let Some(cache) = &mut cache {
                            self.fill_cache(ngram_length, cache.region(ngram_length));
                        }
                    },
                );
            }
            accelerated(
                #[inline(always)]
                || self.advance(estimator, ngram_length),
            );
        }
        self.finish(estimator, ids)
    }

    /// Gives every token the empty context.
    #[inline(always)]
    fn begin(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) {
        let root = estimator.model().root();
        let fresh = [false, true].map(|is_full| {
            let mut token = Token { probability: estimator.floor(), ..Token::default() };
            let blend = estimator.blend(0, root, is_full);
            token.enter(estimator, 0, NgramAsContext::new(blend, root.children));
            token
        });
        let start = estimator.start();
        let longest_context = estimator.order().get() as u8 - 1;
        let mut history = 0;
        let mut sought = Selection::EMPTY;
        for (index, (token, &id)) in self.tokens.iter_mut().zip(ids).enumerate() {
            history = select_unpredictable(id == start, 0, history);
            *token = fresh[usize::from(history == 0)];
            token.key = id.0;
            token.history = history;
            sought.push_if(index, true);
            history = longest_context.min(history + 1);
        }
        self.tokens[ids.len()].history = 0;
        self.sought = sought;
    }

    /// Answers the searches that `cache` can, and leaves the others in `sought`.
    #[inline(always)]
    fn probe_cache(&mut self, ngram_length: usize, mut cache: Region<'_>) {
        let mut tags = Lanes::new();
        for index in self.sought.iter() {
            let tag = self.tokens[index].tag(ngram_length);
            cache.prefetch(tag);
            tags.push(tag);
        }
        let mut matched = Selection::EMPTY;
        let mut missed = Selection::EMPTY;
        for (index, &tag) in self.sought.iter().zip(&tags) {
            let slot = cache.slot(tag);
            let is_hit = slot.tag == tag;
            self.ngrams[index] = slot.ngram;
            matched.push_if(index, is_hit & (slot.ngram.weight != 0));
            missed.push_if(index, !is_hit);
        }
        self.matched = matched;
        self.sought = missed;
    }

    /// Looks for the n-grams in `sought`, and returns the tokens whose n-gram is found, with its node.
    #[inline(always)]
    fn search(
        &mut self,
        estimator: &Estimator<'_>,
        ngram_length: usize,
    ) -> (Selection, [Node; LANES]) {
        let model = estimator.model();
        let level = &model.levels()[ngram_length - 1];
        let mut finds = Lanes::new();
        for token in self.sought.iter().map(|index| &self.tokens[index]) {
            finds.push(KeySearch { among: token.context.children(), key: token.key });
        }
        if ngram_length > 1 {
            level.find_all(&mut finds);
        } else {
            for find in &mut finds {
                let node = model.unigram(WordId(find.key));
                find.among =
                    Children { first: node.unwrap_or_default(), len: node.is_some().into() };
                level.prefetch_counts(find.among.first);
            }
        }
        let mut found = Selection::EMPTY;
        let mut nodes = [Node(0); LANES];
        for (index, find) in self.sought.iter().zip(&finds) {
            self.ngrams[index].weight = 0;
            nodes[found.len() % LANES] = find.among.first;
            found.push_if(index, !find.among.is_empty());
        }
        (found, nodes)
    }

    /// Decodes the n-grams of the tokens in `found`, which are at `nodes`.
    #[inline(always)]
    fn read(
        &mut self,
        estimator: &Estimator<'_>,
        ngram_length: usize,
        found: &Selection,
        nodes: &[Node],
    ) {
        let nodes = &nodes[..found.len()];
        let mut entries = Lanes::new();
        estimator.model().levels()[ngram_length - 1].entries(nodes.iter().copied(), &mut entries);
        let kind = estimator.counts(ngram_length - 1);
        let mut counts = Lanes::new();
        for entry in &entries {
            counts.push(entry.count(kind));
        }
        for ((index, &node), &count) in found.iter().zip(nodes).zip(&counts) {
            let Token { context, lower, .. } = &self.tokens[index];
            let ngram = &mut self.ngrams[index];
            ngram.probability =
                estimator.interpolate(ngram_length - 1, &context.blend(), count, *lower);
            ngram.position = context.children().position(node);
            ngram.weight = u32::try_from(count).unwrap_or(u32::MAX);
            self.matched.push_if(index, true);
        }
        if ngram_length == estimator.order().get() {
            return;
        }
        let mut children = Lanes::new();
        for entry in &entries {
            children.push(entry.children());
        }
        estimator.prefetch_children(ngram_length, children.iter().copied());
        let is_longest_context = ngram_length + 1 == estimator.order().get();
        for ((index, entry), &children) in found.iter().zip(&entries).zip(&children) {
            // If the n-gram reaches back to the first token of the history, it is the full
            // context of the next token, however short it is.
            let is_whole_history = usize::from(self.tokens[index].history) + 1 == ngram_length;
            let counts = estimator.context_counts(ngram_length, entry, children);
            let is_full = is_longest_context | is_whole_history;
            let blend = estimator.blend_from(ngram_length, children.len, counts, is_full);
            self.ngrams[index].context = NgramAsContext::new(blend, children);
        }
    }

    /// Puts the answers to the searches in `sought` into `cache`.
    #[inline(always)]
    fn fill_cache(&self, ngram_length: usize, mut cache: Region<'_>) {
        for index in self.sought.iter() {
            cache.offer(self.tokens[index].tag(ngram_length), self.ngrams[index]);
        }
    }

    /// Uses the n-grams of `ngram_length` tokens, and lists the searches for the next length.
    #[inline(always)]
    fn advance(&mut self, estimator: &Estimator<'_>, ngram_length: usize) {
        let mut contexts = Selection::EMPTY;
        for index in self.matched.iter() {
            let ngram = &self.ngrams[index];
            let token = &mut self.tokens[index];
            token.probability = ngram.probability;
            token.key = ngram.position;
            token.matched = ngram_length as u8;
            let fits_next_history = usize::from(self.tokens[index + 1].history) >= ngram_length;
            contexts.push_if(index, fits_next_history & (ngram.context.children > 0));
        }
        let mut sought = Selection::EMPTY;
        for index in contexts.iter() {
            let next = &mut self.tokens[index + 1];
            next.enter(estimator, ngram_length, self.ngrams[index].context);
            sought.push_if(index + 1, usize::from(next.matched) == ngram_length);
        }
        self.sought = sought;
    }

    fn finish(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) -> &[Score] {
        let start = estimator.start();
        for ((score, token), &id) in self.scores.iter_mut().zip(&self.tokens).zip(ids) {
            let unseen_contexts = token.history - token.context_length;
            let probability = token.probability * estimator.unseen_backoff(unseen_contexts.into());
            let probability = select_unpredictable(id == start, 1.0, probability);
            *score = Score::from_probability(probability, token.matched);
        }
        &self.scores[..ids.len()]
    }
}
