//! Samples as lines of text or JSON, streamed in bounded memory.
//!
//! A line has up to three lists: text, tokens and steps. A sample too long to hold is drawn again
//! for each of them, from the same seed.

mod json;
mod table;

use std::io::Write;

use ngram_core::text::shown::{push_inside_json, visible};

use self::table::Table;
use crate::batch::{Request, Worker};
use crate::engine::Job;
use crate::opening::Opening;
use crate::sample::Draft;
use crate::{Batch, Detail, Error, Generator, Workspace};

/// How a [`Printer`] writes a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A line of text, in which a line break is written as `\n` or `\r`. With [`Detail::Steps`], a
    /// table follows it.
    #[default]
    Text,
    /// As [`Format::Text`], with every control character made visible.
    Terminal,
    /// A line of JSON, with as much as the generator's [`Detail`] gives.
    Json,
}

/// Writes samples as they are made. Each call goes on numbering where the last one stopped, so the
/// output does not depend on how the prompts are divided among calls.
pub struct Printer<'a> {
    generator: &'a Generator<'a>,
    batch: Batch,
    format: Format,
    printed: u64,
    workers: Vec<Worker>,
    /// Draws the samples that are too long to hold.
    workspace: Workspace,
}

/// The output of some samples.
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

#[derive(Default)]
struct Buffers {
    bytes: Vec<u8>,
    text: String,
}

/// Adds a piece of a sample to the output.
type Visit<'a> = &'a mut dyn FnMut(&Draft, &mut Buffers);

impl<'a> Printer<'a> {
    /// A printer that has printed nothing yet.
    pub fn new(generator: &'a Generator<'a>, batch: Batch, format: Format) -> Printer<'a> {
        Printer {
            generator,
            batch,
            format,
            printed: 0,
            workers: Vec::new(),
            workspace: Workspace::default(),
        }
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
        let (samples, mut next) = (self.batch.samples, 0);
        while next < prompts.len() {
            let (first, mut written) = (self.printed, Written::default());
            let error = match self.write(&prompts[next..], out, &mut written) {
                Err(error @ Error::Unmet(_)) if !written.is_mid_line => error,
                outcome => return outcome,
            };
            let line = match self.format {
                Format::Json => json::failure(&error.to_string()),
                _ => b"\n".to_vec(),
            };
            (written.samples % samples..samples).try_for_each(|_| out.write_all(&line))?;
            out.flush()?;
            let answered = written.samples / samples + 1;
            self.printed = first.wrapping_add(answered.wrapping_mul(samples));
            next += answered as usize;
            on_unmet(next - 1, error);
        }
        Ok(())
    }

    fn write(
        &mut self,
        prompts: &[impl AsRef<str> + Sync],
        out: &mut (impl Write + Send),
        written: &mut Written,
    ) -> Result<(), Error> {
        let Printer { generator, batch, format, ref mut workspace, .. } = *self;
        let request =
            Request { prompts, batch, first: self.printed, held_words: generator.held_words() };
        self.printed = self.printed.wrapping_add(batch.samples.wrapping_mul(prompts.len() as u64));
        let add = |page: &mut Page, job: Job<'_>, draft: Option<&Draft>| {
            match draft {
                Some(draft) => {
                    let Ok(()) = write_sample(
                        generator,
                        format,
                        job,
                        &mut page.buffers,
                        |buffers, visit| {
                            visit(draft, buffers);
                            Ok::<(), std::convert::Infallible>(())
                        },
                    );
                }
                None => page.gaps.push(Gap {
                    bytes_before: page.buffers.bytes.len(),
                    samples_before: page.samples,
                    prompt: job.opening.prompt.into(),
                    seed: job.seed,
                }),
            }
            page.samples += 1;
        };
        generator.run_shares(&request, &mut self.workers, add, |page| {
            let (first, mut start) = (written.samples, 0);
            for gap in &page.gaps {
                out.write_all(&page.buffers.bytes[start..gap.bytes_before])?;
                (start, written.samples) = (gap.bytes_before, first + gap.samples_before);
                let opening = &Opening::new(&generator.plan, &gap.prompt);
                let job = Job { opening, seed: gap.seed };
                stream(generator, format, job, workspace, out, &mut written.is_mid_line)?;
            }
            out.write_all(&page.buffers.bytes[start..])?;
            written.samples = first + page.samples;
            Ok(out.flush()?)
        })
    }
}

