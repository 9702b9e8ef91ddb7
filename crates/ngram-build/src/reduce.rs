//! A lower order or harder pruning, from a model that has already lost counts. In: its levels. Out:
//! the levels that a build from its text would have given.
//!
//! Such a model cannot stand in for its text, as a complete one does in a [`merge`](crate::merge).
//! But the n-grams that stay keep their order and their counts. Only their keys change, since a key
//! is a position among siblings, some of which are now dropped.

use ngram_core::raw::format::{BLOCK_NODES, Continuations, LevelCounts, NodeData, Totals};
use ngram_core::raw::{Buffer, CountKind, LevelDecoder, Node};
use ngram_core::{Model, Observer, Settings, Stage, WordId};

use crate::counting::blocks::{EncodedLevel, PartEncoder};
use crate::error::Result;
use crate::memory::{CorpusSize, MemoryBudget};
use crate::merge::{BoundedModel, max_mapped_bytes};
use crate::output::{Destination, Output};
use crate::store::{PageStore, StreamReader, StreamWriter};

/// The n-grams of one length that stay in spite of their cut-off, to fill a size: all children of
/// the first contexts of the level below, which open with the most frequent words. They must have no
/// children of their own that stay.
#[derive(Clone, Copy)]
pub(crate) struct Spared {
    pub(crate) ngram_length: usize,
    pub(crate) contexts: u64,
}

impl Spared {
    pub(crate) const NONE: Spared = Spared { ngram_length: 0, contexts: 0 };

    /// Below a pruned level, the format has no code for a context that was seen once and has a child.
    fn covers(self, model: &Model, ngram_length: usize, context: Node) -> bool {
        ngram_length == self.ngram_length
            && context.0 < self.contexts
            && model.levels()[ngram_length - 2].entry(context).count(CountKind::Raw) > 1
    }
}

/// Writes what `settings` keep of `model`, and what is `spared`.
pub(crate) fn reduce<'a>(
    model: &Model,
    settings: &Settings,
    spared: Spared,
    budget: MemoryBudget,
    store: &'a PageStore<'a>,
    destination: Destination,
    observer: &dyn Observer,
) -> Result<Model> {
    let order = settings.order.get();
    let level_sizes = model.levels()[..order].iter().map(|level| level.len());
    let size = CorpusSize {
        distinct_words: model.vocabulary().predicted_tokens().into(),
        // For the level being written, and the one before it.
        reader_bytes: 2 * KeptNodes::bytes(level_sizes.clone().max().unwrap_or(0)),
        ..CorpusSize::default()
    };
    if !budget.holds_vocabulary(size) {
        return Err(
            budget.too_small_for(size, format!("the n-grams of {}", model.path().display()))
        );
    }
    store.set_cache_bytes(budget.reading_cache_bytes());
    let bounded = BoundedModel::new(model, max_mapped_bytes(budget), observer);
    bounded.verify()?;

    observer.stage(Stage::Counting, Some(level_sizes.sum()));
    let mut output = copy_words_and_units(&bounded, settings, destination)?;
    let mut reducer = Reducer { bounded, settings, spared, store, root: Continuations::default() };
    let mut contexts = None;
    for ngram_length in 1..=order {
        contexts = Some(reducer.write_level(ngram_length, contexts, &mut output)?);
        observer.advance(model.levels()[ngram_length - 1].len());
    }
    model.check()?;
    let totals = Totals { tokens: model.tokens(), units: model.units(), root: reducer.root };
    output.commit(totals, observer)
}

fn copy_words_and_units(
    bounded: &BoundedModel<'_>,
    settings: &Settings,
    destination: Destination,
) -> Result<Output> {
    let vocabulary = bounded.model.vocabulary();
    let words_from = |first: u32, len| (first..first + len).map(|id| vocabulary.word(WordId(id)));
    let words = words_from(1, vocabulary.words());
    let unseen_words = words_from(vocabulary.start().0 + 1, vocabulary.unseen_words());
    if words.clone().chain(unseen_words.clone()).any(str::is_empty) {
        return Err(bounded.model.damaged("vocabulary").into());
    }
    let mut output = destination.begin(settings, words, unseen_words)?;
    if let Some(fingerprints) = bounded.model.unit_fingerprints() {
        let (writer, failed) = output.writer();
        let mut writer = writer.fingerprints();
        let mut last = 0;
        for fingerprint in fingerprints.iter() {
            if std::mem::replace(&mut last, fingerprint) > fingerprint {
                return Err(bounded.model.damaged("fingerprints").into());
            }
            bounded.note_nodes_read(1)?;
            writer.push(fingerprint).map_err(failed)?;
        }
        writer.finish().map_err(failed)?;
    }
    Ok(output)
}

