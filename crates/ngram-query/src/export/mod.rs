//! The model as text, for other tools.
//!
//! Each level is cut into ranges of nodes. Threads turn ranges into rows, which are written in
//! order, so memory holds a few ranges and tables the size of the vocabulary.

mod generation;
mod range;
mod rows;
mod spelling;
mod suffixes;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use ngram_core::raw::Replacement;
use ngram_core::{Estimator, Model, Order, Smoothing};

use crate::{Error, Run};
use range::Resolver;
use rows::Rows;

/// Enough nodes to make a large write, and few enough for their tables to stay in the cache.
const RANGE_NODES: u64 = 2048;

/// What is exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// The Kneser-Ney model in the ARPA format.
    Arpa,
    /// `phrase<TAB>count` for each n-gram, with markers as in ARPA.
    Counts,
    /// `word<TAB>count` for each word, the most frequent first.
    Vocabulary,
}

/// What to export, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// The rows.
    pub table: Table,
    /// The longest n-gram; by default the model's order.
    pub order: Option<Order>,
    /// Write each row as a line of JSON, and no headings.
    pub json: bool,
}

impl From<Table> for Export {
    fn from(table: Table) -> Export {
        Export { table, order: None, json: false }
    }
}

/// Writes the model to `out`, in large pieces. The model is verified first.
pub fn export(
    model: &Model,
    what: Export,
    mut out: impl Write + Send,
    run: Run<'_>,
) -> Result<(), Error> {
    write_all(model, what, run, |bytes| out.write_all(bytes))?;
    out.flush().map_err(Error::Output)
}

/// As [`export`], to a file that appears only once it is whole. It never replaces a model.
pub fn export_to_file(model: &Model, what: Export, path: &Path, run: Run<'_>) -> Result<(), Error> {
    const SYNC_BYTES: usize = 32 << 20;
    if ngram_input::is_model(path) {
        return Err(Error::Usage(format!(
            "the output {} is a model, which the export would destroy: name another file",
            path.display()
        )));
    }
    let packers = [("gz", "gzip"), ("bz2", "bzip2"), ("xz", "xz"), ("zst", "zstd")];
    let claimed = packers.iter().find(|(ending, _)| path.extension() == Some(ending.as_ref()));
    if let Some((_, packer)) = claimed {
        return Err(Error::Usage(format!(
            "an export is plain text, and the name {} says otherwise: leave out -o, and pipe it \
             through {packer}",
            path.display()
        )));
    }
    let write = || {
        // A pipe or a device cannot be replaced, and a folder gets the system's own refusal.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return export(model, what, File::create(path).map_err(Error::Output)?, run);
        }
        let (output, mut unsynced) = (Replacement::begin(path).map_err(Error::Output)?, 0);
        write_all(model, what, run, |bytes| {
            unsynced += bytes.len();
            if unsynced > SYNC_BYTES {
                unsynced = 0;
                output.start_syncing();
            }
            output.file().write_all(bytes)
        })?;
        output.commit().map_err(Error::Output)
    };
    write().map_err(|error| match error {
        Error::Output(source) => Error::File { path: path.into(), source },
        other => other,
    })
}

fn write_all(
    model: &Model,
    what: Export,
    run: Run<'_>,
    mut write: impl FnMut(&[u8]) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let estimator = Estimator::new(model, Smoothing::KneserNey, what.order, None)?;
    model.verify()?;
    let rows = Rows::new(&estimator, what);
    let mut write = |bytes: &[u8]| {
        run.observer.advanced(bytes.len() as u64);
        write(bytes).map_err(Error::Output)
    };
    run.observer.started(None);
    write(rows.opening().as_bytes())?;
    let longest = if what.table == Table::Vocabulary { 1 } else { estimator.order().get() };
    for length in 1..=longest {
        write(&rows.heading(length))?;
        let nodes = model.levels()[length - 1].len();
        let ranges = (0..nodes).step_by(RANGE_NODES as usize);
        run.in_order(
            ranges.map(|from| from..nodes.min(from + RANGE_NODES)),
            |resolver: &mut Resolver, range| Ok(rows.of_range(resolver, length, range)),
            |bytes| write(&bytes),
        )?;
    }
    write(rows.closing().as_bytes())
}
