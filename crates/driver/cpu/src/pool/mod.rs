//! A fork-join thread pool with work stealing, which shares numbered pieces of work between the calling thread and the
//! workers.
//!
//! Each *worker slot* owns a contiguous range of the pieces, the same from one job to the next, so that its data stays
//! in its cache. A thread takes *chunks* from the front of its own range, and then steals from the front of the others'.
//! The caller can thus finish a job by itself, and no job waits for another. Threads fork in a tree, so none has to wake
//! or join more than a few. With eight slots, the caller in slot 0 forks 4, 2 and 1, and slot 4 forks 6 and 5.
//!
//! A job with no more pieces than units gets a thread for each piece, even while other jobs keep the workers busy. Its
//! pieces may thus wait for each other, as in a barrier over all work-groups.

mod placement;
mod signal;
mod sys;
mod worker;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrocl_os::clock;
use worker::{Forked, Task, Worker};

/// In nanoseconds: a job that is over before this gains nothing from help.
const SHORT_JOB: f32 = 4_000.0;
/// In nanoseconds: bounds on the time of one chunk.
const SHORT_CHUNK: f32 = 1_500.0;
const LONG_CHUNK: f32 = 200_000.0;
/// A chunk takes at most this part of what is left of a range, so that all threads end together.
const CHUNKS_PER_REST: u64 = 4;

pub struct Job {
    pub pieces: u64,
    pub units: Range<u32>,
    /// The nanoseconds that a piece is expected to take.
    pub cost: Option<f32>,
}

/// Some pieces for one thread to do.
pub struct Chunk {
    pub pieces: Range<u64>,
    /// The nanoseconds since the job began, on the calling thread. Zero on the workers.
    pub age: u64,
}

pub struct Timing {
    pub nanoseconds: u64,
    /// What a piece took on the calling thread, if that did any.
    pub cost: Option<f32>,
}

/// Does all the chunks that it is given. A worker may also decline, by taking none.
pub type Work<'a> = dyn Fn(&mut dyn Iterator<Item = Chunk>) + Sync + 'a;

