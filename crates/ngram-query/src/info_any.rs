//! What a model of any kind holds.

use ngram_backoff::{AnyModel, Kind};
use ngram_core::Lexicon;
use ngram_core::text::TextRules;
use serde::Serialize;

use crate::{Info, PartSize, info};

/// What [`info_any`] returns. It serialises as its content does, with the field `kind`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum AnyInfo {
    /// Of a model of counts.
    Counts(Info),
    /// Of any other.
    #[serde(untagged)]
    Backoff(BackoffInfo),
}

/// The size and settings of a model that has probabilities and no counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BackoffInfo {
    /// As [`Kind::name`] gives it.
    pub kind: &'static str,
    /// The version of the file format, for a `.ngm` file.
    pub format_version: Option<u32>,
    /// The longest n-gram stored.
    pub order: usize,
    /// The distinct words.
    pub words: u32,
    /// The n-grams of each order, as an ARPA file's header has them; empty for a mixture.
    pub ngrams: Vec<u64>,
    /// The size of the file.
    pub bytes: u64,
    /// How text is cut for it.
    pub settings: TextRules,
    /// Where the bytes of a `.ngm` file go; empty for other files.
    pub parts: Vec<PartSize>,
    /// Each model of a mixture; empty for any other kind.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<AnyInfo>,
    /// Their weights.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<f64>,
}

/// Describes a model of any kind.
pub fn info_any(model: &AnyModel) -> AnyInfo {
    let file = match model {
        AnyModel::Counts(counts) => return AnyInfo::Counts(info(counts)),
        AnyModel::Stored(stored) if model.kind() == Kind::Stored => Some(stored.file()),
        _ => None,
    };
    let parts = file.into_iter().flat_map(|file| file.parts());
    let (models, weights) = match model {
        AnyModel::Mixture(mixture) => (mixture.parts(), mixture.weights()),
        _ => Default::default(),
    };
    AnyInfo::Backoff(BackoffInfo {
        kind: model.kind().name(),
        format_version: file.map(|file| file.format_version()),
        order: model.order().get(),
        words: model.words() + model.extra_words(),
        ngrams: model.ngrams(),
        bytes: model.bytes(),
        settings: model.text_rules().clone(),
        parts: parts.map(|part| PartSize { name: part.name, bytes: part.bytes }).collect(),
        models: models.iter().map(info_any).collect(),
        weights: weights.to_vec(),
    })
}
