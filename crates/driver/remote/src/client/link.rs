//! The client's end of a link, which all devices of one host share.
//!
//! It has no thread that reads, since waking a second thread would double the time of a short round trip. A thread that
//! waits for an answer reads and handles all replies until its own has come, and others wait behind it.

use std::collections::{HashMap, VecDeque};
use std::io::{self, IoSlice, Read, Write};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use ferrocl_device::{Error, Result};
use ferrocl_os::clock::now;
use ferrocl_os::process::{self, lock};

use super::clock::Clock;
use super::transfer::{Direction, HostBox, Transfer, Transfers};
use crate::protocol::{Answer, Id, Offered, PIECE_BYTES, Question, Reply, Request};
use crate::wire::{Background, CLIENT, Inbox, Outbox, PAYLOAD_LIMIT, SERVER, require, violation};

/// The two streams to a server. No call blocks for ever.
pub trait Transport: Send + Sync {
    fn read(&self, bytes: &mut [u8]) -> io::Result<usize>;

    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<usize>;

    /// Whether the other end is known to have gone.
    fn is_cut(&self) -> bool;

    /// Ends all calls, present and future, and puts the `error` into a line for the user.
    fn hang_up(&self, error: &io::Error) -> String;
}

struct Streams(Arc<dyn Transport>);

