//! All that the next token's distribution depends on.

use ngram_core::raw::{Children, Context, Node};
use ngram_core::{Model, WordId};

#[derive(Clone, Copy)]
pub(crate) struct Position<'a> {
    /// The text's suffixes that have a continuation, by length, within the order in use.
    pub(crate) contexts: &'a [Context],
    /// The length of the full context, which the model may lack.
    pub(crate) history: usize,
    /// Whether to draw from one context's raw counts, as `fallback` does.
    pub(crate) counted: bool,
    pub(crate) end_barred: bool,
    /// The suffixes of a run of tokens that must not go on as it does in the corpus.
    pub(crate) copied: Option<&'a [Context]>,
}

/// A token, as a continuation of the context of `length` tokens.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub(crate) length: usize,
    pub(crate) node: Node,
}

/// Whether the end marker follows the last of `contexts`. It would be the first child of each, and
/// `first_key` reads the key of that child after the context of a length.
#[inline(always)]
pub(crate) fn can_end(contexts: &[Context], first_key: impl Fn(usize, Children) -> u32) -> bool {
    // The longest context rules the marker out most often, and its row has been prefetched.
    for (length, context) in contexts.iter().enumerate().skip(1).rev() {
        if first_key(length, context.children) != 0 {
            return false;
        }
    }
    true
}

impl Position<'_> {
    /// Whether the end marker follows the context of `length` tokens.
    #[inline(always)]
    pub(crate) fn can_end(&self, model: &Model, length: usize) -> bool {
        can_end(
            &self.contexts[..=length],
            #[inline(always)]
            |length, among| model.levels()[length].key(among, among.first),
        )
    }

    /// The positions among the children of the context of `length` tokens that are neither a
    /// barred end marker nor the unknown word. Those are the first and the last, if they are there.
    #[inline(always)]
    pub(crate) fn allowed(&self, model: &Model, length: usize) -> std::ops::Range<u32> {
        let children = self.contexts[length].children;
        let skips_end = self.end_barred && self.can_end(model, length);
        let last = children.len.saturating_sub(1);
        let skips_unknown = model.settings().max_vocab.is_some()
            && model.last_word(self.contexts, length, children.at(last))
                == model.vocabulary().unknown();
        u32::from(skips_end)..if skips_unknown { last } else { children.len }
    }

    /// The longest context that has an allowed child, if no run is barred, and those children.
    #[inline(always)]
    pub(crate) fn longest_allowed(&self, model: &Model) -> Option<(usize, std::ops::Range<u32>)> {
        for length in (0..self.contexts.len()).rev() {
            let allowed = self.allowed(model, length);
            if !allowed.is_empty() {
                return Some((length, allowed));
            }
        }
        None
    }

    /// The barred tokens, but for the unknown word.
    pub(crate) fn barred_words(&self, model: &Model) -> impl Iterator<Item = WordId> {
        let copies = self.copied.into_iter().flat_map(move |run| {
            let length = run.len() - 1;
            run[length].children.iter().map(move |child| model.last_word(run, length, child))
        });
        let end = self.end_barred.then_some(WordId::END);
        copies.filter(|&word| word != WordId::END).chain(end)
    }
}
