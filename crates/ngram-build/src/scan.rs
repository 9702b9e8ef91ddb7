//! One pass over one job's ranges. In: the rows of the k-grams, grouped by range and sorted by
//! their last k - 1 words. Out: the k-grams in order, and the rows of the (k + 1)-grams.
//!
//! A stable sort by first word leaves the rows sorted by all k words. Each is then sent to the
//! range of the word before it, with its n-gram's position among its siblings: that is the key of
//! the longer n-gram. The distinct words that a k-gram's rows are sent to are its adjusted count.

use std::hint::select_unpredictable;

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::{accelerated, prefetch};

use crate::error::Result;
use crate::nodes::{Counted, NodeSink};
use crate::pipeline::Counting;
use crate::rows::{ENDS_UNIT, Layout, NEW_NODE, NEW_PARENT, head};
use crate::shuffle::{BATCH, Mail, Outbox};

/// The targets of this many words stay in a core's cache.
const CACHED_WORDS: usize = 1 << 16;

/// What one thread keeps from job to job, and from pass to pass.
pub(crate) struct Scratch {
    /// For each word, its range in the low 16 bits, and above them the last n-gram it preceded.
    targets: Buffer<u64>,
    sorted: Buffer<u64>,
    cursors: Vec<u32>,
    /// The number of the last n-gram that this thread met.
    serial: u64,
}

impl Scratch {
    pub(crate) fn new(counting: &Counting<'_>) -> Result<Scratch> {
        let width = counting.layout.width(counting.fields(1));
        Ok(Scratch {
            targets: Buffer::collect(counting.plan.range_of.iter().map(|&range| range.into()))?,
            sorted: Buffer::zeroed(counting.plan.most_rows * width + 1)?,
            cursors: Vec::new(),
            serial: 0,
        })
    }
}

/// One job of the pass over the n-grams of `length` tokens.
pub(crate) struct Job<'j, 'a> {
    pub(crate) counting: &'j Counting<'a>,
    pub(crate) length: usize,
    pub(crate) number: usize,
    pub(crate) mail: &'j Mail<'a>,
}

pub(crate) fn scan_job<'a, const W: usize>(
    job: Job<'_, 'a>,
    scratch: &mut Scratch,
    outbox: &mut Outbox<'a>,
    sink: &mut NodeSink<'a>,
) -> Result<()> {
    let Job { counting, length, number, mail } = job;
    let (plan, layout, order) = (&counting.plan, counting.layout, counting.settings.order.get());
    let Scratch { targets, sorted, cursors, serial } = scratch;
    // Nothing comes before a start marker.
    let goes_on = length < order && number + 1 < plan.jobs.len();
    let mut scanner = Scanner {
        layout,
        is_first_level: length == 1,
        threshold: counting.settings.threshold(length),
        goes_on,
        targets,
        open: Open { serial: *serial, ..Open::default() },
        nodes: vec![Counted::default(); 2 * BATCH + 2],
        last: 0,
        outbox,
        sink,
    };
    for range in plan.jobs[number].clone() {
        let words = plan.ranges[range].clone();
        if words.len() == 1 {
            scanner.begin_word(words.start);
            mail.receive(range, |packed| {
                counting.observer.check()?;
                scanner.scan(packed.rows::<W>().map(|(_, row)| row))
            })?;
            continue;
        }
        counting.observer.check()?;
        let counts = &plan.counts[words.start as usize..words.end as usize];
        let starts =
            counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count as u32)));
        cursors.clear();
        cursors.extend(starts.clone());
        let sorted = sorted.as_chunks_mut::<W>().0;
        mail.receive(range, |packed| {
            for (word, row) in packed.rows::<W>() {
                let cursor = &mut cursors[word as usize - words.start as usize];
                sorted[*cursor as usize] = row;
                *cursor += 1;
            }
            Ok(())
        })?;
        for ((word, start), &end) in words.zip(starts).zip(&*cursors) {
            scanner.begin_word(word);
            sorted[start as usize..end as usize]
                .chunks(BATCH)
                .try_for_each(|rows| scanner.scan(rows.iter().copied()))?;
        }
    }
    *serial = scanner.open.serial;
    scanner.sink.take(&scanner.nodes[1..=scanner.last])?;
    scanner.outbox.end_job(number);
    Ok(())
}

