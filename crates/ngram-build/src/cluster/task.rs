//! The stages of a build on a cluster, and the names of their tasks.

use std::fmt;

/// One task of a build. Two numbers name it, so that any scheduler can send it to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// The number of its stage.
    pub stage: usize,
    /// Its number within the stage.
    pub number: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Reading,
    Gathering,
    Ranking,
    Windows,
    /// From 1.
    Pass(usize),
    Layout,
    Writing,
    CleaningUp,
}

impl Step {
    /// The step of each stage, for a model of `order`.
    pub(super) fn all(order: usize) -> Vec<Step> {
        let before = [Step::Reading, Step::Gathering, Step::Ranking, Step::Windows].into_iter();
        let after = [Step::Layout, Step::Writing, Step::CleaningUp];
        before.chain((1..=order + 1).map(Step::Pass)).chain(after).collect()
    }

    /// The step that sends the rows of `pass`.
    pub(super) fn before_pass(pass: usize) -> Step {
        if pass == 1 { Step::Windows } else { Step::Pass(pass - 1) }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Reading => formatter.write_str("reading"),
            Step::Gathering => formatter.write_str("gathering"),
            Step::Ranking => formatter.write_str("ranking"),
            Step::Windows => formatter.write_str("windows"),
            Step::Pass(pass) => write!(formatter, "pass-{pass}"),
            Step::Layout => formatter.write_str("layout"),
            Step::Writing => formatter.write_str("writing"),
            Step::CleaningUp => formatter.write_str("cleaning-up"),
        }
    }
}
