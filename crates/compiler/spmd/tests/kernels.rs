//! The paths that random kernels seldom take: those for large launches, and for work-items that wait for each other.

use ferrocl::{Buffer, ProgramBuilder, WorkSize};

/// A first launch of this size gets the fully optimized version.
const LARGE: usize = 1 << 16;

fn word(index: usize) -> u32 {
    (index as u32).wrapping_mul(2_654_435_761) >> 7
}

/// Runs `body` with `i`, the group's array `shared`, and buffers of `length` words: `out` of zeros and `in` of [`word`].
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

#[test]
fn an_output_larger_than_the_cache_arrives_whole() {
    const WORDS: usize = 5 << 20;
    for shift in [0, 3] {
        let results = run(&format!("if (i < {WORDS} - 9) out[i + {shift}] = in[i] + 1;"), WORDS, 256, WORDS);
        assert_each(&results, |at| at.checked_sub(shift).filter(|&i| i < WORDS - 9).map_or(0, |i| word(i) + 1));
    }
    assert_each(&run("vstore4(vload4(i, in).wzyx, i, out);", WORDS / 4, 64, WORDS), |at| word(at ^ 3));
}

#[test]
fn work_items_walk_rows_of_any_length() {
    for (ty, bytes, row) in [("uint", 4, 37), ("ushort", 2, 43), ("uchar", 1, 150)] {
        let body = format!(
            "uint hash = 0;
            for (int j = 0; j < {row} - (in[0] & 1) - i % 3; j++) hash = hash * 31 + ((global {ty} *)in)[i * {row} + j];
            out[i] = hash;"
        );
        let element = |at: usize| word(at * bytes / 4) >> (at * bytes % 4 * 8) & u32::MAX >> (32 - 8 * bytes);
        let hash =
            |i: usize| (0..row - i % 3).fold(0_u32, |hash, j| hash.wrapping_mul(31).wrapping_add(element(i * row + j)));
        assert_each(&run(&body, LARGE, 64, LARGE * 38)[..LARGE], hash);
    }
    let sums = run(
        "uint sum = 0; for (int j = 0; j < 70; j++) out[i * 70 + j] = sum += in[i * 70 + j];",
        LARGE,
        64,
        LARGE * 70,
    );
    assert_each(&sums[..7000], |at| (at / 70 * 70..=at).map(word).fold(0, u32::wrapping_add));
}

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
fn a_private_array_is_sorted_in_registers() {
    let body = "uint a[7];
        for (int j = 0; j < 7; j++) a[j] = in[i + j];
        for (int j = 0; j < 7; j++)
            for (int k = j + 1; k < 7; k++)
                if (a[k] < a[j]) { uint lower = a[k]; a[k] = a[j]; a[j] = lower; }
        out[i] = a[3];";
    assert_each(&run(body, LARGE, 64, LARGE + 7)[..LARGE], |i| {
        let mut window: Vec<_> = (i..i + 7).map(word).collect();
        *window.select_nth_unstable(3).1
    });
}

#[test]
fn a_long_private_array_is_sorted_in_memory_by_lanes_that_disagree() {
    const ITEMS: usize = 60 * 1100;
    let bubbles = "for (int j = 0; j < 27; j++) a[j] = in[i + j];
        for (int j = 0; j < 27; j++)
            for (int k = 0; k < 26 - j; k++)
                if (a[k + 1] < a[k]) { T lower = a[k + 1]; a[k + 1] = a[k]; a[k] = lower; }";
    let insertion = "for (int j = 0; j < 27; j++) {
            T key = in[i + j];
            int k = j;
            for (; k > 0 && a[k - 1] > key; k--) a[k] = a[k - 1];
            a[k] = key;
        }";
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    for (ty, mask, sort, between) in
        [("uint", !0, bubbles, ""), ("uchar", 0xff, bubbles, barrier), ("ushort", 0xffff, insertion, "")]
    {
        let body = format!("typedef {ty} T; T a[27]; {sort} {between} out[i] = a[i % 27];");
        assert_each(&run(&body, ITEMS, 60, ITEMS + 27)[..ITEMS], |i| {
            let mut window: Vec<_> = (i..i + 27).map(|at| word(at) & mask).collect();
            *window.select_nth_unstable(i % 27).1
        });
    }
}

