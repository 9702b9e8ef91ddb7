//! The smoothing methods. All that differs between them is in this file.
//!
//! A method is a [`Recipe`]: numbers for the one recurrence in [`Estimator`](crate::Estimator).
//! To add one, give it a variant, a row in [`METHODS`] and an arm in [`Recipe::new`].

use std::fmt;
use std::str::FromStr;

use ngram_text::option_name::{option, option_with};
use serde::{Deserialize, Deserializer};

use crate::raw::CountKind;
use crate::{Discounts, Lexicon, Model, Order};

/// How counts become probabilities. `docs/probabilities.md` has the formulas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Smoothing {
    /// Relative counts after the longest context that has a continuation.
    #[default]
    Fallback,
    /// Relative counts after the full context only.
    None,
    /// A weighted sum of the orders.
    Mix,
    /// Interpolated modified Kneser-Ney.
    KneserNey,
    /// Relative counts after the full context, with k added to each.
    AddK,
    /// Interpolated Witten-Bell.
    WittenBell,
    /// The relative count of the longest n-gram seen, times alpha for each token of context dropped.
    StupidBackoff,
}

/// Each method with its name and its line of help, in the order of the variants.
const METHODS: &[(Smoothing, &str, &str)] = &[
    (Smoothing::Fallback, "fallback", "relative counts after the longest context that was seen"),
    (Smoothing::None, "none", "relative counts after the full context only"),
    (Smoothing::Mix, "mix", "a weighted sum of the orders"),
    (Smoothing::KneserNey, "kneser-ney", "interpolated modified Kneser-Ney, as in KenLM"),
    (Smoothing::AddK, "add-k", "k added to each count after the full context"),
    (Smoothing::WittenBell, "witten-bell", "interpolated Witten-Bell"),
    (Smoothing::StupidBackoff, "stupid-backoff", "the longest n-gram seen; not probabilities"),
];

impl Smoothing {
    /// Every method.
    pub fn all() -> impl Iterator<Item = Smoothing> + Clone {
        METHODS.iter().map(|row| row.0)
    }

    /// The name by which users choose it.
    pub fn name(self) -> &'static str {
        METHODS[self as usize].1
    }

    /// What it does, in one line.
    pub fn description(self) -> &'static str {
        METHODS[self as usize].2
    }
}

impl FromStr for Smoothing {
    type Err = SmoothingError;

    fn from_str(text: &str) -> Result<Smoothing, SmoothingError> {
        let name = text.trim().replace('_', "-");
        let found = Smoothing::all().find(|method| method.name().eq_ignore_ascii_case(&name));
        found.ok_or(SmoothingError::UnknownMethod)
    }
}

impl<'de> Deserialize<'de> for Smoothing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Smoothing, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Smoothing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A smoothing method with its parameters. One that the method does not take is an error.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SmoothingOptions {
    /// The method.
    pub smoothing: Smoothing,
    /// The longest n-gram used; by default the model's order.
    pub order: Option<Order>,
    /// For [`Smoothing::Mix`]: the floor's weight, then one for each order; equal by default.
    pub weights: Option<Vec<f64>>,
    /// For [`Smoothing::AddK`]: what is added to each count; 1 by default.
    pub k: Option<f64>,
    /// For [`Smoothing::StupidBackoff`]: the factor for each token dropped; 0.4 by default.
    pub alpha: Option<f64>,
    /// The number of tokens that share the uniform floor. By default they are the model's words, the
    /// end marker and the unknown word.
    pub vocab_size: Option<u64>,
}

impl From<Smoothing> for SmoothingOptions {
    fn from(smoothing: Smoothing) -> SmoothingOptions {
        SmoothingOptions { smoothing, ..SmoothingOptions::default() }
    }
}

/// Why [`SmoothingOptions`] were refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SmoothingError {
    /// No method has that name.
    #[error(
        "the smoothing must be one of {}",
        Smoothing::all().map(Smoothing::name).collect::<Vec<_>>().join(", ")
    )]
    UnknownMethod,
    /// A parameter was given to a method that does not take it.
    #[error(
        "{} has no meaning with {}: pass {}",
        option(parameter),
        option_with("smoothing", given),
        option_with("smoothing", taken_by)
    )]
    UnusedParameter {
        /// The field of [`SmoothingOptions`].
        parameter: &'static str,
        /// The method that was asked for.
        given: Smoothing,
        /// A method that takes the parameter.
        taken_by: Smoothing,
    },
    /// A parameter's value is impossible.
    #[error("{} must be {requirement}", option(parameter))]
    OutOfRange {
        /// The field of [`SmoothingOptions`].
        parameter: &'static str,
        /// What it must be.
        requirement: &'static str,
    },
    /// There are too many weights, or too few.
    #[error(
        "{} needs {} values at order {order}, the floor's and then one for each order, but has {given}",
        option("weights"),
        order.get() + 1
    )]
    WeightCount {
        /// The order in use.
        order: Order,
        /// The number of weights given.
        given: usize,
    },
    /// The floor would be shared among fewer tokens than the model has words.
    #[error("{} must be at least the model's {words} words", option("vocab_size"))]
    VocabularyTooSmall {
        /// The model's words.
        words: u32,
    },
}

