//! Masks on processors without mask registers.

use ferrocl_abi::code::{Facts, Tier, Version};

use crate::support::{assert_contains, avx2_code};

#[test]
fn a_limit_that_all_lanes_share_does_not_get_the_masks_of_a_loop_packed() {
    let source = "kernel void k(global float *values, int limit) {
        float x = values[get_global_id(0)];
        for (int round = 0; round < limit && x < 100; round++) x = x * x + 0.25f;
        values[get_global_id(0)] = x;
    }";
    let code = avx2_code(
        source,
        Version { tier: Tier::Full, facts: Facts { narrow: true, ..Facts::default() }, ..Version::default() },
    );
    let assembly = String::from_utf8(code.bytes).unwrap();
    assert_contains(&assembly, "vblendvps");
    assert!(!assembly.contains("vpackssdw"), "{assembly}");
}
