//! Exports, read back by plain parsers.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use ngram_core::text::Tokens;
use ngram_core::{Order, Smoothing};
use ngram_query::{
    Error, Export, Input, Observer, Run, Table, evaluate, export_to_file, probability,
};
use ngram_testkit::{Symbol, build_text, random_corpus, spaced};

use crate::support::*;

/// Each n-gram's log10 probability and back-off weight.
pub struct Arpa<'a>(HashMap<Vec<&'a str>, (f64, f64)>);

impl<'a> Arpa<'a> {
    pub fn parse(text: &'a str) -> Self {
        let sections: Vec<&str> = text.split("\n\n").collect();
        let [head, levels @ .., "\\end\\\n"] = &sections[..] else { panic!("no end: {text}") };
        let mut ngrams = HashMap::new();
        let mut expected_head = String::from("\\data\\");
        for (level, length) in levels.iter().zip(1..) {
            let mut lines = level.lines();
            assert_eq!(lines.next().unwrap(), format!("\\{length}-grams:"));
            expected_head += &format!("\nngram {length}={}", lines.clone().count());
            for fields in lines.map(|line| line.split('\t').collect::<Vec<_>>()) {
                let words: Vec<&str> = fields[1].split(' ').collect();
                assert_eq!(
                    (words.len(), fields.len()),
                    (length, 2 + usize::from(length < levels.len()))
                );
                let number = |at: usize| fields.get(at).map_or(0.0, |text| text.parse().unwrap());
                assert!(ngrams.insert(words, (number(0), number(2))).is_none());
            }
        }
        assert_eq!(*head, expected_head);
        Arpa(ngrams)
    }

    /// The logarithm of the probability of a line, whose words may be unknown.
    pub fn log10_of_line(&self, line: &'a str, order: usize) -> f64 {
        let known = |word| if self.0.contains_key(&vec![word]) { word } else { "<unk>" };
        let unit: Vec<&str> =
            ["<s>"].into_iter().chain(line.split(' ').map(known)).chain(["</s>"]).collect();
        (1..unit.len()).map(|at| self.log10(&unit[at.saturating_sub(order - 1)..=at])).sum()
    }

