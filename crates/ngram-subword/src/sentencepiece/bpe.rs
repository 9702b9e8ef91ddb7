//! Byte-pair encoding: a word starts as characters, and of all neighbours that make a piece, those
//! whose piece has the highest score are merged, until none are left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::file::piece_kind;
use super::{Segment, Vocabulary};
use crate::UNKNOWN;

/// Two neighbouring symbols that make a piece. The best sorts last, and of equals the leftmost.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Merge {
    priority: i32,
    start: Reverse<usize>,
    middle: usize,
    end: usize,
}

/// Kept at the place in the word where the symbol starts.
#[derive(Clone, Copy, Debug, Default)]
struct Symbol {
    previous_start: usize,
    /// 0 if no symbol starts here.
    end: usize,
    /// It is user-defined, and is never merged.
    is_fixed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Merger {
    symbols: Vec<Symbol>,
    agenda: BinaryHeap<Merge>,
    /// Where each piece that is marked as unused was joined, by its start and end.
    seams: FxHashMap<(usize, usize), usize>,
}

impl Merger {
    /// Appends the pieces of `word` to `out`.
    pub fn divide(&mut self, vocabulary: &Vocabulary, word: &str, out: &mut Vec<Segment>) {
        self.symbols.clear();
        self.symbols.resize(word.len(), Symbol::default());
        self.seams.clear();
        let mut previous_start = 0;
        let mut start = 0;
        while let Some(first) = word[start..].chars().next() {
            let user_defined = vocabulary.user_defined.prefixes(&word[start..]).last();
            let end = start + user_defined.map_or(first.len_utf8(), |(length, _)| length);
            self.symbols[start] = Symbol { previous_start, end, is_fixed: user_defined.is_some() };
            self.propose(vocabulary, word, start);
            previous_start = start;
            start = end;
        }

        while let Some(Merge { start: Reverse(start), middle, end, .. }) = self.agenda.pop() {
            let is_outdated = self.symbols[start].end != middle || self.symbols[middle].end != end;
            if is_outdated {
                continue;
            }
            self.symbols[start].end = end;
            self.symbols[middle].end = 0;
            if vocabulary.has_unused {
                self.seams.insert((start, end), middle);
            }
            self.propose(vocabulary, word, start);
            if let Some(next) = self.symbols.get_mut(end) {
                next.previous_start = start;
                self.propose(vocabulary, word, end);
            }
        }

        let mut start = 0;
        while let Some(&Symbol { end, .. }) = self.symbols.get(start) {
            let id = vocabulary.matchable.get(&word[start..end]);
            let is_unused =
                id.is_some_and(|id| vocabulary.kinds[id as usize] == piece_kind::UNUSED);
            // An unused piece may lead to others, but if it is left over it is taken apart again.
            if is_unused && let Some(&middle) = self.seams.get(&(start, end)) {
                self.symbols[start].end = middle;
                self.symbols[middle].end = end;
                continue;
            }
            out.push(Segment {
                id: id.filter(|_| !is_unused).unwrap_or(UNKNOWN),
                place: start..end,
            });
            start = end;
        }
    }

    /// Puts the symbol at `middle` and the one before it on the agenda, if they make a piece.
    fn propose(&mut self, vocabulary: &Vocabulary, word: &str, middle: usize) {
        let Symbol { previous_start: start, end, is_fixed } = self.symbols[middle];
        if middle > 0
            && !is_fixed
            && !self.symbols[start].is_fixed
            && let Some(id) = vocabulary.matchable.get(&word[start..end])
        {
            let priority = sort_key(vocabulary.scores[id as usize]);
            self.agenda.push(Merge { priority, start: Reverse(start), middle, end });
        }
    }
}

/// An integer that sorts as `score` does.
fn sort_key(score: f32) -> i32 {
    let magnitude = score.abs().to_bits() as i32;
    if score < 0.0 { -magnitude } else { magnitude }
}
