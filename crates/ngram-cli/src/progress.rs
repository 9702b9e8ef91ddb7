//! The one progress bar.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ngram_core::raw::parallel::lock;
use ngram_core::{Observer, Stage};

use crate::interrupt;

/// Follows a long call with a bar on standard error, if that is a terminal, and cancels the call
/// when a [deferred](interrupt::defer) signal comes. The bar is cleared when this is dropped.
pub struct Progress {
    /// `None` where nobody would see a bar.
    label: Option<&'static str>,
    bar: Mutex<Option<ProgressBar>>,
}

impl Progress {
    /// `label` says what the bytes are read or written for, as `scoring` does. Pass false for
    /// `is_shown` where a bar would mix with results on the screen.
    pub fn new(label: &'static str, is_shown: bool) -> Self {
        let is_shown = is_shown && io::stderr().is_terminal();
        Self { label: is_shown.then_some(label), bar: Mutex::new(None) }
    }

    /// Clears the bar.
    pub fn finish(&self) {
        lock(&self.bar).take();
    }
}

impl Observer for Progress {
    fn stage(&self, stage: Stage, total: Option<u64>) {
        if stage == Stage::Counting {
            // A build is about to make its partial file.
            interrupt::defer();
        }
        let Some(label) = self.label else { return };
        let template = match (stage, total) {
            (Stage::Reading | Stage::Writing, Some(_)) => {
                "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left"
            }
            (Stage::Reading | Stage::Writing, None) => "{msg} {spinner} {bytes}, {elapsed}",
            (_, Some(_)) => "{msg} {wide_bar} {percent:>3}% {eta} left",
            (_, None) => "{msg} {spinner} {elapsed}",
        };
        self.finish();
        let bar = total
            .map_or_else(ProgressBar::new_spinner, ProgressBar::new)
            .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
            .with_message(if stage == Stage::Counting { "counting" } else { label })
            .with_finish(ProgressFinish::AndClear);
        *lock(&self.bar) = Some(bar);
    }

    fn advance(&self, amount: u64) {
        if let Some(bar) = &*lock(&self.bar) {
            bar.inc(amount);
        }
    }

    fn note(&self, note: &str) {
        self.finish();
        // The results matter even where nobody reads the notes.
        let _ = writeln!(io::stderr(), "note: {}", crate::visible(note));
    }

    fn is_cancelled(&self) -> bool {
        interrupt::is_pending()
    }
}
