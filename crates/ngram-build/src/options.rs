//! What the caller asks for, and the model settings that follow from it.

use std::fmt::Display;
use std::path::PathBuf;

use ngram_core::text::option_name::option;
use ngram_core::text::{TextSettings, Tokens, Unit};
use ngram_core::{Model, Order, Settings};
use ngram_input::{ReadOptions, Source};

use crate::error::{Error, Result};

const DEFAULT_ORDER: Order = Order::new(5).unwrap();

/// How to build. A model among the inputs gives the defaults for the order and the rules for text.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The longest n-gram to store; by default 5.
    pub order: Option<Order>,
    /// The tokenizer; by default `prose`.
    pub tokens: Option<Tokens>,
    /// Whether to fold case.
    pub lowercase: bool,
    /// What no n-gram crosses; by default the tokenizer's own.
    pub unit: Option<Unit>,
    /// How to read the text inputs.
    pub read: ReadOptions,
    /// The bound on resident memory, in bytes; by default half of what is available.
    pub memory: Option<u64>,
    /// Where to spill; by default beside the output.
    pub temp_dir: Option<PathBuf>,
    /// The most threads to use; by default all cores.
    pub threads: Option<usize>,
    /// For each order from 1, drop the n-grams seen this often or less. The last value repeats.
    pub prune: Vec<u64>,
    /// Keep this many words, and count the rest as the unknown word.
    pub max_vocab: Option<u32>,
}

/// Defines a method for each field that returns the options with that field changed.
macro_rules! setters {
    ($($setter:ident: $field:ident: $kind:ty,)+) => {
        impl BuildOptions {
            $(
                #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
                #[must_use]
                pub fn $setter(mut self, $field: impl Into<$kind>) -> Self {
                    self.$field = $field.into();
                    self
                }
            )+
        }
    };
}

setters! {
    with_order: order: Option<Order>,
    with_tokens: tokens: Option<Tokens>,
    with_lowercase: lowercase: bool,
    with_unit: unit: Option<Unit>,
    with_read: read: ReadOptions,
    with_memory: memory: Option<u64>,
    with_temp_dir: temp_dir: Option<PathBuf>,
    with_threads: threads: Option<usize>,
    with_prune: prune: Vec<u64>,
    with_max_vocab: max_vocab: Option<u32>,
}

impl BuildOptions {
    /// The settings of the new model, with which all `models` must agree.
    pub(crate) fn settings(&self, models: &[Model]) -> Result<Settings> {
        if self.threads == Some(0) {
            return Err(Error::invalid_option("threads", "must be at least 1"));
        }
        if self.max_vocab == Some(0) {
            return Err(Error::invalid_option("max_vocab", "must be at least 1"));
        }
        let first = models.first().map(|model| model.settings());
        let order = self.order.or(first.map(|model| model.order)).unwrap_or(DEFAULT_ORDER);
        let tokens = self.tokens.or(first.map(|model| model.text.tokens)).unwrap_or_default();
        let settings = Settings {
            order,
            text: TextSettings {
                tokens,
                lowercase: self.lowercase || first.is_some_and(|model| model.text.lowercase),
                unit: self
                    .unit
                    .or(first.map(|model| model.text.unit))
                    .unwrap_or(tokens.default_unit()),
                ..first.map(|model| model.text.settings()).unwrap_or_default()
            }
            .into(),
            prune: self.thresholds(order)?,
            max_vocab: self.max_vocab,
            has_fixed_vocabulary: false,
        };
        models.iter().try_for_each(|model| check_mergeable(model, &settings))?;
        Ok(settings)
    }

    /// Refuses filters that have no text to act on, since the model would pass for filtered.
    pub(crate) fn check_filters(&self, texts: &[Source]) -> Result<()> {
        let ReadOptions { filters, containing, remove, .. } = &self.read;
        if texts.is_empty() && filters.len() + containing.len() + remove.len() > 0 {
            return Err(Error::FiltersWithoutText);
        }
        Ok(())
    }

    /// A threshold for each order, or none if nothing would be dropped.
    fn thresholds(&self, order: Order) -> Result<Vec<u64>> {
        let problem = if self.prune.len() > order.get() {
            format!("has {} values, but the order is {order}", self.prune.len())
        } else if self.prune.first().is_some_and(|&first| first > 0) {
            format!(
                "must start with 0, as in 0,1: to drop rare words, pass {}",
                option("max_vocab")
            )
        } else if !self.prune.is_sorted() {
            "values may not fall from one order to the next".into()
        } else {
            let mut thresholds = self.prune.clone();
            let last = thresholds.last().copied().unwrap_or(0);
            thresholds.resize(if last > 0 { order.get() } else { 0 }, last);
            return Ok(thresholds);
        };
        Err(Error::invalid_option("prune", problem))
    }
}

fn check_mergeable(model: &Model, wanted: &Settings) -> Result<()> {
    let found = model.settings();
    if !found.is_complete() {
        let built_with = if found.is_pruned() { "prune" } else { "max_vocab" };
        return Err(Error::IncompleteModel { path: model.path().into(), built_with });
    }
    let pairs = describe_settings(found).into_iter().zip(describe_settings(wanted));
    for ((setting, found), (_, wanted)) in pairs {
        if found != wanted {
            return Err(Error::SettingsDiffer {
                path: model.path().into(),
                setting,
                found,
                wanted,
            });
        }
    }
    Ok(())
}

/// The settings on which merged models must agree, each in words and with its value.
fn describe_settings(settings: &Settings) -> Vec<(String, String)> {
    let text = &settings.text;
    let described = |words: &str, name: &str, value: &dyn Display| {
        (format!("{words} ({})", option(name)), value.to_string())
    };
    vec![
        described("order", "order", &settings.order),
        described("tokenizer", "tokens", &text.tokens),
        described("case folding", "lowercase", &if text.lowercase { "on" } else { "off" }),
        described("unit", "unit", &text.unit),
        ("tokenizer version".into(), text.version.to_string()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No build can write an older version, so the test stands in for a later release.
    #[test]
    fn a_model_of_an_older_tokenizer_cannot_be_merged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("old.ngm");
        let texts = Source::Texts(Box::new([Ok("One two.".to_owned())].into_iter()));
        crate::build(vec![texts], &path, &BuildOptions::default(), &()).unwrap();
        let model = Model::open(path).unwrap();
        let version = ngram_core::text::TokenizerVersion::V2;
        let text = TextSettings { version, ..model.settings().text.settings() };
        let later = Settings::complete(model.order(), text);
        let message = check_mergeable(&model, &later).unwrap_err().to_string();
        assert!(message.contains("old.ngm cannot be merged exactly: its tokenizer version"));
    }
}