/// What a sampler may assume of a method, in order to draw from the counts without listing the
/// distribution. Every such draw goes down the contexts from the longest, and stays at one or backs
/// off; past the empty context it takes any token alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// It stays at the longest context, and takes a child in proportion to its raw count.
    LongestContext,
    /// It stays with the chance [`Estimator::share`](crate::Estimator::share), which needs no read
    /// of the model, and takes a child in proportion to its raw count.
    FixedShares,
    /// It backs off with the chance [`Blend::backoff`](crate::raw::Blend::backoff), and otherwise
    /// takes a child in proportion to its raw count.
    BackoffWeights,
    /// It takes a child in proportion to its count of the kind [`Estimator::counts`](crate::Estimator::counts),
    /// and backs off with the chance that the discount takes from that count.
    Discounts,
    /// Nothing: the scores do not sum to 1, and must be listed and normalised.
    Unnormalized,
}

/// A method's numbers for one model and order.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// By context length, the rule for a context shorter than the history, then for the full one.
    pub(crate) rules: Vec<[Rule; 2]>,
    /// The uniform probability to which the empty context backs off.
    pub(crate) floor: f64,
    /// Whether the orders below the top use Kneser-Ney's adjusted counts, and pruning keeps the totals.
    pub(crate) adjusts_counts: bool,
    /// Whether an n-gram that was seen gets a share of the lower orders too.
    pub(crate) interpolates: bool,
    /// The back-off weight of a context that the model lacks.
    pub(crate) unseen_backoff: f64,
    /// Whether the counts after shorter contexts play no part. Queries then do not show them.
    pub(crate) uses_only_full_context: bool,
    pub(crate) sampling: Sampling,
}

/// How one context divides the probability between its children and the shorter contexts.
///
/// The shorter contexts get a pseudo-count, `r = reserve + reserve_per_child * children`. A child
/// then gets `share * (count - discount) / (total + r)`, and the back-off weight is
/// `fixed_backoff + share * (all discounts + r) / (total + r)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rule {
    pub(crate) share: f64,
    pub(crate) fixed_backoff: f64,
    pub(crate) discounts: Discounts,
    pub(crate) reserve: f64,
    pub(crate) reserve_per_child: f64,
}

impl Rule {
    const RELATIVE_COUNTS: Rule = Rule {
        share: 1.0,
        fixed_backoff: 0.0,
        discounts: Discounts([0.0; 3]),
        reserve: 0.0,
        reserve_per_child: 0.0,
    };
    const SKIPPED: Rule = Rule { share: 0.0, fixed_backoff: 1.0, ..Rule::RELATIVE_COUNTS };
}

