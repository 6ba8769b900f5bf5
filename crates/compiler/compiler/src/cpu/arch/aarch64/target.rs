//! NEON, as the vectorizer sees it.

use ferrocl_spmd::target::{Costs, CpuTarget, MaskedAccess, Support};

/// It has the lanes of SSE, with twice the registers and a fused multiply-add.
pub const NEON: CpuTarget = CpuTarget {
    lanes: 4,
    vector_registers: 32,
    scalar_registers: 30,
    has_mask_registers: false,
    masked_loads: MaskedAccess::MISSING,
    masked_stores: MaskedAccess::MISSING,
    gathers: Support::Missing,
    scatters: Support::Missing,
    has_fma: true,
    multiplies_by_halves: false,
    // 64 KiB in lines of 64 bytes.
    cache_ways: 4,
    cache_sets: 256,
    // Arm's cores notice a stream of stores by themselves, and stop reading its lines.
    non_temporal_bytes: None,
    costs: &COSTS,
};

/// Nothing here has been timed on an Arm processor. Each figure is one of these:
///
/// - *hardware*: a round figure for the Neoverse cores;
/// - *counted*: about the instructions that the vectorizer writes for the job;
/// - *as on x86*: an estimate that was tuned there, for a job that is much the same here.
const COSTS: Costs = Costs {
    operations_per_cycle: 4.0,  // hardware: the issue width of the narrower cores
    out_of_order_window: 160.0, // hardware
    scheduler_window: 96.0,     // as on x86

    load_latency: 5.0,       // hardware
    gather_latency: 80.0,    // as on x86
    division_latency: 12.0,  // hardware
    float_latency: 4.0,      // hardware: that of a fused multiply-add
    integer_latency: 2.0,    // hardware: in a vector unit
    conversion_latency: 4.0, // hardware: one instruction, which saturates

    index: 0.1,                 // as on x86
    integer: 1.0,               // the unit
    float: 1.5,                 // hardware: two to four pipes do these
    division: 24.0,             // hardware: the divider takes a new vector every six cycles or so
    saturating_conversion: 2.0, // hardware: half of the pipes do these
    call: 20.0,                 // as on x86

    uniform_branch: 0.5,   // as on x86
    divergent_branch: 3.0, // counted: a reduction, a move out of the vector unit and a jump
    branch_masks: 2.0,     // counted: a mask for each side
    misprediction: 16.0,   // as on x86
    gang: 6.0,             // as on x86
    barrier: 16.0,         // as on x86

    scalar_access: 1.5,        // as on x86
    aggregate_access: 4.0,     // as on x86
    broadcast: 1.5,            // counted: one load fills all lanes
    vector_access: 4.0,        // as on x86
    shuffle: 1.5,              // hardware: every vector pipe does these
    strided_lane_load: 4.0,    // as on x86
    gathered_lane_load: 8.0,   // as on x86
    scattered_lane_store: 8.0, // as on x86
    transposition: 3.0,        // counted: two levels of shuffles
    stride_test: 1.0,          // as on x86
    prefetched_streams: 16.0,  // as on x86
    conflict_misses: 2.0,      // as on x86

    locked_update: 100.0, // as on x86
    collective: 4.0,      // as on x86
    serialized: 5.0,      // counted: the operands and the result pass through memory

    spills_in_loop: 1.5,        // as on x86
    reloads_in_loop: 0.4,       // as on x86
    spills_outside_loops: 0.75, // as on x86
};
