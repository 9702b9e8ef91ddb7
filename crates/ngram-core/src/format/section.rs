//! The parts of a file that hold its data, and the tags that say what each one is.

use std::fmt;
use std::ops::Range;

/// What a section holds: four ASCII letters. A reader that does not know the tag refuses the
/// file if the first is a capital, and otherwise skips the section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub [u8; 4]);

impl Tag {
    pub(crate) const WORD_TEXT: Tag = Tag(*b"WTXT");
    pub(crate) const WORD_ENDS: Tag = Tag(*b"WEND");
    pub(crate) const WORD_TABLE: Tag = Tag(*b"WTAB");
    pub(crate) const DIRECTORY: Tag = Tag(*b"DIRS");
    pub(crate) const BLOCKS: Tag = Tag(*b"BLKS");
    pub(crate) const TOKENIZER: Tag = Tag(*b"TOKN");
    pub(crate) const FINGERPRINT_GAPS: Tag = Tag(*b"fgap");
    pub(crate) const FINGERPRINT_INDEX: Tag = Tag(*b"fidx");

    pub(crate) fn is_optional(self) -> bool {
        self.0[0].is_ascii_lowercase()
    }

    /// Whether the section means the same in every kind of model, and so is read by this crate.
    pub(crate) fn is_common(self) -> bool {
        self.part().is_some() || matches!(self, Tag::DIRECTORY | Tag::BLOCKS)
    }

    /// What users call a common section that belongs to no level.
    fn part(self) -> Option<&'static str> {
        match self {
            Tag::WORD_TEXT | Tag::WORD_ENDS | Tag::WORD_TABLE => Some("vocabulary"),
            Tag::TOKENIZER => Some("tokenizer"),
            Tag::FINGERPRINT_GAPS | Tag::FINGERPRINT_INDEX => Some("fingerprints"),
            _ => None,
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(formatter)
    }
}

/// One entry in the header's table of sections.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub(crate) tag: Tag,
    /// The length of the n-grams that it describes, or 0.
    pub(crate) level: usize,
    /// Where it lies in the file, padding included.
    pub(crate) range: Range<u64>,
    /// Its size without the padding. Version 1 does not record it, and has the most it can be.
    pub(crate) content_bytes: u64,
}

impl Section {
    /// The part of the model that it belongs to, as users read it.
    pub(crate) fn part(&self) -> String {
        match self.tag.part() {
            Some(part) => part.into(),
            None if self.level > 0 => format!("{}-grams", self.level),
            None => format!("section {}", self.tag),
        }
    }
}
