//! Parquet. Only the wanted columns are read, a page at a time.

use std::borrow::Cow;
use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::TreeBuilder;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::pages::reading_bytes;
use crate::pack::Packer;
use crate::unpack::Seekable;
use crate::{Error, Result};

/// Values keep their pages in memory, so few are decoded at once.
const BATCH_ROWS: usize = 64;

pub fn read(input: Seekable, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let reader = SerializedFileReader::new(input.file.try_clone()?).map_err(Error::damaged)?;
    let metadata = reader.metadata().file_metadata();
    let fields = metadata.schema().get_fields();
    let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
    let columns = plan.selection.columns(&names)?;

    let mut distinct = columns.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let positions: Vec<_> = columns.iter().map(|c| distinct.partition_point(|d| d < c)).collect();
    let wanted: Vec<_> = distinct.iter().map(|&column| Arc::clone(&fields[column])).collect();
    if let Some(field) = wanted.iter().find(|field| !is_plain(field)) {
        return Err(Error::invalid(format_args!(
            "the column {:?} does not hold one string, number or boolean a row; name another",
            field.name()
        )));
    }
    let projection = Type::group_type_builder(metadata.schema().name()).with_fields(wanted).build();
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(projection.map_err(Error::damaged)?)));

    let (mut done, total) = (0, metadata.num_rows().max(1).unsigned_abs());
    let mut claim = packer.room().claim("its pages");
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group).map_err(Error::damaged)?;
        let is_wanted = |chunk: &&ColumnChunkMetaData| {
            schema.columns().iter().any(|column| column.path() == chunk.column_path())
        };
        let chunks = group.metadata().columns().iter().filter(is_wanted);
        let bytes = chunks
            .map(|chunk| reading_bytes(&input.file, chunk))
            .sum::<Result<u64, _>>()
            .map_err(Error::damaged)?;
        claim.raise(bytes, bytes + bytes / 2)?;
        let rows = TreeBuilder::new().with_batch_size(BATCH_ROWS).as_iter(schema.clone(), &*group);
        for row in rows.map_err(Error::damaged)? {
            let row = row.map_err(Error::damaged)?;
            let cells: Option<Vec<_>> =
                row.get_column_iter().map(|(_, value)| cell(value)).collect();
            let cells = cells.ok_or_else(|| {
                Error::invalid(format_args!("row {} holds bytes that are not UTF-8 text", done + 1))
            })?;
            input.report(done, total, packer);
            done += 1;
            if let Some(mut text) = plan.selection.keep(|at| &cells[positions[at]], packer.tally())
            {
                packer.document(&mut text)?;
            }
        }
    }
    Ok(())
}

/// Whether a column has one value a row, of a type that the row reader converts.
fn is_plain(field: &Type) -> bool {
    let info = field.get_basic_info();
    field.is_primitive()
        && info.repetition() != Repetition::REPEATED
        && info.converted_type() != ConvertedType::INTERVAL
}

/// A value as a CSV cell would hold it.
fn cell(value: &Field) -> Option<Cow<'_, str>> {
    Some(match value {
        Field::Null => "".into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => str::from_utf8(bytes.data()).ok()?.into(),
        Field::Float(number) => number.to_string().into(),
        Field::Double(number) => number.to_string().into(),
        other => other.to_string().into(),
    })
}
