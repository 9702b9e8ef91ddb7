//! Standard output, notes and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use indicatif::ProgressBar;
use ngram_cli::interrupt;
use ngram_core::text::digits::{push_fixed, push_scientific};
use ngram_core::text::shown::write_json;
use ngram_query::{Observer, Run};
use serde::Serialize;

use crate::args::ThreadsArg;

const BUFFER_BYTES: usize = 32 << 10;
const BAR_CELLS: usize = 24;

/// Buffered standard output, and how results are to look on it.
pub struct Output {
    /// What is not yet written. Rows are made in place, which a `BufWriter` does not allow.
    pending: Vec<u8>,
    pub json: bool,
    pub is_terminal: bool,
    pub colour: bool,
}

impl Output {
    pub fn new(json: bool) -> Output {
        Output {
            pending: Vec::with_capacity(2 * BUFFER_BYTES),
            json,
            is_terminal: io::stdout().is_terminal(),
            colour: ngram_cli::colour(),
        }
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        write_json(&mut *self, value)?;
        self.write_all(b"\n")
    }

    /// Begins a line with the few bytes that `push` appends. For many rows, it is faster than `write!`.
    #[inline(always)]
    pub fn push(&mut self, push: impl FnOnce(&mut Vec<u8>)) {
        push(&mut self.pending);
    }

    /// Ends a line with `text`.
    #[inline(always)]
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        self.write_all(text.as_bytes())?;
        self.write_all(b"\n")
    }

    /// A bar of a fixed width, filled to `share` of it.
    pub fn bar(&self, share: f64) -> String {
        let eighths = (share.clamp(0.0, 1.0) * (8 * BAR_CELLS) as f64).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        let (on, off) = if self.colour { ("\x1b[36m", "\x1b[0m") } else { ("", "") };
        format!("{on}{bar:BAR_CELLS$}{off}")
    }

    /// Says something on standard error, after the results so far.
    pub fn note(&mut self, note: impl Display) -> io::Result<()> {
        self.flush()?;
        // The results matter even where nobody reads the notes.
        let _ = writeln!(io::stderr(), "{note}");
        Ok(())
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > BUFFER_BYTES {
            return self.flush().and_then(|()| io::stdout().write_all(bytes));
        }
        self.pending.extend_from_slice(bytes);
        if self.pending.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(&self.pending);
        self.pending.clear();
        written.and_then(|()| stdout.flush())
    }
}

/// Appends a probability with about five digits that matter, however small it is.
#[inline(always)]
pub fn push_probability(value: f64, out: &mut Vec<u8>) {
    if value == 0.0 || value >= 1e-3 {
        push_fixed::<7>(value, out)
    } else {
        push_scientific::<4>(value, out)
    }
}

/// As [`push_probability`] writes it.
pub fn probability(value: f64) -> String {
    let mut text = Vec::new();
    push_probability(value, &mut text);
    String::from_utf8(text).expect("a number is ASCII")
}

/// A progress bar that appears with the first bytes read or written.
pub struct Progress {
    /// `None` where nobody would see a bar, or it would mix with results on the screen.
    label: Option<&'static str>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(label: &'static str, is_shown: bool) -> Progress {
        let is_shown = is_shown && io::stderr().is_terminal();
        Progress { label: is_shown.then_some(label), bar: OnceLock::new() }
    }

    pub fn run(&self, threads: &ThreadsArg) -> Run<'_> {
        Run { threads: threads.get(), observer: self }
    }
}

impl Observer for Progress {
    fn started(&self, total_bytes: Option<u64>) {
        if let Some(label) = self.label {
            self.bar.get_or_init(|| ngram_cli::progress(label, total_bytes));
        }
    }

    fn advanced(&self, bytes: u64) {
        self.bar.get().inspect(|bar| bar.inc(bytes));
    }

    fn is_cancelled(&self) -> bool {
        interrupt::is_pending()
    }
}
