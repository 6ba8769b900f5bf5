//! What DPC++, AdaptiveCpp, chipStar, OpenCL.jl and LLVM's back end write beyond the core.
//!
//! A word after `!` is a number that an older assembler has no name for.

use ferrocl::ProgramBuilder;

use crate::instructions::Case;
use crate::support::{Module, assemble, bytes_of, check, check_program, pieces};

const REQUIRES: &str = r#"OpCapability Int16; OpCapability Groups; OpCapability GenericPointer
    OpCapability SubgroupDispatch; OpCapability SubgroupShuffleINTEL; OpCapability SubgroupBufferBlockIOINTEL
    OpCapability GroupUniformArithmeticKHR; OpCapability MemoryAccessAliasingINTEL; OpCapability OptNoneINTEL
    OpCapability FPFastMathModeINTEL; OpCapability UnstructuredLoopControlsINTEL; OpCapability !6089; OpCapability !6115
    OpCapability !6030; OpCapability ArbitraryPrecisionIntegersINTEL
    OpExtension "SPV_INTEL_subgroups"; OpExtension "SPV_KHR_uniform_group_instructions"
    OpExtension "SPV_INTEL_memory_access_aliasing"; OpExtension "SPV_INTEL_fp_fast_math_mode"
    OpExtension "SPV_INTEL_optnone"; OpExtension "SPV_INTEL_arbitrary_precision_integers""#;

const ANNOTATIONS: &str = "OpExecutionMode %test SubgroupSize 8; %domain = OpAliasDomainDeclINTEL
    %scope = OpAliasScopeDeclINTEL %domain; %scopes = OpAliasScopeListDeclINTEL %scope";

/// The struct and its constant each go on in a second instruction.
const DECLARATIONS: &str = "%ushort = OpTypeInt 16 0; %u3 = OpTypeInt 3 0; %u24 = OpTypeInt 24 0; %u40 = OpTypeInt 40 0
    %global24 = OpTypePointer CrossWorkgroup %u24; %bytes = OpTypePointer CrossWorkgroup %uchar
    %uchar4 = OpTypeVector %uchar 4; %long = OpTypeStruct %uint; OpNop; !0x217ca %uint
    %both = OpConstantComposite %long %uint_5; OpNop; !0x217cb %uint_6";

pub fn module(code: &str) -> Module<'_> {
    Module { requires: REQUIRES, annotations: ANNOTATIONS, declarations: DECLARATIONS, code, functions: "" }
}

pub const SUB_GROUPS: &[Case] = &[
    ("%i = OpBitwiseAnd %uint %x %uint_6; %r = OpSubgroupShuffleINTEL %uint %x %i", |x| x & !1),
    (
        "%v = OpCompositeConstruct %uint2 %uint_0 %x; %w = OpSubgroupShuffleXorINTEL %uint2 %v %uint_5
        %r = OpCompositeExtract %uint %w 1",
        |x| x ^ 5,
    ),
    (
        "%n = OpIAdd %uint %x %uint_8; %d = OpUMod %uint %x %uint_5; %r = OpSubgroupShuffleDownINTEL %uint %x %n %d",
        |x| x + x % 5,
    ),
    ("%p = OpISub %uint %x %uint_8; %d = OpUMod %uint %x %uint_9; %r = OpSubgroupShuffleUpINTEL %uint %p %x %d", |x| {
        x - x % 9
    }),
    (
        "%first = OpBitwiseAnd %ulong %index %ulong_m8; %block = OpPtrAccessChain %global %out %first
        OpSubgroupBlockWriteINTEL %block %x; OpControlBarrier %uint_3 %uint_3 %uint_512
        %octets = OpBitcast %bytes %block; %v = OpSubgroupBlockReadINTEL %uchar4 %octets; %r = OpBitcast %uint %v
        OpControlBarrier %uint_3 %uint_3 %uint_512",
        |x| u32::from_le_bytes([0, 2, 4, 6].map(|word| if x % 4 == 0 { (x & !7) + word + x % 8 / 4 } else { 0 } as u8)),
    ),
    ("%r = OpGroupBitwiseXorKHR %uint %uint_2 InclusiveScan %x", |x| (x & !31..=x).fold(0, |all, x| all ^ x)),
    ("%r = OpGroupBitwiseOrKHR %uint %uint_3 Reduce %x", |x| x | 7),
    ("%r = OpGroupIMulKHR %uint %uint_2 ExclusiveScan %uint_3", |x| 3_u32.wrapping_pow(x % 32)),
    (
        "%c = OpULessThan %bool %x %uint_40; %b = OpGroupLogicalAndKHR %bool %uint_2 Reduce %c
        %r = OpSelect %uint %b %uint_1 %uint_0",
        |x| (x < 32).into(),
    ),
];

