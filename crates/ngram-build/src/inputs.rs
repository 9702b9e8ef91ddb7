//! The inputs of a build, told apart and checked before any work.

use std::collections::HashSet;
use std::path::Path;

use ngram_core::text::Tokens;
use ngram_core::{Model, Settings};
use ngram_input::{Document, ReadOptions, Source};

use crate::error::{Error, Result};
use crate::options::BuildOptions;
use crate::settings;

pub(crate) struct Inputs {
    pub(crate) models: Vec<Model>,
    pub(crate) texts: Vec<Source>,
    /// Those of the new model.
    pub(crate) settings: Settings,
    /// Whether the only input is a model that has lost counts. It can be reduced, but not merged.
    pub(crate) is_reduction: bool,
}

impl Inputs {
    pub(crate) fn open(
        sources: Vec<Source>,
        output: &Path,
        options: &BuildOptions,
    ) -> Result<Self> {
        let (models, mut texts) = open_models(sources)?;
        let is_reduction =
            texts.is_empty() && matches!(&models[..], [model] if !model.settings().is_complete());
        let has_no_tokenizer = models.is_empty()
            && options.inherited_rules.is_none()
            && options.tokens.is_none()
            && options.tokenizer.is_none();
        let settings = match is_reduction {
            true => settings::for_reduction(options, &models[0])?,
            false if has_no_tokenizer && opens_with_token_list(&mut texts) => {
                // So that a query as a string is cut into the same tokens.
                settings::for_counting(&options.clone().with_tokens(Tokens::Space), &models)?
            }
            false => settings::for_counting(options, &models)?,
        };
        if texts.is_empty() && has_filters(&options.read) {
            return Err(Error::FiltersWithoutText);
        }
        if ngram_input::reads(&texts, output) {
            return Err(Error::OutputIsInput(output.into()));
        }
        Ok(Inputs { models, texts, settings, is_reduction })
    }
}

pub(crate) fn has_filters(options: &ReadOptions) -> bool {
    let ReadOptions { filters, containing, remove, extract, .. } = options;
    !(filters.is_empty() && containing.is_empty() && remove.is_empty() && extract.is_none())
}

/// Looks at the first document of the first source, and puts it back.
fn opens_with_token_list(texts: &mut [Source]) -> bool {
    let Some(Source::Documents(documents)) = texts.first_mut() else { return false };
    let first = documents.next();
    let is_token_list = matches!(first, Some(Ok(Document::Tokens(_))));
    let rest = std::mem::replace(documents, Box::new(std::iter::empty()));
    if let Some(first) = first {
        *documents = Box::new(std::iter::once(first).chain(rest));
    }
    is_token_list
}

/// Splits the inputs into models, opened, and texts.
fn open_models(sources: Vec<Source>) -> Result<(Vec<Model>, Vec<Source>)> {
    let has_magic: Vec<_> =
        sources.iter().map(|source| path_of(source).is_some_and(ngram_input::is_model)).collect();
    let known_models = sources.iter().zip(&has_magic).filter(|(_, has_magic)| **has_magic);
    let model_extensions: HashSet<_> = known_models
        .filter_map(|(source, _)| Some(path_of(source)?.extension().map(ToOwned::to_owned)))
        .collect();
    // A shard whose build or copy failed has lost its magic bytes, and must not pass for a text.
    let is_failed_model = |path: &Path| {
        let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return false };
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ngm"))
            || file.len() == 0
                && model_extensions.contains(&path.extension().map(ToOwned::to_owned))
    };

    let mut models = Vec::new();
    let mut texts = Vec::new();
    for (source, has_magic) in sources.into_iter().zip(has_magic) {
        match path_of(&source).filter(|path| has_magic || is_failed_model(path)) {
            Some(path) => {
                let model = Model::open_for_scan(path)?;
                model.release_pages();
                models.push(model);
            }
            None => texts.push(source),
        }
    }
    Ok((models, texts))
}

pub(crate) fn path_of(source: &Source) -> Option<&Path> {
    match source {
        Source::Path(path) => Some(path),
        _ => None,
    }
}
