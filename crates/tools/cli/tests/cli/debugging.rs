//! Kernels as `gdb` sees them.

use std::process::Command;

use crate::support::{Folder, LAUNCHER, call, ferrocl, run};

const OPTIONS: &str = "-g -cl-std=CL3.0";
const RESULTS: &str = "smooth: 109 107 113 111 117 115 121 119\nranks: 0 0 0 30 60 100 150 210\n";

fn gdb(commands: &[&str], file: &str, options: &str) -> Command {
    let mut words = vec!["run", "--", "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"];
    words.extend(["set breakpoint pending on"].iter().chain(commands).flat_map(|line| ["-ex", line]));
    let mut command = ferrocl(&words);
    command.args(["--args", &LAUNCHER, file, options]);
    command
}

fn session(commands: &[&str]) -> String {
    run(&mut gdb(commands, "debugged.cl", OPTIONS)).out
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{text}")).1);
}

/// The second round of the loop is another copy of its code, after a barrier.
#[test]
fn a_stop_shows_the_source_the_stack_and_all_variables_of_one_work_item() {
    let stop = "break program.cl:9 if work_item.global_id[0] == 6 && factor == 1";
    let prints = ["output tile", "output history", "output point.place.y", "output launches", "output *out@4"];
    let commands = [&[stop, "run", "backtrace", "info args", "info locals", "print OFFSETS", "up"][..], &prints];
    let expected = [
        "9\t    return product + OFFSETS[factor & 1];",
        "#0  weigh (point=..., factor=1) at program.cl:9",
        "#1  smooth (out=0x",
        "rounds=3) at program.cl:18",
        "#2  work_group (x=6, y=0, z=0)",
        "point = {place = {0.5, 2}, tag = 6}",
        "product = 6",
        "work_item = {global_id = {6, 0, 0}, local_id = {2, 0, 0}, group_id = {1, 0, 0}, global_size = {8, 1, 1}",
        "= {100, 200}",
        "{204, 205, 100, 100}{100, 0, 0}27{109, 107, 113, 111}",
    ];
    let seen = session(&commands.concat());
    assert_in_order(&seen, &expected);
    // Either the program's own thread or one of the driver's has run the launch.
    assert!(seen.contains(" in main (") || seen.contains("start_thread"), "{seen}");
}

#[test]
fn stepping_follows_the_lines_and_a_variable_can_be_set() {
    let start = ["tbreak smooth", "run", "next", "next", "next", "next", "next"];
    let seen = session(&[&start[..], &["tbreak 23", "continue", "set var history[2] = 1000", "continue"]].concat());
    let numbers = seen.lines().filter_map(|line| line.split_once('\t')?.0.parse::<u32>().ok());
    assert_eq!(numbers.collect::<Vec<_>>(), [14, 15, 16, 17, 18, 19, 23], "{seen}");
    assert!(seen.contains("smooth: 1007 107 113"), "{seen}");
}

#[test]
fn a_sub_group_shows_its_first_active_work_item() {
    let seen = session(&["break program.cl:30", "run", "info locals"]);
    assert_in_order(&seen, &["ranks (out=0x", "own = 30", "before = 30", "global_id = {3, 0, 0}"]);
}

#[test]
fn a_breakpoint_waits_for_its_own_kernel_and_needs_no_cache() {
    let folder = Folder::new();
    folder.write("set.h", "void set(global int *to, int value) {\r    *to = value;\r}\r");
    let source = "// launch late 1 1 b4\n// launch early 1 1 b4\n#include \"set.h\"\n\
        kernel void early(global int *x) {\n    set(x, 1);\n}\n\nkernel void late(global int *x) {\n    *x = 2;\n}\n";
    folder.write("two.cl", source);
    let mut command = gdb(&["break program.cl:5", "run", "step"], "two.cl", "-g");
    command.current_dir(folder.root()).env("FERROCL_CACHE_MIB", "0").env("TMPDIR", folder.root());
    let seen = run(&mut command).out;
    assert_in_order(
        &seen,
        &["Breakpoint 1, early (", "5\t    set(x, 1);", "value=1) at set.h:2", "2\t    *to = value;"],
    );
}

#[test]
fn only_a_debugger_or_an_option_turns_optimization_off() {
    let log = |options: &str| {
        let folder = Folder::new();
        let mut command = ferrocl(&["run", &LAUNCHER, "debugged.cl", options]);
        let ran = run(command.env("FERROCL_LOG", "1").env("FERROCL_CACHE_DIR", folder.root())).succeeds();
        assert_eq!(ran.out, RESULTS);
        run(ferrocl(&["cache", "--clear"]).env("FERROCL_CACHE_DIR", folder.root())).succeeds();
        let names = std::fs::read_dir(folder.root()).unwrap().map(|entry| entry.unwrap().path());
        assert_eq!(names.filter(|path| path.extension().is_some_and(|it| it == "source")).count(), 0);
        ran.err
    };
    assert!(!log(OPTIONS).contains("for a debugger"));
    assert!(log(&format!("{OPTIONS} -cl-opt-disable")).contains("for a debugger"));
}

#[test]
fn every_target_takes_debug_information() {
    for (form, target) in [("ptx", "sm_90"), ("asm", "vulkan"), ("asm", "aarch64")] {
        call(&["build", "shapes.cl", "--options", OPTIONS, "--emit", form, "--target", target]).succeeds();
    }
}
