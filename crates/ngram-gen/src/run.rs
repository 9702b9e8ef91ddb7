//! What a sampler is given, and where its samples go.

use ngram_core::Observer;

use crate::Error;
use crate::opening::Opening;
use crate::plan::Plan;
use crate::sample::Draft;
use crate::unique::SeenTexts;

/// What the samples of one call to a sampler have in common.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) plan: &'a Plan,
    /// How a unit opens with no prompt.
    pub(crate) blank: &'a Opening<'a>,
    pub(crate) observer: &'a dyn Observer,
    /// A draft of this many words is handed to the sink in pieces.
    pub(crate) piece_words: usize,
    /// The texts that must not come again.
    pub(crate) seen: Option<&'a SeenTexts>,
}

/// One sample to make.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) opening: &'a Opening<'a>,
    pub(crate) seed: u64,
}

/// Takes what a sampler makes. `job` is an index into the sampler's jobs.
pub(crate) trait Sink {
    /// A sample, or the last piece of one. `draft` may be swapped for another, whose memory is then
    /// used again.
    fn finish(&mut self, job: usize, draft: &mut Draft) -> Result<(), Error>;
    /// A piece of a long sample. False abandons the sample.
    fn piece(&mut self, job: usize, draft: &mut Draft) -> Result<bool, Error>;
}

/// A function takes all pieces alike, the last one too.
impl<F: FnMut(&mut Draft) -> Result<(), Error>> Sink for F {
    fn finish(&mut self, _: usize, draft: &mut Draft) -> Result<(), Error> {
        self(draft)
    }

    fn piece(&mut self, _: usize, draft: &mut Draft) -> Result<bool, Error> {
        self(draft).map(|()| true)
    }
}

/// A nested sampler, called in the middle of a sample. It draws the candidates for the text between
/// a prompt and a required phrase.
pub(crate) type NestedSampler<'s> =
    dyn FnMut(&Run<'_>, Job<'_>, &mut dyn Sink) -> Result<(), Error> + 's;
