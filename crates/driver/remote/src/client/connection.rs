//! The process that leads to a host: `ssh`, or the user's own program.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read, Seek, SeekFrom};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{env, mem};

use ferrocl_os::descriptor::{Held, above_standard_streams};
use ferrocl_os::spawn::{Command, Process};
use ferrocl_os::{process, settings};

use super::HOSTS_VARIABLE;
use super::link::Transport;
use crate::wire::printable;

const SECONDS_VARIABLE: &str = "FERROCL_REMOTE_SECONDS";
const DEFAULT_SECONDS: u32 = 10;
/// An established link holds the program's data, so it gets this many times as long as a new one.
const PATIENCE: u32 = 2;
/// How long one call blocks. Silence is counted in these, so that time in which this process was stopped is not.
const TICK: Duration = Duration::from_millis(250);

/// No terminal, no prompt, and none of the listening ports that the user's configuration may forward.
const SSH: [&str; 7] = ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "--"];
/// They choose the client's devices, and would mislead a server that inherits them.
const UNINHERITED: [&str; 2] = [HOSTS_VARIABLE, "FERROCL_BACKENDS"];
/// The `ssh` of a jump host gets none of the options above.
const NO_ASKPASS: (&str, &str) = ("SSH_ASKPASS_REQUIRE", "never");

/// The room for the process's standard error. So many reads apart, it is used again from the start if it is half full.
const ERRORS_BYTES: u64 = 1 << 20;
const READS_PER_REWIND: u64 = 64;
const LAST_LINES: usize = 4;
const LINE_CHARACTERS: usize = 200;

pub struct Settings {
    program: Option<OsString>,
    time_limit: Duration,
}

impl Settings {
    pub fn read() -> Self {
        let parse = |text: &str| text.parse().ok().filter(|&seconds: &u32| seconds > 0);
        let seconds = settings::parsed(SECONDS_VARIABLE, "a positive number", parse).unwrap_or(DEFAULT_SECONDS);
        Self { program: settings::raw("FERROCL_REMOTE_COMMAND"), time_limit: Duration::from_secs(seconds.into()) }
    }

    fn arguments<'a>(&'a self, host: &'a str) -> Vec<&'a OsStr> {
        let start = self.program.as_deref().map_or_else(|| SSH.map(OsStr::new).into(), |program| vec![program]);
        [start, [host, "ferrocl", "serve"].map(OsStr::new).into()].concat()
    }
}

/// A name may end up in a shell command, such as a `ProxyCommand`, and the part after `@` among another's options.
fn check_name(host: &str) -> Result<(), String> {
    if host.split('@').any(|part| part.starts_with('-')) {
        return Err("a host's name cannot start with `-`".into());
    }
    match host.chars().find(|&it| !it.is_alphanumeric() && !"._-@:%[]/+=".contains(it)) {
        Some(odd) => Err(format!("a host's name cannot hold {odd:?}")),
        None => Ok(()),
    }
}

fn environment() -> Vec<CString> {
    let is_kept = |name: &OsString| name != NO_ASKPASS.0 && !UNINHERITED.iter().any(|it| name == it);
    let variables = env::vars_os().filter(|(name, _)| is_kept(name));
    Command::variables(variables.chain([(NO_ASKPASS.0.into(), NO_ASKPASS.1.into())]))
}

/// Sockets, unlike pipes, have time limits and can be written with no `SIGPIPE`.
fn socket_pair() -> io::Result<(Held<UnixStream>, OwnedFd)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(TICK))?;
    ours.set_write_timeout(Some(TICK))?;
    Ok((Held::new(ours.into())?, above_standard_streams(theirs.into())?))
}

/// Takes the process's standard error, and cannot grow.
fn errors_file() -> io::Result<Held<File>> {
    let file = process::memory_file(c"ferrocl-remote-errors")?;
    if process::check_file_size(ERRORS_BYTES as usize).is_ok() {
        file.set_len(ERRORS_BYTES)?;
    }
    // SAFETY: the call touches no memory.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_GROW) };
    Held::new(file.into())
}

pub struct Connection {
    requests: Held<UnixStream>,
    replies: Held<UnixStream>,
    errors: Held<File>,
    process: Process,
    started: Instant,
    time_limit: Duration,
    /// Set once the host has given its devices: how much standard error there was by then, such as a banner.
    established: OnceLock<u64>,
    /// How many reads have returned.
    reads: AtomicU64,
}

impl Connection {
    pub fn start(host: &str, settings: &Settings) -> Result<Arc<Self>, String> {
        check_name(host)?;
        let arguments = settings.arguments(host);
        let started = Self::spawn(&arguments, settings.time_limit);
        started.map(Arc::new).map_err(|error| format!("cannot run {}: {error}", arguments[0].display()))
    }

