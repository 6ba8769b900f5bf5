//! Accesses where each lane has a place of its own.

use ferrocl_abi::code::{Facts, Forms, Tier, Version};
use ferrocl_abi::target::{CpuLevel, Processor};

use crate::support::{code_for, cpu_needs};

#[test]
fn lanes_load_one_by_one_only_where_gathers_are_slow() {
    for element in ["uint", "uint2"] {
        let source = format!(
            "kernel void k(global {element} *out, global const uint *indices, global const {element} *table) {{
                out[get_global_id(0)] = table[indices[get_global_id(0)]];
            }}"
        );
        let [slow, fast] = [false, true].map(|has_fast_gathers| {
            let version = Version {
                tier: Tier::Full,
                width: Some(16),
                facts: Facts { narrow: true, ..Facts::default() },
                ..Version::default()
            };
            let code = code_for(Processor { level: CpuLevel::V4, has_fast_gathers }, &source, version);
            String::from_utf8(code.bytes).unwrap().matches("gather").count()
        });
        assert!(fast > slow, "{element}: {fast} gathers where they are fast, and {slow} elsewhere");
    }
}

#[test]
fn a_histogram_in_local_memory_is_also_compiled_to_run_one_work_item_at_a_time() {
    let source = "kernel void k(global int *out, global const uint *pixels, int count) {
        local int bins[256];
        bins[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = get_global_id(0); i < count; i += get_global_size(0))
            for (int shift = 0; shift < 32; shift += 8) atomic_inc(&bins[pixels[i] >> shift & 255]);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = bins[get_local_id(0)];
    }";
    let code = code_for(
        CpuLevel::V4.into(),
        source,
        Version { tier: Tier::Full, facts: Facts { narrow: true, ..Facts::default() }, ..Version::default() },
    );
    assert!(matches!(cpu_needs(code.clone()).forms, Forms::Both { .. }));
}
