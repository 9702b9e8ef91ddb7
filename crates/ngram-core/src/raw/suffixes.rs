//! The walk from keys to words.
//!
//! A node does not store its last word. It stores a key: the position of its suffix (all but its
//! first word) among that suffix's siblings. So the last word of `a b c` is found in two steps:
//!
//! | at | its key is a position among | which gives |
//! |---|---|---|
//! | `a b c` | the children of `b` | `b c` |
//! | `b c` | the children of the root | `c`, whose node is its word id |
//!
//! [`ModelFile::suffixes`] is the plain walk. [`Level::step_to_suffixes`] takes one step of many walks,
//! so that their cache misses overlap.

use crate::raw::{Children, Context, Entry, LANES, Lanes, Level, LevelView, Node};
use crate::{ModelFile, WordId};

impl ModelFile {
    /// `child`, and then each of its suffixes down to its last word, each with the length of its
    /// context. It takes no search.
    ///
    /// `child` continues `contexts[context_length]`, and `contexts[n]` is the last `n` tokens of
    /// that context.
    #[inline(always)]
    pub fn suffixes<'a>(
        &'a self,
        contexts: &'a [Context],
        context_length: usize,
        child: Node,
    ) -> impl Iterator<Item = (usize, Node)> + 'a {
        let levels = self.levels();
        std::iter::successors(
            Some((context_length, child)),
            #[inline(always)]
            move |&(length, node)| {
                let shorter = length.checked_sub(1)?;
                let step = SuffixStep {
                    node,
                    siblings: contexts[length].children,
                    suffix_siblings: contexts[shorter].children,
                };
                Some((shorter, levels[length].suffix(step)))
            },
        )
    }

    /// The word that ends `child`: where [`ModelFile::suffixes`] ends.
    #[inline(always)]
    pub fn last_word(&self, contexts: &[Context], context_length: usize, child: Node) -> WordId {
        let unigram = self.suffixes(contexts, context_length, child).fold(child, |_, at| at.1);
        self.unigram_id(unigram)
    }
}

/// What it takes to go from an n-gram to its suffix.
#[derive(Clone, Copy, Debug, Default)]
pub struct SuffixStep {
    /// The n-gram.
    pub node: Node,
    /// The children of its context.
    pub siblings: Children,
    /// The children of its context's suffix. The n-gram's suffix is one of them.
    pub suffix_siblings: Children,
}

impl Level {
    /// [`LevelView::suffix`] for up to [`LANES`] `steps`: each one's `node` becomes its suffix. It
    /// is fastest some time after [`Level::prefetch_row`] for each.
    ///
    /// If `entries` is given, what `prepare` makes of each n-gram's entry is appended to it.
    /// `prepare` should start loading what the caller will read, as
    /// [`Entry::pending_children`] does.
    #[inline(always)]
    pub fn step_to_suffixes<'a, T>(
        &'a self,
        steps: &mut [SuffixStep],
        entries: Option<&mut Lanes<T>>,
        prepare: impl Fn(Entry<'a>) -> T,
    ) {
        // A context with as many children as its suffix has the same words after it, in the same
        // order. Then a position is its own key, and only the other lanes read theirs.
        let mut keyed_lanes = [0u8; LANES];
        let mut keyed = 0;
        for (lane, step) in steps.iter().enumerate() {
            keyed_lanes[keyed % LANES] = lane as u8;
            keyed += usize::from(step.siblings.len != step.suffix_siblings.len);
        }
        let keyed_lanes = &keyed_lanes[..keyed];

        let mut pending_entries = Lanes::new();
        if entries.is_some() {
            for step in &*steps {
                pending_entries.push(self.prefetch_counts(step.node));
            }
        }
        let mut pending_keys = Lanes::new();
        for &lane in keyed_lanes {
            let step = steps[usize::from(lane)];
            pending_keys.push(self.prefetch_key(step.siblings, step.node));
        }
        if let Some(entries) = entries {
            for entry in &pending_entries {
                entries.push(prepare(entry.read()));
            }
        }
        for step in &mut *steps {
            step.node = step.suffix_siblings.at(step.siblings.position(step.node));
        }
        for (&lane, key) in keyed_lanes.iter().zip(&pending_keys) {
            let step = &mut steps[usize::from(lane)];
            step.node = step.suffix_siblings.at(key.read());
        }
    }
}
