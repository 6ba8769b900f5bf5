//! Starts a process that is no child of the host program, so that `wait` never finds it and no `SIGCHLD` tells of it.
//!
//! `wait` passes over a child that was cloned with no exit signal, but `exec` gives such a child its signal back. So a
//! *launcher* of that kind starts the process as its own child, and exits. The system hands the orphan to its reaper.
//! If the host is that reaper, as the first process of a container is, the launcher stays until the process has ended.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::{env, ptr};

use crate::process::PerProcess;
use crate::{cores, descriptor, process};

/// The number of a [`Command::further_descriptor`] in the new process.
pub const FURTHER: RawFd = 3;
const LAUNCHER_STACK_BYTES: usize = 64 << 10;

// Sanitizers intercept `clone` and `sigaction`, and would mix up the host's state with the launcher's.
unsafe extern "C" {
    fn __sigaction(signal: c_int, action: *const libc::sigaction, before: *mut libc::sigaction) -> c_int;
    fn __clone(
        entry: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        data: *mut c_void,
    ) -> c_int;
}

/// The file actions that only a newer glibc has: from 2.34 and 2.29 on. The launcher can do without them.
struct NewerActions {
    close_from: Option<unsafe extern "C" fn(*mut libc::posix_spawn_file_actions_t, c_int) -> c_int>,
    change_folder: Option<unsafe extern "C" fn(*mut libc::posix_spawn_file_actions_t, *const c_char) -> c_int>,
}

impl NewerActions {
    fn get() -> &'static Self {
        static FOUND: PerProcess<NewerActions> = PerProcess::new();
        FOUND.get_or_init(|| {
            process::between_forks(|| Self {
                // SAFETY: the function has this signature.
                close_from: unsafe { find(c"posix_spawn_file_actions_addclosefrom_np") },
                // SAFETY: as above.
                change_folder: unsafe { find(c"posix_spawn_file_actions_addchdir_np") },
            })
        })
    }
}

/// # Safety
/// `F` must be a pointer to the function of that name.
unsafe fn find<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type. `dlerror` clears what the host would find.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        if address.is_null() {
            libc::dlerror();
            return None;
        }
        Some(std::mem::transmute_copy(&address))
    }
}

/// What to start. It gets none of the host's other descriptors or signal settings. It has a process group of its own,
/// so that Ctrl-C at an interactive prompt does not end it.
pub struct Command {
    /// The first is the program.
    pub arguments: Vec<CString>,
    pub variables: Vec<CString>,
    /// Its standard input, output and error.
    pub streams: [RawFd; 3],
    pub further_descriptor: Option<RawFd>,
    /// A program of the user's is looked for in `PATH`, keeps the working folder, and has no terminal to prompt on.
    pub is_users: bool,
}

impl Command {
    pub fn variables(pairs: impl Iterator<Item = (OsString, OsString)>) -> Vec<CString> {
        pairs
            .filter_map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok())
            .collect()
    }
}

/// A process group.
pub struct Process {
    group: libc::pid_t,
    /// A child of the host that lives as long as the process.
    child: Option<libc::pid_t>,
    _launcher_stack: Vec<u128>,
}

impl Process {
    pub fn start(command: Command) -> io::Result<Self> {
        let further = command.further_descriptor;
        // Before glibc 2.29, a descriptor that is copied onto itself still closes at `exec`.
        // SAFETY: the caller's descriptor is open.
        let moved = (further == Some(FURTHER)).then(|| unsafe { BorrowedFd::borrow_raw(FURTHER) }.try_clone_to_owned());
        let moved = moved.transpose()?;
        let further_descriptor = moved.as_ref().map(AsRawFd::as_raw_fd).or(further);
        let mut command = Prepared::new(Command { further_descriptor, ..command })?;
        if is_under_valgrind() {
            return cores::unpinned(|| command.spawn_as_child());
        }
        cores::unpinned(|| process::with_signals_blocked(&[], || command.launch()))
    }

    /// The caller must know that the process still runs, or its id may be another's by now.
    pub fn kill(&self) {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(-self.group, libc::SIGKILL) };
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = self.child
            && !reap(child, libc::WNOHANG)
        {
            self.kill();
            reap(child, 0);
        }
    }
}

fn id_or_error(answer: c_int) -> io::Result<libc::pid_t> {
    if answer < 0 { Err(io::Error::from_raw_os_error(-answer)) } else { Ok(answer) }
}

