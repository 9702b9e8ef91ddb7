//! The distinct words of a corpus, end to end in one buffer.

use ngram_core::raw::Buffer;

use crate::error::Result;

/// An entry is known by its offset in the buffer, which fits in this many bits.
pub(super) const OFFSET_BITS: u32 = 40;
pub(super) const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
/// An entry is the word's provisional id in 4 bytes, its length in 4, and then its text.
const ENTRY_HEADER_BYTES: usize = 8;
/// No entry is at 0, so that 0 can mark an empty slot of a hash table.
const FIRST_OFFSET: usize = 1;
const FIRST_CAPACITY: usize = 1 << 20;

/// The words in the order of their provisional ids, which start at 1.
pub(super) struct WordList {
    entries: Buffer<u8>,
    end: usize,
    len: u32,
}

/// How long a [`WordList`] was at some time.
#[derive(Clone, Copy, Default)]
pub(super) struct WordListEnd {
    pub(super) words: u32,
    entry_bytes: usize,
}

impl WordList {
    pub(super) fn new() -> Result<WordList> {
        Ok(WordList { entries: Buffer::zeroed(FIRST_CAPACITY)?, end: FIRST_OFFSET, len: 0 })
    }

    pub(super) fn len(&self) -> u32 {
        self.len
    }

    /// The bytes of all words together.
    pub(super) fn text_bytes(&self) -> u64 {
        (self.end - FIRST_OFFSET - self.len as usize * ENTRY_HEADER_BYTES) as u64
    }

    /// Where each entry is, by id.
    pub(super) fn offsets(&self) -> impl ExactSizeIterator<Item = usize> {
        self.offsets_from(WordListEnd::default())
    }

    /// Where the entries are that were added since the list had `earlier` as its end.
    pub(super) fn offsets_from(
        &self,
        earlier: WordListEnd,
    ) -> impl ExactSizeIterator<Item = usize> {
        let mut next = FIRST_OFFSET + earlier.entry_bytes;
        (earlier.words..self.len).map(move |_| {
            let offset = next;
            next += ENTRY_HEADER_BYTES + self.bytes_at(offset).len();
            offset
        })
    }

    pub(super) fn end(&self) -> WordListEnd {
        WordListEnd { words: self.len, entry_bytes: self.end - FIRST_OFFSET }
    }

    #[inline]
    pub(super) fn id_at(&self, offset: usize) -> u32 {
        bytemuck::pod_read_unaligned(&self.entries[offset..offset + 4])
    }

    #[inline]
    pub(super) fn bytes_at(&self, offset: usize) -> &[u8] {
        let (header, text) = self.entries[offset..].split_at(ENTRY_HEADER_BYTES);
        &text[..bytemuck::pod_read_unaligned::<u32>(&header[4..]) as usize]
    }

    pub(super) fn word_at(&self, offset: usize) -> &str {
        str::from_utf8(self.bytes_at(offset)).expect("entries are copied from strings")
    }

    #[inline]
    pub(super) fn prefetch(&self, offset: usize) {
        ngram_core::raw::cpu::prefetch(self.entries.as_ptr().wrapping_add(offset));
    }

    /// Gives `word` the next id, and returns the offset of its entry.
    pub(super) fn push(&mut self, word: &str) -> Result<usize> {
        let offset = self.end;
        self.len += 1;
        self.end += ENTRY_HEADER_BYTES + word.len();
        self.entries.grow_to_hold(self.end)?;
        let entry = &mut self.entries[offset..self.end];
        entry[..4].copy_from_slice(&self.len.to_ne_bytes());
        let length = u32::try_from(word.len()).expect("the reader bounds a token's length");
        entry[4..ENTRY_HEADER_BYTES].copy_from_slice(&length.to_ne_bytes());
        entry[ENTRY_HEADER_BYTES..].copy_from_slice(word.as_bytes());
        Ok(offset)
    }
}
