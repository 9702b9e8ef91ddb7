//! Memory on Linux, with the limits of control groups and `ulimit`.

use std::fs::read_to_string;
use std::path::Path;

/// What the machine has free, or the container allows.
pub(super) fn free_memory() -> Option<u64> {
    let machine = field("/proc/meminfo", "MemAvailable:").map(|kib| kib << 10);
    let cgroups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container = container_limit(Path::new("/sys/fs/cgroup"), &cgroups);
    machine.or_else(super::physical_memory).into_iter().chain(container).min()
}

/// How many more bytes `ulimit -v` and `ulimit -d` let this process map, if either is set.
pub(crate) fn unmapped_allowance() -> Option<u64> {
    let limits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
    let allowances = limits.into_iter().filter_map(|(limit, usage)| {
        let limit = field("/proc/self/limits", limit)?;
        Some(limit.saturating_sub(field("/proc/self/status", usage).unwrap_or(0) << 10))
    });
    allowances.min()
}

/// The resident bytes of mapped files, where the system tells.
pub(crate) fn mapped_bytes() -> Option<u64> {
    let statm = read_to_string("/proc/self/statm").ok()?;
    super::bytes_of_pages(statm.split(' ').nth(2)?.parse().ok()?)
}

fn field(file: &str, name: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

/// The lowest memory limit of the process's control groups and their ancestors, version 1 or 2.
fn container_limit(root: &Path, cgroups: &str) -> Option<u64> {
    let limits = cgroups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, files): (_, &[_]) = match controllers {
            // Past `memory.high` a process is not killed, but slowed almost to a stop.
            "" => (root.to_owned(), &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let paths = groups.flat_map(|group| files.iter().map(move |file| group.join(file)));
        paths.filter_map(|path| read_to_string(mount.join(path)).ok()?.trim().parse().ok()).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("memory.max", "900\n"),
            ("pod/memory.max", "500\n"),
            ("pod/job/memory.max", "max\n"),
            ("pod/job/memory.high", "max\n"),
            ("pod/slowed/memory.high", "400\n"),
            ("memory/memory.limit_in_bytes", "300\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        let limit = |cgroups| container_limit(root.path(), cgroups);
        assert_eq!(limit("0::/pod/job\n"), Some(500));
        assert_eq!(limit("0::/pod/slowed\n"), Some(400));
        assert_eq!(limit("0::/\n"), Some(900));
        assert_eq!(limit("4:memory:/docker/outside\n3:cpu:/\n"), Some(300));
        assert_eq!(limit("3:cpu:/\n"), None);
    }
}
