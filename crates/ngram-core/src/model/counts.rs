//! A model of counts: what a corpus is built into.

use std::ops::Deref;
use std::path::Path;

use ngram_text::UNKNOWN_WORD;

use super::{Context, ModelFile, ModelKind};
use crate::raw::{ChildCounts, CountKind, Node, UnitFingerprints, UnitHasher, word_fingerprint};
use crate::{CountOfCounts, Discounts, Error, WordId};

/// Fingerprints that take a greater share of new units than this for copies tell too little.
const MAX_FALSE_POSITIVE_RATE: f64 = 0.5;

/// A model of n-gram counts, used where it lies. It is cheap to open and to clone, and threads can
/// share it. It dereferences to its [`ModelFile`], which has all that does not depend on counts.
#[derive(Clone, Debug)]
pub struct Model(ModelFile);

impl Model {
    /// As [`ModelFile::open`], for a file that must hold counts.
    pub fn open(path: impl AsRef<Path>) -> Result<Model, Error> {
        ModelFile::open(path)?.try_into()
    }

    /// As [`ModelFile::open_for_scan`], for a file that must hold counts.
    pub fn open_for_scan(path: impl AsRef<Path>) -> Result<Model, Error> {
        ModelFile::open_for_scan(path)?.try_into()
    }

    /// As [`ModelFile::from_bytes`], for a file that must hold counts.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model, Error> {
        ModelFile::from_bytes(bytes)?.try_into()
    }

    /// Whether the answers so far can be trusted; see [`ModelFile::check`].
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        self.0.check()
    }

    /// The tokens of the corpus, without markers.
    pub fn tokens(&self) -> u64 {
        self.header().totals.tokens
    }

    /// The units of the corpus.
    pub fn units(&self) -> u64 {
        self.header().totals.units
    }

    /// The Kneser-Ney discounts of the n-grams of `ngram_length` tokens: of raw counts where that
    /// is the order in use, and of adjusted counts below it.
    pub fn discounts(&self, ngram_length: usize, kind: CountKind) -> Discounts {
        Discounts::estimate(self.count_of_counts(ngram_length, kind))
    }

    /// How many n-grams of `ngram_length` tokens had a count of 1, 2, 3 and 4, before pruning.
    pub fn count_of_counts(&self, ngram_length: usize, kind: CountKind) -> CountOfCounts {
        let level = &self.header().levels[ngram_length - 1].counts;
        match kind {
            CountKind::Raw => level.raw,
            CountKind::Adjusted => level.adjusted,
        }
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
        self.0.0.fingerprints.as_ref()
    }
}

/// The counts in the trie, in the terms of [`raw`](crate::raw).
impl Model {
    /// How often the n-gram at `node` was seen.
    #[inline(always)]
    pub fn raw_count(&self, ngram_length: usize, node: Node) -> u64 {
        self.levels()[ngram_length - 1].entry(node).count(CountKind::Raw)
    }

    /// The counts of the children of `context`, which must have some.
    #[inline(always)]
    pub fn child_counts(
        &self,
        context_length: usize,
        context: Context,
        kind: CountKind,
    ) -> ChildCounts {
        let totals = &self.header().totals;
        match (context_length, kind) {
            (0, CountKind::Raw) => {
                ChildCounts { total: totals.tokens + totals.units, repeated: totals.root.raw }
            }
            (0, CountKind::Adjusted) => {
                ChildCounts { total: totals.root.adjusted_total, repeated: totals.root.adjusted }
            }
            _ => {
                let levels = self.levels();
                let entry = levels[context_length - 1].entry(context.node);
                entry.child_counts(&levels[context_length], kind)
            }
        }
    }
}

impl TryFrom<ModelFile> for Model {
    type Error = Error;

    fn try_from(file: ModelFile) -> Result<Model, Error> {
        if file.kind() != ModelKind::Counts {
            return Err(Error::NoCounts { path: file.path().into() });
        }
        file.refuse_unknown_sections(&[])?;
        Ok(Model(file))
    }
}

impl Deref for Model {
    type Target = ModelFile;

    #[inline(always)]
    fn deref(&self) -> &ModelFile {
        &self.0
    }
}
