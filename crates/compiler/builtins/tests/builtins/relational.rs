//! Comparisons, classes, and functions that pick components.

use crate::number::{FLOATS, INT, INTEGERS, all_types, integer_of};
use crate::table::Table;

#[test]
fn true_is_one_for_scalars_and_all_ones_for_vectors() {
    for (ty, width) in FLOATS.into_iter().flat_map(|ty| [(ty, 1), (ty, 3)]) {
        let (result, yes) = if width == 1 { (INT, 1) } else { (integer_of(ty.bits, true), -1) };
        let mut table = Table::new(&[ty, ty], width);
        let answer = move |holds: bool| Some(result.wrap(yes * i128::from(holds)));
        let mut add = |expression, test: fn(f64, f64) -> bool| {
            table.exactly(result, expression, move |v| answer(test(ty.decode(v[0]), ty.decode(v[1]))));
        };
        add("isequal(x, y)", |x, y| x == y);
        add("isnotequal(x, y)", |x, y| x != y);
        add("isgreater(x, y)", |x, y| x > y);
        add("isgreaterequal(x, y)", |x, y| x >= y);
        add("isless(x, y)", |x, y| x < y);
        add("islessequal(x, y)", |x, y| x <= y);
        add("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne()));
        add("isordered(x, y)", |x, y| x.partial_cmp(&y).is_some());
        add("isunordered(x, y)", |x, y| x.partial_cmp(&y).is_none());
        add("isfinite(x)", |x, _| x.is_finite());
        add("isinf(x)", |x, _| x.is_infinite());
        add("isnan(x)", |x, _| x.is_nan());
        add("signbit(x)", |x, _| x.is_sign_negative());
        let normal = ty.decode(1 << (ty.precision - 1))..f64::INFINITY;
        table.exactly(result, "isnormal(x)", move |v| answer(normal.contains(&ty.decode(v[0]).abs())));
        let code = format!("as_{}(x)", integer_of(ty.bits, false).vector(width));
        table.exactly(result, &format!("isnan(nan({code}))"), move |_| answer(true));
        table.check();
    }
}

#[test]
fn select_tests_a_whole_scalar_and_the_top_bits_of_a_vector() {
    for (ty, width) in all_types().flat_map(|ty| [(ty, 1), (ty, 4)]) {
        let mut table = Table::new(&[ty; 3], width);
        for is_signed in [false, true] {
            let call = format!("select(x, y, as_{}(z))", integer_of(ty.bits, is_signed).vector(width));
            let ignored = if width == 1 { 0 } else { ty.bits - 1 };
            table.exactly(ty, &call, move |v| Some(v[usize::from(v[2] >> ignored != 0)]));
        }
        table.exactly(ty, "bitselect(x, y, z)", |v| Some(v[0] & !v[2] | v[1] & v[2]));
        table.check();
    }
}

#[test]
fn any_and_all() {
    for ty in INTEGERS.into_iter().filter(|ty| ty.is_signed) {
        let mut table = Table::new(&[ty; 3], 1);
        for (name, least) in [("any", 1), ("all", 3)] {
            let vote = move |v: &[u64]| Some((v.iter().filter(|&&bits| ty.integer(bits) < 0).count() >= least).into());
            table.exactly(INT, &format!("{name}(({ty}3)(x, y, z))"), vote);
            table.exactly(INT, &format!("{name}(({ty}16)(({ty}8)x, ({ty}4)x, x, y, x, z))"), vote);
        }
        table.check();
    }
}

#[test]
fn shuffles_use_the_low_bits_of_the_mask() {
    for ty in all_types() {
        let index = integer_of(ty.bits, false);
        let mut table = Table::new(&[ty, ty, ty, index], 1);
        let mask = format!("({index}8)(({index}4)0, 1, w, 2, 3)");
        table.exactly(ty, &format!("shuffle(({ty}4)(x, y, z, y), {mask}).s5"), |v| {
            Some(v[[0, 1, 2, 1][v[3] as usize % 4]])
        });
        let call = format!("shuffle2(({ty}2)(x, y), ({ty}2)(z, x), {mask}).s5");
        table.exactly(ty, &call, |v| Some(v[v[3] as usize % 4 % 3]));
        table.check();
    }
}
