//! `--remove` and `--containing`, on whole documents and on streams.

use std::borrow::Cow;

use ngram_text::{Edges, TextSettings, Token, TokenSink, Tokenizer, Unit};
use regex::Regex;

use crate::decode::{TextStream, boundary_before};
use crate::{Error, ReadOptions, Result};

/// The longest match in a document that is not held whole.
const REACH: usize = 1 << 20;
/// How much of a document a pattern sees at once.
const WINDOW: usize = 2 * REACH;

pub(crate) struct Filters {
    removals: Vec<Removal>,
    phrases: Vec<Vec<String>>,
    /// How phrases, and the documents searched for them, are tokenised.
    folded: TextSettings,
}

impl Filters {
    pub fn new(options: &ReadOptions, text: TextSettings) -> Result<Self> {
        let folded = TextSettings { lowercase: true, unit: Unit::Document, ..text };
        let mut phrases = Vec::new();
        for phrase in &options.containing {
            let tokens = Tokenizer::new(folded).split(phrase);
            if tokens.is_empty() {
                return Err(Error::usage(format_args!("--containing {phrase:?} has no tokens")));
            }
            phrases.push(tokens);
        }
        let mut removals = Vec::new();
        if !options.remove.is_empty() {
            // So that a pattern matches the same whatever the file's line ends are.
            removals.push(Removal::new(r"\r\n?", '\n')?);
        }
        for pattern in &options.remove {
            removals.push(Removal::new(pattern, ' ')?);
        }
        Ok(Self { removals, phrases, folded })
    }

    /// `text` with `--remove` applied.
    pub fn removing<'a>(&'a self, text: Box<dyn TextStream + 'a>) -> Box<dyn TextStream + 'a> {
        self.removals.iter().fold(text, |text, removal| {
            let (window, start, left, sent, is_done) = Default::default();
            Box::new(Removing { removal, text, window, start, left, sent, is_done })
        })
    }

    /// A search for the `--containing` phrases, if there are any.
    pub fn search(&self) -> Option<PhraseSearch<'_>> {
        (!self.phrases.is_empty()).then(|| PhraseSearch {
            tokenizer: Tokenizer::new(self.folded),
            phrases: Phrases(self.phrases.iter().map(|tokens| Phrase::new(tokens)).collect()),
        })
    }
}

/// Applies the filters to whole documents.
pub(crate) struct Sieve<'a> {
    removals: &'a [Removal],
    search: Option<PhraseSearch<'a>>,
}

impl<'a> Sieve<'a> {
    pub fn new(filters: &'a Filters) -> Self {
        Self { removals: &filters.removals, search: filters.search() }
    }

    /// What is left of a document, or `None` if it is dropped.
    #[inline]
    pub fn sift<'t>(&mut self, text: &'t str) -> Option<Cow<'t, str>> {
        let mut text = Cow::Borrowed(text);
        for removal in self.removals {
            if removal.pattern.is_match(&text) {
                let mut left = String::with_capacity(text.len());
                removal.apply(&text, 0, text.len(), &mut left);
                text = Cow::Owned(left);
            }
        }
        if let Some(search) = &mut self.search {
            search.restart();
            return search.feed(&text, Edges::WHOLE).then_some(text);
        }
        Some(text)
    }
}

struct Removal {
    pattern: Regex,
    replacement: char,
}

impl Removal {
    fn new(pattern: &str, replacement: char) -> Result<Self> {
        let pattern = Regex::new(pattern).map_err(|error| {
            // The lines before the last only draw the pattern again.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format_args!("--remove '{pattern}' is no regular expression: {cause}"))
        })?;
        Ok(Self { pattern, replacement })
    }

