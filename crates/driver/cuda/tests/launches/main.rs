//! Commands that take a path of their own on a GPU. Any device must pass.

use std::process::Command;
use std::ptr::{null, null_mut};
use std::time::Duration;
use std::{env, thread};

use ferrocl::vector::Float4;
use ferrocl::{Buffer, Image2d, Kernel, Local, ProgramBuilder, Queue, WorkSize, pixel};
use ferrocl_testkit::queue;
use opencl_sys::cl_icd::cl_icd_dispatch;

/// Enough for a kernel to be specialised and for its widths to be raced.
const ROUNDS: usize = 60;

fn kernel(queue: &Queue, name: &str) -> Kernel {
    let builder = ProgramBuilder::source(include_str!("kernels.cl")).option("-cl-std=CL3.0");
    builder.build(queue.context()).unwrap().kernel(name).unwrap()
}

fn numbers(count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| index.wrapping_mul(2_654_435_761) >> 12).collect()
}

fn repeat(queue: &Queue, expected: &[u32], launch: impl Fn(&Buffer<u32>)) {
    let out = Buffer::zeroed(queue, expected.len()).unwrap();
    for round in 0..ROUNDS {
        out.fill(queue, 7).unwrap();
        launch(&out);
        assert!(out.to_vec(queue).unwrap() == expected, "round {round}");
    }
}

#[test]
fn every_version_of_a_stencil_agrees() {
    let (queue, width, height) = (queue(), 1501, 1499);
    let (smooth, data) = (kernel(&queue, "smooth"), numbers(width * height));
    let at = |index: usize| data.get(index).copied().unwrap_or(0);
    let smoothed = |index: usize| at(index) * 3 + at(index.wrapping_sub(width)) + at(index + width) * 5;
    let input = Buffer::from_slice(&queue, &data).unwrap();
    let size = WorkSize::new([width, height]).with_local([16, 16]).rounded_up();
    repeat(&queue, &(0..data.len()).map(smoothed).collect::<Vec<_>>(), |out| {
        // SAFETY: the kernel keeps to the sizes that it is given.
        unsafe { smooth.launch(&queue, size, &[out, &input, &(width as i32), &(height as i32)]) }.unwrap();
    });
}

#[test]
fn every_version_keeps_local_memory_apart() {
    let (queue, data) = (queue(), numbers(128 * 17_001 + 5));
    let (sum_groups, input) = (kernel(&queue, "sum_groups"), Buffer::from_slice(&queue, &data).unwrap());
    let sums: Vec<_> = data.chunks(128).map(|group| group.iter().sum::<u32>() ^ group[0]).collect();
    let size = WorkSize::new(data.len()).with_local(128).rounded_up();
    repeat(&queue, &sums, |out| {
        // SAFETY: there is a sum for each group, and a word of local memory for each of its items.
        unsafe { sum_groups.launch(&queue, size, &[out, &input, &Local::<u32>::new(128), &(data.len() as i32)]) }
            .unwrap();
    });
}

#[test]
fn a_launch_sees_all_that_the_one_before_wrote() {
    let (queue, mut data) = (queue(), numbers(20_011));
    let step = kernel(&queue, "reverse_and_add");
    let buffers = [(); 2].map(|()| Buffer::from_slice(&queue, &data).unwrap());
    for round in 0..1000_u32 {
        let [to, from] = [round + 1, round].map(|index| &buffers[index as usize % 2]);
        // SAFETY: both buffers have the size of the range.
        unsafe { step.launch(&queue, data.len(), &[to, from, &round]) }.unwrap();
        data = data.iter().rev().map(|value| value.wrapping_mul(3).wrapping_add(round)).collect();
    }
    assert!(buffers[0].to_vec(&queue).unwrap() == data);
}

/// The Rust API always asks for an event.
fn launch_without_event(queue: &Queue, kernel: &Kernel, buffers: [&Buffer<u32>; 2], addend: u32, sizes: [usize; 2]) {
    // SAFETY: a handle starts with its driver's table, and the kernel takes these arguments and keeps to the range.
    unsafe {
        let table = &**queue.as_raw().cast::<*const cl_icd_dispatch>();
        let (set, enqueue) = (table.clSetKernelArg.unwrap(), table.clEnqueueNDRangeKernel.unwrap());
        for (index, buffer) in (0..).zip(buffers.map(Buffer::as_raw)) {
            assert_eq!(set(kernel.as_raw(), index, 8, (&raw const buffer).cast()), 0);
        }
        assert_eq!(set(kernel.as_raw(), 2, 4, (&raw const addend).cast()), 0);
        assert_eq!(enqueue(queue.as_raw(), kernel.as_raw(), 1, null(), &sizes[0], &sizes[1], 0, null(), null_mut()), 0);
    }
}

