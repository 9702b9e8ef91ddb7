//! The passes over the input.

use std::fs::File;
use std::io::BufReader;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use ngram_core::Stage;
use ngram_input::{Chunk, Format, Origin, Reader, Record, Role, Tally};

use super::files::stamp;
use super::measure::Scratch;
use super::output::{Folders, Outputs, RowText};
use super::resume::Measures;
use super::share::Cutoff;
use super::{Job, Totals};
use crate::Error;
use crate::stream::note_left_out;

/// What a pass meets, in order.
enum Event<T> {
    BeginFile(usize),
    Rows(T),
    EndFile,
}

/// Runs `work` on the chunks of the inputs `files`, on all threads, and consumes the events in order.
fn read_files<R: Send>(
    job: &Job,
    files: &[usize],
    work: impl Fn(&mut Scratch, &Chunk) -> Result<R, Error> + Sync,
    consume: impl FnMut(Event<R>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let size = |&file: &usize| job.files.inputs[file].part.as_ref().map(|part| part.bytes());
    job.run.observer.stage(Stage::Reading, files.iter().map(size).sum());
    let events = files.iter().flat_map(|&file| {
        let sources = vec![job.files.inputs[file].source()];
        let (reader, failure) = match Reader::new(sources, job.read, job.measure.text_rules()) {
            Ok(reader) => (Some(reader.by_row()), None),
            Err(error) => (None, Some(Err(error))),
        };
        let chunks =
            reader.into_iter().flatten().chain(failure).map(|chunk| chunk.map(Event::Rows));
        iter::once(Ok(Event::BeginFile(file))).chain(chunks).chain([Ok(Event::EndFile)])
    });
    let work = |scratch: &mut Scratch, event: Result<Event<Chunk>, ngram_input::Error>| {
        Ok(match event? {
            Event::BeginFile(file) => Event::BeginFile(file),
            Event::EndFile => Event::EndFile,
            Event::Rows(chunk) => {
                job.run.observer.advance(chunk.input_bytes());
                Event::Rows(work(scratch, &chunk)?)
            }
        })
    };
    job.run.in_order(events, work, consume)
}

/// Stores the measure of each row, for those of the inputs `files` that have none stored.
pub(super) fn store_measures(job: &Job, files: &[usize]) -> Result<(), Error> {
    let is_missing = |&file: &usize| job.journal.open_measures(&job.files, file).is_none();
    let files: Vec<usize> = files.iter().copied().filter(is_missing).collect();
    let work = |scratch: &mut Scratch, chunk: &Chunk| {
        job.measure.of_records(scratch, |measure| {
            chunk.for_each_record(|record| {
                // What the second pass would refuse is refused before the long work.
                check_format(record.origin, job)?;
                measure(&record);
                Ok(())
            })
        })
    };
    let mut folders = Folders::default();
    let mut stored = None;
    read_files(job, &files, work, |event| match event {
        Event::BeginFile(file) => {
            stored = Some(job.journal.create_measures(&job.files, file, &mut folders)?);
            Ok(())
        }
        Event::Rows((measures, _)) => stored.as_mut().map_or(Ok(()), |file| file.append(&measures)),
        Event::EndFile => stored.take().map_or(Ok(()), Measures::commit),
    })
}

fn check_format(origin: &Origin, job: &Job) -> Result<(), Error> {
    let problem = match origin.format() {
        Format::Json => "is JSON but not JSON Lines; convert it, as with jq -c '.[]'",
        Format::Srt | Format::Vtt => "holds subtitles, which have no rows to keep",
        _ if origin.is_archive_member() && job.files.is_mirror => {
            "is in an archive, which a folder cannot mirror; unpack it, or write to a file"
        }
        _ => return Ok(()),
    };
    Err(Error::Usage(format!("{} {problem}", origin.name())))
}

/// The rows of a chunk, ready to be written but for their values.
#[derive(Default)]
struct Rows {
    text: String,
    rows: Vec<Row>,
    origins: Vec<Arc<Origin>>,
    /// One for each row whose role is text, unless the measures are stored.
    measures: Vec<Option<f64>>,
    tally: Tally,
}

struct Row {
    /// In [`Rows::text`], as is the place for its value.
    text: Range<usize>,
    value_at: Option<usize>,
    role: Role,
    /// Whether it is a table's header, or what comes before that.
    is_heading: bool,
    origin: usize,
}

impl Rows {
    fn push(&mut self, record: &Record<'_>, job: &Job) -> Result<(), Error> {
        let is_new_file = !self.origins.last().is_some_and(|last| Arc::ptr_eq(last, record.origin));
        if is_new_file {
            check_format(record.origin, job)?;
            self.origins.push(Arc::clone(record.origin));
        }
        let start = self.text.len();
        let value_at = match &job.options.add {
            Some(name) => record.push_with_column(name, &mut self.text)?,
            None => {
                self.text.push_str(record.raw);
                None
            }
        };
        let is_preamble =
            record.role == Role::Filler && record.line == 1 && record.origin.separator().is_some();
        self.rows.push(Row {
            text: start..self.text.len(),
            value_at,
            role: record.role,
            is_heading: record.role == Role::Header || is_preamble,
            origin: self.origins.len() - 1,
        });
        Ok(())
    }
}

/// Writes the rows of the inputs `files`. With a `cutoff`, their measures are stored.
pub(super) fn write_rows(
    job: &Job,
    files: &[usize],
    cutoff: Option<Cutoff>,
) -> Result<Totals, Error> {
    let work = |scratch: &mut Scratch, chunk: &Chunk| {
        let mut rows = Rows::default();
        let mut read = |measure: &mut dyn FnMut(&Record<'_>)| {
            chunk.for_each_row(|record| {
                if record.role == Role::Text {
                    measure(&record);
                }
                rows.push(&record, job)
            })
        };
        let (measures, tally) = match cutoff {
            Some(_) => (Vec::new(), read(&mut |_| {})?),
            None => job.measure.of_records(scratch, read)?,
        };
        Ok(Rows { measures, tally, ..rows })
    };
    let mut writer = Writer {
        job,
        cutoff,
        folders: Folders::default(),
        outputs: None,
        current: CurrentFile::default(),
        totals: Totals::default(),
        tally: Tally::default(),
    };
    if !job.files.is_mirror {
        writer.outputs = Some(Outputs::create(&job.files.outputs, job, &mut writer.folders)?);
    }
    read_files(job, files, work, |event| match event {
        Event::BeginFile(file) => writer.begin_file(file),
        Event::Rows(rows) => writer.write(&rows),
        Event::EndFile => writer.end_file(),
    })?;
    writer.outputs.map_or(Ok(()), Outputs::commit)?;
    note_left_out(writer.tally, job.run);
    Ok(writer.totals)
}

/// Decides where each row goes, in order.
struct Writer<'a> {
    job: &'a Job<'a>,
    cutoff: Option<Cutoff>,
    folders: Folders,
    /// In a mirror, those of the current file.
    outputs: Option<Outputs>,
    current: CurrentFile,
    totals: Totals,
    tally: Tally,
}

