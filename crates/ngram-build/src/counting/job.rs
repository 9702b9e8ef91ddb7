//! One job of one pass: all the work that a thread, or a task of a cluster, does on its own.

use ngram_core::raw::format::LevelCounts;

use super::Counting;
use super::blocks::{LevelPart, PartEncoder};
use super::nodes::{ContextEncoder, CountedJob, NgramSink, PassTotals};
use super::rows::with_limbs;
use super::scan::{ScanBuffers, scan_job};
use super::shuffle::{Mail, Outbox};
use crate::error::Result;
use crate::store::{PageStore, StreamReader};

/// In pass k, a job counts its k-grams, which lets it encode their contexts, the (k - 1)-grams. So
/// there is one pass more than the order: it counts nothing, and encodes the top level.
pub(crate) struct Job<'a> {
    /// From 1.
    pub(crate) pass: usize,
    /// Its index in the partition.
    pub(crate) number: usize,
    /// `None` in the first pass.
    pub(crate) contexts: Option<Contexts<'a>>,
    /// Where the encoded contexts go.
    pub(crate) block_store: &'a PageStore<'a>,
}

/// The n-grams that the same job counted in the previous pass.
pub(crate) struct Contexts<'a> {
    pub(crate) ngrams: StreamReader<'a, u32>,
    /// The nodes that earlier jobs have in their level.
    pub(crate) nodes_before: u64,
}

pub(crate) struct JobResult<'a> {
    /// `None` in the last pass.
    pub(crate) counted: Option<CountedJob<'a>>,
    /// The contexts; `None` in the first pass.
    pub(crate) encoded: Option<LevelPart<'a>>,
}

impl<'a> Job<'a> {
    /// Takes the job's rows from `mail`, and sends those for the next pass to `outbox`.
    pub(crate) fn run(
        self,
        counting: &Counting<'a>,
        mail: &Mail<'a>,
        buffers: &mut ScanBuffers,
        outbox: &mut Outbox<'a>,
    ) -> Result<JobResult<'a>> {
        let Job { pass, number, contexts, block_store } = self;
        let Counting { store, settings, .. } = *counting;
        let contexts = contexts.map(|Contexts { ngrams, nodes_before }| {
            ContextEncoder::new(
                ngrams,
                PartEncoder::new(block_store, settings, pass - 1, nodes_before),
            )
        });
        if pass > counting.order() {
            let encoded = contexts.map(ContextEncoder::finish).transpose()?;
            return Ok(JobResult { counted: None, encoded });
        }
        let mut sink = NgramSink::new(store, counting.layout, settings.threshold(pass), contexts);
        let limbs = counting.layout.limbs(counting.row_fields(pass));
        with_limbs!(limbs, scan_job(counting, pass, number, mail, buffers, outbox, &mut sink))?;
        let (mut counted, contexts) = sink.finish()?;
        if pass == 1 && number == counting.partition.start_marker_job() {
            // The start marker has a node, but is never predicted, so it is in no statistic.
            let level = LevelCounts { nodes: 1, ..LevelCounts::default() };
            counted.totals = PassTotals { level, ..PassTotals::default() };
        }
        let encoded = contexts.map(ContextEncoder::finish).transpose()?;
        Ok(JobResult { counted: Some(counted), encoded })
    }
}