/// The n-gram whose rows are being read.
#[derive(Clone, Copy, Default)]
struct Open {
    serial: u64,
    /// The serial of its first sibling.
    parent: u64,
    /// Its position among the siblings kept.
    position: u32,
    count: u64,
    adjusted: u64,
    /// Flags for the next row, which is the first of its word.
    forced: u64,
}

struct Scanner<'s, 'a> {
    layout: Layout,
    is_first_level: bool,
    threshold: u64,
    /// Whether rows are sent on to another pass.
    goes_on: bool,
    targets: &'s mut [u64],
    open: Open,
    /// The n-grams not yet handed on are at `1..=last`; the last may still grow.
    nodes: Vec<Counted>,
    last: usize,
    outbox: &'s mut Outbox<'a>,
    sink: &'s mut NodeSink<'a>,
}

impl Scanner<'_, '_> {
    fn begin_word(&mut self, word: u32) {
        if self.is_first_level {
            // All words are siblings, each at the position of its id.
            self.open = Open { position: word, count: 0, forced: NEW_NODE, ..self.open };
        } else {
            self.open.forced = NEW_NODE | NEW_PARENT;
        }
    }

    fn scan<const W: usize>(&mut self, rows: impl Iterator<Item = [u64; W]> + Clone) -> Result<()> {
        accelerated(
            #[inline(always)]
            || match self.goes_on {
                true => self.scan_rows::<W, true>(rows),
                false => self.scan_rows::<W, false>(rows),
            },
        )?;
        if self.last > BATCH {
            self.sink.take(&self.nodes[1..self.last])?;
            self.nodes[1] = self.nodes[self.last];
            self.last = 1;
        }
        Ok(())
    }

    /// Whether a row opens an n-gram cannot be predicted, so nothing here branches on it.
    #[inline(always)]
    fn scan_rows<const W: usize, const SENDS: bool>(
        &mut self,
        rows: impl Iterator<Item = [u64; W]> + Clone,
    ) -> Result<()> {
        let (layout, threshold, mut open, mut last) =
            (self.layout, self.threshold, self.open, self.last);
        let (targets, nodes, outbox) = (&mut *self.targets, &mut self.nodes[..], &mut *self.outbox);
        let is_first_level = self.is_first_level;
        // A row's key, and its fields from the word before its n-gram.
        let split = |row| match is_first_level {
            true => (0, row),
            false => (layout.first(&row), layout.rest(row)),
        };
        if SENDS && targets.len() > CACHED_WORDS {
            // The targets of rare words are out of the cache, and here their waits overlap.
            for row in rows.clone() {
                prefetch(targets.as_ptr().wrapping_add(layout.first(&split(row).1) as usize));
            }
        }
        for row in rows {
            let flags = row[0] | std::mem::take(&mut open.forced);
            let (new_node, new_parent) = (flags & NEW_NODE != 0, flags & NEW_PARENT != 0);
            let (weight, ends_unit) = (layout.weight(&row), flags & ENDS_UNIT);
            let (key, before) = split(row);
            last += usize::from(new_node);
            open.serial += u64::from(new_node);
            open.parent = select_unpredictable(new_parent, open.serial, open.parent);
            let next_position = open.position + u32::from(new_node & (open.count > threshold));
            open.position = select_unpredictable(new_parent, 0, next_position);
            open.count = select_unpredictable(new_node, 0, open.count) + weight;
            if SENDS {
                let word = layout.first(&before);
                let target = &mut targets[word as usize];
                let (range, preceded) = (*target as u16, *target >> 16);
                *target = open.serial << 16 | u64::from(range);
                let is_new = u64::from(preceded != open.serial);
                open.adjusted = select_unpredictable(new_node, 0, open.adjusted) + is_new;
                let flags = (is_new * NEW_NODE) | (u64::from(preceded < open.parent) * NEW_PARENT);
                let fields = layout.with_first(open.position, before);
                outbox.send(
                    (range, word),
                    layout.with_head(head(flags | ends_unit, weight), fields),
                )?;
            }
            nodes[last] = Counted {
                count: open.count,
                adjusted: if SENDS { open.adjusted } else { open.count },
                parent: open.parent,
                key,
                ends_unit: ends_unit != 0,
            };
        }
        (self.open, self.last) = (open, last);
        Ok(())
    }
}
