//! Subword tokenizers, read from a SentencePiece `.model` or a Hugging Face `tokenizer.json`. They
//! give the pieces that those libraries give, with no special tokens added.
//!
//! ```
//! use ngram_subword::{SubwordTokenizer, Workspace};
//!
//! let file = std::fs::read("tests/subwords/data/unigram.model")?;
//! let tokenizer = SubwordTokenizer::from_bytes(&file)?;
//! let mut text = Vec::<u8>::new();
//! tokenizer.split("the river", &mut Workspace::default(), |buffer, piece| {
//!     text.extend(tokenizer.decode(&buffer[piece]));
//! });
//! assert_eq!(text, b" the river");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "huggingface")]
mod huggingface;
mod sentencepiece;
mod spellings;

use std::ops::Range;
use std::sync::OnceLock;

use spellings::Spellings;

/// Why a tokenizer's file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of neither kind.
    #[error("it is neither a Hugging Face tokenizer.json nor a SentencePiece .model")]
    NotATokenizer,
    /// The file is of a known kind, but broken, or of a variety that is not supported.
    #[error("this {kind} cannot be used: {reason}")]
    Unusable {
        /// `tokenizer.json` or `SentencePiece model`.
        kind: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// The file is a `tokenizer.json`, and the crate was compiled without the means to read one.
    #[error("this build reads no tokenizer.json: compile it with the feature `huggingface`")]
    NotCompiled,
}

/// What the two kinds of file have in common.
trait Engine: Send + Sync {
    /// Appends the ids of the pieces of `text` to `workspace.ids`.
    fn encode(&self, text: &str, workspace: &mut Workspace);

    fn id(&self, piece: &str) -> Option<u32>;

    /// Appends the bytes that `piece` stands for in the middle of a text.
    fn decode(&self, piece: &str, out: &mut Vec<u8>);
}

/// In [`Workspace::ids`], a piece outside the vocabulary: the next of [`Workspace::unknown`].
const UNKNOWN: u32 = u32::MAX;

/// One thread's buffers and cache, for use with one tokenizer.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    ids: Vec<u32>,
    unknown: Vec<String>,
    sentencepiece: sentencepiece::Buffers,
    #[cfg(feature = "huggingface")]
    huggingface: Vec<tokenizers::Token>,
}

/// A loaded tokenizer, which threads can share.
pub struct SubwordTokenizer {
    engine: Box<dyn Engine>,
    spellings: Spellings,
    /// What each piece decodes to. Only generation needs it.
    decoded: OnceLock<Vec<Box<[u8]>>>,
    shared_bytes: u64,
}

impl SubwordTokenizer {
    /// Reads either kind of file, which is known by its content.
    pub fn from_bytes(file: &[u8]) -> Result<SubwordTokenizer, Error> {
        let text = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file);
        // A SentencePiece model can open like JSON, but its scores are seldom UTF-8.
        let json = str::from_utf8(text).ok().filter(|text| text.trim_start().starts_with('{'));
        let (engine, spellings) = match json {
            #[cfg(feature = "huggingface")]
            Some(json) => huggingface::load(json)?,
            #[cfg(not(feature = "huggingface"))]
            Some(_) => return Err(Error::NotCompiled),
            None => sentencepiece::load(file)?,
        };
        // A little more than the peaks measured while loading GPT-2's, T5's and XLM-R's files.
        let bytes_per_file_byte = if json.is_some() { 40 } else { 16 };
        let shared_bytes = file.len() as u64 * bytes_per_file_byte;
        Ok(SubwordTokenizer { engine, spellings, decoded: OnceLock::new(), shared_bytes })
    }

    /// Calls `each` for every piece of `text`, with a buffer and the piece's place in it.
    ///
    /// SentencePiece spells a run of unknown characters as it is, and a `tokenizer.json` as its
    /// unknown token.
    #[inline]
    pub fn split(
        &self,
        text: &str,
        workspace: &mut Workspace,
        mut each: impl FnMut(&str, Range<usize>),
    ) {
        workspace.ids.clear();
        workspace.unknown.clear();
        self.engine.encode(text, workspace);
        let mut unknown = workspace.unknown.iter();
        for &id in &workspace.ids {
            if let Some(place) = self.spellings.place(id) {
                each(self.spellings.buffer(), place);
            } else if let Some(piece) = unknown.next() {
                each(piece, 0..piece.len());
            }
        }
    }

    /// The id of a piece of the vocabulary.
    pub fn id(&self, piece: &str) -> Option<u32> {
        self.engine.id(piece)
    }

    /// The piece with this id.
    pub fn piece(&self, id: u32) -> Option<&str> {
        self.spellings.get(id)
    }

    /// One more than the highest id.
    pub fn vocabulary_size(&self) -> u32 {
        self.spellings.len()
    }

    /// The bytes that `piece` stands for in the middle of a text, which may be part of a character.
    /// A piece outside the vocabulary stands for itself.
    pub fn decode<'a>(&'a self, piece: &'a str) -> &'a [u8] {
        let decode = |id| {
            let mut bytes = Vec::new();
            self.engine.decode(self.piece(id).unwrap_or_default(), &mut bytes);
            bytes.into_boxed_slice()
        };
        let decoded =
            self.decoded.get_or_init(|| (0..self.vocabulary_size()).map(decode).collect());
        self.id(piece).and_then(|id| decoded.get(id as usize)).map_or(piece.as_bytes(), |b| b)
    }

    /// Roughly the most memory that it takes, while it is loaded and while `threads` threads use it.
    pub fn memory_bytes(&self, threads: usize) -> u64 {
        const BYTES_PER_THREAD: u64 = 8 << 20;
        self.shared_bytes + threads as u64 * BYTES_PER_THREAD
    }
}

/// The byte that a piece such as `<0x0A>` stands for.
fn fallback_byte(piece: &str) -> Option<u8> {
    let digits = piece.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2)
}
