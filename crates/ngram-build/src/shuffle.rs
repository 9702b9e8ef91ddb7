//! Sending rows to the range of their first word.
//!
//! Invariant: a range receives its rows in the order of the jobs that sent them, and of sending
//! within a job, whichever threads ran those jobs. The passes rely on this stability to sort.

use std::sync::Mutex;

use ngram_core::raw::parallel::lock;

use crate::error::Result;
use crate::packing::{Packed, Packing};
use crate::rows::{Layout, head};
use crate::store::{Reader, Store, Writer};

/// The most rows handed over at once.
pub(crate) const BATCH: usize = 1024;

/// One thread's rows on their way out.
pub(crate) struct Outbox<'a> {
    writers: Vec<(Writer<'a, u8>, Packing)>,
    /// For each range, the jobs that wrote to it and where each stopped.
    marks: Vec<Vec<(usize, u64)>>,
}

impl<'a> Outbox<'a> {
    /// There is one of `packings` for each range.
    pub(crate) fn new(store: &'a Store<'a>, packings: impl Iterator<Item = Packing>) -> Outbox<'a> {
        let writers: Vec<_> = packings.map(|packing| (Writer::new(store), packing)).collect();
        Outbox { marks: vec![Vec::new(); writers.len()], writers }
    }

    /// Sends `row` to `word`, which is in `range`.
    #[inline(always)]
    pub(crate) fn send<const W: usize>(
        &mut self,
        (range, word): (u16, u32),
        row: [u64; W],
    ) -> Result<()> {
        let (writer, packing) = &mut self.writers[usize::from(range)];
        let room = writer.reserve(packing.stride(), Packing::room(W))?;
        packing.pack(word, row, room);
        ngram_core::raw::cpu::prefetch(room.as_ptr().wrapping_add(8 * W + 64));
        Ok(())
    }

    /// Sends `fields` with any `weight`, in as many rows as that takes.
    #[inline(always)]
    pub(crate) fn send_weighted<const W: usize>(
        &mut self,
        layout: Layout,
        to: (u16, u32),
        fields: [u64; W],
        (flags, mut weight): (u64, u64),
    ) -> Result<()> {
        loop {
            let part = weight.min(layout.max_weight());
            self.send(to, layout.with_head(head(flags, part), fields))?;
            weight -= part;
            if weight == 0 {
                return Ok(());
            }
        }
    }

    /// Files all that was sent since the last call under `job`.
    pub(crate) fn end_job(&mut self, job: usize) {
        for ((writer, _), marks) in self.writers.iter().zip(&mut self.marks) {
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
    packing: Packing,
    readers: Vec<Reader<'a, u8>>,
    /// A job, the reader that has its bytes, and how many.
    segments: Vec<(usize, usize, usize)>,
}

impl<'a> Mail<'a> {
    pub(crate) fn collect(outboxes: impl IntoIterator<Item = Outbox<'a>>) -> Result<Mail<'a>> {
        let mut inboxes: Vec<Inbox<'a>> = Vec::new();
        for mut outbox in outboxes {
            outbox.end_job(usize::MAX);
            inboxes.resize_with(outbox.writers.len(), Inbox::default);
            for (((writer, packing), marks), inbox) in
                outbox.writers.into_iter().zip(outbox.marks).zip(&mut inboxes)
            {
                let mut start = 0;
                for (job, end) in marks {
                    inbox.segments.push((job, inbox.readers.len(), (end - start) as usize));
                    start = end;
                }
                inbox.packing = packing;
                inbox.readers.push(writer.finish()?);
            }
        }
        Ok(Mail(inboxes.into_iter().map(Mutex::new).collect()))
    }

    /// Passes the rows of `range` to `take`, in order, and frees them.
    #[inline(always)]
    pub(crate) fn receive(
        &self,
        range: usize,
        mut take: impl FnMut(Packed<'_>) -> Result<()>,
    ) -> Result<()> {
        let Inbox { packing, mut readers, mut segments } =
            std::mem::take(&mut *lock(&self.0[range]));
        segments.sort_unstable();
        for (_, reader, mut left) in segments {
            while left > 0 {
                let most = left.min(BATCH * packing.stride());
                let (len, bytes) = readers[reader].read_with_scratch(most)?;
                left -= len;
                take(Packed { packing, len, bytes })?;
            }
        }
        readers.into_iter().try_for_each(|reader| reader.for_each(|_| Ok(())))
    }
}
