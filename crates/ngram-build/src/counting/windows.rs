//! In: provisional ids in the order of the text. Out: a row for each token and marker, sent to that
//! token's range in no particular order. A *window* is a token and the order - 1 tokens before it.

use std::hint::select_unpredictable;

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::{accelerated, prefetch};
use ngram_core::raw::parallel::ordered;

use super::Counting;
use super::rows::{END_MARKER, ENDS_UNIT, RowLayout, head, masked, with_limbs};
use super::shuffle::{Address, Outbox};
use crate::error::Result;
use crate::store::StreamReader;

/// The size of a [`Combiner`]'s table, in limbs.
const COMBINER_LIMBS: usize = 1 << 18;
/// The windows that a [`Combiner`] evicts are sent this many at a time.
const EVICTED_BATCH: usize = 256;
/// Combining stops after more pieces in a row than this in which it saved few rows.
const MAX_UNPROFITABLE_PIECES: u32 = 4;
/// It is tried again after this many pieces, since the kind of text may change.
const PAUSED_PIECES: u32 = 64;

/// Sends the rows of a text, on a thread for each of `outboxes`. Returns how many were combined.
pub(crate) fn send_text_rows<'a>(
    counting: &Counting<'a>,
    mut text: StreamReader<'a, u32>,
    final_ids: &[u32],
    outboxes: &mut [Outbox<'a>],
) -> Result<u64> {
    // A piece is a page of the text, after the `order` ids that came before it. End markers stand in
    // for those before the first page.
    let mut history = vec![END_MARKER; counting.order()];
    let pieces = std::iter::from_fn(|| match text.read_page() {
        Ok([]) => None,
        Ok(page) => {
            let piece = [&history, page].concat();
            history.copy_from_slice(&piece[page.len()..]);
            Some(Ok(piece))
        }
        Err(error) => Some(Err(error)),
    });
    let limbs = counting.layout.limbs(counting.order());
    let mut workers: Vec<_> =
        outboxes.iter_mut().map(|outbox| (outbox, Combiner::default())).collect();
    ordered(
        pieces,
        &mut workers,
        usize::MAX,
        |(outbox, combiner), piece| {
            counting.observer.check()?;
            let mut piece = piece?;
            // In a loop of their own, the cache misses of rare words overlap.
            for id in &mut piece {
                *id = final_ids[*id as usize];
                prefetch(counting.partition.range_of_word.as_ptr().wrapping_add(*id as usize));
            }
            with_limbs!(limbs, send_piece(counting, &piece, combiner, outbox))
        },
        |()| Ok(()),
    )?;
    let combined_rows = workers.iter().map(|(_, combiner)| combiner.combined_rows).sum();
    let used: Vec<_> = workers
        .into_iter()
        .filter_map(|(outbox, combiner)| Some((outbox, combiner.slots?)))
        .collect();
    let mut threads = vec![(); used.len()];
    ordered(
        used.into_iter(),
        &mut threads,
        usize::MAX,
        |(), (outbox, slots)| with_limbs!(limbs, flush_slots(counting, &slots, outbox)),
        |()| Ok(()),
    )?;
    Ok(combined_rows)
}

/// A direct-mapped cache of windows, which adds up the weights of equal ones that come close
/// together. On characters, or on repetitive text, that spares the passes most of their rows.
#[derive(Default)]
struct Combiner {
    /// A slot is a window, or has the weight 0. They are made for the first piece.
    slots: Option<Buffer<u64>>,
    /// The pieces still to send without combining.
    paused_pieces: u32,
    /// The latest pieces, in a row, in which under a third of the windows were combined.
    unprofitable_pieces: u32,
    combined_rows: u64,
}

