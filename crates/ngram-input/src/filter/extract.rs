//! The option `extract`.

use super::pattern::{Pattern, STREAM_BYTES, Stretch, WindowSearch};
use super::remove::Removal;
use crate::Result;
use crate::decode::{LineCount, TextStream};
use crate::limits::Claim;

pub(crate) struct Extraction {
    returns: Removal,
    pattern: Pattern,
}

impl Extraction {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self {
            returns: Removal::of_returns(),
            pattern: Pattern::new("extract", "(?m)", pattern)?,
        })
    }

    /// Visits the first group that took part in each match, with the line of `text` that the match
    /// starts on. For a pattern without groups, that is the whole match.
    pub fn for_each(
        &self,
        text: &mut dyn TextStream,
        claim: &mut Claim,
        visit: &mut dyn FnMut(&str, u64) -> Result<()>,
    ) -> Result<()> {
        let regex = &self.pattern.regex;
        let mut groups = regex.capture_locations();
        let mut search = WindowSearch::new(&self.pattern, self.returns.stream(Box::new(text)));
        let mut lines = LineCount::default();
        loop {
            let mut visited = Ok(());
            let more = search.advance(|stretch| match stretch {
                Stretch::Between(text) => lines.add(text),
                Stretch::Match(text, range) if visited.is_ok() => {
                    regex.captures_read_at(&mut groups, text, range.start);
                    let first = usize::from(groups.len() > 1);
                    let group = (first..groups.len()).find_map(|index| groups.get(index));
                    visited =
                        visit(group.map_or("", |(start, end)| &text[start..end]), lines.line());
                    lines.add(&text[range]);
                }
                Stretch::Match(..) => {}
            })?;
            visited?;
            if !more {
                return Ok(());
            }
            claim.raise(2 * STREAM_BYTES as u64, 0)?;
        }
    }
}
