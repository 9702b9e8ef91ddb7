//! One back-off model of a linear mixture, as SRILM makes it.
//!
//! It has the n-grams of all parts, each with the weighted sum of the parts' probabilities. The
//! back-off weights are then those that make each distribution sum to 1. So it equals the mixture on
//! the n-grams that it has, and approximates it on the others.

use ngram_core::Observer;
use ngram_core::raw::hash::FastMap;

use super::{PlainLevel, PlainModel};
use crate::error::Result;
use crate::import::unigrams::{Token, Unigrams};
use crate::values::{LOG10_NEVER, Values, from_log10, to_log10};

/// Stands for the node of an n-gram that a part lacks.
const ABSENT: u32 = u32::MAX;

/// How one level of a part lines up with that level of the mixture.
#[derive(Default)]
struct Alignment {
    /// For each of the part's nodes, the mixture's.
    to_mixture: Vec<u32>,
    /// For each of the mixture's nodes, the part's, and the probability that the part gives it.
    nodes: Vec<u32>,
    probabilities: Vec<f64>,
}

/// The mixture of `parts`, whose `weights` sum to 1.
pub(crate) fn mix(
    mut parts: Vec<PlainModel>,
    weights: &[f64],
    observer: &dyn Observer,
) -> Result<PlainModel> {
    parts.iter_mut().for_each(PlainModel::fill_blanks);
    let (mut mixture, mut alignments) = mix_unigrams(&parts, weights)?;
    let order = parts.iter().map(|part| part.levels.len()).max().unwrap_or(1);
    for index in 1..order {
        let mut mixer = LevelMixer {
            parts: &parts,
            weights,
            index,
            below: &alignments,
            alignments: parts
                .iter()
                .map(|part| Alignment::of_level(part.levels.get(index)))
                .collect(),
            level: PlainLevel::default(),
            children: Vec::new(),
            backoffs: Vec::new(),
        };
        for (context, values) in mixture.levels[index - 1].values.iter_mut().enumerate() {
            if context.is_multiple_of(1 << 14) {
                observer.check()?;
            }
            values.log10_backoff = mixer.add_family(context)?;
        }
        mixture.levels.push(mixer.level);
        alignments = mixer.alignments;
        for level in parts.iter_mut().filter_map(|part| part.levels.get_mut(index - 1)) {
            *level = PlainLevel::default();
        }
    }
    drop((parts, alignments));
    mixture.recompute_backoffs();
    Ok(mixture)
}

impl Alignment {
    fn of_level(level: Option<&PlainLevel>) -> Alignment {
        Alignment {
            to_mixture: vec![0; level.map_or(0, |level| level.values.len())],
            ..Alignment::default()
        }
    }
}

fn mix_unigrams(parts: &[PlainModel], weights: &[f64]) -> Result<(PlainModel, Vec<Alignment>)> {
    let mut listed = vec![(Token::End, 0.0), (Token::Unknown, 0.0), (Token::Start, 0.0)];
    let mut places = FastMap::<&str, usize>::default();
    let mut places_by_part = Vec::new();
    for (part, weight) in parts.iter().zip(weights) {
        let mut own_places = vec![0];
        for word in &part.words {
            own_places.push(*places.entry(word).or_insert_with(|| {
                listed.push((Token::Word(word.clone()), 0.0));
                listed.len() - 1
            }));
        }
        own_places.extend([1, 2]);
        for (&place, values) in own_places.iter().zip(&part.levels[0].values) {
            listed[place].1 += weight * from_log10(values.log10_probability);
        }
        places_by_part.push(own_places);
    }
    let with_values = |(token, probability)| match token {
        Token::Start => (token, Values { log10_probability: LOG10_NEVER, log10_backoff: 0.0 }),
        _ => (token, values_of(probability)),
    };
    let (Unigrams { words, values }, ids) =
        Unigrams::rank(listed.into_iter().map(with_values).collect())?;

    let align = |(part, places): (&PlainModel, Vec<usize>)| {
        let mut alignment = Alignment {
            to_mixture: places.iter().map(|&place| ids[place]).collect(),
            nodes: vec![ABSENT; values.len()],
            probabilities: vec![0.0; values.len()],
        };
        for ((&id, values), node) in
            alignment.to_mixture.iter().zip(&part.levels[0].values).zip(0..)
        {
            alignment.nodes[id as usize] = node;
            alignment.probabilities[id as usize] = from_log10(values.log10_probability);
        }
        alignment
    };
    let alignments = parts.iter().zip(places_by_part).map(align).collect();
    Ok((
        PlainModel { words, levels: vec![PlainLevel { values, ..PlainLevel::default() }] },
        alignments,
    ))
}

fn values_of(probability: f64) -> Values {
    Values { log10_probability: to_log10(probability).min(0.0), log10_backoff: 0.0 }
}

struct LevelMixer<'a> {
    parts: &'a [PlainModel],
    weights: &'a [f64],
    /// Of the level that is being made.
    index: usize,
    below: &'a [Alignment],
    alignments: Vec<Alignment>,
    level: PlainLevel,
    /// The children of one context in all parts, and each part's back-off weight there.
    children: Vec<Child>,
    backoffs: Vec<f64>,
}

/// Siblings sort by their suffixes in the mixture as they do by their words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Child {
    suffix: u32,
    part: u32,
    node: u32,
}

impl LevelMixer<'_> {
    /// Adds the children of `context`. Returns the logarithm of the parts' mean back-off weight.
    fn add_family(&mut self, context: usize) -> Result<f32> {
        self.children.clear();
        self.backoffs.clear();
        for ((model, below), part) in self.parts.iter().zip(self.below).zip(0..) {
            let parent = below.nodes[context];
            let Some(level) = model.levels.get(self.index).filter(|_| parent != ABSENT) else {
                self.backoffs.push(1.0);
                continue;
            };
            self.backoffs.push(from_log10(
                model.levels[self.index - 1].values[parent as usize].log10_backoff,
            ));
            self.children.extend(level.family(parent as usize).map(|node| Child {
                suffix: below.to_mixture[level.suffixes[node] as usize],
                part,
                node: node as u32,
            }));
        }
        self.children.sort_unstable();
        let mut children = self.children.iter().peekable();
        while let Some(&&Child { suffix, .. }) = children.peek() {
            let mut sum = 0.0;
            for (part, alignment) in self.alignments.iter_mut().enumerate() {
                let own =
                    children.next_if(|child| child.suffix == suffix && child.part as usize == part);
                let probability = match own {
                    Some(&Child { node, .. }) => {
                        alignment.to_mixture[node as usize] = self.level.values.len() as u32;
                        from_log10(
                            self.parts[part].levels[self.index].values[node as usize]
                                .log10_probability,
                        )
                    }
                    None => self.backoffs[part] * self.below[part].probabilities[suffix as usize],
                };
                alignment.nodes.push(own.map_or(ABSENT, |child| child.node));
                alignment.probabilities.push(probability);
                sum += self.weights[part] * probability;
            }
            self.level.suffixes.push(suffix);
            self.level.values.push(values_of(sum));
        }
        self.level.end_family()?;
        Ok(to_log10(
            self.backoffs.iter().zip(self.weights).map(|(backoff, weight)| backoff * weight).sum(),
        ))
    }
}
