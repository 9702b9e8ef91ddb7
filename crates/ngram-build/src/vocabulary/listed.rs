//! A fixed vocabulary. In: a file with a word on each line. Out: the lowest provisional ids.

use std::path::Path;

use ngram_core::Observer;
use ngram_core::raw::format::hash_word;
use ngram_core::raw::parallel::lock;
use ngram_core::text::{MAX_TOKEN_BYTES, TextRules, Token, Tokenizer, Tokens};
use ngram_input::Source;

use super::WordCounter;
use crate::error::{Error, Result};

/// Lists from other toolkits name these, and every model has them anyway.
const MARKERS: [&str; 4] = ["<s>", "</s>", "<unk>", "<UNK>"];
/// How much of a refused line an error shows.
const SHOWN_CHARS: usize = 40;

impl WordCounter<'_> {
    /// Fixes the vocabulary to the words in the file at `path`. It comes before any other input.
    pub(crate) fn add_listed(
        &mut self,
        path: &Path,
        encoding: Option<&str>,
        rules: &TextRules,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut interner = lock(&self.interner);
        let mut tokenizer = Tokenizer::new(rules);
        for (number, line) in (1..).zip(ngram_input::lines(Source::Path(path.into()), encoding)?) {
            observer.check()?;
            let line = line?;
            let typed = without_padding(&line, rules);
            if typed.is_empty() || MARKERS.contains(&typed) {
                continue;
            }
            if typed.split_ascii_whitespace().count() > 1 {
                let text = typed.chars().take(SHOWN_CHARS).collect();
                return Err(Error::NotAWord { path: path.into(), line: number, text });
            }
            let word = spelled_as_in_corpus(typed, &mut tokenizer);
            let max_bytes = if rules.has_subwords() { word.len() } else { MAX_TOKEN_BYTES };
            let word = &word[..word.floor_char_boundary(max_bytes)];
            interner.intern(word, hash_word(Token::new(word)))?;
        }
        if interner.words().len() == 0 {
            return Err(Error::NoKnownWords { has_fixed_vocabulary: true });
        }
        self.listed_words = Some(interner.words().len());
        self.counts.add_new_words(interner.words())
    }
}

fn without_padding<'l>(line: &'l str, rules: &TextRules) -> &'l str {
    let is_space_token = line == " " && rules.tokens == Tokens::Chars;
    if is_space_token { line } else { line.trim_ascii() }
}

/// The token that `typed` would be in a text, which may differ in case, apostrophes or composition.
/// What would not be one whole token stays as it is, and so is never seen.
fn spelled_as_in_corpus(typed: &str, tokenizer: &mut Tokenizer) -> String {
    let rules = tokenizer.rules();
    // A subword tokenizer would cut its own pieces again, and `words` would drop punctuation.
    let is_literal = rules.tokenizer_file().is_some()
        || rules.tokens == Tokens::Words
            && typed.contains(|c: char| c.is_ascii_punctuation() && c != '_');
    if !is_literal && let Ok([token]) = <[String; 1]>::try_from(tokenizer.split(typed)) {
        return token;
    }
    typed.to_owned()
}
