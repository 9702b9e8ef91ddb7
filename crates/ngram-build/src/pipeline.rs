//! The stages of a build, in order.

use std::path::Path;
use std::sync::Mutex;

use ngram_core::format::{MAX_TOKENS, MAX_WORDS, Totals};
use ngram_core::parallel::thread_count;
use ngram_core::{Model, Settings};
use ngram_input::{Reader, Source, Tally};

use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::ingest::{END, read_text};
use crate::interner::{Interner, Overflow, Words};
use crate::levels::count_levels;
use crate::memory::{Budget, Needs, Shares};
use crate::merge::MergedModel;
use crate::output::Destination;
use crate::plan::Plan;
use crate::ranking::{Ids, Ranking};
use crate::rows::Layout;
use crate::shuffle::{Mail, Outbox};
use crate::store::{Store, Writer};
use crate::windows::send_windows;
use crate::{BuildOptions, Observer, Stage};

/// What a build read and wrote.
#[derive(Clone, Debug)]
pub struct Report {
    /// The tokens counted, without markers.
    pub tokens: u64,
    /// The units counted.
    pub units: u64,
    /// The words kept.
    pub words: u32,
    /// The n-grams kept, by order from 1.
    pub ngrams: Vec<u64>,
    /// The size of the model.
    pub bytes: u64,
    /// The documents read, and those left out.
    pub tally: Tally,
    /// The tokens that were past the limit on length.
    pub long_tokens: u64,
    /// The most bytes that were in temporary files at once.
    pub spilled_bytes: u64,
}

/// What the stages after ranking share.
pub(crate) struct Counting<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) store: &'a Store<'a>,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) layout: Layout,
    pub(crate) plan: Plan,
    pub(crate) threads: usize,
    pub(crate) range_rows: u64,
    /// The tokens and markers of the corpus.
    pub(crate) rows: u64,
}

impl<'a> Counting<'a> {
    /// An outbox for each thread.
    pub(crate) fn outboxes(&self) -> Vec<Outbox<'a>> {
        (0..self.threads).map(|_| Outbox::new(self.store, self.plan.ranges.len())).collect()
    }
}

/// Builds a model at `output` from texts and from other models, which are merged exactly.
///
/// The same units and settings give the same bytes, whatever the threads and memory. Time grows
/// with the tokens times the order.
pub fn build(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    observer: &dyn Observer,
) -> Result<Report> {
    let (models, texts) = open_models(sources)?;
    let settings = options.settings(&models)?;
    if ngram_input::reads(&texts, output) {
        let output = output.display();
        return Err(Error::Usage(format!(
            "the output {output} is also a text input: choose another path"
        )));
    }
    let reader = Reader::new(texts, &options.read, settings.text)?;
    let budget = Budget::new(options.memory, thread_count(options.threads), !models.is_empty())?;
    let destination = Destination::prepare(output)?;
    let mut memory = Buffer::zeroed(budget.bound() as usize)?;
    let temp_dir = options.temp_dir.as_deref().unwrap_or(destination.folder());
    let store = Store::new(&mut memory, budget.page_bytes() as usize, temp_dir)?;

    observer.stage(Stage::Reading, reader.total_bytes());
    store.hold(budget.reading_held_bytes());
    let interner = Mutex::new(Interner::new(budget)?);
    let mut counts = Buffer::<u64>::zeroed(
        MAX_WORDS.min((budget.bound() / 8).try_into().unwrap_or(u32::MAX)) as usize + 1,
    )?;
    let models = models
        .into_iter()
        .map(|model| MergedModel::read_words(model, budget, &store, &interner, &mut counts));
    let models = models.collect::<Result<Vec<_>>>()?;
    let mut ids = Writer::new(&store);
    let reading = (settings.text, budget.reading_threads());
    let findings = read_text(reader, reading, &interner, (&mut ids, &mut counts), observer)?;

    let units = counts[END as usize];
    let tokens = models.iter().map(MergedModel::tokens).sum::<u64>() + ids.len()
        - (units - models.iter().map(MergedModel::units).sum::<u64>());
    let rows = tokens + 2 * units;
    if tokens == 0 {
        return Err(Error::Corpus(describe_emptiness(&findings.tally)));
    }
    let words = interner.into_inner().expect("a panic has ended the build").finish();
    let (words, shares) = fit(words, rows, &settings, budget)?;
    let layout = Layout::new(words.len().into());
    let ranking = Ranking::new(words, counts, settings.max_vocab)?;

    observer.stage(Stage::Counting, None);
    let mut output = destination.begin(&settings, ranking.words())?;
    let Ids { finals, counts } = ranking.into_ids()?;
    store.hold(shares.held_bytes);
    let Shares { threads, range_rows, .. } = shares;
    let plan = Plan::new(counts, range_rows, threads)?;
    observer.stage(Stage::Counting, Some((plan.jobs.len() * (settings.order.get() + 1)) as u64));
    let counting = Counting {
        settings: &settings,
        store: &store,
        observer,
        layout,
        plan,
        threads,
        range_rows,
        rows,
    };
    let mut outboxes = counting.outboxes();
    send_windows(&counting, ids.finish()?, &finals, &mut outboxes)?;
    for model in models {
        model.send_windows(&counting, &finals, &mut outboxes)?;
    }
    drop(finals);
    let root = count_levels(&counting, Mail::collect(outboxes)?, &mut output)?;
    crate::observer::check(observer)?;
    let model = output.commit(Totals { tokens, units, root })?;
    Ok(Report {
        tokens,
        units,
        words: model.vocabulary().words(),
        ngrams: model.ngrams(),
        bytes: model.bytes(),
        tally: findings.tally,
        long_tokens: findings.long_tokens,
        spilled_bytes: store.spilled_bytes(),
    })
}

/// Splits the inputs into models, opened, and texts.
fn open_models(sources: Vec<Source>) -> Result<(Vec<Model>, Vec<Source>)> {
    let (mut models, mut texts) = (Vec::new(), Vec::new());
    for source in sources {
        match source {
            Source::Path(path) if ngram_input::is_model(&path) => {
                let model = Model::open(path)?;
                model.release_pages();
                models.push(model);
            }
            text => texts.push(text),
        }
    }
    Ok((models, texts))
}

/// Checks the corpus against the limits of the format and of memory.
fn fit(
    words: std::result::Result<Words, Overflow>,
    rows: u64,
    settings: &Settings,
    budget: Budget,
) -> Result<(Words, Shares)> {
    let (len, text_bytes) = match &words {
        Ok(words) => (words.len().into(), words.text_bytes()),
        Err(overflow) => (overflow.words, overflow.text_bytes),
    };
    if len > MAX_WORDS.into() || rows > MAX_TOKENS {
        return Err(Error::Corpus(format!(
            "the corpus is past the limit of {MAX_WORDS} distinct words or {MAX_TOKENS} tokens: \
             filter it with --remove or --where, or build a model of each part"
        )));
    }
    let row_bytes = Layout::new(len).width(settings.order.get()) as u64 * 8;
    let needs = Needs { words: len, text_bytes, rows, row_bytes };
    let what = || format!("a corpus of about {len} distinct words and {rows} tokens");
    match words {
        Ok(words) => Ok((words, budget.shares(needs, what)?)),
        Err(_) => Err(budget.too_small(needs, what())),
    }
}

fn describe_emptiness(tally: &Tally) -> String {
    match tally {
        Tally { filtered_out: 1.., .. } => format!(
            "the filters match nothing: they left out {} documents and no text remains; check \
             --where, --containing and --remove",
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
