//! The driver agrees with the host.

use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use clap::ValueEnum;
use ferrocl_abi::target::CpuLevel;
use ferrocl_abi::wire;
use ferrocl_check::record::{Kind, Record};
use ferrocl_kernelgen::campaign::Campaign;
use ferrocl_kernelgen::compare::difference;
use ferrocl_kernelgen::features::Feature::{self, *};
use ferrocl_kernelgen::features::Grammar;
use ferrocl_kernelgen::launch::Contents;
use ferrocl_kernelgen::report::Report;
use ferrocl_kernelgen::tree::{Kernel, Statement};
use ferrocl_kernelgen::variant::{self, TIERS, Variant, WIDTHS};
use ferrocl_kernelgen::worker::Worker;
use ferrocl_kernelgen::{Case, Undefined, evaluate, generate};
use ferrocl_os::settings::CHECK_VARIABLE;

use crate::{grammar, setup};

fn passing(count: u64, grammar: Grammar, variants: Vec<Variant>) -> Report {
    let campaign = Campaign {
        setup: setup(),
        seeds: 0..count,
        grammar,
        variants,
        runs_per_kernel: 1,
        jobs: thread::available_parallelism().unwrap().get(),
        shrinking_time: Duration::ZERO,
        deadline: None,
    };
    let failures = Mutex::new(String::new());
    let failed = |failure| {
        *failures.lock().unwrap() += &format!("{failure}");
        false
    };
    let report = campaign.run(failed, |_| {});
    assert!(report.failures == 0, "{}", failures.lock().unwrap());
    assert_eq!(report.runs as u64, count);
    report
}

fn every_variant() -> Vec<Variant> {
    let widths: Vec<_> = WIDTHS.into_iter().map(Some).chain([None]).collect();
    variant::combinations(&widths, &TIERS, &variant::levels().into_iter().map(Some).collect::<Vec<_>>())
}

/// The full tier, at a level that every processor has, so that the seeds name the same kernels everywhere.
fn optimized(width: Option<u32>) -> Vec<Variant> {
    variant::combinations(&[width], &["full"], &[Some(CpuLevel::BASELINE)])
}

#[test]
fn every_width_tier_and_level_agrees_with_the_host() {
    passing(240, Grammar::default(), every_variant());
}

#[test]
fn every_optimization_fires_and_agrees_with_the_host() {
    let aims: [(u64, &[Feature], Option<u32>); 10] = [
        (40, &[], None),
        (8, &[Tiles], None),
        (16, &[Nests], None),
        (10, &[Nests, Barriers], None),
        (4, &[Locks, SubGroups], None),
        (16, &[EarlyReturns], None),
        (3, &[Large, Counters], None),
        (12, &[WideVectors], Some(2)),
        (10, &[PrivateArrays], None),
        (4, &[Long, WideVectors], None),
    ];
    let reports = aims.map(|(count, with, width)| passing(count, grammar(with, &[]), optimized(width)));
    let mut missed = reports[0].never_fired();
    missed.retain(|optimization| reports.iter().all(|report| report.never_fired().contains(optimization)));
    assert_eq!(missed, []);
}

#[test]
fn reinterpreted_and_misaligned_memory_agrees_with_the_host() {
    passing(20, grammar(&[Bits, PackedStructs], &[Long]), every_variant());
    passing(20, grammar(&[MisalignedCasts, Unions], &[]), every_variant());
}

#[test]
fn second_pointers_into_a_buffer_agree_with_the_host() {
    passing(10, grammar(&[Aliases], &[Long]), optimized(None));
    passing(30, grammar(&[Addresses], &[Long]), optimized(None));
}

#[test]
fn conversions_and_overflows_agree_with_the_host() {
    passing(25, grammar(&[Conversions, Overflows], &[Long]), every_variant());
}

#[test]
fn versions_agree_on_which_denormals_they_flush() {
    passing(20, grammar(&[Denormals], &[Long]), optimized(None));
}

#[test]
fn pointer_loops_agree_with_the_host() {
    passing(25, grammar(&[FarPointers], &[Long]), every_variant());
}

#[test]
fn the_code_for_a_debugger_agrees_with_the_host() {
    let variants = variant::combinations(&[None], &[variant::DEBUGGER], &[Some(CpuLevel::BASELINE)]);
    passing(16, grammar(&[], &[Long, Large]), variants);
}

