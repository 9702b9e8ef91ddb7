//! Following a text through a model, one token at a time.

use crate::raw::{Context, Node};
use crate::{Model, Order, WordId};

/// The suffixes of a text that the model has, as contexts for the next token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// `contexts[n]` is the last `n` tokens. Invariant: the root is there, and each has children.
    contexts: Vec<Context>,
    history: usize,
    longest: usize,
}

impl State {
    /// No history at all. Contexts will be shorter than `order`, and than the model's.
    pub fn empty(model: &Model, order: Order) -> State {
        let longest = order.min(model.order()).get() - 1;
        State { contexts: vec![model.root()], history: 0, longest }
    }

    /// The start of a unit.
    pub fn start(model: &Model, order: Order) -> State {
        let mut state = State::empty(model, order);
        state.advance(model, model.vocabulary().start());
        state
    }

    /// A text known only by `contexts`, which are as [`State::contexts`] gives them. Contexts will
    /// have at most `longest` tokens.
    pub fn of_suffixes(contexts: &[Context], longest: usize) -> State {
        State { contexts: contexts.to_vec(), history: contexts.len() - 1, longest }
    }

    /// The suffixes that have a continuation, by length, from the empty one.
    #[inline]
    pub fn contexts(&self) -> &[Context] {
        &self.contexts
    }

    /// The length of the full context: the tokens so far, start marker included, up to the order
    /// less 1. The model may not have it.
    #[inline]
    pub fn history(&self) -> usize {
        self.history
    }

    /// The n-grams that `word` makes with each context, from the unigram up, while the model has
    /// them. A search for each.
    pub fn ngrams<'a>(&'a self, model: &'a Model, word: WordId) -> impl Iterator<Item = Node> + 'a {
        model.ngrams_after(&self.contexts, word)
    }

    /// The word that ends `child`, a continuation of the context of `length` tokens. No search.
    #[inline(always)]
    pub fn word_of(&self, model: &Model, length: usize, child: Node) -> WordId {
        model.word_after(&self.contexts, length, child)
    }

    /// Appends `word` to the text, and returns the length and node of the longest n-gram that
    /// ends with it.
    pub fn advance(&mut self, model: &Model, word: WordId) -> Option<(usize, Node)> {
        let mut nodes = [Node(0); Order::MAX];
        let found =
            nodes.iter_mut().zip(self.ngrams(model, word)).map(|(to, node)| *to = node).count();
        self.history = self.longest.min(self.history + 1);
        self.contexts.truncate(1);
        let contexts =
            (1..=found.min(self.longest)).map(|length| model.context(length, nodes[length - 1]));
        self.contexts.extend(contexts.take_while(|context| !context.children.is_empty()));
        found.checked_sub(1).map(|last| (found, nodes[last]))
    }
}

/// For callers that keep the contexts of a [`State`] in their own memory.
impl Model {
    /// As [`State::ngrams`].
    #[inline(always)]
    pub fn ngrams_after<'a>(
        &'a self,
        contexts: &'a [Context],
        word: WordId,
    ) -> impl Iterator<Item = Node> + 'a {
        let mut longer = contexts.windows(2).zip(&self.levels()[1..]);
        std::iter::successors(self.unigram(word), move |&suffix| {
            let (contexts, level) = longer.next()?;
            level.find(contexts[1].children, contexts[0].children.position(suffix))
        })
    }

    /// As [`State::word_of`].
    #[inline(always)]
    pub fn word_after(&self, contexts: &[Context], length: usize, mut child: Node) -> WordId {
        for length in (1..=length).rev() {
            child = contexts[length - 1]
                .children
                .at(self.levels()[length].key(contexts[length].children, child));
        }
        WordId(child.0 as u32)
    }
}
