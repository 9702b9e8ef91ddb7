//! The order and strictness to try next when an attempt at a sample fails.
//!
//! Text reads best at a high order, where it is also most often a copy. So a sample is drawn many
//! times at the highest order, then at each lower one down to 2, and only then less strictly:
//!
//! | strictness | is tried |
//! |---|---|
//! | new text, with paired quotes and in the form of a sentence | first |
//! | new text | if an attempt lacked those |
//! | no unit of the corpus | if an attempt was a copy |
//! | anything within the limits | last; with `allow_copies`, first |
//!
//! Of the first few acceptable units that an order gives, the most familiar is kept; see
//! `sample_builder::best_unit`.
//!
//! A rare word may lead only to what the limits forbid, even at order 2. So before the strictness is
//! lowered over the limits, the token after the prompt or phrase is drawn with no context.

use crate::plan::Plan;

/// The attempts that an order gets. At order 5, one or two in a hundred give new text.
const MOST_ATTEMPTS: u32 = 80;
const FEWEST_ATTEMPTS: u32 = 24;
/// A small corpus has few new sentences at a high order, and many attempts would find the same ones
/// again and again. So an order gets one attempt for this many tokens, within the bounds above.
const CORPUS_TOKENS_PER_ATTEMPT: u64 = 20_000;
/// Above this order hardly any draw of words is new, so an order gets the fewest attempts.
const HIGHEST_FRUITFUL_ORDER: usize = 5;
/// The most acceptable units that are compared, and the attempts that a high order gets for them
/// after the first.
const COMPARED_UNITS: u32 = 8;
const COMPARING_ATTEMPTS: u32 = 32;
/// From this many tokens on, new text of a high order reads as well as the corpus without comparing,
/// and the pages that more draws would read delay the first sample.
const LARGE_CORPUS_TOKENS: u64 = 4_000_000;
/// The tokens that an order may spend on attempts that break a limit, such as `max_chars`.
const ORDER_TOKENS: u64 = 1 << 15;
/// The lowest order is the last chance for a strictness.
const LOWEST_ORDER_TOKENS: u64 = 1 << 19;
const LOWEST_ORDER_ATTEMPTS: u32 = 256;
/// The budget at the first order when copies are allowed. Changing it changes what a seed gives.
const PLAIN_DRAW_TOKENS: u64 = 1 << 21;
/// At order 1 a sample is a bag of words, which no limit is worth.
const LOWEST_ORDER: usize = 2;

/// Why an attempt was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RejectReason {
    /// It broke a limit that the options set.
    Limit,
    /// Every token that could come next is barred.
    DeadEnd,
    /// Its last `tokens` tokens hold an avoided phrase.
    Avoided { tokens: u32 },
    /// An earlier sample has the same text.
    Repeated,
    /// Its last `tokens` tokens are a copied run that is too long.
    LongRun { tokens: u32 },
    /// Its finished unit is mostly or wholly a copy.
    Copy,
    /// Its unit has a quote or bracket without a partner, or lacks the capital or closing mark
    /// that most of the corpus's sentences have.
    IllFormed,
    /// Its finished unit is acceptable, but a more familiar one is sought.
    StillComparing,
}

/// What is required of a sample besides its limits, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strictness {
    NewAndWellFormed,
    New,
    NoUnit,
    #[default]
    Anything,
}

/// The order and strictness at which a sample is being tried, and what they have spent.
#[derive(Clone, Copy, Default)]
pub(crate) struct RetrySchedule {
    pub(crate) strictness: Strictness,
    pub(crate) order: usize,
    /// The token after the prompt or phrase is drawn with no context.
    pub(crate) skips_context: bool,
    /// What has been spent at this strictness and order.
    attempts: u32,
    pub(crate) wasted_tokens: u64,
    /// The units compared for familiarity at this strictness and order, and the best of them.
    compared_units: u32,
    pub(crate) best_familiarity: Option<f32>,
    /// Whether an attempt at this strictness and order broke a limit.
    met_limit: bool,
    /// What any earlier attempt failed on.
    met_ill_formed: bool,
    met_copy: bool,
}

impl RetrySchedule {
    #[inline]
    pub(crate) fn new(plan: &Plan) -> RetrySchedule {
        let strictness =
            if plan.wants_new_text { Strictness::NewAndWellFormed } else { Strictness::Anything };
        RetrySchedule { strictness, order: plan.order.get(), ..RetrySchedule::default() }
    }

