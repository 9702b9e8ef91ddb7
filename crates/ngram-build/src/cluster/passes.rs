//! The tasks that lead from word ids to blocks. Each result has a stream of rows for each range, and
//! a job's result has its n-grams after those.

use ngram_core::raw::format::{Extent, NodeData};

use super::records::{NodeRecord, TotalsRecord};
use super::task::Step;
use super::worker::Work;
use crate::counting::Counting;
use crate::counting::blocks::{LevelPart, PartOutline};
use crate::counting::job::{Contexts, Job, JobResult};
use crate::counting::nodes::PassTotals;
use crate::counting::rows::RowLayout;
use crate::counting::scan::ScanBuffers;
use crate::counting::shuffle::Mail;
use crate::error::Result;
use crate::memory::CountingMemory;
use crate::store::{PageStore, SavedFile, SavedStream, StreamReader};

// The streams of a job's file of blocks. The totals are of the n-grams that it counted, and the rest
// of their contexts, which it encoded.
const TOTALS: usize = 0;
const LEADING_NODES: usize = 1;
const EXTENT_SUM: usize = 2;
const TRAILING_NODES: usize = 3;
pub(super) const EXTENTS: usize = 4;
pub(super) const BLOCK_BYTES: usize = 5;

impl Work<'_> {
    fn counting<'a>(&'a self, store: &'a PageStore<'a>) -> Result<Counting<'a>> {
        let corpus = self.corpus_summary()?;
        let memory = CountingMemory {
            threads: 1,
            max_range_rows: corpus.max_range_rows,
            cache_bytes: corpus.cache_bytes.saturating_sub(self.budget.batch_bytes()),
        };
        Ok(Counting {
            settings: &self.settings,
            store,
            observer: self.observer,
            layout: RowLayout::new(corpus.distinct_words),
            partition: self.partition(corpus.max_range_rows, store)?,
            memory,
        })
    }

    pub(super) fn send_windows(&self, part: usize) -> Result<()> {
        let mut scratch_pages = self.pages();
        let mut pages = self.pages();
        let scratch = &self.store(&mut scratch_pages)?;
        let store = &self.result_store(&mut pages, Step::Windows, part)?;
        let (corpus, final_ids) = self.reopen_part(part, scratch)?;
        let counting = self.counting(scratch)?;
        let mut outbox = counting.outbox(store, 1);
        corpus.send_rows(&counting, final_ids, std::slice::from_mut(&mut outbox))?;
        store.commit(outbox.into_streams()?.into_iter().map(StreamReader::into_saved))
    }

    pub(super) fn run_job(&self, pass: usize, number: usize) -> Result<()> {
        let mut pages = self.pages();
        let mut block_pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Pass(pass), number)?;
        let block_store = &self.block_store(&mut block_pages, pass, number)?;
        let counting = self.counting(store)?;
        // Rows that are preloaded beyond a batch would cost more in new memory than they save in reads.
        store.set_cache_bytes(counting.memory.cache_bytes.min(self.budget.batch_bytes()));
        let mail = self.mail(&counting, pass, number)?;
        let contexts =
            (pass > 1).then(|| self.contexts(&counting, pass - 1, number)).transpose()?;
        let mut outbox = counting.outbox(store, pass + 1);
        let job = Job { pass, number, contexts, block_store };
        let JobResult { counted, encoded } =
            job.run(&counting, &mail, &mut ScanBuffers::new(&counting)?, &mut outbox)?;

        let totals = counted.as_ref().map(|counted| TotalsRecord::from(counted.totals));
        let mut block_streams = vec![block_store.save(totals.as_slice())?];
        if let Some(part) = encoded {
            block_streams.extend(save_part(part, block_store)?);
        }
        block_store.commit(block_streams)?;
        let rows = outbox.into_streams()?.into_iter().map(StreamReader::into_saved);
        store.commit(rows.chain(counted.map(|counted| counted.ngrams.into_saved())))
    }

    /// The rows that all tasks of the stage before sent to the ranges of `job`.
    fn mail<'a>(&self, counting: &Counting<'a>, pass: usize, job: usize) -> Result<Mail<'a>> {
        let mut mail = Mail::empty(counting.partition.ranges.len());
        if pass > self.order() {
            return Ok(mail);
        }
        let ranges = &counting.partition.jobs[job];
        let sending = Step::before_pass(pass);
        for sender in 0..self.tasks_of(sending)? {
            let mut file = self.result(sending, sender)?;
            let mut streams = file.streams(ranges.clone(), counting.store)?;
            // Ranges are scanned one by one, and each would cost a small read of every file.
            if ranges.len() > 1 {
                file.preload(&mut streams, counting.store)?;
            }
            for (range, rows) in ranges.clone().zip(streams) {
                mail.deliver(range, counting.packing(pass, range), rows);
            }
        }
        Ok(mail)
    }

    /// The n-grams that `job` counted in `pass`.
    fn contexts<'a>(
        &self,
        counting: &Counting<'a>,
        pass: usize,
        job: usize,
    ) -> Result<Contexts<'a>> {
        let after_rows = counting.partition.ranges.len();
        let ngrams = self.result(Step::Pass(pass), job)?.stream(after_rows, counting.store)?;
        Ok(Contexts { ngrams, nodes_before: self.totals_of_jobs(pass, job)?.level.nodes })
    }

    /// The sum of what the first `jobs` counted in `pass`.
    pub(super) fn totals_of_jobs(&self, pass: usize, jobs: usize) -> Result<PassTotals> {
        let mut sum = PassTotals::default();
        for job in 0..jobs {
            let totals = self.blocks(pass, job)?.read_whole::<TotalsRecord>(TOTALS)?;
            totals.into_iter().for_each(|totals| sum.absorb(&totals.into()));
        }
        Ok(sum)
    }
}

fn save_part<'a>(part: LevelPart<'a>, store: &'a PageStore<'a>) -> Result<[SavedStream; 5]> {
    let save_nodes = |nodes: Vec<NodeData>| {
        store.save(&nodes.into_iter().map(NodeRecord::from).collect::<Vec<_>>())
    };
    Ok([
        save_nodes(part.outline.leading_nodes)?,
        store.save(&[part.outline.extent])?,
        save_nodes(part.outline.trailing_nodes)?,
        part.extents.into_saved(),
        part.bytes.into_saved(),
    ])
}

pub(super) fn read_outline(blocks: &mut SavedFile) -> Result<PartOutline> {
    let mut extent = Extent::default();
    blocks.read_whole(EXTENT_SUM)?.iter().for_each(|sum| extent.absorb(sum));
    let mut nodes = |stream| -> Result<_> {
        Ok(blocks.read_whole::<NodeRecord>(stream)?.into_iter().map(NodeData::from).collect())
    };
    Ok(PartOutline {
        leading_nodes: nodes(LEADING_NODES)?,
        extent,
        trailing_nodes: nodes(TRAILING_NODES)?,
    })
}
