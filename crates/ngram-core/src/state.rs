//! Following a text through a model of counts, one token at a time.

use std::fmt;
use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;

use crate::raw::{Context, Node};
use crate::{Model, ModelFile, Order, WordId};

/// Where a text stands in a model of counts: the nodes of its last token, its last two, and so on,
/// while the model has a continuation for them. It is 256 bytes, and does not allocate.
#[derive(Clone)]
pub struct State {
    /// `nodes[n]` is the last `n + 1` tokens. Only the first `len` mean anything.
    nodes: [Node; Order::MAX - 1],
    len: u8,
    history: u8,
    longest_context: u8,
    /// False if states that differ only in `history` score alike, and so are to be equal.
    pub(crate) history_matters: bool,
}

impl State {
    /// No history at all. Contexts will be shorter than `order`, and than the model's.
    pub fn empty(model: &Model, order: Order) -> State {
        let longest_context = order.min(model.order()).get() as u8 - 1;
        State { nodes: [Node(0); _], len: 0, history: 0, longest_context, history_matters: true }
    }

    /// The start of a unit.
    pub fn start(model: &Model, order: Order) -> State {
        Suffixes::start(model, order).state()
    }

    /// The length of the full context: the tokens so far, start marker included, up to the order
    /// less 1. The model may not have it.
    #[inline]
    pub fn history(&self) -> usize {
        self.history.into()
    }

    /// The length of the longest context that the model has a continuation for.
    #[inline]
    pub fn context_length(&self) -> usize {
        self.len.into()
    }

    /// Appends `word` to the text, and returns the length and node of the longest n-gram that
    /// ends with it.
    pub fn advance(&mut self, model: &Model, word: WordId) -> Option<(usize, Node)> {
        let mut suffixes = self.suffixes(model);
        let longest = suffixes.advance(model, word);
        *self = State { history_matters: self.history_matters, ..suffixes.state() };
        longest
    }

    /// Appends a token, after which `contexts` are the suffixes that have a continuation.
    #[inline(always)]
    pub(crate) fn move_to(&mut self, contexts: &[Node]) {
        self.nodes.iter_mut().zip(contexts).for_each(|(place, &node)| *place = node);
        self.len = contexts.len() as u8;
        self.history = self.longest_context.min(self.history + 1);
    }

    /// The same place, with the children of each context read from `model`.
    #[inline(always)]
    pub fn suffixes(&self, model: &Model) -> Suffixes {
        let mut contexts = ArrayVec::new();
        contexts.push(model.root());
        for (&node, length) in self.nodes().iter().zip(1..) {
            contexts.push(model.context(length, node));
        }
        Suffixes { contexts, history: self.history(), longest_context: self.longest_context.into() }
    }

    #[inline(always)]
    fn nodes(&self) -> &[Node] {
        &self.nodes[..self.len.into()]
    }

    #[inline(always)]
    fn compared_history(&self) -> u8 {
        if self.history_matters { self.history } else { self.len }
    }
}

impl PartialEq for State {
    fn eq(&self, other: &State) -> bool {
        self.nodes() == other.nodes()
            && self.compared_history() == other.compared_history()
            && self.longest_context == other.longest_context
    }
}

impl Eq for State {}

impl Hash for State {
    /// The longest context decides the shorter ones, which are its suffixes.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let node = self.nodes().last().map_or(0, |node| node.0);
        hasher
            .write_u64(node << 16 | u64::from(self.len) << 8 | u64::from(self.compared_history()));
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("State");
        fields.field("nodes", &self.nodes()).field("history", &self.history).finish()
    }
}

/// A [`State`] ready for searching: the suffixes of a text that the model has, each with its
/// children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suffixes {
    /// `contexts[n]` is the last `n` tokens. Invariant: the root is there, and each has children.
    contexts: ArrayVec<Context, { Order::MAX }>,
    history: usize,
    longest_context: usize,
}

