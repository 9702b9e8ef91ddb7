//! Memory on Windows, where a container or a scheduler sets its limits on a *job object*.

use std::ptr;

use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

/// What is free, and can be committed: Windows promises no more than memory and page file hold.
pub(super) fn free_memory() -> Option<u64> {
    let mut memory =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: `memory` states its own size.
    let status = unsafe { GlobalMemoryStatusEx(&mut memory) };
    // Wine answers with zeros while another thread is asking for the first time.
    let is_known = status != 0 && memory.ullTotalPhys > 0;
    let free = is_known.then_some(memory.ullAvailPhys.min(memory.ullAvailPageFile));
    free.into_iter().chain(job_limit()).min()
}

fn job_limit() -> Option<u64> {
    let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // SAFETY: no handle means this process's job, and the buffer has the type of the class asked for.
    let status = unsafe {
        QueryInformationJobObject(
            ptr::null_mut(),
            JobObjectExtendedLimitInformation,
            (&raw mut job).cast(),
            size_of_val(&job) as u32,
            ptr::null_mut(),
        )
    };
    let is_set = |flag: u32| status != 0 && job.BasicLimitInformation.LimitFlags & flag != 0;
    let of_process = is_set(JOB_OBJECT_LIMIT_PROCESS_MEMORY).then_some(job.ProcessMemoryLimit);
    let of_job = is_set(JOB_OBJECT_LIMIT_JOB_MEMORY).then_some(job.JobMemoryLimit);
    of_process.into_iter().chain(of_job).min().map(|bytes| bytes as u64)
}

pub(crate) fn unmapped_allowance() -> Option<u64> {
    None
}

pub(crate) fn mapped_bytes() -> Option<u64> {
    None
}
