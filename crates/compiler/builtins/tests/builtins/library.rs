//! The library itself, without a driver.

use std::process::Command;

use ferrocl_builtins::{scalar_form, shard_of};

#[test]
fn vector_functions_name_their_scalar_form() {
    assert_eq!(scalar_form("_Z5clampDv16_DhS_S_").as_deref(), Some("_Z5clampDhDhDh"));
    assert_eq!(scalar_form("_Z5ldexpDv4_fi").as_deref(), Some("_Z5ldexpfi"));
    assert_eq!(scalar_form("_Z23convert_uchar16_sat_rteDv16_f").as_deref(), Some("_Z21convert_uchar_sat_rtef"));
    for name in ["_Z3sinf", "_Z5isnanDv2_f", "_Z3ownDv2_f", "_Z3sinDv2_", "_Z3minS_", "_Z99sin", "_Z1é", "sin"] {
        assert_eq!(scalar_form(name), None, "{name}");
    }
}

/// Clang's header lists every function of the language. Those with a vector parameter cannot all be derived from the
/// scalar one, so the exceptions must be defined outright.
#[test]
fn every_function_of_the_language_is_defined() {
    const OUTRIGHT: [&str; 13] = [
        "is",
        "signbit",
        "select",
        "any",
        "all",
        "dot",
        "cross",
        "length",
        "distance",
        "normalize",
        "fast_",
        "shuffle",
        "intel_",
    ];
    let flags = "--target=spir64 -cl-std=CL3.0 -cl-no-stdinc -fsyntax-only -Xclang -ast-dump=json -include opencl-c.h \
        -Xclang -cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+__opencl_c_fp64,+__opencl_c_int64 \
        -Dcl_intel_subgroups -Dcl_intel_subgroups_char -Dcl_intel_subgroups_short -Dcl_intel_subgroups_long -x cl /dev/null";
    let output = Command::new("clang-22").args(flags.split_whitespace()).output().unwrap();
    let dump = String::from_utf8(output.stdout).unwrap();
    let names: Vec<_> = dump.split("\"mangledName\": \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    let is_derived = |name: &str| {
        let stem = name.trim_start_matches("_Z").trim_start_matches(|c: char| c.is_ascii_digit());
        scalar_form(name).is_some() && !OUTRIGHT.iter().any(|start| stem.starts_with(start))
    };
    let is_missing = |name: &&&str| name.starts_with("_Z") && shard_of(name).is_none() && !is_derived(name);
    let missing: Vec<_> = names.iter().filter(is_missing).collect();
    assert!(names.len() > 10_000 && missing.is_empty(), "of {}, these are missing: {missing:?}", names.len());
}
