//! The command, and how it reports a failure.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use ferrocl_abi::target::CpuLevel;
use ferrocl_kernelgen::compare::difference;
use ferrocl_kernelgen::features::{Feature, Grammar};
use ferrocl_kernelgen::tree::{Expression, INT, Place, Poll, Space, Spin, Statement};
use ferrocl_kernelgen::variant::Variant;
use ferrocl_kernelgen::worker::{Setup, Worker};
use ferrocl_kernelgen::{Case, generate};

use crate::{KERNELGEN, grammar, setup};

fn quick() -> Variant {
    Variant { width: Some(4), tier: "quick".into(), level: Some(CpuLevel::BASELINE), vulkan: None }
}

/// The exit code, and what went to standard output and standard error.
fn kernelgen<'a>(arguments: impl IntoIterator<Item = &'a str>) -> (i32, String, String) {
    let output = Command::new(KERNELGEN).args(arguments).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, error)
}

#[test]
fn a_run_counts_features_and_optimizations() {
    let (code, out, error) = kernelgen("run --count 2 --jobs 2 --width 4 --tier quick --with tiles".split(' '));
    assert_eq!((code, out.as_str()), (0, ""));
    let lines: Vec<_> = error.lines().map(str::trim).collect();
    for line in ["2 tiles", "2 barrier-regions", "0 compaction", "2 kernels, 2 runs, 0 failures"] {
        assert!(lines.contains(&line), "{error}");
    }
    assert!(error.contains("never fired") && !error.contains("thread-coarsening"), "{error}");
}

#[test]
fn a_failing_kernel_is_saved_with_the_command_that_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let (stage, found) = (folder.path().join("stage"), folder.path().join("found"));
    // A driver without its compiler builds nothing.
    fs::create_dir_all(stage.join("lib")).unwrap();
    fs::copy(ferrocl_testkit::driver_path(), stage.join("lib/libferrocl.so")).unwrap();
    let command = "run --seed 5 --count 1 --cpu x86-64-v2 --width 4 --tier quick --with tiles";
    let options = ["--no-shrink", "--stage", stage.to_str().unwrap(), "--output", found.to_str().unwrap()];
    let (code, out, _) = kernelgen(command.split(' ').chain(options));
    let saved = fs::read_to_string(found.join("5-x86-64-v2-quick-4.cl")).unwrap();
    assert_eq!((code, out.trim_end()), (1, saved.trim_end()));
    assert!(saved.starts_with(&format!("// kernelgen {command}\n")) && saved.contains("kernel void test("), "{saved}");

    symlink(ferrocl_testkit::stage().join("libexec"), stage.join("libexec")).unwrap();
    assert_eq!(kernelgen(command.split(' ').chain(options)).0, 0);
}

#[test]
fn an_impossible_choice_is_refused() {
    let (code, _, error) = kernelgen("run --with tiles --without barriers".split(' '));
    assert_eq!((code, error.as_str()), (2, "kernelgen: no kernel has that choice of features\n"));
}

#[test]
fn a_kernel_that_hangs_is_stopped() {
    let Case { mut kernel, .. } = generate(1, quick().device(), Grammar::default());
    kernel.objects[0].data.bytes.fill(0);
    let flags = Expression::address_of(Space::Global, Place::at(0, Expression::number(INT, 0)));
    let wait = Statement::Wait { spin: Spin::While, poll: Poll::Load, flags, count: Expression::number(INT, 1) };
    kernel.functions.last_mut().unwrap().body = vec![wait];
    let problem =
        Worker::new(&Setup { timeout: Duration::from_secs(2), ..setup() }, &quick()).run(&kernel).unwrap_err();
    assert!(problem.lines().next().unwrap().ends_with(" after 2 s"), "{problem}");
}

#[test]
fn a_wrong_element_is_named() {
    let Case { kernel, expected, .. } = generate(1, quick().device(), grammar(&[Feature::Tiles], &[]));
    let mut buffers = Worker::new(&setup(), &quick()).run(&kernel).unwrap().remove(0);
    assert_eq!(difference(&kernel, &expected, &buffers), None);
    buffers.get_mut(&0).unwrap()[8] ^= 1;
    assert!(difference(&kernel, &expected, &buffers).unwrap().starts_with("v0[1] is "));
}
