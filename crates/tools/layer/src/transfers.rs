//! Tells what each transfer changes, and hashes the data that goes between the host and a buffer. From that the profile
//! finds data that makes a needless trip.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::CL_MEM_COPY_HOST_PTR;
use twox_hash::XxHash3_64;

use crate::call::Call;
use crate::memory;
use crate::record::{Detail, Record, Transferred, now};

/// In bytes. Smaller transfers are flags and counters, which are often equal by chance.
const SMALLEST_HASHED: u64 = 1024;
/// Hashing stops after so many bytes, and then goes on at a rate that takes about 1% of the program's time.
const FREE_BYTES: u64 = 256 << 20;
const NANOSECONDS_PER_BYTE: u64 = 25;
const CHUNK_BYTES: u64 = 64 << 10;
const MOST_UNFINISHED: usize = 64;

/// A read that does not block.
struct Read {
    queue: u64,
    event: Option<u64>,
    pointer: u64,
    copy: Transferred,
}

thread_local! {
    /// Those of which the program cannot know yet that they are done, so that it has not touched their data.
    static UNFINISHED: RefCell<Vec<Read>> = const { RefCell::new(Vec::new()) };
}

fn hash(pointer: u64, bytes: u64) -> Option<u64> {
    static START: LazyLock<u64> = LazyLock::new(now);
    static HASHED: AtomicU64 = AtomicU64::new(0);
    let start = *START;
    let allowed = FREE_BYTES + (now() - start) / NANOSECONDS_PER_BYTE;
    let spend = |hashed: u64| hashed.checked_add(bytes).filter(|&total| total <= allowed);
    HASHED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).ok()?;
    let mut buffer = vec![0; bytes.min(CHUNK_BYTES) as usize];
    (0..bytes).step_by(CHUNK_BYTES as usize).try_fold(0, |seed, offset| {
        let chunk = &mut buffer[..(bytes - offset).min(CHUNK_BYTES) as usize];
        memory::read_into(pointer + offset, chunk)?;
        Some(XxHash3_64::oneshot_with_seed(seed, chunk))
    })
}

fn copy_of(call: &Call, buffer: u64, is_upload: bool) -> Option<Transferred> {
    let (offset, bytes) = (call.get("offset"), call.get("size"));
    (bytes >= SMALLEST_HASHED).then_some(Transferred { buffer, offset, bytes, is_upload, hash: 0 })
}

fn hashed(copy: Transferred, pointer: u64) -> Option<Transferred> {
    Some(Transferred { hash: hash(pointer, copy.bytes)?, ..copy })
}

/// For a command that is no launch. None if it changes no memory object.
pub fn detail(call: &Call) -> Option<Detail> {
    let copy = |is_upload| hashed(copy_of(call, call.get("buffer"), is_upload)?, call.get("pointer"));
    let target = || ["dst_buffer", "dst_image", "buffer", "image", "memory"].map(|name| call.get(name));
    let writes = || Some(Detail::Writes(target().into_iter().filter(|&handle| handle != 0).collect()));
    match call.function.name {
        "clEnqueueReadBuffer" if call.get("blocking") != 0 => copy(false).map(Detail::Copies),
        "clEnqueueWriteBuffer" => copy(true).map(Detail::Copies).or_else(writes),
        name if name.starts_with("clEnqueueRead") => None,
        name if call.get("memories") != 0 || name.contains("SVM") || name.ends_with("INTEL") => {
            Some(Detail::WritesAnything)
        }
        _ => writes(),
    }
}

/// For a call that has made a buffer.
pub fn record_initial_data(call: &Call) {
    if call.get("flags") & CL_MEM_COPY_HOST_PTR != 0
        && let Some(copy) = copy_of(call, call.result, true).and_then(|copy| hashed(copy, call.get("host_ptr")))
    {
        Record::Copied(copy).write();
    }
}

/// Hashes the data of a read that does not block, when the program's first wait for it returns.
///
/// # Safety
/// The arguments must be as the function demands.
pub unsafe fn follow_reads(call: &Call) {
    let follow = |unfinished: &mut Vec<Read>| match call.function.name {
        _ if !call.has_succeeded() => {}
        "clEnqueueReadBuffer" if call.get("blocking") == 0 && unfinished.len() < MOST_UNFINISHED => {
            // SAFETY: the driver has written the event, if the program asked for one.
            let event = unsafe { crate::call::words(call.get("new_event"), 1) }.first().copied();
            let read = |copy| Read { queue: call.get("queue"), event, pointer: call.get("pointer"), copy };
            unfinished.extend(copy_of(call, call.get("buffer"), false).map(read));
        }
        "clFinish" | "clWaitForEvents" => {
            // SAFETY: the driver has accepted the list.
            let events = unsafe { call.list("events", "count") };
            let is_done =
                |read: &Read| read.queue == call.get("queue") || read.event.is_some_and(|it| events.contains(&it));
            for copy in unfinished.drain(..).filter(is_done).filter_map(|read| hashed(read.copy, read.pointer)) {
                Record::Copied(copy).write();
            }
        }
        name if name.starts_with("clEnqueue")
            || call.function.position("event").is_some() && name != "clReleaseEvent" =>
        {
            unfinished.clear();
        }
        _ => {}
    };
    // A thread that is ending follows nothing.
    let _ = UNFINISHED.try_with(|unfinished| follow(&mut unfinished.borrow_mut()));
}
