//! Streams as lanes on the server.

use std::any::Any;
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrocl_device::{Command, Error, Extent, Fence, Launch, Location, Place, QueuePriority, Resource, Result, Stream};
use ferrocl_os::clock::now;

use super::device::Port;
use super::link::{Awaited, Handle, Slot};
use super::program::RemoteKernel;
use super::transfer::{Direction, HostBox, Transfer};
use crate::layout::Layout;
use crate::protocol::{self, Answer, Id, PIECE_BYTES, Request};

pub fn id_of(resource: &Resource) -> Id {
    resource.object::<Handle>().expect("the resource is of this device").id
}

/// One side of a copy or a fill.
enum Side {
    Host(HostBox),
    Server(protocol::Place),
}

impl Side {
    fn of(Place { start, row_pitch, slice_pitch }: Place<'_>, extent: Extent) -> Self {
        match start {
            Location::Host(address) => {
                Self::Host(HostBox { address, layout: Layout { extent, row_pitch, slice_pitch } })
            }
            Location::Resource(resource, offset) => {
                Self::Server(protocol::Place { memory: id_of(&resource), offset, row_pitch, slice_pitch })
            }
        }
    }
}

/// Does a command that touches only the host's memory, and tells whether it was one.
///
/// # Safety
/// All memory that the command names must be valid.
pub unsafe fn run_if_on_host(command: &Command<'_>) -> bool {
    let (from, to, extent, pattern) = match *command {
        Command::Copy { from, to, extent } => (Some(Side::of(from, extent)), to, extent, &[][..]),
        Command::Fill { to, extent, pattern } => (None, to, extent, pattern),
        Command::Launch(_) => return false,
    };
    let (None | Some(Side::Host(_)), Side::Host(to)) = (&from, Side::of(to, extent)) else { return false };
    for start in (0..to.layout.bytes()).step_by(PIECE_BYTES as usize) {
        let piece = start..to.layout.bytes().min(start + PIECE_BYTES);
        // SAFETY: the caller vouches for both boxes, which have one extent.
        unsafe {
            let bytes = match from {
                Some(Side::Host(from)) => from.gather(piece),
                // The pattern's length divides that of a row.
                _ => piece.map(|position| pattern[position as usize % pattern.len()]).collect(),
            };
            to.scatter(start, &bytes);
        }
    }
    true
}

pub struct Lane {
    port: Arc<Port>,
    handle: Handle,
    units: Range<u32>,
    /// The latest [posted write](Port::last_posted) that the lane waits for.
    last_posted: Id,
    /// What the next fence will stand for.
    next: Awaited,
}

impl Lane {
    pub fn open(port: &Arc<Port>, priority: QueuePriority) -> Result<Self> {
        let handle = Handle::create(&port.link, |id| Request::OpenLane { id, device: port.index, priority })?;
        let units = 0..port.description.compute_units;
        Ok(Self { port: port.clone(), handle, units, last_posted: 0, next: Awaited::default() })
    }

    fn send(&self, command: protocol::Command, payload: &[u8]) -> Result<()> {
        self.port.link.send(&Request::Command(self.handle.id, command), payload)
    }

    /// # Safety
    /// The box must be valid until the next fence is reached.
    unsafe fn begin_transfer(&mut self, direction: Direction, host: HostBox) -> Result<Arc<Transfer>> {
        // SAFETY: the next fence ends the transfer.
        let transfer = unsafe { self.port.link.begin_transfer(direction, host) }?;
        self.next.transfers.push(transfer.clone());
        Ok(transfer)
    }

    /// Tells whether the write was posted: sent whole, with its failure left to the commands that use the memory.
    ///
    /// # Safety
    /// The box must be valid until the next fence is reached, or the write is posted.
    unsafe fn write(&mut self, from: HostBox, to: protocol::Place, may_post: bool) -> Result<bool> {
        // SAFETY: by the caller's promise. Once all is sent, a transfer leaves the box alone.
        let transfer = unsafe { self.begin_transfer(Direction::Write, from) }?;
        let (extent, eager, is_posted) = (from.layout.extent, transfer.eager, may_post && transfer.is_all_eager());
        self.send(protocol::Command::Write { transfer: transfer.id, to, extent, eager, is_posted }, &[])?;
        let link = &self.port.link;
        if is_posted || eager <= PIECE_BYTES {
            while transfer.send_piece(&link.outbox) {}
            link.outbox.flush_soon();
        } else {
            link.send_in_background(transfer);
        }
        Ok(is_posted)
    }

