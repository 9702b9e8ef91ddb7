//! Reading all bigrams or trigrams by decoding their level in order, on several threads.
//!
//! A collocation's score says little of the next one's, so a [`walk`](super::walk::walk) could pass
//! over few of them. On a large model, this takes the PMI of trigrams from 2.9 s to 1 s on one
//! thread.

use std::ops::Range;

use ngram_core::raw::{CountKind, LevelView, Node};
use ngram_core::{Model, WordId};

use crate::{Error, Run};

/// A thread takes first words that were seen about this often together.
const TOKENS_PER_JOB: u64 = 1 << 16;

/// The first level, decoded.
pub(super) struct Unigrams {
    /// By id.
    counts: Vec<u64>,
    /// Where the bigrams of each id begin, and where the last ones end.
    first_bigrams: Vec<Node>,
}

impl Unigrams {
    pub(super) fn of(model: &Model) -> Unigrams {
        let mut counts = Vec::new();
        let mut first_bigrams = vec![Node(0)];
        let mut bigrams = 0;
        let mut decoder = model.decode(1, Node(0)..model.root().children.end(), CountKind::Raw);
        while let Some(nodes) = decoder.next_nodes() {
            counts.extend(nodes.counts);
            first_bigrams.extend(nodes.child_counts.iter().map(|&children| {
                bigrams += u64::from(children);
                Node(bigrams)
            }));
        }
        Unigrams { counts, first_bigrams }
    }

    /// How many ids have a count.
    pub(super) fn len(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    pub(super) fn count(&self, id: WordId) -> f64 {
        self.counts.get(id.0 as usize).map_or(1.0, |&count| count as f64)
    }

    #[inline(always)]
    fn first_bigram(&self, id: WordId) -> Node {
        self.first_bigrams.get(id.0 as usize).copied().unwrap_or(Node(u64::MAX))
    }

    /// Divides the bigrams of the first `words` words into jobs.
    fn jobs(&self, words: usize) -> Vec<Range<Node>> {
        let mut jobs = Vec::new();
        let mut start = Node(0);
        let mut tokens = 0u64;
        for (id, &count) in self.counts.iter().enumerate().take(words + 1).skip(1) {
            tokens = tokens.saturating_add(count);
            if tokens >= TOKENS_PER_JOB || id == words {
                jobs.push(start..self.first_bigrams[id + 1]);
                start = self.first_bigrams[id + 1];
                tokens = 0;
            }
        }
        jobs
    }
}

/// A bigram's last word and its count, or `u32::MAX` for a count that is no less.
type Bigram = [u32; 2];

/// A bigram or trigram. Any token but the first may be the end marker or the unknown word.
#[derive(Clone, Copy)]
pub(super) struct Ngram<const N: usize> {
    pub(super) ids: [WordId; N],
    pub(super) count: u64,
    /// Its nodes without its last token and without its first.
    pub(super) prefix: Node,
    pub(super) suffix: Node,
}

/// The n-grams of `N` tokens, 2 or 3, whose first word was seen often enough.
pub(super) struct Scan<'a, const N: usize> {
    model: &'a Model,
    unigrams: &'a Unigrams,
    /// For trigrams, whose keys lead to any of them: the second level, by node.
    bigrams: Vec<Bigram>,
    /// Ranges of nodes, in order. The n-grams of one first word are in one job.
    pub(super) jobs: Vec<Range<Node>>,
}

impl<'a, const N: usize> Scan<'a, N> {
    /// Leaves out the first words seen less than `min_count` times: no n-gram is more frequent.
    pub(super) fn new(
        model: &'a Model,
        unigrams: &'a Unigrams,
        min_count: u64,
        run: Run<'_>,
    ) -> Result<Self, Error> {
        let words = unigrams.counts.iter().skip(1).take(model.vocabulary().words() as usize);
        let mut jobs = unigrams.jobs(words.take_while(|&&count| count >= min_count).count());
        let mut bigrams = Vec::new();
        if N == 3 {
            bigrams = decode_bigrams(model, run)?;
            let mut reached = Node(0);
            for job in &mut jobs {
                // Even in a damaged model, no node is then read twice.
                *job = reached..reached.max(model.levels()[1].children(job.end).first);
                reached = job.end;
            }
        }
        Ok(Scan { model, unigrams, bigrams, jobs })
    }

    /// Passes `visit` the n-grams of `job` that were seen `min_count` times, in the order of their ids.
    #[inline(always)]
    pub(super) fn read(&self, job: Range<Node>, min_count: u64, mut visit: impl FnMut(Ngram<N>)) {
        let Unigrams { first_bigrams, .. } = self.unigrams;
        let mut first_word = WordId::END;
        let mut next_word_at = Node(0);
        let mut decoder = self.model.decode(N, job, CountKind::Raw);
        while let Some(nodes) = decoder.next_nodes() {
            for ((&prefix, &key), &count) in nodes.parents.iter().zip(nodes.keys).zip(nodes.counts)
            {
                if count < min_count {
                    continue;
                }
                let mut ids = [WordId(prefix.0 as u32); N];
                let mut suffix = Node(key.into());
                ids[1] = WordId(key);
                if N == 3 {
                    if prefix >= next_word_at {
                        let later = first_bigrams.partition_point(|&first| first <= prefix);
                        first_word = WordId(later as u32 - 1);
                        next_word_at = self.unigrams.first_bigram(WordId(later as u32));
                    }
                    ids[0] = first_word;
                    ids[1] = self.last_word(prefix);
                    suffix = Node(self.unigrams.first_bigram(ids[1]).0.wrapping_add(key.into()));
                    ids[N - 1] = self.last_word(suffix);
                }
                visit(Ngram { ids, count, prefix, suffix });
            }
        }
    }

    #[inline(always)]
    fn last_word(&self, bigram: Node) -> WordId {
        self.bigrams.get(bigram.0 as usize).map_or(WordId::END, |&[word, _]| WordId(word))
    }
}

impl Scan<'_, 3> {
    #[inline(always)]
    pub(super) fn bigram_count(&self, bigram: Node) -> f64 {
        match self.bigrams.get(bigram.0 as usize) {
            Some(&[_, count]) if count < u32::MAX => count.into(),
            _ => self.model.raw_count(2, bigram) as f64,
        }
    }
}

fn decode_bigrams(model: &Model, run: Run<'_>) -> Result<Vec<Bigram>, Error> {
    const NODES_PER_JOB: usize = 1 << 15;
    let mut bigrams = vec![Bigram::default(); model.levels()[1].len() as usize];
    let decode = |(): &mut (), (job, bigrams): (usize, &mut [Bigram])| {
        let start = (job * NODES_PER_JOB) as u64;
        let range = Node(start)..Node(start + bigrams.len() as u64);
        let mut decoder = model.decode(2, range, CountKind::Raw);
        while let Some(nodes) = decoder.next_nodes() {
            let slots = &mut bigrams[(nodes.first.0 - start) as usize..];
            for (slot, (&word, &count)) in slots.iter_mut().zip(nodes.keys.iter().zip(nodes.counts))
            {
                *slot = [word, count.try_into().unwrap_or(u32::MAX)];
            }
        }
        Ok(())
    };
    run.in_order(bigrams.chunks_mut(NODES_PER_JOB).enumerate(), decode, |()| Ok(()))?;
    Ok(bigrams)
}
