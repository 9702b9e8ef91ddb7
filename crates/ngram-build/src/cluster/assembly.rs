//! The tasks that lead from blocks to the model's file.
//!
//! One task writes a draft: the file without the blocks that the jobs encoded, or their rows in the
//! directories. Then each of many tasks writes one stretch of the file, from the draft and the blocks
//! that fall in it. Stretches begin at page boundaries, since a network file system may lose one of
//! two machines' writes to the same page.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use ngram_core::raw::format::{
    DraftHeader, Extent, ModelWriter, PREAMBLE_BYTES, RowEncoder, TableWriter, Totals, seal,
};
use ngram_core::raw::{HUGE_PAGE, file_system};

use super::folder::MODEL;
use super::passes::{BLOCK_BYTES, EXTENTS, read_outline};
use super::records::{CorpusSummary, LayoutSummary, take_word};
use super::task::Step;
use super::words::{RANKED_WORDS, SORTED_FINGERPRINTS};
use super::worker::{Work, save_summary};
use crate::counting::blocks::LevelJoints;
use crate::error::{ClusterError, Error, Result, work_file_error};
use crate::store::{PageStore, StreamReader, StreamWriter};

// The streams of the layout task's result, after its summary.
const DRAFT: usize = 1;
const GAPS: usize = 2;
/// The one stream of a writing task's result.
const CHECKSUMS: usize = 0;

/// The largest page that a common system has.
const MAX_PAGE_BYTES: u64 = 64 << 10;

/// A place in the file for what one job encoded of one level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gap {
    start: u64,
    end: u64,
    pass: u32,
    job: u32,
    /// 1 if it is for the job's rows of the directory, and 0 if for its blocks.
    is_directory: u64,
    rows: RowEncoder,
}

impl Gap {
    fn new(place: Range<u64>, pass: usize, job: usize, rows: Option<RowEncoder>) -> Gap {
        Gap {
            start: place.start,
            end: place.end,
            pass: pass as u32,
            job: job as u32,
            is_directory: rows.is_some().into(),
            rows: rows.unwrap_or_default(),
        }
    }
}

/// Lets a [`ModelWriter`] write to a stream.
struct DraftWriter<'a>(StreamWriter<'a, u8>);

impl Write for DraftWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The stream's own error, from inside the one that a [`DraftWriter`] gave.
fn stream_error(error: io::Error) -> Error {
    error.downcast().expect("only the stream can fail")
}

