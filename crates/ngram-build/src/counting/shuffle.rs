//! Sending rows to the range of their first word.
//!
//! Invariant: a range receives its rows in the order of the jobs that sent them, and of sending
//! within a job, whichever threads ran those jobs. The passes rely on this stability to sort.

use std::sync::Mutex;

use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::parallel::lock;

use super::packing::{PackedRows, Packing, pack};
use super::rows::{RowLayout, head};
use crate::error::Result;
use crate::store::{FullPages, OpenPage, PageStore, StreamReader};

/// The most rows that are handed over at once.
pub(crate) const BATCH_ROWS: usize = 256;

/// Where a row is sent: its n-gram's first word, and the range that holds that word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Address {
    pub(crate) range: u16,
    pub(crate) word: u32,
}

/// One thread's rows on their way out, in a stream for each range.
pub(crate) struct Outbox<'a> {
    /// For each range: all that sending a row touches, which is its page and its stride.
    open_pages: Vec<(OpenPage<'a, u8>, u8)>,
    streams: Vec<OutgoingStream<'a>>,
    /// The same for all ranges that store a row's word.
    row_bytes: usize,
}

struct OutgoingStream<'a> {
    full_pages: FullPages<'a>,
    packing: Packing,
    /// The jobs that wrote to it.
    job_ends: Vec<JobEnd>,
}

struct JobEnd {
    job: usize,
    stream_bytes: u64,
}

impl<'a> Outbox<'a> {
    /// There is one of `packings` for each range.
    pub(crate) fn new(store: &'a PageStore<'a>, packings: impl Iterator<Item = Packing>) -> Self {
        let stream = |packing| OutgoingStream {
            full_pages: FullPages::new(store),
            packing,
            job_ends: Vec::new(),
        };
        let streams: Vec<_> = packings.map(stream).collect();
        let packings = streams.iter().map(|stream| stream.packing);
        let open_pages = packings.clone().map(|packing| (OpenPage::none(), packing.stride() as u8));
        let row_bytes = packings.map(Packing::row_bytes).max().unwrap_or(0);
        Outbox { open_pages: open_pages.collect(), row_bytes, streams }
    }

    #[inline(always)]
    pub(crate) fn send<const W: usize>(&mut self, to: Address, row: [u64; W]) -> Result<()> {
        self.send_all(&[(to, row)])
    }

    #[inline(always)]
    pub(crate) fn send_all<const W: usize>(&mut self, rows: &[(Address, [u64; W])]) -> Result<()> {
        let open_pages = &mut self.open_pages[..];
        let row_bytes = self.row_bytes;
        for &(to, row) in rows {
            let (page, stride) = &mut open_pages[usize::from(to.range)];
            loop {
                if let Some(bytes) = page.reserve((*stride).into(), Packing::touched_bytes(W)) {
                    pack(to.word, row, row_bytes, bytes);
                    // The CPU does not foresee the next cache line of so many streams.
                    prefetch(bytes.as_ptr().wrapping_add(8 * W + 64));
                    break;
                }
                self.streams[usize::from(to.range)].full_pages.turn_page(page)?;
            }
        }
        Ok(())
    }

    /// Sends `fields` with any `weight`, in as many rows as that takes.
    #[inline(always)]
    pub(crate) fn send_weighted<const W: usize>(
        &mut self,
        layout: RowLayout,
        to: Address,
        fields: [u64; W],
        flags: u64,
        mut weight: u64,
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

    /// The rows for each range, from an outbox that only one job has used.
    pub(crate) fn into_streams(self) -> Result<Vec<StreamReader<'a, u8>>> {
        let streams = self.streams.into_iter().zip(self.open_pages);
        streams.map(|(stream, (page, _))| stream.full_pages.finish(page)).collect()
    }

    /// Marks all that was sent since the last call as the rows of `job`.
    pub(crate) fn end_job(&mut self, job: usize) {
        for (stream, (page, _)) in self.streams.iter_mut().zip(&self.open_pages) {
            let stream_bytes = stream.full_pages.len_with(page);
            if stream_bytes > stream.job_ends.last().map_or(0, |end| end.stream_bytes) {
                stream.job_ends.push(JobEnd { job, stream_bytes });
            }
        }
    }
}

/// The rows that all threads sent in one pass, in an inbox for each range.
pub(crate) struct Mail<'a>(Vec<Mutex<Inbox<'a>>>);

#[derive(Default)]
struct Inbox<'a> {
    packing: Packing,
    /// One from each outbox.
    streams: Vec<StreamReader<'a, u8>>,
    segments: Vec<Segment>,
}

/// The rows that one job sent to one range: the next `bytes` of one of the inbox's streams.
struct Segment {
    job: usize,
    stream: usize,
    bytes: usize,
}

impl<'a> Mail<'a> {
    pub(crate) fn collect(outboxes: impl IntoIterator<Item = Outbox<'a>>) -> Result<Mail<'a>> {
        let mut inboxes: Vec<Inbox<'a>> = Vec::new();
        for mut outbox in outboxes {
            // Rows whose order does not matter are sent outside any job.
            outbox.end_job(usize::MAX);
            inboxes.resize_with(outbox.streams.len(), Inbox::default);
            let sent = outbox.streams.into_iter().zip(outbox.open_pages);
            for ((stream, (page, _)), inbox) in sent.zip(&mut inboxes) {
                let OutgoingStream { full_pages, packing, job_ends } = stream;
                let mut start = 0;
                for JobEnd { job, stream_bytes } in job_ends {
                    let bytes = (stream_bytes - start) as usize;
                    inbox.segments.push(Segment { job, stream: inbox.streams.len(), bytes });
                    start = stream_bytes;
                }
                inbox.packing = packing;
                inbox.streams.push(full_pages.finish(page)?);
            }
        }
        Ok(Mail(inboxes.into_iter().map(Mutex::new).collect()))
    }

    /// Mail for a number of `ranges`, with no rows yet.
    pub(crate) fn empty(ranges: usize) -> Mail<'a> {
        Mail((0..ranges).map(|_| Mutex::default()).collect())
    }

    /// Adds all that the next job sent to `range`.
    pub(crate) fn deliver(&mut self, range: usize, packing: Packing, rows: StreamReader<'a, u8>) {
        let mut inbox = lock(&self.0[range]);
        let stream = inbox.streams.len();
        inbox.packing = packing;
        inbox.segments.push(Segment { job: stream, stream, bytes: rows.len() as usize });
        inbox.streams.push(rows);
    }

    /// Passes the rows of `range` to `visit`, in order, and frees them.
    #[inline(always)]
    pub(crate) fn receive(
        &self,
        range: usize,
        mut visit: impl FnMut(PackedRows<'_>) -> Result<()>,
    ) -> Result<()> {
        let Inbox { packing, mut streams, mut segments } =
            std::mem::take(&mut *lock(&self.0[range]));
        segments.sort_unstable_by_key(|segment| segment.job);
        for segment in segments {
            let mut unread_bytes = segment.bytes;
            while unread_bytes > 0 {
                let max_bytes = unread_bytes.min(BATCH_ROWS * packing.stride());
                let (used_bytes, bytes) = streams[segment.stream].read_padded(max_bytes)?;
                unread_bytes -= used_bytes;
                visit(PackedRows { packing, used_bytes, bytes })?;
            }
            streams[segment.stream].free_if_finished();
        }
        Ok(())
    }
}
