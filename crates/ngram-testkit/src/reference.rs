//! An n-gram model of plain maps, written from the definitions. It shares no logic with the
//! product, so that each checks the other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use ngram_core::{Order, Smoothing, SmoothingOptions};

use crate::Symbol;

/// The model of a text with `space` tokens and `line` units.
pub struct Reference {
    order: usize,
    prune: Vec<u64>,
    /// By falling frequency, then bytes.
    words: Vec<String>,
    /// Every n-gram before pruning. They are sorted, so that a test sees the same list each run.
    counts: BTreeMap<Vec<Symbol>, u64>,
    /// For each context, the symbols seen after it, before pruning.
    followers: HashMap<Vec<Symbol>, HashMap<Symbol, Seen>>,
    /// By context length: the discounts of raw counts, and of adjusted counts.
    discounts: Vec<[[f64; 3]; 2]>,
}

#[derive(Clone, Copy)]
struct Seen {
    raw: u64,
    adjusted: u64,
}

impl Reference {
    /// `prune` and `max_vocab` are as the build options of those names.
    pub fn new(text: &str, order: usize, prune: &[u64], max_vocab: Option<u32>) -> Self {
        let mut frequencies = HashMap::<&str, u64>::new();
        for word in text.split_ascii_whitespace() {
            *frequencies.entry(word).or_default() += 1;
        }
        let mut words: Vec<&str> = frequencies.keys().copied().collect();
        words.sort_by_key(|word| (Reverse(frequencies[word]), *word));
        words.truncate(max_vocab.map_or(usize::MAX, |most| most as usize));
        let mut reference = Reference {
            order,
            prune: prune.to_vec(),
            words: words.into_iter().map(String::from).collect(),
            counts: BTreeMap::new(),
            followers: HashMap::new(),
            discounts: Vec::new(),
        };
        for unit in reference.units(text) {
            for ngram in (1..=order).flat_map(|length| unit.windows(length)) {
                *reference.counts.entry(ngram.to_vec()).or_default() += 1;
            }
        }
        reference.find_followers();
        reference.discounts = (0..order)
            .map(|length| [false, true].map(|adjusted| reference.estimate(length, adjusted)))
            .collect();
        reference
    }

    /// The units of any text, with their markers, in this model's vocabulary.
    pub fn units(&self, text: &str) -> Vec<Vec<Symbol>> {
        let lines = text.lines().filter(|line| !line.trim_ascii().is_empty());
        let unit = |line: &str| {
            let words = line.split_ascii_whitespace().map(|word| self.symbol(word));
            [Symbol::Start].into_iter().chain(words).chain([Symbol::End]).collect()
        };
        lines.map(unit).collect()
    }

    /// The word, or [`Symbol::Unknown`].
    pub fn symbol(&self, word: &str) -> Symbol {
        let is_known = self.words.iter().any(|known| known == word);
        if is_known { Symbol::Word(word.into()) } else { Symbol::Unknown }
    }

    /// How often `ngram` was seen; 0 if it was pruned.
    pub fn count(&self, ngram: &[Symbol]) -> u64 {
        let count = self.counts.get(ngram).copied().unwrap_or(0);
        if self.keeps(ngram.len(), count) { count } else { 0 }
    }

    /// The n-grams kept, of every length, with their counts.
    pub fn ngrams(&self) -> impl Iterator<Item = (&[Symbol], u64)> {
        let all = self.counts.iter().map(|(ngram, &count)| (&ngram[..], count));
        all.filter(|&(ngram, count)| self.keeps(ngram.len(), count))
    }

    /// All that can be predicted, in the order that breaks ties.
    pub fn symbols(&self) -> Vec<Symbol> {
        let words = self.words.iter().cloned().map(Symbol::Word);
        words.chain([Symbol::Unknown, Symbol::End]).collect()
    }

