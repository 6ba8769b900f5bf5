//! AArch64: the processor's features, its floating-point modes, the call of a kernel, and copies and fills.

use std::arch::{asm, is_aarch64_feature_detected as has, naked_asm};
use std::ops::Range;
use std::{fs, ptr};

use ferrocl_abi::launch::{Entry, Launch};
use ferrocl_abi::target::CpuLevel;

/// FPCR with no traps, rounding to nearest, and IEEE's NaNs and halves.
const STANDARD_MODES: u64 = 0;
/// For `float` and `double`. Halves have a bit of their own.
const FLUSH_DENORMALS: u64 = 1 << 24;

/// By the implementer's code in MIDR, each with its PCI vendor id. The first stands for all that are not listed.
const VENDORS: [(u64, &str, u32); 7] = [
    (0x41, "ARM", 0x13b5),
    (0x46, "Fujitsu", 0x10cf),
    (0x48, "HiSilicon", 0x19e5),
    (0x4e, "NVIDIA", 0x10de),
    (0x51, "Qualcomm", 0x5143),
    (0x61, "Apple", 0x106b),
    (0xc0, "Ampere", 0x1def),
];

pub fn has_fast_gathers() -> bool {
    false
}

/// Those that this processor can run, the best last. Linux reports only the features that all cores have.
pub fn levels() -> Vec<CpuLevel> {
    CpuLevel::AARCH64[..1 + usize::from(has!("lse") && has!("fp16"))].to_vec()
}

/// The register MIDR of the first core. A container may hide it.
fn identification() -> Option<u64> {
    let text = fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok()?;
    u64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
}

fn implementer() -> (u64, &'static str, u32) {
    let code = identification().map(|register| register >> 24 & 0xff);
    VENDORS.into_iter().find(|&(known, ..)| Some(known) == code).unwrap_or(VENDORS[0])
}

pub fn vendor() -> String {
    implementer().1.into()
}

pub fn vendor_id() -> u32 {
    implementer().2
}

/// The processor has no name of its own, only a part number.
pub fn name() -> String {
    match identification() {
        Some(register) => format!("{} AArch64 processor, part {:#05x}", vendor(), register >> 4 & 0xfff),
        None => "AArch64 processor".into(),
    }
}

/// Runs the driver's own code in the middle of a kernel, which may be flushing denormals.
pub fn with_standard_modes<T>(work: impl FnOnce() -> T) -> T {
    let before: u64;
    // SAFETY: these are the modes that Rust code expects.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) before, in(reg) STANDARD_MODES) };
    let result = work();
    // SAFETY: the caller returns to the kernel with no further arithmetic.
    unsafe { asm!("msr fpcr, {}", in(reg) before) };
    result
}

/// Calls a kernel in the floating-point modes that it expects, and on another stack unless `stack_top` is zero.
///
/// # Safety
/// The launch must suit the entry, and the memory and the stack must be large enough for both.
#[inline]
pub unsafe fn call_kernel(
    entry: Entry,
    launch: &Launch,
    tiles: Range<u64>,
    memory: *mut u8,
    stack_top: *mut u8,
    flushes_denormals: bool,
) {
    let modes = STANDARD_MODES | if flushes_denormals { FLUSH_DENORMALS } else { 0 };
    // SAFETY: the entry follows the C convention, and so keeps x21 to x23. The modes, the exception flags and the stack
    // pointer are put back when it returns. The Rust code that it calls meanwhile sets its own modes, and has room on
    // the stack.
    unsafe {
        asm!(
            "mrs x21, fpcr",
            "mrs x22, fpsr",
            // Writing the modes stalls the pipeline, and they are mostly right already.
            "cmp x21, x23",
            "b.eq 2f",
            "msr fpcr, x23",
            "2:",
            "bl {call_on_stack}",
            "msr fpsr, x22",
            "cmp x21, x23",
            "b.eq 3f",
            "msr fpcr, x21",
            "3:",
            call_on_stack = sym call_on_stack,
            in("x0") launch,
            in("x1") tiles.start,
            in("x2") tiles.end,
            in("x3") memory,
            in("x4") stack_top,
            in("x5") entry,
            out("x21") _,
            out("x22") _,
            in("x23") modes,
            clobber_abi("C"),
        );
    }
}

/// Calls x5 with the stack pointer at x4, unless that is null. Its unwind table leads a debugger or a profiler back to
/// the thread's stack.
///
/// # Safety
/// Only [`call_kernel`] calls this.
#[unsafe(naked)]
unsafe extern "C" fn call_on_stack() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "cmp x4, #0",
        "csel x4, x4, x29, ne",
        "mov sp, x4",
        "blr x5",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Arm's cores notice a stream of stores by themselves, and stop reading its lines into the cache.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub unsafe fn copy_non_temporal(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise is the same.
    unsafe { ptr::copy_nonoverlapping(from, to, length) }
}

pub fn fill_words(words: &mut [u64], word: u64) {
    words.fill(word);
}