impl Suffixes {
    /// As [`State::empty`].
    pub fn empty(model: &Model, order: Order) -> Suffixes {
        State::empty(model, order).suffixes(model)
    }

    /// As [`State::start`].
    pub fn start(model: &Model, order: Order) -> Suffixes {
        let mut suffixes = Suffixes::empty(model, order);
        suffixes.advance(model, model.vocabulary().start());
        suffixes
    }

    /// A text known only by `contexts`, which are as [`Suffixes::contexts`] gives them. Contexts
    /// will have at most `longest_context` tokens.
    pub fn of_contexts(contexts: &[Context], longest_context: usize) -> Suffixes {
        let history = contexts.len() - 1;
        Suffixes { contexts: contexts.iter().copied().collect(), history, longest_context }
    }

    /// The suffixes that have a continuation, by length, from the empty one.
    #[inline]
    pub fn contexts(&self) -> &[Context] {
        &self.contexts
    }

    /// As [`State::history`].
    #[inline]
    pub fn history(&self) -> usize {
        self.history
    }

    /// The n-grams that `word` makes with each context, from the unigram up, while the model has
    /// them. A search for each.
    #[inline(always)]
    pub fn ngrams<'a>(&'a self, model: &'a Model, word: WordId) -> impl Iterator<Item = Node> + 'a {
        model.ngrams_after(&self.contexts, word)
    }

    /// The word that ends `child`, a continuation of the context of `length` tokens. No search.
    #[inline(always)]
    pub fn word_of(&self, model: &Model, length: usize, child: Node) -> WordId {
        model.last_word(&self.contexts, length, child)
    }

    /// As [`State::advance`].
    pub fn advance(&mut self, model: &Model, word: WordId) -> Option<(usize, Node)> {
        let ngrams = self.all_ngrams(model, word);
        self.advance_by(model, &ngrams);
        ngrams.last().map(|&node| (ngrams.len(), node))
    }

    /// The same place, without the children.
    #[inline(always)]
    pub fn state(&self) -> State {
        let mut nodes = [Node(0); _];
        for (node, context) in nodes.iter_mut().zip(&self.contexts[1..]) {
            *node = context.node;
        }
        State {
            nodes,
            len: self.contexts.len() as u8 - 1,
            history: self.history as u8,
            longest_context: self.longest_context as u8,
            history_matters: true,
        }
    }

    /// [`Suffixes::ngrams`], collected.
    #[inline(always)]
    pub fn all_ngrams(&self, model: &Model, word: WordId) -> ArrayVec<Node, { Order::MAX }> {
        let mut ngrams = ArrayVec::new();
        for node in self.ngrams(model, word) {
            ngrams.push(node);
        }
        ngrams
    }

    /// Appends the word that makes `ngrams` with the contexts.
    #[inline(always)]
    pub fn advance_by(&mut self, model: &Model, ngrams: &[Node]) {
        self.history = self.longest_context.min(self.history + 1);
        self.contexts.truncate(1);
        for (&node, length) in ngrams.iter().zip(1..=self.longest_context) {
            let context = model.context(length, node);
            if context.children.is_empty() {
                break;
            }
            self.contexts.push(context);
        }
    }
}

/// For callers that keep the contexts of [`Suffixes`] in their own memory.
impl ModelFile {
    /// As [`Suffixes::ngrams`].
    #[inline(always)]
    pub fn ngrams_after<'a>(
        &'a self,
        contexts: &'a [Context],
        word: WordId,
    ) -> impl Iterator<Item = Node> + 'a {
        let mut longer = contexts.windows(2).zip(&self.levels()[1..]);
        std::iter::successors(
            self.unigram(word),
            #[inline(always)]
            move |&suffix| {
                let (contexts, level) = longer.next()?;
                level.find(contexts[1].children, contexts[0].children.position(suffix))
            },
        )
    }
}