#[test]
fn an_index_may_run_backwards() {
    let body = "int lid = get_local_id(0);
        shared[lid] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = shared[63 - lid] + shared[(lid + 5) % 64 ^ 31];";
    let expected = |i: usize| word(i ^ 63) + word(i / 64 * 64 + (((i + 5) % 64) ^ 31));
    assert_each(&run(body, LARGE, 64, LARGE), expected);
}

#[test]
fn work_items_that_have_returned_do_not_hold_up_a_barrier() {
    let body = "int lid = get_local_id(0);
        if (lid >= 41) return;
        shared[lid] = in[i];
        for (int round = 0; round < 3; round++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint next = shared[(lid + 1) % 41];
            barrier(CLK_LOCAL_MEM_FENCE);
            shared[lid] = next;
        }
        out[i] = shared[lid];";
    for items in [128, LARGE] {
        assert_each(
            &run(body, items, 64, items),
            |i| if i % 64 < 41 { word(i / 64 * 64 + (i % 64 + 3) % 41) } else { 0 },
        );
    }
}

#[test]
fn the_work_items_of_a_gang_take_a_lock_in_turn() {
    let body = "shared[0] = shared[1] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_cmpxchg(shared, 0, 1) != 0) {}
        ((volatile local uint *)shared)[1] += get_local_id(0);
        atomic_xchg(shared, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = shared[1];";
    assert_eq!(run(body, 80, 40, 80), [780; 80]);
}

#[test]
fn work_items_that_share_a_counter_each_draw_a_number_of_their_own() {
    let results = run("if (in[i] % 3) out[1 + atomic_inc(out)] = i;", LARGE, 256, LARGE);
    let mut drawn = results[1..=results[0] as usize].to_vec();
    drawn.sort_unstable();
    assert_eq!(drawn, (0..LARGE as u32).filter(|&i| !word(i as usize).is_multiple_of(3)).collect::<Vec<_>>());

    let mut found = run("out[1 + i] = -atomic_sub(out, 3);", LARGE, 256, LARGE + 1).split_off(1);
    found.sort_unstable();
    assert_each(&found, |at| 3 * at as u32);
}

#[test]
fn a_greatest_value_is_raised_once_from_each_value_that_it_takes() {
    for bins in [1, 7] {
        let body = format!("out[8 + i] = atomic_max(out + i % {bins}, in[i]);");
        let results = run(&body, LARGE, 256, LARGE + 8);
        for bin in 0..bins {
            let steps = (bin..LARGE).step_by(bins).map(|i| (results[8 + i], word(i)));
            let mut raises: Vec<_> = steps.filter(|(found, own)| found < own).collect();
            raises.sort_unstable();
            let last = raises.into_iter().try_fold(0, |before, (found, own)| (found == before).then_some(own));
            assert_eq!([last, Some(results[bin])], [(bin..LARGE).step_by(bins).map(word).max(); 2]);
        }
    }
}

#[test]
fn counters_that_are_only_added_to_get_each_threads_share() {
    const ITEMS: usize = 16 * LARGE;
    let total = |bins: usize, bin: usize| (bin..ITEMS).step_by(bins).map(|i| u64::from(word(i % 77))).sum::<u64>();
    let narrow = run("atomic_add(out + i % 77, in[i % 77]); atomic_dec(out + 76);", ITEMS, 256, 77);
    assert_each(&narrow, |bin| (total(77, bin) - if bin == 76 { ITEMS as u64 } else { 0 }) as u32);

    let wide = run("atom_add((global ulong *)out + i % 38, in[i % 77]);", ITEMS, 256, 77);
    assert_each(&wide[..76], |half| (total(38, half / 2) >> (half % 2 * 32)) as u32);

    let mixed = run("atom_add((global ulong *)out, in[i % 77]); atomic_add(out + 2, in[i % 77]);", ITEMS, 256, 77);
    assert_eq!(mixed[..4], [total(1, 0) as u32, (total(1, 0) >> 32) as u32, total(1, 0) as u32, 0]);
}

#[test]
fn a_histogram_counts_each_element_of_a_strided_loop_once() {
    const USED: usize = 7 * LARGE + 21;
    let body = format!(
        "shared[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = i; at < {USED}; at += get_global_size(0)) atomic_inc(&shared[in[at] % 256]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (shared[get_local_id(0)] % 5) atomic_add(&out[get_local_id(0) * 7 % 256], shared[get_local_id(0)]);"
    );
    let mut counts = vec![[0; 256]; LARGE / 256];
    (0..USED).for_each(|at| counts[at % LARGE / 256][word(at) as usize % 256] += 1);
    let total = |bin: usize| counts.iter().map(|group| group[bin]).filter(|count| count % 5 != 0).sum();
    assert_each(&run(&body, LARGE, 256, USED)[..256], |at| total(at * 183 % 256));
}

#[test]
fn rows_that_crowd_the_cache_move_by_whole_lines() {
    const ROW_WORDS: usize = 128;
    for (ty, bytes) in [("uint", 4), ("ushort", 2), ("uchar", 1)] {
        let (row, length) = (ROW_WORDS * 4 / bytes, 53);
        let body = format!(
            "if (i % 1000 == 7) return;
            uint sum = 0;
            for (int j = 1; j < {length} + in[0]; j++) out[i * {ROW_WORDS} + j] = sum += ((global {ty} *)in)[i * {row} + j];"
        );
        let element = |at: usize| word(at * bytes / 4) >> (at * bytes % 4 * 8) & u32::MAX >> (32 - 8 * bytes);
        let results = run(&body, LARGE, 64, LARGE * ROW_WORDS);
        for (i, sums) in results.chunks(ROW_WORDS).enumerate() {
            let mut expected = [0_u32; ROW_WORDS];
            for j in (1..length).filter(|_| i % 1000 != 7) {
                expected[j] = expected[j - 1].wrapping_add(element(i * row + j));
            }
            assert_eq!(sums, expected, "row {i} of {ty}");
        }
    }
}

#[test]
fn nested_loops_with_ragged_ends_run_each_round_once() {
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
fn a_long_chain_of_sums_survives_being_regrouped() {
    let body = "uint a = in[i], b = i;
        ulong c = a;
        #pragma unroll
        for (int round = 0; round < 24; round++) {
            uint next = rotate(a, 5u) + b + 0x7f800001;
            c = (c ^ c >> 9) + b + 0x7ff0000000000001;
            b = a, a = next;
        }
        out[i] = a ^ c ^ c >> 32;";
    assert_each(&run(body, LARGE, 64, LARGE), |i| {
        let (a, _, c) = (0..24).fold((word(i), i as u32, u64::from(word(i))), |(a, b, c), _| {
            let next = a.rotate_left(5).wrapping_add(b).wrapping_add(0x7f80_0001);
            (next, a, (c ^ c >> 9).wrapping_add(b.into()).wrapping_add(0x7ff0_0000_0000_0001))
        });
        a ^ (c ^ c >> 32) as u32
    });
}

#[test]
fn no_division_traps() {
    let body = "int divisor = i % 4 - 1, dividend = i & 4 ? INT_MIN : in[i];
        out[i] = dividend / divisor + dividend % divisor + (long)dividend * 0x100000000 / divisor;";
    for items in [64, LARGE] {
        let results = run(body, items, 64, items);
        (3..items)
            .step_by(8)
            .for_each(|i| assert_eq!(results[i], (word(i) / 2 + word(i) % 2).wrapping_add(word(i) << 31)));
    }
}

#[test]
fn quotients_are_exact_at_and_just_below_a_multiple() {
    for (ty, bits, is_signed) in [("uint", 32, false), ("int", 32, true), ("ushort", 16, false), ("short", 16, true)] {
        let body = format!(
            "{ty} d = in[i] * 131 >> i % {bits} | 2, n = ({ty})(in[i ^ 1] * 133) / d * d - (i >> 5 & 1);
            out[i] = ({ty})(n / d) * 31u + ({ty})(n % d);"
        );
        let narrow = |x: i64| if is_signed { x << (64 - bits) >> (64 - bits) } else { x & ((1 << bits) - 1) };
        assert_each(&run(&body, LARGE, 64, LARGE), |i| {
            let d = narrow((word(i).wrapping_mul(131) >> (i % bits) | 2).into());
            let n = narrow(narrow(word(i ^ 1).wrapping_mul(133).into()) / d * d - (i as i64 >> 5 & 1));
            (narrow(n / d) * 31 + n % d) as u32
        });
    }
}

#[test]
fn long_products_and_quotients_are_exact() {
    const DIVISORS: [i64; 7] = [3, 7, -10, 1_000_000_007, i64::MAX, i64::MIN + 1, -1 << 32 | 1];
    let step = |d: i64| {
        format!(
            "mix(x / {d}L) mix(x % {d}L) mix((ulong)x / {d}L) mix((ulong)x % {d}L) mix(mul_hi(x, {d}L))
            mix(mul_hi((ulong)x, (ulong){d}L)) mix(mul_hi(x, (long)sum)) mix(mul_hi((ulong)x, sum))"
        )
    };
    let body = format!(
        "#define mix(value) sum = sum * 31 + (value);
        long x = i < 64 ? (i & 2 ? 1UL << 63 : 0) - (i & 1) : in[i] * 0x9e3779b97f4a7c15UL >> i % 64 ^ -(long)(i >> 6 & 1);
        ulong sum = 0;
        {}
        out[i] = sum ^ sum >> 32;",
        DIVISORS.map(step).join(" ")
    );
    let expected = |i: usize| {
        let x = match i {
            ..64 => (if i & 2 != 0 { i64::MIN } else { 0 }).wrapping_sub(i as i64 & 1),
            _ => (u64::from(word(i)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (i % 64)) as i64 ^ -(i as i64 >> 6 & 1),
        };
        let signed = |y: i64| ((i128::from(x) * i128::from(y)) >> 64) as u64;
        let unsigned = |y: u64| ((u128::from(x as u64) * u128::from(y)) >> 64) as u64;
        let mix = |sum: u64, value: u64| sum.wrapping_mul(31).wrapping_add(value);
        let sum = DIVISORS.into_iter().fold(0, |sum, d| {
            let values = [(x / d) as u64, (x % d) as u64, x as u64 / d as u64, x as u64 % d as u64];
            let sum = values.into_iter().chain([signed(d), unsigned(d as u64)]).fold(sum, mix);
            let sum = mix(sum, signed(sum as i64));
            mix(sum, unsigned(sum))
        });
        (sum ^ sum >> 32) as u32
    };
    for items in [256, LARGE] {
        assert_each(&run(&body, items, 64, items), expected);
    }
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

#[test]
fn an_index_wraps_round_in_a_loop_that_llvm_would_vectorize() {
    let body = "uint start = get_group_id(0) * 512;
        if (get_group_id(0) < 9) for (uint j = 0; j < 512; j++) out[start + (j + 3) % 512] = j + 1;";
    assert_each(&run(body, LARGE, 1, LARGE), |at| if at < 9 * 512 { (at as u32 + 509) % 512 + 1 } else { 0 });
}

#[test]
fn a_variable_that_only_one_work_item_sets_crosses_a_barrier() {
    let arms = ["kept = in[get_group_id(0) + 1];", "shared[lid] = in[i];"];
    for (test, [then, otherwise]) in [("==", arms), ("!=", [arms[1], arms[0]])] {
        let body = format!(
            "uint lid = get_local_id(0), kept;
            if (lid {test} 0) {{ {then} }} else {{ {otherwise} }}
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lid == 0) out[get_group_id(0)] = kept + shared[1];"
        );
        for items in [512, LARGE] {
            assert_each(&run(&body, items, 256, items)[..items / 256], |group| word(group + 1) + word(256 * group + 1));
        }
    }
}

#[test]
fn a_pointer_kept_in_memory_still_aliases_after_a_barrier() {
    let body = "int lid = get_local_id(0);
        local uint *halves[2] = {shared, shared + 128};
        barrier(CLK_LOCAL_MEM_FENCE);
        shared[lid] = 1;
        halves[in[0] & 1][lid] = in[i];
        out[i] = shared[lid];";
    assert_each(&run(body, LARGE, 64, LARGE), word);
}

#[test]
fn whole_vectors_stream_through_memory_up_to_a_ragged_end() {
    const USED: usize = LARGE - 5;
    let byte = |at: usize| word(at / 4).to_le_bytes()[at % 4];
    let bytes = run(
        &format!(
            "if (i < {USED}) vstore16(add_sat(vload16(i, (global uchar *)in), (uchar16)40), i, (global uchar *)out);"
        ),
        LARGE,
        64,
        4 * LARGE,
    );
    let brightened = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|index| byte(4 * at + index).saturating_add(40)));
    assert_each(&bytes, |at| if at < 4 * USED { brightened(at) } else { 0 });

    let body = format!(
        "uint8 sum = (uint8)(1, 2, 3, 4, 5, 6, 7, 8);
        for (int row = 0; row < 2 + i % 3; row++) sum += vload8((i + row * 1000) % {USED}, in);
        vstore8(sum.s76543210 + sum.s1 * i, i, out);"
    );
    let sum = |i: usize, field: usize| {
        (0..2 + i % 3).fold(field as u32 + 1, |sum, row| sum.wrapping_add(word((i + row * 1000) % USED * 8 + field)))
    };
    let expected = |at: usize| sum(at / 8, 7 - at % 8).wrapping_add(sum(at / 8, 1).wrapping_mul(at as u32 / 8));
    assert_each(&run(&body, LARGE, 64, 8 * LARGE), expected);
}

/// So many make a function that is compiled in pieces.
const STEPS: u32 = 1200;

fn long_code() -> String {
    let step = |step| format!("a = rotate(a, 5u) ^ b; if (a & {step}) b += kept[a % 4]; kept[{step} % 4] += a;");
    (1..=STEPS).map(step).collect()
}

fn after_long_code(i: usize, rounds: usize) -> u32 {
    let (mut a, mut b, mut kept) = (word(i), i as u32, [1_u32, 2, 3, 4]);
    for step in (0..rounds).flat_map(|_| 1..=STEPS) {
        a = a.rotate_left(5) ^ b;
        b = b.wrapping_add(if a & step != 0 { kept[a as usize % 4] } else { 0 });
        kept[step as usize % 4] = kept[step as usize % 4].wrapping_add(a);
    }
    a.wrapping_add(b)
}

#[test]
fn a_long_kernel_keeps_its_values_and_its_early_return() {
    let code = long_code();
    let body =
        format!("if (i % 7 == 3) return; uint a = in[i], b = i, kept[4] = {{1, 2, 3, 4}}; {code} out[i] = a + b;");
    for items in [200, LARGE] {
        assert_each(&run(&body, items, 8, items)[..200], |i| if i % 7 == 3 { 0 } else { after_long_code(i, 1) });
    }
}

#[test]
fn a_long_divergent_loop_keeps_its_masks_and_its_sub_groups() {
    let code = long_code();
    let body = format!(
        "uint a = in[i], b = i, kept[4] = {{1, 2, 3, 4}};
        for (int round = 0; round < i % 3; round++) {{ {code} }}
        out[i] = a + b + sub_group_broadcast(a + b, 2);"
    );
    let own = |i: usize| after_long_code(i, i % 3);
    for items in [200, LARGE] {
        assert_each(&run(&body, items, 4, items)[..200], |i| own(i).wrapping_add(own(i / 4 * 4 + 2)));
    }
}
