//! Finds the pieces that a text starts with.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
struct Node {
    number: u32,
    /// The piece that ends here.
    id: Option<u32>,
}

/// The edges of all nodes are in one hash table, by parent and character. The root is number 0.
#[derive(Default)]
pub(super) struct Trie {
    edges: FxHashMap<(u32, char), Node>,
}

impl Trie {
    pub fn insert(&mut self, piece: &str, id: u32) {
        let mut parent = 0;
        for (at, c) in piece.char_indices() {
            let number = self.edges.len() as u32 + 1;
            let node = self.edges.entry((parent, c)).or_insert(Node { number, id: None });
            if at + c.len_utf8() == piece.len() {
                node.id = Some(id);
            }
            parent = node.number;
        }
    }

    /// The length and id of each piece that `text` starts with, shortest first.
    #[inline]
    pub fn prefixes(&self, text: &str) -> impl Iterator<Item = (usize, u32)> {
        let mut parent = 0;
        let path = text.char_indices().map_while(move |(at, c)| {
            let node = self.edges.get(&(parent, c))?;
            parent = node.number;
            Some((at + c.len_utf8(), node.id))
        });
        path.filter_map(|(length, id)| Some((length, id?)))
    }

    #[inline]
    pub fn get(&self, piece: &str) -> Option<u32> {
        self.prefixes(piece).find(|&(length, _)| length == piece.len()).map(|(_, id)| id)
    }

    pub fn has_piece_starting_with(&self, c: char) -> bool {
        self.edges.contains_key(&(0, c))
    }
}
