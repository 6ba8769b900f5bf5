//! The geometric functions, over the whole range of their arguments.

use crate::number::{FLOAT, FLOATS, HALF, Type};
use crate::real::{Real, mpfr_div, mpfr_hypot};
use crate::table::Table;

fn decode(ty: Type, row: &[u64]) -> Vec<f64> {
    row.iter().map(|&bits| ty.decode(bits)).collect()
}

fn length(v: &[f64]) -> Real {
    let has_nan = v.iter().any(|x| x.is_nan());
    let sum = v.iter().fold(Real::new(0.0), |sum, &x| sum.binary(mpfr_hypot, &Real::new(x)));
    if has_nan { Real::new(f64::NAN) } else { sum }
}

fn first_normalized(mut v: Vec<f64>) -> Real {
    if v.iter().any(|x| x.is_infinite()) {
        v.iter_mut().for_each(|x| *x = if x.is_infinite() { x.signum() } else { 0.0 * *x });
    }
    if v.iter().all(|&x| x == 0.0) { Real::new(v[0]) } else { Real::new(v[0]).binary(mpfr_div, &length(&v)) }
}

#[test]
fn a_tiny_component_beside_a_huge_one_keeps_its_bits() {
    let mut table = Table::new(&[FLOAT], 1);
    let error = |v: &[u64], result| first_normalized(vec![FLOAT.decode(v[0]), 2f64.powi(65)]).error_of(FLOAT, result);
    table.within(FLOAT, "normalize((float2)(x, 0x1p65f)).x", 4.0, error);
    table.check();
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for ty in FLOATS {
        let mut table = Table::new(&[ty; 4], 1);
        for n in 1..=4 {
            let vector = format!("({})({})", ty.vector(n), ["x", "y", "z", "w"][..n].join(", "));
            let (first, size) = (if n == 1 { "" } else { ".x" }, n as f64);
            let limit = if ty == HALF { 0.25 } else { 2.75 } + size / 2.0;
            let error = move |v: &[u64], result| length(&decode(ty, &v[..n])).error_of(ty, result);
            table.within(ty, &format!("length({vector})"), limit, error);
            table.within(ty, &format!("distance(({})0, {vector})", ty.vector(n)), limit, error);
            table.within(
                ty,
                &format!("normalize({vector}){first}"),
                1.0 + size + f64::from(ty != HALF),
                move |v, result| first_normalized(decode(ty, &v[..n])).error_of(ty, result),
            );
        }
        table.check();
    }
}

#[test]
fn products_and_fast_functions() {
    for ty in FLOATS {
        let mut table = Table::new(&[ty; 8], 1);
        let (a, b) = (format!("({ty}4)(x, y, z, w)"), format!("({ty}4)(x2, y2, z2, w2)"));
        let mut add = |expression: String, limit: f64, reference: fn(&[f64]) -> f64| {
            table.within(ty, &expression, limit, move |row, result| {
                let v = decode(ty, row);
                let largest = v.iter().fold(1.0, |largest, x| x.abs().max(largest));
                let ordinary = v.iter().all(|x| (1e-9..100.0).contains(&x.abs()));
                let unit = largest * largest * 2f64.powi(1 - ty.precision as i32);
                if ordinary { (ty.decode(result) - reference(&v)) / unit } else { 0.0 }
            });
        };
        add(format!("dot({a}, {b})"), 7.0, |v| (0..4).map(|k| v[k] * v[k + 4]).sum());
        add(format!("cross({a}, {b}).x"), 3.0, |v| v[1] * v[6] - v[2] * v[5]);
        add(format!("cross({a}, {b}).y"), 3.0, |v| v[2] * v[4] - v[0] * v[6]);
        add(format!("cross(({a}).xyz, ({b}).xyz).z"), 3.0, |v| v[0] * v[5] - v[1] * v[4]);
        if ty == FLOAT {
            add(format!("fast_length({a})"), 8.0, |v| length(&v[..4]).to_f64());
            add(format!("fast_distance(({a}).xy, ({b}).xy)"), 8.0, |v| (v[0] - v[4]).hypot(v[1] - v[5]));
            add(format!("fast_normalize({a}).x"), 8.0, |v| v[0] / length(&v[..4]).to_f64());
        }
        table.check();
    }
}
