//! The one list of sampling options. The command's flags and Python's keywords are derived from it.

use std::fmt::Display;

use ngram_core::{Order, Smoothing, SmoothingOptions};
use serde::{Deserialize, Deserializer};

use crate::Error;

/// How to sample. `docs/generation.md` describes each field. Lengths count the tokens after the
/// prompt, without markers.
///
/// Later releases may add fields, so a literal must end with `..Options::default()`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct Options {
    /// Every sample holds this phrase.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PHRASE", help_heading = "Content"))]
    pub include: Option<String>,
    /// Every sample ends with this phrase, closing punctuation aside.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PHRASE", help_heading = "Content"))]
    pub ends_with: Option<String>,
    /// No sample holds this phrase, in any letter case. Repeatable; @FILE reads a list.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PHRASE", help_heading = "Content"))]
    pub avoid: Vec<String>,
    /// No sample comes twice in one run.
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Content"))]
    pub unique: bool,
    /// Only samples whose quotes and brackets pair up. By default they do where they can.
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Content"))]
    pub balanced: bool,
    /// The plain draw, which at a high order mostly recites the corpus. By default text is new.
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Content"))]
    pub allow_copies: bool,
    /// Never more than K tokens in a row as in the corpus; K is below the model's order.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", help_heading = "Content"))]
    pub max_copy: Option<usize>,

    /// Exactly N tokens, going on across sentences. By default one sentence, line or document.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Length"))]
    pub length: Option<u64>,
    /// At least N tokens after the prompt.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Length"))]
    pub min_length: Option<u64>,
    /// Cut after N tokens. By default 1000, or 100 for a model of documents.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Length"))]
    pub max_length: Option<u64>,
    /// A whole sentence, line or document of at most N characters, prompt included.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Length"))]
    pub max_chars: Option<u64>,

    /// Use no n-gram longer than K; 1 is a bag of words. By default the model's order.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", help_heading = "Steering"))]
    #[serde(deserialize_with = "deserialize_order")]
    pub order: Option<Order>,
    /// Below 1 favours likely tokens, above 1 rare ones; 0 takes the likeliest. By default 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T", help_heading = "Steering"))]
    pub temperature: Option<f64>,
    /// Draw only from the K likeliest tokens.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", help_heading = "Steering"))]
    pub top_k: Option<u64>,
    /// Draw only from the fewest likeliest tokens that hold P of the probability.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", help_heading = "Steering"))]
    pub top_p: Option<f64>,
    /// Draw plainly from this method's probabilities: fallback, none, mix, kneser-ney, add-k,
    /// witten-bell or stupid-backoff.
    #[cfg_attr(feature = "cli", arg(long, value_name = "METHOD", help_heading = "Steering"))]
    pub smoothing: Option<Smoothing>,
    /// For mix: the weight of a uniform floor, then one for each order. By default equal.
    #[cfg_attr(feature = "cli", arg(long, value_name = "W0,W1,...", help_heading = "Steering"))]
    #[cfg_attr(feature = "cli", arg(value_delimiter = ',', value_parser = ngram_cli::weight))]
    pub weights: Option<Vec<f64>>,
    /// For add-k: what is added to each count. By default 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K", help_heading = "Steering"))]
    pub k: Option<f64>,
    /// For stupid-backoff: the factor for each token of context dropped. By default 0.4.
    #[cfg_attr(feature = "cli", arg(long, value_name = "A", help_heading = "Steering"))]
    pub alpha: Option<f64>,

    /// What is reported beside the text.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub detail: Detail,

    /// Unlike `#[non_exhaustive]`, this allows a literal that ends with `..Options::default()`.
    #[doc(hidden)]
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub non_exhaustive: NonExhaustive,
}

/// A type that other crates cannot name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NonExhaustive(());

/// How much a [`Sample`](crate::Sample) tells. More takes longer, and never changes the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// The text and its tokens.
    #[default]
    Text,
    /// Its probability too.
    Probability,
    /// Each step too.
    Steps,
}

fn deserialize_order<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Order>, D::Error> {
    let number = Option::<i64>::deserialize(input)?;
    number.map(|number| number.to_string().parse().map_err(serde::de::Error::custom)).transpose()
}

impl Options {
    /// Replaces each `@FILE` in [`avoid`](Self::avoid) with the lines that `read_lines` gives for
    /// `FILE`, less the blank ones, and a leading `@@` with `@`. Sampling itself reads no file, and
    /// takes every phrase as it stands.
    pub fn read_avoid_lists<E>(
        &mut self,
        mut read_lines: impl FnMut(&str) -> Result<Vec<String>, E>,
    ) -> Result<(), E> {
        let mut phrases = Vec::new();
        for given in &self.avoid {
            match given.strip_prefix('@') {
                Some(phrase) if phrase.starts_with('@') => phrases.push(phrase.to_owned()),
                Some(file) if !file.is_empty() => {
                    let lines = read_lines(file)?;
                    phrases.extend(lines.into_iter().filter(|line| !line.trim().is_empty()));
                }
                _ => phrases.push(given.clone()),
            }
        }
        self.avoid = phrases;
        Ok(())
    }

    /// The options that say how counts become probabilities.
    pub(crate) fn smoothing_options(&self) -> SmoothingOptions {
        let mut options = SmoothingOptions::from(self.smoothing.unwrap_or_default());
        options.order = self.order;
        options.weights.clone_from(&self.weights);
        options.k = self.k;
        options.alpha = self.alpha;
        options
    }

    /// The error for a sample that could not be made. It names each option that restricts one.
    pub(crate) fn unmet(&self, prompt: &str, remedy: &'static str) -> Error {
        fn set(value: Option<impl Display>) -> Option<Option<String>> {
            value.map(|value| Some(value.to_string()))
        }
        let phrase =
            |phrase: &Option<String>| set(phrase.as_ref().map(|text| format!("\"{text}\"")));
        let all = [
            ("length", set(self.length)),
            ("min_length", set(self.min_length)),
            ("max_length", set(self.max_length)),
            ("max_chars", set(self.max_chars)),
            ("max_copy", set(self.max_copy)),
            ("include", phrase(&self.include)),
            ("ends_with", phrase(&self.ends_with)),
            ("avoid", (!self.avoid.is_empty()).then_some(None)),
            ("unique", self.unique.then_some(None)),
            ("balanced", self.balanced.then_some(None)),
            ("smoothing", set(self.smoothing.filter(|&method| method == Smoothing::None))),
            ("temperature", set(self.temperature)),
            ("top_k", set(self.top_k)),
            ("top_p", set(self.top_p)),
        ];
        let limits = all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Error::Unmet { limits, prompt: prompt.to_owned(), remedy }
    }
}
