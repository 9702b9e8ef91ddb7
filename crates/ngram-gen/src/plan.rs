//! Options checked against a model, in the form that sampling uses.

use std::sync::Arc;

use ngram_backoff::{AnyLanguageModel, AnyModel};
use ngram_core::text::option_name::option;
use ngram_core::text::{TextRules, Tokenizer, Tokens, Unit};
use ngram_core::{LanguageModel, Lexicon, Model, Order, Smoothing, WordId};

use crate::avoid::AvoidedPhrases;
use crate::cache::{Cache, digest};
use crate::copying::TokenWordsCache;
use crate::limits::{Limits, PhraseTokens};
use crate::lockstep::DecodedLevels;
use crate::sentence_form::SentenceForm;
use crate::shape::Shape;
use crate::{Detail, Error, Options};

#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) model: AnyLanguageModel,
    /// The model again, if it is one model of counts.
    pub(crate) counts: Option<Model>,
    /// The counts behind the model: its own, those of a blend's parts, or none.
    pub(crate) corpora: Vec<Model>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) options: Options,
    pub(crate) text_rules: TextRules,
    /// The longest n-gram drawn from.
    pub(crate) order: Order,
    /// The longest n-gram looked up. It exceeds `order` if detecting copies needs longer ones.
    pub(crate) followed_order: Order,
    pub(crate) shape: Shape,
    pub(crate) limits: Limits,
    pub(crate) max_copy: Option<usize>,
    /// The tokens of `include` and of `ends_with`; empty if not given.
    pub(crate) included: Vec<WordId>,
    pub(crate) ending: Vec<WordId>,
    pub(crate) avoided: Option<Arc<AvoidedPhrases>>,
    /// Samples must not copy the `corpora`.
    pub(crate) wants_new_text: bool,
    /// An unseen context ends a sample, instead of falling back to a shorter one.
    pub(crate) needs_full_context: bool,
    pub(crate) detail: Detail,
    pub(crate) digests: Digests,
}

/// What is kept between calls. It serves one model, with any options.
pub(crate) struct Caches {
    pub(crate) distributions: Cache,
    pub(crate) levels: DecodedLevels,
    pub(crate) token_words: TokenWordsCache,
    pub(crate) sentence_form: SentenceForm,
}

/// The options that cached values depend on, for their keys.
#[derive(Clone, Copy)]
pub(crate) struct Digests {
    /// The smoothing method, its parameters and the order.
    pub(crate) smoothing: u64,
    /// Those and the temperature.
    pub(crate) tempered: u64,
    /// Those and top-k, top-p and `max_copy`.
    pub(crate) shaped: u64,
}

impl Caches {
    pub(crate) fn new(model: &AnyModel) -> Caches {
        Caches {
            distributions: Cache::new(
                model.words() as usize + model.extra_words() as usize,
                model.as_counts().map_or(0, |counts| counts.bytes() as usize),
            ),
            levels: DecodedLevels::new(model.order()),
            token_words: TokenWordsCache::new(model.words()),
            sentence_form: SentenceForm::default(),
        }
    }
}

impl Plan {
    pub(crate) fn new(
        source: &AnyModel,
        caches: Arc<Caches>,
        options: &Options,
    ) -> Result<Plan, Error> {
        for part in parts_of(source) {
            part.require_words("generating")?;
        }
        let model = source.language_model(&options.smoothing_options())?;
        let counts = source.as_counts().cloned();
        let corpora: Vec<Model> =
            parts_of(source).iter().filter_map(AnyModel::as_counts).cloned().collect();
        let text_rules = model.text_rules().clone();
        let order = model.order();
        let shape = Shape::new(options)?;
        let wants_plain_draw = options.allow_copies
            || options.smoothing.is_some()
            || options.max_copy.is_some()
            || shape.is_greedy();
        let wants_new_text = !wants_plain_draw && !corpora.is_empty();
        let followed_order = match options.max_copy {
            Some(max_copy) => barred_length(counts.as_ref(), max_copy)?.max(order),
            None if wants_new_text => source.order(),
            None => order,
        };
        let tokens_of = |name, phrase: &Option<String>| match phrase {
            Some(phrase) => phrase_tokens(&model, &corpora, name, phrase),
            None => Ok(Vec::new()),
        };
        let included = tokens_of("include", &options.include)?;
        let ending = tokens_of("ends_with", &options.ends_with)?;
        let phrases =
            PhraseTokens { include: included.len() as u64, ends_with: ending.len() as u64 };
        let keeps_version_1_text =
            !wants_new_text && counts.as_ref().is_some_and(|model| model.format_version() == 1);
        Ok(Plan {
            limits: Limits::new(
                options,
                phrases,
                text_rules.unit == Unit::Document,
                keeps_version_1_text,
            )?,
            avoided: AvoidedPhrases::new(options, &text_rules)?.map(Arc::new),
            needs_full_context: options.smoothing == Some(Smoothing::None),
            max_copy: options.max_copy,
            detail: options.detail,
            digests: Digests::new(options, order, shape),
            options: options.clone(),
            model,
            counts,
            corpora,
            caches,
            text_rules,
            order,
            followed_order,
            shape,
            included,
            ending,
            wants_new_text,
        })
    }

    /// The plan for up to `max_tokens` drawn at `order` with this one's smoothing and shape, and
    /// with no limit on the text.
    pub(crate) fn unconstrained(&self, order: Order, max_tokens: u64) -> Plan {
        Plan {
            order,
            limits: Limits::up_to(max_tokens),
            included: Vec::new(),
            ending: Vec::new(),
            avoided: None,
            wants_new_text: false,
            detail: Detail::Text,
            ..self.clone()
        }
    }

