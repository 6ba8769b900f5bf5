use std::f64::consts::TAU;
use std::fmt::Debug;

use ferrocl_algo::{Fft, Real, RealFft};

use crate::support::*;

type Complex = [f64; 2];

/// Splits off the least factor of the length. For a prime, that is the sum of the definition.
fn spectrum(signal: &[Complex]) -> Vec<Complex> {
    let len = signal.len();
    let Some(factor) = (2..=len).find(|factor| len.is_multiple_of(*factor)) else { return signal.to_vec() };
    let part = |first| spectrum(&Vec::from_iter(signal.iter().copied().skip(first).step_by(factor)));
    let parts: Vec<_> = (0..factor).map(part).collect();
    let number = |k: usize| {
        parts.iter().enumerate().fold([0.0; 2], |sum, (j, part)| {
            let ([x, y], (sine, cosine)) = (part[k % part.len()], (-TAU * (j * k % len) as f64 / len as f64).sin_cos());
            [sum[0] + x * cosine - y * sine, sum[1] + x * sine + y * cosine]
        })
    };
    (0..len).map(number).collect()
}

/// Transforms each signal along each side.
fn spectra(signals: &[Complex], shape: &[usize]) -> Vec<Complex> {
    let (mut data, mut inner) = (signals.to_vec(), 1);
    for &len in shape.iter().rev() {
        for start in (0..data.len()).filter(|at| at / inner % len == 0) {
            let line = Vec::from_iter((0..len).map(|at| data[start + at * inner]));
            spectrum(&line).into_iter().enumerate().for_each(|(at, number)| data[start + at * inner] = number);
        }
        inner *= len;
    }
    data
}

/// Enough signals to fill more than one work-group, where they are short.
fn signals(shape: &[usize]) -> Vec<Complex> {
    let len: usize = shape.iter().product();
    values(len * (2 + 5000 / len.max(1)).min(300), 1, |bits| {
        [bits as i8, (bits >> 8) as i8].map(|it| f64::from(it) / 128.0)
    })
}

#[track_caller]
fn assert_near(plan: &impl Debug, found: impl ExactSizeIterator<Item = Complex>, expected: &[Complex], limit: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.zip(expected).enumerate() {
        let error = (found[0] - expected[0]).hypot(found[1] - expected[1]);
        assert!(error <= limit, "element {at} of {plan:?} is {found:?}, and should be {expected:?}");
    }
}

trait Precision: Real<Complex: Default + Debug> + Default + Debug + From<f32> + Into<f64> {
    const TOLERANCE: f64;

    fn parts(number: Self::Complex) -> Complex;
}

impl Precision for f32 {
    const TOLERANCE: f64 = 3e-6;

    fn parts(number: Self::Complex) -> Complex {
        number.map(f64::from)
    }
}

impl Precision for f64 {
    const TOLERANCE: f64 = 2e-14;

    fn parts(number: Self::Complex) -> Complex {
        number.0
    }
}

fn check_plan<T: Precision>(plan: &Fft<T>, shape: &[usize]) {
    let (signals, scale) = (signals(shape), (shape.iter().product::<usize>() as f64).sqrt());
    let data = upload(&signals.iter().map(|&[x, y]| T::complex(x, y)).collect::<Vec<_>>());
    plan.forward(&data).unwrap();
    assert_near(plan, download(&data).into_iter().map(T::parts), &spectra(&signals, shape), T::TOLERANCE * scale);
    plan.inverse(&data).unwrap();
    assert_near(plan, download(&data).into_iter().map(T::parts), &signals, T::TOLERANCE);
}

