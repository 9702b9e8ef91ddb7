//! Words after which a period need not end the sentence. Letter case is ignored.

use crate::class::{MARK, is};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abbreviation {
    /// Leads into the next word, and so never ends a sentence: Dr., e.g.
    Leading,
    /// May stand last in a sentence: etc., U.S.
    Trailing,
    /// An ordinary word unless a number follows: No. 5.
    Numbering,
}

const MAX_BYTES: usize = 16;

/// What `word`, given without its last period, would be with it.
#[inline]
pub(crate) fn lookup(word: &str) -> Option<Abbreviation> {
    let mut lower = [0; MAX_BYTES];
    let lower = lower.get_mut(..word.len())?;
    lower.iter_mut().zip(word.bytes()).for_each(|(to, byte)| *to = byte.to_ascii_lowercase());
    match &*lower {
        b"mr" | b"mrs" | b"ms" | b"dr" | b"prof" | b"messrs" | b"mme" | b"mlle" | b"sra"
        | b"capt" | b"lt" | b"sgt" | b"lieut" | b"mt" | b"vs" | b"cf" | b"viz" | b"e.g"
        | b"i.e" | b"z.b" | b"bzw" | b"vgl" => Some(Abbreviation::Leading),
        b"st" | b"jr" | b"sr" | b"esq" | b"etc" | b"inc" | b"ltd" | b"corp" | b"co" | b"bros"
        | b"dept" | b"univ" | b"ave" | b"blvd" | b"approx" | b"gov" | b"gen" | b"col" | b"rev"
        | b"sen" | b"hon" | b"ft" | b"usw" | b"nr" | b"pp" | b"feb" | b"aug" | b"sept" | b"oct"
        | b"nov" | b"dec" => Some(Abbreviation::Trailing),
        b"no" | b"nos" | b"fig" | b"figs" | b"vol" | b"ch" | b"chap" | b"sec" | b"eq" | b"al"
        | b"ca" | b"jan" | b"mar" | b"apr" | b"jun" | b"jul" | b"sep" => {
            Some(Abbreviation::Numbering)
        }
        _ => (lower.contains(&b'.') && is_dotted(word)).then_some(Abbreviation::Trailing),
    }
}

/// Is the period after `word` part of its token?
#[inline]
pub(crate) fn keeps_period(word: &str) -> bool {
    lookup(word).is_some_and(|kind| kind != Abbreviation::Numbering)
}

/// The number of letters in `word`, if it is all letters and their marks.
pub(crate) fn letters(word: &str) -> Option<usize> {
    word.chars().filter(|&c| !is(c, MARK)).try_fold(0, |n, c| c.is_alphabetic().then_some(n + 1))
}

/// Like U.S, a.m and Ph.D, but unlike co.uk.
fn is_dotted(word: &str) -> bool {
    let mut parts = word.split('.').map(letters);
    parts.clone().all(|part| matches!(part, Some(1 | 2))) && parts.any(|part| part == Some(1))
}
