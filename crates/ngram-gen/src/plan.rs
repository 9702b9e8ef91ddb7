//! Options checked against a model, in the form that sampling uses.

use ngram_core::text::Unit;
use ngram_core::{Estimator, Model, Order, Smoothing, WordId};

use crate::engine::RETRIED_TOKENS;
use crate::{Detail, Error, Options};

/// With `--max-chars` a sample is held until it is known to fit, so its tokens have a bound.
const MAX_FITTED_TOKENS: u64 = 1 << 20;
/// Colder is no different, and would overflow.
const MIN_TEMPERATURE: f64 = 1e-100;

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub(crate) model: &'a Model,
    pub(crate) options: &'a Options,
    pub(crate) estimator: Estimator<'a>,
    /// The longest n-gram followed: the order in use, or what `--max-copy` must see.
    pub(crate) span: Order,
    pub(crate) shape: Shape,
    pub(crate) limits: Limits,
    /// Empty without `--include`.
    pub(crate) phrase: Vec<WordId>,
    pub(crate) detail: Detail,
}

/// Temperature, top-k and top-p.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shape {
    /// The inverse of the temperature.
    pub(crate) power: f64,
    pub(crate) top_k: u64,
    pub(crate) top_p: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) min_tokens: u64,
    pub(crate) max_tokens: u64,
    /// Sampling goes on after an end marker.
    pub(crate) crosses_units: bool,
    pub(crate) max_chars: Option<u64>,
    pub(crate) max_copy: Option<usize>,
    pub(crate) balanced: bool,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(model: &'a Model, options: &'a Options) -> Result<Plan<'a>, Error> {
        let estimator =
            Estimator::new(model, options.smoothing, options.order, options.weights.as_deref())?;
        let copy_span = options.max_copy.map(|run| copy_span(model, run)).transpose()?;
        let phrase =
            options.include.as_deref().map_or(Ok(Vec::new()), |text| phrase(model, text))?;
        Ok(Plan {
            model,
            options,
            span: copy_span.map_or(estimator.order(), |span| span.max(estimator.order())),
            estimator,
            shape: Shape::new(options)?,
            limits: Limits::new(model, options, phrase.len() as u64)?,
            phrase,
            detail: options.detail,
        })
    }

    /// Whether a step draws from one context's counts, with no share for the shorter ones.
    #[inline(always)]
    pub(crate) fn is_counted(&self) -> bool {
        matches!(self.estimator.smoothing(), Smoothing::Fallback | Smoothing::None)
    }

    #[inline(always)]
    pub(crate) fn longest_context(&self) -> usize {
        self.estimator.order().get() - 1
    }

    pub(crate) fn is_document_model(&self) -> bool {
        self.model.settings().text.unit == Unit::Document
    }

    /// The error for a sample that could not be made. It names each option that restricts one.
    pub(crate) fn unmet(&self, prompt: &str) -> Error {
        let options = self.options;
        let named =
            |name: &str, value: Option<String>| value.map(|value| format!("--{name} {value}"));
        let number = |name, value: Option<u64>| named(name, value.map(|value| value.to_string()));
        let real = |name, value: Option<f64>| named(name, value.map(|value| value.to_string()));
        let limits = [
            number("length", options.length),
            number("min-length", options.min_length),
            number("max-length", options.max_length),
            number("max-chars", options.max_chars),
            number("max-copy", options.max_copy.map(|run| run as u64)),
            named("include", options.include.as_ref().map(|phrase| format!("\"{phrase}\""))),
            options.balanced.then(|| "--balanced".into()),
            named("smoothing", (options.smoothing == Smoothing::None).then(|| "none".into())),
            real("temperature", options.temperature),
            number("top-k", options.top_k),
            real("top-p", options.top_p),
        ];
        let limits: Vec<String> = limits.into_iter().flatten().collect();
        if limits.is_empty() {
            // A sound model always has a word to go on with.
            return self.model.damaged("n-grams").into();
        }
        let mut message = format!("found no sample that meets {}", limits.join(" "));
        if !prompt.is_empty() {
            let shown: String = prompt.chars().take(60).collect();
            let cut = if shown.len() < prompt.len() { "..." } else { "" };
            message += &format!(" after the prompt \"{shown}{cut}\"");
        }
        message += if options.max_chars.is_some() && self.is_document_model() {
            ": --max-chars needs a whole document to fit, so use --max-length with this model"
        } else {
            ": loosen a limit, or use a model of more text"
        };
        Error::Unmet(message)
    }
}

