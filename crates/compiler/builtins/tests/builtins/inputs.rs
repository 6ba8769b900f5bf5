//! Seeded arguments: every combination of the edge cases, and then random values of several kinds.

use std::env;
use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;

use crate::number::Type;

/// Every vector width divides the number of rows.
const ROW_MULTIPLE: usize = 48;

pub fn rows(types: &[Type]) -> Vec<Vec<u64>> {
    let count = env::var("FERROCL_TEST_SAMPLES").map_or(2000, |text| text.parse().expect("a number of samples"));
    let mut rng = Rng::with_seed(1);
    let mut rows = vec![Vec::new()];
    for &ty in types {
        let edges = &edges(ty);
        rows = rows.iter().flat_map(|row| edges.iter().map(|&edge| [&row[..], &[edge]].concat())).collect();
        rng.shuffle(&mut rows);
        rows.truncate(5000);
    }
    let total = (rows.len() + count).next_multiple_of(ROW_MULTIPLE);
    rows.resize_with(total, || types.iter().map(|&ty| random(ty, &mut rng)).collect());
    rows
}

fn edges(ty: Type) -> Vec<u64> {
    if !ty.is_float() {
        let powers = [0, 1, 2, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63].into_iter().filter(|&bit| bit < ty.bits);
        return powers
            .flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, -1 << bit])
            .map(|n| ty.wrap(n))
            .collect();
    }
    let (least_normal, infinity) = (1 << (ty.precision - 1), ty.encode(f64::INFINITY));
    let powers = [ty.precision - 1, ty.precision, 31, 32, 63, 64].map(|power| 2f64.powi(power as i32));
    let values =
        [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 10.0, 255.5, 65520.0, FRAC_PI_2, f64::NAN].into_iter().chain(powers);
    let neighbours = [ty.encode(0.5) - 1, ty.encode(1.0) - 1, ty.encode(1.0) + 1];
    let bits = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity].into_iter().chain(neighbours);
    bits.chain(values.map(|value| ty.encode(value))).flat_map(|bits| [bits, bits | 1 << (ty.bits - 1)]).collect()
}

fn random(ty: Type, rng: &mut Rng) -> u64 {
    if !ty.is_float() {
        return ty.wrap((rng.i64(..) >> if rng.bool() { 64 - ty.bits } else { rng.u32(64 - ty.bits..64) }).into());
    }
    let (unit, size) = (rng.f64() * 2.0 - 1.0, 2f64.powi(rng.i32(0..24)));
    let near = |value: f64, rng: &mut Rng| ty.wrap(i128::from(ty.encode(value)) + rng.i128(-2..=2));
    match rng.u8(..10) {
        0 | 1 => ty.wrap(rng.i128(..)),
        2 | 3 => ty.encode(unit),
        4 => ty.encode(unit * 4.0),
        5 => ty.encode(unit * 2f64.powi(rng.i32(-30..45))),
        6 => ty.encode(unit * (ty.exponent_limit() + ty.precision) as f64 * [0.04, 0.2, LN_2, 1.0][rng.usize(..4)]),
        7 => ty.encode(1.0 + unit / size),
        8 => near((unit * size).round() / 2.0, rng),
        _ => near((unit * size).round() * FRAC_PI_2, rng),
    }
}
