//! The default groups: the project's speed and size targets.

use super::Group;
use super::files::{lmplz, model_command};
use super::row::{MIB, Measure, Measure::*, Row, Target::*, row};

pub const GROUPS: &[Group] = &[
    ("build", "Building mixed at order 5", build),
    ("generate", "Generating on one thread", generate),
    ("controls", "Generation controls", controls),
    ("score", "Scoring and exporting mixed at order 5", score),
    ("inputs", "Forms of input", inputs),
    ("memory", "Building mixed at order 5 in 256 MiB", memory),
    ("skew", "Skewed input in 256 MiB", skew),
    ("merge", "Merging mixed from four shards", merge),
    ("scale", "Ten times mixed in 2 GiB", scale),
    ("python", "Python calls, timed inside the process", python),
];

const MIXED: &str = "mixed.space.5.ngm";
const MIXED_ARPA: &str = "mixed.space.5.arpa";
const MIXED_PROBING: &str = "mixed.space.5.probing";
const BOUNDED: &str = "mixed.space.5.ngm-256M";
const REUTERS: &str = "reuters.space.3.ngm";

/// The most that ten times the input may cost.
pub const GROWTH: f64 = 13.0;

/// Enough samples for start-up to count little, as markovify's is not timed at all.
const LONG_RUN: u32 = 600_000;

fn markovify_on_reuters() -> Measure {
    Reported("py markovify walk reuters-sentences.txt space 3".into())
}

/// The plain draw, which is what markovify's compiled chain does.
fn generation(model: &str, samples: u32, threads: u32, options: &str) -> Measure {
    let line = format!(
        "ngram-gen {model} --allow-copies --seed 1 -n {samples} --threads {threads} {options}"
    );
    PerWord(line.trim_end().into())
}

pub fn first_word(model: &str) -> Measure {
    Time(format!("ngram-gen {model} --seed 1 --length 1"))
}

fn build() -> Vec<Row> {
    vec![
        row("text to queryable file", Time(model_command(MIXED)))
            .beside(
                "lmplz + build_binary",
                Times(model_command(MIXED_ARPA), model_command(MIXED_PROBING)),
            )
            .target(Better(15.0)),
        row("file size", PerNgram(MIXED.into(), MIXED.into()))
            .beside("KenLM probing", PerNgram(MIXED_PROBING.into(), MIXED.into()))
            .target(AtMost(1.7)),
    ]
}

fn generate() -> Vec<Row> {
    let new_text = "ngram-gen shakespeare.prose.5.ngm --seed 1 -n 10000 --threads 1";
    let mut rows = vec![
        row("first word, mixed", first_word(MIXED))
            .beside("a tiny model", first_word("sample.space.5.ngm"))
            .target(AtMost(0.005)),
        row("Reuters, order 3", generation(REUTERS, LONG_RUN, 1, ""))
            .beside("compiled markovify", markovify_on_reuters())
            .target(Better(20.0)),
        row("mixed, order 5", generation(MIXED, LONG_RUN, 1, ""))
            .beside("compiled markovify on Reuters", markovify_on_reuters())
            .target(Better(6.0)),
        row("Shakespeare, new text", PerWord(new_text.into()))
            .beside(
                "markovify's defaults",
                Reported("py markovify defaults shakespeare.txt".into()),
            )
            .target(Better(50.0)),
    ];
    // From the commonest words of Reuters down to one that it has once.
    rows.extend(["the", "said", "wheat", "economists", "Saskatchewan", "granddaughters"].map(
        |word| {
            let line = format!("ngram-gen {REUTERS} --seed 1 --include {word}");
            row(format!("Reuters, `--include {word}`"), Time(line)).target(AtMost(0.05))
        },
    ));
    rows
}

/// Each option that steers generation, and the most that it may cost beside plain fallback.
pub const CONTROLS: [(&str, f64); 11] = [
    ("--smoothing kneser-ney", 3.0),
    ("--smoothing mix", 3.0),
    ("--smoothing none", 5.0),
    ("--temperature 0.7", 5.0),
    ("--temperature 0 --length 25", 5.0),
    ("--top-k 40", 5.0),
    ("--top-p 0.9", 5.0),
    ("--length 25", 5.0),
    ("--min-length 20", 5.0),
    ("--max-length 15", 5.0),
    ("--max-chars 140", 5.0),
];

fn controls() -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, model, max_copy) in
        [("Reuters", REUTERS, "--max-copy 2"), ("mixed", MIXED, "--max-copy 4")]
    {
        let sample = |options| generation(model, 50_000, 1, options);
        rows.extend(CONTROLS.into_iter().chain([(max_copy, 5.0)]).map(|(options, most)| {
            row(format!("{name}, `{options}`"), sample(options))
                .beside("fallback", sample(""))
                .target(Within(most))
        }));
        let prompted = generation(model, 1, 1, "--prompts mixed.test.txt.prompts");
        rows.extend([
            row(format!("{name}, `--prompts`"), prompted)
                .beside("fallback", sample(""))
                .target(Within(5.0)),
            row(format!("{name}, two threads"), generation(model, LONG_RUN, 2, ""))
                .beside("one thread", generation(model, LONG_RUN, 1, ""))
                .target(Better(1.8)),
        ]);
    }
    rows
}

