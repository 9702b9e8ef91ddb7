//! The perplexity of a text, and of each of its units.

use std::io;

use ngram_core::text::Joiner;
use ngram_core::{Estimator, WordId};
use serde::Serialize;

use crate::likelihood::Sums;
use crate::stream::{Passage, Scores, stream};
use crate::{Error, Evaluation, Input, Run};

/// One unit of a text, scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct UnitScore<'a> {
    /// Its figures.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Its tokens, joined.
    pub text: &'a str,
}

/// Scores a text, streamed, on all threads. A text with no tokens is an error.
pub fn evaluate(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
) -> Result<Evaluation, Error> {
    let (model, mut total) = (estimator.model(), Sums::default());
    let work = |scores: &mut Scores, passage: Passage| {
        Sums::of(model.vocabulary(), passage.own(), scores.of_passage(estimator, &passage))
    };
    stream(model, input, run, work, |sums| {
        total += sums;
        Ok(())
    })?;
    Ok(total.evaluation())
}

/// Scores a text and passes its units to `each`, in order. One unit's text is held at a time.
pub fn score_units(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
    mut each: impl FnMut(UnitScore<'_>) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let model = estimator.model();
    let (vocabulary, settings) = (model.vocabulary(), model.settings().text);
    let work = |scores: &mut Scores, passage: Passage| {
        let mut rest = scores.of_passage(estimator, &passage);
        let parts = passage.own().split_inclusive(|&id| id == WordId::END).map(|ids| {
            let own;
            (own, rest) = rest.split_at(ids.len());
            (ids.len(), Sums::of(vocabulary, ids, own))
        });
        (parts.collect::<Vec<_>>(), passage)
    };
    let (mut sums, mut text, mut joiner) = (Sums::default(), String::new(), Joiner::new(settings));
    stream(model, input, run, work, |(parts, passage)| {
        let mut tokens = passage.tokens(vocabulary);
        for (length, part) in parts {
            sums += part;
            for (id, token) in tokens.by_ref().take(length) {
                if id == WordId::END {
                    let unit = UnitScore { evaluation: sums.evaluation(), text: &text };
                    each(unit).map_err(Error::Output)?;
                    (sums, joiner) = (Sums::default(), Joiner::new(settings));
                    text.clear();
                } else if !token.is_empty() {
                    joiner.push(token, &mut text);
                }
            }
        }
        Ok(())
    })
}
