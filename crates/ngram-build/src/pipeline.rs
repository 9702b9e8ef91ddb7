//! The stages of a build, in order.

use std::path::Path;

use ngram_core::raw::Buffer;
use ngram_core::raw::format::Totals;
use ngram_core::raw::parallel::thread_count;
use ngram_core::{Model, Settings};
use ngram_input::{Reader, Source, Tally};

use crate::corpus::Corpus;
use crate::error::{Error, Result};
use crate::levels::count_levels;
use crate::memory::{Budget, Shares};
use crate::merge::TableNode;
use crate::output::Destination;
use crate::packing::Packing;
use crate::plan::Plan;
use crate::ranking::{Ids, Ranking};
use crate::rows::Layout;
use crate::shuffle::{Mail, Outbox};
use crate::store::Store;
use crate::system::release_freed_memory;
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
    /// The fields of the rows of the n-grams of `length` tokens. A unigram has no key.
    pub(crate) fn fields(&self, length: usize) -> usize {
        (self.settings.order.get() + usize::from(length > 1)).saturating_sub(length)
    }

    /// An outbox for each thread, for the rows of the n-grams of `length` tokens.
    pub(crate) fn outboxes(&self, length: usize) -> Vec<Outbox<'a>> {
        let packings = self.plan.ranges.iter().map(|words| {
            // No words come before a start marker, so its rows have a key at most.
            let is_start = words.start == self.plan.start();
            let most = if is_start { usize::from(length > 1) } else { usize::MAX };
            Packing::new(self.layout.bytes(self.fields(length).min(most)), words)
        });
        (0..self.threads).map(|_| Outbox::new(self.store, packings.clone())).collect()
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
    options.check_filters(&texts)?;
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
    let corpus = Corpus::read(models, reader, &settings, budget, &store, observer)?;
    count(corpus, &settings, &store, destination, observer)
}

/// Ranks the words of `corpus`, counts its n-grams and writes the model.
fn count<'a>(
    corpus: Corpus<'a>,
    settings: &'a Settings,
    store: &'a Store<'a>,
    destination: Destination,
    observer: &'a dyn Observer,
) -> Result<Report> {
    let Corpus { words, counts, ids, models, tokens, units, findings, shares } = corpus;
    let Shares { threads, range_rows, held_bytes } = shares;
    let layout = Layout::new(words.len().into());
    let ranking = Ranking::new(words, counts, settings.max_vocab)?;

    observer.stage(Stage::Counting, None);
    let mut output = destination.begin(settings, ranking.words())?;
    let Ids { finals, counts } = ranking.into_ids()?;
    // Until the models are unpacked, their tables take half of what would hold pages.
    let tables_bytes = if models.is_empty() { 0 } else { held_bytes / 2 };
    store.hold(held_bytes - tables_bytes);
    let plan = Plan::new(counts, range_rows, threads)?;
    observer.stage(Stage::Counting, Some((plan.jobs.len() * (settings.order.get() + 1)) as u64));
    let rows = tokens + 2 * units;
    let counting = Counting { settings, store, observer, layout, plan, threads, range_rows, rows };

    let mut outboxes = counting.outboxes(1);
    send_windows(&counting, ids, &finals, &mut outboxes)?;
    let mut tables = Buffer::<TableNode>::zeroed(tables_bytes as usize / size_of::<TableNode>())?;
    for model in models {
        model.send_windows(&counting, &finals, &mut outboxes, &mut tables)?;
    }
    drop((finals, tables));
    store.hold(held_bytes);
    release_freed_memory();
    let root = count_levels(&counting, Mail::collect(outboxes)?, &mut output)?;
    // Large files take a while to free, and the model's last level is on its way to disk meanwhile.
    store.spill().shrink()?;
    let model = output.commit(Totals { tokens, units, root }, observer)?;
    Ok(Report {
        tokens,
        units,
        words: model.vocabulary().words(),
        ngrams: model.ngrams(),
        bytes: model.bytes(),
        tally: findings.tally,
        long_tokens: findings.long_tokens,
        spilled_bytes: store.spill().peak_bytes(),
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
