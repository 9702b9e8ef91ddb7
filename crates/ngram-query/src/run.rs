//! How a long call runs: its threads, its progress and its cancelling.

use ngram_core::Observer;
use ngram_core::raw::parallel::{ordered, thread_count};

use crate::Error;

/// How to run a long call. None of it changes the result.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The number of threads; all cores by default.
    pub threads: Option<usize>,
    /// Told of progress, and asked whether to stop.
    pub observer: &'a dyn Observer,
}

impl Default for Run<'_> {
    fn default() -> Self {
        Run { threads: None, observer: &() }
    }
}

impl Run<'_> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        Ok(self.observer.check()?)
    }

    /// Runs `work` on each item, with working memory for each thread, and consumes the results in
    /// order.
    pub(crate) fn in_order<T, W: Default + Send, R: Send>(
        &self,
        items: impl Iterator<Item = T> + Send,
        work: impl Fn(&mut W, T) -> Result<R, Error> + Sync,
        consume: impl FnMut(R) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        // Asking the system for its cores takes longer than a small job does.
        let threads = match items.size_hint().1.unwrap_or(usize::MAX) {
            0 | 1 => 1,
            most => thread_count(self.threads).min(most),
        };
        let mut workers: Vec<W> = (0..threads).map(|_| W::default()).collect();
        let work = |worker: &mut W, item| self.check().and_then(|()| work(worker, item));
        ordered(items, &mut workers, 2 * threads, work, consume)
    }
}
