//! The n-grams that fit a pattern with wildcards.

use ngram_core::text::Tokens;
use ngram_core::{Lexicon, Model, WordId};
use serde::Serialize;

use super::rows::{BestRows, TopRow};
use super::walk::{Slot, walk};
use crate::count::check_length;
use crate::phrase::PhraseIds;
use crate::{AsPhrase, Error, Markers, Phrase, Run, has_word};

const WILDCARD: &str = "*";
/// How a pattern spells the token `*` itself.
const ESCAPED_WILDCARD: &str = r"\*";

/// The n-grams that fit a pattern.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Found<'m> {
    /// The most frequent first; ties go by word id.
    pub found: Vec<TopRow<'m>>,
    /// Set if n-grams seen this often or less might be among the rows, had they not been dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_up_to: Option<u64>,
}

/// The `limit` most frequent n-grams that fit `pattern`, or all of them.
///
/// A `*` between spaces is any one word of the model, and `\*` is the token `*`. In a model of
/// characters they need no spaces.
pub fn find<'m>(
    model: &'m Model,
    pattern: &(impl AsPhrase + ?Sized),
    markers: Markers,
    limit: Option<usize>,
    run: Run<'_>,
) -> Result<Found<'m>, Error> {
    let mut slots = Vec::new();
    let mut has_lacking_word = false;
    for part in parts(model, pattern.as_phrase()) {
        match part {
            Part::Wildcard => slots.push(Slot::AnyWord),
            Part::Asterisk => {
                has_lacking_word |= model.id(WILDCARD) == model.unknown();
                slots.push(Slot::Token(model.id(WILDCARD)));
            }
            Part::Words(words) => {
                let typed = PhraseIds::new(model, words, Markers::NONE);
                has_lacking_word |= typed.has_lacking_word;
                slots.extend(typed.ids.into_iter().map(Slot::Token));
            }
        }
    }
    if slots.is_empty() {
        return Err(Error::EmptyPhrase { tokenizer: model.text_rules().tokenizer_name() });
    }
    let [start, end] = [model.start(), WordId::END].map(Slot::Token);
    slots.splice(..0, (markers.start && slots[0] != start).then_some(start));
    slots.extend((markers.end && slots.last() != Some(&end)).then_some(end));
    let markers = Markers { start: slots[0] == start, end: slots.last() == Some(&end) };
    check_length(model, slots.len(), markers)?;

    let mut best = BestRows::new(model, limit.unwrap_or(usize::MAX));
    if !has_lacking_word {
        walk(model, &slots, run, &mut best)?;
    }
    let dropped_up_to = best.dropped_up_to(slots.len(), true);
    let found = Found { found: best.into_rows(true), dropped_up_to };
    model.check()?;
    Ok(found)
}

/// Whether `phrase` has a wildcard, and the model has no word `*`: it must be meant for [`find`].
pub fn is_pattern(model: &Model, phrase: &(impl AsPhrase + ?Sized)) -> bool {
    let phrase = phrase.as_phrase();
    !matches!(phrase, Phrase::Text(text) if !text.contains('*'))
        && parts(model, phrase).contains(&Part::Wildcard)
        && !has_word(model, WILDCARD)
}

/// Whether `pattern` has a `*` that does not stand alone, and so is no wildcard to [`find`].
pub fn has_attached_asterisk(model: &Model, pattern: &str) -> bool {
    let parts = parts(model, Phrase::Text(pattern));
    parts.iter().any(|part| matches!(part, Part::Words(Phrase::Text(text)) if text.contains('*')))
}

#[derive(PartialEq)]
enum Part<'a> {
    Wildcard,
    Asterisk,
    Words(Phrase<'a>),
}

fn parts<'a>(model: &Model, pattern: Phrase<'a>) -> Vec<Part<'a>> {
    let special = |token: &str| match token {
        WILDCARD => Some(Part::Wildcard),
        ESCAPED_WILDCARD => Some(Part::Asterisk),
        _ => None,
    };
    let text = match pattern {
        Phrase::Text(text) => text,
        Phrase::Tokens(tokens) => {
            let part = |token: &'a [String]| {
                special(&token[0]).unwrap_or(Part::Words(Phrase::Tokens(token)))
            };
            return tokens.chunks(1).map(part).collect();
        }
    };
    // Between characters a space is a token. Elsewhere it only sets the wildcard apart.
    let is_chars = model.text_rules().tokens == Tokens::Chars;
    let words =
        |text: &'a str| Part::Words(Phrase::Text(if is_chars { text } else { text.trim() }));
    let is_gap = |neighbour: Option<char>| is_chars || neighbour.is_none_or(char::is_whitespace);
    let mut parts = Vec::new();
    let mut unread = 0;
    for (at, _) in text.match_indices(WILDCARD) {
        let from = at - usize::from(text[..at].ends_with('\\'));
        if is_gap(text[..from].chars().next_back()) && is_gap(text[at + 1..].chars().next()) {
            parts.push(words(&text[unread..from]));
            parts.extend(special(&text[from..=at]));
            unread = at + 1;
        }
    }
    parts.push(words(&text[unread..]));
    parts
}
