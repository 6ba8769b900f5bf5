//! Shares numbered pieces of work between the calling thread and the workers.
//!
//! Each *seat* owns a contiguous range, the same from one job to the next, so that its data stays in its cache. A
//! thread takes from the front of its own range and then from the others'. The caller can thus finish a job alone, and
//! no job waits for another. Threads hire each other in a tree, so none has to wake or wait for more than a few.
//!
//! A job with no more pieces than units gets a thread for each piece, even while other jobs keep the workers busy. Its
//! pieces may thus wait for each other, as in a barrier over all work-groups.

mod place;
mod signal;
mod worker;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrocl_os::clock;
use worker::{Hired, Task, Worker};

/// In nanoseconds: a job that is over before this gains nothing from help.
const SHORT_JOB: f32 = 4_000.0;
/// In nanoseconds: bounds on the time of one turn.
const SHORT_TURN: f32 = 1_500.0;
const LONG_TURN: f32 = 200_000.0;
/// A turn takes at most this part of what is left of a range, so that all threads end together.
const TURNS_PER_REST: u64 = 4;

pub struct Job {
    pub pieces: u64,
    pub units: Range<u32>,
    /// The nanoseconds that a piece is expected to take.
    pub cost: Option<f32>,
}

/// Some pieces for one thread to do.
pub struct Turn {
    pub pieces: Range<u64>,
    /// The nanoseconds since the job began, on the calling thread. Zero on the workers.
    pub age: u64,
}

pub struct Timing {
    pub nanoseconds: u64,
    /// What a piece took on the calling thread, if that did any.
    pub cost: Option<f32>,
}

/// Does all the turns that it is given. A worker may also decline, by taking none.
pub type Work<'a> = dyn Fn(&mut dyn Iterator<Item = Turn>) + Sync + 'a;

impl Job {
    /// Returns when all pieces are done.
    pub fn run(&self, work: &Work<'_>) -> Timing {
        let mut pace = Pace::new(self.cost, true);
        let mut done = 0;
        let seats = self.units.len() as u64;
        let must_be_alone = seats == 1 || self.pieces == 1;
        if must_be_alone || self.cost.is_some_and(|cost| cost * (self.pieces as f32) < SHORT_JOB) {
            // The estimate may be wrong, so the first turn is small, and help is called if time runs on.
            let mut most = if must_be_alone { u64::MAX } else { self.pieces.div_ceil(seats * TURNS_PER_REST) };
            work(&mut std::iter::from_fn(|| {
                pace.end_turn();
                let rest = self.pieces - done;
                let is_late = pace.age() as f32 > SHORT_JOB && pace.pieces_in(SHORT_JOB) < rest;
                if rest == 0 || is_late && !must_be_alone {
                    return None;
                }
                let first = done;
                done += rest.min(most).min(pace.pieces_in(LONG_TURN));
                most = most.saturating_mul(8);
                Some(pace.begin_turn(first..done))
            }));
        }
        if done < self.pieces {
            let shared = Shared::new(done..self.pieces, self.units.clone(), pace.cost, work);
            shared.take_part(0..shared.ranges.len() as u32, &mut pace);
        }
        Timing { nanoseconds: pace.age(), cost: (pace.done > 0).then(|| pace.busy as f32 / pace.done as f32) }
    }
}

/// How fast one thread gets on.
struct Pace {
    cost: Option<f32>,
    is_caller: bool,
    start: u64,
    now: u64,
    in_turn: u64,
    done: u64,
    busy: u64,
}

impl Pace {
    fn new(cost: Option<f32>, is_caller: bool) -> Self {
        let now = clock::now();
        Self { cost, is_caller, start: now, now, in_turn: 0, done: 0, busy: 0 }
    }

    fn age(&self) -> u64 {
        self.now - self.start
    }

    fn pieces_in(&self, nanoseconds: f32) -> u64 {
        self.cost.map_or(1, |cost| ((nanoseconds / cost) as u64).max(1))
    }

    fn begin_turn(&mut self, pieces: Range<u64>) -> Turn {
        self.in_turn = pieces.end - pieces.start;
        Turn { pieces, age: if self.is_caller { self.age() } else { 0 } }
    }

    fn end_turn(&mut self) {
        if self.in_turn > 0 {
            let began = std::mem::replace(&mut self.now, clock::now());
            self.cost = Some((self.now - began) as f32 / self.in_turn as f32);
            self.busy += self.now - began;
            self.done += std::mem::take(&mut self.in_turn);
        }
    }
}

#[repr(align(128))]
struct Rest {
    next: AtomicU64,
    end: u64,
}

struct Shared<'a> {
    ranges: Vec<Rest>,
    /// By seat. The caller takes the first one's place.
    workers: &'static [Worker],
    cost: Option<f32>,
    /// The most pieces in a turn, however short they seem.
    most: u64,
    /// Whether each seat must get a thread.
    is_concurrent: bool,
    work: &'a Work<'a>,
}

impl<'a> Shared<'a> {
    fn new(pieces: Range<u64>, units: Range<u32>, cost: Option<f32>, work: &'a Work<'a>) -> Self {
        // A child process may have fewer units than the device that it inherited.
        let workers = Worker::all().get(units.start as usize..units.end as usize).unwrap_or(Worker::all());
        let count = pieces.end - pieces.start;
        let is_concurrent = count <= units.len() as u64;
        let seats = if is_concurrent { count } else { count.min(workers.len() as u64) };
        let bound = |seat: u64| pieces.start + count / seats * seat + seat.min(count % seats);
        let ranges = (0..seats).map(|seat| Rest { next: bound(seat).into(), end: bound(seat + 1) }).collect();
        Self { ranges, workers, cost, most: count.div_ceil(seats * TURNS_PER_REST), is_concurrent, work }
    }

