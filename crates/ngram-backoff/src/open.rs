//! Knowing a model by its content.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ngram_core::raw::MappedFile;
use ngram_core::text::{Normalization, TextRules, TextSettings, Tokens, Unit};
use ngram_core::{ForeignFile, Model, ModelFile, ModelKind, Observer};

use crate::AnyModel;
use crate::arpa::{ArpaReader, Origin, is_arpa};
use crate::error::{Error, Result};
use crate::import::{NgramSource, import};
use crate::kenlm::{Bytes, KenLmModel};
use crate::resources::Resources;
use crate::stored::{ArpaFacts, StoredModel};

/// How far into a file that was given as a model its line `\data\` may be.
const MAX_PREAMBLE_BYTES: u64 = 16 << 20;
/// The same for a file that may be a corpus, of which there can be very many.
const GUESSED_PREAMBLE_BYTES: u64 = 64 << 10;

const KENLM_MAGIC: &[u8] = b"mmap lm ";

/// The first bytes of other tools' binary models, what those are, and how they become ARPA.
const OTHER_FORMATS: [(&[u8], &str, &str); 4] = [
    (b"\xD6\xFD\xB2\x7E", "an OpenFst automaton", "ngramprint --ARPA"),
    (b"SRILM_BINARY_NGRAM", "an SRILM binary", "ngram -lm MODEL -write-lm MODEL.arpa"),
    (b"blmt ", "an IRSTLM binary", "compile-lm --text=yes"),
    (b"Qblmt ", "an IRSTLM binary", "compile-lm --text=yes"),
];

/// How to open a model. Only the files of other tools need any of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenOptions {
    /// A Hugging Face `tokenizer.json` or a SentencePiece `.model`, to cut text with.
    pub tokenizer: Option<PathBuf>,
    /// Another tool's normalisation, before the tokenizer.
    pub normalize: Option<Normalization>,
    /// The most threads for reading an ARPA file; by default all cores.
    pub threads: Option<usize>,
}

impl OpenOptions {
    /// The rules of a model that has `own`.
    pub(crate) fn rules(&self, own: &TextRules) -> Result<TextRules> {
        let mut settings = own.settings();
        settings.normalize = self.normalize.or(settings.normalize);
        let Some(path) = &self.tokenizer else { return Ok(own.with_settings(settings)) };
        let bytes = std::fs::read(path)
            .map_err(|cause| ngram_core::Error::Io { path: path.into(), cause })?;
        let rules = TextRules::with_tokenizer_file(settings, &bytes);
        Ok(rules.map_err(|cause| ngram_core::Error::Tokenizer { path: path.into(), cause })?)
    }

    /// The first option that changes the rules for text, if any does.
    pub(crate) fn text_option(&self) -> Option<&'static str> {
        self.tokenizer.as_ref().map(|_| "tokenizer").or(self.normalize.map(|_| "normalize"))
    }
}

/// The rules for the text of ARPA and KenLM files: a line is a unit, and spaces divide its words.
pub fn arpa_text_rules() -> TextRules {
    TextSettings { tokens: Tokens::Space, unit: Unit::Line, ..TextSettings::default() }.into()
}

/// Bytes in memory, whoever owns them.
#[derive(Clone)]
pub(crate) struct SharedBytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl SharedBytes {
    /// What errors call a model that has no path.
    pub(crate) const NAME: &str = "the model";

    pub(crate) fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> SharedBytes {
        SharedBytes(Arc::new(bytes))
    }
}

