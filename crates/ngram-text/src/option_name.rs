//! Naming an option in a message, as the reader of the message would type it.
//!
//! A library's messages name an option as Rust and Python do: `` `top_k` ``. A command calls
//! [`spell_as_flags`] when it starts, and the same messages then say `--top-k`.
//!
//! ```
//! use ngram_text::option_name::{option, option_with};
//!
//! assert_eq!(format!("lower {}", option("top_k")), "lower `top_k`");
//! assert_eq!(option_with("smoothing", "mix"), "`smoothing=mix`");
//! ```

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

static AS_FLAGS: AtomicBool = AtomicBool::new(false);

/// Makes every later message of this process name options as command-line flags.
pub fn spell_as_flags() {
    AS_FLAGS.store(true, Ordering::Relaxed);
}

/// The option whose field or keyword is `name`.
pub fn option(name: &str) -> String {
    flag(name).unwrap_or_else(|| format!("`{name}`"))
}

/// The option whose field or keyword is `name`, set to `value`.
pub fn option_with(name: &str, value: impl Display) -> String {
    match flag(name) {
        Some(flag) => format!("{flag} {value}"),
        None => format!("`{name}={value}`"),
    }
}

fn flag(name: &str) -> Option<String> {
    AS_FLAGS.load(Ordering::Relaxed).then(|| format!("--{}", name.replace('_', "-")))
}
