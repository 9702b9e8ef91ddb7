//! Console events: Ctrl-C, Ctrl-Break and the closing of the window.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use windows_sys::Win32::Foundation::{FALSE, STATUS_CONTROL_C_EXIT, TRUE};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

static IS_PENDING: AtomicBool = AtomicBool::new(false);

/// If this fails, an event ends the process as it always did.
pub(super) fn register() {
    // SAFETY: the handler is a function, which lives as long as the process.
    unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) };
}

/// It runs on a thread of its own. `FALSE` leaves the event to the default, which ends the process.
extern "system" fn on_event(event: u32) -> BOOL {
    let was_pending = IS_PENDING.swap(true, Ordering::Relaxed);
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        return if was_pending { FALSE } else { TRUE };
    }
    // After any other event the process ends when this returns, or in five seconds. Until then the
    // main thread can clean up.
    loop {
        thread::park();
    }
}

pub(super) fn is_pending() -> bool {
    IS_PENDING.load(Ordering::Relaxed)
}

pub(super) fn end_process() {
    process::exit(STATUS_CONTROL_C_EXIT);
}
