use std::fmt::Debug;

use ferrocl::Image2d;
use ferrocl::pixel::{Format, Rgba, Unorm8};
use ferrocl_algo::{Matrix, Number};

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

/// A batch of small whole numbers, and a way to look one up by its matrix, its row and its column.
fn batch([count, rows, columns]: [usize; 3], is_transposed: bool) -> (Matrix<f32>, impl Fn(&[f32], [usize; 3]) -> f32) {
    let data = upload(&values(count * rows * columns, rows as u64, |bits| (bits % 17) as f32 - 8.0));
    let [lines, each] = if is_transposed { [columns, rows] } else { [rows, columns] };
    let stored = Matrix::batch(&data, count, lines, each).unwrap();
    let element = move |data: &[f32], [matrix, row, column]: [usize; 3]| {
        data[matrix % count * rows * columns + if is_transposed { column * rows + row } else { row * columns + column }]
    };
    (if is_transposed { stored.transposed() } else { stored }, element)
}

fn places([count, rows, columns]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..count * rows * columns).map(move |at| [at / columns / rows, at / columns % rows, at % columns])
}

#[test]
fn multiplies_batches_and_transposes() {
    let fixed = [[0, 2, 2, 2], [50, 4, 4, 4], [3, 16, 5, 16], [2, 1, 30, 1], [2, 100, 9, 70]];
    check(&fixed, [1..4usize, 1..50, 1..20, 17..50], |algorithms, [count, rows, inner, columns]| {
        // The bits transpose each of the three, and make either factor a single matrix.
        for bits in [0, 1, 2, 7, 8 + 2, 16 + 5, 24] {
            let count_of = |bit| if bits & bit == 0 { count } else { 1 };
            let (left, left_at) = batch([count_of(8), rows, inner], bits & 1 != 0);
            let (right, right_at) = batch([count_of(16), inner, columns], bits & 2 != 0);
            let (output, output_at) = batch([count, rows, columns], bits & 4 != 0);
            algorithms.matrix_product(&left, &right, &output).unwrap();
            let [a, b, c] = [left, right, output].map(|it| download(it.buffer()));
            for [matrix, row, column] in places([count, rows, columns]) {
                let sum: f32 =
                    (0..inner).map(|k| left_at(&a, [matrix, row, k]) * right_at(&b, [matrix, k, column])).sum();
                assert_eq!(output_at(&c, [matrix, row, column]), sum, "{bits}: {matrix}, {row}, {column}");
            }
        }
    });
}

#[test]
fn turns_batches_and_views() {
    check(&[[3, 33, 40]], [1..4usize, 1..50, 1..50], |algorithms, [count, rows, columns]| {
        for bits in 0..4 {
            let (input, input_at) = batch([count, rows, columns], bits & 1 != 0);
            let (output, output_at) = batch([count, columns, rows], bits & 2 != 0);
            algorithms.transpose(&input, &output).unwrap();
            let (from, to) = (download(input.buffer()), download(output.buffer()));
            assert!(
                places([count, rows, columns]).all(|[m, r, c]| input_at(&from, [m, r, c]) == output_at(&to, [m, c, r]))
            );
        }
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn multiplies_arrays() {
    let array = ndarray::array![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let (factor, output) = (Matrix::from_array(&QUEUE, &array).unwrap(), matrix(&[0.0; 9], 3, 3));
    FORMS[0].matrix_product(&factor.transposed(), &factor, &output).unwrap();
    assert_eq!(output.to_array(&QUEUE).unwrap(), array.t().dot(&array));
    assert_eq!(factor.transposed().to_array(&QUEUE).unwrap(), array.t());
    let stack = ndarray::stack![ndarray::Axis(0), array, -&array];
    let batch = Matrix::batch_from_array(&QUEUE, &stack).unwrap();
    assert_eq!(batch.batch_to_array(&QUEUE).unwrap(), stack);
    assert_refused(batch.to_array(&QUEUE), "is a batch of 2");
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
