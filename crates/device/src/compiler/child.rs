//! One compiler process.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{env, ptr};

use ferrocl_abi::message::{Request, Response};
use ferrocl_abi::wire::{self, Greeting, PROTOCOL};

use super::descriptor::{Held, above_standard_streams};
use crate::process::memory_file;
use crate::settings;

const DEFAULT_SECONDS: u64 = 600;
const LAST_WORDS_BYTES: u64 = 16 << 10;
const INHERITED_VARIABLES: [&str; 4] = ["LD_LIBRARY_PATH", "RUST_BACKTRACE", "TMPDIR", "TZ"];

pub struct Child {
    id: libc::pid_t,
    socket: Held<UnixStream>,
    /// Its standard error.
    last_words: Held<File>,
    seconds: u64,
    greeting: Option<Greeting>,
}

/// Why a compiler is gone without an answer.
pub struct Loss {
    pub cause: String,
    /// Whether it may have ended for a reason that has nothing to do with the request.
    pub worth_retrying: bool,
}

impl Child {
    pub fn start(path: &Path) -> io::Result<Self> {
        let parse = |text: &str| text.parse().ok().filter(|&seconds| seconds > 0);
        let seconds =
            settings::parsed("FERROCL_COMPILE_SECONDS", "a positive number", parse).unwrap_or(DEFAULT_SECONDS);
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(Duration::from_secs(seconds)))?;
        ours.set_write_timeout(Some(Duration::from_secs(seconds)))?;
        let (socket, theirs) = (Held::new(ours.into())?, above_standard_streams(theirs.into())?);
        let last_words = Held::<File>::new(memory_file(c"ferrocl-compiler-errors")?.into())?;
        let errors = if settings::logging() { libc::STDERR_FILENO } else { last_words.as_raw_fd() };
        let id = spawn(path, theirs.as_raw_fd(), errors)?;
        Ok(Self { id, socket, last_words, seconds, greeting: None })
    }

    /// Gives the compiler back if it still waits for a request.
    pub fn if_alive(self) -> Option<Self> {
        if self.socket.is_intact() && self.last_words.is_intact() && !self.has_hung_up() {
            return Some(self);
        }
        self.reap(libc::WNOHANG);
        None
    }

    pub fn ask(mut self, request: &Request) -> Result<(Self, Response, Greeting), Loss> {
        let used = self.greeting.is_some();
        match self.exchange(request) {
            Ok((response, greeting)) => Ok((self, response, greeting)),
            Err(error) => Err(self.bury(&error, used)),
        }
    }

    fn exchange(&mut self, request: &Request) -> io::Result<(Response, Greeting)> {
        let mut socket = &*self.socket;
        let greeting = self.greeting.take().map_or_else(|| wire::receive::<Greeting>(&mut socket), Ok)?;
        if greeting.protocol != PROTOCOL {
            let advice = "it belongs to another release of Ferrocl; after an upgrade, restart the program";
            return Err(io::Error::other(advice));
        }
        self.last_words.set_len(0)?;
        (&*self.last_words).rewind()?;
        wire::send(&mut socket, request)?;
        self.greeting = Some(greeting.clone());
        Ok((wire::receive(&mut socket)?, greeting))
    }

    /// Ends the process, and tells how it ended.
    pub fn dismiss(&self) -> Option<ExitStatus> {
        if !self.has_hung_up() {
            // SAFETY: the compiler holds its socket open, so it is running and the id is still its own.
            unsafe { libc::kill(self.id, libc::SIGKILL) };
        }
        self.reap(0)
    }

    fn bury(self, error: &io::Error, used: bool) -> Loss {
        let ended =
            matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        let status = self.dismiss();
        let cause = match (error.kind(), status) {
            (ErrorKind::WouldBlock, _) => {
                format!("the compiler went past the time limit of {} seconds (FERROCL_COMPILE_SECONDS)", self.seconds)
            }
            (_, Some(status)) if ended => format!("the compiler stopped unexpectedly ({status})"),
            (_, None) if ended => "the compiler stopped unexpectedly".into(),
            _ => format!("cannot use the compiler: {error}"),
        };
        let mut words = Vec::new();
        let mut file = &*self.last_words;
        // The cause is reported even if the compiler's own account cannot be read.
        let _ = file.rewind().and_then(|()| file.take(LAST_WORDS_BYTES).read_to_end(&mut words));
        let cause = format!("{cause}\n{}", String::from_utf8_lossy(&words)).trim_end().into();
        Loss { cause, worth_retrying: ended && used }
    }

    fn has_hung_up(&self) -> bool {
        let mut watch = libc::pollfd { fd: self.socket.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: `watch` is one valid entry.
        unsafe { libc::poll(&mut watch, 1, 0) > 0 }
    }

    /// There is no status if the host ignores `SIGCHLD` or has collected it.
    fn reap(&self, flags: i32) -> Option<ExitStatus> {
        let mut status = 0;
        loop {
            // SAFETY: `status` is a valid place for the result.
            let found = unsafe { libc::waitpid(self.id, &mut status, flags) };
            if found >= 0 || io::Error::last_os_error().kind() != ErrorKind::Interrupted {
                return (found == self.id).then(|| ExitStatus::from_raw(status));
            }
        }
    }
}

fn environment() -> Vec<CString> {
    let wanted = |name: &str| name.starts_with("FERROCL_") || INHERITED_VARIABLES.contains(&name);
    let variables = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(wanted));
    variables
        .filter_map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok())
        .collect()
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

/// Starts the compiler with none of the host's descriptors, signal settings or working folder, and in a process group
/// of its own, so that Ctrl-C at an interactive prompt does not fail a build.
fn spawn(path: &Path, socket: RawFd, errors: RawFd) -> io::Result<libc::pid_t> {
    const FLAGS: i32 = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
    let (command, environment) = ([CString::new(path.as_os_str().as_bytes())?], environment());
    let (arguments, variables) = (pointers(&command), pointers(&environment));
    let (mut actions, mut attributes, mut signals) =
        (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, signals) = (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
    let mut id = 0;
    // SAFETY: each record is initialized before its first use and destroyed after its last, and the lists end in null.
    let code = unsafe {
        let steps = [
            libc::posix_spawn_file_actions_init(actions),
            libc::posix_spawn_file_actions_adddup2(actions, socket, libc::STDIN_FILENO),
            libc::posix_spawn_file_actions_adddup2(actions, errors, libc::STDOUT_FILENO),
            libc::posix_spawn_file_actions_adddup2(actions, errors, libc::STDERR_FILENO),
            libc::posix_spawn_file_actions_addclosefrom_np(actions, libc::STDERR_FILENO + 1),
            libc::posix_spawn_file_actions_addchdir_np(actions, c"/".as_ptr()),
            libc::posix_spawnattr_init(attributes),
            libc::posix_spawnattr_setflags(attributes, FLAGS as libc::c_short),
            libc::sigemptyset(signals),
            libc::posix_spawnattr_setsigmask(attributes, signals),
            libc::sigfillset(signals),
            libc::posix_spawnattr_setsigdefault(attributes, signals),
        ];
        let code = steps.into_iter().find(|&code| code != 0).unwrap_or_else(|| {
            libc::posix_spawn(&mut id, arguments[0], actions, attributes, arguments.as_ptr(), variables.as_ptr())
        });
        libc::posix_spawn_file_actions_destroy(actions);
        libc::posix_spawnattr_destroy(attributes);
        code
    };
    if code == 0 { Ok(id) } else { Err(io::Error::from_raw_os_error(code)) }
}
