//! Finding a driver on a machine with no ICD loader.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ferrocl::Queue;
use ferrocl_testkit::stage;
use tempfile::TempDir;

#[test]
#[ignore = "the other tests run it as their program"]
fn program() {
    let queue = Queue::open().unwrap();
    println!("opened {}", queue.device().driver().path().display());
}

/// Its loader is an empty file, which comes before the system's.
fn machine_with_no_loader() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    folder
}

/// What the program says, when `launcher` starts it with these variables.
fn run(machine: &TempDir, launcher: &[&OsStr], variables: &[(&str, &Path)]) -> String {
    let mut command = Command::new("/usr/bin/env");
    command.args(launcher).arg(env::current_exe().unwrap()).args(["search::program", "--ignored", "--nocapture"]);
    command.env_clear().env("LD_LIBRARY_PATH", machine.path()).envs(variables.iter().copied());
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[track_caller]
fn assert_opened(said: &str, library: &Path) {
    assert!(said.contains(&format!("opened {}\n", library.display())), "{said}");
}

#[test]
fn ferrocl_run_needs_no_loader() {
    let tree = stage().canonicalize().unwrap();
    let command = tree.join("bin/ferrocl");
    let said = run(&machine_with_no_loader(), &[command.as_ref(), "run".as_ref(), "--".as_ref()], &[]);
    assert_opened(&said, &tree.join("lib/libferrocl.so"));
}

#[test]
fn a_registered_driver_needs_no_loader() {
    let (machine, library) = (machine_with_no_loader(), stage().join("lib/libferrocl.so"));
    fs::write(machine.path().join("broken.icd"), "/no/such.so\n").unwrap();
    fs::write(machine.path().join("working.icd"), format!("{}\n", library.display())).unwrap();
    assert_opened(&run(&machine, &[], &[("OCL_ICD_VENDORS", machine.path())]), &library);
}

#[test]
fn the_command_on_the_path_leads_to_its_driver() {
    let (machine, tree) = (machine_with_no_loader(), stage().canonicalize().unwrap());
    symlink(tree.join("bin/ferrocl"), machine.path().join("ferrocl")).unwrap();
    let said = run(&machine, &[], &[("PATH", machine.path())]);
    // A driver that this machine has registered comes first.
    if fs::read_dir("/etc/OpenCL/vendors").is_ok_and(|mut files| files.next().is_some()) {
        assert!(said.contains("opened "), "{said}");
    } else {
        assert_opened(&said, &tree.join("lib/libferrocl.so"));
    }
}

#[test]
fn with_no_driver_the_error_says_how_to_get_one() {
    let machine = machine_with_no_loader();
    let said = run(&machine, &[], &[("OCL_ICD_VENDORS", machine.path())]);
    assert!(said.contains("cannot load libOpenCL.so.1") && said.contains("Ferrocl's Debian package"), "{said}");
}