#[test]
fn a_long_run_of_unlike_launches_keeps_its_order() {
    let (queue, mut data) = (queue(), numbers(960));
    let (step, scramble) = (kernel(&queue, "reverse_and_add"), kernel(&queue, "scramble"));
    let buffers = [(); 2].map(|()| Buffer::from_slice(&queue, &data).unwrap());
    for rounds in [200, 216, 220, 250, 5000_u32] {
        for round in 0..rounds {
            let [to, from] = [round + 1, round].map(|index| &buffers[index as usize % 2]);
            launch_without_event(&queue, &step, [to, from], round, [960, 64]);
            data = data.iter().rev().map(|value| value.wrapping_mul(3).wrapping_add(round)).collect();
            if round % 3 == 0 {
                let group = 1 + round as usize % 40;
                launch_without_event(&queue, &scramble, [to, from], round, [20 * group, group]);
                data[..20 * group].iter_mut().for_each(|value| *value ^= round + group as u32);
            }
        }
        assert!(buffers[0].to_vec(&queue).unwrap() == data, "{rounds} rounds");
    }
}

#[test]
fn a_range_may_have_more_groups_than_a_cuda_grid() {
    let (queue, rows) = (queue(), 2 * 70_000 + 1);
    let out = Buffer::<u32>::zeroed(&queue, rows).unwrap();
    // SAFETY: each work-item has an element.
    unsafe { kernel(&queue, "number_groups").launch(&queue, WorkSize::new([1, rows]).with_local([1, 2]), &[&out]) }
        .unwrap();
    let expected = (0..rows as u32).map(|row| row / 2 * 4 + if row == 140_000 { 1 } else { 2 });
    assert!(out.to_vec(&queue).unwrap().into_iter().eq(expected));
}

#[test]
fn large_transfers_and_wide_patterns_arrive_whole() {
    let (queue, data) = (queue(), numbers(9_000_001));
    let buffer = Buffer::zeroed(&queue, data.len()).unwrap();
    buffer.write(&queue, &data).unwrap();
    assert!(buffer.to_vec(&queue).unwrap() == data);

    let wide = Buffer::zeroed(&queue, 100_003).unwrap();
    wide.fill(&queue, 0x0102_0304_0506_0708_u64).unwrap();
    assert!(wide.to_vec(&queue).unwrap().iter().all(|&value| value == 0x0102_0304_0506_0708));
}

#[test]
fn linear_filtering_blends_four_texels() {
    let queue = queue();
    let texels = [0.0, 4.0, 8.0, 12.0].map(|value| [value; 4]);
    let image = Image2d::<pixel::Rgba<f32>>::from_slice(&queue, [2, 2], texels.as_flattened()).unwrap();
    let out = Buffer::<Float4>::zeroed(&queue, 8).unwrap();
    // SAFETY: each work-item has an element.
    unsafe { kernel(&queue, "filter").launch(&queue, out.len(), &[&out, &image]) }.unwrap();
    let expected = [4.0, 4.0, 4.0, 5.0, 6.0, 7.0, 8.0, 8.0].map(|value| Float4::from([value; 4]));
    assert_eq!(out.to_vec(&queue).unwrap(), expected);
}

#[test]
fn a_program_may_exit_while_its_kernel_is_being_tuned() {
    const LAUNCHES: &str = "FERROCL_TEST_LAUNCHES";
    if let Ok(launches) = env::var(LAUNCHES) {
        let queue = queue();
        let step = kernel(&queue, "reverse_and_add");
        let [to, from] = [(); 2].map(|()| Buffer::<u32>::zeroed(&queue, 1 << 22).unwrap());
        for _ in 0..launches.parse().unwrap() {
            // SAFETY: both buffers have the size of the range.
            unsafe { step.launch(&queue, to.len(), &[&to, &from, &1_u32]) }.unwrap().wait().unwrap();
            thread::sleep(Duration::from_millis(2));
        }
        return;
    }
    // Each run goes on where the cache says that the last one stopped.
    let cache = tempfile::tempdir().unwrap();
    for launches in (10..50).step_by(4) {
        let mut child = Command::new(env::current_exe().unwrap());
        child.arg("a_program_may_exit").env(LAUNCHES, launches.to_string());
        let output = child.env("FERROCL_CACHE_DIR", cache.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
