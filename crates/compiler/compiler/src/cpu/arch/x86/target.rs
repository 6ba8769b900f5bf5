//! The three x86-64 levels, as the vectorizer sees them.

use ferrocl_abi::target::{CpuLevel, Processor};
use ferrocl_spmd::target::{Costs, CpuTarget, MaskedAccess, Support};

pub fn describe(processor: Processor) -> CpuTarget {
    match processor.level {
        CpuLevel::V3 => AVX2,
        CpuLevel::V4 if processor.has_fast_gathers => CpuTarget { gathers: Support::Fast, ..AVX512 },
        CpuLevel::V4 => AVX512,
        _ => SSE4,
    }
}

const SSE4: CpuTarget = CpuTarget {
    lanes: 4,
    vector_registers: 16,
    scalar_registers: 16,
    has_mask_registers: false,
    masked_loads: MaskedAccess::MISSING,
    masked_stores: MaskedAccess::MISSING,
    gathers: Support::Missing,
    scatters: Support::Missing,
    has_fma: false,
    multiplies_by_halves: false,
    // 32 KiB in lines of 64 bytes.
    cache_ways: 8,
    cache_sets: 64,
    // Tuned, as the costs below are.
    non_temporal_bytes: Some(15 << 20),
    costs: &COSTS,
};

/// Its gathers are not used: many of these processors run them no faster than a load for each lane.
const AVX2: CpuTarget = CpuTarget {
    lanes: 8,
    masked_loads: MaskedAccess { narrow: Support::Missing, wide: Support::Fast },
    // `vmaskmov` to memory is slow on many of these processors.
    masked_stores: MaskedAccess { narrow: Support::Missing, wide: Support::Slow },
    has_fma: true,
    ..SSE4
};

/// Gathers are fast on Intel's processors from Sapphire Rapids on, which the driver detects.
const AVX512: CpuTarget = CpuTarget {
    lanes: 16,
    vector_registers: 32,
    has_mask_registers: true,
    masked_loads: MaskedAccess::FAST,
    masked_stores: MaskedAccess::FAST,
    gathers: Support::Slow,
    scatters: Support::Slow,
    multiplies_by_halves: true,
    ..AVX2
};

/// One table serves all levels. None of its figures is a measurement of its own. Each is one of these:
///
/// - *hardware*: a round figure for the cores since Skylake and Zen;
/// - *counted*: about the instructions that the vectorizer writes for the job;
/// - *tuned*: an estimate that gives the kernels under `bench` good gangs.
const COSTS: Costs = Costs {
    operations_per_cycle: 4.0,  // hardware: the issue width
    out_of_order_window: 192.0, // hardware: the reorder buffer of the older cores
    scheduler_window: 96.0,     // hardware: 64 entries for floating-point operations

    load_latency: 5.0,        // hardware
    gather_latency: 80.0,     // tuned: a gather waits for its slowest lane, which often misses the cache
    division_latency: 14.0,   // hardware
    float_latency: 4.0,       // hardware
    integer_latency: 2.0,     // tuned: one or two cycles in a vector unit
    conversion_latency: 12.0, // counted: two clamps, the conversion and a blend

    index: 0.1,                 // tuned
    integer: 1.0,               // the unit
    float: 1.5,                 // hardware: two ports do these, and three do integer operations
    division: 16.0,             // hardware: the divider takes a new operation every four cycles or so
    saturating_conversion: 6.0, // counted
    call: 20.0,                 // tuned: the callee, and the vectors that are saved around it

    uniform_branch: 0.5,   // tuned: fused with its comparison, and often unrolled away
    divergent_branch: 2.0, // counted: a test and a jump
    branch_masks: 2.0,     // counted: a mask for each side
    misprediction: 16.0,   // tuned
    gang: 6.0,             // tuned
    barrier: 16.0,         // tuned

    scalar_access: 1.5,        // tuned
    aggregate_access: 4.0,     // tuned
    broadcast: 2.0,            // counted: a load and a shuffle
    vector_access: 4.0,        // tuned: one cycle
    shuffle: 2.0,              // hardware: at most two ports do these
    strided_lane_load: 4.0,    // tuned: a load and an insertion
    gathered_lane_load: 8.0,   // tuned: the same, and the address through memory
    scattered_lane_store: 8.0, // tuned: an extraction and a store, and the address through memory
    transposition: 4.0,        // counted: two levels of shuffles
    stride_test: 1.0,          // tuned: accesses with the same index share the test
    prefetched_streams: 16.0,  // tuned
    conflict_misses: 2.0,      // tuned

    locked_update: 100.0, // hardware: about 25 cycles, if no other core wants the line
    collective: 4.0,      // tuned
    serialized: 5.0,      // counted: the operands and the result pass through memory

    spills_in_loop: 1.5,        // tuned
    reloads_in_loop: 0.4,       // tuned
    spills_outside_loops: 0.75, // tuned
};
