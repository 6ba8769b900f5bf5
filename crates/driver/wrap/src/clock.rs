//! Ties a driver's time stamps to the host's clock.
//!
//! Few drivers tell both clocks at once. But each stamps a command as queued during the call that enqueues it, and so
//! between two times of the host. The offset moves only as far as those demand, which keeps commands in their order.

use std::sync::Mutex;

use ferrocl_os::clock;
use ferrocl_os::process::lock;
use opencl_sys::*;

use crate::driver::{Event, Query};

/// The host's time less the device's.
#[derive(Default)]
pub struct Clock(Mutex<Option<i128>>);

impl Clock {
    /// The start of `first` and the end of `last`. Some drivers have no profile of a marker, which takes no time.
    pub fn span(&self, first: &Event, last: &Event) -> [u64; 2] {
        self.measured(first, last).unwrap_or_else(|| [clock::now(); 2])
    }

    fn measured(&self, first: &Event, last: &Event) -> Option<[u64; 2]> {
        let stamp = |event: &Event, name| event.value::<u64>(name).ok().filter(|&it| it != 0).map(i128::from);
        let stamps = [stamp(first, CL_PROFILING_COMMAND_START)?, stamp(last, CL_PROFILING_COMMAND_END)?];
        // Intel's driver does not tell when a marker was queued.
        let queued = stamp(first, CL_PROFILING_COMMAND_QUEUED);
        let mut offset = lock(&self.0);
        if let Some(queued) = queued {
            let [least, most] = [first.enqueued.start, first.enqueued.end].map(|time| i128::from(time) - queued);
            *offset = Some(offset.unwrap_or(least).clamp(least, most));
        }
        offset.map(|offset| stamps.map(|stamp| (stamp + offset).max(0) as u64))
    }
}