impl Shape {
    fn new(options: &Options) -> Result<Shape, Error> {
        let temperature = options.temperature.unwrap_or(1.0);
        let (top_k, top_p) = (options.top_k.unwrap_or(u64::MAX), options.top_p.unwrap_or(1.0));
        require(temperature >= 0.0 && temperature.is_finite(), || {
            "--temperature must be a number of 0 or more".into()
        })?;
        require(top_k > 0, || "--top-k must be 1 or more; leave it out for no limit".into())?;
        require(top_p > 0.0 && top_p <= 1.0, || "--top-p must be above 0 and at most 1".into())?;
        Ok(if temperature == 0.0 || top_k == 1 {
            Shape { power: 1.0, top_k: 1, top_p: 1.0 }
        } else {
            Shape { power: 1.0 / temperature.max(MIN_TEMPERATURE), top_k, top_p }
        })
    }

    /// Whether it leaves a distribution as it is.
    #[inline(always)]
    pub(crate) fn is_neutral(&self) -> bool {
        self.power == 1.0 && !self.cuts()
    }

    #[inline(always)]
    pub(crate) fn cuts(&self) -> bool {
        self.top_k != u64::MAX || self.top_p < 1.0
    }

    /// The weight at which top-p stops taking tokens, out of `total`. It is a hair low, so that
    /// rounding does not add a token where the sum is exactly P.
    pub(crate) fn nucleus(&self, total: f64) -> f64 {
        total * self.top_p * (1.0 - 1e-10)
    }
}

impl Limits {
    fn new(model: &Model, options: &Options, phrase_tokens: u64) -> Result<Limits, Error> {
        let Options { length, max_length, max_chars, balanced, .. } = *options;
        let min_tokens = options.min_length.unwrap_or(0);
        require(length.is_none() || max_chars.is_none(), || {
            "--length cuts at a number of tokens and --max-chars wants a whole unit: use one, or \
             --min-length with --max-chars"
                .into()
        })?;
        let floors = [
            ("--length", length.unwrap_or(0)),
            ("--min-length", min_tokens),
            ("--include", phrase_tokens),
        ];
        for (upper, most) in
            [("--length", length), ("--max-length", max_length), ("--max-chars", max_chars)]
        {
            for (lower, least) in floors {
                require(most.is_none_or(|most| least <= most), || {
                    let most = most.unwrap_or(0);
                    format!("{lower} needs {least} tokens, which {upper} {most} has no room for")
                })?;
            }
        }
        let usual = if model.settings().text.unit == Unit::Document { 100 } else { 1000 };
        let max_tokens = match max_chars {
            Some(_) => max_length.unwrap_or(u64::MAX).min(MAX_FITTED_TOKENS),
            None => length.or(max_length).unwrap_or(min_tokens.max(phrase_tokens).max(usual)),
        };
        let (crosses_units, max_copy) = (length.is_some(), options.max_copy);
        let is_held = max_chars.is_some() || max_tokens <= RETRIED_TOKENS as u64;
        require(!balanced || !crosses_units && is_held, || {
            format!(
                "--balanced needs one unit of at most {RETRIED_TOKENS} tokens: leave out --length, \
                 or lower --min-length and --max-length"
            )
        })?;
        Ok(Limits { min_tokens, max_tokens, crosses_units, max_chars, max_copy, balanced })
    }
}

/// The length of the n-grams that `--max-copy` bars.
fn copy_span(model: &Model, run: usize) -> Result<Order, Error> {
    require(run > 0, || "--max-copy must be 1 or more: every word is from the corpus".into())?;
    require(model.settings().is_complete(), || {
        "--max-copy needs every n-gram of the corpus, and this model was built with --prune or \
         --max-vocab: build one without them"
            .into()
    })?;
    Order::new(run.saturating_add(1)).filter(|&span| span <= model.order()).ok_or_else(|| {
        Error::Usage(format!(
            "--max-copy {run} must be below the model's order, {}: lower it, or build a model of a \
             higher order",
            model.order()
        ))
    })
}

fn phrase(model: &Model, text: &str) -> Result<Vec<WordId>, Error> {
    let tokens = model.tokenizer().split(text);
    require(!tokens.is_empty(), || format!("--include \"{text}\" has no tokens in this model"))?;
    let vocabulary = model.vocabulary();
    let known = |token: String| match vocabulary.id(&token) {
        id if vocabulary.is_word(id) => Ok(id),
        _ => Err(Error::UnknownWord(token)),
    };
    tokens.into_iter().map(known).collect()
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Usage(message())) }
}
