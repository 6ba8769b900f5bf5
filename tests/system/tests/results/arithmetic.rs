//! What OpenCL or C leaves open has one value.

use crate::support::*;

fn fold(wide: u64) -> u32 {
    (wide >> 32) as u32 ^ (wide as u32).rotate_left(7)
}

#[test]
fn conversions_saturate_and_narrow_ones_wrap() {
    let inputs = bits(&[
        300.0,
        -1.0,
        -0.9,
        70_000.5,
        2_147_483_648.0,
        -2_147_483_904.0,
        4_294_967_296.0,
        3e9,
        1e19,
        -1e19,
        1e30,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
        -f32::NAN,
        2_147_483_520.0,
        7.9,
    ]);
    type Conversion = fn(f32) -> u64;
    let conversions: [(&str, Conversion); 6] = [
        ("uchar", |x| (x as i32 as u8).into()),
        ("short", |x| x as i32 as i16 as u64),
        ("int", |x| x as i32 as u64),
        ("uint", |x| (x as u32).into()),
        ("long", |x| x as i64 as u64),
        ("ulong", |x| x as u64),
    ];
    for (ty, convert) in conversions {
        let body = format!(
            "float f = as_float(x);
            ulong w = ({ty})f;
            bool agree = w == (ulong)({ty})(double)f && w == (ulong)convert_{ty}(f)
                && w == (ulong)convert_{ty}4((float4)(0, 1, f, 2)).z && w == (ulong)convert_{ty}2((double2)f).y;
            out[i] = agree ? (uint)(w >> 32) ^ rotate((uint)w, 7u) : 12345;"
        );
        case(&body).gives(&inputs, |x| fold(convert(f32::from_bits(x))));
    }
}

#[test]
fn a_constant_converts_as_a_variable_does() {
    case("out[i] = (uchar)300.0f + (uchar)(300.0f * one) + (uint)(-5.0f * one) + (int)(1e10f * one) + (int)NAN;")
        .gives(&[0], |_| 88 + i32::MAX as u32);
}

#[test]
fn signed_data_wraps_round() {
    case(
        "int h = x & 0xffffff; h = h * 1103515245 + 12345; out[i] = h / 65536 + (h < 0) + ((h & 0xffff) * 65536 / 4);",
    )
    .gives(&words(), |x| {
        let hash = ((x & 0xff_ffff) as i32).wrapping_mul(1_103_515_245).wrapping_add(12_345);
        (hash / 65_536 + i32::from(hash < 0) + (hash & 0xffff).wrapping_mul(65_536) / 4) as u32
    });
}

#[test]
fn a_tie_between_zeros_goes_one_way() {
    let zeros = bits(&[0.0, -0.0]);
    let body = "float f = as_float(x), z = zero;
        out[i] = signbit(fmax(f, z)) | signbit(fmax(z * 2, f)) << 1 | signbit(fmin(f, -z)) << 2 | signbit(fmin(-0.0f, f)) << 3;";
    case(body).gives(&zeros, |x| match (is_gpu(), x != 0) {
        (true, _) => 0b1100,
        (false, true) => 0b1101,
        (false, false) => 0b1000,
    });
}

#[test]
fn a_chosen_zero_keeps_its_sign() {
    for (zero, one) in [(0.0_f32, -1.0_f32), (-0.0, 1.0)].map(|(zero, one)| (zero.to_bits(), one.to_bits())) {
        let expected = |x| if x == 0 { zero } else { one };
        case(&format!("out[i] = x ? {one}u : {zero}u;")).gives(&[0, 1], expected);
        let body = format!(
            "float chosen = as_float({zero}u);
            if (x) {{ chosen = as_float({one}u); x = i * i * one / 7 + one; }} else {{ x = (one ^ i) * one % 9; }}
            ((global float *)out)[i + x * zero] = chosen;"
        );
        case(&body).gives(&[0, 1], expected);
    }
}

