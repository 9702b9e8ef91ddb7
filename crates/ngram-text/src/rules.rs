//! All that a model records about its text: what tokenizers and joiners are made from.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ngram_subword::SubwordTokenizer;
use serde::{Serialize, Serializer};

use crate::scheme::Subwords;
use crate::{LineEnds, Normalization, TextSettings, TokenizerError, TokenizerVersion, Unit};

/// A model's [`TextSettings`], which it dereferences to, and its subword tokenizer if it has one.
/// It is cheap to clone.
#[derive(Clone, Default)]
pub struct TextRules {
    settings: TextSettings,
    pub(crate) subwords: Option<Arc<Subwords>>,
}

impl TextRules {
    /// Rules whose tokens come from `file`: the bytes of a SentencePiece `.model` or, with the
    /// feature `huggingface`, of a `tokenizer.json`.
    pub fn with_tokenizer_file(
        settings: TextSettings,
        file: &[u8],
    ) -> Result<Self, TokenizerError> {
        let tokenizer = SubwordTokenizer::from_bytes(file)?;
        let subwords = Subwords { tokenizer, file: file.into() };
        Ok(TextRules { settings, subwords: Some(Arc::new(subwords)) })
    }

    /// The same tokenizer with other settings.
    pub fn with_settings(&self, settings: TextSettings) -> Self {
        TextRules { settings, ..self.clone() }
    }

    /// The settings alone.
    pub fn settings(&self) -> TextSettings {
        self.settings
    }

    /// The tokenizer's name, for people: `prose`, `words` and so on, or `subword`.
    pub fn tokenizer_name(&self) -> String {
        if self.has_subwords() { "subword".to_owned() } else { self.settings.tokens.to_string() }
    }

    /// Whether a subword tokenizer takes the place of [`TextSettings::tokens`].
    #[inline]
    pub fn has_subwords(&self) -> bool {
        self.subwords.is_some()
    }

    /// The bytes that the subword tokenizer was read from, for a model to store.
    pub fn tokenizer_file(&self) -> Option<&[u8]> {
        Some(&self.subwords.as_ref()?.file)
    }

    /// The subword tokenizer's own id for one of its pieces.
    pub fn piece_id(&self, piece: &str) -> Option<u32> {
        self.subwords.as_ref()?.tokenizer.id(piece)
    }

    /// The subword tokenizer's piece with this id.
    pub fn piece(&self, id: u32) -> Option<&str> {
        self.subwords.as_ref()?.tokenizer.piece(id)
    }

    /// Roughly the most memory that the subword tokenizer takes with this many [`Tokenizer`]s at
    /// work, or 0 without one.
    ///
    /// [`Tokenizer`]: crate::Tokenizer
    pub fn memory_bytes(&self, tokenizers: usize) -> u64 {
        self.subwords.as_ref().map_or(0, |subwords| subwords.tokenizer.memory_bytes(tokenizers))
    }

    /// Whether a unit's tokens can only be found from all of it.
    #[inline]
    pub(crate) fn reads_whole_units(&self) -> bool {
        self.has_subwords() || self.normalize.is_some()
    }
}

impl PartialEq for TextRules {
    fn eq(&self, other: &Self) -> bool {
        // Comparing addresses first saves reading megabytes where one is a clone of the other.
        let shares_tokenizer =
            self.subwords.as_ref().map(Arc::as_ptr) == other.subwords.as_ref().map(Arc::as_ptr);
        self.settings == other.settings
            && (shares_tokenizer || self.tokenizer_file() == other.tokenizer_file())
    }
}

impl Eq for TextRules {}

/// A description for people and scripts: `tokens` (the [name](TextRules::tokenizer_name)),
/// `lowercase` and `unit`, with `line_ends` and `normalize` if they were chosen.
impl Serialize for TextRules {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Description {
            tokens: String,
            lowercase: bool,
            unit: Unit,
            #[serde(skip_serializing_if = "Option::is_none")]
            line_ends: Option<LineEnds>,
            #[serde(skip_serializing_if = "Option::is_none")]
            normalize: Option<Normalization>,
        }
        let TextSettings { lowercase, unit, line_ends, normalize, version, .. } = self.settings;
        let is_chosen = version >= TokenizerVersion::V2 && line_ends != LineEnds::Auto;
        let line_ends = is_chosen.then_some(line_ends);
        let tokens = self.tokenizer_name();
        Description { tokens, lowercase, unit, line_ends, normalize }.serialize(serializer)
    }
}

impl fmt::Debug for TextRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextRules")
            .field("settings", &self.settings)
            .field("tokenizer_file_bytes", &self.tokenizer_file().map(<[u8]>::len))
            .finish()
    }
}

impl Deref for TextRules {
    type Target = TextSettings;

    #[inline]
    fn deref(&self) -> &TextSettings {
        &self.settings
    }
}

impl From<TextSettings> for TextRules {
    #[inline]
    fn from(settings: TextSettings) -> Self {
        TextRules { settings, subwords: None }
    }
}

impl From<&TextSettings> for TextRules {
    #[inline]
    fn from(settings: &TextSettings) -> Self {
        TextRules::from(*settings)
    }
}

impl From<&TextRules> for TextRules {
    #[inline]
    fn from(rules: &TextRules) -> Self {
        rules.clone()
    }
}
