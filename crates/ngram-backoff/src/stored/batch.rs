//! The back-off rule for a batch of tokens, one length of n-gram at a time. It gives the same bits as
//! [`step`](ngram_core::LanguageModel::step), and overlaps the cache misses of different tokens.

use arrayvec::ArrayVec;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Children, KeySearch, LANES, Lanes, Node, Selection};
use ngram_core::{Lexicon, Order, Score, WordId};

use super::StoredModel;

/// Working memory for scoring with a [`StoredModel`]. Keep one for each thread.
#[derive(Default)]
pub struct StoredScratch(Option<Box<Batch>>);

impl StoredScratch {
    pub(super) fn batch(&mut self) -> &mut Batch {
        self.0.get_or_insert_with(|| {
            Box::new(Batch {
                nodes: Vec::new(),
                matched: [0; _],
                keys: [0; _],
                log10: [0.0; _],
                backed_off: Vec::new(),
            })
        })
    }
}

pub(super) struct Batch {
    /// `nodes[n][i]` is the n-gram of `n + 1` tokens that ends with token `i`.
    nodes: Vec<[Node; LANES]>,
    /// The length of each token's longest n-gram so far. It is 0 for a start marker and past the
    /// batch's end, where no context applies.
    matched: [u8; LANES + 1],
    /// The position of that n-gram among its siblings, which is the key of the next longer one.
    keys: [u32; LANES],
    log10: [f32; LANES],
    /// For each length, the tokens whose n-gram is a context that the next token backs off from.
    backed_off: Vec<Selection>,
}

impl Batch {
    pub(super) fn score(&mut self, model: &StoredModel, ids: &[WordId], scores: &mut Vec<Score>) {
        let order = model.order.get();
        self.nodes.resize(order, [Node(0); LANES]);
        self.backed_off.clear();
        accelerated(
            #[inline(always)]
            || {
                let mut found = self.find_unigrams(model, ids);
                for length in 1..order {
                    if found.is_empty() {
                        break;
                    }
                    found = self.extend(model, length, &found);
                }
                self.finish(model, ids, scores);
            },
        );
    }

    #[inline(always)]
    fn find_unigrams(&mut self, model: &StoredModel, ids: &[WordId]) -> Selection {
        let mut found = Selection::EMPTY;
        for (index, &id) in ids.iter().enumerate() {
            let node = model.unigram(id);
            self.nodes[0][index] = node;
            self.keys[index] = node.0 as u32;
            self.matched[index] = u8::from(id != model.start());
            model.file().levels()[0].prefetch_counts(node);
            found.push_if(index, true);
        }
        self.matched[ids.len()] = 0;
        found
    }

    /// Takes the n-grams of `length` tokens that end with each of `contexts`, and looks for the next
    /// token after them. Returns the tokens that are found there.
    #[inline(always)]
    fn extend(&mut self, model: &StoredModel, length: usize, contexts: &Selection) -> Selection {
        let levels = model.file().levels();
        let mut candidates = Selection::EMPTY;
        for index in contexts.iter() {
            candidates.push_if(index, usize::from(self.matched[index + 1]) == length);
        }
        let mut entries = Lanes::new();
        let context_nodes = &self.nodes[length - 1];
        levels[length - 1]
            .entries(candidates.iter().map(|index| context_nodes[index]), &mut entries);

        let mut sought = Selection::EMPTY;
        let mut searches = [KeySearch { among: Children::default(), key: 0 }; LANES];
        for (index, entry) in candidates.iter().zip(&entries) {
            let among = entry.children();
            searches[sought.len() % LANES] =
                KeySearch { among, key: self.keys[(index + 1) % LANES] };
            sought.push_if(index + 1, !among.is_empty());
        }
        let searches = &mut searches[..sought.len()];
        let families: Lanes<Children> = searches.iter().map(|search| search.among).collect();
        levels[length].find_all(searches);

        let mut found = Selection::EMPTY;
        for ((index, search), family) in sought.iter().zip(&*searches).zip(&families) {
            let is_found = !search.among.is_empty();
            self.nodes[length][index] = search.among.first;
            self.keys[index] = family.position(search.among.first);
            self.matched[index] += u8::from(is_found);
            found.push_if(index, is_found);
        }
        let mut backed_off = Selection::EMPTY;
        for index in contexts.iter() {
            backed_off.push_if(index, (1..=length).contains(&self.matched[index + 1].into()));
        }
        for index in backed_off.iter() {
            model.shared.backoffs[length - 1].prefetch(self.nodes[length - 1][index]);
        }
        self.backed_off.push(backed_off);
        found
    }

    /// Reads the probabilities, and adds the back-off weights from the shortest context up.
    #[inline(always)]
    fn finish(&mut self, model: &StoredModel, ids: &[WordId], scores: &mut Vec<Score>) {
        let columns = &model.shared.probabilities;
        let level_of = |index: usize| usize::from(self.matched[index].saturating_sub(1));
        for index in 0..ids.len() {
            columns[level_of(index)].prefetch(self.nodes[level_of(index)][index]);
        }
        for index in 0..ids.len() {
            self.log10[index] = columns[level_of(index)].get(self.nodes[level_of(index)][index]);
        }
        for (level, backed_off) in self.backed_off.iter().enumerate() {
            for index in backed_off.iter() {
                self.log10[index + 1] += model.shared.backoffs[level].get(self.nodes[level][index]);
            }
        }
        scores.extend((0..ids.len()).map(|index| match self.matched[index] {
            0 => Score::START,
            _ if self.log10[index].is_nan() => self.score_blank(model, index),
            matched => Score::from_log10(self.log10[index], matched),
        }));
    }

    /// The score of a token whose longest n-gram is a blank.
    #[cold]
    fn score_blank(&self, model: &StoredModel, index: usize) -> Score {
        let ngrams_at = |index: usize, most: usize| -> ArrayVec<Node, { Order::MAX }> {
            let length = usize::from(self.matched[index].max(1)).min(most);
            self.nodes[..length].iter().map(|nodes| nodes[index]).collect()
        };
        let order = model.order.get();
        let contexts = index.checked_sub(1).map(|before| ngrams_at(before, order - 1));
        model.score(&contexts.unwrap_or_default(), &ngrams_at(index, order))
    }
}
