//! The unknown word and the markers in a corpus, and a fixed vocabulary.

use ngram_build::Error;
use ngram_core::{Model, WordId};
use ngram_testkit::{random_corpus, spaced};

use crate::support::{Folder, count};

fn words(model: &Model) -> Vec<&str> {
    let vocabulary = model.vocabulary();
    let ids = (1..=vocabulary.start().0 + vocabulary.unseen_words()).map(WordId);
    ids.filter(|&id| vocabulary.is_word(id)).map(|id| vocabulary.word(id)).collect()
}

#[test]
fn unk_in_a_corpus_is_the_unknown_word() {
    let folder = Folder::new();
    folder.write("a.txt", "a <unk> b\n<UNK> <unk> a\n");
    folder.write("b.txt", "<s> <s> a <unk> rare </s> </s>\n");
    let summary = folder.succeeds("a.txt b.txt --tokens space -o whole.ngm");
    assert!(summary.contains("9 tokens in 3 units, 3 distinct words"), "{summary}");
    assert!(summary.contains("counted as the unknown word: 4"), "{summary}");
    let model = folder.model("whole.ngm");
    assert_eq!(words(&model), ["a", "b", "rare"]);
    assert_eq!(count(&model, true, "a anything-else"), 2);

    for limit in ["", "--max-vocab 2"] {
        folder.succeeds("a.txt --tokens space -o a.ngm");
        folder.succeeds(&format!("a.txt b.txt --tokens space {limit} -o whole.ngm"));
        folder.succeeds(&format!("a.ngm b.txt {limit} -o merged.ngm"));
        folder.assert_same("whole.ngm", "merged.ngm", limit);
    }
    assert_eq!(words(&folder.model("merged.ngm")), ["a", "b"]);
    assert_eq!(count(&folder.model("merged.ngm"), false, "<unk> <unk>"), 2);

    folder.write("only.txt", "<unk> <unk>\n");
    folder.fails("only.txt --tokens space -o out.ngm", 1, &["every token", "unknown word"]);
}

#[test]
fn a_fixed_vocabulary_counts_as_if_the_other_words_were_unk() {
    for seed in 0..30 {
        let folder = Folder::new();
        let text = random_corpus(seed) + "w1\n";
        let is_listed = |word: &str| word[1..].parse::<u64>().unwrap() % (2 + seed % 3) == 1;
        let listed: Vec<_> =
            (1..500).map(|n| format!("w{n}")).filter(|word| is_listed(word)).collect();
        let masked = text.lines().map(|line| {
            let masked = line.split(' ').map(|word| if is_listed(word) { word } else { "<unk>" });
            masked.collect::<Vec<_>>().join(" ") + "\n"
        });
        folder.write("in.txt", &text);
        folder.write("masked.txt", masked.collect::<String>());
        folder.write("list.txt", listed.join("\n"));
        let options = spaced(3).with_vocab(folder.path("list.txt"));
        let report = folder.build(&["in.txt"], "fixed.ngm", &options).unwrap();
        let expected = folder.build(&["masked.txt"], "masked.ngm", &spaced(3)).unwrap();
        assert_eq!(report.ngrams, expected.ngrams);
        assert_eq!(report.unknown_tokens, expected.unknown_tokens);

        let fixed = folder.model("fixed.ngm");
        let masked = folder.model("masked.ngm");
        let mut all_words = words(&fixed);
        assert!(all_words.starts_with(&words(&masked)));
        all_words.sort_by_key(|word| word[1..].parse::<u32>().unwrap());
        assert_eq!(all_words, listed);
        for line in text.lines() {
            for phrase in
                line.split(' ').collect::<Vec<_>>().windows(3).map(|three| three.join(" "))
            {
                assert_eq!(count(&fixed, false, &phrase), count(&masked, false, &phrase));
            }
        }

        folder.build(&["in.txt"], "whole.ngm", &spaced(3)).unwrap();
        folder.build(&["whole.ngm"], "merged.ngm", &options).unwrap();
        folder.assert_same("fixed.ngm", "merged.ngm", seed);
        folder.build(&["fixed.ngm"], "reduced.ngm", &spaced(2)).unwrap();
        folder.build(&["in.txt"], "direct.ngm", &options.with_order(spaced(2).order)).unwrap();
        folder.assert_same("direct.ngm", "reduced.ngm", seed);
    }
}

#[test]
fn a_list_of_words_as_people_save_it() {
    let folder = Folder::new();
    folder.write("in.txt", "The cat didn't see the dog.");
    folder.write("clean", "the\ncat\ndidn't\nyak\n");
    folder.write(
        "saved",
        "\u{feff}<s>\r\n</s>\r\n<unk>\r\n\r\n YAK\t\r\nDidn’t\r\nThe\r\nthe\r\ncat",
    );
    let summary = folder.succeeds("in.txt --lowercase --vocab clean -o clean.ngm");
    assert!(summary.contains("that the corpus lacks: 1\n"), "{summary}");
    assert_eq!(words(&folder.model("clean.ngm")), ["the", "cat", "didn't", "yak"]);
    folder.succeeds("in.txt --lowercase --vocab saved -o saved.ngm");
    folder.assert_same("clean.ngm", "saved.ngm", ());

    folder.write("counted", "the\ncat\t12\n");
    folder.fails("in.txt --vocab counted -o out.ngm", 1, &["counted, line 2", "a word a line"]);
    folder.fails("in.txt --vocab missing -o out.ngm", 1, &["missing"]);
    folder.fails("in.txt --vocab clean --max-vocab 2 -o out.ngm", 2, &["--vocab"]);
    folder.fails("clean.ngm in.txt -o out.ngm", 1, &["built with --vocab"]);
    for list in ["", "yak\n"] {
        folder.write("other", list);
        let outcome =
            folder.build(&["in.txt"], "out.ngm", &spaced(2).with_vocab(folder.path("other")));
        assert!(matches!(outcome, Err(Error::NoKnownWords { has_fixed_vocabulary: true })));
    }
}
