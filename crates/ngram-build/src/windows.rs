//! Stage 3. In: provisional ids in the order of the text. Out: a row for each token and marker,
//! holding it and the tokens before it, sent to its own range in no particular order.

use ngram_core::raw::cpu::{accelerated, prefetch};
use ngram_core::raw::parallel::ordered;

use crate::error::Result;
use crate::ingest::END;
use crate::pipeline::Counting;
use crate::rows::{ENDS_UNIT, Layout, for_width, head, masked};
use crate::shuffle::Outbox;
use crate::store::Reader;

/// The size of a [`Combiner`], in 64-bit words.
const COMBINER_WORDS: usize = 1 << 18;
/// Where combining does not pay, it is tried again after this many pieces.
const RETRY_PIECES: u32 = 64;

pub(crate) fn send_windows<'a>(
    counting: &Counting<'a>,
    mut ids: Reader<'a, u32>,
    finals: &[u32],
    outboxes: &mut [Outbox<'a>],
) -> Result<()> {
    let order = counting.settings.order.get();
    // Each piece opens with the ids before it. End markers stand in for those before the first.
    let mut history = vec![END; order];
    let pieces = std::iter::from_fn(|| match ids.read(usize::MAX) {
        Ok([]) => None,
        Ok(ids) => {
            let piece = [&history, ids].concat();
            history.copy_from_slice(&piece[ids.len()..]);
            Some(Ok(piece))
        }
        Err(error) => Some(Err(error)),
    });
    let width = counting.layout.width(order);
    let mut workers: Vec<_> =
        outboxes.iter_mut().map(|outbox| (outbox, Combiner::default())).collect();
    ordered(
        pieces,
        &mut workers,
        usize::MAX,
        |(outbox, combiner), piece| {
            counting.observer.check()?;
            let mut piece = piece?;
            // In a loop of their own, the waits for rare words overlap.
            for id in &mut piece {
                *id = finals[*id as usize];
                prefetch(counting.plan.range_of.as_ptr().wrapping_add(*id as usize));
            }
            for_width!(width, send_piece(counting, &piece, combiner, outbox))
        },
        |()| Ok(()),
    )?;
    workers
        .into_iter()
        .try_for_each(|(outbox, combiner)| for_width!(width, drain(counting, combiner, outbox)))
}

/// Adds up the weights of equal rows that come close together. On characters, or on repetitive
/// text, that spares the passes most of their rows.
#[derive(Default)]
struct Combiner {
    rows: Vec<u64>,
    /// The pieces to let through before trying again.
    pause: u32,
    /// Rises with each piece in which few rows were combined, and falls with the others.
    failures: u32,
}

fn send_piece<const W: usize>(
    counting: &Counting<'_>,
    piece: &[u32],
    combiner: &mut Combiner,
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let (layout, range_of) = (counting.layout, &*counting.plan.range_of);
    if combiner.pause > 0 {
        combiner.pause -= 1;
        return for_each_row::<W>(
            counting,
            piece,
            #[inline(always)]
            |row| send(layout, range_of, row, outbox),
        );
    }
    combiner.rows.resize(COMBINER_WORDS.min(counting.rows as usize * W), 0);
    let slots = combiner.rows.as_chunks_mut::<W>().0;
    let (one, full) = (head(0, 1), head(0, layout.max_weight()));
    let mut combined = 0;
    for_each_row::<W>(
        counting,
        piece,
        #[inline(always)]
        |row| {
            let hash = row.iter().fold(0, |hash: u64, word| {
                (hash ^ word ^ word >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            });
            let slot = &mut slots[(((hash >> 32) * slots.len() as u64) >> 32) as usize];
            let (mut held, weight) = (*slot, slot[0] & full);
            held[0] ^= weight ^ one;
            if held == row && weight != full {
                slot[0] += one;
                combined += 1;
                return Ok(());
            }
            let old = std::mem::replace(slot, row);
            if weight == 0 { Ok(()) } else { send(layout, range_of, old, outbox) }
        },
    )?;
    combiner.failures = if combined * 3 < piece.len() { combiner.failures + 1 } else { 0 };
    if combiner.failures > 4 {
        combiner.pause = RETRY_PIECES;
    }
    Ok(())
}

fn drain<const W: usize>(
    counting: &Counting<'_>,
    combiner: Combiner,
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let rows = combiner.rows.as_chunks::<W>().0.iter();
    rows.filter(|row| counting.layout.weight(row) > 0)
        .try_for_each(|&row| send(counting.layout, &counting.plan.range_of, row, outbox))
}

#[inline(always)]
fn send<const W: usize>(
    layout: Layout,
    range_of: &[u16],
    row: [u64; W],
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let word = layout.first(&row);
    let before = layout.with_head(layout.head(&row), layout.rest(row));
    outbox.send((range_of[word as usize], word), before)
}

/// Passes `take` a row of weight 1 for each final id of `piece` after its history, and for the start
/// marker of each unit that ends there.
#[inline(always)]
fn for_each_row<const W: usize>(
    counting: &Counting<'_>,
    piece: &[u32],
    mut take: impl FnMut([u64; W]) -> Result<()>,
) -> Result<()> {
    let (layout, order) = (counting.layout, counting.settings.order.get());
    let (mask, start) = (layout.mask::<W>(order), layout.prepend(counting.plan.start(), [0; W]));
    let row =
        |window: [u64; W], flags: u64| layout.with_head(head(flags, 1), masked(window, &mask));
    accelerated(
        #[inline(always)]
        || {
            let mut window = start;
            for &id in &piece[..order] {
                window = if id == END { start } else { layout.prepend(id, window) };
            }
            for &id in &piece[order..] {
                window = layout.prepend(id, window);
                if id == END {
                    take(row(window, ENDS_UNIT))?;
                    window = start;
                }
                take(row(window, 0))?;
            }
            Ok(())
        },
    )
}