/// Tells whether the child is gone.
fn reap(child: libc::pid_t, flags: c_int) -> bool {
    loop {
        // SAFETY: the status is optional.
        let found = unsafe { libc::waitpid(child, ptr::null_mut(), flags | libc::__WALL) };
        if found >= 0 || io::Error::last_os_error().kind() != ErrorKind::Interrupted {
            return found != 0;
        }
    }
}

fn launcher_must_stay() -> bool {
    let mut is_subreaper: c_int = 0;
    // SAFETY: the answer is one integer.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut is_subreaper) };
    is_subreaper != 0 || std::process::id() == 1
}

/// Valgrind cannot run a launcher that stays, and would report on any other as if it were the program.
fn is_under_valgrind() -> bool {
    env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("/vgpreload_"))
}

/// All that `posix_spawn` takes. It is made ahead, since the launcher must not allocate.
struct Prepared {
    arguments: Strings,
    variables: Strings,
    actions: Box<libc::posix_spawn_file_actions_t>,
    attributes: Box<libc::posix_spawnattr_t>,
    /// The first of the host's descriptors, unless an action closes them all.
    unclosed: Option<RawFd>,
    is_users: bool,
}

struct Strings {
    _owned: Vec<CString>,
    /// It ends in null.
    pointers: Vec<*mut c_char>,
}

impl Strings {
    fn new(owned: Vec<CString>) -> Self {
        let pointers = owned.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect();
        Self { _owned: owned, pointers }
    }
}

/// An older glibc fails to start a program if it cannot reset a signal that it is given. A full set has such signals.
fn settable_signals() -> impl Iterator<Item = c_int> {
    let standard = (1..=libc::SIGSYS).filter(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(signal));
    standard.chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

impl Prepared {
    fn new(Command { arguments, variables, streams, further_descriptor, is_users }: Command) -> io::Result<Self> {
        // Before glibc 2.24, the call would otherwise fork the host, and run its fork handlers.
        const USE_VFORK: libc::c_short = libc::POSIX_SPAWN_USEVFORK;
        const FLAGS: libc::c_short =
            (libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF) as libc::c_short | USE_VFORK;
        let (newer, first_closed) = (NewerActions::get(), FURTHER + c_int::from(further_descriptor.is_some()));
        let unclosed = newer.close_from.is_none().then_some(first_closed);
        let (arguments, variables) = (Strings::new(arguments), Strings::new(variables));
        // SAFETY: both records are plain data, which the calls below initialize.
        let (actions, attributes) = unsafe { (Box::new(std::mem::zeroed()), Box::new(std::mem::zeroed())) };
        let mut command = Self { arguments, variables, actions, attributes, unclosed, is_users };
        let mut signals = MaybeUninit::uninit();
        let (actions, attributes, signals) =
            (&raw mut *command.actions, &raw mut *command.attributes, signals.as_mut_ptr());
        // SAFETY: each record is initialized before its first use.
        let codes = unsafe {
            [
                libc::posix_spawn_file_actions_init(actions),
                libc::posix_spawn_file_actions_adddup2(actions, streams[0], libc::STDIN_FILENO),
                libc::posix_spawn_file_actions_adddup2(actions, streams[1], libc::STDOUT_FILENO),
                libc::posix_spawn_file_actions_adddup2(actions, streams[2], libc::STDERR_FILENO),
                further_descriptor.map_or(0, |it| libc::posix_spawn_file_actions_adddup2(actions, it, FURTHER)),
                newer.close_from.map_or(0, |add| add(actions, first_closed)),
                newer.change_folder.filter(|_| !is_users).map_or(0, |add| add(actions, c"/".as_ptr())),
                libc::posix_spawnattr_init(attributes),
                // glibc can start a session from 2.26 on.
                if is_users && libc::posix_spawnattr_setflags(attributes, FLAGS | libc::POSIX_SPAWN_SETSID) == 0 {
                    0
                } else {
                    libc::posix_spawnattr_setflags(attributes, FLAGS | libc::POSIX_SPAWN_SETPGROUP as libc::c_short)
                },
                libc::sigemptyset(signals),
                libc::posix_spawnattr_setsigmask(attributes, signals),
                settable_signals().fold(0, |code, signal| code | libc::sigaddset(signals, signal)),
                libc::posix_spawnattr_setsigdefault(attributes, signals),
            ]
        };
        codes.into_iter().find(|&code| code != 0).map_or(Ok(command), |code| Err(io::Error::from_raw_os_error(code)))
    }

    /// Gives the id of the new child, or a negated error number.
    fn spawn(&self) -> c_int {
        let (mut id, arguments, variables) = (0, &self.arguments.pointers, &self.variables.pointers);
        let (actions, attributes) = (&*self.actions, &*self.attributes);
        let spawn = if self.is_users { libc::posix_spawnp } else { libc::posix_spawn };
        // SAFETY: the records are initialized, and the lists end in null.
        let code = unsafe { spawn(&mut id, arguments[0], actions, attributes, arguments.as_ptr(), variables.as_ptr()) };
        if code == 0 { id } else { -code }
    }

    /// For where there can be no launcher: the work matters more than that nobody sees it.
    fn spawn_as_child(&mut self) -> io::Result<Process> {
        if let Some(first) = self.unclosed {
            // SAFETY: the record is initialized.
            let close = |number| _ = unsafe { libc::posix_spawn_file_actions_addclose(&mut *self.actions, number) };
            descriptor::for_each_open(first, close);
        }
        let id = id_or_error(self.spawn())?;
        Ok(Process { group: id, child: Some(id), _launcher_stack: Vec::new() })
    }

    /// All signals must be blocked, or the launcher could run the host's handlers.
    fn launch(&mut self) -> io::Result<Process> {
        let (reader, writer) = io::pipe()?;
        let order = Order { command: self, report: writer.as_raw_fd(), stays: launcher_must_stay() };
        let mut stack = vec![0_u128; LAUNCHER_STACK_BYTES / size_of::<u128>()];
        let flags = if order.stays { libc::CLONE_VM } else { libc::CLONE_VM | libc::CLONE_VFORK };
        let mut answer: c_int = -libc::ECHILD;
        // SAFETY: the launcher borrows `order` and this thread's local storage until it has answered. Meanwhile this
        // thread makes only bare system calls, which leave that storage alone. The stack is kept until it is reaped.
        let launcher = unsafe {
            let (top, order) = (stack.as_mut_ptr_range().end, ptr::from_ref(&order).cast_mut());
            let launcher = __clone(run_launcher, top.cast(), flags, order.cast());
            libc::syscall(libc::SYS_close, writer.into_raw_fd());
            if launcher > 0 {
                libc::syscall(libc::SYS_read, reader.as_raw_fd(), &raw mut answer, size_of_val(&answer));
            }
            launcher
        };
        // Emulators such as QEMU know no such clone.
        if launcher < 0 {
            return self.spawn_as_child();
        }
        if order.stays && answer > 0 {
            return Ok(Process { group: answer, child: Some(launcher), _launcher_stack: stack });
        }
        reap(launcher, 0);
        Ok(Process { group: id_or_error(answer)?, child: None, _launcher_stack: Vec::new() })
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        // SAFETY: both records are initialized, and not used again.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut *self.actions);
            libc::posix_spawnattr_destroy(&mut *self.attributes);
        }
    }
}

