//! The option `containing`.

use ngram_text::fold_case;
use ngram_text::{LineLayout, Piece, TextSettings, Token, TokenSink, Tokenizer, Tokens, Unit};

/// How phrases, and the documents searched for them, are tokenised.
fn search_settings(settings: TextSettings) -> TextSettings {
    TextSettings { lowercase: true, unit: Unit::Document, normalize: None, ..settings }
}

/// Visits a token case-folded. As characters, `ß` is two tokens, so that it matches `ss`.
#[inline]
fn fold(token: &str, tokens: Tokens, mut visit: impl FnMut(&str)) {
    let folded = fold_case(token);
    if tokens == Tokens::Chars && folded.is_ascii() {
        (0..folded.len()).for_each(|at| visit(&folded[at..=at]));
    } else {
        visit(&folded);
    }
}

pub(super) fn folded_tokens(phrase: &str, settings: TextSettings) -> Vec<String> {
    let mut folded = Vec::new();
    for token in Tokenizer::new(search_settings(settings)).split(phrase) {
        fold(&token, settings.tokens, |token| folded.push(token.to_owned()));
    }
    folded
}

/// Looks for all phrases in a document that may come in pieces.
pub(crate) struct PhraseSearch<'a> {
    tokenizer: Tokenizer,
    sink: PhraseSink<'a>,
}

impl<'a> PhraseSearch<'a> {
    pub(super) fn new(phrases: &'a [Vec<String>], settings: TextSettings) -> Self {
        let phrases =
            phrases.iter().map(|tokens| Phrase { tokens, matched: Vec::new(), is_found: false });
        let sink = PhraseSink { phrases: phrases.collect(), tokens: settings.tokens };
        Self { tokenizer: Tokenizer::new(search_settings(settings)), sink }
    }

    pub fn settings(&self) -> TextSettings {
        self.tokenizer.settings()
    }

    /// Searches the next piece of a document. Returns whether all phrases have been found.
    pub fn feed(&mut self, piece: &Piece) -> bool {
        self.tokenizer.piece(piece, &mut self.sink);
        self.has_found_all()
    }

    /// Whether the whole document `text` has all the phrases.
    pub fn is_in(&mut self, text: &str) -> bool {
        for phrase in &mut self.sink.phrases {
            phrase.is_found = false;
            phrase.matched.clear();
        }
        self.tokenizer.document_with_layout(text, LineLayout::Wrapped, &mut self.sink);
        self.has_found_all()
    }

    fn has_found_all(&self) -> bool {
        self.sink.phrases.iter().all(|phrase| phrase.is_found)
    }
}

struct Phrase<'a> {
    tokens: &'a [String],
    /// The lengths of the phrase's beginnings that the text so far ends with.
    matched: Vec<usize>,
    is_found: bool,
}

struct PhraseSink<'a> {
    phrases: Vec<Phrase<'a>>,
    tokens: Tokens,
}

impl TokenSink for PhraseSink<'_> {
    fn token(&mut self, token: Token<'_>) {
        let mut advance = |token: &str| {
            for phrase in self.phrases.iter_mut().filter(|phrase| !phrase.is_found) {
                phrase.matched.retain_mut(|length| {
                    *length += 1;
                    phrase.tokens[*length - 1] == token
                });
                if phrase.tokens[0] == token {
                    phrase.matched.push(1);
                }
                phrase.is_found = phrase.matched.first() == Some(&phrase.tokens.len());
            }
        };
        // The tokenizer has put ASCII in lower case already.
        if token.as_str().is_ascii() {
            advance(token.as_str());
        } else {
            fold(token.as_str(), self.tokens, advance);
        }
    }

    fn end_unit(&mut self) {}
}
