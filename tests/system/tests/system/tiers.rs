//! A kernel gets the code that it has earned, however soon its program ends.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::server::Server;
use crate::support::{Sandbox, assert_contains};

/// Steps of a chain of multiplications: far more than the 5 ms that earn a full version, on any processor.
const LONG: u32 = 10_000_000;

fn start<'a>(sandbox: &'a Sandbox, log: impl Into<Stdio>, settings: &[(&str, &str)]) -> Server<'a> {
    start_under(sandbox, &[], log, settings)
}

fn start_under<'a>(
    sandbox: &'a Sandbox,
    wrapper: &[&str],
    log: impl Into<Stdio>,
    settings: &[(&str, &str)],
) -> Server<'a> {
    Server::start_under(sandbox, wrapper, |command| {
        command.env_remove("FERROCL_TIER").env("FERROCL_LOG", "1").envs(settings.iter().copied()).stderr(log)
    })
}

/// The log of a program that makes one short launch.
fn next_run(sandbox: &Sandbox) -> String {
    let mut server = start(sandbox, File::create(sandbox.path("log")).unwrap(), &[]);
    server.spin(1);
    server.end();
    fs::read_to_string(sandbox.path("log")).unwrap()
}

/// A program that has earned a full version and ended, while its compiler was stopped. The cache lacks that version.
fn ended_with_an_order(mut server: Server<'_>) -> Server<'_> {
    server.spin(1);
    server.signal_compilers(libc::SIGSTOP);
    server.spin(LONG);
    assert!(server.end().success());
    server
}

/// The compiler waits for this lock before it carries out an order.
fn lock_ledger(compiler: i32) -> File {
    let ledger = File::options().write(true).open(format!("/proc/{compiler}/fd/3")).unwrap();
    // SAFETY: the descriptor is open.
    assert_eq!(unsafe { libc::lockf(ledger.as_raw_fd(), libc::F_LOCK, 0) }, 0);
    ledger
}

#[test]
fn one_long_launch_earns_the_next_run_a_full_version() {
    let sandbox = Sandbox::new();
    // The cache has all that the launch needs, so no compiler runs when it earns the version.
    let mut first = Server::start(&sandbox);
    first.spin(1);
    first.end();
    let mut server = start(&sandbox, Stdio::null(), &[]);
    server.spin(LONG);
    server.kill();
    server.wait_for_compilers();
    let log = next_run(&sandbox);
    assert_contains(&log, "loaded a full version of spin");
    assert!(!log.contains("generating") && !log.contains("quick"), "{log}");
}

#[test]
fn a_first_launch_is_as_large_as_its_loops() {
    for (steps, tier, other) in [(1, "quick", "full"), (10 * LONG, "full", "quick")] {
        let sandbox = Sandbox::new();
        let mut server = start(&sandbox, File::create(sandbox.path("log")).unwrap(), &[]);
        server.send(&format!("spin {steps} counted"));
        assert_eq!(server.answer(), "ok");
        let log = fs::read_to_string(sandbox.path("log")).unwrap();
        let first = log.lines().find(|line| line.contains("loaded")).unwrap();
        assert!(first.contains(tier) && !first.contains(other), "{log}");
    }
}

#[test]
fn another_kernel_gets_its_version_while_a_launch_waits() {
    if thread::available_parallelism().unwrap().get() == 1 {
        return;
    }
    let sandbox = Sandbox::new();
    let mut server = start(&sandbox, File::create(sandbox.path("log")).unwrap(), &[]);
    let log = || fs::read_to_string(sandbox.path("log")).unwrap();
    // Enough for an order, and too little for a compile.
    server.send(&format!("spin {} twin", LONG / 8));
    assert_eq!(server.answer(), "ok");
    server.spin(1);
    server.signal_compilers(libc::SIGSTOP);
    server.spin(10 * LONG);
    server.send("spin 1");
    while !log().contains("waits for a full version") {
        assert!(!server.has_answered_within_a_moment());
    }
    server.signal_compilers(libc::SIGCONT);
    assert_eq!(server.answer(), "ok");
    let is_made = |_: &u32| {
        thread::sleep(Duration::from_millis(20));
        log().lines().any(|line| line.contains("generating twin") && line.contains("Full"))
    };
    assert!((0..1000).find(is_made).is_some(), "{}", log());
}

#[test]
fn a_run_does_not_wait_for_a_version_that_is_not_there_yet() {
    let sandbox = Sandbox::new();
    let server = ended_with_an_order(start(&sandbox, Stdio::null(), &[]));
    let log = next_run(&sandbox);
    server.signal_compilers(libc::SIGKILL);
    assert_contains(log.lines().find(|line| line.contains("spin")).unwrap(), "loaded a quick version of spin");
}

#[test]
fn a_launch_waits_if_it_gains_more_than_the_compile_takes() {
    let sandbox = Sandbox::new();
    let mut server = start(&sandbox, File::create(sandbox.path("log")).unwrap(), &[]);
    server.spin(1);
    server.signal_compilers(libc::SIGSTOP);
    server.spin(10 * LONG);
    server.send("spin 1");
    // This launch could end at once on the quick version, but is expected to take as long as the one before.
    while !fs::read_to_string(sandbox.path("log")).unwrap().contains("waits for a full version") {
        assert!(!server.has_answered_within_a_moment());
    }
    server.signal_compilers(libc::SIGCONT);
    assert_eq!(server.answer(), "ok");
    assert_contains(&fs::read_to_string(sandbox.path("log")).unwrap(), "loaded a full version of spin");
}

#[test]
fn a_compiler_that_stays_holds_no_pipe_and_runs_at_idle_priority() {
    let (sandbox, (mut log, writer)) = (Sandbox::new(), io::pipe().unwrap());
    let server = ended_with_an_order(start(&sandbox, writer, &[]));
    let [compiler] = server.compilers()[..] else { panic!("one compiler is enough") };
    let ledger = lock_ledger(compiler);
    server.signal_compilers(libc::SIGCONT);
    log.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(server.compilers(), [compiler]);
    // SAFETY: the call touches no memory.
    assert_eq!(unsafe { libc::getpriority(libc::PRIO_PROCESS, compiler as u32) }, 19);
    drop(ledger);
    server.wait_for_compilers();
    assert_contains(&next_run(&sandbox), "loaded a full version of spin");
}

#[test]
fn a_shell_that_waits_for_a_pipeline_does_not_wait_for_the_compiler() {
    let sandbox = Sandbox::new();
    let shell = ["sh", "-c", r#"exec 4<&0; { "$0" <&4 2>&1 >&5 | cat >log; } 5>&1 & wait"#];
    let server = ended_with_an_order(start_under(&sandbox, &shell, Stdio::null(), &[("FERROCL_LOG", "0")]));
    server.signal_compilers(libc::SIGCONT);
    server.wait_for_compilers();
    assert_contains(&next_run(&sandbox), "loaded a full version of spin");
}

#[test]
fn a_program_that_times_out_keeps_what_it_has_earned() {
    let sandbox = Sandbox::new();
    let mut server = start_under(&sandbox, &["timeout", "-s", "KILL", "600"], Stdio::null(), &[]);
    server.spin(1);
    server.signal_compilers(libc::SIGSTOP);
    server.spin(LONG);
    // SAFETY: `kill` touches no memory. To `timeout`, this signal means that the time is up.
    unsafe { libc::kill(server.id(), libc::SIGALRM) };
    assert_eq!(server.answer(), "");
    assert!(!server.end().success());
    server.signal_compilers(libc::SIGCONT);
    server.wait_for_compilers();
    assert_contains(&next_run(&sandbox), "loaded a full version of spin");
}

#[test]
fn a_cache_that_has_become_read_only_is_left_alone() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let sandbox = Sandbox::new();
    let obey_permissions = || {
        // SAFETY: the call touches no memory. It fails for a user who has to obey them anyway.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) };
        Ok(())
    };
    // SAFETY: the closure makes one system call.
    let server = Server::start_with(&sandbox, |command| unsafe {
        command.env_remove("FERROCL_TIER").pre_exec(obey_permissions)
    });
    let server = ended_with_an_order(server);
    let before = sandbox.cache_files();
    fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o500)).unwrap();
    server.signal_compilers(libc::SIGCONT);
    server.wait_for_compilers();
    fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o700)).unwrap();
    assert_eq!(sandbox.cache_files(), before);
}

