//! Stage 4: the passes. In: the rows of the unigrams. Out: every level, in the file.
//!
//! Pass k counts the k-grams, which lets it encode their contexts, the (k - 1)-grams, while one of
//! its threads writes the level before those.

use std::sync::Mutex;

use ngram_core::raw::format::{Continuations, LevelCounts};
use ngram_core::raw::parallel::{lock, ordered};

use crate::assemble::{Assembler, Piece, write_level};
use crate::error::Result;
use crate::nodes::{NodeSink, Statistics, Waiting};
use crate::output::Output;
use crate::pipeline::Counting;
use crate::rows::for_width;
use crate::scan::{Job, Scratch, scan_job};
use crate::shuffle::{Mail, Outbox};

/// A level whose n-grams are counted, by job.
#[derive(Default)]
struct CountedLevel<'a> {
    counts: LevelCounts,
    jobs: Vec<Waiting<'a>>,
}

/// A level that is ready to be written.
struct EncodedLevel<'a> {
    length: usize,
    counts: LevelCounts,
    pieces: Vec<Piece<'a>>,
}

/// Runs all passes, and returns the continuations of the empty context.
pub(crate) fn count_levels<'a>(
    counting: &Counting<'a>,
    mut mail: Mail<'a>,
    output: &mut Output,
) -> Result<Continuations> {
    let (plan, settings, order) =
        (&counting.plan, counting.settings, counting.settings.order.get());
    let mut scratches =
        (0..counting.threads).map(|_| Scratch::new(counting)).collect::<Result<Vec<_>>>()?;
    let mut root = Continuations::default();
    let mut below = CountedLevel::default();
    let mut unwritten = None;
    // The pass after the last has nothing to count, and encodes the top level.
    for length in 1..=order + 1 {
        let mut workers: Vec<_> = scratches.iter_mut().zip(counting.outboxes(length + 1)).collect();
        let mut encoded =
            EncodedLevel { length: length - 1, counts: below.counts, pieces: Vec::new() };
        let mut contexts =
            std::mem::take(&mut below).jobs.into_iter().scan(0, |before, waiting| {
                Some((std::mem::replace(before, *before + waiting.kept), waiting))
            });
        let jobs = (0..plan.jobs.len()).map(move |number| (number, contexts.next()));
        let writing = Mutex::new(unwritten.take().map(|level| (level, &mut *output)));
        let work = |(scratch, outbox): &mut (&mut Scratch, Outbox<'a>),
                    (number, contexts): (usize, Option<_>)| {
            let pending = lock(&writing).take();
            pending.map_or(Ok(()), |(level, output)| write(counting, level, output))?;
            counting.observer.check()?;
            let mut parents = contexts.map(|(before, waiting)| {
                Assembler::new(counting.store, (settings, length - 1), waiting, before)
            });
            let mut counted = None;
            if length <= order {
                let mut sink = NodeSink::new(counting.store, settings.threshold(length), parents);
                let job = Job { counting, length, number, mail: &mail };
                let width = counting.layout.width(counting.fields(length));
                for_width!(width, scan_job(job, scratch, outbox, &mut sink))?;
                let (waiting, statistics, fed) = sink.finish()?;
                (counted, parents) = (Some((waiting, statistics)), fed);
            }
            counting.observer.advance(1);
            Ok((counted, parents.map(Assembler::finish).transpose()?))
        };
        ordered(jobs, &mut workers, usize::MAX, work, |(counted, piece)| {
            encoded.pieces.extend(piece);
            if let Some((waiting, statistics)) = counted {
                // The start marker is never predicted, so it has no part in the unigrams' numbers.
                let is_start = length == 1 && below.jobs.len() + 1 == plan.jobs.len();
                let statistics = if is_start { Statistics::default() } else { statistics };
                if length == 1 {
                    root.absorb(&statistics.last_context);
                }
                below.add(waiting, &statistics);
            }
            Ok::<_, crate::Error>(())
        })?;
        drop(writing);
        mail = Mail::collect(workers.into_iter().map(|worker| worker.1))?;
        unwritten = (length > 1).then_some(encoded);
    }
    unwritten.map_or(Ok(()), |level| write(counting, level, output))?;
    Ok(root)
}

impl<'a> CountedLevel<'a> {
    fn add(&mut self, waiting: Waiting<'a>, statistics: &Statistics) {
        self.counts.nodes += waiting.kept;
        for count in 0..4 {
            self.counts.raw.0[count] += statistics.raw.0[count];
            self.counts.adjusted.0[count] += statistics.adjusted.0[count];
        }
        self.jobs.push(waiting);
    }
}

fn write(counting: &Counting<'_>, level: EncodedLevel<'_>, output: &mut Output) -> Result<()> {
    // The model takes the room, on disk and in the page cache, that the last pass has left.
    counting.store.spill().shrink()?;
    let (writer, failed) = output.writer();
    write_level((writer, level.counts), (counting.settings, level.length), level.pieces, failed)?;
    output.start_syncing();
    Ok(())
}
