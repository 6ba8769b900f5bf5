//! When memory gets huge pages.
//!
//! They are usually quicker than small ones both to fault in and to use. But where the system must compact memory for
//! each, or a hypervisor has taken the free ones back, they cost several times as much. A large block that would stall
//! the program for that reason starts in small pages. Once kernels run, the system is left to merge them over time.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_os::clock;
use ferrocl_os::process::{PerProcess, lock};

use crate::host::page_bytes;

pub const HUGE_PAGE: usize = 2 << 20;
/// Below this, the stall is too short to matter.
const LARGE_BLOCK: usize = 128 << 20;
/// In nanoseconds: about twice what as many small pages take.
const SLOW_FAULT: u64 = 2_000_000;
const SAMPLED_PAGES: usize = 2;

static ANY_PUT_OFF: AtomicBool = AtomicBool::new(false);

fn put_off() -> &'static Mutex<Vec<Range<usize>>> {
    static PUT_OFF: PerProcess<Mutex<Vec<Range<usize>>>> = PerProcess::new();
    PUT_OFF.get_or_init(Mutex::default)
}

fn make_huge(range: Range<usize>) {
    advise(range, libc::MADV_HUGEPAGE);
}

fn advise(range: Range<usize>, advice: i32) {
    // SAFETY: the advice leaves the content of memory alone.
    unsafe { libc::madvise(range.start as *mut _, range.len(), advice) };
}

/// # Safety
/// The range must be a new mapping that starts at a huge page. [`forget`] must be called before it is unmapped.
pub unsafe fn request(range: Range<usize>) {
    if range.len() < LARGE_BLOCK {
        return make_huge(range);
    }
    let sample = range.start..range.start + SAMPLED_PAGES * HUGE_PAGE;
    make_huge(sample.clone());
    let is_slow = |page: usize| {
        let start = clock::now();
        // SAFETY: the page is in the range, and holds zeros already.
        unsafe { (page as *mut u8).write_volatile(0) };
        clock::now() - start > SLOW_FAULT
    };
    if sample.step_by(HUGE_PAGE).all(is_slow) {
        lock(put_off()).push(range);
        ANY_PUT_OFF.store(true, Ordering::Relaxed);
    } else {
        make_huge(range);
    }
}

pub fn forget(range: Range<usize>) {
    if range.len() >= LARGE_BLOCK {
        lock(put_off()).retain(|other| *other != range);
    }
}

/// Faults in what is about to be written, if it lies in small pages of this kind. One call costs less than many faults.
pub fn prepare_to_write(start: *mut u8, length: usize) {
    let bytes = start as usize / page_bytes() * page_bytes()..start as usize + length;
    if length >= HUGE_PAGE
        && ANY_PUT_OFF.load(Ordering::Relaxed)
        && lock(put_off()).iter().any(|range| range.contains(&bytes.start))
    {
        advise(bytes, libc::MADV_POPULATE_WRITE);
    }
}

/// Asks for the huge pages that were put off. Kernels pass over memory many times, and so repay them.
#[inline]
pub fn catch_up() {
    if ANY_PUT_OFF.load(Ordering::Relaxed) {
        let mut ranges = lock(put_off());
        ANY_PUT_OFF.store(false, Ordering::Relaxed);
        for range in ranges.drain(..) {
            make_huge(range);
        }
    }
}
