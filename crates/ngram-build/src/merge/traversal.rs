//! Reading all n-grams that open with a range of words. Each level is read in order, in batches,
//! and a batch's descendants are read before the next batch.

use std::ops::Range;

use ngram_core::Model;
use ngram_core::raw::{Cursor, Node, StoredNode};

use crate::error::Result;

/// The nodes of one level that are visited together.
const BATCH_NODES: usize = 512;

/// What a traversal does with each n-gram.
pub(super) trait Visitor {
    /// What an n-gram hands down to its children.
    type Inherited: Copy;

    /// Takes the next `nodes` of the level at `depth`, each with what its parent handed down, and
    /// replaces that with what it hands down itself. At depth 0 the key is the word.
    fn visit(&mut self, depth: usize, nodes: &mut [(StoredNode, Self::Inherited)]) -> Result<()>;
}

/// For each of the first `depth` levels, the nodes of the n-grams that open with `words`.
pub(super) fn nodes_under(
    model: &Model,
    depth: usize,
    words: &Range<u32>,
) -> Result<Vec<Range<u64>>> {
    let mut bounds = [words.start, words.end].map(u64::from);
    let nodes = model.levels()[..depth].iter().map(|level| {
        let [start, end] = bounds;
        bounds = bounds.map(|node| level.entry(Node(node)).children().first.0);
        let is_in_level = start <= end && end <= level.len();
        if is_in_level { Ok(start..end) } else { Err(model.damaged("n-grams").into()) }
    });
    nodes.collect()
}

/// Visits the n-grams of the first `depth` levels that open with `words`, which inherit `from_root`.
pub(super) fn traverse<V: Visitor>(
    model: &Model,
    depth: usize,
    words: Range<u32>,
    from_root: V::Inherited,
    visitor: &mut V,
) -> Result<()> {
    let levels = model.levels().iter().zip(nodes_under(model, depth, &words)?);
    let readers = levels.map(|(level, nodes)| LevelReader {
        model,
        cursor: Cursor::new(level, Node(nodes.start)),
        unclaimed_nodes: nodes.end - nodes.start,
        batch: vec![(StoredNode::default(), from_root); BATCH_NODES],
    });
    let mut readers: Vec<_> = readers.collect();
    let Some((unigrams, deeper)) = readers.split_first_mut() else { return Ok(()) };
    for start in words.clone().step_by(BATCH_NODES) {
        let batch_words = start..words.end.min(start + BATCH_NODES as u32);
        let batch = &mut unigrams.batch[..batch_words.len()];
        for (slot, word) in batch.iter_mut().zip(batch_words) {
            *slot = (StoredNode { key: word, ..unigrams.cursor.next(true) }, from_root);
        }
        visit_with_descendants(0, batch, deeper, visitor)?;
    }
    Ok(())
}

struct LevelReader<'m, Inherited> {
    model: &'m Model,
    cursor: Cursor<'m>,
    /// The nodes under the words that no parent has claimed yet. Only damage can claim more.
    unclaimed_nodes: u64,
    batch: Vec<(StoredNode, Inherited)>,
}

fn visit_with_descendants<V: Visitor>(
    depth: usize,
    nodes: &mut [(StoredNode, V::Inherited)],
    deeper: &mut [LevelReader<'_, V::Inherited>],
    visitor: &mut V,
) -> Result<()> {
    visitor.visit(depth, nodes)?;
    let Some((reader, deeper)) = deeper.split_first_mut() else { return Ok(()) };
    // Move the nodes that have children to the front.
    let mut parents = 0;
    let mut unread_children = 0;
    for index in 0..nodes.len() {
        let children = nodes[index].0.children as usize;
        nodes[parents] = nodes[index];
        unread_children += children;
        parents += usize::from(children > 0);
    }
    let unclaimed = reader.unclaimed_nodes.checked_sub(unread_children as u64);
    reader.unclaimed_nodes = unclaimed.ok_or_else(|| reader.model.damaged("n-grams"))?;

    // How many children a node has cannot be predicted, so there is no loop over them. Instead the
    // first children are marked, and a child's parent is found by counting the marks before it.
    let mut marked_parents = 0;
    let mut next_first_child = 0;
    while unread_children > 0 {
        let batch = &mut reader.batch[..unread_children.min(BATCH_NODES)];
        let mut is_first_child = [false; BATCH_NODES];
        let mut begun_parents = marked_parents;
        while next_first_child < batch.len() {
            is_first_child[next_first_child] = true;
            next_first_child += nodes[marked_parents].0.children as usize;
            marked_parents += 1;
        }
        next_first_child -= batch.len();
        for ((_, inherited), is_first_child) in batch.iter_mut().zip(is_first_child) {
            begun_parents += usize::from(is_first_child);
            *inherited = nodes[begun_parents - 1].1;
        }
        reader.cursor.read(batch.iter_mut().map(|(node, _)| node), &is_first_child);
        unread_children -= batch.len();
        visit_with_descendants(depth + 1, batch, deeper, visitor)?;
    }
    Ok(())
}
