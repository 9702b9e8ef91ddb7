//! The settings of the new model, which follow from the options and from the models among the inputs.

use std::fmt::Display;
use std::path::Path;

use ngram_core::text::option_name::{option, option_with};
use ngram_core::text::{LineEnds, TextRules, TextSettings, Unit};
use ngram_core::{Model, Order, Settings};

use crate::error::{Error, Result};
use crate::options::BuildOptions;

const DEFAULT_ORDER: Order = Order::new(5).unwrap();

/// The settings of a model that is counted from texts and from `models`, which must allow that.
pub(crate) fn for_counting(options: &BuildOptions, models: &[Model]) -> Result<Settings> {
    check_values(options)?;
    let first = models.first().map(|model| model.settings());
    let order = options.order.or(first.map(|first| first.order)).unwrap_or(DEFAULT_ORDER);
    let first_rules = first.map(|first| &first.text).or(options.inherited_rules.as_ref());
    let settings = Settings {
        order,
        text: text_rules(options, first_rules)?,
        prune: thresholds(&options.prune, order)?,
        max_vocab: options.max_vocab,
        has_fixed_vocabulary: options.vocab.is_some(),
    };
    for model in models {
        check_complete(model)?;
        check_agreement(model, &settings, options)?;
    }
    Ok(settings)
}

/// The settings of a model that is made by dropping n-grams from `model`, which is not complete.
pub(crate) fn for_reduction(options: &BuildOptions, model: &Model) -> Result<Settings> {
    check_values(options)?;
    let old = model.settings();
    if options.vocab.is_some() || options.max_vocab.is_some_and(|new| Some(new) != old.max_vocab) {
        // Words that become one must have their n-grams added up, and some of those are gone.
        check_complete(model)?;
    }
    let order = options.order.unwrap_or(old.order);
    let old_thresholds = &old.prune[..old.prune.len().min(order.get())];
    let asked = if options.prune.is_empty() { old_thresholds } else { &options.prune };
    let settings = Settings {
        order,
        text: text_rules(options, Some(&old.text))?,
        prune: thresholds(asked, order)?,
        ..old.clone()
    };
    check_agreement(model, &settings, options)?;
    if (1..=order.get()).any(|length| settings.threshold(length) < old.threshold(length)) {
        let least: Vec<_> = old_thresholds.iter().map(u64::to_string).collect();
        let problem = format!(
            "cannot bring back what {} has dropped: pass {} or more, or build from the text",
            model.path().display(),
            least.join(",")
        );
        return Err(Error::invalid_option("prune", problem));
    }
    Ok(settings)
}

pub(crate) fn check_values(options: &BuildOptions) -> Result<()> {
    let excluded_by = |other| format!("does not go with {}: pass one of them", option(other));
    if options.threads == Some(0) {
        Err(Error::invalid_option("threads", "must be at least 1"))
    } else if options.max_vocab == Some(0) {
        Err(Error::invalid_option("max_vocab", "must be at least 1"))
    } else if options.max_vocab.is_some() && options.vocab.is_some() {
        Err(Error::invalid_option("max_vocab", excluded_by("vocab")))
    } else if options.tokens.is_some() && options.tokenizer.is_some() {
        Err(Error::invalid_option("tokens", excluded_by("tokenizer")))
    } else {
        Ok(())
    }
}

/// The rules that the options ask for. The rest are those of the `first` model, whose version
/// stays, so that new text is cut as its own was.
pub(crate) fn text_rules(options: &BuildOptions, first: Option<&TextRules>) -> Result<TextRules> {
    let defaults = first.cloned().unwrap_or_default();
    let tokens = options.tokens.unwrap_or(defaults.tokens);
    let default_unit = match first {
        Some(first) => first.unit,
        None if options.tokenizer.is_some() => Unit::Line,
        None => tokens.default_unit(),
    };
    let settings = TextSettings {
        tokens,
        lowercase: options.lowercase || defaults.lowercase,
        unit: options.unit.unwrap_or(default_unit),
        line_ends: options.line_ends.unwrap_or(defaults.line_ends),
        normalize: options.normalize.or(defaults.normalize),
        version: defaults.version,
    };
    if settings.unit == Unit::Line && options.line_ends == Some(LineEnds::Drop) {
        let problem = format!(
            "is drop, which joins lines, but each line is a unit: pass {}",
            option_with("unit", Unit::Document)
        );
        return Err(Error::invalid_option("line_ends", problem));
    }
    match &options.tokenizer {
        Some(path) => with_subword_tokenizer(settings, path),
        None if options.tokens.is_some() => Ok(settings.into()),
        None => Ok(defaults.with_settings(settings)),
    }
}

