//! Sending rows to the range of their first word.
//!
//! Invariant: a range receives its rows in the order of the jobs that sent them, and of sending
//! within a job, whichever threads ran those jobs. The passes rely on this stability to sort.

use std::sync::Mutex;

use ngram_core::parallel::lock;

use crate::error::Result;
use crate::rows::Layout;
use crate::store::{Reader, Store, Writer};

/// The most rows handed over at once.
pub(crate) const BATCH: usize = 1024;

/// One thread's rows on their way out.
pub(crate) struct Outbox<'a> {
    writers: Vec<Writer<'a, u64>>,
    /// For each range, the jobs that wrote to it and where each stopped.
    marks: Vec<Vec<(usize, u64)>>,
}

impl<'a> Outbox<'a> {
    pub(crate) fn new(store: &'a Store<'a>, ranges: usize) -> Outbox<'a> {
        Outbox {
            writers: (0..ranges).map(|_| Writer::new(store)).collect(),
            marks: vec![Vec::new(); ranges],
        }
    }

    /// Sends the first `width` words of `ids`, with `tail` in the last of them.
    #[inline(always)]
    pub(crate) fn send<const W: usize>(
        &mut self,
        range: u16,
        ids: [u64; W],
        width: usize,
        tail: u64,
    ) -> Result<()> {
        let room = self.writers[usize::from(range)].append::<W>(width)?;
        *room = std::array::from_fn(|at| ids[at] | if at + 1 == width { tail } else { 0 });
        ngram_core::cpu::prefetch(room.as_ptr().wrapping_add(W + 8));
        Ok(())
    }

    /// Sends `ids` with any `weight`, in as many rows as that takes.
    #[inline(always)]
    pub(crate) fn send_weighted<const W: usize>(
        &mut self,
        layout: Layout,
        range: u16,
        ids: [u64; W],
        (flags, key, mut weight): (u64, u32, u64),
    ) -> Result<()> {
        loop {
            let part = weight.min(layout.max_weight());
            self.send(range, ids, W, layout.tail(flags, key, part))?;
            weight -= part;
            if weight == 0 {
                return Ok(());
            }
        }
    }

    /// Files all that was sent since the last call under `job`.
    pub(crate) fn end_job(&mut self, job: usize) {
        for (writer, marks) in self.writers.iter().zip(&mut self.marks) {
            if writer.len() > marks.last().map_or(0, |mark| mark.1) {
                marks.push((job, writer.len()));
            }
        }
    }
}

/// The rows that all threads sent, by range.
pub(crate) struct Mail<'a>(Vec<Mutex<Inbox<'a>>>);

#[derive(Default)]
struct Inbox<'a> {
    readers: Vec<Reader<'a, u64>>,
    /// A job, the reader that has its words, and how many.
    segments: Vec<(usize, usize, usize)>,
}

impl<'a> Mail<'a> {
    pub(crate) fn collect(outboxes: impl IntoIterator<Item = Outbox<'a>>) -> Result<Mail<'a>> {
        let mut inboxes: Vec<Inbox<'a>> = Vec::new();
        for mut outbox in outboxes {
            outbox.end_job(usize::MAX);
            inboxes.resize_with(outbox.writers.len(), Inbox::default);
            for ((writer, marks), inbox) in
                outbox.writers.into_iter().zip(outbox.marks).zip(&mut inboxes)
            {
                let mut start = 0;
                for (job, end) in marks {
                    inbox.segments.push((job, inbox.readers.len(), (end - start) as usize));
                    start = end;
                }
                inbox.readers.push(writer.finish()?);
            }
        }
        Ok(Mail(inboxes.into_iter().map(Mutex::new).collect()))
    }

    /// Passes the rows of `range` to `take`, in order, and frees them.
    #[inline(always)]
    pub(crate) fn receive<const W: usize>(
        &self,
        range: usize,
        mut take: impl FnMut(&[[u64; W]]) -> Result<()>,
    ) -> Result<()> {
        let Inbox { mut readers, mut segments } = std::mem::take(&mut *lock(&self.0[range]));
        segments.sort_unstable();
        for (_, reader, mut left) in segments {
            while left > 0 {
                let words = readers[reader].read(left.min(BATCH * W))?;
                left -= words.len();
                take(words.as_chunks().0)?;
            }
        }
        readers.into_iter().try_for_each(|reader| reader.for_each(|_| Ok(())))
    }
}
