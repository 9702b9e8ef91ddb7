//! What the three commands share: reading options, exit statuses and terminal output.
//!
//! ```
//! fn main() -> std::process::ExitCode {
//!     ngram_cli::run(|| {
//!         println!("{} tokens", ngram_cli::grouped(1_234_567));
//!         Ok(())
//!     })
//! }
//! ```

mod args;
mod completions;
mod exit;
pub mod interrupt;
mod progress;
mod terminal;
mod wildcards;

pub use args::{ReadArgs, names_stdin, weight};
pub use completions::{Choices, parse};
pub use exit::{report, run, usage};
pub use ngram_text::shown::{grouped, visible};
pub use progress::Progress;
pub use terminal::{colour, counted, size};
pub use wildcards::expand_wildcards;