    /// Sends a copy from the host, and gives its fence if that has to be waited for after all.
    ///
    /// # Safety
    /// The host's memory must be valid until this returns, and until that fence is reached.
    pub unsafe fn post(&mut self, command: &Command<'_>) -> Result<Option<Arc<dyn Fence>>> {
        let Command::Copy { from, to, extent } = *command else { unreachable!("only copies are posted") };
        let (Side::Host(from), Side::Server(to)) = (Side::of(from, extent), Side::of(to, extent)) else {
            unreachable!("only writes are posted")
        };
        // SAFETY: by the caller's promise.
        let is_posted = unsafe { self.write(from, to, true) }?;
        let fence = self.send_fence(false)?;
        if is_posted {
            self.port.last_posted.store(fence.id, Ordering::Release);
        }
        Ok((!is_posted).then(|| Arc::new(fence) as _))
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let kernel: &RemoteKernel = (launch.kernel as &dyn Any).downcast_ref().expect("the kernel is of this device");
        let memory = launch.memory.iter().map(
            |&ferrocl_device::MemoryArgument { index, resource, offset, size, may_write, .. }| {
                let part =
                    resource.map(|resource| protocol::Part { memory: id_of(&resource), offset, size, may_write });
                protocol::MemoryArgument { index, part }
            },
        );
        let command = protocol::Launch {
            program: kernel.program(),
            kernel: kernel.index,
            range: launch.range,
            local_bytes: launch.local_bytes,
            memory: memory.collect(),
            variables: launch.variables.map(id_of),
            default_queue: Some(launch.default_queue).filter(|&token| token != 0),
        };
        self.send(protocol::Command::Launch(command), launch.arguments)
    }

    fn send_fence(&mut self, timed: bool) -> Result<RemoteFence> {
        let mut awaited = Awaited { is_fence: true, ..mem::take(&mut self.next) };
        awaited.timed_since = timed.then(|| awaited.timed_since.unwrap_or_else(now));
        let (id, slot) = (self.port.link.new_id(), awaited.slot.clone());
        self.port.link.expect(id, awaited)?;
        self.send(protocol::Command::Fence { id, timed }, &[])?;
        Ok(RemoteFence { port: self.port.clone(), id, slot, is_start: false })
    }
}

impl Stream for Lane {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let posted = self.port.last_posted.load(Ordering::Acquire);
        if mem::replace(&mut self.last_posted, posted) != posted {
            self.send(protocol::Command::WaitFor(posted), &[])?;
        }
        match *command {
            Command::Launch(ref launch) => return self.launch(launch),
            Command::Fill { to, extent, pattern } => {
                if let Side::Server(to) = Side::of(to, extent) {
                    return self.send(protocol::Command::Fill { to, extent }, pattern);
                }
            }
            Command::Copy { from, to, extent } => match (Side::of(from, extent), Side::of(to, extent)) {
                (Side::Server(from), Side::Server(to)) => {
                    return self.send(protocol::Command::Copy { from, to, extent }, &[]);
                }
                // SAFETY: the caller keeps the memory valid until a later fence.
                (Side::Host(from), Side::Server(to)) => return unsafe { self.write(from, to, false) }.map(drop),
                (Side::Server(from), Side::Host(to)) => {
                    // SAFETY: as above.
                    let transfer = unsafe { self.begin_transfer(Direction::Read, to) }?.id;
                    return self.send(protocol::Command::Read { transfer, from, extent }, &[]);
                }
                (Side::Host(_), Side::Host(_)) => {}
            },
        }
        // Only shared memory leads here.
        Err(Error::OutOfResources("a remote device does not reach the host's memory".into()))
    }

    fn takes_host_memory(&self) -> bool {
        true
    }

    fn confine(&mut self, units: Range<u32>) {
        if mem::replace(&mut self.units, units.clone()) != units {
            // The next command tells of a lost link.
            _ = self.send(protocol::Command::Confine(units), &[]);
        }
    }

    fn flush(&mut self) {
        if self.port.link.check().is_ok() {
            self.port.link.outbox.flush();
        }
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(self.send_fence(timed)?))
    }

    /// The next fence's answer holds both times.
    fn start_timing(&mut self) -> Result<Arc<dyn Fence>> {
        self.next.timed_since = Some(now());
        self.send(protocol::Command::StartTiming, &[])?;
        Ok(Arc::new(RemoteFence { port: self.port.clone(), id: 0, slot: self.next.slot.clone(), is_start: true }))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let fence: &RemoteFence = (fence as &dyn Any).downcast_ref().expect("the fence is of this device");
        self.send(protocol::Command::WaitFor(fence.id), &[])
    }
}

struct RemoteFence {
    port: Arc<Port>,
    id: Id,
    slot: Arc<Slot>,
    /// Whether it stands before the commands that the answer is for.
    is_start: bool,
}

impl Fence for RemoteFence {
    fn wait(&self) -> Result<()> {
        let outcome = self.port.link.wait(&self.slot).map(drop);
        if let Err(Error::Lost(_)) = outcome {
            self.port.is_lost.store(true, Ordering::Relaxed);
        }
        outcome
    }

    fn time(&self) -> u64 {
        match self.slot.get() {
            Some(&Ok((Answer::Reached(Some([start, _])), _))) if self.is_start => start,
            Some(&Ok((Answer::Reached(Some([_, end])), _))) => end,
            _ => now(),
        }
    }
}
