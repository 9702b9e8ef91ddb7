//! From a model's file to plain arrays.

use std::collections::HashSet;

use ngram_core::raw::{Blend, CountKind, Node};
use ngram_core::{
    Estimator, LanguageModel, Lexicon, Model, ModelFile, Observer, Smoothing, WordId,
};

use super::{PlainLevel, PlainModel, too_many_ngrams};
use crate::StoredModel;
use crate::error::Result;
use crate::values::{LOG10_NEVER, Values, to_log10};

impl PlainModel {
    pub(crate) fn of_stored(model: &StoredModel, observer: &dyn Observer) -> Result<PlainModel> {
        let file = model.file();
        file.verify()?;
        let values = (0..file.levels()[0].len()).map(|node| model.values(1, Node(node))).collect();
        let mut plain = PlainModel::of_unigrams(model, file, values)?;
        for length in 2..=file.order().get() {
            let values_of = |child: DecodedChild| model.values(length, child.node);
            plain.decode_level(file, CountKind::Raw, |key| key, values_of, observer)?;
        }
        Ok(plain)
    }

    /// The Kneser-Ney model of `model`.
    pub(crate) fn of_counts(model: &Model, observer: &dyn Observer) -> Result<PlainModel> {
        model.verify()?;
        let estimator = Estimator::new(model, Smoothing::KneserNey, None, None)?;
        // The words of a fixed vocabulary that the corpus lacks move to before the unknown word.
        let new_id = |id: u32| match WordId(id) {
            id if id > model.start() => id.0 - 2,
            id if id >= model.unknown() => id.0 + model.extra_words(),
            id => id.0,
        };
        let mut lower = vec![0.0; new_id(model.start().0) as usize + 1];
        for id in model.predicted_ids() {
            lower[new_id(id.0) as usize] = estimator.step(&estimator.empty(), id).0.probability();
        }
        let values_of = |probability: f64| Values {
            log10_probability: to_log10(probability).clamp(LOG10_NEVER, 0.0),
            log10_backoff: 0.0,
        };
        let mut plain =
            PlainModel::of_unigrams(model, model, lower.iter().copied().map(values_of).collect())?;

        for length in 1..model.order().get() {
            let mut probabilities = Vec::with_capacity(model.levels()[length].len() as usize);
            let mut backoffs = vec![0.0; lower.len()];
            let mut context = (None, Blend::CHILDLESS);
            let values_of_child = |child: DecodedChild| {
                if context.0 != Some(child.parent) {
                    let blend =
                        estimator.blend(length, model.context(length, child.file_parent), false);
                    context = (Some(child.parent), blend);
                    backoffs[child.parent] = to_log10(blend.backoff);
                }
                let probability =
                    estimator.interpolate(length, &context.1, child.count, lower[child.suffix]);
                probabilities.push(probability);
                values_of(probability)
            };
            let unigram = |node: u32| new_id(model.unigram_id(Node(node.into())).0);
            plain.decode_level(
                model,
                estimator.counts(length),
                unigram,
                values_of_child,
                observer,
            )?;
            for (values, backoff) in plain.levels[length - 1].values.iter_mut().zip(backoffs) {
                values.log10_backoff = backoff;
            }
            lower = probabilities;
        }
        Ok(plain)
    }

    fn of_unigrams(
        lexicon: &impl Lexicon,
        file: &ModelFile,
        values: Vec<Values>,
    ) -> Result<PlainModel> {
        let ids = lexicon.predicted_ids().filter(|&id| lexicon.is_word(id));
        let words: Vec<Box<str>> = ids.map(|id| lexicon.word(id).into()).collect();
        // Mixing lines the parts up by their words, so no two ids may have one spelling.
        if words.iter().collect::<HashSet<_>>().len() < words.len() {
            return Err(file.damaged("vocabulary").into());
        }
        Ok(PlainModel { words, levels: vec![PlainLevel { values, ..PlainLevel::default() }] })
    }

    /// Adds the next level of `file`. `unigram` gives the id here of a node of its first level.
    fn decode_level(
        &mut self,
        file: &ModelFile,
        kind: CountKind,
        unigram: impl Fn(u32) -> u32,
        mut values_of: impl FnMut(DecodedChild) -> Values,
        observer: &dyn Observer,
    ) -> Result<()> {
        let length = self.levels.len() + 1;
        let below = &self.levels[length - 2];
        let len = file.levels()[length - 1].len();
        u32::try_from(len).map_err(|_| too_many_ngrams())?;
        let mut level = PlainLevel::default();
        level.values.reserve_exact(len as usize);
        level.suffixes.reserve_exact(len as usize);
        level.family_ends.reserve_exact(below.values.len());
        let in_level_below = |node: u32| if length == 2 { unigram(node) } else { node };
        let damaged = || file.damaged(&format!("{length}-grams"));

        let mut decoder = file.decode(length, Node(0)..Node(len), kind);
        while let Some(nodes) = decoder.next_nodes() {
            if nodes.first.0.is_multiple_of(1 << 16) {
                observer.check()?;
            }
            for (index, (&key, &file_parent)) in nodes.keys.iter().zip(nodes.parents).enumerate() {
                let parent = in_level_below(file_parent.0 as u32) as usize;
                if !(level.family_ends.len()..below.values.len()).contains(&parent) {
                    return Err(damaged().into());
                }
                let is_first_child = level.family_ends.len() < parent || level.values.is_empty();
                level.family_ends.resize(parent, level.values.len() as u32);
                let siblings = below
                    .suffixes
                    .get(parent)
                    .map_or(0..below.values.len(), |&suffix| below.family(suffix as usize));
                let suffix = siblings.start + in_level_below(key) as usize;
                let is_in_order = is_first_child || level.suffixes.last() < Some(&(suffix as u32));
                if suffix >= siblings.end || !is_in_order {
                    return Err(damaged().into());
                }
                let node = Node(nodes.first.0 + index as u64);
                level.suffixes.push(suffix as u32);
                level.values.push(values_of(DecodedChild {
                    node,
                    count: nodes.counts[index],
                    file_parent,
                    parent,
                    suffix,
                }));
            }
        }
        level.family_ends.resize(below.values.len(), level.values.len() as u32);
        self.levels.push(level);
        file.check()?;
        file.release_pages();
        Ok(())
    }
}

struct DecodedChild {
    node: Node,
    count: u64,
    /// Its context, as the file numbers it and as the arrays do.
    file_parent: Node,
    parent: usize,
    suffix: usize,
}
