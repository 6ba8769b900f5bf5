//! The staged tree stands alone.

use std::process::Command;

use ferrocl_testkit::stage;

use crate::server::Server;
use crate::support::{Sandbox, assert_contains, output_of};

#[test]
fn the_libraries_export_only_opencl_functions() {
    for library in ["lib/libferrocl.so", "lib/libferrocl_layer.so"] {
        let options = ["--dynamic", "--defined-only", "--just-symbols"];
        let symbols = output_of(Command::new("nm").args(options).arg(stage().join(library)));
        assert!(!symbols.is_empty() && symbols.lines().all(|name| name.starts_with("cl")), "{library}: {symbols}");
    }
}

#[test]
fn only_the_c_library_is_needed() {
    const ALLOWED: [&str; 4] = ["libc.so.6", "libm.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2"];
    for file in ["lib/libferrocl.so", "lib/libferrocl_layer.so", "libexec/ferrocl-compiler", "bin/ferrocl"] {
        let headers = output_of(Command::new("objdump").arg("--private-headers").arg(stage().join(file)));
        let needed: Vec<_> = headers.lines().filter_map(|line| line.trim().strip_prefix("NEEDED")).collect();
        assert!(!needed.is_empty() && needed.iter().all(|name| ALLOWED.contains(&name.trim())), "{file}: {needed:?}");
    }
}

#[test]
fn a_copy_works_in_a_folder_with_a_space_and_no_path() {
    let mut sandbox = Sandbox::with_own_stage();
    sandbox.run_through(&sandbox.path("stage/bin/ferrocl"));

    std::os::unix::fs::symlink(&sandbox.driver, sandbox.path("link.so")).unwrap();
    for (seed, driver) in (0..).zip([sandbox.path("link.so"), "./stage/lib/libferrocl.so".into()]) {
        sandbox.driver = driver;
        let mut server = Server::start(&sandbox);
        server.run(seed);
        let compiler = std::fs::read_link(format!("/proc/{}/exe", server.compilers()[0])).unwrap();
        assert_eq!(compiler, sandbox.path("stage/libexec/ferrocl-compiler").canonicalize().unwrap());
    }
}

#[test]
fn clinfo_meets_no_error() {
    let report = output_of(&mut Sandbox::new().tool("clinfo"));
    assert_contains(&report, "Ferrocl");
    let errors: Vec<_> = report.lines().filter(|line| line.contains(": error ") || line.contains("mismatch")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}
