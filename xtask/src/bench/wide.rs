//! The wide groups: every command, main option and Python call, on models of every kind.

use super::Group;
use super::files::{for_kenlm, model_command, training_text};
use super::row::{Measure, Measure::*, Row, Target::*, row};
use super::targets::{CONTROLS, GROWTH, first_word};

pub const GROUPS: &[Group] = &[
    ("wide-tiny", "A tiny corpus: sample.txt", || corpus("sample", "sample.txt")),
    ("wide-small", "A small corpus: Reuters", || corpus("news", "news.test.txt")),
    ("wide-middling", "A middling corpus: reviews", || corpus("reviews", "reviews.test.txt")),
    ("wide-large", "A large corpus: mixed", || corpus("mixed", "mixed.test.txt")),
    ("wide-growth", "Growth from a tenth of mixed to all of it", growth),
];

const TOKENS: [&str; 2] = ["space", "chars"];
const ORDERS: [u32; 3] = [2, 5, 12];

/// The highest order that KenLM's binary files take in its usual build.
const KENLM_MAX_ORDER: u32 = 6;

/// What follows `ngram-build`; TEXT stands for the training text.
const BUILDS: [&str; 15] = [
    "TEXT",
    "TEXT --tokens words --lowercase",
    "TEXT --tokens wordpunct",
    "TEXT --unit document",
    "TEXT --threads 1",
    "TEXT --memory 256M",
    "TEXT --prune 0,1",
    "TEXT --max-vocab 500",
    "TEXT --encoding windows-1252",
    "TEXT --remove '[0-9]+'",
    "TEXT.gz",
    "TEXT.jsonl",
    "TEXT.csv",
    "TEXT.csv --containing river",
    "- < TEXT",
];

/// What follows `ngram-query`, for jobs that no peer does; TEXT stands for held-out text.
const QUERIES: [&str; 13] = [
    "info MODEL",
    "count MODEL a",
    "next MODEL a",
    "next MODEL a --all --smoothing kneser-ney",
    "top MODEL",
    "top MODEL --order 2",
    "score MODEL TEXT --smoothing mix",
    "score MODEL TEXT --order 1",
    "tune MODEL TEXT",
    "copied MODEL TEXT",
    "export MODEL --counts",
    "export MODEL --vocabulary",
    "verify MODEL",
];

/// Options of `score`, and the `-v` with which KenLM's `query` prints the like.
const SCORES: [(&str, &str); 4] = [
    ("--threads 1", "summary"),
    ("--threads 2", "summary"),
    ("--each", "sentence"),
    ("--explain", "word"),
];

/// Options of `ngram-gen` beyond [`CONTROLS`].
const GENERATIONS: [&str; 5] = ["--order 1", "--max-copy K", "--include a", "--json", "--explain"];

/// One corpus, tokenizer and order.
struct Setting<'a> {
    corpus: &'a str,
    tokens: &'a str,
    order: u32,
    test_text: &'a str,
}

fn settings<'a>(corpus: &'a str, test_text: &'a str) -> impl Iterator<Item = Setting<'a>> {
    let at_orders = move |tokens| ORDERS.map(|order| Setting { corpus, tokens, order, test_text });
    TOKENS.into_iter().flat_map(at_orders)
}

fn build(pattern: &str, corpus: &str) -> String {
    format!("ngram-build -o out.ngm {}", pattern.replace("TEXT", &training_text(corpus)))
}

fn corpus(corpus: &str, test_text: &str) -> Vec<Row> {
    let mut rows: Vec<_> = BUILDS
        .map(|pattern| row(format!("build `{pattern}`"), Time(build(pattern, corpus))))
        .into();
    if corpus == "reviews" {
        let line = "ngram-build reviews.csv --where label=1 --remove '<br />' -o out.ngm";
        rows.push(row("build `reviews.csv --where --remove`", Time(line.into())));
    }
    for setting in settings(corpus, test_text) {
        rows.extend([setting.commands(), setting.python()].into_iter().flatten());
    }
    rows
}

fn growth() -> Vec<Row> {
    let grown = |case: String, small, large| {
        row(case, Time(large)).beside("a tenth", Time(small)).target(Within(GROWTH))
    };
    let mut rows = Vec::from(BUILDS.map(|pattern| {
        grown(format!("build `{pattern}`"), build(pattern, "tenth"), build(pattern, "mixed"))
    }));
    // The text to score and the samples to draw grow tenfold, on one model.
    for (small, large) in settings("tenth", "tenth.txt").zip(settings("mixed", "mixed.train.txt")) {
        let builds = [&small, &large].map(|setting| model_command(&setting.file("ngm")));
        let [small_build, large_build] = builds;
        rows.push(grown(large.case("build"), small_build, large_build));
        let same_model = Setting { test_text: small.test_text, ..large };
        for pattern in ["score MODEL TEXT", "copied MODEL TEXT"] {
            let case = large.case(&format!("`{pattern}`"));
            rows.push(grown(case, same_model.query(pattern), large.query(pattern)));
        }
        let [few, many] = [10_000, 100_000].map(|samples| large.generation(samples, ""));
        rows.push(grown(large.case("generate"), few, many));
        for pattern in ["top MODEL --order 2", "export MODEL --arpa", "verify MODEL"] {
            let case = large.case(&format!("`{pattern}`"));
            rows.push(grown(case, small.query(pattern), large.query(pattern)));
        }
    }
    rows
}

