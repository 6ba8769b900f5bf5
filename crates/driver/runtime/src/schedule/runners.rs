//! The threads that run jobs for which no caller is waiting.
//!
//! A job may spin until one in another queue has run, so a listed lane never waits for a busy runner: another starts.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferrocl_os::process::{self, IDLE_LIFETIME, PerProcess, lock};

use super::Lane;

/// How long a lane that was not flushed is left to the thread that filled it.
pub(super) const GRACE: Duration = Duration::from_micros(250);
/// How long jobs that only need clearing away may wait. Each visit of a runner holds up a thread that enqueues.
const LEISURE: Duration = Duration::from_millis(10);
const MOST_RUNNERS: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Haste {
    Later,
    Soon,
    Now,
}

#[derive(Default)]
struct Runners {
    board: Mutex<Board>,
    call: Condvar,
}

#[derive(Default)]
struct Board {
    /// Lanes and when they are due, the earliest first.
    lanes: VecDeque<(Instant, Arc<Lane>)>,
    threads: u32,
    idle: u32,
}

static RUNNERS: PerProcess<Runners> = PerProcess::new();

/// Whether a lane is on the board.
#[derive(Default)]
pub(super) struct Listing(Option<Haste>);

impl Listing {
    pub fn raise(&mut self, lane: &Arc<Lane>, haste: Haste) {
        if self.0 < Some(haste) {
            let is_listed = self.0.replace(haste).is_some();
            RUNNERS.get_or_init(Runners::default).post(lane, haste, is_listed);
        }
    }

    /// Takes the lane off the board, which would otherwise keep it for a moment.
    pub fn withdraw(&mut self, lane: &Arc<Lane>) {
        if let (Some(_), Some(runners)) = (self.0.take(), RUNNERS.get()) {
            lock(&runners.board).lanes.retain(|(_, listed)| !Arc::ptr_eq(listed, lane));
        }
    }
}

impl Runners {
    fn post(&'static self, lane: &Arc<Lane>, haste: Haste, is_listed: bool) {
        let mut board = lock(&self.board);
        if is_listed {
            // If it is gone, a runner is on its way.
            let Some(place) = board.lanes.iter().position(|(_, listed)| Arc::ptr_eq(listed, lane)) else { return };
            board.lanes.remove(place);
        }
        let delay = match haste {
            Haste::Later => LEISURE,
            Haste::Soon => GRACE,
            Haste::Now => Duration::ZERO,
        };
        let due = Instant::now() + delay;
        let place = board.lanes.partition_point(|(other, _)| *other <= due);
        board.lanes.insert(place, (due, lane.clone()));
        if (place == 0 || board.idle == 0) && self.ensure_idle_runner(&mut board) {
            drop(board);
            self.call.notify_one();
        }
    }

    /// Returns whether there was one already, which may be asleep.
    fn ensure_idle_runner(&'static self, board: &mut Board) -> bool {
        let had_one = board.idle > 0;
        if !had_one && board.threads < MOST_RUNNERS && process::spawn("ferrocl-queue", || self.work()).is_ok() {
            board.threads += 1;
            board.idle += 1;
        }
        had_one
    }

    fn work(&'static self) {
        let mut board = lock(&self.board);
        loop {
            let delay = board.lanes.front().map(|(due, _)| due.saturating_duration_since(Instant::now()));
            if delay == Some(Duration::ZERO)
                && let Some((_, lane)) = board.lanes.pop_front()
            {
                board.idle -= 1;
                if !board.lanes.is_empty() && self.ensure_idle_runner(&mut board) {
                    self.call.notify_one();
                }
                drop(board);
                lane.serve();
                drop(lane);
                board = lock(&self.board);
                board.idle += 1;
            } else {
                let woken = self.call.wait_timeout(board, delay.unwrap_or(IDLE_LIFETIME));
                let timeout;
                (board, timeout) = woken.unwrap_or_else(PoisonError::into_inner);
                if delay.is_none() && timeout.timed_out() && board.lanes.is_empty() {
                    board.threads -= 1;
                    board.idle -= 1;
                    return;
                }
            }
        }
    }
}
