//! Modules for Vulkan are valid, and ask for no more than their GPU has.

use std::fs;
use std::process::Command;

use ferrocl_abi::code::{Format, Version};
use ferrocl_abi::message::{Compile, Generate, Request, Response};
use ferrocl_abi::program::Program;
use ferrocl_abi::target::Target;
use ferrocl_abi::vulkan::{Abilities, Arithmetic, Profile};

use crate::nvidia::special;
use crate::support::*;

const FEATURES: &str = include_str!("../kernels/features.cl");

fn program(source: &str) -> Program {
    let dialect = Target::Vulkan(Profile::TYPICAL).dialect();
    let built = compile(Compile { dialect, ..request(source, "-cl-std=CL3.0 -Dclock_read_device()=0") });
    built.unwrap_or_else(|failure| panic!("{}", failure.log)).program
}

/// The capabilities of the module, which Khronos's validator has accepted.
fn capabilities(program: &Program, kernel: &str, profile: Profile, version: Version) -> Result<Vec<String>, String> {
    let (program, target) = (program.clone(), Target::Vulkan(profile));
    let request = Generate { program, kernel: kernel.into(), target, version, format: Format::Loadable };
    let code = match answer(&Request::Generate(request)) {
        Response::Generated(code) => code,
        Response::Failed(failure) => return Err(failure.log),
        other => panic!("a request for code was answered with {other:?}"),
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &code.bytes).unwrap();
    let output = Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{kernel}: {}", String::from_utf8_lossy(&output.stderr));
    let module = rspirv::dr::load_bytes(&code.bytes).unwrap();
    Ok(module.capabilities.iter().map(|it| format!("{:?}", it.operands[0].unwrap_capability())).collect())
}

#[test]
fn every_test_kernel_is_valid_for_rich_and_poor_gpus() {
    let program = program(FEATURES);
    let poor = Profile {
        abilities: Abilities::INT64_ATOMICS,
        double: Arithmetic::PRESENT | Arithmetic::KEEPS_DENORMALS,
        sub_group_size: 128,
        ..Profile::MINIMAL
    };
    let allowed = "Shader Int64 PhysicalStorageBufferAddresses Float64 Int64Atomics \
        GroupNonUniform GroupNonUniformBallot GroupNonUniformShuffle";
    for kernel in &program.kernels {
        capabilities(&program, &kernel.name, Profile::TYPICAL, special(None)).unwrap();
        for capability in capabilities(&program, &kernel.name, poor, Version::default()).unwrap() {
            assert!(allowed.split_whitespace().any(|name| name == capability), "{} has {capability}", kernel.name);
        }
    }
}

#[test]
fn a_kernel_without_double_needs_nothing_optional() {
    let program = program(FEATURES);
    for kernel in ["math_half", "math_float", "rough", "integers", "groups", "generic_pointers", "images"] {
        let needed = capabilities(&program, kernel, Profile::MINIMAL, Version::default()).unwrap();
        assert_eq!(needed, ["Shader", "Int64", "PhysicalStorageBufferAddresses"], "{kernel}");
    }
}

#[test]
fn a_binary_that_needs_more_than_the_gpu_has_is_refused_by_name() {
    let refusal = |source| capabilities(&program(source), "k", Profile::MINIMAL, Version::default()).unwrap_err();
    assert_contains(&refusal("kernel void k(global double *x) { *x *= 3; }"), "`double`");
    assert_contains(&refusal("kernel void k(global long *x) { atom_inc(x); }"), "64-bit atomics");
    assert_contains(&refusal("kernel __attribute__((intel_reqd_sub_group_size(16))) void k() {}"), "sub-groups of 16");
}
