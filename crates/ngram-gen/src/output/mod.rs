//! Samples as lines of text or JSON, streamed in bounded memory.

mod json;
mod line;
mod table;

use std::fmt::Display;
use std::io::Write;

use ngram_core::Observer;

use self::line::{Buffers, write_sample};
use crate::batch::{BatchState, Request};
use crate::limits::REVOCABLE_TOKENS;
use crate::opening::Opening;
use crate::run::Job;
use crate::sample::Draft;
use crate::{Batch, Error, Generator, Workspace};

/// A sample too long to hold is written out each time that it has this many words.
const PIECE_WORDS: usize = 4 * REVOCABLE_TOKENS as usize;

/// How a [`Printer`] writes a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A line of text, in which a line break is written as `\n` or `\r`. With
    /// [`Detail::Steps`](crate::Detail::Steps), a table follows it.
    #[default]
    Text,
    /// As [`Format::Text`], with every control character made visible.
    Terminal,
    /// A line of JSON, with as much as the generator's [`Detail`](crate::Detail) gives.
    Json,
}

/// Writes samples as they are made. Each call goes on numbering where the last one stopped, so the
/// output does not depend on how the prompts are divided among calls.
pub struct Printer<'a> {
    generator: &'a Generator,
    batch: Batch,
    format: Format,
    observer: &'a dyn Observer,
    /// The number of the next sample.
    next_number: u64,
    has_printed_copy: bool,
    state: BatchState,
    /// Draws the samples that are too long to hold.
    workspace: Workspace,
}

/// The output of one share of the samples.
#[derive(Default)]
struct Page {
    buffers: Buffers,
    samples: u64,
    gaps: Vec<Gap>,
}

/// A sample left out of a page as too long.
struct Gap {
    bytes_before: usize,
    samples_before: u64,
    prompt: String,
    seed: u64,
}

/// How far a call had come when it failed.
#[derive(Default)]
struct Written {
    samples: u64,
    is_mid_line: bool,
}

impl<'a> Printer<'a> {
    /// A printer that has printed nothing yet.
    pub fn new(generator: &'a Generator, batch: Batch, format: Format) -> Printer<'a> {
        Printer {
            generator,
            batch,
            format,
            observer: &(),
            next_number: 0,
            has_printed_copy: false,
            state: BatchState::default(),
            workspace: Workspace::default(),
        }
    }

    /// Asks `observer` whether to stop, every few thousand tokens.
    #[must_use]
    pub fn observed_by(self, observer: &'a dyn Observer) -> Printer<'a> {
        Printer { observer, ..self }
    }

    /// [`Generator::copy_note`], if any sample printed so far is a copy.
    pub fn copy_note(&self) -> Option<String> {
        self.has_printed_copy.then(|| self.generator.copy_note())
    }

    /// Writes the samples of each prompt in turn, and flushes. If one cannot be made, those before
    /// it are written.
    pub fn print(
        &mut self,
        prompts: &[impl AsRef<str> + Sync],
        out: &mut (impl Write + Send),
    ) -> Result<(), Error> {
        self.write(prompts, out, &mut Written::default())
    }

    /// As [`Printer::print`], but goes on after a prompt whose limits cannot be met, and passes its
    /// index and the error to `on_unmet`. Its missing samples are empty lines, or in JSON have a
    /// null `text` and an `error`, so that the others keep their lines and their seeds.
    pub fn answer(
        &mut self,
        prompts: &[impl AsRef<str> + Sync],
        out: &mut (impl Write + Send),
        mut on_unmet: impl FnMut(usize, Error),
    ) -> Result<(), Error> {
        let samples = self.batch.samples;
        let mut next = 0;
        while next < prompts.len() {
            let first_number = self.next_number;
            let mut written = Written::default();
            let error = match self.write(&prompts[next..], out, &mut written) {
                Err(error @ Error::Unmet { .. }) if !written.is_mid_line => error,
                outcome => return outcome,
            };
            self.next_number = first_number.wrapping_add(written.samples);
            self.write_missing(samples - written.samples % samples, &error, out)?;
            next += (written.samples / samples) as usize + 1;
            on_unmet(next - 1, error);
        }
        Ok(())
    }

    /// Answers a prompt that could not be read, as [`Printer::answer`] does one that has no sample.
    pub fn answer_unread(
        &mut self,
        cause: &impl Display,
        out: &mut impl Write,
    ) -> Result<(), Error> {
        self.write_missing(self.batch.samples, cause, out)
    }

    fn write_missing(
        &mut self,
        samples: u64,
        cause: &impl Display,
        out: &mut impl Write,
    ) -> Result<(), Error> {
        let line = match self.format {
            Format::Json => json::failure(&cause.to_string()),
            _ => b"\n".to_vec(),
        };
        self.next_number = self.next_number.wrapping_add(samples);
        (0..samples).try_for_each(|_| out.write_all(&line))?;
        Ok(out.flush()?)
    }

    fn write(
        &mut self,
        prompts: &[impl AsRef<str> + Sync],
        out: &mut (impl Write + Send),
        written: &mut Written,
    ) -> Result<(), Error> {
        let Printer { generator, batch, format, observer, next_number: first, .. } = *self;
        let request =
            Request { prompts, batch, first, held_words: generator.held_words(), observer };
        self.next_number = first.wrapping_add(batch.samples.wrapping_mul(prompts.len() as u64));
        let add = |page: &mut Page, job: Job<'_>, draft: Option<&Draft>| {
            match draft {
                Some(draft) => {
                    write_sample(
                        &generator.plan,
                        format,
                        job,
                        &mut page.buffers,
                        |buffers, visit| visit(draft, buffers),
                    )?;
                }
                None => page.gaps.push(Gap {
                    bytes_before: page.buffers.bytes.len(),
                    samples_before: page.samples,
                    prompt: job.opening.prompt.into(),
                    seed: job.seed,
                }),
            }
            page.samples += 1;
            Ok(())
        };
        generator.run_batch(&request, &mut self.state, add, |page| {
            self.has_printed_copy |= page.buffers.has_copy;
            let samples_before_page = written.samples;
            let mut start = 0;
            for gap in &page.gaps {
                out.write_all(&page.buffers.bytes[start..gap.bytes_before])?;
                start = gap.bytes_before;
                written.samples = samples_before_page + gap.samples_before;

                let job =
                    Job { opening: &Opening::new(&generator.plan, &gap.prompt), seed: gap.seed };
                let run = generator.run(observer, PIECE_WORDS);
                let mut buffers = Buffers::default();
                write_sample(run.plan, format, job, &mut buffers, |buffers, visit| {
                    self.workspace.run(&run, &[job], &mut |piece: &mut Draft| {
                        visit(piece, buffers)?;
                        run.plan.check_model()?;
                        self.has_printed_copy |= buffers.has_copy;
                        written.is_mid_line = true;
                        out.write_all(&buffers.bytes)?;
                        buffers.bytes.clear();
                        Ok(())
                    })
                })?;
                written.is_mid_line = false;
                out.write_all(&buffers.bytes)?;
            }
            out.write_all(&page.buffers.bytes[start..])?;
            written.samples = samples_before_page + page.samples;
            Ok(out.flush()?)
        })
    }
}
