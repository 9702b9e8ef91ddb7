//! What format version 2 adds: kinds, named settings and sections, and a fixed vocabulary.

use std::io;
use std::sync::Arc;

use ngram_core::raw::format::{LevelShape, ModelWriter, NodeData};
use ngram_core::raw::{CountKind, Node, Tag};
use ngram_core::text::TextSettings;
use ngram_core::{Error, Model, ModelFile, ModelKind, Order, Settings, WordId};
use ngram_testkit::{header_offset, reseal};

use crate::levels::check_keys;
use crate::plain::Plain;
use crate::synthetic::{Recipe, unigram_model, write_level_without_counts};

fn with_section(tag: Tag) -> Vec<u8> {
    unigram_model(&["a"], &[], |writer| {
        writer.section(tag, 0, |out| out.write_all(b"data")).unwrap()
    })
}

fn too_new(file: Vec<u8>) -> String {
    match Model::from_bytes(file) {
        Err(Error::TooNew { feature, .. }) => feature,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_unknown_section_is_skipped_only_if_it_is_optional() {
    let model = Model::from_bytes(with_section(Tag(*b"note"))).unwrap();
    assert_eq!(model.vocabulary().id("a"), WordId(1));
    assert_eq!(model.parts().iter().map(|part| part.bytes).sum::<u64>(), model.bytes());
    let section = model.section(Tag(*b"note"), 0).unwrap();
    assert_eq!(section.get(0..4), Some(&b"data"[..]));
    assert_eq!(section.get(0..5), None);

    assert_eq!(too_new(with_section(Tag(*b"NOTE"))), "a section NOTE");
    let file = ModelFile::from_bytes(with_section(Tag(*b"NOTE"))).unwrap();
    file.refuse_unknown_sections(&[Tag(*b"NOTE")]).unwrap();
}

#[test]
fn a_later_kind_setting_or_value_is_named_and_not_called_damage() {
    for (old, new, feature) in [
        ("counts", "neural", r#"a model of the kind "neural""#),
        ("prose", "verse", r#"the value "verse" for its tokens"#),
        ("fixed_vocabulary", "fixed_everything", r#"the setting "fixed_everything""#),
    ] {
        let mut file = unigram_model(&["a"], &["b"], |_| ());
        let header = header_offset(&file).unwrap();
        let at = file[header..].windows(old.len()).position(|bytes| bytes == old.as_bytes());
        file[header + at.unwrap()..][..new.len()].copy_from_slice(new.as_bytes());
        reseal(&mut file);
        assert_eq!(too_new(file), feature);
    }
}

#[test]
fn unseen_words_have_ids_after_the_markers_and_no_unigram() {
    let file = unigram_model(&["a", "b"], &["x", "y"], |_| ());
    let plain = Plain::read(&file);
    let model = Model::from_bytes(file).unwrap();
    let vocabulary = model.vocabulary();
    assert!(model.settings().has_fixed_vocabulary);
    assert_eq!([vocabulary.unknown(), vocabulary.start()], [WordId(3), WordId(4)]);
    for (id, word) in [(1, "a"), (2, "b"), (5, "x"), (6, "y")] {
        assert_eq!((vocabulary.id(word), plain.id(word)), (WordId(id), Some(id)));
        assert_eq!(vocabulary.word(WordId(id)), word);
        assert_eq!(model.unigram(WordId(id)).is_some(), id < 3);
    }
    assert!((0..8).filter(|&id| vocabulary.is_word(WordId(id))).eq([1, 2, 5, 6]));
}

#[test]
fn bytes_are_read_where_they_lie() {
    let bytes: Arc<[u8]> = unigram_model(&["word"], &[], |_| ()).into();
    let model = Model::from_bytes(bytes.clone()).unwrap();
    assert!(bytes.as_ptr_range().contains(&model.vocabulary().word(WordId(1)).as_ptr()));
}

/// A model of probabilities of order 3, with `nodes` at level 2 and their keys at the top.
fn without_counts(nodes: &[NodeData], most_have_a_child: bool) -> ModelFile {
    let words: Vec<_> = (0..Recipe::USUAL.most_children).map(|word| word.to_string()).collect();
    let settings = Settings::complete(Order::new(3).unwrap(), TextSettings::default());
    let out = io::Cursor::new(Vec::new());
    let mut writer = ModelWriter::new(out, settings, words.iter().map(|word| &**word)).unwrap();
    let leaf = |node: &NodeData| NodeData::without_counts(node.key, node.is_first_child, 0);
    let unigrams = vec![NodeData::without_counts(0, true, 0); words.len() + 3];
    let top: Vec<_> = nodes.iter().map(leaf).collect();
    for (nodes, is_top) in [(&unigrams[..], false), (nodes, false), (&top, true)] {
        let shape = LevelShape::without_counts(is_top, most_have_a_child);
        write_level_without_counts(&mut writer, shape, nodes);
    }
    ModelFile::from_bytes(writer.finish_without_counts().unwrap().into_inner()).unwrap()
}

#[test]
fn a_model_of_probabilities_has_keys_and_children_and_no_counts() {
    for seed in 0..24 {
        let recipe =
            Recipe { irregular: seed as f64 / 23.0, pruned: seed % 4 < 2, ..Recipe::USUAL };
        let bare = |node: NodeData| {
            NodeData::without_counts(node.key, node.is_first_child, node.continuations.children)
        };
        let nodes: Vec<_> = recipe.draw(seed).into_iter().map(bare).collect();
        let file = without_counts(&nodes, seed % 2 == 0);
        assert_eq!(file.kind(), ModelKind::Probabilities);
        assert!(file.has_unknown());
        check_keys(&file.levels()[1], &nodes);
        check_keys(&file.levels()[2], &nodes);

        let mut first_child = Node(0);
        for (at, node) in (0..).map(Node).zip(&nodes) {
            let children = file.context(2, at).children;
            assert_eq!((children.first, children.len), (first_child, node.continuations.children));
            assert!(file.context(3, at).children.is_empty());
            first_child = children.end();
        }
        let mut decoder = file.decode(2, Node(0)..Node(u64::MAX), CountKind::Raw);
        let mut child_counts = Vec::<u32>::new();
        while let Some(decoded) = decoder.next_nodes() {
            child_counts.extend(decoded.child_counts);
        }
        assert!(nodes.iter().map(|node| node.continuations.children).eq(child_counts));
        assert!(matches!(Model::try_from(file), Err(Error::NoCounts { .. })));
    }
}
