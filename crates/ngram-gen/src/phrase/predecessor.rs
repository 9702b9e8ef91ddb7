//! Drawing the word before a text.
//!
//! The trie has no links backwards, so each word is tried as the first of a longer n-gram. Frequent
//! words go first and hold most occurrences, so the search for a drawn one mostly ends early.

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{CountKind, KeySearch, Node, Suffixes};
use ngram_core::{Model, Order, WordId};

use crate::random::Random;

const FIRST_BATCH: u32 = 32;
const MAX_BATCH: u32 = 512;
/// Once this many words have been tried for one prefix, a search tries only the most frequent.
/// That bounds the time in a long stretch of rare words, and leads out of it.
const MAX_TRIED_WORDS: u64 = 1 << 21;
const FREQUENT_WORDS: u32 = 1 << 11;
/// The draws after one context, before a shorter one is tried.
const DRAWS: usize = 3;
/// The draws with no context, before the text is left to open a unit.
const FREE_DRAWS: usize = 32;

pub(super) struct Predecessors<'a> {
    model: &'a Model,
    /// The most tokens of a text that a word is drawn before, and that are looked up.
    longest_context: usize,
    longest_prefix: usize,
    max_copy: Option<usize>,
    searches: Vec<KeySearch>,
    /// The first word of each n-gram still in the search, and its node.
    candidates: Vec<(WordId, Node)>,
    tried: u64,
}

/// A beginning of the text that the model has.
#[derive(Clone, Copy)]
struct Prefix {
    /// Its position among its siblings: the key of every n-gram that has one more word before it.
    key: u32,
    count: u64,
}

impl<'a> Predecessors<'a> {
    /// Draws from n-grams of at most `order` tokens, and sees those of `followed_order`.
    pub(super) fn new(
        model: &'a Model,
        order: Order,
        followed_order: Order,
        max_copy: Option<usize>,
    ) -> Predecessors<'a> {
        Predecessors {
            model,
            longest_context: order.get() - 1,
            longest_prefix: followed_order.min(model.order()).get() - 1,
            max_copy,
            searches: Vec::new(),
            candidates: Vec::new(),
            tried: 0,
        }
    }

    /// A word to put before `text`, or `None` for the start of a unit.
    pub(super) fn draw(&mut self, text: &[WordId], random: &mut Random) -> Option<WordId> {
        let model = self.model;
        let prefixes = prefixes(model, &text[..text.len().min(self.longest_prefix)]);
        let copied = self.max_copy.and_then(|run| prefixes.get(..run));
        for length in (1..=prefixes.len().min(self.longest_context)).rev() {
            let context = &prefixes[..length];
            let count = context[length - 1].count;
            // With no occurrence outside the copied run, any word before it would copy more.
            let only_start = copied.is_some_and(|run| count <= run[run.len() - 1].count);
            for _ in 0..if only_start { 1 } else { DRAWS } {
                let occurrence = random.below(count);
                // The first occurrences are those that open a unit.
                let after_starts = occurrence
                    .checked_sub(self.count_after(model.vocabulary().start(), context))?;
                let found =
                    if only_start { None } else { self.search(context, after_starts, random) };
                match found {
                    Some(word) if self.allows(word, copied) => return Some(word),
                    Some(_) => {}
                    None => break,
                }
            }
        }
        let unigrams = &model.levels()[0];
        let root = model.root().children;
        for _ in 0..FREE_DRAWS {
            let target = random.below(unigrams.sum(root, CountKind::Raw));
            match model.unigram_id(unigrams.pick(root, CountKind::Raw, target)) {
                WordId::END => break,
                word if self.allows(word, copied) => return Some(word),
                _ => {}
            }
        }
        None
    }

    /// The share of a word's occurrences that open a unit.
    pub(super) fn opening_share(&mut self, word: WordId) -> f64 {
        let model = self.model;
        match prefixes(model, &[word])[..] {
            [prefix] if model.order().get() > 1 => {
                self.count_after(model.vocabulary().start(), &[prefix]) as f64 / prefix.count as f64
            }
            _ => 0.0,
        }
    }

    fn allows(&mut self, word: WordId, copied: Option<&[Prefix]>) -> bool {
        self.model.vocabulary().is_word(word)
            && copied.is_none_or(|run| self.count_after(word, run) == 0)
    }

    /// How often `context` follows `word`.
    fn count_after(&mut self, word: WordId, context: &[Prefix]) -> u64 {
        let model = self.model;
        self.candidates.clear();
        self.candidates.extend(model.unigram(word).map(|node| (word, node)));
        self.keep_followed_by(context);
        self.candidates.first().map_or(0, |&(_, node)| model.raw_count(context.len() + 1, node))
    }

    /// The word before the occurrence `target` of `context`, among those that open no unit. If that
    /// n-gram was pruned or not reached, one of those that were met.
    fn search(&mut self, context: &[Prefix], target: u64, random: &mut Random) -> Option<WordId> {
        let model = self.model;
        let tries_frequent_only = self.tried > MAX_TRIED_WORDS;
        let end = model.root().children.len.min(if tries_frequent_only {
            FREQUENT_WORDS
        } else {
            u32::MAX
        });
        let may_miss = tries_frequent_only || model.settings().is_pruned();
        let mut first = 1;
        let mut batch = FIRST_BATCH;
        let mut seen = 0u64;
        let mut substitute = None;
        while first < end {
            self.candidates.clear();
            self.candidates
                .extend((first..end.min(first + batch)).map(|id| (WordId(id), Node(id.into()))));
            self.tried += self.candidates.len() as u64;
            self.keep_followed_by(context);
            for &(word, node) in &self.candidates {
                let count = model.raw_count(context.len() + 1, node);
                seen += count;
                if seen > target {
                    return Some(word);
                } else if may_miss && random.below(seen) < count {
                    substitute = Some(word);
                }
            }
            first += batch;
            batch = MAX_BATCH.min(batch * 2);
        }
        substitute
    }

    /// Keeps the candidates that `context` follows, each with the node of that whole n-gram.
    fn keep_followed_by(&mut self, context: &[Prefix]) {
        let Predecessors { model, searches, candidates, .. } = self;
        for (length, prefix) in (1..model.order().get()).zip(context) {
            searches.clear();
            accelerated(
                #[inline(always)]
                || {
                    let mut kept = 0;
                    for index in 0..candidates.len() {
                        let among = model.context(length, candidates[index].1).children;
                        if !among.is_empty() {
                            searches.push(KeySearch { among, key: prefix.key });
                            candidates[kept] = candidates[index];
                            kept += 1;
                        }
                    }
                    candidates.truncate(kept);
                },
            );
            model.levels()[length].find_all(searches);
            let mut found = searches.iter();
            candidates.retain_mut(|(_, node)| {
                let among = found.next().map(|search| search.among).unwrap_or_default();
                *node = among.first;
                !among.is_empty()
            });
        }
    }
}

/// The beginnings of `text`, from its first word alone, while the model has them.
fn prefixes(model: &Model, text: &[WordId]) -> Vec<Prefix> {
    let mut suffixes = Suffixes::empty(model, model.order());
    let prefix = |(length, &word): (usize, &WordId)| {
        let siblings = suffixes.contexts().get(length)?.children;
        let (_, node) = suffixes.advance(model, word).filter(|&(matched, _)| matched > length)?;
        Some(Prefix { key: siblings.position(node), count: model.raw_count(length + 1, node) })
    };
    text.iter().enumerate().map_while(prefix).collect()
}