#[test]
fn waits_end() {
    passing(30, grammar(&[Waits], &[]), every_variant());
}

#[test]
fn locks_and_float_atomics_agree_with_the_host() {
    passing(30, grammar(&[Locks, FloatAtomics], &[Long]), every_variant());
}

/// A GPU is not needed to see that its back end takes the kernels.
#[test]
fn kernels_for_a_gpu_compile_and_assemble() {
    let folder = tempfile::tempdir().unwrap();
    let [source, ptx, binary] = ["kernel.cl", "kernel.ptx", "kernel.cubin"].map(|name| folder.path().join(name));
    let device = Variant { width: None, tier: "full".into(), level: None, vulkan: None }.device();
    for (seed, &feature) in (0..).zip(Feature::value_variants()).filter(|(_, feature)| **feature != Long) {
        let Case { kernel, features, .. } = generate(seed, device, grammar(&[feature], &[Long]));
        assert!(features.has(feature));
        fs::write(&source, kernel.to_string()).unwrap();
        let mut compiler = Command::new(ferrocl_testkit::stage().join("bin/ferrocl"));
        compiler.env("FERROCL_VERIFY", "1").arg("build").arg(&source).arg(format!("--options={}", kernel.options()));
        compiler.args(["--target", "sm_90", "--emit", "ptx", "--output"]).arg(&ptx);
        let mut assembler = Command::new(env::var_os("PTXAS").unwrap_or_else(|| "ptxas".into()));
        assembler.args(["--gpu-name", "sm_90", "--opt-level", "0", "--output-file"]).arg(&binary).arg(&ptx);
        for mut command in [compiler, assembler] {
            let output = command.output().expect("`make test` installs ptxas");
            assert!(output.status.success(), "{}\n{kernel}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

/// What the checker finds in one run, and the buffers after it.
fn checked(kernel: &Kernel, variant: &Variant) -> (Vec<Kind>, Contents) {
    let mut records = tempfile::NamedTempFile::new().unwrap();
    let mut worker = Worker::new(&setup(), variant).with_variable(CHECK_VARIABLE, records.path());
    let buffers = worker.run(kernel).unwrap().remove(0);
    let kind = |record| if let Record::Found(finding) = record { Some(finding.kind) } else { None };
    (std::iter::from_fn(|| wire::receive(&mut records).ok()).filter_map(kind).collect(), buffers)
}

#[test]
fn the_checker_agrees_with_the_host_on_which_kernels_race() {
    let variant = Variant { width: None, tier: "quick".into(), level: Some(CpuLevel::BASELINE), vulkan: None };
    // The checker rightly reports what the driver only forgives, such as a volatile poll or a misaligned cast.
    let forgiven = [Long, Large, Waits, FloatAtomics, MisalignedCasts, Conversions, Overflows, FarPointers, Denormals];
    let with_racy_twin = |seed| {
        let case = generate(seed, variant.device(), grammar(&[Barriers], &forgiven));
        let mut twin = case.kernel.clone();
        twin.functions.last_mut()?.body.retain(|statement| !matches!(statement, Statement::Barrier));
        (evaluate(&twin, variant.device()).err()? == Undefined::Race).then_some((case, twin))
    };
    for (Case { kernel, expected, .. }, twin) in (0..).filter_map(with_racy_twin).take(12) {
        let (findings, buffers) = checked(&kernel, &variant);
        assert_eq!((findings, difference(&kernel, &expected, &buffers)), (vec![], None), "{kernel}");
        assert!(checked(&twin, &variant).0.contains(&Kind::DataRace), "{twin}");
    }
}

/// The command passes its environment on to its workers, whose validation layer prints on its output.
#[test]
fn lavapipe_agrees_with_the_host() {
    let least = "double,half,fma,exact-division,denormals,int8,int16,storage8,storage16,int64-atomics,memory-model";
    for (without, first_seed) in [("", "0"), (least, "100")] {
        let mut command = Command::new(crate::KERNELGEN);
        command.args(["run", "--vulkan", "--seed", first_seed, "--count", "16", "--no-shrink"]);
        // On Debian's lavapipe, a launch fails if a lock's holder is held up for long.
        command.args(["--without", "long,large,wide-vectors,locks"]).envs(ferrocl_testkit::vulkan::settings(without));
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && said.contains("16 runs, 0 failures"), "{said}");
        ferrocl_testkit::vulkan::assert_valid(&said);
    }
}
