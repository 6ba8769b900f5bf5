//! A compiler in a process of its own, since it may crash without one of its passes.

use std::borrow::Cow;
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use ferrocl_abi::message::{Message, Request, Response};
use ferrocl_abi::wire::{self, Greeting};
use tempfile::TempDir;

pub struct Compiler {
    socket: UnixStream,
    child: Child,
    dumps: TempDir,
}

impl Compiler {
    pub fn start(skipped: Option<&str>) -> Self {
        let ((mut socket, theirs), dumps) = (UnixStream::pair().unwrap(), tempfile::tempdir().unwrap());
        let child = Command::new(env!("CARGO_BIN_EXE_ferrocl-compiler"))
            .env("FERROCL_DUMP", dumps.path())
            .env("FERROCL_SKIP", skipped.unwrap_or_default())
            .env("RUST_BACKTRACE", "0")
            .stdin(OwnedFd::from(theirs))
            .stderr(if skipped.is_some() { Stdio::null() } else { Stdio::inherit() })
            .spawn()
            .unwrap();
        wire::receive::<Greeting>(&mut socket).unwrap();
        Self { socket, child, dumps }
    }

    pub fn ask(&mut self, request: &Request) -> Result<Response, String> {
        wire::send(&mut self.socket, &Message::Request(Cow::Borrowed(request))).unwrap();
        match wire::receive(&mut self.socket) {
            Ok(Response::Failed(failure)) => Err(failure.log),
            Ok(response) => Ok(response),
            Err(_) => Err("the compiler crashed".into()),
        }
    }

    /// The dumps whose names end in `suffix`, in the order in which they were written.
    pub fn dumps(&self, suffix: &str) -> Vec<String> {
        let names = fs::read_dir(&self.dumps).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(suffix)).collect();
        names.sort_by_key(|name| (name.len(), name.clone()));
        names.iter().map(|name| fs::read_to_string(self.dumps.path().join(name)).unwrap()).collect()
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        self.child.wait().unwrap();
    }
}
