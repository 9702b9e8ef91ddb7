//! Builds whose result is a model of stored probabilities: imports, mixtures and pruned models.
//!
//! `ngram-backoff` does the work. Here the inputs become models, with any text counted first.

use std::io::Cursor;
use std::path::Path;
use std::str::FromStr;

use ngram_backoff::{
    AnyModel, Mixture, StoreOptions, arpa_text_rules, cross_entropies, is_backoff_model,
};
use ngram_core::text::option_name::{option, option_with};
use ngram_core::text::{TextRules, Token, TokenSink, Tokenizer};
use ngram_core::{Lexicon, Model, ModelFile, Observer, WordId};
use ngram_input::{Reader, Source};

use crate::cutoffs::CutOffSearch;
use crate::error::{Error, Result};
use crate::inputs::{has_filters, path_of};
use crate::memory::MemoryBudget;
use crate::options::BuildOptions;
use crate::output::Destination;
use crate::pipeline::CountTexts;
use crate::report::Report;
use crate::settings;

/// The weights of a mixture, one for each input. It parses from `auto` or from `0.7,0.3`.
#[derive(Clone, Debug, PartialEq)]
pub enum Mix {
    /// Those that suit the held-out text best.
    Auto,
    /// In proportion to these.
    Weights(Vec<f64>),
}

impl FromStr for Mix {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Mix, Self::Err> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Mix::Auto);
        }
        let weights = text.split(',').map(|weight| weight.trim().parse().ok());
        weights
            .collect::<Option<_>>()
            .map(Mix::Weights)
            .ok_or("give a weight for each input, as in 0.7,0.3, or auto")
    }
}

/// Whether the options or the inputs call for a model of stored probabilities.
pub(crate) fn is_wanted(sources: &[Source], options: &BuildOptions) -> bool {
    options.mix.is_some()
        || options.held_out.is_some()
        || options.quantize.is_some()
        || options.max_ngrams.is_some()
        || options.max_size.is_some()
        || sources.iter().any(|source| backoff_path(source, options).is_some())
}

/// A format that is given says that the input is text, whatever it looks like. In a mixture it is
/// that of the texts beside the models.
fn backoff_path<'a>(source: &'a Source, options: &BuildOptions) -> Option<&'a Path> {
    let may_be_model = options.read.format.is_none() || options.mix.is_some();
    path_of(source).filter(|path| may_be_model && is_backoff_model(path))
}

fn model_path<'a>(source: &'a Source, options: &BuildOptions) -> Option<&'a Path> {
    backoff_path(source, options).or(path_of(source).filter(|path| ngram_input::is_model(path)))
}

pub(crate) fn build(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    observer: &dyn Observer,
    count: &CountTexts<'_>,
) -> Result<Report> {
    settings::check_values(options)?;
    let destination = Destination::prepare(output, &[])?;
    let mut store = StoreOptions::default();
    store.quantize = options.quantize;
    store.max_ngrams = options.max_ngrams;
    store.max_size = options.max_size;
    store.order = options.order;
    store.memory = Some(MemoryBudget::bound_or_default(options.memory));
    store.temp_dir = Some(options.temp_dir.clone().unwrap_or_else(|| destination.folder().into()));
    store.threads = options.threads;
    store.check()?;
    check_mix(sources.len(), options)?;

    let report = Report::default();
    let job = Job { options, observer, count, destination, store, report };
    let backoff_model = sources.iter().find_map(|source| backoff_path(source, options));
    match (&options.mix, backoff_model) {
        (Some(mix), _) => job.mix(sources, mix),
        (None, Some(path)) if sources.len() == 1 => job.convert(path),
        (None, Some(path)) => Err(Error::invalid_option(
            "mix",
            format!(
                "is needed, since {} has no counts to merge: give a weight for each input",
                path.display()
            ),
        )),
        (None, None) => job.shrink(sources),
    }
}

