//! The scheme of a subword tokenizer, which is given whole units.

use arrayvec::ArrayVec;
use ngram_subword::SubwordTokenizer;

use super::{Line, Scheme, Scratch, Span, spelling};
use crate::class::is_line_end;
use crate::{MAX_TOKEN_BYTES, Spelling, Token, TokenSink};

/// The first bytes of a character whose last are in a later piece.
pub(super) type PartialCharacter = ArrayVec<u8, 4>;

pub(crate) struct Subwords {
    pub tokenizer: SubwordTokenizer,
    /// What the tokenizer was read from.
    pub file: Box<[u8]>,
    /// The pieces that are too long for a model to hold whole. GPT-2 has one.
    long_pieces: Vec<String>,
}

impl Subwords {
    pub fn new(tokenizer: SubwordTokenizer, file: &[u8]) -> Subwords {
        let pieces = (0..tokenizer.vocabulary_size()).filter_map(|id| tokenizer.piece(id));
        let long_pieces =
            pieces.filter(|piece| piece.len() > MAX_TOKEN_BYTES).map(str::to_owned).collect();
        Subwords { tokenizer, file: file.into(), long_pieces }
    }

    /// The piece that was shortened to `token`, or else `token` itself.
    pub fn whole_piece<'a>(&'a self, token: &'a str) -> &'a str {
        let is_shortened_to_it =
            |piece: &&String| &piece[..piece.floor_char_boundary(MAX_TOKEN_BYTES)] == token;
        match self.long_pieces.iter().find(is_shortened_to_it) {
            Some(piece) if self.tokenizer.id(token).is_none() => piece,
            _ => token,
        }
    }
}

impl Scheme for Subwords {
    #[inline(never)]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        let workspace = scratch.subwords.get_or_insert_default();
        self.tokenizer.split(&span.text[span.range.clone()], workspace, |buffer, piece| {
            spelling::send_shortened(Token::within(buffer, piece), sink);
        });
    }

    /// Bytes that make no character are left out, and a line end is written as a space.
    fn join(&self, line: &mut Line, token: Spelling<'_>, out: &mut String) {
        let mut bytes = self.tokenizer.decode(self.whole_piece(token.as_str()));
        if line.at_gap || line.unit_ended {
            bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
            line.partial_character.clear();
        }
        line.append(line.unit_ended && !out.ends_with(' '), "".into(), out);
        for &byte in bytes {
            let partial = &mut line.partial_character;
            let continues_character = byte & 0xC0 == 0x80;
            if !continues_character || partial.is_full() {
                partial.clear();
            }
            partial.push(byte);
            if let Ok(character) = str::from_utf8(partial) {
                out.push_str(if character.starts_with(is_line_end) { " " } else { character });
                partial.clear();
            }
        }
    }
}
