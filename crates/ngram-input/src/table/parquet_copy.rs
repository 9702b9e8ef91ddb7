//! Copying some rows of Parquet files, with all their columns.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Repetition, Type as PhysicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, DoubleType};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{Type, TypePtr};

use super::arrow_schema;
use super::parquet::decode;
use crate::added_column::name_is_taken;
use crate::content::{self, Content, HEAD_BYTES};
use crate::{Error, Result};

/// Values keep their pages in memory, so few are copied at once.
const BATCH_ROWS: usize = 256;

/// An open Parquet file.
pub struct ParquetFile {
    reader: SerializedFileReader<File>,
    name: String,
}

impl ParquetFile {
    /// Opens the regular file at `path`; `None` if it is not Parquet.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let open = || {
            let file = File::open(path)?;
            let mut head = Vec::new();
            (&file).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
            if !matches!(content::identify(&head, encoding_rs::UTF_8), Content::Parquet) {
                return Ok(None);
            }
            let reader = decode(|| SerializedFileReader::new(file))?;
            Ok(Some(Self { reader, name: path.display().to_string() }))
        };
        open().map_err(|error: Error| error.in_file(path.display()))
    }

    /// The number of rows in row group `index`, if there is one.
    pub fn group_rows(&self, index: usize) -> Option<u64> {
        self.reader.metadata().row_groups().get(index).map(|group| group.num_rows().unsigned_abs())
    }

    /// The error for finding other numbers of rows in it than those.
    pub fn miscounted(&self) -> Error {
        Error::damaged("its row groups do not hold the rows that they declare").in_file(&self.name)
    }

    fn schema(&self) -> TypePtr {
        self.reader.metadata().file_metadata().schema_descr().root_schema_ptr()
    }
}

/// Writes a Parquet file with the schema, metadata and codecs of another, and perhaps one more column.
pub struct ParquetCopier<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    source_schema: TypePtr,
}

impl<W: Write + Send> ParquetCopier<W> {
    /// `added` names a last column of nullable doubles.
    pub fn new(output: W, source: &ParquetFile, added: Option<&str>) -> Result<Self> {
        let source_schema = source.schema();
        let mut fields = source_schema.get_fields().to_vec();
        let metadata = source.reader.metadata();
        let mut entries = metadata.file_metadata().key_value_metadata().cloned();
        if let Some(name) = added {
            if fields.iter().any(|field| field.name() == name) {
                return Err(name_is_taken(name).in_file(&source.name));
            }
            let field = Type::primitive_type_builder(name, PhysicalType::DOUBLE);
            fields.push(Arc::new(decode(|| field.with_repetition(Repetition::OPTIONAL).build())?));
            entries =
                entries.map(|all| all.into_iter().filter_map(|e| extended(e, name)).collect());
        }
        let mut properties = WriterProperties::builder().set_key_value_metadata(entries);
        for chunk in metadata.row_groups().first().map_or(&[][..], |group| group.columns()) {
            properties = properties
                .set_compression(chunk.compression())
                .set_column_compression(chunk.column_path().clone(), chunk.compression());
        }
        let writer = decode(|| {
            let schema =
                Type::group_type_builder(source_schema.name()).with_fields(fields).build()?;
            SerializedFileWriter::new(output, Arc::new(schema), Arc::new(properties.build()))
        })?;
        Ok(Self { writer, source_schema })
    }

    /// Copies the rows of row group `index` that are `wanted`. `values` are for the added column.
    /// Both have an item for each row of the group.
    pub fn copy_group(
        &mut self,
        source: &ParquetFile,
        index: usize,
        wanted: &[bool],
        values: &[Option<f64>],
    ) -> Result<()> {
        if source.schema().get_fields() != self.source_schema.get_fields() {
            let message = "its schema differs from the first file's; write to a folder instead";
            return Err(Error::usage(message).in_file(&source.name));
        }
        if !wanted.contains(&true) {
            return Ok(());
        }
        let copied = decode(|| {
            let group = source.reader.get_row_group(index)?;
            let mut output = self.writer.next_row_group()?;
            let mut column = 0;
            while let Some(mut writer) = output.next_column()? {
                if column < group.num_columns() {
                    copy_column(group.get_column_reader(column)?, &mut writer, wanted)?;
                } else {
                    let kept = values.iter().zip(wanted).filter(|row| *row.1).map(|row| *row.0);
                    let levels: Vec<_> = kept.clone().map(|value| value.is_some().into()).collect();
                    let present: Vec<_> = kept.flatten().collect();
                    writer.typed::<DoubleType>().write_batch(&present, Some(&levels), None)?;
                }
                writer.close()?;
                column += 1;
            }
            output.close().map(drop)
        });
        // The system's errors are most likely the output's, which the caller can name.
        copied.map_err(|error| match error.io_error() {
            Some(_) => error,
            None => error.in_file(&source.name),
        })
    }

    /// Writes the file's index, and gives the output back.
    pub fn finish(self) -> Result<W> {
        decode(|| self.writer.into_inner())
    }
}

/// An entry of a file's metadata, for a file with one more column.
fn extended(mut entry: KeyValue, name: &str) -> Option<KeyValue> {
    if entry.key == arrow_schema::KEY {
        entry.value = Some(arrow_schema::with_double(entry.value.as_deref()?, name)?);
    }
    Some(entry)
}

fn copy_column(
    reader: ColumnReader,
    writer: &mut SerializedColumnWriter<'_>,
    wanted: &[bool],
) -> Result<(), ParquetError> {
    match reader {
        ColumnReader::BoolColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::Int32ColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::Int64ColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::Int96ColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::FloatColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::DoubleColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::ByteArrayColumnReader(reader) => copy_values(reader, writer, wanted),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => copy_values(reader, writer, wanted),
    }
}

/// Copies values with their definition and repetition levels, so any nesting comes through.
fn copy_values<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    writer: &mut SerializedColumnWriter<'_>,
    wanted: &[bool],
) -> Result<(), ParquetError> {
    let writer = writer.typed::<T>();
    let is_optional = writer.get_descriptor().max_def_level() > 0;
    let is_repeated = writer.get_descriptor().max_rep_level() > 0;
    let mut definitions = Vec::new();
    let mut repetitions = Vec::new();
    let mut values = Vec::new();
    for run in wanted.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(BATCH_ROWS)) {
        definitions.clear();
        repetitions.clear();
        values.clear();
        let (rows, ..) = reader.read_records(
            run.len(),
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        if rows != run.len() {
            return Err(ParquetError::EOF("a column has too few rows".into()));
        }
        if run[0] {
            let definitions = is_optional.then_some(&definitions[..]);
            writer.write_batch(&values, definitions, is_repeated.then_some(&repetitions[..]))?;
        }
    }
    Ok(())
}
