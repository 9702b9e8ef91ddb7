//! An open model of any kind.

use std::fmt;
use std::io::Cursor;
use std::path::Path;

use ngram_core::raw::WordLookup;
use ngram_core::text::{TextRules, Token};
use ngram_core::{
    LanguageModel, Lexicon, Lookup, Model, ModelFile, Observer, Order, SmoothingOptions, WordId,
};

use crate::arpa::Origin;
use crate::error::{Error, Result};
use crate::open::{OpenOptions, SharedBytes, import_into_memory, open};
use crate::resources::Resources;
use crate::{AnyLanguageModel, Blend, KenLmModel, Mixture, StoreOptions, StoredModel, store};

/// An open model of any kind. It is cheap to clone, and threads can share it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyModel {
    /// A `.ngm` file of counts, as a build from text makes it.
    Counts(Model),
    /// A `.ngm` file of stored probabilities, or an ARPA file that has been read into memory.
    Stored(StoredModel),
    /// A KenLM binary.
    KenLm(KenLmModel),
    /// A weighted sum of other models.
    Mixture(Mixture),
}

/// What a model was opened from. It is displayed as in "this file is ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A `.ngm` file of counts.
    Counts,
    /// A `.ngm` file of stored probabilities.
    Stored,
    /// An ARPA file.
    Arpa,
    /// A KenLM binary of hash tables.
    KenLmProbing,
    /// A KenLM binary of a trie, quantised or not.
    KenLmTrie,
    /// Several models.
    Mixture,
}

impl Kind {
    /// One word for it, for programs: `counts`, `probabilities`, `arpa`, `kenlm-probing`,
    /// `kenlm-trie` or `mixture`.
    pub fn name(self) -> &'static str {
        self.name_and_description().0
    }

    fn name_and_description(self) -> (&'static str, &'static str) {
        match self {
            Kind::Counts => ("counts", "a model of counts"),
            Kind::Stored => ("probabilities", "a model of stored probabilities"),
            Kind::Arpa => ("arpa", "an ARPA file"),
            Kind::KenLmProbing => ("kenlm-probing", "a KenLM probing file"),
            Kind::KenLmTrie => ("kenlm-trie", "a KenLM trie"),
            Kind::Mixture => ("mixture", "part of a mixture"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name_and_description().1)
    }
}

/// Runs `$body` with `$inner` as the model, whatever its type.
macro_rules! with_model {
    ($model:expr, |$inner:ident| $body:expr) => {
        match $model {
            AnyModel::Counts($inner) => $body,
            AnyModel::Stored($inner) => $body,
            AnyModel::KenLm($inner) => $body,
            AnyModel::Mixture($inner) => $body,
        }
    };
}

/// Opening.
impl AnyModel {
    /// Opens the model at `path`, which is known by its content. An ARPA file is read whole, and
    /// every other kind is used where it lies.
    pub fn open(path: impl AsRef<Path>) -> Result<AnyModel> {
        AnyModel::open_with(path, &OpenOptions::default(), &())
    }

    /// As [`AnyModel::open`]. `observer` follows the reading of an ARPA file.
    pub fn open_with(
        path: impl AsRef<Path>,
        options: &OpenOptions,
        observer: &dyn Observer,
    ) -> Result<AnyModel> {
        let model = open(Origin::File(path.as_ref().into()), options, observer)?;
        match options.text_option() {
            Some(name) if model.as_counts().is_some() => Err(Error::invalid_option(
                name,
                format!(
                    "is for models without rules for text, and {} has its own",
                    model.path().display()
                ),
            )),
            _ => Ok(model),
        }
    }

    /// As [`AnyModel::open`], for the bytes of a file.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<AnyModel> {
        open(Origin::Memory(SharedBytes::new(bytes)), &OpenOptions::default(), &())
    }

    /// The mixture of this model and `others`, in which this one has the rest of the weight.
    pub fn blend(
        &self,
        others: &[Blend],
        options: &OpenOptions,
        observer: &dyn Observer,
    ) -> Result<AnyModel> {
        if others.is_empty() {
            return Ok(self.clone());
        }
        let rest = 1.0 - others.iter().map(|other| other.weight).sum::<f64>();
        if rest.is_nan() || rest < -1e-9 {
            return Err(Error::invalid_option("with", "has weights that add up to more than 1"));
        }
        let mut models = vec![self.clone()];
        let mut weights = vec![if rest < 1e-9 { 0.0 } else { rest }];
        for Blend { path, weight } in others {
            models.push(open(Origin::File(path.clone()), options, observer)?);
            weights.push(*weight);
        }
        Mixture::new(models, &weights).map(AnyModel::Mixture)
    }

    /// The model's probabilities. The method in `options` applies to counts, in a mixture too.
    /// Other models have their own probabilities, and take only a lower order.
    pub fn language_model(&self, options: &SmoothingOptions) -> Result<AnyLanguageModel> {
        AnyLanguageModel::new(self, options)
    }
}

