//! The table of a sample's steps.

use ngram_core::text::Tokens;
use ngram_core::text::shown::{grouped, visible};
use ngram_core::{Lexicon, WordId};
use unicode_width::UnicodeWidthStr;

use crate::Step;
use crate::opening::Opening;
use crate::plan::Plan;
use crate::sample::Draft;

const HEADINGS: [&str; 6] = ["order", "context", "token", "count", "out of", "probability"];
/// The one column that is set to the left, so that it reads on from the context.
const TOKEN_COLUMN: usize = 2;

/// Lays out the steps of one sample.
pub(super) struct StepTable<'a> {
    plan: &'a Plan,
    /// The tokens of the unit so far, or the last of them, after a start marker. A step shows as
    /// many as its order says, which takes in the marker only where the sample had it.
    history: Vec<WordId>,
    /// They only grow, if the steps come in several pieces.
    widths: [usize; 6],
    has_headings: bool,
}

impl<'a> StepTable<'a> {
    pub(super) fn new(plan: &'a Plan, opening: &Opening<'_>) -> StepTable<'a> {
        let history = [&[plan.model.start()], &opening.words[..]].concat();
        StepTable { plan, history, widths: [0; 6], has_headings: false }
    }

    /// A row for each step, each after a line break.
    pub(super) fn rows(&mut self, piece: &Draft) -> String {
        let mut rows = Vec::new();
        if !std::mem::replace(&mut self.has_headings, true) {
            rows.push(HEADINGS.map(String::from));
        }
        rows.extend(piece.steps.iter().map(|step| self.row(step)));
        for row in &rows {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        let mut text = String::new();
        for row in &rows {
            text.push('\n');
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(self.widths[column] - cell.width());
                let parts =
                    if column == TOKEN_COLUMN { [cell, &padding] } else { [&padding, cell] };
                text.extend(["  ", parts[0], parts[1]]);
            }
        }
        text
    }

    fn row(&mut self, step: &Step) -> [String; 6] {
        let context =
            &self.history[self.history.len().saturating_sub(step.order.saturating_sub(1))..];
        let names: Vec<String> = context.iter().map(|&word| self.name(word)).collect();
        let gap = if self.plan.text_rules.tokens == Tokens::Chars { "" } else { " " };
        let context = if names.is_empty() { "(none)".into() } else { names.join(gap) };
        if step.token == WordId::END {
            self.history = vec![self.plan.model.start()];
        } else {
            self.history.drain(..self.history.len().saturating_sub(self.plan.order.get()));
            self.history.push(step.token);
        }
        let probability = match step.probability {
            small if small > 0.0 && small < 0.001 => format!("{small:.2e}"),
            probability => format!("{probability:.4}"),
        };
        let [count, out_of] =
            [step.count, step.context_count].map(|count| count.map_or("-".into(), grouped));
        [step.order.to_string(), context, self.name(step.token), count, out_of, probability]
    }

    fn name(&self, word: WordId) -> String {
        let model = &self.plan.model;
        match model.word(word) {
            _ if word == WordId::END => "(end)".into(),
            _ if word == model.start() => "(start)".into(),
            _ if word == model.unknown() => "(unknown)".into(),
            " " => "\u{2423}".into(),
            text => visible(text).into(),
        }
    }
}

/// The lines below the table.
pub(super) fn footer(log10_probability: f64, seed: u64) -> String {
    format!("\n  log10 probability {log10_probability:.4} (all steps multiplied), seed {seed}\n")
}