impl Work<'_> {
    pub(super) fn lay_out(&self) -> Result<()> {
        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Layout, 0)?;
        let corpus = self.corpus_summary()?;
        let mut writer = self.begin_draft(&corpus, store)?;
        let mut gaps = Vec::new();
        for ngram_order in 1..=self.order() {
            self.observer.check()?;
            self.draft_level(ngram_order, corpus.jobs, &mut writer, &mut gaps, store)?;
        }
        let root = self.totals_of_jobs(1, corpus.jobs)?.root;
        let (DraftWriter(draft), header) =
            writer.finish_draft(Totals { tokens: corpus.tokens, units: corpus.units, root });

        let share = header.sections_end.div_ceil(self.plan.tasks as u64);
        // Whole huge pages are cached as such, which spares the model's readers most page faults.
        let alignment = if share > HUGE_PAGE as u64 { HUGE_PAGE as u64 } else { MAX_PAGE_BYTES };
        let summary = LayoutSummary {
            sections_end: header.sections_end,
            draft_header: header.bytes,
            stretch_bytes: share.next_multiple_of(alignment),
        };
        let gaps = store.save(&gaps)?;
        store.commit([save_summary(store, &summary)?, draft.finish()?.into_saved(), gaps])
    }

    /// Writes the vocabulary and the fingerprints.
    fn begin_draft<'a>(
        &self,
        corpus: &CorpusSummary,
        store: &'a PageStore<'a>,
    ) -> Result<ModelWriter<DraftWriter<'a>>> {
        let CorpusSummary { kept_words, unseen_words, .. } = *corpus;
        let word_list = self.result(Step::Ranking, 0)?.stream(RANKED_WORDS, store)?;
        let word_list = word_list.into_buffer()?;
        let words_at = |ranks: Range<usize>| {
            let mut unread = &word_list[..];
            let mut words = std::iter::from_fn(move || take_word(&mut unread)).skip(ranks.start);
            ranks.map(move |_| words.next().expect("the summary counted them").0)
        };
        let mut writer = ModelWriter::with_unseen_words(
            DraftWriter(StreamWriter::new(store)),
            self.plan.request.settings.for_text(&self.folder)?,
            words_at(0..kept_words),
            words_at(kept_words..kept_words + unseen_words),
        )
        .map_err(stream_error)?;

        if corpus.has_fingerprints {
            let mut fingerprints = writer.fingerprints();
            for shard in 0..self.shards() {
                let mut result = self.result(Step::Gathering, shard)?;
                result.stream(SORTED_FINGERPRINTS, store)?.for_each_page(|sorted| {
                    let pushed = sorted.iter().try_for_each(|&value| fingerprints.push(value));
                    pushed.map_err(stream_error)
                })?;
            }
            fingerprints.finish().map_err(stream_error)?;
        }
        Ok(writer)
    }

    /// Writes the blocks that span jobs, and leaves gaps for all others.
    fn draft_level<'a>(
        &self,
        ngram_order: usize,
        jobs: usize,
        writer: &mut ModelWriter<DraftWriter<'a>>,
        gaps: &mut Vec<Gap>,
        store: &'a PageStore<'a>,
    ) -> Result<()> {
        // A level is encoded in the pass after the one that counted it.
        let pass = ngram_order + 1;
        let mut outlines = Vec::new();
        let mut whole_blocks = Vec::new();
        for job in 0..jobs {
            let mut blocks = self.blocks(pass, job)?;
            outlines.push(read_outline(&mut blocks)?);
            whole_blocks.push(blocks.stream::<Extent>(EXTENTS, store)?.len());
        }
        let joints = LevelJoints::new(&self.settings, ngram_order, outlines.iter());
        let mut level = writer.level(self.totals_of_jobs(ngram_order, jobs)?.level, joints.extent);
        let write = || {
            for (job, joined) in joints.before_part.iter().enumerate() {
                joined.iter().try_for_each(|block| level.row(&block.extent))?;
                let (place, rows) = level.skip_rows(whole_blocks[job], &outlines[job].extent);
                gaps.push(Gap::new(place, pass, job, Some(rows)));
            }
            level.row(&joints.last_block.extent)?;
            level.end_rows()?;
            for (job, joined) in joints.before_part.iter().enumerate() {
                joined.iter().try_for_each(|block| level.blocks(&block.bytes))?;
                gaps.push(Gap::new(level.skip_blocks(&outlines[job].extent), pass, job, None));
            }
            level.blocks(&joints.last_block.bytes)?;
            level.finish()
        };
        write().map_err(stream_error)
    }

    pub(super) fn write_stretch(&self, number: usize) -> Result<()> {
        let mut pages = self.pages();
        let store = &self.result_store(&mut pages, Step::Writing, number)?;
        let LayoutSummary { sections_end, stretch_bytes, .. } = self.layout_summary()?;
        let start = (number as u64 * stretch_bytes).max(PREAMBLE_BYTES as u64);
        let end = ((number as u64 + 1) * stretch_bytes).min(sections_end);
        let mut layout = self.result(Step::Layout, 0)?;
        let gaps: Vec<Gap> = layout.read_whole(GAPS)?;
        let gap_bytes_before = gaps.iter().map(|gap| gap.end.min(start) - gap.start.min(start));
        let mut draft = layout.stream(DRAFT, store)?.skip(start - gap_bytes_before.sum::<u64>())?;

        let path = self.folder.file(MODEL);
        let mut stretch = Stretch::open(&path, start)?;
        for gap in gaps.iter().filter(|gap| gap.start.max(start) < gap.end.min(end)) {
            self.observer.check()?;
            stretch.copy_until(gap.start, &mut draft)?;
            let skipped = stretch.offset - gap.start;
            let mut blocks = self.blocks(gap.pass as usize, gap.job as usize)?;
            if gap.is_directory == 1 {
                stretch.write_rows(gap, end, blocks.stream(EXTENTS, store)?)?;
            } else {
                let mut bytes = blocks.stream(BLOCK_BYTES, store)?.skip(skipped)?;
                stretch.copy_until(gap.end.min(end), &mut bytes)?;
                bytes.free_if_finished();
            }
        }
        stretch.copy_until(end, &mut draft)?;
        store.commit([store.save(&stretch.finish()?)?])
    }

    /// The driver's part: ends the file that the writing tasks have filled.
    pub(super) fn seal_model(&self) -> Result<()> {
        let layout = self.layout_summary()?;
        let mut checksums = Vec::new();
        for stretch in 0..layout.stretches() {
            checksums.extend(self.result(Step::Writing, stretch)?.read_whole::<u8>(CHECKSUMS)?);
        }
        let draft = DraftHeader { sections_end: layout.sections_end, bytes: layout.draft_header };
        let path = self.folder.file(MODEL);
        let file = File::options().write(true).open(&path);
        file.and_then(|file| seal(file, &draft, &checksums)).map_err(work_file_error(&path))
    }
}