    /// The corpora that samples must not copy.
    #[inline(always)]
    pub(crate) fn uncopied_corpora(&self) -> &[Model] {
        if self.wants_new_text { &self.corpora } else { &[] }
    }

    /// As [`Lexicon::word`], by the shortest way, since every token is spelled.
    #[inline(always)]
    pub(crate) fn word(&self, id: WordId) -> &str {
        match &self.counts {
            Some(counts) => counts.vocabulary().word(id),
            None => self.model.word(id),
        }
    }

    /// The id in `corpus` of this model's token `id`.
    #[inline]
    pub(crate) fn id_in(&self, corpus: &Model, id: WordId) -> WordId {
        if self.counts.is_some() { id } else { translate(id, &self.model, corpus) }
    }

    /// Whether every sample holds some phrase, and so opens with a forced prefix.
    #[inline]
    pub(crate) fn has_phrase(&self) -> bool {
        !self.included.is_empty() || !self.ending.is_empty()
    }

    #[inline(always)]
    pub(crate) fn is_of_documents(&self) -> bool {
        self.text_rules.unit == Unit::Document
    }

    /// Whether tokens are words, and not characters or subwords.
    pub(crate) fn is_of_words(&self) -> bool {
        self.text_rules.tokens != Tokens::Chars && !self.text_rules.has_subwords()
    }

    /// Fails if a model's file is damaged or was overwritten. Nothing drawn is released before this
    /// has passed.
    pub(crate) fn check_model(&self) -> Result<(), Error> {
        Ok(self.model.check()?)
    }

    /// The error for a sample that could not be made.
    pub(crate) fn unmet(&self, prompt: &str) -> Error {
        if let Err(damage) = self.check_model() {
            return damage;
        }
        let remedy = if self.avoided.as_ref().is_some_and(|avoided| avoided.are_in(prompt)) {
            "the prompt itself holds an avoided phrase, so change one or the other"
        } else if self.options.max_chars.is_some() && self.is_of_documents() {
            "a whole document must fit, so limit the tokens of this model's samples instead"
        } else {
            "loosen a limit, or use a model of more text"
        };
        self.options.unmet(prompt, remedy)
    }
}

impl Digests {
    fn new(options: &Options, order: Order, shape: Shape) -> Digests {
        let bits = |number: &f64| number.to_bits();
        let weights: Vec<u64> = options.weights.iter().flatten().map(bits).collect();
        let parameters = [options.k, options.alpha].map(|number| number.as_ref().map(bits));
        let method = options.smoothing.unwrap_or_default();
        let smoothing = digest((method, order, weights, parameters));
        let tempered = digest((smoothing, shape.power.to_bits()));
        let shaped = digest((smoothing, shape.bits(), options.max_copy));
        Digests { smoothing, tempered, shaped }
    }
}

/// The id in `to` of the token that `from` calls `id`.
pub(crate) fn translate(id: WordId, from: &impl Lexicon, to: &impl Lexicon) -> WordId {
    match id {
        WordId::END => WordId::END,
        _ if id == from.start() => to.start(),
        _ => to.id(from.word(id)),
    }
}

/// The parts of a mixture, or any other model alone.
fn parts_of(model: &AnyModel) -> &[AnyModel] {
    match model {
        AnyModel::Mixture(mixture) => mixture.parts(),
        _ => std::slice::from_ref(model),
    }
}

/// The length of the n-grams that `max_copy` bars.
fn barred_length(model: Option<&Model>, max_copy: usize) -> Result<Order, Error> {
    let unsupported = |reason: String| Error::Unsupported { name: "max_copy", reason };
    if max_copy == 0 {
        return Err(Error::out_of_range("max_copy", "1 or more: every word is from the corpus"));
    }
    let Some(model) = model else {
        return Err(unsupported("needs one model of counts, built from text".into()));
    };
    if !model.settings().is_complete() {
        return Err(unsupported(format!(
            "needs every n-gram of the corpus, and this model was built with {}, {} or {}: build \
             one without them",
            option("prune"),
            option("max_vocab"),
            option("vocab")
        )));
    }
    let order = model.order();
    Order::new(max_copy.saturating_add(1)).filter(|&length| length <= order).ok_or_else(|| {
        let remedy = "lower it, or build a model of a higher order";
        Error::out_of_range("max_copy", format!("below the model's order, {order}: {remedy}"))
    })
}

/// The tokens of `phrase`, which the option `name` gave.
fn phrase_tokens(
    model: &AnyLanguageModel,
    corpora: &[Model],
    name: &'static str,
    phrase: &str,
) -> Result<Vec<WordId>, Error> {
    if corpora.is_empty() {
        let reason = "needs a model of counts, which tell what comes before a phrase".into();
        return Err(Error::Unsupported { name, reason });
    }
    let tokens = Tokenizer::new(model.text_rules()).split(phrase);
    if tokens.is_empty() {
        let requirement = format!("a phrase, and \"{phrase}\" has no tokens in this model");
        return Err(Error::out_of_range(name, requirement));
    }
    let was_seen = |word: &str| corpora.iter().any(|corpus| corpus.id(word) < corpus.unknown());
    if let Some(word) = tokens.iter().find(|word| !was_seen(word)) {
        model.check()?;
        return Err(Error::UnknownWord { name, word: word.clone() });
    }
    Ok(tokens.iter().map(|word| model.id(word)).collect())
}
