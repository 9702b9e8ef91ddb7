//! An open model.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_text::Tokenizer;

use crate::format::Shape;
use crate::format::directory::Directory;
use crate::format::header::{Header, REMEDY, VOCABULARY_SECTIONS};
use crate::format::mapping::Mapping;
use crate::raw::{Children, Counts, Level, Node, Summary};
use crate::{Discounts, Error, Order, Settings, Vocabulary, WordId};

/// A model file, used where it lies. It is cheap to open and can be shared between threads.
///
/// Damage outside the header gives wrong answers, never a panic; [`Model::verify`] finds it.
pub struct Model {
    /// `None` for a model made from bytes.
    path: Option<PathBuf>,
    mapping: Mapping,
    header: Header,
    vocabulary: Vocabulary,
    levels: Vec<Level>,
    instance: u64,
}

/// An n-gram of the model as a context: itself, and what follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// Its node. The empty context has none, and this is 0.
    pub node: Node,
    /// Its continuations, in the next level.
    pub children: Children,
}

/// A share of the file's size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// `header`, `vocabulary`, `1-grams`, `2-grams` and so on.
    pub name: String,
    /// Its size.
    pub bytes: u64,
}

impl Model {
    /// Maps the file and checks its header. The cost is the same for any size.
    pub fn open(path: impl AsRef<Path>) -> Result<Model, Error> {
        let path = path.as_ref();
        let map = || {
            // Opening a pipe would wait for a writer, and a folder cannot be mapped.
            if path == Path::new("-") || !path.metadata()?.is_file() {
                let rule =
                    "a model is a regular file, not a folder or a pipe, and not standard input";
                return Err(io::Error::other(rule));
            }
            Mapping::of_file(&File::open(path)?)
        };
        Model::new(Some(path.into()), map())
    }

