//! Threads for compiling what nobody waits for. They exist only while there is such work.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;

use crate::process::{self, PerProcess, lock};

const MOST_THREADS: usize = 4;
const CORES_PER_THREAD: usize = 4;

type Job = Box<dyn FnOnce() + Send>;

struct Backlog {
    jobs: VecDeque<Job>,
    spare_threads: usize,
}

/// Runs `job` on another thread, after earlier jobs. The process may end first.
pub fn in_background(job: impl FnOnce() + Send + 'static) {
    static BACKLOG: PerProcess<Mutex<Backlog>> = PerProcess::new();
    let shared = BACKLOG.get_or_init(|| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Mutex::new(Backlog { jobs: VecDeque::new(), spare_threads: (cores / CORES_PER_THREAD).clamp(1, MOST_THREADS) })
    });
    let mut backlog = lock(shared);
    backlog.jobs.push_back(Box::new(job));
    let work = || std::iter::from_fn(|| next_job(shared)).for_each(|job| job());
    if backlog.spare_threads > 0 && process::spawn("ferrocl-compile", work).is_ok() {
        backlog.spare_threads -= 1;
    }
}

fn next_job(shared: &Mutex<Backlog>) -> Option<Job> {
    let mut backlog = lock(shared);
    let job = backlog.jobs.pop_front();
    backlog.spare_threads += usize::from(job.is_none());
    job
}
