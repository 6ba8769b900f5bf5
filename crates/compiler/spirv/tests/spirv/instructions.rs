//! Instructions that Clang does not write, or whose meaning differs from that of LLVM's namesake.

use crate::support::{Module, check};

/// The code that makes `%r` from `%x`, and the same as a function.
pub type Case = (&'static str, fn(u32) -> u32);

const DECLARATIONS: &str = "%pair = OpTypeStruct %uint %uint; %twin = OpTypeStruct %uint %uint
    %uchar4 = OpTypeVector %uchar 4; %float2 = OpTypeVector %float 2; %bool2 = OpTypeVector %bool 2";

const REQUIRES: &str = r#"OpCapability Groups; OpCapability GenericPointer; OpCapability BitInstructions
    OpCapability DotProduct; OpCapability DotProductInput4x8BitPacked; OpCapability ExpectAssumeKHR
    OpCapability GroupNonUniformBallot; OpCapability GroupNonUniformClustered; OpCapability GroupNonUniformRotateKHR
    OpCapability AtomicFloat32AddEXT; OpCapability AtomicFloat32MinMaxEXT; OpCapability ShaderClockKHR
    OpExtension "SPV_KHR_bit_instructions"; OpExtension "SPV_KHR_integer_dot_product"
    OpExtension "SPV_KHR_expect_assume"; OpExtension "SPV_KHR_subgroup_rotate"; OpExtension "SPV_KHR_shader_clock"
    OpExtension "SPV_EXT_shader_atomic_float_add"; OpExtension "SPV_EXT_shader_atomic_float_min_max""#;

pub fn module(code: &str) -> Module<'_> {
    Module { requires: REQUIRES, declarations: DECLARATIONS, code, ..Module::default() }
}

fn check_all(cases: &[Case]) {
    cases.iter().for_each(|&(code, expected)| check(module(code), expected));
}

pub const ARITHMETIC: &[Case] = &[
    ("%r = OpSMod %uint %x %uint_m5", |x| -(-(x as i32)).rem_euclid(5) as u32),
    ("%n = OpSNegate %uint %x; %r = OpSRem %uint %n %uint_5", |x| (x % 5).wrapping_neg()),
    ("%f = OpConvertUToF %float %x; %m = OpFMod %float %f %float_m4; %r = OpBitcast %uint %m", |x| {
        (-(((4 - x % 4) % 4) as f32)).to_bits()
    }),
    ("%p = OpIAddCarry %pair %x %uint_m9; %r = OpCompositeExtract %uint %p 1", |x| (x >= 9).into()),
    ("%p = OpISubBorrow %pair %x %uint_9; %r = OpCompositeExtract %uint %p 1", |x| (x < 9).into()),
    ("%p = OpUMulExtended %pair %x %uint_m1; %r = OpCompositeExtract %uint %p 1", |x| x.saturating_sub(1)),
    ("%p = OpSMulExtended %pair %x %uint_m1; %r = OpCompositeExtract %uint %p 1", |x| x.min(1).wrapping_neg()),
    ("%r = OpShiftRightArithmetic %uint %uint_m64 %uchar_3", |_| -8_i32 as u32),
    ("%y = OpISub %uint %x %uint_9; %c = OpSatConvertSToU %uchar %y; %r = OpUConvert %uint %c", |x| {
        x.saturating_sub(9)
    }),
    (
        "%f = OpConvertUToF %float %x; %v = OpCompositeConstruct %float2 %f %float_2
        %w = OpVectorTimesScalar %float2 %v %float_3; %d = OpDot %float %v %w; %r = OpConvertFToU %uint %d",
        |x| 3 * x * x + 12,
    ),
    (
        "%f = OpBitcast %float %x; %q = OpFDiv %float %f %f; %v = OpCompositeConstruct %float2 %q %float_1
        %n = OpIsNan %bool2 %v; %b = OpAny %bool %n; %r = OpSelect %uint %b %uint_1 %uint_0",
        |x| (x == 0).into(),
    ),
    ("%r = OpExtInst %uint %std s_clamp %x %uint_m3 %uint_20", |x| x.min(20)),
    ("%r = OpExtInst %uint %std u_mad_sat %x %uint_m1 %uint_5", |x| if x == 0 { 5 } else { u32::MAX }),
];

pub const STRUCTURE: &[Case] = &[
    (
        "%p = OpCompositeConstruct %pair %x %uint_3; %b = OpULessThan %bool %x %uint_9
        %q = OpCompositeInsert %pair %uint_7 %p 0; %s = OpSelect %pair %b %p %q
        %t = OpCopyLogical %twin %s; %r = OpCompositeExtract %uint %t 0",
        |x| if x < 9 { x } else { 7 },
    ),
    (
        "%a = OpCompositeConstruct %uint2 %x %uint_1; %b = OpCompositeConstruct %uint4 %uint_5 %a %uint_6
        %v = OpVectorShuffle %uint4 %a %b 5 0 2 4; %i = OpUMod %uint %x %uint_4; %r = OpVectorExtractDynamic %uint %v %i",
        |x| [6, x, 5, 1][x as usize % 4],
    ),
    ("%d = OpPtrDiff %ulong %out %own; %r = OpSConvert %uint %d", u32::wrapping_neg),
    ("%e = OpPtrEqual %bool %out %own; %r = OpSelect %uint %e %uint_1 %uint_0", |x| (x == 0).into()),
    // Two edges come from one block, and a block stands before the one that defines its operand.
    (
        "OpSwitch %index %first 3 %last 4 %last
        %second = OpLabel; %b = OpIAdd %uint %a %uint_1; OpBranch %last
        %first = OpLabel; %a = OpIMul %uint %x %x; OpBranch %second
        %dead = OpLabel; OpBranch %last
        %last = OpLabel; %r = OpPhi %uint %x %entry %b %second %uint_0 %dead",
        |x| if x == 3 || x == 4 { x } else { x * x + 1 },
    ),
    // A loop with two entries.
    (
        "%odd = OpBitwiseAnd %uint %x %uint_1; %c = OpIEqual %bool %odd %uint_1; OpBranchConditional %c %double %add
        %double = OpLabel; %a = OpPhi %uint %x %entry %r %add; %b = OpIAdd %uint %a %a; OpBranch %add
        %add = OpLabel; %d = OpPhi %uint %x %entry %b %double; %r = OpIAdd %uint %d %uint_3
        %more = OpULessThan %bool %r %uint_100; OpBranchConditional %more %double %end; %end = OpLabel",
        |x| std::iter::successors(Some((x << (x % 2)) + 3), |r| Some(2 * r + 3)).find(|&r| r >= 100).unwrap(),
    ),
];

