//! Works off the driver's [ledger](ferrocl_abi::ledger) once this compiler takes no more requests.
//!
//! The program has usually ended by then, and nobody waits for this. So it must disturb nobody: it holds none of the
//! program's streams, runs only on idle processors, makes no folder, and ends at a deadline.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::thread;
use std::time::Duration;

use ferrocl_abi::code::Code;
use ferrocl_abi::ledger::{CACHE_ENTRY, DESCRIPTOR, Destination, Order, Record};
use ferrocl_abi::message::{Request, Response};
use ferrocl_abi::program::Program;
use ferrocl_abi::wire::Greeting;
use ferrocl_llvm::OwnedContext;

use super::{check_limits, leave, start_worker};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const MOST_AT_ONCE: usize = 2;
const LOWEST_PRIORITY: i32 = 19;

/// Must be called before the process opens anything, which could take the descriptor's number.
pub fn inherited() -> Option<File> {
    // SAFETY: the descriptor is owned only if it is open, and nothing else in the process uses that number then.
    unsafe { (libc::fcntl(DESCRIPTOR, libc::F_GETFD) >= 0).then(|| File::from_raw_fd(DESCRIPTOR)) }
}

/// Whether the ledger that the process has inherited holds nothing, or there is none.
pub fn is_empty() -> bool {
    // SAFETY: the call touches no memory. Nobody reads or writes at the file's offset.
    unsafe { libc::lseek(DESCRIPTOR, 0, libc::SEEK_END) <= 0 }
}

/// The process must have no other thread, and no descriptor of the socket but its standard input.
pub fn work_off(ledger: &File) -> io::Result<()> {
    let Some(seconds) = open_orders(&read(ledger)?).iter().map(|order| order.seconds).max() else { return Ok(()) };
    detach(seconds)?;
    // The program's other compilers have the same orders. Whoever comes later finds their code in the cache.
    rustix::fs::fcntl_lock(ledger, rustix::fs::FlockOperation::LockExclusive)?;
    let (records, own) = (read(ledger)?, Greeting::own()?);
    let orders = open_orders(&records);
    // Many short programs in a row must not leave as many compilers at work. All orders of a program are for one cache.
    let _turn = orders.first().map(|order| wait_for_turn(&order.destination));
    let mut running = 0;
    let most_running = thread::available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE);
    for order in orders.into_iter().filter(|order| order.compiler == own) {
        let program = records.iter().find_map(|record| match record {
            Record::Program { hash, program } if *hash == order.program => Some(program),
            _ => None,
        });
        if let Some(program) = program
            && is_missing(&order.destination)
        {
            if running == most_running {
                wait_for_child();
                running -= 1;
            }
            start_child(order, program);
            running += 1;
        }
    }
    for _ in 0..running {
        wait_for_child();
    }
    Ok(())
}

/// Locks the cache's folder against the compilers of other programs, if its file system allows that.
fn wait_for_turn(destination: &Destination) -> io::Result<File> {
    let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(&destination.folder)?;
    folder.lock()?;
    Ok(folder)
}

fn read(ledger: &File) -> io::Result<Vec<Record>> {
    let mut bytes = vec![0; ledger.metadata()?.len() as usize];
    // All compilers share the file's offset.
    ledger.read_exact_at(&mut bytes, 0)?;
    Ok(Record::read_all(&bytes))
}

fn open_orders(records: &[Record]) -> Vec<&Order> {
    let mut orders: Vec<&Order> = Vec::new();
    for record in records {
        match record {
            Record::Order(order) => orders.push(order),
            Record::Closed(key) => orders.retain(|order| order.destination.key != *key),
            Record::Program { .. } => {}
        }
    }
    orders
}

/// Lets go of the socket and of the program's standard error, and sets the priority and the deadline.
fn detach(seconds: u32) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: these calls read only the parameters, and nothing owns the standard streams. The driver has left
    // `SIGALRM` at its default action, which ends the process.
    unsafe {
        libc::alarm(seconds.max(1));
        // The first is for systems that refuse the second.
        libc::setpriority(libc::PRIO_PROCESS, 0, LOWEST_PRIORITY);
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 });
        for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            libc::dup2(null.as_raw_fd(), stream);
        }
    }
    Ok(())
}

/// Whether the cache lacks the entry, and is still there to take it.
fn is_missing(destination: &Destination) -> bool {
    let folder = Path::new(&destination.folder);
    // SAFETY: `geteuid` has no preconditions.
    let is_private = |status: fs::Metadata| status.uid() == unsafe { libc::geteuid() } && status.mode() & 0o022 == 0;
    fs::metadata(folder).is_ok_and(is_private)
        && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
        && !folder.join(&destination.name).exists()
}

fn wait_for_child() {
    // SAFETY: the status is optional. If there is no child, the call fails at once.
    unsafe { libc::wait(std::ptr::null_mut()) };
}

/// Carries out the order in a process of its own, so that one that crashes or passes a limit costs no other.
fn start_child(order: &Order, program: &Program) {
    // SAFETY: the process has no other thread.
    let (parent, child) = unsafe { (libc::getpid(), libc::fork()) };
    if child != 0 {
        return;
    }
    // SAFETY: neither call touches memory. The child so ends at its parent's deadline, even if that has just passed.
    if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) != 0 || libc::getppid() != parent } {
        leave(1);
    }
    let request = Request::Generate(order.wanted.clone().of(program.clone()));
    let destination = order.destination.clone();
    start_worker(move || match crate::answer(&OwnedContext::default(), &request) {
        Response::Generated(code) => store(&destination, &code),
        _ => Ok(()),
    });
    loop {
        thread::sleep(WATCH_INTERVAL);
        check_limits(Duration::ZERO);
    }
}

/// Readers see the entry whole or not at all.
fn store(destination: &Destination, code: &Code) -> io::Result<()> {
    let bytes = CACHE_ENTRY.write(&(destination.key, code));
    if bytes.len() as u64 > destination.most_bytes || !is_missing(destination) {
        return Ok(());
    }
    let folder = Path::new(&destination.folder);
    let draft = folder.join(&destination.draft_name);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let stored = file.write_all(&bytes).and_then(|()| fs::rename(&draft, folder.join(&destination.name)));
    stored.or_else(|_| fs::remove_file(&draft))
}
