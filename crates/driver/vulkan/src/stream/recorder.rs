//! When a stream's batches are opened, sent and retired.
//!
//! The first command on an idle stream is sent at once, for the least latency. Each further batch may hold four times as
//! many, so a long run of short commands takes few submissions while the GPU always has work. A batch also leaves when
//! it holds enough work for its size, or has been open for a while. So none comes near a watchdog's limit.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use ferrocl_device::Result;
use ferrocl_os::clock;
use ferrocl_os::process::lock;

use super::batch::{Batch, Edge};
use super::clock::Stamp;
use super::encoder::Encoder;
use super::fence::{Point, Segment};
use super::timeline::Timeline;
use crate::driver::{Entered, Logical};

const GROWTH: u64 = 4;
const MOST_COMMANDS: u64 = 128;
/// In nanoseconds: the work for each command that a batch may hold, how long it may stay open while commands come, and
/// the pause after which a stream counts as idle.
const WORK_PER_COMMAND: u64 = 200_000;
const LONGEST_OPEN: u64 = 200_000;
const IDLE_AFTER: u64 = 1_000_000;

/// The part of a stream that its fences keep.
pub struct Shared {
    pub logical: &'static Logical,
    pub timeline: &'static Timeline,
    queue: usize,
    /// The number of the last batch that has ended, and whose stamps are set.
    retired: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: Option<Batch>,
    in_flight: VecDeque<Batch>,
    /// What the next batch to be sent waits for.
    waits: Vec<(&'static Timeline, u64)>,
    /// The commands since the last fence.
    segment: Option<Arc<Segment>>,
    /// The commands that the open batch may hold.
    quota: u64,
    last_sent: u64,
    timing: Timing,
}

/// A profiled command gets both its stamps while it is recorded. Otherwise a batch could leave between it and a stamp,
/// and the host's delay would count as the command's time.
#[derive(Default)]
enum Timing {
    #[default]
    Off,
    Due(Arc<Stamp>),
    /// With the stamp after the latest command.
    Started(Option<Arc<Stamp>>),
}

impl Shared {
    pub fn new(logical: &'static Logical, queue: usize) -> Result<Arc<Self>> {
        let _entered = logical.enter()?;
        let spare = lock(&logical.spares.timelines).pop();
        let timeline = spare.map_or_else(|| Timeline::new(logical), Ok)?;
        let state = Mutex::new(State { quota: 1, ..State::default() });
        Ok(Arc::new(Self { logical, timeline, queue, retired: timeline.submitted().into(), state }))
    }

    pub fn recorder(&self) -> Result<Recorder<'_>> {
        let entered = self.logical.enter()?;
        Ok(Recorder { state: lock(&self.state), stream: self, _entered: entered })
    }

    /// Sends a batch if it is still open. Returns the value to wait for, which is lower if it could not be sent.
    pub fn send_through(&self, batch: u64) -> Result<u64> {
        if self.timeline.submitted() < batch {
            let mut recorder = self.recorder()?;
            if self.timeline.submitted() < batch {
                recorder.send();
            }
        }
        Ok(batch.min(self.timeline.submitted()))
    }

    pub fn finish_through(&self, batch: u64) -> Result<()> {
        if self.retired.load(Ordering::Acquire) >= batch {
            return Ok(());
        }
        self.timeline.wait(self.send_through(batch)?)?;
        let mut recorder = self.recorder()?;
        recorder.retire()?;
        if recorder.state.open.is_none() && recorder.state.in_flight.is_empty() {
            recorder.state.quota = 1;
        }
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if !self.logical.is_inherited() && self.finish_through(self.timeline.submitted()).is_ok() {
            lock(&self.logical.spares.timelines).push(self.timeline);
        }
    }
}

/// Has a stream to itself, with the device entered.
pub struct Recorder<'a> {
    state: MutexGuard<'a, State>,
    stream: &'a Shared,
    _entered: Entered,
}