#[test]
fn denormals_are_flushed_by_operations_that_an_optimizer_would_remove() {
    let inputs = [64, 0x8000_0040, 1.5_f32.to_bits()];
    let flushed = |x: u32| if f32::from_bits(x).is_normal() { x } else { x & 1 << 31 };
    for operation in ["f * one", "-(f * -one)", "f / one", "f - zero", "fma(f, (float)one, -0.0f)", "f * 1.0f"] {
        let body = format!("float f = as_float(x); out[i] = as_uint({operation});");
        Case { body: &body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&inputs, flushed);
    }
    let body = "out[i] = as_uint(as_float(x) * (get_local_id(1) ? in[0] : 1));";
    Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&inputs, flushed);
    let body = "float2 f = as_float(x); out[i] = (f * one == (float2)(0, 1)).x & 1 | as_ushort(one * 3e-5h) << 1
        | (as_ulong(one * 1e-200 * 1e-120) == 0) << 20;";
    let expected = |x| u32::from(flushed(x) << 1 == 0) | 0x1f7 << 1 | u32::from(!is_gpu()) << 20;
    Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&inputs, expected);
    if !is_gpu() {
        let body = "barrier(CLK_GLOBAL_MEM_FENCE); out[i] = as_ulong(1e-310 * -one) == 1UL << 63;";
        Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&inputs, |_| 1);
    }
    // A copy is no operation, since programs keep integers in the components of floats.
    let body = "float f = as_float(x); ((global float *)out)[i] = f > -one ? f : one;";
    Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&inputs, |x| x);
}

#[test]
fn a_built_in_function_that_flushes_takes_denormals_for_zero_throughout() {
    let flushing = |body| Case { body, options: "-cl-denorms-are-zero", ..Case::default() };
    let denormals = [0x201, 0x7f_ffff];
    flushing("out[i] = ilogb(as_float(x));").gives(&denormals, |_| i32::MIN as u32);
    flushing("out[i] = as_uint(ldexp(as_float(x), 126));").gives(&denormals, |_| 0);
    flushing("out[i] = as_uint(nextafter(as_float(x), 1.0f));").gives(&denormals, |x| x + 1);
    // Some of the rests on the way are denormal.
    let dividends: Vec<u32> = (0..200).map(|step| 0x3c11_2459 + step * 0x12_3457).collect();
    let rest = |x| Some(f32::from_bits(x) % f32::from_bits(0x0114_d2f5)).filter(|rest| rest.is_normal());
    flushing("out[i] = as_uint(fmod(as_float(x), as_float(0x0114d2f5)));")
        .gives(&dividends, |x| rest(x).map_or(0, f32::to_bits));
}

#[test]
fn rounding_a_double_up_finds_the_right_denormal_where_floats_are_flushed() {
    let body = "out[i] = as_uint(convert_float_rtp((x + 0.25) * 0x1p-149));";
    Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&[0, 77, 0x7f_ffff], |x| x + 1);
    let body = "out[i] = as_ushort(convert_half_rtp(x * 0x1p-300));";
    Case { body, options: "-cl-denorms-are-zero", ..Case::default() }.gives(&[0, 77], |x| x.min(1));
}

#[test]
fn a_comparison_flushes_its_operands_and_not_what_it_selects() {
    let inputs = [64, 0x8000_0040, 1.5_f32.to_bits()];
    let options = "-cl-denorms-are-zero";
    let body = "float f = as_float(x); out[i] = as_uint(f < 2.0f ? f : 2.0f);";
    Case { body, options, ..Case::default() }.gives(&inputs, |x| x);
    let body = "out[i] = (as_float(64 * one) > 0) | (as_float(x) == as_float(32 * one)) << 1;";
    Case { body, options, ..Case::default() }.gives(&inputs, |x| u32::from(!f32::from_bits(x).is_normal()) << 1);
}