    fn spawn(arguments: &[&OsStr], time_limit: Duration) -> io::Result<Self> {
        let ((requests, input), (replies, output), errors) = (socket_pair()?, socket_pair()?, errors_file()?);
        let log = if settings::logging() { libc::STDERR_FILENO } else { errors.as_raw_fd() };
        let process = Process::start(Command {
            arguments: arguments.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>()?,
            variables: environment(),
            streams: [input.as_raw_fd(), output.as_raw_fd(), log],
            further_descriptor: None,
            is_users: true,
        })?;
        let (started, established, reads) = (Instant::now(), OnceLock::new(), AtomicU64::new(0));
        Ok(Self { requests, replies, errors, process, started, time_limit, established, reads })
    }

    pub fn mark_established(&self) {
        self.established.get_or_init(|| self.errors_written());
    }

    /// Repeats a `call` on one of the sockets until it gets somewhere, or the host has been silent for too long.
    fn patiently(
        &self,
        socket: &Held<UnixStream>,
        mut call: impl FnMut(RawFd) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (mut silence, mut reads) = (Duration::ZERO, self.reads.load(Ordering::Relaxed));
        let too_late = |text: String| Err(io::Error::new(ErrorKind::TimedOut, format!("{text} ({SECONDS_VARIABLE})")));
        loop {
            let start = Instant::now();
            if !socket.is_intact() {
                return Err(io::Error::other("the program has closed the driver's descriptor"));
            } else if self.established.get().is_none() && start - self.started >= self.time_limit {
                return too_late(format!("it has not answered in {} s", self.time_limit.as_secs()));
            } else if silence >= PATIENCE * self.time_limit {
                return too_late(format!("it has been silent for {} s", silence.as_secs()));
            }
            match call(socket.as_raw_fd()) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                outcome => return outcome,
            }
            // A write may be slow while another thread hears from the host.
            let before = mem::replace(&mut reads, self.reads.load(Ordering::Relaxed));
            silence = if reads == before { silence + start.elapsed().min(TICK) } else { Duration::ZERO };
        }
    }

    /// The process shares the file's position.
    fn errors_written(&self) -> u64 {
        (&*self.errors).stream_position().unwrap_or(0)
    }

    /// The last lines of standard error, as one.
    fn last_words(&self) -> String {
        let start = self.established.get().copied().unwrap_or(0);
        let mut bytes = vec![0; self.errors_written().min(ERRORS_BYTES).saturating_sub(start) as usize];
        if !self.errors.is_intact() || self.errors.read_exact_at(&mut bytes, start).is_err() {
            return String::new();
        }
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().map(|line| printable(line, LINE_CHARACTERS));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(LAST_LINES)..].join(" ")
    }
}

impl Transport for Connection {
    fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.patiently(&self.replies, |_| (&*self.replies).read(bytes))?;
        if self.reads.fetch_add(1, Ordering::Relaxed).is_multiple_of(READS_PER_REWIND)
            && let Some(&start) = self.established.get()
            && self.errors.is_intact()
            && self.errors_written() > ERRORS_BYTES / 2
        {
            // `ssh` would stall in the end if it could not pass on what a talkative server says.
            (&*self.errors).seek(SeekFrom::Start(start))?;
        }
        Ok(count)
    }

    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        // SAFETY: zeros are a valid header, with no address and no control data.
        let mut header: libc::msghdr = unsafe { mem::zeroed() };
        (header.msg_iov, header.msg_iovlen) = (parts.as_ptr().cast_mut().cast(), parts.len());
        self.patiently(&self.requests, |socket| {
            // SAFETY: an `IoSlice` is laid out as an `iovec`, and the call only reads them.
            let count = unsafe { libc::sendmsg(socket, &header, libc::MSG_NOSIGNAL) };
            usize::try_from(count).map_err(|_| io::Error::last_os_error())
        })
    }

    fn is_cut(&self) -> bool {
        let mut watch = libc::pollfd { fd: self.replies.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: `watch` is one valid entry.
        !self.replies.is_intact() || unsafe { libc::poll(&mut watch, 1, 0) > 0 }
    }

    fn hang_up(&self, error: &io::Error) -> String {
        // As long as the process holds its socket open, the id is still its own.
        if !self.is_cut() {
            self.process.kill();
        }
        for socket in [&self.requests, &self.replies].into_iter().filter(|socket| socket.is_intact()) {
            // It fails only if the other end has done the same.
            _ = socket.shutdown(Shutdown::Both);
        }
        let has_ended =
            matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        match (self.last_words(), has_ended) {
            (words, true) if !words.is_empty() && self.established.get().is_none() => words,
            (words, _) => {
                let cause = if has_ended { "the link has closed".into() } else { error.to_string() };
                if words.is_empty() { cause } else { format!("{cause}: {words}") }
            }
        }
    }
}

#[test]
fn a_name_is_never_an_option_or_a_command() {
    for name in ["gpu1", "me@lab.example", "me@corp@lab", "fe80::1%eth0", "ssh://me@[::1]:22", "a-b", "gres=gpu:1"] {
        assert_eq!(check_name(name), Ok(()));
    }
    for name in ["-oProxyCommand=x", "me@-x", "a b", "a;b", "$(x)", "`x`", "a\nb", "a'b", "\u{fffd}"] {
        assert!(check_name(name).is_err(), "{name}");
    }
}
