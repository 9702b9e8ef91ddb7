//! Parquet.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::*;

/// Two row groups, each with the rows (1, "a b"), (1, null) and (0, "c").
fn table(compression: Compression) -> Vec<u8> {
    let schema =
        "message m { required int64 label; repeated int64 tags; optional binary text (UTF8); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties).unwrap();
    for _ in 0..2 {
        let mut group = writer.next_row_group().unwrap();
        for (present, repeats) in [(None, None), (Some(&[1; 3][..]), Some(&[0; 3][..]))] {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<Int64Type>().write_batch(&[1, 1, 0], present, repeats).unwrap();
            column.close().unwrap();
        }
        let mut column = group.next_column().unwrap().unwrap();
        let texts = ["a b".into(), "c".into()];
        column.typed::<ByteArrayType>().write_batch(&texts, Some(&[1, 0, 1]), None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn every_codec_is_read() {
    for compression in [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::ZSTD(Default::default()),
    ] {
        assert_eq!(read("a.parquet", table(compression), &[]), ["a b", "c", "a b", "c"]);
    }
}

#[test]
fn rows_are_filtered_and_counted_inside_an_archive_too() {
    let file = table(Compression::SNAPPY);
    for file in [tar(&[("part-0", &file)]), file] {
        let (units, tally) = read_as("a", file, &["where label=1"], DOCUMENTS).unwrap();
        assert_eq!(units, ["a b", "a b"]);
        assert_eq!((tally.empty_rows, tally.filtered_out), (2, 2));
    }
}

#[test]
fn wrong_columns_and_damage_are_refused() {
    let file = table(Compression::SNAPPY);
    assert_refused("a.parquet", &file, &["field body"], &[r#""label", "tags", "text""#]);
    assert_refused("a.parquet", &file, &["field tags"], &["\"tags\" does not hold"]);
    assert_refused("a.parquet", &file[..file.len() - 9], &[], &["a.parquet", "cut off"]);
    assert_refused("a.parquet", "text\na", &[], &["not Parquet"]);
}

#[test]
fn an_error_for_any_damaged_byte_names_the_file() {
    let file = table(Compression::UNCOMPRESSED);
    let errors = (0..file.len()).filter_map(|at| {
        let mut file = file.clone();
        file[at] = 0;
        read_as("a.parquet", file, &["where label=1"], DOCUMENTS).err()
    });
    let messages: Vec<_> = errors.map(|error| error.to_string()).collect();
    assert!(!messages.is_empty() && messages.iter().all(|m| m.contains("a.parquet")));
}

#[test]
fn paths_lead_into_structs() {
    let schema =
        "message m { optional group post { required int64 stars; optional binary body (UTF8); } }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&[5, 1], Some(&[1, 0, 1]), None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let texts = ["good".into(), "bad".into()];
    column.typed::<ByteArrayType>().write_batch(&texts, Some(&[2, 0, 2]), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let file = writer.into_inner().unwrap();
    assert_eq!(read("a", &file, &["field post.body"]), ["good", "bad"]);
    assert_eq!(read("a", &file, &["field post.body", "where post.stars=1"]), ["bad"]);
    assert_refused("a", &file, &[], &[r#""post.stars", "post.body""#]);
}

#[test]
fn row_groups_are_parts() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), "a", table(Compression::SNAPPY));
    let parts = ngram_input::split(&[path], &options(&[]), DOCUMENTS, 10).unwrap();
    let read = |part| read_sources(vec![ngram_input::Source::Part(part)], &options(&[]), DOCUMENTS);
    let units = parts.into_iter().map(|part| read(part).unwrap().0);
    assert_eq!(units.filter(|units| !units.is_empty()).collect::<Vec<_>>(), [["a b", "c"]; 2]);
}

#[test]
fn an_added_column_is_added_to_the_arrow_schema_too() {
    use parquet::file::metadata::KeyValue;
    use parquet::file::reader::{FileReader, SerializedFileReader};

    // pyarrow wrote the first for `text: large_string`, and reads the second as that and `p: double`.
    const BEFORE: &str = "\
        /////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgA\
        BgAHAAwAAAAQABAAAAAAAAEUEAAAABwAAAAEAAAAAAAAAAQAAAB0ZXh0AAAAAAQABAAEAAAA";
    const AFTER: &str = "\
        /////wgBAAAQAAAACgAQAAQACAAMAAAADAAAAAQAAAABAAAAEAAAAAwAFAAAAAgAAAAAAAwAAAAAAAAADAAAAAAA\
        AAAAAAAAAgAAAJgAAAAUAAAAEAAcAAQACAAMABAAAAAYABAAAAAYAAAAAQAAAAMAAAAcAAAAAAAAABwAAAABAAAA\
        cAAAAAYACAAEAAAACAAAAAIAAAAAAAAAAAAAABAAAAAAAAoADAAGAAUACAAKAAAAAAEEAAwAAAAIAAgAAAAEAAgA\
        AAAEAAAAAQAAABQAAAAQABQACAAGAAcADAAAABAAEAAAAAAAARQQAAAAHAAAAAQAAAAAAAAABAAAAHRleHQAAAAA\
        BAAEAAQAAAA=";
    for (before, after) in [(BEFORE, Some(AFTER)), (&BEFORE[..40], None)] {
        let schema = parse_message_type("message m { optional binary text (UTF8); }").unwrap();
        let mut writer =
            SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
        writer.append_key_value_metadata(KeyValue::new("ARROW:schema".into(), before.to_owned()));
        let folder = tempfile::tempdir().unwrap();
        let path = save(folder.path(), "a", writer.into_inner().unwrap());
        let source = ngram_input::ParquetFile::open(&path).unwrap().unwrap();
        let copier = ngram_input::ParquetCopier::new(Vec::new(), &source, Some("p")).unwrap();
        let copy = SerializedFileReader::new(bytes::Bytes::from(copier.finish().unwrap())).unwrap();
        let entries = copy.metadata().file_metadata().key_value_metadata();
        assert_eq!(entries.and_then(|entries| entries.first()?.value.as_deref()), after);
    }
}
