//! Integer arithmetic that is widened in a form of its own.

use crate::{LARGE, assert_each, run, word};

#[test]
fn a_long_chain_of_sums_survives_being_regrouped() {
    let body = "uint a = in[i], b = i;
        ulong c = a;
        #pragma unroll
        for (int round = 0; round < 24; round++) {
            uint next = rotate(a, 5u) + b + 0x7f800001;
            c = (c ^ c >> 9) + b + 0x7ff0000000000001;
            b = a, a = next;
        }
        out[i] = a ^ c ^ c >> 32;";
    assert_each(&run(body, LARGE, 64, LARGE), |i| {
        let (a, _, c) = (0..24).fold((word(i), i as u32, u64::from(word(i))), |(a, b, c), _| {
            let next = a.rotate_left(5).wrapping_add(b).wrapping_add(0x7f80_0001);
            (next, a, (c ^ c >> 9).wrapping_add(b.into()).wrapping_add(0x7ff0_0000_0000_0001))
        });
        a ^ (c ^ c >> 32) as u32
    });
}

#[test]
fn no_division_traps() {
    let body = "int divisor = i % 4 - 1, dividend = i & 4 ? INT_MIN : in[i];
        out[i] = dividend / divisor + dividend % divisor + (long)dividend * 0x100000000 / divisor;";
    for items in [64, LARGE] {
        let results = run(body, items, 64, items);
        (3..items)
            .step_by(8)
            .for_each(|i| assert_eq!(results[i], (word(i) / 2 + word(i) % 2).wrapping_add(word(i) << 31)));
    }
}

#[test]
fn quotients_are_exact_at_and_just_below_a_multiple() {
    for (ty, bits, is_signed) in [("uint", 32, false), ("int", 32, true), ("ushort", 16, false), ("short", 16, true)] {
        let body = format!(
            "{ty} d = in[i] * 131 >> i % {bits} | 2, n = ({ty})(in[i ^ 1] * 133) / d * d - (i >> 5 & 1);
            out[i] = ({ty})(n / d) * 31u + ({ty})(n % d);"
        );
        let narrow = |x: i64| if is_signed { x << (64 - bits) >> (64 - bits) } else { x & ((1 << bits) - 1) };
        assert_each(&run(&body, LARGE, 64, LARGE), |i| {
            let d = narrow((word(i).wrapping_mul(131) >> (i % bits) | 2).into());
            let n = narrow(narrow(word(i ^ 1).wrapping_mul(133).into()) / d * d - (i as i64 >> 5 & 1));
            (narrow(n / d) * 31 + n % d) as u32
        });
    }
}

#[test]
fn long_products_and_quotients_are_exact() {
    const DIVISORS: [i64; 7] = [3, 7, -10, 1_000_000_007, i64::MAX, i64::MIN + 1, -1 << 32 | 1];
    let step = |d: i64| {
        format!(
            "mix(x / {d}L) mix(x % {d}L) mix((ulong)x / {d}L) mix((ulong)x % {d}L) mix(mul_hi(x, {d}L))
            mix(mul_hi((ulong)x, (ulong){d}L)) mix(mul_hi(x, (long)sum)) mix(mul_hi((ulong)x, sum))"
        )
    };
    let body = format!(
        "#define mix(value) sum = sum * 31 + (value);
        long x = i < 64 ? (i & 2 ? 1UL << 63 : 0) - (i & 1) : in[i] * 0x9e3779b97f4a7c15UL >> i % 64 ^ -(long)(i >> 6 & 1);
        ulong sum = 0;
        {}
        out[i] = sum ^ sum >> 32;",
        DIVISORS.map(step).join(" ")
    );
    let expected = |i: usize| {
        let x = match i {
            ..64 => (if i & 2 != 0 { i64::MIN } else { 0 }).wrapping_sub(i as i64 & 1),
            _ => (u64::from(word(i)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (i % 64)) as i64 ^ -(i as i64 >> 6 & 1),
        };
        let signed = |y: i64| ((i128::from(x) * i128::from(y)) >> 64) as u64;
        let unsigned = |y: u64| ((u128::from(x as u64) * u128::from(y)) >> 64) as u64;
        let mix = |sum: u64, value: u64| sum.wrapping_mul(31).wrapping_add(value);
        let sum = DIVISORS.into_iter().fold(0, |sum, d| {
            let values = [(x / d) as u64, (x % d) as u64, x as u64 / d as u64, x as u64 % d as u64];
            let sum = values.into_iter().chain([signed(d), unsigned(d as u64)]).fold(sum, mix);
            let sum = mix(sum, signed(sum as i64));
            mix(sum, unsigned(sum))
        });
        (sum ^ sum >> 32) as u32
    };
    for items in [256, LARGE] {
        assert_each(&run(&body, items, 64, items), expected);
    }
}
