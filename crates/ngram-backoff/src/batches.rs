//! Cutting a text into batches, whose tokens are scored side by side.

use ngram_core::raw::LANES;
use ngram_core::{Order, Score, WordId};

/// Passes each of `ids` to `each` with its score. `score_batch` fills in the scores of up to
/// [`LANES`] ids, of which the first has no history.
#[inline(always)]
pub(crate) fn score_in_batches(
    order: Order,
    ids: &[WordId],
    mut each: impl FnMut(WordId, Score),
    mut score_batch: impl FnMut(&[WordId], &mut Vec<Score>),
) {
    let mut scores = Vec::with_capacity(ids.len().min(LANES));
    let mut done = 0;
    while done < ids.len() {
        // A batch goes over the last context's tokens again, to have their history.
        let repeated = done.min(order.get() - 1);
        let first = done - repeated;
        let batch = &ids[first..ids.len().min(first + LANES)];
        scores.clear();
        score_batch(batch, &mut scores);
        for (&id, &score) in batch.iter().zip(&scores).skip(repeated) {
            each(id, score);
        }
        done = first + batch.len();
    }
}
