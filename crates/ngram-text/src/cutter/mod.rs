//! Divides a long document into pieces that threads can tokenise apart.

mod context;
mod search;

use std::mem;
use std::ops::Range;

use search::Search;

use crate::clean::Cleaner;
use crate::scheme::scanner::Shape;
use crate::units::UnitRules;
use crate::units::sentence::LOOK_AHEAD;
use crate::{LineLayout, TextRules};

/// Takes one document as it is read, and gives pieces whose tokens and units, in order, are exactly
/// those of the whole, empty units aside.
#[derive(Debug)]
pub struct Cutter {
    rules: TextRules,
    cleaner: Cleaner,
    /// All that is in no piece yet. The end of its `body` is not kept up to date.
    rest: Piece,
}

/// A part of a document, with what it needs of the text around it, for
/// [`Tokenizer::piece`](crate::Tokenizer::piece).
#[derive(Clone, Debug)]
pub struct Piece {
    /// The piece, already cleaned, between excerpts of the text before and after it.
    pub(crate) text: String,
    pub(crate) body: Range<usize>,
    /// The piece starts in the part of a long token that is left out.
    pub(crate) long_token: Option<Shape>,
    pub(crate) units: UnitRules,
}

impl Cutter {
    /// A cutter at the start of a document. The layout matters only if the rules
    /// [follow it](crate::TextSettings::follows_layout).
    pub fn new(rules: impl Into<TextRules>, layout: LineLayout) -> Self {
        let rules = rules.into();
        let units = UnitRules::new(&rules, layout);
        let mut cleaner = Cleaner::default();
        cleaner.start(&rules, units);
        let rest = Piece { text: String::new(), body: 0..0, long_token: None, units };
        Cutter { rules, cleaner, rest }
    }

    /// Takes the next part of the document.
    pub fn push(&mut self, text: &str) {
        self.rest.text.push_str(self.cleaner.clean(text, false));
    }

    /// A piece with nearly all the text so far, or `None` if more is needed first. 70 KiB is always
    /// enough, or a little over 1 MiB with a subword tokenizer or a normalisation. For ordinary
    /// text it reads only the last few kilobytes.
    pub fn cut(&mut self) -> Option<Piece> {
        let cut = Search::new(&self.rest)?.find_cut(&self.rules)?;
        let mut text = String::with_capacity(self.rest.text.capacity());
        text.push_str(&context::excerpt_before(&self.rest.text[..cut.at]));
        let body = text.len()..text.len();
        text.push_str(&self.rest.text[cut.at..]);
        let rest = Piece { text, body, long_token: cut.long_token, units: self.rest.units };

        let mut piece = mem::replace(&mut self.rest, rest);
        piece.body.end = cut.at;
        piece.text.truncate(piece.text.floor_char_boundary(cut.at + LOOK_AHEAD));
        Some(piece)
    }

    /// The last piece. The caller ends the document's last unit after it.
    pub fn finish(mut self) -> Piece {
        self.rest.text.push_str(self.cleaner.clean("", true));
        self.rest.body.end = self.rest.text.len();
        self.rest
    }
}
