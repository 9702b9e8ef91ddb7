//! The memory that a reader asks for.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ngram_input::{Error, Limits, ReadOptions, Reader, Source};

const MIB: u64 = 1 << 20;

fn read_within(path: &Path, options: &ReadOptions, most: u64) -> Result<(), Error> {
    let limits = Limits { allows: Some(Arc::new(move |bytes| bytes <= most)), temp_dir: None };
    let reader =
        Reader::new(vec![Source::Path(path.into())], options, ngram_text::TextSettings::default())?;
    reader.within(limits).try_for_each(|chunk| chunk.map(drop))
}

/// What reading asks for when it is refused 1 MiB, which must then do.
#[track_caller]
fn wanted(path: &Path, options: &ReadOptions, cause: &str) -> u64 {
    let error = read_within(path, options, MIB).unwrap_err();
    let message = error.to_string();
    assert!(message.starts_with(path.to_str().unwrap()) && message.contains(cause), "{message}");
    let bytes = error.wanted_bytes().unwrap();
    read_within(path, options, bytes).unwrap();
    bytes
}

#[test]
fn a_huge_folder() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..7000 {
        fs::write(folder.path().join(format!("{number:0240}")), "").unwrap();
    }
    assert_eq!(wanted(folder.path(), &ReadOptions::default(), "list of files"), 3 * MIB);
}

#[test]
fn filters_on_a_long_document() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "word ".repeat(1_000_000)).unwrap();
    let options = ReadOptions { remove: vec!["o".into()], ..ReadOptions::default() };
    wanted(file.path(), &options, "filtering");
    read_within(file.path(), &ReadOptions::default(), 0).unwrap();
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_needs_its_pages_not_its_row_group() {
    use parquet::data_type::{ByteArray, ByteArrayType};
    use parquet::file::properties::WriterProperties;
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;

    let file = tempfile::NamedTempFile::new().unwrap();
    let schema = parse_message_type("message m { required binary text (UTF8); }").unwrap();
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_write_batch_size(100)
        .set_data_page_size_limit(MIB as usize);
    let mut writer =
        SerializedFileWriter::new(file.as_file(), schema.into(), properties.build().into())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let rows = vec![ByteArray::from("word ".repeat(200).as_str()); 20_000];
    column.typed::<ByteArrayType>().write_batch(&rows, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    let bytes = wanted(file.path(), &ReadOptions::default(), "its pages");
    assert!((4 * MIB..=8 * MIB).contains(&bytes), "{bytes}");
}

#[test]
fn a_panic_on_the_reading_thread_is_no_fault_of_the_file() {
    use ngram_input::{ErrorKind, Limits, ReadOptions, Reader, Source};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("long.jsonl");
    std::fs::write(&path, format!("{{\"text\":\"{}\"}}\n", "word ".repeat(600_000))).unwrap();
    // That thread asks for the memory of so long a row.
    let allows = std::sync::Arc::new(|_| panic!("a planted bug"));
    let limits = Limits { temp_dir: None, allows: Some(allows) };
    let rules = ngram_text::TextSettings::default();
    let reader = Reader::new(vec![Source::Path(path)], &ReadOptions::default(), rules).unwrap();
    let error = reader.within(limits).find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(error.to_string().contains("a planted bug"), "{error}");
    assert!(!error.to_string().contains("damaged"), "{error}");
}