    /// Works in the first of `seats`, and finds workers for the others.
    fn take_part(&self, seats: Range<u32>, pace: &mut Pace) {
        let task = |seats| self.take_part(seats, &mut Pace::new(self.cost, false));
        let mut crew = Crew { vacant: seats.start + 1..seats.end, hired: Vec::new() };
        let own = seats.start as usize;
        let mut ranges = self.ranges[own..].iter().chain(&self.ranges[..own]).peekable();
        (self.work)(&mut std::iter::from_fn(|| {
            pace.end_turn();
            if crew.hire(self.workers, &task, self.is_concurrent) {
                pace.now = clock::now();
            }
            loop {
                if let Some(pieces) = self.claim(ranges.peek()?, pace) {
                    return Some(pace.begin_turn(pieces));
                }
                ranges.next();
            }
        }));
    }

    fn claim(&self, range: &Rest, pace: &Pace) -> Option<Range<u64>> {
        let end_from = |first: u64| {
            let rest = range.end - first;
            let count = (rest / TURNS_PER_REST).max(pace.pieces_in(SHORT_TURN)).min(pace.pieces_in(LONG_TURN));
            first + count.min(self.most).min(rest)
        };
        let advance = |first| (first < range.end).then(|| end_from(first));
        let first = range.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(first..end_from(first))
    }
}

/// The workers that one thread has hired.
struct Crew<'a> {
    vacant: Range<u32>,
    hired: Vec<Hired<'a>>,
}

impl<'a> Crew<'a> {
    /// Hands the upper half of the vacant seats to a worker, again and again. Workers that are busy with another job
    /// are tried again on the next call, unless all seats must be filled now. Tells whether there was anything to do.
    fn hire(&mut self, workers: &'static [Worker], task: &'a Task<'a>, fills_all: bool) -> bool {
        let had_vacancies = !self.vacant.is_empty();
        while !self.vacant.is_empty() {
            let Range { start, end } = self.vacant;
            let middle = start + (end - start) / 2;
            let try_seat = |seat: u32| Some((seat, workers.get(seat as usize)?.hire(task, seat..end)?));
            let Some((seat, hired)) = (middle..end).chain((start..middle).rev()).find_map(try_seat) else { break };
            self.hired.push(hired);
            self.vacant.end = seat;
        }
        if fills_all && !self.vacant.is_empty() {
            self.hired.push(Worker::hire_reserve(task, std::mem::take(&mut self.vacant)));
        }
        had_vacancies
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicU8;
    use std::thread;

    use super::*;
    use crate::host;

    fn job(pieces: u64, cost: Option<f32>) -> Job {
        Job { pieces, units: 0..host::units(), cost }
    }

    #[test]
    fn jobs_side_by_side_do_each_piece_once() {
        let check = |pieces, cost| {
            let counts: Vec<_> = (0..pieces).map(|_| AtomicU8::new(0)).collect();
            job(pieces, cost).run(&|turns| {
                for piece in turns.flat_map(|turn| turn.pieces) {
                    counts[piece as usize].fetch_add(1, Ordering::Relaxed);
                }
            });
            assert!(counts.into_iter().all(|count| count.into_inner() == 1), "{pieces} pieces at {cost:?}");
        };
        thread::scope(|scope| {
            for cost in [None, Some(0.0), Some(0.01), Some(50.0), Some(1e9)] {
                scope.spawn(move || (1..300).for_each(|size| check(size * size / 7 + 1, cost)));
            }
        });
    }

    #[test]
    fn a_piece_may_wait_for_earlier_ones() {
        let reached = AtomicU64::new(0);
        job(500, None).run(&|turns| {
            for piece in turns.flat_map(|turn| turn.pieces) {
                while reached.compare_exchange(piece, piece + 1, Ordering::AcqRel, Ordering::Acquire).is_err() {
                    thread::yield_now();
                }
            }
        });
        assert_eq!(reached.into_inner(), 500);
    }

    /// No piece of any job ends before all pieces of all jobs have begun.
    #[test]
    fn jobs_with_a_piece_for_each_unit_run_them_all_at_once() {
        for (jobs, units) in [(3, host::units()), (2, 7), (1, 2)] {
            let everyone = Barrier::new(jobs * units as usize);
            let meet = |turns: &mut dyn Iterator<Item = Turn>| {
                for _ in turns.flat_map(|turn| turn.pieces) {
                    everyone.wait();
                }
            };
            thread::scope(|scope| {
                for _ in 0..jobs {
                    scope.spawn(|| Job { pieces: units.into(), units: 0..units, cost: None }.run(&meet));
                }
            });
        }
    }

    #[test]
    fn the_largest_job_is_covered() {
        let done = AtomicU64::new(0);
        job(u64::MAX, None).run(&|turns| {
            done.fetch_add(turns.map(|turn| turn.pieces.end - turn.pieces.start).sum(), Ordering::Relaxed);
        });
        assert_eq!(done.into_inner(), u64::MAX);
    }
}
