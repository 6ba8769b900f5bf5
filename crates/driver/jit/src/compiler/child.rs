//! One compiler process.

use std::borrow::Cow;
use std::env;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use ferrocl_abi::message::{Message, PROGRAM_SLOTS, Response};
use ferrocl_abi::program::Program;
use ferrocl_abi::wire::{self, Greeting, PROTOCOL};

use super::cache::Key;
use super::{Module, Question};
use ferrocl_os::descriptor::{Held, above_standard_streams};
use ferrocl_os::process::{PerProcess, limit_on, memory_file};
use ferrocl_os::settings;
use ferrocl_os::spawn::{self, Command, Process};

const INHERITED_VARIABLES: [&str; 4] = ["LD_LIBRARY_PATH", "RUST_BACKTRACE", "TMPDIR", "TZ"];
const _: () = assert!(ferrocl_abi::ledger::DESCRIPTOR == spawn::FURTHER);

const DEFAULT_SECONDS: u64 = 600;
const LAST_WORDS_BYTES: u64 = 16 << 10;
/// How long a compiler that was killed gets to give its memory back.
const DYING_MILLISECONDS: i32 = 1000;

pub struct Child {
    process: Process,
    socket: Held<UnixStream>,
    /// Its standard error.
    last_words: Held<File>,
    seconds: u64,
    greeting: Option<Greeting>,
    programs: ProgramSlots,
}

/// The programs that a compiler keeps: the hash of each and its slot, the one that was used last at the end.
#[derive(Default)]
struct ProgramSlots(Vec<(Key, usize)>);

impl ProgramSlots {
    /// The message must be sent, since this notes what it leaves in the compiler.
    fn message_for<'a>(&mut self, question: Question<'a>) -> Message<'a> {
        match question {
            Question::Request(request) => Message::Request(Cow::Borrowed(request)),
            Question::Code(module, wanted) => {
                let (slot, program) = self.place(module);
                Message::Generate { slot, program, wanted: Cow::Borrowed(wanted) }
            }
            Question::Work(module, launch) => {
                let (slot, program) = self.place(module);
                Message::Estimate { slot, program, launch: Cow::Borrowed(launch) }
            }
        }
    }

    /// The module's slot, and its program if that has to be sent.
    fn place<'a>(&mut self, module: &'a Module) -> (usize, Option<Cow<'a, Program>>) {
        let (slot, is_there) = self.claim(module.hash());
        (slot, if is_there { None } else { Some(Cow::Borrowed(&*module.program)) })
    }

    /// The program's slot, and whether it is there already.
    fn claim(&mut self, hash: Key) -> (usize, bool) {
        let known = self.0.iter().position(|&(kept, _)| kept == hash);
        let slot = match known {
            Some(index) => self.0.remove(index).1,
            None if self.0.len() == PROGRAM_SLOTS => self.0.remove(0).1,
            None => self.0.len(),
        };
        self.0.push((hash, slot));
        (slot, known.is_some())
    }
}

/// Why a compiler is gone without an answer.
pub struct Loss {
    pub cause: String,
    /// Whether it may have ended for a reason that has nothing to do with the request.
    pub worth_retrying: bool,
}

/// The seconds that one answer may take.
pub fn time_limit() -> u64 {
    static SECONDS: PerProcess<u64> = PerProcess::new();
    let parse = |text: &str| text.parse().ok().filter(|&seconds| seconds > 0);
    let read = || settings::parsed("FERROCL_COMPILE_SECONDS", "a positive number", parse).unwrap_or(DEFAULT_SECONDS);
    *SECONDS.get_or_init(read)
}

