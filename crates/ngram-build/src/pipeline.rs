//! A build on one machine: its steps, in order.

use std::path::Path;

use ngram_core::raw::Buffer;
use ngram_core::raw::format::Totals;
use ngram_core::raw::parallel::thread_count;
use ngram_core::{Model, Observer, Stage};
use ngram_input::{Reader, Source};

use crate::corpus::Corpus;
use crate::counting::Counting;
use crate::counting::partition::Partition;
use crate::counting::passes::run_passes;
use crate::counting::rows::RowLayout;
use crate::counting::shuffle::Mail;
use crate::error::{Error, Result};
use crate::memory::MemoryBudget;
use crate::options::BuildOptions;
use crate::output::Destination;
use crate::report::Report;
use crate::store::PageStore;
use crate::vocabulary::{CountedWords, FinalIds, Ranking};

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
    // Check all that can be checked before any work.
    let (models, texts) = open_models(sources)?;
    let settings = &options.settings(&models)?;
    options.check_filters(&texts)?;
    if ngram_input::reads(&texts, output) {
        return Err(Error::OutputIsInput(output.into()));
    }
    let reader = Reader::new(texts, &options.read, settings.text.settings())?;
    let budget =
        MemoryBudget::new(options.memory, thread_count(options.threads), !models.is_empty())?;
    let destination = Destination::prepare(output)?;
    let mut pages = Buffer::zeroed(budget.bound() as usize)?;
    let temp_dir = options.temp_dir.as_deref().unwrap_or(destination.folder());
    let store = &PageStore::new(&mut pages, budget.page_bytes() as usize, temp_dir)?;

    // The vocabulary.
    observer.stage(Stage::Reading, reader.total_bytes());
    let (corpus, words) = Corpus::read(models, reader, settings, budget, store, observer)?;
    let reading = corpus.reading;
    let CountedWords { tokens, units, counting_memory: memory, .. } = words;
    if tokens == 0 {
        return Err(Error::NoTokens(Box::new(reading.tally)));
    }
    let layout = RowLayout::new(words.size.distinct_words);
    let ranking = Ranking::new(words, settings.max_vocab)?;
    observer.stage(Stage::Counting, None);
    let mut output = destination.begin(settings, ranking.words())?;
    let FinalIds { of_provisional, counts } = ranking.into_final_ids()?;

    // The n-grams.
    let partition = Partition::for_threads(counts, memory)?;
    let counting = Counting { settings, store, observer, layout, partition, memory };
    let steps = counting.partition.jobs.len() * (counting.order() + 1);
    observer.stage(Stage::Counting, Some(steps as u64));
    let mut outboxes = counting.outboxes(1);
    let diagnostics = corpus.send_rows(&counting, of_provisional, &mut outboxes)?;
    let root = run_passes(&counting, Mail::collect(outboxes)?, &mut output)?;

    // Large files take a while to free, and the model's last level is on its way to disk meanwhile.
    store.spill_files().shrink()?;
    let model = output.commit(Totals { tokens, units, root }, observer)?;
    Ok(Report {
        tally: reading.tally,
        long_tokens: reading.long_tokens,
        spilled_bytes: store.spill_files().peak_bytes(),
        diagnostics,
        ..Report::of(&model)
    })
}

/// Splits the inputs into models, opened, and texts.
fn open_models(sources: Vec<Source>) -> Result<(Vec<Model>, Vec<Source>)> {
    let mut models = Vec::new();
    let mut texts = Vec::new();
    for source in sources {
        match source {
            Source::Path(path) if ngram_input::is_model(&path) => {
                let model = Model::open_for_scan(path)?;
                model.release_pages();
                models.push(model);
            }
            text => texts.push(text),
        }
    }
    Ok((models, texts))
}
