//! Typed phrases and texts as ids.

use std::borrow::Cow;

use ngram_core::text::{
    END_MARKER, START_MARKER, Token, TokenSink, Tokenizer, TypedMarkers, UNKNOWN_WORD,
};
use ngram_core::{Lexicon, Lookup, WordId};

/// Which markers go around a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Markers {
    /// The phrase opens a unit: kenlm's `bos`.
    pub start: bool,
    /// The phrase closes a unit: kenlm's `eos`.
    pub end: bool,
}

impl Markers {
    /// A phrase that may stand anywhere.
    pub const NONE: Markers = Markers { start: false, end: false };
    /// A whole unit.
    pub const BOTH: Markers = Markers { start: true, end: true };

    /// The markers of either.
    pub(crate) fn or(self, other: Markers) -> Markers {
        Markers { start: self.start || other.start, end: self.end || other.end }
    }
}

impl From<TypedMarkers> for Markers {
    fn from(typed: TypedMarkers) -> Markers {
        Markers { start: typed.start, end: typed.end }
    }
}

/// What a query is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phrase<'a> {
    /// Text, which the model's tokenizer cuts.
    Text(&'a str),
    /// Tokens, which are not cut again.
    Tokens(&'a [String]),
}

/// A string, a list of tokens, or a [`Phrase`].
pub trait AsPhrase {
    /// Which of the two it is.
    fn as_phrase(&self) -> Phrase<'_>;
}

macro_rules! as_phrase {
    ($variant:ident: $($kind:ty),+) => {$(
        impl AsPhrase for $kind {
            fn as_phrase(&self) -> Phrase<'_> {
                Phrase::$variant(self)
            }
        }
    )+};
}

as_phrase!(Text: str, String, Box<str>, Cow<'_, str>);
as_phrase!(Tokens: [String], Vec<String>);

impl AsPhrase for Phrase<'_> {
    fn as_phrase(&self) -> Phrase<'_> {
        *self
    }
}

impl<P: AsPhrase + ?Sized> AsPhrase for &P {
    fn as_phrase(&self) -> Phrase<'_> {
        (**self).as_phrase()
    }
}

impl Phrase<'_> {
    /// Whether it has nothing but white space.
    pub(crate) fn is_blank(self) -> bool {
        match self {
            Phrase::Text(text) => text.trim().is_empty(),
            Phrase::Tokens(tokens) => tokens.is_empty(),
        }
    }

    /// Sends its tokens as one unit, without ending it, and returns the markers typed around them.
    pub(crate) fn send(self, tokenizer: &mut Tokenizer, sink: &mut impl TokenSink) -> Markers {
        let mut tokens = match self {
            Phrase::Tokens(tokens) => tokens,
            Phrase::Text(text) => return tokenizer.phrase(text, sink).into(),
        };
        // The tokenizer finds these too, unless its version has no markers.
        let mut typed = Markers::NONE;
        while let [first, rest @ ..] = tokens
            && first == START_MARKER
        {
            typed.start = true;
            tokens = rest;
        }
        while let [rest @ .., last] = tokens
            && last == END_MARKER
        {
            typed.end = true;
            tokens = rest;
        }
        tokenizer.token_list(tokens, sink);
        typed
    }
}

/// A phrase in a model's terms.
pub(crate) struct PhraseIds {
    /// With the markers.
    pub(crate) ids: Vec<WordId>,
    /// Those asked for, and those typed.
    pub(crate) markers: Markers,
    /// Whether it has a word that the model lacks. A typed `<unk>` is not one.
    pub(crate) has_lacking_word: bool,
}

impl PhraseIds {
    pub(crate) fn new(model: &impl Lexicon, phrase: Phrase<'_>, markers: Markers) -> PhraseIds {
        let mut has_lacking_word = false;
        let mut ids = Vec::new();
        let lookup = model.lookup(|word| {
            has_lacking_word |= word != UNKNOWN_WORD || !model.text_rules().has_markers();
        });
        let markers = markers.or(push_words(phrase, &mut model.tokenizer(), lookup, &mut ids));
        ids.splice(..0, markers.start.then_some(model.start()));
        ids.extend(markers.end.then_some(WordId::END));
        PhraseIds { ids, markers, has_lacking_word }
    }

    /// The number of its tokens that are not markers.
    pub(crate) fn words(&self) -> usize {
        self.ids.len() - usize::from(self.markers.start) - usize::from(self.markers.end)
    }
}

