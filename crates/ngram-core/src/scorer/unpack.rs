//! Unpacking a model into a [`Table`].

use super::index::{Hash, Index};
use super::table::{Ngram, ROOT, Table};
use crate::raw::cpu::accelerated;
use crate::raw::{Buffer, Children, Context, Counts, Cursor, Lanes, Node, Stored};
use crate::{Estimator, Order};

/// The table of `estimator`, whose n-grams must be few enough to number.
pub(super) fn unpack(estimator: &Estimator<'_>) -> Option<Table> {
    let mut starts = [ROOT; _];
    starts[1] = ROOT + 1;
    for (level, length) in estimator.model().levels().iter().zip(1..=estimator.order().get()) {
        starts[length + 1] = starts[length] + level.len() as u32;
    }
    Unpacker::new(estimator, starts)?.finish()
}

/// What the next level needs of an n-gram.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Parent {
    hash: Hash,
    /// The number of its first child, and how many it has.
    first: u32,
    children: u32,
}

/// Each step gives `None` for a damaged model, or if the system refuses the memory. Scoring then goes
/// on from the file.
struct Unpacker<'a> {
    estimator: &'a Estimator<'a>,
    table: Table,
    parents: Buffer<Parent>,
    is_seen_once: Vec<bool>,
}

impl<'a> Unpacker<'a> {
    fn new(estimator: &'a Estimator<'a>, starts: [u32; Order::MAX + 2]) -> Option<Self> {
        let order = estimator.order().get();
        let (contexts, all) = (starts[order] as usize, starts[order + 1] as usize);
        let table = Table {
            ngrams: Buffer::resident(all).ok()?,
            carries: Buffer::resident(contexts).ok()?,
            index: Index::with_room(all - starts[2] as usize)?,
            starts,
            order,
        };
        let parents = Buffer::resident(contexts).ok()?;
        Some(Unpacker { estimator, table, parents, is_seen_once: vec![false; contexts] })
    }

    fn finish(self) -> Option<Table> {
        accelerated(
            #[inline(always)]
            move || {
                let mut unpacker = self;
                unpacker.unigrams()?;
                for length in 1..unpacker.table.order {
                    unpacker.children_of(length)?;
                }
                Some(unpacker.table)
            },
        )
    }

    #[inline(always)]
    fn unigrams(&mut self) -> Option<()> {
        let (estimator, model) = (self.estimator, self.estimator.model());
        let (level, root) = (&model.levels()[0], model.root());
        if level.len() != u64::from(root.children.len) + 1 {
            return None;
        }
        let blend = estimator.blend(0, root, false);
        let floor = blend.carry * estimator.floor();
        self.table.ngrams[ROOT as usize].probability = floor;
        self.table.carries[ROOT as usize] = 1.0;
        let first = self.table.starts[1];
        self.parents[ROOT as usize] =
            Parent { hash: Hash::default(), first, children: root.children.len };
        let (mut cursor, mut first_child) = (Cursor::new(level, Node(0)), self.table.starts[2]);
        for (node, number) in (0..level.len()).map(Node).zip(first..) {
            let (word, stored) = (model.unigram_id(node), cursor.next(false));
            let probability = match word == model.vocabulary().start() {
                true => 1.0,
                false => {
                    floor + estimator.mass(0, &blend, level.entry(node).count(estimator.counts(0)))
                }
            };
            let is_context =
                self.adopt(number, Hash::default().then(word), stored, &mut first_child);
            self.table.ngrams[number as usize] =
                Ngram::new(probability, ROOT, word, ROOT, is_context);
        }
        Some(())
    }

    /// Unpacks the n-grams that follow the contexts of `length` tokens.
    #[inline(always)]
    fn children_of(&mut self, length: usize) -> Option<()> {
        let (estimator, level) = (self.estimator, &self.estimator.model().levels()[length]);
        let [contexts, start, end] = [0, 1, 2].map(|longer| self.table.starts[length + longer]);
        let (mut cursor, mut number, mut first_child) = (Cursor::new(level, Node(0)), start, end);
        let seen_once = estimator.blend_seen_once(length);
        // The keys of the last n-grams, which wait for their buckets to arrive.
        let mut waiting = Lanes::new();
        let is_raw = estimator.counts(length) == Counts::Raw;
        for prefix in contexts..start {
            let parent = self.parents[prefix as usize];
            if parent.children == 0 {
                continue;
            }
            let children = Children { first: Node((number - start).into()), len: parent.children };
            let context = Context { node: Node((prefix - contexts).into()), children };
            let blend = match self.is_seen_once[prefix as usize] {
                true => seen_once,
                false => estimator.blend(length, context, false),
            };
            self.table.carries[prefix as usize] = blend.carry;
            // Keys are positions among the children of the context's suffix.
            let link = self.table.ngrams[prefix as usize].link();
            let uncle = self.parents[link as usize];
            if link < self.table.starts[length - 1] || parent.children > end - number {
                return None;
            }
            let mut least_key = 0;
            for node in children.iter() {
                let stored = cursor.next(node == children.first);
                if !(least_key..uncle.children).contains(&stored.key) {
                    return None;
                }
                least_key = stored.key + 1;
                // What was seen once has a count of 1, of either kind.
                let count = match is_raw || stored.count == 1 {
                    true => stored.count,
                    false => level.entry(node).count(Counts::Adjusted),
                };
                let suffix = self.table.ngrams[(uncle.first + stored.key) as usize];
                let probability =
                    suffix.probability * blend.carry + estimator.mass(length, &blend, count);
                let (word, link) = (suffix.word(), suffix.context(uncle.first + stored.key));
                let hash = parent.hash.then(word);
                let is_context = self.adopt(number, hash, stored, &mut first_child);
                self.table.ngrams[number as usize] =
                    Ngram::new(probability, prefix, word, link, is_context);
                number += 1;
                let key = self.table.index.key(hash);
                self.table.index.prefetch(key);
                waiting.push(key);
                if waiting.is_full() {
                    self.table.index.insert_all(&waiting, number);
                    waiting.clear();
                }
            }
        }
        self.table.index.insert_all(&waiting, number);
        (number == end).then_some(())
    }

    /// Below the top order, gives an n-gram its children from `first` on. Says whether it is a context.
    #[inline(always)]
    fn adopt(&mut self, number: u32, hash: Hash, stored: Stored, first: &mut u32) -> bool {
        let Some(parent) = self.parents.get_mut(number as usize) else { return false };
        *parent = Parent { hash, first: *first, children: stored.children };
        self.is_seen_once[number as usize] = stored.count == 1;
        *first = first.saturating_add(stored.children);
        stored.children > 0
    }
}
