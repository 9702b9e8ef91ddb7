//! Folders, links, and questions about paths.

use ngram_input::{is_model, reads};

use crate::support::*;

#[test]
fn folders_are_read_by_name_without_hidden_entries_and_models() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for name in ["b/2", "c", "b/10", "a.txt", ".git/HEAD", "b/.DS_Store"] {
        save(root, name, name);
    }
    save(root, "b/old.ngm", MODEL);
    let (units, tally) = read_path(root, &options(&[]), DOCUMENTS).unwrap();
    assert_eq!(units, ["a.txt", "b/10", "b/2", "c"]);
    assert_eq!((tally.documents, tally.skipped_files), (4, 1));
}

#[test]
fn many_files_of_all_sizes_keep_their_order() {
    let folder = tempfile::tempdir().unwrap();
    let texts: Vec<_> = (0..600).map(|n| format!("{n} ").repeat(n * 5) + "end").collect();
    for (n, text) in texts.iter().enumerate() {
        save(folder.path(), &format!("{}/{n:03}", n / 100), text);
    }
    assert!(read_path(folder.path(), &options(&[]), DOCUMENTS).unwrap().0 == texts);
}

#[test]
fn a_file_that_claims_to_be_text_is_never_skipped() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "wide.txt", b"a\0b\0c\0d\0");
    let error = read_path(folder.path(), &options(&[]), DOCUMENTS).unwrap_err();
    assert!(error.to_string().contains("wide.txt"));
}

#[test]
fn options_about_columns_skip_the_readme_beside_the_tables() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "README.md", "about");
    save(folder.path(), "a.csv", "id,body\n1,row");
    let (units, tally) = read_path(folder.path(), &options(&["field body"]), DOCUMENTS).unwrap();
    assert_eq!((units, tally.skipped_files), (vec!["row".to_owned()], 1));
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_never_in_circles() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("corpus");
    save(&root, "a/text", "inside");
    save(folder.path(), "other/text", "outside");
    save(folder.path(), "beside", "never");
    let links = [("a/up", ".."), ("a/top", "../.."), ("b", "a"), ("c", "../other"), ("d", "d")];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    assert_eq!(read_path(&root, &options(&[]), DOCUMENTS).unwrap().0, ["inside", "outside"]);
}

#[test]
fn inputs_are_told_from_other_paths() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let text = save(root, "in/a.txt", "a");
    let model = save(root, "in/a.ngm", MODEL);
    let other = save(root, "b.txt", "a");
    std::fs::hard_link(&text, root.join("link")).unwrap();
    assert_eq!([&model, &text, root].map(is_model), [true, false, false]);
    for source in [text.clone(), root.join("in")] {
        let sources = [source.into()];
        assert!(reads(&sources, &text) && reads(&sources, &root.join("in/../in/a.txt")));
        assert!(cfg!(not(unix)) || reads(&sources, &root.join("link")));
        assert!(!reads(&sources, &model) && !reads(&sources, &other));
        assert!(!reads(&sources, &root.join("in/new.ngm")));
    }
}

#[test]
fn a_data_sets_notes_and_settings_are_skipped_and_counted() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    save(root, "README.md", "About this set.");
    save(root, "dataset_infos.json", "{\n  \"default\": {\n    \"size\": 2\n  }\n}\n");
    save(root, "config.json", "{\n  \"seed\": 1\n}\n");
    save(root, "state.json", "{\"split\": \"train\"}");
    save(root, "data/_metadata", b"PAR1\x15\x04");
    save(root, "data/one.json", "{\n  \"text\": \"first\"\n}");
    save(root, "data/train.jsonl", "{\"text\": \"second\"}");
    save(root, "data/wiki_00", "{\"id\": 1, \"text\": \"third\"}\n{\"id\": 2, \"text\": \"\"}\n");
    let (units, tally) = read_path(root, &options(&[]), DOCUMENTS).unwrap();
    assert_eq!(units, ["first", "second", "third"]);
    assert_eq!((tally.skipped_files, tally.empty_rows), (5, 1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_may_be_a_thousand_deep() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), &format!("{}text", "d/".repeat(1000)), "deep");
    assert_eq!(read_path(folder.path(), &options(&[]), DOCUMENTS).unwrap().0, ["deep"]);
}
