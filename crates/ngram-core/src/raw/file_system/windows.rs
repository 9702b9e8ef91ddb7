//! Windows, where a lock keeps readers out, and a mapped file can be renamed but not deleted.

use std::fs::{self, File, TryLockError};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_FLAG_DELETE_ON_CLOSE, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY,
    LockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

/// A virus scanner or an indexer may hold a new file for a moment, so a rename is tried this long.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Takes the file's lock, which keeps out only those who ask for it. Closing the file releases it.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    lock_far_byte(file, LOCKFILE_FAIL_IMMEDIATELY).map_err(|error| {
        match has_code(&error, ERROR_LOCK_VIOLATION) {
            true => TryLockError::WouldBlock,
            false => TryLockError::Error(error),
        }
    })
}

/// As [`try_lock`], but waits.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    lock_far_byte(file, 0)
}

/// `File::lock` covers the whole file, which nobody could then read. This locks the byte at 2^62.
fn lock_far_byte(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    let flags = flags | LOCKFILE_EXCLUSIVE_LOCK;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call.
    let status = unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) };
    if status == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Renames `from` to `to`. Whoever has the file at `to` open or mapped keeps it.
pub(crate) fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    match rename_patiently(from, to) {
        Err(error) if has_code(&error, ERROR_ACCESS_DENIED) && to.is_file() => move_aside(from, to),
        outcome => outcome,
    }
}

fn rename_patiently(from: &Path, to: &Path) -> io::Result<()> {
    let started = Instant::now();
    loop {
        let outcome = fs::rename(from, to);
        let is_held = outcome.as_ref().is_err_and(|error| has_code(error, ERROR_SHARING_VIOLATION));
        if !is_held || started.elapsed() > PATIENCE {
            return outcome;
        }
        thread::sleep(RETRY_INTERVAL);
    }
}

/// Replaces a file that is in use in two steps, where the file system cannot do it in one. If the
/// process dies between them, the old file is beside its place, as `NAME.ngramkit-*.old`.
fn move_aside(from: &Path, to: &Path) -> io::Result<()> {
    let mut aside = to.as_os_str().to_owned();
    aside.extend([from.file_stem().unwrap_or_default(), ".old".as_ref()]);
    let aside = PathBuf::from(aside);
    rename_patiently(to, &aside)?;
    if let Err(error) = rename_patiently(from, to) {
        if rename_patiently(&aside, to).is_ok() {
            return Err(error);
        }
        let message = format!("{error}; the old file is now {}", aside.display());
        return Err(io::Error::new(error.kind(), message));
    }
    // The old file takes the partial file's name, so that the next writer removes it if this cannot.
    let is_renamed = fs::rename(&aside, from).is_ok();
    let _ = remove_open(if is_renamed { from } else { &aside });
    Ok(())
}

/// Removes a file that may be open or mapped. It may keep its name until its last user closes it.
pub fn remove_open(path: &Path) -> io::Result<()> {
    File::options().access_mode(DELETE).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path).map(drop)
}

/// Who may use a file: its access control list, in a self-relative security descriptor.
pub(crate) struct Access(Vec<u64>);

impl Access {
    pub(crate) fn of(path: &Path) -> io::Result<Access> {
        let path = wide(path)?;
        let mut bytes = 0;
        let list = DACL_SECURITY_INFORMATION;
        // SAFETY: `path` ends with a zero. With no buffer, the call only tells how large one must be.
        unsafe { GetFileSecurityW(path.as_ptr(), list, ptr::null_mut(), 0, &mut bytes) };
        let mut descriptor = vec![0u64; bytes.div_ceil(8) as usize];
        let buffer = descriptor.as_mut_ptr().cast();
        // SAFETY: as above, and `buffer` holds `bytes`.
        let status = unsafe { GetFileSecurityW(path.as_ptr(), list, buffer, bytes, &mut bytes) };
        if status == 0 { Err(io::Error::last_os_error()) } else { Ok(Access(descriptor)) }
    }

    /// Gives it to the file at `path`, as far as this user and file system can.
    pub(crate) fn give_to(&self, _file: &File, path: &Path) {
        let Ok(path) = wide(path) else { return };
        let descriptor = self.0.as_ptr().cast_mut().cast();
        // SAFETY: `path` ends with a zero. The descriptor came from the system, and is only read.
        unsafe { SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor) };
    }
}

/// `path` for the system's calls. The canonical form may be longer than 260 characters.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    Ok(path.canonicalize()?.as_os_str().encode_wide().chain([0]).collect())
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}
