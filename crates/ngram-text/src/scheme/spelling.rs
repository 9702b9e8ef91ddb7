//! The one spelling under which a token is counted.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::Scratch;
use super::scanner::{Found, READ_BYTES, Shape};
use crate::class::{HAS_LOWERCASE, MAY_COMPOSE, classes, prefix};
use crate::{MAX_TOKEN_BYTES, TextSettings, Token, TokenSink, TokenizerVersion, Tokens};

/// What Unicode's lower case makes of the Turkish `İ`.
const DOTTED_I: &str = "i\u{307}";

/// Sends a token of `text`, whose ASCII letters are already in the right case.
#[inline]
pub(crate) fn send(
    settings: &TextSettings,
    text: &str,
    found: Found,
    scratch: &mut Scratch,
    sink: &mut dyn TokenSink,
) {
    let mut token = Token::within(text, found.start..found.end);
    let typed = token.as_str();
    let spelling = &mut scratch.spelling;
    if !typed.is_ascii() && respell(settings, prefix(typed, READ_BYTES), found.shape, spelling) {
        let length = spelling.len();
        spelling.push_str(Token::PADDING);
        token = Token::within(spelling, 0..length);
    }
    send_shortened(token, sink);
}

/// Sends `token`, or as much of it as a model can hold.
#[inline]
pub(crate) fn send_shortened(mut token: Token<'_>, sink: &mut (impl TokenSink + ?Sized)) {
    if token.as_str().len() > MAX_TOKEN_BYTES {
        sink.long_token();
        token = token.shortened(MAX_TOKEN_BYTES);
    }
    sink.token(token);
}

/// Writes the token's spelling to `out`, or returns false if it is right as typed.
fn respell(settings: &TextSettings, typed: &str, shape: Shape, out: &mut String) -> bool {
    let mut present = 0;
    let mut has_curly_apostrophe = false;
    for c in typed.chars() {
        present |= classes(c);
        has_curly_apostrophe |= c == '’';
    }
    let undots = settings.lowercase && settings.version >= TokenizerVersion::V2;
    let lower = settings.lowercase && present & HAS_LOWERCASE != 0
        || undots && present & MAY_COMPOSE != 0 && typed.contains(DOTTED_I);
    let straighten = has_curly_apostrophe && matches!(shape, Shape::ProseWord(_));
    let compose = settings.tokens != Tokens::Space && present & MAY_COMPOSE != 0;
    if !lower && !straighten && (!compose || is_nfc_quick(typed.chars()) == IsNormalized::Yes) {
        return false;
    }
    let lowered = lower.then(|| match typed.to_lowercase() {
        lowered if undots && lowered.contains(DOTTED_I) => lowered.replace(DOTTED_I, "i"),
        lowered => lowered,
    });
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
