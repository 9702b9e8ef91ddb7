//! The longest match of each token of a batch, by hashes alone.
//!
//! No token waits for the one before it, and each step has a loop of its own, so that the CPU
//! overlaps the tokens and their cache misses.

use std::hint::select_unpredictable;

use super::index::{Hash, Key};
use super::table::{Place, ROOT, Table};
use crate::cpu::accelerated;
use crate::{Order, WordId};

/// A `u8` indexes arrays of this length without a check.
const RING: usize = 256;
/// The ring also holds the hashes that the batch's first windows begin at.
pub(super) const BATCH: usize = RING - Order::MAX;

/// Working memory for guessing.
#[derive(bytemuck::Zeroable)]
pub(super) struct Guesser {
    /// The hash of all ids up to each of the last few.
    running: [Hash; RING],
    /// Where in `running` the batch begins and ends.
    first: u8,
    end: u8,
    places: [Place; RING],
    /// The tokens with no match yet, and for each, a window's key and what the index has for it.
    open: [u8; RING],
    windows: [Key; RING],
    numbers: [u32; RING],
}

impl Guesser {
    /// For each of up to [`BATCH`] more `ids`, an n-gram. None longer than it ends with that token.
    pub(super) fn guess(&mut self, table: &Table, ids: &[WordId]) {
        accelerated(
            #[inline(always)]
            || {
                self.begin(table, ids);
                let mut open = ids.len();
                for length in (2..=table.order).rev() {
                    open = self.try_length(table, length, open);
                    if open == 0 {
                        break;
                    }
                }
                if table.is_large() {
                    self.places[..ids.len()].iter().for_each(|place| table.prefetch(place.number));
                }
            },
        );
    }

    /// The last guesses.
    #[inline(always)]
    pub(super) fn places(&self) -> &[Place] {
        &self.places
    }

    /// The key of the `length` tokens that end with the batch's token `at`.
    #[inline(always)]
    pub(super) fn window(&self, at: u8, length: usize) -> Key {
        let last = self.first.wrapping_add(at);
        let before = last.wrapping_sub(length as u8);
        self.running[usize::from(last)].last(length, self.running[usize::from(before)]).key()
    }

    #[inline(always)]
    fn begin(&mut self, table: &Table, ids: &[WordId]) {
        let (first, mut end) = (self.end, self.end);
        let mut hash = self.running[usize::from(end.wrapping_sub(1))];
        let (unigrams, last_unigram) = (table.starts[1], table.starts[2] - 1);
        for (at, &id) in ids.iter().enumerate().take(BATCH) {
            hash = hash.then(id);
            self.running[usize::from(end)] = hash;
            end = end.wrapping_add(1);
            let number = unigrams.wrapping_add(id.0).min(last_unigram);
            (self.places[at], self.open[at]) = (Place { number, length: 1 }, at as u8);
        }
        (self.first, self.end) = (first, end);
    }

    /// Seeks the windows of `length` tokens for the first `open` lanes. Returns how many stay open.
    #[inline(always)]
    fn try_length(&mut self, table: &Table, length: usize, open: usize) -> usize {
        let (lanes, index) = (0..open.min(BATCH), &table.index);
        for lane in lanes.clone() {
            self.windows[lane] = self.window(self.open[lane], length);
        }
        if table.is_large() {
            self.windows[lanes.clone()].iter().for_each(|&key| index.prefetch(key));
        }
        for lane in lanes.clone() {
            self.numbers[lane] = index.guess(self.windows[lane]);
        }
        let mut left = 0;
        for lane in lanes {
            let (at, number) = (self.open[lane], self.numbers[lane]);
            let (place, found) =
                (&mut self.places[usize::from(at)], Place { number, length: length as u32 });
            *place = select_unpredictable(number == ROOT, *place, found);
            self.open[left % RING] = at;
            left += usize::from(number == ROOT);
        }
        left
    }
}
