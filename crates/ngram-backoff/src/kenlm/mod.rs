//! KenLM's binary files, scored where they lie.
//!
//! They have no checksums. Opening checks that the sizes add up, and no later read can leave the
//! file or fail to end, but a changed number is just another number.

mod header;
mod listing;
mod probing;
mod scoring;
mod trie;
mod words;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{MappedFile, listed_spelling};
use ngram_core::text::{TextRules, Token};
use ngram_core::{LanguageModel, Lexicon, Lookup, Order, Score, WordId};

use self::header::{Fault, Header, Structure};
use self::listing::TrieListing;
use self::probing::{Probing, ProbingCursor};
pub use self::scoring::KenLmState;
use self::trie::{Trie, TrieCursor};
use self::words::{Words, murmur_hash_64a};
use crate::batches::score_in_batches;
use crate::error::{Error, Result};
use crate::open::SharedBytes;

/// A file that KenLM's `build_binary` wrote, of any type. It is cheap to open and to clone.
#[derive(Clone)]
pub struct KenLmModel {
    shared: Arc<Shared>,
    rules: TextRules,
    /// The longest n-gram used.
    order: Order,
}

struct Shared {
    path: PathBuf,
    bytes: Bytes,
    header: Header,
    words: Words,
    tables: AnyTables,
}

pub(crate) enum Bytes {
    Mapped(Box<MappedFile>),
    Memory(SharedBytes),
}

enum AnyTables {
    Probing(Probing),
    Trie(Trie),
}

/// Working memory for scoring with a [`KenLmModel`]. Keep one for each thread.
#[derive(Default)]
pub struct KenLmScratch {
    probing: Vec<scoring::Token<ProbingCursor>>,
    trie: Vec<scoring::Token<TrieCursor>>,
}

/// Runs `$body` with `$tables` as the model's structure, whichever that is.
macro_rules! with_tables {
    ($model:expr, |$tables:ident| $body:expr) => {
        match &$model.shared.tables {
            AnyTables::Probing($tables) => $body,
            AnyTables::Trie($tables) => $body,
        }
    };
}

impl Bytes {
    #[inline(always)]
    fn get(&self) -> &[u8] {
        match self {
            Bytes::Mapped(file) => file.bytes(),
            Bytes::Memory(bytes) => bytes.as_ref(),
        }
    }
}

impl Fault {
    fn in_file(self, path: &Path) -> Error {
        Error::KenLm { path: path.into(), offset: self.offset, problem: self.problem }
    }
}

impl KenLmModel {
    pub(crate) fn new(path: &Path, bytes: Bytes, rules: TextRules) -> Result<KenLmModel> {
        let read = || {
            let (header, mut layout) = Header::read(bytes.get())?;
            let mut words = Words::place(&mut layout, &header)?;
            let tables = match header.structure {
                Structure::Probing { has_rest_costs } => {
                    AnyTables::Probing(Probing::place(&mut layout, &header, has_rest_costs)?)
                }
                Structure::Trie { is_quantized, has_compressed_pointers } => AnyTables::Trie(
                    Trie::place(&mut layout, &header, is_quantized, has_compressed_pointers)?,
                ),
            };
            words.place_text(&layout, &header)?;
            Ok((header, words, tables))
        };
        let (header, words, tables) = read().map_err(|fault: Fault| fault.in_file(path))?;
        let order = header.order;
        let shared = Arc::new(Shared { path: path.into(), bytes, header, words, tables });
        Ok(KenLmModel { shared, rules, order })
    }

    /// The same model, using no n-gram longer than `order`, which is at most its own.
    pub(crate) fn up_to(&self, order: Order) -> KenLmModel {
        KenLmModel { order, ..self.clone() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.shared.path
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        self.shared.bytes.get()
    }

    pub(crate) fn ngrams(&self) -> &[u64] {
        &self.shared.header.counts
    }

    pub(crate) fn is_trie(&self) -> bool {
        matches!(self.shared.tables, AnyTables::Trie(_))
    }

    pub(crate) fn has_word_text(&self) -> bool {
        self.shared.words.has_text()
    }

    /// A hash of the file's size and of samples from all over it.
    pub(crate) fn identity(&self) -> u64 {
        const SAMPLES: usize = 32;
        const SAMPLE_BYTES: usize = 2048;
        let bytes = self.bytes();
        let stretches = bytes.chunks(bytes.len().div_ceil(SAMPLES));
        stretches.fold(bytes.len() as u64, |hash, stretch| {
            hash.rotate_left(7) ^ murmur_hash_64a(&stretch[..stretch.len().min(SAMPLE_BYTES)])
        })
    }

    /// The n-grams, for `job`, if the file has them.
    pub(crate) fn listing(&self, job: &str) -> Result<TrieListing<'_>> {
        let path = self.path().into();
        match &self.shared.tables {
            AnyTables::Probing(_) => Err(Error::NeedsNgrams { path, job: job.into() }),
            AnyTables::Trie(_) if !self.has_word_text() => {
                Err(Error::NeedsWords { path, job: job.into() })
            }
            AnyTables::Trie(trie) => Ok(TrieListing::new(self, trie)),
        }
    }

