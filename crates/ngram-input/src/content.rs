//! What a file is, by its first bytes and by its name.

use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use ngram_text::MODEL_MAGIC;
use ngram_text::option_name::option_with;

use crate::compression::Compression::{self, Bzip2, Gzip, Xz, Zstd};
use crate::{Error, ErrorKind, Format, archive};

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
    /// Another toolkit's model, and what to call it.
    ForeignModel(&'static str),
    /// Text that cannot be decoded here.
    Utf32,
    /// An archive or a compression that cannot be read here, and what to call it.
    UnsupportedArchive(&'static str),
    /// Anything else that has a signature, and what to call it.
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
    (b"PAR1\x19", Content::Parquet),
    (&MODEL_MAGIC, Content::Model),
    (b"mmap lm http", Content::ForeignModel("a KenLM binary")),
    (b"\xff\xfe\0\0", Content::Utf32),
    (b"\0\0\xfe\xff", Content::Utf32),
    (b"%PDF-", Content::Other("a PDF")),
    (b"{\\rtf1", Content::Other("an RTF document")),
    (b"\xd0\xcf\x11\xe0\xa1\xb1", Content::Other("an office document")),
    (b"\x89PNG", Content::Other("an image")),
    (b"\xff\xd8\xff", Content::Other("an image")),
    (b"PK\x07\x08", Content::UnsupportedArchive("a zip archive in several parts")),
    (b"7z\xbc\xaf", Content::UnsupportedArchive("a 7z archive")),
    (b"Rar!\x1a\x07", Content::UnsupportedArchive("a RAR archive")),
    (b"\x04\x22\x4d\x18", Content::UnsupportedArchive("an LZ4 file")),
    (b"\x1f\x9d", Content::UnsupportedArchive("a file made by compress")),
    (b"LZIP\x01", Content::UnsupportedArchive("an lzip file")),
    (b"\x5d\0\0", Content::UnsupportedArchive("an LZMA file")),
];

/// Tells a stream's content from its head, which may be shorter than [`HEAD_BYTES`].
pub(crate) fn identify(head: &[u8], encoding: &'static Encoding) -> Content {
    let head = &head[..head.len().min(HEAD_BYTES)];
    // Tar goes first: it starts with a file name, which may look like any signature.
    if archive::tar::is_header(head) {
        return Content::Tar;
    }
    if let Some(content) = by_signature(head) {
        return content;
    }
    // Real text has the odd stray zero byte; binary headers have many.
    let encoding = Encoding::for_bom(head).map_or(encoding, |(marked, _)| marked);
    let is_wide = encoding == UTF_16LE || encoding == UTF_16BE;
    if !is_wide && memchr::memchr_iter(0, head).count() > 2 {
        return Content::Binary;
    }
    Content::Text
}

fn by_signature(head: &[u8]) -> Option<Content> {
    // "BZh" alone could open a text, so the mark of a block or of the end must follow.
    if head.starts_with(b"BZh") && matches!(head.get(4..8), Some(b"1AY&" | b"\x17rE8")) {
        return Some(Content::Compressed(Bzip2));
    }
    SIGNATURES.iter().find(|(start, _)| head.starts_with(start)).map(|&(_, content)| content)
}

/// The compression of a stream that starts with `head`.
pub(crate) fn compression(head: &[u8]) -> Option<Compression> {
    match by_signature(head)? {
        Content::Compressed(compression) => Some(compression),
        _ => None,
    }
}

/// Whether a signature can be told without more bytes, which a person may have yet to type.
pub(crate) fn is_enough_for_lines(head: &[u8]) -> bool {
    head.len() >= 8 || head.contains(&b'\n') && head[0] != MODEL_MAGIC[0]
}

impl Content {
    /// The error for meeting this where text should be.
    pub fn refusal(self) -> Error {
        let message = match self {
            Self::Model => "this is a model, not text; name the uncompressed file itself where a \
                            model is expected"
                .into(),
            Self::ForeignModel(what) => {
                format!("this is not text but {what}; name it where a model is expected")
            }
            Self::Utf32 => {
                return Error::unsupported("UTF-32 is not supported; save the file as UTF-8");
            }
            Self::UnsupportedArchive(what) => {
                let message = format!("this is {what}, which is unsupported; unpack it first");
                return Error::unsupported(message);
            }
            Self::Binary => format!(
                "this is not text: it holds zero bytes. If it is UTF-16 without a byte order mark, \
                 pass {}",
                option_with("encoding", "utf-16le")
            ),
            Self::Other(what) => format!("this is not text but {what}; extract its text first"),
            _ => "this is not text but an archive or a table; give a file of lines".into(),
        };
        Error::new(ErrorKind::NotText, message)
    }
}

pub(crate) fn too_deep() -> Error {
    Error::unsupported(format_args!(
        "archives and compression nest more than {MAX_DEPTH} deep; unpack it first"
    ))
}

/// The lower-case extension, looking through those of compression: `arpa` for `LM.ARPA.gz`.
pub fn extension(name: &Path) -> Option<String> {
    match Compression::of_name(name) {
        Some(_) => extension(Path::new(name.file_stem()?)),
        None => Some(name.extension()?.to_str()?.to_ascii_lowercase()),
    }
}

/// Whether a name claims a table, and is not that of a data set's notes.
pub(crate) fn names_table(name: &Path) -> bool {
    Format::of_name(name).is_some_and(Format::is_table) && !names_notes(name)
}

/// Whether a file has a name that data sets give to what is about the data, such as `README.md`.
pub(crate) fn names_notes(name: &Path) -> bool {
    const STEMS: [&str; 12] = [
        "readme",
        "license",
        "licence",
        "copying",
        "citation",
        "changelog",
        "dataset_info",
        "dataset_infos",
        "dataset_dict",
        "_metadata",
        "_common_metadata",
        "_success",
    ];
    let stem = name.file_stem().unwrap_or_default();
    STEMS.iter().any(|known| stem.eq_ignore_ascii_case(known))
        && !Format::of_name(name).is_some_and(|format| format.is_table() && format != Format::Json)
}
