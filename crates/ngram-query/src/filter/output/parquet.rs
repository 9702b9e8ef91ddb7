//! Rows of Parquet, which are copied a row group at a time once each row's fate is known.

use std::path::PathBuf;

use ngram_input::{Compressor, ParquetCopier, ParquetFile};

use super::Target;
use crate::Error;
use crate::output_file::OutputFile;

pub(super) struct ParquetRows {
    added_column: Option<String>,
    copiers: Vec<(ParquetCopier<Compressor<OutputFile>>, PathBuf)>,
    input: Option<ParquetFile>,
    /// The row group that is being read, and its rows so far.
    group: usize,
    is_kept: Vec<bool>,
    measures: Vec<Option<f64>>,
}

impl ParquetRows {
    pub fn new(added_column: Option<String>) -> ParquetRows {
        ParquetRows {
            added_column,
            copiers: Vec::new(),
            input: None,
            group: 0,
            is_kept: Vec::new(),
            measures: Vec::new(),
        }
    }

    /// The first input gives the outputs their schema, and so takes the `targets`.
    pub fn begin_input(
        &mut self,
        input: ParquetFile,
        targets: &mut Vec<Target>,
    ) -> Result<(), Error> {
        for Target { writer, path } in targets.drain(..) {
            let copier = ParquetCopier::new(writer, &input, self.added_column.as_deref());
            self.copiers.push((copier.map_err(|error| error.in_file(path.display()))?, path));
        }
        self.input = Some(input);
        self.group = 0;
        self.copy_whole_groups()
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    pub fn push(&mut self, is_kept: bool, measure: Option<f64>) -> Result<(), Error> {
        self.is_kept.push(is_kept);
        self.measures.push(measure);
        self.copy_whole_groups()
    }

    fn copy_whole_groups(&mut self) -> Result<(), Error> {
        let Some(input) = &self.input else { return Ok(()) };
        while input.group_rows(self.group) == Some(self.is_kept.len() as u64) {
            for (copier, path) in &mut self.copiers {
                let copied = copier.copy_group(input, self.group, &self.is_kept, &self.measures);
                copied.map_err(|error| error.in_file(path.display()))?;
                // The second output takes the other rows.
                self.is_kept.iter_mut().for_each(|is_kept| *is_kept ^= true);
            }
            self.group += 1;
            self.is_kept.clear();
            self.measures.clear();
        }
        Ok(())
    }

    pub fn end_input(&mut self) -> Result<(), Error> {
        match self.input.take() {
            Some(input) if input.group_rows(self.group).is_some() || !self.is_kept.is_empty() => {
                Err(input.miscounted().into())
            }
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Vec<Target>, Error> {
        let finish = |(copier, path): (ParquetCopier<_>, PathBuf)| {
            let writer = copier.finish().map_err(|error| error.in_file(path.display()))?;
            Ok(Target { writer, path })
        };
        self.copiers.into_iter().map(finish).collect()
    }
}
