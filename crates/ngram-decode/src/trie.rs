//! A prefix tree of words, a byte to an edge, which follows a word while it is being written.

use std::ops::Range;

use ngram_core::WordId;

use crate::Error;

/// A prefix of some word of a [`Trie`], or [`Prefix::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Prefix(u32);

impl Prefix {
    /// Text that begins no word. Its node has no children, so it needs no case of its own.
    pub(crate) const NONE: Prefix = Prefix(0);
    pub(crate) const EMPTY: Prefix = Prefix(1);
}

/// What a trie knows of a prefix.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// The highest weight of the words that begin with it; negative infinity if there are none.
    pub(crate) best_weight: f32,
    /// The word that it spells, if [`Node::is_word`].
    pub(crate) word: WordId,
    pub(crate) is_word: bool,
    /// Whether it is a word, and that word's weight is above negative infinity.
    pub(crate) is_weighted_word: bool,
    last_byte: u8,
    /// UTF-8 has fewer than 256 different bytes.
    child_count: u8,
    first_child: u32,
}

impl Node {
    fn new(last_byte: u8) -> Node {
        Node {
            best_weight: f32::NEG_INFINITY,
            word: WordId::END,
            is_word: false,
            is_weighted_word: false,
            last_byte,
            child_count: 0,
            first_child: 0,
        }
    }

    #[inline]
    fn children(&self) -> Range<usize> {
        self.first_child as usize..self.first_child as usize + usize::from(self.child_count)
    }
}

/// Invariant: a node's children are neighbours, and come after it.
pub(crate) struct Trie {
    nodes: Vec<Node>,
}

impl Trie {
    #[inline]
    pub(crate) fn node(&self, prefix: Prefix) -> &Node {
        &self.nodes[prefix.0 as usize]
    }

    #[inline]
    pub(crate) fn extend(&self, prefix: Prefix, byte: u8) -> Prefix {
        let node = self.node(prefix);
        let position = self.nodes[node.children()].iter().position(|child| child.last_byte == byte);
        position.map_or(Prefix::NONE, |position| Prefix(node.first_child + position as u32))
    }
}

#[derive(Default)]
pub(crate) struct TrieBuilder {
    text: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    /// The word's first bytes, padded with zeros. They settle most comparisons without the text.
    head: [u8; 8],
    start: u32,
    len: u32,
    word: WordId,
    weight: f32,
}

impl Entry {
    fn bytes<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..][..self.len as usize]
    }

    fn byte(&self, depth: usize, text: &[u8]) -> u8 {
        self.head.get(depth).copied().unwrap_or_else(|| self.bytes(text)[depth])
    }
}

impl TrieBuilder {
    /// Adds a word. Of words that are spelled alike, the one with the highest weight stays.
    pub(crate) fn push(&mut self, spelling: &str, word: WordId, weight: f32) {
        let mut head = [0; 8];
        head.iter_mut().zip(spelling.bytes()).for_each(|(place, byte)| *place = byte);
        let start = self.text.len() as u32;
        self.entries.push(Entry { head, start, len: spelling.len() as u32, word, weight });
        self.text.extend_from_slice(spelling.as_bytes());
    }

    pub(crate) fn build(self) -> Result<Trie, Error> {
        let TrieBuilder { text, mut entries } = self;
        // There is at most a node for each byte, beside the first two.
        u32::try_from(text.len() + 2).map_err(|_| Error::TooMany("bytes in the words"))?;
        entries.sort_unstable_by_key(|entry| u64::from_be_bytes(entry.head));
        for alike in entries.chunk_by_mut(|a, b| a.head == b.head) {
            alike.sort_unstable_by_key(|entry| (entry.bytes(&text), entry.word));
        }

        let mut nodes = vec![Node::new(0); 2];
        // Each node still to be filled in, with its depth and the words that begin with it.
        let mut pending = vec![(Prefix::EMPTY.0 as usize, 0, &entries[..])];
        while let Some((index, depth, mut words)) = pending.pop() {
            let first_child = nodes.len();
            let node = &mut nodes[index];
            while let [entry, longer @ ..] = words
                && entry.len as usize == depth
            {
                if !node.is_word || entry.weight > node.best_weight {
                    node.word = entry.word;
                    node.best_weight = entry.weight;
                }
                node.is_word = true;
                words = longer;
            }
            node.is_weighted_word = node.best_weight > f32::NEG_INFINITY;
            node.first_child = first_child as u32;
            for alike in words.chunk_by(|a, b| a.byte(depth, &text) == b.byte(depth, &text)) {
                pending.push((nodes.len(), depth + 1, alike));
                nodes.push(Node::new(alike[0].byte(depth, &text)));
            }
            nodes[index].child_count = (nodes.len() - first_child) as u8;
        }
        for index in (0..nodes.len()).rev() {
            let weights = nodes[nodes[index].children()].iter().map(|child| child.best_weight);
            nodes[index].best_weight = weights.fold(nodes[index].best_weight, f32::max);
        }
        Ok(Trie { nodes })
    }
}