fn check_mix(inputs: usize, options: &BuildOptions) -> Result<()> {
    match (&options.mix, &options.held_out) {
        (Some(Mix::Auto), None) => Err(Error::invalid_option(
            "mix",
            format!("is auto, which needs a text: pass {}", option("held_out")),
        )),
        // A missing file is found now, and not after the counting.
        (Some(Mix::Auto), Some(path)) => {
            Reader::new(vec![Source::from(path.clone())], &options.read, arpa_text_rules())?;
            Ok(())
        }
        (_, Some(_)) => Err(Error::invalid_option(
            "held_out",
            format!("is only for {}", option_with("mix", "auto")),
        )),
        (Some(Mix::Weights(weights)), None) => {
            Ok(Mixture::shares(weights, inputs, "mix").map(drop)?)
        }
        (None, None) => Ok(()),
    }
}

/// The first option that acts on counts, if any is given.
fn counting_option(options: &BuildOptions) -> Option<&'static str> {
    let given = [
        ("prune", !options.prune.is_empty()),
        ("max_vocab", options.max_vocab.is_some()),
        ("vocab", options.vocab.is_some()),
    ];
    given.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
}

/// Refuses the options that would have no effect when every input is a model.
fn check_without_text(options: &BuildOptions) -> Result<()> {
    if let Some(name) = counting_option(options) {
        let problem = format!(
            "acts while text is counted, and no input is text: to shrink a model of probabilities, \
             pass {} or {}",
            option("max_ngrams"),
            option("max_size")
        );
        return Err(Error::invalid_option(name, problem));
    }
    if has_filters(&options.read) && options.held_out.is_none() {
        return Err(Error::FiltersWithoutText);
    }
    Ok(())
}

struct Job<'a> {
    options: &'a BuildOptions,
    observer: &'a dyn Observer,
    count: &'a CountTexts<'a>,
    destination: Destination,
    store: StoreOptions,
    /// What is known so far.
    report: Report,
}

