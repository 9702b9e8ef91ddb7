//! Decoding the n-grams that open with a range of words, so that a step down from one is one load.

use std::ops::Range;

use ngram_core::raw::{DecodedKeys, KeyRow, Node};

use super::residency::BoundedModel;
use super::traversal::nodes_under;
use crate::error::Result;

/// One level of some subtrees, in memory that the build's budget provides.
pub(super) type Decoded<'m> = DecodedKeys<&'m mut [KeyRow]>;

/// The first levels under all words but the start marker, in room taken off `memory`: all that keys
/// lead through, or else as many as leave half of it for the spelling passes.
pub(super) fn decode_first_levels<'m>(
    model: &BoundedModel<'_>,
    order: usize,
    start_marker: u32,
    memory: &mut &'m mut [KeyRow],
    threads: usize,
) -> Result<Vec<Decoded<'m>>> {
    // Keys lead through suffixes, which are shorter than the order and lack the start marker.
    let max_depth = order - 1;
    let words = 0..start_marker;
    let levels = nodes_under(model.model, max_depth, &words)?;
    let fits = |&depth: &usize| {
        let capacity = if depth == max_depth { memory.len() } else { memory.len() / 2 };
        fit_in(&levels[..depth], capacity)
    };
    let Some(depth) = (2..=max_depth).rfind(fits) else { return Ok(Vec::new()) };
    Ok(decode_subtrees(model, depth, &words, memory, threads)?.unwrap_or_default())
}

/// The first `depth` levels under `words`, in room taken off `memory`. `None` if they do not fit.
pub(super) fn decode_subtrees<'m>(
    model: &BoundedModel<'_>,
    depth: usize,
    words: &Range<u32>,
    memory: &mut &'m mut [KeyRow],
    threads: usize,
) -> Result<Option<Vec<Decoded<'m>>>> {
    let levels = nodes_under(model.model, depth, words)?;
    if !fit_in(&levels, memory.len()) {
        return Ok(None);
    }
    let decoded = (1..).zip(levels).map(|(ngram_length, nodes)| {
        let rows = memory.split_off_mut(..rows_for(&nodes) as usize).expect("all levels fit");
        Ok(DecodedKeys::decode(model.model, ngram_length, Node(nodes.start), rows, threads, model)?)
    });
    decoded.collect::<Result<_>>().map(Some)
}

/// Rows are numbered in 32 bits.
fn fit_in(levels: &[Range<u64>], capacity: usize) -> bool {
    levels.iter().map(rows_for).sum::<u64>() <= (capacity as u64).min(u32::MAX.into())
}

/// One more row closes the last node's children.
fn rows_for(nodes: &Range<u64>) -> u64 {
    nodes.end - nodes.start + 1
}
