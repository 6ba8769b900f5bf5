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
use std::sync::{Mutex, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use ferrocl_abi::message::{Generate, Message, PROGRAM_SLOTS, Request};
use ferrocl_abi::program::Program;
use ferrocl_abi::wire::{self, Greeting};
use ferrocl_llvm::OwnedContext;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::time::{ClockId, clock_gettime};

use crate::{cpu, limits};

const IDLE_TIME: Timespec = Timespec { tv_sec: 30, tv_nsec: 0 };
const WATCH_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A compiler that is this large ends after its answer, which gives the memory back.
const RETIREMENT_BYTES: u64 = 512 << 20;

/// The processor time at which the current request began.
static BEGAN: Mutex<Option<Duration>> = Mutex::new(None);

/// In the supervisor, how the process that answered the requests has ended.
static CHILD_STATUS: OnceLock<i32> = OnceLock::new();

/// Forks the process that answers the requests. The driver is not the compiler's parent, so this one stays behind as a
/// *supervisor*, and returns only if it has something to do once its child has ended.
///
/// It must run ahead of LLVM's constructors, while there is no other thread and next to no memory to copy.
pub extern "C" fn fork_early() {
    let mut status = 0;
    // SAFETY: no other thread exists yet, and `status` is a valid place for the result.
    unsafe {
        let child = libc::fork();
        // Without a child, the work is done here.
        if child <= 0 {
            return;
        }
        libc::waitpid(child, &mut status, 0);
    }
    if libc::WIFEXITED(status) && (status != 0 || ledger::is_empty()) {
        leave(libc::WEXITSTATUS(status));
    }
    CHILD_STATUS.get_or_init(|| status);
}

/// Ends the process, unless it cannot start.
pub fn run() -> io::Result<Infallible> {
    keep_freed_memory();
    let ledger = ledger::inherited();
    if let Some(&status) = CHILD_STATUS.get() {
        supervise(status, ledger);
    }
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    let greeting = Greeting::own()?;
    let watcher = thread::current();
    start_worker(move || {
        wire::send(&mut socket, &greeting)?;
        serve(&mut socket, &watcher)
    });
    loop {
        watch()?;
    }
}

/// Tells if a signal has ended the child, and holds the socket open until then. If the child has just had no more to
/// do, this process turns to the ledger.
fn supervise(status: i32, ledger: Option<File>) -> ! {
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
    let (mut is_first, mut warm_up) = (true, None);
    while resident_bytes() < RETIREMENT_BYTES {
        let context = OwnedContext::default();
        if !wait_for(PollFlags::IN, &IDLE_TIME)? {
            break;
        }
        let (request, slot) = match wire::receive(socket)? {
            Message::Request(request) => (request.into_owned(), None),
            Message::Generate { slot, program, wanted } => {
                (Request::Generate(wanted.into_owned().of(take(&mut programs, slot, program)?)), Some(slot))
            }
            Message::Estimate { slot, program, launch } => {
                (Request::Estimate(take(&mut programs, slot, program)?, launch.into_owned()), Some(slot))
            }
        };
        // A request for code sets LLVM's options, which no other thread may be reading.
        drop(warm_up.take().map(JoinHandle::join));
        if std::mem::take(&mut is_first) && matches!(request, Request::Compile(_)) {
            warm_up = cpu::warm_up::start();
        }
        set_began(Some(processor_time()));
        watcher.unpark();
        let response = crate::answer(&context, &request);
        set_began(None);
        wire::send(socket, &response)?;
        if let (Request::Generate(Generate { program, .. }) | Request::Estimate(program, _), Some(slot)) =
            (request, slot)
        {
            programs[slot] = Some(program);
        }
    }
    Ok(())
}

/// The program that came with a message, or else the one in its slot.
fn take(programs: &mut [Option<Program>], slot: usize, sent: Option<Cow<'_, Program>>) -> io::Result<Program> {
    let kept = programs.get_mut(slot).ok_or(ErrorKind::InvalidData)?.take();
    Ok(sent.map(Cow::into_owned).or(kept).ok_or(ErrorKind::InvalidData)?)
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
