//! Placing a phrase in a sample.
//!
//! The text before the phrase is grown leftwards from it, by the corpus's counts, until it reaches
//! the start of a unit. After a prompt it is spliced to a text drawn rightwards, where the two share
//! the most tokens. The result is a script that a lane follows before it draws freely.

mod predecessor;

use ngram_core::WordId;
use ngram_core::raw::hash::FastMap;

use self::predecessor::Predecessors;
use crate::engine::{Engine, Job, Run};
use crate::exact::Exact;
use crate::opening::Opening;
use crate::plan::{Limits, Plan};
use crate::random::Random;
use crate::sample::Draft;
use crate::{Detail, Error};

/// The most tokens before the phrase.
const MAX_LEAD: u64 = 100;
/// The tokens grown, over all tries, in search of a start that is near enough.
const GROWTH: usize = 150;
/// The tokens grown leftwards, and the texts drawn rightwards, in search of a splice.
const SPLICE_GROWTH: usize = 40;
const SPLICE_WALKS: usize = 64;
/// The room before the phrase halves after this many scripts that failed.
const FAILURES_A_HALVING: u32 = 4;

/// The tokens that a sample begins with. They end with the phrase.
pub(crate) struct Script {
    pub(crate) words: Vec<WordId>,
    /// It begins in the middle of a document.
    pub(crate) is_cut: bool,
}

/// Text that leads to the phrase.
struct Lead {
    words: Vec<WordId>,
    opens_unit: bool,
}

pub(crate) fn script(
    run: &Run<'_>,
    opening: &Opening<'_>,
    failures: u32,
    random: &mut Random,
    scout: &mut Engine,
    exact: &mut Exact,
) -> Result<Script, Error> {
    let plan = run.plan;
    // The rooms repeat, so that a short one does not shut out the others for good.
    let room = (room(plan, opening) >> (failures / FAILURES_A_HALVING % 8)) as usize;
    let mut grower = Grower { run, predecessors: Predecessors::new(plan), random };
    let (mut words, is_cut) = if !opening.words.is_empty() {
        (splice(&mut grower, opening, room, scout, exact)?, false)
    } else if plan.is_document_model() {
        let tokens = grower.random.below(room as u64 * 3 / 4 + 1) as usize;
        let lead = grower.grow(tokens)?;
        (lead.words, !lead.opens_unit)
    } else {
        (grower.grow_from_start(room)?, false)
    };
    words.extend(&plan.phrase);
    Ok(Script { words, is_cut })
}

/// How many tokens may come before the phrase.
fn room(plan: &Plan<'_>, opening: &Opening<'_>) -> u64 {
    let phrase = plan.phrase.len() as u64;
    let by_chars = plan
        .limits
        .max_chars
        .map(|chars| chars.saturating_sub(opening.prompt.chars().count() as u64) / 4);
    plan.limits.max_tokens.min(by_chars.unwrap_or(u64::MAX)).saturating_sub(phrase).min(MAX_LEAD)
}

struct Grower<'a> {
    run: &'a Run<'a>,
    predecessors: Predecessors<'a>,
    random: &'a mut Random,
}

impl Grower<'_> {
    /// Grows text leftwards from the phrase, up to the start of a unit or `room` tokens.
    fn grow(&mut self, room: usize) -> Result<Lead, Error> {
        let mut text = self.run.plan.phrase.clone();
        let mut grown = 0;
        let opens_unit = loop {
            if (self.run.cancelled)() {
                return Err(Error::Cancelled);
            }
            match self.predecessors.draw(&text, self.random) {
                None => break true,
                Some(_) if grown == room => break false,
                Some(word) => text.insert(0, word),
            }
            grown += 1;
        };
        text.truncate(grown);
        Ok(Lead { words: text, opens_unit })
    }

    /// A lead that opens a unit or, if none is short enough, one cut where a unit might open.
    fn grow_from_start(&mut self, room: usize) -> Result<Vec<WordId>, Error> {
        let mut grown = 0;
        let mut words = loop {
            let lead = self.grow(room)?;
            grown += lead.words.len() + 8;
            if lead.opens_unit {
                return Ok(lead.words);
            } else if grown >= GROWTH {
                break lead.words;
            }
        };
        let firsts = words.iter().chain(self.run.plan.phrase.first());
        let shares = firsts.map(|&word| self.predecessors.opening_share(word)).enumerate();
        let cut = shares.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        words.drain(..cut);
        Ok(words)
    }
}

/// The tokens between a prompt and the phrase.
fn splice(
    grower: &mut Grower<'_>,
    opening: &Opening<'_>,
    room: usize,
    scout: &mut Engine,
    exact: &mut Exact,
) -> Result<Vec<WordId>, Error> {
    let plan = grower.run.plan;
    let (mut leads, mut grown) = (Vec::new(), 0);
    while grown < SPLICE_GROWTH {
        let lead = grower.grow(room.min(SPLICE_GROWTH))?;
        grown += lead.words.len() + 2;
        leads.push(lead.words);
    }
    // By a word, the places just after it in the leads.
    let mut places: FastMap<WordId, Vec<_>> = FastMap::default();
    for lead in &leads {
        for (index, &word) in lead.iter().enumerate() {
            places.entry(word).or_default().push(lead.split_at(index + 1));
        }
    }
    let full =
        plan.longest_context().min(plan.limits.max_copy.map_or(usize::MAX, |run| run - 1)).max(1);
    let prompt = &opening.words[opening.words.len().saturating_sub(full)..];
    // With no better place, the phrase follows the prompt.
    let direct = opening.state.ngrams(plan.model, plan.phrase[0]).count().saturating_sub(1);
    let mut best = (direct.min(full).saturating_sub(1), Vec::new());
    for walk in walks(grower, opening, room, scout, exact)? {
        let text = [prompt, &walk].concat();
        for end in prompt.len()..=text.len() {
            for &(before, rest) in places.get(&text[end - 1]).into_iter().flatten() {
                let pairs = text[..end].iter().rev().zip(before.iter().rev());
                let shared = pairs.take(full).take_while(|(a, b)| a == b).count();
                if shared > best.0 && end - prompt.len() + rest.len() <= room {
                    best = (shared, [&text[prompt.len()..end], rest].concat());
                }
            }
        }
    }
    Ok(best.1)
}

/// Texts that go on from the prompt, drawn with the user's controls but no limit but `room`.
fn walks(
    grower: &mut Grower<'_>,
    opening: &Opening<'_>,
    room: usize,
    scout: &mut Engine,
    exact: &mut Exact,
) -> Result<Vec<Vec<WordId>>, Error> {
    let plan = grower.run.plan;
    let max_tokens = room.min(SPLICE_GROWTH) as u64;
    let limits = Limits {
        min_tokens: 0,
        max_tokens,
        crosses_units: false,
        max_chars: None,
        balanced: false,
        ..plan.limits
    };
    let plan = Plan { limits, phrase: Vec::new(), detail: Detail::Text, ..plan.clone() };
    let jobs = [(); SPLICE_WALKS].map(|()| Job { opening, seed: grower.random.below(u64::MAX) });
    let mut walks = Vec::new();
    let mut keep = |draft: &mut Draft| {
        walks.push(draft.tokens().collect());
        Ok(())
    };
    // One at a time, so that their order does not depend on the number of lanes.
    for job in jobs {
        scout.run(&Run { plan: &plan, ..*grower.run }, &[job], exact, &mut keep)?;
    }
    Ok(walks)
}
