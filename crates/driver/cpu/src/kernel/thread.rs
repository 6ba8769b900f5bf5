//! What any thread needs in order to run a kernel, even one of the host program's: floating-point modes, room on its
//! stack, and an arena for local and private memory.

use std::cell::Cell;
use std::ops::Range;

use ferrocl_abi::launch::{Entry, Launch};
use ferrocl_device::{GUARD_BYTES, Owner, Result};

use super::stack::Stack;
use crate::arch;
use crate::host::page_bytes;
use crate::huge_pages::HUGE_PAGE;
use crate::memory::Pages;

/// On both sides of the memory, for kernels that stray a little outside a local array.
const MARGIN: usize = 64 << 10;
/// How far past the memory the inactive lanes of a masked access may lie.
const MASKED_REACH: usize = 1024;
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

pub struct Arena {
    room: Option<Room>,
    memory: *mut u8,
    /// Present if the thread's own is too small.
    stack: Option<Stack>,
}

impl Arena {
    #[inline]
    pub fn take(memory_bytes: u64, stack_bytes: usize, owner: Owner) -> Result<Self> {
        let stack = Stack::take(stack_bytes)?;
        let length = (memory_bytes as usize).saturating_add(2 * MARGIN);
        let mut room = match ARENA.try_with(Cell::take).ok().flatten() {
            Some(room) if room.pages.length() >= length => room,
            _ => {
                let pages =
                    Pages::new(length, if memory_bytes as usize >= HUGE_PAGE { HUGE_PAGE } else { page_bytes() })?;
                Room { pages, owner, used: 0 }
            }
        };
        room.pass_to(owner);
        room.used = room.used.max(memory_bytes as usize);
        let memory = room.pages.start().wrapping_add(MARGIN);
        // A masked access takes hundreds of cycles if its inactive lanes lie in a page that was never written.
        for neighbour in [memory.wrapping_sub(1), memory.wrapping_add(memory_bytes as usize + MASKED_REACH)] {
            // SAFETY: both lie in the margins, which hold nothing.
            unsafe { neighbour.write_volatile(0) };
        }
        Ok(Self { room: Some(room), memory, stack })
    }

    pub fn address(&self) -> u64 {
        self.memory as u64
    }

    /// # Safety
    /// The launch must suit the entry, and the arena must have been taken for both.
    pub unsafe fn call(&self, entry: Entry, launch: &Launch, tiles: Range<u64>, flushes_denormals: bool) {
        let stack_top = self.stack.as_ref().map(Stack::top).unwrap_or_default();
        // SAFETY: the caller's promise covers the memory and the stack.
        unsafe { arch::call_kernel(entry, launch, tiles, self.memory, stack_top, flushes_denormals) }
    }
}

impl Drop for Arena {
    #[inline]
    fn drop(&mut self) {
        if let Some(stack) = self.stack.take() {
            stack.keep();
        }
        let room = self.room.take().filter(|room| room.pages.length() <= LARGEST_KEPT_ARENA);
        // A thread that is ending keeps nothing.
        let _ = ARENA.try_with(|kept| kept.set(room));
    }
}