fn score() -> Vec<Row> {
    let text = "mixed.test.txt";
    let mut rows = Vec::from([(1, 1.3), (2, 2.0)].map(|(threads, times)| {
        let line = format!("ngram-query score {MIXED} {text} --threads {threads}");
        row(format!("test text, `--threads {threads}`"), Time(line))
            .beside("KenLM probing", Time(format!("query -v summary {MIXED_PROBING} < {text}")))
            .target(Better(times))
    }));
    rows.push(
        row("ARPA file", Time(format!("ngram-query export {MIXED} --arpa -o out.arpa")))
            .beside("lmplz", Time(model_command(MIXED_ARPA)))
            .target(Better(3.0)),
    );
    rows
}

fn inputs() -> Vec<Row> {
    let plain = "ngram-build mixed.txt -o prose.ngm";
    let form = |input: &str| format!("ngram-build {input} -o out.ngm");
    let news = |input: &str| Time(form(&format!("{input} --encoding windows-1252")));
    let spaced = PerToken("ngram-build mixed.txt --tokens space -o space.ngm".into());
    vec![
        row("mixed.txt, default options", PerToken(plain.into()))
            .beside("`--tokens space`", spaced)
            .target(Within(1.3)),
        row("gzip", Time(form("mixed.txt.gz")))
            .beside("plain", Time(plain.into()))
            .target(Within(1.3)),
        row("JSON Lines", Time(form("mixed.txt.jsonl")))
            .beside("plain", Time(plain.into()))
            .target(Within(1.3)),
        row("Reuters, a file a story", news("reuters-raw"))
            .beside("one file", news("reuters-joined.txt"))
            .target(Within(1.5)),
    ]
}

fn memory() -> Vec<Row> {
    // Its ARPA file is the same under any bound, so one run of build_binary serves both groups.
    let kenlm = lmplz("mixed.train.txt", "5", "256M", "out.arpa");
    vec![
        row("text to queryable file", Time(model_command(BOUNDED)))
            .beside("lmplz -S 256M + build_binary", Times(kenlm, model_command(MIXED_PROBING)))
            .target(Better(6.0)),
        row("peak memory", PeakMemory(model_command(BOUNDED))).target(AtMost(256.0 * MIB)),
        row("peak temporary files", PeakTemporary(model_command(BOUNDED)))
            .beside("the corpus", FileSize("mixed.train.txt".into()))
            .target(Within(4.0)),
        row("model, against no bound", Differ(BOUNDED.into(), MIXED.into())).target(AtMost(0.0)),
    ]
}

fn skew() -> Vec<Row> {
    let cases = [
        ("one word 50 million times", "one-word", 5),
        ("one line a million times", "same-line", 5),
        ("5 million distinct words", "distinct-words", 5),
        ("mixed as one line", "one-line", 5),
        ("mixed at order 32", "mixed", 32),
    ];
    let rows = cases.map(|(case, corpus, order)| {
        let line = model_command(&format!("{corpus}.space.{order}.ngm-256M"));
        [
            row(case, PerToken(line.clone())).beside("mixed", PerToken(model_command(BOUNDED))),
            row(format!("{case}: peak memory"), PeakMemory(line)).target(AtMost(256.0 * MIB)),
        ]
    });
    rows.into_iter().flatten().collect()
}

fn merge() -> Vec<Row> {
    let shards = [1, 2, 3, 4].map(|shard| format!("shard{shard}.space.5.ngm")).join(" ");
    vec![
        row("merge", Time(format!("ngram-build {shards} -o merged.ngm")))
            .beside("one build", Time(model_command(MIXED)))
            .target(Within(1.5)),
        row("model, against one build", Differ("merged.ngm".into(), MIXED.into()))
            .target(AtMost(0.0)),
    ]
}

fn scale() -> Vec<Row> {
    let (small, large) = ("mixed.space.5.ngm-2G", "mixed10.space.5.ngm-2G");
    let verify = |model| Time(format!("ngram-query verify {model}"));
    vec![
        row("build", Time(model_command(large)))
            .beside("mixed", Time(model_command(small)))
            .target(Within(GROWTH)),
        row("peak memory", PeakMemory(model_command(large))).target(AtMost(2048.0 * MIB)),
        row("peak temporary files", PeakTemporary(model_command(large)))
            .beside("the corpus", FileSize("mixed10.txt".into())),
        row("first word", first_word(large))
            .beside("mixed", first_word(small))
            .target(AtMost(0.005)),
        row("verify", verify(large)).beside("mixed", verify(small)).target(Within(GROWTH)),
    ]
}

fn python() -> Vec<Row> {
    let ours = |call: &str| Reported(format!("py ngramkit {call}"));
    let kenlm = Reported(format!("py kenlm score {MIXED_PROBING} mixed.test.txt"));
    vec![
        row("a loop of `score`, mixed", ours(&format!("score {MIXED} mixed.test.txt")))
            .beside("kenlm", kenlm.clone())
            .target(Better(1.0)),
        row("`score_batch`, mixed", ours(&format!("score_batch {MIXED} mixed.test.txt")))
            .beside("kenlm", kenlm)
            .target(Better(3.0)),
        row("a loop of plain `generate`, Reuters", ours(&format!("generate {REUTERS}")))
            .beside("compiled markovify", markovify_on_reuters()),
        row("`build` from strings, Reuters", ours("build reuters-sentences.txt space 3"))
            .beside("nltk.lm", Reported("py nltk reuters-sentences.txt space 3".into()))
            .target(Better(100.0)),
    ]
}