/// Writes one sample piece by piece.
fn stream(
    generator: &Generator<'_>,
    format: Format,
    job: Job<'_>,
    workspace: &mut Workspace,
    out: &mut impl Write,
    is_mid_line: &mut bool,
) -> Result<(), Error> {
    let mut buffers = Buffers::default();
    let run = generator.run(4 * crate::engine::RETRIED_TOKENS);
    write_sample(generator, format, job, &mut buffers, |buffers, visit| {
        workspace.run(&run, &[job], &mut |piece: &mut Draft| {
            visit(piece, buffers);
            out.write_all(&buffers.bytes)?;
            buffers.bytes.clear();
            *is_mid_line = true;
            Ok(())
        })
    })?;
    *is_mid_line = false;
    Ok(out.write_all(&buffers.bytes)?)
}

/// `replay` shows the sample's pieces, in order, to the visitor that it is given.
fn write_sample<E>(
    generator: &Generator<'_>,
    format: Format,
    job: Job<'_>,
    buffers: &mut Buffers,
    mut replay: impl FnMut(&mut Buffers, Visit<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let (model, detail) = (generator.plan.model, generator.plan.detail);
    if format == Format::Json {
        buffers.bytes.extend(b"{\"text\":\"");
    }
    escape(format, job.opening.prompt, &mut buffers.bytes);
    let (mut joiner, mut log10_probability) = (job.opening.joiner.clone(), 0.0);
    replay(buffers, &mut |piece, Buffers { bytes, text }| {
        piece.write_text(model, &mut joiner, text);
        let settled = joiner.settled(text);
        escape(format, settled, bytes);
        text.drain(..settled.len());
        log10_probability = piece.log10_probability;
    })?;
    // What is left is a space and a quote, or nothing.
    if !buffers.text.is_empty() {
        escape(format, &std::mem::take(&mut buffers.text), &mut buffers.bytes);
    }
    if format == Format::Json {
        buffers.bytes.extend(b"\",\"tokens\":[");
        let mut list = json::List::default();
        replay(buffers, &mut |piece, buffers| list.tokens(model, piece, &mut buffers.bytes))?;
        buffers.bytes.push(b']');
        if detail > Detail::Text {
            json::field("log10_probability", log10_probability, &mut buffers.bytes);
        }
        json::field("seed", job.seed, &mut buffers.bytes);
        if detail == Detail::Steps {
            buffers.bytes.extend(b",\"steps\":[");
            let mut list = json::List::default();
            replay(buffers, &mut |piece, buffers| list.steps(model, piece, &mut buffers.bytes))?;
            buffers.bytes.push(b']');
        }
        buffers.bytes.push(b'}');
    } else if detail == Detail::Steps {
        let mut table = Table::new(generator, job.opening);
        replay(buffers, &mut |piece, buffers| buffers.bytes.extend(table.rows(piece).bytes()))?;
        buffers.bytes.extend(table::footer(log10_probability, job.seed).bytes());
    }
    buffers.bytes.push(b'\n');
    Ok(())
}

fn escape(format: Format, text: &str, out: &mut Vec<u8>) {
    let has_break = || memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
    match format {
        Format::Json => push_inside_json(text, out),
        Format::Terminal => out.extend(visible(text).as_bytes()),
        Format::Text if has_break() => {
            out.extend(text.replace('\n', "\\n").replace('\r', "\\r").as_bytes())
        }
        Format::Text => out.extend(text.as_bytes()),
    }
}
