//! The model as text, for other tools.
//!
//! Each level is cut into ranges of nodes. Threads turn ranges into rows, which are written in
//! order, so memory holds a few ranges and tables the size of the vocabulary.

mod generation;
mod ngrams;
mod range;
mod rows;
mod spelling;
mod stored;
mod suffixes;

use std::io::Write;
use std::ops::Range;

use ngram_backoff::AnyModel;
use ngram_core::raw::Node;
use ngram_core::text::option_name::option;
use ngram_core::{Estimator, Model, ModelFile, Order, Smoothing, Stage};

pub use self::ngrams::{Ngrams, ngrams};
use self::range::Resolver;
use self::rows::Rows;
use self::spelling::Spellings;
use crate::{Error, Run};

/// Enough nodes to make a large write, and few enough for their tables to stay in the CPU's cache.
const RANGE_NODES: u64 = 2048;

/// What is exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// The ARPA format: the Kneser-Ney model of counts, or any other model's own numbers.
    Arpa,
    /// `phrase<TAB>count` for each n-gram, with markers as in ARPA.
    Counts,
    /// `word<TAB>count` for each word, the most frequent first.
    Vocabulary,
}

/// What to export, and how. Make one as `Export { json: true, ..Table::Arpa.into() }`, since a
/// release may add fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// The rows.
    pub table: Table,
    /// The longest n-gram; by default the model's order.
    pub order: Option<Order>,
    /// Write each row as a line of JSON, and no headings.
    pub json: bool,
    /// Escape the control characters that an ARPA file could hold too, since a terminal obeys them.
    pub for_terminal: bool,
    /// Spell the subword piece with the id `i` as the character `i + 100`, as NeMo's decoders do.
    pub nemo: bool,
}

impl From<Table> for Export {
    fn from(table: Table) -> Export {
        Export { table, order: None, json: false, for_terminal: false, nemo: false }
    }
}

/// What an export could not write as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The number of words that are written with escapes.
    pub escaped_words: u64,
    /// How the first of them is written.
    pub first_escaped: Option<String>,
    is_for_nemo: bool,
}

impl Exported {
    /// What to tell the user, if any word was escaped.
    pub fn note(&self) -> Option<String> {
        let example = self.first_escaped.as_ref()?;
        let words = match self.escaped_words {
            1 => "1 word is".into(),
            many => format!("{many} words are"),
        };
        let reason = match self.is_for_nemo {
            true => format!(
                "the tokenizer has no id for them: to count them as the unknown word, build with \
                 its pieces as {}",
                option("vocab")
            ),
            false => {
                "the format cannot hold them: spell them so in any text that another tool scores"
                    .into()
            }
        };
        Some(format!("{words} written with escapes, such as {example}, since {reason}"))
    }
}

/// Writes the model to `out`, in large pieces. The model is verified first.
pub fn export(
    model: impl Into<AnyModel>,
    what: Export,
    mut out: impl Write + Send,
    run: Run<'_>,
) -> Result<Exported, Error> {
    let model = model.into();
    match what.table {
        Table::Arpa if model.as_counts().is_none() => stored::export(&model, what, &mut out, run),
        _ => export_counts(model.counts("an export of counts")?, what, &mut out, run),
    }
}

fn export_counts(
    model: &Model,
    what: Export,
    out: &mut (dyn Write + Send),
    run: Run<'_>,
) -> Result<Exported, Error> {
    let estimator = Estimator::new(model, Smoothing::KneserNey, what.order, None)?;
    model.verify()?;
    let (spellings, exported) = Spellings::new(model, what)?;
    let rows = Rows::new(&estimator, what, spellings);
    let mut write = |bytes: &[u8]| {
        model.check()?;
        run.observer.advance(bytes.len() as u64);
        out.write_all(bytes).map_err(Error::Output)
    };
    run.observer.stage(Stage::Writing, None);
    write(rows.opening().as_bytes())?;
    let longest = if what.table == Table::Vocabulary { 1 } else { estimator.order().get() };
    for length in 1..=longest {
        write(&rows.heading(length))?;
        run.in_order(
            ranges(model, length),
            |resolver: &mut Resolver, range| rows.of_range(resolver, length, range),
            |bytes| write(&bytes),
        )?;
        if length == 1 {
            write(&rows.of_unseen_words())?;
        }
    }
    write(rows.closing().as_bytes())?;
    out.flush().map_err(Error::Output)?;
    Ok(exported)
}

/// As [`export`], to a file that appears only once it is whole. It never replaces a model.
#[cfg(feature = "files")]
pub fn export_to_file(
    model: impl Into<AnyModel>,
    what: Export,
    path: &std::path::Path,
    run: Run<'_>,
) -> Result<Exported, Error> {
    use ngram_core::ForeignFile::KenLmBinary;
    let model = model.into();
    let is_own_file = ngram_core::raw::paths::is_same_path(path, model.path());
    let is_kenlm_binary = matches!(
        ModelFile::open_for_scan(path),
        Err(ngram_core::Error::NotAModel { found: KenLmBinary, .. })
    );
    if is_own_file || is_kenlm_binary || ngram_input::is_model(path) {
        return Err(Error::OutputIsModel { path: path.into() });
    }
    if let Some(compressor) = ngram_input::compressor_of_name(path) {
        return Err(Error::CompressedName { path: path.into(), compressor });
    }
    crate::output_file::write_file(path, |out| export(model, what, out, run))
}

/// The n-grams of `ngram_length` tokens, a few thousand at a time.
fn ranges(model: &ModelFile, ngram_length: usize) -> impl Iterator<Item = Range<Node>> + use<> {
    let nodes = model.levels()[ngram_length - 1].len();
    let starts = (0..nodes).step_by(RANGE_NODES as usize);
    starts.map(move |start| Node(start)..Node(nodes.min(start + RANGE_NODES)))
}