    /// Notes a failure that cost `tokens`, and that stands for `attempts` attempts.
    pub(crate) fn charge(&mut self, reason: RejectReason, attempts: u32, tokens: u64) {
        match reason {
            RejectReason::Limit
            | RejectReason::DeadEnd
            | RejectReason::Avoided { .. }
            | RejectReason::Repeated => {
                self.wasted_tokens += tokens;
                self.met_limit = true;
                return;
            }
            RejectReason::LongRun { .. } | RejectReason::Copy => self.met_copy = true,
            RejectReason::IllFormed => self.met_ill_formed = true,
            RejectReason::StillComparing => {}
        }
        self.attempts += attempts;
    }

    /// Whether acceptable units are compared. Those with a phrase are not, since another would take
    /// long to find. Nor are those of a low first order, which is chosen for wild text, or names.
    pub(crate) fn compares_units(&self, plan: &Plan) -> bool {
        let compares_at_order = match self.order {
            HIGHEST_FRUITFUL_ORDER.. => {
                plan.is_of_words() && corpus_tokens(plan) < LARGE_CORPUS_TOKENS
            }
            order => order < plan.order.get(),
        };
        self.strictness <= Strictness::New && compares_at_order && !plan.has_phrase()
    }

    /// Notes that a unit was compared.
    pub(crate) fn count_comparison(&mut self) {
        // The order has proved fruitful, so it gets its attempts back.
        if self.compared_units == 0 || !self.is_at_high_order() {
            self.attempts = 0;
        }
        self.compared_units += 1;
    }

    pub(crate) fn stop_comparing(&mut self) {
        self.compared_units = COMPARED_UNITS;
    }

    /// Whether new text is rare at this order.
    pub(crate) fn is_at_high_order(&self) -> bool {
        self.order >= HIGHEST_FRUITFUL_ORDER
    }

    /// Whether it is time to take the best of the units compared.
    pub(crate) fn has_compared_enough(&self, plan: &Plan) -> bool {
        self.compared_units >= COMPARED_UNITS
            || (self.is_at_high_order() && self.attempts >= COMPARING_ATTEMPTS)
            || self.is_spent(plan)
    }

    /// Whether this strictness and order have had their share, and have given nothing.
    pub(crate) fn has_failed(&self, plan: &Plan) -> bool {
        self.best_familiarity.is_none() && self.is_spent(plan)
    }

    fn is_spent(&self, plan: &Plan) -> bool {
        let tokens = if self.strictness == Strictness::Anything && self.order == plan.order.get() {
            PLAIN_DRAW_TOKENS
        } else if self.order == lowest_order(plan) {
            LOWEST_ORDER_TOKENS
        } else if plan.has_phrase() {
            // Each prefix counts as thousands of tokens.
            4 * ORDER_TOKENS
        } else {
            ORDER_TOKENS
        };
        let attempts = if self.order == lowest_order(plan) {
            LOWEST_ORDER_ATTEMPTS
        } else if self.order > HIGHEST_FRUITFUL_ORDER {
            FEWEST_ATTEMPTS
        } else {
            (corpus_tokens(plan) / CORPUS_TOKENS_PER_ATTEMPT)
                .clamp(FEWEST_ATTEMPTS.into(), MOST_ATTEMPTS.into()) as u32
        };
        self.wasted_tokens >= tokens || self.attempts >= attempts
    }

    /// Goes on to the next order or strictness. False if none is left.
    pub(crate) fn relax(&mut self, plan: &Plan, is_prompted: bool) -> bool {
        let may_skip_context = std::mem::take(&mut self.met_limit)
            && (is_prompted || !plan.included.is_empty())
            && !plan.needs_full_context;
        self.attempts = 0;
        self.wasted_tokens = 0;
        self.compared_units = 0;
        self.best_familiarity = None;
        if self.order > lowest_order(plan) {
            self.order -= 1;
            return true;
        }
        self.skips_context = may_skip_context && !self.skips_context;
        if self.skips_context {
            return true;
        }
        self.order = plan.order.get();
        self.strictness = match self.strictness {
            Strictness::NewAndWellFormed if self.met_ill_formed => Strictness::New,
            Strictness::NewAndWellFormed | Strictness::New if self.met_copy => Strictness::NoUnit,
            Strictness::Anything => return false,
            _ => Strictness::Anything,
        };
        true
    }
}

fn corpus_tokens(plan: &Plan) -> u64 {
    plan.corpora.iter().map(|corpus| corpus.tokens()).sum()
}

pub(crate) fn lowest_order(plan: &Plan) -> usize {
    let order = plan.order.get();
    if plan.needs_full_context { order } else { order.min(LOWEST_ORDER) }
}
