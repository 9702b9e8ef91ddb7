//! Writing any model as a `.ngm` file of stored probabilities: whole, quantised or pruned.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Seek, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use ngram_core::text::TextRules;
use ngram_core::text::option_name::option;
use ngram_core::text::shown::grouped;
use ngram_core::{Lexicon, Observer, Order, Stage};

use crate::AnyModel;
use crate::arpa::Origin;
use crate::error::{Error, Result};
use crate::import::import;
use crate::open::{Identified, OpenOptions, arpa_text_rules, identify};
use crate::plain::{self, PlainModel, Pruner, mix};
use crate::resources::Resources;

const QUANTIZE_BITS: RangeInclusive<u8> = 2..=16;
/// What a model that must shrink to a size is quantised to, unless the caller says otherwise. The
/// n-grams that this makes room for are worth far more than the precision.
const BITS_FOR_A_SIZE: u8 = 8;

/// Where a model is written. It must be empty at first.
pub trait Output: Write + Seek + Send {
    /// Drops all that was written, and goes back to the start.
    fn clear(&mut self) -> io::Result<()>;
}

impl Output for Cursor<Vec<u8>> {
    fn clear(&mut self) -> io::Result<()> {
        self.get_mut().clear();
        self.rewind()
    }
}

impl Output for BufWriter<File> {
    fn clear(&mut self) -> io::Result<()> {
        self.rewind()?;
        self.get_ref().set_len(0)
    }
}

/// How to write a model. By default all of it is written, and nothing is lost.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreOptions {
    /// The bits for each probability and back-off weight above the unigrams: 2 to 16.
    pub quantize: Option<u8>,
    /// Prune to this many n-grams, unigrams included.
    pub max_ngrams: Option<u64>,
    /// Prune to this many bytes.
    pub max_size: Option<u64>,
    /// Prune to this order.
    pub order: Option<Order>,
    /// The rules for text that the file records; by default the model's.
    pub text: Option<TextRules>,
    /// The bound on resident memory, in bytes. An import keeps to it by using temporary files.
    /// Mixing and pruning are refused if they do not fit.
    pub memory: Option<u64>,
    /// Where temporary files go; by default the system's folder for them.
    pub temp_dir: Option<PathBuf>,
    /// The most threads to use; by default all cores.
    pub threads: Option<usize>,
}

impl StoreOptions {
    /// Refuses values that no model could meet.
    pub fn check(&self) -> Result<()> {
        if self.quantize.is_some_and(|bits| !QUANTIZE_BITS.contains(&bits)) {
            let (least, most) = QUANTIZE_BITS.into_inner();
            return Err(Error::invalid_option(
                "quantize",
                format!("must be {least} to {most} bits"),
            ));
        }
        for (name, value) in [("max_ngrams", self.max_ngrams), ("max_size", self.max_size)] {
            if value == Some(0) {
                return Err(Error::invalid_option(name, "must be above 0"));
            }
        }
        Ok(())
    }

    /// Opens a model that is to be stored, within the bound on memory.
    pub fn open(&self, path: &Path, observer: &dyn Observer) -> Result<AnyModel> {
        let options = OpenOptions::default();
        identify(Origin::File(path.into()), &options)?
            .into_model(&options, &self.resources(observer))
    }

    fn may_prune(&self) -> bool {
        self.max_ngrams.is_some() || self.max_size.is_some()
    }

    fn resources<'a>(&self, observer: &'a dyn Observer) -> Resources<'a> {
        Resources::new(self.memory, self.threads, self.temp_dir.as_deref(), observer)
    }
}

/// As [`store`], for the model at `path`. An ARPA file that is not pruned goes to `out` without ever
/// being in memory whole. Returns the model's [notes](AnyModel::notes).
pub fn convert(
    path: &Path,
    out: &mut dyn Output,
    options: &StoreOptions,
    observer: &dyn Observer,
) -> Result<Vec<String>> {
    options.check()?;
    let resources = options.resources(observer);
    let mut identified = identify(Origin::File(path.into()), &OpenOptions::default())?;
    if let Identified::Arpa(reader) = &mut identified
        && !options.may_prune()
        && reader.has_order(options.order)?
    {
        let rules = options.text.clone().unwrap_or_else(arpa_text_rules);
        import(&mut **reader, &rules, options.quantize, out, &resources)?;
        return Ok(std::mem::take(&mut reader.notes));
    }
    let model = identified.into_model(&OpenOptions::default(), &resources)?;
    store(&model, out, options, observer)?;
    Ok(model.notes())
}

