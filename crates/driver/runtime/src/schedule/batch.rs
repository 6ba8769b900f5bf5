//! Runs the jobs of an in-order scheduler without its lock, so that a thread which keeps enqueueing is not held up.

use std::collections::VecDeque;
use std::mem;

use super::job::Job;
use super::{Locked, QueueScheduler, State};

impl QueueScheduler {
    /// The first job must be ready. Stops after job `last`, or earlier if there is something to tell or to wait for.
    pub(super) fn run_batch<'a>(&'a self, mut state: Locked<'a>, last: u64) -> Locked<'a> {
        let mut batch = mem::take(&mut state.spare);
        let State { jobs, pipeline, .. } = &mut *state;
        match pipeline {
            Some(pipeline) => pipeline.take_batch(jobs, &mut batch, last),
            None => mem::swap(jobs, &mut batch),
        }
        state.running += 1;
        drop(state);
        let count = self.run_in_order(&mut batch, last);
        let mut state = self.state();
        if !batch.is_empty() {
            if let Some(pipeline) = &mut state.pipeline {
                pipeline.give_back(batch.len());
            }
            batch.append(&mut state.jobs);
            mem::swap(&mut batch, &mut state.jobs);
        }
        super::rewind(&mut batch);
        state.spare = batch;
        self.end_turn(&mut state, count);
        state
    }

    /// Returns how many jobs ran.
    fn run_in_order(&self, batch: &mut VecDeque<Job>, last: u64) -> u64 {
        let mut count = 0;
        while let Some(job) = batch.front_mut().filter(|job| job.number <= last) {
            if job.blocker().is_some() {
                break;
            }
            let number = job.number;
            job.run(self);
            batch.drain(..1);
            count += 1;
            if batch.is_empty() {
                break;
            }
            if self.signals.finish(number) {
                break;
            }
        }
        count
    }
}
