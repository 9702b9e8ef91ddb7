//! How each id is written in an export.
//!
//! A character that would break a row, or make a word look like a marker, becomes `\xNN`. So does
//! a backslash that would look like such an escape, which keeps distinct words distinct. All other
//! words stay as they are, so that other tools find them in the same text.

use std::borrow::Cow;

use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::hash::FastMap;
use ngram_core::text::digits::push_prefix;
use ngram_core::text::shown::push_inside_json;
use ngram_core::{Vocabulary, WordId};

use super::{Export, Table};

/// KenLM takes `<UNK>` for the unknown word too.
const MARKERS: [&str; 4] = ["<s>", "</s>", "<unk>", "<UNK>"];
/// The bytes of a slot. The last holds the length, or this if the spelling does not fit.
const SLOT: usize = 16;

/// The spelling of every id, ready to copy.
pub(super) struct Spellings {
    /// By id, so that a word costs one cache miss, and one that can be foreseen.
    slots: Vec<[u8; SLOT]>,
    long: FastMap<WordId, Vec<u8>>,
}

impl Spellings {
    pub(super) fn new(vocabulary: &Vocabulary, what: Export) -> Spellings {
        let mut spellings = Spellings { slots: Vec::new(), long: FastMap::default() };
        let mut spelling = Vec::new();
        for id in (0..=vocabulary.start().0).map(WordId) {
            let text = match id {
                WordId::END => "</s>".into(),
                _ if id == vocabulary.unknown() => "<unk>".into(),
                _ if id == vocabulary.start() => "<s>".into(),
                _ if what.json && what.table == Table::Vocabulary => vocabulary.word(id).into(),
                _ => escaped(vocabulary.word(id)),
            };
            spelling.clear();
            if what.json {
                push_inside_json(&text, &mut spelling);
            } else {
                spelling.extend(text.as_bytes());
            }
            let mut slot = [SLOT as u8; SLOT];
            if spelling.len() < SLOT {
                slot[..spelling.len()].copy_from_slice(&spelling);
                slot[SLOT - 1] = spelling.len() as u8;
            } else {
                spellings.long.insert(id, spelling.clone());
            }
            spellings.slots.push(slot);
        }
        spellings
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, id: WordId) {
        prefetch(self.slots.as_ptr().wrapping_add(id.0 as usize));
    }

    #[inline(always)]
    pub(super) fn push(&self, id: WordId, out: &mut Vec<u8>) {
        let slot = &self.slots[id.0 as usize];
        match usize::from(slot[SLOT - 1]) {
            SLOT => out.extend_from_slice(&self.long[&id]),
            length => push_prefix(slot, length, out),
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
