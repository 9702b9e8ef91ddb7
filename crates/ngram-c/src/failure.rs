//! Errors and panics as a message that C can ask for.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) type Failure = Box<dyn Error>;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Runs `call`. If it fails or panics, keeps the message for [`last_error`] and gives `None`.
pub(crate) fn guarded<T>(call: impl FnOnce() -> Result<T, Failure>) -> Option<T> {
    // A model is never changed, so a panic cannot leave one half changed.
    let message = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => {
            let chain = std::iter::successors(Some(&*error), |&error| error.source());
            chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        }
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            format!("a fault in ngramkit, which should be reported: {cause}")
        }
    };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending may have no storage left.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    None
}

pub(crate) fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No input is known to cause a panic, so C cannot test this.
    #[test]
    fn a_panic_becomes_a_message() {
        assert_eq!(guarded::<()>(|| panic!("out of {}", "bounds".to_owned())), None);
        assert!(LAST_ERROR.with_borrow(|last| last.to_string_lossy().ends_with(": out of bounds")));
    }
}
