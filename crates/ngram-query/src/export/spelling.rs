//! How each id is written in an export.
//!
//! A character that would break a row, or make a word look like a marker, becomes `\xNN`. All other
//! words of an ARPA file stay as they are, so that other tools find them in the same text. The other
//! tables also escape every control character, and a backslash that would look like an escape.

use std::borrow::Cow;

use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::hash::{FastMap, FastSet};
use ngram_core::text::digits::push_prefix;
use ngram_core::text::shown::push_inside_json;
use ngram_core::{Lexicon, WordId};

use super::{Export, Exported, Table};
use crate::{Error, spelling};

/// KenLM takes `<UNK>` for the unknown word too.
const MARKERS: [&str; 4] = ["<s>", "</s>", "<unk>", "<UNK>"];
/// NeMo adds this to an id, so that no character is white space in ASCII.
const NEMO_OFFSET: u32 = 100;
/// The bytes of a slot. The last holds the length, or this if the spelling does not fit.
const SLOT: usize = 16;

/// The spelling of every id, ready to copy.
#[derive(Default)]
pub(super) struct Spellings {
    /// By id, so that a word costs one cache miss, which can be prefetched.
    slots: Vec<[u8; SLOT]>,
    long: FastMap<WordId, Vec<u8>>,
}

impl Spellings {
    /// The spellings, and which words they escape.
    pub(super) fn new(model: &impl Lexicon, what: Export) -> Result<(Spellings, Exported), Error> {
        if what.nemo && !(what.table == Table::Arpa && model.text_rules().has_subwords()) {
            return Err(Error::NotForNemo);
        }
        let mut spellings = Spellings::default();
        let mut escaper = Escaper {
            model,
            what,
            taken: FastSet::default(),
            report: Exported { is_for_nemo: what.nemo, ..Exported::default() },
        };
        let mut in_json = Vec::new();
        for id in (0..=model.start().0 + model.extra_words()).map(WordId) {
            let text = match model.is_word(id) {
                true if what.nemo => escaper.spell_for_nemo(model.word(id))?.into(),
                true => escaper.spell(model.word(id)),
                false => spelling(model, id).into(),
            };
            if what.json {
                in_json.clear();
                push_inside_json(&text, &mut in_json);
            }
            spellings.add(id, if what.json { &in_json } else { text.as_bytes() });
        }
        Ok((spellings, escaper.report))
    }

    fn add(&mut self, id: WordId, spelling: &[u8]) {
        let mut slot = [SLOT as u8; SLOT];
        if spelling.len() < SLOT {
            slot[..spelling.len()].copy_from_slice(spelling);
            slot[SLOT - 1] = spelling.len() as u8;
        } else {
            self.long.insert(id, spelling.to_vec());
        }
        self.slots.push(slot);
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

struct Escaper<'m, M> {
    model: &'m M,
    what: Export,
    /// The escaped spellings so far, in an ARPA file.
    taken: FastSet<String>,
    report: Exported,
}

impl<M: Lexicon> Escaper<'_, M> {
    fn spell<'w>(&mut self, word: &'w str) -> Cow<'w, str> {
        let Export { table, json, for_terminal, .. } = self.what;
        let is_for_arpa_readers = table == Table::Arpa && (json || !for_terminal);
        let needs_escape = |(at, character): (usize, char)| match character {
            '<' => at == 0 && MARKERS.contains(&word),
            // KenLM splits at these, and ends the words in its binaries with NUL.
            ' ' | '\t'..='\r' | '\0' => true,
            _ if is_for_arpa_readers => false,
            '\\' => matches!(
                word.as_bytes()[at + 1..],
                [b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit()
            ),
            _ => character.is_control(),
        };
        if (json && table == Table::Vocabulary) || !word.char_indices().any(needs_escape) {
            return word.into();
        }
        let spell = |(at, character)| match needs_escape((at, character)) {
            true => format!("\\x{:02x}", u32::from(character)),
            false => character.to_string(),
        };
        let mut escaped: String = word.char_indices().map(spell).collect();
        // Another word may really be spelled so, and keeps its spelling.
        while is_for_arpa_readers
            && (self.model.id(&escaped) != self.model.unknown()
                || !self.taken.insert(escaped.clone()))
        {
            escaped.push('_');
        }
        self.reported(escaped).into()
    }

    fn spell_for_nemo(&mut self, piece: &str) -> Result<String, Error> {
        let Some(id) = self.model.text_rules().piece_id(piece) else {
            // Several characters, so that it is no id.
            return Ok(self.reported(piece.escape_unicode().to_string()));
        };
        match id.checked_add(NEMO_OFFSET).and_then(char::from_u32) {
            Some(character) => Ok(self.spell(&character.to_string()).into_owned()),
            None => Err(Error::NemoId { id }),
        }
    }

    fn reported(&mut self, escaped: String) -> String {
        self.report.escaped_words += 1;
        self.report.first_escaped.get_or_insert_with(|| escaped.clone());
        escaped
    }
}
