//! Divides clean text into units, and hands each to the scheme of its rules.

use std::ops::Range;

use crate::class::{is_line_end, next_line_end, prefix};
use crate::normalize::normalize;
use crate::scheme::scanner::Shape;
use crate::scheme::{Reading, Scheme, Scratch, Span, with_scheme};
use crate::units::UnitRules;
use crate::{TextRules, TokenSink, Unit};

/// Rules that read whole units take a longer one in portions, so that memory stays bounded.
pub(crate) const MAX_PORTION_BYTES: usize = 1 << 20;

/// The length of the first portion of `unit`. It ends before a space if it can, where subword
/// tokenizers divide text anyway.
pub(crate) fn portion_length(unit: &str) -> usize {
    if unit.len() <= MAX_PORTION_BYTES {
        return unit.len();
    }
    let most = prefix(unit, MAX_PORTION_BYTES);
    most.rfind(' ').filter(|&space| space > most.len() / 2).unwrap_or(most.len())
}

/// Some or all of a clean document.
pub(crate) struct Passage<'a> {
    pub text: &'a str,
    /// The part of `text` to send. The rest is only what the rules need to see around it.
    pub body: Range<usize>,
    /// The body starts in the part of a long token that is left out.
    pub long_token: Option<Shape>,
    pub units: UnitRules,
    pub reading: Reading,
}

/// The buffers that splitting reuses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Splitter {
    lowered: String,
    /// A whole unit, as the scheme is to see it.
    unit: String,
    pub scratch: Scratch,
}

impl Splitter {
    /// Sends the tokens and unit ends of `passage`. The last unit stays open unless the text ends it.
    pub fn split(&mut self, rules: &TextRules, passage: &Passage<'_>, sink: &mut impl TokenSink) {
        let Passage { text, ref body, mut long_token, mut units, reading } = *passage;
        let whole_units = rules.reads_whole_units();
        let is_phrase = reading == Reading::Phrase;
        // A phrase of words is still divided at sentence ends, since one can fall inside a token.
        if is_phrase && (whole_units || units.unit == Unit::Line) {
            units = units.undivided();
        }
        let mut span = Span { settings: rules, reading, text, range: body.clone(), unit_start: 0 };
        // Sentence rules read the case as typed, and tokens come from a copy with the same offsets.
        if rules.lowercase && !whole_units {
            text.clone_into(&mut self.lowered);
            self.lowered.make_ascii_lowercase();
            span.text = &self.lowered;
        }

        let mut searched = 0;
        let mut at = body.start;
        loop {
            let next_unit = units.next_start(text, searched).filter(|&next| next <= body.end);
            let end = next_unit.unwrap_or(body.end);
            if end > at {
                sink.stretch(&text[at..end]);
                if let Some(shape) = long_token.take() {
                    at = shape.end(&text[..end], at);
                }
                span.range = at..end;
                if whole_units {
                    split_whole_unit(rules, &span, &mut self.unit, &mut self.scratch, sink);
                } else {
                    split_span(rules, &span, &mut self.scratch, sink);
                }
            }
            let Some(next_unit) = next_unit else { break };
            if !is_phrase {
                span.unit_start = next_unit;
                if next_unit > body.start {
                    sink.end_unit();
                }
            }
            searched = next_unit;
            at = at.max(next_unit);
        }
        if reading != Reading::Corpus && !whole_units {
            span.range = body.end..body.end;
            with_scheme!(rules, scheme => scheme.split_trailing_gap(&span, &mut self.scratch, sink));
        }
    }
}

fn split_span(rules: &TextRules, span: &Span, scratch: &mut Scratch, sink: &mut impl TokenSink) {
    with_scheme!(rules, scheme => scheme.split(span, scratch, sink));
}

/// Sends a unit that is normalised first, or whose subword tokenizer must see all of it.
#[inline(never)]
fn split_whole_unit(
    rules: &TextRules,
    span: &Span<'_>,
    prepared: &mut String,
    scratch: &mut Scratch,
    sink: &mut impl TokenSink,
) {
    let mut rest = &span.text[span.range.clone()];
    let mut opens_unit = span.range.start == span.unit_start;
    while !rest.is_empty() {
        let (portion, later) = rest.split_at(portion_length(rest));
        prepared.clear();
        match rules.normalize {
            Some(normalization) => normalize(normalization, portion, prepared),
            None => prepare(span, portion, opens_unit, prepared),
        }
        let whole = Span { text: prepared, range: 0..prepared.len(), unit_start: 0, ..*span };
        split_span(rules, &whole, scratch, sink);
        rest = later;
        opens_unit = false;
    }
}

/// Writes `portion` in the right case, with a space for each line end within it. A line keeps the
/// white space at its ends, and a sentence or document does not.
fn prepare(span: &Span<'_>, portion: &str, opens_unit: bool, out: &mut String) {
    let mut rest = match (span.settings.unit, span.reading) {
        (Unit::Line, Reading::Corpus) | (_, Reading::Phrase) => {
            portion.trim_end_matches(is_line_end)
        }
        (Unit::Line, Reading::Prompt) => portion.trim_end(),
        _ if opens_unit => portion.trim(),
        _ => portion.trim_end(),
    };
    while let Some(line_end) = next_line_end(rest, 0) {
        out.push_str(rest[..line_end].trim_end());
        out.push(' ');
        rest = rest[line_end..].trim_start();
    }
    out.push_str(rest);
    if span.settings.lowercase {
        *out = out.to_lowercase();
    }
}