/// Writes `model` to `out` as a model of stored probabilities. Counts are smoothed by Kneser-Ney,
/// and a mixture becomes one back-off model.
///
/// The same model and options give the same bytes, whatever the threads and memory.
pub fn store(
    model: &AnyModel,
    out: &mut dyn Output,
    options: &StoreOptions,
    observer: &dyn Observer,
) -> Result<()> {
    options.check()?;
    let resources = &options.resources(observer);
    let rules = options.text.as_ref().unwrap_or(model.text_rules());
    let lowers_order = match options.order {
        Some(asked) if asked > model.order() => {
            return Err(ngram_core::Error::OrderTooHigh { asked, order: model.order() }.into());
        }
        asked => asked.is_some_and(|asked| asked < model.order()),
    };
    let may_prune = options.may_prune() || lowers_order;
    if let AnyModel::KenLm(kenlm) = model
        && !may_prune
    {
        return import(&mut kenlm.listing("an import")?, rules, options.quantize, out, resources);
    }
    require_memory(model, may_prune, resources)?;
    let whole = load(model, resources)?;
    observer.stage(Stage::Converting, None);
    let keeps_all = !lowers_order && options.max_ngrams.is_none_or(|most| whole.len() <= most);
    let mut writer = Shrinker { rules, quantize: options.quantize, resources };
    let image = match options.max_size {
        None if keeps_all => return whole.write(rules, options.quantize, out, resources),
        None => {
            let pruner = Pruner::new(whole, options.order, observer)?;
            let pruned = pruner.prune(most_ngrams(&pruner, options.max_ngrams)?, observer)?;
            drop(pruner);
            return pruned.write(rules, options.quantize, out, resources);
        }
        Some(max_size) => 'image: {
            for quantize in [options.quantize, options.quantize.or(Some(BITS_FOR_A_SIZE))] {
                writer.quantize = quantize;
                if keeps_all && let Some(image) = writer.whole_within(&whole, max_size)? {
                    break 'image image;
                }
            }
            let pruner = Pruner::new(whole, options.order, observer)?;
            writer.pruned_within(&pruner, most_ngrams(&pruner, options.max_ngrams)?, max_size)?
        }
    };
    out.write_all(&image).and_then(|()| out.flush()).map_err(Error::Output)
}

/// How well each of `smaller`, which are pruned from `whole` by any method, predicts the text that
/// `whole` would write: the base-10 logarithm of its perplexity there. It takes the memory of pruning.
pub fn cross_entropies(
    whole: &AnyModel,
    smaller: &[AnyModel],
    options: &StoreOptions,
    observer: &dyn Observer,
) -> Result<Vec<f64>> {
    let resources = &options.resources(observer);
    require_memory(whole, true, resources)?;
    observer.stage(Stage::Converting, None);
    let smaller = smaller.iter().map(|model| load(model, resources));
    plain::cross_entropies(load(whole, resources)?, smaller, observer)
}

fn require_memory(model: &AnyModel, may_prune: bool, resources: &Resources<'_>) -> Result<()> {
    let (job, bytes_per_ngram) = match model {
        _ if may_prune => ("pruning", Pruner::BYTES_PER_NGRAM),
        // The parts and the result, and for two levels, what lines each part up with the result.
        AnyModel::Mixture(mixture) => {
            ("mixing", 2 * PlainModel::BYTES_PER_NGRAM + 12 * mixture.parts().len() as u64)
        }
        _ => ("storing", 2 * PlainModel::BYTES_PER_NGRAM),
    };
    let parts = match model {
        AnyModel::Mixture(mixture) => mixture.parts(),
        _ => std::slice::from_ref(model),
    };
    let ngrams = parts.iter().flat_map(AnyModel::ngrams).fold(0, u64::saturating_add);
    resources.require(ngrams.saturating_mul(bytes_per_ngram), || {
        format!("{job} {} n-grams", grouped(ngrams))
    })
}

