//! Loads and stores: rows, strides, private arrays and large outputs.

use crate::{LARGE, assert_each, run, word};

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
fn an_index_wraps_round_in_a_loop_that_llvm_would_vectorize() {
    let body = "uint start = get_group_id(0) * 512;
        if (get_group_id(0) < 9) for (uint j = 0; j < 512; j++) out[start + (j + 3) % 512] = j + 1;";
    assert_each(&run(body, LARGE, 1, LARGE), |at| if at < 9 * 512 { (at as u32 + 509) % 512 + 1 } else { 0 });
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
