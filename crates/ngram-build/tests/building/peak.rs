//! The peak of a command's resident memory, on Linux.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::time::Duration;

/// Runs a build, which must succeed, and returns the most bytes that it had resident.
///
/// The peak that `wait4` gives includes this process's own, from before the child's `exec`. So the
/// child is held at its summary, by a full pipe, and its peak is read while it is still there.
#[track_caller]
pub fn resident_bytes_of_build(mut command: Command) -> u64 {
    let (mut messages, mut full_pipe) = io::pipe().unwrap();
    // SAFETY: the descriptor is open, and the call takes only numbers.
    let capacity = unsafe { libc::fcntl(full_pipe.as_raw_fd(), libc::F_GETPIPE_SZ) } as usize;
    full_pipe.write_all(&vec![b' '; capacity]).unwrap();
    let mut child = command.stderr(full_pipe).spawn().unwrap();
    drop(command);

    let folder = format!("/proc/{}", child.id());
    let read = |name| std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
    let writing_to_stderr = format!("{} 0x2 ", libc::SYS_write);
    while !read("syscall").starts_with(&writing_to_stderr) {
        assert!(child.try_wait().unwrap().is_none(), "the build ended without a word");
        std::thread::sleep(Duration::from_millis(2));
    }
    let status = read("status");
    let kib = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();

    let mut summary = String::new();
    messages.read_to_string(&mut summary).unwrap();
    assert!(child.wait().unwrap().success(), "{}", summary.trim());
    kib.parse::<u64>().unwrap() << 10
}
