//! Real corpora against values from plain counting and from KenLM.

use std::fs;

use ngram_core::raw::{CountKind, Node};
use ngram_core::{Model, WordId};
use ngram_testkit::corpus;

use crate::support::{Folder, count, expect};

const FOLDED_WORDS: &str = "--tokens words --lowercase --unit document";

/// Builds `whole.ngm` of a real corpus, unless the corpora are not at hand.
fn built(name: &str, options: &str, more: &[&str]) -> Option<(Folder, Model)> {
    let path = corpus(name)?;
    let folder = Folder::new();
    let mut command = folder.command(&format!("{options} -o whole.ngm"));
    expect(command.args(more).arg(path).output().unwrap(), 0, &[]);
    let model = folder.model("whole.ngm");
    Some((folder, model))
}

/// Units, tokens and words.
fn totals(model: &Model) -> (u64, u64, u32) {
    (model.units(), model.tokens(), model.vocabulary().words())
}

fn top(model: &Model, words: u32) -> String {
    let entry = |id: u32| {
        let count = model.levels()[0].entry(Node(id.into())).count(CountKind::Raw);
        format!("{} {count}", model.vocabulary().word(WordId(id)))
    };
    (1..=words).map(entry).collect::<Vec<_>>().join(" ")
}

#[test]
fn four_sentences() {
    let folder = Folder::new();
    folder.write("in", "this is my cat. This is my house. This is my dog. This is my computer.");
    folder.succeeds(&format!("in {FOLDED_WORDS} --order 3 -o out.ngm"));
    let model = folder.model("out.ngm");
    for phrase in ["this is", "this is my", "is my"] {
        assert_eq!(count(&model, false, phrase), 4);
    }
    for word in ["cat", "house", "dog", "computer"] {
        assert_eq!(count(&model, false, &format!("is my {word}")), 1);
    }
}

#[test]
fn shakespeare() {
    let Some((_, model)) = built("shakespeare.txt", FOLDED_WORDS, &["--order=7"]) else { return };
    assert_eq!(totals(&model), (1, 936_545, 24_016));
    assert_eq!(model.ngrams(), [24018, 355083, 764333, 904519, 929053, 933629, 934969]);
    assert_eq!(count(&model, false, "I believe"), 32);
    assert_eq!(count(&model, false, "to be or not to be"), 1);
}

#[test]
fn reuters_sentences() {
    let options = "--tokens space --unit line --order 3";
    let Some((_, model)) = built("reuters-sentences.txt", options, &[]) else { return };
    assert_eq!(totals(&model), (54_716, 1_720_917, 41_599));
    assert_eq!(model.ngrams(), [41601, 398629, 878987]);
    assert_eq!(top(&model, 3), ". 94703 , 72360 the 58251");
    let phrases = ["what the economists", "what the", "what the nonexistingword"];
    assert_eq!(phrases.map(|phrase| count(&model, false, phrase)), [2, 46, 0]);
    assert_eq!(count(&model, true, "The"), 8839);
}

#[test]
fn reuters_pruned() {
    for (options, kept) in [
        ("--order=2", &[373209][..]),
        ("--order=5", &[373209, 810502, 1078518, 1201721]),
        ("--order=3 --prune=0,0,1", &[373209, 176935]),
        ("--order=5 --prune=0,1,1,2", &[135215, 176935, 53003, 32993]),
    ] {
        let Some((_, model)) = built("reuters.train.txt", options, &["--tokens=space"]) else {
            return;
        };
        assert_eq!(&model.ngrams()[1..], kept, "{options}");
    }
}

#[test]
fn reuters_raw() {
    let options = "--tokens wordpunct --unit document";
    let Some((folder, model)) = built("reuters-raw", options, &["--encoding=windows-1252"]) else {
        return;
    };
    assert_eq!(totals(&model), (10_788, 1_720_901, 41_600));
    assert_eq!(
        top(&model, 20),
        ". 94687 , 72360 the 58251 of 35979 to 34035 in 26478 said 25224 and 25043 a 23492 \
         mln 18037 vs 14120 - 13705 for 12785 dlrs 11730 ' 11272 The 10968 000 10277 1 9977 \
         s 9298 pct 9093"
    );
    let mut command = folder.command(&format!("{options} -o other.ngm"));
    let output = command.arg(corpus("reuters-raw").unwrap()).output().unwrap();
    expect(output, 1, &["test/17980, line 10", "--encoding"]);
    assert_eq!(folder.names(), ["whole.ngm"]);
}

#[test]
fn filtered_reviews() {
    let filters = ["--where=label=1", "--containing=cinematography", "--remove=<br />"];
    let Some((_, model)) = built("reviews.csv", FOLDED_WORDS, &filters) else { return };
    assert_eq!(totals(&model), (556, 186_368, 16_559));
    assert_eq!(count(&model, false, "cinematography"), 586);
}

#[test]
fn mixed_whole_bounded_and_in_four_shards() {
    let Some((folder, model)) = built("mixed.train.txt", "--tokens space", &[]) else { return };
    assert_eq!(totals(&model), (1_880_164, 32_872_438, 367_164));
    assert_eq!(model.ngrams(), [367166, 5910893, 17006968, 24782025, 27042103]);

    let text = fs::read_to_string(corpus("mixed.train.txt").unwrap()).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for (number, shard) in lines.chunks(lines.len().div_ceil(4)).enumerate() {
        folder.write(&format!("{number}.txt"), shard.concat());
        folder.succeeds(&format!("{number}.txt --tokens space -o {number}.ngm"));
    }
    for inputs in ["0.txt 1.txt 2.txt 3.txt --tokens space", "0.ngm 1.ngm 2.ngm 3.ngm"] {
        folder.succeeds(&format!("{inputs} --memory 256M -o parts.ngm"));
        folder.assert_same("whole.ngm", "parts.ngm", inputs);
    }
}
