//! The perplexity of a text, and of each of its units.

use std::io;

use ngram_core::text::Joiner;
use ngram_core::{Estimator, Model, Scorer, WordId};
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
        passage.score(scorer, estimator, |id, score| adder.add(id, score.probability()));
        adder.take()
    };
    stream(estimator, input, run, work, |sums| {
        total += sums;
        Ok(())
    })?;
    Ok(total.evaluation())
}

/// Scores a text and passes its units to `each`, in order. A long unit's text is held whole.
pub fn score_units(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
    mut each: impl FnMut(UnitScore<'_>) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let model = estimator.model();
    let (vocabulary, settings) = (model.vocabulary(), &model.settings().text);
    let work = |scorer: &mut Scorer, passage: Passage| {
        let (mut adder, mut ended) = (Adder::new(vocabulary), Vec::new());
        passage.score(scorer, estimator, |id, score| {
            adder.add(id, score.probability());
            if id == WordId::END {
                ended.push(adder.take());
            }
        });
        (ended, adder.take(), Texts::of(&passage, model))
    };
    let (mut sums, mut text, mut joiner) = (Sums::default(), String::new(), Joiner::new(settings));
    stream(estimator, input, run, work, |(ended, open, texts)| {
        let mut send = |sums: Sums, text: &str| {
            each(UnitScore { evaluation: sums.evaluation(), text }).map_err(Error::Output)
        };
        texts.head.split_terminator('\n').for_each(|token| joiner.push(token, &mut text));
        if let Some((&first, whole)) = ended.split_first() {
            sums += first;
            send(sums, &text)?;
            for (&sums, text) in whole.iter().zip(texts.whole.split('\n')) {
                send(sums, text)?;
            }
            (sums, joiner) = (Sums::default(), Joiner::new(settings));
            text.clear();
            texts.tail.split_terminator('\n').for_each(|token| joiner.push(token, &mut text));
        }
        sums += open;
        Ok(())
    })
}

/// The text of a passage, in pieces that each end with a line feed. No token holds one.
struct Texts {
    /// The tokens before the first end marker, and after the last. Other passages may join them.
    head: String,
    tail: String,
    /// The units between, each joined.
    whole: String,
}

impl Texts {
    fn of(passage: &Passage, model: &Model) -> Texts {
        let (ids, settings) = (passage.own(), &model.settings().text);
        let is_end = |&id: &WordId| id == WordId::END;
        let head = ids.iter().position(is_end).map_or(ids.len(), |end| end + 1);
        let whole = ids[head..].iter().rposition(is_end).map_or(0, |end| end + 1);
        let mut tokens = passage.tokens(model.vocabulary());
        let head = tokens.by_ref().take(head).flat_map(line).collect();
        let (mut units, mut joiner) = (String::with_capacity(8 * whole), Joiner::new(settings));
        for (id, token) in tokens.by_ref().take(whole) {
            if id == WordId::END {
                units.push('\n');
                joiner = Joiner::new(settings);
            } else if !token.is_empty() {
                joiner.push(token, &mut units);
            }
        }
        Texts { head, whole: units, tail: tokens.flat_map(line).collect() }
    }
}

/// A token on a line of its own, or nothing for a marker.
fn line((_, token): (WordId, &str)) -> [&str; 2] {
    [token, if token.is_empty() { "" } else { "\n" }]
}
