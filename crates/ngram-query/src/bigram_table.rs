//! The textbook's table of bigrams.

use ngram_core::text::{Token, TokenSink, UNKNOWN_WORD};
use ngram_core::{LanguageModel, Lexicon, Model, WordId};
use serde::Serialize;

use crate::count::{check_length, count_ids, dropped_word_bound};
use crate::next::probability_of;
use crate::{AsPhrase, Count, Error, Markers, Phrase, spelling};

/// The most words in a table, which has their square of cells.
const MAX_WORDS: usize = 1000;

/// A row for each word, with a cell for each word that might follow it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BigramTable {
    /// The tokens that head the rows, and the columns.
    pub words: Vec<String>,
    /// How often the column's word followed the row's, if the model has counts. A cell is `None` if
    /// its bigram may have been dropped.
    pub counts: Option<Vec<Vec<Option<u64>>>>,
    /// The probability of the column's word after the row's.
    pub probabilities: Vec<Vec<f64>>,
    /// The most that a cell of `None` can be, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_up_to: Option<u64>,
}

/// The table of the tokens of `words`, among which `<s>` and `</s>` may be. For the textbook's
/// probabilities, pass an estimator of order 2.
pub fn bigram_table(
    model: &impl LanguageModel,
    words: &[impl AsPhrase],
) -> Result<BigramTable, Error> {
    let mut headings = Headings { model, words: Vec::new(), ids: Vec::new() };
    for word in words {
        headings.push(word.as_phrase())?;
    }
    let Headings { words, ids, .. } = headings;
    if words.len() > MAX_WORDS {
        let given = words.len();
        return Err(Error::Usage(format!("a table has at most {MAX_WORDS} words, not {given}")));
    }
    let row_of = |&first: &WordId| {
        let state = model.state_after(&[first]);
        let is_end = first == WordId::END;
        ids.iter().map(|&id| if is_end { 0.0 } else { probability_of(model, &state, id) }).collect()
    };
    let probabilities = ids.iter().map(row_of).collect();
    let mut table = BigramTable { words, counts: None, probabilities, dropped_up_to: None };
    if let Some(estimator) = model.estimator() {
        check_length(estimator.model(), 2, Markers::NONE)?;
        table.fill_counts(estimator.model(), &ids);
    }
    model.check()?;
    Ok(table)
}

impl BigramTable {
    fn fill_counts(&mut self, model: &Model, ids: &[WordId]) {
        let lacks = |at: usize| ids[at] == model.unknown() && self.words[at] != UNKNOWN_WORD;
        let mut counts = vec![Vec::new(); ids.len()];
        for (row, cells) in counts.iter_mut().enumerate() {
            for column in 0..ids.len() {
                let mut count = count_ids(model, &[ids[row], ids[column]]);
                if lacks(row) || lacks(column) {
                    count = Count::up_to(count.most().min(dropped_word_bound(model)));
                }
                if let Count::AtMost(most) = count {
                    self.dropped_up_to = self.dropped_up_to.max(Some(most));
                }
                cells.push(count.exact());
            }
        }
        self.counts = Some(counts);
    }
}

struct Headings<'m, M> {
    model: &'m M,
    words: Vec<String>,
    ids: Vec<WordId>,
}

impl<M: Lexicon> Headings<'_, M> {
    fn push(&mut self, phrase: Phrase<'_>) -> Result<(), Error> {
        let first = self.ids.len();
        let typed = phrase.send(&mut self.model.tokenizer(), self);
        if typed.start {
            self.insert_marker(first, self.model.start());
        }
        if typed.end {
            self.insert_marker(self.ids.len(), WordId::END);
        }
        if self.ids.len() == first {
            return Err(Error::EmptyPhrase { tokenizer: self.model.text_rules().tokenizer_name() });
        }
        Ok(())
    }

    fn insert_marker(&mut self, at: usize, marker: WordId) {
        self.words.insert(at, spelling(self.model, marker).into());
        self.ids.insert(at, marker);
    }
}

impl<M: Lexicon> TokenSink for Headings<'_, M> {
    fn token(&mut self, token: Token<'_>) {
        self.words.push(token.as_str().into());
        self.ids.push(match token.unshortened() {
            Some(_) => self.model.id_of_token(token),
            None => self.model.id_or_marker(token.as_str()),
        });
    }

    fn end_unit(&mut self) {}
}
