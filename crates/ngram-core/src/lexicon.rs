//! How a model turns text into word ids, and ids back into words.

use ngram_text::{TextRules, Token, Tokenizer};

use crate::raw::{WordLookup, listed_spelling};
use crate::{Error, Model, WordId};

/// The words of a model, and the rules by which its text is cut into them.
///
/// Every kind of model numbers its tokens alike: the end marker is [`WordId::END`], which is 0, the
/// words are 1 to [`words`](Self::words), and then come the unknown word and the start marker.
/// Any [`extra_words`](Self::extra_words) follow that.
pub trait Lexicon: Send + Sync {
    /// How text becomes tokens and units.
    fn text_rules(&self) -> &TextRules;

    /// Whether all that has been read from the model so far is what was written. Reads never fail,
    /// so call this after a job, before its result is used. It takes some tens of nanoseconds.
    fn check(&self) -> Result<(), Error>;

    /// The number of words, without the markers and the unknown word.
    fn words(&self) -> u32;

    /// The number of words whose ids follow the start marker's: those added to a model that has its
    /// numbering already, such as the words of a fixed vocabulary that the corpus lacks.
    #[inline(always)]
    fn extra_words(&self) -> u32 {
        0
    }

    /// The id of `word`, or [`unknown`](Self::unknown).
    fn id(&self, word: &str) -> WordId;

    /// As [`id`](Self::id), for a token from a tokenizer. A word that is too long for our own models
    /// is found whole in one that lists it so.
    #[inline]
    fn id_of_token(&self, token: Token<'_>) -> WordId {
        self.id(listed_spelling(token, |word| self.id(word) != self.unknown()))
    }

    /// As [`id`](Self::id), but `<s>`, `</s>` and `<unk>` mean what they do in an ARPA file.
    #[inline]
    fn id_or_marker(&self, word: &str) -> WordId {
        match word {
            "<s>" => self.start(),
            "</s>" => WordId::END,
            // A model of tokenizer version 1 may have `<unk>` as a word.
            _ => self.id(word),
        }
    }

    /// The text of a word; empty for a marker or the unknown word.
    fn word(&self, id: WordId) -> &str;

    /// Finds the ids of many tokens, and passes each that the model lacks to `on_unknown`, in order.
    /// A model overrides this to overlap its cache misses.
    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        OneAtATime { lexicon: self, on_unknown }
    }

    /// A tokenizer that cuts text as the corpus was cut.
    fn tokenizer(&self) -> Tokenizer {
        Tokenizer::new(self.text_rules())
    }

    /// The id that stands for every word that the model lacks.
    #[inline(always)]
    fn unknown(&self) -> WordId {
        WordId(self.words() + 1)
    }

    /// The start marker.
    #[inline(always)]
    fn start(&self) -> WordId {
        WordId(self.words() + 2)
    }

    /// Whether `id` is a word, not a marker or the unknown word.
    #[inline(always)]
    fn is_word(&self, id: WordId) -> bool {
        id.0.wrapping_sub(1) < self.words()
            || id.0.wrapping_sub(self.start().0 + 1) < self.extra_words()
    }

    /// Every id that can be predicted, in order: all but the start marker.
    fn predicted_ids(&self) -> impl Iterator<Item = WordId> {
        let start = self.start().0;
        (0..start).chain(start + 1..start + 1 + self.extra_words()).map(WordId)
    }
}

/// Appends the ids of tokens to a list, which is right only after [`Lookup::flush`]. Until then the
/// caller may append to it, and do nothing else with it.
pub trait Lookup {
    /// Appends a place for the id of `token` to `ids`.
    fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>);

    /// Fills in the ids of all tokens pushed.
    fn flush(&mut self, ids: &mut [WordId]);
}

struct OneAtATime<'a, L: ?Sized, F> {
    lexicon: &'a L,
    on_unknown: F,
}

impl<L: Lexicon + ?Sized, F: FnMut(&str)> Lookup for OneAtATime<'_, L, F> {
    #[inline]
    fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        let id = self.lexicon.id_of_token(token);
        if id == self.lexicon.unknown() {
            (self.on_unknown)(token.as_str());
        }
        ids.push(id);
    }

    fn flush(&mut self, _: &mut [WordId]) {}
}

impl<F: FnMut(&str)> Lookup for WordLookup<'_, F> {
    #[inline(always)]
    fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        WordLookup::push(self, token, ids);
    }

    #[inline(always)]
    fn flush(&mut self, ids: &mut [WordId]) {
        WordLookup::flush(self, ids);
    }
}

impl Lexicon for Model {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        &self.settings().text
    }

    #[inline]
    fn check(&self) -> Result<(), Error> {
        Model::check(self)
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.vocabulary().words()
    }

    #[inline(always)]
    fn extra_words(&self) -> u32 {
        self.vocabulary().unseen_words()
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        self.vocabulary().id(word)
    }

    #[inline(always)]
    fn word(&self, id: WordId) -> &str {
        self.vocabulary().word(id)
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        WordLookup::new(self.vocabulary(), on_unknown)
    }
}
