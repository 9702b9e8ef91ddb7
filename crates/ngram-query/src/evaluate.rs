//! The perplexity of a text, and of each of its units.

use std::io;

use ngram_core::text::Joiner;
use ngram_core::{Estimator, Scorer, WordId};
use serde::Serialize;

use crate::likelihood::{Adder, Sums};
use crate::stream::{Passage, stream};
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
    let work = |scorer: &mut Scorer, passage: Passage| {
        let mut adder = Adder::new(model.vocabulary());
        passage.score(scorer, estimator, |id, score, _| adder.add(id, score.probability));
        adder.take()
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
    let work = |scorer: &mut Scorer, passage: Passage| {
        let (mut adder, mut ended) = (Adder::new(vocabulary), Vec::new());
        passage.score(scorer, estimator, |id, score, _| {
            adder.add(id, score.probability);
            if id == WordId::END {
                ended.push(adder.take());
            }
        });
        (ended, adder.take(), passage)
    };
    let (mut sums, mut text, mut joiner) = (Sums::default(), String::new(), Joiner::new(settings));
    stream(model, input, run, work, |(ended, open, passage)| {
        let mut ended = ended.into_iter();
        for (id, token) in passage.tokens(vocabulary) {
            if id == WordId::END {
                sums += ended.next().expect("each end marker has its sums");
                each(UnitScore { evaluation: sums.evaluation(), text: &text })
                    .map_err(Error::Output)?;
                (sums, joiner) = (Sums::default(), Joiner::new(settings));
                text.clear();
            } else if !token.is_empty() {
                joiner.push(token, &mut text);
            }
        }
        sums += open;
        Ok(())
    })
}
