//! Runs the user's program, passing on signals and its exit status.

use std::ffi::{OsString, c_int, c_void};
use std::fs::File;
use std::io::{self, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{fmt, iter, mem, ptr};

use anyhow::{Context, Result};
use ferrocl_abi::wire;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

const FORWARDED: [c_int; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the child had an id.
static EARLY: AtomicI32 = AtomicI32::new(0);

#[derive(Debug)]
pub struct NotStarted {
    program: OsString,
    cause: io::Error,
}

impl NotStarted {
    pub fn new(command: &Command, cause: io::Error) -> Self {
        Self { program: command.get_program().into(), cause }
    }

    /// As from a shell.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot run {}: {}", self.program.display(), self.cause)
    }
}

impl std::error::Error for NotStarted {}

/// `words` is not empty.
pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

extern "C" fn forward(signal: c_int, details: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system passes valid details, and a handler may call `kill`.
    unsafe {
        match CHILD.load(SeqCst) {
            0 => EARLY.store(signal, SeqCst),
            // The terminal has told the child too.
            _ if (*details).si_code == libc::SI_KERNEL && signal != libc::SIGHUP => {}
            child => _ = libc::kill(child, signal),
        }
    }
}

fn set_handlers(handler: libc::sighandler_t) {
    for signal in FORWARDED {
        // SAFETY: zero is a valid `sigaction`, and the handler is the default or `forward`.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            // What `nohup` or a shell has turned off stays off in the child.
            if action.sa_sigaction != libc::SIG_IGN {
                (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_RESTART);
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

fn wait_for(command: &mut Command) -> Result<ExitStatus> {
    set_handlers(forward as *const () as libc::sighandler_t);
    let mut child = command.spawn().map_err(|cause| NotStarted::new(command, cause))?;
    CHILD.store(child.id() as i32, SeqCst);
    // SAFETY: this is our own child, and signal zero does nothing.
    unsafe { libc::kill(child.id() as i32, EARLY.load(SeqCst)) };
    let status = child.wait();
    set_handlers(libc::SIG_DFL);
    Ok(status?)
}

/// A file that the processes of a program append records to.
pub struct Records(NamedTempFile);

impl Records {
    /// The program finds it in `variable`.
    pub fn new(command: &mut Command, variable: &str) -> Result<Self> {
        let file = NamedTempFile::with_prefix("ferrocl-").context("cannot make a temporary file")?;
        command.env(variable, std::path::absolute(file.path())?);
        Ok(Self(file))
    }

    /// A torn last record is left out.
    pub fn read<T: DeserializeOwned>(self) -> impl Iterator<Item = T> + use<T> {
        let mut records: BufReader<File> = BufReader::new(self.0.into_file());
        iter::from_fn(move || wire::receive(&mut records).ok())
    }
}

/// Runs a program, and gives its [`Records`].
pub fn record<T: DeserializeOwned>(
    mut command: Command,
    variable: &str,
) -> Result<(ExitStatus, impl Iterator<Item = T> + use<T>)> {
    let records = Records::new(&mut command, variable)?;
    Ok((wait_for(&mut command)?, records.read()))
}

/// The binaries in PyOpenCL's cache have no source.
pub fn build_from_source(command: &mut Command) {
    command.env("PYOPENCL_NO_CACHE", "1");
}

/// What a report calls a program.
pub fn title(words: &[OsString]) -> String {
    words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Puts `first` before the paths that a variable already lists.
pub fn prepend(command: &mut Command, variable: &str, first: &Path) -> Result<()> {
    let others = std::env::var_os(variable).unwrap_or_default();
    let others = std::env::split_paths(&others).filter(|path| !path.as_os_str().is_empty() && path != first);
    let list = std::env::join_paths(iter::once(first.into()).chain(others));
    command.env(variable, list.with_context(|| format!("{variable} cannot hold {}", first.display()))?);
    Ok(())
}

/// Ends as the child did.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: the process only ends, with no core file that could replace the child's.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
