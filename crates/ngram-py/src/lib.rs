//! The native part of the Python package `ngramkit`: it converts arguments, calls the libraries and
//! converts their results. The doc comments of exported items are Python's docstrings.
//!
//! Invariant: no lock outlives a call or is shared between calls, so a fork cannot strand one.

mod arguments;
mod building;
mod cluster;
mod ctc;
mod errors;
mod interrupt;
mod kenlm;
mod keywords;
mod model;
mod phrase;
mod reading;

/// The native part of ngramkit.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{building::build, cluster::_check_worker, cluster::_run_task, model::Model};
    #[pymodule_export]
    use crate::{
        ctc::{Decoder, Labels, word_errors},
        kenlm::{FullScoreReturn, State, StateModel},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
