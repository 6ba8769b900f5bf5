//! When a long function is inlined.

use std::fs;
use std::process::Command;

fn keeps_calls(count: usize) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let body = "x = tgamma(x);".repeat(count);
    let source = format!("kernel void k(global double *p) {{ p += get_global_id(0); double x = *p; {body} *p = x; }}");
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let mut tool = Command::new(ferrocl_testkit::stage().join("bin/ferrocl"));
    tool.args(["build", "k.cl", "--target", "x86-64-v3", "--emit", "llvm"]).current_dir(&folder);
    let output = tool.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().contains("@_Z6tgammad")
}

#[test]
fn only_a_kernel_with_very_many_calls_keeps_them() {
    assert!(!keeps_calls(2) && keeps_calls(100));
}
