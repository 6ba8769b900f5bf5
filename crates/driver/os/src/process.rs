//! Living in somebody else's process: state that starts anew after `fork`, and threads that take no signals.

use std::ffi::CStr;
use std::fs::{self, File};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::FromRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle, Scope, ScopedJoinHandle};
use std::time::Duration;
use std::{io, ptr};

/// How many forks lie between the process that loaded the driver and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// The threads that are in `fork`, and those that are in [`between_forks`].
static FORKING: AtomicU32 = AtomicU32::new(0);
static UNFORKABLE: AtomicU32 = AtomicU32::new(0);
const PAUSE: Duration = Duration::from_micros(100);
/// A fork does not wait for ever, since its caller may hold what the other thread needs.
const MOST_PAUSES: u32 = 20_000;

extern "C" fn before_fork() {
    FORKING.fetch_add(1, Ordering::SeqCst);
    (0..MOST_PAUSES).take_while(|_| UNFORKABLE.load(Ordering::SeqCst) > 0).for_each(|_| thread::sleep(PAUSE));
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, Ordering::SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, Ordering::Relaxed);
    UNFORKABLE.store(0, Ordering::Relaxed);
    GENERATION.fetch_add(1, Ordering::Relaxed);
    crate::descriptor::close_inherited();
}

fn watch_for_forks() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handlers make only calls that are safe in the child of a threaded process.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}

/// Changes in the child of each `fork`, once the driver has made any object.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Holds off `fork` during short work that a child must not find half done, such as a call of the dynamic loader.
pub fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    watch_for_forks();
    UNFORKABLE.fetch_add(1, Ordering::SeqCst);
    while FORKING.load(Ordering::SeqCst) > 0 {
        UNFORKABLE.fetch_sub(1, Ordering::SeqCst);
        thread::sleep(PAUSE);
        UNFORKABLE.fetch_add(1, Ordering::SeqCst);
    }
    let result = work();
    UNFORKABLE.fetch_sub(1, Ordering::SeqCst);
    result
}

/// Fills a cell that a child may inherit, and that would block it for ever if it were half filled. The first value stays.
pub fn set_once<T>(cell: &OnceLock<T>, value: T) -> &T {
    let mut value = Some(value);
    between_forks(|| cell.get_or_init(|| value.take().expect("the cell asks once")))
}

/// A value that is made on first use, and again in each child after `fork`.
///
/// The child never touches or drops its parent's value, whose locks may be held by threads that it does not have.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<*mut T>,
}

// SAFETY: this owns a `T`, as a `Box` does.
unsafe impl<T: Send> Send for PerProcess<T> {}
// SAFETY: any thread may make the `T`, and all of them share it.
unsafe impl<T: Send + Sync> Sync for PerProcess<T> {}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.look().ok()
    }

    /// Threads that come first together may each call `make`. One result is kept.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.look().unwrap_or_else(|stale| self.replace(stale, make()))
    }

    #[inline]
    fn look(&self) -> Result<&T, *mut (u32, T)> {
        let seen = self.current.load(Ordering::Acquire);
        // SAFETY: a published value is freed only with `self`.
        match unsafe { seen.as_ref() } {
            Some((generation, value)) if *generation == GENERATION.load(Ordering::Relaxed) => Ok(value),
            _ => Err(seen),
        }
    }

    #[cold]
    fn replace(&self, stale: *mut (u32, T), value: T) -> &T {
        watch_for_forks();
        let fresh = Box::into_raw(Box::new((GENERATION.load(Ordering::Relaxed), value)));
        let outcome = self.current.compare_exchange(stale, fresh, Ordering::AcqRel, Ordering::Acquire);
        let kept = outcome.err().unwrap_or(fresh);
        if kept != fresh {
            // SAFETY: `fresh` came from a box, and was never published.
            drop(unsafe { Box::from_raw(fresh) });
        }
        // SAFETY: a published value is freed only with `self`.
        unsafe { &(*kept).1 }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: the pointer came from a box, and nothing borrows from `self` any more.
            drop(unsafe { Box::from_raw(*self.current.get_mut()) });
        }
    }
}

/// Locks a mutex even if a thread panicked with it: one failed call must not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The stack of each of the driver's threads.
pub const STACK_BYTES: usize = 8 << 20;

/// How long a thread of the driver stays without work. A process whose own threads have all ended lasts that much
/// longer.
pub const IDLE_LIFETIME: Duration = Duration::from_secs(2);

/// Starts a thread that may use all of the process's processors, and leaves the host's signals to the host's own
/// threads.
pub fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    start_thread(name, |builder| builder.spawn(work))
}

/// As [`spawn`], for work that borrows.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    start_thread(name, |builder| builder.spawn_scoped(scope, work))
}

fn start_thread<T>(name: &str, start: impl FnOnce(thread::Builder) -> T) -> T {
    let builder = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    as_own_threads(|| start(builder))
}

/// Runs `work`, so that the threads which a library starts in it are like those of [`spawn`].
pub fn as_own_threads<T>(work: impl FnOnce() -> T) -> T {
    const OWN_SIGNALS: [i32; 7] =
        [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS, libc::SIGPROF];
    crate::cores::unpinned(|| with_signals_blocked(&OWN_SIGNALS, work))
}

pub fn with_signals_blocked<T>(exceptions: &[i32], work: impl FnOnce() -> T) -> T {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initializes `blocked`, and `before` is only written.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for &signal in exceptions {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: `before` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}

/// The system's number for the calling thread.
pub fn thread_id() -> libc::pid_t {
    // SAFETY: the call has no preconditions. glibc has a function for it only from 2.30 on.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

/// The calling thread's folder in `/proc`. `/proc/self` is the main thread, which may have ended. The path holds no
/// link, since a debugger would take that for itself.
pub fn thread_folder() -> PathBuf {
    // Linux has the link from 3.17 on. It is right even where `/proc` belongs to another namespace of processes.
    let by_numbers = |_| format!("{}/task/{}", std::process::id(), thread_id()).into();
    Path::new("/proc").join(fs::read_link("/proc/thread-self").unwrap_or_else(by_numbers))
}

/// A file in memory, which has a name only for people to read.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: `name` is a C string. glibc has a function for this call only from 2.27 on.
    let number =
        unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING) }
            as i32;
    if number < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(number) })
}

/// What `ulimit` allows of a resource, unless it is unlimited.
pub fn limit_on(resource: libc::__rlimit_resource_t) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(resource, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

/// Writing past `ulimit -f` would raise a signal that ends the host program.
pub fn check_file_size(bytes: usize) -> io::Result<()> {
    let fits = limit_on(libc::RLIMIT_FSIZE).is_none_or(|limit| bytes as u64 <= limit);
    if fits { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::EFBIG)) }
}
