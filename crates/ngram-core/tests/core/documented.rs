//! The library, a reader written from the documentation, and a plain count of the text all agree.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

use ngram_core::raw::{ChildCounts, Children, Context, CountKind, DecodedLevel, LevelView, Node};
use ngram_core::text::{Tokens, Unit};
use ngram_core::{CountOfCounts, Discounts, Model, WordId};
use ngram_testkit::{Reference, Symbol, build_text, random_corpus, spaced};

use crate::plain::{Plain, PlainNode, fingerprint};

fn check_settings(plain: &Plain, model: &Model) {
    let settings = model.settings();
    let text = &settings.text;
    let thresholds: Vec<_> = settings.prune.iter().map(u64::to_string).collect();
    let expected = [
        ("line_ends", Some(text.line_ends.to_string())),
        ("lowercase", Some(text.lowercase.to_string())),
        ("max_vocab", settings.max_vocab.map(|words| words.to_string())),
        ("prune", settings.is_pruned().then(|| thresholds.join(","))),
        ("tokenizer_version", Some(text.version.to_string())),
        ("tokens", Some(text.tokens.to_string())),
        ("unit", Some(text.unit.to_string())),
    ];
    let expected = expected.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    assert_eq!(plain.settings, expected.collect());
    assert_eq!(plain.version, u64::from(model.format_version()));
    assert_eq!(plain.levels.len(), model.order().get());
}

fn check_header(plain: &Plain, model: &Model) {
    assert_eq!((plain.tokens, plain.units), (model.tokens(), model.units()));
    assert_eq!(plain.root_children, u64::from(model.root().children.len));
    let [raw @ .., _, _] = plain.root_classes.map(|class| class as u32);
    let [_, _, adjusted @ ..] = plain.root_classes.map(|class| class as u32);
    let root = |counts| model.child_counts(0, model.root(), counts);
    assert_eq!(
        root(CountKind::Raw),
        ChildCounts { total: plain.tokens + plain.units, repeated: raw }
    );
    assert_eq!(
        root(CountKind::Adjusted),
        ChildCounts { total: plain.root_total, repeated: adjusted }
    );
    for (length, numbers) in (1..).zip(&plain.level_counts) {
        for (counts, at) in [(CountKind::Raw, 1), (CountKind::Adjusted, 5)] {
            let classes = CountOfCounts(numbers[at..at + 4].try_into().unwrap());
            assert_eq!(model.discounts(length, counts), Discounts::estimate(classes));
        }
    }
    let vocabulary = model.vocabulary();
    assert_eq!(plain.seen_words, u64::from(vocabulary.words()));
    for (id, word) in (1..).zip(&plain.words) {
        assert_eq!((vocabulary.word(WordId(id)), plain.id(word)), (&**word, Some(id)));
        assert_eq!((vocabulary.id(word), plain.id(&format!("{word}\n"))), (WordId(id), None));
    }
}

fn classes(counts: impl Iterator<Item = u64> + Clone) -> [u32; 2] {
    [2..3, 3..u64::MAX]
        .map(|class| counts.clone().filter(|count| class.contains(count)).count() as u32)
}

fn children_of(node: &PlainNode) -> Children {
    Children { first: Node(node.children.start as u64), len: node.children.len() as u32 }
}

