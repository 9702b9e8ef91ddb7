//! Placing a phrase in a sample.
//!
//! The *lead*, the text before the phrase, is grown leftwards from it by the corpus's counts, until
//! it reaches the start of a unit. After a prompt, leads are instead spliced to texts drawn
//! rightwards from the prompt, where two share the most tokens. The result is a forced
//! prefix, which the sample takes before it draws freely.

mod ending;
mod predecessor;

use ngram_core::raw::hash::FastMap;
use ngram_core::{Model, Order, WordId};

use self::predecessor::Predecessors;
use crate::Error;
use crate::opening::Opening;
use crate::plan::{Plan, translate};
use crate::random::Random;
use crate::run::{Job, NestedSampler, Run};
use crate::sample::Draft;
use crate::sample_builder::Task;

/// The most tokens of a lead, unless a minimum length needs more.
const MAX_LEAD: u64 = 100;
/// The tokens grown, over all tries, in search of a lead that reaches a start.
const GROWTH: usize = 150;
/// The tokens grown leftwards, and the texts drawn rightwards, in search of a splice.
const SPLICE_GROWTH: usize = 40;
const SPLICE_WALKS: usize = 64;
/// Each time that this many prefixes have failed, the lead may be only half as long. After
/// `HALVINGS` it gets its full length back, since its length may not have been the cause.
const FAILURES_PER_HALVING: u32 = 4;
const HALVINGS: u32 = 8;

/// The tokens that a sample begins with. They end with a phrase, or with the end marker.
#[derive(Default)]
pub(crate) struct ForcedPrefix {
    pub(crate) words: Vec<WordId>,
    /// It begins in the middle of a document.
    pub(crate) is_cut: bool,
}

/// Writes a prefix from n-grams of at most `order` tokens, after `failures` others have failed.
pub(crate) fn write_prefix(
    task: Task<'_>,
    order: Order,
    failures: u32,
    random: &mut Random,
    nested: &mut NestedSampler<'_>,
) -> Result<ForcedPrefix, Error> {
    let plan = task.run.plan;
    let halvings = failures / FAILURES_PER_HALVING % HALVINGS;
    let mut prefix = ForcedPrefix::default();
    for (phrase, is_ending) in [(&plan.included, false), (&plan.ending, true)] {
        if phrase.is_empty() {
            continue;
        }
        let corpus = choose_corpus(plan, phrase, random);
        let mut target: Vec<WordId> = phrase.iter().map(|&id| plan.id_in(corpus, id)).collect();
        let closing = match is_ending {
            true => ending::draw_closing(corpus, &target, random),
            false => Vec::new(),
        };
        target.extend(&closing);

        // The tokens that are already spoken for, without the end marker.
        let mut taken = prefix.words.len() + phrase.len() + closing.len().saturating_sub(1);
        taken += if is_ending { 0 } else { plan.ending.len() };
        let least = if is_ending { plan.limits.min_tokens.saturating_sub(taken as u64) } else { 0 };
        let room = token_limit(plan, task.opening).saturating_sub(taken as u64);
        let most = (room.min(MAX_LEAD) >> halvings).max(room.min(least.saturating_mul(2)));

        let predecessors = Predecessors::new(corpus, order, plan.followed_order, plan.max_copy);
        let mut grower = Grower { run: task.run, corpus, predecessors, target, random };
        if !(task.opening.words.is_empty() && prefix.words.is_empty()) {
            let before = task.opening.followed_by(plan, &prefix.words, prefix.is_cut);
            prefix.words.extend(grower.splice(
                &before,
                order,
                least as usize,
                most as usize,
                nested,
            )?);
        } else if plan.is_of_documents() {
            let tokens = least + grower.random.below(most.saturating_sub(least) * 3 / 4 + 1);
            let lead = grower.grow(tokens as usize)?;
            prefix = ForcedPrefix { words: lead.words, is_cut: !lead.opens_unit };
        } else {
            prefix.words = grower.grow_from_start(least as usize, most as usize)?;
        }
        prefix.words.extend(phrase);
        prefix.words.extend(closing.iter().map(|&id| translate(id, corpus, &plan.model)));
    }
    Ok(prefix)
}

/// The corpus to grow a lead in: any of those that have the first word of `phrase`.
fn choose_corpus<'p>(plan: &'p Plan, phrase: &[WordId], random: &mut Random) -> &'p Model {
    let has_word = |corpus: &&Model| plan.id_in(corpus, phrase[0]) < corpus.vocabulary().unknown();
    match plan.corpora.iter().filter(has_word).collect::<Vec<_>>()[..] {
        // Only a damaged file loses a word that the plan has found.
        [] => &plan.corpora[0],
        [only] => only,
        ref several => several[random.below(several.len() as u64) as usize],
    }
}

/// About how many tokens the sample can have.
fn token_limit(plan: &Plan, opening: &Opening<'_>) -> u64 {
    const CHARS_PER_TOKEN: u64 = 4;
    let prompt_chars = opening.prompt.chars().count() as u64;
    let by_chars = plan.limits.max_chars.map(|most| most.saturating_sub(prompt_chars));
    plan.limits.max_tokens.min(by_chars.map_or(u64::MAX, |chars| chars / CHARS_PER_TOKEN))
}

