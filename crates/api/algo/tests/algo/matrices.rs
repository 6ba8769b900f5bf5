use std::fmt::Debug;

use ferrocl::Image2d;
use ferrocl::pixel::{Format, Rgba, Unorm8};
use ferrocl_algo::Number;

use crate::support::*;

fn check_products<T: Number + Default + Debug + PartialEq>(make: fn(u64) -> T, multiply_add: fn(T, T, T) -> T) {
    let fixed =
        [[0, 3, 2], [2, 0, 3], [3, 2, 0], [1, 1, 1], [7, 530, 65], [97, 17, 129], [64, 16, 64], [1700, 3, 1400]];
    check(&fixed, [1..70usize, 1..70, 1..70], |algorithms, [rows, inner, columns]| {
        let (a, b) = (values(rows * inner, 1, make), values(inner * columns, 2, make));
        let c = matrix(&vec![make(3); rows * columns], rows, columns);
        algorithms.matrix_product(&matrix(&a, rows, inner), &matrix(&b, inner, columns), &c).unwrap();
        let term = |at: usize, sum, k| multiply_add(a[at / columns * inner + k], b[k * columns + at % columns], sum);
        let expected = (0..rows * columns).map(|at| (0..inner).fold(T::default(), |sum, k| term(at, sum, k)));
        assert_same(&download(c.buffer()), expected);
    });
}

#[test]
fn multiplies_floats() {
    check_products(|bits| (bits % 17) as f32 - 8.0, |a, b, c| a * b + c);
}

#[test]
fn multiplies_integers() {
    check_products(|bits| bits as i64, |a, b, c| a.wrapping_mul(b).wrapping_add(c));
}

#[test]
fn transposes() {
    check(&[[0, 3], [1, 1], [1, 70], [64, 32], [33, 65]], [1..100usize, 1..100], |algorithms, [rows, columns]| {
        let data = values(rows * columns, 1, record);
        let output = matrix(&vec![Record::default(); data.len()], columns, rows);
        algorithms.transpose(&matrix(&data, rows, columns), &output).unwrap();
        assert_same(&download(output.buffer()), (0..data.len()).map(|at| data[at % rows * columns + at / rows]));
    });
}

const WEIGHTS: [f32; 6] = [0.5, -0.25, 0.0, 1.0, 0.25, -0.5];

/// By [`WEIGHTS`] as two rows of three.
fn convolved(data: &[f32], [width, height]: [usize; 2], channels: usize) -> impl Iterator<Item = f32> {
    (0..data.len()).map(move |at| {
        let (x, y) = (at / channels % width, at / channels / width);
        let term = |(k, weight): (usize, &f32)| {
            let (x, y) = ((x + 1).saturating_sub(k % 3).min(width - 1), (y + 1 - k / 3).min(height - 1));
            weight * data[(y * width + x) * channels + at % channels]
        };
        WEIGHTS.iter().enumerate().map(term).sum()
    })
}

#[test]
fn convolves_matrices() {
    check(&[[0, 2], [1, 1], [300, 2]], [1..50usize, 1..50], |algorithms, [width, height]| {
        let data = values(width * height, 1, |bits| f32::from(bits as u8));
        let output = matrix(&data, height, width);
        algorithms.convolve(&matrix(&data, height, width), &matrix(&WEIGHTS, 2, 3), &output).unwrap();
        assert_same(&download(output.buffer()), convolved(&data, [width, height], 1));
    });
}

fn check_images<F: Format<Stored = u8>>() {
    check(&[[1, 1]], [1..40usize, 1..40], |algorithms, size| {
        let data = values(size[0] * size[1] * 4, 1, |bits| bits as u8 & !3);
        let (input, output) = (Image2d::<F>::from_slice(&QUEUE, size, &data), Image2d::zeroed(&QUEUE, size).unwrap());
        algorithms.convolve_image(&input.unwrap(), &matrix(&WEIGHTS, 2, 3), &output).unwrap();
        let data: Vec<_> = data.into_iter().map(f32::from).collect();
        assert_same(&output.to_vec(&QUEUE).unwrap(), convolved(&data, size, 4).map(|value| value as u8));
    });
}

#[test]
fn convolves_images() {
    check_images::<Rgba<Unorm8>>();
    check_images::<Rgba<u8>>();
}
