//! Where a person would type spaces between the tokens of `prose`.

use super::Prose;
use super::scanner::Scanner;
use crate::class::{UNSPACED, is, short_key};
use crate::units::sentence::{is_closer, is_stop};
use crate::{TextSettings, TokenizerVersion};

/// Marks that close what an earlier token opened, each with a bit in `Spacing::open`.
#[rustfmt::skip]
const PAIRED: [&str; 15] = [
    "\"", "'", "*", "_", "`", "\\", "**", "~~", "||", "&quot;",
    "“", "‘", "«", "»", ">",
];
/// The first row of `PAIRED`: the marks that open what they close.
const SYMMETRIC_PAIRS: u16 = (1 << 10) - 1;

/// Words that follow a quotation, as in `so," said Ann`, far more often than they open one.
const SPEECH_VERBS: [&str; 7] = ["said", "says", "asked", "replied", "answered", "cried", "added"];
/// Marks that follow a closing quote far more often than an opening one.
const AFTER_CLOSING_QUOTE: [&str; 7] = [",", ".", ";", ":", "!", "?", ")"];

/// A quote that is written as one that opens, until the next token shows whether it does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum UnsureQuote {
    DoubleAfterComma,
    SingleAfterComma,
    Single,
}

impl UnsureQuote {
    /// The quote with the space before it.
    fn written(self) -> &'static str {
        if self == UnsureQuote::DoubleAfterComma { " \"" } else { " '" }
    }
}

/// Short words that are each a sign of French. Two different signs make a text French, and French
/// has a space before `;:!?` and inside `«»`.
const FRENCH_WORDS: [u32; 8] = [
    short_key(b"et"),
    short_key(b"les"),
    short_key(b"des"),
    short_key(b"une"),
    short_key(b"aux"),
    short_key(b"pas"),
    short_key(b"au"),
    short_key(b"je"),
];

/// A bit for each sign of French that `word` shows.
fn french_signs(word: &str) -> u16 {
    let listed = FRENCH_WORDS.map(|key| key == short_key(word.as_bytes()));
    let is_elided = matches!(
        word.as_bytes(),
        [b'l' | b'L' | b'd' | b'j' | b'J' | b'c' | b'C' | b'n', b'\'', ..]
    );
    let has_ending = ["ité", "ée"].iter().any(|ending| word.ends_with(ending));
    let signs = listed.into_iter().chain([is_elided, has_ending, word == "à", word == "où"]);
    signs.fold(0, |bits, shown| bits << 1 | u16::from(shown))
}

/// Whether a token takes a space before it and after it.
type Sides = (bool, bool);
const APART: Sides = (true, true);
const OPENS: Sides = (true, false);
const CLOSES: Sides = (false, true);
const JOINS: Sides = (false, false);

/// What the tokens so far say about the next space.
#[derive(Clone, Debug, Default)]
pub(super) struct Spacing {
    /// The rules of version 2 apply: those for markup, spaced dashes and single quotes.
    has_markup: bool,
    lowercase: bool,
    /// The last token takes a space after it.
    wants_space: bool,
    /// The `short_key` of the last token, or 0 at the start of a unit.
    last: u32,
    /// The `PAIRED` marks that are waiting to close.
    open: u16,
    /// The `french_signs` seen.
    french: u16,
    /// A script without spaces has been seen since the last space.
    unspaced: bool,
    /// The last token, closing marks aside, was a stop of such a script.
    unspaced_stop: bool,
    /// The next token is parted from the last unit, whatever it is.
    parted: bool,
    /// How many `"` the unit has had.
    quotes: u8,
    /// The last token, if it is such a quote.
    unsure_quote: Option<UnsureQuote>,
}

impl Spacing {
    pub fn new(settings: &TextSettings) -> Spacing {
        Spacing {
            has_markup: settings.version >= TokenizerVersion::V2,
            lowercase: settings.lowercase,
            ..Spacing::default()
        }
    }

    /// Takes in `typed`, whose own spaces show which marks open and which close.
    pub fn resume(&mut self, prose: &Prose, typed: &str) {
        let mut at = 0;
        while let Some(found) = prose.next_token(typed, at) {
            let token = &typed[found.start..found.end];
            let follows_gap = found.start > at;
            let opens = follows_gap || !self.wants_space;
            if self.has_markup && follows_gap && token == "—" {
                self.last = short_key(b" ");
            }
            self.space_before(token);
            let mark = self.paired_mark(token);
            if bit(mark) & SYMMETRIC_PAIRS != 0 {
                self.open = if opens { self.open | bit(mark) } else { self.open & !bit(mark) };
                self.wants_space = !opens;
            }
            at = found.end;
        }
        // What was typed stays as it is.
        self.unsure_quote = None;
        if (self.has_markup || self.follows(b",")) && typed.ends_with(char::is_whitespace) {
            self.last = short_key(b" ");
        }
    }

