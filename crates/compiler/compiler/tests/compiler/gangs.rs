//! The gangs that the benchmark kernels get, so that a change to the cost model shows in review.
//!
//! `UPDATE_SNAPSHOTS=1` rewrites `tests/snapshots/gangs.txt`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ferrocl_abi::code::{Facts, Format, Needs, RemarkKind, Tier, Version};
use ferrocl_abi::message::{Generate, Request, Response};
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::target::{CpuLevel, Target};

use crate::support::{answer, build};

fn sources(root: &Path) -> Vec<PathBuf> {
    let folders = ["bench/kernels", "bench/yardstick/kernels"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let mut paths: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// What the driver makes for a kernel that runs long, with a usual local size for its number of dimensions.
fn version(kernel: &Kernel, is_two_dimensional: bool) -> Version {
    let usual = if is_two_dimensional { [16, 16, 1] } else { [256, 1, 1] };
    let local_size = Some(kernel.required_local_size.unwrap_or(usual));
    let facts =
        Facts { narrow: true, disjoint: true, local_size, one_dimensional: !is_two_dimensional, ..Facts::default() };
    Version { tier: Tier::Full, facts, ..Version::default() }
}

/// Whether the source of a kernel, up to the next one, asks for a position along dimension 1.
fn is_two_dimensional(source: &str, kernel: &Kernel) -> bool {
    let (_, rest) = source.split_once(&format!("void {}(", kernel.name)).unwrap();
    rest.split("kernel void").next().unwrap().contains("_id(1)")
}

/// The forms, and then the gang of each region.
fn gangs(program: &Program, kernel: &Kernel, version: Version, level: CpuLevel) -> String {
    let (program, target) = (program.clone(), Target::Cpu(level.into()));
    let request = Generate { program, kernel: kernel.name.clone(), target, version, format: Format::LlvmIr };
    let Response::Generated(code) = answer(&Request::Generate(request)) else { panic!("no code for {}", kernel.name) };
    let Needs::Cpu(needs) = code.needs else { panic!("the code is not for a CPU") };
    let remarks = code.remarks.iter().filter(|remark| remark.kind == RemarkKind::Gang);
    let gangs: Vec<_> = remarks.map(|remark| remark.text.split(':').next().unwrap()).collect();
    let block = needs.free_tiling.map(|block| format!("; blocks of {block:?}")).unwrap_or_default();
    format!("{:?}; {}{block}", needs.forms, gangs.join("; "))
}

#[test]
fn the_benchmark_kernels_keep_their_gangs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut found = String::new();
    for path in sources(&folder.join("../../..")) {
        let source = fs::read_to_string(&path).unwrap();
        // The kernels that time the build take a number which keeps them out of the cache.
        let program = build(&source, "-DNONCE=1").program;
        for kernel in &program.kernels {
            let version = version(kernel, is_two_dimensional(&source, kernel));
            writeln!(found, "{} {}", path.file_name().unwrap().display(), kernel.name).unwrap();
            for level in CpuLevel::X86 {
                let chosen = gangs(&program, kernel, version.clone(), level);
                writeln!(found, "  {}: {chosen}", level.name()).unwrap();
                // NEON has all that SSE has, so it must get vectors wherever that does.
                if level == CpuLevel::V2 && chosen.contains(" lanes") {
                    let neon = gangs(&program, kernel, version.clone(), CpuLevel::Armv8);
                    assert!(neon.contains(" lanes"), "{} gets {chosen} with SSE, and {neon} with NEON", kernel.name);
                }
            }
        }
    }
    let snapshot = folder.join("tests/snapshots/gangs.txt");
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&snapshot, &found).unwrap();
    }
    let expected = fs::read_to_string(snapshot).unwrap();
    let mut kernel = "";
    for (found, expected) in found.lines().zip(expected.lines()) {
        if !found.starts_with(' ') {
            kernel = found;
        }
        assert_eq!(found, expected, "in {kernel}; UPDATE_SNAPSHOTS=1 and `git diff` show all changes");
    }
    assert_eq!(found.lines().count(), expected.lines().count());
}
