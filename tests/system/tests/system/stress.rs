//! Many threads on shared objects. `make stress` runs the same program for ten minutes.

use crate::support::{Sandbox, host, output_of};

#[test]
fn sixteen_threads_get_right_results_in_flat_memory() {
    let seconds = std::env::var("FERROCL_TEST_SECONDS").unwrap_or("0".into());
    print!("{}", output_of(Sandbox::new().command(host("stress")).args(["16", "500", &seconds])));
}

#[test]
fn valgrind_finds_no_error_or_leak() {
    let options = ["--quiet", "--error-exitcode=1", "--fair-sched=yes", "--leak-check=full"];
    let leaks = ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"];
    let sandbox = Sandbox::new();
    let mut valgrind = sandbox.tool("valgrind");
    output_of(valgrind.args(options).args(leaks).arg(host("stress")).args(["3", "30", "0"]));
}
