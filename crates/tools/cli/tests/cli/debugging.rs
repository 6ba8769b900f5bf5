//! Kernels as `gdb` sees them.

use crate::support::{LAUNCHER, call};

#[test]
fn gdb_stops_at_a_line_of_a_kernel() {
    let commands = ["set breakpoint pending on", "break program.cl:14", "run", "backtrace 1"].map(|line| ["-ex", line]);
    let gdb = ["run", "--", "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"];
    let ran = call(&[&gdb, commands.as_flattened(), &["--args", &LAUNCHER, "sound.cl", "-g -cl-std=CL3.0"]].concat());
    let frame = ran.out.lines().find(|line| line.starts_with("#0")).unwrap_or_else(|| panic!("{ran:?}"));
    assert!(frame.contains("ragged_sum") && frame.ends_with("program.cl:14"), "{frame}");
}
