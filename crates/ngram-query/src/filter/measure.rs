//! The three measures of a row.

use std::f64::consts::LOG2_10;

use ngram_backoff::{AnyLanguageModel, AnyModel, AnyScratch};
use ngram_core::text::option_name::{option, option_with};
use ngram_core::text::{TextRules, Tokens};
use ngram_core::{LanguageModel, Lexicon, Model, Order, Smoothing, SmoothingOptions};
use ngram_input::{Record, Tally};

use super::FilterOptions;
use crate::copied::{RowMatcher, matching_estimator};
use crate::rows::records::RowScorer;
use crate::{Error, Evaluation};

pub(super) enum Measure {
    Perplexity(Box<AnyLanguageModel>),
    /// The model, and the one that it is measured against.
    CrossEntropyDifference(Box<[AnyLanguageModel; 2]>),
    CopiedShare(Model, Order),
}

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Scratch {
    scorers: [RowScorer<AnyScratch>; 2],
    matcher: RowMatcher,
}

impl Measure {
    pub fn new(model: &AnyModel, options: &FilterOptions) -> Result<Measure, Error> {
        if let Some(length) = options.copied {
            let counts = model.counts("a check for copies")?;
            matching_estimator(counts, Some(length), "copied")?;
            return Ok(Measure::CopiedShare(counts.clone(), length));
        }
        let Some(against) = &options.against else {
            return Ok(Measure::Perplexity(Box::new(probabilities(model, &options.smoothing)?)));
        };
        check_comparable(model.text_rules(), against.text_rules())?;
        // With a floor each, an unknown word would be likelier under the smaller vocabulary.
        let mut shared = options.smoothing.clone();
        shared.vocab_size = shared.vocab_size.or_else(|| joint_vocabulary_size(model, against));
        let own = SmoothingOptions::from(Smoothing::KneserNey);
        let has_counts = model.as_counts().or(against.as_counts()).is_some();
        let with_floor = |one: &AnyModel| {
            probabilities(one, if one.as_counts().is_none() && has_counts { &own } else { &shared })
        };
        Ok(Measure::CrossEntropyDifference(Box::new([with_floor(model)?, with_floor(against)?])))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Measure::Perplexity(_) => "perplexity",
            Measure::CrossEntropyDifference(_) => "cross-entropy difference",
            Measure::CopiedShare(..) => "copied share",
        }
    }

    pub fn text_rules(&self) -> &TextRules {
        match self {
            Measure::Perplexity(model) => model.text_rules(),
            Measure::CrossEntropyDifference(models) => models[0].text_rules(),
            Measure::CopiedShare(model, _) => model.text_rules(),
        }
    }

    /// The measure of each record that `read` passes on; `None` for one without a token.
    pub fn of_records(
        &self,
        scratch: &mut Scratch,
        read: impl FnOnce(&mut dyn FnMut(&Record<'_>)) -> Result<Tally, Error>,
    ) -> Result<(Vec<Option<f64>>, Tally), Error> {
        let [scorer, other_scorer] = &mut scratch.scorers;
        let has_token = |row: &Evaluation| row.tokens > 1;
        match self {
            Measure::Perplexity(model) => {
                let mut rows = scorer.begin(&**model);
                let tally = read(&mut |record| rows.push(record))?;
                let measures =
                    rows.finish().into_iter().map(|row| has_token(&row).then_some(row.perplexity));
                let measures = measures.collect();
                model.check()?;
                Ok((measures, tally))
            }
            Measure::CrossEntropyDifference(models) => {
                let mut rows = scorer.begin(&models[0]);
                let mut other_rows = other_scorer.begin(&models[1]);
                let tally = read(&mut |record| {
                    rows.push(record);
                    other_rows.push(record);
                })?;
                let bits = |row: Evaluation| -row.log10_probability * LOG2_10 / row.tokens as f64;
                let measures =
                    rows.finish().into_iter().zip(other_rows.finish()).map(|(row, other)| {
                        // A row that is impossible under both models is as bad as can be.
                        has_token(&row).then(|| (bits(row) - bits(other)).min(f64::INFINITY))
                    });
                let measures = measures.collect();
                models.iter().try_for_each(Lexicon::check)?;
                Ok((measures, tally))
            }
            Measure::CopiedShare(model, length) => {
                let estimator = matching_estimator(model, Some(*length), "copied")?;
                let (counts, tally) = scratch.matcher.count(&estimator, read);
                model.check()?;
                Ok((counts.iter().map(|count| count.share()).collect(), tally?))
            }
        }
    }
}

/// Bits a character, bits a subword and bits a word have no meaningful difference.
fn check_comparable(first: &TextRules, second: &TextRules) -> Result<(), Error> {
    let [first, second] = [first, second].map(|rules| match rules.settings().tokens {
        _ if rules.has_subwords() => "subwords",
        Tokens::Chars => "characters",
        _ => "words",
    });
    if first == second {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "{} compares bits a token, but one model's tokens are {first} and the other's {second}: \
         build both with the same tokenizer",
        option("against")
    )))
}

fn probabilities(model: &AnyModel, options: &SmoothingOptions) -> Result<AnyLanguageModel, Error> {
    let model = model.language_model(options)?;
    if !model.gives_probabilities() {
        return Err(Error::Usage(format!(
            "{} gives no probabilities, so a row has no perplexity: choose another method",
            option_with("smoothing", options.smoothing)
        )));
    }
    Ok(model)
}

/// The words that either model has, the end marker and the unknown word. `None` if neither is a
/// model of counts: the others have no floor to set.
fn joint_vocabulary_size(first: &AnyModel, second: &AnyModel) -> Option<u64> {
    let (counts, other) = match first.as_counts() {
        Some(counts) => (counts, second),
        None => (second.as_counts()?, first),
    };
    let words = counts.predicted_ids().filter(|&id| counts.is_word(id));
    let only_in_counts = words.filter(|&id| other.id(counts.word(id)) == other.unknown());
    Some((other.predicted_ids().count() + only_in_counts.count()) as u64)
}
