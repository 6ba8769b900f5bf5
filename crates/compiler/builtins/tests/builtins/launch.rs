//! Builds and launches the kernels of the tests.

use std::sync::LazyLock;

use ferrocl::{Argument, Buffer, Element, Kernel, ProgramBuilder, Queue, WorkSize};

pub static QUEUE: LazyLock<Queue> = LazyLock::new(ferrocl_testkit::queue);

/// A kernel whose first launch has this many work-items gets its full version at once.
pub const LARGE: usize = 1 << 16;

const EXTENSIONS: &str =
    "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";

/// The kernel `test` of a program in OpenCL C 3.0.
pub fn kernel(source: &str) -> Kernel {
    let program = ProgramBuilder::source(format!("{EXTENSIONS}{source}")).option("-cl-std=CL3.0");
    program.build(QUEUE.context()).unwrap_or_else(|error| panic!("{error}")).kernel("test").unwrap()
}

pub fn buffer<T: Element>(values: &[T]) -> Buffer<T> {
    Buffer::from_slice(&QUEUE, values).unwrap()
}

/// Runs a kernel whose first argument is a buffer of `length` zeros, and gives what that holds afterwards.
pub fn results<T: Element>(
    kernel: &Kernel,
    size: impl Into<WorkSize>,
    length: usize,
    rest: &[&dyn Argument],
) -> Vec<T> {
    let output = Buffer::<T>::zeroed(&QUEUE, length).unwrap();
    let untyped = output.untyped();
    // SAFETY: the callers' kernels stay within the sizes that they give.
    unsafe { kernel.launch(&QUEUE, size, &[&[&untyped as &dyn Argument], rest].concat()) }.unwrap();
    output.to_vec(&QUEUE).unwrap()
}

/// A small range and a large one, for the two tiers.
pub fn both_tiers(group: usize) -> [(usize, WorkSize); 2] {
    [3 * group, LARGE.next_multiple_of(group)].map(|items| (items, WorkSize::new(items).with_local(group)))
}

/// Two that the device has beside its own.
pub fn sub_group_sizes() -> [usize; 2] {
    if std::env::var(ferrocl::DEVICE_VARIABLE).is_ok_and(|device| device == "gpu") { [8, 16] } else { [4, 64] }
}
