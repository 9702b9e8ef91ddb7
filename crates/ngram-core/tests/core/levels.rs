//! Every way to read a level, against the plain array that it was written from.

use std::io;

use ngram_core::Model;
use ngram_core::raw::format::{BLOCK_NODES, NodeData};
use ngram_core::raw::{
    ChildCounts, Children, CountKind, CountSearch, Cursor, DecodedBlock, KeySearch, Level, Node,
    StoredNode,
};

use crate::synthetic::{Recipe, at_top, middle};

const USUAL: Recipe = Recipe::USUAL;

/// The sum of `values` before each, and after the last.
fn running(values: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut sums = vec![0];
    values.for_each(|value| sums.push(sums[sums.len() - 1] + value));
    sums
}

fn families(nodes: &[NodeData]) -> impl Iterator<Item = (Children, &[NodeData])> {
    nodes.chunk_by(|_, next| !next.is_first_child).scan(Node(0), |first, family| {
        let children = Children { first: *first, len: family.len() as u32 };
        *first = children.end();
        Some((children, family))
    })
}

fn check_counts(level: &Level, nodes: &[NodeData], counts: CountKind) {
    let count = |node: &NodeData| if counts == CountKind::Raw { node.count } else { node.adjusted };
    let sums = running(nodes.iter().map(count));
    assert_eq!(level.entry(Node(level.len())).sum_before(counts), sums[nodes.len()]);
    let mut picks = Vec::new();
    let mut expected = Vec::new();
    for (among, family) in families(nodes) {
        assert_eq!(level.sum(among, counts), family.iter().map(count).sum::<u64>());
        for (at, node) in among.iter().zip(family) {
            let entry = level.entry(at);
            let before = sums[at.0 as usize];
            assert_eq!((entry.count(counts), entry.sum_before(counts)), (count(node), before));
            for target in [before, before + count(node) - 1] {
                assert_eq!(level.pick(among, counts, target), at);
                picks.push(CountSearch { among, target });
                expected.push(Children { first: at, len: 1 });
            }
        }
    }
    level.pick_all(&mut picks, counts);
    assert!(picks.iter().map(|pick| pick.among).eq(expected));
}

pub fn check_keys(level: &Level, nodes: &[NodeData]) {
    let mut finds = Vec::new();
    let mut expected = Vec::new();
    for (among, family) in families(nodes) {
        assert_eq!(level.find(Children { len: 0, ..among }, family[0].key), None);
        for (at, node) in among.iter().zip(family) {
            assert_eq!(level.key(among, at), node.key);
            for key in
                [node.key, node.key + 1, node.key.wrapping_sub(1), node.key / 2, node.key * 2]
            {
                let position = family.binary_search_by_key(&key, |node| node.key).ok();
                let found = position.map(|position| among.at(position as u32));
                assert_eq!(level.find(among, key), found, "key {key} among {among:?}");
                finds.push(KeySearch { among, key });
                expected.push(found);
            }
        }
    }
    level.find_all(&mut finds);
    assert!(finds.iter().map(|find| find.among.iter().next()).eq(expected));
}

fn check_children(level: &Level, nodes: &[NodeData]) {
    let firsts = running(nodes.iter().map(|node| node.continuations.children.into()));
    assert_eq!(level.entry(Node(level.len())).children().first.0, firsts[nodes.len()]);
    let mut block = DecodedBlock::default();
    for (at, node) in nodes.iter().enumerate() {
        let children = Children { first: Node(firsts[at]), len: node.continuations.children };
        let index = at % BLOCK_NODES;
        let at = Node(at as u64);
        assert_eq!(level.entry(at).children(), children);
        for child in children.iter().next().into_iter().chain(children.iter().next_back()) {
            assert_eq!(level.parent_of(child), at);
        }
        if index == 0 {
            level.decode(at, &mut block);
            assert_eq!((block.first_child, block.sums[0]), (children.first, node.key));
        } else {
            let earlier = if node.is_first_child { 0 } else { nodes[at.0 as usize - 1].key };
            assert_eq!(block.sums[index].wrapping_sub(block.sums[index - 1]), node.key - earlier);
        }
        assert_eq!((block.counts[index], block.children[index]), (node.count, children.len));
    }
}

