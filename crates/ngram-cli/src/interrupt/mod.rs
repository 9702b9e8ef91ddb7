//! Ctrl-C and its kin, held back while there is a partial file to remove.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::sync::Once;

#[cfg(unix)]
use self::unix as system;
#[cfg(unix)]
pub(crate) use self::unix::report_file_size_limit;
#[cfg(windows)]
use self::windows as system;

/// From now on a signal is only noted, but a second Ctrl-C ends the process at once. The others
/// often come in pairs, as from `timeout` or a closing terminal.
pub fn defer() {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(system::register);
}

/// Whether a signal has come.
pub fn is_pending() -> bool {
    system::is_pending()
}

/// Ends the process as the signal would have, if one came, so that a calling script stops too.
pub fn resume() {
    if is_pending() {
        system::end_process();
    }
}
