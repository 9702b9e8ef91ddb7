//! The scheme of a subword tokenizer, which is given whole units. Its pieces are never shortened.

use arrayvec::ArrayVec;
use ngram_subword::SubwordTokenizer;

use super::{Line, Scheme, Scratch, Span};
use crate::class::is_line_end;
use crate::{Spelling, Token, TokenSink};

/// The first bytes of a character whose last are in a later piece.
pub(super) type PartialCharacter = ArrayVec<u8, 4>;

pub(crate) struct Subwords {
    pub tokenizer: SubwordTokenizer,
    /// What the tokenizer was read from.
    pub file: Box<[u8]>,
}

impl Scheme for Subwords {
    #[inline(never)]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        let workspace = scratch.subwords.get_or_insert_default();
        self.tokenizer.split(&span.text[span.range.clone()], workspace, |buffer, piece| {
            sink.token(Token::within(buffer, piece));
        });
    }

    /// Bytes that make no character are left out, and a line end is written as a space.
    fn join(&self, line: &mut Line, token: Spelling<'_>, out: &mut String) {
        let mut bytes = self.tokenizer.decode(token.as_str());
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
