use std::process::Command;

use crate::support::{Folder, Ran, call, device_name, ferrocl, list, run, snapshot};

fn library(folder: &Folder, name: &str, source: &str, more: &[&str]) -> String {
    let path = folder.path(name);
    run(Command::new("cc").args(["-shared", "-fPIC", &folder.write("source.c", source), "-o", &path]).args(more))
        .succeeds();
    path
}

fn doctor(folder: &Folder) -> Ran {
    run(ferrocl(&["doctor"]).env("OCL_ICD_VENDORS", folder.root()))
}

/// Without what depends on the machine.
fn portable(ran: &Ran, folder: &Folder) -> String {
    let stage = ferrocl_testkit::stage().canonicalize().unwrap();
    let text: String = ran.out.split_inclusive('\n').filter(|line| !line.contains(" GPUs: ")).collect();
    text.replace(folder.root(), "FOLDER").replace(stage.to_str().unwrap(), "STAGE").replace(&device_name(), "NAME")
}

#[test]
fn a_working_driver_passes() {
    let report = call(&["doctor", "--json"]).succeeds().json();
    assert_eq!(report["devices"], 1);
    assert!(list(&report["checks"]).iter().any(|check| check["subject"] == "Ferrocl" && check["status"] == "ok"));
}

#[test]
fn each_broken_entry_gets_its_fix() {
    let folder = Folder::new();
    let needed = library(&folder, "libgone.so", "void gone(void) {}", &["-Wl,-soname,libgone.so"]);
    folder.write(
        "dependent.icd",
        library(&folder, "dependent.so", "void gone(void); void f(void) { gone(); }", &[&needed]),
    );
    folder.write("empty.icd", "");
    folder.write("missing.icd", "/no/such/driver.so\n");
    folder.write("stranger.icd", library(&folder, "stranger.so", "int number;", &[]));
    folder.write("windows.icd", format!("{}\r\n", ferrocl_testkit::driver_path().display()));
    snapshot("doctor", &portable(&doctor(&folder).ends_with(1), &folder));
}

#[test]
fn a_driver_that_ends_its_host_is_named() {
    let folder = Folder::new();
    let source = "void _exit(int); __attribute__((constructor)) void start(void) { _exit(9); }";
    folder.write("fatal.icd", library(&folder, "fatal.so", source, &[]));
    let text = portable(&doctor(&folder).ends_with(1), &folder);
    assert!(text.contains("FOLDER/fatal.icd: FOLDER/fatal.so: it ends the program that loads it"), "{text}");
}
