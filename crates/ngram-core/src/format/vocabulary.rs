//! Reading the words of a model: their text, where each ends, and a hash table from text to id.

use std::ops::Range;

use arrayvec::ArrayVec;
use ngram_text::{Spelling, Token};

use super::bits::low_bits;
use super::hash::hash_word;
use super::header::VocabularySize;
use super::region::{Region, bits_from};
use super::word_table::{Layout, TAG_BITS};
use crate::WordId;

/// The bytes of a word that fit in one `u128`, its *head*, and so are compared at once.
pub(super) const HEAD_BYTES: usize = 16;
/// The high bit of each byte of a head.
const HIGH_BITS: u128 = u128::MAX / 255 * 0x80;

/// The words of a model and their ids.
pub struct Vocabulary {
    text: Region,
    ends: Region,
    table: Region,
    layout: Layout,
    words: u32,
    unseen_words: u32,
}

impl Vocabulary {
    /// `None` if the sections do not fit `size`.
    pub(crate) fn new(
        text: Region,
        ends: Region,
        table: Region,
        size: VocabularySize,
    ) -> Option<Self> {
        let layout = Layout::of(size);
        let fits = size.text_bytes <= text.content_bytes()
            && layout.slot_offset(layout.slots) <= table.content_bytes() * 8;
        fits.then_some(Vocabulary {
            text,
            ends,
            table,
            layout,
            words: size.words,
            unseen_words: size.unseen_words,
        })
    }

    /// The number of words that have counts, without markers. Their ids are 1 to this.
    #[inline]
    pub fn words(&self) -> u32 {
        self.words
    }

    /// The number of words of a fixed vocabulary that the corpus lacks. Their ids follow the start
    /// marker's, and they have no unigram.
    #[inline]
    pub fn unseen_words(&self) -> u32 {
        self.unseen_words
    }

    /// The number of tokens that a distribution is over: all words, the end marker and the unknown
    /// word.
    #[inline]
    pub fn predicted_tokens(&self) -> u32 {
        self.words + self.unseen_words + 2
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
            || id.0.wrapping_sub(self.start().0 + 1) < self.unseen_words
    }

    /// The text of a word; empty for a marker or the unknown word.
    #[inline(always)]
    pub fn word(&self, id: WordId) -> &str {
        let span = if self.has_span(id) { self.span(id) } else { 0..0 };
        let window = self.text.window(span.start as u64);
        let head = u128::from_le_bytes(bytemuck::pod_read_unaligned(&window[..HEAD_BYTES]));
        let ascii_bytes = (head & HIGH_BITS).trailing_zeros() as usize / 8;
        match span.end.wrapping_sub(span.start) {
            // SAFETY: the first `ascii_bytes` of the window have no high bit, so they are UTF-8.
            len if len <= ascii_bytes => unsafe { str::from_utf8_unchecked(&window[..len]) },
            _ => self.text.get(span).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or(""),
        }
    }

