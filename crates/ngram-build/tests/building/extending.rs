//! Extending a model in place: beside other builds, and when it comes from an earlier release.

use std::fs;
use std::sync::Once;

use ngram_build::{BuildOptions, Error, Observer, Source, Stage, build};
use ngram_core::Model;
use ngram_core::text::{TextSettings, TokenizerVersion};
use ngram_testkit::golden;

use crate::support::{Folder, count, expect, zipf_corpus};

#[test]
fn builds_that_extend_one_model_take_turns() {
    let folder = Folder::new();
    let names = ["a", "b", "c", "d", "e"];
    for (seed, name) in (0..).zip(names) {
        folder.write(name, zipf_corpus(seed, 50_000, 500, 20));
    }
    folder.succeeds("a b c d e --tokens space -o whole.ngm");
    folder.succeeds("a --tokens space -o grown.ngm");
    let start = |name| folder.command(&format!("grown.ngm {name} -o ./grown.ngm")).spawn().unwrap();
    for child in names[1..].iter().map(start).collect::<Vec<_>>() {
        expect(child.wait_with_output().unwrap(), 0, &["built"]);
    }
    folder.assert_same("whole.ngm", "grown.ngm", ());
}

#[test]
fn a_mapped_model_can_be_replaced_and_its_reader_keeps_it() {
    let folder = Folder::new();
    for name in ["old", "new"] {
        folder.write(name, name);
    }
    folder.succeeds("old -o m.ngm");
    let mapped = Model::open_for_scan(folder.path("m.ngm")).unwrap();
    folder.succeeds("new new -o m.ngm");
    folder.succeeds("m.ngm old -o m.ngm");
    assert_eq!([count(&mapped, true, "old"), count(&mapped, true, "new")], [1, 0]);
    mapped.verify().unwrap();
    drop(mapped);
    let current = folder.model("m.ngm");
    assert_eq!([count(&current, true, "old"), count(&current, true, "new")], [1, 2]);
    assert_eq!(folder.names(), ["m.ngm", "new", "old"]);
}

/// Runs a command when the build that it observes has read its inputs.
struct Meanwhile<'f> {
    folder: &'f Folder,
    arguments: &'f str,
    once: Once,
}

impl Observer for Meanwhile<'_> {
    fn stage(&self, stage: Stage, _total: Option<u64>) {
        if stage == Stage::Counting {
            self.once.call_once(|| drop(self.folder.succeeds(self.arguments)));
        }
    }
}

#[test]
fn an_extension_does_not_undo_a_rebuild() {
    let folder = Folder::new();
    for name in ["old", "more", "new"] {
        folder.write(name, name);
    }
    folder.succeeds("old -o m.ngm");
    let rebuild = Meanwhile { folder: &folder, arguments: "new -o m.ngm", once: Once::new() };
    let sources = ["m.ngm", "more"].map(|name| Source::Path(folder.path(name)));
    let outcome = build(sources.into(), &folder.path("m.ngm"), &BuildOptions::default(), &rebuild);
    assert!(matches!(outcome, Err(Error::OutputChanged(_))), "{outcome:?}");
    assert_eq!(count(&folder.model("m.ngm"), true, "new"), 1);
    assert_eq!(folder.names(), ["m.ngm", "more", "new", "old"]);
}

#[test]
fn a_model_of_version_1_keeps_its_tokenizer() {
    let folder = Folder::new();
    fs::copy(golden("v1-prose"), folder.path("old.ngm")).unwrap();
    // Version 2 would end a sentence at each of these lines, and know the unknown word.
    folder.write("items.txt", "Zebra\nYak <unk>\nXerus\n".repeat(20));
    folder.succeeds("old.ngm items.txt -o grown.ngm");
    folder.succeeds("grown.ngm old.ngm -o merged.ngm");
    let old = folder.model("old.ngm");
    let old_rules: TextSettings = *old.settings().text;
    assert_eq!(old_rules.version, TokenizerVersion::V1);
    for (name, copies) in [("grown.ngm", 1), ("merged.ngm", 2)] {
        let model = folder.model(name);
        assert_eq!(*model.settings().text, old_rules);
        assert_eq!(model.units(), copies * old.units() + 1);
        assert_eq!(count(&model, false, "Zebra Yak"), 20);
        assert!(!model.has_unknown());
        // The old model's units have no fingerprints, and those of the rest would mislead.
        assert!(model.unit_fingerprints().is_none());
    }
    folder.fails("old.ngm items.txt --line-ends break -o out.ngm", 1, &["line ends", "is space"]);
}

#[test]
fn tokenizer_versions_do_not_mix() {
    let folder = Folder::new();
    fs::copy(golden("v1-prose"), folder.path("old.ngm")).unwrap();
    folder.write("in.txt", "One two.");
    folder.succeeds("in.txt -o new.ngm");
    folder.fails("old.ngm new.ngm -o out.ngm", 1, &["new.ngm", "tokenizer version is 2"]);
}
