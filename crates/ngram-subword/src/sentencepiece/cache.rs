//! The pieces of recent words. Most words of a text have come before, so this makes T5's model 2.8
//! times as fast on 60 MB of English.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Segment;
use crate::UNKNOWN;

const ENTRIES: usize = 1 << 16;
/// Filling the table with empty entries takes as long as dividing this many words does.
const WORDS_BEFORE_ALLOCATING: usize = 10_000;
const MAX_WORD_BYTES: usize = 23;
const MAX_PIECES: usize = 8;

/// A word's bytes, padded with zeros, and its length.
type Key = [u8; MAX_WORD_BYTES + 1];

/// Fills one line of the CPU's cache.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Entry {
    key: Key,
    /// The pieces stand wherever rounding cannot move scores by this much.
    margin: f32,
    count: u8,
    ids: [u32; MAX_PIECES],
}

/// Each word has one slot, and replaces whatever is there.
#[derive(Clone, Debug, Default)]
pub(super) struct WordCache {
    entries: Vec<Entry>,
    words_seen: usize,
}

impl WordCache {
    #[inline]
    pub fn get(&self, word: &str, rounding_error: f32) -> Option<&[u32]> {
        let (slot, key) = slot_and_key(word)?;
        let entry = self.entries.get(slot)?;
        let holds = entry.key == key && entry.margin > rounding_error;
        holds.then(|| &entry.ids[..entry.count.into()])
    }

    pub fn insert(&mut self, word: &str, pieces: &[Segment], margin: f32) {
        self.words_seen += 1;
        if self.words_seen == WORDS_BEFORE_ALLOCATING {
            self.entries = vec![Entry::default(); ENTRIES];
        }
        if pieces.len() <= MAX_PIECES
            && pieces.iter().all(|piece| piece.id != UNKNOWN)
            && let Some((slot, key)) = slot_and_key(word)
            && let Some(entry) = self.entries.get_mut(slot)
        {
            let ids = std::array::from_fn(|index| pieces.get(index).map_or(0, |piece| piece.id));
            *entry = Entry { key, margin, count: pieces.len() as u8, ids };
        }
    }
}

#[inline]
fn slot_and_key(word: &str) -> Option<(usize, Key)> {
    let mut key = Key::default();
    key[..MAX_WORD_BYTES].get_mut(..word.len())?.copy_from_slice(word.as_bytes());
    key[MAX_WORD_BYTES] = word.len() as u8;
    Some((FxBuildHasher.hash_one(word) as usize % ENTRIES, key))
}
