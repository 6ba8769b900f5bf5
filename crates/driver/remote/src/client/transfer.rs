//! Reads and writes in flight. Only this module touches the host's memory, and only until a transfer is revoked.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{io, slice};

use ferrocl_os::process::lock;

use crate::layout::Layout;
use crate::protocol::{EAGER_BYTES, Id, PIECE_BYTES, Request};
use crate::wire::{Inbox, Outbox, require, violation};

/// The most of one write that is sent ahead of its turn. It keeps the link busy until the grant for the rest has come.
pub const EAGER_BYTES_OF_A_WRITE: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A box in the host's memory.
#[derive(Clone, Copy)]
pub struct HostBox {
    pub address: u64,
    pub layout: Layout,
}

impl HostBox {
    fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.layout.span().unwrap_or(u64::MAX))
    }

    /// The address and length of each row of a piece.
    pub fn rows(self, piece: Range<u64>) -> impl Iterator<Item = (*mut u8, usize)> {
        self.layout.rows(piece).map(move |row| ((self.address + row.start) as *mut u8, (row.end - row.start) as usize))
    }

    /// # Safety
    /// The box must be readable.
    pub unsafe fn gather(self, piece: Range<u64>) -> Vec<u8> {
        let mut packed = Vec::with_capacity((piece.end - piece.start) as usize);
        for (row, length) in self.rows(piece) {
            // SAFETY: the row lies in the box.
            packed.extend_from_slice(unsafe { slice::from_raw_parts(row, length) });
        }
        packed
    }

    /// Puts a piece in its place, from `position` on.
    ///
    /// # Safety
    /// The box must be writable, and hold the piece.
    pub unsafe fn scatter(self, position: u64, mut packed: &[u8]) {
        for (row, length) in self.rows(position..position + packed.len() as u64) {
            // SAFETY: the row lies in the box, and the rows together are as long as the piece.
            unsafe { row.copy_from_nonoverlapping(packed.as_ptr(), length) };
            packed = &packed[length..];
        }
    }
}

pub struct Transfer {
    pub id: Id,
    direction: Direction,
    host: HostBox,
    /// What a write has taken of the [`EAGER_BYTES`].
    pub eager: u64,
    /// How far a write may be sent.
    granted: AtomicU64,
    /// How far it has come, or none once it is revoked. The host's memory is touched only under this lock.
    moved: Mutex<Option<u64>>,
}

impl Transfer {
    pub fn is_all_eager(&self) -> bool {
        self.eager == self.host.layout.bytes()
    }

    /// Sends one piece of a write, and tells whether more have been granted.
    pub fn send_piece(&self, outbox: &Outbox) -> bool {
        let mut moved = lock(&self.moved);
        let granted = self.granted.load(Ordering::Relaxed);
        let Some(start) = moved.filter(|&start| start < granted) else { return false };
        let piece = start..granted.min(start + PIECE_BYTES);
        *moved = Some(piece.end);
        // SAFETY: the box is valid until the transfer is revoked, and no grant goes past its end.
        unsafe {
            if self.host.layout.is_packed() {
                let bytes = slice::from_raw_parts((self.host.address + start) as _, (piece.end - start) as usize);
                outbox.push(&Request::Data(self.id), bytes);
            } else {
                outbox.push(&Request::Data(self.id), &self.host.gather(piece.clone()));
            }
        }
        piece.end < granted
    }

    pub fn grant(&self, bytes: u64) -> io::Result<()> {
        let allowed = self.granted.load(Ordering::Relaxed) + 1..=self.host.layout.bytes();
        require(self.direction == Direction::Write && allowed.contains(&bytes), "a grant that fits no write")?;
        self.granted.store(bytes, Ordering::Relaxed);
        Ok(())
    }

    /// Takes the inbox's payload as the next piece of a read.
    pub fn receive_piece(&self, inbox: &mut Inbox) -> io::Result<()> {
        require(self.direction == Direction::Read, "data for a write")?;
        let mut moved = lock(&self.moved);
        let length = inbox.payload_bytes();
        let fits = |start: &u64| length <= PIECE_BYTES.min(self.host.layout.bytes() - start);
        let start = moved.filter(fits).ok_or_else(|| violation("more data than a read has asked for"))?;
        // SAFETY: the box is valid until the transfer is revoked, and the piece lies in it.
        unsafe {
            if self.host.layout.is_packed() {
                inbox.payload_to(self.host.address + start)?;
            } else {
                self.host.scatter(start, &inbox.payload(length)?);
            }
        }
        *moved = Some(start + length);
        Ok(())
    }

    /// Waits until the host's memory is no longer in use, and tells whether all bytes have moved.
    pub fn revoke(&self) -> bool {
        lock(&self.moved).take() == Some(self.host.layout.bytes())
    }
}

/// The transfers of one link whose fence has not been answered.
#[derive(Default)]
pub struct Transfers {
    all: HashMap<Id, Arc<Transfer>>,
    eager_bytes: u64,
    /// The start, end and name of each read.
    reads: BTreeSet<(u64, u64, Id)>,
    longest_read: u64,
}

impl Transfers {
    /// # Safety
    /// The box must be valid until the transfer is revoked.
    pub unsafe fn add(&mut self, id: Id, direction: Direction, host: HostBox) -> Arc<Transfer> {
        let addresses = host.addresses();
        let mut eager = 0;
        if direction == Direction::Read {
            self.longest_read = self.longest_read.max(addresses.end - addresses.start);
            self.reads.insert((addresses.start, addresses.end, id));
        } else if !self.is_being_read_into(addresses) {
            // Otherwise its bytes may be those of an earlier read, all of which come before the server's grant.
            eager = host.layout.bytes().min(EAGER_BYTES_OF_A_WRITE).min(EAGER_BYTES - self.eager_bytes);
            self.eager_bytes += eager;
        }
        let (granted, moved) = (eager.into(), Mutex::new(Some(0)));
        let transfer = Arc::new(Transfer { id, direction, host, eager, granted, moved });
        self.all.insert(id, transfer.clone());
        transfer
    }

    fn is_being_read_into(&self, addresses: Range<u64>) -> bool {
        let near = (addresses.start.saturating_sub(self.longest_read), 0, 0)..(addresses.end, 0, 0);
        self.reads.range(near).any(|&(_, end, _)| end > addresses.start)
    }

    pub fn get(&self, id: Id) -> io::Result<Arc<Transfer>> {
        self.all.get(&id).cloned().ok_or_else(|| violation("a message for no transfer"))
    }

    pub fn remove(&mut self, transfer: &Transfer) {
        if self.all.remove(&transfer.id).is_some() {
            self.eager_bytes -= transfer.eager;
            let Range { start, end } = transfer.host.addresses();
            if self.reads.remove(&(start, end, transfer.id)) && self.reads.is_empty() {
                self.longest_read = 0;
            }
        }
    }

    pub fn revoke_all(self) {
        for transfer in self.all.into_values() {
            transfer.revoke();
        }
    }
}