/// Appends the ids of the words of `phrase`, and returns the markers typed around them.
pub(crate) fn push_words(
    phrase: Phrase<'_>,
    tokenizer: &mut Tokenizer,
    lookup: impl Lookup,
    ids: &mut Vec<WordId>,
) -> Markers {
    let mut sink = WordSink { lookup, ids };
    let typed = phrase.send(tokenizer, &mut sink);
    sink.lookup.flush(sink.ids);
    typed
}

struct WordSink<'a, L> {
    lookup: L,
    ids: &'a mut Vec<WordId>,
}

impl<L: Lookup> TokenSink for WordSink<'_, L> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        self.lookup.push(token, self.ids);
    }

    fn end_unit(&mut self) {}
}

/// Appends the ids of a text's units, each between its markers. Units with no token are left out.
pub(crate) struct UnitSink<'a, L> {
    lookup: L,
    start: WordId,
    /// Those of words are right only after [`UnitSink::flush`].
    pub(crate) ids: &'a mut Vec<WordId>,
    pub(crate) is_in_unit: bool,
}

impl<'a, L: Lookup> UnitSink<'a, L> {
    pub(crate) fn new(model: &impl Lexicon, lookup: L, ids: &'a mut Vec<WordId>) -> Self {
        UnitSink { lookup, start: model.start(), ids, is_in_unit: false }
    }

    /// Appends the units that `send` gives it. If there are none, it appends an empty one, which is
    /// what a blank line is to KenLM.
    pub(crate) fn push_row(&mut self, send: impl FnOnce(&mut Self)) {
        let before = self.ids.len();
        send(self);
        self.end_unit();
        if self.ids.len() == before {
            self.ids.extend([self.start, WordId::END]);
        }
    }

    pub(crate) fn flush(&mut self) {
        self.lookup.flush(self.ids);
    }
}

impl<L: Lookup> TokenSink for UnitSink<'_, L> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        if !self.is_in_unit {
            self.is_in_unit = true;
            self.ids.push(self.start);
        }
        self.lookup.push(token, self.ids);
    }

    #[inline]
    fn end_unit(&mut self) {
        if self.is_in_unit {
            self.is_in_unit = false;
            self.ids.push(WordId::END);
        }
    }
}

/// The tokenizer of `model`: the one in `kept` if that has its rules, so that buffers are reused.
pub(crate) fn tokenizer_for<'a>(
    model: &impl Lexicon,
    kept: &'a mut Option<Tokenizer>,
) -> &'a mut Tokenizer {
    kept.take_if(|tokenizer| tokenizer.rules() != model.text_rules());
    kept.get_or_insert_with(|| model.tokenizer())
}

/// The tokens of all units of `text`, as the model spells them, without markers.
pub fn tokenize(model: &impl Lexicon, text: &(impl AsPhrase + ?Sized)) -> Vec<String> {
    let mut sink = TokenList { model, tokens: Vec::new() };
    match text.as_phrase() {
        Phrase::Text(text) => model.tokenizer().row(text, &mut sink),
        list => _ = list.send(&mut model.tokenizer(), &mut sink),
    }
    sink.tokens
}

struct TokenList<'m, M> {
    model: &'m M,
    tokens: Vec<String>,
}

impl<M: Lexicon> TokenSink for TokenList<'_, M> {
    fn token(&mut self, token: Token<'_>) {
        let has_word = |word: &str| self.model.id(word) != self.model.unknown();
        self.tokens.push(ngram_core::raw::listed_spelling(token, has_word).to_owned());
    }

    fn end_unit(&mut self) {}
}

/// Whether the model's tokenizer makes one word of `word`, and the model has it. As in kenlm, the
/// markers are in every model that knows them by their spelling, and `<unk>` is not.
pub fn has_word(model: &impl Lexicon, word: &str) -> bool {
    let mut sink = OneWord { model, is_word: None };
    let typed = Phrase::Text(word).send(&mut model.tokenizer(), &mut sink);
    match typed {
        Markers::NONE => sink.is_word == Some(true),
        _ => matches!(word, START_MARKER | END_MARKER),
    }
}

struct OneWord<'m, M> {
    model: &'m M,
    /// `None` before the first token.
    is_word: Option<bool>,
}

impl<M: Lexicon> TokenSink for OneWord<'_, M> {
    #[inline]
    fn token(&mut self, token: Token<'_>) {
        let is_first = self.is_word.is_none();
        self.is_word = Some(is_first && self.model.id_of_token(token) != self.model.unknown());
    }

    fn end_unit(&mut self) {}
}
