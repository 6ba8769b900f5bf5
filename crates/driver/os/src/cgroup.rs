//! The limits of the process's cgroups and their parents, in either version of cgroups.

use std::fs;
use std::path::Path;

/// In bytes.
pub fn memory_limit() -> Option<u64> {
    least_limit(&own_groups(), Path::new(ROOT), "memory", memory_of)
}

/// The quota of processor time, in whole processors.
pub fn processor_limit() -> Option<u64> {
    least_limit(&own_groups(), Path::new(ROOT), "cpu", processors_of)
}

const ROOT: &str = "/sys/fs/cgroup";

fn own_groups() -> String {
    fs::read_to_string(crate::process::thread_folder().join("cgroup")).unwrap_or_default()
}

/// A file may also say `max` or `-1`, which is no number here.
fn number_in(group: &Path, file: &str, position: usize) -> Option<u64> {
    fs::read_to_string(group.join(file)).ok()?.split_whitespace().nth(position)?.parse().ok()
}

fn memory_of(group: &Path) -> Option<u64> {
    number_in(group, "memory.max", 0).or_else(|| number_in(group, "memory.limit_in_bytes", 0))
}

fn processors_of(group: &Path) -> Option<u64> {
    let quota = number_in(group, "cpu.max", 0).or_else(|| number_in(group, "cpu.cfs_quota_us", 0))?;
    quota.checked_div(number_in(group, "cpu.max", 1).or_else(|| number_in(group, "cpu.cfs_period_us", 0))?)
}

/// Each line of `groups` is like `4:cpu,cpuacct:/job/step`, and names no controller in version 2.
fn least_limit(groups: &str, root: &Path, controller: &str, limit_of: fn(&Path) -> Option<u64>) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let hierarchy = match controllers {
            "" => root.into(),
            _ if controllers.split(',').any(|name| name == controller) => root.join(controller),
            _ => return None,
        };
        Path::new(group).ancestors().filter_map(|group| limit_of(&hierarchy.join(group))).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_of_a_group_and_its_parents_counts() {
        let root = std::env::temp_dir().join(format!("ferrocl-cgroups-{}", std::process::id()));
        let files = [
            ("job/cpu.max", "350000 100000\n"),
            ("job/step/cpu.max", "max 100000\n"),
            ("job/memory.max", "max\n"),
            ("job/step/memory.max", "4096\n"),
            ("cpu/cpu.cfs_quota_us", "-1\n"),
            ("cpu/old/cpu.cfs_quota_us", "100000\n"),
            ("cpu/old/cpu.cfs_period_us", "50000\n"),
            ("memory/memory.limit_in_bytes", "8192\n"),
        ];
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        let limits = |groups| {
            (least_limit(groups, &root, "cpu", processors_of), least_limit(groups, &root, "memory", memory_of))
        };
        assert_eq!(limits("0::/job/step\n"), (Some(3), Some(4096)));
        assert_eq!(limits("5:memory:/old\n4:cpu,cpuacct:/old\n3:cpuset:/job\n"), (Some(2), Some(8192)));
        assert_eq!(limits("0::/\n"), (None, None));
        fs::remove_dir_all(root).unwrap();
    }
}