fn check_levels(plain: &Plain, model: &Model) {
    for (length, (nodes, level)) in (1..).zip(plain.levels.iter().zip(model.levels())) {
        assert_eq!(nodes.len() as u64, level.len());
        assert!(nodes.is_sorted_by(|a, b| a.ids < b.ids));
        for (at, node) in (0..).map(Node).zip(nodes) {
            let entry = level.entry(at);
            let counts = [CountKind::Raw, CountKind::Adjusted].map(|counts| entry.count(counts));
            assert_eq!(
                (counts, entry.children()),
                ([node.count, node.adjusted], children_of(node))
            );
            if node.children.is_empty() {
                continue;
            }
            let context = model.context(length, at);
            let below = &plain.levels[length][node.children.clone()];
            for (at, child) in context.children.iter().zip(below) {
                assert_eq!(child.key, u64::from(model.levels()[length].key(context.children, at)));
            }
            let [twos, more, deficit, raw_twos, raw_more] = node.statistics;
            let raw = classes(below.iter().map(|child| child.count));
            let repeated = classes(below.iter().map(|child| child.adjusted));
            assert_eq!([twos, more], repeated.map(u64::from));
            assert_eq!(
                [raw_twos, raw_more],
                if below.len() > 64 { raw.map(u64::from) } else { [0; 2] }
            );
            let summary = |counts| model.child_counts(length, context, counts);
            assert_eq!(
                summary(CountKind::Adjusted),
                ChildCounts { total: node.count - deficit, repeated }
            );
            assert_eq!(summary(CountKind::Raw), ChildCounts { total: node.count, repeated: raw });
        }
    }
}

/// A stream of decoded nodes from any start, and a whole decoded level, give what the file holds.
fn check_decoding(plain: &Plain, model: &Model) {
    for (length, nodes) in (2..).zip(&plain.levels[1..]) {
        let parent_level = plain.levels[length - 2].iter().zip(0..);
        let parents: Vec<_> = parent_level
            .flat_map(|(node, at)| node.children.clone().map(move |_| Node(at)))
            .collect();
        for start in [0, nodes.len() / 3, nodes.len()] {
            let mut decoder =
                model.decode(length, Node(start as u64)..Node(u64::MAX), CountKind::Adjusted);
            let mut at = start;
            while let Some(decoded) = decoder.next_nodes() {
                for (index, children) in decoded.children().enumerate() {
                    assert_eq!(u64::from(decoded.keys[index]), nodes[at].key);
                    assert_eq!(decoded.counts[index], nodes[at].adjusted);
                    assert_eq!(decoded.parents[index], parents[at]);
                    assert_eq!(children, children_of(&nodes[at]));
                    at += 1;
                }
            }
            assert_eq!(at, nodes.len());
        }
        let level = DecodedLevel::new(model, length, CountKind::Raw).unwrap();
        let level = level.rows();
        for (at, node) in (0..).map(Node).zip(nodes) {
            assert_eq!(u64::from(level.key(Children::default(), at)), node.key);
            assert_eq!((level.count(at), level.children(at)), (node.count, children_of(node)));
        }
    }
}

/// Following keys from each n-gram gives each of its suffixes.
fn check_walk(plain: &Plain, model: &Model) {
    let node_of = |ids: &[u32]| {
        let level = &plain.levels[ids.len() - 1];
        Node(level.binary_search_by(|node| node.ids[..].cmp(ids)).unwrap() as u64)
    };
    for ids in plain.levels.iter().flatten().step_by(7).map(|node| &node.ids[..]) {
        let (&last, context) = ids.split_last().unwrap();
        let suffix =
            |length: usize| model.context(length, node_of(&context[context.len() - length..]));
        let contexts: Vec<Context> =
            [model.root()].into_iter().chain((1..ids.len()).map(suffix)).collect();
        let expected = (0..ids.len()).map(|first| (context.len() - first, node_of(&ids[first..])));
        assert!(model.suffixes(&contexts, context.len(), node_of(ids)).eq(expected));
        assert_eq!(model.last_word(&contexts, context.len(), node_of(ids)), WordId(last));
    }
}

