//! Scoring the units of a text, or its files. Either may run over many passages.

use ngram_core::text::Joiner;
use ngram_core::{LanguageModel, WordId};

use super::{Batch, Deliver, Per, Row};
use crate::likelihood::{Adder, Sums};
use crate::places::{Mark, Place};
use crate::stream::{Passage, stream_with_marks};
use crate::{Error, Input, Run};

pub(super) fn score_units<M: LanguageModel>(
    model: &M,
    input: Input,
    per: Per,
    run: Run<'_>,
    deliver: &mut Deliver<'_>,
) -> Result<(), Error> {
    let work = |scratch: &mut M::Scratch, passage: Passage| {
        let mut adder = Adder::new(model);
        let mut sums = Vec::new();
        passage.score(scratch, model, |id, score| {
            adder.add(id, score);
            if id == WordId::END {
                sums.push(adder.take());
            }
        });
        sums.push(adder.take());
        (passage, sums)
    };
    let mut rows = Collector {
        model,
        per,
        place: Place::default(),
        batch: Batch::default(),
        sums: Sums::default(),
        line: None,
        text: String::new(),
        joiner: Joiner::new(model.text_rules()),
    };
    let outcome = stream_with_marks(model, input, run, work, |(passage, sums)| {
        rows.add(&passage, &sums);
        deliver(&std::mem::take(&mut rows.batch))
    });
    let has_file_left = per == Per::File && rows.place.origin.is_some();
    match outcome {
        Ok(()) | Err(Error::NoTokens) if has_file_left => {
            rows.end_row();
            deliver(&rows.batch)
        }
        outcome => outcome,
    }
}

/// Puts the passages together, in order.
struct Collector<'m, M> {
    model: &'m M,
    per: Per,
    place: Place,
    batch: Batch,
    /// Of the open row. Its line is `None` until it has a token.
    sums: Sums,
    line: Option<u64>,
    text: String,
    joiner: Joiner,
}

impl<M: LanguageModel> Collector<'_, M> {
    /// `sums` has an item for each unit that ends in `passage`, and one for what follows the last.
    fn add(&mut self, passage: &Passage, sums: &[Sums]) {
        let mut marks = passage.marks.iter();
        let mut tokens = passage.tokens(self.model);
        for (ids, &sums) in passage.own().split_inclusive(|&id| id == WordId::END).zip(sums) {
            if ids != [WordId::END] {
                self.follow_to_tokens(&mut marks);
            }
            self.sums += sums;
            if self.per == Per::Sentence {
                for (_, token) in tokens.by_ref().take(ids.len()).filter(|at| !at.1.is_empty()) {
                    self.joiner.push(token, &mut self.text);
                }
                if ids.last() == Some(&WordId::END) {
                    self.end_row();
                }
            }
        }
        self.follow_to_tokens(&mut marks);
    }

    /// Follows `marks` up to the next that stands for tokens, or to their end.
    fn follow_to_tokens<'a>(&mut self, marks: &mut impl Iterator<Item = &'a Mark>) {
        for mark in marks {
            if self.per == Per::File && self.place.is_left_by(mark) {
                self.end_row();
            }
            let line = self.place.advance(mark);
            if let Mark::Tokens(_) = mark {
                self.line.get_or_insert(line);
                return;
            }
        }
    }

    fn end_row(&mut self) {
        let Some(origin) = &self.place.origin else { return };
        let model = self.model;
        let line = self.line.take();
        let sums = match line {
            Some(_) => std::mem::take(&mut self.sums),
            None => Sums::of_known(model.step(&model.begin(), WordId::END).0),
        };
        let line = line.filter(|_| self.per == Per::Sentence).unwrap_or(1);
        let place = self.batch.place(&self.text, origin, line);
        self.batch.rows.push(Row { evaluation: Some(sums.evaluation(model)), place });
        self.text.clear();
        self.joiner = Joiner::new(model.text_rules());
    }
}