struct Reducer<'r, 'a> {
    bounded: BoundedModel<'r>,
    settings: &'r Settings,
    spared: Spared,
    store: &'a PageStore<'a>,
    root: Continuations,
}

/// What a level leaves for the next. All nodes are numbered as in the old model.
struct Contexts<'a> {
    kept: KeptNodes,
    /// For each node that keeps a child: the first child of that node's suffix, from which the keys
    /// of its own children count.
    key_origins: StreamReader<'a, u64>,
}

impl<'a> Reducer<'_, 'a> {
    fn write_level(
        &mut self,
        ngram_length: usize,
        mut contexts: Option<Contexts<'a>>,
        output: &mut Output,
    ) -> Result<Contexts<'a>> {
        let model = self.bounded.model;
        let level_size = model.levels()[ngram_length - 1].len();
        let is_top = ngram_length == self.settings.order.get();
        let mut nodes = NodeReader::new(model, ngram_length, self.settings, self.spared);
        let mut children =
            (!is_top).then(|| NodeReader::new(model, ngram_length + 1, self.settings, self.spared));
        let mut encoder =
            PartEncoder::new(self.store, self.settings, ngram_length, 0).without_pruning();
        let mut kept = KeptNodes::new(level_size)?;
        let mut key_origins = StreamWriter::new(self.store);
        let mut last_parent = None;
        let mut last_key = 0;
        let mut key_origin = 0;
        for number in 0..level_size {
            self.bounded.note_nodes_read(1)?;
            let node = nodes.next().ok_or_else(|| self.bounded.damaged())?;
            let continuations = match &mut children {
                Some(children) => {
                    self.continuations(ngram_length, Node(number), &node, children)?
                }
                None => Continuations::default(),
            };
            kept.push(number, node.is_kept);
            if !node.is_kept {
                continue;
            }
            let is_first_child = last_parent.replace(node.parent) != Some(node.parent);
            let mut key = 0;
            let mut childrens_key_origin = 0;
            if let Some(contexts) = &mut contexts {
                if is_first_child {
                    let (len, next) = contexts.key_origins.read_padded(1)?;
                    key_origin = *next[..len].first().ok_or_else(|| self.bounded.damaged())?;
                }
                let suffix = key_origin + u64::from(node.key);
                let new_key = contexts.kept.count_between(key_origin, suffix);
                let least_key = if is_first_child { 0 } else { last_key + 1 };
                let possible_keys = least_key..model.root().children.len;
                let new_key = new_key.filter(|key| possible_keys.contains(key));
                key = new_key.ok_or_else(|| self.bounded.damaged())?;
                last_key = key;
                if continuations.children > 0 {
                    childrens_key_origin =
                        model.context(ngram_length - 1, Node(suffix)).children.first.0;
                }
            } else if number < model.root().children.end().0 {
                self.root.add(node.count, node.adjusted, true);
            }
            if continuations.children > 0 {
                key_origins.push(childrens_key_origin)?;
            }
            let OldNode { count, adjusted, .. } = node;
            encoder.extend([NodeData { key, is_first_child, count, adjusted, continuations }])?;
        }

        let adjusted_kind = if is_top { CountKind::Raw } else { CountKind::Adjusted };
        let counts = LevelCounts {
            nodes: kept.total,
            raw: model.count_of_counts(ngram_length, CountKind::Raw),
            adjusted: model.count_of_counts(ngram_length, adjusted_kind),
        };
        let parts = vec![encoder.finish()?];
        EncodedLevel { ngram_order: ngram_length, counts, parts }.write(self.settings, output)?;
        Ok(Contexts { kept, key_origins: key_origins.finish()? })
    }

    /// Reads the children of `node`, which is number `at` among the n-grams of `ngram_length` tokens.
    fn continuations(
        &self,
        ngram_length: usize,
        at: Node,
        node: &OldNode,
        children: &mut NodeReader<'_>,
    ) -> Result<Continuations> {
        let mut continuations = Continuations::default();
        let mut total = 0;
        for _ in 0..node.children {
            let child = children.next().ok_or_else(|| self.bounded.damaged())?;
            continuations.add(child.count, child.adjusted, child.is_kept);
            total += child.count;
        }
        if continuations.children > 0 {
            // The total includes the children that the old model has already dropped.
            let model = self.bounded.model;
            let context = model.context(ngram_length, at);
            continuations.adjusted_total = match ngram_length + 1 == self.settings.order.get() {
                true => node.count,
                false => model.child_counts(ngram_length, context, CountKind::Adjusted).total,
            };
        }
        if total > node.count || continuations.adjusted_total > node.count {
            return Err(self.bounded.damaged());
        }
        Ok(continuations)
    }
}

