//! x86-64: the processor's features, its floating-point modes, the call of a kernel, and fast copies and fills.

use std::arch::x86_64::{__cpuid, __m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128, CpuidResult};
use std::arch::{asm, is_x86_feature_detected as has, naked_asm};
use std::ops::Range;
use std::ptr;

use ferrocl_abi::launch::{Entry, Launch};
use ferrocl_abi::target::CpuLevel;

/// MXCSR with all exceptions masked, and rounding to nearest.
const STANDARD_MODES: u32 = 0x1f80;
const FLUSH_DENORMALS: u32 = 0x8040;
const LINE: usize = 64;

/// Sapphire Rapids and later. AMD's gathers are slow, and so are Intel's older ones under the fix for Downfall.
pub fn has_fast_gathers() -> bool {
    has!("avx512fp16") && vendor() == "GenuineIntel"
}

/// Those that this processor can run, the best last.
pub fn levels() -> Vec<CpuLevel> {
    let supported = [
        has!("sse4.2") && has!("ssse3") && has!("popcnt") && has!("cmpxchg16b"),
        has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe"),
        has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl"),
    ];
    CpuLevel::X86.into_iter().zip(supported).take_while(|(_, supported)| *supported).map(|(level, _)| level).collect()
}

// Rust 1.90 still counts the instruction as unsafe.
#[allow(unused_unsafe)]
fn cpuid(leaf: u32) -> CpuidResult {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { __cpuid(leaf) }
}

fn text_of(registers: impl IntoIterator<Item = u32>) -> String {
    let bytes: Vec<_> = registers.into_iter().flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).trim().into()
}

pub fn vendor() -> String {
    let leaf = cpuid(0);
    text_of([leaf.ebx, leaf.edx, leaf.ecx])
}

/// The PCI vendor id.
pub fn vendor_id() -> u32 {
    match &*vendor() {
        "GenuineIntel" => 0x8086,
        "AuthenticAMD" => 0x1022,
        "HygonGenuine" => 0x1d94,
        _ => 0x1d17,
    }
}

pub fn name() -> String {
    text_of((0x8000_0002..=0x8000_0004).map(cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]))
}

/// Runs the driver's own code in the middle of a kernel, which may be flushing denormals.
pub fn with_standard_modes<T>(work: impl FnOnce() -> T) -> T {
    /// The bits that only record exceptions.
    const FLAGS: u32 = 0x3f;
    let mut modes = [0, STANDARD_MODES];
    // SAFETY: this only reads the modes.
    unsafe { asm!("stmxcsr [{0}]", in(reg) &raw mut modes) };
    // Loading the modes is slow, and a checked kernel comes here for each access.
    let are_standard = modes[0] & !FLAGS == STANDARD_MODES;
    if !are_standard {
        // SAFETY: these are the modes that Rust code expects.
        unsafe { asm!("ldmxcsr [{0} + 4]", in(reg) &raw const modes) };
    }
    let result = work();
    if !are_standard {
        // SAFETY: the caller returns to the kernel with no further arithmetic.
        unsafe { asm!("ldmxcsr [{0}]", in(reg) &raw const modes) };
    }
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
    let mut modes = [0, STANDARD_MODES | if flushes_denormals { FLUSH_DENORMALS } else { 0 }];
    let target = if stack_top.is_null() { entry as *const () } else { call_on_stack as *const () };
    // SAFETY: the entry follows the C convention, and so keeps r13. The modes are put back when it returns. The Rust
    // code that it calls meanwhile sets its own modes, and has room on the stack.
    unsafe {
        asm!(
            "stmxcsr [r13]",
            "ldmxcsr [r13 + 4]",
            "call rax",
            "ldmxcsr [r13]",
            in("rax") target,
            in("rdi") launch,
            in("rsi") tiles.start,
            in("rdx") tiles.end,
            in("rcx") memory,
            in("r8") stack_top,
            in("r9") entry,
            in("r13") &raw mut modes,
            clobber_abi("C"),
        );
    }
}

/// Calls r9 with the stack pointer at r8. Its unwind table leads a debugger or a profiler back to the thread's stack.
///
/// # Safety
/// Only [`call_kernel`] calls this.
#[unsafe(naked)]
unsafe extern "C" fn call_on_stack() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, r8",
        "call r9",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Copies without reading the destination into the cache.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub unsafe fn copy_non_temporal(from: *const u8, to: *mut u8, length: usize) {
    let head = to.align_offset(LINE).min(length);
    let tail = head + (length - head) / LINE * LINE;
    // SAFETY: all offsets are within `length`, and the streaming stores are aligned.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for line in (head..tail).step_by(LINE) {
            let (from, to) = (from.add(line).cast::<__m128i>(), to.add(line).cast::<__m128i>());
            let parts = [0, 1, 2, 3].map(|part| _mm_loadu_si128(from.add(part)));
            for (index, part) in parts.into_iter().enumerate() {
                _mm_stream_si128(to.add(index), part);
            }
        }
        _mm_sfence();
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), length - tail);
    }
}

/// The string instruction writes whole cache lines without reading them first.
pub fn fill_words(words: &mut [u64], word: u64) {
    // SAFETY: this writes exactly `words`.
    unsafe {
        asm!("rep stosq", inout("rdi") words.as_mut_ptr() => _, inout("rcx") words.len() => _, in("rax") word,
            options(nostack, preserves_flags));
    }
}
