//! Where a sample starts.

use ngram_core::WordId;
use ngram_core::raw::Suffixes;
use ngram_core::text::Joiner;

use crate::plan::Plan;

/// With fewer documents than this, their beginnings are too few to open samples with.
const VARIED_DOCUMENTS: u64 = 100;

/// A prompt, read once for all its samples.
pub(crate) struct Opening<'a> {
    pub(crate) prompt: &'a str,
    /// The tokens of its open unit.
    pub(crate) words: Vec<WordId>,
    pub(crate) state: Suffixes,
    pub(crate) joiner: Joiner,
}

impl<'a> Opening<'a> {
    pub(crate) fn new(plan: &Plan<'_>, prompt: &'a str) -> Opening<'a> {
        let model = plan.model;
        let words: Vec<WordId> = match prompt {
            "" => Vec::new(),
            _ => {
                let tokens = model.tokenizer().open_unit(prompt);
                tokens.iter().map(|token| model.vocabulary().id(token)).collect()
            }
        };
        let has_marker =
            !plan.is_document_model() || (words.is_empty() && model.units() >= VARIED_DOCUMENTS);
        let begin = if has_marker { Suffixes::start } else { Suffixes::empty };
        let mut state = begin(model, plan.span);
        for &word in &words[words.len().saturating_sub(plan.span.get())..] {
            state.advance(model, word);
        }
        let joiner = Joiner::after(&model.settings().text, prompt);
        Opening { prompt, words, state, joiner }
    }
}