impl AsRef<[u8]> for SharedBytes {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// What a file has turned out to be.
pub(crate) enum Identified {
    Model(AnyModel),
    /// It has yet to be read.
    Arpa(Box<ArpaReader>),
}

/// Whether the file at `path` begins as an ARPA file, a KenLM binary or a `.ngm` file of stored
/// probabilities does.
pub fn is_backoff_model(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let origin = Origin::File(path.into());
    let start = first_bytes(&origin);
    if start.starts_with(&ngram_core::text::MODEL_MAGIC) {
        return ModelFile::open_for_scan(path)
            .is_ok_and(|file| file.kind() == ModelKind::Probabilities);
    }
    start.starts_with(KENLM_MAGIC) && start.contains(&0) || is_arpa(&origin, GUESSED_PREAMBLE_BYTES)
}

fn first_bytes(origin: &Origin) -> Vec<u8> {
    const BYTES: usize = 64;
    let mut start = Vec::new();
    // A file that cannot be read is reported by the reader that follows.
    let _ = match origin {
        Origin::File(path) => {
            File::open(path).and_then(|file| file.take(BYTES as u64).read_to_end(&mut start))
        }
        Origin::Memory(bytes) => bytes.as_ref().take(BYTES as u64).read_to_end(&mut start),
    };
    start
}

/// Opens `origin`, unless it is an ARPA file. A model of counts keeps its own rules for text.
pub(crate) fn identify(origin: Origin, options: &OpenOptions) -> Result<Identified> {
    let opened = match &origin {
        Origin::File(path) => ModelFile::open(path),
        Origin::Memory(bytes) => ModelFile::from_bytes(bytes.clone()),
    };
    let model = match opened {
        Ok(file) if file.kind() == ModelKind::Counts => AnyModel::Counts(Model::try_from(file)?),
        Ok(file) => {
            let rules = options.rules(&file.settings().text)?;
            AnyModel::Stored(StoredModel::try_from(file)?.with_rules(rules))
        }
        Err(ngram_core::Error::NotAModel { found: ForeignFile::KenLmBinary, path }) => {
            let bytes = match origin {
                Origin::File(path) => Bytes::Mapped(Box::new(MappedFile::open(path)?)),
                Origin::Memory(bytes) => Bytes::Memory(bytes),
            };
            AnyModel::KenLm(KenLmModel::new(&path, bytes, options.rules(&arpa_text_rules())?)?)
        }
        Err(error @ ngram_core::Error::NotAModel { .. }) => {
            let start = first_bytes(&origin);
            if let Some(&(_, format, command)) =
                OTHER_FORMATS.iter().find(|other| start.starts_with(other.0))
            {
                return Err(Error::OtherFormat { path: origin.path().into(), format, command });
            }
            if !is_arpa(&origin, MAX_PREAMBLE_BYTES) {
                return Err(error.into());
            }
            return Ok(Identified::Arpa(Box::new(ArpaReader::new(origin)?)));
        }
        Err(error) => return Err(error.into()),
    };
    Ok(Identified::Model(model))
}

impl Identified {
    pub(crate) fn into_model(
        self,
        options: &OpenOptions,
        resources: &Resources<'_>,
    ) -> Result<AnyModel> {
        let mut reader = match self {
            Identified::Model(model) => return Ok(model),
            Identified::Arpa(reader) => reader,
        };
        let rules = options.rules(&arpa_text_rules())?;
        let path = reader.path().to_owned();
        let file = import_into_memory(&mut *reader, &path, resources)?;
        let facts = ArpaFacts { bytes: reader.file_bytes(), notes: reader.notes };
        Ok(AnyModel::Stored(StoredModel::new(file, Some(facts))?.with_rules(rules)))
    }
}

/// The n-grams of `source`, as a lossless model that errors call `path`.
pub(crate) fn import_into_memory(
    source: &mut dyn NgramSource,
    path: &Path,
    resources: &Resources<'_>,
) -> Result<ModelFile> {
    let mut image = Cursor::new(Vec::new());
    import(source, &arpa_text_rules(), None, &mut image, resources)?;
    Ok(ModelFile::from_named_bytes(path, image.into_inner())?)
}

pub(crate) fn open(
    origin: Origin,
    options: &OpenOptions,
    observer: &dyn Observer,
) -> Result<AnyModel> {
    identify(origin, options)?
        .into_model(options, &Resources::new(None, options.threads, None, observer))
}
