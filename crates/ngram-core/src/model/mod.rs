//! An open model: what it says about itself, and its trie.

mod integrity;
mod open;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ngram_text::Tokenizer;
use ngram_text::UNKNOWN_WORD;

use self::integrity::Integrity;
use crate::format::header::Header;
use crate::raw::{
    ChildCounts, Children, CountKind, Level, Node, UnitFingerprints, UnitHasher, word_fingerprint,
};
use crate::{Discounts, Error, Order, Settings, Vocabulary, WordId};

/// A model file, used where it lies. It is cheap to open and to clone, and threads can share it.
///
/// The methods that read the trie never fail and never panic: from a damaged file they give
/// meaningless numbers. [`Model::check`] tells whether that has happened.
#[derive(Clone)]
pub struct Model(Arc<OpenModel>);

struct OpenModel {
    path: PathBuf,
    format_version: u32,
    identity: u64,
    instance: u64,
    header: Header,
    vocabulary: Vocabulary,
    levels: Vec<Level>,
    fingerprints: Option<UnitFingerprints>,
    integrity: Integrity,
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

/// Fingerprints that take a greater share of new units than this for copies tell too little.
const MAX_FALSE_POSITIVE_RATE: f64 = 0.5;

/// What the header says. None of it can be damaged.
impl Model {
    /// The path that was opened, or `the model` for one made from bytes.
    pub fn path(&self) -> &Path {
        &self.0.path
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

    /// The tokens of the corpus, without markers.
    pub fn tokens(&self) -> u64 {
        self.0.header.totals.tokens
    }

    /// The units of the corpus.
    pub fn units(&self) -> u64 {
        self.0.header.totals.units
    }

    /// Whether the unknown word has counts: words were dropped, or the corpus held it as a token.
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
        self.0.integrity.storage().bytes().len() as u64
    }

    /// Where the bytes go.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = vec![Part { name: "header".into(), bytes: self.bytes() }];
        for section in &self.0.header.sections {
            let name = section.name();
            let bytes = section.range.end - section.range.start;
            parts[0].bytes -= bytes;
            match parts.iter_mut().find(|part| part.name == name) {
                Some(part) => part.bytes += bytes,
                None => parts.push(Part { name, bytes }),
            }
        }
        parts
    }

    /// The Kneser-Ney discounts of the n-grams of `ngram_length` tokens: of raw counts where that
    /// is the order in use, and of adjusted counts below it.
    pub fn discounts(&self, ngram_length: usize, kind: CountKind) -> Discounts {
        Discounts::estimate(self.count_of_counts(ngram_length, kind))
    }

    /// How many n-grams of `ngram_length` tokens had a count of 1, 2, 3 and 4, before pruning.
    pub fn count_of_counts(&self, ngram_length: usize, kind: CountKind) -> crate::CountOfCounts {
        let level = &self.0.header.levels[ngram_length - 1].counts;
        match kind {
            CountKind::Raw => level.raw,
            CountKind::Adjusted => level.adjusted,
        }
    }
}

/// The words and units.
impl Model {
    /// The words.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.vocabulary
    }

    /// Whether `tokens`, without markers, may be a whole unit of the corpus. `Some(false)` is
    /// certain. `Some(true)` is wrong for about one new unit in 4,000 for each million units in the
    /// corpus. `None` if the file cannot tell, as in format version 1.
    pub fn may_hold_unit(&self, tokens: &[WordId]) -> Option<bool> {
        let fingerprints = self.unit_fingerprints()?;
        if fingerprints.false_positive_rate() > MAX_FALSE_POSITIVE_RATE {
            return None;
        }
        let vocabulary = self.vocabulary();
        let mut hasher = UnitHasher::default();
        for &id in tokens {
            let word = if vocabulary.is_word(id) { vocabulary.word(id) } else { UNKNOWN_WORD };
            hasher.push(word_fingerprint(word));
        }
        Some(fingerprints.contains(hasher.finish()))
    }

    /// The fingerprints of all the corpus's units, if the file has them.
    pub fn unit_fingerprints(&self) -> Option<&UnitFingerprints> {
        self.0.fingerprints.as_ref()
    }

    /// Takes a mapped file's pages out of this process's resident memory, until they are read again.
    pub fn release_pages(&self) {
        self.0.integrity.storage().release_pages();
    }
}

/// The trie, in the terms of [`raw`](crate::raw).
impl Model {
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

    /// How often the n-gram at `node` was seen.
    #[inline(always)]
    pub fn raw_count(&self, ngram_length: usize, node: Node) -> u64 {
        self.levels()[ngram_length - 1].entry(node).count(CountKind::Raw)
    }

    /// The counts of the children of `context`, which must have some.
    #[inline(always)]
    pub fn summary(&self, context_length: usize, context: Context, kind: CountKind) -> ChildCounts {
        let totals = &self.0.header.totals;
        match (context_length, kind) {
            (0, CountKind::Raw) => {
                ChildCounts { total: totals.tokens + totals.units, repeated: totals.root.raw }
            }
            (0, CountKind::Adjusted) => {
                ChildCounts { total: totals.root.adjusted_total, repeated: totals.root.adjusted }
            }
            _ => {
                let levels = self.levels();
                levels[context_length - 1]
                    .entry(context.node)
                    .summary(&levels[context_length], kind)
            }
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Model");
        fields.field("path", &self.path()).field("order", &self.order()).finish_non_exhaustive()
    }
}
