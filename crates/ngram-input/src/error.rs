//! The one error type: where, what, and the remedy.

use std::any::Any;
use std::fmt::{self, Display};
use std::io;

pub(crate) type Foreign = Box<dyn std::error::Error + Send + Sync>;

/// Why input could not be read. Its message names the file, the line and the remedy, where known.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    file: Option<String>,
    line: Option<u64>,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Usage(String),
    Invalid(String),
    Io(io::Error),
    Memory { what: &'static str, bytes: u64 },
    Texts(Foreign),
}

impl Error {
    /// The operating system's error, if it caused this one.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0.cause {
            Cause::Io(error) => Some(error),
            _ => None,
        }
    }

    /// Whether an option's value is wrong, as opposed to the input.
    pub fn is_usage(&self) -> bool {
        matches!(self.0.cause, Cause::Usage(_))
    }

    /// The memory that would do, if [`Limits`](crate::Limits) refused some.
    pub fn wanted_bytes(&self) -> Option<u64> {
        match self.0.cause {
            Cause::Memory { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    fn new(cause: Cause) -> Self {
        Self(Box::new(Details { file: None, line: None, cause }))
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(Cause::Usage(message.to_string()))
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(Cause::Invalid(message.to_string()))
    }

    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::invalid(format_args!("the file is cut off or damaged ({cause}); get a whole copy"))
    }

    pub(crate) fn from_panic(panic: &(dyn Any + Send)) -> Self {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        Self::damaged(message.or(panic.downcast_ref().copied()).unwrap_or("its decoder gave up"))
    }

    pub(crate) fn too_long(what: &str, remedy: &str) -> Self {
        let limit = crate::MAX_ROW_BYTES >> 20;
        Self::invalid(format_args!("the {what} is longer than the limit of {limit} MiB; {remedy}"))
    }

    pub(crate) fn memory(what: &'static str, bytes: u64) -> Self {
        Self::new(Cause::Memory { what, bytes })
    }

    pub(crate) fn texts(error: Foreign) -> Self {
        Self::new(Cause::Texts(error))
    }

    /// Names the file, unless a file inside it is named already.
    pub(crate) fn in_file(mut self, file: impl Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    pub(crate) fn at_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Decompressors and archive readers report bad data as I/O errors without a code.
        match error.raw_os_error() {
            Some(_) => Self::new(Cause::Io(error)),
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
            Cause::Usage(message) | Cause::Invalid(message) => f.write_str(message),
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