#[test]
fn a_lone_lane_stores_no_more_than_its_element() {
    let source = "kernel void test(global uint *out, global const ulong *in) {
        int i = get_global_id(0);
        out[5 * i] = (in[i] * in[i] + 1) >> 8;
    }";
    let queue = ferrocl_testkit::queue();
    let kernel = build(&queue, source, "");
    let input = ferrocl::Buffer::from_slice(&queue, &vec![0x1234_5678_9abc_u64; LARGE]).unwrap();
    let output = ferrocl::Buffer::from_slice(&queue, &vec![7_u32; 5 * LARGE]).unwrap();
    // SAFETY: each work-item stays within its elements.
    unsafe { kernel.launch(&queue, ferrocl::WorkSize::new(LARGE).with_local(2), &[&output, &input]) }.unwrap();
    let square = (0x1234_5678_9abc_u64.wrapping_pow(2).wrapping_add(1) >> 8) as u32;
    assert!(output.to_vec(&queue).unwrap().chunks(5).all(|record| record == [square, 7, 7, 7, 7]));
}

#[test]
fn an_index_wraps_round_in_its_own_type() {
    let inputs: Vec<u32> = (0..256).collect();
    let body = "global const uint *middle = in + 128;
        int j = x + 48;
        out[i] = j << 16 | middle[(char)(x + x)] << 8 | middle[(char)(j + j)];";
    case(body).gives(&inputs, |x| (x + 48) << 16 | ((2 * x + 128) % 256) << 8 | ((2 * x + 224) % 256));
}

#[test]
fn an_index_wraps_round_in_a_loop_of_narrow_stores() {
    let body = "uint start = i * 512;
        if (i < 9) for (uint j = 0; j < 512 * one; j++) ((global ushort *)out)[start + (j + 3) % 512] = j + 1;";
    let expected = |at: u32| if at < 9 * 512 { (at + 509) % 512 + 1 } else { 0 };
    let words = case(body).run(&[0], LARGE, 64).unwrap();
    assert!((0..).zip(words).all(|(at, word)| word == expected(2 * at + 1) << 16 | expected(2 * at)));
}

#[test]
fn a_short_loop_keeps_its_last_remainder() {
    let body = "float divisor = (ushort)in[0];
        global ushort *own = (global ushort *)(out + i);
        for (int left = i & 7; left; left--) {
            own[0] += left;
            own[1] = convert_long_sat(divisor) > 0 ? 1 % convert_long_sat(divisor) : 1;
        }";
    case(body).gives(&[8, 1, 2, 3, 4, 5, 6, 7], |x| if x == 8 { 0 } else { (1 << 16) + x * (x + 1) / 2 });
}

#[test]
fn a_narrow_store_takes_the_bits_of_a_sum() {
    let body = "float f = (x & 0xffff) + 0.3f;
        ((global ushort *)out)[2 * i] = as_uint(f * 3);
        ((global uchar *)out)[4 * i + 2] = as_ulong(f + 0.1);
        ((global uchar *)out)[4 * i + 3] = as_ushort((half)(x & 127) + 0.25h);";
    case(body).gives(&words(), |x| {
        let number = (x & 0xffff) as f32 + 0.3;
        let half = (((x & 127) as f32 + 0.25).to_bits() >> 13) & 0xff;
        (number * 3.0).to_bits() & 0xffff | u32::from((f64::from(number) + 0.1).to_bits() as u8) << 16 | half << 24
    });
}

#[test]
fn clangs_own_functions_are_opencls() {
    let body = "float f = (x >> 8) * 1e-4f; double whole, part = __builtin_modf(f, &whole);
        out[i] = (__builtin_sinf(f) == sin(f)) + (__builtin_pow(f, 0.3) == pow((double)f, 0.3))
            + (__builtin_fmodf(f, 0.7f) == fmod(f, 0.7f)) + (__builtin_powif(f, 2 + one) == pown(f, 2 + one))
            + (__builtin_lroundf(f) == (long)round(f)) + (whole + part == f && whole == trunc(f));";
    case(body).gives(&words(), |_| 6);
}

