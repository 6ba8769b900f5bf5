//! Loads and stores of `half`. `Table` moves all its vectors with the plain `vload` and `vstore`.

use crate::conversions::MODES;
use crate::inputs;
use crate::number::{DOUBLE, FLOAT, HALF};
use crate::real::Real;
use crate::table::{pack, run, unpack};

#[test]
fn every_half_loads() {
    let input = pack(HALF, 0..1 << 16);
    let body = "vstore4(vload_half4(i, (global half *)in), i, (global float *)out);";
    let loaded = unpack(FLOAT, &run(body, 1 << 14, &input, 4 << 16));
    assert!((0..).zip(loaded).all(|(bits, value)| FLOAT.same(value, FLOAT.encode(HALF.decode(bits)))));
}

#[test]
fn stores_round_once_in_every_mode() {
    for ty in [FLOAT, DOUBLE] {
        // Beside the random values: those halfway between two `half`s, and their neighbours.
        let middle = |bits: u64| ty.encode(HALF.decode(bits).midpoint(HALF.decode(bits + 1)));
        let ties =
            (0..0x7bff).step_by(31).map(middle).flat_map(|bits| [bits - 1, bits, bits + 1, bits | 1 << (ty.bits - 1)]);
        let values: Vec<_> = inputs::rows(&[ty]).concat().into_iter().chain(ties).collect();
        for (suffix, mode) in MODES {
            let body = format!("vstore_half2{suffix}(vload2(i, (global {ty} *)in), i, (global half *)out);");
            let stored = run(&body, values.len() / 2, &pack(ty, values.iter().copied()), 2 * values.len());
            for (&value, result) in values.iter().zip(unpack(HALF, &stored)) {
                assert!(HALF.same(result, Real::of(ty, value).rounded(HALF, mode)), "{suffix} of {}", ty.show(value));
            }
        }
    }
}

#[test]
fn aligned_vectors_of_three_leave_a_gap() {
    let input = pack(HALF, (1..=8).map(|n| HALF.encode(n.into())));
    let moved =
        |body| unpack(HALF, &run(body, 2, &input, 16)).iter().map(|&bits| HALF.decode(bits)).collect::<Vec<_>>();
    let spread = moved("vstorea_half3(vload_half3(i, (global half *)in), i, (global half *)out);");
    assert_eq!(spread, [1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 6.0, 0.0]);
    let packed = moved("vstore_half3(vloada_half3(i, (global half *)in), i, (global half *)out);");
    assert_eq!(packed, [1.0, 2.0, 3.0, 5.0, 6.0, 7.0, 0.0, 0.0]);
}