impl Recorder<'_> {
    /// For the next command, or the next part of one.
    pub fn encoder(&mut self) -> Result<&mut Encoder> {
        if let Timing::Due(start) = &self.state.timing {
            self.add_stamp(start.clone(), Edge::Start)?;
            self.state.timing = Timing::Started(None);
        }
        Ok(&mut self.batch()?.encoder)
    }

    fn batch(&mut self) -> Result<&mut Batch> {
        let batch = match self.state.open.take() {
            Some(batch) => batch,
            None => self.open()?,
        };
        let State { open, segment, .. } = &mut *self.state;
        let (batch, segment) = (open.insert(batch), segment.get_or_insert_default());
        if batch.segments.last().is_none_or(|last| !Arc::ptr_eq(last, segment)) {
            batch.segments.push(segment.clone());
        }
        Ok(batch)
    }

    fn open(&mut self) -> Result<Batch> {
        if !self.state.in_flight.is_empty() {
            self.stream.timeline.poll()?;
            self.retire()?;
        }
        let batch = Batch::open(self.stream.logical)?;
        if self.state.in_flight.is_empty() && batch.time > self.state.last_sent + IDLE_AFTER {
            self.state.quota = 1;
        }
        Ok(batch)
    }

    fn retire(&mut self) -> Result<()> {
        let completed = self.stream.timeline.completed();
        while self.state.in_flight.front().is_some_and(|batch| batch.number <= completed)
            && let Some(batch) = self.state.in_flight.pop_front()
        {
            let number = batch.number;
            // SAFETY: the timeline has reached the batch's value.
            unsafe { batch.retire() }?;
            self.stream.retired.store(number, Ordering::Release);
        }
        Ok(())
    }

    fn add_stamp(&mut self, stamp: Arc<Stamp>, edge: Edge) -> Result<Arc<Stamp>> {
        if !self.batch()?.has_room_for_stamp() {
            self.send();
        }
        self.batch()?.add_stamp(stamp.clone(), edge)?;
        Ok(stamp)
    }

    pub fn stamp_start(&mut self) -> Result<Arc<Stamp>> {
        self.encoder()?;
        self.add_stamp(Arc::default(), Edge::Start)
    }

    pub fn stamp_end(&mut self) -> Result<Arc<Stamp>> {
        self.encoder()?;
        self.add_stamp(Arc::default(), Edge::End)
    }

    /// The address of the word that a kernel sets if it traps before the next fence.
    pub fn trap_flag(&mut self, kernel: &str) -> Result<u64> {
        self.state.segment.get_or_insert_default().trap_flag(self.stream.logical, kernel)
    }

    /// Follows each command, with the nanoseconds that it is expected to take.
    pub fn end_command(&mut self, expected: u64) -> Result<()> {
        if matches!(self.state.timing, Timing::Started(_)) {
            self.state.timing = Timing::Started(Some(self.stamp_end()?));
        }
        let quota = self.state.quota;
        let batch = self.batch()?;
        batch.commands += 1;
        batch.expected = batch.expected.saturating_add(expected);
        if batch.commands >= quota
            || batch.expected >= quota * WORK_PER_COMMAND
            || clock::now() >= batch.time + LONGEST_OPEN
        {
            self.send();
        }
        Ok(())
    }

    /// Submits the open batch. If that goes wrong, the fences after its commands tell.
    pub fn send(&mut self) {
        let (state, Shared { timeline, queue, .. }) = (&mut *self.state, self.stream);
        let Some(mut batch) = state.open.take() else { return };
        batch.time = clock::now();
        // SAFETY: the stream is locked, and keeps the batch until it has ended. Those who gave it commands keep their
        // memory until a later fence has been reached.
        match batch.encoder.end().and_then(|()| unsafe { timeline.submit(*queue, batch.encoder.buffer, &state.waits) })
        {
            Ok(number) => {
                batch.number = number;
                (state.quota, state.last_sent) = (MOST_COMMANDS.min(state.quota * GROWTH), batch.time);
                state.waits.clear();
                state.in_flight.push_back(batch);
            }
            Err(error) => batch.segments.iter().for_each(|segment| _ = segment.failure.set(error.clone())),
        }
    }

    pub(super) fn wait_for(&mut self, timeline: &'static Timeline, value: u64) {
        if timeline.completed() < value {
            // Earlier commands need not wait, and the other stream may come to wait for them.
            self.send();
            self.state.waits.retain(|&(other, earlier)| !std::ptr::eq(other, timeline) || earlier > value);
            self.state.waits.push((timeline, value));
        }
    }

    fn last_batch(&self) -> u64 {
        self.stream.timeline.submitted() + u64::from(self.state.open.is_some())
    }

    pub(super) fn start_timing(&mut self) -> Point {
        let stamp = Arc::<Stamp>::default();
        self.state.timing = Timing::Due(stamp.clone());
        Point { batch: self.last_batch(), segment: None, stamp: Some(stamp) }
    }

    pub(super) fn fence(&mut self, timed: bool) -> Result<Point> {
        let stamp = match &self.state.timing {
            _ if !timed => Ok(None),
            Timing::Started(Some(end)) => Ok(Some(end.clone())),
            _ => self.stamp_end().map(Some),
        };
        self.state.timing = Timing::Off;
        if !self.state.waits.is_empty() {
            self.batch()?;
        }
        Ok(Point { batch: self.last_batch(), stamp: stamp?, segment: self.state.segment.take() })
    }
}
