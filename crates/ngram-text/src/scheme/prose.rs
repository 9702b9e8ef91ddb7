//! The scheme `prose`: words, numbers and punctuation marks. No rule here depends on letter case.

use std::ops::Range;

use super::ascii::{self, SpanBlock, TokenMasks, is_alphanumeric};
use super::scanner::{self, Found, GapTokens, Scanner, Shape, grapheme_end};
use super::{Line, Reading, Scheme, Scratch, Span, markup};
use crate::block::{BLOCK, Block, below};
use crate::class::{DIGIT, MARK, UNSPACED, char_at, char_before, is, is_letter, skip};
use crate::units::{abbreviation, is_east_asian_wrap};
use crate::{MAX_TOKEN_BYTES, Spelling, TokenSink, TokenizerVersion};

/// Words that keep an apostrophe before them, and after them, lest it be taken for a quote.
const ELIDED_AT_START: [&str; 10] =
    ["tis", "twas", "twere", "twill", "twould", "twixt", "gainst", "mongst", "em", "til"];
const ELIDED_AT_END: [&str; 7] = ["o", "i", "th", "an", "wi", "ha", "ol"];

pub(crate) struct Prose {
    pub version: TokenizerVersion,
}

impl Scheme for Prose {
    #[inline]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        scanner::split(self, span, scratch, sink);
    }

    fn split_trailing_gap(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut dyn TokenSink) {
        if span.reading == Reading::Prompt {
            scanner::send_gap(self, span, span.range.end, scratch, sink);
        }
    }

    #[inline(always)]
    fn join(&self, line: &mut Line, spelling: Spelling<'_>, out: &mut String) {
        let token = spelling.as_str();
        line.spacing.settle_quote(token, out);
        let wants_space = line.spacing.space_before(token);
        if token != " " {
            line.append(wants_space, spelling, out);
        } else if !line.at_gap || self.version == TokenizerVersion::V1 {
            line.append(wants_space, spelling, out);
            line.at_gap = true;
        }
    }

    fn resume(&self, line: &mut Line, typed: &str) {
        line.at_gap = typed.ends_with(char::is_whitespace);
        line.spacing.resume(self, typed);
    }
}

impl Scanner for Prose {
    const HAS_GAP_TOKENS: bool = true;

    #[inline]
    fn next_token(&self, text: &str, at: usize) -> Option<Found> {
        let start = skip(text, at, char::is_whitespace);
        let first = char_at(text, start)?;
        let (end, shape) =
            if is_letter(first) { self.word(text, start) } else { self.mark(text, start, first) };
        Some(Found { start, end, shape })
    }

    #[inline(always)]
    fn send_ascii(&self, span: &Span<'_>, at: usize, sink: &mut impl TokenSink) -> usize {
        ascii::send_tokens(
            span,
            at,
            sink,
            #[inline(always)]
            |block, at| self.masks(block, span.text, at),
        )
    }

    /// White space is a token where joining could not tell that it was there.
    fn gap_tokens(&self, span: &Span<'_>, gap: Range<usize>) -> GapTokens {
        let before = &span.text[span.unit_start..gap.start];
        let after = &span.text[gap.end..];
        let is_kept = before.ends_with(|c| is(c, UNSPACED))
            || after.starts_with(|c| is(c, UNSPACED) || matches!(c, '।' | '॥'))
            || self.version >= TokenizerVersion::V2 && marks_spaced_dash(before, after);
        if is_kept && !before.is_empty() && !is_east_asian_wrap(span.settings, span.text, &gap) {
            GapTokens::OneSpace
        } else {
            GapTokens::None
        }
    }
}

/// Whether the gap between `before` and `after` is the one token that shows an em dash to have
/// spaces around it: the gap before the dash, or the one after a dash that opens its unit.
fn marks_spaced_dash(before: &str, after: &str) -> bool {
    let is_spaced = |rest: &str| rest.chars().next().is_none_or(char::is_whitespace);
    after.strip_prefix('—').is_some_and(is_spaced)
        || before.strip_suffix('—').is_some_and(|earlier| earlier.trim_end().is_empty())
}

