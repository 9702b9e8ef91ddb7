//! The decoder, and its calls for one clip and for many.

use std::ops::Range;

use ngram_core::raw::parallel;
use ngram_core::text::Tokens;
use ngram_core::{LanguageModel, Observer};

use crate::search::Search;
use crate::trie::Trie;
use crate::vocabulary::{Speller, known_words};
use crate::{Alphabet, Error, Logits, SearchOptions, Warning, WordOptions};

/// An alphabet, a language model, and an index of the model's words. Threads can share one.
pub struct Decoder<M> {
    alphabet: Alphabet,
    model: Option<M>,
    pub(crate) speller: Speller,
    pub(crate) known_words: Trie,
    pub(crate) is_lexicon: bool,
    warnings: Vec<Warning>,
}

/// A text that a clip may hold. `S` is the state of the language model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transcript<S> {
    /// The words, with a space between them.
    pub text: String,
    /// The words, with their times.
    pub words: Vec<Word>,
    /// The natural log of the text's probability by the logits, over the paths that were not pruned.
    pub acoustic_score: f64,
    /// That, and what the language model and the hotwords add. Transcripts are ranked by it.
    pub score: f64,
    /// The model's state after the last word, from which the next clip can go on.
    pub state: Option<S>,
}

/// A word of a [`Transcript`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// As the labels write it.
    pub text: String,
    /// From the first frame of its first label to just past the last frame of its last.
    pub frames: Range<usize>,
}

impl<M: LanguageModel> Decoder<M> {
    /// Indexes the words of `model`, in time and memory that grow with their number. Without a model,
    /// the search goes by the logits, the hotwords and the lexicon.
    pub fn new(alphabet: Alphabet, model: Option<M>, words: &WordOptions) -> Result<Self, Error> {
        let rules = model.as_ref().map(M::text_rules);
        if rules
            .is_some_and(|rules| rules.has_subwords() || rules.settings().tokens == Tokens::Chars)
        {
            return Err(Error::NotAWordModel);
        }
        let mut warnings = Vec::new();
        let mut meanings = alphabet.meanings().iter();
        if model.is_some() && !meanings.any(|label| label.breaks_before || label.breaks_after) {
            warnings.push(Warning::NoSeparator);
        }
        let tokens = rules.map(|rules| rules.settings().tokens);
        if matches!(tokens, Some(Tokens::Words | Tokens::WordPunct))
            && alphabet.characters().any(|character| character == '\'')
        {
            warnings.push(Warning::CutsAtApostrophes);
        }
        let speller =
            Speller::new(&alphabet, rules.is_some_and(|rules| rules.settings().lowercase));
        let known_words = known_words(&speller, model.as_ref(), words, &mut warnings);
        check(model.as_ref())?;
        let known_words = known_words?;
        Ok(Decoder { alphabet, model, speller, known_words, is_lexicon: words.lexicon, warnings })
    }

    /// The labels.
    #[inline]
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// The language model.
    #[inline]
    pub fn model(&self) -> Option<&M> {
        self.model.as_ref()
    }

    /// The ways in which the labels, the model and the unigrams do not suit each other.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// A warning for each word of `hotwords` that the labels cannot spell.
    pub fn hotword_warnings(&self, hotwords: &[String]) -> Vec<Warning> {
        let words = hotwords.iter().flat_map(|phrase| phrase.split_whitespace());
        let unspellable = words.filter(|word| self.speller.spell(word).is_none());
        unspellable.map(|word| Warning::UnspellableHotword(word.into())).collect()
    }

    /// The best text for a clip.
    pub fn decode(&self, logits: &impl Logits, options: &SearchOptions) -> Result<String, Error> {
        Ok(self.transcripts(logits, options, 1, None, &())?.swap_remove(0).text)
    }

    /// The best transcripts of a clip, best first: at least one, and up to `most`.
    ///
    /// `start` is the model's state before the clip, such as the [`Transcript::state`] of the clip
    /// before it.
    pub fn transcripts(
        &self,
        logits: &impl Logits,
        options: &SearchOptions,
        most: usize,
        start: Option<&M::State>,
        observer: &dyn Observer,
    ) -> Result<Vec<Transcript<M::State>>, Error> {
        let hotwords = self.prepare(options)?;
        self.search(logits, options, &hotwords, most, start, observer)
    }

    /// The [`transcripts`](Self::transcripts) of each of `clips`, on `threads` or on all cores.
    pub fn transcripts_of_each(
        &self,
        clips: &[impl Logits],
        options: &SearchOptions,
        most: usize,
        threads: Option<usize>,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<Transcript<M::State>>>, Error> {
        let hotwords = self.prepare(options)?;
        let mut all = Vec::with_capacity(clips.len());
        let search = |_: &mut (), (index, clip): (usize, &_)| {
            self.search(clip, options, &hotwords, most, None, observer).map_err(|error| match error
            {
                Error::Cancelled | Error::Model(_) => error,
                _ => Error::Clip { index, error: Box::new(error) },
            })
        };
        let mut workers = vec![(); parallel::thread_count(threads).min(clips.len())];
        parallel::ordered(clips.iter().enumerate(), &mut workers, clips.len(), search, |found| {
            all.push(found);
            Ok(())
        })?;
        Ok(all)
    }

    /// Checks `options`, and indexes their hotwords.
    fn prepare(&self, options: &SearchOptions) -> Result<Trie, Error> {
        options.check()?;
        self.speller.trie_by_length(&options.hotwords)
    }

    fn search(
        &self,
        logits: &impl Logits,
        options: &SearchOptions,
        hotwords: &Trie,
        most: usize,
        start: Option<&M::State>,
        observer: &dyn Observer,
    ) -> Result<Vec<Transcript<M::State>>, Error> {
        let prunes_history = options.prune_history || most <= 1;
        let search = Search::new(self, options, hotwords, start, prunes_history);
        let transcripts = search.run(logits, most.max(1), observer)?;
        check(self.model())?;
        Ok(transcripts)
    }
}

/// Fails if what has been read from the model's file was damaged or overwritten.
fn check(model: Option<&impl LanguageModel>) -> Result<(), Error> {
    Ok(model.map_or(Ok(()), |model| model.check())?)
}
