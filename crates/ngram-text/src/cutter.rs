//! Divides a long document into pieces that threads can tokenise apart.

use crate::{Edges, LineLayout, TextRules, cut};

/// Takes one document as it is read, and gives pieces whose tokens and units, in order, are exactly
/// those of the whole.
#[derive(Debug)]
pub struct Cutter {
    rules: TextRules,
    rest: String,
    edges: Edges,
}

/// A part of a document, with what it needs of the text around it, for
/// [`Tokenizer::piece`](crate::Tokenizer::piece).
#[derive(Clone, Debug)]
pub struct Piece {
    pub(crate) text: String,
    pub(crate) edges: Edges,
}

impl Cutter {
    /// A cutter at the start of a document.
    pub fn new(rules: impl Into<TextRules>, _layout: LineLayout) -> Self {
        Cutter { rules: rules.into(), rest: String::new(), edges: Edges::WHOLE }
    }

    /// Takes the next part of the document.
    pub fn push(&mut self, text: &str) {
        self.rest.push_str(text);
    }

    /// A piece with nearly all the text so far, or `None` if more is needed first.
    pub fn cut(&mut self) -> Option<Piece> {
        let cut = cut(*self.rules, &self.rest, self.edges)?;
        let rest = self.rest.split_off(cut.at);
        self.edges = cut.next;
        Some(Piece { text: std::mem::replace(&mut self.rest, rest), edges: cut.piece })
    }

    /// The last piece. The caller ends the document's last unit after it.
    pub fn finish(self) -> Piece {
        Piece { text: self.rest, edges: self.edges }
    }
}
