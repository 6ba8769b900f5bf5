//! Talks to a running `hosts/serve.c`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Sandbox, host};

pub const BUILD_PROGRAM_FAILURE: &str = "-11 ";
/// A compiler inherits the variables that start so.
const ID_VARIABLE: &str = "FERROCL_TEST_SERVER";

pub struct Server<'a> {
    sandbox: &'a Sandbox,
    /// Tells its compilers from those of other servers, which may outlast their program by a moment.
    id: String,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl<'a> Server<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::start_with(sandbox, |command| command)
    }

    pub fn start_with(sandbox: &'a Sandbox, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        Self::start_under(sandbox, &[], adjust)
    }

    /// `wrapper` is the start of a command line that ends in the program.
    pub fn start_under(
        sandbox: &'a Sandbox,
        wrapper: &[&str],
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let id = format!("{}.{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        let mut command = sandbox.command(host("serve"));
        if let [tool, arguments @ ..] = wrapper {
            command = sandbox.tool(tool);
            command.args(arguments).arg(host("serve"));
        }
        // A launch that a busy machine holds up would otherwise earn a compile that no test expects.
        command.env(ID_VARIABLE, &id).env("FERROCL_TIER", "quick");
        let mut child = adjust(command.stdin(Stdio::piped()).stdout(Stdio::piped())).spawn().unwrap();
        Self { sandbox, id, answers: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn send(&mut self, request: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    /// Empty if the program has ended.
    pub fn answer(&mut self) -> String {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub fn try_run(&mut self, seed: u32) -> String {
        self.send(&format!("run {seed}"));
        self.answer()
    }

    /// Builds a kernel and checks its result.
    #[track_caller]
    pub fn run(&mut self, seed: u32) {
        assert_eq!(self.try_run(seed), "ok");
    }

    #[track_caller]
    pub fn spin(&mut self, steps: u32) {
        self.send(&format!("spin {steps}"));
        assert_eq!(self.answer(), "ok");
    }

    pub fn has_answered_within_a_moment(&self) -> bool {
        let mut watch = libc::pollfd { fd: self.answers.get_ref().as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `watch` is one valid entry.
        unsafe { libc::poll(&mut watch, 1, 20) > 0 }
    }

    pub fn build(&mut self, source: &str) -> String {
        fs::write(self.sandbox.path("source.cl"), source).unwrap();
        self.send("build source.cl");
        self.answer()
    }

    /// The log of a build that must fail.
    #[track_caller]
    pub fn refuse(&mut self, source: &str) -> String {
        let answer = self.build(source);
        assert!(answer.starts_with(BUILD_PROGRAM_FAILURE), "the answer is {answer:?}");
        answer
    }

    /// The process groups of the program's compilers.
    pub fn compilers(&self) -> Vec<i32> {
        let setting = format!("{ID_VARIABLE}={}\0", self.id);
        let is_compiler = |id: &i32| {
            let read = |file| fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
            // SAFETY: `getpgid` touches no memory.
            let leads_group = unsafe { libc::getpgid(*id) } == *id;
            leads_group && read("comm").starts_with("ferrocl-compile") && read("environ").contains(&setting)
        };
        let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        ids.filter(is_compiler).collect()
    }

    pub fn signal_compilers(&self, signal: i32) {
        let compilers = self.compilers();
        assert!(!compilers.is_empty());
        for id in compilers {
            // SAFETY: `kill` touches no memory.
            unsafe { libc::kill(-id, signal) };
        }
    }

    /// Returns when the program's compilers have all ended.
    pub fn wait_for_compilers(&self) {
        let start = Instant::now();
        while !self.compilers().is_empty() {
            assert!(start.elapsed() < Duration::from_secs(300), "a compiler never ends");
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Of the program, or of its wrapper.
    pub fn id(&self) -> i32 {
        self.child.id() as i32
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.end();
    }

    pub fn mapped_files(&self) -> String {
        fs::read_to_string(format!("/proc/{}/maps", self.child.id())).unwrap()
    }

    pub fn end(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let status = self.end();
        assert!(status.code().is_none_or(|code| code == 0) || thread::panicking(), "the program found a fault");
    }
}
