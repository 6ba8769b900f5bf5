//! The compiler fails, dies or changes under a running program.

use std::fs;
use std::thread;
use std::time::Duration;

use ferrocl_abi::wire::{self, BuildId, Greeting, PROTOCOL};

use crate::server::{BUILD_PROGRAM_FAILURE, Server};
use crate::support::{Sandbox, assert_contains, output_of};

const COMPILER: &str = "stage/libexec/ferrocl-compiler";

/// As a package manager does, and with the end of the compilers that were running.
fn replace_compiler(sandbox: &Sandbox, server: &Server<'_>, content: &[u8]) {
    fs::remove_file(sandbox.path(COMPILER)).unwrap();
    fs::write(sandbox.path("new"), content).unwrap();
    // A file that a child of another test still holds open for writing cannot be run, but a copy can.
    output_of(sandbox.tool("install").args(["new", COMPILER]));
    server.signal_compilers(libc::SIGKILL);
}

#[test]
fn a_mistake_in_the_source_is_in_the_log() {
    let sandbox = Sandbox::new();
    let log = Server::start(&sandbox).refuse("kernel void k(global int *p) {\n  *p = missing;\n}");
    assert_contains(&log, ":2:8: error: use of undeclared identifier 'missing'");
}

#[test]
fn a_crash_is_a_build_error_and_the_next_build_works() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    for seed in 0..2 {
        let log = server.refuse("#pragma clang __debug crash\n");
        assert_contains(&log, "the compiler stopped unexpectedly");
        assert_contains(&log, "(SIG");
        server.run(seed);
    }
}

#[test]
fn a_killed_compiler_is_replaced() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    server.run(1);
    server.signal_compilers(libc::SIGKILL);
    server.run(2);

    server.signal_compilers(libc::SIGSTOP);
    server.send("run 3");
    thread::sleep(Duration::from_millis(100));
    server.signal_compilers(libc::SIGKILL);
    assert_eq!(server.answer(), "ok");
    assert_eq!(server.compilers().len(), 1);
}

#[test]
fn a_compiler_with_nothing_left_to_do_ends_with_its_program() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    server.run(1);
    let [compiler] = server.compilers()[..] else { panic!("one compiler is enough") };
    assert!(server.end().success());
    let has_ended = |_: &u32| {
        thread::sleep(Duration::from_millis(20));
        fs::read_link(format!("/proc/{compiler}/exe")).is_err()
    };
    assert!((0..1000).find(has_ended).is_some());
}

#[test]
fn an_upgrade_gives_right_answers_or_says_what_to_do() {
    let sandbox = Sandbox::with_own_stage();
    let mut server = Server::start(&sandbox);
    server.run(1);
    let cached = sandbox.cache_files();

    let (mut content, build) =
        (fs::read(sandbox.path(COMPILER)).unwrap(), BuildId::of(&sandbox.path(COMPILER)).unwrap());
    let at = content.windows(build.0.len()).position(|bytes| bytes == build.0).unwrap();
    content[at] ^= 1;
    replace_compiler(&sandbox, &server, &content);
    server.run(2);
    assert_eq!(sandbox.cache_files(), cached, "the new compiler's work was filed under the old one's name");

    let mut greeting = fs::File::create(sandbox.path("greeting")).unwrap();
    wire::send(&mut greeting, &Greeting { protocol: !PROTOCOL, build }).unwrap();
    let script = format!("#!/bin/sh\n/bin/cat '{}' >&0\n", sandbox.path("greeting").display());
    replace_compiler(&sandbox, &server, script.as_bytes());
    assert_contains(&server.try_run(3), "restart the program");

    fs::remove_file(sandbox.path(COMPILER)).unwrap();
    let answer = server.try_run(3);
    assert!(answer.starts_with(BUILD_PROGRAM_FAILURE) && answer.contains(COMPILER), "{answer}");
    server.run(1);
}