/// A part of the model that is being written, from front to back.
struct Stretch<'p> {
    file: BufWriter<File>,
    path: &'p Path,
    /// Of the next byte, in the file.
    offset: u64,
    checksums: TableWriter,
}

impl<'p> Stretch<'p> {
    fn open(path: &'p Path, offset: u64) -> Result<Stretch<'p>> {
        let mut file = File::options().write(true).open(path).map_err(work_file_error(path))?;
        file.seek(SeekFrom::Start(offset)).map_err(work_file_error(path))?;
        let file = BufWriter::with_capacity(HUGE_PAGE, file);
        Ok(Stretch { file, path, offset, checksums: TableWriter::starting_at(offset) })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.offset += bytes.len() as u64;
        self.checksums.update(bytes);
        // Filling the buffer to its end keeps the writes aligned.
        let room = self.file.capacity() - self.file.buffer().len();
        let (fitting, rest) = bytes.split_at(bytes.len().min(room));
        let written = self.file.write_all(fitting).and_then(|()| self.file.write_all(rest));
        written.map_err(work_file_error(self.path))
    }

    /// Goes on with the bytes of `stream`, unless it has already reached `end`.
    fn copy_until(&mut self, end: u64, stream: &mut StreamReader<'_, u8>) -> Result<()> {
        while self.offset < end {
            match stream.read_padded((end - self.offset).try_into().unwrap_or(usize::MAX))? {
                (0, _) => return Err(ClusterError::DamagedWorkFile(self.path.into()).into()),
                (len, bytes) => self.write(&bytes[..len])?,
            }
        }
        Ok(())
    }

    /// Goes on with the rows for `gap`, as far as `end`. Each row depends on all blocks before it,
    /// so those that lie before the stretch are encoded too.
    fn write_rows(&mut self, gap: &Gap, end: u64, extents: StreamReader<'_, Extent>) -> Result<()> {
        let mut encoder = gap.rows;
        let mut rows = Vec::new();
        let mut rows_start = gap.start;
        extents.for_each_page(|extents| {
            rows.clear();
            extents.iter().for_each(|extent| rows.extend(encoder.encode(extent, &mut [0; _])));
            let index_of =
                |offset: u64| offset.saturating_sub(rows_start).min(rows.len() as u64) as usize;
            let wanted = index_of(self.offset)..index_of(end);
            rows_start += rows.len() as u64;
            self.write(&rows[wanted])
        })
    }

    /// Syncs it, and returns its checksums.
    fn finish(mut self) -> Result<Vec<u8>> {
        let synced = self.file.flush().and_then(|()| file_system::sync(self.file.get_ref()));
        synced.map_err(work_file_error(self.path))?;
        Ok(self.checksums.finish())
    }
}