impl Job {
    /// Returns when all pieces are done.
    pub fn run(&self, work: &Work<'_>) -> Timing {
        let mut pace = Pace::new(self.cost, true);
        let mut done = 0;
        let slots = self.units.len() as u64;
        let must_be_serial = slots == 1 || self.pieces == 1;
        if must_be_serial || self.cost.is_some_and(|cost| cost * (self.pieces as f32) < SHORT_JOB) {
            // The estimate may be wrong, so the first chunk is small, and help is called if time runs on.
            let mut most = if must_be_serial { u64::MAX } else { self.pieces.div_ceil(slots * CHUNKS_PER_REST) };
            work(&mut std::iter::from_fn(|| {
                pace.end_chunk();
                let rest = self.pieces - done;
                let is_late = pace.age() as f32 > SHORT_JOB && pace.pieces_in(SHORT_JOB) < rest;
                if rest == 0 || is_late && !must_be_serial {
                    return None;
                }
                let first = done;
                done += rest.min(most).min(pace.pieces_in(LONG_CHUNK));
                most = most.saturating_mul(8);
                Some(pace.begin_chunk(first..done))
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
    in_chunk: u64,
    done: u64,
    busy: u64,
}

impl Pace {
    fn new(cost: Option<f32>, is_caller: bool) -> Self {
        let now = clock::now();
        Self { cost, is_caller, start: now, now, in_chunk: 0, done: 0, busy: 0 }
    }

    fn age(&self) -> u64 {
        self.now - self.start
    }

    fn pieces_in(&self, nanoseconds: f32) -> u64 {
        self.cost.map_or(1, |cost| ((nanoseconds / cost) as u64).max(1))
    }

    fn begin_chunk(&mut self, pieces: Range<u64>) -> Chunk {
        self.in_chunk = pieces.end - pieces.start;
        Chunk { pieces, age: if self.is_caller { self.age() } else { 0 } }
    }

    fn end_chunk(&mut self) {
        if self.in_chunk > 0 {
            let began = std::mem::replace(&mut self.now, clock::now());
            self.cost = Some((self.now - began) as f32 / self.in_chunk as f32);
            self.busy += self.now - began;
            self.done += std::mem::take(&mut self.in_chunk);
        }
    }
}

/// What is left of one slot's range. Its owner and thieves alike take from the front.
#[repr(align(128))]
struct Remainder {
    next: AtomicU64,
    end: u64,
}

/// A job that several threads work on.
struct Shared<'a> {
    ranges: Vec<Remainder>,
    /// By slot. The caller takes the first one's place.
    workers: &'static [Worker],
    cost: Option<f32>,
    /// The most pieces in a chunk, however short they seem.
    most: u64,
    /// Whether each slot must get a thread.
    is_concurrent: bool,
    work: &'a Work<'a>,
}

impl<'a> Shared<'a> {
    fn new(pieces: Range<u64>, units: Range<u32>, cost: Option<f32>, work: &'a Work<'a>) -> Self {
        // A child process may have fewer units than the device that it inherited.
        let workers = Worker::all().get(units.start as usize..units.end as usize).unwrap_or(Worker::all());
        let count = pieces.end - pieces.start;
        let is_concurrent = count <= units.len() as u64;
        let slots = if is_concurrent { count } else { count.min(workers.len() as u64) };
        let bound = |slot: u64| pieces.start + count / slots * slot + slot.min(count % slots);
        let ranges = (0..slots).map(|slot| Remainder { next: bound(slot).into(), end: bound(slot + 1) }).collect();
        Self { ranges, workers, cost, most: count.div_ceil(slots * CHUNKS_PER_REST), is_concurrent, work }
    }

    /// Works in the first of `slots`, and forks workers for the others. When its own range is done, it steals.
    fn take_part(&self, slots: Range<u32>, pace: &mut Pace) {
        let task = |slots| self.take_part(slots, &mut Pace::new(self.cost, false));
        let mut forks = Forks { vacant: slots.start + 1..slots.end, forked: Vec::new() };
        let own = slots.start as usize;
        let mut ranges = self.ranges[own..].iter().chain(&self.ranges[..own]).peekable();
        (self.work)(&mut std::iter::from_fn(|| {
            pace.end_chunk();
            if forks.fork(self.workers, &task, self.is_concurrent) {
                pace.now = clock::now();
            }
            loop {
                if let Some(pieces) = self.claim(ranges.peek()?, pace) {
                    return Some(pace.begin_chunk(pieces));
                }
                ranges.next();
            }
        }));
    }

    fn claim(&self, range: &Remainder, pace: &Pace) -> Option<Range<u64>> {
        let end_from = |first: u64| {
            let rest = range.end - first;
            let count = (rest / CHUNKS_PER_REST).max(pace.pieces_in(SHORT_CHUNK)).min(pace.pieces_in(LONG_CHUNK));
            first + count.min(self.most).min(rest)
        };
        let advance = |first| (first < range.end).then(|| end_from(first));
        let first = range.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(first..end_from(first))
    }
}

/// The workers that one thread has forked. Dropping this joins them.
struct Forks<'a> {
    vacant: Range<u32>,
    forked: Vec<Forked<'a>>,
}

impl<'a> Forks<'a> {
    /// Hands the upper half of the vacant slots to a worker, again and again. Workers that are busy with another job
    /// are tried again on the next call, unless all slots must be filled now. Tells whether there was anything to do.
    fn fork(&mut self, workers: &'static [Worker], task: &'a Task<'a>, fills_all: bool) -> bool {
        let had_vacancies = !self.vacant.is_empty();
        while !self.vacant.is_empty() {
            let Range { start, end } = self.vacant;
            let middle = start + (end - start) / 2;
            let try_slot = |slot: u32| Some((slot, workers.get(slot as usize)?.fork(task, slot..end)?));
            let Some((slot, forked)) = (middle..end).chain((start..middle).rev()).find_map(try_slot) else { break };
            self.forked.push(forked);
            self.vacant.end = slot;
        }
        if fills_all && !self.vacant.is_empty() {
            self.forked.push(Worker::fork_reserve(task, std::mem::take(&mut self.vacant)));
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
            job(pieces, cost).run(&|chunks| {
                for piece in chunks.flat_map(|chunk| chunk.pieces) {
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
        job(500, None).run(&|chunks| {
            for piece in chunks.flat_map(|chunk| chunk.pieces) {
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
            let meet = |chunks: &mut dyn Iterator<Item = Chunk>| {
                for _ in chunks.flat_map(|chunk| chunk.pieces) {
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
        job(u64::MAX, None).run(&|chunks| {
            done.fetch_add(chunks.map(|chunk| chunk.pieces.end - chunk.pieces.start).sum(), Ordering::Relaxed);
        });
        assert_eq!(done.into_inner(), u64::MAX);
    }
}