    /// Copies a model that is already in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Model, Error> {
        Model::new(None, Mapping::of_bytes(bytes))
    }

    fn new(path: Option<PathBuf>, mapping: io::Result<Mapping>) -> Result<Model, Error> {
        let name = || name_of(path.as_deref()).to_owned();
        let mapping = mapping.map_err(|cause| Error::Io { path: name(), cause })?;
        let refuse = |problem| Error::Format { path: name(), problem };
        let header = Header::decode(mapping.bytes()).map_err(refuse)?;
        let (vocabulary, levels) = read_sections(&mapping, &header)
            .ok_or_else(|| refuse(format!("is damaged in its table of sections: {REMEDY}")))?;
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let instance = OPENED.fetch_add(1, Ordering::Relaxed);
        Ok(Model { path, mapping, header, vocabulary, levels, instance })
    }

    /// Checks every byte against the checksums. It reads the whole file.
    pub fn verify(&self) -> Result<(), Error> {
        self.verify_in_steps(|| ())
    }

    /// As [`Model::verify`], with a call to `between` after each MiB.
    pub fn verify_in_steps(&self, mut between: impl FnMut()) -> Result<(), Error> {
        for (number, range) in self.header.section_ranges().enumerate() {
            let mut hasher = crc32fast::Hasher::new();
            for step in self.mapping.bytes()[range].chunks(1 << 20) {
                hasher.update(step);
                between();
            }
            if hasher.finalize() != self.header.sections[number].checksum {
                return Err(self.damaged(&part_name(number)));
            }
        }
        Ok(())
    }

    /// The error for damage that a reader has met in `part`.
    pub fn damaged(&self, part: &str) -> Error {
        let problem = format!("is damaged in its {part}: {REMEDY}");
        Error::Format { path: self.path().into(), problem }
    }

    /// Takes the file's pages out of this process's resident memory, until they are read again.
    pub fn release_pages(&self) {
        if self.path.is_some() {
            // SAFETY: a model with a path maps a file.
            unsafe { self.mapping.release() };
        }
    }

    /// A number that no other model of this process has, by which a cache knows its model.
    pub fn instance(&self) -> u64 {
        self.instance
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        name_of(self.path.as_deref())
    }

    /// The options that the model was built with.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.header.settings
    }

    /// The longest n-gram stored.
    #[inline]
    pub fn order(&self) -> Order {
        self.header.settings.order
    }

    /// `asked`, or the model's order; an error if the model's is lower.
    pub fn order_or_own(&self, asked: Option<Order>) -> Result<Order, Error> {
        match asked {
            Some(order) if order > self.order() => Err(Error::Usage(format!(
                "--order {order} is above the model's order, {}: lower it, or build a model of \
                 that order",
                self.order()
            ))),
            _ => Ok(asked.unwrap_or(self.order())),
        }
    }

    /// A tokenizer that cuts text as the corpus was cut.
    pub fn tokenizer(&self) -> Tokenizer {
        Tokenizer::new(self.settings().text)
    }

    /// The tokens of the corpus, without markers.
    pub fn tokens(&self) -> u64 {
        self.header.totals.tokens
    }

    /// The units of the corpus.
    pub fn units(&self) -> u64 {
        self.header.totals.units
    }

    /// The number of n-grams of each order, markers included. The unknown word is no unigram.
    pub fn ngrams(&self) -> Vec<u64> {
        let unigrams = u64::from(self.vocabulary.words()) + 2;
        [unigrams].into_iter().chain(self.levels[1..].iter().map(Level::len)).collect()
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.mapping.bytes().len() as u64
    }

    /// Where the bytes go.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = vec![Part { name: "header".into(), bytes: self.bytes() }];
        for (number, section) in self.header.sections.iter().enumerate() {
            parts[0].bytes -= section.bytes;
            match parts.last_mut() {
                Some(last) if last.name == part_name(number) => last.bytes += section.bytes,
                _ => parts.push(Part { name: part_name(number), bytes: section.bytes }),
            }
        }
        parts
    }

    /// The words.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The levels. `levels()[n]` holds the continuations of the contexts of `n` tokens.
    #[inline]
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// The empty context. Its children are the unigrams, each at the position of its id: the end
    /// marker, the words, and the unknown word if `--max-vocab` gave it a count.
    #[inline]
    pub fn root(&self) -> Context {
        let children = Children { first: Node(0), len: self.header.totals.root.children };
        Context { node: Node(0), children }
    }

    /// The node of a word or marker in the first level.
    #[inline]
    pub fn unigram(&self, id: WordId) -> Option<Node> {
        let predicted = self.root().children.len;
        if id == self.vocabulary.start() {
            Some(Node(predicted.into()))
        } else {
            (id.0 < predicted).then_some(Node(id.0.into()))
        }
    }

    /// The word or marker of a node in the first level.
    #[inline]
    pub fn unigram_id(&self, node: Node) -> WordId {
        if node < self.root().children.end() {
            WordId(node.0 as u32)
        } else {
            self.vocabulary.start()
        }
    }

    /// The n-gram of `length` tokens at `node`, as a context. `length` is 1 to the order less 1.
    #[inline(always)]
    pub fn context(&self, length: usize, node: Node) -> Context {
        Context { node, children: self.levels[length - 1].entry(node).children() }
    }

    /// How often the n-gram of `length` tokens at `node` was seen.
    #[inline(always)]
    pub fn raw_count(&self, length: usize, node: Node) -> u64 {
        self.levels[length - 1].entry(node).count(Counts::Raw)
    }

    /// The counts of the children of `context`, which has `length` tokens.
    #[inline(always)]
    pub fn summary(&self, length: usize, context: Context, counts: Counts) -> Summary {
        let totals = &self.header.totals;
        match (length, counts) {
            (0, Counts::Raw) => {
                Summary { total: totals.tokens + totals.units, repeated: totals.root.raw }
            }
            (0, Counts::Adjusted) => {
                Summary { total: totals.root.adjusted_total, repeated: totals.root.adjusted }
            }
            _ => self.levels[length - 1].entry(context.node).summary(&self.levels[length], counts),
        }
    }

    /// The Kneser-Ney discounts of the n-grams of `length` tokens: of raw counts where that is the
    /// order in use, and of adjusted counts below it.
    pub fn discounts(&self, length: usize, counts: Counts) -> Discounts {
        let level = &self.header.levels[length - 1];
        Discounts::estimate(if counts == Counts::Raw { level.raw } else { level.adjusted })
    }
}

fn name_of(path: Option<&Path>) -> &Path {
    path.unwrap_or(Path::new("the model"))
}

fn part_name(section: usize) -> String {
    match section.checked_sub(VOCABULARY_SECTIONS) {
        None => "vocabulary".into(),
        Some(number) => format!("{}-grams", number / 2 + 1),
    }
}

fn read_sections(mapping: &Mapping, header: &Header) -> Option<(Vocabulary, Vec<Level>)> {
    let mut ranges = header.section_ranges();
    let mut next = || mapping.region(ranges.next()?);
    let vocabulary = Vocabulary::new([next()?, next()?, next()?], header.words, header.text_bytes)?;
    let levels =
        header.levels.iter().zip(&header.columns).zip(1..).map(|((level, &columns), length)| {
            let directory = Directory::new(next()?, columns, level.nodes)?;
            let shape = Shape::of(&header.settings, length);
            Some(Level::new(directory, next()?, shape, level.nodes, header.totals.root.children))
        });
    Some((vocabulary, levels.collect::<Option<_>>()?))
}
