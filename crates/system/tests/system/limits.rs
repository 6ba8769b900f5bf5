//! Past a limit, a build fails with a log that names it, and the next build works.

use std::fs::{self, File};

use crate::server::Server;
use crate::support::{Sandbox, assert_contains};

#[track_caller]
fn assert_refused(sandbox: &Sandbox, source: &str, limit: &str) {
    let mut server = Server::start(sandbox);
    assert_contains(&server.refuse(source), limit);
    assert_eq!(server.build("kernel void k() {}"), "ok");
}

fn nested(depth: usize) -> String {
    format!("kernel void k(global int *p) {{ *p = {}1{}; }}", "(".repeat(depth), ")".repeat(depth))
}

#[test]
fn source_size() {
    let sandbox = Sandbox::new();
    File::create(sandbox.path("huge.h")).unwrap().set_len(1 << 30).unwrap();
    assert_refused(&sandbox, "#include \"huge.h\"\n", "limit of 256 MiB");
}

#[test]
fn include_depth() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("again.h"), "#include \"again.h\"\n").unwrap();
    assert_refused(&sandbox, "#include \"again.h\"\n", "#include nested too deeply");
}

#[test]
fn nesting_depth() {
    let sandbox = Sandbox::new();
    assert_eq!(Server::start(&sandbox).build(&nested(2000)), "ok");
    assert_refused(&sandbox, &nested(100_000), "maximum of 2048");
}

#[test]
fn compile_time() {
    let doublings: String = (1..60).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
    let sandbox = Sandbox::new();
    let mut server = Server::start_with(&sandbox, |command| command.env("FERROCL_COMPILE_SECONDS", "1"));
    assert_contains(&server.refuse(&format!("#define M0\n{doublings}M59\n")), "time limit of 1 seconds");
    assert_eq!(server.compilers(), []);
}
