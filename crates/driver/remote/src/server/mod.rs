//! The server: one process for one client, which ends with its link.
//!
//! | Module | Job |
//! | --- | --- |
//! | `threads` | Who reads, and who runs the tasks |
//! | `session` | Reads each request, checks it, and turns it into an object, a step of a lane or a task |
//! | `shared` | What the tasks share: their queue, the fences that have not been reached, and the garbage |
//! | `objects`, `program`, `launch` | What the client has named, as the device has it |
//! | `lane`, `upload`, `engine` | A lane's steps in their order; the pieces of a write; the device's stream |
//! | `printed` | What kernels print |

mod engine;
mod lane;
mod launch;
mod objects;
pub mod printed;
mod program;
pub mod session;
pub mod shared;
mod threads;
mod upload;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::Arc;

use ferrocl_device::Device;
use printed::Printed;

use crate::wire::{BATCH_BYTES, CLIENT, Inbox, Outbox, SERVER};

/// Offers devices to the client on the standard streams, until it leaves. Kernels may be running when this returns, so
/// the caller must end the process without waiting for them.
pub fn serve(discover: impl FnOnce() -> Vec<Arc<dyn Device>>) -> io::Result<()> {
    let has_left = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
    };
    serve_until_error(discover).or_else(|error| if has_left(&error) { Ok(()) } else { Err(error) })
}

fn serve_until_error(discover: impl FnOnce() -> Vec<Arc<dyn Device>>) -> io::Result<()> {
    let (input, output) = (take_stream(io::stdin())?, take_stream(io::stdout())?);
    // Other vendors' drivers print as they load, and may read.
    redirect(libc::STDIN_FILENO, &File::open("/dev/null")?)?;
    redirect(libc::STDOUT_FILENO, &io::stderr())?;

    let descriptor = input.as_raw_fd();
    let (mut inbox, outbox) = (Inbox::new(input), Outbox::new(output, SERVER, BATCH_BYTES));
    outbox.flush();
    inbox.receive_greeting(CLIENT)?;
    let devices = discover();

    let (printed, writer) = Printed::new()?;
    ferrocl_printf::flush();
    redirect(libc::STDOUT_FILENO, &writer)?;
    Err(threads::run(devices, (inbox, descriptor), outbox, Arc::new(printed)))
}

/// A copy of a standard stream that no child process inherits, and whose calls wait.
fn take_stream(stream: impl AsFd) -> io::Result<File> {
    const PIPE_BYTES: libc::c_int = 1 << 20;
    let copy = stream.as_fd().try_clone_to_owned()?;
    // SAFETY: the calls touch no memory. The last fails unless this is a pipe, where it makes transfers faster.
    unsafe {
        libc::fcntl(copy.as_raw_fd(), libc::F_SETFL, libc::fcntl(copy.as_raw_fd(), libc::F_GETFL) & !libc::O_NONBLOCK);
        libc::fcntl(copy.as_raw_fd(), libc::F_SETPIPE_SZ, PIPE_BYTES);
    }
    Ok(copy.into())
}

fn redirect(stream: RawFd, to: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the standard stream stays open, and no object owns it.
    checked(unsafe { libc::dup2(to.as_raw_fd(), stream) }).map(drop)
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
