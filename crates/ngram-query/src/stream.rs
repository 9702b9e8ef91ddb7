//! A text as passages of ids that threads work on independently.
//!
//! A unit may run over many chunks. Each thread tokenises its chunk, takes the last few ids of the
//! text so far from the thread before it, and at once hands its own to the thread after it. So only
//! that exchange is serial, and the passages are the same for any number of threads.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc::sync_channel;

use ngram_core::text::Tokenizer;
use ngram_core::{LanguageModel, Lexicon, Score, Stage, WordId};
use ngram_input::{Chunk, ReadOptions, Reader, Source, Tally};

use crate::phrase::{UnitSink, tokenizer_for};
use crate::places::{Mark, tokenize_with_marks};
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

    /// Opens it for `model`, and tells the observer that reading begins.
    pub(crate) fn reader(self, model: &impl Lexicon, run: Run<'_>) -> Result<Reader, Error> {
        let reader = Reader::new(self.sources, &self.options, model.text_rules())?;
        run.observer.stage(Stage::Reading, reader.total_bytes());
        Ok(reader)
    }
}

/// Tells the observer what the reading left out.
pub(crate) fn note_left_out(mut tally: Tally, run: Run<'_>) {
    // How line ends were read follows from the model, so it is not worth a note.
    tally.item_documents = 0;
    tally.wrapped_documents = 0;
    tally.remarks().iter().for_each(|remark| run.observer.note(remark));
}

/// A stretch of the text.
#[derive(Default)]
pub(crate) struct Passage {
    /// Each unit has its markers. The first `carried` ids belong to earlier passages: they are the
    /// open unit's last, as many as a context can hold.
    pub(crate) ids: Vec<WordId>,
    pub(crate) carried: usize,
    /// Where its documents and units begin, if [`stream_with_marks`] made it.
    pub(crate) marks: Vec<Mark>,
    tally: Tally,
    /// The text of the unknown words among the passage's own ids, and where each is in it.
    unknown_text: String,
    unknown_words: Vec<Range<usize>>,
}

impl Passage {
    fn read(
        model: &impl Lexicon,
        tokenizer: &mut Tokenizer,
        chunk: &Chunk,
        wants_marks: bool,
    ) -> Result<Passage, Error> {
        let mut passage = Passage { ids: Vec::with_capacity(USUAL_IDS), ..Passage::default() };
        let Passage { ids, marks, tally, unknown_text, unknown_words, .. } = &mut passage;
        let lookup = model.lookup(|word| {
            unknown_words.push(unknown_text.len()..unknown_text.len() + word.len());
            unknown_text.push_str(word);
        });
        let mut sink = UnitSink::new(model, lookup, ids);
        // Whether a unit is open is not known until `join_to`, which adds a start marker if not.
        sink.is_in_unit = true;
        *tally = match wants_marks {
            true => tokenize_with_marks(chunk, tokenizer, &mut sink, marks)?,
            false => chunk.tokenize(tokenizer, &mut sink)?,
        };
        sink.flush();
        drop(sink);
        Ok(passage)
    }

    /// The ids that are not carried over.
    pub(crate) fn own(&self) -> &[WordId] {
        &self.ids[self.carried..]
    }

    /// Scores the passage, and passes its own ids to `each`.
    #[inline(always)]
    pub(crate) fn score<M: LanguageModel>(
        &self,
        scratch: &mut M::Scratch,
        model: &M,
        mut each: impl FnMut(WordId, Score),
    ) {
        let mut carried = self.carried;
        model.score_each(
            scratch,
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
        model: &'a impl Lexicon,
    ) -> impl Iterator<Item = (WordId, &'a str)> {
        let mut unknown_words = self.unknown_words.iter().map(|at| &self.unknown_text[at.clone()]);
        self.own().iter().map(
            #[inline(always)]
            move |&id| match id == model.unknown() {
                true => (id, unknown_words.next().unwrap_or("")),
                false => (id, model.word(id)),
            },
        )
    }

    /// Puts `tail`, the end of the unit that the text so far leaves open, before the ids. With no
    /// unit open, it drops a leading end marker, or else adds a start marker.
    fn join_to(&mut self, tail: &[WordId], start: WordId) {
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

/// Runs `work` on each passage of `input`, on all threads, and consumes the results in order. A
/// result is consumed only if the model was sound in making it.
pub(crate) fn stream<M: LanguageModel, R: Send>(
    model: &M,
    input: Input,
    run: Run<'_>,
    work: impl Fn(&mut M::Scratch, Passage) -> R + Sync,
    consume: impl FnMut(R) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    stream_passages(model, input, false, run, work, consume)
}

/// As [`stream`], with the [`Passage::marks`].
pub(crate) fn stream_with_marks<M: LanguageModel, R: Send>(
    model: &M,
    input: Input,
    run: Run<'_>,
    work: impl Fn(&mut M::Scratch, Passage) -> R + Sync,
    consume: impl FnMut(R) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    stream_passages(model, input, true, run, work, consume)
}

fn stream_passages<M: LanguageModel, R: Send>(
    model: &M,
    input: Input,
    wants_marks: bool,
    run: Run<'_>,
    work: impl Fn(&mut M::Scratch, Passage) -> R + Sync,
    mut consume: impl FnMut(R) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let mut reader = input.reader(model, run)?;
    reader.read_ahead()?;
    // After a look ahead, a short text is known to be one chunk, which needs no thread.
    let mut reader = reader.peekable();
    reader.peek();
    // At least one id, since an empty tail means that no unit is open.
    let longest_tail = (model.order().get() - 1).max(1);
    // A channel from each chunk to the next carries its tail, whichever threads take the two.
    let mut from_latest = None;
    let linked = reader.map(move |chunk| {
        let (to_next, from_this) = sync_channel::<Vec<WordId>>(1);
        (from_latest.replace(from_this), chunk, to_next)
    });
    let mut has_tokens = false;
    let mut total = Tally::default();
    run.in_order(
        linked,
        |(scratch, tokenizer): &mut (M::Scratch, _), (from_previous, chunk, to_next)| {
            let chunk = chunk?;
            let tokenizer = tokenizer_for(model, tokenizer);
            let mut passage = Passage::read(model, tokenizer, &chunk, wants_marks)?;
            // Nothing comes if an earlier chunk failed, and its error is the one reported.
            let tail = from_previous.map(|from| from.recv()).transpose();
            let tail = tail.map_err(|_| Error::Cancelled)?.unwrap_or_default();
            passage.join_to(&tail, model.start());
            let _ = to_next.send(passage.tail(longest_tail));
            run.observer.advance(chunk.input_bytes());
            let result = (passage.tally, passage.ids.is_empty(), work(scratch, passage));
            model.check()?;
            Ok(result)
        },
        |(tally, is_empty, result)| {
            total += tally;
            has_tokens |= !is_empty;
            consume(result)
        },
    )?;
    model.check()?;
    note_left_out(total, run);
    if has_tokens { Ok(()) } else { Err(Error::NoTokens) }
}