impl Prose {
    /// The end and shape of a token that starts with a letter or digit.
    #[inline]
    fn word(&self, text: &str, start: usize) -> (usize, Shape) {
        if let Some(length) = url_opening(&text.as_bytes()[start..]) {
            return (url_end(text, start + length, start + MAX_TOKEN_BYTES), Shape::Url);
        }
        let mut end = word_end(self.version, text, start);
        let word = &text[start..end];
        if is_single(text, end, b'.') && abbreviation::keeps_period(word) {
            end += 1;
        } else if self.version >= TokenizerVersion::V2
            && let Some(apostrophe @ ('\'' | '’')) = char_at(text, end)
            && is_among(word, &ELIDED_AT_END)
            && !text[..start].ends_with(['\'', '‘'])
        {
            end += apostrophe.len_utf8();
        }
        (end, Shape::ProseWord(self.version))
    }

    /// The end and shape of a token that starts with any other character, `first`.
    #[inline]
    fn mark(&self, text: &str, start: usize, first: char) -> (usize, Shape) {
        let has_markup = self.version >= TokenizerVersion::V2;
        if has_markup && let Some(end) = markup::token_end(text, start) {
            return (end, Shape::Markup);
        }
        let second = start + first.len_utf8();
        let next = char_at(text, second);
        let is_prefix = match first {
            // As in -5, -ing, .5 and .profile.
            '-' | '.' => true,
            // As in !play, #friday, @sam, /help and +5.
            '!' | '#' | '@' | '/' | '+' => has_markup,
            _ => false,
        };
        if is_prefix
            && next.is_some_and(is_letter)
            && char_before(text, start).is_none_or(|c| c.is_whitespace() || "([$".contains(c))
        {
            return (word_end(self.version, text, second), Shape::ProseWord(self.version));
        }
        if has_markup && matches!(first, '\'' | '’') && next.is_some_and(is_letter) {
            let end = word_end(self.version, text, second);
            if is_among(&text[second..end], &ELIDED_AT_START) {
                return (end, Shape::ProseWord(self.version));
            }
        }
        if next == Some(first) && ".-_*=~#+/\\|&<>:^`—".contains(first) {
            return (Shape::Repeat.end(text, second), Shape::Repeat);
        }
        (grapheme_end(text, start), Shape::Grapheme)
    }

    /// A run of letters and digits is a token, and so is each mark that cannot be part of a word,
    /// a URL, a run or markup. The other marks are doubtful.
    #[inline(always)]
    fn masks(&self, block: &SpanBlock, text: &str, at: usize) -> TokenMasks {
        let visible = block.visible();
        let letters = block.mask(is_alphanumeric);
        let between_letters = (letters << 1) & (letters >> 1);
        let inner_marks = block.mask(|b| (b == b'\'') | (b == b'-'));
        let words = letters | inner_marks & between_letters;

        let non_ascii = block.non_ascii();
        let before_letter = (letters | non_ascii) >> 1;
        let periods = block.mask(|b| b == b'.');
        // These serve both versions: a mark that is doubted needlessly only takes the slow path.
        let always_doubtful = block.mask(|b| (b == b':') | (b == b'#') | (b == b'+') | (b == b'/'));
        let may_open_markup =
            block.mask(|b| (b.wrapping_sub(b';') < 3) | (b == b'&') | (b == b'@') | (b == b'!'));
        let doubtful = non_ascii
            | inner_marks
            | always_doubtful
            | may_open_markup & (visible >> 1)
            | before_letter & (letters << 1 | periods)
            | block.equals(&Block::at(text, at + 1))
            | abbreviating(&text.as_bytes()[at..], words, periods & (words << 1));

        let marks = visible & !words;
        let alone = marks & !doubtful;
        let single_marks = TokenMasks { firsts: alone, lasts: alone, doubtful: marks & doubtful };
        TokenMasks::runs(words, 0).and(single_marks)
    }
}

