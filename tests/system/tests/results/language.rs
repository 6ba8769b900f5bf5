//! C that other drivers take, and traps.

use crate::support::*;

#[test]
fn inline_functions_run_in_all_their_forms() {
    let before = "inline __attribute__((noinline)) uint a(uint v) { return v + 1; }
        extern inline uint b(uint v) { return a(v) + 1; }
        static __inline uint c(uint v) { return b(v) + 1; }
        uint d(uint v);
        __inline__ uint d(uint v) { return c(v) + 1; }
        extern inline __attribute__((gnu_inline, noinline)) uint e(uint v) { return d(v) + 1; }
        inline kernel void other(global uint *p, uint v) { *p = e(v); }";
    Case { before, body: "other(out + i, x);", options: "-cl-opt-disable" }.gives(&words(), |x| x + 5);
}

#[test]
fn empty_assembly_passes_its_operands_on() {
    let body = r#"uint y; float f = 2; uint a[2] = {3, 4};
        __asm__ volatile("" : "+r"(x) :: "memory");
        asm(" // nothing" : "=r"(y), "+f"(f) : "r"(i), "0"(x));
        asm volatile("" : "+m"(a));
        __asm("");
        out[i] = x + y + (uint)f + a[one];"#;
    case(body).gives(&words(), |x| x.wrapping_mul(2).wrapping_add(6));
}

#[test]
fn half_needs_no_pragma_and_a_long_literal_is_a_double() {
    case("half h = x & 15; out[i] = h * 2.0h + (x & 1) * 4.0L;").gives(&words(), |x| (x & 15) * 2 + (x & 1) * 4);
}

#[test]
fn a_trap_fails_its_launch_alone() {
    for stop in ["__builtin_trap()", "__builtin_unreachable()"] {
        let before = format!("uint checked(uint v) {{ if (v == 7) {stop}; return v; }}");
        let case = Case { before: &before, body: "x = checked(x); barrier(0); out[i] = x;", ..Case::default() };
        for (items, group) in LAUNCHES {
            assert!(case.run(&[1, 2, 7], items, group).is_err(), "{stop}");
        }
        case.gives(&[1, 2, 3], |x| x);
    }
}

#[test]
fn a_pointer_has_the_address_space_of_its_type() {
    if is_gpu() {
        return;
    }
    // No thread's memory is at this address, as another thread's is not in this one's.
    let body = "private int *own = (private int *)(4096 + 4ul * (x & 255));
        local int *shared = (local int *)(4096 + 4ul * (x & 255));
        out[i] = !!to_private(own) | !!to_local(shared) << 1 | !!to_global(own) << 2 | !!to_private(shared) << 3;";
    Case { options: "-cl-std=CL3.0", ..case(body) }.gives(&words(), |_| 3);
}

#[test]
fn a_vector_of_bytes_initializes_a_variable() {
    let before = "global uchar16 zeros = (uchar16)((uchar)0), ones = (uchar16)((uchar)1);
        global uchar16 pair[2] = {(uchar16)1, (uchar16)1};
        volatile global uchar16 *global second = &pair[1];";
    let body = "out[i] = zeros.s3 + ones.sf + (*second).s0;";
    Case { before, body, options: "-cl-std=CL3.0" }.gives(&words(), |_| 2);
}

#[test]
fn lanes_keep_what_they_loaded_in_an_inner_loop_that_others_go_on_with() {
    let body = "uint last = 0;
        for (int round = i % 64; round < 636 * one; round += 381) {
            uint sum = 0, count = get_local_id(0) < 1 && x == 3 ? in[0] % 4 : x == 3 ? 3 : 1;
            for (global const uint *at = in + 4; at < in + 4 + count; at++) sum = sum * 31 + *at;
            last = sum * 31;
            if (zero) out[round] = last;
        }
        out[i] = last;";
    case(body).gives(&[3, 5, 7, 9], |x| 31 * if x == 3 { (3 * 31 + 5) * 31 + 7 } else { 3 });
}

#[test]
fn a_value_outlives_a_jump_that_only_some_paths_take() {
    let body = "int first = in[0];
        ulong sum = 0;
        uint term = 1;
        if (x < 4) {
            if (x == 3) goto end;
        } else {
            term = in[x - 4] * in[x - 3];
        }
        sum = (ulong)in[1] + first + term;
    end:
        if (zero) *(global long *)out = first;
        out[i] = sum + (sum + first >> 32);";
    let term = |x| if x < 4 { 1 } else { (x - 2) * (x - 1) };
    case(body).gives(&[2, 3, 4, 5, 6, 7, 8], |x| if x == 3 { 0 } else { 5 + term(x) });
}
