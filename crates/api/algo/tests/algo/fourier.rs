use std::f64::consts::TAU;
use std::fmt::Debug;

use ferrocl_algo::{Fft, Real};

use crate::support::*;

fn by_definition(signal: &[[f64; 2]], rows: usize, columns: usize) -> impl Iterator<Item = [f64; 2]> {
    let share = |product: usize, len: usize| (product % len) as f64 / len as f64;
    (0..signal.len()).map(move |k| {
        signal.iter().enumerate().fold([0.0; 2], |sum, (j, [x, y])| {
            let turns = share((j / columns) * (k / columns), rows) + share((j % columns) * (k % columns), columns);
            let (sine, cosine) = (-TAU * turns).sin_cos();
            [sum[0] + x * cosine - y * sine, sum[1] + x * sine + y * cosine]
        })
    })
}

/// Transforms two signals forth and back.
fn check_plan<T>(plan: &Fft<T>, [rows, columns]: [usize; 2], parts: fn(T::Complex) -> [f64; 2], tolerance: f64)
where
    T: Real<Complex: Default + Debug>,
{
    let len = rows * columns;
    let signals = values(2 * len, 1, |bits| [bits as i8, (bits >> 8) as i8].map(|part| f64::from(part) / 128.0));
    let data = upload(&signals.iter().map(|&[x, y]| T::complex(x, y)).collect::<Vec<_>>());
    let assert_near = |expected: &[[f64; 2]], limit: f64| {
        for (at, (found, expected)) in download(&data).into_iter().map(parts).zip(expected).enumerate() {
            let error = (found[0] - expected[0]).hypot(found[1] - expected[1]);
            assert!(error <= limit, "element {at} of {plan:?} is {found:?}, and should be {expected:?}");
        }
    };
    plan.forward(&data).unwrap();
    let spectra: Vec<_> = signals.chunks(len.max(1)).flat_map(|it| by_definition(it, rows, columns)).collect();
    assert_near(&spectra, tolerance * (len as f64).sqrt());
    plan.inverse(&data).unwrap();
    assert_near(&signals, tolerance);
}

#[test]
fn transforms_any_length() {
    check(&[0, 1, 2, 8, 17, 143, 420, 512], 1..200usize, |algorithms, len| {
        check_plan(&algorithms.fft::<f32>(len).unwrap(), [1, len], |z| z.map(f64::from), 3e-6);
    });
}

#[test]
fn transforms_matrices() {
    check(&[[0, 4], [4, 0], [1, 6], [6, 1], [19, 16]], [1..7usize, 1..7], |algorithms, [rows, columns]| {
        check_plan(&algorithms.fft_2d::<f64>(rows, columns).unwrap(), [rows, columns], |z| z.0, 2e-14);
    });
}
