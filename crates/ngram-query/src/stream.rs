//! A text as passages of ids that threads work on independently.
//!
//! A unit may run over many chunks. Each thread tokenises its chunk, takes the last few ids of the
//! text so far from the thread before it, and at once hands its own to the thread after it. So only
//! that exchange is serial, and the passages are the same for any number of threads.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;

use ngram_core::raw::WordLookup;
use ngram_core::text::{Token, TokenSink, Tokenizer};
use ngram_core::{Estimator, LanguageModel, Model, Score, Scorer, Vocabulary, WordId};
use ngram_input::{Chunk, ReadOptions, Reader, Source};

use crate::{Error, Run};

/// Room for the words of a chunk. A list that grew to this would touch fresh pages at each size.
const USUAL_IDS: usize = 1 << 17;

/// A text, and how to read it. The model's own tokenizer cuts it.
pub struct Input {
    /// Files, folders, standard input or strings.
    pub sources: Vec<Source>,
    /// The encoding, format and filters.
    pub options: ReadOptions,
}

impl Input {
    /// One file or folder, read with the default options.
    pub fn file(path: impl Into<PathBuf>) -> Input {
        Input { sources: vec![Source::Path(path.into())], options: ReadOptions::default() }
    }

    /// One document.
    pub fn text(text: impl Into<String>) -> Input {
        let texts = Source::Texts(Box::new(std::iter::once(Ok(text.into()))));
        Input { sources: vec![texts], options: ReadOptions::default() }
    }
}

/// A stretch of the text.
pub(crate) struct Passage {
    /// Each unit has its markers. The first `carried` ids belong to earlier passages: they are the
    /// open unit's last, as many as a context can hold.
    pub(crate) ids: Vec<WordId>,
    pub(crate) carried: usize,
    /// The text of the unknown words among the passage's own ids, each ended by a line feed, which
    /// is in no token.
    unknown_words: String,
}

impl Passage {
    fn read(model: &Model, tokenizer: &mut Tokenizer, chunk: &Chunk) -> Result<Passage, Error> {
        let (vocabulary, mut unknown_words) = (model.vocabulary(), String::new());
        let ids = {
            let lookup =
                WordLookup::new(vocabulary, |word: &str| unknown_words.extend([word, "\n"]));
            let mut sink = PassageSink {
                lookup,
                start: vocabulary.start(),
                ids: Vec::with_capacity(USUAL_IDS),
                is_between_units: false,
            };
            chunk.tokenize(tokenizer, &mut sink)?;
            sink.lookup.flush(&mut sink.ids);
            sink.ids
        };
        Ok(Passage { ids, carried: 0, unknown_words })
    }

    /// The ids that are not carried over.
    pub(crate) fn own(&self) -> &[WordId] {
        &self.ids[self.carried..]
    }

    /// Scores the passage, and passes its own ids to `each`.
    #[inline(always)]
    pub(crate) fn score(
        &self,
        scorer: &mut Scorer,
        estimator: &Estimator<'_>,
        mut each: impl FnMut(WordId, Score),
    ) {
        let mut carried = self.carried;
        estimator.score_each(
            scorer,
            &self.ids,
            #[inline(always)]
            |id, score| match carried {
                0 => each(id, score),
                _ => carried -= 1,
            },
        );
    }

    /// Each of the passage's own ids with its text, which is empty for a marker.
    pub(crate) fn tokens<'a>(
        &'a self,
        vocabulary: &'a Vocabulary,
    ) -> impl Iterator<Item = (WordId, &'a str)> {
        let mut unknown_words = self.unknown_words.split('\n');
        self.own().iter().map(
            #[inline(always)]
            move |&id| {
                let is_unknown = id == vocabulary.unknown();
                (
                    id,
                    if is_unknown {
                        unknown_words.next().unwrap_or("")
                    } else {
                        vocabulary.word(id)
                    },
                )
            },
        )
    }

    /// Puts `tail`, the end of the unit that the text so far leaves open, before the ids.
    fn follow(&mut self, tail: &[WordId], start: WordId) {
        match self.ids.first() {
            _ if !tail.is_empty() => drop(self.ids.splice(..0, tail.iter().copied())),
            Some(&WordId::END) => drop(self.ids.remove(0)),
            Some(_) => self.ids.insert(0, start),
            None => {}
        }
        self.carried = tail.len();
    }

    /// Up to `most` ids of the unit that is left open; none if there is no such unit.
    fn tail(&self, most: usize) -> Vec<WordId> {
        let last = &self.ids[self.ids.len().saturating_sub(most)..];
        last.rsplit(|&id| id == WordId::END).next().unwrap_or_default().to_vec()
    }
}

struct PassageSink<'a, F> {
    lookup: WordLookup<'a, F>,
    start: WordId,
    ids: Vec<WordId>,
    /// False at first: whether a unit is open is not known until [`Passage::follow`].
    is_between_units: bool,
}

impl<F: FnMut(&str)> TokenSink for PassageSink<'_, F> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        if self.is_between_units {
            self.is_between_units = false;
            self.ids.push(self.start);
        }
        self.lookup.push(token, &mut self.ids);
    }

    fn end_unit(&mut self) {
        if !self.is_between_units {
            self.is_between_units = true;
            self.ids.push(WordId::END);
        }
    }
}

/// Runs `work` on each passage of `input`, on all threads, and consumes the results in order. The
/// work is to score with `estimator`.
pub(crate) fn stream<R: Send>(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
    work: impl Fn(&mut Scorer, Passage) -> R + Sync,
    consume: impl FnMut(R) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (model, settings) = (estimator.model(), estimator.model().settings().text.settings());
    let mut reader = Reader::new(input.sources, &input.options, settings)?;
    run.observer.started(reader.total_bytes());
    reader.read_ahead()?;
    // After a look ahead, a short text is known to be one chunk, which needs no thread.
    let mut reader = reader.peekable();
    reader.peek();
    // At least one id, since an empty tail means that no unit is open.
    let longest_tail = (model.order().get() - 1).max(1);
    let mut last = None;
    let linked = reader.map(move |chunk| {
        let (to_next, from_this) = sync_channel::<Vec<WordId>>(1);
        (last.replace(from_this), chunk, to_next)
    });
    let (vocabulary, has_tokens) = (model.vocabulary(), AtomicBool::new(false));
    run.in_order(
        linked,
        |(scorer, tokenizer): &mut (Scorer, Option<Tokenizer>), (from_previous, chunk, to_next)| {
            let chunk = chunk?;
            let tokenizer = tokenizer.get_or_insert_with(|| model.tokenizer());
            let mut passage = Passage::read(model, tokenizer, &chunk)?;
            // Nothing comes if an earlier chunk failed, and its error is the one reported.
            let tail = from_previous.map(|from| from.recv()).transpose();
            let tail = tail.map_err(|_| Error::Cancelled)?.unwrap_or_default();
            passage.follow(&tail, vocabulary.start());
            let _ = to_next.send(passage.tail(longest_tail));
            has_tokens.fetch_or(!passage.ids.is_empty(), Ordering::Relaxed);
            run.observer.advanced(chunk.input_bytes());
            Ok(work(scorer, passage))
        },
        consume,
    )?;
    if has_tokens.into_inner() { Ok(()) } else { Err(Error::NoTokens) }
}
