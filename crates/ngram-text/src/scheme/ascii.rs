//! The fast path: tokens of ordinary ASCII, found 64 bytes at a time with bit masks. Bit `i` of a
//! mask stands for byte `i` of the block, so `mask << 1` marks the bytes after those of `mask`.
//!
//! Invariant: these are the tokens that `Scanner::next_token` would find. Anything doubtful is left
//! to it.

use super::Span;
use crate::block::{BLOCK, Block, below};
use crate::class::is_space;
use crate::{Token, TokenSink};

/// A block of a span. Bytes past the span's end count as white space.
pub(super) struct SpanBlock {
    block: Block,
    within_span: u64,
}

impl SpanBlock {
    /// The bytes that pass `test`, which must not branch.
    #[inline(always)]
    pub fn mask(&self, test: impl Fn(u8) -> bool) -> u64 {
        self.block.mask(test) & self.within_span
    }

    #[inline(always)]
    pub fn visible(&self) -> u64 {
        !self.block.mask(is_space) & self.within_span
    }

    #[inline(always)]
    pub fn non_ascii(&self) -> u64 {
        self.mask(|byte| !byte.is_ascii())
    }

    /// The bytes that are the same in `other`.
    #[inline(always)]
    pub fn equals(&self, other: &Block) -> u64 {
        self.block.equals(other)
    }
}

/// Where the tokens of a block lie.
pub(super) struct TokenMasks {
    /// The first byte of each token.
    pub firsts: u64,
    /// The last byte of each token.
    pub lasts: u64,
    /// The bytes that are beyond the fast path.
    pub doubtful: u64,
}

impl TokenMasks {
    /// Each run of `bytes` is a token.
    #[inline(always)]
    pub fn runs(bytes: u64, doubtful: u64) -> TokenMasks {
        TokenMasks { firsts: bytes & !(bytes << 1), lasts: bytes & !(bytes >> 1), doubtful }
    }

    /// The tokens of both, which must not overlap.
    #[inline(always)]
    pub fn and(self, other: TokenMasks) -> TokenMasks {
        TokenMasks {
            firsts: self.firsts | other.firsts,
            lasts: self.lasts | other.lasts,
            doubtful: self.doubtful | other.doubtful,
        }
    }
}

#[inline(always)]
pub(super) fn is_alphanumeric(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)
}

/// Sends the tokens of `span` from `at` up to the first doubtful one, and returns where to go on.
/// `masks` is given each block and its place in the text.
#[inline(always)]
pub(super) fn send_tokens(
    span: &Span<'_>,
    mut at: usize,
    sink: &mut impl TokenSink,
    masks: impl Fn(&SpanBlock, usize) -> TokenMasks,
) -> usize {
    let text = span.text;
    let span_end = span.range.end;
    loop {
        let left = span_end - at;
        let block = SpanBlock { block: Block::at(text, at), within_span: below(left) };
        let TokenMasks { mut firsts, lasts, doubtful } = masks(&block, at);
        // What follows the last byte of a full block is unknown.
        let edge = u64::from(left >= BLOCK) << (BLOCK - 1);
        let stop = (doubtful | edge).trailing_zeros() as usize;
        let mut ends = (lasts << 1) & below(stop);
        while ends != 0 {
            let start = at + firsts.trailing_zeros() as usize;
            let end = at + ends.trailing_zeros() as usize;
            sink.token(Token::within(text, start..end));
            firsts &= firsts.wrapping_sub(1);
            ends &= ends - 1;
        }
        if stop == BLOCK {
            return span_end;
        }
        let done = stop.min(firsts.trailing_zeros() as usize);
        at += done;
        if doubtful & !edge != 0 || done == 0 {
            return at;
        }
    }
}
