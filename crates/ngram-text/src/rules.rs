//! All that a model records about its text: what tokenizers and joiners are made from.

use std::ops::Deref;
use std::sync::Arc;

use crate::TextSettings;

/// A model's [`TextSettings`], which it dereferences to, and its subword tokenizer if it has one.
/// It is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextRules {
    settings: TextSettings,
    tokenizer_file: Option<Arc<[u8]>>,
}

/// Why a subword tokenizer's file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerError {
    /// The crate was compiled without subword tokenizers.
    #[error("this build has no subword tokenizers: compile it with the feature `subwords`")]
    NotCompiled,
}

impl TextRules {
    /// Rules whose tokens come from `file`: the bytes of a Hugging Face `tokenizer.json` or of a
    /// SentencePiece `.model`.
    pub fn with_tokenizer_file(
        _settings: TextSettings,
        _file: &[u8],
    ) -> Result<Self, TokenizerError> {
        Err(TokenizerError::NotCompiled)
    }

    /// The same tokenizer with other settings.
    pub fn with_settings(&self, settings: TextSettings) -> Self {
        TextRules { settings, ..self.clone() }
    }

    /// The settings alone.
    pub fn settings(&self) -> TextSettings {
        self.settings
    }

    /// The bytes that the subword tokenizer was read from, for a model to store.
    pub fn tokenizer_file(&self) -> Option<&[u8]> {
        self.tokenizer_file.as_deref()
    }

    /// Whether a subword tokenizer takes the place of [`TextSettings::tokens`].
    #[inline]
    pub fn has_subwords(&self) -> bool {
        self.tokenizer_file.is_some()
    }

    /// Whether a unit's tokens can only be found from all of it.
    #[inline]
    pub(crate) fn reads_whole_units(&self) -> bool {
        self.has_subwords() || self.normalize.is_some()
    }

    /// The tokenizer's name, for people: `prose`, `words` and so on, or `subword`.
    pub fn tokenizer_name(&self) -> String {
        match self.tokenizer_file {
            Some(_) => "subword".to_owned(),
            None => self.settings.tokens.to_string(),
        }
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
        TextRules { settings, tokenizer_file: None }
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
