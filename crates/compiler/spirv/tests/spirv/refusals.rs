//! Modules that must be refused, each with a message that names the cause.

use ferrocl::{Error, ProgramBuilder, sys};

use crate::modules::SPECIALIZED;
use crate::support::{Module, QUEUE, assemble, bytes_of, translate};

const COPY: Module =
    Module { requires: "", annotations: "", declarations: "", functions: "", code: "%r = OpCopyObject %uint %x" };

#[track_caller]
fn assert_log_names(bytes: Vec<u8>, cause: &str) {
    match ProgramBuilder::spirv(bytes).build(QUEUE.context()) {
        Err(Error::Build { log, .. }) => assert!(log.contains(cause), "no `{cause}` in: {log}"),
        other => panic!("{cause}: {other:?}"),
    }
}

#[test]
fn what_the_device_lacks_is_named() {
    for (requires, cause) in [
        ("OpCapability Shader", "capability Shader"),
        ("OpCapability ImageMipmap", "capability ImageMipmap"),
        ("OpExtension \"SPV_INTEL_subgroups\"", "extension SPV_INTEL_subgroups"),
        ("%other = OpExtInstImport \"GLSL.std.450\"", "instruction set GLSL.std.450"),
    ] {
        assert_log_names(Module { requires, ..COPY }.bytes(), cause);
    }
    assert_log_names(assemble(&COPY.text().replace("Physical64", "Physical32")), "addressing model Physical32");
    let mut later = COPY.bytes();
    later[5] = 6;
    assert_log_names(later, "SPIR-V 1.6");
}

#[test]
fn faults_in_code_are_named() {
    for (code, cause) in [
        ("%r = OpIAdd %uint %x %nothing", "is not a value"),
        ("%r = OpIAdd %x %x %x", "is not a type"),
        ("%r = OpCompositeExtract %uint %id 3", "no member 3"),
        ("%r = OpCopyObject %uint %index", "`i64` stands where `i32` is declared"),
        ("%r = OpIAdd %uint %x %index", "not valid"),
        ("OpBranch %x; %next = OpLabel; %r = OpCopyObject %uint %x", "no block"),
        ("%r = OpDPdx %uint %x", "OpDPdx"),
        ("%r = OpExtInst %uint %std sin %x", "sin"),
        ("%v = OpFunctionCall %void %test %out; %r = OpCopyObject %uint %x", "recurs"),
    ] {
        assert_log_names(Module { code, ..COPY }.bytes(), cause);
    }
}

#[test]
fn a_small_module_cannot_ask_for_much() {
    let nested = |depth: usize, members: fn(usize) -> String| -> String { (1..=depth).map(members).collect() };
    let deep = nested(300, |level| format!("%t{level} = OpTypeStruct %t{};", level - 1));
    let large = nested(50, |level| format!("%t{level} = OpTypeArray %t{} %uint_2;", level - 1));
    let constants = nested(30, |level| {
        let inner = level - 1;
        format!(
            "%t{level} = OpTypeArray %t{inner} %uint_2; %c{level} = OpConstantComposite %t{level} %c{inner} %c{inner};"
        )
    });
    for (types, limit) in [(deep, "limit of 255"), (large, "limit of 1024 GiB"), (constants, "limit of 1024 MiB")] {
        let declarations = &format!("%t0 = OpTypeStruct %uint; %c0 = OpConstantComposite %t0 %uint_1; {types}");
        assert_log_names(Module { declarations, ..COPY }.bytes(), limit);
    }
}

#[test]
fn every_truncation_is_refused_when_the_program_is_created() {
    let bytes = SPECIALIZED.bytes();
    for length in 0..bytes.len() {
        assert!(ferrocl_spirv::inspect(&bytes[..length]).is_err(), "{length} of {} bytes", bytes.len());
    }
    match ProgramBuilder::spirv(&bytes[..bytes.len() - 4]).build(QUEUE.context()) {
        Err(Error::Call { call: "clCreateProgramWithIL", code }) => assert_eq!(code.0, sys::CL_INVALID_VALUE),
        other => panic!("{other:?}"),
    }
}

#[test]
fn broken_framing_is_named() {
    let header = [0x0723_0203, 0x1_0000, 0, 9, 0];
    for (bytes, cause) in [
        (b"kernel void test() {}   ".to_vec(), "magic number"),
        (bytes_of(&header[..3]), "inside its header"),
        (bytes_of(&header), "no OpMemoryModel"),
        (bytes_of(&[&header[..], &[17]].concat()), "word 5 has no length"),
        (bytes_of(&[&header[..], &[9 << 16 | 17]].concat()), "ends inside the instruction at word 5"),
        (bytes_of(&[&header[..], &[1 << 16 | 0xfff0]].concat()), "opcode 65520"),
    ] {
        let message = translate(&bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "no `{cause}` in: {message}");
    }
}
