//! What goes wrong around a build. The old model stays, and nothing is left behind.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_build::{Error, Observer, Source, build};
use ngram_testkit::spaced;

use crate::support::{Folder, count, expect, zipf_corpus};

const BUILD: &str = "in.txt --tokens space -o out.ngm";

/// A folder with a corpus, a model of another text at the output path, and a copy of that model.
fn scene() -> Folder {
    let folder = Folder::new();
    folder.write("in.txt", "the old text");
    folder.succeeds(BUILD);
    folder.write("old.ngm", folder.read("out.ngm"));
    folder.write("in.txt", zipf_corpus(1, 1_000_000, 20_000, 30));
    folder
}

#[track_caller]
fn assert_untouched(folder: &Folder) {
    assert_eq!(folder.names(), ["in.txt", "old.ngm", "out.ngm"]);
    folder.assert_same("old.ngm", "out.ngm", ());
}

fn partial_files(folder: &Folder) -> usize {
    folder.names().iter().filter(|name| name.ends_with(".partial")).count()
}

/// Runs `prepare` in the child, which must be a system call that returns 0.
fn prepared(mut command: Command, prepare: impl Fn() -> i32 + Send + Sync + 'static) -> Command {
    let step = move || if prepare() == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    // SAFETY: a system call neither allocates nor locks.
    unsafe { command.pre_exec(step) };
    command
}

fn with_limit(command: Command, resource: i64, bytes: u64) -> Command {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the pointer is to a live value.
    prepared(command, move || unsafe { libc::setrlimit(resource as _, &limit) })
}

/// No file of the command can grow past `bytes`.
fn on_full_disk(folder: &Folder, arguments: &str, bytes: u64) -> std::process::Output {
    with_limit(folder.command(arguments), libc::RLIMIT_FSIZE.into(), bytes).output().unwrap()
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the child has not been reaped, so the id is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// Starts a build, which the kernel stops at its first write to a file in the folder.
fn stopped_while_writing(folder: &Folder, on_hangup: libc::sighandler_t) -> Child {
    // From `fcntl.h`.
    const F_SETSIG: i32 = 10;
    const DN_MODIFY: i32 = 2;
    // SAFETY: the path is a live string, and neither disposition runs code.
    let watch = move || unsafe {
        // A shell makes its background jobs ignore Ctrl-C.
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        libc::signal(libc::SIGHUP, on_hangup);
        let folder = libc::open(c".".as_ptr(), libc::O_RDONLY);
        libc::fcntl(folder, F_SETSIG, libc::SIGSTOP)
            | libc::fcntl(folder, libc::F_NOTIFY, DN_MODIFY)
    };
    let child = prepared(folder.command(&format!("{BUILD} --memory 1G --threads 2")), watch)
        .spawn()
        .unwrap();
    let mut status = 0;
    // SAFETY: the pointer is to a live value.
    unsafe { libc::waitpid(child.id() as i32, &mut status, libc::WUNTRACED) };
    assert!(libc::WIFSTOPPED(status));
    assert_eq!(partial_files(folder), 1);
    child
}

#[test]
fn a_full_disk_for_the_output() {
    let folder = scene();
    folder.succeeds("in.txt --tokens space -o whole.ngm");
    let size = folder.read("whole.ngm").len() as u64;
    fs::remove_file(folder.path("whole.ngm")).unwrap();
    for room in [0, size / 2, size - 1] {
        expect(on_full_disk(&folder, BUILD, room), 1, &["cannot write out.ngm", "room"]);
        assert_untouched(&folder);
    }
}

#[test]
fn a_full_disk_for_temporary_files() {
    let folder = scene();
    let spill = Folder::new();
    let spill_path = spill.path("").display().to_string();
    // While reading, while counting, and while a long document waits for its phrase.
    for (options, room) in
        [("", 1 << 12), ("", 1 << 18), ("--containing absent --line-ends space", 1 << 12)]
    {
        let arguments = format!("{BUILD} --memory 28M --temp-dir {spill_path} {options}");
        expect(on_full_disk(&folder, &arguments, room), 1, &[&spill_path, "--temp-dir"]);
        assert_untouched(&folder);
        assert!(spill.names().is_empty());
    }
}

#[test]
fn signals_while_writing() {
    let folder = scene();
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let mut child = stopped_while_writing(&folder, libc::SIG_DFL);
        send(&child, signal);
        send(&child, libc::SIGCONT);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_untouched(&folder);
    }
}

