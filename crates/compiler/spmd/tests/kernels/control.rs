//! Loops, early returns and the shapes of ranges.

use ferrocl::{Buffer, ProgramBuilder, WorkSize};

use crate::{LARGE, assert_each, run, word};

#[test]
fn work_items_in_groups_of_one_each_sum_a_run() {
    let body = "uint sum = 0; for (int j = 0; j < 40 + in[0]; j++) sum += in[i + j] * 3; out[i] = sum;";
    assert_each(&run(body, LARGE, 1, LARGE + 40)[..LARGE], |i| {
        (i..i + 40).fold(0_u32, |sum, at| sum.wrapping_add(word(at) * 3))
    });
}

#[test]
fn ranges_with_short_sides_are_covered_once_as_the_sides_change() {
    let source = "kernel void test(global uint *out, global const uint *in, int width, int height) {
        int at = (get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0);
        if (in[at] & 1) out[at] += in[at]; else out[at] += 7 * get_global_id(0) + 1;
    }";
    let queue = ferrocl_testkit::queue();
    let input = Buffer::from_slice(&queue, &(0..2 * LARGE).map(word).collect::<Vec<_>>()).unwrap();
    for shapes in [
        [[2, LARGE / 2, 1], [3, LARGE / 2, 1]],
        [[4, 4, LARGE / 16], [4, 5, LARGE / 16]],
        [[1, LARGE, 1], [LARGE, 1, 1]],
    ] {
        let kernel = ProgramBuilder::source(source).build(queue.context()).unwrap().kernel("test").unwrap();
        for shape @ [width, height, depth] in shapes {
            let output = Buffer::<u32>::zeroed(&queue, width * height * depth).unwrap();
            // SAFETY: both buffers have a word for each work-item.
            unsafe {
                kernel.launch(&queue, WorkSize::new(shape), &[&output, &input, &(width as i32), &(height as i32)])
            }
            .unwrap();
            assert_each(&output.to_vec(&queue).unwrap(), |at| {
                if word(at) % 2 == 1 { word(at) } else { (at % width * 7 + 1) as u32 }
            });
        }
    }
}

#[test]
fn teams_of_eight_share_the_bounds_of_a_loop() {
    let body = "for (int j = in[i / 8] % 9; j < in[i / 8 + 1] % 50; j++) out[i] += in[j] ^ i;";
    let rounds = |i: usize| word(i / 8) % 9..word(i / 8 + 1) % 50;
    assert_each(&run(body, LARGE, 64, LARGE), |i| rounds(i).map(|j| word(j as usize) ^ i as u32).sum());
}

#[test]
fn nested_loops_with_ragged_ends_run_each_iteration_once() {
    let body = "uint sum = 0, last = 0;
        int l = get_local_id(0);
        if (i % 777 == 5) return;
        for (int j = l; j < 200 + get_group_id(0) % 70; j += 64) {
            for (int k = l; k < j; k += 50)
                if (in[k] & 1) sum = sum * 3 + in[j + k];
            last = j;
        }
        out[i] = sum + last;";
    let expected = |i: usize| {
        let mut rounds = (i % 64..200 + i / 64 % 70).step_by(64);
        let pairs = rounds.clone().flat_map(|j| (i % 64..j).step_by(50).map(move |k| (j, k)));
        let add = |sum: u32, (j, k)| sum.wrapping_mul(3).wrapping_add(word(j + k));
        pairs.filter(|&(_, k)| word(k) & 1 == 1).fold(0, add).wrapping_add(rounds.next_back().unwrap() as u32)
    };
    assert_each(&run(body, LARGE, 64, LARGE), |i| if i % 777 == 5 { 0 } else { expected(i) });
}

#[test]
fn both_forms_of_an_irregular_kernel_agree() {
    let body = "uint at = i, sum = 0;
        for (uint left = in[i] % 20; left > 0; left--) sum += at = in[at] % 65536;
        out[i] = sum;";
    let chain = |i: usize| std::iter::successors(Some(i), |&at| Some(word(at) as usize % LARGE)).skip(1);
    assert_each(&run(body, LARGE, 64, LARGE), |i| chain(i).take(word(i) as usize % 20).sum::<usize>() as u32);
}

#[test]
fn each_work_item_that_passes_an_opening_test_runs_once() {
    const USED: usize = LARGE - 37;
    let body = format!(
        "if (i >= {USED} || in[i] % 8 > i / 8192) return;
        uint at = i;
        for (uint left = in[i] % 20; left > 0; left--) at = in[at] % 65536;
        out[i] += at + 1;"
    );
    let end = |i: usize| (0..word(i) % 20).fold(i, |at, _| word(at) as usize % LARGE) as u32;
    let passes = |i: usize| i < USED && word(i) as usize % 8 <= i / 8192;
    for (items, group) in [(LARGE, 64), (LARGE + 14, 50)] {
        assert_each(&run(&body, items, group, USED + 37), |i| if passes(i) { end(i) + 1 } else { 0 });
    }
}
