//! The server's threads, as leader and followers.
//!
//! Idle threads wait in one `epoll`, which wakes one of them for input. That thread reads what has come, hands the
//! input back to the others, and then runs the commands itself. So a short command wakes no second thread, and a long
//! one holds up no other lane.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use ferrocl_device::Device;
use ferrocl_os::process::{self, lock};

use super::checked;
use super::printed::Printed;
use super::session::Session;
use super::shared::Shared;
use crate::protocol::Reply;
use crate::wire::{Inbox, Outbox};

/// The client gives up after two seconds of silence at the least.
const HEARTBEAT: Duration = Duration::from_millis(800);
const MOST_THREADS: u32 = 1024;
const MOST_IDLE_THREADS: u32 = 8;

/// Each descriptor wakes one thread, and no other until it is armed again.
struct Epoll(OwnedFd);

impl Epoll {
    fn new(descriptors: [RawFd; 3]) -> io::Result<Self> {
        // SAFETY: the descriptor is new, so nothing else owns it.
        let epoll = Self(unsafe { OwnedFd::from_raw_fd(checked(libc::epoll_create1(libc::EPOLL_CLOEXEC))?) });
        let unusable = |_| io::Error::other("its standard input is neither a pipe nor a socket");
        descriptors.into_iter().try_for_each(|it| epoll.control(libc::EPOLL_CTL_ADD, it).map_err(unusable))?;
        Ok(epoll)
    }

    fn control(&self, operation: libc::c_int, descriptor: RawFd) -> io::Result<()> {
        let mut event =
            libc::epoll_event { events: (libc::EPOLLIN | libc::EPOLLONESHOT) as u32, u64: descriptor as u64 };
        // SAFETY: `event` is valid for the call.
        checked(unsafe { libc::epoll_ctl(self.0.as_raw_fd(), operation, descriptor, &mut event) }).map(drop)
    }

    fn arm(&self, descriptor: RawFd) {
        self.control(libc::EPOLL_CTL_MOD, descriptor).expect("the descriptor is in the set");
    }

    /// None after a signal.
    fn wait(&self) -> io::Result<Option<RawFd>> {
        let mut event = libc::epoll_event { events: 0, u64: 0 };
        // SAFETY: there is room for one event.
        match checked(unsafe { libc::epoll_wait(self.0.as_raw_fd(), &mut event, 1, -1) }) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
            outcome => outcome.map(|_| Some(event.u64 as RawFd)),
        }
    }
}

struct Threads {
    epoll: Arc<Epoll>,
    input: RawFd,
    printed: RawFd,
    session: Mutex<Session>,
    shared: Arc<Shared>,
    count: AtomicU32,
    idle: AtomicU32,
    end: OnceLock<io::Error>,
}

/// Returns why the link has ended. The other threads go on.
pub fn run(
    devices: Vec<Arc<dyn Device>>,
    input: (Inbox, RawFd),
    outbox: Arc<Outbox>,
    printed: Arc<Printed>,
) -> io::Error {
    match Threads::start(devices, input, outbox, printed) {
        Ok(threads) => io::Error::new(threads.end.wait().kind(), threads.end.wait().to_string()),
        Err(error) => error,
    }
}

impl Threads {
    fn start(
        devices: Vec<Arc<dyn Device>>,
        (inbox, input): (Inbox, RawFd),
        outbox: Arc<Outbox>,
        output: Arc<Printed>,
    ) -> io::Result<&'static Self> {
        // It is always ready, so arming it wakes a thread.
        // SAFETY: the call touches no memory.
        let bell = checked(unsafe { libc::eventfd(1, libc::EFD_CLOEXEC) })?;
        let printed = output.descriptor();
        let epoll = Arc::new(Epoll::new([input, printed, bell])?);
        let rung = epoll.clone();
        let shared = Shared::new(outbox, output, move || rung.arm(bell));
        let mut session = Session::open(devices, inbox, shared.clone());
        // No event tells of what came with the greeting.
        session.receive_buffered()?;
        let (session, count, idle, end) = (Mutex::new(session), 1.into(), 1.into(), OnceLock::new());
        let threads = &*Box::leak(Box::new(Self { epoll, input, printed, session, shared, count, idle, end }));
        threads.spawn("ferrocl-serve", Self::work)?;
        threads.spawn("ferrocl-beat", Self::beat)?;
        Ok(threads)
    }

    fn spawn(&'static self, name: &str, work: fn(&'static Self) -> io::Result<()>) -> io::Result<()> {
        let guarded = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(io::Error::other("the server met an internal error"))) {
                self.end.get_or_init(|| error);
            }
        };
        process::spawn(name, guarded).map(drop)
    }

    fn beat(&self) -> io::Result<()> {
        loop {
            thread::sleep(HEARTBEAT);
            self.shared.outbox.push(&Reply::Alive, &[]);
            self.shared.outbox.flush();
            self.shared.outbox.check()?;
        }
    }

    /// A thread starts out counted as idle.
    fn work(&'static self) -> io::Result<()> {
        loop {
            let ready = self.epoll.wait()?;
            if self.idle.fetch_sub(1, Ordering::Relaxed) == 1 {
                self.add_idle_thread();
            }
            if ready == Some(self.input) {
                lock(&self.session).receive()?;
                self.epoll.arm(self.input);
            } else if ready == Some(self.printed) {
                self.shared.printed.forward(&self.shared.outbox);
                self.shared.outbox.flush_soon();
                self.epoll.arm(self.printed);
            }
            self.shared.run_tasks();
            if self.idle.load(Ordering::Relaxed) >= MOST_IDLE_THREADS {
                self.count.fetch_sub(1, Ordering::Relaxed);
                return Ok(());
            }
            self.idle.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Without one, input waits until a thread has finished its task.
    fn add_idle_thread(&'static self) {
        self.idle.fetch_add(1, Ordering::Relaxed);
        if self.count.fetch_add(1, Ordering::Relaxed) >= MOST_THREADS
            || self.spawn("ferrocl-serve", Self::work).is_err()
        {
            self.count.fetch_sub(1, Ordering::Relaxed);
            self.idle.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
