//! Searching the n-grams: by a pattern, by count, and by a measure of collocation.

mod collocation;
mod find;
mod rows;
mod scan;
mod top;
mod walk;

pub use find::{Found, find, has_attached_asterisk, is_pattern};
pub use rows::TopRow;
pub use top::{Ranking, Top, TopOptions, top, top_with};
