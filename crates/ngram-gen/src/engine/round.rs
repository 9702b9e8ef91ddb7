//! One draw for every lane, in lock step, so that their waits for memory overlap.
//!
//! A lane chooses a context, and picks one of its occurrences. The keys then lead down the levels
//! to the word, through the suffixes that are the next contexts. If the draw was from a context
//! shorter than the longest, searches lead up to the longer n-grams. Nothing here looks at what is
//! barred unless a step is worked out exactly: a barred token is rejected afterwards, and drawing
//! again gives the others their right shares.

use ngram_core::Smoothing;
use ngram_core::raw::{Children, Context, Counts, Find, Lanes, Level, Node, Pick};

use super::MOST_LANES;
use super::foresight::prefetch_round;
use super::reader::Reader;
use super::unpacked::Unpacked;
use crate::exact::Exact;
use crate::lane::{Lane, Status};
use crate::plan::Plan;
use crate::position::{Choice, can_end};

/// The rejections after which a step is worked out exactly. That is cheap for one context's counts
/// and a barred marker, and dear otherwise.
const QUICK_REJECTIONS: u32 = 1;
pub(super) const MAX_REJECTIONS: u32 = 24;
/// Stands for the rejections of a lane whose draw was exact, and so cannot be improved on.
const FINAL: u32 = u32::MAX;

/// What a round reads.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) unpacked: &'a Unpacked,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub(super) fn level(self, length: usize) -> Reader<'a> {
        Reader::new(self.plan, self.unpacked, length)
    }

    #[inline(always)]
    fn can_end(self, contexts: &[Context]) -> bool {
        can_end(
            contexts,
            #[inline(always)]
            |length, among| self.level(length).key(among, among.first),
        )
    }
}

#[derive(Default)]
pub(super) struct Round {
    /// By context length, the lanes that are to draw from it.
    drawing: Vec<Vec<usize>>,
    /// By context length, the lanes that have drawn from it, with their nodes.
    drawn: Vec<Vec<(usize, Node)>>,
    /// By context length, the lanes that are to look for their token after it.
    rising: Vec<Vec<usize>>,
    /// The lanes on their way down, with their nodes in the current level.
    falling: Vec<(usize, Node)>,
    picks: Vec<Pick>,
    /// The lane of each of `picks`, and its context's first child.
    pickers: Vec<(usize, Node)>,
    finds: Vec<Find>,
}

/// What follows when a lane has drawn a barred token, or none.
pub(super) fn reject(lane: &mut Lane) -> Status {
    if lane.rejections == FINAL {
        return Status::Failed;
    }
    lane.rejections += 1;
    Status::Going
}

