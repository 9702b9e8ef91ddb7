//! One run of one process: its time, its peak memory and its temporary files.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, mem, thread};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub seconds: f64,
    /// Linux starts a child's peak at its parent's, so this program holds no large buffer.
    pub peak_memory: u64,
    pub peak_temporary: u64,
}

impl Usage {
    /// The usage of this run and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self {
            seconds: self.seconds + next.seconds,
            peak_memory: self.peak_memory.max(next.peak_memory),
            peak_temporary: self.peak_temporary.max(next.peak_temporary),
        }
    }
}

/// Runs `command` to its end, sampling what it keeps in the folder `temporary`, if one is given.
pub fn measure(command: &mut Command, temporary: Option<&Path>) -> io::Result<(ExitStatus, Usage)> {
    let start = Instant::now();
    let pid = command.spawn()?.id();
    thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let watcher = temporary.map(|folder| {
            scope.spawn(move || {
                let mut peak = 0;
                while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    peak = peak.max(bytes_in(folder, pid));
                }
                peak
            })
        });
        let (status, peak_memory) = wait(pid)?;
        let seconds = start.elapsed().as_secs_f64();
        drop(running);
        let peak_temporary = watcher.map_or(0, |watcher| watcher.join().expect("it cannot panic"));
        Ok((status, Usage { seconds, peak_memory, peak_temporary }))
    })
}

/// Reaps the child, with its peak resident bytes, which `Child::wait` does not give.
fn wait(pid: u32) -> io::Result<(ExitStatus, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which all zeros is a valid value.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the types that `wait4` writes.
    if unsafe { libc::wait4(pid.cast_signed(), &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as u64 * 1024))
}

/// The disk space of the files in `folder`, with those that `pid` has unlinked but holds open.
fn bytes_in(folder: &Path, pid: u32) -> u64 {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let open = list(Path::new(&format!("/proc/{pid}/fd")))
        .filter(|fd| fs::read_link(fd.path()).is_ok_and(|file| file.starts_with(folder)));
    let by_inode: HashMap<_, _> = (open.chain(list(folder)))
        .filter_map(|entry| fs::metadata(entry.path()).ok())
        .map(|file| (file.ino(), file.blocks() * 512))
        .collect();
    by_inode.values().sum()
}