pub const HINTS_AND_SLIPS: &[Case] = &[
    (
        "OpStore %own %x Aligned|AliasScopeINTELMask|NoAliasINTELMask 4 %scopes %scopes
        %copy = OpVariable %private Function; OpCopyMemory %copy %own NoAliasINTELMask %scopes Aligned 4
        %r = OpLoad %uint %copy AliasScopeINTELMask %scopes",
        |x| x,
    ),
    ("OpLoopControlINTEL 1; OpBranch %next; %next = OpLabel; %r = OpCopyObject %uint %x", |x| x),
    ("OpStore %own %x Aligned 0; %r = OpLoad %uint %own Aligned 0", |x| x),
    // A barrier for more than the work-group.
    (
        "OpStore %own %x; OpControlBarrier %uint_0 %uint_0 %uint_784; %i = OpBitwiseXor %ulong %index %ulong_31
        %far = OpPtrAccessChain %global %out %i; %r = OpLoad %uint %far; OpControlBarrier %uint_1 %uint_1 %uint_784",
        |x| x ^ 31,
    ),
];

pub const NUMBERS: &[Case] = &[
    ("%n = OpUConvert %u3 %x; %r = OpSConvert %uint %n", |x| ((x as i32) << 29 >> 29) as u32),
    (
        "%n = OpUConvert %u40 %x; %s = OpShiftLeftLogical %u40 %n %uint_36; %t = OpShiftRightLogical %u40 %s %uint_24
        %r = OpUConvert %uint %t",
        |x| (x % 16) << 12,
    ),
    (
        "OpStore %own %uint_m1; %cell = OpBitcast %global24 %own; %n = OpUConvert %u24 %x; OpStore %cell %n
        %r = OpLoad %uint %own",
        |x| 0xff00_0000 | x,
    ),
    ("%r = OpCompositeExtract %uint %both 1", |_| 6),
    // To `bfloat16` and back, where each fourth number is a tie.
    (
        "%n = OpIAdd %uint %x %uint_512; %f = OpConvertUToF %float %n; OpNop; !0x417e4 %ushort %short %f
        OpNop; !0x417e5 %float %g %short; %r = OpConvertFToU %uint %g",
        |x| 4 * (f64::from(x + 512) / 4.0).round_ties_even() as u32,
    ),
    // `OpFmaKHR`.
    ("%f = OpConvertUToF %float %x; OpNop; !0x6114b %float %g %f %f %float_2; %r = OpConvertFToU %uint %g", |x| {
        x * x + 2
    }),
];

fn check_all(cases: &[Case]) {
    for &(code, expected) in cases {
        check_program(ProgramBuilder::spirv(bytes(code)), code, expected);
    }
}

/// The assembler needs an `OpNop` to tell where a numbered instruction starts, and a continuation allows none before it.
pub fn bytes(code: &str) -> Vec<u8> {
    const NOP: u32 = 1 << 16;
    bytes_of(&pieces(&module(code).bytes()).into_iter().filter(|piece| *piece != [NOP]).collect::<Vec<_>>().concat())
}

#[test]
fn sub_groups_and_uniform_arithmetic() {
    check_all(SUB_GROUPS);
}

#[test]
fn hints_and_slips() {
    check_all(HINTS_AND_SLIPS);
}

#[test]
fn odd_widths_long_composites_and_bfloat16() {
    check_all(NUMBERS);
}

#[test]
fn every_version_runs() {
    for (_, minor) in ferrocl_spirv::VERSIONS {
        let mut bytes = Module { code: "%r = OpIMul %uint %x %x", ..Module::default() }.bytes();
        bytes[5] = minor;
        check_program(ProgramBuilder::spirv(bytes), "a plain module", |x| x * x);
    }
}

#[test]
fn a_decoration_allows_one_contraction_and_a_fence_forbids_it() {
    const ALLOW_CONTRACT: &str = "FPFastMathMode !0x10000";
    let code =
        "%f = OpConvertUToF %float %x; %p = OpFMul %float %f %f; %s = OpFAdd %float %p %f; %r = OpBitcast %uint %s";
    let contractions = |requires, annotations: &str| {
        let text = crate::support::translate(&Module { requires, annotations, code, ..Module::default() }.bytes());
        text.unwrap().matches(" contract").count()
    };
    let (off, allowed) = ("OpExecutionMode %test ContractionOff", format!("OpDecorate %p {ALLOW_CONTRACT}"));
    assert_eq!(contractions("", ""), 2);
    assert_eq!(contractions("", off), 0);
    assert_eq!(contractions("OpCapability FPFastMathModeINTEL", &format!("{off}; {allowed}")), 1);
    assert_eq!(contractions("OpCapability !6029", "OpDecorate %p FPFastMathMode NotNaN"), 1);
    assert_eq!(contractions("OpCapability !6144", &allowed), 0);
}

#[test]
fn a_format_may_lie_in_global_memory() {
    let module = Module {
        requires: r#"OpExtension "SPV_EXT_relaxed_printf_string_address_space""#,
        declarations: "%bytes = OpTypePointer CrossWorkgroup %uchar",
        // The work-item's word is zero, and so an empty format.
        code: "%format = OpBitcast %bytes %own; %status = OpExtInst %uint %std printf %format; %r = OpIAdd %uint %status %uint_256",
        ..Module::default()
    };
    check(module, |_| 256);
}

#[test]
fn a_kernel_may_take_a_generic_pointer() {
    let module = Module { requires: "OpCapability GenericPointer", code: "%r = OpNot %uint %x", ..Module::default() };
    let bytes = assemble(&module.text().replace("CrossWorkgroup", "Generic"));
    check_program(ProgramBuilder::spirv(bytes), "a generic argument", |x| !x);
}
