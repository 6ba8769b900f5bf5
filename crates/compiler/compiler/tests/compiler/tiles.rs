//! The blocks in which gangs run where groups do not matter.

use ferrocl_abi::code::{Facts, Tier, Version};

use crate::support::{avx2_code, cpu_needs};

#[test]
fn a_product_runs_in_tall_blocks_if_its_columns_can_stay_in_the_cache() {
    let height = |width: u32| {
        let source = format!(
            "kernel void k(global float *c, global const float *a, global const float *b, int depth) {{
                int x = get_global_id(0), y = get_global_id(1);
                float sum = 0;
                for (int i = 0; i < depth; i++) sum += a[y * depth + i] * b[i * {width} + x];
                c[y * {width} + x] = sum;
            }}"
        );
        let version =
            Version { tier: Tier::Full, facts: Facts { narrow: true, ..Facts::default() }, ..Version::default() };
        cpu_needs(avx2_code(&source, version)).free_tiling.unwrap()[1]
    };
    assert_eq!(height(1000), 128);
    assert!(height(1024) <= 16);
}
