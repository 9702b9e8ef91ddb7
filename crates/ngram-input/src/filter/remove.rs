//! The option `remove`.

use std::borrow::Cow;

use super::pattern::{Pattern, Stretch, WindowSearch};
use crate::Result;
use crate::decode::TextStream;

pub(super) struct Removal {
    pattern: Pattern,
    replacement: &'static str,
}

impl Removal {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { pattern: Pattern::new("remove", "", pattern)?, replacement: " " })
    }

    /// Makes every line end an LF, so that a pattern matches the same whatever the file's are.
    pub fn of_returns() -> Self {
        Self { replacement: "\n", ..Self::new(r"\r\n?").expect("the pattern is valid") }
    }

    /// Drops the direction marks that open a line, as in WhatsApp's exports. Whoever writes a
    /// pattern with `^` cannot see them.
    pub fn of_opening_direction_marks() -> Self {
        let marks = Self::new(r"(?m)^\p{Bidi_Control}+").expect("the pattern is valid");
        Self { replacement: "", ..marks }
    }

    pub fn whole<'t>(&self, text: Cow<'t, str>) -> Cow<'t, str> {
        if !self.pattern.regex.is_match(&text) {
            return text;
        }
        let mut left = String::with_capacity(text.len());
        self.pattern.search(&text, 0..text.len(), |stretch| self.push(stretch, &mut left), |_| {});
        left.into()
    }

    pub fn stream<'a>(&'a self, text: Box<dyn TextStream + 'a>) -> Box<dyn TextStream + 'a> {
        let search = WindowSearch::new(&self.pattern, text);
        Box::new(Removing { removal: self, search, left: String::new(), sent: 0, more: true })
    }

    fn push(&self, stretch: Stretch<'_>, out: &mut String) {
        match stretch {
            Stretch::Between(text) => out.push_str(text),
            Stretch::Match(..) => out.push_str(self.replacement),
        }
    }
}

struct Removing<'a> {
    removal: &'a Removal,
    search: WindowSearch<'a>,
    /// What is left of the last window, and how much of that has been handed on.
    left: String,
    sent: usize,
    more: bool,
}

impl TextStream for Removing<'_> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        if self.sent == self.left.len() && self.more {
            self.left.clear();
            self.sent = 0;
            self.more =
                self.search.advance(|stretch| self.removal.push(stretch, &mut self.left))?;
        }
        let mut unsent = &self.left[self.sent..];
        let has_unsent = unsent.fill(out)?;
        self.sent = self.left.len() - unsent.len();
        Ok(has_unsent || self.more)
    }
}