pub(crate) fn with_subword_tokenizer(settings: TextSettings, path: &Path) -> Result<TextRules> {
    let file =
        std::fs::read(path).map_err(|cause| Error::TokenizerFile { path: path.into(), cause })?;
    TextRules::with_tokenizer_file(settings, &file)
        .map_err(|cause| Error::Tokenizer { path: path.into(), cause })
}

/// A threshold for each order, or none if nothing would be dropped.
fn thresholds(asked: &[u64], order: Order) -> Result<Vec<u64>> {
    let problem = if asked.len() > order.get() {
        format!("has {} values, but the order is {order}", asked.len())
    } else if asked.first().is_some_and(|&first| first > 0) {
        format!("must start with 0, as in 0,1: to drop rare words, pass {}", option("max_vocab"))
    } else if !asked.is_sorted() {
        "values may not fall from one order to the next".into()
    } else {
        let mut thresholds = asked.to_vec();
        let last = thresholds.last().copied().unwrap_or(0);
        thresholds.resize(if last > 0 { order.get() } else { 0 }, last);
        return Ok(thresholds);
    };
    Err(Error::invalid_option("prune", problem))
}

fn check_complete(model: &Model) -> Result<()> {
    let found = model.settings();
    let built_with = if found.is_pruned() {
        "prune"
    } else if found.max_vocab.is_some() {
        "max_vocab"
    } else if found.has_fixed_vocabulary {
        "vocab"
    } else {
        return Ok(());
    };
    Err(Error::IncompleteModel { path: model.path().into(), built_with })
}

/// Checks that `model` counted its text as the `wanted` settings would.
fn check_agreement(model: &Model, wanted: &Settings, options: &BuildOptions) -> Result<()> {
    let found = model.settings();
    if found.text.version != wanted.text.version {
        return Err(Error::TokenizerVersionsDiffer {
            path: model.path().into(),
            found: found.text.version.number(),
            wanted: wanted.text.version.number(),
        });
    }
    let differs = |words: &str, name: &str, found: &dyn Display, wanted: &dyn Display| {
        Err(Error::SettingsDiffer {
            path: model.path().into(),
            setting: format!("{words} ({})", option(name)),
            found: found.to_string(),
            wanted: wanted.to_string(),
        })
    };
    // A model holds all lower orders too, but its higher ones are dropped only on request.
    if found.order < wanted.order || found.order > wanted.order && options.order.is_none() {
        return differs("order", "order", &found.order, &wanted.order);
    }
    for (found, wanted) in describe(&found.text).into_iter().zip(describe(&wanted.text)) {
        if found.value != wanted.value {
            return differs(found.words, found.option, &found.value, &wanted.value);
        }
    }
    if found.text.tokenizer_file() != wanted.text.tokenizer_file() {
        return differs("subword tokenizer", "tokenizer", &"one file", &"another");
    }
    Ok(())
}

/// One of the rules for text, as an error shows it.
struct Described {
    words: &'static str,
    option: &'static str,
    value: String,
}

fn describe(rules: &TextRules) -> [Described; 5] {
    let described = |words, option, value| Described { words, option, value };
    let normalize = rules.normalize.map_or("none".into(), |normalize| normalize.to_string());
    // Where each line is a unit, no line end is inside one.
    let line_ends = if rules.unit == Unit::Line { LineEnds::Break } else { rules.line_ends };
    [
        described("tokenizer", "tokens", rules.tokenizer_name()),
        described("case folding", "lowercase", if rules.lowercase { "on" } else { "off" }.into()),
        described("unit", "unit", rules.unit.to_string()),
        described("rule for line ends", "line_ends", line_ends.to_string()),
        described("normalisation", "normalize", normalize),
    ]
}
