//! Kernels so long that LLVM sees them in pieces.

use crate::{LARGE, assert_each, run, word};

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