    /// The kept continuations of exactly `context`, in the order of [`Reference::symbols`].
    pub fn continuations(&self, context: &[Symbol]) -> Vec<(Symbol, u64)> {
        let counted = self.symbols().into_iter().zip(self.kept_counts(context));
        counted.filter(|&(_, count)| count > 0).collect()
    }

    /// The probability of each of [`Reference::symbols`] after `history`, which may be of any
    /// length and may open with the start marker.
    pub fn distribution(
        &self,
        history: &[Symbol],
        smoothing: Smoothing,
        order: usize,
        weights: Option<&[f64]>,
    ) -> Vec<(Symbol, f64)> {
        let mut options = SmoothingOptions::from(smoothing);
        options.order = Order::new(order);
        options.weights = weights.map(<[f64]>::to_vec);
        self.distribution_with(history, &options)
    }

    /// As [`Reference::distribution`], with every parameter that a method can take.
    pub fn distribution_with(
        &self,
        history: &[Symbol],
        options: &SmoothingOptions,
    ) -> Vec<(Symbol, f64)> {
        let order = options.order.map_or(self.order, Order::get);
        assert!((1..=self.order).contains(&order));
        let symbols = self.symbols();
        let context = |order: usize| &history[history.len().saturating_sub(order - 1)..];
        let vocab_size = options.vocab_size.unwrap_or(symbols.len() as u64) as f64;
        let uniform = vec![1.0 / vocab_size; symbols.len()];
        let usable_orders = 1..=order.min(history.len() + 1);
        // Without a size for the floor, Witten-Bell and stupid backoff end at the relative counts.
        let has_floor = |k: usize| k > 1 || options.vocab_size.is_some();
        let fallback = || {
            let longest = (1..=order).rev().find_map(|order| self.relative(context(order)));
            longest.expect("the empty context has continuations")
        };
        let probabilities = match options.smoothing {
            Smoothing::Fallback => fallback(),
            Smoothing::None => self.relative(context(order)).unwrap_or(vec![0.0; symbols.len()]),
            Smoothing::Mix => {
                let weights = options.weights.clone().unwrap_or(vec![1.0; order + 1]);
                let mut parts = vec![(weights[0], uniform)];
                let part = |order| Some((weights[order], self.relative(context(order))?));
                parts.extend((1..=order).filter_map(part));
                let total: f64 = parts.iter().map(|part| part.0).sum();
                let mixed = |at: usize| parts.iter().map(|(w, part)| w / total * part[at]).sum();
                if total > 0.0 { (0..symbols.len()).map(mixed).collect() } else { fallback() }
            }
            Smoothing::KneserNey => usable_orders
                .fold(uniform, |lower, k| self.interpolate(context(k), k < order, lower)),
            Smoothing::AddK => {
                let k = options.k.unwrap_or(1.0);
                let counts = self.kept_counts(context(order));
                let total = counts.iter().sum::<u64>() as f64;
                counts.iter().map(|&count| (count as f64 + k) / (total + k * vocab_size)).collect()
            }
            Smoothing::WittenBell => usable_orders.fold(uniform, |lower, k| {
                let Some(relative) = self.relative(context(k)) else { return lower };
                let counts = self.kept_counts(context(k));
                let total = counts.iter().sum::<u64>() as f64;
                let types = counts.iter().filter(|&&count| count > 0).count() as f64;
                let novel = if has_floor(k) { types / (types + total) } else { 0.0 };
                let mixed = |(own, lower)| (1.0 - novel) * own + novel * lower;
                relative.iter().zip(lower).map(mixed).collect()
            }),
            Smoothing::StupidBackoff => usable_orders.fold(uniform, |lower, k| {
                let alpha = if has_floor(k) { options.alpha.unwrap_or(0.4) } else { 0.0 };
                let relative = self.relative(context(k)).unwrap_or(vec![0.0; symbols.len()]);
                let backed_off = |(own, lower)| if own > 0.0 { own } else { alpha * lower };
                relative.into_iter().zip(lower).map(backed_off).collect()
            }),
            other => unimplemented!("the reference lacks {other}"),
        };
        symbols.into_iter().zip(probabilities).collect()
    }