/// Text that leads to the phrase.
struct Lead {
    words: Vec<WordId>,
    opens_unit: bool,
}

/// Grows leads in one corpus, and gives them in the ids of the plan's model.
struct Grower<'a> {
    run: &'a Run<'a>,
    corpus: &'a Model,
    predecessors: Predecessors<'a>,
    /// What the leads must lead to, in the ids of `corpus`.
    target: Vec<WordId>,
    random: &'a mut Random,
}

impl Grower<'_> {
    /// Grows text leftwards, up to the start of a unit or `most` tokens.
    fn grow(&mut self, most: usize) -> Result<Lead, Error> {
        let mut text = self.target.clone();
        let mut words = Vec::new();
        let opens_unit = loop {
            self.run.observer.check()?;
            let Some(word) = self.predecessors.draw(&text, self.random) else { break true };
            if words.len() == most {
                break false;
            }
            text.insert(0, word);
            text.truncate(Order::MAX);
            words.push(translate(word, self.corpus, &self.run.plan.model));
        };
        words.reverse();
        Ok(Lead { words, opens_unit })
    }

    /// A lead that opens a unit or, if none is short enough, one cut where a unit might open.
    fn grow_from_start(&mut self, least: usize, most: usize) -> Result<Vec<WordId>, Error> {
        // Few leads are long, so a minimum takes more tries.
        let growth = if least > 0 { 8 * GROWTH } else { GROWTH };
        let mut grown = 0;
        let mut words = loop {
            let lead = self.grow(most)?;
            grown += lead.words.len() + 8;
            if lead.opens_unit && (lead.words.len() >= least || grown >= growth) {
                return Ok(lead.words);
            } else if grown >= growth {
                break lead.words;
            }
        };
        let plan = self.run.plan;
        let firsts =
            words.iter().map(|&word| plan.id_in(self.corpus, word)).chain([self.target[0]]);
        let shares = firsts.map(|word| self.predecessors.opening_share(word)).enumerate();
        let latest_cut = words.len().saturating_sub(least);
        let best = shares.take(latest_cut + 1).max_by(|a, b| a.1.total_cmp(&b.1));
        words.drain(..best.map_or(0, |(index, _)| index));
        Ok(words)
    }

    /// The tokens between `opening` and the phrase: `least` to `most` of them, or else none.
    fn splice(
        &mut self,
        opening: &Opening<'_>,
        order: Order,
        least: usize,
        most: usize,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Vec<WordId>, Error> {
        let plan = self.run.plan;
        let reach = most.min(SPLICE_GROWTH.max(least));
        let mut leads = Vec::new();
        let mut grown = 0;
        while grown < SPLICE_GROWTH {
            let lead = self.grow(reach)?;
            grown += lead.words.len() + 2;
            leads.push(lead.words);
        }
        // By a word, the places just after it in the leads: what comes up to there, and the rest.
        let mut places: FastMap<WordId, Vec<_>> = FastMap::default();
        for lead in &leads {
            for (index, &word) in lead.iter().enumerate() {
                places.entry(word).or_default().push(lead.split_at(index + 1));
            }
        }
        let uncopied = plan.max_copy.map_or(usize::MAX, |max_copy| max_copy - 1);
        let full_overlap = (order.get() - 1).min(uncopied).max(1);
        let prompt = &opening.words[opening.words.len().saturating_sub(full_overlap)..];

        // With no better place, the phrase follows the prompt.
        let suffixes = opening.suffixes_in(plan, self.corpus);
        let direct_overlap = suffixes.ngrams(self.corpus, self.target[0]).count().saturating_sub(1);
        let mut best_overlap = direct_overlap.min(full_overlap).saturating_sub(1);
        best_overlap *= usize::from(least == 0);
        let mut best = Vec::new();
        for walk in self.walks(opening, order, reach, nested)? {
            let text = [prompt, &walk].concat();
            for end in prompt.len()..=text.len() {
                for &(before, rest) in places.get(&text[end - 1]).into_iter().flatten() {
                    let pairs = text[..end].iter().rev().zip(before.iter().rev());
                    let overlap = pairs.take(full_overlap).take_while(|(a, b)| a == b).count();
                    let tokens = end - prompt.len() + rest.len();
                    if overlap > best_overlap && (least..=most).contains(&tokens) {
                        best_overlap = overlap;
                        best = [&text[prompt.len()..end], rest].concat();
                    }
                }
            }
        }
        Ok(best)
    }

    /// Texts of up to `most` tokens that go on from `opening`, with the user's smoothing and shape.
    fn walks(
        &mut self,
        opening: &Opening<'_>,
        order: Order,
        most: usize,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Vec<Vec<WordId>>, Error> {
        let plan = self.run.plan.unconstrained(order, most as u64);
        let run = Run { plan: &plan, piece_words: usize::MAX, seen: None, ..*self.run };
        let mut walks = Vec::new();
        let mut keep = |draft: &mut Draft| {
            walks.push(draft.tokens().collect());
            Ok(())
        };
        for _ in 0..SPLICE_WALKS {
            nested(&run, Job { opening, seed: self.random.below(u64::MAX) }, &mut keep)?;
        }
        Ok(walks)
    }
}
