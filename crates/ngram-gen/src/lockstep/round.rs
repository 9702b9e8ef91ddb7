//! One draw for every lane, in lock step.
//!
//! Say that a lane's text ends in `a b c`. Its draw has four stages:
//!
//! | stage | does | example |
//! |---|---|---|
//! | choose | decides which context to draw from | `b c`, since smoothing backed off |
//! | pick | draws one occurrence of that context, and finds its child | `b c d` |
//! | descend | follows keys to that n-gram's suffixes, down to the word | `c d`, `d` |
//! | ascend | searches for the word after the longer contexts | `a b c d`, if the model has it |
//!
//! Those n-grams are the contexts of the next draw. Nothing here looks at what is barred, unless a
//! step is worked out in full: the lane rejects a barred token afterwards, and drawing again gives
//! the others their right shares.
//!
//! Here `length` is always that of a context. Its children, of `length + 1` tokens, are read from
//! `source.level(length)`, and the one drawn is noted in `lane.ngrams()[length + 1]`.

use ngram_core::raw::{
    Children, Context, CountSearch, KeySearch, Lanes, Level, LevelView, Node, Sampling, SuffixStep,
};

use super::exact::Exact;
use super::lane::{FINAL_DRAW, Lane};
use super::position::{Choice, can_end};
use super::prefetch::prefetch_round;
use super::reader::Source;

/// After this many barred tokens, a step's distribution is worked out in full, by [`Exact`].
const MAX_REJECTIONS: u32 = 24;
/// The same for one context's counts and a barred marker, where working it out is cheap.
const QUICK_REJECTIONS: u32 = 1;
/// The same for rejection sampling, in which temperature, top-k and top-p refuse tokens too.
const MAX_PROPOSALS: u32 = 128;

/// Which lanes are at which stage. A lane is known by its index.
#[derive(Default)]
pub(super) struct Round {
    /// By context length, the lanes that are to pick a child of it.
    picking: Vec<Vec<usize>>,
    /// By context length, the lanes that have a child of it, with that node.
    picked: Vec<Vec<(usize, Node)>>,
    /// The lanes on their way down, with their nodes in the current level.
    descending: Vec<(usize, Node)>,
    /// By context length, the lanes that are to look for their token after it.
    ascending: Vec<Vec<usize>>,
    count_searches: Vec<CountSearch>,
    /// The lane of each of `count_searches`, and its context's first child.
    searching_lanes: Vec<(usize, Node)>,
    key_searches: Vec<KeySearch>,
}

