//! `scripts/check-docs` finds each kind of false statement. `make test` runs it on the real pages.

use std::fs;
use std::process::Command;

use crate::support::{Sandbox, assert_contains, repository};

#[test]
fn false_lines_are_named() {
    let cases = [
        ("[a](absent.md)", "leads nowhere"),
        ("[a](#absent)", "has no heading #absent"),
        ("`crates/absent/lib.rs`", "there is no crates/absent/lib.rs"),
        ("`FERROCL_ABSENT=1`", "no source names FERROCL_ABSENT"),
        ("`vector::Uint3`", "no source names Uint3"),
        ("`make absent`", "the Makefile has no absent"),
        ("`cargo test -p ferrocl-absent`", "there is no package ferrocl-absent"),
        ("`cargo run --example absent`", "there is no example absent"),
        ("`ferrocl absent`", "has no subcommand absent"),
        ("`ferrocl build --emit absent`", "ended with 2"),
        ("    conformance/conformance --absent", "has no option --absent"),
        ("    absent --all", "cannot check `absent`"),
    ];
    let sandbox = Sandbox::new();
    let page: String = cases.iter().map(|(line, _)| format!("{line}\n\n")).collect();
    fs::write(
        sandbox.path("page.md"),
        page + "`ferrocl build --emit ptx` and `make test` are [true](#true).\n# True\n",
    )
    .unwrap();
    let output = Command::new(repository().join("scripts/check-docs")).arg(sandbox.path("page.md")).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout).unwrap();
    let complaints: Vec<_> = report.lines().filter_map(|line| Some(line.split_once("page.md:")?.1)).collect();
    assert_eq!(complaints.len(), cases.len(), "{report}");
    for (index, (complaint, (_, expected))) in complaints.iter().zip(cases).enumerate() {
        assert!(complaint.starts_with(&format!("{}: ", 2 * index + 1)), "{report}");
        assert_contains(complaint, expected);
    }
}
