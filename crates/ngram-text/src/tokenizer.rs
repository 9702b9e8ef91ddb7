//! The tokenizer's entry points.

use crate::class::is_line_end;
use crate::clean::Cleaner;
use crate::scheme::scanner::{Found, Shape};
use crate::scheme::{Reading, spelling};
use crate::splitter::{Passage, Splitter};
use crate::units::UnitRules;
use crate::{
    END_MARKER, LineLayout, Piece, START_MARKER, TextRules, TextSettings, Token, TokenSink, Tokens,
    TypedMarkers, UNKNOWN_WORD, Unit,
};

/// Turns text into tokens and units, in time linear in the text. It is free to make; keep one to
/// reuse its buffers.
#[derive(Clone, Debug)]
pub struct Tokenizer {
    rules: TextRules,
    cleaner: Cleaner,
    splitter: Splitter,
}

impl Tokenizer {
    /// A tokenizer with these rules, or these [`TextSettings`].
    pub fn new(rules: impl Into<TextRules>) -> Self {
        Tokenizer {
            rules: rules.into(),
            cleaner: Cleaner::default(),
            splitter: Splitter::default(),
        }
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> TextSettings {
        *self.rules
    }

    /// The rules that it was made with.
    pub fn rules(&self) -> &TextRules {
        &self.rules
    }

    /// Sends a whole document, and ends its last unit.
    pub fn document(&mut self, text: &str, sink: &mut impl TokenSink) {
        self.document_with_layout(text, self.layout(text), sink);
    }

    /// As [`document`](Self::document), for a caller that already knows the layout.
    pub fn document_with_layout(
        &mut self,
        text: &str,
        layout: LineLayout,
        sink: &mut impl TokenSink,
    ) {
        self.read(text, UnitRules::new(&self.rules, layout), Reading::Corpus, sink);
        sink.end_unit();
    }

    /// As [`document`](Self::document), for a row of a table or of JSON. A
    /// [`Normalization`](crate::Normalization) deletes line ends, so that a row is one line.
    pub fn row(&mut self, text: &str, sink: &mut impl TokenSink) {
        let mut units = UnitRules::new(&self.rules, self.layout(text));
        if self.rules.normalize.is_some() && self.rules.unit == Unit::Line {
            units = units.undivided();
        }
        self.read(text, units, Reading::Corpus, sink);
        sink.end_unit();
    }

    /// Sends the tokens and unit ends of a piece from a [`Cutter`](crate::Cutter) with the same
    /// rules. The last unit stays open unless the text itself ends it.
    pub fn piece(&mut self, piece: &Piece, sink: &mut impl TokenSink) {
        let passage = Passage {
            text: &piece.text,
            body: piece.body.clone(),
            long_token: piece.long_token,
            units: piece.units,
            reading: Reading::Corpus,
        };
        self.splitter.split(&self.rules, &passage, sink);
    }

    /// Sends `text` as one unit, without ending it. `chars` keeps the spaces at either end.
    pub fn phrase(&mut self, text: &str, sink: &mut impl TokenSink) -> TypedMarkers {
        self.read(text, UnitRules::new(&self.rules, self.layout(text)), Reading::Phrase, sink);
        TypedMarkers::of(&self.rules, text)
    }

    /// Sends tokens that the caller has already divided, as one unit and without ending it. Each is
    /// spelled as it would be in a text, and an empty one is skipped.
    pub fn token_list(
        &mut self,
        mut tokens: &[impl AsRef<str>],
        sink: &mut impl TokenSink,
    ) -> TypedMarkers {
        let mut markers = TypedMarkers::default();
        if self.rules.has_markers() {
            while let Some((_, rest)) =
                tokens.split_first().filter(|t| t.0.as_ref() == START_MARKER)
            {
                markers.start = true;
                tokens = rest;
            }
            while let Some((_, rest)) = tokens.split_last().filter(|t| t.0.as_ref() == END_MARKER) {
                markers.end = true;
                tokens = rest;
            }
        }
        for token in tokens.iter().map(AsRef::as_ref).filter(|token| !token.is_empty()) {
            self.send_listed(token, sink);
        }
        markers
    }

    fn send_listed(&mut self, token: &str, sink: &mut dyn TokenSink) {
        let rules = &self.rules;
        if rules.has_markers() && token == "<UNK>" {
            return sink.token(Token::new(UNKNOWN_WORD));
        }
        if token.contains(is_line_end) {
            return self.send_listed(&token.replace(is_line_end, " "), sink);
        }
        if rules.has_subwords() {
            return sink.token(Token::new(token));
        }
        if rules.lowercase && token.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return self.send_listed(&token.to_ascii_lowercase(), sink);
        }
        let is_prose_word = rules.tokens == Tokens::Prose && token != "’";
        let shape = if is_prose_word { Shape::ProseWord(rules.version) } else { Shape::NonSpace };
        let found = Found { start: 0, end: token.len(), shape };
        spelling::send(rules, token, found, &mut self.splitter.scratch, sink);
    }

    /// The tokens of [`phrase`](Self::phrase).
    pub fn split(&mut self, text: &str) -> Vec<String> {
        let mut last = LastUnit(Vec::new());
        self.phrase(text, &mut last);
        last.0
    }

    /// The tokens of a prompt's last unit; none if the prompt ends with a whole sentence or line.
    pub fn open_unit(&mut self, prompt: &str) -> Vec<String> {
        let mut last = LastUnit(Vec::new());
        // A prompt is too short to show a layout, and its last lines are the best context there is.
        let units = UnitRules::new(&self.rules, LineLayout::Wrapped);
        self.read(prompt, units, Reading::Prompt, &mut last);
        last.0
    }

    #[inline]
    fn layout(&self, text: &str) -> LineLayout {
        if self.rules.follows_layout() { LineLayout::of(text) } else { LineLayout::Wrapped }
    }

    fn read(&mut self, text: &str, units: UnitRules, reading: Reading, sink: &mut impl TokenSink) {
        self.cleaner.start(&self.rules, units);
        let text = self.cleaner.clean(text, true);
        let passage = Passage { text, body: 0..text.len(), long_token: None, units, reading };
        self.splitter.split(&self.rules, &passage, sink);
    }
}

struct LastUnit(Vec<String>);

impl TokenSink for LastUnit {
    fn token(&mut self, token: Token<'_>) {
        self.0.push(token.as_str().to_owned());
    }

    fn end_unit(&mut self) {
        self.0.clear();
    }
}
