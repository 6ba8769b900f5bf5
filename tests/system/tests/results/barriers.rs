//! Barriers that the sub-groups of a group reach in different ways.

use crate::support::*;

#[test]
fn a_group_goes_on_without_those_that_have_returned() {
    let body = "local uint ring[64];
        int own = get_local_id(0);
        if (own >= 20) return;
        for (int round = 0; round < in[0]; round++) {
            ring[own] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            x = ring[(own + 1) % 20];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = x;";
    let inputs: Vec<_> = (7..71).collect();
    let expected: Vec<_> = (0..64).map(|own| if own < 20 { inputs[(own + 7) % 20] } else { 0 }).collect();
    for items in [64, LARGE] {
        assert_eq!(case(body).run(&inputs, items, 64).unwrap(), expected.repeat(items / 64));
    }
}

#[test]
fn a_barrier_waits_for_what_is_stored_before_a_return() {
    let inputs: Vec<_> = (100..164).collect();
    let at_once = "if (own) { slots[own] = x; return; }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (int other = 1; other < 64; other++) x += slots[other];
        out[i] = x;";
    let in_turn = "for (int round = 1; round < 64 * one; round++) {
            if (own == round) { slots[own] = x; return; }
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            x += own ? 0 : slots[round];
        }
        out[i] = x;";
    for slots in ["local uint slots[64];", "global uint *slots = out + i - own;"] {
        for (steps, items) in [at_once, in_turn].into_iter().flat_map(|steps| [(steps, 64), (steps, LARGE)]) {
            let body = format!("int own = get_local_id(0); {slots} {steps}");
            let results = case(&body).run(&inputs, items, 64).unwrap();
            assert!(results.iter().step_by(64).all(|&sum| sum == inputs.iter().sum()), "{body}");
        }
    }
}

#[test]
fn each_sub_group_may_pass_another_number_of_its_own_barriers() {
    let body = "local uint values[64];
        int own = get_local_id(0);
        values[own] = x;
        for (int round = 0; round < 2 * get_sub_group_id() + one; round++) {
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            x = values[own ^ 1];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            values[own] = x;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = values[63 - own];";
    let inputs: Vec<_> = (0..64).collect();
    let expected: Vec<_> = inputs.iter().map(|own| (63 - own) ^ 1).collect();
    for items in [64, LARGE] {
        let results = Case { options: "-cl-std=CL3.0", ..case(body) }.run(&inputs, items, 64);
        assert_eq!(results.unwrap(), expected.repeat(items / 64));
    }
}

#[test]
fn a_partial_sub_group_leaves_a_loop_with_the_others() {
    let body = "for (global const uint *at = in; !*at; at++) {
            x += 2;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = x;";
    let inputs = [0, 0, 0, 1];
    let expected: Vec<_> = (0..34).map(|i| inputs[i % 4] + 6).collect();
    assert_eq!(case(body).run(&inputs, 34, 17).unwrap(), expected);
}
