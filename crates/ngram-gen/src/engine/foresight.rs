//! Starts loading what a round is likely to read. Nothing here changes a result.

use super::round::Source;
use crate::lane::Lane;

#[inline(always)]
pub(super) fn prefetch_round(from: Source<'_>, lanes: &[Lane], active: &[usize]) {
    if let &[index] = active {
        prefetch_lone(from, &lanes[index]);
    } else if !from.plan.shape.is_neutral() || from.plan.limits.max_copy.is_some() {
        prefetch_children(from, lanes, active);
    }
}

/// A lone lane has no other to overlap its waits with. But most families are small, so the nodes that
/// it will descend through are likely to lie beside the first child of each context.
#[inline(always)]
fn prefetch_lone(from: Source<'_>, lane: &Lane) {
    for length in (1..=lane.depth.min(from.plan.longest_context())).rev() {
        from.level(length).prefetch(lane.contexts()[length].children.first);
    }
}

/// Shaping and `--max-copy` look at a context's children as soon as a lane chooses.
#[inline(always)]
fn prefetch_children(from: Source<'_>, lanes: &[Lane], active: &[usize]) {
    let plan = from.plan;
    let first_child = |index: usize| {
        let length = lanes[index].depth.min(plan.limits.max_copy.unwrap_or(usize::MAX));
        // A shaped step is worked out from the file's levels.
        let level = from.level(length).packed_if(!plan.shape.is_neutral());
        (level, lanes[index].contexts()[length].children.first)
    };
    for &index in active {
        let (level, node) = first_child(index);
        level.prefetch(node);
    }
    for &index in active {
        let (level, node) = first_child(index);
        if let Some(level) = level.packed() {
            level.prefetch_counts(node);
        }
    }
}