    /// Copies `text[start..limit]` to `out`, replacing the matches that start there. Returns where
    /// it stopped, which is past `limit` if a match is.
    fn apply(&self, text: &str, start: usize, limit: usize, out: &mut String) -> usize {
        let (mut copied, mut from) = (start, start);
        while let Some(found) = self.pattern.find_at(text, from).filter(|m| m.start() < limit) {
            if found.is_empty() {
                // A space here would split a word where nothing was removed.
                from = found.end() + text[found.end()..].chars().next().map_or(0, char::len_utf8);
                continue;
            }
            out.push_str(&text[copied..found.start()]);
            out.push(self.replacement);
            (copied, from) = (found.end(), found.end());
        }
        let end = copied.max(limit);
        out.push_str(&text[copied..end]);
        end
    }
}

/// Removes from a stream, taking only the matches that start [`REACH`] before the window's end.
struct Removing<'a> {
    removal: &'a Removal,
    text: Box<dyn TextStream + 'a>,
    window: String,
    /// Where the unread part of `window` starts. One character stays before it, for `^` and `\b`.
    start: usize,
    /// What the last window left, and how much of it has been handed on.
    left: String,
    sent: usize,
    is_done: bool,
}

impl TextStream for Removing<'_> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        if self.sent == self.left.len() && !self.is_done {
            self.left.clear();
            self.sent = 0;
            self.is_done = !self.next_window()?;
        }
        let mut unsent = &self.left[self.sent..];
        let more = unsent.fill(out)?;
        self.sent = self.left.len() - unsent.len();
        Ok(more || !self.is_done)
    }
}

impl Removing<'_> {
    /// Returns whether more may follow.
    fn next_window(&mut self) -> Result<bool> {
        self.text.fill_to(WINDOW + 1, &mut self.window)?;
        let out = &mut self.left;
        if self.window.len() <= WINDOW {
            self.removal.apply(&self.window, self.start, self.window.len(), out);
            return Ok(false);
        }
        // A window of fixed size makes the result independent of how the text arrived.
        let seen = &self.window[..boundary_before(&self.window, WINDOW)];
        let end =
            self.removal.apply(seen, self.start, boundary_before(seen, seen.len() - REACH), out);
        if end == seen.len() {
            return Err(Error::invalid(format_args!(
                "--remove '{}' matches more than the limit of {} MiB at once; narrow the pattern",
                self.removal.pattern,
                REACH >> 20
            )));
        }
        let kept = boundary_before(seen, end - 1);
        self.window.drain(..kept);
        self.start = end - kept;
        Ok(true)
    }
}

/// Looks for all phrases in a document that may come in pieces.
pub(crate) struct PhraseSearch<'a> {
    tokenizer: Tokenizer,
    phrases: Phrases<'a>,
}

impl PhraseSearch<'_> {
    pub fn settings(&self) -> TextSettings {
        self.tokenizer.settings()
    }

    /// Returns whether all phrases have been found.
    pub fn feed(&mut self, piece: &str, edges: Edges) -> bool {
        self.tokenizer.tokenize(piece, edges, &mut self.phrases);
        self.phrases.0.iter().all(|phrase| phrase.found)
    }

    fn restart(&mut self) {
        for phrase in &mut self.phrases.0 {
            phrase.found = false;
            phrase.matched.clear();
        }
    }
}

struct Phrase<'a> {
    tokens: &'a [String],
    /// The lengths of the phrase's beginnings that the text so far ends with.
    matched: Vec<usize>,
    found: bool,
}

impl<'a> Phrase<'a> {
    fn new(tokens: &'a [String]) -> Self {
        Self { tokens, matched: Vec::new(), found: false }
    }
}

struct Phrases<'a>(Vec<Phrase<'a>>);

impl TokenSink for Phrases<'_> {
    fn token(&mut self, token: Token<'_>) {
        for phrase in self.0.iter_mut().filter(|phrase| !phrase.found) {
            phrase.matched.push(0);
            phrase.matched.retain_mut(|length| {
                *length += 1;
                phrase.tokens[*length - 1] == token.as_str()
            });
            phrase.found = phrase.matched.first() == Some(&phrase.tokens.len());
        }
    }

    fn end_unit(&mut self) {}
}
