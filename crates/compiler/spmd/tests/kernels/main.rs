//! The paths that random kernels seldom take: those for large launches, and for work-items that wait for each other.
//!
//! These check values, through the staged driver. The compiler's file tests check that the passes take effect.

mod arithmetic;
mod control;
mod long;
mod memory;
mod synchronization;
mod tiles;

use ferrocl::{Buffer, ProgramBuilder, WorkSize};

/// A first launch of this size gets the fully optimized version.
const LARGE: usize = 1 << 16;

fn word(index: usize) -> u32 {
    (index as u32).wrapping_mul(2_654_435_761) >> 7
}

/// Runs `body` with `i`, the group's array `shared`, and buffers of `length` words: `out` of zeros and `in` of
/// [`word`].
fn run(body: &str, items: usize, group: usize, length: usize) -> Vec<u32> {
    let source = format!(
        "kernel void test(global uint *out, global const uint *in) {{
            local uint shared[256];
            int i = get_global_id(0);
            {body}
        }}"
    );
    let queue = ferrocl_testkit::queue();
    let kernel = ProgramBuilder::source(source).build(queue.context()).unwrap().kernel("test").unwrap();
    let output = Buffer::<u32>::zeroed(&queue, length).unwrap();
    let input = Buffer::from_slice(&queue, &(0..length).map(word).collect::<Vec<_>>()).unwrap();
    // SAFETY: each body stays within `length`.
    unsafe { kernel.launch(&queue, WorkSize::new(items).with_local(group), &[&output, &input]) }.unwrap();
    output.to_vec(&queue).unwrap()
}

fn assert_each(results: &[u32], expected: impl Fn(usize) -> u32) {
    let wrong = (0..results.len()).find(|&index| results[index] != expected(index));
    assert_eq!(wrong.map(|index| (index, results[index], expected(index))), None);
}
