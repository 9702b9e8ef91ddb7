//! Files to read, and a sink that writes down what it is given.

use std::io::Write;
use std::path::{Path, PathBuf};

use ngram_input::{Error, ReadOptions, Reader, Source, Tally};
use ngram_text::{TextSettings, Token, TokenSink, Tokenizer, Tokens, Unit};

pub const DOCUMENTS: TextSettings = TextSettings::version_1(Tokens::Space, false, Unit::Document);

/// Each unit's tokens, joined by spaces.
#[derive(Default)]
pub struct Units {
    pub ended: Vec<String>,
    open: String,
}

impl TokenSink for Units {
    fn token(&mut self, token: Token<'_>) {
        if !self.open.is_empty() {
            self.open.push(' ');
        }
        self.open.push_str(token.as_str());
    }

    fn end_unit(&mut self) {
        if !self.open.is_empty() {
            self.ended.push(std::mem::take(&mut self.open));
        }
    }
}

/// The reference: a document tokenised in one call.
pub fn whole(text: &str, settings: TextSettings) -> Vec<String> {
    let mut units = Units::default();
    Tokenizer::new(settings).document(text, &mut units);
    units.ended
}

pub type Read = Result<(Vec<String>, Tally), Error>;

pub fn read_sources(sources: Vec<Source>, options: &ReadOptions, settings: TextSettings) -> Read {
    let mut units = Units::default();
    let mut tally = Tally::default();
    for chunk in Reader::new(sources, options, settings)? {
        // A fresh tokenizer, as on another thread.
        tally += chunk?.tokenize(&mut Tokenizer::new(settings), &mut units)?;
    }
    Ok((units.ended, tally))
}

pub fn read_path(path: &Path, options: &ReadOptions, settings: TextSettings) -> Read {
    read_sources(vec![path.to_owned().into()], options, settings)
}

pub fn save(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

pub fn read_as(
    name: &str,
    bytes: impl AsRef<[u8]>,
    flags: &[&str],
    settings: TextSettings,
) -> Read {
    let folder = tempfile::tempdir().unwrap();
    read_path(&save(folder.path(), name, bytes), &options(flags), settings)
}

/// The documents of a file.
#[track_caller]
pub fn read(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Vec<String> {
    read_as(name, bytes, flags, DOCUMENTS).unwrap().0
}

#[track_caller]
pub fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str], parts: &[&str]) {
    let Err(error) = read_as(name, bytes, flags, DOCUMENTS) else { panic!("{name} was read") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

/// Options written as `"where label=1"`.
pub fn options(flags: &[&str]) -> ReadOptions {
    ngram_text::option_name::spell_as_flags();
    let mut options = ReadOptions::default();
    for flag in flags {
        match flag.split_once(' ').unwrap_or((flag, "")) {
            ("no-header", "") => options.no_header = true,
            ("skip-bad", "") => options.skip_bad = true,
            ("rows", key) => options.rows = Some(key.into()),
            ("quotes", name) => options.quotes = Some(name.parse().unwrap()),
            ("extract", pattern) => options.extract = Some(pattern.into()),
            ("encoding", name) => options.encoding = Some(name.into()),
            ("format", name) => options.format = Some(name.parse().unwrap()),
            ("field", name) => options.field = Some(name.into()),
            ("containing", phrase) => options.containing.push(phrase.into()),
            ("remove", pattern) => options.remove.push(pattern.into()),
            ("where", condition) => {
                let (name, value) = condition.split_once('=').unwrap();
                options.filters.push((name.into(), value.into()));
            }
            other => panic!("no option {other:?}"),
        }
    }
    options
}

/// At least `length` bytes of `parts`, in a seeded order.
pub fn shuffled(parts: &[&str], length: usize, mut seed: u64) -> String {
    let mut text = String::new();
    while text.len() < length {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        text.push_str(parts[(seed >> 33) as usize % parts.len()]);
    }
    text
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub const MODEL: &[u8] = b"\x89NGM\r\n\x1a\n\x01\0\0\0";
