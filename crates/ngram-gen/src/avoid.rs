//! Finding the phrases that no sample may hold.
//!
//! Phrases and text are compared as *terms*, in folded case, so that the tokenizer does not matter:
//! `cat` is found in `Cat's` and in `cat,`, but not in `category`. A term is a run of letters and
//! digits, or any other character but a space. In a model of characters, and in scripts that are
//! written without spaces, every character is a term.

use std::borrow::Cow;
use std::collections::HashSet;

use ngram_core::text::option_name::option;
use ngram_core::text::{TextRules, Tokenizer, Tokens, fold_case, join};

use crate::{Error, Options};

pub(crate) struct AvoidedPhrases {
    phrases: HashSet<Vec<String>>,
    /// The last term of each phrase. Most tokens have none, and need no closer look.
    last_terms: HashSet<String>,
    /// The terms of the longest phrase, and its bytes.
    most_terms: usize,
    most_bytes: usize,
    is_of_chars: bool,
    /// A token may be any part of a term.
    is_of_subwords: bool,
}

pub(crate) struct Edges {
    pub(crate) start: bool,
    pub(crate) end: bool,
}

impl AvoidedPhrases {
    /// `None` if there is nothing to avoid.
    pub(crate) fn new(options: &Options, rules: &TextRules) -> Result<Option<Self>, Error> {
        if options.avoid.is_empty() {
            return Ok(None);
        }
        let is_of_subwords = rules.has_subwords();
        let mut avoided = AvoidedPhrases {
            phrases: HashSet::new(),
            last_terms: HashSet::new(),
            most_terms: 0,
            most_bytes: 0,
            is_of_chars: rules.tokens == Tokens::Chars && !is_of_subwords,
            is_of_subwords,
        };
        let mut tokenizer = Tokenizer::new(rules);
        for phrase in options.avoid.iter().map(|phrase| phrase.trim()) {
            if phrase.is_empty() {
                return Err(Error::out_of_range("avoid", "a phrase, not blank"));
            }
            avoided.add(phrase);
            // Also as this model would write it, which may be without its punctuation.
            avoided.add(&join(rules, tokenizer.split(phrase)));
        }
        for (name, phrase) in [("include", &options.include), ("ends_with", &options.ends_with)] {
            if let Some(phrase) = phrase.as_ref().filter(|phrase| avoided.are_in(phrase)) {
                let reason = format!("\"{phrase}\" holds a phrase of {}", option("avoid"));
                return Err(Error::Conflict { name, other: "avoid", reason });
            }
        }
        Ok(Some(avoided))
    }

    fn add(&mut self, phrase: &str) {
        let terms = self.terms(phrase);
        if let Some(last) = terms.last() {
            self.last_terms.insert(last.clone());
            self.most_terms = self.most_terms.max(terms.len());
            self.most_bytes = self.most_bytes.max(phrase.len());
            self.phrases.insert(terms);
        }
    }

    /// This many tokens show any phrase, with what bounds it. A space can be a token too.
    pub(crate) fn most_tokens(&self) -> usize {
        if self.is_of_subwords { self.most_bytes + 8 } else { 2 * self.most_terms }
    }

    /// Whether `text` holds a phrase.
    pub(crate) fn are_in(&self, text: &str) -> bool {
        self.are_among(&self.terms(text))
    }

    /// The same for the last tokens of a text. A subword may be only a part of a word, so a word at
    /// either edge counts only if the text `is_whole` there.
    pub(crate) fn are_in_tail(&self, tail: &str, is_whole: Edges) -> bool {
        let terms = self.terms(tail);
        let mut whole = &terms[..];
        if self.is_of_subwords {
            let may_go_on = !is_whole.end && tail.ends_with(|c: char| c.is_alphanumeric());
            whole = &whole[..whole.len().saturating_sub(may_go_on.into())];
            whole = &whole[whole.len().min((!is_whole.start).into())..];
        }
        self.are_among(whole)
    }

    /// Whether the end of a unit can complete a phrase, by ending its last word.
    pub(crate) fn may_end_with_unit(&self) -> bool {
        self.is_of_subwords
    }

    fn are_among(&self, terms: &[String]) -> bool {
        (0..terms.len()).filter(|&last| self.last_terms.contains(&terms[last])).any(|last| {
            let firsts = (last + 1).saturating_sub(self.most_terms)..=last;
            firsts.into_iter().any(|first| self.phrases.contains(&terms[first..=last]))
        })
    }

    /// Whether `token` can complete a phrase.
    pub(crate) fn may_end_with(&self, token: &str) -> bool {
        self.is_of_subwords || self.split(&fold(token)).any(|term| self.last_terms.contains(term))
    }

    fn terms(&self, text: &str) -> Vec<String> {
        self.split(&fold(text)).map(String::from).collect()
    }

    fn split<'t>(&self, mut text: &'t str) -> impl Iterator<Item = &'t str> {
        let is_of_chars = self.is_of_chars;
        let joins = move |c: char| !is_of_chars && c.is_alphanumeric() && !is_unspaced(c);
        std::iter::from_fn(move || {
            if !is_of_chars {
                text = text.trim_start();
            }
            let first = text.chars().next()?;
            let end = match joins(first) {
                true => text.find(|c| !joins(c)).unwrap_or(text.len()),
                false => first.len_utf8(),
            };
            let term;
            (term, text) = text.split_at(end);
            Some(term)
        })
    }
}

/// `text` in folded case, with one kind of apostrophe.
fn fold(text: &str) -> Cow<'_, str> {
    let folded = fold_case(text);
    if folded.is_ascii() { folded } else { folded.replace('’', "'").into() }
}

/// Whether `c` is of a script that puts no space between words: Thai, Lao, Myanmar, Khmer, kana or
/// Han.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(
        c as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x9FFF | 0x20000..=0x3FFFF
    )
}
