//! The words of a model: their text, where each ends, and a hash table from text to id.

use std::io;
use std::ops::Range;

use ngram_text::Token;

use super::bits::{BitWriter, low_bits, set_bits, width_of};
use super::frequent::FrequentWords;
use super::mapping::{PADDING, Region, word_at};
use crate::WordId;
use crate::raw::Earned;

/// The bits of a word's hash that its slot holds beside the id, to spare most comparisons.
const TAG_BITS: u32 = 5;

/// The hash that the format fixes for a word.
#[inline(always)]
pub fn hash_word(word: Token<'_>) -> u64 {
    const KEYS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xD1B5_4A32_D192_ED03];
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    let mix = |hash: u64, piece: u128| {
        fold(fold(hash ^ piece as u64, KEYS[0]) ^ (piece >> 64) as u64, KEYS[1])
    };
    let bytes = word.as_str().as_bytes();
    let mut hash = mix((bytes.len() as u64).wrapping_mul(KEYS[1]), word.head());
    for chunk in bytes.get(16..).unwrap_or_default().chunks(16) {
        let mut piece = [0; 16];
        piece[..chunk.len()].copy_from_slice(chunk);
        hash = mix(hash, u128::from_le_bytes(piece));
    }
    hash
}

/// The widths and sizes that follow from the number of words and the length of their text.
#[derive(Clone, Copy)]
struct Layout {
    end_bits: u32,
    slot_bits: u32,
    slots: u64,
}

impl Layout {
    fn of(words: u32, text_bytes: u64) -> Layout {
        Layout {
            end_bits: width_of(text_bytes),
            slot_bits: width_of(words.into()) + TAG_BITS,
            slots: u64::from(words) * 4 / 3 + 1,
        }
    }

    #[inline(always)]
    fn home(self, hash: u64) -> u64 {
        ((u128::from(hash) * u128::from(self.slots)) >> 64) as u64
    }

    #[inline(always)]
    fn after(self, slot: u64) -> u64 {
        if slot + 1 == self.slots { 0 } else { slot + 1 }
    }
}

/// The words of a model and their ids.
pub struct Vocabulary {
    text: Region,
    ends: Region,
    table: Region,
    layout: Layout,
    words: u32,
    pub(super) frequent: Earned<FrequentWords>,
}

impl Vocabulary {
    /// `None` if the sections do not fit the number of words.
    pub(crate) fn new(
        [text, ends, table]: [Region; 3],
        words: u32,
        text_bytes: u64,
    ) -> Option<Self> {
        let layout = Layout::of(words, text_bytes);
        let fits = text_bytes <= (text.bytes().len() - PADDING) as u64
            && layout.slots * u64::from(layout.slot_bits) <= table.bytes().len() as u64 * 8;
        fits.then_some(Vocabulary { text, ends, table, layout, words, frequent: Earned::default() })
    }

    /// The number of words, without markers. Their ids are 1 to this.
    #[inline]
    pub fn words(&self) -> u32 {
        self.words
    }

    /// The id that stands for every word that the model lacks.
    #[inline]
    pub fn unknown(&self) -> WordId {
        WordId(self.words + 1)
    }

    /// The start marker.
    #[inline]
    pub fn start(&self) -> WordId {
        WordId(self.words + 2)
    }

    /// Whether `id` is a word, not a marker or the unknown word.
    #[inline]
    pub fn is_word(&self, id: WordId) -> bool {
        id.0.wrapping_sub(1) < self.words
    }

    /// The text of a word; empty for a marker or the unknown word.
    #[inline(always)]
    pub fn word(&self, id: WordId) -> &str {
        let range = if self.is_word(id) { self.span(id) } else { 0..0 };
        let window = self.text.window(range.start as u64);
        let head = u128::from_le_bytes(bytemuck::pod_read_unaligned(&window[..16]));
        let ascii = (head & (u128::MAX / 255 * 0x80)).trailing_zeros() as usize / 8;
        match range.end.wrapping_sub(range.start) {
            // SAFETY: the first `ascii` bytes of the window have no high bit, so they are UTF-8.
            length if length <= ascii => unsafe { str::from_utf8_unchecked(&window[..length]) },
            _ => self.text.bytes().get(range).and_then(|b| str::from_utf8(b).ok()).unwrap_or(""),
        }
    }

    /// Starts loading what [`Vocabulary::word`] reads, in two steps: the first for `later`, and the
    /// second for `sooner`, which have had the first.
    #[inline]
    pub fn prefetch_words(&self, later: &[WordId], sooner: &[WordId]) {
        // Smaller vocabularies stay in the cache.
        if self.words > 1 << 16 {
            later.iter().for_each(|&id| self.prefetch_span(id));
            sooner.iter().for_each(|&id| self.prefetch_text(self.span(id).start));
        }
    }

