//! Telling the user that the parts of a mixture spell their words in different letter case.
//!
//! The case is read from the words, since an ARPA or KenLM file does not say how its text was folded.

use ngram_core::Lexicon;

use crate::AnyModel;

/// About this many words of a vocabulary are looked at, evenly spread.
const SAMPLED_WORDS: u32 = 4096;
/// A folded vocabulary may have the other case in up to one word of this many, such as `[NOISE]`.
const WORDS_PER_EXCEPTION: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Casing {
    Lower,
    Upper,
    Both,
}

impl Casing {
    /// `None` for a script without case.
    fn of(model: &AnyModel) -> Option<Casing> {
        let step = model.words().div_ceil(SAMPLED_WORDS).max(1) as usize;
        let words = model.predicted_ids().step_by(step).map(|id| model.word(id));
        let mut cased = 0;
        let mut with_lower = 0;
        let mut with_upper = 0;
        for word in words.filter(|word| !word.starts_with('<')) {
            let has_lower = word.contains(char::is_lowercase);
            let has_upper = word.contains(char::is_uppercase);
            cased += usize::from(has_lower || has_upper);
            with_lower += usize::from(has_lower);
            with_upper += usize::from(has_upper);
        }
        let is_rare = |words: usize| words * WORDS_PER_EXCEPTION <= cased;
        match (is_rare(with_lower), is_rare(with_upper)) {
            (true, true) => None,
            (false, true) => Some(Casing::Lower),
            (true, false) => Some(Casing::Upper),
            (false, false) => Some(Casing::Both),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Casing::Lower => "lower case",
            Casing::Upper => "upper case",
            Casing::Both => "both cases",
        }
    }
}

/// A note on the first two of `parts` that differ in case. `name` names a part by its index.
pub(super) fn note(parts: &[AnyModel], name: impl Fn(usize) -> String) -> Option<String> {
    let mut casings =
        parts.iter().enumerate().filter_map(|(number, part)| Some((number, Casing::of(part)?)));
    let (first, casing) = casings.next()?;
    let (other, other_casing) = casings.find(|other| other.1 != casing)?;
    Some(format!(
        "{} has its words in {}, and {} in {}, so each gives nothing to the other's spellings: for \
         a better mixture, make all parts from text in the same case",
        name(first),
        casing.description(),
        name(other),
        other_casing.description()
    ))
}
