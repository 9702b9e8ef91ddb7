//! What only Windows has: console events, wildcards left to the program, and read-only files.

use std::os::windows::process::CommandExt;
use std::time::Duration;
use std::{fs, thread};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use crate::support::{Folder, zipf_corpus};

/// Ctrl-C takes the same path, but cannot be sent to one process alone.
#[test]
fn ctrl_break_while_writing() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 3_000_000, 20_000, 30));
    folder.write("out.ngm", "old");
    let mut command = folder.command("in.txt --tokens space --order 9 -o out.ngm");
    let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn().unwrap();
    // An empty one comes first, only to try the folder.
    let is_begun = |name: &String| {
        name.ends_with(".partial") && folder.path(name).metadata().is_ok_and(|file| file.len() > 0)
    };
    while !folder.names().iter().any(is_begun) {
        assert!(child.try_wait().unwrap().is_none(), "the build has ended");
        thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the call takes only numbers, and the child is the only process of its group.
    if unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, child.id()) } == 0 {
        child.wait().unwrap();
        return ngram_testkit::skipped("run it in a console to test Ctrl-Break");
    }
    assert_eq!(child.wait().unwrap().code(), Some(STATUS_CONTROL_C_EXIT));
    assert_eq!(folder.names(), ["in.txt", "out.ngm"]);
    assert_eq!(folder.read("out.ngm"), b"old");
}

#[test]
fn wildcards_name_files() {
    let folder = Folder::new();
    for name in ["[1]/a.txt", "[1]/B.TXT", "[1]/.hidden.txt", "[1]/c.md", "1/d.txt"] {
        folder.write(name, name);
    }
    folder.succeeds("[1]/a.txt [1]/B.TXT -o named.ngm");
    folder.succeeds(r"[1]\*.txt -o matched.ngm");
    folder.assert_same("named.ngm", "matched.ngm", ());
    folder.fails("*.csv -o none.ngm", 1, &["*.csv"]);
}

#[test]
fn a_read_only_model_is_not_replaced() {
    let folder = Folder::new();
    folder.write("in.txt", "One two.");
    folder.write("out.ngm", "old");
    let writable = folder.path("out.ngm").metadata().unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(folder.path("out.ngm"), read_only).unwrap();
    folder.fails("in.txt -o out.ngm", 1, &["out.ngm", "read-only"]);
    assert_eq!(folder.names(), ["in.txt", "out.ngm"]);
    fs::set_permissions(folder.path("out.ngm"), writable).unwrap();
}
