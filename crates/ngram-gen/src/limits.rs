//! The options that bound a sample's size, checked against each other.

use ngram_core::Smoothing;
use ngram_core::text::option_name::option;

use crate::{Error, Options};

/// A sample that is held whole until it is known to fit has at most this many tokens.
const MAX_FITTED_TOKENS: u64 = 1 << 20;
/// The last this many tokens of a sample are never written out early, so they can be drawn again.
pub(crate) const REVOCABLE_TOKENS: u64 = 1 << 12;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) min_tokens: u64,
    pub(crate) max_tokens: u64,
    pub(crate) max_chars: Option<u64>,
    /// Sampling goes on after an end marker.
    pub(crate) crosses_units: bool,
    /// The sample is judged as a whole, so none of it may be written before its end.
    pub(crate) is_held_whole: bool,
    pub(crate) balanced: bool,
}

/// How many tokens the phrases that every sample holds have.
pub(crate) struct PhraseTokens {
    pub(crate) include: u64,
    pub(crate) ends_with: u64,
}

impl Limits {
    pub(crate) fn new(
        options: &Options,
        phrases: PhraseTokens,
        is_of_documents: bool,
        keeps_version_1_text: bool,
    ) -> Result<Limits, Error> {
        check_conflicts(options)?;
        let min_tokens = options.min_length.unwrap_or(0);
        check_room(options, "length", options.length.unwrap_or(0))?;
        check_room(options, "min_length", min_tokens)?;
        check_room(options, "include", phrases.include)?;
        check_room(options, "ends_with", phrases.ends_with)?;

        let required = min_tokens.max(phrases.include + phrases.ends_with);
        let mut default = default_max_tokens(required, is_of_documents, keeps_version_1_text);
        if options.balanced {
            default = default.min(required.max(REVOCABLE_TOKENS));
        }
        let max_tokens = match options.max_chars {
            Some(_) => options.max_length.unwrap_or(u64::MAX).min(MAX_FITTED_TOKENS),
            None => options.length.or(options.max_length).unwrap_or(default),
        };
        if options.balanced && options.max_chars.is_none() && max_tokens > REVOCABLE_TOKENS {
            return Err(Error::Conflict {
                name: "balanced",
                other: if options.max_length.is_some() { "max_length" } else { "min_length" },
                reason: format!("it needs one unit of at most {REVOCABLE_TOKENS} tokens"),
            });
        }
        // As in the textbook, plain maximum likelihood has nothing to go on with after a document.
        let ends_with_document = is_of_documents && options.smoothing == Some(Smoothing::None);
        Ok(Limits {
            min_tokens,
            max_tokens,
            max_chars: options.max_chars,
            crosses_units: options.length.is_some() && !ends_with_document,
            is_held_whole: options.max_chars.is_some() || options.unique,
            balanced: options.balanced,
        })
    }

    /// One unit of at most `max_tokens`, with no other limit.
    pub(crate) fn up_to(max_tokens: u64) -> Limits {
        Limits {
            min_tokens: 0,
            max_tokens,
            max_chars: None,
            crosses_units: false,
            is_held_whole: false,
            balanced: false,
        }
    }
}

/// Where a sample is cut if no option says. One that must be about that long anyway gets as much
/// again, in which to end by itself, except in the plain draw from a model of format version 1.
fn default_max_tokens(required: u64, is_of_documents: bool, keeps_version_1_text: bool) -> u64 {
    let usual = if is_of_documents { 100 } else { 1000 };
    // Documents are mostly cut in any case, while a sentence should have room to end.
    let room = if is_of_documents { 0 } else { 100 };
    if required < usual - room || keeps_version_1_text {
        usual.max(required)
    } else {
        required.saturating_add(usual)
    }
}

/// Refuses what needs a whole unit together with `length`, which cuts wherever the count is reached.
fn check_conflicts(options: &Options) -> Result<(), Error> {
    let needs_whole_unit = [
        ("max_chars", options.max_chars.is_some()),
        ("balanced", options.balanced),
        ("ends_with", options.ends_with.is_some()),
    ];
    match needs_whole_unit.into_iter().find(|&(_, is_set)| is_set && options.length.is_some()) {
        None => Ok(()),
        Some((name, _)) => Err(Error::Conflict {
            name,
            other: "length",
            reason: format!("it needs a whole unit, so use {} instead", option("min_length")),
        }),
    }
}

/// Refuses upper limits that leave no room for the `tokens` that the option `name` needs.
fn check_room(options: &Options, name: &'static str, tokens: u64) -> Result<(), Error> {
    for (other, limit) in [
        ("length", options.length),
        ("max_length", options.max_length),
        ("max_chars", options.max_chars),
    ] {
        if let Some(limit) = limit.filter(|&limit| limit < tokens) {
            let reason = format!("it needs {tokens} tokens, and the limit is {limit}");
            return Err(Error::Conflict { name, other, reason });
        }
    }
    Ok(())
}
