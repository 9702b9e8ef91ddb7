//! A `tokenizer.json`, run by the `tokenizers` crate.

use std::fmt::Display;

use tokenizers::decoders::Decode;
use tokenizers::{EncodeOptions, Tokenizer};

use crate::{Engine, Error, Spellings, UNKNOWN, Workspace, fallback_byte};

/// Far more than any vocabulary has. The table of pieces has an entry for every id up to the last.
const MAX_ID: u32 = 1 << 24;
/// A piece to decode others between, so that no rule for the ends of a text applies to them.
const NEIGHBOUR: &str = "a";
/// The space, in the alphabet of byte-level tokenizers.
const BYTE_LEVEL_SPACE: &str = "Ġ";

struct HuggingFace {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    /// Each character of a piece stands for a byte, as in GPT-2.
    is_byte_level: bool,
}

pub(crate) fn load(json: &str) -> Result<(Box<dyn Engine>, Spellings), Error> {
    let tokenizer = tokenizers::from_str(json).map_err(unusable)?;
    let options = EncodeOptions::no_specials().without_padding().without_truncation();
    // This fails if the file has no way to spell a character outside its vocabulary.
    tokenizer.encode_into("a \u{E000}\u{12000}", &options, &mut Vec::new()).map_err(unusable)?;

    let last_id = tokenizer.get_vocab(true).map(|(_, id)| id).max();
    let last_id = last_id.ok_or_else(|| unusable("its vocabulary is empty"))?;
    if last_id > MAX_ID {
        return Err(unusable(format_args!("it has the id {last_id}, and the limit is {MAX_ID}")));
    }
    let pieces = (0..=last_id).map(|id| tokenizer.id_to_token(id).unwrap_or_default());
    let spellings = Spellings::new(pieces);

    let mut engine = HuggingFace { tokenizer, options, is_byte_level: false };
    engine.is_byte_level = match engine.tokenizer.get_decoder() {
        Some(_) => engine.decoded_in_text(BYTE_LEVEL_SPACE).as_deref() == Some(" "),
        None => engine.id(BYTE_LEVEL_SPACE).is_some(),
    };
    Ok((Box::new(engine), spellings))
}

fn unusable(reason: impl Display) -> Error {
    Error::Unusable { kind: "tokenizer.json", reason: reason.to_string() }
}

impl HuggingFace {
    /// What `piece` adds to a text, by the file's decoder. With none, pieces are joined by spaces.
    fn decoded_in_text(&self, piece: &str) -> Option<String> {
        let Some(decoder) = self.tokenizer.get_decoder() else { return Some(format!(" {piece}")) };
        let decode =
            |pieces: &[&str]| decoder.decode(pieces.iter().map(|&p| p.into()).collect()).ok();
        let without = decode(&[NEIGHBOUR, NEIGHBOUR])?;
        let with = decode(&[NEIGHBOUR, piece, NEIGHBOUR])?;
        let last_neighbour = without.strip_prefix(NEIGHBOUR)?;
        Some(with.strip_prefix(NEIGHBOUR)?.strip_suffix(last_neighbour)?.to_owned())
    }
}

impl Engine for HuggingFace {
    fn encode(&self, text: &str, workspace: &mut Workspace) {
        let tokens = &mut workspace.huggingface;
        tokens.clear();
        let result = self.tokenizer.encode_into(text, &self.options, tokens);
        workspace.ids.extend(tokens.iter().map(|token| token.id()));
        // A pattern can give up on a text, by its limit on backtracking. The rest is then unknown.
        if result.is_err() {
            workspace.ids.push(UNKNOWN);
            workspace.unknown.push("<unk>".to_owned());
        }
    }

    fn id(&self, piece: &str) -> Option<u32> {
        self.tokenizer.token_to_id(piece)
    }

    /// The crate decodes only to text, which cannot hold a part of a character.
    fn decode(&self, piece: &str, out: &mut Vec<u8>) {
        if self.is_byte_level {
            let bytes: Option<Vec<u8>> = piece.chars().map(byte_of_byte_level).collect();
            return out.extend(bytes.as_deref().unwrap_or(piece.as_bytes()));
        }
        let decoded = self.decoded_in_text(piece).unwrap_or_else(|| piece.to_owned());
        match fallback_byte(piece) {
            Some(byte) if !decoded.contains(piece) => out.push(byte),
            _ => out.extend(decoded.as_bytes()),
        }
    }
}

/// The printable bytes of Latin-1 stand for themselves, and the others, in order, are U+0100 on.
fn byte_of_byte_level(c: char) -> Option<u8> {
    let is_printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..);
    match u8::try_from(c) {
        Ok(byte) => Some(byte).filter(is_printable),
        Err(_) => (0..=u8::MAX).filter(|byte| !is_printable(byte)).nth(c as usize - 0x100),
    }
}
