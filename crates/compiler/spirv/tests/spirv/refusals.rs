//! Modules that must be refused, each with a message that names the cause.

use ferrocl::{Error, ProgramBuilder, sys};
use ferrocl_abi::target::Target;

use crate::modules::SPECIALIZED;
use crate::support::{GROUP, Module, QUEUE, assemble, build, bytes_of, run, translate, words_of};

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
fn what_the_whole_module_needs_and_the_device_lacks_is_named() {
    assert_log_names(assemble(&COPY.text().replace("Physical64", "Physical32")), "addressing model Physical32");
    let mut later = COPY.bytes();
    later[5] = 7;
    assert_log_names(later, "SPIR-V 1.7");
}

/// Beside `test`, the kernel `other` calls a function with this code.
fn with_other_kernel(requires: &str, annotations: &str, declarations: &str, code: &str) -> Vec<u8> {
    let annotations = &format!("OpEntryPoint Kernel %other \"other\"; {annotations}");
    let declarations = &format!("%plain = OpTypeFunction %void; {declarations}");
    let functions = &format!(
        "%callee = OpFunction %void None %plain; %start = OpLabel; {code}; OpReturn; OpFunctionEnd
        %other = OpFunction %void None %plain; %begin = OpLabel; %v = OpFunctionCall %void %callee; OpReturn; OpFunctionEnd"
    );
    Module { requires, annotations, declarations, functions, ..COPY }.bytes()
}

/// Modules whose kernel `other` needs what no device has, each with what must be named.
pub fn partly_supported() -> Vec<(Vec<u8>, [&'static str; 2])> {
    let cases = [
        ["OpCapability Shader", "", "", "%d = OpDPdx %float %float_1", "capability Shader", "OpDPdx"],
        [
            "OpCapability NamedBarrier",
            "",
            "%barrier = OpTypeNamedBarrier; %held = OpTypeStruct %barrier; %nothing = OpConstantNull %held",
            "%copy = OpCopyObject %held %nothing",
            "capability NamedBarrier",
            "OpTypeNamedBarrier",
        ],
        [
            "%glsl = OpExtInstImport \"GLSL.std.450\"",
            "",
            "",
            "%s = OpExtInst %float %glsl Sin %float_1",
            "instruction set GLSL.std.450",
            "OpExtInst",
        ],
        [
            "OpCapability RoundingModeRTZ; OpExtension \"SPV_KHR_float_controls\"",
            "OpExecutionMode %other RoundingModeRTZ 32",
            "",
            "",
            "capability RoundingModeRTZ",
            "execution mode RoundingModeRTZ",
        ],
        // `SPV_INTEL_fp_max_error`, which asks for a quotient within one unit of the last place.
        [
            "OpCapability !6169",
            "OpDecorate %third !6170 !0x3f800000",
            "",
            "%third = OpFDiv %float %float_1 %float_3",
            "capability FPMaxErrorINTEL",
            "at most 1 ulp",
        ],
        // Numbers that no grammar has: a capability, an instruction and a decoration.
        ["!0x20011 !60000; OpExtension \"SPV_X_y\"", "", "", "OpNop; !0x1fff0", "capability 60000", "opcode 65520"],
        [
            "OpExtension \"SPV_X_y\"",
            "OpDecorate %sum !60000",
            "",
            "%sum = OpFAdd %float %float_1 %float_1",
            "extension SPV_X_y",
            "decoration 60000",
        ],
    ];
    let assembled = |[requires, annotations, declarations, code, lacking, cause]: [&'static str; 6]| {
        (with_other_kernel(requires, annotations, declarations, code), [lacking, cause])
    };
    cases.map(assembled).into()
}

#[test]
fn what_the_device_lacks_fails_only_the_kernels_that_use_it() {
    for (bytes, names) in partly_supported() {
        let built = build(ProgramBuilder::spirv(bytes));
        let log = built.log().unwrap();
        assert!(log.contains("`other`") && names.iter().all(|name| log.contains(name)), "{names:?}: {log}");
        let loaded = build(ProgramBuilder::binaries(built.binaries().unwrap()));
        for program in [built, loaded] {
            match program.kernel("other") {
                Err(Error::Call { call: "clCreateKernel", code }) => {
                    assert_eq!(code.0, sys::CL_INVALID_KERNEL_DEFINITION)
                }
                other => panic!("{names:?}: {other:?}"),
            }
            assert_eq!(program.kernels().unwrap().len(), 1);
            assert!(run(&program.kernel("test").unwrap(), GROUP, 1).into_iter().eq(0..GROUP as u32));
        }
    }
}

#[test]
fn a_capability_of_another_device_fails_only_the_kernels_that_use_it() {
    let bytes = with_other_kernel("OpCapability Pipes", "", "%id_type = OpTypeReserveId", "%u = OpUndef %id_type");
    let features = Target::Nvidia { compute_capability: 90 }.dialect().features;
    let text = ferrocl_spirv::translate(&words_of(&bytes), &[], &features).unwrap();
    assert!(text.matches(ferrocl_spirv::REFUSAL).count() == 1 && text.contains("capability Pipes"), "{text}");
    assert!(!translate(&bytes).unwrap().contains(ferrocl_spirv::REFUSAL));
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