fn check_real_plan<T: Precision>(plan: &RealFft<T>, shape: &[usize]) {
    let (signals, columns) = (Vec::from_iter(signals(shape).iter().map(|z| [z[0], 0.0])), shape[shape.len() - 1]);
    let rows = spectra(&signals, shape);
    let expected: Vec<_> = rows.chunks(columns.max(1)).flat_map(|row| &row[..=columns / 2]).copied().collect();
    assert_eq!(signals.len() * plan.spectrum_len(), expected.len() * plan.signal_len());
    let reals = Vec::from_iter(signals.iter().map(|z| T::from(z[0] as f32)));
    // Pairs are read in place only from an even offset.
    for input in [upload(&reals), ferrocl::Buffer::from_slice(&QUEUE, &reals).unwrap()] {
        let (output, limit) = (blank(expected.len()), T::TOLERANCE * (plan.signal_len() as f64).sqrt());
        plan.forward(&input, &output).unwrap();
        input.fill(&QUEUE, T::default()).unwrap();
        plan.inverse(&output, &input).unwrap();
        assert_near(plan, download(&output).into_iter().map(T::parts), &expected, limit);
        let back = if input.offset() == 0 { input.to_vec(&QUEUE).unwrap() } else { download(&input) };
        assert_near(plan, back.into_iter().map(|x| [x.into(), 0.0]), &signals, T::TOLERANCE);
    }
}

#[test]
fn transforms_any_length() {
    check_some(3, &[0, 1, 2, 17, 143, 420, 512, 8192], 1..200usize, |algorithms, len| {
        check_plan(&algorithms.fft::<f32>(len).unwrap(), &[len]);
    });
}

#[test]
fn transforms_matrices_and_volumes() {
    check_some(2, &[[1, 0, 4], [4, 1, 0], [1, 19, 6], [3, 1024, 2]], [1..5usize, 1..5, 1..5], |algorithms, shape| {
        let [planes, rows, columns] = shape;
        let plan =
            if planes == 1 { algorithms.fft_2d(rows, columns) } else { algorithms.fft_3d(planes, rows, columns) };
        check_plan::<f64>(&plan.unwrap(), &shape);
    });
}

#[test]
fn transforms_real_signals() {
    check_some(2, &[0, 1, 2, 9, 34, 1024, 16_384], 1..100usize, |algorithms, len| {
        check_real_plan(&algorithms.real_fft::<f32>(len).unwrap(), &[len]);
    });
}

#[test]
fn transforms_real_volumes() {
    check_some(1, &[[1, 4, 3], [2, 4, 64]], [1..6usize, 1..6, 1..6], |algorithms, shape @ [planes, rows, columns]| {
        let plan = match planes {
            1 => algorithms.real_fft_2d(rows, columns),
            _ => algorithms.real_fft_3d(planes, rows, columns),
        };
        check_real_plan::<f32>(&plan.unwrap(), &shape);
    });
}

#[test]
fn the_ends_of_a_real_spectrum_have_no_imaginary_parts() {
    for (algorithms, len) in FORMS.iter().flat_map(|algorithms| [2, 9, 34].map(|len| (algorithms, len))) {
        let (mut numbers, signal) = (vec![f32::complex(0.0, 0.0); len / 2 + 1], blank(len));
        numbers[0] = f32::complex(len as f64, 5.0);
        numbers[len / 2][1] = if len % 2 == 0 { 7.0 } else { 0.0 };
        algorithms.real_fft::<f32>(len).unwrap().inverse(&upload(&numbers), &signal).unwrap();
        assert!(download(&signal).iter().all(|x| (x - 1.0).abs() < 1e-5), "{len}");
    }
}

#[cfg(feature = "num-complex")]
#[test]
fn transforms_complex_numbers() {
    use num_complex::Complex32;

    let data = upload(&[Complex32::new(1.0, 2.0), Complex32::new(3.0, 5.0)]);
    FORMS[0].fft::<f32>(2).unwrap().forward(&data.cast().unwrap()).unwrap();
    FORMS[0].map(&data, &data, "Complex32 { re: x.re, im: -x.im }").unwrap();
    assert_eq!(download(&data), [Complex32::new(4.0, -7.0), Complex32::new(-2.0, 3.0)]);
}
