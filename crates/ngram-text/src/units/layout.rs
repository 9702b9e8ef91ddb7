//! Whether a document has an item on each line, or text that runs on across its lines.

use std::ops::Range;

use super::heading::LetterCases;
use super::sentence::{is_closer, is_german_closer, is_stop};
use crate::block::{BLOCK, Block, below};
use crate::class::{UNSPACED, is, next_line_end, prefix};

/// What a document's lines are. It is judged from the opening alone, so that it is known before a
/// long document is divided among threads.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum LineLayout {
    /// The opening has only one line of text. Any later lines are taken for items.
    OneLine,
    /// Each line stands alone: messages, headlines, names, sentences or whole paragraphs.
    Items,
    /// Sentences run across lines: wrapped prose, verse or dialogue.
    Wrapped,
}

impl LineLayout {
    /// How much of a document [`LineLayout::of`] reads.
    pub const OPENING_BYTES: usize = 64 << 10;

    /// The layout of the document that starts with `opening`, which must be all of it or at least
    /// [`OPENING_BYTES`](Self::OPENING_BYTES).
    pub fn of(opening: &str) -> LineLayout {
        let opening = prefix(opening, Self::OPENING_BYTES);
        if next_line_end(opening.trim_ascii(), 0).is_none() {
            return LineLayout::OneLine;
        }
        let lines = read_lines(opening);
        if lines.len() < 2 {
            return LineLayout::OneLine;
        }
        let has_headline = lines[0].is_in_capitals() && !lines[1].is_in_capitals();
        let body = &lines[usize::from(has_headline)..];
        // The cheapest test comes first.
        if continues_in_lower_case(body)
            || is_verse(&lines)
            || is_wrapped(body, has_headline)
            || has_wrapped_paragraphs(body)
        {
            LineLayout::Wrapped
        } else {
            LineLayout::Items
        }
    }
}

/// No sentence of ordinary prose takes more lines than this, on average.
const MAX_LINES_PER_SENTENCE: usize = 12;
/// A few blank lines in a long list do not make it verse.
const MAX_LINES_PER_STANZA: usize = 50;

/// Narrower indented lines are taken for an outline.
const MIN_PARAGRAPH_WIDTH: usize = 50;

/// A line that is not blank.
struct Line<'a> {
    /// Without the white space around it.
    text: &'a str,
    /// In columns, with the indent.
    width: usize,
    /// In bytes.
    indent: usize,
    ends_with_stop: bool,
    /// A blank line or the end of the opening follows.
    ends_paragraph: bool,
    /// It has columns, set apart by spaces.
    is_table_row: bool,
}

impl Line<'_> {
    fn is_in_capitals(&self) -> bool {
        LetterCases::of(self.text.chars()).are_capitals()
    }

    /// Whether it is evidence: a line of text whose sentence may or may not go on in the next.
    fn is_open(&self) -> bool {
        !self.ends_with_stop && !self.ends_paragraph && !self.is_table_row
    }
}

fn read_lines(mut text: &str) -> Vec<Line<'_>> {
    const USUAL_LINE_BYTES: usize = 32;
    let is_ascii = text.is_ascii();
    let mut lines: Vec<Line> = Vec::with_capacity(text.len() / USUAL_LINE_BYTES);
    while !text.is_empty() {
        let end = next_line_end(text, 0).unwrap_or(text.len());
        let line = text[..end].trim_end();
        let visible = line.trim_start();
        let is_table_row = has_three_spaces(text, line.len() - visible.len()..line.len());
        let rest = &text[end..];
        text = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
        if !line.is_empty() {
            let unclosed = line.trim_end_matches(|c| is_closer(c) || is_german_closer(c));
            lines.push(Line {
                text: visible,
                indent: line.len() - visible.len(),
                width: if is_ascii { line.len() } else { width(line) },
                ends_with_stop: unclosed.trim_end().ends_with(is_stop),
                ends_paragraph: text.is_empty(),
                is_table_row,
            });
        } else if let Some(last) = lines.last_mut() {
            last.ends_paragraph = true;
        }
    }
    lines
}

/// Whether `range` of `text` has three spaces in a row.
fn has_three_spaces(text: &str, range: Range<usize>) -> bool {
    // The blocks overlap, so that three spaces always lie within one.
    range.clone().step_by(BLOCK - 2).any(|at| {
        let spaces = Block::at(text, at).mask(|byte| byte == b' ') & below(range.end - at);
        spaces & spaces >> 1 & spaces >> 2 != 0
    })
}

fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.chars().map(|c| 1 + usize::from(is(c, UNSPACED))).sum()
}

fn first_word_width(text: &str) -> usize {
    let end = text.find(|c: char| c.is_whitespace() || is(c, UNSPACED)).unwrap_or(text.len());
    if end == 0 { 2 } else { width(&text[..end]) }
}

/// Each line with the next.
fn pairs<'a>(lines: &'a [Line]) -> impl Iterator<Item = (&'a Line<'a>, &'a Line<'a>)> + Clone {
    lines.iter().zip(&lines[1..])
}

