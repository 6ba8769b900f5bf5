use std::path::Path;
use std::process::Command;

use ferrocl_abi::target::CpuLevel;
use ferrocl_abi::wire;
use ferrocl_check::record::{Kind, Record};
use ferrocl_device::settings::CHECK_VARIABLE;
use ferrocl_kernelgen::campaign::difference;
use ferrocl_kernelgen::tree::{Binary, Expression, INT, Jump, Kernel, Place, Query, Statement, ULONG};
use ferrocl_kernelgen::variant::Variant;
use ferrocl_kernelgen::worker::Worker;
use ferrocl_kernelgen::{Undefined, evaluate, generate, shrink};

const KERNELGEN: &str = env!("CARGO_BIN_EXE_kernelgen");

#[test]
fn every_width_tier_and_level_agrees_with_the_host() {
    let output =
        Command::new(KERNELGEN).args(["run", "--count", "240", "--runs", "1", "--no-shrink"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "240 kernels, 240 runs, 0 failures\n");
}

#[test]
fn a_seed_names_one_kernel_and_the_seeds_cover_the_language() {
    assert_eq!(generate(7, 8).to_string(), generate(7, 8).to_string());
    let text: String = (0..100).map(|seed| generate(seed, 8).to_string()).collect();
    let constructs =
        "break; continue; return; goto switch while barrier( noinline struct atomic_ sub_group_ vload clamp(";
    for word in constructs.split(' ').chain(["goto inside", "half ", "double", "uchar", "long", "get_global_id(2)"]) {
        assert!(text.contains(word), "no kernel has `{word}`");
    }
}

/// A kernel of several work-items a group. Its object 0 is a buffer of `ulong`.
fn with_body(body: Vec<Statement>) -> Kernel {
    let mut kernel = (0..).map(|seed| generate(seed, 8)).find(|kernel| kernel.range.local[0] > 1).unwrap();
    kernel.functions.last_mut().unwrap().body = body;
    kernel
}

#[test]
fn the_evaluation_turns_down_undefined_kernels() {
    let (int, one) = (|number| Expression::number(INT, number), Expression::number(ULONG, 1));
    let store_at = |index| Statement::Assign(Place::at(0, index), one.clone());
    let skip = Statement::If(Expression::query(Query::LocalId, 0), vec![Statement::Jump(Jump::Goto(1))], vec![]);
    let cases = [
        (store_at(int(0)), Undefined::Race),
        (store_at(int(-1)), Undefined::OutOfBounds),
        (store_at(int(i32::MAX.into()).with(Binary::Add, int(1))), Undefined::Arithmetic),
        (Statement::Labelled(1, vec![skip, Statement::Barrier]), Undefined::Divergence),
    ];
    for (statement, why) in cases {
        assert_eq!(evaluate(&with_body(vec![statement]), 8).unwrap_err(), why);
    }
}

#[test]
fn a_wrong_element_is_named() {
    let cache = tempfile::tempdir().unwrap();
    let variant = Variant { width: Some(4), tier: "quick".into(), level: Some(CpuLevel::V2) };
    let kernel = generate(1, variant.sub_group_size());
    let expected = evaluate(&kernel, variant.sub_group_size()).unwrap();
    let mut buffers = Worker::new(Path::new(KERNELGEN), &variant, cache.path()).run(&kernel).unwrap();
    assert_eq!(difference(&kernel, &expected, &buffers), None);
    buffers[0][8] ^= 1;
    assert!(difference(&kernel, &expected, &buffers).unwrap().starts_with("v0[1] is "));
}

/// What the checker finds in one run, and the buffers after it.
fn checked(kernel: &Kernel, variant: &Variant) -> (Vec<Kind>, Vec<Vec<u8>>) {
    let (cache, mut records) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let mut worker =
        Worker::new(Path::new(KERNELGEN), variant, cache.path()).with_variable(CHECK_VARIABLE, records.path());
    let buffers = worker.run(kernel).unwrap();
    let kind = |record| if let Record::Found(finding) = record { Some(finding.kind) } else { None };
    (std::iter::from_fn(|| wire::receive(&mut records).ok()).filter_map(kind).collect(), buffers)
}

#[test]
fn the_checker_agrees_with_the_host_on_which_kernels_race() {
    let variant = Variant { width: None, tier: "quick".into(), level: Some(CpuLevel::V2) };
    let size = variant.sub_group_size();
    let with_racy_twin = |seed| {
        let (kernel, mut twin) = (generate(seed, size), generate(seed, size));
        twin.functions.last_mut()?.body.retain(|statement| !matches!(statement, Statement::Barrier));
        (evaluate(&twin, size).err()? == Undefined::Race).then_some((kernel, twin))
    };
    for (kernel, twin) in (0..).filter_map(with_racy_twin).take(12) {
        let (findings, buffers) = checked(&kernel, &variant);
        assert_eq!(
            (findings, difference(&kernel, &evaluate(&kernel, size).unwrap(), &buffers)),
            (vec![], None),
            "{kernel}"
        );
        assert!(checked(&twin, &variant).0.contains(&Kind::DataRace), "{twin}");
    }
}

#[test]
fn shrinking_keeps_only_what_matters() {
    let wanted = |kernel: &Kernel| kernel.to_string().contains("continue;");
    let kernel = (0..).map(|seed| generate(seed, 8)).find(wanted).unwrap();
    let text = shrink(kernel.clone(), wanted).to_string();
    let statements = text.lines().filter(|line| line.starts_with("    ")).count();
    assert!(text.contains("continue;") && statements <= 8, "{kernel}\nbecame\n{text}");
}
