//! The text of an export: its headings and rows.

use std::ops::Range;

use ngram_core::raw::Node;
use ngram_core::raw::cpu::accelerated;
use ngram_core::text::digits::{push_count, push_fixed};
use ngram_core::{Estimator, Lexicon, Order, Score, WordId};

use super::generation::{Generation, Member};
use super::range::{Resolver, Words, push_blends};
use super::spelling::Spellings;
use super::{Export, Table};
use crate::Error;

/// The text of all but the last word, and that word.
type Phrase<'a> = (&'a [u8], WordId);

pub(super) const ARPA_CLOSING: &str = "\n\\end\\\n";

pub(super) fn arpa_opening(ngrams: &[u64]) -> String {
    let counts = (1..).zip(ngrams);
    counts.fold("\\data\\\n".into(), |text, (k, count)| format!("{text}ngram {k}={count}\n"))
}

pub(super) fn arpa_heading(length: usize) -> String {
    format!("\n\\{length}-grams:\n")
}

/// A line of an ARPA file, or its JSON. `push_number` writes each of the two logarithms.
#[inline(always)]
pub(super) fn push_arpa_row<N>(
    (log10_probability, log10_backoff): (N, Option<N>),
    (prefix, word): Phrase<'_>,
    spellings: &Spellings,
    json: bool,
    push_number: impl Fn(N, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    push_either(json, out, "", r#"{"log10_probability":"#);
    push_number(log10_probability, out);
    push_either(json, out, "\t", r#","phrase":""#);
    out.extend_from_slice(prefix);
    spellings.push(word, out);
    push_either(json, out, "", "\"");
    if let Some(log10_backoff) = log10_backoff {
        push_either(json, out, "\t", r#","log10_backoff":"#);
        push_number(log10_backoff, out);
    }
    push_either(json, out, "\n", "}\n");
}

#[inline(always)]
fn push_either(is_json: bool, out: &mut Vec<u8>, plain: &str, json: &str) {
    if is_json {
        out.extend_from_slice(json.as_bytes());
    } else {
        out.extend_from_slice(plain.as_bytes());
    }
}

/// What all threads share to write rows.
pub(super) struct Rows<'a> {
    estimator: &'a Estimator<'a>,
    what: Export,
    spellings: Spellings,
    words: Words,
}

impl<'a> Rows<'a> {
    pub(super) fn new(estimator: &'a Estimator<'a>, what: Export, spellings: Spellings) -> Self {
        let mut words = Words::new(estimator.model(), estimator.order().get());
        if what.table == Table::Arpa {
            words.add_probabilities(estimator);
        }
        Rows { estimator, what, spellings, words }
    }

    fn has_headings(&self) -> bool {
        self.what.table == Table::Arpa && !self.what.json
    }

    pub(super) fn opening(&self) -> String {
        if !self.has_headings() {
            return String::new();
        }
        let mut ngrams = self.estimator.model().ngrams();
        // The model's own figure leaves out the unknown word, and words that the corpus lacks.
        ngrams[0] += 1 + u64::from(self.estimator.extra_words());
        arpa_opening(&ngrams[..self.estimator.order().get()])
    }

    /// What comes before the rows of the level's nodes.
    pub(super) fn heading(&self, length: usize) -> Vec<u8> {
        let mut out = Vec::new();
        if self.has_headings() {
            out.extend(arpa_heading(length).bytes());
        }
        let model = self.estimator.model();
        let unknown = model.vocabulary().unknown();
        if self.what.table == Table::Arpa && length == 1 && model.unigram(unknown).is_none() {
            self.unseen_row(unknown, &mut out);
        }
        out
    }

    /// The rows of the words of a fixed vocabulary that the corpus lacks.
    pub(super) fn of_unseen_words(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let start = self.estimator.start().0;
        for id in (start + 1..=start + self.estimator.extra_words()).map(WordId) {
            self.unseen_row(id, &mut out);
        }
        out
    }

    fn unseen_row(&self, id: WordId, out: &mut Vec<u8>) {
        let backoff = (self.estimator.order().get() > 1).then_some(0.0);
        match self.what.table {
            Table::Arpa => {
                self.arpa_row(log10(self.words.probability(id)), (&[], id), backoff, out)
            }
            Table::Vocabulary => self.count_row((&[], id), 0, out),
            Table::Counts => {}
        }
    }

    pub(super) fn closing(&self) -> &'static str {
        if self.has_headings() { ARPA_CLOSING } else { "" }
    }

    /// The rows of a range of the n-grams of `length` tokens.
    pub(super) fn of_range(
        &self,
        resolver: &mut Resolver,
        length: usize,
        range: Range<Node>,
    ) -> Result<Vec<u8>, Error> {
        let model = self.estimator.model();
        let mut out =
            Vec::with_capacity((range.end.0 - range.start.0) as usize * (32 + 8 * length));
        let estimator = (self.what.table == Table::Arpa).then_some(self.estimator);
        resolver.resolve(model, &self.words, length, range, estimator)?;
        let Some((own, ancestors)) = resolver.generations.split_last() else { return Ok(out) };
        accelerated(
            #[inline(always)]
            || {
                for generation in &resolver.generations {
                    generation.words.iter().for_each(|&word| self.spellings.prefetch(word));
                }
                let backoffs = self.logarithms(length, &own.members, &mut resolver.probabilities);
                let mut prefix = Prefix::default();
                for (at, (member, &word)) in own.members.iter().zip(&own.words).enumerate() {
                    if length > 1 {
                        prefix.move_to(ancestors, own.parents[at], &self.spellings);
                    }
                    let phrase = (&prefix.text[..], word);
                    if self.what.table == Table::Arpa {
                        let backoff = backoffs.get(at).copied();
                        self.arpa_row(resolver.probabilities[at], phrase, backoff, &mut out);
                    } else if self.what.table == Table::Counts || model.vocabulary().is_word(word) {
                        self.count_row(phrase, member.count, &mut out);
                    }
                }
            },
        );
        Ok(out)
    }

    /// For ARPA, replaces `probabilities` by their logarithms, and returns those of the back-off
    /// weights of `members`, if the level has any.
    #[inline(always)]
    fn logarithms(&self, length: usize, members: &[Member], probabilities: &mut [f64]) -> Vec<f64> {
        let mut backoffs = Vec::new();
        if self.what.table != Table::Arpa {
            return backoffs;
        }
        if length < self.estimator.order().get() {
            let mut blends = Vec::with_capacity(members.len());
            push_blends(self.estimator, length, members, &mut blends);
            backoffs.extend(blends.iter().map(|blend| blend.backoff));
        }
        for values in [probabilities, &mut backoffs] {
            values.iter_mut().for_each(|value| *value = log10(*value));
        }
        backoffs
    }

    #[inline(always)]
    fn arpa_row(
        &self,
        log10_probability: f64,
        phrase: Phrase<'_>,
        log10_backoff: Option<f64>,
        out: &mut Vec<u8>,
    ) {
        let numbers = (log10_probability, log10_backoff);
        push_arpa_row(numbers, phrase, &self.spellings, self.what.json, push_log10, out);
    }

    #[inline(always)]
    fn count_row(&self, phrase: Phrase<'_>, count: u64, out: &mut Vec<u8>) {
        let is_vocabulary = self.what.table == Table::Vocabulary;
        self.push(out, "", if is_vocabulary { r#"{"word":""# } else { r#"{"phrase":""# });
        self.push_phrase(phrase, out);
        self.push(out, "\t", r#"","count":"#);
        push_count(count, out);
        self.push(out, "\n", "}\n");
    }

    #[inline(always)]
    fn push_phrase(&self, (prefix, word): Phrase<'_>, out: &mut Vec<u8>) {
        out.extend_from_slice(prefix);
        self.spellings.push(word, out);
    }

    #[inline(always)]
    fn push(&self, out: &mut Vec<u8>, plain: &str, json: &str) {
        push_either(self.what.json, out, plain, json);
    }
}

/// All but the last word of the current row. Neighbours share most of it.
#[derive(Default)]
pub(super) struct Prefix {
    pub(super) text: Vec<u8>,
    /// For each word, its position in its generation and where its text ends.
    words: [(Option<u32>, usize); Order::MAX],
}

impl Prefix {
    #[inline(always)]
    pub(super) fn move_to(
        &mut self,
        ancestors: &[Generation],
        mut position: u32,
        spellings: &Spellings,
    ) {
        let mut kept = ancestors.len();
        while kept > 0 && self.words[kept - 1].0 != Some(position) {
            kept -= 1;
            self.words[kept].0 = Some(position);
            position = ancestors[kept].parents.get(position as usize).copied().unwrap_or(0);
        }
        self.text.truncate(kept.checked_sub(1).map_or(0, |last| self.words[last].1));
        for (generation, (position, end)) in ancestors.iter().zip(&mut self.words).skip(kept) {
            spellings.push(generation.words[position.unwrap_or(0) as usize], &mut self.text);
            self.text.push(b' ');
            *end = self.text.len();
        }
    }
}

#[inline(always)]
fn log10(probability: f64) -> f64 {
    Score::from_probability(probability, 0).log10()
}

/// Appends the logarithm of a probability to seven decimal places, which is all that the 32-bit
/// floats of ARPA readers keep.
#[inline(always)]
fn push_log10(log10: f64, out: &mut Vec<u8>) {
    if log10 <= -0.5e-7 { push_fixed::<7>(log10.max(-99.0), out) } else { out.push(b'0') }
}
