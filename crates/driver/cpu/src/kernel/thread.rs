//! What any thread needs in order to run a kernel, even one of the host program's: floating-point modes, room on its
//! stack, and an arena for local and private memory.

use std::arch::asm;
use std::cell::Cell;
use std::ops::Range;

use ferrocl_abi::launch::{Entry, Launch};
use ferrocl_device::{GUARD_BYTES, Owner, Result};

use super::stack::Stack;
use crate::huge_pages::HUGE_PAGE;
use crate::memory::{PAGE, Pages};

/// All exceptions masked, and rounding to nearest.
const STANDARD_MODES: u32 = 0x1f80;
const FLUSH_DENORMALS: u32 = 0x8040;
/// On both sides of the memory, for kernels that stray a little outside a local array.
const MARGIN: usize = 16 * PAGE;
const LARGEST_KEPT_ARENA: usize = 32 << 20;

thread_local! {
    static ARENA: Cell<Option<Room>> = const { Cell::new(None) };
}

/// The pages that a thread keeps from one kernel to the next.
struct Room {
    pages: Pages,
    owner: Owner,
    /// How much of the memory between the margins the owner's kernels have had.
    used: usize,
}

impl Room {
    /// One context's kernels never find another's data in their unset variables.
    fn pass_to(&mut self, owner: Owner) {
        if self.owner != owner {
            let slip = GUARD_BYTES as usize;
            // SAFETY: these bytes lie between the margins, or just within them.
            unsafe { self.pages.start().add(MARGIN - slip).write_bytes(0, self.used + 2 * slip) };
            (self.owner, self.used) = (owner, 0);
        }
    }
}

/// Runs the driver's own code in the middle of a kernel, which may be flushing denormals.
pub fn with_standard_modes<T>(work: impl FnOnce() -> T) -> T {
    let mut modes = [0, STANDARD_MODES];
    // SAFETY: these are the modes that Rust code expects.
    unsafe { asm!("stmxcsr [{0}]", "ldmxcsr [{0} + 4]", in(reg) &raw mut modes) };
    let result = work();
    // SAFETY: the caller returns to the kernel with no further arithmetic.
    unsafe { asm!("ldmxcsr [{0}]", in(reg) &raw const modes) };
    result
}

pub struct Arena {
    room: Option<Room>,
    memory: *mut u8,
    /// Present if the thread's own is too small.
    stack: Option<Stack>,
}

impl Arena {
    pub fn take(memory_bytes: u64, stack_bytes: usize, owner: Owner) -> Result<Self> {
        let stack = Stack::take(stack_bytes)?;
        let length = (memory_bytes as usize).saturating_add(2 * MARGIN);
        let mut room = match ARENA.try_with(Cell::take).ok().flatten() {
            Some(room) if room.pages.length() >= length => room,
            _ => {
                let pages = Pages::new(length, if memory_bytes as usize >= HUGE_PAGE { HUGE_PAGE } else { PAGE })?;
                Room { pages, owner, used: 0 }
            }
        };
        room.pass_to(owner);
        room.used = room.used.max(memory_bytes as usize);
        let memory = room.pages.start().wrapping_add(MARGIN);
        // A masked access takes hundreds of cycles if its inactive lanes lie in a page that was never written.
        for neighbour in [memory.wrapping_sub(1), memory.wrapping_add(memory_bytes as usize + PAGE / 4)] {
            // SAFETY: both lie in the margins, which hold nothing.
            unsafe { neighbour.write_volatile(0) };
        }
        Ok(Self { room: Some(room), memory, stack })
    }

    /// # Safety
    /// The launch must suit the entry, and the arena must have been taken for both.
    pub unsafe fn call(&self, entry: Entry, launch: &Launch, tiles: Range<u64>, flushes_denormals: bool) {
        let mut modes = [0, STANDARD_MODES | if flushes_denormals { FLUSH_DENORMALS } else { 0 }];
        // SAFETY: the entry follows the C convention, and so keeps r12 and r13. The modes and the stack pointer are
        // put back when it returns. The Rust code that it calls meanwhile sets its own modes, and has room on the stack.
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
                in("r8") self.stack.as_ref().map(Stack::top).unwrap_or_default(),
                out("r12") _,
                in("r13") &raw mut modes,
                clobber_abi("C"),
            );
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Some(stack) = self.stack.take() {
            stack.keep();
        }
        let room = self.room.take().filter(|room| room.pages.length() <= LARGEST_KEPT_ARENA);
        // A thread that is ending keeps nothing.
        let _ = ARENA.try_with(|kept| kept.set(room));
    }
}
