//! Sweeps over the bit patterns of `half` and `float`, on the device. The reference is the function for `double`,
//! which `math` compares with MPFR.

use std::env;

use crate::math::UNARY;
use crate::number::{FLOAT, HALF, Type, UINT};
use crate::table::{run, unpack};

const ITEMS: usize = 4096;

/// The greatest error in units of the last place, and the bits of an argument that has it.
fn worst_error(ty: Type, name: &str, step: usize) -> (f64, u64) {
    let (Type { bits, precision, .. }, limit) = (ty, ty.exponent_limit());
    let pattern = if ty == HALF { "ushort" } else { "uint" };
    let body = format!(
        "float worst = 0;
        uint where = 0;
        for (ulong first = 0; first < 1ul << {bits}; first += {ITEMS}ul * {step}) {{
            {pattern} pattern = first + i * {step};
            {ty} x = as_{ty}(pattern), result = {name}(x);
            double exact = {name}((double)x), bounded = clamp((double)result, -0x1p{limit}, 0x1p{limit});
            double size = clamp(as_double(as_ulong(exact) & 0x7fful << 52), 0x1p{least}, 0x1p{greatest});
            float error = fabs(bounded - clamp(exact, -0x1p{limit}, 0x1p{limit})) / size * 0x1p{fraction};
            if (isnan(exact) || isnan(result))
                error = isnan(exact) && isnan(result) ? 0 : INFINITY;
            if (error > worst)
                worst = error, where = pattern;
        }}
        ((global uint2 *)out)[i] = (uint2)(as_uint(worst), where);",
        least = 2 - limit,
        greatest = limit - 1,
        fraction = precision - 1,
    );
    let results = unpack(UINT, &run(&body, ITEMS, &[0], ITEMS * 8));
    let worst = results.chunks(2).max().expect("a result");
    (FLOAT.decode(worst[0]), worst[1])
}

fn sweep(ty: Type, step: usize) {
    let mut faults = Vec::new();
    for (name, _, limits) in UNARY {
        let (limit, (error, argument)) = (limits[ty.bits as usize / 32], worst_error(ty, name, step));
        println!("{ty} {name}: {error:.2} of {limit}");
        if error > limit {
            faults.push(format!("{name} is off by {error:.2} for {}", ty.show(argument)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn native_waves_stay_within_one() {
    let body = "uint outside = 0;
        for (uint k = 0; k < 4096; k++) {
            float turn = as_float(0x3f800000 + k * 4096 + (uint)i), any = as_float((k * 4096 + (uint)i) * 255);
            outside |= fabs(native_sin(turn)) > 1 || fabs(native_sin(any)) > 1 || fabs(native_cos(any)) > 1;
        }
        out[i] = outside;";
    assert_eq!(run(body, ITEMS, &[0], ITEMS), [0; ITEMS]);
}

#[test]
fn every_half() {
    sweep(HALF, 1);
}

#[test]
fn floats() {
    sweep(FLOAT, env::var("FERROCL_TEST_STEP").map_or(1021, |text| text.parse().expect("a step")));
}