    fn release_pages(&self) {
        if let Bytes::Mapped(file) = &self.shared.bytes {
            file.release_pages();
        }
    }

    #[inline(always)]
    fn score(&self, state: &KenLmState, word: WordId) -> Score {
        let index = self.shared.words.index(word);
        with_tables!(self, |tables| scoring::score(tables, self.bytes(), state, index, |_, _| {}))
    }

    fn score_batch(&self, scratch: &mut KenLmScratch, ids: &[WordId], scores: &mut Vec<Score>) {
        let words = &self.shared.words;
        let start = self.start();
        let indexes = ids.iter().map(|&id| (id != start).then_some(words.index(id)));
        let batch = (indexes, words.start);
        accelerated(
            #[inline(always)]
            || match &self.shared.tables {
                AnyTables::Probing(tables) => scoring::score_batch(
                    tables,
                    self.bytes(),
                    self.order,
                    batch,
                    &mut scratch.probing,
                    scores,
                ),
                AnyTables::Trie(tables) => scoring::score_batch(
                    tables,
                    self.bytes(),
                    self.order,
                    batch,
                    &mut scratch.trie,
                    scores,
                ),
            },
        );
    }
}

impl Lexicon for KenLmModel {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        &self.rules
    }

    #[inline]
    fn check(&self) -> std::result::Result<(), ngram_core::Error> {
        match &self.shared.bytes {
            Bytes::Mapped(file) => file.check(),
            Bytes::Memory(_) => Ok(()),
        }
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.shared.words.words
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        let words = &self.shared.words;
        words.id(words.index_of(self.bytes(), word))
    }

    fn word(&self, id: WordId) -> &str {
        if !self.is_word(id) {
            return "";
        }
        let words = &self.shared.words;
        str::from_utf8(words.text(self.bytes(), words.index(id))).unwrap_or("\u{FFFD}")
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        let words = &self.shared.words;
        HashLookup {
            words,
            bytes: self.bytes(),
            waiting: Vec::new(),
            text: String::new(),
            on_unknown,
        }
    }
}

impl LanguageModel for KenLmModel {
    type State = KenLmState;
    type Scratch = KenLmScratch;

    #[inline]
    fn order(&self) -> Order {
        self.order
    }

    #[inline]
    fn empty(&self) -> KenLmState {
        KenLmState::EMPTY
    }

    fn step(&self, state: &KenLmState, word: WordId) -> (Score, KenLmState) {
        let index = self.shared.words.index(word);
        let is_start = word == self.start();
        let state = if is_start { &KenLmState::EMPTY } else { state };
        let (score, next) = with_tables!(self, |tables| scoring::step(
            tables,
            self.bytes(),
            self.order,
            state,
            index
        ));
        (if is_start { Score::START } else { score }, next)
    }

    fn score_of_start(&self, state: &KenLmState) -> Score {
        self.score(state, self.start())
    }

    /// It scores every word, since neither structure leads from a context to its continuations.
    fn distribution(&self, state: &KenLmState, out: &mut Vec<(WordId, f64)>) {
        out.clear();
        out.extend(self.predicted_ids().map(|id| (id, self.score(state, id).probability())));
        out.retain(|&(_, probability)| probability > 0.0);
    }

    #[inline]
    fn score_each(
        &self,
        scratch: &mut KenLmScratch,
        ids: &[WordId],
        each: impl FnMut(WordId, Score),
    ) {
        score_in_batches(self.order, ids, each, |ids, scores| {
            self.score_batch(scratch, ids, scores)
        });
    }
}

impl fmt::Debug for KenLmModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("KenLmModel").field(&self.path()).finish()
    }
}

/// Looks up many tokens together, so that their cache misses overlap.
struct HashLookup<'a, F> {
    words: &'a Words,
    bytes: &'a [u8],
    waiting: Vec<WaitingToken>,
    /// The waiting tokens, end to end.
    text: String,
    on_unknown: F,
}

struct WaitingToken {
    search: (u64, usize),
    /// Where its id goes.
    place: usize,
    text_end: usize,
}

impl<F: FnMut(&str)> Lookup for HashLookup<'_, F> {
    #[inline(always)]
    fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        const MAX_WAITING: usize = 64;
        if self.waiting.len() == MAX_WAITING {
            self.flush(ids);
        }
        self.text.push_str(token.as_str());
        let word = listed_spelling(token, |word| self.words.index_of(self.bytes, word) != 0);
        let search = self.words.begin_lookup(self.bytes, word.as_bytes());
        self.waiting.push(WaitingToken { search, place: ids.len(), text_end: self.text.len() });
        ids.push(WordId::END);
    }

    fn flush(&mut self, ids: &mut [WordId]) {
        let mut text_start = 0;
        for WaitingToken { search, place, text_end } in self.waiting.drain(..) {
            ids[place] = self.words.id(self.words.finish_lookup(self.bytes, search));
            if ids[place].0 > self.words.words {
                (self.on_unknown)(&self.text[text_start..text_end]);
            }
            text_start = text_end;
        }
        self.text.clear();
    }
}
