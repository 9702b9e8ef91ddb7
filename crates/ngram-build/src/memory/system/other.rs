//! Memory on macOS, and on systems of which less is known.

/// The pages that are free or inactive. macOS keeps few free, and takes inactive ones when asked.
#[cfg(target_os = "macos")]
pub(super) fn free_memory() -> Option<u64> {
    let mut integers = libc::HOST_VM_INFO64_COUNT;
    // SAFETY: zeros are valid statistics, and the call writes at most `integers` of them.
    let pages = unsafe {
        let mut pages: libc::vm_statistics64 = std::mem::zeroed();
        let host = mach2::mach_init::mach_host_self();
        let buffer = (&raw mut pages).cast();
        let status = libc::host_statistics64(host, libc::HOST_VM_INFO64, buffer, &mut integers);
        (status == libc::KERN_SUCCESS).then_some(pages)?
    };
    super::bytes_of_pages(u64::from(pages.free_count) + u64::from(pages.inactive_count))
}

#[cfg(all(unix, not(target_os = "macos")))]
pub(super) fn free_memory() -> Option<u64> {
    super::physical_memory()
}

#[cfg(not(unix))]
pub(super) fn free_memory() -> Option<u64> {
    None
}

pub(crate) fn unmapped_allowance() -> Option<u64> {
    None
}

pub(crate) fn mapped_bytes() -> Option<u64> {
    None
}
