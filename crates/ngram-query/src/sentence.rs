//! Scoring strings, with the calls of the `kenlm` Python module.

use ngram_core::text::{END_MARKER, START_MARKER, Tokenizer, TypedMarkers, Unit};
use ngram_core::{LanguageModel, Lexicon, Score, Scorer, WordId};
use serde::Serialize;

use crate::likelihood::{Adder, Sums, sum_texts};
use crate::phrase::{UnitSink, push_words, tokenizer_for};
use crate::{AsPhrase, Error, Markers, Phrase, Run};

/// One token of a string, as kenlm's `full_scores` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FullScore {
    /// The logarithm of its probability.
    pub log10_probability: f64,
    /// The length of the longest n-gram of the model that ends with it; at least 1.
    pub ngram_length: usize,
    /// Whether the model lacks it.
    pub is_unknown: bool,
}

/// Working memory for scoring strings, with a cache of up to 8 MiB. Keep one for each thread: once
/// its buffers have grown, a call allocates nothing. `S` is the model's
/// [`Scratch`](LanguageModel::Scratch).
///
/// If the model's unit is the sentence, a string is cut into sentences, and [`Markers`] says
/// whether the first opens with a marker and the last closes with one. For any other model a string
/// is one unit, and a typed `<s>` or `</s>` is scored like a word, as in kenlm.
///
/// The calls cannot fail. [`Lexicon::check`] tells afterwards whether the model was sound.
///
/// ```no_run
/// use ngram_core::{Estimator, Model, Smoothing};
/// use ngram_query::{Markers, SentenceScorer};
///
/// let model = Model::open("models/sample.ngm")?;
/// let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
/// let mut scorer = SentenceScorer::default();
/// let sentences = ["The river rose.", "Rose river the."];
/// let scores = sentences.map(|sentence| scorer.score(&estimator, sentence, Markers::BOTH));
/// model.check()?;
/// println!("{scores:?}");
/// # Ok::<(), ngram_core::Error>(())
/// ```
#[derive(Default)]
pub struct SentenceScorer<S = Scorer> {
    tokenizer: Option<Tokenizer>,
    ids: Vec<WordId>,
    /// The start markers that are scored like words: the position of each in `ids`, and its score.
    typed_starts: Vec<(usize, Score)>,
    scratch: S,
    full_scores: Vec<FullScore>,
}

impl<S: Default + Send> SentenceScorer<S> {
    /// The base-10 logarithm of the probability of `sentence`.
    pub fn score(
        &mut self,
        model: &impl LanguageModel<Scratch = S>,
        sentence: &(impl AsPhrase + ?Sized),
        markers: Markers,
    ) -> f64 {
        self.sums(model, sentence.as_phrase(), markers).log10_probability()
    }

    /// The perplexity of `sentence` with both markers. NaN if the scores are not probabilities.
    pub fn perplexity(
        &mut self,
        model: &impl LanguageModel<Scratch = S>,
        sentence: &(impl AsPhrase + ?Sized),
    ) -> f64 {
        self.sums(model, sentence.as_phrase(), Markers::BOTH).evaluation(model).perplexity
    }