fn send_piece<const W: usize>(
    counting: &Counting<'_>,
    piece: &[u32],
    combiner: &mut Combiner,
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let layout = counting.layout;
    let range_of_word = &*counting.partition.range_of_word;
    if combiner.paused_pieces > 0 {
        combiner.paused_pieces -= 1;
        return for_each_window::<W>(
            counting,
            piece,
            #[inline(always)]
            |window| send_window(layout, range_of_word, window, outbox),
        );
    }
    let slots = match &mut combiner.slots {
        Some(slots) => slots,
        None => {
            let limbs = COMBINER_LIMBS.min(counting.partition.rows as usize * W);
            combiner.slots.insert(Buffer::resident(limbs)?)
        }
    };
    let slots = slots.as_chunks_mut::<W>().0;
    let mut evicted = [[0; W]; EVICTED_BATCH];
    let mut evictions = 0;
    let weight_of_one = head(0, 1);
    let weight_mask = head(0, layout.max_weight());
    let mut combined = 0;
    for_each_window::<W>(
        counting,
        piece,
        #[inline(always)]
        |window| {
            let hash = window.iter().fold(0, |hash: u64, limb| {
                (hash ^ limb ^ limb >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            });
            let slot = &mut slots[(((hash >> 32) * slots.len() as u64) >> 32) as usize];
            let slot_weight = slot[0] & weight_mask;
            // Give a copy the weight 1, as `window` has, so that the two compare whole.
            let mut cached = *slot;
            cached[0] ^= slot_weight ^ weight_of_one;
            // No branch depends on the slot: a hit cannot be predicted, and each wrong guess would
            // wait for the slot's cache miss.
            let difference = cached.iter().zip(window).fold(0, |bits, (a, b)| bits | (a ^ b));
            let is_hit = (difference == 0) & (slot_weight != weight_mask);
            evicted[evictions] = std::mem::replace(slot, window);
            slot[0] += select_unpredictable(is_hit, slot_weight, 0);
            combined += usize::from(is_hit);
            evictions += usize::from(!is_hit & (slot_weight != 0));
            if evictions == EVICTED_BATCH {
                evictions = 0;
                send_windows(counting, &evicted, outbox)?;
            }
            Ok(())
        },
    )?;
    send_windows(counting, &evicted[..evictions], outbox)?;
    combiner.combined_rows += combined as u64;
    let is_profitable = combined * 3 >= piece.len();
    combiner.unprofitable_pieces = if is_profitable { 0 } else { combiner.unprofitable_pieces + 1 };
    if combiner.unprofitable_pieces > MAX_UNPROFITABLE_PIECES {
        combiner.paused_pieces = PAUSED_PIECES;
    }
    Ok(())
}

/// Sends the windows that are left in a [`Combiner`]'s `slots`.
fn flush_slots<const W: usize>(
    counting: &Counting<'_>,
    slots: &[u64],
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    send_windows::<W>(counting, slots.as_chunks().0, outbox)
}

/// Sends those of `windows` that have a weight.
#[inline(never)]
fn send_windows<const W: usize>(
    counting: &Counting<'_>,
    windows: &[[u64; W]],
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let layout = counting.layout;
    let range_of_word = &*counting.partition.range_of_word;
    accelerated(
        #[inline(always)]
        || {
            for &window in windows {
                if layout.weight(&window) > 0 {
                    send_window(layout, range_of_word, window, outbox)?;
                }
            }
            Ok(())
        },
    )
}

/// The window's first field, its token, becomes the address, and the rest is the unigram's row.
#[inline(always)]
fn send_window<const W: usize>(
    layout: RowLayout,
    range_of_word: &[u16],
    window: [u64; W],
    outbox: &mut Outbox<'_>,
) -> Result<()> {
    let word = layout.first_field(&window);
    let row = layout.with_head(layout.head(&window), layout.without_first_field(window));
    outbox.send(Address { range: range_of_word[word as usize], word }, row)
}

/// Passes `visit` a window of weight 1 for each final id of `piece` after its history: that id, then
/// those before it. Each end marker is also followed by the window of a start marker, so that there
/// is one of those for each unit.
#[inline(always)]
fn for_each_window<const W: usize>(
    counting: &Counting<'_>,
    piece: &[u32],
    mut visit: impl FnMut([u64; W]) -> Result<()>,
) -> Result<()> {
    let layout = counting.layout;
    let (history, ids) = piece.split_at(counting.order());
    let mask = layout.fields_mask::<W>(counting.order());
    let unit_start = layout.prepend_field(counting.partition.start_marker(), [0; W]);
    let window =
        |recent: [u64; W], flags: u64| layout.with_head(head(flags, 1), masked(recent, &mask));
    accelerated(
        #[inline(always)]
        || {
            let mut recent = unit_start;
            for &id in history {
                let extended = layout.prepend_field(id, recent);
                recent = if id == END_MARKER { unit_start } else { extended };
            }
            for &id in ids {
                recent = layout.prepend_field(id, recent);
                if id == END_MARKER {
                    visit(window(recent, ENDS_UNIT))?;
                    recent = unit_start;
                }
                visit(window(recent, 0))?;
            }
            Ok(())
        },
    )
}