fn load(model: &AnyModel, resources: &Resources<'_>) -> Result<PlainModel> {
    match model {
        AnyModel::Counts(counts) => PlainModel::of_counts(counts, resources.observer),
        AnyModel::Mixture(mixture) => {
            let parts = mixture.parts().iter().map(|part| load(part, resources));
            mix(parts.collect::<Result<_>>()?, mixture.weights(), resources.observer)
        }
        _ => PlainModel::of_stored(
            &model.to_stored_within("mixing or pruning", resources)?,
            resources.observer,
        ),
    }
}

fn most_ngrams(pruner: &Pruner, max_ngrams: Option<u64>) -> Result<u64> {
    let (least, all) = pruner.sizes().into_inner();
    match max_ngrams {
        Some(most) if most < least => Err(below_vocabulary("max_ngrams", grouped(least))),
        most => Ok(most.unwrap_or(all).min(all)),
    }
}

fn below_vocabulary(name: &'static str, least: String) -> Error {
    let problem = format!(
        "must be at least {least}, which the unigrams take; for less, build from text with {}",
        option("max_vocab")
    );
    Error::invalid_option(name, problem)
}

/// Writes models into memory, to find one of a given size.
struct Shrinker<'a> {
    rules: &'a TextRules,
    quantize: Option<u8>,
    resources: &'a Resources<'a>,
}

impl Shrinker<'_> {
    /// The search for a size ends this near to it, and aims at the middle of that stretch.
    const TOLERANCE: f64 = 0.02;

    fn image(&self, model: &PlainModel) -> Result<Vec<u8>> {
        let mut image = Cursor::new(Vec::new());
        model.write(self.rules, self.quantize, &mut image, self.resources)?;
        Ok(image.into_inner())
    }

    fn whole_within(&self, model: &PlainModel, max_size: u64) -> Result<Option<Vec<u8>>> {
        // An n-gram takes at least two bits, so a much larger model need not be tried.
        if model.len() / 4 > max_size {
            return Ok(None);
        }
        Ok(Some(self.image(model)?).filter(|image| image.len() as u64 <= max_size))
    }

    /// Narrows the number of n-grams from both sides, taking the size to be linear between them.
    fn pruned_within(&self, pruner: &Pruner, most_ngrams: u64, max_size: u64) -> Result<Vec<u8>> {
        let try_size = |ngrams| self.image(&pruner.prune(ngrams, self.resources.observer)?);
        let mut fitting_ngrams = *pruner.sizes().start();
        let mut fitting = try_size(fitting_ngrams)?;
        if fitting.len() as u64 > max_size {
            return Err(below_vocabulary(
                "max_size",
                format!("{} bytes", grouped(fitting.len() as u64)),
            ));
        }
        let aim = max_size as f64 * (1.0 - Self::TOLERANCE / 2.0);
        let mut too_many = most_ngrams + 1;
        let mut bytes_per_ngram = 2.0 + f64::from(self.quantize.unwrap_or(24)) / 6.0;
        while (fitting.len() as f64) < max_size as f64 * (1.0 - Self::TOLERANCE)
            && fitting_ngrams + 1 < too_many
        {
            let more = (aim - fitting.len() as f64) / bytes_per_ngram;
            let ngrams =
                fitting_ngrams.saturating_add(more as u64).clamp(fitting_ngrams + 1, too_many - 1);
            let image = try_size(ngrams)?;
            let growth =
                (image.len() as f64 - fitting.len() as f64) / (ngrams - fitting_ngrams) as f64;
            // Padding can hide the growth of a small step. Then the next step is longer.
            bytes_per_ngram = growth.max(bytes_per_ngram / 2.0);
            if image.len() as u64 <= max_size {
                fitting_ngrams = ngrams;
                fitting = image;
            } else {
                too_many = ngrams;
            }
        }
        Ok(fitting)
    }
}
