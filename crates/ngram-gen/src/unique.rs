//! Keeping a run's samples distinct.
//!
//! Threads draw as usual. Their samples are then looked at in order, and one whose text has come
//! before is drawn again, so the result does not depend on the number of threads.

use std::collections::HashSet;

use ngram_core::Observer;

use crate::cache::digest;
use crate::random::redraw_seed;
use crate::run::{Job, Run};
use crate::sample::Draft;
use crate::{Error, Generator, Workspace};

/// The other seeds that a repeated sample tries. Such a seed also gives that sample alone.
const OTHER_SEEDS: u64 = 16;

/// Texts are kept as 64-bit hashes. Two that collide only cause a needless second draw.
#[derive(Default)]
pub(crate) struct SeenTexts(HashSet<u64>);

impl SeenTexts {
    pub(crate) fn contains(&self, text: &str) -> bool {
        self.0.contains(&digest(text))
    }

    /// False if `text` was there already.
    fn insert(&mut self, text: &str) -> Result<bool, Error> {
        self.0.try_reserve(1)?;
        Ok(self.0.insert(digest(text)))
    }
}

impl Generator {
    /// Adds the text of `draft`, the sample of `job`, to `seen`. If it was there, `draft` and the
    /// job's seed are first replaced by those of another sample.
    pub(crate) fn make_unique(
        &self,
        job: &mut Job<'_>,
        draft: &mut Draft,
        seen: &mut SeenTexts,
        workspace: &mut Workspace,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        let first_seed = job.seed;
        let mut redraws = 0;
        while !seen.insert(&self.text(*job, draft)?)? {
            redraws += 1;
            job.seed = redraw_seed(first_seed, redraws);
            // At last the search itself rejects what was seen, and so goes on to lower orders.
            let rejected = (redraws > OTHER_SEEDS).then_some(&*seen);
            let run = Run { seen: rejected, ..self.run(observer, usize::MAX) };
            workspace.run(&run, &[*job], &mut |redrawn: &mut Draft| {
                std::mem::swap(draft, redrawn);
                Ok(())
            })?;
        }
        Ok(())
    }
}
