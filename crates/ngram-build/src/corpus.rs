//! Reading all inputs, and checking what they hold against the limits of the format and of memory.

use std::sync::{Arc, Mutex};

use ngram_core::raw::Buffer;
use ngram_core::raw::format::{MAX_TOKENS, MAX_WORDS};
use ngram_core::raw::parallel::lock;
use ngram_core::{Model, Settings};
use ngram_input::{Limits, Tally};

use crate::error::{Error, Result};
use crate::ingest::{END, Findings, read_text};
use crate::interner::{Interner, Words};
use crate::memory::{Budget, Needs, Shares};
use crate::merge::MergedModel;
use crate::rows::Layout;
use crate::store::{Reader, Store, Writer};
use crate::system::release_freed_memory;
use crate::{Observer, Stage};

/// Where an input cannot be read on, the size that the error names has room for this many more
/// words, of 10 bytes each.
const UNREAD_WORDS: u64 = 1_000_000;

/// The inputs, read to their end.
pub(crate) struct Corpus<'a> {
    pub(crate) words: Words,
    /// By provisional id.
    pub(crate) counts: Buffer<u64>,
    /// The text, as provisional ids.
    pub(crate) ids: Reader<'a, u32>,
    pub(crate) models: Vec<MergedModel<'a>>,
    pub(crate) tokens: u64,
    pub(crate) units: u64,
    pub(crate) findings: Findings,
    pub(crate) shares: Shares,
}

impl<'a> Corpus<'a> {
    pub(crate) fn read(
        models: Vec<Model>,
        reader: ngram_input::Reader,
        settings: &Settings,
        budget: Budget,
        store: &'a Store<'a>,
        observer: &dyn Observer,
    ) -> Result<Corpus<'a>> {
        observer.stage(Stage::Reading, reader.total_bytes());
        store.hold(budget.reading_held_bytes());
        let interner = Arc::new(Mutex::new(Interner::new(budget)?));
        let mut counts = Buffer::<u64>::zeroed(budget.most_words() + 1)?;
        let models = models.into_iter().map(|model| {
            observer.check()?;
            MergedModel::read_words(model, budget, store, &interner, &mut counts)
        });
        let models = models.collect::<Result<Vec<_>>>()?;

        let reader = reader.within(limits(store, &interner));
        let mut ids = Writer::new(store);
        let reading = (settings.text, budget.reading_threads());
        let findings = read_text(reader, reading, &interner, (&mut ids, &mut counts), observer)
            .map_err(|error| name_a_size(error, lock(&interner).needs(), budget))?;
        let interner = Arc::into_inner(interner).expect("the reader has ended");
        let interner = interner.into_inner().expect("a panic has ended the build");
        release_freed_memory();

        let needs = interner.needs();
        let units = counts[END as usize];
        let tokens: u64 = counts[1..].iter().take(needs.words as usize).sum();
        if tokens == 0 {
            return Err(Error::Corpus(describe_emptiness(&findings.tally)));
        }
        let row_bytes = Layout::new(needs.words).width(settings.order.get()) as u64 * 8;
        let needs = Needs { rows: tokens + 2 * units, row_bytes, ..needs };
        let (words, shares) = fit(interner.finish(), needs, tokens, budget)?;
        Ok(Corpus { words, counts, ids: ids.finish()?, models, tokens, units, findings, shares })
    }
}

/// The reader shares the folder of `store`, and the memory of the vocabulary.
fn limits(store: &Store<'_>, interner: &Arc<Mutex<Interner>>) -> Limits {
    let interner = Arc::downgrade(interner);
    let allows =
        move |bytes| interner.upgrade().is_some_and(|own| lock(&own).share_with_reader(bytes));
    Limits { temp_dir: Some(store.spill().folder().into()), allows: Some(Arc::new(allows)) }
}

/// If the reader was refused memory, adds the bound that would do.
fn name_a_size(error: Error, so_far: Needs, budget: Budget) -> Error {
    let Error::Input(input) = &error else { return error };
    let Some(wanted) = input.wanted_bytes() else { return error };
    let needs = Needs {
        words: so_far.words + UNREAD_WORDS,
        text_bytes: so_far.text_bytes + 10 * UNREAD_WORDS,
        reader_bytes: wanted.max(so_far.reader_bytes),
        ..so_far
    };
    budget.too_small(needs, format!("this input ({input})"))
}

/// `words` is `None` if they did not all fit.
fn fit(words: Option<Words>, needs: Needs, tokens: u64, budget: Budget) -> Result<(Words, Shares)> {
    if needs.words > MAX_WORDS.into() || needs.rows > MAX_TOKENS {
        return Err(Error::Corpus(format!(
            "the corpus is past the limit of {MAX_WORDS} distinct words or {MAX_TOKENS} tokens: \
             filter it with --remove or --where, or build a model of each part"
        )));
    }
    let what = || format!("a corpus of {tokens} tokens and about {} distinct words", needs.words);
    match words {
        Some(words) => Ok((words, budget.shares(needs, what)?)),
        None => Err(budget.too_small(needs, what())),
    }
}

fn describe_emptiness(tally: &Tally) -> String {
    match tally {
        Tally { filtered_out: 1.., .. } => format!(
            "the filters match nothing: no text remains (documents left out: {}); check --where, \
             --containing and --remove",
            tally.filtered_out
        ),
        Tally { empty_rows: 1.., .. } => {
            format!(
                "the input has no tokens: {} rows have an empty text; check --field",
                tally.empty_rows
            )
        }
        _ => {
            "the input is empty: it has no tokens to count; check the paths, --tokens and --remove"
                .into()
        }
    }
}
