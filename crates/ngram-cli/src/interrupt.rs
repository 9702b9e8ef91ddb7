//! Ctrl-C and its kin, held back while there is a partial file to remove.

use std::sync::atomic::{AtomicI32, Ordering};

/// The signal that came, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// Makes a write past `ulimit -f` fail as on a full disk, instead of ending the process.
pub(crate) fn report_file_size_limit() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal runs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// From now on a signal is only noted, but a second Ctrl-C ends the process at once. The others
/// often come in pairs, as from `timeout` or a closing terminal.
pub fn defer() {
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        extern "C" fn note(signal: libc::c_int) {
            PENDING.store(signal, Ordering::Relaxed);
            if signal == libc::SIGINT {
                // SAFETY: `signal` may be called from a handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
        }
        // SAFETY: the handler only stores an atomic and resets itself.
        unsafe {
            // One that the caller ignores, as nohup does, stays ignored.
            if libc::signal(signal, note as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// Whether a signal has come.
pub fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Ends the process as the signal would have, if one came, so that a calling script stops too.
pub fn resume() {
    #[cfg(unix)]
    if is_pending() {
        let signal = PENDING.load(Ordering::Relaxed);
        // SAFETY: both calls take any signal number.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