/// The stops inside `text` that look like the end of a sentence, and not of `U.S.` or `3.5`.
fn inner_stops(text: &str) -> usize {
    if !text.is_ascii() && text.contains(|c| is(c, UNSPACED)) {
        return text
            .trim_end_matches(is_stop)
            .matches(|c: char| !c.is_ascii() && is_stop(c))
            .count();
    }
    let ends_sentence = |word: &&str| {
        let letters = word.trim_end_matches(is_closer).strip_suffix(is_stop);
        letters.is_some_and(|letters| letters.len() > 2 && !letters.contains('.'))
    };
    let may_have_stop = |byte: u8| matches!(byte, b'.' | b'!' | b'?') | !byte.is_ascii();
    match text.rsplit_once(' ') {
        Some((words, _last))
            if words.bytes().fold(false, |any, byte| any | may_have_stop(byte)) =>
        {
            words.split(' ').filter(ends_sentence).count()
        }
        _ => 0,
    }
}

/// The width that `lines` would have been wrapped to.
fn margin(lines: &[Line]) -> usize {
    // The widest tenth is left out, since a URL or a table may stick out of the margin.
    let mut widths: Vec<usize> = lines.iter().map(|line| line.width).collect();
    *widths.select_nth_unstable(lines.len() * 9 / 10).1
}

/// Whether the first word of `next` would not have fitted on `line`.
fn reaches_margin(line: &Line, next: &Line, margin: usize) -> bool {
    line.width + 1 + first_word_width(next.text) > margin
}

/// Wrapped prose: the next word would seldom have fitted on a line that leaves its sentence open.
fn is_wrapped(lines: &[Line], has_headline: bool) -> bool {
    let margin = margin(lines);
    let is_full = |(line, next): &(&Line, &Line)| reaches_margin(line, next, margin);
    let opens_short = pairs(lines).next().is_some_and(|pair| pair.0.is_open() && !is_full(&pair));
    let has_title = opens_short && !has_headline && lines.len() > 2;
    // Under a headline, the first line may have lost its dateline.
    let excused = usize::from(opens_short && has_headline);
    let open = pairs(lines).skip(has_title.into()).filter(|(line, _)| line.is_open());
    let open_lines = open.clone().count();
    if open_lines == 0 || (open.filter(is_full).count() + excused) * 5 < open_lines * 3 {
        return false;
    }

    // Headlines and names are of much the same width too. But a list's stops, if it has any, end
    // lines as long as the rest, while those of prose fall anywhere.
    let at_margin = pairs(lines)
        .filter(|pair| pair.0.ends_with_stop && !pair.0.ends_paragraph && is_full(pair))
        .count();
    let needed_elsewhere = at_margin.max(open_lines.div_ceil(MAX_LINES_PER_SENTENCE));
    let mut stops = 0;
    lines.iter().any(|line| {
        stops += inner_stops(line.text) + usize::from(line.ends_with_stop);
        stops >= at_margin + needed_elsewhere
    })
}

/// Paragraphs whose first lines are indented, however many of them are a single short line. A line
/// with no indent of its own then follows a full one, and finishes its sentence.
fn has_wrapped_paragraphs(lines: &[Line]) -> bool {
    let least_indent = lines.iter().map(|line| line.indent).min().unwrap_or(0);
    let run_on = pairs(lines).filter(|(line, next)| line.is_open() && next.indent == least_indent);
    let continues_sentence = |(_, next): (&Line, &Line)| {
        next.ends_with_stop || next.text.starts_with(char::is_lowercase)
    };
    // A list may have a stray indent.
    let indented = lines.iter().filter(|line| line.indent > least_indent).count();
    if indented * 3 < lines.len() || !run_on.clone().any(continues_sentence) {
        return false;
    }
    let margin = margin(lines).max(MIN_PARAGRAPH_WIDTH);
    let full = run_on.clone().filter(|(line, next)| reaches_margin(line, next, margin));
    full.count() * 3 >= run_on.count() * 2
}

/// Verse or dialogue: blank lines divide the text into paragraphs that mostly end with a stop.
fn is_verse(lines: &[Line]) -> bool {
    let paragraphs = lines.split_inclusive(|line| line.ends_paragraph);
    let count = paragraphs.clone().count();
    let stopped = paragraphs.filter(|lines| lines.last().is_some_and(|line| line.ends_with_stop));
    count > 1 && stopped.count() * 2 >= count && lines.len() <= count * MAX_LINES_PER_STANZA
}

/// Prose with lines of any width: a capital follows each stop, and lower case most other lines.
fn continues_in_lower_case(lines: &[Line]) -> bool {
    let starts_in_lower_case = |line: &Line| line.text.starts_with(char::is_lowercase);
    let open = pairs(lines).filter(|(line, _)| line.is_open());
    let open_lines = open.clone().count();
    let continued = open.filter(|(_, next)| starts_in_lower_case(next)).count();
    let stops = lines.iter().filter(|line| line.ends_with_stop).count();
    let lower_case_openings =
        lines.iter().filter(|line| starts_in_lower_case(line)).count() - continued;
    continued * 2 > open_lines
        && stops * MAX_LINES_PER_SENTENCE >= open_lines
        && lower_case_openings * 10 < stops
}
