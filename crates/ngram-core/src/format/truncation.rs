//! Surviving the truncation of a mapped file.
//!
//! On Unix, reading a mapped page past a file's end raises SIGBUS, which kills the process. `cp`
//! truncates its target, and may do so in the middle of a job, so no test beforehand can prevent it.
//!
//! A handler therefore replaces the whole mapping with zeros and records that it did. The read goes
//! on, as in any damaged file, and its results are withheld. A SIGBUS at any other address goes to
//! the handler that was there before.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Once, OnceLock};

/// Protects one mapping for as long as it lives. It must be dropped before the mapping is.
pub(super) struct TruncationGuard(&'static Slot);

/// An item of a list that only grows, so that the handler can read it without a lock. Slots are
/// used again, so there are as many as there have ever been mappings at one time.
#[derive(Default)]
struct Slot {
    is_taken: AtomicBool,
    start: AtomicUsize,
    /// 0 while the slot protects nothing.
    end: AtomicUsize,
    has_faulted: AtomicBool,
    next: OnceLock<&'static Slot>,
}

static FIRST_SLOT: OnceLock<&'static Slot> = OnceLock::new();
static PREVIOUS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

impl TruncationGuard {
    /// # Safety
    /// `mapping` must be a whole read-only mapping that outlives the guard.
    pub(super) unsafe fn new(mapping: &[u8]) -> TruncationGuard {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(install_handler);
        let slot = take_slot();
        slot.has_faulted.store(false, SeqCst);
        slot.start.store(mapping.as_ptr_range().start as usize, SeqCst);
        slot.end.store(mapping.as_ptr_range().end as usize, SeqCst);
        TruncationGuard(slot)
    }

    /// Whether the mapping has been replaced with zeros.
    #[inline]
    pub(super) fn has_faulted(&self) -> bool {
        self.0.has_faulted.load(SeqCst)
    }
}

impl Drop for TruncationGuard {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
        self.0.is_taken.store(false, SeqCst);
    }
}

fn take_slot() -> &'static Slot {
    let mut link = &FIRST_SLOT;
    loop {
        let slot = *link.get_or_init(|| Box::leak(Box::default()));
        if !slot.is_taken.load(SeqCst) && !slot.is_taken.swap(true, SeqCst) {
            return slot;
        }
        link = &slot.next;
    }
}

fn install_handler() {
    // SAFETY: all zeros are a valid `sigaction`, the pointers are valid or null, and the handler has
    // the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut previous: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGBUS, ptr::null(), &mut previous);
        let _ = PREVIOUS_ACTION.set(previous);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as Handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
    }
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// It takes no lock and allocates nothing, as a signal handler must not.
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() } as usize;
    let mut slots = std::iter::successors(FIRST_SLOT.get(), |slot| slot.next.get());
    if !slots.any(|slot| slot.replace_with_zeros_if_at(address)) {
        pass_on(signal, info, context);
    }
}

impl Slot {
    fn replace_with_zeros_if_at(&self, address: usize) -> bool {
        let end = self.end.load(SeqCst);
        let start = self.start.load(SeqCst);
        // The second load fails if the slot went to another mapping between the two above.
        if !(start..end).contains(&address) || self.end.load(SeqCst) != end {
            return false;
        }
        self.has_faulted.store(true, SeqCst);
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: this thread is reading the mapping, so it is alive, and it stays readable.
        let zeros =
            unsafe { libc::mmap(start as *mut c_void, end - start, libc::PROT_READ, flags, -1, 0) };
        zeros != libc::MAP_FAILED
    }
}

fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(previous) = PREVIOUS_ACTION.get() else { return };
    // SAFETY: `previous` came from the system, and its flags tell its handler's signature.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