    /// A score for each token of `sentence`, and for each end marker.
    pub fn full_scores<'a>(
        &'a mut self,
        model: &impl LanguageModel<Scratch = S>,
        sentence: &(impl AsPhrase + ?Sized),
        markers: Markers,
    ) -> std::iter::Copied<std::slice::Iter<'a, FullScore>> {
        self.clear();
        self.append(model, sentence.as_phrase(), markers);
        self.full_scores.clear();
        let mut typed_starts = self.typed_starts.iter().peekable();
        let mut position = 0;
        model.score_each(&mut self.scratch, &self.ids, |id, score| {
            let score = match id == model.start() {
                true => typed_starts.next_if(|typed| typed.0 == position).map(|typed| typed.1),
                false => Some(score),
            };
            self.full_scores.extend(score.map(|score| FullScore {
                log10_probability: score.log10(),
                ngram_length: score.matched.max(1).into(),
                is_unknown: id == model.unknown(),
            }));
            position += 1;
        });
        self.full_scores.iter().copied()
    }

    fn clear(&mut self) {
        self.ids.clear();
        self.typed_starts.clear();
    }

    fn sums(
        &mut self,
        model: &impl LanguageModel<Scratch = S>,
        sentence: Phrase<'_>,
        markers: Markers,
    ) -> Sums {
        self.clear();
        self.append(model, sentence, markers);
        let mut adder = Adder::new(model);
        model.score_each(&mut self.scratch, &self.ids, |id, score| adder.add(id, score));
        let mut sums = adder.take();
        for &(_, score) in &self.typed_starts {
            sums += Sums::of_known(score);
        }
        sums
    }

    fn score_group(
        &mut self,
        model: &impl LanguageModel<Scratch = S>,
        group: &[impl AsPhrase],
        markers: Markers,
    ) -> Vec<f64> {
        // Only a start marker keeps a sentence from being the history of the next.
        if !markers.start {
            return group.iter().map(|sentence| self.score(model, sentence, markers)).collect();
        }
        self.clear();
        let mut ends = Vec::with_capacity(group.len());
        for sentence in group {
            self.append(model, sentence.as_phrase(), markers);
            ends.push(self.ids.len());
        }
        let mut sums = sum_texts(model, &mut self.scratch, &self.ids, &ends);
        for &(position, score) in &self.typed_starts {
            sums[ends.partition_point(|&end| end <= position)] += Sums::of_known(score);
        }
        sums.iter().map(Sums::log10_probability).collect()
    }

    fn append(&mut self, model: &impl LanguageModel, sentence: Phrase<'_>, markers: Markers) {
        let rules = model.text_rules();
        if let (Phrase::Text(text), Unit::Sentence) = (sentence, rules.unit) {
            return self.append_sentences(model, text, markers);
        }
        self.ids.extend(markers.start.then_some(model.start()));
        match sentence {
            // Searching each word is slower, and few texts have a marker.
            Phrase::Text(text)
                if text.contains('<') && TypedMarkers::of(rules, START_MARKER).start =>
            {
                let mut unread = 0;
                for word in text.split_ascii_whitespace().filter(|word| is_marker(word)) {
                    let at = word.as_ptr().addr() - text.as_ptr().addr();
                    self.append_words(model, Phrase::Text(&text[unread..at]));
                    self.append_marker(model, word);
                    unread = at + word.len();
                }
                self.append_words(model, Phrase::Text(&text[unread..]));
            }
            Phrase::Text(_) => self.append_words(model, sentence),
            Phrase::Tokens(tokens) => {
                for run in tokens.chunk_by(|a, b| !is_marker(a) && !is_marker(b)) {
                    match run {
                        [marker] if is_marker(marker) => self.append_marker(model, marker),
                        words => self.append_words(model, Phrase::Tokens(words)),
                    }
                }
            }
        }
        self.ids.extend(markers.end.then_some(WordId::END));
    }

    fn append_sentences(&mut self, model: &impl Lexicon, text: &str, markers: Markers) {
        let first = self.ids.len();
        let mut sink = UnitSink::new(model, model.lookup(|_| ()), &mut self.ids);
        sink.push_row(|sink| tokenizer_for(model, &mut self.tokenizer).row(text, sink));
        sink.flush();
        let markers = markers.or(TypedMarkers::of(model.text_rules(), text).into());
        if !markers.end {
            sink.ids.pop();
        }
        if !markers.start {
            sink.ids.remove(first);
        }
    }

    fn append_words(&mut self, model: &impl Lexicon, words: Phrase<'_>) {
        let tokenizer = tokenizer_for(model, &mut self.tokenizer);
        push_words(words, tokenizer, model.lookup(|_| ()), &mut self.ids);
    }

    fn append_marker(&mut self, model: &impl LanguageModel, marker: &str) {
        let id = model.id_or_marker(marker);
        if id == model.start() {
            let context = &self.ids[self.ids.len().saturating_sub(model.order().get() - 1)..];
            let score = model.score_of_start(&model.state_after(context));
            self.typed_starts.push((self.ids.len(), score));
        }
        self.ids.push(id);
    }
}

fn is_marker(word: &str) -> bool {
    matches!(word, START_MARKER | END_MARKER)
}

/// [`SentenceScorer::score`] of each of `sentences`, on all threads.
pub fn score_sentences<M: LanguageModel>(
    model: &M,
    sentences: &[impl AsPhrase + Sync],
    markers: Markers,
    run: Run<'_>,
) -> Result<Vec<f64>, Error> {
    const GROUP_BYTES: usize = 32 << 10;
    let mut group_bytes = 0;
    let groups: Vec<_> = sentences
        .split_inclusive(|sentence| {
            if group_bytes >= GROUP_BYTES {
                group_bytes = 0;
            }
            group_bytes += match sentence.as_phrase() {
                Phrase::Text(text) => text.len() + 1,
                Phrase::Tokens(tokens) => 6 * tokens.len() + 1,
            };
            group_bytes >= GROUP_BYTES
        })
        .collect();
    let mut all = Vec::with_capacity(sentences.len());
    run.in_order(
        groups.into_iter(),
        |scorer: &mut SentenceScorer<M::Scratch>, group| {
            Ok(scorer.score_group(model, group, markers))
        },
        |scores| {
            all.extend(scores);
            Ok(())
        },
    )?;
    model.check()?;
    Ok(all)
}