    /// The same in the form that is quickest to join.
    #[inline(always)]
    pub fn spelling(&self, id: WordId) -> Spelling<'_> {
        let span = if self.has_span(id) { self.span(id) } else { 0..0 };
        let len = span.end.wrapping_sub(span.start);
        let padded = &self.text.window(span.start as u64)[..Spelling::PADDED_BYTES];
        let bytes = u128::from_le_bytes(bytemuck::pod_read_unaligned(padded));
        if bytes & HIGH_BITS == 0 && len <= padded.len() {
            // SAFETY: no byte has its high bit set, so they are UTF-8.
            return Spelling::at_start_of(unsafe { str::from_utf8_unchecked(padded) }, len);
        }
        self.word(id).into()
    }

    /// Starts loading what [`Vocabulary::word`] reads. That takes two steps, a word's span and then
    /// its text: this takes the first for `later`, and the second for `sooner`, which have had it.
    #[inline]
    pub fn prefetch_words(&self, later: &[WordId], sooner: &[WordId]) {
        later.iter().for_each(|&id| self.prefetch_span(id));
        sooner.iter().for_each(|&id| self.prefetch_text(self.span(id).start));
    }

    /// The id of `word`, or [`Vocabulary::unknown`]. Constant time.
    pub fn id(&self, word: &str) -> WordId {
        if word.is_empty() { self.unknown() } else { self.id_of_token(Token::new(word)) }
    }

    /// The words that begin with `prefix`, which is not empty, in order of id. It reads them in
    /// batches, which is several times as fast as [`Vocabulary::word`] for each.
    pub fn ids_with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = WordId> + 'a {
        /// The ends of this many words, and of the one before, fit in one window.
        const BATCH_WORDS: u32 = 64;
        let Layout { last_id, end_bits, .. } = self.layout;
        let prefix = prefix.as_bytes();
        let finder = memchr::memmem::Finder::new(prefix);
        (0..last_id).step_by(BATCH_WORDS as usize).flat_map(move |id_before| {
            let words = BATCH_WORDS.min(last_id - id_before);
            let first_bit = u64::from(id_before) * u64::from(end_bits);
            let ends = self.ends.window(first_bit / 8);
            let end = move |index: u32| {
                low_bits(bits_from(ends, first_bit as u32 % 8 + index * end_bits), end_bits)
                    as usize
            };
            let origin = end(0);
            let text = self.text.get(origin..end(words)).unwrap_or_default();
            let mut found = ArrayVec::<WordId, { BATCH_WORDS as usize }>::new();
            // For a long or rare prefix, most batches lack it altogether.
            if finder.find(text).is_some() {
                for index in 0..words {
                    let start = end(index).wrapping_sub(origin);
                    if text.get(start) == prefix.first()
                        && let Some(word) = text.get(start..end(index + 1).wrapping_sub(origin))
                        && word.starts_with(prefix)
                    {
                        found.push(WordId(id_before + index + 1));
                    }
                }
            }
            found
        })
    }

    /// As [`Vocabulary::id`], for a token as a tokenizer yields it.
    #[inline]
    pub(super) fn id_of_token(&self, token: Token<'_>) -> WordId {
        let bytes = token.as_str().as_bytes();
        let spells = |id| match bytes.len() {
            ..=HEAD_BYTES => self.spells_short(self.span(id), token.head(), bytes.len()),
            _ => self.text.get(self.span(id)) == Some(bytes),
        };
        self.probe(hash_word(token), spells).unwrap_or(self.unknown())
    }

    /// The first word whose slot fits `hash` and that `accepts` takes.
    #[inline(always)]
    pub(super) fn probe(&self, hash: u64, accepts: impl Fn(WordId) -> bool) -> Option<WordId> {
        let mut slot = self.layout.first_slot(hash);
        for _ in 0..self.layout.slots {
            let content = self.table.bits(self.layout.slot_offset(slot), self.layout.slot_bits);
            let id = WordId((content >> TAG_BITS) as u32);
            // An empty slot holds id 0.
            if !self.has_span(id) {
                return None;
            }
            if low_bits(content ^ hash, TAG_BITS) == 0 && accepts(id) {
                return Some(id);
            }
            slot = self.layout.next_slot(slot);
        }
        None
    }

    #[inline(always)]
    fn has_span(&self, id: WordId) -> bool {
        id.0.wrapping_sub(1) < self.layout.last_id
    }

    /// Where the text of `id` is; empty for the end marker.
    #[inline(always)]
    pub(super) fn span(&self, id: WordId) -> Range<usize> {
        let bits = self.layout.end_bits;
        let end = |id: u32| self.ends.bits(u64::from(id) * u64::from(bits), bits) as usize;
        end(id.0.saturating_sub(1))..end(id.0)
    }

    /// Whether the text at `span` is the first `len` bytes, 1 to 16, of `head`.
    #[inline(always)]
    pub(super) fn spells_short(&self, span: Range<usize>, head: u128, len: usize) -> bool {
        let window = self.text.window(span.start as u64);
        let stored = u128::from_le_bytes(bytemuck::pod_read_unaligned(&window[..HEAD_BYTES]));
        let equal_bytes = (stored ^ head).trailing_zeros() as usize / 8;
        (span.len() == len) & (equal_bytes >= len)
    }

    // Each of these loads the first and the last byte that the read is likely to need, since they
    // may be in two cache lines.

    #[inline(always)]
    pub(super) fn prefetch_slot(&self, hash: u64) {
        let at = self.layout.slot_offset(self.layout.first_slot(hash)) / 8;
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
