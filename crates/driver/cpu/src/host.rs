//! What this machine has, and how much of it this process may use.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::__cpuid;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use ferrocl_abi::target::{CpuLevel, Processor};
use ferrocl_os::process::PerProcess;
use ferrocl_os::{cgroup, cores, settings};

const MOST_UNITS: u32 = 4096;

/// What kernels are compiled for.
pub fn processor() -> Option<Processor> {
    // Sapphire Rapids and later. AMD's gathers are slow, and so are Intel's older ones under the fix for Downfall.
    let has_fast_gathers = has!("avx512fp16") && vendor() == "GenuineIntel";
    level().map(|level| Processor { level, has_fast_gathers })
}

fn level() -> Option<CpuLevel> {
    let best = best_level()?;
    let offered = || CpuLevel::ALL.into_iter().filter(|level| *level <= best);
    let expected = offered().map(CpuLevel::name).collect::<Vec<_>>().join(" or ");
    settings::parsed("FERROCL_CPU", &expected, |name| offered().find(|level| level.name() == name)).or(Some(best))
}

fn best_level() -> Option<CpuLevel> {
    let supported = [
        has!("sse4.2") && has!("ssse3") && has!("popcnt") && has!("cmpxchg16b"),
        has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe"),
        has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl"),
    ];
    CpuLevel::ALL.into_iter().zip(supported).take_while(|(_, supported)| *supported).map(|(level, _)| level).last()
}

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

fn text_of(registers: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<_> = registers.into_iter().flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().into()
}

pub fn vendor() -> String {
    let leaf = __cpuid(0);
    text_of([leaf.ebx, leaf.edx, leaf.ecx])
}

pub fn name() -> String {
    text_of((0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]))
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

pub fn memory_bytes() -> u64 {
    let installed = configured(libc::_SC_PHYS_PAGES) * configured(libc::_SC_PAGESIZE);
    cgroup::memory_limit().map_or(installed, |limit| limit.min(installed))
}
