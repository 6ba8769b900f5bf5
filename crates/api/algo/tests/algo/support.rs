use std::fmt::Debug;
use std::sync::LazyLock;

use ferrocl::vector::UInt2;
use ferrocl::{Buffer, DeviceKind, Element, Queue};
use ferrocl_algo::{Algorithms, Matrix};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub static QUEUE: LazyLock<Queue> = LazyLock::new(ferrocl_testkit::queue);
/// A GPU is never given the CPU's forms otherwise, and lavapipe takes minutes to compile their large private arrays.
pub static FORMS: LazyLock<Vec<Algorithms>> = LazyLock::new(|| {
    let is_gpu = QUEUE.device().kind().unwrap() != DeviceKind::Cpu;
    let kinds = [DeviceKind::Cpu, DeviceKind::Gpu].into_iter().skip(is_gpu.into());
    kinds.map(|kind| Algorithms::tuned_for(&QUEUE, kind).unwrap()).collect()
});

/// Lengths at and around vectors, groups, tiles and chunks.
const AWKWARD: [usize; 14] = [0, 1, 2, 15, 16, 17, 65, 255, 257, 2048, 3329, 3841, 32_769, 140_001];

/// Runs `test` in both forms, on the `fixed` cases and on some from `others`.
pub fn check<C: Debug + Clone>(fixed: &[C], others: impl Strategy<Value = C>, test: impl Fn(&Algorithms, C)) {
    check_some(6, fixed, others, test);
}

/// For a test whose every case has kernels of its own, and which so takes only `cases` of the others. `PROPTEST_CASES`
/// overrides that.
pub fn check_some<C: Debug + Clone>(
    cases: u32,
    fixed: &[C],
    others: impl Strategy<Value = C>,
    test: impl Fn(&Algorithms, C),
) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |count| count.parse().unwrap());
    let both = |case: C| FORMS.iter().for_each(|algorithms| test(algorithms, case.clone()));
    fixed.iter().cloned().for_each(both);
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(Config { max_shrink_iters: 20, ..config }).run(&others, |case| {
        both(case);
        Ok(())
    });
    outcome.unwrap();
}

/// Runs `test` on arrays of many lengths, whose elements `make` derives from random bits.
pub fn arrays<T>(make: impl Fn(u64) -> T, test: impl Fn(&Algorithms, Vec<T>)) {
    let fixed = AWKWARD.map(|len| (len, len as u64));
    check(&fixed, (0..20_000usize, any::<u64>()), |algorithms, (len, seed)| test(algorithms, values(len, seed, &make)));
}

pub fn values<T>(len: usize, mut state: u64, make: impl Fn(u64) -> T) -> Vec<T> {
    let next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        make(state ^ state >> 29)
    };
    std::iter::repeat_with(next).take(len).collect()
}

/// A slice at an odd offset, with its own first element on both sides, which [`download`] checks are unchanged.
pub fn upload<T: Element + Default>(data: &[T]) -> Buffer<T> {
    let fence = [data.first().copied().unwrap_or_default(); 3];
    Buffer::from_slice(&QUEUE, &[&fence, data, &fence].concat()).unwrap().slice(3..3 + data.len()).unwrap()
}

pub fn blank<T: Element + Default>(len: usize) -> Buffer<T> {
    upload(&vec![T::default(); len])
}

pub fn download<T: Element + Debug>(buffer: &Buffer<T>) -> Vec<T> {
    let whole = buffer.whole().to_vec(&QUEUE).unwrap();
    let fences: Vec<_> = whole[..3].iter().chain(&whole[whole.len() - 3..]).map(|it| format!("{it:?}")).collect();
    assert!(fences.iter().all(|fence| *fence == fences[0]), "a write went past the slice: {fences:?}");
    whole[3..whole.len() - 3].to_vec()
}

pub fn matrix<T: Element + Default>(data: &[T], rows: usize, columns: usize) -> Matrix<T> {
    Matrix::new(&upload(data), rows, columns).unwrap()
}

/// As `assert_eq!`, but names only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: impl IntoIterator<Item = T>) {
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(actual.len(), expected.len());
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("element {at} of {} is {:?}, and should be {:?}", actual.len(), actual[at], expected[at]);
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: ferrocl::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// Composing functions `x * a + b` is associative, and not commutative.
pub const COMPOSE: &str = "(uint2)(a.x * b.x, a.y * b.x + b.y)";
pub const SAME: UInt2 = UInt2([1, 0]);

pub fn compose(a: UInt2, b: UInt2) -> UInt2 {
    UInt2([a[0].wrapping_mul(b[0]), a[1].wrapping_mul(b[0]).wrapping_add(b[1])])
}

pub fn function(bits: u64) -> UInt2 {
    UInt2([bits as u32 | 1, (bits >> 32) as u32])
}

/// Has padding, and a size that is no power of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
pub struct Record {
    pub tag: u8,
    pub score: i32,
    pub more: [i16; 5],
}

pub fn record(bits: u64) -> Record {
    Record { tag: (bits >> 40) as u8, score: bits as i32, more: [(bits >> 48) as i16; 5] }
}
