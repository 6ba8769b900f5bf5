//! Private arrays that are cast, or that share their memory.

use crate::support::*;

#[test]
fn an_array_may_be_cast_to_wider_types_at_any_index() {
    for (ty, length) in [("uint8", 8), ("uint2", 2), ("ulong", 2)] {
        let body = format!(
            "uint a[40];
            for (int j = 0; j < 40; j++) a[j] = x + j;
            {ty} *wide = ({ty} *)(a + 1);
            wide[x & 3] = wide[x >> 2 & 3];
            out[i] = a[1 + (x & 3) * {length}] + 3 * a[2 + (x & 3) * {length}];"
        );
        case(&body).gives(&words(), |x| x.wrapping_add(1 + (x >> 2 & 3) * length).wrapping_mul(4).wrapping_add(3));
    }
}

#[test]
fn the_only_element_that_is_set_may_be_read_by_a_variable_index() {
    case("uint a[8]; a[5] = one; out[i] = a[x];").gives(&[5], |_| 1);
}

#[test]
fn arrays_of_constants_may_be_copied_over_each_other() {
    let before = "typedef union { uint m[8]; int n[8]; } Row;";
    let body = "Row a = {}, b = {}, c = {{1, 2, 3, 4, 5, 6, 7, 8}};
        c = a;
        uint sum = c.m[1] + b.m[(x ^ 1) & 7] + a.m[(x ^ 2) & 7];
        b.m[(x ^ 1) & 7] = 1;
        c.m[(x ^ 2) & 7] = 2;
        a = b;
        sum += a.m[1];
        a = c;
        out[i] = sum + a.m[1];";
    Case { before, body, ..Case::default() }.gives(&[0, 1, 2, 3], |x| u32::from(x == 0) + 2 * u32::from(x == 3));
}

#[test]
fn arrays_share_memory_only_with_those_that_are_dead() {
    let function = |name: &str, ty: &str, pause: &str| {
        format!(
            "uint {name}(uint v) {{
                {ty} a[300];
                for (int j = 0; j < 300; j++) a[j] = v + j;
                {pause}
                return a[v % 300] - v % 300 + 1;
            }}\n"
        )
    };
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    let before = function("first", "uint", barrier)
        + &function("second", "ulong", barrier)
        + &function("outer", "uint", "if (first(v * 3) != v * 3 + 1) v = 0;");
    let body = "out[i] = outer(second(first(second(first(outer(x))))));";
    Case { before: &before, body, ..Case::default() }.gives(&words(), |x| x.wrapping_add(6));
}

#[test]
fn large_arrays_live_across_a_barrier_in_groups_of_any_size() {
    let body = "uint a[20000];
        for (int j = 0; j < 4; j++) a[j * 6000 + one] = x + j;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = a[(x & 3) * 6000 + 1];";
    for (body, group) in [(body.to_owned(), 1), (body.to_owned(), 5), (format!("{body} sub_group_barrier(0);"), 10)] {
        let results = Case { body: &body, options: "-cl-std=CL3.0", ..Case::default() }.run(&words(), 20, group);
        assert_eq!(results.unwrap(), words()[..20].iter().map(|x| x + (x & 3)).collect::<Vec<_>>());
    }
}

#[test]
fn local_memory_shows_nothing_of_another_context() {
    if is_gpu() {
        return;
    }
    // Each run has a context of its own, and a single group runs on the calling thread.
    let body = "volatile local uint words[64]; out[i] = words[i]; words[i] = x;";
    for _ in 0..8 {
        assert_eq!(case(body).run(&[0x5ec2e7], 64, 64).unwrap(), [0; 64]);
    }
}
