//! Asks early for the lines of global memory that the processor would not foresee.

use ferrocl_llvm::{Opcode, Value};

use super::Emitter;
use super::memory::{SMALL_BODY, Transfer};
use crate::GLOBAL_SPACE;
use crate::analysis::address::object_of;
use crate::analysis::effect::pointer_of;
use crate::analysis::step::Step;

const LINE_BYTES: i64 = 64;
const ROUNDS_AHEAD: i64 = 4;
/// The processor follows shorter strides by itself.
const SHORTEST_STRIDE: i64 = 2048;

fn is_global(access: Value) -> bool {
    object_of(pointer_of(access)).is_some_and(|object| object.ty().address_space() == GLOBAL_SPACE)
}

impl Emitter<'_> {
    fn prefetch(&self, address: Value, for_writing: bool) {
        let [writes, nearest_cache, data] = [for_writing.into(), 3, 1].map(|flag| address.context().i32(flag));
        self.builder.intrinsic("llvm.prefetch", &[address.ty()], &[address, writes, nearest_cache, data]);
    }

    /// Before a part writes to places that depend on data, so that its misses overlap.
    pub(super) fn prefetch_lanes(&self, access: Value, part: usize) {
        let (builder, pointer) = (self.builder, pointer_of(access));
        if !is_global(access) || self.shape(pointer).step != Step::Varying || self.body.size() > SMALL_BODY {
            return;
        }
        let addresses = builder.freeze(self.vector(pointer, part));
        let harmless = builder.splat(builder.reinterpret(self.site().spare, pointer.ty()), self.gang.lanes);
        let address = self.read_back(builder.select(self.mask[part], addresses, harmless));
        // A line that an atomic operation took for writing so early would often be stolen again.
        (0..self.gang.lanes as i32).for_each(|lane| self.prefetch(address(lane), access.is(Opcode::LLVMStore)));
    }

    /// For a later round, where each work-item strides from its own position, as in `i += get_global_size(0)`.
    pub(super) fn prefetch_round(&self, transfer: &Transfer, start: Value) -> Option<()> {
        let (builder, body, bundle) = (self.builder, self.body, transfer.bundle);
        let access = Some(bundle.members[0].0).filter(|&access| !bundle.is_store() && is_global(access))?;
        let cycle = body.cfg.nodes[body.cfg.index[&access.block()]].cycle?;
        let stride_of = |&(term, scale): &(Value, i64)| {
            let (_, increment) = body.sum(cycle, term).filter(|_| self.shape(term).step.by() != Some(0))?;
            let is_long = increment.as_int().is_none_or(|by| by.saturating_mul(scale) >= SHORTEST_STRIDE);
            (is_long && !body.is_in(cycle, increment) && self.plan.shapes.is_uniform(increment))
                .then_some((increment, scale))
        };
        let (increment, scale) = bundle.address.terms.iter().find_map(stride_of)?;
        let increment = builder.resize(self.first(increment, 0), builder.context().int(64), true);
        let ahead =
            builder.offset(start, builder.mul(increment, increment.ty().constant(scale.wrapping_mul(ROUNDS_AHEAD))));
        let (by, first) = (bundle.shape.step.by()?, self.gang.start_of(transfer.part));
        let lines = (0..by * i64::from(self.gang.lanes)).filter(|byte| (first * by + byte) % LINE_BYTES == 0);
        lines.for_each(|byte| self.prefetch(builder.offset_by(ahead, byte), false));
        Some(())
    }
}
