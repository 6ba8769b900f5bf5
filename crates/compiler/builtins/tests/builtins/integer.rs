//! The integer functions against arithmetic on `i128`.

use crate::number::{INT, INTEGERS, Type, UINT, integer_of};
use crate::table::Table;

/// The product of two `ulong`s needs all 128 bits.
fn high_half(ty: Type, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> ty.bits
}

#[test]
fn integer_functions() {
    for (ty, vector_width) in INTEGERS.into_iter().zip([16, 8, 3, 4, 2, 4, 3, 2]) {
        for width in [1, vector_width] {
            let (unsigned, bits) = (integer_of(ty.bits, false), ty.bits);
            let mut table = Table::new(&[ty; 3], width);
            let mut add = |result: Type, expression: &str, function: fn(Type, i128, i128, i128) -> i128| {
                table.exactly(result, expression, move |v| {
                    Some(result.wrap(function(ty, ty.integer(v[0]), ty.integer(v[1]), ty.integer(v[2]))))
                });
            };
            add(unsigned, "abs(x)", |_, x, _, _| x.abs());
            add(unsigned, "abs_diff(x, y)", |_, x, y, _| (x - y).abs());
            add(ty, "add_sat(x, y)", |ty, x, y, _| ty.saturate(x + y));
            add(ty, "sub_sat(x, y)", |ty, x, y, _| ty.saturate(x - y));
            add(ty, "hadd(x, y)", |_, x, y, _| (x + y) >> 1);
            add(ty, "rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1);
            add(ty, "clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z)));
            add(ty, "clz(x)", |ty, x, _, _| (ty.wrap(x).leading_zeros() + ty.bits - 64).into());
            add(ty, "ctz(x)", |ty, x, _, _| x.trailing_zeros().min(ty.bits).into());
            add(ty, "popcount(x)", |ty, x, _, _| ty.wrap(x).count_ones().into());
            add(ty, "bit_reverse(x)", |ty, x, _, _| x.reverse_bits() >> (128 - ty.bits));
            add(ty, "mul_hi(x, y)", |ty, x, y, _| high_half(ty, x, y));
            add(ty, "mad_hi(x, y, z)", |ty, x, y, z| high_half(ty, x, y) + z);
            add(ty, "mad_sat(x, y, z)", |ty, x, y, z| ty.saturate(x.saturating_mul(y).saturating_add(z)));
            add(ty, "rotate(x, y)", |ty, x, y, _| {
                let (x, by) = (i128::from(ty.wrap(x)), y.rem_euclid(ty.bits.into()));
                x << by | x >> (i128::from(ty.bits) - by)
            });
            if bits < 64 {
                let expression = format!("upsample(x, as_{}(y))", unsigned.vector(width));
                add(integer_of(2 * bits, ty.is_signed), &expression, |ty, x, y, _| {
                    x << ty.bits | i128::from(ty.wrap(y))
                });
            }
            if bits == 32 {
                add(ty, "mad24(x >> 8, y >> 8, z)", |_, x, y, z| (x >> 8) * (y >> 8) + z);
                add(ty, "mul24(x >> 8, y >> 8)", |_, x, y, _| (x >> 8) * (y >> 8));
            }
            table.check();
        }
    }
}

#[test]
fn long_divisions() {
    for ty in [integer_of(64, true), integer_of(64, false)] {
        for width in [1, 2] {
            let mut table = Table::new(&[ty; 2], width);
            for (expression, is_quotient) in [("x / y", true), ("x % y", false)] {
                table.exactly(ty, expression, move |v| {
                    let (x, y) = (ty.integer(v[0]), ty.integer(v[1]));
                    if is_quotient { x.checked_div(y) } else { x.checked_rem(y) }.map(|result| ty.wrap(result))
                });
            }
            if ty.is_signed && width == 1 {
                table.exactly(ty, "(int)x % y", move |v| {
                    i128::from(v[0] as i32).checked_rem(ty.integer(v[1])).map(|rest| ty.wrap(rest))
                });
            }
            table.check();
        }
    }
}

/// There they are made of estimates in `float`.
#[test]
fn lavapipe_divides_longs_exactly() {
    ferrocl_testkit::vulkan::repeat_tests("", &["long_divisions"]);
}

#[test]
fn bit_fields() {
    for ty in INTEGERS {
        let mut table = Table::new(&[ty, ty, UINT, UINT], 1);
        let places = u64::from(ty.bits) + 1;
        let field = format!("z % {places}, w % ({places} - z % {places})");
        let parts = move |v: &[u64]| (i128::from(v[0]), v[2] % places, v[3] % (places - v[2] % places));
        table.exactly(ty, &format!("bitfield_insert(x, y, {field})"), move |v| {
            let (base, offset, count) = parts(v);
            let mask = ((1 << count) - 1) << offset;
            Some(ty.wrap(base & !mask | i128::from(v[1]) << offset & mask))
        });
        for (name, is_signed) in [("signed", true), ("unsigned", false)] {
            table.exactly(integer_of(ty.bits, is_signed), &format!("bitfield_extract_{name}(x, {field})"), move |v| {
                let (base, offset, count) = parts(v);
                let value = base >> offset & ((1 << count) - 1);
                Some(ty.wrap(if is_signed && 2 * value >= 1 << count { value - (1 << count) } else { value }))
            });
        }
        table.check();
    }
}

#[test]
fn dot_products() {
    let mut table = Table::new(&[UINT; 3], 1);
    for (signs, result) in [("uu", UINT), ("ss", INT), ("us", INT), ("su", INT)] {
        let [a, b] = [0, 1].map(|index| integer_of(8, signs.as_bytes()[index] == b's'));
        let term = move |v: &[u64], shift: u32| a.integer(v[0] >> shift & 255) * b.integer(v[1] >> shift & 255);
        let dot = move |v: &[u64]| [0, 8, 16, 24].map(|shift| term(v, shift)).iter().sum::<i128>();
        let vectors = format!("as_{a}4(x), as_{b}4(y)");
        for call in [format!("dot({vectors})"), format!("dot_4x8packed_{signs}_{result}(x, y)")] {
            table.exactly(result, &call, move |v| Some(result.wrap(dot(v))));
        }
        for start in [format!("dot_acc_sat({vectors}"), format!("dot_acc_sat_4x8packed_{signs}_{result}(x, y")] {
            let call = format!("{start}, ({result})z)");
            table.exactly(result, &call, move |v| Some(result.wrap(result.saturate(dot(v) + result.integer(v[2])))));
        }
    }
    table.check();
}
