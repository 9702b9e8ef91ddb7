//! The probabilities of a model of any kind, as one [`LanguageModel`].

use std::fmt;
use std::sync::Arc;

use ngram_core::text::TextRules;
use ngram_core::{
    Estimator, LanguageModel, Lexicon, Lookup, Model, Order, Score, Scorer, Smoothing,
    SmoothingOptions, State, WordId,
};

use crate::error::{Error, Result};
use crate::mixture::{History, MixedModel, MixedScratch};
use crate::{
    AnyModel, KenLmModel, KenLmScratch, KenLmState, Mixture, StoredModel, StoredScratch,
    StoredState,
};

/// What [`AnyModel::language_model`] returns. It owns its model, and is cheap to clone.
#[derive(Clone)]
pub struct AnyLanguageModel {
    model: AnyModel,
    inner: Inner,
}

#[derive(Clone)]
enum Inner {
    Counts(Arc<OwnedEstimator>),
    Stored(StoredModel),
    KenLm(KenLmModel),
    Mixture(Arc<MixedModel>),
}

self_cell::self_cell!(
    struct OwnedEstimator {
        owner: Model,
        #[covariant]
        dependent: Estimator,
    }
);

/// Where a text stands in an [`AnyLanguageModel`]. It owns no memory, so its bytes can be copied.
///
/// Passing it to a model of another kind panics.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AnyState(InnerState);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum InnerState {
    Counts(State),
    Stored(StoredState),
    KenLm(KenLmState),
    Mixture(History),
}

/// Working memory for scoring with any [`AnyLanguageModel`]. Keep one for each thread.
#[derive(Default)]
pub struct AnyScratch {
    counts: Scorer,
    stored: StoredScratch,
    kenlm: KenLmScratch,
    mixture: MixedScratch,
}

/// Runs `$body` with `$model` as the inner model, and `$wrap` as the maker of its [`InnerState`]. In
/// the second form, `$state` is its own kind of state too.
macro_rules! with_inner {
    ($any:expr, |$model:ident, $wrap:pat_param| $body:expr) => {
        match &$any.inner {
            Inner::Counts(cell) => with_inner!(@run cell.borrow_dependent(), Counts, $model, $wrap, $body),
            Inner::Stored(inner) => with_inner!(@run inner, Stored, $model, $wrap, $body),
            Inner::KenLm(inner) => with_inner!(@run inner, KenLm, $model, $wrap, $body),
            Inner::Mixture(inner) => with_inner!(@run &**inner, Mixture, $model, $wrap, $body),
        }
    };
    ($any:expr, $any_state:expr, |$model:ident, $state:ident, $wrap:pat_param| $body:expr) => {
        match (&$any.inner, &$any_state.0) {
            (Inner::Counts(cell), InnerState::Counts($state)) => {
                with_inner!(@run cell.borrow_dependent(), Counts, $model, $wrap, $body)
            }
            (Inner::Stored(inner), InnerState::Stored($state)) => {
                with_inner!(@run inner, Stored, $model, $wrap, $body)
            }
            (Inner::KenLm(inner), InnerState::KenLm($state)) => {
                with_inner!(@run inner, KenLm, $model, $wrap, $body)
            }
            (Inner::Mixture(inner), InnerState::Mixture($state)) => {
                with_inner!(@run &**inner, Mixture, $model, $wrap, $body)
            }
            _ => panic!("the state is of another model"),
        }
    };
    (@run $inner:expr, $variant:ident, $model:ident, $wrap:pat_param, $body:expr) => {{
        let $model = $inner;
        let $wrap = InnerState::$variant;
        $body
    }};
}

impl AnyLanguageModel {
    pub(crate) fn new(model: &AnyModel, options: &SmoothingOptions) -> Result<AnyLanguageModel> {
        let order = match options.order {
            Some(asked) if asked > model.order() => {
                return Err(ngram_core::Error::OrderTooHigh { asked, order: model.order() }.into());
            }
            asked => asked.unwrap_or(model.order()),
        };
        let has_counts = |model: &AnyModel| model.as_counts().is_some();
        let is_smoothed = match model {
            AnyModel::Mixture(mixture) => mixture.parts().iter().any(has_counts),
            _ => has_counts(model),
        };
        if !is_smoothed {
            refuse_smoothing(model, options)?;
        }
        let inner = match model {
            AnyModel::Counts(counts) => {
                let cell = OwnedEstimator::try_new(counts.clone(), |counts| {
                    Estimator::with_options(counts, options)
                });
                Inner::Counts(Arc::new(cell?))
            }
            AnyModel::Stored(stored) => Inner::Stored(stored.up_to(order)),
            AnyModel::KenLm(kenlm) => Inner::KenLm(kenlm.up_to(order)),
            AnyModel::Mixture(mixture) => {
                let part_model = |part: &AnyModel| {
                    let mut options = if has_counts(part) {
                        options.clone()
                    } else {
                        SmoothingOptions::default()
                    };
                    options.order = Some(order.min(part.order()));
                    part.language_model(&options)
                };
                let parts = mixture.parts().iter().map(part_model).collect::<Result<_>>()?;
                Inner::Mixture(Arc::new(MixedModel { mixture: mixture.clone(), parts, order }))
            }
        };
        Ok(AnyLanguageModel { model: model.clone(), inner })
    }

