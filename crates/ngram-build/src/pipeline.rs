//! A build on one machine: its steps, in order.

use std::path::Path;

use ngram_core::raw::format::Totals;
use ngram_core::raw::parallel::thread_count;
use ngram_core::{Model, Observer, Settings, Stage};
use ngram_input::{Reader, Source};

use crate::backoff;
use crate::corpus::Corpus;
use crate::counting::Counting;
use crate::counting::partition::Partition;
use crate::counting::passes::run_passes;
use crate::counting::rows::RowLayout;
use crate::counting::shuffle::Mail;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::lock::OutputLock;
use crate::memory::{MemoryBudget, TokenizerMemory};
use crate::options::BuildOptions;
use crate::output::Destination;
use crate::reduce::{Spared, reduce};
use crate::report::Report;
use crate::store::{PageMemory, PageStore};
use crate::vocabulary::{CountedWords, FinalIds, Ranking, WordCounter};

/// Builds a model at `output` from texts and from other models, which are merged exactly.
/// An ARPA file or a KenLM trie is imported, and some options make a model of probabilities too.
///
/// The same units and settings give the same bytes, whatever the threads and memory. Time grows
/// with the tokens times the order. If `output` is among the sources, the call first waits for any
/// other build that is extending it.
pub fn build(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    observer: &dyn Observer,
) -> Result<Report> {
    build_with(sources, output, options, observer, &|sources, output, options| {
        build_counts(sources, output, options, observer)
    })
}

/// Makes a model of counts at a path: on this machine, or on a cluster.
pub(crate) type CountTexts<'c> = dyn Fn(Vec<Source>, &Path, &BuildOptions) -> Result<Report> + 'c;

/// What a build does wherever its n-grams are counted.
pub(crate) fn build_with(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    observer: &dyn Observer,
    count: &CountTexts<'_>,
) -> Result<Report> {
    if ngram_input::extension(output).as_deref() == Some("arpa") {
        return Err(Error::OutputNamedArpa(output.into()));
    }
    let _lock = OutputLock::acquire(&sources, output, observer)?;
    if backoff::is_wanted(&sources, options) {
        return backoff::build(sources, output, options, observer, count);
    }
    count(sources, output, options)
}

/// Builds a model of counts on this machine.
pub(crate) fn build_counts(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    observer: &dyn Observer,
) -> Result<Report> {
    // Check all that can be checked before any work.
    let Inputs { models, texts, settings, is_reduction } = Inputs::open(sources, output, options)?;
    let settings = &settings;
    let reader = Reader::new(texts, &options.read, &settings.text)?;
    let threads = thread_count(options.threads);
    let tokenizer = TokenizerMemory::of(&settings.text);
    let budget = MemoryBudget::new(options.memory, threads, !models.is_empty(), tokenizer)?;
    let destination = Destination::prepare(output, &models)?;
    let mut pages = PageMemory::new(budget);
    let temp_dir = options.temp_dir.as_deref().unwrap_or(destination.folder());
    let store = &PageStore::new(&mut pages, temp_dir)?;
    if is_reduction {
        let model =
            reduce(&models[0], settings, Spared::NONE, budget, store, destination, observer)?;
        return Ok(Report { spilled_bytes: store.spilled_bytes(), ..Report::of(&model) });
    }
    let inputs = OpenInputs { models, reader, settings, options };
    store.with_transfer_threads(|| count(inputs, budget, store, destination, observer))
}

/// What is to be counted, and how.
struct OpenInputs<'i> {
    models: Vec<Model>,
    reader: Reader,
    settings: &'i Settings,
    options: &'i BuildOptions,
}

fn count<'a>(
    inputs: OpenInputs<'a>,
    budget: MemoryBudget,
    store: &'a PageStore<'a>,
    destination: Destination,
    observer: &'a dyn Observer,
) -> Result<Report> {
    let OpenInputs { models, reader, settings, options } = inputs;

    // The vocabulary.
    observer.stage(Stage::Reading, reader.total_bytes());
    let mut counter = WordCounter::new(budget, store)?;
    if let Some(list) = &options.vocab {
        counter.add_listed(list, options.read.encoding.as_deref(), &settings.text, observer)?;
    }
    let (corpus, fingerprints) = Corpus::read(models, reader, settings, &mut counter, 1, observer)?;
    let reading = corpus.reading;
    let words = counter.finish(settings.order)?;
    let CountedWords { tokens, units, counting_memory: memory, .. } = words;
    if tokens == 0 {
        return Err(Error::NoTokens(Box::new(reading.tally)));
    }
    let layout = RowLayout::new(words.size.distinct_words);
    let ranking = Ranking::new(words, settings)?;
    observer.stage(Stage::Counting, None);
    let mut output = destination.begin(settings, ranking.words(), ranking.unseen_words())?;
    let FinalIds { of_provisional, counts } = ranking.into_final_ids()?;

    // The n-grams.
    let partition = Partition::for_threads(counts, memory)?;
    let counting = Counting { settings, store, observer, layout, partition, memory };
    let steps = counting.partition.jobs.len() * (counting.order() + 1);
    observer.stage(Stage::Counting, Some(steps as u64));
    let mut outboxes = counting.outboxes(1);
    let diagnostics = corpus.send_rows(&counting, of_provisional, &mut outboxes)?;
    let mail = Mail::collect(outboxes)?;
    let root = run_passes(&counting, mail, fingerprints.of_corpus(units), &mut output)?;

    // Freeing large spill files is slow, so do it before the commit, while the last level syncs.
    store.shrink_files()?;
    let model = output.commit(Totals { tokens, units, root }, observer)?;
    Ok(Report {
        tally: reading.tally,
        long_tokens: reading.long_tokens,
        spilled_bytes: store.spilled_bytes(),
        diagnostics,
        ..Report::of(&model)
    })
}
