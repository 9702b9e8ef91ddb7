//! What values a column has, from which its coding is chosen.

use ngram_core::raw::hash::FastSet;

use crate::values::LOG10_NEVER;

pub(super) const MANTISSA_BITS: u32 = 23;

/// A *cell* holds the values that differ only in this many low bits: by 0.05% at most.
const BITS_WITHIN_CELL: u32 = 12;
pub(super) const CELLS: usize = 1 << (32 - BITS_WITHIN_CELL);

/// A table of more values than this would miss the CPU's cache at each read.
const MAX_DISTINCT: usize = 1 << 18;

#[inline(always)]
pub(super) fn cell_of(value: f32) -> usize {
    // All that is less stands for a probability of 0.
    let value = if value < LOG10_NEVER { LOG10_NEVER } else { value };
    (value.to_bits() >> BITS_WITHIN_CELL) as usize
}

pub(super) fn middle_of(cell: usize) -> f32 {
    f32::from_bits((cell as u32) << BITS_WITHIN_CELL | 1 << (BITS_WITHIN_CELL - 1))
}

pub(super) struct Census {
    /// The bits of each value, until there are too many.
    distinct: Option<FastSet<u32>>,
    signs_and_exponents: [bool; 512],
    /// How many values each cell has; empty unless the column is to be quantised.
    cell_counts: Vec<u64>,
}

impl Census {
    pub(super) fn new(counts_cells: bool) -> Census {
        Census {
            distinct: Some(FastSet::default()),
            signs_and_exponents: [false; _],
            cell_counts: vec![0; if counts_cells { CELLS } else { 0 }],
        }
    }

    pub(super) fn add(&mut self, values: &[f32]) {
        for value in values {
            self.signs_and_exponents[(value.to_bits() >> MANTISSA_BITS) as usize] = true;
        }
        if !self.cell_counts.is_empty() {
            values.iter().for_each(|&value| self.cell_counts[cell_of(value)] += 1);
        }
        self.add_distinct(values.iter().map(|value| value.to_bits()));
    }

    fn add_distinct(&mut self, values: impl Iterator<Item = u32>) {
        if let Some(distinct) = &mut self.distinct {
            for value in values {
                distinct.insert(value);
            }
        }
        self.distinct.take_if(|distinct| distinct.len() > MAX_DISTINCT);
    }

    pub(super) fn absorb(&mut self, other: Census) {
        for (own, is_used) in self.signs_and_exponents.iter_mut().zip(other.signs_and_exponents) {
            *own |= is_used;
        }
        // Few cells are used, and the pages of the others need never be touched.
        for (cell, count) in other.used_cells() {
            self.cell_counts[cell] += count;
        }
        match other.distinct {
            Some(distinct) => self.add_distinct(distinct.into_iter()),
            None => self.distinct = None,
        }
    }

    /// The bits of the distinct values, sorted, unless they are too many.
    pub(super) fn distinct(&self) -> Option<Vec<u32>> {
        let mut values: Vec<u32> = self.distinct.as_ref()?.iter().copied().collect();
        values.sort_unstable();
        Some(values)
    }

    /// Which of the patterns above the mantissa occur.
    pub(super) fn signs_and_exponents(&self) -> &[bool] {
        &self.signs_and_exponents
    }

    /// Each cell that has values, with their number.
    pub(super) fn used_cells(&self) -> impl Iterator<Item = (usize, u64)> {
        self.cell_counts.iter().copied().enumerate().filter(|&(_, count)| count > 0)
    }
}
