//! What is compared, and the project's targets.

use super::comparison::{Case, Entry, Measure, Measure::*, Target, Target::*};
use super::files::{self, SPILL};

pub struct Group {
    pub name: &'static str,
    pub cases: fn() -> Vec<Case>,
}

pub const GROUPS: [Group; 9] = [
    Group { name: "build", cases: build },
    Group { name: "inputs", cases: inputs },
    Group { name: "scale", cases: scale },
    Group { name: "import", cases: import },
    Group { name: "generate", cases: generate },
    Group { name: "shaping", cases: shaping },
    Group { name: "score", cases: score },
    Group { name: "query", cases: query },
    Group { name: "decode", cases: decode },
];

const FIVE_MILLISECONDS: Target = AtMost(0.005);

fn case(title: &'static str, entries: impl IntoIterator<Item = Entry>) -> Case {
    Case { title, entries: entries.into_iter().collect() }
}

fn entry(label: &str, measure: Measure) -> Entry {
    Entry { label: label.to_owned(), measure, target: None }
}

impl Entry {
    fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }
}

/// A build at order 5 within `memory`.
fn bounded_build(text: &str, memory: &str) -> String {
    format!("{} --memory {memory} --temp-dir {SPILL}", files::build(text, "5", "out.ngm"))
}

/// `memory` is enough for `lmplz` not to spill. Reserving much more would slow it down.
fn kenlm_build(text: &str, memory: &str) -> Entry {
    let lmplz = format!("lmplz -o 5 -S {memory} -T . --skip_symbols --text {text} --arpa out.arpa");
    let steps = vec![lmplz, "build_binary probing out.arpa out.probing".into()];
    entry("`lmplz` and `build_binary probing`", Steps(steps))
}

fn build() -> Vec<Case> {
    let ours = |text| entry("ngramkit", Time(files::build(text, "5", "out.ngm")));
    let size = |label, format: &str| {
        entry(label, PerNgram { file: format!("mixed.5.{format}"), model: "mixed.5.ngm".into() })
    };
    vec![
        case(
            "Building 8 million words at order 5",
            [kenlm_build("8-million.txt", "2G"), ours("8-million.txt").target(Better(45.0))],
        ),
        case(
            "Building mixed",
            [
                kenlm_build("mixed.train.txt", "8G"),
                ours("mixed.train.txt").target(Better(45.0)),
                entry("`--memory 256M`", Time(bounded_build("mixed.train.txt", "256M")))
                    .target(Memory(256)),
            ],
        ),
        case(
            "The size of mixed, lossless unless stated, for each n-gram",
            [
                size("KenLM's smallest trie", "trie"),
                size("KenLM's probing file", "probing"),
                size("counts", "ngm").target(AtMost(1.36)),
                size("stored probabilities", "stored").target(AtMost(6.0)),
                size("KenLM's trie at 8 bits", "trie8"),
                size("stored probabilities at 8 bits", "stored8").target(AtMost(2.8)),
            ],
        ),
    ]
}

fn inputs() -> Vec<Case> {
    let build = |label, input| entry(label, Time(format!("ngram-build {input} -o out.ngm")));
    let skewed =
        |label, text| entry(label, PerToken(bounded_build(text, "256M"))).target(Memory(256));
    vec![
        case(
            "Building mixed.txt with the default tokenizer",
            [
                build("plain text", "mixed.txt"),
                build("gzip", "mixed.gz").target(Within(1.3)),
                build("JSON Lines", "mixed.jsonl").target(Within(1.3)),
                build("with GPT-2's tokenizer", "mixed.txt --tokenizer gpt2.json")
                    .target(Within(2.0)),
            ],
        ),
        case(
            "Building from many files",
            [
                build("Reuters as one file", "reuters-joined.txt --encoding windows-1252"),
                build("a file a story", "reuters-raw --encoding windows-1252").target(Within(1.5)),
            ],
        ),
        case(
            "Skewed input in 256 MiB",
            [
                skewed("mixed", "mixed.train.txt"),
                skewed("mixed as one line", "one-line.txt"),
                skewed("5 million distinct words", "distinct-words.txt"),
            ],
        ),
    ]
}

fn scale() -> Vec<Case> {
    let build = |label, text| entry(label, PerToken(bounded_build(text, "2G")));
    vec![case(
        "Building in 2 GiB; the larger texts are copies of mixed with words swapped",
        [
            build("mixed", "mixed.train.txt"),
            build("ten times mixed", "mixed10.txt").target(Memory(2048)),
            build("a billion words", "billion.txt").target(Within(1.0 / 0.7)),
        ],
    )]
}

fn import() -> Vec<Case> {
    let ours = format!("ngram-build mixed.5.arpa --memory 256M --temp-dir {SPILL} -o out.ngm");
    let kenlm = "build_binary probing mixed.5.arpa out.probing";
    vec![case(
        "Importing mixed from an ARPA file",
        [
            entry("`build_binary probing`", Time(kenlm.into())),
            entry("ngramkit, `--memory 256M`", Time(ours)).target(Better(5.0)),
        ],
    )]
}

fn sampling(model: &str, samples: u32, options: &str) -> String {
    format!("ngram-gen {model} --seed 1 --threads 1 -n {samples} {options}")
}