#[derive(Clone, Copy)]
struct Order<'a> {
    command: &'a Prepared,
    /// Takes the result of [`Prepared::spawn`].
    report: RawFd,
    stays: bool,
}

/// Runs in the host's memory, with copies of its descriptors and signal settings.
extern "C" fn run_launcher(order: *mut c_void) -> c_int {
    // SAFETY: `launch` keeps the order until it has the answer.
    let Order { command, report, stays } = unsafe { *order.cast::<Order<'_>>() };
    // SAFETY: the signal settings are this process's own. A child cannot be waited for if the signal is ignored.
    unsafe { __sigaction(libc::SIGCHLD, &std::mem::zeroed(), ptr::null_mut()) };
    if command.unclosed.is_some() {
        // SAFETY: the descriptors are this process's own. Those that the actions copy stay open as their copies.
        let close_at_exec = |number| _ = unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        descriptor::for_each_open(FURTHER, close_at_exec);
    }
    if !command.is_users {
        // SAFETY: the working folder is this process's own.
        unsafe { libc::chdir(c"/".as_ptr()) };
    }
    let answer = command.spawn();
    // SAFETY: the descriptors are this process's own. From the answer on, it uses nothing but
    // its stack: the last call cannot fail, and so sets no `errno`.
    unsafe {
        libc::dup2(report, 0);
        if stays {
            // Linux has this call from 5.9 on.
            if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) != 0 {
                descriptor::for_each_open(1, |number| _ = libc::syscall(libc::SYS_close, number));
            }
            libc::prctl(libc::PR_SET_NAME, c"ferrocl-launch".as_ptr());
        }
        libc::syscall(libc::SYS_write, 0, &raw const answer, size_of_val(&answer));
        if stays && answer > 0 {
            libc::syscall(libc::SYS_wait4, answer, 0_usize, 0, 0_usize);
        }
    }
    0
}
