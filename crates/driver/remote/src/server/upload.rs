//! A write, whose pieces arrive apart from its command.
//!
//! Pieces that come before its turn are held. From then on, those for a packed region of the host's memory are read
//! straight into their place. Others are held until the lane has copied them, and more is granted as it does.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use ferrocl_os::process::lock;

use super::engine::Engine;
use super::objects::Region;
use super::shared::Shared;
use crate::protocol::{EAGER_BYTES, Id, PIECE_BYTES, Reply};
use crate::wire::{Inbox, require};

/// How far the client may be ahead of a lane that copies.
const WINDOW_BYTES: u64 = 16 << 20;

pub struct Upload {
    id: Id,
    to: Region,
    eager: u64,
    is_posted: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    granted: u64,
    arrived: u64,
    /// Each with its position.
    held: VecDeque<(u64, Vec<u8>)>,
    has_begun: bool,
    /// The region's, if pieces go straight there.
    address: Option<u64>,
}

pub struct Arrival {
    pub is_last: bool,
    /// Whether the lane now has something to do.
    pub is_awaited: bool,
}

impl Upload {
    pub fn new(id: Id, to: Region, eager: u64, is_posted: bool, shared: &Shared) -> io::Result<Arc<Self>> {
        let fits =
            eager <= to.layout.bytes() && shared.eager_bytes.fetch_add(eager, Ordering::Relaxed) + eager <= EAGER_BYTES;
        require(fits, "too much data ahead of its turn")?;
        Ok(Arc::new(Self { id, to, eager, is_posted, state: Mutex::new(State { granted: eager, ..State::default() }) }))
    }

    /// Takes the inbox's payload as the next piece.
    pub fn receive_piece(&self, inbox: &mut Inbox) -> io::Result<Arrival> {
        let State { granted, arrived: position, address, .. } = *lock(&self.state);
        let length = inbox.payload_bytes();
        require((1..=PIECE_BYTES.min(granted - position)).contains(&length), "data that was not granted")?;
        let piece = match address {
            // SAFETY: no grant goes past the end of the region, which `self` keeps.
            Some(address) => unsafe { inbox.payload_to(address + position) }.map(|()| None)?,
            None => Some((position, inbox.payload(length)?)),
        };
        let mut state = lock(&self.state);
        state.held.extend(piece);
        state.arrived += length;
        let is_last = state.arrived == self.to.layout.bytes();
        Ok(Arrival { is_last, is_awaited: state.has_begun && (is_last || !state.held.is_empty()) })
    }

    /// Goes as far as the pieces allow, and tells whether the write has ended. One that fails still takes all of them.
    pub fn advance(&self, engine: &mut Engine, shared: &Shared) -> bool {
        let size = self.to.layout.bytes();
        if !lock(&self.state).has_begun {
            let address = engine.begin_transfer(&self.to, shared);
            let mut state = lock(&self.state);
            (state.has_begun, state.address) = (true, address);
        }
        loop {
            let mut state = lock(&self.state);
            let piece = state.held.pop_front();
            let copied = piece.as_ref().map_or(state.arrived, |(position, _)| *position);
            let wanted = if state.address.is_some() { size } else { size.min(copied + WINDOW_BYTES) };
            let is_due = wanted > state.granted && (wanted == size || wanted - state.granted >= WINDOW_BYTES / 2);
            if is_due {
                state.granted = wanted;
            }
            drop(state);
            if is_due {
                shared.outbox.push(&Reply::Grant(self.id, wanted), &[]);
                shared.outbox.flush();
            }
            match piece {
                Some((position, bytes)) => engine.write(&self.to, position, &bytes, shared),
                None if copied < size => return false,
                None => break,
            }
        }
        shared.eager_bytes.fetch_sub(self.eager, Ordering::Relaxed);
        if let Some(failure) = engine.failure().filter(|_| self.is_posted) {
            self.to.memory.spoiled_by.get_or_init(|| failure.clone());
        }
        true
    }
}