impl Round {
    /// Leaves in each active lane the n-grams of a token, and their number in `matched`.
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        source: &Source<'_>,
        lanes: &mut [Lane],
        active: &[usize],
        exact: &mut Exact,
    ) {
        let followed_order = source.plan.followed_order.get();
        if self.picking.len() <= followed_order {
            self.picking.resize_with(followed_order + 1, Vec::new);
            self.picked.resize_with(followed_order + 1, Vec::new);
            self.ascending.resize_with(followed_order + 1, Vec::new);
        }
        let is_batch = active.len() > 1;
        prefetch_round(source, lanes, active);
        for &index in active {
            let lane = &mut lanes[index];
            if source.is_unshaped && lane.rejections == 0 {
                self.choose_longest(source, index, lane);
            } else {
                self.choose(source, index, lane, exact);
            }
        }
        self.descending.clear();
        for length in (0..source.plan.order.get()).rev() {
            if !self.picking[length].is_empty() {
                self.pick(source, length, lanes, is_batch);
            }
            for &(index, _) in &self.picked[length] {
                let lane = &mut lanes[index];
                lane.matched = length + 1;
                if length < lane.known_context {
                    self.ascending[length + 1].push(index);
                }
            }
            self.descending.append(&mut self.picked[length]);
            let level = source.level(length);
            // A decoded level gets copies of the loops that do not ask, for each lane, which kind it is.
            match (level.decoded(), level.packed()) {
                (Some(level), _) if length == 0 => self.reach_words(source, level, lanes),
                _ if length == 0 => self.reach_words(source, level, lanes),
                (Some(level), _) => self.descend(source, level, length, lanes),
                (_, Some(level)) if is_batch => self.descend_packed(source, level, length, lanes),
                _ => self.descend(source, level, length, lanes),
            }
        }
        for length in 1..followed_order {
            if !self.ascending[length].is_empty() {
                self.ascend(source, length, lanes);
            }
        }
    }

    /// [`Round::choose`] for the usual draw. Whether a context has an only child cannot be predicted,
    /// so the lane joins both queues, and leaves the wrong one. With [`Spelling`](ngram_core::text::Spelling),
    /// that takes a fifth off a run of plain samples from a million words.
    #[inline(always)]
    fn choose_longest(&mut self, source: &Source<'_>, index: usize, lane: &mut Lane) {
        lane.probability = None;
        let length = lane.usable_context();
        let children = lane.contexts()[length].children;
        source.level(length).prefetch_draw(children);
        push_if(&mut self.picked[length], (index, children.first), children.len == 1);
        push_if(&mut self.picking[length], index, children.len != 1);
    }

    /// Decides which context a lane draws from, or draws at once where that takes no search.
    #[inline(always)]
    fn choose(&mut self, source: &Source<'_>, index: usize, lane: &mut Lane, exact: &mut Exact) {
        let plan = source.plan;
        lane.matched = 0;
        lane.probability = None;
        if let Some(word) = lane.builder.forced_token() {
            lane.rejections = FINAL_DRAW;
            return self.picked[0].push((index, Node(word.0.into())));
        }
        let is_unsmoothed = lane.is_unsmoothed(source);
        // Propose a token, for `exact::rejection` to accept or refuse.
        if source.uses_rejection && !is_unsmoothed && lane.rejections < MAX_PROPOSALS {
            let power = plan.shape.power;
            // A temperature above 1 favours rare tokens, so some proposals must be uniform.
            let is_uniform = power < 1.0 && lane.builder.random.fraction() >= power;
            return match is_uniform {
                true => self.draw_from_floor(source, index, lane),
                false => self.choose_smoothed(source, index, lane),
            };
        }
        // Draw straight from the counts, if that gives the distribution that is asked for.
        let is_quick = is_unsmoothed && plan.max_copy.is_none();
        if lane.rejections < if is_quick { QUICK_REJECTIONS } else { MAX_REJECTIONS } {
            if is_unsmoothed {
                let length = match lane.copied_run(plan) {
                    Some(run) => longest_uncopied(source, lane, run),
                    None => lane.usable_context(),
                };
                let children = lane.contexts()[length].children;
                if children.len == 1 {
                    source.level(length).prefetch(children.first);
                    return self.picked[length].push((index, children.first));
                } else if plan.shape.is_neutral() {
                    return self.queue_pick(source, index, lane, length);
                }
            } else if plan.shape.is_neutral() {
                return self.choose_smoothed(source, index, lane);
            }
        }
        // The distribution is reshaped, or too many draws were rejected: work it out in full.
        lane.rejections = FINAL_DRAW;
        let (position, random, _) = lane.position(source);
        if let Some(Choice { length, node, probability }) = exact.draw(source, &position, random) {
            lane.probability = probability;
            source.level(length).prefetch(node);
            self.picked[length].push((index, node));
        }
    }

    /// Gives the contexts their shares, from the longest down, and the floor what they leave.
    #[inline(always)]
    fn choose_smoothed(&mut self, source: &Source<'_>, index: usize, lane: &mut Lane) {
        let estimator = source.estimator;
        for length in (0..=lane.usable_context()).rev() {
            let is_full = length == lane.history();
            let share = match source.sampling {
                Sampling::BackoffWeights => {
                    1.0 - estimator.blend(length, lane.contexts()[length], is_full).backoff
                }
                _ => estimator.share(length, is_full),
            };
            if share == 1.0 || lane.builder.random.fraction() < share {
                return self.queue_pick(source, index, lane, length);
            }
        }
        self.draw_from_floor(source, index, lane);
    }

    #[inline(always)]
    fn queue_pick(&mut self, source: &Source<'_>, index: usize, lane: &Lane, length: usize) {
        source.level(length).prefetch_draw(lane.contexts()[length].children);
        self.picking[length].push(index);
    }

    #[inline(always)]
    fn draw_from_floor(&mut self, source: &Source<'_>, index: usize, lane: &mut Lane) {
        self.picked[0].push((index, Node(lane.builder.random.below(source.floor_tokens()))));
    }

    /// Draws an occurrence of each waiting lane's context of `length` tokens.
    ///
    /// Kneser-Ney keeps a child with the share of its count that the discount leaves, and otherwise
    /// backs off, as it does from a pruned child. Together that is the context's back-off weight.
    #[inline(always)]
    fn pick(&mut self, source: &Source<'_>, length: usize, lanes: &mut [Lane], is_batch: bool) {
        let level = source.level(length);
        let is_discounted = source.sampling == Sampling::Discounts;
        let is_pruned = source.model.settings().threshold(length + 1) > 0;
        let has_pruned_share = is_discounted && is_pruned;
        let mut picking = std::mem::take(&mut self.picking[length]);
        if let Some(level) = level.packed().filter(|_| is_batch && is_pruned) {
            let children = picking.iter().map(|&index| lanes[index].contexts()[length].children);
            level.prefetch_entries(children.flat_map(|children| [children.first, children.end()]));
        }
        self.count_searches.clear();
        self.searching_lanes.clear();
        for index in picking.drain(..) {
            let lane = &mut lanes[index];
            let context = lane.contexts()[length];
            let among = context.children;
            if is_discounted && lane.is_unsmoothed(source) {
                // A document's first word, drawn by raw count where Kneser-Ney has adjusted counts.
                // Its context is the root, whose cumulative counts start from 0.
                let unigrams = source.raw_level(0);
                let target = lane.builder.random.below(unigrams.sum(among));
                let mut search = [CountSearch { among, target }];
                unigrams.pick_all(&mut search);
                self.picked[0].push((index, search[0].among.first));
                continue;
            }
            let total = match level.packed() {
                None if !has_pruned_share => level.sum(among),
                _ => occurrences(source, length, context),
            };
            let occurrence = lane.builder.random.below(total);
            if has_pruned_share && occurrence >= level.sum(among) {
                self.back_off(source, index, lane, length);
                continue;
            }
            // Each child holds at least one occurrence, which bounds where this one can be.
            let repeats = total.saturating_sub(among.len.into());
            let last = occurrence.min(among.len.saturating_sub(1).into()) as u32;
            let first = occurrence.saturating_sub(repeats).min(last.into()) as u32;
            let possible = Children { first: among.at(first), len: last - first + 1 };
            if level.packed().is_some() && first == last && !is_discounted {
                self.picked[length].push((index, possible.first));
                continue;
            }
            self.count_searches.push(CountSearch { among: possible, target: occurrence });
            self.searching_lanes.push((index, among.first));
        }
        self.picking[length] = picking;

        if let Some(level) = level.packed().filter(|_| is_batch) {
            for &(_, first) in &self.searching_lanes {
                level.prefetch_counts(first);
            }
            for &(_, first) in &self.searching_lanes {
                level.prefetch_record(first);
            }
        }
        for (search, &(_, first)) in self.count_searches.iter_mut().zip(&self.searching_lanes) {
            search.target = search.target.wrapping_add(level.sum_before(first));
        }
        level.pick_all(&mut self.count_searches);
        for number in 0..self.count_searches.len() {
            let index = self.searching_lanes[number].0;
            let node = self.count_searches[number].among.first;
            if is_discounted {
                let count = level.count(node);
                let lane = &mut lanes[index];
                let point = lane.builder.random.fraction() * (count as i64 as f64);
                if point < source.estimator.discount(length, count) {
                    self.back_off(source, index, lane, length);
                    continue;
                }
            }
            level.prefetch(node);
            self.picked[length].push((index, node));
        }
    }

    #[inline(always)]
    fn back_off(&mut self, source: &Source<'_>, index: usize, lane: &mut Lane, length: usize) {
        match length.checked_sub(1) {
            Some(shorter) => self.queue_pick(source, index, lane, shorter),
            None => self.draw_from_floor(source, index, lane),
        }
    }

    /// Notes each descending lane's n-gram in the level after contexts of `length` tokens, and moves
    /// on to its suffix.
    #[inline(always)]
    fn descend(
        &mut self,
        source: &Source<'_>,
        level: impl LevelView,
        length: usize,
        lanes: &mut [Lane],
    ) {
        let lower = source.level(length - 1);
        let is_context = length + 1 < source.plan.followed_order.get();
        for (index, node) in &mut self.descending {
            let lane = &mut lanes[*index];
            let suffix = level.suffix(suffix_step(lane, length, *node));
            let children = if is_context { level.children(*node) } else { Children::default() };
            lane.ngrams()[length + 1] = Context { node: *node, children };
            *node = suffix;
            lower.prefetch(suffix);
        }
    }

    /// The same for many lanes in a packed level, where each part of a read is a loop of its own.
    #[inline(always)]
    fn descend_packed(
        &mut self,
        source: &Source<'_>,
        level: &Level,
        length: usize,
        lanes: &mut [Lane],
    ) {
        let lower = source.level(length - 1);
        let is_context = length + 1 < source.plan.followed_order.get();
        let mut steps = Lanes::new();
        for &(index, node) in &self.descending {
            let lane = &mut lanes[index];
            lane.ngrams()[length + 1] = Context { node, children: Children::default() };
            steps.push(suffix_step(lane, length, node));
        }
        let mut children = Lanes::new();
        level.step_to_suffixes(
            &mut steps,
            is_context.then_some(&mut children),
            #[inline(always)]
            |entry| entry.pending_children(),
        );
        for ((_, node), step) in self.descending.iter_mut().zip(&steps) {
            *node = step.node;
            lower.prefetch(step.node);
        }
        for (&(index, _), children) in self.descending.iter().zip(&children) {
            lanes[index].ngrams()[length + 1].children = children.read();
        }
    }

    /// Notes each descending lane's unigram.
    #[inline(always)]
    fn reach_words(&mut self, source: &Source<'_>, level: impl LevelView, lanes: &mut [Lane]) {
        let is_context = source.plan.followed_order.get() > 1;
        for &(index, node) in &self.descending {
            let children = if is_context { level.children(node) } else { Children::default() };
            lanes[index].ngrams()[1] = Context { node, children };
        }
    }

    /// Looks for each ascending lane's token after its context of `length` tokens.
    #[inline(always)]
    fn ascend(&mut self, source: &Source<'_>, length: usize, lanes: &mut [Lane]) {
        let level = source.level(length);
        let is_context = length + 1 < source.plan.followed_order.get();
        let mut ascending = std::mem::take(&mut self.ascending[length]);
        self.key_searches.clear();
        for &index in &ascending {
            let lane = &mut lanes[index];
            let suffix = lane.ngrams()[length].node;
            let contexts = lane.contexts();
            let key = contexts[length - 1].children.position(suffix);
            self.key_searches.push(KeySearch { among: contexts[length].children, key });
        }
        level.find_all(&mut self.key_searches);
        for (index, search) in ascending.drain(..).zip(&self.key_searches) {
            if search.among.is_empty() {
                continue;
            }
            let lane = &mut lanes[index];
            let node = search.among.first;
            let children = if is_context { level.children(node) } else { Children::default() };
            lane.ngrams()[length + 1] = Context { node, children };
            lane.matched = length + 1;
            if length < lane.known_context {
                self.ascending[length + 1].push(index);
            }
        }
        self.ascending[length] = ascending;
    }
}

