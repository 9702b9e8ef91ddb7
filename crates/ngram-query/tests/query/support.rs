//! What the test modules share.

use std::path::Path;

use assert_cmd::Command;
use ngram_build::BuildOptions;
use ngram_core::text::TextRules;
use ngram_core::{
    Estimator, LanguageModel, Lexicon, Model, Order, Score, Smoothing, SmoothingOptions, State,
    WordId,
};
use ngram_query::{
    Evaluation, Export, Input, Label, Per, Run, ScoredRow, evaluate, export, score_rows,
};
use ngram_testkit::{Built, Reference, Symbol, build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

/// A random corpus, built with random options, beside its reference.
pub struct Case {
    pub text: String,
    /// Lines of the corpus, of another one, and of unknown words.
    pub held_out: String,
    pub order: usize,
    pub built: Built,
    pub reference: Reference,
    pub random: Xoshiro256PlusPlus,
}

impl Case {
    /// Odd seeds may prune and limit the vocabulary.
    pub fn new(seed: u64) -> Case {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let text = random_corpus(seed);
        let order = [1, 2, 3, 3, 4, 5, 7][random.random_range(0..7)];
        let mut options = spaced(order);
        if seed % 2 == 1 && random.random_bool(0.7) {
            let thresholds: &[u64] = [&[0, 1][..], &[0, 0, 1], &[0, 1, 1, 3]][seed as usize % 3];
            options.prune = thresholds.iter().copied().take(order).collect();
        }
        if seed % 2 == 1 && random.random_bool(0.5) {
            options.max_vocab = Some(random.random_range(1..20));
        }
        let other = random_corpus(seed + 1000);
        let lines = text.lines().take(4).chain(other.lines().take(6)).chain(["w1 new w1 w2 odd"]);
        Case {
            held_out: lines.map(|line| format!("{line}\n")).collect(),
            order,
            built: build_text(&text, &options),
            reference: Reference::new(&text, order, &options.prune, options.max_vocab),
            text,
            random,
        }
    }

    /// An order up to the model's, and perhaps the method's parameter. Some weights of a mix are 0.
    pub fn choose(&mut self, smoothing: Smoothing) -> SmoothingOptions {
        let order = self.random.random_range(1..=self.order + 1).min(self.order);
        let mut weights: Vec<f64> =
            (0..=order).map(|_| [0.0, 0.3, 2.0][self.random.random_range(0..3)]).collect();
        weights[self.random.random_range(0..=order)] = 1.0;
        let mut options = SmoothingOptions::from(smoothing);
        options.order = Order::new(order);
        match smoothing {
            _ if self.random.random() => {}
            Smoothing::Mix => options.weights = Some(weights),
            Smoothing::AddK => options.k = Some(0.05),
            Smoothing::StupidBackoff => options.alpha = Some(0.7),
            _ => {}
        }
        let has_floor = !matches!(smoothing, Smoothing::Fallback | Smoothing::None);
        options.vocab_size = (has_floor && self.random.random_bool(0.25)).then_some(5000);
        options
    }
}

pub fn estimator<'m>(
    model: &'m Model,
    smoothing: Smoothing,
    order: usize,
    weights: Option<&[f64]>,
) -> Estimator<'m> {
    Estimator::new(model, smoothing, Order::new(order), weights).unwrap()
}

pub fn kneser_ney(model: &Model) -> Estimator<'_> {
    estimator(model, Smoothing::KneserNey, model.order().get(), None)
}

pub fn with_options<'m>(model: &'m Model, options: &SmoothingOptions) -> Estimator<'m> {
    Estimator::with_options(model, options).unwrap()
}

/// A model of some other kind: it has only the methods that every model must.
pub struct WithoutCounts<'m>(pub Estimator<'m>);

impl Lexicon for WithoutCounts<'_> {
    fn text_rules(&self) -> &TextRules {
        self.0.text_rules()
    }

    fn check(&self) -> Result<(), ngram_core::Error> {
        self.0.check()
    }

    fn words(&self) -> u32 {
        self.0.words()
    }

    fn id(&self, word: &str) -> WordId {
        self.0.id(word)
    }

    fn word(&self, id: WordId) -> &str {
        self.0.word(id)
    }
}

impl LanguageModel for WithoutCounts<'_> {
    type State = State;
    type Scratch = ();

    fn order(&self) -> Order {
        self.0.order()
    }

    fn empty(&self) -> State {
        self.0.empty()
    }

    fn step(&self, state: &State, word: WordId) -> (Score, State) {
        self.0.step(state, word)
    }
}

pub fn evaluate_file(estimator: &Estimator<'_>, path: &Path) -> Evaluation {
    evaluate(estimator, Input::file(path), Run::default()).unwrap()
}

/// Passes the scored units of `text` to `each`.
pub fn for_each_unit(
    estimator: &Estimator<'_>,
    text: &str,
    mut each: impl FnMut(&ScoredRow<'_>) + Send,
) {
    score_rows(estimator, Input::text(text), Per::Sentence, threads(3), |rows| {
        rows.iter().for_each(&mut each);
        Ok(())
    })
    .unwrap();
}

pub fn exported(model: &Model, what: impl Into<Export>) -> String {
    let mut out = Vec::new();
    export(model, what.into(), &mut out, Run::default()).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn threads(threads: usize) -> Run<'static> {
    Run { threads: Some(threads), ..Run::default() }
}

pub fn pruned(order: usize, prune: &[u64]) -> BuildOptions {
    spaced(order).with_prune(prune.to_vec())
}

pub fn symbol_of(label: Label<'_>) -> Symbol {
    match label {
        Label::Word(word) => Symbol::Word(word.into()),
        Label::Unknown(_) => Symbol::Unknown,
        Label::End => Symbol::End,
    }
}

/// A symbol as ARPA spells it. The random corpora have no word `<unk>`.
pub fn spelling(symbol: &Symbol) -> &str {
    match symbol {
        Symbol::Word(word) => word,
        Symbol::Unknown => "<unk>",
        Symbol::End => "</s>",
        Symbol::Start => "<s>",
    }
}

/// The text of some symbols, without their markers.
pub fn typed(symbols: &[Symbol]) -> String {
    let words = symbols.iter().filter(|symbol| !matches!(symbol, Symbol::Start | Symbol::End));
    words.map(spelling).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let is_close = found == expected || (found / expected - 1.0).abs() <= tolerance;
    assert!(is_close, "found {found}, expected {expected}");
}

/// What a run of the command gave.
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// Runs `ngram-query ARGS[0] MODEL ARGS[1..]`.
pub fn run(model: &Path, args: &[&str], stdin: impl Into<Vec<u8>>) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-query"));
    let output = command.arg(args[0]).arg(model).args(&args[1..]).write_stdin(stdin).output();
    let output = output.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().expect("no signal"), out, err }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json_lines(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, status: i32, saying: &str) {
        assert!(
            self.status == status && self.err.contains(saying),
            "{}: {}",
            self.status,
            self.err
        );
    }
}
