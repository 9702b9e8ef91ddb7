//! Joining tokens into text, and holding each back until no later n-gram can cover it.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use ngram_core::text::Joiner;
use ngram_core::{Lexicon, Model};
use ngram_input::Origin;

use crate::Error;

/// Text that has been passed on is dropped from the buffer once there is this much.
const RELEASED_BYTES: usize = 4096;

/// What a text has, in order.
pub(super) enum Event<'a> {
    /// A file begins.
    File(Arc<Origin>),
    /// A unit begins.
    Unit {
        line: u64,
    },
    Token {
        gap: &'a str,
        text: &'a str,
        is_copied: bool,
    },
    /// `is_crossed` says that an n-gram of the corpus runs on into the next unit.
    EndOfUnit {
        is_crossed: bool,
    },
}

enum Waiting {
    Unit {
        line: u64,
    },
    /// Where the token starts and ends in the buffer. Its gap is before that.
    Token {
        start: usize,
        end: usize,
    },
    EndOfUnit,
}

pub(super) struct Marker<'a, F> {
    model: &'a Model,
    length: usize,
    each: F,
    joiner: Joiner,
    /// The joined text, of which that from `released` on is waiting.
    text: String,
    released: usize,
    waiting: VecDeque<Waiting>,
    waiting_tokens: usize,
    /// How many of the waiting tokens, from the first, are copied.
    covered: usize,
    copied_tokens: u64,
}

impl<'a, F: FnMut(Event<'_>) -> io::Result<()>> Marker<'a, F> {
    pub fn new(model: &'a Model, length: usize, each: F) -> Self {
        Marker {
            model,
            length,
            each,
            joiner: Joiner::new(model.text_rules()),
            text: String::new(),
            released: 0,
            waiting: VecDeque::new(),
            waiting_tokens: 0,
            covered: 0,
            copied_tokens: 0,
        }
    }

    pub fn copied_tokens(&self) -> u64 {
        self.copied_tokens
    }

    /// Nothing may be waiting.
    pub fn begin_file(&mut self, origin: &Arc<Origin>) -> Result<(), Error> {
        (self.each)(Event::File(Arc::clone(origin))).map_err(Error::Output)
    }

    pub fn begin_unit(&mut self, line: u64) {
        self.waiting.push_back(Waiting::Unit { line });
    }

    pub fn end_unit(&mut self) {
        self.waiting.push_back(Waiting::EndOfUnit);
        self.joiner = Joiner::new(self.model.text_rules());
    }

    /// With `ends_copy`, the last `length` tokens are an n-gram of the corpus.
    pub fn token(&mut self, token: &str, ends_copy: bool) -> Result<(), Error> {
        self.drop_released();
        let mut before = self.text.len();
        let settled = self.joiner.settled(&self.text).len();
        if !token.is_empty() {
            self.joiner.push(token, &mut self.text);
        }
        // A quote that turned out to close has lost the space before it.
        if settled < before && !self.text[settled..].starts_with(' ') {
            before -= 1;
            if let Some(Waiting::Token { start, end }) = self.waiting.back_mut() {
                *start = start.saturating_sub(1);
                *end -= 1;
            }
        }
        // A subword is not joined as it is spelled.
        let added = &self.text[self.text.floor_char_boundary(before)..];
        let shown = if added.ends_with(token) { token } else { added.trim_start_matches(' ') };
        let end = self.text.len();
        self.released = self.released.min(end - shown.len());
        self.waiting.push_back(Waiting::Token { start: end - shown.len(), end });
        self.waiting_tokens += 1;
        // An end of a unit goes out before this token counts, so that only n-grams which begin before
        // that end can be said to cross it.
        while !matches!(self.waiting.front(), Some(Waiting::Token { .. })) {
            self.release_one()?;
        }
        if ends_copy {
            self.covered = self.length;
        }
        while self.waiting_tokens >= self.length {
            self.release_one()?;
        }
        Ok(())
    }

    /// Passes on all that is waiting, as no n-gram will reach back to it.
    pub fn release_all(&mut self) -> Result<(), Error> {
        while !self.waiting.is_empty() {
            self.release_one()?;
        }
        Ok(())
    }

    fn release_one(&mut self) -> Result<(), Error> {
        let event = match self.waiting.pop_front() {
            None => return Ok(()),
            Some(Waiting::Unit { line }) => Event::Unit { line },
            Some(Waiting::EndOfUnit) => Event::EndOfUnit { is_crossed: self.covered > 0 },
            Some(Waiting::Token { start, end }) => {
                let gap_start = self.text.floor_char_boundary(self.released);
                let start = self.text.floor_char_boundary(start).max(gap_start);
                self.released = self.text.floor_char_boundary(end).max(start);
                let is_copied = self.covered > 0;
                self.waiting_tokens -= 1;
                self.covered -= usize::from(is_copied);
                self.copied_tokens += u64::from(is_copied);
                let text = &self.text[start..self.released];
                Event::Token { gap: &self.text[gap_start..start], text, is_copied }
            }
        };
        (self.each)(event).map_err(Error::Output)
    }

    fn drop_released(&mut self) {
        let length = self.released.min(self.joiner.settled(&self.text).len());
        if length > RELEASED_BYTES && self.text.is_char_boundary(length) {
            self.text.drain(..length);
            self.released -= length;
            for waiting in &mut self.waiting {
                if let Waiting::Token { start, end } = waiting {
                    *start = start.saturating_sub(length);
                    *end = end.saturating_sub(length);
                }
            }
        }
    }
}
