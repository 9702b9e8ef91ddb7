//! Every n-gram of a model against the plain reference.

use std::collections::HashMap;

use ngram_build::{BuildOptions, Report};
use ngram_core::raw::{Context, CountKind, Node, Suffixes};
use ngram_core::{Model, WordId};
use ngram_testkit::{Reference, Symbol, random_corpus, spaced};

use crate::support::{Folder, MIB, count, distinct_words, random_limits, zipf_corpus};

/// The count and the adjusted count of each n-gram.
type Ngrams = HashMap<Vec<WordId>, (u64, u64)>;

/// Walks down from `context`, the n-gram `ids`. `state` has followed the same words.
fn walk(
    model: &Model,
    state: &Suffixes,
    context: Context,
    ids: &mut Vec<WordId>,
    all: &mut Ngrams,
) {
    let length = ids.len();
    let start = model.unigram(model.vocabulary().start()).filter(|_| length == 0);
    let mut previous = None;
    for node in context.children.iter().chain(start) {
        let word =
            if length == 0 { model.unigram_id(node) } else { state.word_of(model, length, node) };
        assert!(previous.replace(word) < Some(word), "the children of {ids:?} are out of order");
        let entry = model.levels()[length].entry(node);
        ids.push(word);
        all.insert(ids.clone(), (entry.count(CountKind::Raw), entry.count(CountKind::Adjusted)));
        if ids.len() < model.order().get() {
            let mut next = Suffixes::start(model, model.order());
            if Some(node) != start {
                next.clone_from(state);
                assert_eq!(next.advance(model, word), Some((ids.len(), node)), "{ids:?}");
            }
            walk(model, &next, model.context(ids.len(), node), ids, all);
        }
        ids.pop();
    }
}

fn check(text: &str, options: &BuildOptions) -> Report {
    let folder = Folder::new();
    folder.write("in.txt", text);
    let report = folder.build(&["in.txt"], "out.ngm", options).unwrap();
    let model = folder.model("out.ngm");
    let order = model.order().get();
    let vocabulary = model.vocabulary();
    // Adjusted counts are those before pruning.
    let reference = Reference::new(text, order, &[], options.max_vocab);
    let words = (1..=vocabulary.words()).map(|id| Symbol::of(&model, WordId(id)));
    assert!(words.chain([Symbol::Unknown, Symbol::End]).eq(reference.symbols()), "{options:?}");

    let mut predecessors = HashMap::<&[Symbol], u64>::new();
    reference.ngrams().for_each(|(ngram, _)| *predecessors.entry(&ngram[1..]).or_default() += 1);
    let mut found = Ngrams::new();
    walk(
        &model,
        &Suffixes::empty(&model, model.order()),
        model.root(),
        &mut Vec::new(),
        &mut found,
    );
    let mut kept = vec![0; order];
    for (ngram, count) in reference.ngrams() {
        let threshold = options.prune.get(ngram.len() - 1).or(options.prune.last());
        let expected = (count > threshold.copied().unwrap_or(0))
            .then(|| (count, predecessors.get(ngram).copied().unwrap_or(count)));
        kept[ngram.len() - 1] += u64::from(expected.is_some() && ngram != [Symbol::Unknown]);
        let ids: Vec<_> = ngram.iter().map(|symbol| symbol.id(&model)).collect();
        assert_eq!(found.remove(&ids), expected, "{ngram:?} with {options:?}");
    }
    assert_eq!(found, Ngrams::new(), "n-grams that the text lacks, with {options:?}");
    assert_eq!(report.ngrams, kept, "{options:?}");
    let totals = (text.split_whitespace().count() as u64, text.lines().count() as u64);
    assert_eq!([(report.tokens, report.units), (model.tokens(), model.units())], [totals; 2]);
    assert_eq!(report.bytes, folder.read("out.ngm").len() as u64);
    report
}

#[test]
fn small_corpora_at_every_order() {
    for seed in 0..64 {
        check(&random_corpus(seed), &spaced(1 + seed as usize % 32));
    }
}

#[test]
fn small_corpora_pruned_and_with_few_words() {
    for seed in 100..220 {
        let order = [1, 2, 3, 4, 5, 7, 12, 32][seed as usize % 8];
        check(&random_corpus(seed), &random_limits(seed, spaced(order)));
    }
}

#[test]
fn corpora_of_several_ranges_and_jobs() {
    for (seed, vocabulary, order) in [(1, 3, 9), (2, 40, 4), (3, 2000, 3), (4, 500, 2), (5, 90, 1)]
    {
        let text = zipf_corpus(seed, 150_000, vocabulary, 25);
        let options = spaced(order).with_threads(3);
        check(&text, &if seed % 2 == 0 { random_limits(seed, options) } else { options });
    }
}

#[test]
fn a_corpus_that_spills() {
    let text = zipf_corpus(6, 1_200_000, 30, 12);
    let report = check(&text, &spaced(4).with_memory(28 * MIB));
    assert!(report.spilled_bytes > 0);
}

/// A row holds a weight below 2^20, and a waiting n-gram has a short form for counts below 2^18.
#[test]
fn counts_past_the_limits_of_a_row() {
    let report = check(&("a a a a a a a a a a\n".repeat(160_000) + "a b\nb a a\n"), &spaced(3));
    assert!(report.diagnostics.combined_rows > 1_600_000);
}

/// With more than 2^18 words, a row holds a weight of 15 at most.
#[test]
fn light_rows_of_a_large_vocabulary() {
    let folder = Folder::new();
    folder.write("in.txt", "a b c\n".repeat(70_001) + &distinct_words(270_000));
    folder.build(&["in.txt"], "one.ngm", &spaced(4)).unwrap();
    let report = folder.build(&["one.ngm", "in.txt"], "two.ngm", &spaced(4)).unwrap();
    let lines = 270_000 / 8;
    assert_eq!(report.ngrams, [270_005, 9 * lines + 4, 8 * lines + 3, 7 * lines + 2]);
    for (name, times) in [("one.ngm", 1), ("two.ngm", 2)] {
        let model = folder.model(name);
        assert_eq!(count(&model, true, "a b c"), times * 70_001);
        assert_eq!(count(&model, false, "w269995 w269996 w269997 w269998"), times);
        let c = Node(model.vocabulary().id("c").0.into());
        assert_eq!(model.levels()[0].entry(c).count(CountKind::Adjusted), 1);
    }
}

#[test]
fn words_that_share_long_beginnings() {
    let stems = ["", "abcde", "abcdefghij", "abcdefghijklmno", &"é".repeat(126)].map(String::from);
    let endings = ["a", "b", "aa", "a\u{1}", "ab", "é", "aaa"];
    let line = |stem: &String| endings.map(|ending| format!("{stem}{ending}")).join(" ") + "\n";
    check(&stems.iter().rev().map(line).collect::<String>().repeat(40), &spaced(3));
}