/// What a model has, and the refusal of jobs that need more. `job` names the job in the error.
impl AnyModel {
    /// The model of counts, if it is one.
    pub fn as_counts(&self) -> Option<&Model> {
        match self {
            AnyModel::Counts(model) => Some(model),
            _ => None,
        }
    }

    /// The model of counts that `job` needs.
    pub fn counts(&self, job: &str) -> Result<&Model> {
        self.as_counts().ok_or_else(|| Error::NeedsCounts {
            path: self.path().into(),
            kind: self.kind(),
            job: job.into(),
        })
    }

    /// Refuses `job` if [`Lexicon::word`] has no text to give, as in a KenLM file built without it.
    pub fn require_words(&self, job: &str) -> Result<()> {
        match self {
            AnyModel::KenLm(model) if !model.has_word_text() => {
                Err(Error::NeedsWords { path: model.path().into(), job: job.into() })
            }
            _ => Ok(()),
        }
    }

    /// The model in a form that leads from a context to its continuations, as sampling
    /// needs. A KenLM trie is read into memory, and its words get new ids. Any other model is
    /// returned as it is.
    pub fn forward(&self, observer: &dyn Observer) -> Result<AnyModel> {
        match self {
            AnyModel::KenLm(model) if model.is_trie() => {
                self.to_stored("listing the tokens", observer).map(AnyModel::Stored)
            }
            _ => Ok(self.clone()),
        }
    }

    /// The stored probabilities that `job` needs. Unless the model is of that kind, they are made
    /// in memory, as by [`store`].
    pub fn to_stored(&self, job: &str, observer: &dyn Observer) -> Result<StoredModel> {
        self.to_stored_within(job, &Resources::new(None, None, None, observer))
    }

    pub(crate) fn to_stored_within(
        &self,
        job: &str,
        resources: &Resources<'_>,
    ) -> Result<StoredModel> {
        match self {
            AnyModel::Stored(model) => Ok(model.clone()),
            AnyModel::KenLm(model) => {
                let file = import_into_memory(&mut model.listing(job)?, model.path(), resources)?;
                Ok(StoredModel::try_from(file)?.with_rules(model.text_rules().clone()))
            }
            _ => {
                let mut image = Cursor::new(Vec::new());
                store(self, &mut image, &StoreOptions::default(), resources.observer)?;
                ModelFile::from_named_bytes(self.path(), image.into_inner())?.try_into()
            }
        }
    }
}

/// What a model says about itself. A mixture has its first part's path, and the sum of the sizes.
impl AnyModel {
    /// What it was opened from.
    pub fn kind(&self) -> Kind {
        match self {
            AnyModel::Counts(_) => Kind::Counts,
            AnyModel::Stored(model) if model.arpa().is_some() => Kind::Arpa,
            AnyModel::Stored(_) => Kind::Stored,
            AnyModel::KenLm(model) if model.is_trie() => Kind::KenLmTrie,
            AnyModel::KenLm(_) => Kind::KenLmProbing,
            AnyModel::Mixture(_) => Kind::Mixture,
        }
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        match self {
            AnyModel::Counts(model) => model.path(),
            AnyModel::Stored(model) => model.file().path(),
            AnyModel::KenLm(model) => model.path(),
            AnyModel::Mixture(mixture) => mixture.parts()[0].path(),
        }
    }

    /// The longest n-gram.
    pub fn order(&self) -> Order {
        match self {
            AnyModel::Counts(model) => model.order(),
            AnyModel::Stored(model) => model.order(),
            AnyModel::KenLm(model) => model.order(),
            AnyModel::Mixture(mixture) => mixture.order(),
        }
    }

    /// The number of n-grams of each order. It is empty for a mixture, whose parts share n-grams in a
    /// number that only [storing](store) it finds.
    pub fn ngrams(&self) -> Vec<u64> {
        match self {
            AnyModel::Counts(model) => model.ngrams(),
            AnyModel::Stored(model) => model.ngrams().to_vec(),
            AnyModel::KenLm(model) => model.ngrams().to_vec(),
            AnyModel::Mixture(_) => Vec::new(),
        }
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        match self {
            AnyModel::Counts(model) => model.bytes(),
            AnyModel::Stored(model) => model.arpa().map_or(model.file().bytes(), |arpa| arpa.bytes),
            AnyModel::KenLm(model) => model.bytes().len() as u64,
            AnyModel::Mixture(mixture) => mixture.parts().iter().map(AnyModel::bytes).sum(),
        }
    }

