//! Words after which a period need not end the sentence. Letter case is ignored.

use crate::class::{MARK, is, short_key};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abbreviation {
    /// Leads into the next word, and so never ends a sentence: Dr., e.g.
    Leading,
    /// May stand last in a sentence: etc., U.S.
    Trailing,
    /// An ordinary word unless a number follows: No. 5.
    Numbering,
}

#[rustfmt::skip]
const LISTS: [(Abbreviation, &[&str]); 3] = [
    (Abbreviation::Leading, &[
        "mr", "mrs", "ms", "dr", "prof", "messrs", "mme", "mlle", "sra", "capt", "lt", "sgt",
        "lieut", "mt", "vs", "cf", "viz", "e.g", "i.e", "z.b", "bzw", "vgl",
    ]),
    (Abbreviation::Trailing, &[
        "st", "jr", "sr", "esq", "etc", "inc", "ltd", "corp", "co", "bros", "dept", "univ", "ave",
        "blvd", "approx", "gov", "gen", "col", "rev", "sen", "hon", "ft", "usw", "nr", "pp", "feb",
        "aug", "sept", "oct", "nov", "dec",
    ]),
    (Abbreviation::Numbering, &[
        "no", "nos", "fig", "figs", "vol", "ch", "chap", "sec", "eq", "al", "ca", "jan", "mar",
        "apr", "jun", "jul", "sep",
    ]),
];

const MAX_DOTTED_BYTES: usize = 16;
const FILTER_BITS: u32 = 13;

/// True at the `slot` of every listed word.
static FILTER: [bool; 1 << FILTER_BITS] = {
    let mut filter = [false; 1 << FILTER_BITS];
    let mut list = 0;
    while list < LISTS.len() {
        let mut words = LISTS[list].1;
        while let [word, rest @ ..] = words {
            filter[slot(word.as_bytes())] = true;
            words = rest;
        }
        list += 1;
    }
    filter
};

#[inline(always)]
const fn slot(word: &[u8]) -> usize {
    let caseless = short_key(word) | 0x2020_2000;
    (caseless.wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}

/// False for nearly every word that is in no list, and for no word that is in one.
#[inline(always)]
pub(crate) fn may_be_listed(word: &[u8]) -> bool {
    FILTER[slot(word)]
}

/// What `word`, given without its last period, would be with it.
pub(crate) fn lookup(word: &str) -> Option<Abbreviation> {
    let holds = |words: &[&str]| words.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    if may_be_listed(word.as_bytes())
        && let Some((kind, _)) = LISTS.iter().find(|(_, words)| holds(words))
    {
        return Some(*kind);
    }
    (word.len() <= MAX_DOTTED_BYTES && is_dotted(word)).then_some(Abbreviation::Trailing)
}

/// Is the period after `word` part of its token?
#[inline]
pub(crate) fn keeps_period(word: &str) -> bool {
    lookup(word).is_some_and(|kind| kind != Abbreviation::Numbering)
}

/// Russian abbreviations that stand before a name, where the capital after them shows nothing.
pub(crate) fn leads_russian_name(word: &str) -> bool {
    const LEADING: [&str; 10] =
        ["г", "ул", "пер", "пл", "просп", "оз", "св", "проф", "акад", "тов"];
    LEADING.iter().any(|listed| listed.chars().eq(word.chars().flat_map(char::to_lowercase)))
}

/// The number of letters in `word`, if it is all letters and their marks.
pub(crate) fn letters(word: &str) -> Option<usize> {
    word.chars().filter(|&c| !is(c, MARK)).try_fold(0, |n, c| c.is_alphabetic().then_some(n + 1))
}

/// Like U.S, a.m and Ph.D, but unlike co.uk.
fn is_dotted(word: &str) -> bool {
    let mut parts = word.split('.').map(letters);
    word.as_bytes().contains(&b'.')
        && parts.clone().all(|part| matches!(part, Some(1 | 2)))
        && parts.any(|part| part == Some(1))
}
