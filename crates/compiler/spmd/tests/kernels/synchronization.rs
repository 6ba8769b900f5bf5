//! Barriers, locks and atomic operations.

use crate::{LARGE, assert_each, run, word};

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