impl Job<'_> {
    /// One model of probabilities to another.
    fn convert(mut self, path: &Path) -> Result<Report> {
        check_without_text(self.options)?;
        self.store.text = Some(settings::text_rules(self.options, Some(&rules_of(path)))?);
        let (file, notes) = self.destination.write_with(self.observer, |out| {
            ngram_backoff::convert(path, out, &self.store, self.observer)
        })?;
        self.report.notes = notes;
        self.finish(file)
    }

    /// Texts and models of counts, which are merged first.
    fn shrink(mut self, sources: Vec<Source>) -> Result<Report> {
        let options = self.options;
        let lone_model = match &sources[..] {
            [source] if counting_option(options).is_none() => model_path(source, options),
            _ => None,
        };
        let is_as_wanted = |model: &Model| {
            settings::for_reduction(options, model).is_ok_and(|wanted| wanted == *model.settings())
                && !has_filters(&options.read)
        };
        let counts = match lone_model.map(Model::open).transpose()?.filter(is_as_wanted) {
            Some(model) => model,
            None => self.count(sources, options)?,
        };
        // Counts take a quarter of the room of probabilities, and can do more.
        match options.max_size {
            _ if options.quantize.is_some() => self.store(&counts.into()),
            _ if self.fits(&counts) => {
                self.keep_counts(&counts, "the whole model fits, so it keeps its counts".into())
            }
            Some(max_size) if counts.bytes() > max_size => self.shrink_to_size(&counts, max_size),
            // For a number of n-grams, relative entropy chooses better than cut-offs do.
            _ => self.store(&counts.into()),
        }
    }

    fn fits(&self, counts: &Model) -> bool {
        self.options.max_size.is_none_or(|most| counts.bytes() <= most)
            && self
                .options
                .max_ngrams
                .is_none_or(|most| counts.ngrams().iter().sum::<u64>() <= most)
    }

    /// Prunes `counts` both by relative entropy and by cut-offs, and writes the one that loses less.
    fn shrink_to_size(self, counts: &Model, max_size: u64) -> Result<Report> {
        let Job { options, observer, .. } = self;
        let whole = AnyModel::from(counts);
        let mut image = Cursor::new(Vec::new());
        ngram_backoff::store(&whole, &mut image, &self.store, observer)?;
        let stored = ModelFile::from_bytes(image.into_inner())?;
        let memory = self.store.memory.map(|bound| bound.saturating_sub(stored.bytes()));
        let threads = options.threads;
        let temp_dir = self.temp_dir();
        let search = CutOffSearch { max_size, memory, threads, temp_dir, observer };
        if let Some(cut) = search.run(counts)?.filter(|cut| self.fits(cut)) {
            let rivals = [AnyModel::from(&cut), AnyModel::Stored(stored.clone().try_into()?)];
            let entropies = cross_entropies(&whole, &rivals, &self.store, observer)?;
            if entropies[0] <= entropies[1] {
                let cut_offs: Vec<_> = cut.settings().prune.iter().map(u64::to_string).collect();
                let note = format!(
                    "cut-offs lose the least at this size, so the model keeps its counts: it has all \
                     that {} would leave, and may have some more",
                    option_with("prune", cut_offs.join(","))
                );
                return self.keep_counts(&cut, note);
            }
        }
        let file = self.copy(&stored)?;
        self.finish(file)
    }

    fn keep_counts(self, counts: &Model, note: String) -> Result<Report> {
        self.copy(counts)?;
        Ok(Report { notes: vec![note], tally: self.report.tally, ..Report::of(counts) })
    }

    /// Writes `model` to the destination as it is.
    fn copy(&self, model: &ModelFile) -> Result<ModelFile> {
        model.verify()?;
        let (file, ()) = self.destination.write_with(self.observer, |out| {
            out.write_all(model.as_bytes())
                .and_then(|()| out.flush())
                .map_err(ngram_backoff::Error::Output)?;
            Ok(model.check()?)
        })?;
        Ok(file)
    }

    fn temp_dir(&self) -> &Path {
        self.store.temp_dir.as_deref().unwrap_or(self.destination.folder())
    }

    /// Each input is a part. A text is cut as the mixture will cut a query.
    fn mix(mut self, sources: Vec<Source>, mix: &Mix) -> Result<Report> {
        let options = self.options;
        let weights = match mix {
            Mix::Weights(weights) => Mixture::shares(weights, sources.len(), "mix")?,
            Mix::Auto => vec![1.0; sources.len()],
        };
        let weighted = sources.iter().zip(&weights).filter(|&(_, &weight)| weight > 0.0);
        let models = weighted.clone().filter_map(|(source, _)| model_path(source, options));
        let text_options =
            BuildOptions { inherited_rules: mixture_rules(models), ..options.clone() };
        if sources.iter().all(|source| model_path(source, options).is_some()) {
            check_without_text(options)?;
        }
        // A text's model has only a temporary name.
        let names: Vec<_> = weighted
            .map(|(source, _)| {
                path_of(source).map_or("the text".into(), |path| path.display().to_string())
            })
            .collect();
        let mut parts = Vec::new();
        for source in sources {
            parts.push(match model_path(&source, options) {
                Some(path) => self.store.open(path, self.observer)?,
                None => self.count(vec![source], &text_options)?.into(),
            });
        }
        self.report.notes = parts.iter().flat_map(AnyModel::notes).collect();
        let mut mixture = Mixture::new(parts, &weights)?;
        self.report.notes.extend(mixture.note_on_case(|part| names.get(part).cloned()));
        let rules = settings::text_rules(options, Some(mixture.text_rules()))?;
        self.report.weights = weights;
        if let Some(path) = &options.held_out {
            mixture = mixture.tuned(&self.read_held_out(path, &mixture, &rules)?, self.observer)?;
            self.report.weights = mixture.weights().to_vec();
        }
        self.store.text = Some(rules);
        self.store(&mixture.into())
    }

    /// Counts `sources` into a temporary model.
    fn count(&mut self, sources: Vec<Source>, options: &BuildOptions) -> Result<Model> {
        let count = |path: &Path| (self.count)(sources, path, options);
        let (model, counted) = temporary_model(self.temp_dir(), count)?;
        self.report.tokens += counted.tokens;
        self.report.units += counted.units;
        self.report.long_tokens += counted.long_tokens;
        self.report.unknown_tokens += counted.unknown_tokens;
        self.report.tally += counted.tally;
        Ok(model)
    }

    fn read_held_out(
        &self,
        path: &Path,
        mixture: &Mixture,
        rules: &TextRules,
    ) -> Result<Vec<WordId>> {
        let mut tokenizer = Tokenizer::new(rules);
        let mut units = Units { mixture, ids: Vec::new(), is_in_unit: false };
        for chunk in Reader::new(vec![Source::from(path.to_owned())], &self.options.read, rules)? {
            self.observer.check()?;
            chunk?.tokenize(&mut tokenizer, &mut units)?;
        }
        units.end_unit();
        Ok(units.ids)
    }

    fn store(self, model: &AnyModel) -> Result<Report> {
        let write = |out: &mut dyn ngram_backoff::Output| {
            ngram_backoff::store(model, out, &self.store, self.observer)
        };
        let (file, ()) = self.destination.write_with(self.observer, write)?;
        self.finish(file)
    }

    fn finish(self, file: ModelFile) -> Result<Report> {
        let model = AnyModel::Stored(file.try_into()?);
        Ok(Report {
            words: model.words(),
            ngrams: model.ngrams(),
            bytes: model.bytes(),
            ..self.report
        })
    }
}

