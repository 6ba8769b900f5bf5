//! What an out-of-order queue keeps beside the jobs that are ready.

use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_sys::{CL_COMMAND_BARRIER, CL_COMMAND_MARKER};

use super::job::Job;
use crate::Event;

#[derive(Default)]
pub(super) struct Unordered {
    pub unfinished: BTreeMap<u64, Option<Arc<Event>>>,
    /// The latest job that all later ones wait for.
    barrier: u64,
    /// The latest job that waits for all earlier ones.
    join: u64,
    /// How many jobs may run at once.
    pub width: u32,
}

impl Unordered {
    pub fn new(width: u32) -> Self {
        Self { width, ..Self::default() }
    }

    /// Turns the rules of markers and barriers into events to wait for.
    pub fn add(&mut self, job: &mut Job) {
        let command_type = job.work.command_type;
        job.joins = matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && job.waits.is_empty();
        job.is_barrier = command_type == CL_COMMAND_BARRIER;
        if job.joins {
            job.waits.extend(self.unfinished.range(self.join..).filter_map(|(_, event)| event.clone()));
            self.join = job.number;
        } else {
            job.waits.extend(self.unfinished.get(&self.barrier).cloned().flatten());
        }
        if job.is_barrier {
            self.barrier = job.number;
        }
        self.unfinished.insert(job.number, job.event.clone());
    }
}
