//! What to try next when an attempt at a sample fails.
//!
//! Text reads best at a high order, where it is also most often a copy. So a sample is drawn many
//! times at the highest order, then at each lower one down to 2, and only then is less demanded:
//!
//! | demand | is tried |
//! |---|---|
//! | new text with paired quotes | first |
//! | new text | if quotes were a fault |
//! | no unit of the corpus | if copying was a fault |
//! | anything within the limits | last; with `allow_copies`, first |
//!
//! New text at the highest order has to pass through common phrases, which is much of why it reads
//! well. At a lower order most draws pass, so there the first few only set a bar for
//! [familiarity](crate::copying::CopyTracker::familiarity), and the sample is the next one that is
//! about as familiar as the best of them.
//!
//! A rare word may lead only to what the limits forbid, even at order 2. So before a demand is given
//! up over the limits, the token after the prompt or phrase is drawn with no context.

use crate::plan::Plan;

/// The attempts that an order gets. At order 5, one or two in a hundred give new text.
const MOST_ATTEMPTS: u32 = 56;
const FEWEST_ATTEMPTS: u32 = 16;
/// A small corpus has few new sentences at a high order, and many attempts would find the same ones
/// again and again. So an order gets one attempt for this many units, within the bounds above.
const UNITS_PER_ATTEMPT: u64 = 256;
/// Above this order hardly any draw of words is new, so an order gets the fewest attempts.
const HIGHEST_FRUITFUL_ORDER: usize = 5;
/// The acceptable units that set the bar for familiarity, and how far it sinks for each that then
/// falls short.
const COMPARED_UNITS: u32 = 5;
const MOST_COMPARED_UNITS: u32 = 64;
const BAR_DROP: f32 = 0.01;
/// The tokens that an order may spend on attempts that break a limit, such as `max_chars`.
const ORDER_TOKENS: u64 = 1 << 15;
/// The lowest order is the last chance for a demand.
const LOWEST_ORDER_TOKENS: u64 = 1 << 19;
const LOWEST_ORDER_ATTEMPTS: u32 = 256;
/// The budget at the first order when copies are allowed. Changing it changes what a seed gives.
const PLAIN_DRAW_TOKENS: u64 = 1 << 21;
/// At order 1 a sample is a bag of words, which no limit is worth.
const LOWEST_ORDER: usize = 2;

/// Why an attempt was rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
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
    /// Its finished unit has a quote or bracket without a partner.
    Unpaired,
    /// Its finished unit is acceptable, but a more familiar one is sought.
    Unfamiliar,
}

/// What is asked of a sample besides its limits, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    NewAndPaired,
    New,
    NoUnit,
    #[default]
    Anything,
}

/// Where the search for one sample stands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Search {
    pub(crate) demand: Demand,
    pub(crate) order: usize,
    /// The token after the prompt or phrase is drawn with no context.
    pub(crate) skips_context: bool,
    /// What has been spent at this demand and order.
    attempts: u32,
    pub(crate) wasted_tokens: u64,
    /// The units compared for familiarity at this demand and order, and the bar that they set.
    compared_units: u32,
    familiarity_bar: f32,
    /// Whether an attempt at this demand and order broke a limit.
    met_limit: bool,
    /// What any earlier attempt failed on.
    met_unpaired: bool,
    met_copy: bool,
}

impl Search {
    #[inline]
    pub(crate) fn new(plan: &Plan) -> Search {
        let demand = if plan.wants_new_text { Demand::NewAndPaired } else { Demand::Anything };
        Search { demand, order: plan.order.get(), ..Search::default() }
    }

    /// Notes a failure that cost `tokens`, and that stands for `attempts` attempts.
    pub(crate) fn charge(&mut self, fault: Fault, attempts: u32, tokens: u64) {
        match fault {
            Fault::Limit | Fault::DeadEnd | Fault::Avoided { .. } | Fault::Repeated => {
                self.wasted_tokens += tokens;
                self.met_limit = true;
                return;
            }
            Fault::LongRun { .. } | Fault::Copy => self.met_copy = true,
            Fault::Unpaired => self.met_unpaired = true,
            // The order has proved fruitful, so it gets its attempts back, but not for ever.
            Fault::Unfamiliar if self.compared_units < MOST_COMPARED_UNITS => {
                return self.attempts = 0;
            }
            Fault::Unfamiliar => {}
        }
        self.attempts += attempts;
    }

    /// Whether an acceptable unit must also [be familiar](Search::is_familiar). One with a phrase
    /// need not, since another would take long to find.
    pub(crate) fn compares_units(&self, plan: &Plan) -> bool {
        self.demand <= Demand::New
            && self.order < plan.order.get().min(HIGHEST_FRUITFUL_ORDER)
            && !plan.has_phrase()
    }

    /// Takes the familiarity of an acceptable unit, and says whether to keep that unit.
    pub(crate) fn is_familiar(&mut self, familiarity: f32) -> bool {
        self.compared_units += 1;
        if self.compared_units <= COMPARED_UNITS {
            self.familiarity_bar = self.familiarity_bar.max(familiarity);
            return false;
        }
        self.familiarity_bar -= BAR_DROP;
        familiarity >= self.familiarity_bar
    }

    /// Whether this demand and order have had their share.
    pub(crate) fn is_spent(&self, plan: &Plan) -> bool {
        let tokens = if self.demand == Demand::Anything && self.order == plan.order.get() {
            PLAIN_DRAW_TOKENS
        } else if self.order == lowest_order(plan) {
            LOWEST_ORDER_TOKENS
        } else if plan.has_phrase() {
            // Each script counts as thousands of tokens.
            4 * ORDER_TOKENS
        } else {
            ORDER_TOKENS
        };
        let attempts = if self.order == lowest_order(plan) {
            LOWEST_ORDER_ATTEMPTS
        } else if self.order > HIGHEST_FRUITFUL_ORDER {
            FEWEST_ATTEMPTS
        } else {
            let units: u64 = plan.corpora.iter().map(|corpus| corpus.units()).sum();
            (units / UNITS_PER_ATTEMPT).clamp(FEWEST_ATTEMPTS.into(), MOST_ATTEMPTS.into()) as u32
        };
        self.wasted_tokens >= tokens || self.attempts >= attempts
    }

    /// Goes on to the next order or demand. False if none is left.
    pub(crate) fn relax(&mut self, plan: &Plan, is_prompted: bool) -> bool {
        let may_skip_context = std::mem::take(&mut self.met_limit)
            && (is_prompted || !plan.included.is_empty())
            && !plan.needs_full_context;
        self.attempts = 0;
        self.wasted_tokens = 0;
        self.compared_units = 0;
        self.familiarity_bar = 0.0;
        if self.order > lowest_order(plan) {
            self.order -= 1;
            return true;
        }
        self.skips_context = may_skip_context && !self.skips_context;
        if self.skips_context {
            return true;
        }
        self.order = plan.order.get();
        self.demand = match self.demand {
            Demand::NewAndPaired if self.met_unpaired => Demand::New,
            Demand::NewAndPaired | Demand::New if self.met_copy => Demand::NoUnit,
            Demand::Anything => return false,
            _ => Demand::Anything,
        };
        true
    }
}

pub(crate) fn lowest_order(plan: &Plan) -> usize {
    let order = plan.order.get();
    if plan.needs_full_context { order } else { order.min(LOWEST_ORDER) }
}
