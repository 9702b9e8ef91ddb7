//! Colour, counts and sizes for people to read.

use std::io::{self, IsTerminal};

use crate::grouped;

/// Whether to colour standard output: it is a terminal, and `NO_COLOR` is unset or empty.
pub fn colour() -> bool {
    let is_wanted = io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    // A console shows escape sequences as text until it is asked to obey them.
    #[cfg(windows)]
    if is_wanted && anstyle_query::windows::enable_ansi_colors() != Some(true) {
        return anstyle_query::term_supports_ansi_color();
    }
    is_wanted
}

/// A number of things, with its noun in the singular or the plural.
///
/// ```
/// assert_eq!([1, 2000].map(|n| ngram_cli::counted(n, "token")), ["1 token", "2,000 tokens"]);
/// ```
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(n), if n == 1 { "" } else { "s" })
}

/// A size in binary units, to one decimal place.
///
/// ```
/// let sizes = [1023, 1024, 1_048_575, 1_258_291].map(ngram_cli::size);
/// assert_eq!(sizes, ["1023 B", "1.0 KiB", "1.0 MiB", "1.2 MiB"]);
/// ```
pub fn size(bytes: u64) -> String {
    if bytes < 1024 {
        return format!("{bytes} B");
    }
    let mut value = bytes as f64 / 1024.0;
    let mut unit = 0;
    while value >= 1023.95 {
        value /= 1024.0;
        unit += 1;
    }
    format!("{value:.1} {}", ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit])
}