impl Setting<'_> {
    fn file(&self, format: &str) -> String {
        format!("{}.{}.{}.{format}", self.corpus, self.tokens, self.order)
    }

    fn case(&self, job: &str) -> String {
        let tokens = if self.tokens == "chars" { "characters" } else { "words" };
        format!("{tokens}, order {}: {job}", self.order)
    }

    fn query(&self, pattern: &str) -> String {
        let arguments = pattern.replace("MODEL", &self.file("ngm")).replace("TEXT", self.test_text);
        format!("ngram-query {arguments}")
    }

    fn generation(&self, samples: u32, options: &str) -> String {
        let options = options.replace('K', &(self.order - 1).to_string());
        format!(
            "ngram-gen {} --allow-copies --seed 1 --threads 1 -n {samples} {options}",
            self.file("ngm")
        )
    }

    /// The arguments with which a Python script builds this model.
    fn recipe(&self) -> String {
        format!("{} {} {}", training_text(self.corpus), self.tokens, self.order)
    }

    fn beside_kenlm(&self, row: Row, name: &str, kenlm: Measure) -> Row {
        if self.order > KENLM_MAX_ORDER { row } else { row.beside(name, kenlm).target(Better(1.0)) }
    }

    /// Sets `row` beside lmplz, which takes any order, unless its file would take tens of gigabytes.
    fn beside_lmplz(&self, row: Row) -> Row {
        if self.corpus == "mixed" && self.order > KENLM_MAX_ORDER {
            return row;
        }
        row.beside("lmplz", Time(model_command(&self.file("arpa")))).target(Better(1.0))
    }

    /// Sets `row` beside markovify, unless its chain would take many gigabytes.
    fn beside_markovify(&self, row: Row) -> Row {
        if self.corpus == "mixed" || self.corpus != "sample" && self.order > 5 {
            return row;
        }
        let walk = Reported(format!("py markovify walk {}", self.recipe()));
        row.beside("compiled markovify", walk).target(Better(1.0))
    }

    fn commands(&self) -> Vec<Row> {
        let [model, arpa, probing] = ["ngm", "arpa", "probing"].map(|format| self.file(format));
        let samples = 10_000;
        let plain = PerWord(self.generation(samples, ""));
        let build = row(self.case("build"), Time(model_command(&model)));
        let mut rows = vec![
            match self.order > KENLM_MAX_ORDER {
                true => self.beside_lmplz(build),
                false => self.beside_kenlm(
                    build,
                    "lmplz + build_binary",
                    Times(model_command(&arpa), model_command(&probing)),
                ),
            },
            self.beside_kenlm(
                row(self.case("size"), PerNgram(model.clone(), model.clone())),
                "KenLM probing",
                PerNgram(probing.clone(), model.clone()),
            ),
            self.beside_lmplz(row(
                self.case("ARPA file"),
                Time(self.query("export MODEL --arpa -o out.arpa")),
            )),
            row(self.case("merge"), Time(format!("ngram-build {model} {model} -o out.ngm"))),
            row(self.case("first word"), first_word(&model)).target(AtMost(0.005)),
            self.beside_markovify(row(self.case("generate"), plain)),
        ];
        let options = CONTROLS.map(|(options, _)| options).into_iter().chain(GENERATIONS);
        // In samples, not words: with `--json` or `--explain`, most of the output is not text.
        rows.extend(options.map(|options| {
            // Including a phrase searches the vocabulary for each word before it.
            let samples = if options.starts_with("--include") { 100 } else { samples };
            row(
                self.case(&format!("generate `{options}`")),
                Time(self.generation(samples, options)),
            )
            .beside("as many plain samples", Time(self.generation(samples, "")))
        }));
        let text = for_kenlm(self.test_text, self.tokens);
        rows.extend(SCORES.map(|(options, level)| {
            let ours = Time(self.query(&format!("score MODEL TEXT {options}")));
            let kenlm = Time(format!("query -v {level} {probing} < {text}"));
            let row = row(self.case(&format!("`score {options}`")), ours);
            self.beside_kenlm(row, "KenLM probing", kenlm)
        }));
        rows.extend(QUERIES.map(|job| row(self.case(&format!("`{job}`")), Time(self.query(job)))));
        rows
    }

    fn python(&self) -> Vec<Row> {
        let call = |name: &str, arguments: &str| {
            let script = Reported(format!("py ngramkit {name} {arguments}"));
            row(self.case(&format!("Python `{name}`")), script)
        };
        let (model, probing) = (self.file("ngm"), self.file("probing"));
        let with_text = format!("{model} {}", self.test_text);
        let mut build = call("build", &self.recipe());
        // NLTK takes minutes and gigabytes on anything larger.
        if self.corpus == "sample" {
            let nltk = Reported(format!("py nltk {}", self.recipe()));
            build = build.beside("nltk.lm", nltk).target(Better(1.0));
        }
        let mut rows = vec![build];
        rows.extend(["generate", "generate_batch"].map(|c| self.beside_markovify(call(c, &model))));
        let text = for_kenlm(self.test_text, self.tokens);
        for name in ["score", "score_batch", "full_scores", "perplexity", "contains"] {
            let theirs = name.trim_end_matches("_batch");
            let kenlm = Reported(format!("py kenlm {theirs} {probing} {text}"));
            // Character by character, kenlm would be given other strings to look up.
            let same_job = name != "contains" || self.tokens != "chars";
            let row = call(name, &with_text);
            rows.push(if same_job { self.beside_kenlm(row, "kenlm", kenlm) } else { row });
        }
        let others =
            ["open", "info", "count", "next", "top", "evaluate", "tune", "copied", "export"];
        rows.extend(others.map(|name| call(name, &with_text)));
        rows
    }
}
