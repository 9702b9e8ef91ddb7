//! The longest match of each token of a batch, by hashes alone.
//!
//! No token waits for the one before it, and each step has a loop of its own, so that the CPU
//! overlaps the tokens and their cache misses.

use super::index::{Hash, Key};
use super::table::{Place, ROOT, Table};
use crate::raw::cpu::accelerated;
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
    /// The tokens with no match yet, and the key of the window that each tries next.
    open: [u8; RING],
    keys: [Key; RING],
}

impl Guesser {
    /// For each of up to [`BATCH`] more `ids`, an n-gram of several tokens, or the root. None longer
    /// ends with that token.
    pub(super) fn guess(&mut self, table: &Table, ids: &[WordId]) {
        accelerated(
            #[inline(always)]
            || {
                self.begin(table, ids);
                let (mut open, mut length) = (ids.len(), table.order);
                while open > 0 {
                    self.try_length(table, length, open);
                    length -= 1;
                    open = if length > 1 { self.shorten(table, length, open) } else { 0 };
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

    /// The hash of the `length` tokens that end with the batch's token `at`.
    #[inline(always)]
    pub(super) fn window(&self, at: u8, length: usize) -> Hash {
        let last = self.first.wrapping_add(at);
        let before = last.wrapping_sub(length as u8);
        self.running[usize::from(last)].last(length, self.running[usize::from(before)])
    }

    #[inline(always)]
    fn begin(&mut self, table: &Table, ids: &[WordId]) {
        let (first, mut end) = (self.end, self.end);
        let mut hash = self.running[usize::from(end.wrapping_sub(1))];
        for (at, &id) in ids.iter().enumerate().take(BATCH) {
            hash = hash.then(id);
            self.running[usize::from(end)] = hash;
            let before = self.running[usize::from(end.wrapping_sub(table.order as u8))];
            (self.open[at], self.keys[at]) =
                (at as u8, table.index.key(hash.last(table.order, before)));
            end = end.wrapping_add(1);
        }
        (self.first, self.end) = (first, end);
    }

    /// Seeks the windows of `length` tokens of the first `open` lanes.
    #[inline(always)]
    fn try_length(&mut self, table: &Table, length: usize, open: usize) {
        let keys = &self.keys[..open];
        if table.is_large() {
            keys.iter().for_each(|&key| table.index.prefetch(key));
        }
        for (&at, &key) in self.open.iter().zip(keys) {
            self.places[usize::from(at)] =
                Place { number: table.index.guess(key), length: length as u32 };
        }
    }

    /// Keeps the lanes that found nothing, each with a window of `length` tokens. Returns how many.
    #[inline(always)]
    fn shorten(&mut self, table: &Table, length: usize, open: usize) -> usize {
        let mut left = 0;
        for lane in 0..open.min(BATCH) {
            let at = self.open[lane];
            self.open[left % RING] = at;
            left += usize::from(self.places[usize::from(at)].number == ROOT);
        }
        for lane in 0..left.min(BATCH) {
            self.keys[lane] = table.index.key(self.window(self.open[lane], length));
        }
        left
    }
}
