//! Fourier transforms and matrix products.

use ferrocl::vector::Float2;
use ferrocl::{Buffer, Result};
use ferrocl_algo::Matrix;

use crate::{Bench, Contestant};

/// The elements of all the signals of a row.
const LEN: usize = 1 << 22;

fn name(kind: &str, shape: [usize; 3]) -> String {
    let sides: Vec<_> = shape.iter().filter(|&&side| side > 1).map(usize::to_string).collect();
    format!("{kind} {} of {}", LEN / shape.iter().product::<usize>(), sides.join("x"))
}

#[track_caller]
fn assert_near(bench: &Bench, ours: &Buffer<f32>, theirs: &Buffer<f32>) -> Result<()> {
    let term = "(float2)(fabs(x - y), fabs(x))";
    let Float2([error, largest]) = bench.algorithms.zip_reduce(ours, theirs, term, Float2::default(), "max(a, b)")?;
    assert!(error < 1e-5 * largest, "{error} of {largest}");
    Ok(())
}

pub fn complex_transforms(bench: &Bench) -> Result<()> {
    for shape @ [planes, rows, columns] in [[1, 1, 1024], [1, 1, 1 << 20], [1, 1024, 1024], [128; 3]] {
        let (input, ours) = (bench.random::<f32>(2 * LEN, "(int)x * 1e-9")?, bench.zeroed(2 * LEN)?);
        let (theirs, plan) = (bench.zeroed(2 * LEN)?, bench.algorithms.fft_3d::<f32>(planes, rows, columns)?);
        let restore = || [&ours, &theirs].iter().try_for_each(|data| data.copy_from(&bench.queue, &input).map(drop));
        let contestants: [Contestant; 2] =
            [("", &|| plan.forward(&ours.cast()?)), ("clFFT", &|| bench.peers.run("fft", &[theirs.as_raw()], &shape))];
        bench.row(&name("fft", shape), &restore, &contestants)?;
        contestants[0].1()?;
        assert_near(bench, &ours, &theirs)?;
    }
    Ok(())
}

pub fn real_transforms(bench: &Bench) -> Result<()> {
    for shape @ [planes, rows, columns] in [[1, 1, 1024], [1, 1, 1 << 20], [128; 3]] {
        let (input, len) = (bench.random::<f32>(LEN, "(int)x * 1e-9")?, LEN / columns * (columns + 2));
        let (ours, theirs) = (bench.zeroed::<f32>(len)?, bench.zeroed::<f32>(len)?);
        let plan = bench.algorithms.real_fft_3d(planes, rows, columns)?;
        let clfft = || bench.peers.run("real_fft", &[input.as_raw(), theirs.as_raw()], &shape);
        bench.pair(&name("real fft", shape), &|| plan.forward(&input, &ours.cast()?), ("clFFT", &clfft))?;
        assert_near(bench, &ours, &theirs)?;
    }
    Ok(())
}

fn product(bench: &Bench, name: &str, count: usize, side: usize, transposes: [bool; 2]) -> Result<()> {
    let batch = |formula| Matrix::batch(&bench.random::<f32>(count * side * side, formula)?, count, side, side);
    let (ours, theirs) = (batch("0")?, batch("0")?);
    let factor = |formula, is_transposed| batch(formula).map(|it| if is_transposed { it.transposed() } else { it });
    let (a, b) = (factor("x % 7", transposes[0])?, factor("x % 11", transposes[1])?);
    let sizes = [count, side, transposes[0].into(), transposes[1].into()];
    let clblast = || bench.peers.run("product", &[&a, &b, &theirs].map(|it| it.buffer().as_raw()), &sizes);
    bench.pair(name, &|| bench.algorithms.matrix_product(&a, &b, &ours), ("CLBlast", &clblast))?;
    bench.assert_same(ours.buffer(), theirs.buffer())
}

pub fn products(bench: &Bench) -> Result<()> {
    let side = if bench.is_cpu { 1024 } else { 4096 };
    let forms = [("A B", [false, false]), ("A' B", [true, false]), ("A B'", [false, true])];
    forms
        .into_iter()
        .try_for_each(|(form, flags)| product(bench, &format!("product {side}^2 f32, {form}"), 1, side, flags))
}

pub fn batches(bench: &Bench) -> Result<()> {
    [8, 32, 128].into_iter().try_for_each(|side| {
        let count = LEN / side / side;
        product(bench, &format!("products {count} of {side}^2 f32"), count, side, [false; 2])
    })
}
