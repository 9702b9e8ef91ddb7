//! Standard output and notes.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{Arc, Mutex};

use ngram_backoff::AnyModel;
use ngram_cli::visible;
use ngram_core::Lexicon;
use ngram_core::raw::CheckedWriter;
use ngram_core::raw::parallel::lock;
use ngram_core::text::digits::{push_fixed, push_scientific};
use ngram_core::text::shown::write_json;
use serde::Serialize;

const BUFFER_BYTES: usize = 64 << 10;
const BAR_CELLS: usize = 24;

/// Buffered standard output, and how results are to look on it.
pub struct Output {
    stdout: BufWriter<Box<dyn Write + Send>>,
    /// Results borrow their words from the model, whose file may change until they are written.
    watched: Arc<Mutex<Vec<AnyModel>>>,
    pub json: bool,
    pub is_terminal: bool,
    pub colour: bool,
}

impl Output {
    pub fn new(json: bool) -> Output {
        let watched = Arc::<Mutex<Vec<AnyModel>>>::default();
        let models = Arc::clone(&watched);
        let check = move || lock(&models).iter().try_for_each(Lexicon::check);
        let stdout = Box::new(CheckedWriter::new(io::stdout(), check));
        Output {
            stdout: BufWriter::with_capacity(BUFFER_BYTES, stdout),
            watched,
            json,
            is_terminal: io::stdout().is_terminal(),
            colour: ngram_cli::colour(),
        }
    }

    /// Makes every later write fail if `model` turns out to be damaged or overwritten.
    pub fn watch(&self, model: &AnyModel) {
        lock(&self.watched).push(model.clone());
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        write_json(&mut *self, value)?;
        self.write_all(b"\n")
    }

    /// A bar of a fixed width, filled to `share` of it.
    pub fn bar(&self, share: f64) -> String {
        let eighths = (share.clamp(0.0, 1.0) * (8 * BAR_CELLS) as f64).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        let [on, off] = if self.colour { ["\x1b[36m", "\x1b[0m"] } else { ["", ""] };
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
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stdout.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// `text` as a field that pandas and R read back as it is: in quotes, if it holds one.
pub fn tsv_field(text: &str) -> Cow<'_, str> {
    let text = visible(text);
    if text.contains('"') { format!("\"{}\"", text.replace('"', "\"\"")).into() } else { text }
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
