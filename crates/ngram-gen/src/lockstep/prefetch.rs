//! Starts loading what a round is likely to read. Nothing here changes a result.

use ngram_core::raw::LevelView;

use super::lane::Lane;
use super::reader::Source;

#[inline(always)]
pub(super) fn prefetch_round(source: &Source<'_>, lanes: &[Lane], active: &[usize]) {
    if let &[index] = active {
        prefetch_lone(source, &lanes[index]);
    } else if !source.plan.shape.is_neutral() || source.plan.max_copy.is_some() {
        prefetch_children(source, lanes, active);
    }
}

/// A lone lane has no other to overlap its waits with. But most contexts have few children, so the
/// suffixes of the n-gram that it will draw are likely to lie beside the first child of each.
#[inline(always)]
fn prefetch_lone(source: &Source<'_>, lane: &Lane) {
    for length in (1..=lane.usable_context()).rev() {
        source.level(length).prefetch(lane.contexts()[length].children.first);
    }
}

/// Shaping and `max_copy` look at a context's children as soon as a lane chooses.
#[inline(always)]
fn prefetch_children(source: &Source<'_>, lanes: &[Lane], active: &[usize]) {
    let children_read = |index: usize| {
        let lane = &lanes[index];
        let length = match source.plan.max_copy {
            Some(max_copy) => lane.known_context.min(max_copy),
            None => lane.usable_context(),
        };
        (source.level(length), lane.contexts()[length].children)
    };
    for &index in active {
        let (level, children) = children_read(index);
        level.prefetch_draw(children);
    }
    for &index in active {
        let (level, children) = children_read(index);
        if let Some(level) = level.packed() {
            level.prefetch_counts(children.first);
        }
    }
}
