//! Letter case.

use std::borrow::Cow;

/// A spelling that `text` shares with itself in any other letter case, for comparing only.
///
/// ```
/// use ngram_text::fold_case;
///
/// assert_eq!(fold_case("straße"), fold_case("STRASSE"));
/// assert_eq!(fold_case("İstanbul IŞIK"), fold_case("istanbul ışık"));
/// ```
#[inline]
pub fn fold_case(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte.is_ascii() & !byte.is_ascii_uppercase()) {
        return Cow::Borrowed(text);
    }
    // Upper case merges ß with ss, ς with σ and ı with i. The first step takes ẞ to ß.
    let upper = text.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    let folded: String = upper.flat_map(char::to_lowercase).collect();
    // İ has become i and a combining dot.
    Cow::Owned(if folded.contains('\u{307}') { folded.replace("i\u{307}", "i") } else { folded })
}
