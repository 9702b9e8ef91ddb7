//! A model of stored probabilities: ngramkit's trie of keys, with a log probability and a back-off
//! weight for each node in place of its counts.

mod batch;
mod census;
mod column;
mod pairs;
mod quantizer;
mod scoring;
mod writer;

use std::fmt;
use std::hint::select_unpredictable;
use std::sync::{Arc, OnceLock};

use ngram_core::raw::{Node, Tag, WordLookup};
use ngram_core::text::TextRules;
use ngram_core::{Lexicon, Lookup, ModelFile, ModelKind, Order, WordId};

pub use self::batch::StoredScratch;
use self::column::Column;
pub use self::scoring::StoredState;
pub(crate) use self::writer::{NodeColumns, StoredWriter};
use crate::error::{Error, Result};
use crate::values::Values;

const PROBABILITIES: Tag = Tag(*b"PROB");
const BACKOFFS: Tag = Tag(*b"BKOF");
/// A u64 for each level: its nodes that are not blanks.
const NGRAM_COUNTS: Tag = Tag(*b"NGRM");

/// A back-off model in ngramkit's own format, used where it lies. An ARPA file opens as one too.
/// It is cheap to clone.
#[derive(Clone)]
pub struct StoredModel {
    shared: Arc<Shared>,
    rules: TextRules,
    /// The longest n-gram used.
    order: Order,
}

struct Shared {
    file: ModelFile,
    /// For each level, and for each but the top.
    probabilities: Vec<Column>,
    backoffs: Vec<Column>,
    ngrams: Vec<u64>,
    /// The markers' unigrams. As in KenLM, that of the unknown word stands in for a missing one.
    end: Node,
    start: Node,
    /// By id. Each listing of a distribution starts from these.
    unigram_probabilities: OnceLock<Vec<f64>>,
    arpa: Option<ArpaFacts>,
}

/// What is known of the ARPA file that a model in memory was read from.
pub(crate) struct ArpaFacts {
    pub(crate) bytes: u64,
    pub(crate) notes: Vec<String>,
}

impl TryFrom<ModelFile> for StoredModel {
    type Error = Error;

    fn try_from(file: ModelFile) -> Result<StoredModel> {
        StoredModel::new(file, None)
    }
}

impl StoredModel {
    pub(crate) fn new(file: ModelFile, arpa: Option<ArpaFacts>) -> Result<StoredModel> {
        file.refuse_unknown_sections(&[PROBABILITIES, BACKOFFS, NGRAM_COUNTS])?;
        let shared =
            Shared::new(file.clone(), arpa).ok_or_else(|| file.damaged("table of sections"))?;
        file.check()?;
        Ok(StoredModel {
            shared: Arc::new(shared),
            rules: file.settings().text.clone(),
            order: file.order(),
        })
    }

    pub(crate) fn with_rules(self, rules: TextRules) -> StoredModel {
        StoredModel { rules, ..self }
    }

    /// The same model, using no n-gram longer than `order`, which is at most its own.
    pub(crate) fn up_to(&self, order: Order) -> StoredModel {
        StoredModel { order, ..self.clone() }
    }

    pub(crate) fn arpa(&self) -> Option<&ArpaFacts> {
        self.shared.arpa.as_ref()
    }

    /// The file, with its vocabulary and its levels of keys.
    #[inline(always)]
    pub fn file(&self) -> &ModelFile {
        &self.shared.file
    }

    /// The number of n-grams of each order, as an ARPA file's header has them.
    pub fn ngrams(&self) -> &[u64] {
        &self.shared.ngrams
    }

    /// The log probability at `node`, among the n-grams of `length` tokens. `None` if the node only
    /// stands for the context or suffix of a longer n-gram, or for a missing marker.
    #[inline]
    pub fn log10_probability(&self, length: usize, node: Node) -> Option<f32> {
        Some(self.shared.probabilities[length - 1].get(node)).filter(|value| !value.is_nan())
    }

    /// The logarithm of the back-off weight there; 0 at the top level.
    #[inline(always)]
    pub fn log10_backoff(&self, length: usize, node: Node) -> f32 {
        self.shared.backoffs.get(length - 1).map_or(0.0, |column| column.get(node))
    }

    #[inline]
    pub(crate) fn values(&self, length: usize, node: Node) -> Values {
        Values {
            log10_probability: self.shared.probabilities[length - 1].get(node),
            log10_backoff: self.log10_backoff(length, node),
        }
    }

    #[inline(always)]
    fn unigram(&self, id: WordId) -> Node {
        let node = select_unpredictable(id == WordId::END, self.shared.end, Node(id.0.into()));
        select_unpredictable(id >= self.start(), self.shared.start, node)
    }
}

impl Shared {
    /// `None` if a section is missing or of the wrong size.
    fn new(file: ModelFile, arpa: Option<ArpaFacts>) -> Option<Shared> {
        let order = file.order().get();
        let column = |tag, length: usize| {
            Column::new(file.section(tag, length)?, file.levels()[length - 1].len())
        };
        let probabilities: Vec<_> =
            (1..=order).map(|length| column(PROBABILITIES, length)).collect::<Option<_>>()?;
        let backoffs = (1..order).map(|length| column(BACKOFFS, length)).collect::<Option<_>>()?;
        let counts = file.section(NGRAM_COUNTS, 0)?;
        let counts = counts.get(0..8 * order)?.as_chunks().0;
        let unknown = file.unigram(file.vocabulary().unknown())?;
        let marker = |id: WordId| {
            let node = Node(id.0.into());
            if probabilities[0].get(node).is_nan() { unknown } else { node }
        };
        if file.kind() != ModelKind::Probabilities || file.vocabulary().unseen_words() > 0 {
            return None;
        }
        Some(Shared {
            end: marker(WordId::END),
            start: marker(file.vocabulary().start()),
            ngrams: counts.iter().copied().map(u64::from_le_bytes).collect(),
            unigram_probabilities: OnceLock::new(),
            probabilities,
            backoffs,
            arpa,
            file,
        })
    }
}

impl Lexicon for StoredModel {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        &self.rules
    }

    #[inline]
    fn check(&self) -> std::result::Result<(), ngram_core::Error> {
        self.file().check()
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.file().vocabulary().words()
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        self.file().vocabulary().id(word)
    }

    #[inline(always)]
    fn word(&self, id: WordId) -> &str {
        self.file().vocabulary().word(id)
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        WordLookup::new(self.file().vocabulary(), on_unknown)
    }
}

impl fmt::Debug for StoredModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("StoredModel").field(self.file()).finish()
    }
}
