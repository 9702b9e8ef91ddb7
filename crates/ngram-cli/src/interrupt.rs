//! Ctrl-C and its kin, held back while there is a partial file to remove.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

#[cfg(unix)]
const DEFERRED: [c_int; 3] = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const DEFERRED: [c_int; 2] = [SIGINT, SIGTERM];

/// The signal that came, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Makes a write past `ulimit -f` fail as on a full disk, instead of ending the process.
pub(crate) fn report_file_size_limit() {
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false)));
}

/// From now on a signal is only noted, but a second Ctrl-C ends the process at once. The others
/// often come in pairs, as from `timeout` or a closing terminal.
pub fn defer() {
    static REGISTER: Once = Once::new();
    // A signal that cannot be registered ends the process as it always did.
    REGISTER.call_once(|| {
        for signal in DEFERRED.into_iter().filter(|&signal| !is_ignored(signal)) {
            if signal == SIGINT {
                let has_come = Arc::new(AtomicBool::new(false));
                let _ = flag::register_conditional_default(signal, Arc::clone(&has_come));
                let _ = flag::register(signal, has_come);
            }
            let _ = flag::register_usize(signal, Arc::clone(&PENDING), signal as usize);
        }
    });
}

/// Whether the caller has asked to ignore `signal`, as nohup does. signal-hook cannot tell.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}

/// Whether a signal has come.
pub fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Ends the process as the signal would have, if one came, so that a calling script stops too.
pub fn resume() {
    if is_pending() {
        let _ = low_level::emulate_default_handler(PENDING.load(Ordering::Relaxed) as c_int);
    }
}
