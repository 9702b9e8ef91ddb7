//! Why a build can fail.

use std::io;
use std::path::{Path, PathBuf};

use ngram_core::raw::format::{MAX_TOKENS, MAX_WORDS};
use ngram_core::text::TokenizerError;
use ngram_core::text::option_name::{option, option_with};
use ngram_input::Tally;

/// An error whose message names the cause and the remedy. After any of them, the file that was at
/// the output path is untouched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option has a wrong value, or does not go with the other options or the inputs.
    #[error("{} {problem}", option(name))]
    InvalidOption {
        /// Its field in [`BuildOptions`](crate::BuildOptions).
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// There are filters, but only models to read. The result would pass for filtered.
    #[error(
        "{}, {}, {} and {} act on text, and no input is text: pass them when you build each part",
        option("where"),
        option("containing"),
        option("extract"),
        option("remove")
    )]
    FiltersWithoutText,
    /// The output is a folder, a device or `-`.
    #[error("the output {} is not a file: name one, such as model.ngm", .0.display())]
    OutputNotAFile(PathBuf),
    /// The output is a file that is not a model, and would be lost.
    #[error(
        "the output {} exists and is not a model: name another file, or remove it first",
        .0.display()
    )]
    OutputNotAModel(PathBuf),
    /// The output is named as an ARPA file is, which other tools would then fail to read.
    #[error(
        "the output {} is named as an ARPA file, and a build writes a model: name it *.ngm, and \
         then export that as ARPA",
        .0.display()
    )]
    OutputNamedArpa(PathBuf),
    /// The output is one of the texts to be read.
    #[error("the output {} is also a text input: choose another path", .0.display())]
    OutputIsInput(PathBuf),
    /// Another program replaced the model at the output path while this build was extending it.
    #[error(
        "{} was replaced while this build was extending it: run the build again",
        .0.display()
    )]
    OutputChanged(PathBuf),
    /// The file of a subword tokenizer could not be read.
    #[error("cannot read the tokenizer {}: {cause}", path.display())]
    TokenizerFile {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// That file holds no tokenizer that can be used.
    #[error("cannot use the tokenizer {}: {cause}", path.display())]
    Tokenizer {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: TokenizerError,
    },
    /// A line of a fixed vocabulary has more than a word, such as a count or an id beside it.
    #[error(
        "{}, line {line}: {text:?} is more than one word; {} takes a word a line and nothing else",
        path.display(),
        option("vocab")
    )]
    NotAWord {
        /// The list of words.
        path: PathBuf,
        /// The line's number, from 1.
        line: u64,
        /// Its beginning.
        text: String,
    },
    /// Every token of the corpus is the unknown word.
    #[error("every token of the corpus is the unknown word{}", match has_fixed_vocabulary {
        true => format!(
            ": check that {} has a word a line, spelled as {} and {} spell them",
            option("vocab"),
            option("tokens"),
            option("lowercase")
        ),
        false => ", and a model needs at least one other".into(),
    })]
    NoKnownWords {
        /// Whether the words were given as a list.
        has_fixed_vocabulary: bool,
    },
    /// A text input could not be read.
    #[error(transparent)]
    Input(#[from] ngram_input::Error),
    /// A model among the inputs could not be read.
    #[error(transparent)]
    Model(ngram_core::Error),
    /// A model of probabilities could not be read, mixed or pruned.
    #[error(transparent)]
    Backoff(ngram_backoff::Error),
    /// Nothing was left to count. The tally says what was left out.
    #[error("{}", describe_emptiness(.0))]
    NoTokens(Box<Tally>),
    /// The corpus has more words or tokens than a model can hold.
    #[error(
        "the corpus is past the limit of {MAX_WORDS} distinct words or {MAX_TOKENS} tokens: filter \
         it with {} or {}, or build a model of each part",
        option("remove"),
        option("where")
    )]
    CorpusTooLarge,
    /// A model among the inputs has lost counts, which a merge needs.
    #[error(
        "{} cannot be merged exactly: it was built with {}, which drops counts. Build the parts \
         without it, and pass it when you merge them",
        path.display(),
        option(built_with)
    )]
    IncompleteModel {
        /// The model.
        path: PathBuf,
        /// The option that dropped them.
        built_with: &'static str,
    },
    /// A model among the inputs was built with other settings than the new one is to have.
    #[error(
        "{} cannot be merged exactly: its {setting} is {found}, but that of the options or of the \
         first model is {wanted}. Build all parts with the same options",
        path.display()
    )]
    SettingsDiffer {
        /// The model.
        path: PathBuf,
        /// The setting, in words.
        setting: String,
        /// Its value in the model.
        found: String,
        /// Its value in the new model.
        wanted: String,
    },
    /// Two models among the inputs cut their text by different versions of the rules.
    #[error(
        "{} cannot be merged exactly: its tokenizer version is {found}, but that of the first model \
         is {wanted}. Rebuild the older model, or name it with the text of the newer, which is then \
         cut by the older rules",
        path.display()
    )]
    TokenizerVersionsDiffer {
        /// The model.
        path: PathBuf,
        /// Its version.
        found: u32,
        /// The first model's.
        wanted: u32,
    },
    /// The bound on memory is too small for this corpus.
    #[error(
        "{} MiB of memory is too little for {what}: pass {} or more",
        bound >> 20,
        option_with("memory", format_args!("{}M", enough >> 20))
    )]
    Memory {
        /// The bound, in bytes.
        bound: u64,
        /// A bound that would do.
        enough: u64,
        /// What does not fit.
        what: String,
    },
    /// The system refused to reserve memory.
    #[error("cannot reserve memory: {0}; pass a smaller {memory}", memory = option("memory"))]
    Reserve(io::Error),
    /// The model could not be written.
    #[error(
        "cannot write {}: {cause}; choose a folder that exists, is writable and has room",
        path.display()
    )]
    Output {
        /// The output path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A temporary file could not be written or read.
    #[error(
        "cannot use temporary files in {}: {cause}; pass a writable {} with enough room, or a \
         larger {}",
        folder.display(),
        option("temp_dir"),
        option("memory")
    )]
    Temporary {
        /// Their folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A build on a cluster failed for a cause that only those have.
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("the build was interrupted")]
    Cancelled,
}

