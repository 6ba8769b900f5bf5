use std::fmt::Debug;

use ferrocl::{Element, Half};
use ferrocl_algo::{Algorithms, Expression, Number};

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
    arrays(function, |algorithms, data| {
        let (input, output, totals) = (upload(&data), blank(data.len()), running(&data, SAME, compose));
        algorithms.exclusive_scan(&input, &output, SAME, COMPOSE).unwrap();
        assert_same(&download(&output), totals[..data.len()].to_vec());
        algorithms.inclusive_scan(&input, &input, SAME, COMPOSE).unwrap();
        assert_same(&download(&input), totals[1..].to_vec());
    });
}

#[test]
fn dot_products_are_as_wide_as_asked() {
    arrays(
        |bits| (bits as i8, (bits >> 20) as i32),
        |algorithms, data| {
            let (x, y): (Vec<_>, Vec<_>) = data.iter().copied().unzip();
            let exact: i64 = data.iter().map(|&(x, y)| i64::from(x) * i64::from(y)).sum();
            assert_eq!(algorithms.dot_as::<i64>(&upload(&x), &upload(&y)).unwrap(), exact);
            assert_eq!(algorithms.sum_as::<i64>(&upload(&y)).unwrap(), y.iter().map(|&y| i64::from(y)).sum::<i64>());
            // The sum needs more bits than an `f32` has.
            let floats: Vec<_> = y.iter().map(|&y| f32::from(y as i16)).collect();
            let squares: f64 = floats.iter().map(|&x| f64::from(x) * f64::from(x)).sum();
            let (floats, small) = (upload(&floats), upload(&x.iter().map(|x| f32::from(x % 8)).collect::<Vec<_>>()));
            assert_eq!(algorithms.dot_as::<f64>(&floats, &floats).unwrap(), squares);
            assert_eq!(
                algorithms.dot(&small, &small).unwrap(),
                x.iter().map(|x| f32::from(x % 8).powi(2)).sum::<f32>()
            );
        },
    );
}

#[test]
fn maps_and_reduces_into_a_struct() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Summary {
        least: i32,
        weighted: i64,
    }
    const JOIN: &str = "Summary { least: min(a.least, b.least), weighted: a.weighted + b.weighted }";

    arrays(record, |algorithms, data| {
        let (input, none) = (upload(&data), Summary { least: i32::MAX, weighted: 0 });
        let term = Expression::new("(Summary){x.score, (i - from) * x.tag}").with("from", 9);
        let expected = Summary {
            least: data.iter().map(|it| it.score).fold(i32::MAX, i32::min),
            weighted: data.iter().zip(-9..).map(|(it, weight)| weight * i64::from(it.tag)).sum(),
        };
        assert_eq!(algorithms.map_reduce(&input, term, none, JOIN).unwrap(), expected);
        let tags = upload(&data.iter().rev().map(|it| it.tag).collect::<Vec<_>>());
        let matches = data.iter().zip(data.iter().rev()).filter(|(x, y)| x.tag < y.tag).count();
        assert_eq!(algorithms.zip_reduce(&input, &tags, "x.tag < y", 0u64, "a + b").unwrap(), matches as u64);
    });
}
