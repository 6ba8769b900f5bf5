//! The server's standard output is a pipe, since that is where the kernels of all drivers print. It goes to the client.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Mutex;

use ferrocl_os::process::lock;

use crate::protocol::{PIECE_BYTES, Reply};
use crate::wire::Outbox;

pub struct Printed(Mutex<PipeReader>);

impl Printed {
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        io::pipe().map(|(reader, writer)| (Self(Mutex::new(reader)), writer))
    }

    pub fn descriptor(&self) -> RawFd {
        lock(&self.0).as_raw_fd()
    }

    /// Puts all that is in the pipe into the outbox, ahead of whatever the caller sends next.
    pub fn forward(&self, outbox: &Outbox) {
        let mut pipe = lock(&self.0);
        let mut length: libc::c_int = 0;
        // SAFETY: the answer is one integer.
        unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut length) };
        let mut text = vec![0; length as usize];
        if pipe.read_exact(&mut text).is_ok() {
            text.chunks(PIECE_BYTES as usize).for_each(|piece| outbox.push(&Reply::Printed, piece));
        }
    }
}