fn check_cursors(level: &Level, nodes: &[NodeData]) {
    for (siblings, family) in families(nodes).step_by(1 + nodes.len() / 2000) {
        let mut cursor = Cursor::new(level, siblings.first);
        for node in nodes[siblings.first.0 as usize..].iter().take(family.len() + 140) {
            let stored = StoredNode {
                key: node.key,
                children: node.continuations.children,
                count: node.count,
            };
            assert_eq!(cursor.next(node.is_first_child), stored);
        }
    }
}

pub fn check_model(model: &Model, nodes: &[NodeData]) {
    let levels = &model.levels()[1..];
    for (level, nodes) in levels.iter().zip([nodes, middle(nodes), &at_top(nodes)]) {
        assert_eq!((level.len(), level.is_empty()), (nodes.len() as u64, nodes.is_empty()));
        check_counts(level, nodes, CountKind::Raw);
        check_counts(level, nodes, CountKind::Adjusted);
        check_keys(level, nodes);
        check_children(level, nodes);
        check_cursors(level, nodes);
    }
    for (at, node) in (0..).map(Node).zip(nodes).filter(|(_, node)| node.continuations.children > 0)
    {
        let next = node.continuations;
        let summary = |counts| model.child_counts(2, model.context(2, at), counts);
        assert_eq!(
            summary(CountKind::Adjusted),
            ChildCounts { total: next.adjusted_total, repeated: next.adjusted }
        );
        // Fewer children would be read from the next level, which these models leave out.
        if next.children > 64 {
            assert_eq!(
                summary(CountKind::Raw),
                ChildCounts { total: node.count, repeated: next.raw }
            );
        }
    }
}

fn check_once(recipe: Recipe, seed: u64) -> Model {
    println!("{recipe:?}, seed {seed}");
    let nodes = recipe.draw(seed);
    let file = recipe.write(&nodes, false, io::Cursor::new(Vec::new())).into_inner();
    let model = Model::from_bytes(file).unwrap();
    model.verify().unwrap();
    check_model(&model, &nodes);
    model
}

fn check(recipe: Recipe) {
    for seed in 0..4 {
        check_once(Recipe { pruned: seed % 2 == 1, ..recipe }, seed);
    }
}

#[test]
fn levels_that_are_empty_or_end_near_a_block() {
    for nodes in [0, 1, 2, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1024] {
        check(Recipe { nodes, ..USUAL });
        check(Recipe { nodes, irregular: 1.0, most_siblings: 2000, ..USUAL });
    }
}

#[test]
fn any_share_of_irregular_nodes() {
    for irregular in [0.0, 0.02, 0.47, 0.53, 0.8, 1.0] {
        for heavy in [0.0, 0.2, 1.0] {
            check(Recipe { irregular, heavy, ..USUAL });
        }
    }
}

#[test]
fn keys_from_all_zero_to_huge_gaps() {
    for most_gap in [0, 1, 2, 100, 1 << 14, 1 << 22, (1 << 27) - 1] {
        for most_siblings in [1, 3, 150, 3000] {
            check(Recipe { most_gap, most_siblings, ..USUAL });
        }
    }
}

#[test]
fn one_huge_gap_among_dense_keys() {
    for at in [0, 1, 64, 127, 128, 129] {
        let recipe = Recipe { most_gap: 0, most_siblings: u32::MAX, ..USUAL };
        let mut nodes = recipe.draw(1);
        nodes[at..].iter_mut().for_each(|node| node.key += 100_000_000);
        let file = recipe.write(&nodes, false, io::Cursor::new(Vec::new())).into_inner();
        check_model(&Model::from_bytes(file).unwrap(), &nodes);
    }
}

#[test]
fn counts_and_their_sums_past_32_bits() {
    for (nodes, irregular, most_count) in
        [(1, 1.0, (1 << 40) - 1), (128, 1.0, 1 << 33), (900, 0.02, 1 << 36)]
    {
        let model = check_once(Recipe { nodes, irregular, heavy: 1.0, most_count, ..USUAL }, 1);
        let sum = model.levels()[1].entry(Node(nodes as u64)).sum_before(CountKind::Adjusted);
        assert!(sum > 1 << 32, "{sum}");
    }
}

#[test]
fn child_offsets_past_32_bits() {
    let recipe = Recipe {
        nodes: 40_000,
        irregular: 1.0,
        heavy: 0.95,
        most_count: 1 << 24,
        most_children: 300_000,
        ..USUAL
    };
    assert!(check_once(recipe, 1).context(2, Node(35_000)).children.first.0 > 1 << 32);
}