    fn keeps(&self, length: usize, count: u64) -> bool {
        count > *self.prune.get(length.wrapping_sub(1)).or(self.prune.last()).unwrap_or(&0)
    }

    fn find_followers(&mut self) {
        let mut predecessors = HashMap::<&[Symbol], u64>::new();
        for ngram in self.counts.keys() {
            *predecessors.entry(&ngram[1..]).or_default() += 1;
        }
        for (ngram, &raw) in self.counts.iter().filter(|(ngram, _)| ngram[..] != [Symbol::Start]) {
            // Only an n-gram of the top order, or one that opens a unit, has no predecessor.
            let adjusted = predecessors.get(&ngram[..]).copied().unwrap_or(raw);
            let (last, context) = ngram.split_last().expect("an n-gram has a symbol");
            let followers = self.followers.entry(context.to_vec()).or_default();
            followers.insert(last.clone(), Seen { raw, adjusted });
        }
    }

    /// Chen and Goodman's estimates, for the n-grams whose context has `length` symbols.
    fn estimate(&self, length: usize, adjusted: bool) -> [f64; 3] {
        let contexts = self.followers.iter().filter(|(context, _)| context.len() == length);
        let seen = contexts.flat_map(|(_, followers)| followers.values());
        let counts: Vec<u64> = seen.map(|seen| seen.count(adjusted)).collect();
        let [n1, n2, n3, n4] =
            [1, 2, 3, 4].map(|k| counts.iter().filter(|&&count| count == k).count() as f64);
        let y = n1 / (n1 + 2.0 * n2);
        let found = [1.0 - 2.0 * y * n2 / n1, 2.0 - 3.0 * y * n3 / n2, 3.0 - 4.0 * y * n4 / n3];
        if found.iter().all(|&discount| discount > 0.0) { found } else { [0.5, 1.0, 1.5] }
    }

    fn kept_counts(&self, context: &[Symbol]) -> Vec<u64> {
        let followers = self.followers.get(context);
        let count = |symbol| followers.and_then(|all| all.get(symbol)).map_or(0, |seen| seen.raw);
        let kept = |count| if self.keeps(context.len() + 1, count) { count } else { 0 };
        self.symbols().iter().map(count).map(kept).collect()
    }

    /// Relative counts after `context`; `None` if it is unseen.
    fn relative(&self, context: &[Symbol]) -> Option<Vec<f64>> {
        let counts = self.kept_counts(context);
        let total: u64 = counts.iter().sum();
        (total > 0).then(|| counts.iter().map(|&count| count as f64 / total as f64).collect())
    }

    /// One order of Kneser-Ney: discounted counts, and the rest of the mass shared as in `lower`.
    fn interpolate(&self, context: &[Symbol], adjusted: bool, lower: Vec<f64>) -> Vec<f64> {
        let Some(followers) = self.followers.get(context) else { return lower };
        let discounts = self.discounts[context.len()][usize::from(adjusted)];
        let total: u64 = followers.values().map(|seen| seen.count(adjusted)).sum();
        let own = |symbol| match followers.get(symbol) {
            Some(seen) if self.keeps(context.len() + 1, seen.raw) => {
                let count = seen.count(adjusted);
                (count as f64 - discounts[count.min(3) as usize - 1]) / total as f64
            }
            _ => 0.0,
        };
        let own: Vec<f64> = self.symbols().iter().map(own).collect();
        let rest = 1.0 - own.iter().sum::<f64>();
        own.iter().zip(lower).map(|(own, lower)| own + rest * lower).collect()
    }
}

impl Seen {
    fn count(&self, adjusted: bool) -> u64 {
        if adjusted { self.adjusted } else { self.raw }
    }
}
