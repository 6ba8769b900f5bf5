//! Software prefetching, for the lines of global memory that the processor would not foresee.
//!
//! There are three cases: a gang's scattered stores and atomics, later iterations of a loop that steps by the size of
//! the range or of the group, and the rows that the next gang will walk. A kernel can also ask by itself.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Opcode, Value, pipeline};

use super::Emitter;
use super::memory::{SMALL_BODY, Transfer};
use crate::GLOBAL_SPACE;
use crate::analysis::access::LINE_BYTES;
use crate::analysis::address::object_of;
use crate::analysis::effect::{intrinsic_name, pointer_of};
use crate::analysis::stride::Stride;

/// How far ahead a grid-stride loop asks.
const ITERATIONS_AHEAD: i64 = 4;
/// A shorter step is that of a group, whose gangs pass over a row one after another.
const LONG_STEP: i64 = 2048;
/// Such gangs ask for what a later group will read, since a row has too few iterations to get ahead in.
const LEAD_OF_GROUP: i64 = 32 << 10;
const SHORTEST_ROW: i64 = 128;
/// A walk asks for the rows of the next gang if they are at most this far on, and else for more of its own.
const FARTHEST_LEAD: i64 = 128 << 10;
const LEAD_IN_ROW: i64 = 512;

/// Only global memory is far enough away.
fn may_prefetch(access: Value) -> bool {
    object_of(pointer_of(access)).is_some_and(|object| object.ty().address_space() == GLOBAL_SPACE)
        && pipeline::allows("prefetch")
}

impl Emitter<'_> {
    /// Whether this is a kernel's own prefetch, of one line for the whole gang. One for each lane costs more than it
    /// saves, since those lines mostly follow each other.
    pub(super) fn is_single_prefetch(&self, hint: Value) -> bool {
        intrinsic_name(hint).as_deref() == Some("prefetch")
            && self.plan.shapes.is_uniform(hint.operand(0))
            && pipeline::allows("prefetch")
    }

    fn prefetch(&self, address: Value, for_writing: bool, cache_level: i64) {
        self.record(Optimization::Prefetches);
        let [writes, locality, data] = [for_writing.into(), 4 - cache_level, 1].map(|flag| address.context().i32(flag));
        self.builder.intrinsic("llvm.prefetch", &[address.ty()], &[address, writes, locality, data]);
    }

    /// Before a part writes to places that depend on data, so that its misses overlap.
    pub(super) fn prefetch_lanes(&self, access: Value, part: usize) {
        let (builder, pointer) = (self.builder, pointer_of(access));
        if !may_prefetch(access) || self.shape(pointer).stride != Stride::Varying || self.body.size() > SMALL_BODY {
            return;
        }
        let addresses = builder.freeze(self.vector(pointer, part));
        let harmless = builder.splat(builder.reinterpret(self.site().spare, pointer.ty()), self.gang.lanes);
        let address = self.read_back(builder.select(self.mask[part], addresses, harmless));
        // A line that an atomic operation took for writing so early would often be stolen again.

        for lane in 0..self.gang.lanes as i32 {
            self.prefetch(address(lane), access.is(Opcode::LLVMStore), 1);
        }
    }

    /// For a later iteration, where each work-item strides from its own position, as in `i += get_global_size(0)`.
    pub(super) fn prefetch_iteration(&self, transfer: &Transfer, start: Value) {
        let (builder, body, access_group) = (self.builder, self.body, transfer.access_group);
        let access = access_group.members[0].0;
        let (Some(loop_id), Some(stride)) = (body.cfg.loop_of(access), access_group.shape.stride.amount()) else {
            return;
        };
        if access_group.is_store() || !may_prefetch(access) {
            return;
        }
        let increment_of = |&(term, scale): &(Value, i64)| {
            let (_, increment) =
                body.recurrence(loop_id, term).filter(|_| self.shape(term).stride.amount() != Some(0))?;
            (!body.is_in(loop_id, increment) && self.plan.shapes.is_uniform(increment)).then_some((increment, scale))
        };
        let Some((increment, scale)) = access_group.address.terms.iter().find_map(increment_of) else { return };
        let (ahead, cache_level) = match increment.as_int().map(|increment| increment.saturating_mul(scale)) {
            Some(step) if step <= stride.saturating_mul(self.gang.span().into()) => return,
            Some(..LONG_STEP) => (builder.offset_by(start, LEAD_OF_GROUP), 2),
            _ => {
                let increment = builder.resize(self.first(increment, 0), builder.context().int(64), true);
                let lead = increment.ty().constant(scale.wrapping_mul(ITERATIONS_AHEAD));
                (builder.offset(start, builder.mul(increment, lead)), 1)
            }
        };
        let first = self.gang.start_of(transfer.part);
        let lines = (0..stride * i64::from(self.gang.lanes)).filter(|byte| (first * stride + byte) % LINE_BYTES == 0);
        for byte in lines {
            self.prefetch(builder.offset_by(ahead, byte), false, cache_level);
        }
    }

    /// Where each lane walks along a row of its own. The lanes take turns, so that each line is asked for once.
    pub(super) fn prefetch_walk(&self, transfer: &Transfer) {
        let (builder, body, access_group) = (self.builder, self.body, transfer.access_group);
        let access = access_group.members[0].0;
        let (Some(loop_id), Some(stride)) = (body.cfg.loop_of(access), access_group.shape.stride.amount()) else {
            return;
        };
        let has_long_rows = stride >= SHORTEST_ROW && access_group.shape.stride.is_exact();
        let walks =
            || body.address_step(loop_id, &access_group.address).is_some_and(|step| (1..stride / 2).contains(&step));
        if !has_long_rows || !walks() || !may_prefetch(access) {
            return;
        }
        let lanes = i64::from(self.gang.lanes);
        let bytes = (access_group.bytes() as u64).next_power_of_two() as i64;
        let count = (lanes * bytes / LINE_BYTES).clamp(1, lanes);
        let next_gang = stride.saturating_mul(self.gang.span().into());
        let lead = if next_gang <= FARTHEST_LEAD { next_gang } else { LEAD_IN_ROW };
        let start = self.start(transfer);
        let number = builder.cast(Opcode::LLVMPtrToInt, start, builder.context().int(64));
        let constant = |value| number.ty().constant(value);
        let within_line = builder.and(number, constant(LINE_BYTES - 1));
        let turn = builder.lshr(within_line, constant((LINE_BYTES * count / lanes).ilog2().into()));
        let first = builder.offset(start, builder.mul(turn, constant(stride.wrapping_mul(count))));
        let address = |lane: i64| builder.offset_by(first, lead.wrapping_add(lane.wrapping_mul(stride)));
        for lane in 0..count {
            self.prefetch(address(lane), false, 2);
        }
    }
}