fn check_meaning(plain: &Plain, model: &Model, text: &str) {
    let order = plain.levels.len();
    let max_vocab = model.settings().max_vocab;
    let whole = Reference::new(text, order, &[], max_vocab);
    let mut before = HashMap::<_, HashSet<_>>::new();
    for (ngram, _) in whole.ngrams() {
        before.entry(&ngram[1..]).or_default().insert(&ngram[0]);
    }
    let mut kept = HashMap::new();
    let mut totals = HashMap::<_, u64>::new();
    for (ngram, count) in whole.ngrams() {
        let adjusted = before.get(ngram).map_or(count, |tokens| tokens.len() as u64);
        *totals.entry(&ngram[..ngram.len() - 1]).or_default() += adjusted;
        if count > model.settings().threshold(ngram.len()) {
            kept.insert(ngram, (count, adjusted));
        }
    }
    for node in plain.levels.iter().flatten() {
        let ngram: Vec<_> = node.ids.iter().map(|&id| Symbol::of(model, WordId(id))).collect();
        assert_eq!(kept.remove(&ngram[..]), Some((node.count, node.adjusted)), "{ngram:?}");
        let total = if node.children.is_empty() { node.count } else { totals[&ngram[..]] };
        assert_eq!(node.count - node.statistics[2], total, "{ngram:?}");
    }
    assert!(kept.is_empty(), "{kept:?}");
    if let Some(stored) = plain.fingerprints.as_ref().filter(|_| max_vocab.is_none()) {
        let units = text.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let expected: BTreeSet<u32> = units.map(|unit| fingerprint(&unit)).collect();
        assert!(expected.iter().eq(stored));
    }
}

fn check(file: &[u8], text: Option<&str>) {
    let plain = Plain::read(file);
    let model = Model::from_bytes(file.to_vec()).unwrap();
    check_settings(&plain, &model);
    check_header(&plain, &model);
    check_levels(&plain, &model);
    check_decoding(&plain, &model);
    check_walk(&plain, &model);
    if let Some(text) = text {
        check_meaning(&plain, &model, text);
    }
}

#[test]
fn built_models_of_several_orders_and_limits() {
    for seed in 0..42 {
        let order = [1, 2, 3, 4, 5, 9, 32][seed % 7];
        let prune: &[u64] = [&[][..], &[0, 1], &[0, 0, 2]][seed % 3];
        let prune: Vec<u64> = prune.iter().copied().take(order).collect();
        let options = spaced(order).with_prune(prune).with_max_vocab((seed % 2 == 1).then_some(9));
        let parts = if order < 9 { 4 } else { 1 };
        let text: String = (0..parts).map(|part| random_corpus(seed as u64 * 4 + part)).collect();
        check(&fs::read(&build_text(&text, &options).path).unwrap(), Some(&text));
    }
}

#[test]
fn every_tokenizer_and_unit_and_long_words() {
    let long: String = (1..140).map(|letters| "é".repeat(letters) + " ").collect();
    let text = long + include_str!("../../../../corpora/sample.txt");
    for (tokens, unit, lowercase) in [
        (Tokens::Prose, Unit::Sentence, false),
        (Tokens::Words, Unit::Document, true),
        (Tokens::WordPunct, Unit::Line, true),
        (Tokens::Chars, Unit::Line, false),
    ] {
        let options = spaced(3).with_tokens(tokens).with_unit(unit).with_lowercase(lowercase);
        check(&fs::read(&build_text(&text, &options).path).unwrap(), None);
    }
}

/// The file was written once, by the first release. Never write it again.
#[test]
fn a_model_of_version_1_still_opens() {
    let token = |at: u32| {
        format!("w{}{}", at * at / 7 % (1 + at % 151), if at % 9 == 8 { '\n' } else { ' ' })
    };
    let text: String = (0..1800).map(token).collect();
    check(&std::fs::read(ngram_testkit::golden("v1-synthetic")).unwrap(), Some(&text));
}

#[test]
fn so_does_one_of_version_2_with_its_fingerprints() {
    let file = fs::read(ngram_testkit::golden("v2-prose")).unwrap();
    check(&file, None);
    let model = Model::from_bytes(file).unwrap();
    let may_hold = |unit: &str| {
        let ids: Vec<_> = unit.split(' ').map(|word| model.vocabulary().id(word)).collect();
        model.may_hold_unit(&ids)
    };
    assert_eq!(may_hold("\" It must be the damp , \" she said ."), Some(true));
    assert_eq!(may_hold("It must be the river ."), Some(false));
}
