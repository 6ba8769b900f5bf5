//! Which buffers the threads of a CPU may count in apart.

use ferrocl_abi::code::{Facts, Tier, Version};

use crate::support::{avx2_code, cpu_needs};

fn counters(body: &str, disjoint: bool) -> Vec<u32> {
    let source = format!(
        "kernel void k(global int *first, global int *second) {{
            int i = get_global_id(0);
            {body}
        }}"
    );
    let code = avx2_code(
        &source,
        Version { tier: Tier::Full, facts: Facts { disjoint, ..Facts::default() }, ..Version::default() },
    );
    cpu_needs(code).privatizable.iter().map(|counters| counters.argument).collect()
}

#[test]
fn a_buffer_that_is_only_added_to_holds_counters() {
    assert_eq!(counters("atomic_inc(first + second[i]);", true), [0]);
    assert_eq!(counters("atomic_max(first, i); atomic_sub(second + i % 3, i);", true), [1]);
}

#[test]
fn none_does_if_anyone_could_tell_when_an_addition_arrives() {
    assert!(counters("atomic_inc(first + second[i]);", false).is_empty());
    for body in [
        "second[i] = atomic_inc(first);",
        "atomic_inc(first); second[i] = first[1];",
        "atomic_inc(first); while (*(volatile global int *)second) {}",
        "atomic_inc(first); mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_inc(second);",
        "atomic_fetch_add((atomic_int *)first, 1);",
        "atomic_fetch_add_explicit((atomic_int *)first, 1, memory_order_relaxed, memory_scope_all_svm_devices);",
    ] {
        assert!(counters(body, true).is_empty(), "{body}");
    }
}
