//! What the driver tells every task: the settings, the budget, and how the inputs are shared.

use std::path::{Path, PathBuf};

use ngram_core::raw::format::{VERSION, hash_word};
use ngram_core::text::{
    LineEnds, Normalization, TextRules, TextSettings, Token, TokenizerVersion, Tokens, Unit,
};
use ngram_core::{Model, Order, Settings};
use ngram_input::{Part, ReadOptions, Source};
use serde::{Deserialize, Serialize};

use super::folder::{PLAN, TOKENIZER, WorkFolder, parse_json};
use crate::error::{ClusterError, Error, Result, work_file_error};
use crate::memory::{MemoryBudget, TokenizerMemory};

/// The release of this process. The files of a work folder have no format beyond it.
pub(super) fn release() -> String {
    format!("{} (format {VERSION})", env!("CARGO_PKG_VERSION"))
}

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) release: String,
    pub(super) request: Request,
    /// The bound for each task.
    pub(super) memory: u64,
    pub(super) tokenizer_memory: TokenizerMemory,
    pub(super) temp_dir: Option<PathBuf>,
    /// Whether the text, rows and blocks are too many for the system's cache.
    pub(super) bypasses_cache: bool,
    /// About how many tasks share a stage.
    pub(super) tasks: usize,
    /// How many share the reading.
    pub(super) parts: usize,
}

/// All that decides the model. A driver resumes only a plan that has its own request.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) settings: PlainSettings,
    pub(super) read: ReadOptions,
    pub(super) vocab: Option<PathBuf>,
    /// The paths that were named, which every worker must see.
    pub(super) named_inputs: Vec<PathBuf>,
    pub(super) merges_models: bool,
    /// A hash of the name, size and time of every file to read, and of the subword tokenizer.
    pub(super) inputs_hash: u64,
}

/// What one task of the reading stage reads.
#[derive(Serialize, Deserialize)]
pub(super) struct InputPart {
    pub(super) texts: Vec<InputText>,
    pub(super) model: Option<InputModel>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct InputText {
    part: Part,
    /// The size of its whole file.
    file_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct InputModel {
    pub(super) path: PathBuf,
    pub(super) identity: u64,
}

/// [`Settings`], but for a subword tokenizer, which few tasks need.
#[derive(Serialize, Deserialize)]
pub(super) struct PlainSettings {
    order: u8,
    tokens: Tokens,
    lowercase: bool,
    unit: Unit,
    line_ends: LineEnds,
    normalize: Option<Normalization>,
    tokenizer_version: u32,
    has_subword_tokenizer: bool,
    prune: Vec<u64>,
    max_vocab: Option<u32>,
    has_fixed_vocabulary: bool,
}

impl Plan {
    /// Reads the plan in `folder`, which must be of this release.
    pub(super) fn read(folder: &WorkFolder) -> Result<Plan> {
        /// The one field that every release has.
        #[derive(Deserialize)]
        struct Released {
            release: String,
        }
        let path = folder.file(PLAN);
        let json = std::fs::read(&path).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => ClusterError::NotShared(folder.path().into()).into(),
            _ => work_file_error(&path)(cause),
        })?;
        let Released { release: driver } = parse_json(&json, &path)?;
        if driver != release() {
            return Err(ClusterError::VersionsDiffer { driver, worker: release() }.into());
        }
        parse_json(&json, &path)
    }

    pub(super) fn budget(&self) -> Result<MemoryBudget> {
        let budget = MemoryBudget::new(
            Some(self.memory),
            1,
            self.request.merges_models,
            self.tokenizer_memory,
        )?;
        Ok(budget.for_each_of(self.tasks))
    }
}

impl Request {
    pub(super) fn hash(&self) -> u64 {
        hash_of(self)
    }
}

/// The value of [`Request::inputs_hash`].
pub(super) fn hash_of_inputs(files: &[Part], models: &[InputModel], rules: &TextRules) -> u64 {
    let tokenizer = rules.tokenizer_file().map(crc32fast::hash);
    let modified = |file: &Part| file.path().metadata().and_then(|found| found.modified()).ok();
    let files: Vec<_> =
        files.iter().map(|file| hash_of(&(file, format!("{:?}", modified(file))))).collect();
    hash_of(&(files, models, tokenizer))
}

/// A hash that is the same in every process.
pub(super) fn hash_of(value: &impl Serialize) -> u64 {
    // Only a path that is not Unicode fails, and that is reported when the plan is written.
    hash_word(Token::new(&serde_json::to_string(value).unwrap_or_default()))
}

impl InputText {
    pub(super) fn of(part: Part) -> InputText {
        InputText { file_bytes: size_of_file(&part), part }
    }

    /// Only the size is compared, since each machine may have a copy of its own.
    pub(super) fn into_source(self) -> Result<Source> {
        if size_of_file(&self.part) != self.file_bytes {
            return Err(ClusterError::InputDiffers(self.part.path().into()).into());
        }
        Ok(Source::Part(self.part))
    }
}

fn size_of_file(part: &Part) -> Option<u64> {
    part.path().metadata().ok().map(|found| found.len())
}

impl InputModel {
    pub(super) fn of(model: &Model) -> InputModel {
        InputModel { path: model.path().into(), identity: model.identity() }
    }

    pub(super) fn open(&self) -> Result<Model> {
        let model = Model::open_for_scan(&self.path)?;
        if model.identity() != self.identity {
            return Err(ClusterError::InputDiffers(self.path.clone()).into());
        }
        Ok(model)
    }
}

impl PlainSettings {
    pub(super) fn of(settings: &Settings) -> PlainSettings {
        // Spelled out, so that a new field cannot be left out of the plan unnoticed.
        let Settings { order, text, prune, max_vocab, has_fixed_vocabulary } = settings.clone();
        let TextSettings { tokens, lowercase, unit, line_ends, normalize, version } = *text;
        PlainSettings {
            order: order.into(),
            tokens,
            lowercase,
            unit,
            line_ends,
            normalize,
            tokenizer_version: version.number(),
            has_subword_tokenizer: text.tokenizer_file().is_some(),
            prune,
            max_vocab,
            has_fixed_vocabulary,
        }
    }

    /// The settings without the subword tokenizer.
    pub(super) fn for_counting(&self, folder: &WorkFolder) -> Result<Settings> {
        let PlainSettings { tokens, lowercase, unit, line_ends, normalize, .. } = *self;
        let damaged = || ClusterError::DamagedWorkFile(folder.file(PLAN));
        let version = TokenizerVersion::from_number(self.tokenizer_version).ok_or_else(damaged)?;
        Ok(Settings {
            order: Order::new(self.order.into()).ok_or_else(damaged)?,
            text: TextSettings { tokens, lowercase, unit, line_ends, normalize, version }.into(),
            prune: self.prune.clone(),
            max_vocab: self.max_vocab,
            has_fixed_vocabulary: self.has_fixed_vocabulary,
        })
    }

    /// The whole settings.
    pub(super) fn for_text(&self, folder: &WorkFolder) -> Result<Settings> {
        let mut settings = self.for_counting(folder)?;
        if self.has_subword_tokenizer {
            let path = folder.file(TOKENIZER);
            settings.text = crate::settings::with_subword_tokenizer(*settings.text, &path)?;
        }
        Ok(settings)
    }
}

/// `path` as every worker can use it, whatever its own working directory.
pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).ok().filter(|path| path.to_str().is_some());
    let problem = || format!("needs paths that are valid Unicode, and {path:?} is none");
    absolute.ok_or_else(|| Error::invalid_option("client", problem()))
}