impl Read for Streams {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Write for Streams {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.write(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where an answer and its payload arrive.
pub type Slot = OnceLock<Result<(Answer, Vec<u8>)>>;

/// A question or a fence that has been sent.
#[derive(Default)]
pub struct Awaited {
    pub slot: Arc<Slot>,
    pub is_fence: bool,
    /// For a timed fence: when its command was submitted.
    pub timed_since: Option<u64>,
    /// Those that end with the fence.
    pub transfers: Vec<Arc<Transfer>>,
}

#[derive(Default)]
struct InFlight {
    awaited: HashMap<Id, Awaited>,
    transfers: Transfers,
    /// The writes that may have a piece to send. They take turns.
    sendable: VecDeque<Arc<Transfer>>,
    clock: Clock,
    /// The link is lost, or about to be.
    is_closed: bool,
}

struct Reading {
    /// Absent while a thread reads.
    inbox: Option<Inbox>,
    followers: u32,
}

pub struct Link {
    host: String,
    /// Of the process that opened it.
    generation: u32,
    transport: Arc<dyn Transport>,
    pub outbox: Arc<Outbox>,
    reading: Mutex<Reading>,
    answered: Condvar,
    in_flight: Mutex<InFlight>,
    sender: Arc<Background>,
    last_id: AtomicU64,
    /// Why the link is lost. It is set only when no transfer touches the host's memory any more.
    loss: OnceLock<String>,
}

impl Link {
    /// Greets the server and takes its offer, or says why that failed.
    pub fn open(
        host: &str,
        transport: Arc<dyn Transport>,
        batch_bytes: usize,
    ) -> std::result::Result<(Arc<Self>, Vec<Offered>), String> {
        let outbox = Outbox::new(Streams(transport.clone()), CLIENT, batch_bytes);
        outbox.flush();
        let mut inbox = Inbox::new(Streams(transport.clone()));
        let offer = inbox.receive_greeting(SERVER).and_then(|()| match inbox.receive()? {
            Reply::Offer(offer) => Ok(offer),
            _ => Err(violation("no offer")),
        });
        let offer = offer.map_err(|error| transport.hang_up(&error))?;
        let link = Arc::new(Self {
            host: host.into(),
            generation: process::generation(),
            transport,
            outbox,
            reading: Mutex::new(Reading { inbox: Some(inbox), followers: 0 }),
            answered: Condvar::new(),
            in_flight: Mutex::default(),
            sender: Arc::default(),
            last_id: AtomicU64::new(0),
            loss: OnceLock::new(),
        });
        let asked = now();
        let Ok((Answer::Number(time), _)) = link.ask(Question::Time, &[]) else {
            return Err(link.close(&violation("no time")).into());
        };
        lock(&link.in_flight).clock = Clock::new(time, asked, now());
        Ok((link, offer))
    }

    pub fn new_id(&self) -> Id {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Comes before any use of a lock, which in a forked child may be held for ever.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.generation != process::generation() {
            return Err(self.lost("a link does not survive `fork`"));
        }
        self.loss.get().map_or(Ok(()), |cause| Err(self.lost(cause)))
    }

    pub fn is_lost(&self) -> bool {
        self.check().is_err() || self.transport.is_cut()
    }

    fn lost(&self, cause: &str) -> Error {
        Error::Lost(format!("{}: {cause}", self.host))
    }

    /// Gives the link up, if that has not happened yet, and fails all that is in flight.
    #[cold]
    pub fn close(&self, error: &io::Error) -> &str {
        self.loss.get_or_init(|| {
            let cause = self.transport.hang_up(error);
            let in_flight =
                mem::replace(&mut *lock(&self.in_flight), InFlight { is_closed: true, ..Default::default() });
            in_flight.transfers.revoke_all();
            for awaited in in_flight.awaited.into_values() {
                awaited.slot.get_or_init(|| Err(self.lost(&cause)));
            }
            self.sender.close();
            cause
        })
    }

    /// For an answer of the wrong kind, or one that cannot be true.
    #[cold]
    pub fn refuse_answer(&self) -> Error {
        self.lost(self.close(&violation("an answer that does not fit its question")))
    }

    fn in_flight(&self) -> Result<MutexGuard<'_, InFlight>> {
        self.check()?;
        let in_flight = lock(&self.in_flight);
        if !in_flight.is_closed {
            return Ok(in_flight);
        }
        drop(in_flight);
        Err(self.lost(self.loss.wait()))
    }

    /// The request leaves with the next flush, or in a moment.
    pub fn send(&self, request: &Request, payload: &[u8]) -> Result<()> {
        self.check()?;
        self.outbox.push(request, payload);
        self.outbox.flush_soon();
        Ok(())
    }

    /// Comes before the question or fence is sent.
    pub fn expect(&self, id: Id, awaited: Awaited) -> Result<()> {
        self.in_flight()?.awaited.insert(id, awaited);
        Ok(())
    }

    pub fn ask(self: &Arc<Self>, question: Question, payload: &[u8]) -> Result<(Answer, Vec<u8>)> {
        if payload.len() > PAYLOAD_LIMIT as usize {
            let limit = PAYLOAD_LIMIT >> 20;
            return Err(Error::OutOfResources(format!("a program for another machine is limited to {limit} MiB")));
        }
        let (id, slot) = (self.new_id(), Arc::<Slot>::default());
        self.expect(id, Awaited { slot: slot.clone(), ..Awaited::default() })?;
        self.outbox.push(&Request::Ask(id, question), payload);
        self.wait(&slot).cloned()
    }

    /// # Safety
    /// The box must be valid until a fence that [ends](Awaited::transfers) the transfer is answered, or a call has
    /// failed.
    pub unsafe fn begin_transfer(&self, direction: Direction, host: HostBox) -> Result<Arc<Transfer>> {
        // SAFETY: the answer and the loss of the link each revoke the transfer first.
        Ok(unsafe { self.in_flight()?.transfers.add(self.new_id(), direction, host) })
    }

    /// Has another thread send what was granted of a write.
    pub fn send_in_background(self: &Arc<Self>, transfer: Arc<Transfer>) {
        lock(&self.in_flight).sendable.push_back(transfer);
        let link = self.clone();
        self.sender.call("ferrocl-send", move || link.send_pieces());
    }

    fn send_pieces(&self) {
        let next = || lock(&self.in_flight).sendable.pop_front();
        while let Some(transfer) = next() {
            if transfer.send_piece(&self.outbox) {
                lock(&self.in_flight).sendable.push_back(transfer);
            }
        }
        self.outbox.flush();
    }

    pub fn wait<'a>(self: &Arc<Self>, slot: &'a Slot) -> Result<&'a (Answer, Vec<u8>)> {
        if slot.get().is_none() {
            self.check()?;
            self.outbox.flush();
            let mut reading = lock(&self.reading);
            while slot.get().is_none() {
                if let Some(mut inbox) = reading.inbox.take() {
                    drop(reading);
                    self.read_until(slot, &mut inbox);
                    reading = lock(&self.reading);
                    reading.inbox = Some(inbox);
                    self.wake_followers(&reading);
                } else {
                    reading.followers += 1;
                    reading = self.answered.wait(reading).unwrap_or_else(PoisonError::into_inner);
                    reading.followers -= 1;
                }
            }
        }
        slot.wait().as_ref().map_err(Error::clone)
    }

