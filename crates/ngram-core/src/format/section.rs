//! The stretches of a file that hold its data, and the tags that say what each one is.

use std::ops::Range;

/// What a section holds: four ASCII letters.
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

    /// Whether a reader that does not know the tag may ignore the section. As in PNG, the case of
    /// the first letter says so.
    pub(crate) fn is_optional(self) -> bool {
        self.0[0].is_ascii_lowercase()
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
    /// The part of the model that it belongs to, as users read it. `None` if the tag is unknown.
    pub(crate) fn part(&self) -> Option<String> {
        Some(match self.tag {
            Tag::WORD_TEXT | Tag::WORD_ENDS | Tag::WORD_TABLE => "vocabulary".into(),
            Tag::DIRECTORY | Tag::BLOCKS => format!("{}-grams", self.level),
            Tag::TOKENIZER => "tokenizer".into(),
            Tag::FINGERPRINT_GAPS | Tag::FINGERPRINT_INDEX => "fingerprints".into(),
            _ => return None,
        })
    }

    /// [`Section::part`], or else the tag.
    pub(crate) fn name(&self) -> String {
        self.part().unwrap_or_else(|| format!("section {}", self.tag.0.escape_ascii()))
    }
}