#[inline(always)]
fn push_if<T>(items: &mut Vec<T>, item: T, is_wanted: bool) {
    let len = items.len() + usize::from(is_wanted);
    items.push(item);
    items.truncate(len);
}

/// The step from `node`, a child of the lane's context of `length` tokens, to its suffix.
#[inline(always)]
fn suffix_step(lane: &Lane, length: usize, node: Node) -> SuffixStep {
    let contexts = lane.contexts();
    SuffixStep {
        node,
        siblings: contexts[length].children,
        suffix_siblings: contexts[length - 1].children,
    }
}

/// The occurrences of a context that a draw is among.
#[inline(always)]
fn occurrences(source: &Source<'_>, length: usize, context: Context) -> u64 {
    match source.sampling {
        Sampling::Discounts => {
            source.model.child_counts(length, context, source.count_kind(length)).total
        }
        _ => source.estimator.blend(length, context, false).total,
    }
}

/// The longest context that may have a token left when the lane has copied `run` tokens. Every
/// shorter context has all the continuations of that run, so one with no more has none left.
#[inline(always)]
fn longest_uncopied(source: &Source<'_>, lane: &Lane, run: usize) -> usize {
    let contexts = lane.contexts();
    let usable = lane.usable_context();
    // The end marker copies no word, so it is left wherever it follows.
    if !lane.builder.is_end_barred(source.plan) && can_end(source, &contexts[..=run]) {
        let ends = |length: &usize| can_end(source, &contexts[..=*length]);
        return (run + 1..=usable).take_while(ends).last().unwrap_or(run.min(usable));
    }
    let mut length = usable.min(run - 1);
    while length > 0 && contexts[length].children.len <= contexts[run].children.len {
        length -= 1;
    }
    length
}
