//! What the operating system says about memory.

#[cfg(any(target_os = "linux", target_os = "android"))]
#[path = "linux.rs"]
mod this_system;
#[cfg(windows)]
#[path = "windows.rs"]
mod this_system;
#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
#[path = "other.rs"]
mod this_system;

pub(crate) use self::this_system::{mapped_bytes, unmapped_allowance};

/// What a system that does not tell is taken to have free.
const ASSUMED_BYTES: u64 = 4 << 30;

/// The memory that this process could take: what the machine has free, or its limits allow.
pub(crate) fn available_memory() -> u64 {
    let free = this_system::free_memory().unwrap_or(ASSUMED_BYTES);
    // Threads, the allocator and merged models map more than they use.
    let mappable = unmapped_allowance().map(|bytes| bytes / 2);
    mappable.map_or(free, |bytes| bytes.min(free))
}

/// Makes the allocator give back what was freed, which would otherwise stay resident.
pub(crate) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes the allocator's own locks, and touches no memory in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(unix)]
fn system_value(name: libc::c_int) -> Option<u64> {
    // SAFETY: sysconf takes any name, and answers -1 for one that it lacks.
    unsafe { libc::sysconf(name) }.try_into().ok()
}

#[cfg(unix)]
fn bytes_of_pages(pages: u64) -> Option<u64> {
    Some(pages * system_value(libc::_SC_PAGESIZE)?)
}

#[cfg(all(unix, not(target_os = "macos")))]
fn physical_memory() -> Option<u64> {
    bytes_of_pages(system_value(libc::_SC_PHYS_PAGES)?)
}

#[test]
fn this_system_tells_how_much_is_free() {
    let free = this_system::free_memory().unwrap();
    assert!((1 << 20..1 << 48).contains(&free), "{free}");
}
