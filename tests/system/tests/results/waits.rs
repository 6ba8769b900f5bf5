//! Work-items that wait for others of their group, and a host that watches them.

use ferrocl::{Buffer, Svm, WorkSize};

use crate::support::*;

/// The first work-item of each group waits until the last has raised `flag`, which is `flags[1]`.
const WAITS: [&str; 14] = [
    "while (!atomic_add(flag, 0)) {}",
    "for (int s = 1; s < 2;) if (atomic_or(flags + s, 0)) s++;",
    "for (;;) { int seen = *flag; if (seen > 0 && atomic_cmpxchg(flag, seen, seen - 1) == seen) break; }",
    "while (atomic_dec(flag) <= 0) atomic_inc(flag);",
    "bool all; do { all = true; for (int s = 1; s <= one; s++) all &= flags[s] != 0; } while (!all);",
    "volatile int done = 0; while (!done) if (*flag) done = 1;",
    "int state[2] = {0, 0}; while (!state[one]) state[x & 1 | one] = *flag;",
    "int phase = 0; while (phase < 2) switch (*flag) { case 1: phase = 2; break; case 5: out[i]++; }",
    "while (!*(local int *)flag) mem_fence(CLK_LOCAL_MEM_FENCE);",
    "for (long patience = 1L << 62; patience > 0 && !*flag; patience--) {}",
    "for (long tries = 0; tries < 1L << 62; tries++) { if (atomic_dec(flag) > 0) break; atomic_inc(flag); }",
    "for (long tries = 0; tries < 1L << 62; tries++) if (flags[tries & 1]) break;",
    "Pair seen; do seen = *(volatile local Pair *)flags; while (!seen.second);",
    "while (atomic_max(flag, 0) == 0) if (x == 12345 && zero) barrier(CLK_LOCAL_MEM_FENCE);",
];

#[test]
fn every_kind_of_wait_lets_the_others_run() {
    for wait in WAITS {
        let body = format!(
            "volatile local int flags[2];
            volatile local int *flag = flags + 1;
            flags[0] = flags[1] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) {{ {wait} }}
            if (get_local_id(0) == 63) atomic_inc(flag);
            out[i] = x;"
        );
        let case = Case { before: "typedef struct { int first, second; } Pair;", body: &body, ..Case::default() };
        for items in [64, LARGE] {
            assert_eq!(case.run(&[5], items, 64).unwrap(), vec![5; items], "{wait}");
        }
    }
}

#[test]
fn values_survive_many_waits_in_a_loop() {
    let turn = |place: u32| {
        format!(
            "if (x >> {place} & 1) {{
                while (atomic_cmpxchg(lock, 0, 1)) {{}}
                sum = sum * 3 + a[{place} & one] + round;
                ++*count;
                mem_fence(CLK_LOCAL_MEM_FENCE);
                atomic_xchg(lock, 0);
            }}"
        )
    };
    for last in ["", "sub_group_barrier(0);"] {
        let body = format!(
            "volatile local int lock[1], count[1];
            uint sum = x, a[2] = {{x / 3, x / 5}};
            *lock = *count = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int round = 0; round <= one; round++) {{ {} }}
            {last}
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = sum + *count;",
            (0..7).map(turn).collect::<String>()
        );
        let inputs = &words()[..32];
        let turns: u32 = inputs.iter().map(|x| 2 * (x & 127).count_ones()).sum();
        let expected = |&x: &u32| {
            let steps =
                (0..2).flat_map(|round| (0..7).filter(move |place| x >> place & 1 == 1).map(move |it| (round, it)));
            let step =
                |sum: u32, (round, place)| sum.wrapping_mul(3).wrapping_add([x / 3, x / 5][place as usize & 1] + round);
            steps.fold(x, step).wrapping_add(turns)
        };
        for items in [32, LARGE] {
            let results = Case { body: &body, options: "-cl-std=CL3.0", ..Case::default() }.run(inputs, items, 32);
            assert_eq!(results.unwrap()[items - 32..], inputs.iter().map(expected).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_sub_group_meets_again_after_a_loop_of_retries() {
    let body = "volatile local int sum;
        sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i % 2 == zero) {
            int seen;
            do seen = sum;
            while (atomic_cmpxchg(&sum, seen, seen + one) != seen);
            out[i] = sub_group_non_uniform_reduce_add(2) == (get_sub_group_size() + 1) / 2 * 2;
        } else {
            out[i] = 1;
        }";
    Case { body, options: "-cl-std=CL3.0", ..Case::default() }.gives(&[0], |_| 1);
}

#[test]
fn lanes_of_different_iterations_never_share_an_operation() {
    let wait = "while (atomic_add(&flag, 0) == 0) {}";
    for (inside, after) in [("", wait), (wait, "")] {
        let body = format!(
            "volatile local int flag;
            flag = one;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = 0;
            for (int turn = zero; turn < 2 + x; turn++) {{
                {inside}
                if ((i + turn) % 2 == 0) out[i] += sub_group_non_uniform_reduce_max(turn) != turn;
            }}
            {after}"
        );
        Case { body: &body, options: "-cl-std=CL3.0", ..Case::default() }.gives(&[3], |_| 0);
    }
}

#[test]
fn a_counter_that_the_host_can_see_keeps_up() {
    let source = "kernel void test(global uint *count, global uint *out) {
        uint v = get_global_id(0);
        for (int j = 0; j < 3000; j++) v = v * 1664525u + (v >> 7);
        out[get_global_id(0)] = v | 1;
        atomic_inc(count);
    }";
    if is_gpu() {
        return;
    }
    let queue = ferrocl_testkit::queue();
    let kernel = build(&queue, source, "");
    for _ in 0..3 {
        let [count, out] = [1, LARGE].map(|length| Svm::<u32>::zeroed(&queue, length).unwrap());
        // SAFETY: the kernel stays within both.
        unsafe { kernel.launch(&queue, WorkSize::new(LARGE).with_local(64), &[&count, &out]) }.unwrap();
        queue.flush().unwrap();
        // SAFETY: the CPU works in these very words, which are aligned and only ever written whole.
        let read = |memory: &Svm<u32>, index: usize| unsafe { memory.as_ptr().add(index).read_volatile() };
        while read(&count, 0) < LARGE as u32 {
            let finished = (0..LARGE).step_by(256).filter(|&index| read(&out, index) != 0).count() * 256;
            assert!(read(&count, 0) as usize + LARGE / 4 >= finished);
        }
        queue.finish().unwrap();
    }
    let [count, out] = [1, LARGE].map(|length| Buffer::<u32>::zeroed(&queue, length).unwrap());
    // SAFETY: as above.
    unsafe { kernel.launch(&queue, WorkSize::new(LARGE), &[&count, &out]) }.unwrap();
    assert_eq!(count.to_vec(&queue).unwrap(), [LARGE as u32]);
}

#[test]
fn an_endless_loop_that_no_work_item_enters_holds_up_none() {
    let case = Case { body: "if (x == 12345) for (;;) {} out[i] = x;", ..Case::default() };
    for items in [64, LARGE] {
        assert_eq!(case.run(&[5], items, 64).unwrap(), vec![5; items]);
    }
}
