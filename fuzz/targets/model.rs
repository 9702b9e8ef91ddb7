//! Any bytes as a model, read in every way. Any answer or error will do; a panic or a hang will not.

#![no_main]

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{fs, io};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use ngram_build::{BuildOptions, Source, build};
use ngram_core::raw::{CountKind, Node};
use ngram_core::{Estimator, Model, Order, Smoothing, WordId};
use ngram_gen::{Batch, Detail, Generator, Options, sample_seed};
use ngram_query::{Export, Input, Markers, Run, SentenceScorer, Table};
use ngram_testkit::{header_offset, reseal};

/// The preamble's reserved bytes, which readers ignore, choose the reading and its options.
const CHOICES: Range<usize> = 32..64;
const SAMPLE: &str = include_str!("../../corpora/sample.txt");
const METHODS: [Smoothing; 7] = [
    Smoothing::Fallback,
    Smoothing::None,
    Smoothing::Mix,
    Smoothing::KneserNey,
    Smoothing::AddK,
    Smoothing::WittenBell,
    Smoothing::StupidBackoff,
];
/// A consistent model may claim a trillion tokens, and merging those rightly takes long.
const MERGED_TOKENS: u64 = 1 << 30;

fuzz_target!(|bytes: &[u8]| {
    let _ = Model::from_bytes(bytes.to_vec());
    let mut bytes = bytes.to_vec();
    reseal(&mut bytes);
    let Ok(model) = Model::from_bytes(bytes.clone()) else { return };
    let mut choices = Choices(bytes[CHOICES].iter());
    let readings = [look_up, score, rank, export, copies, generate, generate];
    match readings.get(choices.below(readings.len() + 1)) {
        Some(read) => read(&model, &mut choices),
        None if model.tokens() < MERGED_TOKENS => merge(&bytes, &mut choices),
        None => {}
    }
});

// Most of a small model is padding, and an insertion moves every section. So most mutations change
// a few bytes in place: in the choices, in the header, or near a byte that is not zero.
fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    let draw = |number, below: usize| sample_seed(seed.into(), number) as usize % below;
    let Some(header) = header_offset(&bytes[..len.min(most)]).filter(|_| draw(1, 16) > 0) else {
        return fuzzer_mutate(bytes, len, most);
    };
    let len = len.min(most);
    let start = match draw(2, 4) {
        0 => CHOICES.start + draw(3, CHOICES.len()),
        1 => header + draw(3, len - header),
        _ => (3..40).map(|number| draw(number, header)).find(|&at| bytes[at] != 0).unwrap_or(0),
    };
    let window = &mut bytes[start..len.min(start + 1 + draw(40, 12))];
    fuzzer_mutate(window, window.len(), window.len());
    len
});

struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, end: usize) -> usize {
        usize::from(*self.0.next().expect("a byte for each choice")) % end
    }

    fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    fn maybe<T: Copy>(&mut self, values: &[T]) -> Option<T> {
        self.below(2 * values.len()).checked_sub(values.len()).map(|index| values[index])
    }

    fn order(&mut self, model: &Model) -> Option<Order> {
        Order::new(self.below(model.order().get() + 1))
    }

    /// Up to two words in a row of the seeds' text.
    fn phrase(&mut self) -> String {
        let words = SAMPLE.split_whitespace().skip(self.below(256)).take(self.below(3));
        words.collect::<Vec<_>>().join(" ")
    }
}

fn text() -> &'static str {
    &SAMPLE[..SAMPLE.floor_char_boundary(400)]
}

fn run() -> Run<'static> {
    Run { threads: Some(1), ..Run::default() }
}

fn look_up(model: &Model, choices: &mut Choices<'_>) {
    ngram_text::shown::write_json(&mut io::sink(), &ngram_query::info(model))
        .expect("a sink has room");
    let vocabulary = model.vocabulary();
    for id in (0..vocabulary.words().min(100) + 3).map(WordId) {
        vocabulary.id(vocabulary.word(id));
    }
    model.may_hold_unit(&[WordId(1), WordId(2)]);
    let _ = model.unit_fingerprints().map(|fingerprints| fingerprints.iter().count());
    for markers in [Markers::NONE, Markers::BOTH] {
        let _ = ngram_query::count(model, &choices.phrase(), markers);
    }
    for (length, level) in model.levels().iter().enumerate().skip(1) {
        let node = Node(choices.0.as_slice()[0].into());
        let context = model.context(length, model.levels()[length - 1].parent_of(node));
        for counts in
            [CountKind::Raw, CountKind::Adjusted].into_iter().filter(|_| context.children.len > 0)
        {
            let total = model.child_counts(length, context, counts).total;
            let child = level.pick(context.children, counts, total / 2);
            level.find(context.children, level.key(context.children, child));
        }
    }
}

