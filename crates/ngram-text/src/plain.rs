//! The fast path: tokens of ordinary ASCII, found with bit masks.
//!
//! Invariant: these are the tokens that `scan` would find. Anything doubtful is left to it.

use std::ops::Range;

use crate::abbreviation::may_be_listed;
use crate::block::{BLOCK, Block, below};
use crate::class::is_space;
use crate::{Token, TokenSink, Tokens};

/// The bytes of a block that are first in a token, last in one, or beyond the fast path.
struct Layout {
    firsts: u64,
    lasts: u64,
    hard: u64,
}

#[inline(always)]
fn is_alphanumeric(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)
}

/// Bytes outside `live` count as white space.
#[inline(always)]
fn layout(tokens: Tokens, text: &str, at: usize, live: u64) -> Layout {
    let block = Block::at(text, at);
    let runs = |bytes: u64, hard| Layout {
        firsts: bytes & !(bytes << 1),
        lasts: bytes & !(bytes >> 1),
        hard,
    };
    let visible = || !block.mask(is_space) & live;
    let word = || block.mask(|b| is_alphanumeric(b) | (b == b'_')) & live;
    let foreign = || block.mask(|b| !b.is_ascii()) & live;
    match tokens {
        Tokens::Space => runs(visible(), 0),
        Tokens::Words => runs(word(), foreign()),
        Tokens::WordPunct => {
            let word = word();
            let (words, marks) = (runs(word, foreign()), runs(visible() & !word, 0));
            Layout {
                firsts: words.firsts | marks.firsts,
                lasts: words.lasts | marks.lasts,
                ..words
            }
        }
        Tokens::Prose | Tokens::Chars => {
            let (visible, letters) = (visible(), block.mask(is_alphanumeric) & live);
            let between_letters = (letters << 1) & (letters >> 1);
            let word = letters | block.mask(|b| (b == b'\'') | (b == b'-')) & between_letters;
            // A mark is a token by itself unless it may be part of a word, a URL or a run.
            let foreign = foreign();
            let before_letter = (letters | foreign) >> 1;
            let periods = block.mask(|b| b == b'.');
            let claimed = foreign
                | block.mask(|b| (b == b'-') | (b == b':'))
                | before_letter & (letters << 1 | periods)
                | block.equals(&Block::at(text, at + 1))
                | abbreviating(&text.as_bytes()[at..], word, periods & (word << 1));
            let alone = visible & !word & !claimed;
            let words = runs(word, visible & !word & !alone);
            Layout { firsts: words.firsts | alone, lasts: words.lasts | alone, ..words }
        }
    }
}

/// Those of the `periods`, each of which follows a `word` byte, that may be an abbreviation's.
#[inline(always)]
fn abbreviating(bytes: &[u8], word: u64, mut periods: u64) -> u64 {
    let mut found = 0;
    while periods != 0 {
        let end = periods.trailing_zeros() as usize;
        let start = BLOCK - (!word & below(end)).leading_zeros() as usize;
        found |= u64::from(may_be_listed(&bytes[start..end])) << end;
        periods &= periods - 1;
    }
    found
}

/// Sends the tokens in `span` up to the first doubtful one, and returns where to go on.
/// Not for `chars`.
#[inline(always)]
pub(crate) fn words(
    tokens: Tokens,
    text: &str,
    span: Range<usize>,
    sink: &mut impl TokenSink,
) -> usize {
    let mut at = span.start;
    loop {
        let left = span.end - at;
        let Layout { mut firsts, lasts, hard } = layout(tokens, text, at, below(left));
        // What follows the last byte of a full block is unknown.
        let edge = u64::from(left >= BLOCK) << (BLOCK - 1);
        let stop = (hard | edge).trailing_zeros() as usize;
        let mut ends = (lasts << 1) & below(stop);
        while ends != 0 {
            let (start, end) = (firsts.trailing_zeros() as usize, ends.trailing_zeros() as usize);
            sink.token(Token::within(text, at + start..at + end));
            firsts &= firsts.wrapping_sub(1);
            ends &= ends - 1;
        }
        if stop == BLOCK {
            return span.end;
        }
        let done = stop.min(firsts.trailing_zeros() as usize);
        at += done;
        if hard & !edge != 0 || done == 0 {
            return at;
        }
    }
}

/// The same for `chars`. `span` starts at the end of a token, and so does the rest.
#[inline(always)]
pub(crate) fn chars(text: &str, span: Range<usize>, sink: &mut impl TokenSink) -> usize {
    let mut at = span.start;
    loop {
        let block = Block::at(text, at);
        let spaces = block.mask(|b| b == b' ');
        let graphic =
            block.mask(|b| b.wrapping_sub(b'!') < 94) & below((span.end - at).min(BLOCK - 1));
        let whole = graphic & !(block.mask(|b| !b.is_ascii()) >> 1);
        let count = (whole | spaces & (whole >> 1)).trailing_ones() as usize;
        for start in at..at + count {
            sink.token(Token::within(text, start..start + 1));
        }
        at += count;
        if count < BLOCK - 2 {
            return at;
        }
    }
}
