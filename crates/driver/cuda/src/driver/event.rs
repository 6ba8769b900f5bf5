//! CUDA events, and waiting for them.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{hint, mem, thread};

use ferrocl_device::Result;
use ferrocl_os::process::lock;

use super::api::{self, Handle, Status, fetch};
use super::{Context, Current};

/// A wait polls for this long, and then takes naps that are short beside the time that it has lasted.
const POLLING: Duration = Duration::from_millis(4);
/// Each poll holds up a thread that launches, so polls are this far apart while one does.
const POLL_INTERVAL: Duration = Duration::from_micros(20);
const NAPS_PER_WAIT: u32 = 128;
const LONGEST_NAP: Duration = Duration::from_millis(2);

pub struct Event {
    pub context: &'static Context,
    pub(super) handle: Handle,
    timed: bool,
}

impl Event {
    pub(super) fn record(current: &Current, stream: Handle, timed: bool) -> Result<Self> {
        const CU_EVENT_DISABLE_TIMING: u32 = 2;
        let spare = lock(&current.context.spare_events[usize::from(timed)]).pop();
        let flags = if timed { 0 } else { CU_EVENT_DISABLE_TIMING };
        // SAFETY: a context is current.
        let create = || fetch(|event| unsafe { api::cuEventCreate(event, flags) });
        let event = Self { context: current.context, handle: spare.map_or_else(create, Ok)?, timed };
        // SAFETY: both handles are live.
        unsafe { api::cuEventRecord(event.handle, stream) }.check()?;
        Ok(event)
    }

    pub fn is_reached(&self, _: &Current) -> Result<bool> {
        self.context.check()?;
        // SAFETY: the event is live.
        let status = unsafe { api::cuEventQuery(self.handle) };
        if status == Status::CUDA_ERROR_NOT_READY { Ok(false) } else { status.check().map(|()| true) }
    }

    /// The driver's own wait either spins for ever or wakes late.
    pub fn wait(&self, current: &Current) -> Result<()> {
        let launches = || self.context.launches.load(Ordering::Relaxed);
        let (start, mut seen) = (Instant::now(), launches());
        while !self.is_reached(current)? {
            let waited = start.elapsed();
            if waited > POLLING {
                thread::sleep(LONGEST_NAP.min(waited / NAPS_PER_WAIT));
            } else if mem::replace(&mut seen, launches()) != seen {
                while start.elapsed() < waited + POLL_INTERVAL {
                    hint::spin_loop();
                }
            }
        }
        Ok(())
    }

    /// Both events are timed, and have been reached.
    pub fn nanoseconds_since(&self, _: &Current, earlier: &Self) -> Result<i64> {
        // SAFETY: both events are live.
        let milliseconds = fetch(|time| unsafe { api::cuEventElapsedTime(time, earlier.handle, self.handle) })?;
        Ok((f64::from(milliseconds) * 1e6) as i64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if !self.context.is_gone() {
            lock(&self.context.spare_events[usize::from(self.timed)]).push(self.handle);
        }
    }
}
