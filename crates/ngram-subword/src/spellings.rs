//! The pieces of a vocabulary, by id.

use std::ops::Range;

/// All pieces end to end, in the order of their ids. An id that has no piece has an empty one.
pub(crate) struct Spellings {
    buffer: String,
    /// Where each piece starts, and where the last ends.
    starts: Vec<usize>,
}

impl Spellings {
    pub fn new(pieces: impl Iterator<Item = impl AsRef<str>>) -> Spellings {
        let mut buffer = String::new();
        let mut starts = vec![0];
        for piece in pieces {
            buffer.push_str(piece.as_ref());
            starts.push(buffer.len());
        }
        Spellings { buffer, starts }
    }

    pub fn len(&self) -> u32 {
        (self.starts.len() - 1) as u32
    }

    #[inline]
    pub fn buffer(&self) -> &str {
        &self.buffer
    }

    #[inline]
    pub fn place(&self, id: u32) -> Option<Range<usize>> {
        let &[start, end] = self.starts.get(id as usize..)?.first_chunk()?;
        (start < end).then_some(start..end)
    }

    pub fn get(&self, id: u32) -> Option<&str> {
        self.place(id).map(|place| &self.buffer[place])
    }
}
