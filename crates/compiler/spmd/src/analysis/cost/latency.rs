//! The time that code spends waiting for its own results.

use std::collections::VecDeque;

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashMap;

use super::{Model, is_division, is_flush, is_saturating_conversion};
use crate::analysis::Plan;
use crate::analysis::effect::{Effect, effect, inputs, pointer_of};
use crate::analysis::stride::Stride;
use crate::gang::Gang;

impl Model<'_> {
    /// `varying_load` is the latency of a load whose address varies.
    fn latency(&self, at: Value, varying_load: f64) -> f64 {
        let costs = self.costs;
        match effect(at) {
            Effect::Load if self.shapes.stride(pointer_of(at)) == Stride::Varying => varying_load,
            Effect::Load => costs.load_latency,
            Effect::Arithmetic if is_division(at) => costs.division_latency,
            Effect::Arithmetic if is_flush(at) => 0.0,
            Effect::Arithmetic if is_saturating_conversion(at) => costs.conversion_latency,
            Effect::Arithmetic if at.ty().is_float() || at.is(Opcode::LLVMMul) || at.ty().is_bool() => {
                costs.float_latency
            }
            Effect::Arithmetic => costs.integer_latency,
            _ => 0.0,
        }
    }

    /// In a loop, only chains from one of its phis to another count, and induction variables run ahead.
    pub(super) fn longest_chain(&self, members: &[Value], loop_id: Option<usize>, varying_load: f64) -> f64 {
        let header = members.first().map(|first| first.block());
        let is_carried = |at: Value| {
            at.is(Opcode::LLVMPHI)
                && Some(at.block()) == header
                && loop_id.is_some_and(|loop_id| self.body.induction(loop_id, at).is_none())
        };
        let varying = || members.iter().copied().filter(|&at| self.shapes.stride(at) == Stride::Varying);
        // When each value on a chain is ready.
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        for at in varying() {
            let start = match inputs(at).filter_map(|input| ready.get(&input).copied()).reduce(f64::max) {
                _ if is_carried(at) => 0.0,
                Some(latest_input) => latest_input,
                None if loop_id.is_none() => 0.0,
                None => continue,
            };
            ready.insert(at, start + self.latency(at, varying_load));
        }
        let ends: Vec<_> = match loop_id {
            Some(_) => varying().filter(|&at| is_carried(at)).flat_map(inputs).collect(),
            None => varying().collect(),
        };
        ends.iter().filter_map(|end| ready.get(end).copied()).fold(0.0, f64::max)
    }

    /// The clock cycles of one iteration of a loop, or of the code outside all loops, on a processor that looks only so
    /// far ahead. Chains that lie further apart than that, such as those of two long built-in functions, do not overlap
    /// although they could. Of two passes over the code, the second shows the steady pace.
    pub(super) fn scheduled(&self, index: usize, plan: &Plan, gang: Gang) -> f64 {
        let costs = self.costs;
        let varying = self.members[index].iter().filter(|&&at| self.shapes.stride(at) == Stride::Varying);
        let steps: Vec<_> = varying.map(|&at| (at, self.operations(at, plan, gang))).collect();
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        // The operations that wait in the scheduler, each with the time at which it starts.
        let mut waiting: VecDeque<(f64, f64)> = VecDeque::new();
        let (mut occupied, mut clock) = (0.0, 0.0_f64);
        let [first, second] = [(); 2].map(|()| {
            for &(at, operations) in &steps {
                while occupied > costs.scheduler_window
                    && let Some((oldest, start)) = waiting.pop_front()
                {
                    occupied -= oldest;
                    clock = clock.max(start);
                }
                let start = inputs(at).filter_map(|input| ready.get(&input).copied()).fold(clock, f64::max);
                let latency = self.latency(at, costs.load_latency);
                // The estimate for integers errs on the long side, which would add up over a long chain.
                ready.insert(at, start + if latency <= costs.integer_latency { latency.min(1.0) } else { latency });
                waiting.push_back((operations, start));
                occupied += operations;
                clock += operations / costs.operations_per_cycle;
            }
            ready.values().copied().fold(clock, f64::max)
        });
        second - first
    }
}