    fn wake_followers(&self, reading: &Reading) {
        if reading.followers > 0 {
            self.answered.notify_all();
        }
    }

    fn read_until(self: &Arc<Self>, slot: &Slot, inbox: &mut Inbox) {
        while slot.get().is_none() {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.receive(inbox)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(io::Error::other("the driver met an internal error"))) {
                let loss = self.lost(self.close(&error));
                slot.get_or_init(|| Err(loss));
            }
        }
    }

    fn receive(self: &Arc<Self>, inbox: &mut Inbox) -> io::Result<()> {
        let transfer = |id| lock(&self.in_flight).transfers.get(id);
        // A link may be broken in one direction only.
        self.outbox.check()?;
        match inbox.receive()? {
            Reply::Offer(_) => Err(violation("a second offer")),
            Reply::Alive => Ok(()),
            Reply::Answer(id, outcome) => self.take_answer(id, outcome, inbox),
            Reply::Grant(id, bytes) => {
                let transfer = transfer(id)?;
                transfer.grant(bytes)?;
                self.send_in_background(transfer);
                Ok(())
            }
            Reply::Data(id) => transfer(id)?.receive_piece(inbox),
            Reply::Printed => inbox.payload(PIECE_BYTES).map(|text| ferrocl_printf::print(&text)),
        }
    }

    /// After an error the caller closes the link, which fails whatever is still awaited.
    fn take_answer(&self, id: Id, mut outcome: Result<Answer>, inbox: &mut Inbox) -> io::Result<()> {
        let unasked = || violation("an answer to no question");
        let mut in_flight = lock(&self.in_flight);
        let awaited = in_flight.awaited.get_mut(&id).ok_or_else(unasked)?;
        let (is_fence, timed_since, transfers) =
            (awaited.is_fence, awaited.timed_since, mem::take(&mut awaited.transfers));
        match (&mut outcome, timed_since) {
            (Ok(Answer::Reached(Some(times))), Some(since)) => *times = in_flight.clock.convert(*times, since, now()),
            (Ok(Answer::Reached(None)), None) | (Err(_), _) => {}
            (Ok(_), _) => require(!is_fence, "an answer that does not fit its fence")?,
        }
        drop(in_flight);

        let payload = inbox.payload(if is_fence { 0 } else { PAYLOAD_LIMIT.into() })?;
        for transfer in &transfers {
            require(transfer.revoke() || outcome.is_err(), "the end of a transfer before its data")?;
        }
        let mut in_flight = lock(&self.in_flight);
        transfers.iter().for_each(|transfer| in_flight.transfers.remove(transfer));
        let slot = in_flight.awaited.remove(&id).ok_or_else(unasked)?.slot;
        drop(in_flight);
        slot.get_or_init(|| outcome.map(|answer| (answer, payload)));
        self.wake_followers(&lock(&self.reading));
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.outbox.close();
    }
}

/// An object on the server, which is released with this.
pub struct Handle {
    pub link: Arc<Link>,
    pub id: Id,
}

impl Handle {
    pub fn new(link: &Arc<Link>) -> Self {
        Self { link: link.clone(), id: link.new_id() }
    }

    /// Has the server make the object.
    pub fn create(link: &Arc<Link>, request: impl FnOnce(Id) -> Request) -> Result<Self> {
        let handle = Self::new(link);
        link.send(&request(handle.id), &[])?;
        Ok(handle)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A server that is gone has released everything.
        _ = self.link.send(&Request::Release(self.id), &[]);
    }
}
