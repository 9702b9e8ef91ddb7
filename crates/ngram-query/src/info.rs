//! What a model holds.

use ngram_core::Model;
use ngram_core::raw::CountKind;
use ngram_core::text::TextRules;
use serde::Serialize;

/// A model's size and settings.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Info {
    /// The version of the file format.
    pub format_version: u32,
    /// The longest n-gram stored.
    pub order: usize,
    /// The tokens of the corpus, without markers.
    pub tokens: u64,
    /// The units of the corpus.
    pub units: u64,
    /// The distinct words kept.
    pub words: u32,
    /// The n-grams of each order, markers included.
    pub ngrams: Vec<u64>,
    /// For each order, how many n-grams were seen once, twice, three and four times, before pruning.
    pub counts_of_counts: Vec<[u64; 4]>,
    /// The same for the counts that Kneser-Ney uses, which below the top order are adjusted.
    pub adjusted_counts_of_counts: Vec<[u64; 4]>,
    /// For each order, what Kneser-Ney takes off a count of 1, of 2, and of 3 or more.
    pub discounts: Vec<[f64; 3]>,
    /// The size of the file.
    pub bytes: u64,
    /// How it was built.
    pub settings: BuiltWith,
    /// Where the bytes go.
    pub parts: Vec<PartSize>,
}

/// The build options that a model records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BuiltWith {
    /// How text becomes tokens and units.
    #[serde(flatten)]
    pub text: TextRules,
    /// The version of the tokenizer's rules.
    pub tokenizer_version: u32,
    /// For each order, the count at or below which n-grams were dropped; empty if none.
    pub prune: Vec<u64>,
    /// The number of words kept, if the rest were counted as the unknown word.
    pub max_vocab: Option<u32>,
}

/// A share of the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PartSize {
    /// `header`, `vocabulary`, `1-grams` and so on.
    pub name: String,
    /// Its size.
    pub bytes: u64,
}

/// Describes `model` from its header alone.
pub fn info(model: &Model) -> Info {
    let settings = model.settings();
    let parts = model.parts().into_iter();
    let lengths = || 1..=model.order().get();
    let counts_of = |length, kind| model.count_of_counts(length, kind).0;
    let kneser_ney = |length| match length == model.order().get() {
        true => CountKind::Raw,
        false => CountKind::Adjusted,
    };
    Info {
        format_version: model.format_version(),
        order: model.order().get(),
        tokens: model.tokens(),
        units: model.units(),
        words: model.vocabulary().words(),
        ngrams: model.ngrams(),
        counts_of_counts: lengths().map(|length| counts_of(length, CountKind::Raw)).collect(),
        adjusted_counts_of_counts: lengths()
            .map(|length| counts_of(length, kneser_ney(length)))
            .collect(),
        discounts: lengths().map(|length| model.discounts(length, kneser_ney(length)).0).collect(),
        bytes: model.bytes(),
        settings: BuiltWith {
            text: settings.text.clone(),
            tokenizer_version: settings.text.version.number(),
            prune: settings.prune.clone(),
            max_vocab: settings.max_vocab,
        },
        parts: parts.map(|part| PartSize { name: part.name, bytes: part.bytes }).collect(),
    }
}
