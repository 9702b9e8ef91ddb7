//! The likeliest division of a word under a unigram model, by the Viterbi algorithm.
//!
//! SentencePiece adds scores in single precision from the start of the text, so which of two nearly
//! equal divisions wins depends on all the words before. To give its pieces, this adds them alike.

use super::{Segment, Vocabulary};
use crate::UNKNOWN;

/// How much less likely than the rarest piece an unknown character is, as a natural logarithm.
const UNKNOWN_PENALTY: f32 = 10.0;
/// When the sum passes this size, it starts again from zero.
const RESTART_SCORE: f32 = 100_000.0;

/// The best division of the text up to some place.
#[derive(Clone, Copy, Debug)]
pub(super) struct BestPath {
    score: f32,
    /// The score of the best division whose last piece is another.
    runner_up: f32,
    last_start: usize,
    last_id: u32,
}

impl BestPath {
    const NONE: BestPath = BestPath {
        score: f32::NEG_INFINITY,
        runner_up: f32::NEG_INFINITY,
        last_start: 0,
        last_id: UNKNOWN,
    };

    #[inline]
    fn offer(&mut self, score: f32, last_start: usize, last_id: u32) {
        if score > self.score {
            *self = BestPath { score, runner_up: self.score, last_start, last_id };
        } else {
            self.runner_up = self.runner_up.max(score);
        }
    }
}

pub(super) struct Unigram {
    unknown_score: f32,
    /// The size of the largest score.
    largest_score: f32,
}

impl Unigram {
    pub fn new(lowest_normal_score: f32, scores: &[f32]) -> Unigram {
        let unknown_score = lowest_normal_score - UNKNOWN_PENALTY;
        let largest_score =
            scores.iter().map(|score| score.abs()).fold(unknown_score.abs(), f32::max);
        Unigram { unknown_score, largest_score }
    }

    /// The most that rounding can move two divisions of `word` apart, after a text with this `score`.
    #[inline]
    pub fn rounding_error(&self, word: &str, score: f32) -> f32 {
        let most_pieces = word.len() as f32;
        let largest_sum = score.abs() + most_pieces * self.largest_score;
        if largest_sum < RESTART_SCORE {
            most_pieces * largest_sum * f32::EPSILON
        } else {
            f32::INFINITY
        }
    }

    /// Appends the pieces of `word` to `out`, which is empty, and adds their scores to `score`.
    /// Returns the least by which any choice on the way beat its runner-up.
    pub fn divide(
        &self,
        vocabulary: &Vocabulary,
        word: &str,
        score: &mut f32,
        paths: &mut Vec<BestPath>,
        out: &mut Vec<Segment>,
    ) -> f32 {
        paths.clear();
        paths.resize(word.len() + 1, BestPath::NONE);
        paths[0].score = *score;
        let mut furthest = 0;
        for (start, first) in word.char_indices() {
            let offset = paths[start].score;
            if offset.abs() > RESTART_SCORE {
                paths[start..=furthest].iter_mut().for_each(|path| path.score -= offset);
            }
            let so_far = paths[start].score;
            let mut first_is_known = false;
            for (length, id) in vocabulary.matchable.prefixes(&word[start..]) {
                paths[start + length].offer(so_far + vocabulary.scores[id as usize], start, id);
                first_is_known |= length == first.len_utf8();
                furthest = furthest.max(start + length);
            }
            let first_end = start + first.len_utf8();
            if !first_is_known {
                paths[first_end].offer(so_far + self.unknown_score, start, UNKNOWN);
                furthest = furthest.max(first_end);
            }
        }

        let mut end = word.len();
        *score = paths[end].score;
        let mut margin = f32::INFINITY;
        while end > 0 {
            let path = paths[end];
            margin = margin.min(path.score - path.runner_up);
            out.push(Segment { id: path.last_id, place: path.last_start..end });
            end = path.last_start;
        }
        out.reverse();
        margin
    }
}
