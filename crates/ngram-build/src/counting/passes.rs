//! All passes, on the threads of one process. In: the rows of the unigrams. Out: every level, in
//! the file.
//!
//! While pass k counts the k-grams and encodes level k - 1, one of its threads writes level k - 2.
//! In the first pass, that thread writes the fingerprints.

use std::sync::Mutex;

use ngram_core::raw::format::Continuations;
use ngram_core::raw::parallel::{lock, ordered};

use super::Counting;
use super::blocks::EncodedLevel;
use super::job::{Contexts, Job, JobResult};
use super::nodes::PassTotals;
use super::scan::ScanBuffers;
use super::shuffle::Mail;
use crate::error::Result;
use crate::fingerprints::Fingerprints;
use crate::output::Output;

/// The n-grams that a pass counted, by job.
#[derive(Default)]
struct CountedLevel<'a> {
    totals: PassTotals,
    jobs: Vec<Contexts<'a>>,
}

/// What one thread writes to the file while the others begin a pass.
enum Unwritten<'a> {
    Fingerprints(Fingerprints<'a>),
    Level(EncodedLevel<'a>),
}

/// Runs all passes, and returns the continuations of the empty context.
pub(crate) fn run_passes<'a>(
    counting: &Counting<'a>,
    mut mail: Mail<'a>,
    fingerprints: Fingerprints<'a>,
    output: &mut Output,
) -> Result<Continuations> {
    let buffers = (0..counting.memory.threads).map(|_| ScanBuffers::new(counting));
    let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
    let mut root = Continuations::default();
    let mut counted = CountedLevel::default();
    let mut unwritten = Some(Unwritten::Fingerprints(fingerprints));
    for pass in 1..=counting.order() + 1 {
        let previous_pass = std::mem::take(&mut counted);
        let counts = previous_pass.totals.level;
        let mut encoded = EncodedLevel { ngram_order: pass - 1, counts, parts: Vec::new() };
        let mut contexts = previous_pass.jobs.into_iter();
        let jobs = (0..counting.partition.jobs.len()).map(move |number| Job {
            pass,
            number,
            contexts: contexts.next(),
            block_store: counting.store,
        });
        let mut workers: Vec<_> = buffers.iter_mut().zip(counting.outboxes(pass + 1)).collect();
        // The first thread to start takes this.
        let to_write = Mutex::new(unwritten.take().map(|part| (part, &mut *output)));
        ordered(
            jobs,
            &mut workers,
            usize::MAX,
            |(buffers, outbox), job| {
                let taken = lock(&to_write).take();
                if let Some((part, output)) = taken {
                    part.write(counting, output)?;
                }
                counting.observer.check()?;
                job.run(counting, &mail, buffers, outbox).inspect(|_| counting.observer.advance(1))
            },
            |result: JobResult<'a>| {
                encoded.parts.extend(result.encoded);
                if let Some(job) = result.counted {
                    let nodes_before = counted.totals.level.nodes;
                    counted.jobs.push(Contexts { ngrams: job.ngrams, nodes_before });
                    counted.totals.absorb(&job.totals);
                }
                Ok(())
            },
        )?;
        drop(to_write);
        mail = Mail::collect(workers.into_iter().map(|(_, outbox)| outbox))?;
        if pass == 1 {
            root = counted.totals.root;
        } else {
            unwritten = Some(Unwritten::Level(encoded));
        }
    }
    if let Some(top_level) = unwritten {
        top_level.write(counting, output)?;
    }
    Ok(root)
}

impl<'a> Unwritten<'a> {
    fn write(self, counting: &Counting<'a>, output: &mut Output) -> Result<()> {
        match self {
            Unwritten::Fingerprints(fingerprints) => {
                fingerprints.write(counting.store, output, counting.observer)
            }
            Unwritten::Level(level) => {
                // The model takes the room, on disk and in the page cache, that the previous pass freed.
                counting.store.shrink_files()?;
                level.write(counting.settings, output)
            }
        }
    }
}