    pub fn log10(&self, ngram: &[&'a str]) -> f64 {
        let backoff = || self.0.get(&ngram[..ngram.len() - 1]).map_or(0.0, |row| row.1);
        self.0.get(ngram).map_or_else(|| backoff() + self.log10(&ngram[1..]), |row| row.0)
    }
}

#[test]
fn an_arpa_reader_finds_the_reference_probabilities() {
    for seed in 0..30 {
        let mut case = Case::new(seed);
        let order = case.choose(Smoothing::KneserNey).order.unwrap().get();
        let what = Export { order: Order::new(order), ..Table::Arpa.into() };
        let text = exported(&case.built.model, what);
        let arpa = Arpa::parse(&text);
        for unit in
            case.reference.units(&case.held_out).iter().map(|unit| &unit[..unit.len().min(9)])
        {
            for history in (1..unit.len()).map(|at| &unit[(at + 1).saturating_sub(order)..at]) {
                for (symbol, p) in
                    case.reference.distribution(history, Smoothing::KneserNey, order, None)
                {
                    let ngram: Vec<&str> = history.iter().chain([&symbol]).map(spelling).collect();
                    assert!((arpa.log10(&ngram) - p.log10()).abs() < 1e-6, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn levels_of_many_ranges_export_the_probabilities_that_score_gives() {
    let lines: String = (0..60).map(random_corpus).collect();
    // Long units, parts of which come again, so that long suffixes are seen once and more often.
    let words: Vec<&str> = lines.split_whitespace().take(900).collect();
    let corpus =
        [&words[..], &words[300..360], &words[330..420]].map(|unit| unit.join(" ") + "\n").concat()
            + &lines;
    for options in [spaced(6), pruned(6, &[0, 0, 1]), spaced(12), spaced(32)] {
        let built = build_text(&corpus, &options);
        let order = options.order.unwrap().get();
        assert!(built.model.ngrams()[2] > 2048);
        let text = exported(&built.model, Table::Arpa);
        let arpa = Arpa::parse(&text);
        let log10 = corpus.lines().map(|line| arpa.log10_of_line(line, order)).sum();
        let total = evaluate(&kneser_ney(&built.model), Input::text(&corpus), Run::default());
        assert_close(log10, total.unwrap().log10_probability, 1e-7);
    }
}

#[test]
fn counts_and_vocabulary_are_those_of_the_reference() {
    for seed in 0..60 {
        let Case { built, reference, .. } = Case::new(seed);
        let phrase = |ngram: &[Symbol]| ngram.iter().map(spelling).collect::<Vec<_>>().join(" ");
        let mut expected: Vec<String> = reference
            .ngrams()
            .map(|(ngram, count)| format!("{}\t{count}", phrase(ngram)))
            .collect();
        let counts = exported(&built.model, Table::Counts);
        let mut found: Vec<&str> = counts.lines().collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "seed {seed}");

        let mut words = reference.continuations(&[]);
        words.retain(|pair| matches!(pair.0, Symbol::Word(_)));
        let rows = words.iter().map(|(word, count)| format!("{}\t{count}\n", spelling(word)));
        assert_eq!(exported(&built.model, Table::Vocabulary), rows.collect::<String>());
    }
}

#[test]
fn awkward_words_stay_distinct_from_markers_and_from_each_other() {
    let spellings = BTreeMap::from([
        ("<s>", r"\x3cs>_"),
        ("</s>", r"\x3c/s>"),
        (r"\x3cs>", r"\x3cs>"),
        ("\x1b[2J\u{9b}", "\x1b[2J\u{9b}"),
        ("a\0b", r"a\x00b"),
        (r#""C:\new\x""#, r#""C:\new\x""#),
        ("<a-word-longer-than-sixteen-bytes>", "<a-word-longer-than-sixteen-bytes>"),
    ]);
    let line =
        spellings.keys().fold(String::from("first"), |line, word| line + " " + word) + " last";
    let built = build_text(&line, &spaced(2));
    let text = exported(&built.model, Table::Arpa);
    let arpa = Arpa::parse(&text);
    assert!(spellings.values().all(|&spelling| arpa.0.contains_key(&vec![spelling])));

    let json = |table: Table, field: &str| -> Vec<String> {
        let text = exported(&built.model, Export { json: true, ..table.into() });
        let rows =
            text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        rows.map(|row| row[field].as_str().unwrap().into()).collect()
    };
    let words = json(Table::Vocabulary, "word");
    assert!(spellings.keys().all(|&word| words.contains(&word.into())));
    let phrases = json(Table::Arpa, "phrase");
    assert!(phrases.len() == arpa.0.len());
    assert!(
        phrases.iter().all(|phrase| arpa.0.contains_key(&phrase.split(' ').collect::<Vec<_>>()))
    );
    let counted = json(Table::Counts, "phrase");
    assert!(
        [r"\x3cs>", r"\x5cx3cs>", r"\x1b[2J\x9b"]
            .iter()
            .all(|&word| counted.contains(&word.into()))
    );
    let for_terminal = exported(&built.model, Export { for_terminal: true, ..Table::Arpa.into() });
    assert!(!for_terminal.contains(['\x1b', '\u{9b}']));
    let note = run(&built.path, &["export", "--arpa"], "").err;
    assert!(note.contains("3 words are written with escapes"), "{note}");

    let chars = build_text("a b", &spaced(3).with_tokens(Tokens::Chars));
    let text = exported(&chars.model, Table::Arpa);
    assert!(Arpa::parse(&text).0.contains_key(&vec!["a", r"\x20", "b"]));
}

#[test]
fn the_words_that_a_fixed_vocabulary_adds_are_exported() {
    let list = build_text("a", &spaced(1));
    let path = list.path.with_file_name("words.txt");
    fs::write(&path, "a\nb\nnever\n").unwrap();
    let built = build_text("a b c\nb a\n", &spaced(2).with_vocab(path));
    let text = exported(&built.model, Table::Arpa);
    let arpa = Arpa::parse(&text);
    let after_a = |word| 10f64.powf(arpa.log10(&["a", word]));
    assert_close(["a", "b", "never", "<unk>", "</s>"].map(after_a).iter().sum(), 1.0, 1e-6);
    assert_close(
        after_a("never"),
        probability(&kneser_ney(&built.model), "never", "a").unwrap(),
        1e-6,
    );
    assert_eq!(exported(&built.model, Table::Vocabulary), "a\t2\nb\t2\nnever\t0\n");
}

#[cfg(unix)]
#[test]
fn an_export_to_a_descriptor_goes_where_the_shell_sends_it() {
    let built = build_text("a b a\n", &spaced(2));
    let script = r#"echo old > log
        "$0" export model.ngm --vocabulary -o /dev/stdout >> log
        "$0" export model.ngm --vocabulary -o /dev/fd/3 3>> log
        { echo first; "$0" export model.ngm --vocabulary -o /dev/stdout; echo last; } > group
        cat log group"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_ngram-query")]);
    let output = shell.current_dir(built.path.parent().unwrap()).output().unwrap();
    let rows = "a\t2\nb\t1\n";
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        format!("old\n{rows}{rows}first\n{rows}last\n")
    );
}

#[test]
fn a_file_is_replaced_only_by_a_whole_export() {
    struct Cancelling;
    impl Observer for Cancelling {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let built = build_text("a b a\n", &spaced(2));
    let model = &built.model;
    let what = Table::Vocabulary.into();
    let path = built.path.with_file_name("words.tsv");
    fs::write(&path, "old").unwrap();
    let outcome = export_to_file(model, what, &path, Run { threads: None, observer: &Cancelling });
    assert!(matches!(outcome, Err(Error::Cancelled)));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 2);

    export_to_file(model, what, &path, Run::default()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "a\t2\nb\t1\n");

    let link = built.path.with_file_name("link.arpa");
    fs::hard_link(&built.path, &link).unwrap();
    for path in [&built.path, &link] {
        assert!(export_to_file(model, what, path, Run::default()).unwrap_err().is_usage());
    }
    run(&built.path, &["verify"], "").ok();
    run(&built.path, &["export", "--arpa", "-o", "no/such/folder"], "").fails(1, "no/such/folder");
}