impl Round {
    /// Leaves in each active lane the n-grams of a token, and their number in `matched`.
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        from: Source<'_>,
        lanes: &mut [Lane],
        active: &[usize],
        exact: &mut Exact,
    ) {
        let plan = from.plan;
        let span = plan.span.get();
        if self.drawing.len() <= span {
            self.drawing.resize_with(span + 1, Vec::new);
            self.drawn.resize_with(span + 1, Vec::new);
            self.rising.resize_with(span + 1, Vec::new);
        }
        let overlap = active.len() > 1;
        prefetch_round(from, lanes, active);
        for &index in active {
            self.choose(from, index, &mut lanes[index], exact);
        }
        self.falling.clear();
        for length in (0..=plan.longest_context()).rev() {
            if !self.drawing[length].is_empty() {
                self.pick(from, length, lanes, overlap);
            }
            for &(index, node) in &self.drawn[length] {
                let lane = &mut lanes[index];
                lane.matched = length + 1;
                self.falling.push((index, node));
                if length < lane.depth {
                    self.rising[length + 1].push(index);
                }
            }
            self.drawn[length].clear();
            if length > 0 {
                self.descend(from, length, lanes, overlap);
            }
        }
        self.land(from, lanes);
        for length in 1..span {
            if !self.rising[length].is_empty() {
                self.ascend(from, length, lanes);
            }
        }
    }

    /// Decides which context a lane draws from, or draws at once where that takes no search.
    #[inline(always)]
    fn choose(&mut self, from: Source<'_>, index: usize, lane: &mut Lane, exact: &mut Exact) {
        let plan = from.plan;
        lane.matched = 0;
        if let Some(word) = lane.scripted() {
            lane.rejections = FINAL;
            return self.drawn[0].push((index, Node(word.0.into())));
        }
        let (counted, depth) = (lane.is_counted(plan), lane.depth.min(plan.longest_context()));
        let is_quick = counted && plan.limits.max_copy.is_none();
        if lane.rejections < if is_quick { QUICK_REJECTIONS } else { MAX_REJECTIONS } {
            if counted {
                let length =
                    lane.copied_run(plan).map_or(depth, |run| longest_uncopied(from, lane, run));
                let children = lane.contexts()[length].children;
                if children.len == 1 {
                    from.level(length).prefetch(children.first);
                    return self.drawn[length].push((index, children.first));
                } else if plan.shape.is_neutral() {
                    return self.enter(from, index, lane, length);
                }
            } else if plan.shape.is_neutral() {
                return self.choose_smoothed(from, index, lane, depth);
            }
        }
        lane.rejections = FINAL;
        let (position, random, _) = lane.position(plan);
        if let Some(Choice { length, node }) = exact.draw(plan, &position, random) {
            from.level(length).prefetch(node);
            self.drawn[length].push((index, node));
        }
    }

    /// Gives the contexts from `longest` down their shares, and the floor what they leave.
    #[inline(always)]
    fn choose_smoothed(&mut self, from: Source<'_>, index: usize, lane: &mut Lane, longest: usize) {
        for length in (0..=longest).rev() {
            let share = from.plan.estimator.share(length, length == lane.history);
            if share == 1.0 || lane.random.fraction() < share {
                return self.enter(from, index, lane, length);
            }
        }
        self.draw_from_floor(from, index, lane);
    }

    #[inline(always)]
    fn enter(&mut self, from: Source<'_>, index: usize, lane: &Lane, length: usize) {
        from.level(length).prefetch_draw(lane.contexts()[length].children);
        self.drawing[length].push(index);
    }

    #[inline(always)]
    fn draw_from_floor(&mut self, from: Source<'_>, index: usize, lane: &mut Lane) {
        let id = lane.random.below(u64::from(from.plan.model.vocabulary().unknown().0) + 1);
        self.drawn[0].push((index, Node(id)));
    }

    /// Draws an occurrence of each waiting lane's context of `length` tokens.
    ///
    /// Kneser-Ney keeps a child with the share of its count that the discount leaves, and otherwise
    /// backs off, as it does from a pruned child. What backs off is exactly the context's gamma.
    #[inline(always)]
    fn pick(&mut self, from: Source<'_>, length: usize, lanes: &mut [Lane], overlap: bool) {
        let (plan, level) = (from.plan, from.level(length));
        let (model, estimator) = (plan.model, &plan.estimator);
        let is_discounted = estimator.smoothing() == Smoothing::KneserNey;
        let is_pruned = model.settings().threshold(length + 1) > 0;
        let mut drawing = std::mem::take(&mut self.drawing[length]);
        if let Some(level) = level.packed().filter(|_| overlap && is_pruned) {
            let children = drawing.iter().map(|&index| lanes[index].contexts()[length].children);
            level.prefetch_entries(children.flat_map(|children| [children.first, children.end()]));
        }
        self.picks.clear();
        self.pickers.clear();
        for index in drawing.drain(..) {
            let lane = &mut lanes[index];
            let context = lane.contexts()[length];
            let among = context.children;
            if is_discounted && lane.is_counted(plan) {
                // Only at the root, where the sums start from 0.
                let unigrams = &model.levels()[0];
                let target = lane.random.below(unigrams.sum(among, Counts::Raw));
                self.drawn[0].push((index, unigrams.pick(among, Counts::Raw, target)));
                continue;
            }
            let has_pruned_share = is_discounted && is_pruned;
            let total = match level.packed() {
                None if !has_pruned_share => level.sum(among),
                _ => total(plan, length, context),
            };
            let occurrence = lane.random.below(total);
            if has_pruned_share && occurrence >= level.sum(among) {
                self.back_off(from, index, lane, length);
                continue;
            }
            // Each child holds at least one occurrence, which bounds where this one can be.
            let last = occurrence.min(among.len.saturating_sub(1).into()) as u32;
            let first = occurrence
                .saturating_sub(total.saturating_sub(among.len.into()))
                .min(last.into()) as u32;
            let possible = Children { first: among.at(first), len: last - first + 1 };
            if first == last && !is_discounted && level.packed().is_some() {
                self.drawn[length].push((index, possible.first));
                continue;
            }
            self.picks.push(Pick { among: possible, target: occurrence });
            self.pickers.push((index, among.first));
        }
        self.drawing[length] = drawing;
        if let Some(level) = level.packed().filter(|_| overlap) {
            for &(_, first) in &self.pickers {
                level.prefetch_counts(first);
            }
            for &(_, first) in &self.pickers {
                level.prefetch_record(first);
            }
        }
        for (pick, &(_, first)) in self.picks.iter_mut().zip(&self.pickers) {
            pick.target = pick.target.wrapping_add(level.sum_before(first));
        }
        level.pick_all(&mut self.picks);
        for number in 0..self.picks.len() {
            let (index, node) = (self.pickers[number].0, self.picks[number].among.first);
            if is_discounted {
                let (count, lane) = (level.count(node), &mut lanes[index]);
                if lane.random.fraction() * (count as i64 as f64)
                    < estimator.discount(length, count)
                {
                    self.back_off(from, index, lane, length);
                    continue;
                }
            }
            level.prefetch(node);
            self.drawn[length].push((index, node));
        }
    }

    #[inline(always)]
    fn back_off(&mut self, from: Source<'_>, index: usize, lane: &mut Lane, length: usize) {
        match length.checked_sub(1) {
            Some(shorter) => self.enter(from, index, lane, shorter),
            None => self.draw_from_floor(from, index, lane),
        }
    }

    /// Notes each falling lane's n-gram in the level after contexts of `length` tokens, and moves
    /// on to its suffix.
    #[inline(always)]
    fn descend(&mut self, from: Source<'_>, length: usize, lanes: &mut [Lane], overlap: bool) {
        let (level, is_context) = (from.level(length), length + 1 < from.plan.span.get());
        if let Some(level) = level.packed().filter(|_| overlap) {
            return self.descend_packed(level, from.level(length - 1), length, is_context, lanes);
        }
        if !overlap && let Some(&(_, node)) = self.falling.first() {
            level.prefetch_sequel(node);
        }
        let lower = from.level(length - 1);
        for (index, node) in &mut self.falling {
            let lane = &mut lanes[*index];
            let key = level.key(lane.contexts()[length].children, *node);
            let children = if is_context { level.children(*node) } else { Children::default() };
            lane.ngrams()[length + 1] = Context { node: *node, children };
            *node = lane.contexts()[length - 1].children.at(key);
            lower.prefetch(*node);
        }
    }

    /// The same for many lanes in the file's own level, where a step costs enough to be skipped
    /// where it can be, and each is a loop of its own.
    #[inline(always)]
    fn descend_packed(
        &mut self,
        level: &Level,
        lower: Reader<'_>,
        length: usize,
        is_context: bool,
        lanes: &mut [Lane],
    ) {
        let (mut keyed, mut len) = ([0u8; MOST_LANES], 0);
        let mut steps = Lanes::new();
        for (number, (index, node)) in self.falling.iter_mut().enumerate() {
            let lane = &mut lanes[*index];
            let [suffixes, siblings] =
                [length - 1, length].map(|length| lane.contexts()[length].children);
            lane.ngrams()[length + 1] = Context { node: *node, children: Children::default() };
            steps.push((*node, siblings, suffixes.first));
            keyed[len % MOST_LANES] = number as u8;
            // A context with as many children as its suffix has the same ones, in the same order.
            len += usize::from(siblings.len != suffixes.len);
            *node = suffixes.at(siblings.position(*node));
        }
        let (mut entries, mut keys, mut children) = (Lanes::new(), Lanes::new(), Lanes::new());
        for step in steps.iter().filter(|_| is_context) {
            entries.push(level.prefetch_counts(step.0));
        }
        for &number in &keyed[..len] {
            let (node, siblings, _) = steps[usize::from(number)];
            keys.push(level.prefetch_key(siblings, node));
        }
        for entry in &entries {
            children.push(entry.read().pending_children());
        }
        for (&number, key) in keyed.iter().zip(&keys) {
            let number = usize::from(number);
            self.falling[number].1 = Node(steps[number].2.0.wrapping_add(key.read().into()));
        }
        self.falling.iter().for_each(|&(_, suffix)| lower.prefetch(suffix));
        for (&(index, _), children) in self.falling.iter().zip(&children) {
            lanes[index].ngrams()[length + 1].children = children.read();
        }
    }

    /// Notes each falling lane's word.
    #[inline(always)]
    fn land(&mut self, from: Source<'_>, lanes: &mut [Lane]) {
        let (level, is_context) = (from.level(0), from.plan.span.get() > 1);
        for &(index, node) in &self.falling {
            let children = if is_context { level.children(node) } else { Children::default() };
            lanes[index].ngrams()[1] = Context { node, children };
        }
    }

    /// Looks for each rising lane's token after its context of `length` tokens.
    #[inline(always)]
    fn ascend(&mut self, from: Source<'_>, length: usize, lanes: &mut [Lane]) {
        let (level, is_context) = (from.level(length), length + 1 < from.plan.span.get());
        let mut rising = std::mem::take(&mut self.rising[length]);
        self.finds.clear();
        for &index in &rising {
            let lane = &mut lanes[index];
            let suffix = lane.ngrams()[length].node;
            let contexts = lane.contexts();
            let key = contexts[length - 1].children.position(suffix);
            self.finds.push(Find { among: contexts[length].children, key });
        }
        level.find_all(&mut self.finds);
        for (index, find) in rising.drain(..).zip(&self.finds) {
            if find.among.is_empty() {
                continue;
            }
            let (lane, node) = (&mut lanes[index], find.among.first);
            let children = if is_context { level.children(node) } else { Default::default() };
            lane.ngrams()[length + 1] = Context { node, children };
            lane.matched = length + 1;
            if length < lane.depth {
                self.rising[length + 1].push(index);
            }
        }
        self.rising[length] = rising;
    }
}

/// The occurrences of a context that a draw is among.
#[inline(always)]
fn total(plan: &Plan<'_>, length: usize, context: Context) -> u64 {
    let estimator = &plan.estimator;
    match estimator.smoothing() {
        Smoothing::KneserNey => plan.model.summary(length, context, estimator.counts(length)).total,
        _ => estimator.blend(length, context, false).total,
    }
}

/// The longest context that may have a token left when the lane has copied `run` tokens. Every
/// shorter context has all the continuations of that run, so one with no more has none left.
#[inline(always)]
fn longest_uncopied(from: Source<'_>, lane: &Lane, run: usize) -> usize {
    let (contexts, longest) = (lane.contexts(), from.plan.longest_context());
    if !lane.end_barred(from.plan) && from.can_end(&contexts[..=run]) {
        let ends = |length: &usize| from.can_end(&contexts[..=*length]);
        return (run + 1..=lane.depth.min(longest))
            .take_while(ends)
            .last()
            .unwrap_or(run.min(longest));
    }
    let mut length = longest.min(run - 1);
    while length > 0 && contexts[length].children.len <= contexts[run].children.len {
        length -= 1;
    }
    length
}
