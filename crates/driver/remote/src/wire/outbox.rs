//! Writes frames, for any number of threads.
//!
//! Small frames gather in a batch, which leaves when it is full or flushed, or after a moment. One thread writes at a
//! time. Those with large payloads take turns, and each takes the batch along, so that a small frame waits for one
//! large one at most.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use ferrocl_os::process::lock;
use serde::Serialize;

use super::{Background, HEADER_BYTES};
use crate::protocol::VERSION;

/// A batch of this size is worth a system call, and a payload of this size is not worth a copy.
pub const BATCH_BYTES: usize = 32 << 10;
/// With a batch of this size behind a slow link, whoever adds to it waits.
const MOST_HELD_BYTES: usize = 4 << 20;
/// How long a batch waits for more frames.
const HOLD: Duration = Duration::from_micros(250);

pub struct Outbox {
    state: Mutex<State>,
    turn_ended: Condvar,
    /// Only the thread whose turn it is takes this lock.
    output: Mutex<Box<dyn Write + Send>>,
    batch_bytes: usize,
    timer: Arc<Background>,
    failure: OnceLock<io::Error>,
}

#[derive(Default)]
struct State {
    batch: Vec<u8>,
    /// An empty batch that takes the place of one which is being written.
    spare: Vec<u8>,
    /// A ticket lock: the two are equal when nobody writes.
    next_turn: u64,
    current_turn: u64,
    /// The batch was flushed while another thread was writing, which now has to send it.
    is_urgent: bool,
    is_timer_running: bool,
    /// Whether the timer was wanted since it last woke. Stopping and waking it would slow a busy sender down.
    is_timer_wanted: bool,
}

impl State {
    fn add(&mut self, message: &impl Serialize, payload_bytes: usize) {
        let start = self.batch.len();
        self.batch.extend([0; HEADER_BYTES]);
        postcard::to_io(message, &mut self.batch).expect("plain data can be serialized");
        let message_bytes = self.batch.len() - start - HEADER_BYTES;
        let header = message_bytes as u64 | (payload_bytes as u64) << 32;
        self.batch[start..][..HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
    }
}

impl Outbox {
    /// The first batch starts with the greeting of an end with this `role`.
    pub fn new(output: impl Write + Send + 'static, role: &str, batch_bytes: usize) -> Arc<Self> {
        // A login shell may have printed part of a line.
        let batch = format!("\n{role} {VERSION} {}\n", env!("CARGO_PKG_VERSION")).into_bytes();
        Arc::new(Self {
            state: Mutex::new(State { batch, ..State::default() }),
            turn_ended: Condvar::new(),
            output: Mutex::new(Box::new(output)),
            batch_bytes,
            timer: Arc::default(),
            failure: OnceLock::new(),
        })
    }

    /// Adds a frame, which may stay until a flush. The payload is not used after this returns.
    pub fn push(&self, message: &impl Serialize, payload: &[u8]) {
        let mut state = lock(&self.state);
        if payload.len() < BATCH_BYTES && state.batch.len() < MOST_HELD_BYTES {
            state.add(message, payload.len());
            state.batch.extend_from_slice(payload);
            if state.batch.len() >= self.batch_bytes {
                self.flush_locked(state);
            }
            return;
        }
        let turn = state.next_turn;
        state.next_turn += 1;
        let waited = self.turn_ended.wait_while(state, |state| state.current_turn != turn);
        state = waited.unwrap_or_else(PoisonError::into_inner);
        state.add(message, payload.len());
        self.take_turn(state, payload);
    }

    /// Sends the batch, or leaves that to the thread which is writing.
    pub fn flush(&self) {
        self.flush_locked(lock(&self.state));
    }

    fn flush_locked<'a>(&'a self, mut state: MutexGuard<'a, State>) {
        if state.batch.is_empty() {
            return;
        }
        if state.next_turn == state.current_turn {
            state.next_turn += 1;
            self.take_turn(state, &[]);
        } else {
            state.is_urgent = true;
        }
    }

    /// Has the batch sent in a moment, by another thread.
    pub fn flush_soon(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        if state.batch.is_empty() {
            return;
        }
        state.is_timer_wanted = true;
        if !mem::replace(&mut state.is_timer_running, true) {
            drop(state);
            let this = self.clone();
            self.timer.call("ferrocl-flush", move || this.run_timer());
        }
    }

    fn run_timer(&self) {
        loop {
            thread::sleep(HOLD);
            let mut state = lock(&self.state);
            if !mem::take(&mut state.is_timer_wanted) {
                state.is_timer_running = false;
                return;
            }
            self.flush_locked(state);
        }
    }

    fn take_turn<'a>(&'a self, mut state: MutexGuard<'a, State>, mut payload: &[u8]) {
        loop {
            let spare = mem::take(&mut state.spare);
            let mut batch = mem::replace(&mut state.batch, spare);
            state.is_urgent = false;
            drop(state);
            if self.failure.get().is_none()
                && let Err(error) = self.write([&batch, mem::take(&mut payload)])
            {
                self.failure.get_or_init(|| error);
            }
            batch.clear();
            batch.shrink_to(2 * BATCH_BYTES);
            state = lock(&self.state);
            state.spare = batch;
            let is_awaited = state.next_turn > state.current_turn + 1;
            if is_awaited || !state.is_urgent {
                state.current_turn += 1;
                if is_awaited {
                    self.turn_ended.notify_all();
                }
                return;
            }
        }
    }

    fn write(&self, parts: [&[u8]; 2]) -> io::Result<()> {
        let mut output = lock(&self.output);
        let mut rest = &mut parts.map(IoSlice::new)[..];
        while !rest.is_empty() {
            match output.write_vectored(rest) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Fails if a write has. All frames since then were dropped.
    pub fn check(&self) -> io::Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    /// Lets the timer's thread end, which keeps the output open.
    pub fn close(&self) {
        self.timer.close();
    }
}
