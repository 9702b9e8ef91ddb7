//! Parquet. Only the wanted columns are read, a page at a time.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::TreeBuilder;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

use super::condition::Cell;
use super::pages::reading_bytes;
use crate::bytes::Seekable;
use crate::error::catch_decoder_panic;
use crate::pack::Packer;
use crate::record::Row;
use crate::{Error, ErrorKind, Result, Role};

/// Values keep their pages in memory, so few are decoded at once.
const BATCH_ROWS: usize = 64;

/// Runs a call into the Parquet library.
pub(super) fn decode<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    catch_decoder_panic(call)?.map_err(|error| match error {
        ParquetError::NYI(what) => {
            Error::unsupported(format_args!("this kind of Parquet file is unsupported ({what})"))
        }
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(cause) => Error::from(*cause),
            Err(cause) => Error::damaged(cause),
        },
        error => Error::damaged(error),
    })
}

/// Reads the row groups that start within the byte range `starts`.
pub fn read(input: Seekable, starts: Range<u64>, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let file = input.file.try_clone()?;
    let reader = decode(|| SerializedFileReader::new(file))?;
    let metadata = reader.metadata().file_metadata();
    let mut columns = Vec::new();
    list_columns(metadata.schema(), &mut Vec::new(), &mut columns);
    let names: Vec<_> = columns.iter().map(|path| dotted(path)).collect();
    let wanted = plan.selection.columns(&names, "")?;
    let projections = wanted.iter().map(|&column| projection(metadata.schema(), &columns[column]));
    let projections = projections.collect::<Result<Vec<_>>>()?;

    let total_rows = metadata.num_rows().max(1).unsigned_abs();
    let mut rows_read = 0;
    let mut claim = packer.resources().claim("its pages");
    for index in 0..reader.num_row_groups() {
        let group = decode(|| reader.get_row_group(index))?;
        let chunks = group.metadata().columns();
        if chunks.iter().any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty())) {
            return Err(Error::unsupported(
                "this only lists the rows of other Parquet files; name those, or their folder",
            ));
        }
        let start = chunks.first().map_or(0, |chunk| chunk.data_page_offset().max(0) as u64);
        if !starts.contains(&start) {
            rows_read += group.metadata().num_rows().unsigned_abs();
            continue;
        }
        let mut bytes = 0;
        let mut column_readers = Vec::new();
        for projection in &projections {
            for chunk in chunks.iter().filter(|c| c.column_path() == projection.column(0).path()) {
                bytes += decode(|| reading_bytes(&input.file, chunk))?;
            }
            claim.raise(bytes, bytes + bytes / 2)?;
            let builder = TreeBuilder::new().with_batch_size(BATCH_ROWS);
            column_readers.push(decode(|| builder.as_iter(Arc::clone(projection), &*group))?);
        }
        loop {
            let values: Option<Vec<_>> = decode(|| {
                column_readers.iter_mut().map(|column| column.next().transpose()).collect()
            })?;
            let Some(values) = values else { break };
            packer.input_bytes().update(|bytes| bytes + input.share(rows_read, total_rows));
            rows_read += 1;
            match values.iter().map(cell).collect::<Option<Vec<_>>>() {
                Some(cells) => {
                    let role = plan.selection.role(|wanted| cells[wanted].clone());
                    packer.row(Row { role, ..Row::of_text(&cells[0].text, rows_read) })?;
                }
                None if plan.skip_bad => {
                    packer.row(Row::without_text(Role::Broken, "", rows_read))?
                }
                None => {
                    let message = format!("row {rows_read} holds bytes that are not UTF-8 text");
                    return Err(Error::bad_row(message));
                }
            }
        }
    }
    Ok(())
}

/// Lists the fields from the root down to each column. Structs are entered; lists and maps are not.
fn list_columns(group: &Type, above: &mut Vec<TypePtr>, columns: &mut Vec<Vec<TypePtr>>) {
    for field in group.get_fields() {
        above.push(Arc::clone(field));
        if field.is_group() && is_single(field) {
            list_columns(field, above, columns);
        } else {
            columns.push(above.clone());
        }
        above.pop();
    }
}

fn dotted(path: &[TypePtr]) -> String {
    path.iter().map(|field| field.name()).collect::<Vec<_>>().join(".")
}

/// Whether a field has one value a row, of a type that the row reader converts.
fn is_single(field: &Type) -> bool {
    use ConvertedType::{INTERVAL, LIST, MAP, MAP_KEY_VALUE};
    let info = field.get_basic_info();
    info.has_repetition()
        && info.repetition() != Repetition::REPEATED
        && ![INTERVAL, LIST, MAP, MAP_KEY_VALUE].contains(&info.converted_type())
}

/// A schema with only the column at `path`.
fn projection(root: &Type, path: &[TypePtr]) -> Result<SchemaDescPtr> {
    let Some((leaf, groups)) = path.split_last().filter(|(leaf, _)| is_single(leaf)) else {
        let message = format!(
            "the column {:?} does not hold one string, number or boolean a row; name another",
            dotted(path)
        );
        return Err(Error::new(ErrorKind::Column, message));
    };
    decode(|| {
        let mut field = Arc::clone(leaf);
        for group in groups.iter().rev() {
            let builder = Type::group_type_builder(group.name()).with_fields(vec![field]);
            field = Arc::new(builder.with_repetition(group.get_basic_info().repetition()).build()?);
        }
        let root = Type::group_type_builder(root.name()).with_fields(vec![field]).build()?;
        Ok(Arc::new(SchemaDescriptor::new(Arc::new(root))))
    })
}

/// The one value in a row of a [`projection`]; `None` for bytes that are not text.
fn cell(row: &parquet::record::Row) -> Option<Cell<'_>> {
    Some(match row.get_column_iter().next()?.1 {
        Field::Group(inner) => cell(inner)?,
        Field::Null => Cell::default(),
        Field::Str(text) => Cell::string(text),
        Field::Bytes(bytes) => Cell::string(str::from_utf8(bytes.data()).ok()?),
        Field::Float(number) => Cell::untyped(number.to_string()),
        Field::Double(number) => Cell::untyped(number.to_string()),
        other => Cell::untyped(other.to_string()),
    })
}
