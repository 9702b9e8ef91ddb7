//! The raw counts of a small model in plain arrays, for explanations of its scores.

use crate::Estimator;
use crate::format::BLOCK_NODES;
use crate::raw::cpu::accelerated;
use crate::raw::{Decoded, Level, Node};

/// By level, the count of each node, or `u32::MAX` for that many or more.
pub(crate) struct RawCounts(Vec<Vec<u32>>);

impl RawCounts {
    /// The counts of `estimator`, made at the first call after it has unpacked its model.
    #[inline(always)]
    pub(crate) fn of<'a>(estimator: &'a Estimator<'_>) -> Option<&'a RawCounts> {
        let earned = &estimator.earnings.raw_counts;
        let earn = || earned.earn(1, 1, || Some(RawCounts::new(estimator)));
        earned.get().or_else(|| estimator.is_unpacked().then(earn)?)
    }

    #[cold]
    fn new(estimator: &Estimator<'_>) -> RawCounts {
        let levels = &estimator.model().levels()[..estimator.order().get()];
        RawCounts(levels.iter().map(decode).collect())
    }

    /// The count of the n-gram of `length` tokens at `node`, unless either is too high to be here.
    #[inline(always)]
    pub(crate) fn get(&self, length: usize, node: Node) -> Option<u64> {
        let count = *self.0.get(length.wrapping_sub(1))?.get(node.0 as usize)?;
        (count < u32::MAX).then_some(count.into())
    }
}

fn decode(level: &Level) -> Vec<u32> {
    let mut counts = Vec::with_capacity(level.len() as usize + BLOCK_NODES);
    let mut block = Decoded::default();
    accelerated(
        #[inline(always)]
        || {
            for first in (0..level.len()).step_by(BLOCK_NODES) {
                level.decode(Node(first), &mut block);
                counts.extend(block.counts.iter().map(|&count| count.min(u32::MAX.into()) as u32));
            }
        },
    );
    counts
}
