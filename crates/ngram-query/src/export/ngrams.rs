//! The n-grams of one length, as an iterator.

use std::ops::Range;

use ngram_core::raw::Node;
use ngram_core::{Model, Order, WordId};

use super::range::{Resolver, Words};
use super::ranges;
use crate::Error;

/// What [`ngrams`] returns.
pub struct Ngrams {
    model: Model,
    length: usize,
    words: Words,
    resolver: Resolver,
    ranges: Box<dyn Iterator<Item = Range<Node>> + Send + Sync>,
    /// The positions in the resolver's range that are still to come.
    unread: Range<usize>,
}

/// Each n-gram of `order` tokens with its count, in the order of their ids. Markers and the unknown
/// word are among the tokens: [`spelling`](crate::spelling) gives the text of any.
pub fn ngrams(model: &Model, order: Order) -> Result<Ngrams, Error> {
    let length = model.order_or_own(Some(order))?.get();
    Ok(Ngrams {
        model: model.clone(),
        length,
        words: Words::new(model, length),
        resolver: Resolver::default(),
        ranges: Box::new(ranges(model, length)),
        unread: 0..0,
    })
}

impl Iterator for Ngrams {
    type Item = Result<(Vec<WordId>, u64), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.unread.is_empty() {
            let range = self.ranges.next()?;
            let resolved =
                self.resolver.resolve(&self.model, &self.words, self.length, range, None);
            if let Err(error) = resolved.and_then(|()| Ok(self.model.check()?)) {
                self.ranges = Box::new(std::iter::empty());
                return Some(Err(error));
            }
            self.unread = 0..self.resolver.generations[self.length - 1].members.len();
        }
        let mut position = self.unread.next()?;
        let generations = &self.resolver.generations;
        let count = generations[self.length - 1].members[position].count;
        let mut ids = vec![WordId::END; self.length];
        for (id, generation) in ids.iter_mut().zip(generations).rev() {
            *id = generation.words[position];
            position = generation.parents.get(position).map_or(0, |&parent| parent as usize);
        }
        Some(Ok((ids, count)))
    }
}
