//! The first order of scoring, which depends on a word alone, and a table of it for frequent words.

use std::hint::select_unpredictable;

use super::tokens::Tokens;
use crate::raw::cpu::{accelerated, prefetch};
use crate::raw::{Buffer, Children, LANES, Lanes, Node};
use crate::{Estimator, WordId};

/// The table has an eighth of the ids, within these bounds. Those words make up most of a text.
const FEWEST_IDS: u32 = 1 << 13;
const MOST_IDS: u32 = 1 << 16;

/// What scoring needs of one word, in one cache line. A pair is for a context shorter than the
/// history, then for a full one.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Unigram {
    /// After the empty context.
    pub(super) probabilities: [f64; 2],
    /// The [`scale`](crate::raw::Blend::scale) and [`carry`](crate::raw::Blend::carry) of the word as a context.
    pub(super) steps: [[f64; 2]; 2],
    first_child: u64,
    /// None at order 1.
    children: u32,
    /// [`MISSING`] if the model lacks the word.
    node: u32,
}

const MISSING: u32 = u32::MAX;

impl Unigram {
    /// No word. As a context, it carries everything.
    pub(super) const NONE: Unigram = Unigram {
        probabilities: [0.0; 2],
        steps: [[0.0, 1.0]; 2],
        first_child: 0,
        children: 0,
        node: MISSING,
    };

    #[inline(always)]
    pub(super) fn children(&self) -> Children {
        Children { first: Node(self.first_child), len: self.children }
    }

    #[inline(always)]
    pub(super) fn node(&self) -> Option<Node> {
        (self.node != MISSING).then_some(Node(self.node.into()))
    }

    /// Its node, if it has a continuation.
    #[inline(always)]
    pub(super) fn context(&self) -> Option<Node> {
        (self.children > 0).then_some(Node(self.node.into()))
    }

    /// Reads the unigrams of up to [`LANES`] `ids` from the model, each into the next of `out`.
    fn read(estimator: &Estimator<'_>, ids: &[WordId], out: &mut [Unigram]) {
        accelerated(
            #[inline(always)]
            || Unigram::read_inline(estimator, ids, out),
        );
    }

    #[inline(always)]
    fn read_inline(estimator: &Estimator<'_>, ids: &[WordId], out: &mut [Unigram]) {
        let (model, level) = (estimator.model(), &estimator.model().levels()[0]);
        let (nodes, mut entries) = (ids.iter().map(|&id| model.unigram(id)), Lanes::new());
        for node in nodes.clone() {
            level.prefetch_counts(node.unwrap_or_default());
        }
        level.entries(nodes.clone().map(Option::unwrap_or_default), &mut entries);
        let root = |is_full| estimator.blend(0, model.root(), is_full);
        let (roots, out) = ([root(false), root(true)], &mut out[..entries.len()]);
        let floors = roots.map(|root| root.carry * estimator.floor());
        for ((unigram, entry), node) in out.iter_mut().zip(&entries).zip(nodes) {
            *unigram = Unigram { probabilities: floors, ..Unigram::NONE };
            let Some(node) = node else { continue };
            let count = entry.count(estimator.counts(0));
            for (probability, root) in unigram.probabilities.iter_mut().zip(&roots) {
                *probability += estimator.mass(0, root, count);
            }
            unigram.node = node.0 as u32;
            if estimator.order().get() > 1 {
                let Children { first, len } = entry.children();
                (unigram.first_child, unigram.children) = (first.0, len);
            }
        }
        if estimator.order().get() == 1 {
            return;
        }
        estimator.prefetch_children(1, out.iter().map(Unigram::children));
        for (unigram, entry) in out.iter_mut().zip(&entries).filter(|own| own.0.children > 0) {
            let children = unigram.children();
            let counts = estimator.context_counts(1, entry, children);
            for (step, is_full) in unigram.steps.iter_mut().zip([false, true]) {
                let blend = estimator.blend_from(1, children.len, counts, is_full);
                *step = [blend.scale, blend.carry];
            }
        }
    }
}

/// The unigrams of the last two ids, which are the unknown word and the start marker, and then of the
/// first, which are the most frequent.
pub(super) struct Unigrams(Buffer<Unigram>);

impl Unigrams {
    /// The table of `estimator`. It is empty until `tokens` more have paid for it.
    #[inline]
    fn earn<'a>(estimator: &'a Estimator<'_>, tokens: usize) -> &'a [Unigram] {
        let earned = &estimator.earnings.unigrams;
        let ids = estimator.model().vocabulary().start().0 + 1;
        let len = (ids / 8).clamp(FEWEST_IDS, MOST_IDS).min(ids);
        let earn = || earned.earn(tokens as u64, len.into(), || Unigrams::new(estimator, len));
        earned.get().or_else(earn).map_or(&[], |table| &table.0)
    }

    fn new(estimator: &Estimator<'_>, len: u32) -> Option<Unigrams> {
        let vocabulary = estimator.model().vocabulary();
        let last = [vocabulary.unknown(), vocabulary.start()];
        let ids: Vec<WordId> = last.into_iter().chain((0..len - 2).map(WordId)).collect();
        let mut table = Buffer::resident(ids.len()).ok()?;
        for (ids, out) in ids.chunks(LANES).zip(table.chunks_mut(LANES)) {
            Unigram::read(estimator, ids, out);
        }
        Some(Unigrams(table))
    }

    /// Puts the unigram of each of up to [`LANES`] `ids` in `out`. Those that the table lacks are read
    /// into `spare`.
    #[inline]
    pub(super) fn gather<'a>(
        estimator: &'a Estimator<'_>,
        ids: &[WordId],
        spare: &'a mut [Unigram; LANES],
        out: &mut Lanes<&'a Unigram>,
    ) {
        let table = Unigrams::earn(estimator, ids.len());
        let (unknown, mut rare) = (estimator.model().vocabulary().unknown(), Tokens::NONE);
        out.extend(ids.iter().enumerate().map(|(index, id)| {
            let among_last = id.0.wrapping_sub(unknown.0) as usize;
            let tabled =
                table.get(select_unpredictable(among_last < 2, among_last, id.0 as usize + 2));
            rare.push_if(index, tabled.is_none());
            let unigram = tabled.unwrap_or(&Unigram::NONE);
            prefetch(unigram);
            unigram
        }));
        if rare.len > 0 {
            let mut rare_ids = Lanes::new();
            rare_ids.extend(rare.iter().map(|index| ids[index]));
            Unigram::read(estimator, &rare_ids, spare);
            rare.iter().zip(&*spare).for_each(|(index, read)| out[index] = read);
        }
    }
}