fn generate() -> Vec<Case> {
    let plain = |label, model| entry(label, PerWord(sampling(model, 200_000, "--allow-copies")));
    let new =
        |label, options| entry(label, PerSample(sampling("shakespeare.ngm", 10_000, options)));
    let python = |label, job: &str| entry(label, Reported(format!("py generate {job}")));
    let first = |label, options: &str| {
        entry(label, Time(format!("ngram-gen {options} --seed 1"))).target(FIVE_MILLISECONDS)
    };
    vec![
        case(
            "200,000 plain samples, on one thread",
            [
                python("compiled markovify, Reuters", "markovify walk reuters-sentences.txt"),
                plain("Reuters", "reuters.3.ngm").target(Better(20.0)),
                plain("mixed", "mixed.5.ngm").target(Better(7.0)),
            ],
        ),
        case(
            "New sentences from Shakespeare, on one thread",
            [
                python("compiled markovify", "markovify make_sentence shakespeare.txt"),
                new("ngramkit", "").target(Better(50.0)),
                new("`--temperature 0.7`", "--temperature 0.7"),
                new(
                    "and `--min-length 8 --max-chars 140 --unique --avoid sword`",
                    "--temperature 0.7 --min-length 8 --max-chars 140 --unique --avoid sword",
                ),
                python("a Python loop", "ngramkit generate shakespeare.ngm"),
            ],
        ),
        case(
            "From process start",
            [
                first("the first word, mixed", "mixed.5.ngm --length 1"),
                first("the first word, ten times mixed", "mixed10.5.ngm --length 1"),
                first("a new sentence, Shakespeare", "shakespeare.ngm"),
                first("a new sentence, mixed", "mixed.5.ngm"),
                first("a new sentence, ten times mixed", "mixed10.5.ngm"),
            ],
        ),
    ]
}

fn shaping() -> Vec<Case> {
    let shaped = |title, model, samples| {
        let entry = |options: &str| {
            entry(&format!("`{options}`"), PerWord(sampling(model, samples, options)))
        };
        let smoothed = [
            "--smoothing kneser-ney --temperature 0.7",
            "--smoothing kneser-ney --top-p 0.9",
            "--smoothing kneser-ney --top-k 40",
            "--smoothing mix --top-p 0.9",
        ];
        let smoothed = smoothed.map(|options| entry(options).target(Within(20.0)));
        case(title, [entry("--allow-copies")].into_iter().chain(smoothed))
    };
    vec![
        shaped("Shaping 5,000 samples from mixed", "mixed.5.ngm", 5_000),
        shaped("Shaping 100,000 samples from mixed", "mixed.5.ngm", 100_000),
        shaped("Shaping 5,000 samples from ten times mixed", "mixed10.5.ngm", 5_000),
        shaped("Shaping 100,000 samples from ten times mixed", "mixed10.5.ngm", 100_000),
    ]
}

fn score() -> Vec<Case> {
    let kenlm = |model, text| {
        entry("KenLM's `query`, probing", Scoring(format!("query -v summary {model} < {text}")))
    };
    let ours = |label, model, text| {
        entry(label, Scoring(format!("ngram-query score {model} {text} --threads 1")))
    };
    let loading =
        |model| entry("of which loading the file", Time(format!("query -v summary {model}")));
    let test = "mixed.test.txt";
    let python = |label, job: &str| entry(label, Reported(format!("py score {job} {test}")));
    vec![
        case(
            "Scoring 5.4 million unseen words, on one thread",
            [
                kenlm("no-reviews.5.probing", "reviews.txt"),
                loading("no-reviews.5.probing"),
                ours("counts", "no-reviews.5.ngm", "reviews.txt").target(Better(2.0)),
            ],
        ),
        case(
            "Scoring mixed.test.txt, on one thread",
            [
                kenlm("mixed.5.probing", test),
                loading("mixed.5.probing"),
                ours("counts", "mixed.5.ngm", test),
                ours("stored probabilities", "mixed.5.stored", test).target(Better(2.5)),
                ours("KenLM's probing file", "mixed.5.probing", test).target(Better(1.5)),
            ],
        ),
        case(
            "Scoring mixed.test.txt from Python",
            [
                python("a loop of kenlm's `score`", "kenlm score mixed.5.probing"),
                python("a loop of `score`", "ngramkit score mixed.5.ngm").target(Better(1.0)),
                python("`score_batch`, on all cores", "ngramkit score_batch mixed.5.ngm")
                    .target(Better(3.0)),
            ],
        ),
    ]
}

fn query() -> Vec<Case> {
    let query = |command, arguments, seconds| {
        let line = format!("ngram-query {command} mixed.5.ngm {arguments}");
        entry(&format!("`{command} {arguments}`"), Time(line)).target(AtMost(seconds))
    };
    let collocations = |title, order| {
        let job = |module| Reported(format!("py collocate {module} reuters-sentences.txt {order}"));
        case(
            title,
            [
                entry("NLTK", job("nltk")),
                entry("ngramkit, on all cores", job("ngramkit")).target(Better(50.0)),
            ],
        )
    };
    vec![
        case(
            "Queries of mixed, from process start",
            [
                query("find", "'a * of'", 0.005),
                query("find", "'* of the'", 0.1),
                query("next", "'of the' --smoothing kneser-ney", 0.005),
                query("next", "'of the' --smoothing kneser-ney --prefix s", 0.005),
                query("top", "--order 2 --by pmi", 1.0),
            ],
        ),
        collocations("From Reuters' text to its best bigrams by PMI, in Python", 2),
        collocations("From Reuters' text to its best trigrams by PMI, in Python", 3),
    ]
}

fn decode() -> Vec<Case> {
    let decoder = |label, module, model| {
        entry(label, Reported(format!("py decode {module} noisy.npz {model}")))
    };
    let kenlm = "mixed.3.probing mixed.3.words";
    vec![case(
        "Decoding speech at order 3, on one thread",
        [
            decoder("ctc-beam-decoder", "ctc_beam_decoder", kenlm),
            decoder("pyctcdecode", "pyctcdecode", kenlm),
            decoder("ngramkit", "ngramkit.ctc", "mixed.3.ngm").target(Better(3.0)),
        ],
    )]
}
