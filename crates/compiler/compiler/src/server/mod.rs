//! Answers the driver's requests until the socket closes, and holds each request to the limits.

mod ledger;

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{UnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::Duration;

use ferrocl_abi::message::{Message, PROGRAM_SLOTS, Request};
use ferrocl_abi::program::Program;
use ferrocl_abi::wire::{self, Greeting};
use ferrocl_llvm::OwnedContext;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::time::{ClockId, clock_gettime};

use crate::limits;

const IDLE_TIME: Timespec = Timespec { tv_sec: 30, tv_nsec: 0 };
const WATCH_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A compiler that is this large ends after its answer, which gives the memory back.
const RETIREMENT_BYTES: u64 = 512 << 20;

/// The processor time at which the current request began.
static BEGAN: Mutex<Option<Duration>> = Mutex::new(None);

/// Ends the process, unless it cannot start.
pub fn run() -> io::Result<Infallible> {
    keep_freed_memory();
    let ledger = ledger::inherited();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    let greeting = Greeting::own()?;
    // SAFETY: no other thread exists yet.
    let child = unsafe { libc::fork() };
    if child > 0 {
        drop(socket);
        supervise(child, ledger);
    }
    // Without a child, the work is done here.
    let watcher = thread::current();
    start_worker(move || {
        wire::send(&mut socket, &greeting)?;
        serve(&mut socket, &watcher)
    });
    loop {
        watch()?;
    }
}

/// The driver is not the compiler's parent, so this process stays behind to tell if a signal ends the child. It holds
/// the socket open until it has. If the child has just had no more to do, this process turns to the ledger.
fn supervise(child: libc::pid_t, ledger: Option<File>) -> ! {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the result.
    unsafe { libc::waitpid(child, &mut status, 0) };
    if libc::WIFSIGNALED(status) {
        stop(&format!("the compiler was ended by {}", ExitStatus::from_raw(status)));
    }
    if let (0, Some(ledger)) = (status, ledger) {
        // Nobody is left to tell. The next run that wants the code has it made.
        let _ = ledger::work_off(&ledger);
    }
    leave(libc::WEXITSTATUS(status))
}

/// Runs `work` on a thread with a large stack, and ends the process after it.
fn start_worker(work: impl FnOnce() -> io::Result<()> + Send + UnwindSafe + 'static) {
    let is_hang_up =
        |kind| matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
    let name = format!("compiler, with a limit of {} MiB on its stack,", limits::STACK_BYTES >> 20);
    let started =
        thread::Builder::new().name(name).stack_size(limits::STACK_BYTES).spawn(move || match catch_unwind(work) {
            Ok(Err(error)) if !is_hang_up(error.kind()) => stop(&error.to_string()),
            Ok(_) => leave(0),
            Err(_) => leave(1),
        });
    if let Err(error) = started {
        stop(&format!("cannot start a thread with a stack of {} MiB: {error}", limits::STACK_BYTES >> 20));
    }
}

/// Each request would otherwise fault its heap in anew.
fn keep_freed_memory() {
    let settings = [(libc::M_ARENA_MAX, 1), (libc::M_TOP_PAD, 8 << 20), (libc::M_TRIM_THRESHOLD, 128 << 20)];
    for (setting, value) in settings.into_iter().chain([(libc::M_MMAP_THRESHOLD, 32 << 20)]) {
        // SAFETY: no other thread exists yet.
        unsafe { libc::mallopt(setting, value) };
    }
}

fn serve(socket: &mut UnixStream, watcher: &Thread) -> io::Result<()> {
    let mut programs: [Option<Program>; PROGRAM_SLOTS] = Default::default();
    while resident_bytes() < RETIREMENT_BYTES {
        let context = OwnedContext::default();
        if !wait_for(PollFlags::IN, &IDLE_TIME)? {
            break;
        }
        let (request, slot) = match wire::receive(socket)? {
            Message::Request(request) => (request.into_owned(), None),
            Message::Generate { slot, program, wanted } => {
                let slot = programs.get_mut(slot).ok_or(ErrorKind::InvalidData)?;
                let program = program.map(Cow::into_owned).or(slot.take()).ok_or(ErrorKind::InvalidData)?;
                (Request::Generate(wanted.into_owned().of(program)), Some(slot))
            }
        };
        set_began(Some(processor_time()));
        watcher.unpark();
        let response = crate::answer(&context, &request);
        set_began(None);
        wire::send(socket, &response)?;
        if let (Request::Generate(request), Some(slot)) = (request, slot) {
            *slot = Some(request.program);
        }
    }
    Ok(())
}

fn set_began(time: Option<Duration>) {
    *BEGAN.lock().expect("no holder panics") = time;
}

fn watch() -> io::Result<()> {
    let Some(began) = *BEGAN.lock().expect("no holder panics") else {
        thread::park();
        return Ok(());
    };
    check_limits(began);
    if wait_for(PollFlags::HUP, &WATCH_INTERVAL)? {
        leave(0);
    }
    Ok(())
}

/// `began` is the processor time at which the work began.
fn check_limits(began: Duration) {
    if processor_time() - began > limits::PROCESSOR_TIME {
        stop(&format!("the build is over the limit of {} seconds", limits::PROCESSOR_TIME.as_secs()));
    }
    if resident_bytes() > limits::MEMORY_BYTES {
        stop(&format!("the build is over the limit of {} GiB of memory", limits::MEMORY_BYTES >> 30));
    }
}

/// Whether the socket had the event, or was closed, in time.
fn wait_for(event: PollFlags, time: &Timespec) -> io::Result<bool> {
    let socket = io::stdin();
    Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&socket, event)], Some(time)))? > 0)
}

fn processor_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// `getrusage` would report the peak of the host program, from before `exec`.
fn resident_bytes() -> u64 {
    let pages = fs::read_to_string("/proc/self/statm").ok().and_then(|text| text.split(' ').nth(1)?.parse().ok());
    pages.unwrap_or(0) * rustix::param::page_size() as u64
}

/// The driver puts standard error in the build log.
fn stop(cause: &str) -> ! {
    eprintln!("error: {cause}");
    leave(1)
}

/// LLVM's destructors take time, and must not run under a thread that is compiling.
fn leave(status: i32) -> ! {
    // SAFETY: nothing is buffered.
    unsafe { libc::_exit(status) }
}