    /// The model that it was made from.
    #[inline]
    pub fn model(&self) -> &AnyModel {
        &self.model
    }

    /// That model, if it is a mixture.
    pub fn mixture(&self) -> Option<&Mixture> {
        self.mixed().map(|mixed| &mixed.mixture)
    }

    /// The language model of each of a mixture's parts; empty for any other model.
    pub fn parts(&self) -> &[AnyLanguageModel] {
        self.mixed().map_or(&[], |mixed| &mixed.parts)
    }

    pub(crate) fn mixed(&self) -> Option<&MixedModel> {
        match &self.inner {
            Inner::Mixture(mixed) => Some(mixed),
            _ => None,
        }
    }
}

/// Each interface has one of two methods as its default, so those stand for a model's own.
fn refuse_smoothing(model: &AnyModel, options: &SmoothingOptions) -> Result<()> {
    let given = [
        ("smoothing", !matches!(options.smoothing, Smoothing::Fallback | Smoothing::KneserNey)),
        ("weights", options.weights.is_some()),
        ("k", options.k.is_some()),
        ("alpha", options.alpha.is_some()),
        ("vocab_size", options.vocab_size.is_some()),
    ];
    match given.into_iter().find(|&(_, is_given)| is_given) {
        Some((name, _)) => Err(Error::NeedsCounts {
            path: model.path().into(),
            kind: model.kind(),
            job: ngram_core::text::option_name::option(name),
        }),
        None => Ok(()),
    }
}

impl Lexicon for AnyLanguageModel {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        self.model.text_rules()
    }

    #[inline]
    fn check(&self) -> std::result::Result<(), ngram_core::Error> {
        self.model.check()
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.model.words()
    }

    #[inline(always)]
    fn extra_words(&self) -> u32 {
        self.model.extra_words()
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        self.model.id(word)
    }

    #[inline]
    fn word(&self, id: WordId) -> &str {
        self.model.word(id)
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        self.model.lookup(on_unknown)
    }
}

impl LanguageModel for AnyLanguageModel {
    type State = AnyState;
    type Scratch = AnyScratch;

    #[inline]
    fn order(&self) -> Order {
        with_inner!(self, |model, _| LanguageModel::order(model))
    }

    fn empty(&self) -> AnyState {
        with_inner!(self, |model, wrap| AnyState(wrap(model.empty())))
    }

    #[inline]
    fn step(&self, state: &AnyState, word: WordId) -> (Score, AnyState) {
        with_inner!(self, state, |model, state, wrap| {
            let (score, next) = model.step(state, word);
            (score, AnyState(wrap(next)))
        })
    }

    #[inline]
    fn step_with(
        &self,
        scratch: &mut AnyScratch,
        state: &AnyState,
        word: WordId,
    ) -> (Score, AnyState) {
        let (Inner::Counts(cell), InnerState::Counts(state)) = (&self.inner, &state.0) else {
            return self.step(state, word);
        };
        let (score, next) = cell.borrow_dependent().step_with(&mut scratch.counts, state, word);
        (score, AnyState(InnerState::Counts(next)))
    }

    fn score_of_start(&self, state: &AnyState) -> Score {
        with_inner!(self, state, |model, state, _| model.score_of_start(state))
    }

    fn state_after(&self, ids: &[WordId]) -> AnyState {
        with_inner!(self, |model, wrap| AnyState(wrap(model.state_after(ids))))
    }

    fn distribution(&self, state: &AnyState, out: &mut Vec<(WordId, f64)>) {
        with_inner!(self, state, |model, state, _| model.distribution(state, out))
    }

    #[inline]
    fn score_each(
        &self,
        scratch: &mut AnyScratch,
        ids: &[WordId],
        each: impl FnMut(WordId, Score),
    ) {
        match &self.inner {
            Inner::Counts(cell) => {
                cell.borrow_dependent().score_each(&mut scratch.counts, ids, each)
            }
            Inner::Stored(model) => model.score_each(&mut scratch.stored, ids, each),
            Inner::KenLm(model) => model.score_each(&mut scratch.kenlm, ids, each),
            Inner::Mixture(model) => model.score_each(&mut scratch.mixture, ids, each),
        }
    }

    fn gives_probabilities(&self) -> bool {
        with_inner!(self, |model, _| model.gives_probabilities())
    }

    #[inline]
    fn estimator(&self) -> Option<&Estimator<'_>> {
        match &self.inner {
            Inner::Counts(cell) => Some(cell.borrow_dependent()),
            _ => None,
        }
    }
}

impl fmt::Debug for AnyLanguageModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("AnyLanguageModel").field(&self.model).finish()
    }
}
