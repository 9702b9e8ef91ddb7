//! A model's own normalisation: its map of characters, usually NFKC, and its rules for spaces.

use super::file::{NormalizerRecord, TrainingRecord};
use super::trie::Trie;
use super::{SPACE_SYMBOL, unusable};
use crate::Error;

/// Replacements for strings, as the file holds them: a double-array trie over bytes, in the layout
/// of darts-clone, whose values are offsets into strings that end with NUL.
#[derive(Default)]
struct CharacterMap {
    units: Vec<u32>,
    replacements: String,
}

impl CharacterMap {
    const IS_VALUE: u32 = 1 << 31;
    const HAS_VALUE: u32 = 1 << 8;

    fn read(bytes: &[u8]) -> Option<CharacterMap> {
        if bytes.is_empty() {
            return Some(CharacterMap::default());
        }
        let (&trie_bytes, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(trie_bytes) as usize)?;
        Some(CharacterMap {
            units: trie.as_chunks().0.iter().map(|&unit| u32::from_le_bytes(unit)).collect(),
            replacements: str::from_utf8(replacements).ok()?.to_owned(),
        })
    }

    /// Where the children of the node at `at` are. A child is at that place XOR its byte, and the
    /// node's value at the place itself.
    #[inline]
    fn base(&self, at: usize) -> Option<usize> {
        let unit = self.units.get(at)?;
        let offset = (unit >> 10) << (if unit & 1 << 9 == 0 { 0 } else { 8 });
        Some(at ^ offset as usize)
    }

    /// The nodes that the first bytes of `text` lead through.
    #[inline]
    fn path(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        text.iter().scan(0, |node, &byte| {
            *node = self.base(*node)? ^ usize::from(byte);
            let label = self.units.get(*node)? & (Self::IS_VALUE | 0xFF);
            (label == u32::from(byte)).then_some(*node)
        })
    }

    /// The length of the longest string at the start of `text` that is replaced, and by what.
    #[inline]
    fn longest_match(&self, text: &str) -> Option<(usize, &str)> {
        let ends_rule = |&(_, node): &(usize, usize)| self.units[node] & Self::HAS_VALUE != 0;
        let (length, node) = (1..).zip(self.path(text.as_bytes())).filter(ends_rule).last()?;
        let offset = self.units.get(self.base(node)?)? & !Self::IS_VALUE;
        let (replacement, _) = self.replacements.get(offset as usize..)?.split_once('\0')?;
        text.is_char_boundary(length).then_some((length, replacement))
    }

    /// Whether no rule applies at `byte`, if ASCII or nothing follows it.
    fn ignores(&self, byte: u8) -> bool {
        self.longest_match(char::from(byte).encode_utf8(&mut [0; 4])).is_none()
            && (1..128).all(|next| self.path(&[byte, next]).count() < 2)
    }
}

pub(super) struct Normalizer {
    map: CharacterMap,
    /// These are never changed.
    user_defined: Trie,
    /// The ASCII bytes that stay as they are, unless something outside ASCII follows.
    is_plain: [bool; 256],
    collapses_spaces: bool,
    adds_space_before: bool,
    adds_space_after: bool,
}

impl Normalizer {
    pub fn new(
        record: &NormalizerRecord,
        training: &TrainingRecord,
        user_defined: Trie,
    ) -> Result<Normalizer, Error> {
        if !record.escape_whitespaces() {
            return Err(unusable("it was made without escape_whitespaces"));
        }
        let map = CharacterMap::read(&record.character_map)
            .ok_or_else(|| unusable("its normalisation rules are damaged"))?;
        let is_plain = std::array::from_fn(|byte| {
            let byte = byte as u8;
            byte.is_ascii()
                && map.ignores(byte)
                && !user_defined.has_piece_starting_with(byte.into())
        });
        Ok(Normalizer {
            map,
            user_defined,
            is_plain,
            collapses_spaces: record.remove_extra_whitespaces(),
            adds_space_before: record.add_dummy_prefix() && !training.treat_whitespace_as_suffix,
            adds_space_after: record.add_dummy_prefix() && training.treat_whitespace_as_suffix,
        })
    }

    /// Replaces `out` with the normal form of `text`, in which a plain space stands for `▁`.
    pub fn normalize(&self, mut text: &str, out: &mut String) {
        out.clear();
        while self.collapses_spaces
            && let Some((length, " ")) = self.first_replacement(text)
        {
            text = &text[length..];
        }
        if text.is_empty() {
            return;
        }
        if self.adds_space_before {
            out.push(' ');
        }
        let mut drops_spaces = self.collapses_spaces;
        loop {
            let plain = self.plain_length(text.as_bytes());
            let next = if plain > 0 {
                Some((plain, &text[..plain]))
            } else {
                self.first_replacement(text)
            };
            let Some((length, mut replacement)) = next else { break };
            text = &text[length..];
            if drops_spaces {
                replacement = replacement.trim_start_matches(' ');
            }
            if plain == 0 && replacement.contains(SPACE_SYMBOL) {
                out.push_str(&replacement.replace(SPACE_SYMBOL, " "));
            } else {
                out.push_str(replacement);
            }
            if !replacement.is_empty() {
                drops_spaces = self.collapses_spaces && replacement.ends_with(' ');
            }
        }
        if self.collapses_spaces {
            out.truncate(out.trim_end_matches(' ').len());
        }
        if self.adds_space_after {
            out.push(' ');
        }
    }

    /// How many bytes at the start of `text` no rule changes, up to the second of two spaces.
    #[inline]
    fn plain_length(&self, text: &[u8]) -> usize {
        let mut previous = 0;
        let ends_run = |&byte: &u8| {
            let is_second_space = (byte == b' ') & (std::mem::replace(&mut previous, byte) == b' ');
            is_second_space | !self.is_plain[usize::from(byte)]
        };
        match text.iter().position(ends_run) {
            Some(end) if !text[end].is_ascii() => end.saturating_sub(1),
            end => end.unwrap_or(text.len()),
        }
    }

    /// How much of the start of `text` the first rule takes, and what it gives for that.
    #[inline]
    fn first_replacement<'a>(&'a self, text: &'a str) -> Option<(usize, &'a str)> {
        let unchanged = |length| (length, &text[..length]);
        let first = text.chars().next()?;
        let user_defined = self.user_defined.prefixes(text).last();
        let rule = user_defined.map(|(length, _)| unchanged(length));
        Some(rule.or_else(|| self.map.longest_match(text)).unwrap_or(unchanged(first.len_utf8())))
    }
}