#[test]
fn a_hangup_under_nohup_is_ignored() {
    let folder = scene();
    let child = stopped_while_writing(&folder, libc::SIG_IGN);
    send(&child, libc::SIGHUP);
    send(&child, libc::SIGCONT);
    expect(child.wait_with_output().unwrap(), 0, &["built"]);
}

#[test]
fn signals_while_reading_and_spilling() {
    let folder = scene();
    for signal in [libc::SIGINT, libc::SIGKILL] {
        // SAFETY: the default disposition runs no code.
        let dispose = || unsafe { i32::from(libc::signal(libc::SIGINT, libc::SIG_DFL) == !0) };
        let mut command = prepared(folder.command("- --memory 32M -o out.ngm"), dispose);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(&folder.read("in.txt").repeat(2)).unwrap();
        send(&child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_untouched(&folder);
    }
}

#[test]
fn the_next_run_cleans_up_after_kill_9() {
    let folder = scene();
    let mut child = stopped_while_writing(&folder, libc::SIG_DFL);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(partial_files(&folder), 1);
    folder.assert_same("old.ngm", "out.ngm", ());
    folder.succeeds("old.ngm -o old.ngm");
    assert_untouched(&folder);
}

#[test]
fn of_two_builds_to_one_path_the_later_to_end_wins() {
    let folder = scene();
    let slow = stopped_while_writing(&folder, libc::SIG_DFL);
    let quick = folder.command("old.ngm old.ngm -o out.ngm").output().unwrap();
    let between = folder.model("out.ngm");
    let partials = partial_files(&folder);
    send(&slow, libc::SIGCONT);
    expect(slow.wait_with_output().unwrap(), 0, &["built"]);
    expect(quick, 0, &["built"]);
    assert_eq!((count(&between, true, "the old text"), partials), (2, 1));
    folder.succeeds("in.txt --tokens space -o alone.ngm");
    folder.assert_same("alone.ngm", "out.ngm", ());
    assert_eq!(partial_files(&folder), 0);
}

#[test]
fn a_rebuild_leaves_the_mapped_model_whole() {
    let folder = scene();
    let old = folder.model("out.ngm");
    folder.succeeds(BUILD);
    old.release_pages();
    old.verify().unwrap();
    assert_eq!(count(&old, true, "the old text"), 1);
    assert_eq!(count(&folder.model("out.ngm"), true, "the old text"), 0);
}

#[test]
fn an_input_that_vanishes() {
    for (input, vanishing) in [("gone.txt", "gone.txt"), ("gone", "gone/deep.txt")] {
        let folder = scene();
        folder.write(vanishing, "soon gone");
        let mut command = folder.command(&format!("- {input} -o out.ngm"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // More than a pipe holds, so the build is past its checks.
        child.stdin.as_mut().unwrap().write_all(&folder.read("in.txt")).unwrap();
        fs::remove_file(folder.path(vanishing)).unwrap();
        let _ = fs::remove_dir(folder.path(input));
        expect(child.wait_with_output().unwrap(), 1, &[input, "No such file"]);
        assert_untouched(&folder);
    }
}

#[test]
fn an_output_that_is_a_text_input() {
    let folder = Folder::new();
    folder.write("texts/a.txt", "Precious words.");
    symlink("texts/a.txt", folder.path("soft")).unwrap();
    fs::hard_link(folder.path("texts/a.txt"), folder.path("hard")).unwrap();
    for input in ["texts/a.txt", "texts", "soft", "-"] {
        for output in ["./texts/../texts/a.txt", "soft", "hard"] {
            let mut command = folder.command(&format!("{input} -o {output}"));
            command.stdin(File::open(folder.path("texts/a.txt")).unwrap());
            expect(command.output().unwrap(), 2, &["also a text input"]);
        }
    }
    assert_eq!(folder.read("texts/a.txt"), b"Precious words.");
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_any_reading() {
    let folder = Folder::new();
    // Reading it would give another error.
    folder.write("in.txt", b"\xE9");
    fs::create_dir(folder.path("locked")).unwrap();
    fs::set_permissions(folder.path("locked"), Permissions::from_mode(0o555)).unwrap();
    symlink("loop", folder.path("loop")).unwrap();
    let long = "x".repeat(300);
    for output in ["missing/out.ngm", "in.txt/out.ngm", "loop", &long] {
        folder.fails(&format!("in.txt -o {output}"), 1, &[&format!("cannot write {output}")]);
    }
    // Root writes anywhere unless it gives that right up; for others the call just fails.
    const DAC_OVERRIDE: libc::c_ulong = 1;
    let mut command = prepared(folder.command("in.txt -o locked/out.ngm"), || {
        // SAFETY: the call takes only numbers.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, DAC_OVERRIDE) };
        0
    });
    expect(command.output().unwrap(), 1, &["cannot write locked/out.ngm", "Permission denied"]);
}

#[test]
fn a_link_and_the_permissions_outlast_a_rebuild() {
    let folder = Folder::new();
    folder.write("models/in.txt", "Private words.");
    symlink("models/real.ngm", folder.path("link.ngm")).unwrap();
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    folder.succeeds("models/in.txt -o link.ngm");
    assert_eq!(mode("models/real.ngm"), mode("models/in.txt"));
    fs::set_permissions(folder.path("link.ngm"), Permissions::from_mode(0o600)).unwrap();
    folder.succeeds("models/in.txt --order 2 -o link.ngm");
    assert!(folder.path("link.ngm").is_symlink());
    assert_eq!(mode("models/real.ngm"), 0o600);
    assert_eq!(folder.model("models/real.ngm").order().get(), 2);
}

#[test]
fn limits_on_addresses_and_on_data() {
    let folder = scene();
    folder.succeeds("in.txt --tokens space -o whole.ngm");
    for resource in [libc::RLIMIT_AS, libc::RLIMIT_DATA] {
        for (limit, options) in [
            (256 << 20, "in.txt"),
            (5 << 30, "in.txt --memory 2400M"),
            (256 << 20, "in.txt --memory 8G"),
            (256 << 20, "whole.ngm --memory 200M"),
        ] {
            let command =
                folder.command(&format!("{options} --tokens space --threads 2 -o out.ngm"));
            expect(with_limit(command, resource.into(), limit).output().unwrap(), 0, &["built"]);
            folder.assert_same("whole.ngm", "out.ngm", (resource, options));
        }
    }
}

/// Asks to stop once it has been asked so many times.
struct Impatient(AtomicU64);

impl Observer for Impatient {
    fn is_cancelled(&self) -> bool {
        let less = |left: u64| left.checked_sub(1);
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less).is_err()
    }
}

#[test]
fn a_cancellation_at_any_moment() {
    let folder = scene();
    folder.write("in.txt", zipf_corpus(2, 2000, 100, 30));
    for patience in 0.. {
        let sources = ["in.txt", "old.ngm"].map(|name| Source::Path(folder.path(name)));
        let observer = Impatient(patience.into());
        match build(sources.into(), &folder.path("out.ngm"), &spaced(5), &observer) {
            Err(Error::Cancelled) => assert_untouched(&folder),
            outcome => return assert!(outcome.is_ok() && patience > 10, "{outcome:?}"),
        }
    }
}
