//! Working on a batch in lock step, so that its waits for memory overlap. A *lane* is one item's place
//! in the batch.

/// The most nodes that the batch calls take at once.
pub const LANES: usize = 256;

/// A value for each node of a batch, on the stack.
pub type Lanes<T> = arrayvec::ArrayVec<T, LANES>;

/// Does `while is_open(item) { step(lane, item) }` for each of up to [`LANES`] `items`, but in
/// rounds: one step for every item that is still open, and so on. How many steps an item needs
/// cannot be predicted, and this way no branch depends on it.
#[inline(always)]
pub fn in_rounds<T>(
    items: &mut [T],
    is_open: impl Fn(&mut T) -> bool,
    step: impl Fn(usize, &mut T),
) {
    let mut open = [0u8; LANES];
    let mut len = 0;
    for (lane, item) in items.iter_mut().enumerate() {
        open[len % LANES] = lane as u8;
        len += usize::from(is_open(item));
    }
    while len > 0 {
        for at in 0..std::mem::take(&mut len) {
            let lane = open[at % LANES];
            let item = &mut items[usize::from(lane)];
            step(lane.into(), item);
            open[len % LANES] = lane;
            len += usize::from(is_open(item));
        }
    }
}
