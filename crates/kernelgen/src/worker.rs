//! Runs kernels in a child process, which has its own settings and may crash or hang without harm.

use std::error::Error;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ferrocl::{Argument, Buffer, Bytes, Local, ProgramBuilder, Queue, WorkSize};
use ferrocl_abi::wire;
use serde::{Deserialize, Serialize};

use crate::tree::{Kernel, Object, Range, Storage};
use crate::variant::Variant;

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
struct Job {
    source: String,
    range: Range,
    arguments: Vec<Input>,
}

#[derive(Serialize, Deserialize)]
enum Input {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    Local(usize),
}

/// The bytes of each buffer, or what went wrong.
pub type Outcome = Result<Vec<Vec<u8>>, String>;

fn input(object: &Object) -> Input {
    let ty = object.plain_type();
    let components = object.data.iter().flat_map(|value| &value[..ty.lanes.next_power_of_two()]);
    let bytes = components.flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.component_bytes())).collect();
    match object.storage {
        Storage::Argument => Input::Value(bytes),
        Storage::LocalArgument => Input::Local(object.length.unwrap_or(1) * ty.bytes()),
        _ => Input::Buffer(bytes),
    }
}

pub struct Worker {
    command: Command,
    running: Option<(Child, UnixStream)>,
}

impl Worker {
    /// `executable` is `kernelgen`.
    pub fn new(executable: &Path, variant: &Variant, cache: &Path) -> Self {
        let mut command = Command::new(executable);
        command.arg("worker").env_remove("FERROCL_WIDTH").envs(variant.settings()).env("FERROCL_CACHE_DIR", cache);
        Self { command, running: None }
    }

    pub fn with_variable(mut self, name: &str, value: &Path) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn run(&mut self, kernel: &Kernel) -> Outcome {
        let arguments = kernel.objects.iter().filter(|object| object.is_kernel_parameter()).map(input).collect();
        let job = Job { source: kernel.to_string(), range: kernel.range, arguments };
        self.ask(&job).unwrap_or_else(|error| match (error.kind(), self.stop()) {
            (io::ErrorKind::WouldBlock, _) => Err(format!("no result after {} s", PATIENCE.as_secs())),
            (_, Some(status)) => Err(format!("the process ended with {status}")),
            (_, None) => Err(format!("cannot start a worker: {error}")),
        })
    }

    fn ask(&mut self, job: &Job) -> io::Result<Outcome> {
        let (_, socket) = match &mut self.running {
            Some(running) => running,
            absent => {
                let (ours, theirs) = UnixStream::pair()?;
                ours.set_read_timeout(Some(PATIENCE))?;
                let child = self.command.stdin(OwnedFd::from(theirs)).spawn();
                // The command must let go of its end, or a crash would not close the socket.
                self.command.stdin(Stdio::null());
                absent.insert((child?, ours))
            }
        };
        wire::send(socket, job)?;
        wire::receive(socket)
    }

    fn stop(&mut self) -> Option<std::process::ExitStatus> {
        let (mut child, _) = self.running.take()?;
        child.kill().and_then(|()| child.wait()).ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The child's side: answers jobs on standard input until that closes.
pub fn serve() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let queue = ferrocl_testkit::queue();
    while let Ok(job) = wire::receive(&mut socket) {
        wire::send(&mut socket, &launch(&queue, &job).map_err(|error| error.to_string()))?;
    }
    Ok(())
}

fn launch(queue: &Queue, job: &Job) -> Result<Vec<Vec<u8>>, Box<dyn Error>> {
    let program = ProgramBuilder::source(&job.source).option("-cl-std=CL3.0 -w").build(queue.context())?;
    let buffer_of = |input: &Input| match input {
        Input::Buffer(bytes) => Buffer::from_slice(queue, bytes).map(Some),
        _ => Ok(None),
    };
    let buffers = job.arguments.iter().map(buffer_of).collect::<Result<Vec<_>, _>>()?;
    let arguments = job.arguments.iter().zip(&buffers).map(|pair| -> Box<dyn Argument> {
        match pair {
            (_, Some(buffer)) => Box::new(buffer.untyped()),
            (Input::Local(bytes), _) => Box::new(Local::<u8>::new(*bytes)),
            (Input::Value(bytes) | Input::Buffer(bytes), _) => Box::new(Bytes(bytes)),
        }
    });
    let arguments: Vec<_> = arguments.collect();
    let Range { dimensions, offset, global, local } = job.range;
    let size = WorkSize::new(&global[..dimensions]).with_local(&local[..dimensions]).with_offset(&offset[..dimensions]);
    // SAFETY: the evaluation on the host has found the kernel free of races and stray accesses.
    unsafe { program.kernel("test")?.launch(queue, size, &arguments.iter().map(Box::as_ref).collect::<Vec<_>>()) }?;
    Ok(buffers.iter().flatten().map(|buffer| buffer.to_vec(queue)).collect::<Result<_, _>>()?)
}
