//! How well a smaller model predicts the text that the whole model would write.

use ngram_core::Observer;

use super::PlainModel;
use super::frequencies::Frequencies;
use crate::error::{Error, Result};

/// The cross-entropy of each of `smaller`, which are pruned from `whole`.
pub(crate) fn cross_entropies(
    mut whole: PlainModel,
    smaller: impl Iterator<Item = Result<PlainModel>>,
    observer: &dyn Observer,
) -> Result<Vec<f64>> {
    whole.fill_blanks();
    whole.normalize();
    let frequencies = whole.frequencies(observer)?;
    let of_one = |mut smaller: PlainModel| {
        smaller.fill_blanks();
        let unrelated =
            || Error::invalid_option("smaller", "has a model that is not part of the whole");
        whole.cross_entropy(&frequencies, &smaller).ok_or_else(unrelated)
    };
    smaller.map(|smaller| of_one(smaller?)).collect()
}

impl PlainModel {
    /// The cross-entropy of `smaller` in base 10, on a text with this model's `frequencies`. `None`
    /// unless it has the same words, and no n-gram that this model lacks.
    ///
    /// A token's score is that of its unigram, plus the back-off weight of each of its contexts, plus
    /// what each of its longer n-grams gains over backing off. So the mean is a sum over the nodes.
    fn cross_entropy(&self, frequencies: &Frequencies, smaller: &PlainModel) -> Option<f64> {
        if smaller.words != self.words {
            return None;
        }
        let Frequencies { as_context, as_ngram } = frequencies;
        let unigrams = smaller.levels[0].values[..self.start()].iter().zip(&as_ngram[0]);
        let mut mean_log10: f64 = unigrams
            .map(|(values, frequency)| frequency * f64::from(values.log10_probability))
            .sum();
        // For each node of a level of the smaller model, this model's.
        let mut own_nodes: Vec<u32> = (0..self.unigram_count() as u32).collect();
        for (index, level) in smaller.levels.iter().enumerate().skip(1) {
            let own_level = self.levels.get(index)?;
            let below = &smaller.levels[index - 1].values;
            let mut own_children = Vec::with_capacity(level.values.len());
            for (parent, family) in level.families() {
                let own_parent = own_nodes[parent] as usize;
                let own_family = own_level.family(own_parent);
                let log10_backoff = below[parent].log10_backoff;
                mean_log10 += as_context[index - 1][own_parent] * f64::from(log10_backoff);
                for child in family {
                    let suffix = level.suffixes[child] as usize;
                    let own_suffixes = &own_level.suffixes[own_family.clone()];
                    let own =
                        own_family.start + own_suffixes.binary_search(&own_nodes[suffix]).ok()?;
                    let backed_off = below[suffix].log10_probability + log10_backoff;
                    let gain = level.values[child].log10_probability - backed_off;
                    mean_log10 += as_ngram[index][own] * f64::from(gain);
                    own_children.push(own as u32);
                }
            }
            own_nodes = own_children;
        }
        Some(-mean_log10)
    }
}
