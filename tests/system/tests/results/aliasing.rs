//! Second pointers into a buffer, and pointers that leave it.

use ferrocl::{Buffer, Bytes, Svm, WorkSize};

use crate::support::*;

#[test]
fn a_store_through_any_second_pointer_is_seen() {
    let pointers = [
        "(global int *)address",
        "(global int *)0 + address / 4",
        "((union { ulong number; global int *pointer; }){address}).pointer",
        "out + (data - out)",
        "(global int *)((global char *)out + (address - (ulong)out))",
    ];
    let queue = ferrocl_testkit::queue();
    for (pointer, items) in pointers.into_iter().flat_map(|pointer| [(pointer, 256), (pointer, LARGE)]) {
        let source = format!(
            "kernel void test(global int *data, global int *out, ulong address) {{
                size_t i = get_global_id(0);
                data[i] = 1;
                ({pointer})[i] = 2;
                out[i] = data[i];
            }}"
        );
        let [data, out] = [(); 2].map(|()| Svm::<i32>::zeroed(&queue, items).unwrap());
        let (kernel, address) = (build(&queue, &source, ""), data.as_ptr() as u64);
        // SAFETY: every pointer leads into `data`.
        unsafe { kernel.launch(&queue, WorkSize::new(items), &[&data, &out, &address]) }.unwrap();
        assert!(out.map(&queue).unwrap().iter().all(|&seen| seen == 2), "{pointer} in {items}");
    }
}

#[test]
fn a_pointer_may_step_far_past_the_end() {
    let source = "kernel void test(global uint *out, global const uint *in, long step) {
        global const uint *own = in + get_global_id(0);
        uint sum = 0;
        for (global const uint *p = own; p < in + get_global_size(0); p += step) sum += *p + 1;
        for (global const uint *p = own; p >= in; p -= step) sum += *p + 2;
        out[get_global_id(0)] = sum;
    }";
    let queue = ferrocl_testkit::queue();
    for (items, step) in [(256, 1_i64 << 29), (256, 1 << 30), (LARGE, 3 << 28)] {
        let [out, input] = [(); 2].map(|()| Buffer::<u32>::zeroed(&queue, items).unwrap());
        // SAFETY: each loop reads the work-item's own element alone.
        unsafe { build(&queue, source, "").launch(&queue, WorkSize::new(items), &[&out, &input, &step]) }.unwrap();
        assert!(out.to_vec(&queue).unwrap().iter().all(|&sum| sum == 3), "{items} by {step}");
    }
}

#[test]
fn pointers_are_compared_in_a_loop_that_lanes_leave_at_different_times() {
    let body = "global uint *own = out + i, *end = own + (one & 3);
        for (global uint *p = own; p != end; p++) *p = x + (end - p);";
    case(body).gives(&words(), |x| x + 1);
}

#[test]
fn an_unsigned_index_may_lead_backwards() {
    case("out[i] = (in + i + 1)[get_global_id(0) - i - (size_t)one];").gives(&words(), |x| x);
}

#[test]
fn a_load_under_a_mask_stays_before_the_store_that_follows_it() {
    let body = "local uint words[80];
        uint l = get_local_id(0);
        words[l + 6] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        uchar seen = words[l + 6];
        words[l + 6] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = seen;";
    let items = LARGE.next_multiple_of(65);
    assert_eq!(case(body).run(&[7], items, 65).unwrap(), vec![7; items]);
}

#[test]
fn a_pointer_from_an_integer_runs_backwards_after_a_barrier() {
    let body = "volatile ulong address = (ulong)in;
        global const uint *first = (global const uint *)address;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint sum = 0;
        for (global const uint *p = first + (uint)i % 128; p >= first; p -= 42) sum += *p;
        out[i] = sum - i % 128 / 42 * x;";
    case(body).gives(&[3], |x| x);
}

#[test]
fn pointers_inside_a_struct_may_overlap_in_a_later_launch() {
    let source = "typedef struct { global int *data, *second; struct { global int *out; long step; } inner; } Captured;
    kernel void test(Captured all) {
        size_t i = get_global_id(0);
        all.data[i] = 1;
        all.second[i] = all.inner.step;
        all.inner.out[i] = all.data[i] * 100 / all.inner.step;
    }";
    let queue = ferrocl_testkit::queue();
    let kernel = build(&queue, source, "-cl-std=CL3.0");
    let [data, other, out] = [(); 3].map(|()| Svm::<i32>::zeroed(&queue, LARGE).unwrap());
    for (second, step, expected) in [(&other, 2, 50), (&other, 2, 50), (&data, 2, 100), (&other, 5, 20)] {
        let words = [data.as_ptr() as u64, second.as_ptr() as u64, out.as_ptr() as u64, step];
        let captured = words.map(u64::to_ne_bytes).concat();
        // SAFETY: each array has an element for each work-item.
        unsafe { kernel.launch(&queue, WorkSize::new(LARGE), &[&Bytes(&captured)]) }.unwrap();
        assert!(out.map(&queue).unwrap().iter().all(|&seen| seen == expected), "{expected}");
    }
}