#[test]
fn integers_of_128_bits_divide_and_convert() {
    let start = "unsigned long long w = (unsigned long long)(x | 1) << 70 | 12345; long long s = -(long long)w;";
    let wide = |x: u32| u128::from(x | 1) << 70 | 12_345;
    let check = |expression: &str, expected: &dyn Fn(u128, u32) -> u32| {
        case(&format!("{start} out[i] = {expression};")).gives(&words(), |x| expected(wide(x), x));
    };
    check("w / (x + 3ul) + w % 1000003", &|w, x| (w / (u128::from(x) + 3) + w % 1_000_003) as u32);
    check("s / (long long)(x + 3ul) + s % (one + 6)", &|w, x| {
        (-(w as i128) / (i128::from(x) + 3) + -(w as i128) % 7) as u32
    });
    check("as_uint((float)w) + (as_ulong((double)s) >> 29)", &|w, _| {
        (w as f32).to_bits().wrapping_add(((-(w as i128) as f64).to_bits() >> 29) as u32)
    });
    check(
        "((unsigned long long)(x * 1e20) >> 66) + ((long long)(x * -1e20f) >> 80) + (int)(half)(w >> 95)",
        &|w, x| {
            let (double, single) = ((f64::from(x) * 1e20) as u128, (x as f32 * -1e20) as i128);
            ((double >> 66) as u32).wrapping_add((single >> 80) as u32).wrapping_add((w >> 95) as u32)
        },
    );
}

#[test]
fn long_division_is_exact_on_either_side_of_31_bits() {
    let body = "long a = ((long)x << (i / 64 % 2 * one)) - (i / 128 % 8 == 7), b = (x >> i / 2 % 31) + one;
        long q = a / b, r = a % b;
        out[i] = x + (q * b + r != a || r >= b || r < min(a, 0L) || (ulong)x / (ulong)b != x / (uint)b);";
    let mut inputs: Vec<_> = words().into_iter().map(|word| word >> 1).collect();
    inputs.extend([(1 << 31) - 1, (1 << 31) - 2, 1 << 30, 0, 1, 3]);
    case(body).gives(&inputs, |x| x);
}

#[test]
fn longs_are_converted_and_divided_by_constants_on_either_side_of_31_bits() {
    for shift in [0, 1, 9] {
        let body = format!(
            "long a = (long)x << {shift} * one;
            out[i] = as_uint((float)(ulong)a) + as_uint((float)-a) * 3 + (uint)(a / 503) + (uint)((ulong)a % 7);"
        );
        case(&body).gives(&words().into_iter().map(|word| word >> 1).collect::<Vec<_>>(), |x| {
            let a = i64::from(x) << shift;
            let parts =
                [(a as f32).to_bits(), ((-a) as f32).to_bits().wrapping_mul(3), (a / 503) as u32, (a % 7) as u32];
            parts.into_iter().fold(0, u32::wrapping_add)
        });
    }
}

#[test]
fn a_long_product_of_shorts_keeps_its_sign() {
    for shift in [16, 20, 32, 48] {
        let body = format!("out[i] = (ushort)((long)(short)x * (short)(x >> 16) >> {shift});");
        case(&body).gives(&words(), |x| ((i64::from(x as i16) * i64::from((x >> 16) as i16)) >> shift) as u16 as u32);
    }
}

#[test]
fn a_large_integer_overflows_half() {
    for half in ["(half)(x << 29)", "(half)(float)(x << 29)", "convert_half4((uint4)(x, 1, 2, 3) << 29).x"] {
        let expected = |x: u32| if x << 29 == 0 { 0 } else { f32::INFINITY.to_bits() };
        case(&format!("out[i] = as_uint((float){half});")).gives(&words(), expected);
    }
}