pub const EXTENSIONS: &[Case] = &[
    ("%r = OpBitFieldInsert %uint %uint_m1 %x %uchar_4 %ulong_3", |x| !0x70 | (x & 7) << 4),
    ("%r = OpBitFieldSExtract %uint %x %uint_1 %uint_3", |x| ((x as i32) << 28 >> 29) as u32),
    ("%r = OpBitReverse %uint %x", u32::reverse_bits),
    ("%r = OpSDot %uint %x %uint_m2 PackedVectorFormat4x8Bit", |x| (2 * x).wrapping_neg()),
    ("%r = OpSUDot %uint %uint_m2 %x PackedVectorFormat4x8Bit", |x| (2 * x).wrapping_neg()),
    ("%r = OpUDotAccSat %uint %x %uint_m2 %uint_m999 PackedVectorFormat4x8Bit", |x| {
        (254 * x).saturating_add(-999_i32 as u32)
    }),
    ("%b = OpULessThan %bool %x %uint_999; OpAssumeTrueKHR %b; %r = OpExpectKHR %uint %x %uint_3", |x| x),
    (
        "%a = OpReadClockKHR %ulong %uint_1; %h = OpReadClockKHR %uint2 %uint_1; %b = OpBitcast %ulong %h
        %c = OpULessThanEqual %bool %a %b; %r = OpSelect %uint %c %uint_1 %uint_0",
        |_| 1,
    ),
];

/// The scope 2 is the work-group, and 3 the sub-group.
pub const GROUPS: &[Case] = &[
    ("%r = OpGroupIAdd %uint %uint_2 ExclusiveScan %x", |x| (x & !31..x).sum()),
    ("%n = OpSNegate %uint %x; %r = OpGroupSMin %uint %uint_2 Reduce %n", |x| (x | 31).wrapping_neg()),
    ("%r = OpGroupBroadcast %uint %uint_2 %x %ulong_5", |x| x & !31 | 5),
    ("%r = OpGroupNonUniformUMax %uint %uint_3 ClusteredReduce %x %uint_4", |x| x | 3),
    ("%r = OpGroupNonUniformRotateKHR %uint %uint_3 %x %uint_1 %uint_4", |x| x & !3 | (x + 1) & 3),
    (
        "%odd = OpBitwiseAnd %uint %x %uint_1; %c = OpIEqual %bool %odd %uint_1
        %b = OpGroupNonUniformBallot %uint4 %uint_3 %c; %r = OpGroupNonUniformBallotFindLSB %uint %uint_3 %b",
        |_| 1,
    ),
];

pub const ATOMICS: &[Case] = &[
    (
        "OpAtomicStore %own %uint_1 %uint_4 %x; %o = OpAtomicIDecrement %uint %own %uint_1 %uint_16; %r = OpAtomicLoad %uint %own %uint_1 %uint_2",
        |x| x.wrapping_sub(1),
    ),
    ("%o = OpAtomicCompareExchange %uint %own %uint_1 %uint_8 %uint_2 %uint_7 %x; %r = OpLoad %uint %own", |x| {
        if x == 0 { 7 } else { 0 }
    }),
    (
        "%a = OpAtomicFlagTestAndSet %bool %own %uint_1 %uint_0; %b = OpAtomicFlagTestAndSet %bool %own %uint_1 %uint_0
        %c = OpLogicalNotEqual %bool %a %b; %r = OpSelect %uint %c %x %uint_0",
        |x| x,
    ),
];

#[test]
fn arithmetic() {
    check_all(ARITHMETIC);
}

#[test]
fn composites_pointers_and_branches() {
    check_all(STRUCTURE);
}

#[test]
fn extensions() {
    check_all(EXTENSIONS);
}

#[test]
fn groups() {
    check_all(GROUPS);
}

#[test]
fn atomics() {
    check_all(ATOMICS);
    let code = "%cell = OpBitcast %floats %own; %f = OpConvertUToF %float %x
        %a = OpAtomicFAddEXT %float %cell %uint_1 %uint_0 %f; %b = OpAtomicFMinEXT %float %cell %uint_1 %uint_0 %float_9p5
        %r = OpLoad %uint %own";
    let declarations = "%floats = OpTypePointer CrossWorkgroup %float";
    check(Module { declarations, ..module(code) }, |x| (x as f32).min(9.5).to_bits());
}

#[test]
fn decorations_round_and_saturate() {
    let code = "%f = OpConvertUToF %float %x; %g = OpFMul %float %f %float_5p25
        %c = OpConvertFToU %uchar %g; %r = OpUConvert %uint %c";
    let annotations = "OpDecorate %both FPRoundingMode RTP; OpDecorate %both SaturatedConversion
        %both = OpDecorationGroup; OpGroupDecorate %both %c";
    check(Module { annotations, ..module(code) }, |x| (21 * x).div_ceil(4).min(255));
}
