//! Where a sample starts.

use ngram_core::raw::Suffixes;
use ngram_core::raw::cpu::accelerated;
use ngram_core::text::{Joiner, Tokenizer};
use ngram_core::{Lexicon, Model, Order, WordId};

use crate::copying::CopyTracker;
use crate::plan::Plan;

/// With fewer documents than this, samples would repeat the same few beginnings, so they start with
/// no context instead of the start marker.
const VARIED_DOCUMENTS: u64 = 100;

/// A prompt, read once for all its samples.
#[derive(Clone)]
pub(crate) struct Opening<'a> {
    pub(crate) prompt: &'a str,
    /// The tokens of its last unit, unless that has ended.
    pub(crate) words: Vec<WordId>,
    /// Whether the start marker comes before `words`.
    pub(crate) has_start: bool,
    /// Where `words` lead, in a model of counts.
    pub(crate) suffixes: Option<Suffixes>,
    /// For each corpus that must not be copied, what `words` copy of it.
    pub(crate) copy_trackers: Vec<CopyTracker>,
    /// Goes on after the prompt.
    pub(crate) joiner: Joiner,
    /// The prompt itself holds an avoided phrase.
    pub(crate) is_avoided: bool,
}

impl<'a> Opening<'a> {
    pub(crate) fn new(plan: &Plan, prompt: &'a str) -> Opening<'a> {
        let tokens = match prompt {
            "" => Vec::new(),
            _ => Tokenizer::new(&plan.text_rules).open_unit(prompt),
        };
        let words: Vec<WordId> = tokens.iter().map(|token| plan.model.id(token)).collect();
        let has_varied_starts = plan.corpora.iter().all(|model| model.units() >= VARIED_DOCUMENTS);
        let has_start = !plan.is_of_documents() || (words.is_empty() && has_varied_starts);
        let tracker = |corpus| CopyTracker::new(corpus, has_start, &tokens);
        Opening {
            prompt,
            suffixes: own_suffixes(plan, has_start, &words),
            copy_trackers: plan.uncopied_corpora().iter().map(tracker).collect(),
            joiner: Joiner::after(&plan.text_rules, prompt),
            is_avoided: plan.avoided.as_ref().is_some_and(|avoided| avoided.are_in(prompt)),
            words,
            has_start,
        }
    }

    /// An opening for drawing tokens, not text, after this one and then `more`. If `is_cut`, those
    /// begin in the middle of a document, with no start marker.
    pub(crate) fn followed_by(&self, plan: &Plan, more: &[WordId], is_cut: bool) -> Opening<'a> {
        let words = [&self.words, more].concat();
        let has_start = self.has_start && !is_cut;
        Opening {
            suffixes: own_suffixes(plan, has_start, &words),
            copy_trackers: Vec::new(),
            joiner: self.joiner.clone(),
            words,
            has_start,
            ..*self
        }
    }

    /// Where the prompt leads in `corpus`.
    pub(crate) fn suffixes_in(&self, plan: &Plan, corpus: &Model) -> Suffixes {
        let start = self.has_start.then(|| plan.model.start());
        let tokens: Vec<WordId> = start.iter().chain(&self.words).copied().collect();
        follow(plan, corpus, plan.followed_order, &tokens)
    }
}

fn own_suffixes(plan: &Plan, has_start: bool, words: &[WordId]) -> Option<Suffixes> {
    let model = plan.counts.as_ref()?;
    let begin = if has_start { Suffixes::start } else { Suffixes::empty };
    let mut suffixes = begin(model, plan.followed_order);
    for &word in &words[words.len().saturating_sub(plan.followed_order.get())..] {
        suffixes.advance(model, word);
    }
    Some(suffixes)
}

/// Where `tokens` of the plan's model lead in `corpus`, with contexts shorter than `order`.
pub(crate) fn follow(plan: &Plan, corpus: &Model, order: Order, tokens: &[WordId]) -> Suffixes {
    let mut suffixes = Suffixes::empty(corpus, order);
    accelerated(
        #[inline(always)]
        || {
            for &token in &tokens[tokens.len().saturating_sub(order.get() - 1)..] {
                let ngrams = suffixes.all_ngrams(corpus, plan.id_in(corpus, token));
                suffixes.advance_by(corpus, &ngrams);
            }
        },
    );
    suffixes
}
