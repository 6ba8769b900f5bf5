use std::fmt::Debug;

use ferrocl::Half;
use ferrocl::vector::UInt2;
use ferrocl_algo::{Algorithms, Number};

use crate::support::*;

fn running<T: Copy>(data: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals = vec![identity];
    data.iter().enumerate().for_each(|(at, &next)| totals.push(combine(totals[at], next)));
    totals
}

fn check_sums<T: Number + Default + Debug + PartialEq>(algorithms: &Algorithms, data: &[T], add: fn(T, T) -> T) {
    let (input, output, totals) = (upload(data), blank(data.len()), running(data, T::default(), add));
    assert_eq!(algorithms.sum(&input).unwrap(), totals[data.len()]);
    algorithms.inclusive_sum(&input, &output).unwrap();
    assert_same(&download(&output), totals[1..].to_vec());
    algorithms.exclusive_sum(&input, &input).unwrap();
    assert_same(&download(&input), totals[..data.len()].to_vec());
}

#[test]
fn sums_wrap() {
    arrays(|bits| bits as i8, |algorithms, data| check_sums(algorithms, &data, i8::wrapping_add));
    arrays(|bits| bits as i64, |algorithms, data| check_sums(algorithms, &data, i64::wrapping_add));
}

#[test]
fn sums_of_small_floats_are_exact() {
    arrays(|bits| (bits % 64) as f32 - 30.0, |algorithms, data| check_sums(algorithms, &data, |a, b| a + b));
}

#[test]
fn sums_halves_or_names_the_extension() {
    match FORMS[0].sum(&upload(&[Half::ONE; 100])) {
        Ok(sum) => assert_eq!(sum.to_f32(), 100.0),
        Err(error) => assert!(!QUEUE.device().supports("cl_khr_fp16") && error.to_string().contains("cl_khr_fp16")),
    }
}

#[test]
fn products_wrap() {
    arrays(
        |bits| bits as u16 | 1,
        |algorithms, data| {
            assert_eq!(algorithms.product(&upload(&data)).unwrap(), data.iter().fold(1u16, |a, &b| a.wrapping_mul(b)));
        },
    );
}

fn check_extremes<T: Number + Default + Debug + PartialOrd>(
    algorithms: &Algorithms,
    data: &[T],
    pick: [fn(T, T) -> T; 2],
) {
    let input = upload(data);
    let expected = pick.map(|pick| data.iter().copied().reduce(pick));
    let found = [algorithms.min(&input).unwrap(), algorithms.max(&input).unwrap()];
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    let places = expected.map(|it| it.map(|value| data.iter().position(|x| *x == value).unwrap_or(0)));
    assert_eq!([algorithms.min_position(&input).unwrap(), algorithms.max_position(&input).unwrap()], places);
}

#[test]
fn finds_the_first_extremes() {
    arrays(|bits| bits as i16, |algorithms, data| check_extremes(algorithms, &data, [i16::min, i16::max]));
    let value = |bits: u64| if bits.is_multiple_of(3) { f64::NAN } else { f64::from(bits as i32) };
    arrays(value, |algorithms, data| check_extremes(algorithms, &data, [f64::min, f64::max]));
    FORMS.iter().for_each(|algorithms| check_extremes(algorithms, &[f64::NAN; 70], [f64::min, f64::max]));
}

#[test]
fn reduces_structs() {
    arrays(record, |algorithms, data| {
        let least = Record { score: i32::MIN, ..Record::default() };
        let best = algorithms.reduce(&upload(&data), least, "a.score > b.score ? a : b").unwrap();
        assert_eq!(best, data.into_iter().max_by_key(|it| it.score).unwrap_or(least));
    });
}

#[test]
fn scans_keep_the_order() {
    // Composing functions `x * a + b` is associative, and not commutative.
    const COMPOSE: &str = "(uint2)(a.x * b.x, a.y * b.x + b.y)";
    let compose = |a: UInt2, b: UInt2| UInt2([a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])]);
    arrays(
        |bits| UInt2([bits as u32 | 1, (bits >> 32) as u32]),
        |algorithms, data| {
            let (input, output, identity) = (upload(&data), blank(data.len()), UInt2([1, 0]));
            let totals = running(&data, identity, compose);
            algorithms.exclusive_scan(&input, &output, identity, COMPOSE).unwrap();
            assert_same(&download(&output), totals[..data.len()].to_vec());
            algorithms.inclusive_scan(&input, &input, identity, COMPOSE).unwrap();
            assert_same(&download(&input), totals[1..].to_vec());
        },
    );
}
