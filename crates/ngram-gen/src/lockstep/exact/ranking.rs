//! The children of one context, likeliest first, with sums of their weights at a temperature.

use std::sync::Arc;

use ngram_core::raw::Blend;
use ngram_core::raw::cpu::accelerated;

use crate::Error;
use crate::cache::{Cached, Key, Kind};
use crate::error::check_spare_memory;
use crate::lockstep::position::Position;
use crate::lockstep::reader::Source;
use crate::shape::{Shape, tie_class};

/// A context with no more children than this is ranked again sooner than its ranking is found.
pub(super) const UNCACHED_CHILDREN: u32 = 8;
/// From this many children on, the memory to rank them is asked for first.
const CHECKED_CHILDREN: u32 = 1 << 12;
/// The most that a child takes while it is ranked.
const BYTES_PER_CHILD: usize = 96;

/// The counts below this are each sorted apart.
const GROUPED_COUNTS: u64 = 4;
/// From this many children on, a radix sort is faster than comparing them.
const RADIX_SORTED_CHILDREN: usize = 128;

/// Its probabilities are those after this context, as if there were no longer one. A *position* is
/// a child's place in the file, and a *rank* its place here.
pub(super) struct Ranking {
    /// By rank.
    pub(super) probabilities: Vec<f64>,
    /// By rank.
    pub(super) positions: Vec<u32>,
    /// By position.
    pub(super) ranks: Vec<u32>,
    /// The ranks of the same tokens after the next shorter context, ascending.
    lower_ranks: Vec<u32>,
}

/// A ranking at one temperature. Changing the temperature needs no new ranking.
pub(super) struct TemperedRanking {
    pub(super) ranking: Arc<Ranking>,
    /// By rank, as [`tails`] gives them.
    pub(super) tails: Vec<f64>,
    /// The same for the `lower_ranks`.
    lower_tails: Vec<f64>,
}

/// Some tokens of a [`Ranking`].
#[derive(Clone, Copy)]
pub(super) struct Subset<'a> {
    /// Ascending.
    pub(super) ranks: &'a [u32],
    /// Over these tokens only.
    pub(super) tails: &'a [f64],
}

/// A child while it is ranked.
#[derive(Clone, Copy, Default)]
struct Child {
    count: u64,
    position: u32,
    /// At first its key, and then the rank of that token after the next shorter context.
    lower: u32,
}

impl TemperedRanking {
    /// That of the context of `length` tokens. `lower` is the ranking of the next shorter context,
    /// if `blend` leaves it anything.
    pub(super) fn of(
        source: &Source<'_>,
        at: &Position<'_>,
        shape: Shape,
        length: usize,
        blend: &Blend,
        lower: Option<&Ranking>,
    ) -> Result<Arc<TemperedRanking>, Error> {
        let plan = source.plan;
        let rank = || Ranking::new(source, at, length, blend, lower);
        let temper = |ranking| TemperedRanking::new(ranking, lower, shape);
        let context = at.contexts[length];
        if context.children.len <= UNCACHED_CHILDREN {
            return Ok(temper(rank().into()).into());
        }
        let cache = &plan.caches.distributions;
        let key = |kind, options| Key::new(kind, options, at.details(length), context.node.0);
        let options =
            if shape.power == 1.0 { plan.digests.smoothing } else { plan.digests.tempered };
        cache.get_or_make(key(Kind::Tails, options), || {
            if context.children.len >= CHECKED_CHILDREN {
                check_spare_memory(context.children.len as usize * BYTES_PER_CHILD)?;
            }
            cache.get_or_make(key(Kind::Ranking, plan.digests.smoothing), || Ok(rank())).map(temper)
        })
    }

    fn new(ranking: Arc<Ranking>, lower: Option<&Ranking>, shape: Shape) -> TemperedRanking {
        TemperedRanking {
            tails: tails(ranking.probabilities.iter().copied(), shape),
            lower_tails: lower
                .map_or(Vec::new(), |lower| lower.tails_of(&ranking.lower_ranks, shape)),
            ranking,
        }
    }

    /// Its tokens in the ranking of the next shorter context, where this one overrides them.
    pub(super) fn overridden(&self) -> Subset<'_> {
        Subset { ranks: &self.ranking.lower_ranks, tails: &self.lower_tails }
    }
}

