//! Signals.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

/// The signal that came, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Makes a write past `ulimit -f` fail as on a full disk, instead of ending the process.
pub(crate) fn report_file_size_limit() {
    let _ = flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
}

/// A signal that cannot be registered ends the process as it always did.
pub(super) fn register() {
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
        if signal == SIGINT {
            let has_come = Arc::new(AtomicBool::new(false));
            let _ = flag::register_conditional_default(signal, Arc::clone(&has_come));
            let _ = flag::register(signal, has_come);
        }
        let _ = flag::register_usize(signal, Arc::clone(&PENDING), signal as usize);
    }
}

/// Whether the caller has asked to ignore `signal`, as nohup does. signal-hook cannot tell.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

pub(super) fn end_process() {
    let _ = low_level::emulate_default_handler(PENDING.load(Ordering::Relaxed) as c_int);
}
