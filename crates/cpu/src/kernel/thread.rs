//! What any thread needs in order to run a kernel, even one of the host program's: floating-point modes, room on its
//! stack, and an arena for local and private memory.

use std::arch::asm;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use ferrocl_abi::launch::{Entry, Launch};
use ferrocl_device::Result;

use crate::huge_pages::HUGE_PAGE;
use crate::memory::{PAGE, Pages};

/// All exceptions masked, and rounding to nearest.
const STANDARD_MODES: u32 = 0x1f80;
const FLUSH_DENORMALS: u32 = 0x8040;
/// On both sides of the memory, for kernels that stray a little outside a local array.
const MARGIN: usize = 16 * PAGE;
const LARGEST_KEPT_ARENA: usize = 32 << 20;

thread_local! {
    static ARENA: Cell<Option<Pages>> = const { Cell::new(None) };
    static STACK: (usize, usize) = stack_bounds().unwrap_or_default();
}

fn stack_bounds() -> Option<(usize, usize)> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only after they have been filled in.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then_some(())?;
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some((start as usize, start as usize + size))
}

/// Zero on a stack of unknown size, such as a coroutine's.
fn stack_left() -> usize {
    let ((start, end), here) = (STACK.with(|bounds| *bounds), 0_u8);
    let here = &raw const here as usize;
    if (start..end).contains(&here) { here - start } else { 0 }
}

pub struct Arena {
    pages: Option<Pages>,
    memory: *mut u8,
    /// The end of a stack in the arena, if the thread's own is too small.
    stack: Option<*mut u8>,
}

impl Arena {
    pub fn take(memory_bytes: u64, stack_bytes: usize) -> Result<Self> {
        let stack_bytes = if stack_left() < stack_bytes { stack_bytes.next_multiple_of(PAGE) } else { 0 };
        let length = (memory_bytes as usize).saturating_add(stack_bytes + 2 * MARGIN);
        let pages = match ARENA.try_with(Cell::take).ok().flatten() {
            Some(pages) if pages.length() >= length => pages,
            _ => Pages::new(length, if memory_bytes as usize >= HUGE_PAGE { HUGE_PAGE } else { PAGE })?,
        };
        let stack = pages.start().wrapping_add(stack_bytes);
        let memory = stack.wrapping_add(MARGIN);
        // A masked access takes hundreds of cycles if its inactive lanes lie in a page that was never written.
        for neighbour in [memory.wrapping_sub(1), memory.wrapping_add(memory_bytes as usize + PAGE / 4)] {
            // SAFETY: both lie in the margins, which hold nothing.
            unsafe { neighbour.write_volatile(0) };
        }
        Ok(Self { pages: Some(pages), memory, stack: (stack_bytes > 0).then_some(stack) })
    }

    /// # Safety
    /// The launch must suit the entry, and the arena must have been taken for both.
    pub unsafe fn call(&self, entry: Entry, launch: &Launch, tiles: Range<u64>, flushes_denormals: bool) {
        let mut modes = [0, STANDARD_MODES | if flushes_denormals { FLUSH_DENORMALS } else { 0 }];
        // SAFETY: the entry follows the C convention, and so keeps r12 and r13. The modes and the stack pointer are
        // put back before any Rust code of this thread goes on.
        unsafe {
            asm!(
                "stmxcsr [r13]",
                "ldmxcsr [r13 + 4]",
                "mov r12, rsp",
                "test r8, r8",
                "cmovnz rsp, r8",
                "call rax",
                "mov rsp, r12",
                "ldmxcsr [r13]",
                in("rax") entry,
                in("rdi") launch,
                in("rsi") tiles.start,
                in("rdx") tiles.end,
                in("rcx") self.memory,
                in("r8") self.stack.unwrap_or_default(),
                out("r12") _,
                in("r13") &raw mut modes,
                clobber_abi("C"),
            );
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let pages = self.pages.take().filter(|pages| pages.length() <= LARGEST_KEPT_ARENA);
        // A thread that is ending keeps nothing.
        let _ = ARENA.try_with(|kept| kept.set(pages));
    }
}
