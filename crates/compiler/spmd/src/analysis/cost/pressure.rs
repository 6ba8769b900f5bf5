//! Register pressure, and what its spills cost.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashMap;

use super::Model;
use crate::analysis::effect::inputs;
use crate::analysis::shape::Shapes;
use crate::analysis::stride::{Stride, is_about_position};
use crate::analysis::{Body, Plan};
use crate::gang::Gang;

impl Model<'_> {
    /// The factor by which spills slow the code down.
    pub(super) fn spilling(&self, index: usize, plan: &Plan, gang: Gang) -> f64 {
        let registers = if gang.items() > 1 { self.target.vector_registers } else { self.target.scalar_registers };
        let available = f64::from(registers - scratch_registers(registers));
        let spilled_share = |needed: f64| 1.0 - available / needed.max(available);
        let registers_of = |values: &[Value]| values.iter().map(|&value| self.vectors(value, plan, gang)).sum::<f64>();
        if index == self.body.cfg.loops.len() {
            return 1.0 + self.costs.spills_outside_loops * spilled_share(registers_of(&self.live[index]));
        }
        // A value that the loop only reads is never stored, and its load is mostly part of the instruction that uses it.
        let (changing, invariant): (Vec<_>, Vec<_>) =
            self.live[index].iter().partition(|&&value| self.body.is_in(index, value));
        let changing = registers_of(&changing) + self.held_by_divergence(index, plan, gang);
        let (stored, loaded) = (spilled_share(changing), spilled_share(changing + registers_of(&invariant)));
        1.0 + self.costs.spills_in_loop * stored + self.costs.reloads_in_loop * (loaded - stored)
    }

    /// The vector registers that a loop needs because its lanes leave it one by one: for its mask, and for the results
    /// of those that have left.
    fn held_by_divergence(&self, loop_id: usize, plan: &Plan, gang: Gang) -> f64 {
        let cfg = &self.body.cfg;
        let is_even = |test: Value| is_about_position(test, &|value| self.shapes.stride(value));
        if gang.items() == 1 || cfg.exit_tests(loop_id).all(is_even) {
            return 0.0;
        }
        let range = cfg.loops[loop_id];
        let successors = cfg.nodes[range.header..range.end].iter().flat_map(|node| &node.successors);
        let mut exits: Vec<_> = successors.filter(|&&next| next > range.end).collect();
        exits.sort_unstable();
        exits.dedup();
        let results = exits.into_iter().filter_map(|&exit| cfg.nodes[exit].block).flat_map(|block| block.phis());
        let masks = if self.target.has_mask_registers { 0 } else { gang.unroll_factor() };
        masks as f64 + results.map(|result| self.vectors(result, plan, gang)).sum::<f64>()
    }
}

/// The registers that constants and temporaries take, which the count of live values misses: 3 of 16, or 5 of 32.
fn scratch_registers(registers: u32) -> u32 {
    registers / 8 + 1
}

/// The vectors that are live where the register pressure among some instructions is highest.
pub(super) fn most_live(body: &Body, members: &[Value], shapes: &Shapes) -> Vec<Value> {
    let (Some(&first), Some(&last)) = (members.first(), members.last()) else { return Vec::new() };
    let (start, end) = (body.position(first), body.position(last));
    let mut live_ranges: FxHashMap<Value, (usize, usize)> = FxHashMap::default();
    let is_vector =
        |value: &Value| shapes.stride(*value) == Stride::Varying && !value.ty().is_bool() && !value.ty().is_pointer();
    for &at in members {
        for input in inputs(at).filter(is_vector) {
            let (defined, used) = (body.position(input), body.position(at));
            if defined < start && at.is(Opcode::LLVMPHI) {
                continue;
            }
            // A value from before the loop, or for its next iteration, lives to the end.
            let until = if defined < start || defined >= used { end } else { used };
            let range = live_ranges.entry(input).or_insert((defined.max(start), until));
            range.1 = range.1.max(until);
        }
    }
    let mut changes: Vec<_> = live_ranges.values().flat_map(|&(from, until)| [(from, 1), (until, -1)]).collect();
    changes.sort_unstable();
    let counts = changes.iter().scan(0, |count, &(position, change)| {
        *count += change;
        Some((*count, position))
    });
    let (_, busiest) = counts.max().unwrap_or_default();
    live_ranges.retain(|_, (from, until)| (*from..*until).contains(&busiest));
    live_ranges.into_keys().collect()
}
