//! Threads for compiling what nobody waits for yet. They exist only while there is such work.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use ferrocl_os::cores;
use ferrocl_os::process::{self, PerProcess, lock};

const MOST_THREADS: usize = 4;
const CORES_PER_THREAD: usize = 4;

type Job = Box<dyn FnOnce() + Send>;

struct Backlog {
    jobs: VecDeque<Job>,
    spare_threads: usize,
}

impl Backlog {
    fn new(threads: usize) -> Mutex<Self> {
        Mutex::new(Self { jobs: VecDeque::new(), spare_threads: threads.clamp(1, MOST_THREADS) })
    }
}

/// Runs `job` on another thread, after earlier jobs. The process may end first.
pub fn in_background(job: impl FnOnce() + Send + 'static) {
    static BACKLOG: PerProcess<Mutex<Backlog>> = PerProcess::new();
    add(BACKLOG.get_or_init(|| Backlog::new(cores::count() / CORES_PER_THREAD)), Box::new(job));
}

/// The same for a compile that a launch in a queue is about to wait for, which may thus take more of the cores.
pub fn ahead_of_launch(job: impl FnOnce() + Send + 'static) {
    static BACKLOG: PerProcess<Mutex<Backlog>> = PerProcess::new();
    add(BACKLOG.get_or_init(|| Backlog::new(cores::count())), Box::new(job));
}

fn add(shared: &'static Mutex<Backlog>, job: Job) {
    let mut backlog = lock(shared);
    backlog.jobs.push_back(job);
    // A panic must not cost the thread's place, which may be the only one.
    let work = || std::iter::from_fn(|| next_job(shared)).for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))));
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[test]
    fn jobs_run_after_others_have_panicked() {
        (0..MOST_THREADS).for_each(|_| in_background(|| panic!("as this test intends")));
        let (sender, receiver) = mpsc::channel();
        in_background(move || sender.send(7).unwrap());
        assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(7));
    }
}