/// A node of the old model.
#[derive(Clone, Copy)]
struct OldNode {
    key: u32,
    parent: Node,
    children: u32,
    count: u64,
    /// As the new model has it: at its top level, the count.
    adjusted: u64,
    is_kept: bool,
}

/// Reads a whole level of the old model in order.
struct NodeReader<'m> {
    model: &'m Model,
    ngram_length: usize,
    raw: LevelDecoder<'m>,
    /// `None` at the top level of the new model.
    adjusted: Option<LevelDecoder<'m>>,
    prune_threshold: u64,
    spared: Spared,
    /// What is left of the current block, the next node last.
    block: Vec<OldNode>,
}

impl<'m> NodeReader<'m> {
    fn new(
        model: &'m Model,
        ngram_length: usize,
        settings: &Settings,
        spared: Spared,
    ) -> NodeReader<'m> {
        let decode = |kind| model.decode(ngram_length, Node(0)..Node(u64::MAX), kind);
        NodeReader {
            model,
            ngram_length,
            spared,
            raw: decode(CountKind::Raw),
            adjusted: (ngram_length < settings.order.get()).then(|| decode(CountKind::Adjusted)),
            prune_threshold: settings.threshold(ngram_length),
            block: Vec::with_capacity(BLOCK_NODES),
        }
    }

    /// `None` after the last node, or at one whose counts are impossible.
    fn next(&mut self) -> Option<OldNode> {
        if self.block.is_empty() {
            let raw = self.raw.next_nodes()?;
            let adjusted = match &mut self.adjusted {
                Some(decoder) => decoder.next_nodes()?.counts,
                None => raw.counts,
            };
            self.block.extend((0..raw.keys.len()).rev().map(|index| OldNode {
                key: raw.keys[index],
                parent: raw.parents[index],
                children: raw.child_counts[index],
                count: raw.counts[index],
                adjusted: adjusted[index],
                is_kept: raw.counts[index] > self.prune_threshold
                    || self.spared.covers(self.model, self.ngram_length, raw.parents[index]),
            }));
        }
        self.block.pop().filter(|node| (1..=node.count).contains(&node.adjusted))
    }
}

/// Which nodes of a level are kept: a bitmap with ranks.
struct KeptNodes {
    groups: Buffer<KeptGroup>,
    total: u64,
}

/// 64 neighbouring nodes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct KeptGroup {
    kept_before: u64,
    bits: u64,
}

impl KeptNodes {
    fn bytes(nodes: u64) -> u64 {
        nodes.div_ceil(64) * size_of::<KeptGroup>() as u64
    }

    fn new(nodes: u64) -> Result<KeptNodes> {
        Ok(KeptNodes { groups: Buffer::zeroed(nodes.div_ceil(64) as usize)?, total: 0 })
    }

    /// Takes the nodes in order.
    fn push(&mut self, node: u64, is_kept: bool) {
        let group = &mut self.groups[(node / 64) as usize];
        if node.is_multiple_of(64) {
            group.kept_before = self.total;
        }
        group.bits |= u64::from(is_kept) << (node % 64);
        self.total += u64::from(is_kept);
    }

    /// The kept nodes from `start` up to `end`. `None` unless `end` itself is kept, as the suffix of
    /// a kept n-gram is in any sound model.
    fn count_between(&self, start: u64, end: u64) -> Option<u32> {
        let group_of = |node: u64| self.groups.get((node / 64) as usize);
        let kept_before = |node: u64| {
            let group = group_of(node)?;
            Some(
                group.kept_before + u64::from((group.bits & ((1 << (node % 64)) - 1)).count_ones()),
            )
        };
        let is_kept = group_of(end)?.bits >> (end % 64) & 1 == 1;
        is_kept.then_some((kept_before(end)? - kept_before(start)?) as u32)
    }
}
