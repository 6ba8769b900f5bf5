//! What `run`, `explain`, `profile` and `check` have in common, and the help of all subcommands.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::{WORKLOAD, call, ferrocl, run, snapshot};

const RUNNERS: [&str; 4] = ["run", "explain", "profile", "check"];

#[test]
fn every_subcommand_has_help_with_an_example() {
    let help = |name: &&str| call(&[name, "--help"]).succeeds().out;
    let pages =
        ["devices", "run", "build", "explain", "profile", "check", "cache", "doctor", "serve"].each_ref().map(help);
    assert!(pages.iter().all(|page| page.contains("Example")));
    snapshot("help", &(call(&["--help"]).succeeds().out + "\n" + &pages.join("\n")));
}

#[test]
fn run_needs_nothing_installed() {
    let ran = run(ferrocl(&["run", &WORKLOAD, "3"]).env("OCL_ICD_VENDORS", "/nowhere")).succeeds();
    assert_eq!((&*ran.out, &*ran.err), ("value 6, properties 0\n", ""));
}

#[test]
fn output_status_and_signals_pass_through() {
    for runner in RUNNERS {
        let ran =
            call(&[runner, "--", "sh", "-c", r#"echo "$1"; echo warned >&2; exit 7"#, "sh", "--a b"]).ends_with(7);
        assert_eq!(ran.out, "--a b\n");
        assert!(ran.err.starts_with("warned\n"));
        assert_eq!(call(&[runner, "--", "sh", "-c", "kill -USR1 $$"]).status.signal(), Some(libc::SIGUSR1));
    }
}

#[test]
fn a_signal_to_the_tool_reaches_the_program() {
    for runner in RUNNERS {
        let mut command =
            ferrocl(&[runner, "--", "sh", "-c", "trap 'exit 5' TERM; echo; while sleep 0.01; do :; done"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        // SAFETY: this is our own child.
        unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        assert_eq!(child.wait().unwrap().code(), Some(5));
    }
}

#[test]
fn a_missing_program_gets_one_line() {
    for runner in RUNNERS {
        let ran = call(&[runner, "--", "./no such"]).ends_with(127);
        assert_eq!(ran.err, "ferrocl: cannot run ./no such: No such file or directory (os error 2)\n");
        call(&[runner, "--", "./shapes.cl", "first"]).ends_with(126);
    }
}
