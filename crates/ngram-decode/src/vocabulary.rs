//! The words that a decoder knows, spelled as its labels spell them.

use std::borrow::Cow;

use ngram_core::raw::hash::FastMap;
use ngram_core::{LanguageModel, WordId};

use crate::trie::{Prefix, Trie, TrieBuilder};
use crate::{Alphabet, Error, Warning, WordOptions};

/// A word is never taken to be less likely than this, so that every text has a finite score.
pub(crate) const LEAST_LOG10: f64 = -100.0;
/// Past this share of a model's probability, words that cannot be spelled get a warning.
const MOST_UNSPELLABLE: f64 = 0.2;

/// The letter case in which labels and words are compared.
#[derive(Clone, Copy)]
enum Case {
    Lower,
    Upper,
    AsWritten,
}

impl Case {
    fn apply(self, text: &str) -> Cow<'_, str> {
        let may_have = |is_other: fn(&u8) -> bool| text.bytes().any(|b| is_other(&b) || b >= 0x80);
        match self {
            Case::Lower if may_have(u8::is_ascii_uppercase) => text.to_lowercase().into(),
            Case::Upper if may_have(u8::is_ascii_lowercase) => text.to_uppercase().into(),
            _ => text.into(),
        }
    }
}

/// How an alphabet spells words. Networks and models often differ in letter case alone, so where the
/// labels have only one case, every word is put into it.
pub(crate) struct Speller {
    case: Case,
    /// The text of each label, in that case.
    labels: Vec<String>,
    /// Whether the labels write each character, by its code point.
    is_written: Vec<bool>,
}

impl Speller {
    pub(crate) fn new(alphabet: &Alphabet, model_lowercases: bool) -> Speller {
        let has_lower = alphabet.characters().any(char::is_lowercase);
        let has_upper = alphabet.characters().any(char::is_uppercase);
        let case = match (has_lower, has_upper) {
            (false, true) => Case::Upper,
            (true, false) => Case::Lower,
            _ if model_lowercases => Case::Lower,
            _ => Case::AsWritten,
        };
        let meanings = alphabet.meanings().iter();
        let labels = meanings.map(|meaning| case.apply(&meaning.text).into()).collect();
        let characters: String = alphabet.characters().collect();
        let mut is_written = Vec::new();
        for character in case.apply(&characters).chars() {
            is_written.resize(is_written.len().max(character as usize + 1), false);
            is_written[character as usize] = true;
        }
        Speller { case, labels, is_written }
    }

    #[inline]
    pub(crate) fn label(&self, label: u32) -> &str {
        &self.labels[label as usize]
    }

    /// `None` if the labels lack a character of `word`.
    pub(crate) fn spell<'a>(&self, word: &'a str) -> Option<Cow<'a, str>> {
        let spelling = self.case.apply(word);
        let is_written = |character: char| self.is_written.get(character as usize) == Some(&true);
        (!word.is_empty() && spelling.chars().all(is_written)).then_some(spelling)
    }

    /// A trie of the words in `phrases`. A word's weight is its length in characters, negated, so that
    /// a prefix knows its shortest completion.
    pub(crate) fn trie_by_length(&self, phrases: &[String]) -> Result<Trie, Error> {
        let mut builder = TrieBuilder::default();
        let words = phrases.iter().flat_map(|phrase| phrase.split_whitespace());
        for spelling in words.filter_map(|word| self.spell(word)) {
            builder.push(&spelling, WordId::END, -(spelling.chars().count() as f32));
        }
        builder.build()
    }
}

/// A trie of the words that can be spelled. With a model, a word's weight is its base-10 log
/// probability as a unigram, or negative infinity if it is to count as unknown.
pub(crate) fn known_words(
    speller: &Speller,
    model: Option<&impl LanguageModel>,
    options: &WordOptions,
    warnings: &mut Vec<Warning>,
) -> Result<Trie, Error> {
    let trie = match model {
        Some(model) => words_of_model(speller, model, options, warnings)?,
        None if options.lexicon => {
            let is_usable = |word: &str| speller.spell(word).is_some();
            warnings.extend(unusable_unigrams(options, is_usable));
            speller.trie_by_length(&options.unigrams)?
        }
        None => TrieBuilder::default().build()?,
    };
    if options.lexicon && trie.node(Prefix::EMPTY).best_weight == f32::NEG_INFINITY {
        return Err(Error::EmptyLexicon);
    }
    Ok(trie)
}

fn words_of_model(
    speller: &Speller,
    model: &impl LanguageModel,
    options: &WordOptions,
    warnings: &mut Vec<Warning>,
) -> Result<Trie, Error> {
    // Whether the model has each word of the list.
    let mut listed: FastMap<Cow<'_, str>, bool> =
        unigrams(options).map(|word| (speller.case.apply(word), false)).collect();
    let mut probabilities = Vec::new();
    model.distribution(&model.empty(), &mut probabilities);
    probabilities.retain(|&(id, _)| model.is_word(id));

    let mut builder = TrieBuilder::default();
    let mut unspellable = Vec::new();
    for &(id, probability) in &probabilities {
        let Some(spelling) = speller.spell(model.word(id)) else {
            unspellable.push((id, probability));
            continue;
        };
        let is_known = listed.is_empty()
            || listed.get_mut(&*spelling).map(|is_in_model| *is_in_model = true).is_some();
        let log10 = (probability as f32).log10().max(LEAST_LOG10 as f32);
        builder.push(&spelling, id, if is_known { log10 } else { f32::NEG_INFINITY });
    }

    let total = |words: &[(WordId, f64)]| words.iter().map(|word| word.1).sum::<f64>();
    let share = total(&unspellable) / total(&probabilities);
    if share > MOST_UNSPELLABLE
        && let Some(&(id, _)) = unspellable.iter().max_by(|a, b| a.1.total_cmp(&b.1))
    {
        warnings.push(Warning::UnspellableWords { share, example: model.word(id).into() });
    }
    warnings.extend(unusable_unigrams(options, |word| listed[&speller.case.apply(word)]));
    builder.build()
}

/// The listed words, without the markers, which a list made from an ARPA file includes.
fn unigrams(options: &WordOptions) -> impl Iterator<Item = &str> {
    let words = options.unigrams.iter().flat_map(|line| line.split_whitespace());
    words.filter(|word| !matches!(*word, "<s>" | "</s>" | "<unk>" | "<UNK>"))
}

/// A lexicon can never write such a word, so one is worth a warning. Otherwise it takes half of them.
fn unusable_unigrams(options: &WordOptions, is_usable: impl Fn(&str) -> bool) -> Option<Warning> {
    let mut others = unigrams(options).filter(|word| !is_usable(word));
    let example = others.next()?.into();
    let unusable = others.count() + 1;
    let listed = unigrams(options).count();
    (options.lexicon || unusable * 2 > listed).then_some(Warning::UnusableUnigrams {
        unusable,
        listed,
        example,
    })
}