/// Why a build on a [`cluster`](crate::cluster) can fail, beside the causes of any build.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// A file of the work folder could not be written or read.
    #[error(
        "cannot use {}: {cause}; pass a writable {} with enough room",
        path.display(),
        option("work_dir")
    )]
    WorkFile {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file of the work folder is not as it was written.
    #[error("{} is damaged, so the work done so far is given up: run the build again", .0.display())]
    DamagedWorkFile(PathBuf),
    /// Another driver is building the same output through the same work folder.
    #[error("another build of this output is using {}: wait for it, or stop it", .0.display())]
    InUse(PathBuf),
    /// A worker cannot see the work folder.
    #[error(
        "a worker cannot see {}: {} must be shared, at the same path on every machine",
        .0.display(),
        option("work_dir")
    )]
    NotShared(PathBuf),
    /// A worker cannot see an input, or it is not the file that the driver saw.
    #[error(
        "a worker does not find {} as the driver did: an input must be shared, at the same path on \
         every machine, and must not change during the build",
        .0.display()
    )]
    InputDiffers(PathBuf),
    /// A worker runs another release.
    #[error("a worker has ngramkit {worker}, but the driver has {driver}: install the same on all")]
    VersionsDiffer {
        /// The driver's release.
        driver: String,
        /// The worker's.
        worker: String,
    },
    /// The [`Scheduler`](crate::cluster::Scheduler) failed, or passed on the error of a task.
    #[error(transparent)]
    Scheduler(Box<dyn std::error::Error + Send + Sync>),
}

/// Turns the errors of using `path`, in the work folder, into those of a build.
pub(crate) fn work_file_error(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| ClusterError::WorkFile { path: path.into(), cause }.into()
}

impl Error {
    /// Whether the call was wrong, rather than the inputs or the machine.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::Input(error) => error.is_usage(),
            Error::Model(error) => error.is_usage(),
            Error::Backoff(error) => error.is_usage(),
            Error::InvalidOption { .. }
            | Error::FiltersWithoutText
            | Error::OutputNotAFile(_)
            | Error::OutputNotAModel(_)
            | Error::OutputNamedArpa(_)
            | Error::OutputIsInput(_) => true,
            _ => false,
        }
    }

    pub(crate) fn invalid_option(name: &'static str, problem: impl Into<String>) -> Error {
        Error::InvalidOption { name, problem: problem.into() }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl From<ngram_core::raw::NoMemory> for Error {
    fn from(error: ngram_core::raw::NoMemory) -> Error {
        Error::Reserve(error.0)
    }
}

impl From<ngram_core::Error> for Error {
    fn from(error: ngram_core::Error) -> Error {
        match error {
            ngram_core::Error::Cancelled => Error::Cancelled,
            error => Error::Model(error),
        }
    }
}

impl From<ngram_backoff::Error> for Error {
    fn from(error: ngram_backoff::Error) -> Error {
        use ngram_backoff::Error as Backoff;
        match error {
            Backoff::Core(error) => error.into(),
            Backoff::InvalidOption { name, problem } => Error::InvalidOption { name, problem },
            Backoff::Memory { what, bound, enough } => {
                Error::Memory { what, bound, enough: enough.next_multiple_of(1 << 20) }
            }
            Backoff::Reserve(refusal) => refusal.into(),
            Backoff::Temporary { folder, cause } => Error::Temporary { folder, cause },
            error => Error::Backoff(error),
        }
    }
}

impl From<ngram_core::Cancelled> for Error {
    fn from(_: ngram_core::Cancelled) -> Error {
        Error::Cancelled
    }
}

fn describe_emptiness(tally: &Tally) -> String {
    if tally.filtered_out > 0 {
        format!(
            "the filters match nothing: no text remains (documents left out: {}); check {}, {}, {} \
             and {}",
            tally.filtered_out,
            option("where"),
            option("extract"),
            option("containing"),
            option("remove")
        )
    } else if tally.bad_rows > 0 {
        format!(
            "the input has no tokens: {} broken lines and rows were skipped; leave {} out to see why",
            tally.bad_rows,
            option("skip_bad")
        )
    } else if tally.empty_rows > 0 {
        let rows = tally.empty_rows;
        format!(
            "the input has no tokens: {rows} rows have an empty text; check {}",
            option("field")
        )
    } else if tally.skipped_files > 0 {
        format!(
            "the input is empty: it has no text, and {} files in its folders and archives were \
             skipped. To merge models, name each of them",
            tally.skipped_files
        )
    } else {
        format!(
            "the input is empty: it has no tokens to count; check the paths, {} and {}",
            option("tokens"),
            option("remove")
        )
    }
}