fn score(model: &Model, choices: &mut Choices<'_>) {
    let (smoothing, order) = (choices.one_of(&METHODS), choices.order(model));
    let estimator = Estimator::new(model, smoothing, order, None).expect("the order fits");
    let _ = ngram_query::evaluate(&estimator, Input::text(choices.one_of(&["a", SAMPLE])), run());
    let _ = ngram_query::evaluate(&estimator, Input::text(text()), run());
    let _ = ngram_query::score_rows(
        &estimator,
        Input::text(text()),
        ngram_query::Per::Sentence,
        run(),
        |_| Ok(()),
    );
    let _ = ngram_query::explain(&estimator, Input::text(text()), run(), |_| Ok(()));
    SentenceScorer::default().score(&estimator, &choices.phrase(), Markers::BOTH);
    if smoothing == Smoothing::Mix {
        let _ = ngram_query::tune(model, Input::text(choices.phrase()), order, run());
    }
}

fn rank(model: &Model, choices: &mut Choices<'_>) {
    let (smoothing, order) = (choices.one_of(&METHODS), choices.order(model));
    let estimator = Estimator::new(model, smoothing, order, None).expect("the order fits");
    let limit = choices.maybe(&[1, 20]);
    let _ = ngram_query::next(&estimator, &choices.phrase(), choices.one_of(&[false, true]), limit);
    let pattern = format!("* {} *", choices.phrase());
    let _ = ngram_query::find(model, &pattern, Markers::NONE, limit, run());
    let _ = ngram_query::top(model, order.unwrap_or(model.order()), limit.unwrap_or(500), run());
}

fn export(model: &Model, choices: &mut Choices<'_>) {
    let table = choices.one_of(&[Table::Arpa, Table::Counts, Table::Vocabulary]);
    let what = Export {
        order: choices.order(model),
        json: choices.one_of(&[false, true]),
        ..table.into()
    };
    let _ = ngram_query::export(model, what, io::sink(), run());
}

fn copies(model: &Model, choices: &mut Choices<'_>) {
    let length = choices.order(model);
    let _ = ngram_query::copied(model, Input::text(text()), length, run());
    let _ = ngram_query::mark_copies(model, Input::text(text()), length, run(), |_| Ok(()));
}

fn generate(model: &Model, choices: &mut Choices<'_>) {
    let length = choices.maybe(&[1, 30]);
    let options = Options {
        length,
        max_length: length.is_none().then_some(20),
        min_length: choices.maybe(&[3]),
        max_chars: choices.maybe(&[80]),
        order: choices.order(model),
        smoothing: choices.maybe(&METHODS),
        temperature: choices.maybe(&[0.0, 0.5, 3.0]),
        top_k: choices.maybe(&[1, 5]),
        top_p: choices.maybe(&[0.3, 0.95]),
        max_copy: choices.maybe(&[1, 2]),
        include: Some(choices.phrase()).filter(|phrase| !phrase.is_empty()),
        allow_copies: choices.one_of(&[false, true]),
        ends_with: choices.maybe(&[()]).map(|()| choices.phrase()),
        avoid: choices.maybe(&[()]).map(|()| choices.phrase()).into_iter().collect(),
        detail: choices.one_of(&[Detail::Text, Detail::Probability, Detail::Steps]),
        ..Options::default()
    };
    // A long run decodes the levels. With a constraint, each of its samples could take many tries.
    let is_free = options.include.is_none() && options.max_chars.is_none();
    let samples = if is_free { choices.one_of(&[1, 2, 3, 20, 20, 20, 20, 600]) } else { 1 };
    let batch = Batch { samples, seed: choices.below(256) as u64, threads: Some(1) };
    // Constraints that cannot be met are tried for millions of tokens, which would stall the search.
    let has_phrase = options.include.is_some() || options.ends_with.is_some();
    let observer = CancelAfter { polls: AtomicU32::new(0), most: if has_phrase { 400 } else { 8 } };
    if let Ok(generator) = Generator::new(model, &options) {
        let _ = generator.samples_with(&[choices.phrase()], batch, &observer);
    }
}

struct CancelAfter {
    polls: AtomicU32,
    most: u32,
}

impl ngram_core::Observer for CancelAfter {
    fn is_cancelled(&self) -> bool {
        self.polls.fetch_add(1, Relaxed) > self.most
    }
}

/// What a merge accepts gives a sound model, which merges to the same bytes.
fn merge(bytes: &[u8], choices: &mut Choices<'_>) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let [given, once, twice] = ["given", "once", "twice"].map(|name| folder.path().join(name));
    fs::write(&given, bytes).expect("room for the model");
    let plain = BuildOptions::default().with_memory(256 << 20).with_threads(1);
    let options = plain.clone().with_max_vocab(choices.maybe(&[5]));
    let merged = build(vec![Source::Path(given)], &once, &options, &());
    if merged.is_ok() && options.max_vocab.is_none() {
        build(vec![Source::Path(once.clone())], &twice, &plain, &()).expect("a sound model");
        assert!(fs::read(once).ok() == fs::read(twice).ok());
    }
}
