//! The one error type: where, what, and the remedy.

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::io;

use ngram_text::option_name::option;

pub(crate) type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// Why input could not be read. Its message names the file, the line and the remedy, where known.
#[derive(Debug)]
pub struct Error(Box<Details>);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has a wrong value, or does not suit the input.
    Usage,
    /// The operating system refused; see [`Error::io_error`].
    Io,
    /// The text is not valid in its encoding.
    Encoding,
    /// One line or row is broken or too long. The rest of the file may be sound.
    BadRow,
    /// A wanted column or key is missing, or could be more than one.
    Column,
    /// The file is something else than text, such as a model or an image.
    NotText,
    /// The file may be sound, but its kind cannot be read, or not by this build.
    Unsupported,
    /// The file is cut off or damaged.
    Damaged,
    /// [`Limits`](crate::Limits) refused memory; see [`Error::wanted_bytes`].
    Memory,
    /// The iterator of a [`Source::Texts`](crate::Source::Texts) failed. Its error is the source.
    Texts,
    /// A bug in this library.
    Internal,
}

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    line: Option<u64>,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Message(String),
    Io(io::Error),
    Memory { what: &'static str, bytes: u64 },
    Texts(BoxedError),
}

impl Error {
    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file that it is about, with the archives around it.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line that it is about, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The operating system's error, if it caused this one.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0.cause {
            Cause::Io(error) => Some(error),
            _ => None,
        }
    }

    /// Whether an option's value is wrong, as opposed to the input.
    pub fn is_usage(&self) -> bool {
        self.kind() == ErrorKind::Usage
    }

    /// The memory that would do, if [`Limits`](crate::Limits) refused some.
    pub fn wanted_bytes(&self) -> Option<u64> {
        match self.0.cause {
            Cause::Memory { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// Names the file, unless a file inside it is named already.
    pub fn in_file(mut self, file: impl Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    pub(crate) fn at_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    fn with_cause(kind: ErrorKind, cause: Cause) -> Self {
        Self(Box::new(Details { kind, file: None, line: None, cause }))
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self::with_cause(kind, Cause::Message(message.to_string()))
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// A broken row, which `skip_bad` would have skipped.
    pub(crate) fn bad_row(message: impl Display) -> Self {
        Self::new(ErrorKind::BadRow, message).or_skip_it()
    }

    /// Adds the remedy that every broken row has.
    pub(crate) fn or_skip_it(mut self) -> Self {
        if let Cause::Message(message) = &mut self.0.cause {
            *message += &format!(". Pass {} to skip such lines", option("skip_bad"));
        }
        self
    }

    pub(crate) fn damaged(cause: impl Display) -> Self {
        let message = format!("the file is cut off or damaged ({cause}); get a whole copy");
        Self::new(ErrorKind::Damaged, message)
    }

    /// A format that needs the cargo feature `feature`.
    #[cfg(not(all(feature = "parquet", feature = "xz", feature = "zstd")))]
    pub(crate) fn not_compiled(feature: &str) -> Self {
        Self::unsupported(format_args!(
            "{feature} files are unsupported, as this program was compiled without the cargo \
             feature `{feature}`; turn it on, or convert the file"
        ))
    }

    /// A panic in our own code.
    pub(crate) fn internal(panic: &(dyn Any + Send)) -> Self {
        let message = format!(
            "reading failed through a bug in ngramkit, not in the input ({}); please report it",
            panic_message(panic)
        );
        Self::new(ErrorKind::Internal, message)
    }

    pub(crate) fn too_long(what: &str, remedy: impl Display) -> Self {
        let limit = crate::MAX_ROW_BYTES >> 20;
        let message = format!("the {what} is longer than the limit of {limit} MiB; {remedy}");
        Self::new(ErrorKind::BadRow, message)
    }

    pub(crate) fn memory(what: &'static str, bytes: u64) -> Self {
        Self::with_cause(ErrorKind::Memory, Cause::Memory { what, bytes })
    }

    pub(crate) fn texts(error: BoxedError) -> Self {
        Self::with_cause(ErrorKind::Texts, Cause::Texts(error))
    }
}

thread_local! {
    static IS_IN_DECODER: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside the Parquet decoder, which panics on some damaged files. The
/// reader returns that as an error, so a program's panic hook need not print it.
pub fn is_panic_expected() -> bool {
    IS_IN_DECODER.get()
}

/// Runs a call into a decoder that may panic on damaged data.
#[cfg(feature = "parquet")]
pub(crate) fn catch_decoder_panic<T>(call: impl FnOnce() -> T) -> crate::Result<T> {
    IS_IN_DECODER.set(true);
    // Unwind safety: nothing is read after an error.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call));
    IS_IN_DECODER.set(false);
    outcome.map_err(|panic| Error::damaged(panic_message(&*panic)))
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic")
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Decompressors and archive readers report bad data as I/O errors without a code.
        match error.raw_os_error() {
            Some(_) => Self::with_cause(ErrorKind::Io, Cause::Io(error)),
            None if error.kind() == io::ErrorKind::Unsupported => Self::unsupported(format_args!(
                "its compression is unsupported ({error}); decompress it first"
            )),
            None => Self::damaged(error),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{file}, line {line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        match &self.0.cause {
            Cause::Message(message) => f.write_str(message),
            Cause::Io(error) => error.fmt(f),
            Cause::Memory { what, bytes } => write!(f, "{what} may take {} MiB", bytes >> 20),
            Cause::Texts(_) => f.write_str("cannot get the next text"),
        }
    }
}

impl std::error::Error for Error {
    /// What the iterator of a [`Source::Texts`](crate::Source::Texts) failed with.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0.cause {
            Cause::Texts(error) => Some(error.as_ref()),
            _ => None,
        }
    }
}
