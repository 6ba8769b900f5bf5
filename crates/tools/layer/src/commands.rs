//! Holds each command's event until it can be asked for its times.
//!
//! Events are polled from the program's own calls. Callbacks would be slower, and could come after it has exited. No
//! lock is held while the driver is called, since the driver may call the program back.
//!
//! They are asked for their times, and seldom for their status: a driver takes a failure as reported once it has told
//! that, and the program would not hear of it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{mem, process};

use opencl_sys::*;

use crate::record::{Detail, Kind, Record};
use crate::{next, tables};

/// Commands pile up behind one that has no times. Beyond this many, that one is asked whether it has ended.
const MOST_PENDING: usize = 4096;

pub struct Command {
    pub kind: Kind,
    pub name: String,
    pub bytes: u64,
    pub detail: Option<Detail>,
}

#[derive(Default)]
struct Queue {
    introduced: bool,
    /// Command numbers and their events, oldest first.
    pending: VecDeque<(u64, u64)>,
}

/// The process whose events these are. A child of `fork` must not touch them.
static OWNER: AtomicU32 = AtomicU32::new(0);

fn queues() -> MutexGuard<'static, BTreeMap<u64, Queue>> {
    static QUEUES: Mutex<BTreeMap<u64, Queue>> = Mutex::new(BTreeMap::new());
    let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
    let process = process::id();
    if OWNER.swap(process, Ordering::Relaxed) != process {
        queues.clear();
    }
    queues
}

/// A new queue has this handle.
pub fn forget_queue(queue: u64) {
    queues().entry(queue).and_modify(|queue| queue.introduced = false);
}

/// # Safety
/// `queue` must be alive. The layer takes over one reference to `event`, unless that is null.
pub unsafe fn enqueued(queue: u64, Command { kind, name, bytes, detail }: Command, at: u64, event: u64) {
    static COMMANDS: AtomicU64 = AtomicU64::new(0);
    static AT_EXIT: Once = Once::new();
    // SAFETY: the layer is never unloaded. This comes after the driver's own handlers, and so runs before them.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(collect_at_exit) });
    if !queues().get(&queue).is_some_and(|queue| queue.introduced) {
        // SAFETY: the caller vouches for the queue.
        let introduction = unsafe { introduction(queue) };
        if let entry @ Queue { introduced: false, .. } = queues().entry(queue).or_default() {
            introduction.write();
            entry.introduced = true;
        }
    }
    let command = COMMANDS.fetch_add(1, Ordering::Relaxed);
    Record::Enqueued { command, queue, kind, name, bytes, at, detail }.write();
    if event != 0 {
        queues().entry(queue).or_default().pending.push_back((command, event));
    }
    collect_from(queue, false);
}

unsafe fn introduction(queue: u64) -> Record {
    let below = &tables().below;
    // SAFETY: the caller vouches for the queue, which keeps its device alive.
    unsafe {
        let device = next::number(below.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE).unwrap_or(0);
        let platform = next::number(below.clGetDeviceInfo, device, CL_DEVICE_PLATFORM).unwrap_or(0);
        let device_name = next::text(below.clGetDeviceInfo, device, CL_DEVICE_NAME);
        let platform_name = next::text(below.clGetPlatformInfo, platform, CL_PLATFORM_NAME);
        let is_cpu =
            next::number::<u64>(below.clGetDeviceInfo, device, CL_DEVICE_TYPE).unwrap_or(0) & CL_DEVICE_TYPE_CPU != 0;
        Record::Queue { queue, device, device_name, platform_name, is_cpu }
    }
}

/// Records the times of each queue's commands, up to the first that has not ended.
pub fn collect(finished: Option<u64>) {
    let waiting: Vec<_> = queues().iter().filter(|(_, queue)| !queue.pending.is_empty()).map(|(id, _)| *id).collect();
    for queue in waiting {
        collect_from(queue, finished == Some(queue));
    }
}

fn collect_from(queue: u64, is_finished: bool) {
    let take = || {
        let mut queues = queues();
        let pending = &mut queues.get_mut(&queue)?.pending;
        Some((pending.pop_front()?, is_finished || pending.len() > MOST_PENDING))
    };
    while let Some(((command, event), asks_status)) = take() {
        if !settle(command, event, asks_status) {
            queues().entry(queue).or_default().pending.push_front((command, event));
            return;
        }
    }
}

extern "C" fn collect_at_exit() {
    if OWNER.load(Ordering::Relaxed) == process::id() {
        let all = mem::take(&mut *queues());
        for (command, event) in all.into_values().flat_map(|queue| queue.pending) {
            settle(command, event, true);
        }
    }
}

/// If the command has ended, records its times and lets go of its event. Only its status tells of an end without times.
fn settle(command: u64, event: u64, asks_status: bool) -> bool {
    let below = &tables().below;
    // SAFETY: the layer holds a reference to the event.
    unsafe {
        let is_running = if asks_status {
            next::number(below.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > Some(CL_COMPLETE)
        } else {
            next::number::<u64>(below.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END).is_none()
        };
        if is_running {
            return false;
        }
        let stages = [CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END];
        if let [Some(queued), Some(start), Some(end)] =
            stages.map(|stage| next::number(below.clGetEventProfilingInfo, event, stage))
        {
            Record::Timed { command, queued, start, end }.write();
        }
        below.clReleaseEvent.map(|release| release(event as _));
    }
    true
}
