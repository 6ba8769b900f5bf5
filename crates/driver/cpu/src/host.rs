//! What this machine has, and how much of it this process may use.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_os::process::PerProcess;
use ferrocl_os::{cgroup, cores, settings};

const MOST_UNITS: u32 = 4096;

/// The threads that work at once: by default, one for each of the process's cores.
pub fn units() -> u32 {
    static UNITS: PerProcess<u32> = PerProcess::new();
    *UNITS.get_or_init(|| {
        let parse = |text: &str| text.parse().ok().filter(|count| (1..=MOST_UNITS).contains(count));
        // The cores are counted in any case, since the program may pin its threads later.
        let cores = MOST_UNITS.min(cores::count() as u32);
        settings::parsed("FERROCL_THREADS", "a number from 1 to 4096", parse).unwrap_or(cores)
    })
}

fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// Virtual machines tell only the present frequency.
pub fn megahertz() -> Option<u32> {
    let present = || {
        let mut lines = BufReader::with_capacity(512, File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("cpu MHz"))?.split([':', '.']).nth(1)?.trim().parse().ok()
    };
    let highest = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    highest.map(|kilohertz| (kilohertz / 1000) as u32).or_else(present)
}

fn configured(name: i32) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

pub fn cache_bytes() -> u64 {
    configured(libc::_SC_LEVEL3_CACHE_SIZE).max(configured(libc::_SC_LEVEL2_CACHE_SIZE))
}

/// The size of the system's small pages.
pub fn page_bytes() -> usize {
    // Threads that race store the same number, and unlike a lock this is safe across `fork`.
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    let mut bytes = BYTES.load(Ordering::Relaxed);
    if bytes == 0 {
        bytes = configured(libc::_SC_PAGESIZE) as usize;
        BYTES.store(bytes, Ordering::Relaxed);
    }
    bytes
}

pub fn memory_bytes() -> u64 {
    let installed = configured(libc::_SC_PHYS_PAGES) * page_bytes() as u64;
    cgroup::memory_limit().map_or(installed, |limit| limit.min(installed))
}
