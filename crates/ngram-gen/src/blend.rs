//! Drawing from a *blend*, a mixture of several models, without smoothing.
//!
//! In a plain mixture, a model that has never seen the context would keep its full weight, and
//! offer words with no regard to the text. So only the models with the longest context share a
//! draw. The text passes from one to another at phrases that both have.

use ngram_backoff::AnyLanguageModel;
use ngram_core::{LanguageModel, Lexicon, Smoothing, WordId};

use crate::plan::Plan;
use crate::sample_builder::SampleBuilder;

/// Whether the model is a blend that draws by this module's rule. With a smoothing method, or with
/// no counts among its parts, a blend is the plain mixture.
pub(crate) fn shares_by_context(plan: &Plan) -> bool {
    plan.model.mixture().is_some()
        && !plan.corpora.is_empty()
        && plan.options.smoothing.unwrap_or_default() == Smoothing::Fallback
}

/// The one part that draws the next token, while a unit of new text is opening.
///
/// New text is found sooner in a larger corpus. If each attempt chose again, that corpus would open
/// more than its share of the samples.
pub(crate) fn opener(plan: &Plan, builder: &SampleBuilder) -> Option<usize> {
    let weights = plan.model.mixture()?.weights();
    let is_opening = !builder.is_unit_prompted
        && builder.unit_generated < builder.longest_context.max(1) as u64
        && !plan.has_phrase();
    if !(plan.wants_new_text && is_opening) {
        return None;
    }
    let mut target = builder.unit_fraction();
    weights.iter().position(|weight| {
        target -= weight;
        target < 0.0
    })
}

/// Lists, in order of id, the distribution of `blend` after `history`; or that of the part `only`.
pub(crate) fn distribution(
    blend: &AnyLanguageModel,
    history: &[WordId],
    only: Option<usize>,
    out: &mut Vec<(WordId, f64)>,
) {
    out.clear();
    let Some(mixture) = blend.mixture() else { return };
    let parts = blend.parts();
    let weights = mixture.weights();
    let drawing = (0..parts.len()).filter(|&index| only.is_none_or(|only| only == index));
    // Beyond the lowest order, the model of the highest would always know the most.
    let compared = drawing.clone().map(|index| parts[index].order().get() - 1).min().unwrap_or(0);
    let follow = |index: usize| {
        let mut state = parts[index].empty();
        let mut known = 0;
        for &id in history {
            let id =
                if id == blend.start() { parts[index].start() } else { mixture.to_part(index, id) };
            let (score, next) = parts[index].step(&state, id);
            known = compared.min(score.matched.into());
            state = next;
        }
        (index, known, state)
    };
    let followed: Vec<_> = drawing.map(follow).collect();
    let longest = followed.iter().map(|&(_, known, _)| known).max();

    let mut listed = Vec::new();
    for (index, _, state) in followed.iter().filter(|&&(_, known, _)| Some(known) == longest) {
        parts[*index].distribution(state, &mut listed);
        out.extend(listed.iter().map(|&(id, probability)| {
            (mixture.from_part(*index, id), weights[*index] * probability)
        }));
    }
    out.sort_by_key(|&(id, _)| id);
    out.dedup_by(|later, kept| {
        let is_same = later.0 == kept.0;
        kept.1 += if is_same { later.1 } else { 0.0 };
        is_same
    });
}
