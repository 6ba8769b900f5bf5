//! Runs kernels in a child process, which has its own settings and may crash or hang without harm.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::wire;

use crate::launch::{Job, Outcome};
use crate::tree::Kernel;
use crate::variant::{Device, ON_VULKAN, Variant};

/// Two threads let groups race, and leave the other cores to other workers. With no cache, every version is logged.
const SETTINGS: [(&str, &str); 4] =
    [("FERROCL_VERIFY", "1"), ("FERROCL_LOG", "1"), ("FERROCL_THREADS", "2"), ("FERROCL_CACHE_MIB", "0")];

/// In the driver's log, this marks the line that follows each version.
const OPTIMIZATIONS: &str = "optimizations:";

/// What all workers of a campaign share.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The `kernelgen` executable.
    pub executable: PathBuf,
    /// The staged driver, unless it is the one that tests use.
    pub stage: Option<PathBuf>,
    /// For building and running one kernel.
    pub timeout: Duration,
}

impl Setup {
    fn command(&self, action: &str) -> Command {
        let mut command = Command::new(&self.executable);
        command.arg(action).env_remove("FERROCL_WIDTH");
        if let Some(stage) = &self.stage {
            command.env("FERROCL_TEST_STAGE", stage).env_remove("FERROCL_TEST_DRIVER");
        }
        command
    }

    /// Asks the GPU that Vulkan drives what it has.
    pub fn vulkan_device(&self) -> io::Result<Device> {
        let output = self.command("describe").envs(ON_VULKAN).output()?;
        let cause = || format!("no GPU with Vulkan runs a kernel: {}", String::from_utf8_lossy(&output.stderr).trim());
        wire::receive(&mut &output.stdout[..]).map_err(|_| io::Error::other(cause()))
    }
}

struct Process {
    child: Child,
    socket: UnixStream,
    /// What it writes to standard error.
    log: File,
}

pub struct Worker {
    command: Command,
    timeout: Duration,
    running: Option<Process>,
    log: String,
}

impl Worker {
    pub fn new(setup: &Setup, variant: &Variant) -> Self {
        let mut command = setup.command("worker");
        command.envs(SETTINGS).envs(variant.settings());
        Self { command, timeout: setup.timeout, running: None, log: String::new() }
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn run(&mut self, kernel: &Kernel) -> Outcome {
        let answer = self.ask(&Job::new(kernel));
        let mut log = Vec::new();
        if let Some(process) = &mut self.running {
            process.log.read_to_end(&mut log).map_err(|error| format!("cannot read the worker's log: {error}"))?;
        }
        self.log = String::from_utf8_lossy(&log).into();
        // A GPU refuses all further work after a fault, so any failure ends the process.
        let status = if matches!(answer, Ok(Ok(_))) { None } else { self.stop() };
        let outcome = answer.unwrap_or_else(|error| match (error.kind(), status) {
            (io::ErrorKind::WouldBlock, _) => {
                let missing = if self.log.contains(OPTIMIZATIONS) { "result" } else { "code" };
                Err(format!("no {missing} after {} s", self.timeout.as_secs()))
            }
            (_, Some(status)) => Err(format!("the process ended with {status}")),
            (_, None) => Err(format!("cannot start a worker: {error}")),
        });
        outcome.map_err(|problem| format!("{problem}\n{}", self.log))
    }

    /// Those of the version that the last kernel waited for, and so ran. A GPU makes the coarsened version second.
    pub fn optimizations(&self) -> Vec<Optimization> {
        let versions = || self.log.lines().filter_map(|line| Some(line.split_once(OPTIMIZATIONS)?.1));
        let coarsened = versions().find(|names| names.contains(Optimization::ThreadCoarsening.name()));
        let names = coarsened.or_else(|| versions().next()).unwrap_or_default();
        let is_listed = |optimization: &Optimization| names.split_whitespace().any(|name| name == optimization.name());
        Optimization::ALL.iter().copied().filter(is_listed).collect()
    }

    fn ask(&mut self, job: &Job) -> io::Result<Outcome> {
        let process = match &mut self.running {
            Some(running) => running,
            absent => {
                let ((socket, theirs), file) = (UnixStream::pair()?, tempfile::NamedTempFile::new()?);
                socket.set_read_timeout(Some(self.timeout))?;
                let log = file.reopen()?;
                let child = self.command.stdin(OwnedFd::from(theirs)).stderr(file.into_file()).spawn();
                // The command must let go of its end, or a crash would not close the socket.
                self.command.stdin(Stdio::null());
                absent.insert(Process { child: child?, socket, log })
            }
        };
        wire::send(&mut process.socket, job)?;
        wire::receive(&mut process.socket)
    }

    fn stop(&mut self) -> Option<ExitStatus> {
        let mut child = self.running.take()?.child;
        child.kill().and_then(|()| child.wait()).ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
