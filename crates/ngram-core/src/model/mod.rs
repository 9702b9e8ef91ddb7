//! An open model of any kind: what it says about itself, and its trie.

mod counts;
mod integrity;
mod open;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ngram_text::Tokenizer;

pub use self::counts::Model;
use crate::format::checked_file::CheckedFile;
use crate::format::header::Header;
use crate::raw::{Children, Level, Node, Region, Tag, UnitFingerprints};
use crate::{Error, Order, Settings, Vocabulary, WordId};

/// An open `.ngm` file of any [kind](ModelKind). It is cheap to clone, and threads can share it.
///
/// The methods that read the trie never fail and never panic: from a damaged file they give
/// meaningless numbers. [`ModelFile::check`] tells whether that has happened.
#[derive(Clone)]
pub struct ModelFile(Arc<OpenFile>);

struct OpenFile {
    path: PathBuf,
    format_version: u32,
    identity: u64,
    instance: u64,
    header: Header,
    vocabulary: Vocabulary,
    levels: Vec<Level>,
    fingerprints: Option<UnitFingerprints>,
    file: Arc<CheckedFile>,
}

/// What a file holds for each n-gram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelKind {
    /// How often it was seen, from which any smoothing method can work. See [`Model`].
    Counts,
    /// A probability and a back-off weight, as in an ARPA file.
    Probabilities,
}

/// An n-gram of the model as a context: itself, and what follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// Its node. The empty context has none, and this is 0.
    pub node: Node,
    /// Its continuations, in the next level.
    pub children: Children,
}

/// A share of the file's size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// `header`, `vocabulary`, `1-grams`, `2-grams` and so on, `fingerprints` or `tokenizer`. The
    /// header includes the checksums.
    pub name: String,
    /// Its size.
    pub bytes: u64,
}

impl ModelFile {
    /// The path that was opened, or `the model` for one made from bytes.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// What the file holds for each n-gram.
    pub fn kind(&self) -> ModelKind {
        self.0.header.kind
    }

    /// The version of the format that this file has.
    pub fn format_version(&self) -> u32 {
        self.0.format_version
    }

    /// A hash of the file's content, which takes no time to get. Copies of a file have the same
    /// one, in any process and release, and a model rebuilt from other text has another.
    pub fn identity(&self) -> u64 {
        self.0.identity
    }

    /// A number that only this model and its clones have in this process.
    pub fn instance(&self) -> u64 {
        self.0.instance
    }

    /// The options that the model was built with.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.0.header.settings
    }

    /// The longest n-gram stored.
    #[inline]
    pub fn order(&self) -> Order {
        self.settings().order
    }

    /// `asked`, or the model's order; an error if the model's is lower.
    pub fn order_or_own(&self, asked: Option<Order>) -> Result<Order, Error> {
        let order = self.order();
        match asked {
            Some(asked) if asked > order => Err(Error::OrderTooHigh { asked, order }),
            _ => Ok(asked.unwrap_or(order)),
        }
    }

    /// A tokenizer that cuts text as the corpus was cut.
    pub fn tokenizer(&self) -> Tokenizer {
        Tokenizer::new(&self.settings().text)
    }

    /// Whether the unknown word has a unigram: words were dropped, or the corpus held it as a token.
    #[inline]
    pub fn has_unknown(&self) -> bool {
        self.unigram(self.vocabulary().unknown()).is_some()
    }

    /// The number of n-grams of each order, markers included. The unknown word is no unigram.
    pub fn ngrams(&self) -> Vec<u64> {
        let unigrams = u64::from(self.vocabulary().words()) + 2;
        [unigrams].into_iter().chain(self.levels()[1..].iter().map(Level::len)).collect()
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.0.file.storage().bytes().len() as u64
    }

    /// The whole file, unchecked. Call [`ModelFile::verify`] before copying it.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.file.storage().bytes()
    }

    /// Where the bytes go.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = vec![Part { name: "header".into(), bytes: self.bytes() }];
        for section in &self.0.header.sections {
            let name = section.part();
            let bytes = section.range.end - section.range.start;
            parts[0].bytes -= bytes;
            match parts.iter_mut().find(|part| part.name == name) {
                Some(part) => part.bytes += bytes,
                None => parts.push(Part { name, bytes }),
            }
        }
        parts
    }

    /// The words.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    /// Takes a mapped file's pages out of this process's resident memory, until they are read again.
    pub fn release_pages(&self) {
        if let Some(mapping) = self.0.file.storage().mapping() {
            mapping.release_pages();
        }
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        &self.0.header
    }
}

/// The trie, in the terms of [`raw`](crate::raw).
impl ModelFile {
    /// The levels. `levels()[n]` holds the continuations of the contexts of `n` tokens.
    #[inline]
    pub fn levels(&self) -> &[Level] {
        &self.0.levels
    }

    /// The empty context. Its children are the unigrams, each at the position of its id: the end
    /// marker, the words, and the unknown word if it has counts.
    #[inline]
    pub fn root(&self) -> Context {
        let children = Children { first: Node(0), len: self.0.header.totals.root.children };
        Context { node: Node(0), children }
    }

    /// The node of a word or marker in the first level, if it has counts.
    #[inline]
    pub fn unigram(&self, id: WordId) -> Option<Node> {
        let predicted = self.root().children.len;
        if id == self.vocabulary().start() {
            Some(Node(predicted.into()))
        } else {
            (id.0 < predicted).then_some(Node(id.0.into()))
        }
    }

    /// The word or marker of a node in the first level.
    #[inline]
    pub fn unigram_id(&self, node: Node) -> WordId {
        if node < self.root().children.end() {
            WordId(node.0 as u32)
        } else {
            self.vocabulary().start()
        }
    }

    /// The n-gram at `node` as a context. `context_length` is 1 to the order less 1.
    #[inline(always)]
    pub fn context(&self, context_length: usize, node: Node) -> Context {
        Context { node, children: self.levels()[context_length - 1].entry(node).children() }
    }

    /// A reader for the section with `tag`, of the n-grams of `level` tokens or else of level 0.
    pub fn section(&self, tag: Tag, level: usize) -> Option<Region> {
        Region::new(&self.0.file, self.0.header.section(tag, level)?)
    }

    /// An error if the file has a required section that is neither this crate's nor among `known`.
    pub fn refuse_unknown_sections(&self, known: &[Tag]) -> Result<(), Error> {
        let mut tags = self.0.header.sections.iter().map(|section| section.tag);
        match tags.find(|tag| !tag.is_optional() && !tag.is_common() && !known.contains(tag)) {
            Some(tag) => {
                Err(Error::TooNew { path: self.path().into(), feature: format!("a section {tag}") })
            }
            None => Ok(()),
        }
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ModelFile");
        fields.field("path", &self.path()).field("order", &self.order()).finish_non_exhaustive()
    }
}