    /// The id of `word`, or [`Vocabulary::unknown`]. Constant time.
    pub fn id(&self, word: &str) -> WordId {
        if word.is_empty() { self.unknown() } else { self.id_of_token(Token::new(word)) }
    }

    /// As [`Vocabulary::id`], for a token as a tokenizer yields it.
    #[inline]
    pub(super) fn id_of_token(&self, token: Token<'_>) -> WordId {
        let bytes = token.as_str().as_bytes();
        let spells = |id| match bytes.len() {
            ..=16 => self.spells_short(self.span(id), token.head(), bytes.len()),
            _ => self.text.bytes().get(self.span(id)) == Some(bytes),
        };
        self.probe(hash_word(token), spells).unwrap_or(self.unknown())
    }

    /// The first word whose slot fits `hash` and that `accepts` takes.
    #[inline(always)]
    pub(super) fn probe(&self, hash: u64, accepts: impl Fn(WordId) -> bool) -> Option<WordId> {
        let (mut slot, bits) = (self.layout.home(hash), self.layout.slot_bits);
        for _ in 0..self.layout.slots {
            let found = self.table.bits(slot * u64::from(bits), bits);
            let id = Some(WordId((found >> TAG_BITS) as u32)).filter(|&id| self.is_word(id))?;
            if low_bits(found ^ hash, TAG_BITS) == 0 && accepts(id) {
                return Some(id);
            }
            slot = self.layout.after(slot);
        }
        None
    }

    /// Where the text of `id` is; empty for the end marker.
    #[inline(always)]
    pub(super) fn span(&self, id: WordId) -> Range<usize> {
        let bits = self.layout.end_bits;
        let end = |id: u32| self.ends.bits(u64::from(id) * u64::from(bits), bits) as usize;
        end(id.0.saturating_sub(1))..end(id.0)
    }

    /// Whether the text at `span` is the `len` bytes, 1 to 16, of `head`.
    #[inline(always)]
    pub(super) fn spells_short(&self, span: Range<usize>, head: u128, len: usize) -> bool {
        let stored = bytemuck::pod_read_unaligned(&self.text.window(span.start as u64)[..16]);
        let same = (u128::from_le_bytes(stored) ^ head).trailing_zeros() as usize / 8;
        (span.len() == len) & (same >= len)
    }

    #[inline(always)]
    pub(super) fn prefetch_slot(&self, hash: u64) {
        let at = self.layout.home(hash) * u64::from(self.layout.slot_bits) / 8;
        self.table.prefetch(at);
        self.table.prefetch(at + 16);
    }

    #[inline(always)]
    pub(super) fn prefetch_span(&self, id: WordId) {
        let at = u64::from(id.0) * u64::from(self.layout.end_bits) / 8;
        self.ends.prefetch(at.wrapping_sub(4));
        self.ends.prefetch(at + 7);
    }

    #[inline(always)]
    pub(super) fn prefetch_text(&self, start: usize) {
        self.text.prefetch(start as u64);
        self.text.prefetch(start as u64 + 15);
    }
}

/// Writes the section of word ends.
pub(super) fn write_ends<'a>(
    words: impl ExactSizeIterator<Item = &'a str>,
    text_bytes: u64,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let bits = Layout::of(words.len() as u32, text_bytes).end_bits;
    let mut bytes = vec![0; (words.len() + 1) * bits as usize / 8 + 9];
    let mut ends = BitWriter::new(&mut bytes);
    let mut end = 0;
    ends.push(end, bits);
    for word in words {
        end += word.len() as u64;
        ends.push(end, bits);
    }
    let len = ends.len();
    write(&bytes[..len])
}

/// Writes the hash table. Frequent words go in first, so they are found at the first try.
pub(super) fn write_table<'a>(
    words: impl ExactSizeIterator<Item = &'a str>,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let layout = Layout::of(words.len() as u32, 0);
    let bits = u64::from(layout.slot_bits);
    let len = (layout.slots * bits).div_ceil(8) as usize;
    let mut bytes = vec![0; len + 8];
    let mut hashes = (1..).zip(words.map(|word| hash_word(Token::new(word))));
    let mut ahead = std::collections::VecDeque::new();
    loop {
        for (id, hash) in hashes.by_ref().take(16 - ahead.len()) {
            crate::raw::cpu::prefetch(&bytes[(layout.home(hash) * bits / 8) as usize]);
            ahead.push_back((id, hash));
        }
        let Some((id, hash)) = ahead.pop_front() else { break };
        let mut slot = layout.home(hash);
        let taken = |offset: u64| {
            low_bits(word_at(&bytes, offset as usize / 8) >> (offset % 8), layout.slot_bits) != 0
        };
        while taken(slot * bits) {
            slot = layout.after(slot);
        }
        set_bits(&mut bytes, slot * bits, id << TAG_BITS | low_bits(hash, TAG_BITS));
    }
    write(&bytes[..len])
}
