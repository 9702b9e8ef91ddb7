//! An output that nothing read from a damaged model can reach.

use std::error::Error;
use std::io::{self, Write};

/// Calls `check` before each write, and fails with its error instead of writing. Put it under any
/// buffer, so that it checks seldom.
pub struct CheckedWriter<W, F> {
    out: W,
    check: F,
}

impl<W, F> CheckedWriter<W, F> {
    /// `check` is usually [`ModelFile::check`](crate::ModelFile::check).
    pub fn new(out: W, check: F) -> Self {
        CheckedWriter { out, check }
    }
}

impl<W, F, E> Write for CheckedWriter<W, F>
where
    W: Write,
    F: FnMut() -> Result<(), E>,
    E: Error + Send + Sync + 'static,
{
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.check)().map_err(io::Error::other)?;
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.check)().map_err(io::Error::other)?;
        self.out.flush()
    }
}