impl Ranking {
    fn new(
        source: &Source<'_>,
        at: &Position<'_>,
        length: usize,
        blend: &Blend,
        lower: Option<&Ranking>,
    ) -> Ranking {
        let estimator = source.estimator;
        let nodes = at.contexts[length].children;
        let level = if at.is_unsmoothed { source.raw_level(length) } else { source.level(length) };
        let mut children: Vec<Child> = Vec::with_capacity(nodes.len as usize);
        accelerated(
            #[inline(always)]
            || {
                level.for_each_child(
                    nodes,
                    #[inline(always)]
                    |key, count| {
                        children.push(Child { count, position: children.len() as u32, lower: key })
                    },
                )
            },
        );
        let mut lower_ranks = Vec::new();
        if let Some(lower) = lower {
            // A loop of its own, so that the cache misses overlap.
            for child in &mut children {
                child.lower = lower.ranks.get(child.lower as usize).map_or(u32::MAX, |&rank| rank);
            }
            sort_by_lower_rank(&mut children, lower.len());
            lower_ranks.reserve_exact(children.len());
            lower_ranks
                .extend(children.iter().map(|child| child.lower).filter(|&rank| rank != u32::MAX));
            lower_ranks.dedup();
        }
        // Children of one count are now in order, and most have one of the lowest few. Grouped by
        // those, they are a few long runs, which the sort has only to merge. On 330 million words, that
        // takes a fifth off 5,000 samples with top-p.
        let mut order = vec![(0.0, 0); children.len()];
        let group = |child: &Child| GROUPED_COUNTS.saturating_sub(child.count) as usize;
        let mut places = group_starts::<{ GROUPED_COUNTS as usize + 1 }>(&children, group);
        for child in &children {
            let inherited = lower.map_or(estimator.floor(), |lower| {
                lower.probabilities.get(child.lower as usize).map_or(0.0, |&inherited| inherited)
            });
            let probability = match at.is_unsmoothed {
                true => child.count as f64,
                false => estimator.interpolate(length, blend, child.count, inherited),
            };
            let place = &mut places[group(child)];
            order[*place] = (probability.max(f64::MIN_POSITIVE), child.position);
            *place += 1;
        }
        // The end marker is the first child, and the last among ties.
        let has_end = !order.is_empty() && at.can_end(source, length);
        order.sort_by_key(|&(probability, position)| {
            let tie_rank = position.wrapping_sub(has_end.into());
            u128::from(!tie_class(probability)) << 32 | u128::from(tie_rank)
        });

        let mut ranks = vec![0; order.len()];
        for (rank, &(_, position)) in (0..).zip(&order) {
            ranks[position as usize] = rank;
        }
        let mut probabilities = Vec::with_capacity(order.len());
        for ties in order.chunk_by(|a, b| tie_class(a.0) == tie_class(b.0)) {
            probabilities.extend(std::iter::repeat_n(ties[0].0, ties.len()));
        }
        let positions = order.iter().map(|&(_, position)| position).collect();
        Ranking { probabilities, positions, ranks, lower_ranks }
    }

    pub(super) fn len(&self) -> usize {
        self.positions.len()
    }

    /// The [`tails`] of the tokens at `ranks`, which ascend.
    pub(super) fn tails_of(&self, ranks: &[u32], shape: Shape) -> Vec<f64> {
        // In a damaged file a context can have two suffixes, and `ranks` be of the other one.
        let probability = |&rank: &u32| self.probabilities.get(rank as usize).map_or(0.0, |&p| p);
        tails(ranks.iter().map(probability), shape)
    }
}

/// Sorts by [`Child::lower`], which is below `ranks` unless the file is damaged.
fn sort_by_lower_rank(children: &mut Vec<Child>, ranks: usize) {
    if children.len() < RADIX_SORTED_CHILDREN {
        return children.sort_unstable_by_key(|child| child.lower);
    }
    let mut sorted = vec![Child::default(); children.len()];
    for shift in (0..=ranks.max(1).ilog2()).step_by(8) {
        let digit = |child: &Child| (child.lower >> shift) as u8 as usize;
        let mut places = group_starts::<256>(children, digit);
        for child in children.iter() {
            let place = &mut places[digit(child)];
            sorted[*place] = *child;
            *place += 1;
        }
        std::mem::swap(children, &mut sorted);
    }
}

/// Where each group would begin, if `children` were sorted by `group`.
fn group_starts<const GROUPS: usize>(
    children: &[Child],
    group: impl Fn(&Child) -> usize,
) -> [usize; GROUPS] {
    let mut starts = [0; GROUPS];
    children.iter().for_each(|child| starts[group(child)] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    starts
}

impl Subset<'_> {
    /// How many of the tokens come before `rank`.
    pub(super) fn before(self, rank: usize) -> usize {
        // No more than `rank` can, which shortens the search for the likeliest tokens.
        self.ranks[..rank.min(self.ranks.len())].partition_point(|&own| (own as usize) < rank)
    }
}

/// For each of `probabilities`, which fall, its *tail*: its weight and those of all later ones, over
/// its own. A tail lies between 1 and the number of terms, so it is precise at any temperature.
fn tails(
    probabilities: impl DoubleEndedIterator<Item = f64> + ExactSizeIterator,
    shape: Shape,
) -> Vec<f64> {
    let mut tails = vec![0.0; probabilities.len()];
    let mut next_probability = 0.0;
    let mut next_tail = 0.0;
    for (tail, probability) in tails.iter_mut().zip(probabilities).rev() {
        *tail = 1.0 + shape.temper(next_probability / probability) * next_tail;
        next_probability = probability;
        next_tail = *tail;
    }
    tails
}

impl Cached for Ranking {
    fn bytes(&self) -> usize {
        self.len() * 16 + size_of_val(&self.lower_ranks[..])
    }
}

impl Cached for TemperedRanking {
    fn bytes(&self) -> usize {
        size_of_val(&self.tails[..]) + size_of_val(&self.lower_tails[..])
    }
}