    pub fn end_unit(&mut self) {
        let parted = if self.last == 0 { self.parted } else { !self.unspaced_stop };
        let Spacing { has_markup, lowercase, french, .. } = *self;
        *self = Spacing { has_markup, lowercase, french, parted, ..Spacing::default() };
    }

    /// Turns `so, "` into `so," `, or `so '` into `so'`, if `next` shows that the quote closes.
    #[inline]
    pub fn settle_quote(&mut self, next: &str, out: &mut String) {
        if let Some(quote) = self.unsure_quote.take()
            && let Some(gap) = self.gap_after_closing(quote, next)
        {
            let mark = quote.written().trim_start();
            self.closes(mark);
            if let Some(before) = out.strip_suffix(quote.written()) {
                out.truncate(before.len());
                out.extend([mark, gap]);
            }
        }
    }

    /// What goes between `quote` and `next`, if the quote closes.
    #[cold]
    fn gap_after_closing(&self, quote: UnsureQuote, next: &str) -> Option<&'static str> {
        // Where case is kept, a quotation would open with `He`, unless it takes up an earlier one.
        let is_speaker = !self.lowercase && self.quotes == 1 && ["he", "she"].contains(&next);
        let is_verb = SPEECH_VERBS.contains(&next);
        match quote {
            UnsureQuote::DoubleAfterComma => (is_speaker || is_verb).then_some(" "),
            UnsureQuote::SingleAfterComma if is_verb || next == "quoth" => Some(" "),
            _ => AFTER_CLOSING_QUOTE.contains(&next).then_some(""),
        }
    }

    /// The part of `out` that [`settle_quote`](Self::settle_quote) will not change.
    pub fn settled<'a>(&self, out: &'a str) -> &'a str {
        self.unsure_quote.and_then(|quote| out.strip_suffix(quote.written())).unwrap_or(out)
    }

    /// Takes in the next token, and tells whether a space goes before it.
    #[inline]
    pub fn space_before(&mut self, token: &str) -> bool {
        let key = short_key(token.as_bytes());
        let [length, first, before_last, last] = key.to_le_bytes();
        // Plain words, commas and periods share one branch, which would be mispredicted if it told
        // them apart. `space_before_other` gives the same answers for them.
        let is_word = ((first | 0x20).wrapping_sub(b'a') < 26) & (before_last | last).is_ascii();
        let closes = (length == 1) & ((first == b',') | (first == b'.'));
        let second = token.as_bytes().get(usize::from(length > 1));
        let may_be_french =
            FRENCH_WORDS.iter().fold(second == Some(&b'\''), |any, &word| any | (word == key));
        let space = if (is_word | closes) & !self.unspaced & !may_be_french {
            std::mem::replace(&mut self.wants_space, true) & is_word | self.parted
        } else {
            self.space_before_other(token)
        };
        self.last = key;
        self.parted = false;
        space
    }

    fn space_before_other(&mut self, token: &str) -> bool {
        let first = token.chars().next().unwrap_or_default();
        if token.len() > 1 {
            self.french |= french_signs(token);
        }
        let starts_unspaced = is(first, UNSPACED);
        let ends_unspaced = token.ends_with(|c| is(c, UNSPACED));
        let (before, after) = self.sides(token, first);
        let space = self.wants_space && before && !starts_unspaced || self.parted && first != ' ';
        self.wants_space = after && !ends_unspaced;
        self.unspaced = ends_unspaced || self.unspaced && !space && first != ' ';
        self.unspaced_stop =
            starts_unspaced && is_stop(first) || self.unspaced_stop && is_closer(first);
        space
    }

    fn sides(&mut self, token: &str, first: char) -> Sides {
        if self.has_markup
            && let Some(sides) = self.markup_sides(token)
        {
            return sides;
        }
        let is_french = self.french.count_ones() > 1;
        let is_single = token.len() == first.len_utf8();
        if token.is_empty() || !is_single && !token.chars().all(|c| c == first) {
            return APART;
        }
        let mark = &token[..first.len_utf8()];
        match first {
            ';' | ':' | '!' | '?' if is_french && is_single => (!self.follows(b"!?("), true),
            ':' | '-' | '/' if !is_single => JOINS,
            '+' if !is_single => CLOSES,
            ',' | '.' | ';' | ':' | '!' | '?' | ')' | ']' | '}' | '%' => CLOSES,
            '(' | '[' | '{' if self.unspaced => JOINS,
            '(' | '[' | '{' | '$' | '£' | '¥' | '₹' | '¿' | '¡' | '‹' | '\u{FEFF}' => OPENS,
            '#' | '@' | '~' if is_single => OPENS,
            ' ' | '/' | '—' | '\u{200B}' => JOINS,
            '„' => self.opens("“"),
            '‚' => self.opens("‘"),
            '“' | '‘' | '«' | '»' if self.closes(mark) => (is_french && first == '»', true),
            '«' => (self.opens("»").0, is_french),
            '»' if !self.follows(b".!?") => self.opens("«"),
            '“' | '‘' => OPENS,
            '*' | '_' if token.len() > 2 => APART,
            '"' | '\'' | '*' | '_' | '`' | '\\' => {
                // A quotation may have opened in an earlier sentence.
                let closes = self.closes(mark)
                    || self.follows(b".!?")
                    || first == '\'' && self.takes_apostrophe();
                self.unsure_quote = if closes { None } else { self.doubt_about(token, first) };
                if first == '"' {
                    self.quotes = self.quotes.saturating_add(1);
                }
                if closes { CLOSES } else { self.opens(mark) }
            }
            '”' | '’' | '»' | '›' | '،' | '؛' | '°' | '‰' | '™' | '®' | '²' | '³' => {
                CLOSES
            }
            _ if is_stop(first) => CLOSES,
            _ => APART,
        }
    }

    /// Whether `token`, which seems to open, is a quote that the next token may turn round.
    fn doubt_about(&self, token: &str, first: char) -> Option<UnsureQuote> {
        let follows_comma = self.follows(b",");
        if first == '"' {
            return follows_comma.then_some(UnsureQuote::DoubleAfterComma);
        }
        // A space that was typed stays.
        let gets_space = self.wants_space && !self.follows(b" ");
        let quote = if follows_comma { UnsureQuote::SingleAfterComma } else { UnsureQuote::Single };
        (self.has_markup && token == "'" && gets_space).then_some(quote)
    }

    /// The sides of the tokens that version 2 knows more about.
    fn markup_sides(&mut self, token: &str) -> Option<Sides> {
        Some(match token {
            "**" | "~~" | "||" | "&quot;" if self.closes(token) => CLOSES,
            "**" | "~~" | "||" | "&quot;" => self.opens(token),
            "&lt;" => self.opens(">"),
            ">" | "&gt;" if self.closes(">") => CLOSES,
            "&#39;" | "&#x27;" | "&apos;" | "&rsquo;" | "&nbsp;" => JOINS,
            "<b>" | "<i>" | "<u>" | "<em>" | "<strong>" => OPENS,
            "</b>" | "</i>" | "</u>" | "</em>" | "</strong>" => CLOSES,
            // The space token before a dash stands for the spaces on both sides.
            "—" if self.follows(b" ") => (false, true),
            _ => return None,
        })
    }

    /// The entry of `PAIRED` that `token` would be. A run counts as its first mark.
    fn paired_mark<'a>(&self, token: &'a str) -> &'a str {
        let first = &token[..token.ceil_char_boundary(1)];
        let is_run = token.trim_start_matches(first).is_empty();
        if self.has_markup && (!is_run || bit(token) != 0) { token } else { first }
    }

    fn opens(&mut self, closer: &str) -> Sides {
        self.open |= bit(closer);
        OPENS
    }

    /// Closes `mark` if it is open.
    fn closes(&mut self, mark: &str) -> bool {
        let was_open = self.open & bit(mark) != 0;
        self.open &= !bit(mark);
        was_open
    }

    /// Was the last token one of these marks, or a run of them?
    fn follows(&self, marks: &[u8]) -> bool {
        let [_, first, _, last] = self.last.to_le_bytes();
        first == last && marks.contains(&last)
    }

    /// Is the last word likelier to end with an apostrophe (girls', goin') than to precede a quote?
    fn takes_apostrophe(&self) -> bool {
        let [length, _, before_last, last] = self.last.to_le_bytes();
        length > 3
            && (last == b's' && !b"is'".contains(&before_last) || [before_last, last] == *b"in")
    }
}

fn bit(mark: &str) -> u16 {
    PAIRED.iter().position(|&paired| paired == mark).map_or(0, |index| 1 << index)
}
