//! Imports, mixtures and pruned models, through `build` and the command.

use std::path::{Path, PathBuf};
use std::process::Command;

use ngram_backoff::{AnyModel, Kind};
use ngram_build::{BuildOptions, Error, Mix, Report, Source, build};
use ngram_core::text::Tokens;
use ngram_core::{LanguageModel, Lexicon, Order, Smoothing};
use ngram_testkit::spaced;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../ngram-backoff/tests/models").join(name)
}

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/sample.txt")
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn try_build(
        &self,
        inputs: &[PathBuf],
        name: &str,
        options: &BuildOptions,
    ) -> Result<Report, Error> {
        build(inputs.iter().cloned().map(Source::from).collect(), &self.path(name), options, &())
    }

    fn build(&self, inputs: &[PathBuf], name: &str, options: &BuildOptions) -> AnyModel {
        let report = self.try_build(inputs, name, options).unwrap();
        let model = AnyModel::open(self.path(name)).unwrap();
        assert_eq!(report.ngrams, model.ngrams());
        assert_eq!(report.bytes, model.bytes());
        model
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[test]
fn arpa_files_and_tries_are_imported() {
    let folder = Folder::new();
    let defaults = BuildOptions::default();
    let arpa = [fixture("model.arpa")];
    let model = folder.build(&arpa, "m.ngm", &defaults);
    assert_eq!(model.kind(), Kind::Stored);
    assert_eq!(model.identity(), AnyModel::open(&arpa[0]).unwrap().identity());
    for same in [fixture("array.binary"), folder.path("m.ngm")] {
        assert_eq!(folder.build(&[same], "same.ngm", &defaults).identity(), model.identity());
    }
    assert!(
        folder.build(&arpa, "small.ngm", &defaults.clone().with_quantize(3)).bytes()
            < model.bytes()
    );
    assert_eq!(
        folder.build(&arpa, "low.ngm", &defaults.clone().with_order(Order::new(2))).ngrams(),
        model.ngrams()[..2]
    );
    let for_prose =
        folder.build(&arpa, "prose.ngm", &defaults.with_tokens(Tokens::Words).with_lowercase(true));
    assert_eq!(for_prose.tokenizer().split("The River."), ["the", "river"]);
}

#[test]
fn an_import_that_starts_again_leaves_nothing_of_its_first_attempt() {
    let folder = Folder::new();
    let whole = std::fs::read_to_string(fixture("model.arpa")).unwrap();
    let (before, after) = whole.split_once("\\3-grams:\n").unwrap();
    let holed = format!("{before}\\3-grams:\n{}", after.splitn(30, '\n').last().unwrap());
    std::fs::write(folder.path("holed.arpa"), &holed).unwrap();
    let model = folder.build(&[folder.path("holed.arpa")], "m.ngm", &BuildOptions::default());
    assert_eq!(model.identity(), AnyModel::from_bytes(holed).unwrap().identity());
}

#[test]
fn text_and_counts_shrink_to_the_same_model_and_keep_their_counts_if_they_fit() {
    let folder = Folder::new();
    let counts = folder.build(&[sample()], "counts.ngm", &spaced(3));
    let small = folder.build(&[sample()], "a.ngm", &spaced(3).with_max_ngrams(3000));
    assert_eq!(small.ngrams().iter().sum::<u64>(), 3000);
    let from_counts =
        |options: BuildOptions| folder.build(&[folder.path("counts.ngm")], "b.ngm", &options);
    assert_eq!(
        from_counts(BuildOptions::default().with_max_ngrams(3000)).identity(),
        small.identity()
    );
    assert_eq!(
        from_counts(BuildOptions::default().with_max_size(counts.bytes())).identity(),
        counts.identity()
    );
    assert_eq!(from_counts(BuildOptions::default().with_quantize(8)).kind(), Kind::Stored);
    assert_eq!(from_counts(spaced(2).with_quantize(8)).order().get(), 2);
    assert_eq!(folder.names(), ["a.ngm", "b.ngm", "counts.ngm"]);
}

#[test]
fn a_size_is_met_by_cut_offs_where_those_lose_less() {
    let folder = Folder::new();
    let text = std::fs::read_to_string(sample()).unwrap();
    let loss = |model: &AnyModel| {
        let model = model.language_model(&Smoothing::KneserNey.into()).unwrap();
        let marked = text
            .lines()
            .flat_map(|line| ["<s>"].into_iter().chain(line.split_whitespace()).chain(["</s>"]));
        let ids: Vec<_> = marked.map(|word| model.id_or_marker(word)).collect();
        let mut loss = 0.0;
        model.score_each(&mut Default::default(), &ids, |_, score| loss -= score.log10());
        let mut listed = Vec::new();
        for context in ids.windows(2).take(200) {
            model.distribution(&model.state_after(context), &mut listed);
            let error = listed.iter().map(|entry| entry.1).sum::<f64>() - 1.0;
            assert!(error.abs() < 1e-9 || model.estimator().is_none(), "{error}");
        }
        loss
    };
    let train = [sample()];
    let whole = folder.build(&train, "whole.ngm", &spaced(3));
    let cut_off = folder.build(&train, "cut.ngm", &spaced(3).with_prune([0, 0, 1]));
    let max_size = cut_off.bytes().midpoint(whole.bytes());
    let within = spaced(3).with_max_size(max_size);
    let filled = folder.build(&train, "filled.ngm", &within);
    let stored = folder.build(&train, "stored.ngm", &within.with_quantize(8));
    assert_eq!((filled.kind(), stored.kind()), (Kind::Counts, Kind::Stored));
    assert!((max_size * 95 / 100..=max_size).contains(&filled.bytes()), "{}", filled.bytes());
    assert!(loss(&filled) < loss(&stored).min(loss(&cut_off)));
    // Without the n-grams that fill it, it is the model that its cut-offs give.
    let again = folder.build(&[folder.path("filled.ngm")], "again.ngm", &BuildOptions::default());
    assert_eq!(again.identity(), cut_off.identity());
    assert!(folder.names().iter().all(|name| !name.starts_with('.')));
}

#[test]
fn a_mixture_of_a_folded_model_and_a_cased_text_names_both() {
    let options = BuildOptions::default().with_mix(Mix::Weights(vec![1.0, 1.0]));
    let report = Folder::new().try_build(&[fixture("model.arpa"), sample()], "m.ngm", &options);
    let note = report.unwrap().notes.concat();
    assert!(
        note.contains("model.arpa has its words in lower") && note.contains("sample.txt in both"),
        "{note}"
    );
}

#[test]
fn texts_and_models_mix_with_given_or_tuned_weights() {
    let folder = Folder::new();
    std::fs::write(folder.path("domain.txt"), "shares rose 3 %\nshares fell\n").unwrap();
    std::fs::write(folder.path("dev.txt"), "shares rose\nshares fell 3 %\n").unwrap();
    let inputs = [fixture("trie.binary"), folder.path("domain.txt")];
    let given = BuildOptions::default().with_mix(Mix::Weights(vec![3.0, 1.0]));
    assert_eq!(folder.try_build(&inputs, "m.ngm", &given).unwrap().weights, [0.75, 0.25]);
    let tuned = BuildOptions::default().with_mix(Mix::Auto).with_held_out(folder.path("dev.txt"));
    assert!(folder.try_build(&inputs, "m.ngm", &tuned).unwrap().weights[1] > 0.9);
    let model = AnyModel::open(folder.path("m.ngm")).unwrap();
    assert_eq!(model.text_rules().tokens, Tokens::Space);
    assert!(["shares", "the"].iter().all(|word| model.is_word(model.id(word))));
}

#[test]
fn a_text_in_a_mixture_is_cut_as_the_mixture_cuts_a_query() {
    const TEXT: &str = "Zany, quixotic jackdaws!";
    let folder = Folder::new();
    let text = folder.path("text.txt");
    std::fs::write(&text, TEXT).unwrap();
    let options = || BuildOptions::default().with_order(Order::new(2));
    let pieces = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../ngram-subword/tests/subwords/data/bpe-bytes.model");
    folder.build(&[sample()], "prose.ngm", &options());
    folder.build(&[sample()], "lower.ngm", &options().with_lowercase(true));
    folder.build(&[sample()], "pieces.ngm", &options().with_tokenizer(pieces));
    for (first, weight, ruling) in [
        (fixture("model.arpa"), 1.0, "prose.ngm"),
        (fixture("model.arpa"), 1.0, "pieces.ngm"),
        (folder.path("prose.ngm"), 0.0, "lower.ngm"),
    ] {
        let mix = BuildOptions::default().with_mix(Mix::Weights(vec![weight, 1.0, 1.0]));
        let mixture = folder.build(&[first, folder.path(ruling), text.clone()], "m.ngm", &mix);
        assert_eq!(mixture.text_rules(), AnyModel::open(folder.path(ruling)).unwrap().text_rules());
        for token in mixture.tokenizer().split(TEXT) {
            assert!(mixture.is_word(mixture.id(&token)), "{token} with {ruling}");
        }
    }
}

#[test]
fn the_format_of_a_mixtures_text_leaves_an_arpa_file_a_model() {
    let folder = Folder::new();
    let inputs = [fixture("model.arpa"), sample()];
    let mut options = BuildOptions::default().with_mix(Mix::Weights(vec![1.0, 1.0]));
    let guessed = folder.build(&inputs, "guessed.ngm", &options);
    options.read.format = Some("text".parse().unwrap());
    assert_eq!(folder.build(&inputs, "given.ngm", &options).identity(), guessed.identity());
}

#[test]
fn wrong_calls_are_refused_and_write_nothing() {
    let folder = Folder::new();
    let one = [fixture("model.arpa")];
    let two = [fixture("model.arpa"), sample()];
    let options = BuildOptions::default;
    for (inputs, options, expected) in [
        (&two[..], options(), "has no counts to merge"),
        (&two, options().with_mix(Mix::Weights(vec![1.0])), "each of the 2 models"),
        (&two, options().with_mix(Mix::Auto), "held"),
        (&two, options().with_held_out(sample()), "is only for"),
        (&one, options().with_prune([0, 1]), "no input is text"),
        (&one, options().with_quantize(1), "2 to 16"),
        (&one, options().with_max_size(100), "which the unigrams take"),
        (&one, options().with_order(Order::new(5)), "above the model's order"),
        (&[fixture("probing.binary")], options(), "only their hashes"),
    ] {
        let error = folder.try_build(inputs, "m.ngm", &options).unwrap_err();
        assert!(error.is_usage() && error.to_string().contains(expected), "{error}");
    }
    assert!(folder.names().is_empty());
}

#[cfg(feature = "cli")]
#[test]
fn the_command_reports_the_weights_and_the_notes() {
    let folder = Folder::new();
    let arpa = std::fs::read_to_string(fixture("model.arpa")).unwrap();
    std::fs::write(folder.path("a.arpa"), arpa.replace("<unk>", "unk")).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_ngram-build"))
        .args([folder.path("a.arpa"), fixture("trie.binary")])
        .args([
            "--mix",
            "0.7,0.3",
            "--quantize",
            "8",
            "--max-size",
            "1M",
            "--max-ngrams",
            "200",
            "-o",
        ])
        .arg(folder.path("m.ngm"))
        .output()
        .unwrap();
    let summary = String::from_utf8(output.stderr).unwrap();
    for expected in ["weights: 0.7,0.3", "has no <unk>", "200 n-grams"] {
        assert!(output.status.success() && summary.contains(expected), "{summary}");
    }
}
