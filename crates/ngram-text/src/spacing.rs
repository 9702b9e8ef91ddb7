//! Where a person would type spaces between the tokens of `prose`.

use crate::Tokens;
use crate::class::{UNSPACED, is};
use crate::scan::next_token;
use crate::sentence::{is_closer, is_stop};

/// Marks that both open and close, each with a bit in `Spacing::open`.
const PAIRED: [char; 10] = ['"', '\'', '*', '_', '`', '\\', '“', '‘', '«', '»'];

/// Two of these make the text French, which has a space before `;:!?` and inside `«»`.
const FRENCH: [u32; 8] =
    [key("et"), key("les"), key("des"), key("une"), key("aux"), key("pas"), key("à"), key("où")];

/// The length, the first byte and the last two: all of a word of up to three bytes.
#[inline(always)]
const fn key(word: &str) -> u32 {
    let (bytes, length) = (word.as_bytes(), word.len());
    let capped = if length < 255 { length as u8 } else { 255 };
    u32::from_le_bytes([capped, bytes[0], bytes[length.saturating_sub(2)], bytes[length - 1]])
}

/// Whether a token takes a space before it and after it.
type Sides = (bool, bool);
const APART: Sides = (true, true);
const OPENS: Sides = (true, false);
const CLOSES: Sides = (false, true);
const JOINS: Sides = (false, false);

/// What the tokens so far say about the next space.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spacing {
    /// The last token takes a space after it.
    wants_space: bool,
    /// The `key` of the last token, or 0 at the start of a unit.
    last: u32,
    /// The `PAIRED` marks that are waiting to close.
    open: u16,
    /// A bit for each of the `FRENCH` words seen.
    french: u8,
    /// A script without spaces has been seen since the last space.
    unspaced: bool,
    /// The last token, closing marks aside, was a stop of such a script.
    unspaced_stop: bool,
    /// The next token is parted from the last unit, whatever it is.
    parted: bool,
}

impl Spacing {
    /// The state after `typed`, whose own spaces show which marks open and which close.
    pub fn after(typed: &str) -> Spacing {
        let (mut spacing, mut at) = (Spacing::default(), 0);
        while let Some(found) = next_token(Tokens::Prose, typed, at) {
            let token = &typed[found.start..found.end];
            let is_first = found.start > at || !spacing.wants_space;
            spacing.space_before(token);
            if let Some(bit) = token.chars().next().map(bit).filter(|bit| bit & ASCII_PAIRS != 0) {
                spacing.open = if is_first { spacing.open | bit } else { spacing.open & !bit };
                spacing.wants_space = !is_first;
            }
            at = found.end;
        }
        spacing
    }

    pub fn end_unit(&mut self) {
        let parted = if self.last == 0 { self.parted } else { !self.unspaced_stop };
        *self = Spacing { parted, french: self.french, ..Spacing::default() };
    }

    /// Takes in the next token, and tells whether a space goes before it.
    #[inline]
    pub fn space_before(&mut self, token: &str) -> bool {
        let (Some(first), Some(last)) = (token.bytes().next(), token.bytes().next_back()) else {
            return false;
        };
        let key = key(token);
        let is_word = (first | 0x20).wrapping_sub(b'a') < 26 && last.is_ascii();
        let space = if is_word & !self.unspaced {
            std::mem::replace(&mut self.wants_space, true) | self.parted
        } else {
            self.space_before_other(token)
        };
        if FRENCH.iter().fold(false, |found, &word| found | (word == key)) {
            self.note_french(key);
        }
        (self.last, self.parted) = (key, false);
        space
    }

    #[cold]
    fn note_french(&mut self, key: u32) {
        self.french |= FRENCH.iter().position(|&word| word == key).map_or(0, |index| 1 << index);
    }

    fn space_before_other(&mut self, token: &str) -> bool {
        let first = token.chars().next().unwrap_or_default();
        let (starts_unspaced, ends_unspaced) =
            (is(first, UNSPACED), token.ends_with(|c| is(c, UNSPACED)));
        let (before, after) = self.sides(token, first);
        let space = self.wants_space && before && !starts_unspaced || self.parted && first != ' ';
        self.wants_space = after && !ends_unspaced;
        self.unspaced = ends_unspaced || self.unspaced && !space && first != ' ';
        self.unspaced_stop =
            starts_unspaced && is_stop(first) || self.unspaced_stop && is_closer(first);
        space
    }

    fn sides(&mut self, token: &str, first: char) -> Sides {
        let is_french = self.french.count_ones() > 1;
        let is_single = token.len() == first.len_utf8();
        if !is_single && !token.chars().all(|c| c == first) {
            return APART;
        }
        match first {
            ';' | ':' | '!' | '?' if is_french && is_single => (!self.follows(b"!?("), true),
            ':' | '-' | '/' if !is_single => JOINS,
            '+' if !is_single => CLOSES,
            ',' | '.' | ';' | ':' | '!' | '?' | ')' | ']' | '}' | '%' => CLOSES,
            '(' | '[' | '{' if self.unspaced => JOINS,
            '(' | '[' | '{' | '$' | '£' | '¥' | '₹' | '¿' | '¡' | '‹' | '\u{FEFF}' => OPENS,
            '#' | '@' | '~' if is_single => OPENS,
            ' ' | '/' | '—' | '\u{200B}' => JOINS,
            '„' => self.opens('“'),
            '‚' => self.opens('‘'),
            '“' | '‘' | '«' | '»' if self.closes(first) => (is_french && first == '»', true),
            '«' => (self.opens('»').0, is_french),
            '»' if !self.follows(b".!?") => self.opens('«'),
            '“' | '‘' => OPENS,
            '*' | '_' if token.len() > 2 => APART,
            '"' | '\'' | '*' | '_' | '`' | '\\' => {
                // A quotation may have opened in an earlier sentence.
                let closes = self.closes(first)
                    || self.follows(b".!?")
                    || first == '\'' && self.takes_apostrophe();
                if closes { CLOSES } else { self.opens(first) }
            }
            '”' | '’' | '»' | '›' | '،' | '؛' | '°' | '‰' | '™' | '®' | '²' | '³' => {
                CLOSES
            }
            _ if is_stop(first) => CLOSES,
            _ => APART,
        }
    }

    fn opens(&mut self, closer: char) -> Sides {
        self.open |= bit(closer);
        OPENS
    }

    /// Closes `mark` if it is open.
    fn closes(&mut self, mark: char) -> bool {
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

const ASCII_PAIRS: u16 = (1 << 6) - 1;

fn bit(mark: char) -> u16 {
    PAIRED.iter().position(|&c| c == mark).map_or(0, |index| 1 << index)
}