/// Those of the `periods`, each of which follows a byte of `words`, that may be an abbreviation's.
#[inline(always)]
fn abbreviating(bytes: &[u8], words: u64, mut periods: u64) -> u64 {
    let mut found = 0;
    while periods != 0 {
        let end = periods.trailing_zeros() as usize;
        let start = BLOCK - (!words & below(end)).leading_zeros() as usize;
        found |= u64::from(abbreviation::may_be_listed(&bytes[start..end])) << end;
        periods &= periods - 1;
    }
    found
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_single(text: &str, at: usize, mark: u8) -> bool {
    text.as_bytes().get(at) == Some(&mark) && text.as_bytes().get(at + 1) != Some(&mark)
}

/// The end of a word that has reached `at`, with the marks inside it.
#[inline]
pub(super) fn word_end(version: TokenizerVersion, text: &str, mut at: usize) -> usize {
    let has_markup = version >= TokenizerVersion::V2;
    loop {
        at += text.as_bytes()[at..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
        at = skip(text, at, |c| is_letter(c) || is(c, MARK));
        let Some(mark) = char_at(text, at) else { return at };
        let after_mark = at + mark.len_utf8();
        let letter_at = |place| char_at(text, place).is_some_and(is_letter);
        // A mark that may hang stays with its word even at the end: pre-, C#, 18+, w/.
        let may_hang = match mark {
            '-' => true,
            '#' | '+' => has_markup,
            '/' => has_markup && is_lone_w(&text[..at]),
            _ => false,
        };
        let joins = match mark {
            _ if may_hang => letter_at(after_mark),
            // AT&amp;T is one word, and any other entity stands apart.
            '&' if has_markup => match markup::entity_end(text, at) {
                Some(end) => ends_with_ampersand_entity(&text[..end]) && letter_at(end),
                None => letter_at(after_mark),
            },
            ';' => {
                has_markup
                    && letter_at(after_mark)
                    && ends_with_ampersand_entity(&text[..after_mark])
            }
            '=' => has_markup && letter_at(after_mark),
            '\'' | '’' | '´' | '`' | '‐' | '‑' | '.' | '_' | '@' | '&' | '·' | '\u{AD}' | '׳'
            | '״' => letter_at(after_mark),
            ',' | ':' | '/' | '٫' | '٬' => [char_before(text, at), char_at(text, after_mark)]
                .iter()
                .all(|c| c.is_some_and(|c| is(c, DIGIT) && is_letter(c))),
            _ => false,
        };
        if !joins {
            return at + usize::from(may_hang && is_single(text, at, mark as u8));
        }
        at = after_mark;
    }
}

fn is_lone_w(before: &str) -> bool {
    before.strip_suffix(['w', 'W']).is_some_and(|earlier| !earlier.ends_with(is_letter))
}

fn ends_with_ampersand_entity(text: &str) -> bool {
    text.as_bytes().last_chunk::<5>().is_some_and(|last| last.eq_ignore_ascii_case(b"&amp;"))
}

/// The length of the `scheme://` or `www` that makes these bytes a URL.
#[inline]
fn url_opening(bytes: &[u8]) -> Option<usize> {
    let letters = bytes.iter().take(8).take_while(|b| b.is_ascii_alphanumeric()).count();
    match &bytes[letters..] {
        [b':', b'/', b'/', ..] => Some(letters + 3),
        [b'.', next, ..] if bytes[..letters].eq_ignore_ascii_case(b"www") => {
            next.is_ascii_alphanumeric().then_some(letters)
        }
        _ => None,
    }
}

/// The end of a URL that has reached `at`, less the punctuation of the sentence around it.
/// Brackets are paired only before `pairs_until`, so that a long URL can be resumed anywhere.
pub(super) fn url_end(text: &str, at: usize, pairs_until: usize) -> usize {
    const MAX_PUNCTUATION: usize = 4;
    let mut end = at;
    let mut open = false;
    for (offset, c) in text[at..].char_indices() {
        let here = at + offset;
        if is_letter(c) || "/=_#%+~-".contains(c) || (c == ')' && open && here < pairs_until) {
            end = here + c.len_utf8();
            open &= c != ')';
        } else if ".,;:!?'&@$*(".contains(c) && here - end < MAX_PUNCTUATION {
            open |= c == '(';
        } else {
            break;
        }
    }
    end
}
