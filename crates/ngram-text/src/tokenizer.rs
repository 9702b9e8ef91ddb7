//! The tokenizer's entry points.

use crate::scan::run_end;
use crate::span::Spans;
use crate::{
    Edges, LineLayout, Piece, TextRules, TextSettings, Token, TokenSink, Tokens, Unit, units,
    wrapped,
};

/// Turns text into tokens and units, in time linear in the text. It is free to make; keep one to
/// reuse its buffers.
#[derive(Clone, Debug)]
pub struct Tokenizer {
    rules: TextRules,
    /// The text with its surroundings, where it cannot be read as it is given.
    joined: String,
    lowered: String,
    token: String,
}

/// The markers that were typed around a phrase. They are not among its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypedMarkers {
    /// It opens with `<s>`.
    pub start: bool,
    /// It closes with `</s>`.
    pub end: bool,
}

/// What a text is read as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Corpus,
    Phrase,
    Prompt,
}

impl Tokenizer {
    /// A tokenizer with these rules, or these [`TextSettings`].
    pub fn new(rules: impl Into<TextRules>) -> Self {
        Tokenizer {
            rules: rules.into(),
            joined: String::new(),
            lowered: String::new(),
            token: String::new(),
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

    /// Sends the tokens and unit ends of a piece of a document. The last unit stays open unless the
    /// text itself ends it.
    pub fn piece(&mut self, piece: &Piece, sink: &mut impl TokenSink) {
        self.read(&piece.text, &piece.edges, Reading::Corpus, sink);
    }

    /// As [`document`](Self::document), for a caller that already knows the layout.
    pub fn document_with_layout(
        &mut self,
        text: &str,
        _layout: LineLayout,
        sink: &mut impl TokenSink,
    ) {
        self.document(text, sink);
    }

    /// Sends the tokens and unit ends of a piece of one document. The last unit stays open unless
    /// the text itself ends it.
    pub fn tokenize(&mut self, text: &str, edges: Edges, sink: &mut impl TokenSink) {
        self.read(text, &edges, Reading::Corpus, sink);
    }

    /// Sends a whole document, and ends its last unit.
    pub fn document(&mut self, text: &str, sink: &mut impl TokenSink) {
        self.read(text, &Edges::WHOLE, Reading::Corpus, sink);
        sink.end_unit();
    }

    /// Sends `text` as one unit, without ending it. `chars` keeps the spaces at either end.
    pub fn phrase(&mut self, text: &str, sink: &mut impl TokenSink) -> TypedMarkers {
        self.read(text, &Edges::WHOLE, Reading::Phrase, sink);
        TypedMarkers::default()
    }

    /// The tokens of [`phrase`](Self::phrase).
    pub fn split(&mut self, text: &str) -> Vec<String> {
        self.last_unit(text, Reading::Phrase)
    }

    /// The tokens of a prompt's last unit; none if the prompt ends with a whole sentence or line.
    pub fn open_unit(&mut self, prompt: &str) -> Vec<String> {
        self.last_unit(prompt, Reading::Prompt)
    }

    fn last_unit(&mut self, text: &str, reading: Reading) -> Vec<String> {
        let mut last = LastUnit(Vec::new());
        self.read(text, &Edges::WHOLE, reading, &mut last);
        last.0
    }

    fn read(&mut self, piece: &str, edges: &Edges, reading: Reading, sink: &mut impl TokenSink) {
        let settings = *self.rules;
        let has_markers =
            settings.tokens == Tokens::Space && wrapped::may_have_markers(piece, edges.first_line);
        let (mut text, mut at) = (piece, 0);
        if has_markers || !edges.before.is_empty() || !edges.after.is_empty() {
            self.joined.clear();
            self.joined
                .reserve(edges.before.as_str().len() + piece.len() + edges.after.as_str().len());
            self.joined.push_str(edges.before.as_str());
            at = self.joined.len();
            if has_markers {
                wrapped::push_unwrapped(piece, edges.first_line, edges.last_line, &mut self.joined);
            } else {
                self.joined.push_str(piece);
            }
            self.joined.push_str(edges.after.as_str());
            text = &self.joined;
        }
        let (start, end) = (at, at + piece.len());

        // Sentence rules read the case as typed, and tokens come from a copy with the same offsets.
        if settings.lowercase {
            text.clone_into(&mut self.lowered);
            self.lowered.make_ascii_lowercase();
        }
        let is_phrase = reading == Reading::Phrase;
        let mut spans = Spans {
            settings,
            text: if settings.lowercase { &self.lowered } else { text },
            scratch: &mut self.token,
            unit_start: 0,
            is_phrase,
        };
        // A phrase is still divided at sentence ends, since one can fall inside a token.
        let unit =
            if is_phrase && settings.unit == Unit::Line { Unit::Document } else { settings.unit };
        let (mut from, mut long_token) = (0, edges.long_token);
        loop {
            let next = units::next_start(unit, text, from).filter(|&next| next <= end);
            let span_end = next.unwrap_or(end);
            if span_end > at {
                if let Some(shape) = long_token.take() {
                    at = run_end(shape, &text[..span_end], at);
                }
                spans.send(at..span_end, sink);
            }
            let Some(next) = next else { break };
            if !is_phrase {
                spans.unit_start = next;
                if next > start {
                    sink.end_unit();
                }
            }
            (from, at) = (next, at.max(next));
        }
        if reading == Reading::Prompt || is_phrase && settings.tokens == Tokens::Chars {
            spans.send_gap(end, sink);
        }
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
