//! `--containing`.

use ngram_text::{Piece, TextSettings, Token, TokenSink, Tokenizer};

/// Looks for all phrases in a document that may come in pieces.
pub(crate) struct PhraseSearch<'a> {
    tokenizer: Tokenizer,
    phrases: Phrases<'a>,
}

impl<'a> PhraseSearch<'a> {
    pub(super) fn new(phrases: &'a [Vec<String>], settings: TextSettings) -> Self {
        let phrases =
            phrases.iter().map(|tokens| Phrase { tokens, matched: Vec::new(), found: false });
        Self { tokenizer: Tokenizer::new(settings), phrases: Phrases(phrases.collect()) }
    }

    pub fn settings(&self) -> TextSettings {
        self.tokenizer.settings()
    }

    /// Returns whether all phrases have been found.
    pub fn feed(&mut self, piece: &Piece) -> bool {
        self.tokenizer.piece(piece, &mut self.phrases);
        self.phrases.0.iter().all(|phrase| phrase.found)
    }

    pub fn feed_whole(&mut self, document: &str) -> bool {
        self.tokenizer.document(document, &mut self.phrases);
        self.phrases.0.iter().all(|phrase| phrase.found)
    }

    pub(super) fn restart(&mut self) {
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