#[derive(Default)]
struct CurrentFile {
    index: usize,
    stored_measures: Option<Measures<BufReader<File>>>,
    measured_rows: u64,
    totals: Totals,
    /// Whether it has turned out not to be corpus text.
    is_skipped: bool,
}

impl Writer<'_> {
    fn begin_file(&mut self, index: usize) -> Result<(), Error> {
        let Job { files, journal, .. } = self.job;
        let stored_measures = self.cutoff.and_then(|_| journal.open_measures(files, index));
        self.current = CurrentFile { index, stored_measures, ..CurrentFile::default() };
        let part = files.inputs[index].part.as_ref();
        if part.is_some_and(|part| part.is_skipped()) {
            return Ok(());
        }
        if files.is_mirror {
            self.outputs =
                Some(Outputs::create(&files.outputs_of(index), self.job, &mut self.folders)?);
        }
        self.outputs.as_mut().map_or(Ok(()), |outputs| outputs.begin_input(part.map(|p| p.path())))
    }

    fn changed(&self) -> Error {
        Error::InputChanged { path: self.job.files.inputs[self.current.index].path.clone() }
    }

    fn write(&mut self, rows: &Rows) -> Result<(), Error> {
        self.tally += rows.tally;
        self.current.is_skipped |= rows.tally.skipped_files > 0;
        let mut measures = rows.measures.iter().copied();
        for row in &rows.rows {
            let measure = match (row.role, &mut self.current.stored_measures) {
                (Role::Text, Some(stored)) => stored.next().ok_or_else(|| self.changed())??,
                (Role::Text, None) => measures.next().ok_or_else(|| self.changed())?,
                _ => None,
            };
            let is_kept = self.decide(row.role, measure);
            let split = row.value_at.unwrap_or(row.text.end);
            let text = RowText {
                before_value: &rows.text[row.text.start..split],
                value: row.value_at.map(|_| measure),
                after_value: &rows.text[split..row.text.end],
            };
            let Some(outputs) = &mut self.outputs else { continue };
            let origin = &rows.origins[row.origin];
            match origin.format() {
                Format::Parquet => outputs.push_parquet_row(origin, is_kept, measure)?,
                _ if row.is_heading => outputs.push_heading(origin, text)?,
                _ => outputs.push_row(origin, text, is_kept)?,
            }
        }
        self.outputs.as_mut().map_or(Ok(()), Outputs::flush)
    }

    /// Whether a row is kept. It is counted too.
    fn decide(&mut self, role: Role, measure: Option<f64>) -> bool {
        let options = self.job.options;
        let file = &mut self.current;
        let is_kept = match (role, measure) {
            (Role::Header | Role::Filler, _) => return !options.is_selecting(),
            (Role::Excluded | Role::Broken, _) => false,
            (Role::Text, None) => {
                file.totals.empty += 1;
                !options.is_selecting()
            }
            (Role::Text, Some(measure)) => {
                file.totals.histogram.add(measure);
                let is_in_share =
                    |cutoff: Cutoff| cutoff.keeps(measure, file.index, file.measured_rows);
                options.is_within_bounds(measure) && self.cutoff.is_none_or(is_in_share)
            }
        };
        file.measured_rows += u64::from(role == Role::Text);
        file.totals.rows += 1;
        file.totals.kept += u64::from(is_kept);
        is_kept
    }

    fn end_file(&mut self) -> Result<(), Error> {
        let Job { files, journal, .. } = self.job;
        let input = &files.inputs[self.current.index];
        if let Some(stored) = &mut self.current.stored_measures
            && (stored.next().is_some() || stamp(&input.path) != input.stamp)
        {
            return Err(self.changed());
        }
        self.outputs.as_mut().map_or(Ok(()), Outputs::end_input)?;
        let file = &mut self.current;
        // An archive may hold skipped members beside its rows.
        let is_skipped = file.is_skipped && file.totals.rows == 0;
        file.totals.files = u64::from(!is_skipped);
        if let Some(outputs) = self.outputs.take_if(|_| files.is_mirror).filter(|_| !is_skipped) {
            outputs.commit()?;
            journal.record_finished(files, file.index, self.cutoff, &file.totals)?;
        }
        self.totals.absorb(&file.totals);
        Ok(())
    }
}