impl Child {
    pub fn start(path: &Path) -> io::Result<Self> {
        let seconds = time_limit();
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(Duration::from_secs(seconds)))?;
        ours.set_write_timeout(Some(Duration::from_secs(seconds)))?;
        let (socket, theirs) = (Held::new(ours.into())?, above_standard_streams(theirs.into())?);
        let last_words = Held::<File>::new(memory_file(c"ferrocl-compiler-errors")?.into())?;
        let errors = if settings::logging() { libc::STDERR_FILENO } else { last_words.as_raw_fd() };
        let is_wanted = |name: &str| name.starts_with("FERROCL_") || INHERITED_VARIABLES.contains(&name);
        let process = Process::start(Command {
            arguments: vec![CString::new(path.as_os_str().as_bytes())?],
            variables: Command::variables(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_wanted))),
            streams: [theirs.as_raw_fd(), errors, errors],
            further_descriptor: super::ledger::descriptor(),
            is_users: false,
        })?;
        Ok(Self { process, socket, last_words, seconds, greeting: None, programs: ProgramSlots::default() })
    }

    /// Gives the compiler back if it still waits for a request.
    pub fn if_alive(self) -> Option<Self> {
        (self.socket.is_intact() && self.last_words.is_intact() && !self.hangs_up_within(0)).then_some(self)
    }

    pub fn ask(mut self, question: Question<'_>) -> Result<(Self, Response, Greeting), Loss> {
        let used = self.greeting.is_some();
        match self.exchange(question) {
            Ok((response, greeting)) => Ok((self, response, greeting)),
            Err(error) => Err(self.bury(&error, used)),
        }
    }

    fn exchange(&mut self, question: Question<'_>) -> io::Result<(Response, Greeting)> {
        let mut socket = &*self.socket;
        let greeting = self.greeting.take().map_or_else(|| wire::receive::<Greeting>(&mut socket), Ok)?;
        if greeting.protocol != PROTOCOL {
            let advice = "it belongs to another release of Ferrocl; after an upgrade, restart the program";
            return Err(io::Error::other(advice));
        }
        self.last_words.set_len(0)?;
        (&*self.last_words).rewind()?;
        wire::send(&mut socket, &self.programs.message_for(question))?;
        self.greeting = Some(greeting.clone());
        Ok((wire::receive(&mut socket)?, greeting))
    }

    /// Ends the process.
    pub fn dismiss(&self) {
        // As long as the compiler holds its socket open, the id is still its own.
        if !self.hangs_up_within(0) {
            self.process.kill();
            self.hangs_up_within(DYING_MILLISECONDS);
        }
    }

    fn bury(self, error: &io::Error, used: bool) -> Loss {
        let ended =
            matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        self.dismiss();
        let cause = match error.kind() {
            ErrorKind::WouldBlock => {
                format!("the compiler went past the time limit of {} seconds (FERROCL_COMPILE_SECONDS)", self.seconds)
            }
            _ if ended => format!("the compiler stopped unexpectedly{}", memory_limits()),
            _ => format!("cannot use the compiler: {error}"),
        };
        let mut words = Vec::new();
        let mut file = &*self.last_words;
        // The cause is reported even if the compiler's own account cannot be read.
        let _ = file.rewind().and_then(|()| file.take(LAST_WORDS_BYTES).read_to_end(&mut words));
        let cause = format!("{cause}\n{}", String::from_utf8_lossy(&words)).trim_end().into();
        Loss { cause, worth_retrying: ended && used }
    }

    fn hangs_up_within(&self, milliseconds: i32) -> bool {
        let mut watch = libc::pollfd { fd: self.socket.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: `watch` is one valid entry.
        unsafe { libc::poll(&mut watch, 1, milliseconds) > 0 }
    }
}

/// Notes on the limits that a compiler inherits. One that runs into them may die before it can say so.
pub fn memory_limits() -> String {
    let limits = [
        (libc::RLIMIT_AS, "address space (`ulimit -v`, RLIMIT_AS)"),
        (libc::RLIMIT_DATA, "data (`ulimit -d`, RLIMIT_DATA)"),
    ];
    let note = |(resource, name)| {
        let mebibytes = limit_on(resource)? >> 20;
        Some(format!("\nnote: the limit on {name} is {mebibytes} MiB; a compiler needs over 600 MiB to start"))
    };
    limits.into_iter().filter_map(note).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_sent_again_only_after_others_have_displaced_it() {
        let mut slots = ProgramSlots::default();
        for program in 0..PROGRAM_SLOTS {
            assert_eq!(slots.claim(Key::of(&program)), (program, false));
        }
        assert_eq!(slots.claim(Key::of(&0_usize)), (0, true));
        assert_eq!(slots.claim(Key::of(&PROGRAM_SLOTS)), (1, false));
        assert_eq!(slots.claim(Key::of(&0_usize)), (0, true));
        assert_eq!(slots.claim(Key::of(&1_usize)), (2, false));
    }
}
