//! Past a limit, a build fails with a log that names it, and the next build works.

use std::fs::{self, File};

use crate::server::{BUILD_PROGRAM_FAILURE, Server};
use crate::support::{Sandbox, assert_contains, host, output_of};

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

/// The compiler runs out while it is loaded, or while it starts its thread.
#[test]
fn memory_limits_of_the_shell() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("source.cl"), "kernel void k() {}").unwrap();
    let answer_under = |option, mebibytes: u32| {
        let script = format!("ulimit {option} {}; echo build source.cl | \"$0\"", mebibytes << 10);
        output_of(sandbox.tool("sh").args(["-c", &script]).arg(host("serve")))
    };
    for (option, mebibytes) in [("-v", 64), ("-v", 400), ("-d", 200)] {
        let answer = answer_under(option, mebibytes);
        assert!(answer.starts_with(BUILD_PROGRAM_FAILURE), "{answer}");
        assert_contains(&answer, &format!("`ulimit {option}`"));
        assert_contains(&answer, &format!("is {mebibytes} MiB"));
    }
    assert_eq!(answer_under("-v", 1024), "ok\n");
}