impl Recipe {
    pub(crate) fn new(
        model: &Model,
        order: Order,
        options: &SmoothingOptions,
    ) -> Result<Recipe, SmoothingError> {
        let words = model.words() + model.extra_words();
        check_parameters(options, words)?;
        let vocab_size = options.vocab_size.unwrap_or(u64::from(words) + 2) as f64;
        let mut recipe = Recipe {
            rules: vec![[Rule::RELATIVE_COUNTS; 2]; order.get()],
            floor: 1.0 / vocab_size,
            adjusts_counts: false,
            interpolates: true,
            unseen_backoff: 1.0,
            uses_only_full_context: false,
            sampling: Sampling::LongestContext,
        };
        match options.smoothing {
            Smoothing::Fallback => {}
            Smoothing::None => {
                recipe.unseen_backoff = 0.0;
                recipe.uses_only_full_context = true;
            }
            Smoothing::Mix => {
                recipe.rules = mix_rules(&checked_weights(options.weights.as_deref(), order)?);
                recipe.sampling = Sampling::FixedShares;
            }
            Smoothing::KneserNey => {
                for (rules, length) in recipe.rules.iter_mut().zip(1..) {
                    let counts =
                        if length < order.get() { CountKind::Adjusted } else { CountKind::Raw };
                    let discounts = model.discounts(length, counts);
                    *rules = [Rule { discounts, ..Rule::RELATIVE_COUNTS }; 2];
                }
                recipe.adjusts_counts = true;
                recipe.sampling = Sampling::Discounts;
            }
            Smoothing::AddK => {
                let reserve = options.k.unwrap_or(1.0) * vocab_size;
                recipe.rules.fill([Rule::SKIPPED, Rule { reserve, ..Rule::RELATIVE_COUNTS }]);
                recipe.uses_only_full_context = true;
                recipe.sampling = Sampling::BackoffWeights;
            }
            Smoothing::WittenBell => {
                // As in NLTK, the unigrams are relative counts, unless a floor is asked for.
                let first = usize::from(options.vocab_size.is_none());
                let rule = Rule { reserve_per_child: 1.0, ..Rule::RELATIVE_COUNTS };
                recipe.rules[first..].fill([rule; 2]);
                recipe.sampling = Sampling::BackoffWeights;
            }
            Smoothing::StupidBackoff => {
                let alpha = options.alpha.unwrap_or(0.4);
                let first = usize::from(options.vocab_size.is_none());
                let rule = Rule { fixed_backoff: alpha, ..Rule::RELATIVE_COUNTS };
                recipe.rules[first..].fill([rule; 2]);
                recipe.interpolates = false;
                recipe.unseen_backoff = alpha;
                recipe.sampling = Sampling::Unnormalized;
            }
        }
        if options.vocab_size.is_some() {
            if recipe.sampling == Sampling::LongestContext {
                return Err(SmoothingError::UnusedParameter {
                    parameter: "vocab_size",
                    given: options.smoothing,
                    taken_by: Smoothing::KneserNey,
                });
            }
            // Part of the floor now belongs to words that the model cannot name.
            recipe.sampling = Sampling::Unnormalized;
        }
        Ok(recipe)
    }

    /// Whether the length of the history matters, besides the contexts that the model has.
    pub(crate) fn history_matters(&self) -> bool {
        self.unseen_backoff != 1.0 || self.rules.iter().any(|[shorter, full]| shorter != full)
    }
}

fn check_parameters(options: &SmoothingOptions, words: u32) -> Result<(), SmoothingError> {
    let given = options.smoothing;
    for (parameter, is_set, taken_by) in [
        ("weights", options.weights.is_some(), Smoothing::Mix),
        ("k", options.k.is_some(), Smoothing::AddK),
        ("alpha", options.alpha.is_some(), Smoothing::StupidBackoff),
    ] {
        if is_set && given != taken_by {
            return Err(SmoothingError::UnusedParameter { parameter, given, taken_by });
        }
    }
    let out_of_range =
        |parameter, requirement| Err(SmoothingError::OutOfRange { parameter, requirement });
    if options.k.is_some_and(|k| !(k > 0.0 && k <= 1e100)) {
        return out_of_range("k", "a number above 0, and at most 1e100");
    }
    if options.alpha.is_some_and(|alpha| !(alpha > 0.0 && alpha <= 1.0)) {
        return out_of_range("alpha", "a number above 0, and at most 1");
    }
    if options.vocab_size.is_some_and(|size| size < words.max(1).into()) {
        return Err(SmoothingError::VocabularyTooSmall { words });
    }
    Ok(())
}

/// The weights of a mix, scaled so that their sum cannot overflow.
fn checked_weights(weights: Option<&[f64]>, order: Order) -> Result<Vec<f64>, SmoothingError> {
    let wanted = order.get() + 1;
    let weights = weights.map_or_else(|| vec![1.0; wanted], <[f64]>::to_vec);
    if weights.len() != wanted {
        return Err(SmoothingError::WeightCount { order, given: weights.len() });
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 || !weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0) {
        let requirement = "numbers of 0 or more, not all 0";
        return Err(SmoothingError::OutOfRange { parameter: "weights", requirement });
    }
    Ok(weights.iter().map(|weight| weight / largest).collect())
}

/// A weighted sum as a chain of choices: each context takes its own weight's share of the sum of the
/// weights up to it, and backs off with the rest.
fn mix_rules(weights: &[f64]) -> Vec<[Rule; 2]> {
    let rules_at = |order| {
        let (below, from_here) = weights.split_at(order);
        let below: f64 = below.iter().sum();
        // The full context also serves the orders that the history is too short for.
        [from_here[0], from_here.iter().sum()].map(|own| match own + below {
            0.0 => Rule::RELATIVE_COUNTS,
            sum => Rule { share: own / sum, fixed_backoff: below / sum, ..Rule::RELATIVE_COUNTS },
        })
    };
    (1..weights.len()).map(rules_at).collect()
}
