//! All that the next token's distribution depends on.

use std::ops::Range;

use ngram_core::raw::{Context, LevelView, Node};
use ngram_core::{Model, WordId};

use super::reader::Source;

#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    /// The text's suffixes that have a continuation, by length, within the order in use.
    pub(super) contexts: &'a [Context],
    /// The length of the full context, which the model may lack.
    pub(super) history: usize,
    /// Whether to draw from one context's raw counts, as `fallback` does.
    pub(super) is_unsmoothed: bool,
    pub(super) is_end_barred: bool,
    /// The suffixes of a run of tokens that must not go on as it does in the corpus.
    pub(super) copied_run: Option<&'a [Context]>,
}

/// A token, as a continuation of the context of `length` tokens.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) length: usize,
    pub(super) node: Node,
    /// The chance that it had, if that came at no cost.
    pub(super) probability: Option<f64>,
}

/// Whether the end marker follows the last of `contexts`. It would be the first child of each.
#[inline(always)]
pub(super) fn can_end(source: &Source<'_>, contexts: &[Context]) -> bool {
    // The longest context rules the marker out most often, and its row has been prefetched.
    for (length, context) in contexts.iter().enumerate().skip(1).rev() {
        if source.level(length).key(context.children, context.children.first) != 0 {
            return false;
        }
    }
    true
}

impl Position<'_> {
    /// Whether the end marker follows the context of `length` tokens.
    #[inline(always)]
    pub(super) fn can_end(&self, source: &Source<'_>, length: usize) -> bool {
        can_end(source, &self.contexts[..=length])
    }

    /// The positions among the children of the context of `length` tokens that are neither a
    /// barred end marker nor the unknown word. Those are the first and the last, if they are there.
    #[inline(always)]
    pub(super) fn allowed(&self, source: &Source<'_>, length: usize) -> Range<u32> {
        let model = source.model;
        let children = self.contexts[length].children;
        let skips_end = self.is_end_barred && self.can_end(source, length);
        let last = children.len.saturating_sub(1);
        let skips_unknown = model.has_unknown()
            && model.last_word(self.contexts, length, children.at(last))
                == model.vocabulary().unknown();
        u32::from(skips_end)..if skips_unknown { last } else { children.len }
    }

    /// The longest context that has an allowed child, if no run is barred, and those children.
    #[inline(always)]
    pub(super) fn longest_allowed(&self, source: &Source<'_>) -> Option<(usize, Range<u32>)> {
        for length in (0..self.contexts.len()).rev() {
            let allowed = self.allowed(source, length);
            if !allowed.is_empty() {
                return Some((length, allowed));
            }
        }
        None
    }

    /// All but its node that tells the context of `length` tokens from others, for a cache key.
    #[inline]
    pub(super) fn details(&self, length: usize) -> u64 {
        (length as u64) << 2
            | u64::from(length == self.history) << 1
            | u64::from(self.is_unsmoothed)
    }

    /// The barred tokens.
    pub(super) fn barred_words(&self, model: &Model) -> impl Iterator<Item = WordId> {
        let copies = self.copied_run.into_iter().flat_map(move |run| {
            let length = run.len() - 1;
            run[length].children.iter().map(move |child| model.last_word(run, length, child))
        });
        let end = self.is_end_barred.then_some(WordId::END);
        copies.filter(|&word| word != WordId::END).chain(end).chain([model.vocabulary().unknown()])
    }
}
