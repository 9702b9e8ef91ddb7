//! What was read and what was left out.

use std::ops::AddAssign;

use ngram_text::LineLayout;
use ngram_text::option_name::{option, option_with};
use ngram_text::shown::grouped;
use serde::{Deserialize, Serialize};

use crate::Role;

/// What was read and what was left out.
#[derive(Default, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// Files, archive members, rows and strings that were tokenised.
    pub documents: u64,
    /// Rows whose text is blank, null or missing.
    pub empty_rows: u64,
    /// Documents, or lines of a file of items, that `where`, `containing` or `extract` dropped.
    pub filtered_out: u64,
    /// Lines, other than blank ones, in which `extract` matched nothing.
    pub unmatched_lines: u64,
    /// Files in folders and archives that are not corpus text. Hidden ones do not count.
    pub skipped_files: u64,
    /// Broken lines and rows that `skip_bad` skipped.
    pub bad_rows: u64,
    /// Members of a tar archive that have the name of an earlier one. Both are read.
    pub repeated_members: u64,
    /// Documents whose line ends each ended a sentence, since they have an item on each line.
    pub item_documents: u64,
    /// Documents whose lines were joined, since they are wrapped prose or verse.
    pub wrapped_documents: u64,
}

impl Tally {
    /// What a user should hear about the reading, a line each: what was left out, and what was
    /// chosen for them.
    pub fn remarks(&self) -> Vec<String> {
        let line_ends = |value| option_with("line_ends", value);
        let remarks = [
            (
                self.item_documents,
                format!("documents with an item a line, read as with {}", line_ends("break")),
            ),
            (
                self.wrapped_documents,
                format!("documents with wrapped lines, read as with {}", line_ends("space")),
            ),
            (self.filtered_out, "documents left out by the filters".into()),
            (self.unmatched_lines, format!("lines in which {} matched nothing", option("extract"))),
            (self.empty_rows, "rows with an empty text, skipped".into()),
            (self.bad_rows, format!("broken lines and rows skipped by {}", option("skip_bad"))),
            (self.skipped_files, "files skipped in folders and archives".into()),
            (
                self.repeated_members,
                "members that are in a tar archive twice, of which both copies were read".into(),
            ),
        ];
        let present = remarks.into_iter().filter(|(count, _)| *count > 0);
        present.map(|(count, what)| format!("{what}: {}", grouped(count))).collect()
    }

    pub(crate) fn count_row(&mut self, role: Role) {
        match role {
            Role::Text => self.documents += 1,
            Role::Excluded => self.filtered_out += 1,
            Role::Broken => self.bad_rows += 1,
            Role::Header | Role::Filler => {}
        }
    }

    pub(crate) fn count_layout(&mut self, layout: LineLayout) {
        self.item_documents += u64::from(layout == LineLayout::Items);
        self.wrapped_documents += u64::from(layout == LineLayout::Wrapped);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.documents += other.documents;
        self.empty_rows += other.empty_rows;
        self.filtered_out += other.filtered_out;
        self.unmatched_lines += other.unmatched_lines;
        self.skipped_files += other.skipped_files;
        self.bad_rows += other.bad_rows;
        self.repeated_members += other.repeated_members;
        self.item_documents += other.item_documents;
        self.wrapped_documents += other.wrapped_documents;
    }
}
