//! Where a person would type spaces between the tokens of `prose`.

use crate::Tokens;
use crate::class::{UNSPACED, is, outline};
use crate::scan::next_token;
use crate::sentence::{is_closer, is_stop};

/// Marks that both open and close, each with a bit in `Spacing::open`.
const PAIRED: [char; 10] = ['"', '\'', '*', '_', '`', '\\', '“', '‘', '«', '»'];

/// Short words that are each a sign of French. Two different signs make a text French, and French
/// has a space before `;:!?` and inside `«»`.
const FRENCH_WORDS: [u32; 8] = [
    outline(b"et"),
    outline(b"les"),
    outline(b"des"),
    outline(b"une"),
    outline(b"aux"),
    outline(b"pas"),
    outline(b"au"),
    outline(b"je"),
];

/// A bit for each sign of French that `word` shows.
fn french_signs(word: &str) -> u16 {
    let listed = FRENCH_WORDS.map(|key| key == outline(word.as_bytes()));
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
pub(crate) struct Spacing {
    /// The last token takes a space after it.
    wants_space: bool,
    /// The `outline` of the last token, or 0 at the start of a unit.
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
    pub quotes: u8,
    /// The last token is a `"` after a comma: the next shows whether it opens.
    pub unsure_quote: bool,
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
        // What was typed stays as it is.
        spacing.unsure_quote = false;
        if spacing.follows(b",") && typed.ends_with(char::is_whitespace) {
            spacing.last = outline(b" ");
        }
        spacing
    }

    /// Takes the last token, an unsure quote, to have closed a quotation after all.
    pub fn close_quote(&mut self) {
        self.closes('"');
    }

    pub fn end_unit(&mut self) {
        let parted = if self.last == 0 { self.parted } else { !self.unspaced_stop };
        *self = Spacing { parted, french: self.french, ..Spacing::default() };
    }

    /// Takes in the next token, and tells whether a space goes before it.
    #[inline]
    pub fn space_before(&mut self, token: &str) -> bool {
        let key = outline(token.as_bytes());
        let [length, first, before_last, last] = key.to_le_bytes();
        // Words, commas and periods come in no order that a processor can guess: one branch takes all.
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
        (self.last, self.parted) = (key, false);
        space
    }

    fn space_before_other(&mut self, token: &str) -> bool {
        let first = token.chars().next().unwrap_or_default();
        if token.len() > 1 {
            self.french |= french_signs(token);
        }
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
                if first == '"' {
                    self.unsure_quote = !closes && self.follows(b",");
                    self.quotes = self.quotes.saturating_add(1);
                }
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
