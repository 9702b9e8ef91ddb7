//! A back-off model as the textbook has it, in a map from n-grams to their two logarithms.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use rand::seq::SliceRandom;

pub type Ngram = Vec<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub order: usize,
    pub ngrams: BTreeMap<Ngram, (f32, f32)>,
}

pub fn ngram(text: &str) -> Ngram {
    text.split(' ').map(String::from).collect()
}

/// The tokens of each line of `text`, between its markers.
pub fn units(text: &str) -> Vec<Ngram> {
    text.lines().map(|line| ngram(&format!("<s> {line} </s>"))).collect()
}

impl Reference {
    /// Interpolated absolute discounting of the lines of `text`. Each distribution sums to 1.
    pub fn train(text: &str, order: usize) -> Reference {
        const DISCOUNT: f64 = 0.7;
        let mut model = Reference { order, ngrams: BTreeMap::new() };
        model.ngrams.insert(ngram("<s>"), (-99.0, 0.0));
        let units = units(text);
        for length in 1..=order {
            let mut families = BTreeMap::<&[String], BTreeMap<&String, f64>>::new();
            for window in units.iter().flat_map(|unit| unit.windows(length)) {
                let (word, context) = window.split_last().unwrap();
                if word != "<s>" {
                    *families.entry(context).or_default().entry(word).or_default() += 1.0;
                }
            }
            for (context, counts) in families {
                let total: f64 = counts.values().sum();
                let backoff = DISCOUNT * counts.len() as f64 / total;
                let floor = 1.0 / (counts.len() + 1) as f64;
                for (word, count) in counts {
                    let lower =
                        if length == 1 { floor } else { model.probability(&context[1..], word) };
                    let probability = (count - DISCOUNT) / total + backoff * lower;
                    model.ngrams.insert(
                        [context, std::slice::from_ref(word)].concat(),
                        (probability.log10() as f32, 0.0),
                    );
                }
                match model.ngrams.get_mut(context) {
                    Some(values) => values.1 = backoff.log10() as f32,
                    None => drop(
                        model
                            .ngrams
                            .insert(ngram("<unk>"), ((backoff * floor).log10() as f32, 0.0)),
                    ),
                }
            }
        }
        model
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.ngrams.contains_key(&ngram(word))
    }

    /// The log probability of `word`, and the length of the n-gram that it comes from.
    pub fn score(&self, history: &[String], word: &str) -> (f64, usize) {
        let known = |word: &str| if self.has_word(word) { word.to_owned() } else { "<unk>".into() };
        let history = &history[history.len().saturating_sub(self.order - 1)..];
        let words: Ngram = history.iter().map(|word| known(word)).chain([known(word)]).collect();
        let mut backoffs = 0.0;
        for first in 0..words.len() {
            if let Some(&(log10, _)) = self.ngrams.get(&words[first..]) {
                return (backoffs + f64::from(log10), words.len() - first);
            }
            backoffs += self
                .ngrams
                .get(&words[first..words.len() - 1])
                .map_or(0.0, |values| values.1.into());
        }
        (backoffs - 100.0, 1)
    }

    pub fn probability(&self, history: &[String], word: &str) -> f64 {
        10f64.powf(self.score(history, word).0)
    }

    /// The model as an ARPA file, with each order's lines shuffled by `seed`.
    pub fn arpa(&self, seed: u64) -> String {
        let mut random = crate::support::random(seed);
        let mut text = String::from("\\data\\\n");
        let level =
            |length: usize| self.ngrams.iter().filter(move |(words, _)| words.len() == length);
        for length in 1..=self.order {
            writeln!(text, "ngram {length}={}", level(length).count()).unwrap();
        }
        for length in 1..=self.order {
            writeln!(text, "\n\\{length}-grams:").unwrap();
            let mut rows: Vec<_> = level(length).collect();
            rows.shuffle(&mut random);
            for (words, &(log10, backoff)) in rows {
                let backoff = if backoff == 0.0 { String::new() } else { format!("\t{backoff}") };
                writeln!(text, "{log10}\t{}{backoff}", words.join(" ")).unwrap();
            }
        }
        text + "\n\\end\\\n"
    }
}
