//! The numbers that must not be mixed up: word ids, orders and node positions.

use std::fmt;
use std::str::FromStr;

/// A word or marker of one model.
///
/// The end marker is 0, and words follow by falling frequency, ties by bytes. After them come
/// [`Vocabulary::unknown`](crate::Vocabulary::unknown) and
/// [`Vocabulary::start`](crate::Vocabulary::start).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WordId(pub u32);

impl WordId {
    /// The end marker. Being 0, it is the first child of every context that it follows.
    pub const END: WordId = WordId(0);

    /// Sorts ids as ties are broken: by id, with the end marker last.
    #[inline]
    pub fn tie_rank(self) -> u32 {
        self.0.wrapping_sub(1)
    }
}

/// The position of an n-gram in its level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u64);

/// The continuations of one context: neighbours in the next level, sorted by word id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Children {
    /// Where they begin, or would begin.
    pub first: Node,
    /// How many there are.
    pub len: u32,
}

impl Children {
    /// The child at `position` among its siblings.
    #[inline(always)]
    pub fn at(self, position: u32) -> Node {
        Node(self.first.0.wrapping_add(u64::from(position)))
    }

    /// The position of `child` among its siblings.
    #[inline(always)]
    pub fn position(self, child: Node) -> u32 {
        child.0.wrapping_sub(self.first.0) as u32
    }

    /// One past the last child.
    #[inline(always)]
    pub fn end(self) -> Node {
        self.at(self.len)
    }

    /// Whether the context has no continuation.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Each child, in order.
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator {
        (0..self.len).map(move |position| self.at(position))
    }
}

/// The length of an n-gram: 1 to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Order(u8);

impl Order {
    /// The highest order that a model can have.
    pub const MAX: usize = 32;

    /// `None` outside 1 to 32.
    pub const fn new(order: usize) -> Option<Order> {
        if matches!(order, 1..=Self::MAX) { Some(Order(order as u8)) } else { None }
    }

    /// The order as a number.
    #[inline(always)]
    pub const fn get(self) -> usize {
        self.0 as usize
    }
}

const ORDER_RANGE: &str = "the order must be a whole number from 1 to 32";

impl TryFrom<u8> for Order {
    type Error = &'static str;

    fn try_from(order: u8) -> Result<Order, Self::Error> {
        Order::new(order.into()).ok_or(ORDER_RANGE)
    }
}

impl From<Order> for u8 {
    fn from(order: Order) -> u8 {
        order.0
    }
}

impl FromStr for Order {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Order, Self::Err> {
        text.trim().parse().ok().and_then(Order::new).ok_or(ORDER_RANGE)
    }
}

impl fmt::Display for Order {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