#[test]
fn compilers_that_stay_take_turns_at_a_cache() {
    let sandbox = Sandbox::new();
    let server = ended_with_an_order(start(&sandbox, Stdio::null(), &[]));
    let (before, folder) = (sandbox.cache_files(), File::open(sandbox.path("cache")).unwrap());
    folder.lock().unwrap();
    server.signal_compilers(libc::SIGCONT);
    let [compiler] = server.compilers()[..] else { panic!("one compiler is enough") };
    let is_waiting = |line: &str| line.contains("-> FLOCK") && line.contains(&format!(" {compiler} "));
    while !fs::read_to_string("/proc/locks").unwrap().lines().any(is_waiting) {
        assert_eq!(server.compilers(), [compiler]);
        thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(sandbox.cache_files(), before);
    drop(folder);
    server.wait_for_compilers();
    assert_contains(&next_run(&sandbox), "loaded a full version of spin");
}

#[test]
fn a_compiler_that_cannot_finish_ends_at_its_deadline() {
    let sandbox = Sandbox::new();
    let server = ended_with_an_order(start(&sandbox, Stdio::null(), &[("FERROCL_COMPILE_SECONDS", "10")]));
    let before = sandbox.cache_files();
    let _ledger = lock_ledger(server.compilers()[0]);
    server.signal_compilers(libc::SIGCONT);
    server.wait_for_compilers();
    assert_eq!(sandbox.cache_files(), before);
}

#[test]
fn a_cache_that_is_deleted_or_no_longer_private_is_left_alone() {
    for is_deleted in [true, false] {
        let sandbox = Sandbox::new();
        let server = ended_with_an_order(start(&sandbox, Stdio::null(), &[]));
        if is_deleted {
            fs::remove_dir_all(sandbox.path("cache")).unwrap();
        } else {
            fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o777)).unwrap();
        }
        let before = sandbox.cache_files();
        server.signal_compilers(libc::SIGCONT);
        server.wait_for_compilers();
        assert_eq!((sandbox.path("cache").exists(), sandbox.cache_files()), (!is_deleted, before));
    }
}
