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
mod exit;
pub mod interrupt;
mod terminal;

// Rust otherwise takes the unwinder from a shared library, whose loading is a twentieth of a short run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

pub use args::{ReadArgs, names_stdin, weight};
pub use exit::{report, run, usage};
pub use ngram_text::shown::{grouped, visible};
pub use terminal::{colour, counted, progress, size};
