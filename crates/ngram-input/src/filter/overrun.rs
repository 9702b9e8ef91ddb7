//! Noticing that a pattern needs more text than it was shown.
//!
//! A search of a window cannot tell "no match" from "the match ends later". So the pattern's
//! automaton is also run from each place where a match could start, to see if a run outlasts it.

use std::ops::Range;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::Compiler;
use regex_automata::{Anchored, util::start};
use regex_syntax::hir::{Hir, HirKind, Repetition};

pub(super) struct Overrun {
    automaton: DFA,
    cache: Cache,
    /// The bytes that a match can start with.
    openers: [bool; 256],
    /// The distinct states of the runs that are alive.
    runs: Vec<LazyStateID>,
}

impl Overrun {
    /// `None` if no match is longer than `reach`, or the pattern is too complex to follow.
    pub fn new(pattern: &str, reach: usize) -> Option<Self> {
        let pattern = regex_syntax::parse(pattern).ok()?;
        if pattern.properties().maximum_len().is_some_and(|length| length < reach) {
            return None;
        }
        let nfa = Compiler::new().build_from_hir(&without_word_boundaries(&pattern)).ok()?;
        // Clearing the cache would invalidate the states in `runs`.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let automaton = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        let cache = automaton.create_cache();
        let mut this = Self { automaton, cache, openers: [false; 256], runs: Vec::new() };
        for before in [None, Some(b'\n'), Some(b'\r'), Some(b' '), Some(b'a')] {
            let start = this.start(before)?;
            for byte in 0..=u8::MAX {
                let next = this.automaton.next_state(&mut this.cache, start, byte).ok()?;
                this.openers[usize::from(byte)] |= !next.is_dead();
            }
        }
        Some(this)
    }

    /// Whether an attempt to match that starts in one of the ascending `starts` is undecided at
    /// the end of `text`. `None` if the automaton grew too large to tell.
    pub fn outlasts(&mut self, text: &[u8], starts: &[Range<usize>]) -> Option<bool> {
        self.runs.clear();
        let mut at = 0;
        for range in starts.iter().chain([&(text.len()..text.len())]) {
            while at < range.end {
                if self.runs.is_empty() {
                    at = at.max(range.start);
                    let is_opener = |&byte: &u8| self.openers[usize::from(byte)];
                    let Some(skipped) = text[at..range.end].iter().position(is_opener) else {
                        break;
                    };
                    at += skipped;
                }
                if at >= range.start && self.openers[usize::from(text[at])] {
                    let start = self.start(at.checked_sub(1).map(|before| text[before]))?;
                    self.runs.push(start);
                }
                self.step(text[at])?;
                at += 1;
            }
        }
        Some(!self.runs.is_empty())
    }

    fn start(&mut self, before: Option<u8>) -> Option<LazyStateID> {
        let config = start::Config::new().anchored(Anchored::Yes).look_behind(before);
        self.automaton.start_state(&mut self.cache, &config).ok()
    }

    fn step(&mut self, byte: u8) -> Option<()> {
        for run in &mut self.runs {
            *run = self.automaton.next_state(&mut self.cache, *run, byte).ok()?;
        }
        self.runs.retain(|run| !run.is_dead());
        self.runs.sort_unstable();
        self.runs.dedup();
        Some(())
    }
}

/// The automaton cannot test Unicode's `\b`, so it takes each one to hold.
fn without_word_boundaries(pattern: &Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(without_word_boundaries).collect();
    match pattern.kind() {
        _ if !pattern.properties().look_set().contains_word_unicode() => pattern.clone(),
        HirKind::Capture(group) => without_word_boundaries(&group.sub),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Repetition(repeat) => {
            let sub = Box::new(without_word_boundaries(&repeat.sub));
            Hir::repetition(Repetition { sub, ..*repeat })
        }
        _ => Hir::empty(),
    }
}
