//! The one spelling under which a token is counted.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::class::{HAS_LOWERCASE, MAY_COMPOSE, classes, prefix};
use crate::scan::{Found, READ_BYTES, Shape};
use crate::{MAX_TOKEN_BYTES, TextSettings, Token, TokenSink, Tokens};

/// Sends a token of `text`, whose ASCII letters are already in the right case.
#[inline]
pub(crate) fn send(
    settings: TextSettings,
    text: &str,
    found: Found,
    scratch: &mut String,
    sink: &mut impl TokenSink,
) {
    let mut token = Token::within(text, found.start..found.end);
    let typed = token.as_str();
    if !typed.is_ascii() && respell(settings, prefix(typed, READ_BYTES), found.shape, scratch) {
        let length = scratch.len();
        // Room for `Token::head` to read.
        scratch.push_str("                ");
        token = Token::within(scratch, 0..length);
    }
    if token.as_str().len() > MAX_TOKEN_BYTES {
        sink.long_token();
        token = Token::new(prefix(token.as_str(), MAX_TOKEN_BYTES));
    }
    sink.token(token);
}

/// Writes the token's spelling to `out`, or returns false if it is right as typed.
fn respell(settings: TextSettings, typed: &str, shape: Shape, out: &mut String) -> bool {
    let (present, curly) =
        typed.chars().fold((0, false), |(all, curly), c| (all | classes(c), curly | (c == '’')));
    let lower = settings.lowercase && present & HAS_LOWERCASE != 0;
    let straighten = curly && shape == Shape::ProseWord;
    let compose = settings.tokens != Tokens::Space && present & MAY_COMPOSE != 0;
    if !lower && !straighten && (!compose || is_nfc_quick(typed.chars()) == IsNormalized::Yes) {
        return false;
    }
    let lowered = lower.then(|| typed.to_lowercase());
    let chars = lowered.as_deref().unwrap_or(typed).chars();
    let chars = chars.map(|c| if straighten && c == '’' { '\'' } else { c });
    out.clear();
    if compose {
        out.extend(chars.nfc())
    } else {
        out.extend(chars)
    }
    true
}
