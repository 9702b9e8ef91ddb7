//! What a file is, by its first bytes and by its name.

use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::decompress::Compression::{self, Bzip2, Gzip, Xz, Zstd};
use crate::{Error, Format};

pub(crate) const MODEL_MAGIC: [u8; 8] = *b"\x89NGM\r\n\x1a\n";
/// How many bytes [`identify`] looks at: one tar header.
pub(crate) const HEAD_BYTES: usize = 512;
/// How deep archives and compression may nest. An archive can hold itself.
pub(crate) const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Content {
    Text,
    Compressed(Compression),
    Tar,
    Zip,
    Parquet,
    Model,
    /// Another toolkit's model.
    ForeignModel(&'static str),
    /// Text that cannot be decoded here.
    Utf32,
    /// Anything else, and what to call it.
    Other(&'static str),
    Binary,
}

const SIGNATURES: &[(&[u8], Content)] = &[
    (b"\x1f\x8b", Content::Compressed(Gzip)),
    (b"\xfd7zXZ\0", Content::Compressed(Xz)),
    (b"\x28\xb5\x2f\xfd", Content::Compressed(Zstd)),
    (b"\x50\x2a\x4d\x18", Content::Compressed(Zstd)), // The skippable frame that pzstd starts with.
    (b"PK\x03\x04", Content::Zip),
    (b"PK\x05\x06", Content::Zip),
    (b"PAR1\x15", Content::Parquet),
    (&MODEL_MAGIC, Content::Model),
    (b"mmap lm http", Content::ForeignModel("a KenLM binary")),
    (b"\xff\xfe\0\0", Content::Utf32),
    (b"\0\0\xfe\xff", Content::Utf32),
    (b"%PDF-", Content::Other("a PDF")),
    (b"{\\rtf1", Content::Other("an RTF document")),
    (b"\xd0\xcf\x11\xe0\xa1\xb1", Content::Other("an office document")),
    (b"\x89PNG", Content::Other("an image")),
    (b"\xff\xd8\xff", Content::Other("an image")),
    (b"7z\xbc\xaf", Content::Other("a 7z archive")),
    (b"Rar!\x1a\x07", Content::Other("a RAR archive")),
];

/// Tells a stream's content from its head, which may be shorter than [`HEAD_BYTES`].
pub(crate) fn identify(head: &[u8], encoding: &'static Encoding) -> Content {
    let head = &head[..head.len().min(HEAD_BYTES)];
    // Tar goes first: it starts with a file name, which may look like any signature.
    if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head.contains(&0) {
        return Content::Tar;
    }
    if let Some(&(_, content)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
        return content;
    }
    // "BZh" alone could open a text, so the mark of a block or of the end must follow.
    if head.starts_with(b"BZh") && matches!(head.get(4..8), Some(b"1AY&" | b"\x17rE8")) {
        return Content::Compressed(Bzip2);
    }
    let after_title = head.trim_ascii_start().strip_prefix(b"\\data\\");
    if after_title.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"ngram ")) {
        return Content::ForeignModel("an ARPA file");
    }
    // Real text has the odd stray zero byte; binary headers have many.
    let encoding = Encoding::for_bom(head).map_or(encoding, |(marked, _)| marked);
    let is_wide = encoding == UTF_16LE || encoding == UTF_16BE;
    if !is_wide && memchr::memchr_iter(0, head).count() > 2 {
        return Content::Binary;
    }
    Content::Text
}

/// Whether [`identify`] can do without more bytes, which a person at a terminal has yet to type.
pub(crate) fn is_enough_for_lines(head: &[u8]) -> bool {
    head.len() >= 8 || head.iter().any(|byte| b"\r\n".contains(byte)) && head[0] != MODEL_MAGIC[0]
}

impl Content {
    /// The error for meeting this where text should be.
    pub fn refusal(self) -> Error {
        Error::invalid(match self {
            Self::Model => "this is a model, not text; name the uncompressed file itself where a \
                            model is expected"
                .into(),
            Self::ForeignModel(what) => format!(
                "this is not text but {what}, which cannot be converted; give the corpus that it \
                 was made from"
            ),
            Self::Utf32 => "UTF-32 is not supported; save the file as UTF-8".into(),
            Self::Binary => {
                "this is not text: it holds zero bytes. If it is UTF-16 without a byte \
                             order mark, pass --encoding utf-16le"
                    .into()
            }
            Self::Other(what) => format!("this is not text but {what}; extract its text first"),
            Self::Compressed(_) => return too_deep(),
            _ => "this is not text but an archive or a table; give a file of lines".into(),
        })
    }
}

pub(crate) fn too_deep() -> Error {
    Error::invalid(format_args!(
        "archives and compression nest more than {MAX_DEPTH} deep; unpack it first"
    ))
}

/// The lower-case extension, looking through those of compression.
pub(crate) fn extension(name: &Path) -> Option<String> {
    let last = name.extension()?.to_str()?.to_ascii_lowercase();
    match last.as_str() {
        "gz" | "gzip" | "bz2" | "xz" | "zst" | "zstd" => extension(Path::new(name.file_stem()?)),
        _ => Some(last),
    }
}

/// The format that a file's name claims, if any.
pub(crate) fn format_of(name: &Path) -> Option<Format> {
    match extension(name)?.as_str() {
        "txt" => Some(Format::Text),
        "csv" => Some(Format::Csv),
        "tsv" | "tab" => Some(Format::Tsv),
        "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
        "parquet" => Some(Format::Parquet),
        _ => None,
    }
}
