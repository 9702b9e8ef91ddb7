//! Several models as one: the weighted sum of their probabilities.

mod casing;
mod scoring;
mod tuning;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use ngram_core::raw::hash::FastMap;
use ngram_core::text::{TextRules, Tokens};
use ngram_core::{Lexicon, Order, WordId};

pub(crate) use self::scoring::{History, MixedModel, MixedScratch};
use crate::error::{Error, Result};
use crate::{AnyModel, Kind};

/// A model to blend in, and its share of the weight. It parses from `MODEL=WEIGHT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Blend {
    /// The model's file.
    pub path: PathBuf,
    /// From 0 to 1.
    pub weight: f64,
}

impl FromStr for Blend {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Blend, Self::Err> {
        const FORM: &str = "give a model and a weight from 0 to 1, as in other.ngm=0.3";
        let (path, weight) = text.rsplit_once('=').ok_or(FORM)?;
        match weight.trim().parse() {
            Ok(weight @ 0.0..=1.0) if !path.is_empty() => Ok(Blend { path: path.into(), weight }),
            _ => Err(FORM),
        }
    }
}

/// A linear mixture of models of any kinds. It is cheap to clone.
///
/// Its words are those of all parts. A part gives 0 to a word that only the others have, so the
/// probabilities still sum to 1. Its ids are those of the first part, and the others' words follow as
/// [extra words](Lexicon::extra_words).
#[derive(Clone)]
pub struct Mixture(Arc<Shared>);

struct Shared {
    parts: Vec<AnyModel>,
    weights: Vec<f64>,
    rules: TextRules,
    /// For each part after the first.
    id_maps: Vec<IdMap>,
    /// For each word that the first part lacks, a part that has it and its id there.
    added_words: Vec<(usize, WordId)>,
    first_added: u32,
}

struct IdMap {
    from_part: Vec<WordId>,
    /// It ends before the words that only later parts have.
    to_part: Vec<WordId>,
}

/// One more than the highest id of `lexicon`.
fn id_count(lexicon: &impl Lexicon) -> u32 {
    lexicon.start().0 + 1 + lexicon.extra_words()
}

impl Mixture {
    /// Mixes `models` in proportion to `weights`. One of weight 0 is left out. It takes time in
    /// proportion to the vocabularies.
    pub fn new(models: Vec<AnyModel>, weights: &[f64]) -> Result<Mixture> {
        let weights = Mixture::shares(weights, models.len(), "weights")?;
        let mut weighted = Vec::new();
        for (model, weight) in models.into_iter().zip(weights) {
            match model {
                AnyModel::Mixture(inner) => {
                    let weights = inner.weights().iter().map(|inner| inner * weight);
                    weighted.extend(inner.parts().iter().cloned().zip(weights));
                }
                model => weighted.push((model, weight)),
            }
        }
        let (parts, weights): (Vec<_>, Vec<_>) =
            weighted.into_iter().filter(|part| part.1 > 0.0).unzip();
        parts.iter().try_for_each(|part| part.require_words("mixing"))?;
        let mut shared = Shared {
            rules: common_rules(&parts)?,
            first_added: id_count(&parts[0]),
            id_maps: Vec::new(),
            added_words: Vec::new(),
            parts,
            weights,
        };
        shared.join_vocabularies();
        let mixture = Mixture(Arc::new(shared));
        mixture.check()?;
        Ok(mixture)
    }

    /// `weights`, scaled to sum to 1. An error that names `option` unless there is one for each of
    /// `models`, none is negative and some are positive.
    pub fn shares(weights: &[f64], models: usize, option: &'static str) -> Result<Vec<f64>> {
        let sum: f64 = weights.iter().sum();
        if weights.len() != models {
            let problem = format!(
                "needs a weight for each of the {models} models, but has {}",
                weights.len()
            );
            return Err(Error::invalid_option(option, problem));
        }
        if !(sum.is_normal() && weights.iter().all(|&weight| weight >= 0.0)) {
            return Err(Error::invalid_option(option, "needs weights of 0 or more, and not all 0"));
        }
        Ok(weights.iter().map(|weight| weight / sum).collect())
    }

    /// The models, none of which is a mixture.
    pub fn parts(&self) -> &[AnyModel] {
        &self.0.parts
    }

    /// The weight of each part. They sum to 1.
    pub fn weights(&self) -> &[f64] {
        &self.0.weights
    }

    /// The highest order of any part.
    pub fn order(&self) -> Order {
        self.parts().iter().map(AnyModel::order).fold(self.parts()[0].order(), Order::max)
    }

