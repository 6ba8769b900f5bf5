//! Compiles programs that break the rules, in a crate of their own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = include_str!("fixtures/rejected.rs");

#[test]
fn unsound_programs_do_not_compile() {
    let (package, folder) = (env!("CARGO_MANIFEST_DIR"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("rejected"));
    let manifest = format!(
        "package = {{ name = 'rejected', edition = '2024' }}\nlib.path = 'lib.rs'\ndependencies.ferrocl.path = {package:?}\n\
         [workspace]"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), SOURCE).unwrap();
    fs::write(folder.join("pair.h"), "typedef struct { int a, b; } Pair;").unwrap();
    fs::copy(Path::new(package).join("../../../Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["check", "--offline", "--color=never", "--message-format=short", "--target-dir=target"]);
    let output = String::from_utf8(cargo.current_dir(folder).output().unwrap().stderr).unwrap();

    let mut errors = BTreeMap::<usize, String>::new();
    for error in output.lines().filter_map(|line| line.strip_prefix("lib.rs:")).filter(|line| line.contains(": error"))
    {
        *errors.entry(error.split(':').next().unwrap().parse().unwrap()).or_default() += error;
    }
    for (line, number) in SOURCE.lines().zip(1..) {
        match (line.split_once(" //~ "), errors.get(&number)) {
            (Some((_, words)), Some(error)) if error.contains(words) => {}
            (None, None) => {}
            _ => panic!("line {number} did not end as it says:\n{output}"),
        }
    }
}
