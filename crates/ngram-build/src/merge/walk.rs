//! Reading all n-grams that open with a range of words, each level in order.

use std::ops::Range;

use ngram_core::Model;
use ngram_core::raw::{Cursor, Node, Stored};

use crate::error::Result;

/// The parents that wait at one depth before their children are read.
const WAITING: usize = 512;

/// What a walk does with each n-gram.
pub(super) trait Visitor {
    /// What an n-gram hands down to its children.
    type Heirloom: Copy;

    /// Takes the next `nodes` of the level at `depth`, each with its parent's heirloom, and puts
    /// its own in that place. At depth 0 the key is the word.
    fn visit(&mut self, depth: usize, nodes: &mut [(Stored, Self::Heirloom)]) -> Result<()>;
}

/// The nodes under `words` in each of the first `depth` levels.
pub(super) fn spans(model: &Model, depth: usize, words: &Range<u32>) -> Result<Vec<Range<u64>>> {
    let mut ends = [words.start, words.end].map(u64::from);
    let spans = model.levels()[..depth].iter().map(|level| {
        let [start, end] = ends;
        ends = ends.map(|node| level.entry(Node(node)).children().first.0);
        let fits = start <= end && end <= level.len();
        if fits { Ok(start..end) } else { Err(model.damaged("n-grams").into()) }
    });
    spans.collect()
}

/// Visits the n-grams of the first `depth` levels under `words`, which get the heirloom `root`.
pub(super) fn walk<V: Visitor>(
    model: &Model,
    depth: usize,
    words: Range<u32>,
    root: V::Heirloom,
    visitor: &mut V,
) -> Result<()> {
    let stage = |(level, span): (_, Range<u64>)| Stage {
        model,
        cursor: Cursor::new(level, Node(span.start)),
        left: span.end - span.start,
        nodes: vec![(Stored::default(), root); WAITING],
    };
    let mut stages: Vec<_> =
        model.levels().iter().zip(spans(model, depth, &words)?).map(stage).collect();
    let Some((stage, below)) = stages.split_first_mut() else { return Ok(()) };
    for start in words.clone().step_by(WAITING) {
        let batch = start..words.end.min(start + WAITING as u32);
        for (slot, word) in stage.nodes.iter_mut().zip(batch.clone()) {
            *slot = (Stored { key: word, ..stage.cursor.next(true) }, root);
        }
        hand_on(0, &mut stage.nodes[..batch.len()], below, visitor)?;
    }
    Ok(())
}

struct Stage<'m, H> {
    model: &'m Model,
    cursor: Cursor<'m>,
    /// The nodes of its span that no parent has claimed yet.
    left: u64,
    nodes: Vec<(Stored, H)>,
}

/// Visits `nodes`, then all that is under them.
fn hand_on<V: Visitor>(
    depth: usize,
    nodes: &mut [(Stored, V::Heirloom)],
    below: &mut [Stage<'_, V::Heirloom>],
    visitor: &mut V,
) -> Result<()> {
    visitor.visit(depth, nodes)?;
    let Some((stage, below)) = below.split_first_mut() else { return Ok(()) };
    let (mut parents, mut unread) = (0, 0);
    for at in 0..nodes.len() {
        nodes[parents] = nodes[at];
        unread += nodes[at].0.children as usize;
        parents += usize::from(nodes[at].0.children > 0);
    }
    let left = stage.left.checked_sub(unread as u64);
    stage.left = left.ok_or_else(|| stage.model.damaged("n-grams"))?;
    // How many children a node has cannot be predicted, so nothing here branches on it.
    let (mut begun, mut next_first) = (0, 0);
    while unread > 0 {
        let batch = &mut stage.nodes[..unread.min(WAITING)];
        let (mut is_first, mut end) = ([false; WAITING], begun);
        while next_first < batch.len() {
            is_first[next_first] = true;
            next_first += nodes[begun].0.children as usize;
            begun += 1;
        }
        next_first -= batch.len();
        for (slot, is_first) in batch.iter_mut().zip(is_first) {
            end += usize::from(is_first);
            slot.1 = nodes[end - 1].1;
        }
        stage.cursor.read(batch.iter_mut().map(|slot| &mut slot.0), &is_first);
        unread -= batch.len();
        hand_on(depth + 1, batch, below, visitor)?;
    }
    Ok(())
}