    /// What to tell the user if two parts spell their words in different letter case. `name` takes a
    /// part's index, and may give a name to use in place of that part's path.
    pub fn note_on_case(&self, name: impl Fn(usize) -> Option<String>) -> Option<String> {
        let path = |part: usize| self.parts()[part].path().display().to_string();
        casing::note(self.parts(), |part| name(part).unwrap_or_else(|| path(part)))
    }

    /// What to tell the user if the mixture cuts text into other tokens than its first part alone would.
    pub fn note_on_tokens(&self) -> Option<String> {
        let first = &self.parts()[0];
        let source = self.parts().iter().find(|part| part.text_rules() == self.text_rules())?;
        (source.text_rules().tokens != first.text_rules().tokens).then(|| {
            format!(
                "text is cut into tokens by the rules of {}, since {} has none",
                source.path().display(),
                first.path().display()
            )
        })
    }

    /// What part number `part` calls the mixture's `id`: its unknown word, if it lacks that word.
    #[inline]
    pub fn to_part(&self, part: usize, id: WordId) -> WordId {
        let found = match part.checked_sub(1) {
            Some(later) => self.0.id_maps[later].to_part.get(id.0 as usize).copied(),
            None => (id.0 < self.0.first_added).then_some(id),
        };
        found.unwrap_or_else(|| self.parts()[part].unknown())
    }

    /// What the mixture calls the `id` of part number `part`.
    #[inline]
    pub fn from_part(&self, part: usize, id: WordId) -> WordId {
        let Some(later) = part.checked_sub(1) else { return id };
        self.0.id_maps[later]
            .from_part
            .get(id.0 as usize)
            .copied()
            .unwrap_or_else(|| self.unknown())
    }
}

impl Shared {
    fn join_vocabularies(&mut self) {
        let first = &self.parts[0];
        let mut added = FastMap::<&str, WordId>::default();
        for (number, part) in self.parts.iter().enumerate().skip(1) {
            let mut own_id = |id: WordId| match id {
                WordId::END => id,
                _ if id == part.unknown() => first.unknown(),
                _ if id == part.start() => first.start(),
                _ => match first.id(part.word(id)) {
                    known if known != first.unknown() => known,
                    _ => *added.entry(part.word(id)).or_insert_with(|| {
                        self.added_words.push((number, id));
                        WordId(self.first_added + self.added_words.len() as u32 - 1)
                    }),
                },
            };
            let from_part: Vec<WordId> = (0..id_count(part)).map(|id| own_id(WordId(id))).collect();
            let mut to_part =
                vec![part.unknown(); self.first_added as usize + self.added_words.len()];
            for (own, id) in from_part.iter().zip(0..) {
                to_part[own.0 as usize] = WordId(id);
            }
            self.id_maps.push(IdMap { from_part, to_part });
        }
    }
}

/// The rules of the first part that has any. ARPA and KenLM files have none unless they were given.
fn common_rules(parts: &[AnyModel]) -> Result<TextRules> {
    let has_rules = |part: &&AnyModel| {
        matches!(part.kind(), Kind::Counts) || *part.text_rules() != crate::open::arpa_text_rules()
    };
    let first = parts.iter().find(has_rules).unwrap_or(&parts[0]);
    let is_alike = |part: &&AnyModel| {
        let [one, other] = [first, part].map(|model| model.text_rules());
        (one.tokens == Tokens::Chars) == (other.tokens == Tokens::Chars)
            && one.tokenizer_file() == other.tokenizer_file()
    };
    match parts.iter().filter(has_rules).find(|part| !is_alike(part)) {
        Some(other) => {
            Err(Error::DifferentTokens { first: first.path().into(), second: other.path().into() })
        }
        None => Ok(first.text_rules().clone()),
    }
}

impl Lexicon for Mixture {
    fn text_rules(&self) -> &TextRules {
        &self.0.rules
    }

    fn check(&self) -> std::result::Result<(), ngram_core::Error> {
        self.parts().iter().try_for_each(Lexicon::check)
    }

    fn words(&self) -> u32 {
        self.parts()[0].words()
    }

    fn extra_words(&self) -> u32 {
        self.parts()[0].extra_words() + self.0.added_words.len() as u32
    }

    fn id(&self, word: &str) -> WordId {
        let known = self.parts().iter().enumerate().find_map(|(number, part)| {
            let id = part.id(word);
            (id != part.unknown()).then(|| self.from_part(number, id))
        });
        known.unwrap_or_else(|| self.unknown())
    }

    fn word(&self, id: WordId) -> &str {
        match id.0.checked_sub(self.0.first_added) {
            Some(added) => self
                .0
                .added_words
                .get(added as usize)
                .map_or("", |&(part, id)| self.parts()[part].word(id)),
            None => self.parts()[0].word(id),
        }
    }
}

impl fmt::Debug for Mixture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.parts().iter().zip(self.weights())).finish()
    }
}