/// The model that `write` makes at a path in `folder`, open, and with that name gone again.
pub(crate) fn temporary_model<T>(
    folder: &Path,
    write: impl FnOnce(&Path) -> Result<T>,
) -> Result<(Model, T)> {
    // Only the name is taken, so that nothing is left behind if the reading is interrupted.
    let named = tempfile::Builder::new().prefix(".ngramkit-").suffix(".ngm").tempfile_in(folder);
    let failure = |cause| Error::Temporary { folder: folder.into(), cause };
    let path = named.map_err(failure)?.into_temp_path();
    let _ = std::fs::remove_file(&path);
    let written = write(&path)?;
    let model = Model::open(&path)?;
    let _ = ngram_core::raw::file_system::remove_open(&path);
    Ok((model, written))
}

/// The rules for text of the model at `path`, without reading an ARPA file.
fn rules_of(path: &Path) -> TextRules {
    ModelFile::open_for_scan(path)
        .map_or_else(|_| arpa_text_rules(), |file| file.settings().text.clone())
}

/// The rules that a mixture of `models` has: those of the first that has any of its own.
fn mixture_rules<'a>(mut models: impl Iterator<Item = &'a Path>) -> Option<TextRules> {
    let has_own_rules =
        |path: &&Path| !is_backoff_model(path) || rules_of(path) != arpa_text_rules();
    let first = models.next()?;
    Some(rules_of(std::iter::once(first).chain(models).find(has_own_rules).unwrap_or(first)))
}

/// Collects the ids of a text, with each unit between its markers.
struct Units<'a> {
    mixture: &'a Mixture,
    ids: Vec<WordId>,
    is_in_unit: bool,
}

impl TokenSink for Units<'_> {
    fn token(&mut self, token: Token<'_>) {
        if !std::mem::replace(&mut self.is_in_unit, true) {
            self.ids.push(self.mixture.start());
        }
        self.ids.push(self.mixture.id_of_token(token));
    }

    fn end_unit(&mut self) {
        if std::mem::take(&mut self.is_in_unit) {
            self.ids.push(WordId::END);
        }
    }
}
