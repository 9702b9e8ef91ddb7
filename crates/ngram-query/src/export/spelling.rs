//! How each id is written in an export.
//!
//! A character that would break a row, or make a word look like a marker, becomes `\xNN`. So does
//! a backslash that would look like such an escape, which keeps distinct words distinct. All other
//! words stay as they are, so that other tools find them in the same text.

use std::borrow::Cow;

use ngram_core::{Vocabulary, WordId};

use super::number::push_prefix;
use super::{Export, Table};

/// KenLM takes `<UNK>` for the unknown word too.
const MARKERS: [&str; 4] = ["<s>", "</s>", "<unk>", "<UNK>"];
/// Most spellings are copied as this many bytes at once.
const WINDOW: usize = 16;

/// The spelling of every id, ready to copy.
pub(super) struct Spellings {
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Spellings {
    pub(super) fn new(vocabulary: &Vocabulary, what: Export) -> Spellings {
        let (mut text, mut starts) = (Vec::new(), vec![0]);
        for id in (0..=vocabulary.start().0).map(WordId) {
            let spelling = match id {
                WordId::END => "</s>".into(),
                _ if id == vocabulary.unknown() => "<unk>".into(),
                _ if id == vocabulary.start() => "<s>".into(),
                _ => escaped(vocabulary.word(id)),
            };
            if !what.json {
                text.extend_from_slice(spelling.as_bytes());
            } else if what.table == Table::Vocabulary {
                push_json(vocabulary.word(id), &mut text);
            } else {
                push_json(&spelling, &mut text);
            }
            starts.push(text.len());
        }
        text.extend([0; WINDOW]);
        Spellings { text, starts }
    }

    #[inline(always)]
    pub(super) fn push(&self, id: WordId, out: &mut Vec<u8>) {
        let Some(&[start, end, ..]) = self.starts.get(id.0 as usize..) else { return };
        match self.text[start..].first_chunk::<WINDOW>() {
            Some(window) if end - start <= WINDOW => push_prefix(window, end - start, out),
            _ => out.extend_from_slice(&self.text[start..end]),
        }
    }
}

fn escaped(word: &str) -> Cow<'_, str> {
    let needs_escape = |(at, character): (usize, char)| match character {
        '<' => at == 0 && MARKERS.contains(&word),
        '\\' => matches!(
            word.as_bytes()[at + 1..],
            [b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit()
        ),
        _ => character == ' ' || character.is_control(),
    };
    if !word.char_indices().any(needs_escape) {
        return word.into();
    }
    let spell = |(at, character)| match needs_escape((at, character)) {
        true => format!("\\x{:02x}", u32::from(character)),
        false => character.to_string(),
    };
    word.char_indices().map(spell).collect::<String>().into()
}

/// Appends the inside of a JSON string.
fn push_json(text: &str, out: &mut Vec<u8>) {
    let start = out.len();
    crate::write_json(&mut *out, text).expect("a string serialises into memory");
    out.pop();
    out.remove(start);
}
