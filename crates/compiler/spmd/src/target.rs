//! The processor that the vectorizer writes for, as data.
//!
//! The vectorizer names no instruction set. A back end describes its processor in a [`CpuTarget`], and each decision
//! that depends on the processor reads a field of that. So a new processor needs a description, and no change here.

/// How well a processor does one kind of memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// There is no instruction, or none that is ever worth using.
    Missing,
    /// The instruction is used only where plain accesses cannot do the job, or would take much more code.
    Slow,
    Fast,
}

/// The support for masked loads, or for masked stores.
#[derive(Clone, Copy, Debug)]
pub struct MaskedAccess {
    /// Elements of 8 and 16 bits.
    pub narrow: Support,
    /// Elements of 32 and 64 bits.
    pub wide: Support,
}

impl MaskedAccess {
    pub const MISSING: Self = Self { narrow: Support::Missing, wide: Support::Missing };
    pub const FAST: Self = Self { narrow: Support::Fast, wide: Support::Fast };

    pub fn for_elements(self, bits: u32) -> Support {
        if bits < 32 { self.narrow } else { self.wide }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CpuTarget {
    /// The 32-bit lanes of one vector register.
    pub lanes: u32,
    pub vector_registers: u32,
    /// The registers of one kind, integer or floating-point, that scalar code has.
    pub scalar_registers: u32,
    /// Whether masks have registers of their own. Otherwise a mask is a vector, and masking is a blend.
    pub has_mask_registers: bool,
    pub masked_loads: MaskedAccess,
    pub masked_stores: MaskedAccess,
    /// For elements of 32 and 64 bits, like the next.
    pub gathers: Support,
    pub scatters: Support,
    /// Whether a fused multiply-add of `float` or `double` is one instruction.
    pub has_fma: bool,
    /// Whether four vector products of 32-bit halves beat a scalar 64-bit product for each lane.
    pub multiplies_by_halves: bool,
    /// The ways of the first-level data cache.
    pub cache_ways: u32,
    /// Its sets, a power of two.
    pub cache_sets: u32,
    /// An output of more bytes would not stay in the last-level cache, and gets non-temporal stores, if they help.
    pub non_temporal_bytes: Option<i64>,
    pub costs: &'static Costs,
}

impl CpuTarget {
    pub fn vector_bits(&self) -> u32 {
        32 * self.lanes
    }
}

/// The weights of the cost model. A latency is in clock cycles. A cost is in *operations*: simple instructions, of
/// which the processor starts [`operations_per_cycle`](Self::operations_per_cycle).
#[derive(Debug)]
pub struct Costs {
    pub operations_per_cycle: f64,
    /// The operations that can be in flight at once. A shorter gang overlaps with the next.
    pub out_of_order_window: f64,
    /// Those of them that can wait for their operands. When that many do, no later one starts.
    pub scheduler_window: f64,

    /// A load that hits the first-level cache.
    pub load_latency: f64,
    /// A load of each lane from a place of its own, from the addresses to the finished vector.
    pub gather_latency: f64,
    /// Also of a square root.
    pub division_latency: f64,
    /// Also of an integer product, and of a comparison that gives a mask.
    pub float_latency: f64,
    pub integer_latency: f64,
    /// Of a conversion to an integer, which saturates.
    pub conversion_latency: f64,

    /// An operation on an index, which mostly ends up in an addressing mode or outside the loop.
    pub index: f64,
    pub integer: f64,
    /// Also an integer product.
    pub float: f64,
    /// Also a square root.
    pub division: f64,
    pub saturating_conversion: f64,
    /// A call of a pure function that was not inlined, for each vector.
    pub call: f64,

    /// A branch that all lanes take alike.
    pub uniform_branch: f64,
    /// The test of whether any lane is active after a divergent branch.
    pub divergent_branch: f64,
    /// The masks of a divergent branch, for each vector.
    pub branch_masks: f64,
    pub misprediction: f64,
    /// Starting a gang: its position, its guard and the loop over gangs.
    pub gang: f64,
    /// Saving a gang's state at a barrier, and restoring it.
    pub barrier: f64,

    /// A scalar load or store.
    pub scalar_access: f64,
    /// A load or store of one work-item's own vector or struct.
    pub aggregate_access: f64,
    /// A load of one element for all lanes.
    pub broadcast: f64,
    /// A load or store of one register, with its share of cache misses.
    pub vector_access: f64,
    /// One level of the shuffles that separate the fields of a strided access, for each register.
    pub shuffle: f64,
    /// A load for one lane, at a constant distance from the lane before.
    pub strided_lane_load: f64,
    /// A load for one lane, whose address must be taken from a vector.
    pub gathered_lane_load: f64,
    pub scattered_lane_store: f64,
    /// Turning the lanes' short runs into one vector for each field, for each register.
    pub transposition: f64,
    /// The run-time test of whether the lanes of an access lie as expected.
    pub stride_test: f64,
    /// The streams of addresses that the hardware prefetcher follows at once.
    pub prefetched_streams: f64,
    /// The factor by which accesses slow down if their lines evict each other.
    pub conflict_misses: f64,

    /// An atomic update of global memory.
    pub locked_update: f64,
    /// A sub-group operation, or anything else with side effects that runs once for the gang.
    pub collective: f64,
    /// An instruction that runs lane by lane, for each work-item.
    pub serialized: f64,

    /// The time that a loop would gain, as a share of its own, if all its values were spilled.
    pub spills_in_loop: f64,
    /// The same if they were all invariant.
    pub reloads_in_loop: f64,
    /// The same outside loops, where registers are short only around the busiest place.
    pub spills_outside_loops: f64,
}
