//! The choice between a gather instruction and a load for each lane.

use ferrocl_abi::code::{Tier, Version};
use ferrocl_abi::target::{CpuLevel, Processor};

use crate::support::code_for;

#[test]
fn lanes_load_one_by_one_only_where_gathers_are_slow() {
    for element in ["uint", "uint2"] {
        let source = format!(
            "kernel void k(global {element} *out, global const uint *indices, global const {element} *table) {{
                out[get_global_id(0)] = table[indices[get_global_id(0)]];
            }}"
        );
        let [slow, fast] = [false, true].map(|has_fast_gathers| {
            let version = Version { tier: Tier::Full, narrow: true, width: Some(16), ..Version::default() };
            let code = code_for(Processor { level: CpuLevel::V4, has_fast_gathers }, &source, version);
            String::from_utf8(code.bytes).unwrap().matches("gather").count()
        });
        assert!(fast > slow, "{element}: {fast} gathers where they are fast, and {slow} elsewhere");
    }
}