    /// A hash of the content: the same each time that a file is opened, and another if it has been
    /// rebuilt from other text.
    pub fn identity(&self) -> u64 {
        match self {
            AnyModel::Counts(model) => model.identity(),
            AnyModel::Stored(model) => model.file().identity(),
            AnyModel::KenLm(model) => model.identity(),
            AnyModel::Mixture(mixture) => {
                let parts = mixture.parts().iter().zip(mixture.weights());
                parts.fold(0, |hash: u64, (part, weight)| {
                    (hash ^ part.identity()).wrapping_mul(weight.to_bits() | 1).rotate_left(29)
                })
            }
        }
    }

    /// What a user should be told about the file once, such as that it has no unknown word.
    pub fn notes(&self) -> Vec<String> {
        match self {
            AnyModel::Stored(model) => {
                model.arpa().map(|arpa| arpa.notes.clone()).unwrap_or_default()
            }
            AnyModel::Mixture(mixture) => {
                let of_parts = mixture.parts().iter().flat_map(AnyModel::notes);
                of_parts
                    .chain(mixture.note_on_case(|_| None))
                    .chain(mixture.note_on_tokens())
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Compares every byte with the checksums. An ARPA file was checked as it was read, and a KenLM
    /// binary is refused, since it has none.
    pub fn verify_with(&self, observer: &dyn Observer) -> Result<()> {
        match self {
            AnyModel::Counts(model) => Ok(model.verify_with(observer)?),
            AnyModel::Stored(model) => Ok(model.file().verify_with(observer)?),
            AnyModel::KenLm(_) => {
                Err(Error::NoChecksums { path: self.path().into(), kind: self.kind() })
            }
            AnyModel::Mixture(mixture) => {
                mixture.parts().iter().try_for_each(|part| part.verify_with(observer))
            }
        }
    }
}

impl From<Model> for AnyModel {
    fn from(model: Model) -> AnyModel {
        AnyModel::Counts(model)
    }
}

impl From<&Model> for AnyModel {
    fn from(model: &Model) -> AnyModel {
        AnyModel::Counts(model.clone())
    }
}

impl From<&AnyModel> for AnyModel {
    fn from(model: &AnyModel) -> AnyModel {
        model.clone()
    }
}

impl From<Mixture> for AnyModel {
    fn from(mixture: Mixture) -> AnyModel {
        AnyModel::Mixture(mixture)
    }
}

impl Lexicon for AnyModel {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        with_model!(self, |model| model.text_rules())
    }

    #[inline]
    fn check(&self) -> std::result::Result<(), ngram_core::Error> {
        with_model!(self, |model| Lexicon::check(model))
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        with_model!(self, |model| model.words())
    }

    #[inline(always)]
    fn extra_words(&self) -> u32 {
        with_model!(self, |model| model.extra_words())
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        with_model!(self, |model| model.id(word))
    }

    #[inline]
    fn word(&self, id: WordId) -> &str {
        with_model!(self, |model| model.word(id))
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        match self {
            AnyModel::Counts(model) => {
                AnyLookup::Own(WordLookup::new(model.vocabulary(), on_unknown))
            }
            AnyModel::Stored(model) => {
                AnyLookup::Own(WordLookup::new(model.file().vocabulary(), on_unknown))
            }
            AnyModel::KenLm(model) => AnyLookup::KenLm(model.lookup(on_unknown)),
            AnyModel::Mixture(mixture) => AnyLookup::Mixture(mixture.lookup(on_unknown)),
        }
    }
}

enum AnyLookup<O, K, M> {
    Own(O),
    KenLm(K),
    Mixture(M),
}

impl<O: Lookup, K: Lookup, M: Lookup> AnyLookup<O, K, M> {
    /// Out of line, so that the tokenizer's loop is as small as with ngramkit's own files alone.
    #[inline(never)]
    fn push_other(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        match self {
            AnyLookup::Own(lookup) => lookup.push(token, ids),
            AnyLookup::KenLm(lookup) => lookup.push(token, ids),
            AnyLookup::Mixture(lookup) => lookup.push(token, ids),
        }
    }
}

impl<O: Lookup, K: Lookup, M: Lookup> Lookup for AnyLookup<O, K, M> {
    #[inline(always)]
    fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        match self {
            AnyLookup::Own(lookup) => lookup.push(token, ids),
            _ => self.push_other(token, ids),
        }
    }

    #[inline]
    fn flush(&mut self, ids: &mut [WordId]) {
        match self {
            AnyLookup::Own(lookup) => lookup.flush(ids),
            AnyLookup::KenLm(lookup) => lookup.flush(ids),
            AnyLookup::Mixture(lookup) => lookup.flush(ids),
        }
    }
}
