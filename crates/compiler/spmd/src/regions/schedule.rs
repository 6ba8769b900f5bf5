//! Instruction scheduling for register pressure, at the end of a region.
//!
//! A region restores all its values first and saves them last, so all are live at once. Here each is finished and saved
//! before the next is begun. That keeps a register-blocked product from spilling every sum after every term.
//!
//! ```text
//! before                                    after
//! c0 = saved[0]; c1 = saved[1];             c0 = saved[0]; c0 += a * b[0]; c0 += d * b[2]; saved[0] = c0;
//! c0 += a * b[0]; c1 += a * b[1];           c1 = saved[1]; c1 += a * b[1]; c1 += d * b[3]; saved[1] = c1;
//! c0 += d * b[2]; c1 += d * b[3];
//! saved[0] = c0; saved[1] = c1;
//! ```
//!
//! Saves keep their order, and nothing moves but past a save. A load passes only one that cannot write what it reads.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extract::{RESTORED, SAVED};
use crate::analysis::effect::{Effect, effect, inputs, pointer_of};
use crate::target::CpuTarget;
use crate::{GLOBAL_SPACE, LOCAL_SPACE, applied};

/// In instructions. Each save looks at the loads before it.
const LONGEST_RUN: usize = 4000;

pub fn sink_to_saves(region: Value, target: &CpuTarget) {
    for block in region.blocks() {
        let instructions = block.instructions();
        let Some(last) = instructions.iter().rposition(|&at| is_save(at)) else { continue };
        let start = instructions[..last].iter().rposition(|&at| !may_move(at)).map_or(0, |fixed| fixed + 1);
        let run = &instructions[start..=last];
        if run.len() > LONGEST_RUN {
            continue;
        }
        // A gang usually has two vectors of each value.
        let (order, room) = (depth_first(run), target.vector_registers as usize / 2);
        let before = most_live(run);
        if before > room && 4 * most_live(&order) <= 3 * before {
            applied::record(region.module(), Optimization::ScheduledSaves);
            let builder = Builder::before(instructions[last + 1]);
            for at in order {
                builder.locate_at(at);
                builder.insert(at.detach());
            }
        }
    }
}

fn is_save(at: Value) -> bool {
    effect(at) == Effect::Store && at.metadata(SAVED).is_some()
}

fn may_move(at: Value) -> bool {
    is_save(at) || effect(at) == Effect::Arithmetic || (effect(at) == Effect::Load && !at.is_volatile())
}

/// Rows of the arena are apart from each other, and from all global and local memory.
fn may_pass(load: Value, save: Value) -> bool {
    match load.metadata(RESTORED) {
        Some(row) => Some(row) != save.metadata(SAVED),
        None => [GLOBAL_SPACE, LOCAL_SPACE].contains(&pointer_of(load).ty().address_space()),
    }
}

/// The same instructions, with each save right after all that it needs.
fn depth_first(run: &[Value]) -> Vec<Value> {
    let mut unplaced: FxHashSet<Value> = run.iter().copied().collect();
    let mut order = Vec::with_capacity(run.len());
    let mut place = |root: Value| {
        let mut pending = vec![root];
        while let Some(&at) = pending.last() {
            match inputs(at).filter(|input| unplaced.contains(input)).last() {
                Some(input) => pending.push(input),
                None => order.extend(pending.pop().filter(|at| unplaced.remove(at))),
            }
        }
    };
    let mut loads = Vec::new();
    for &at in run {
        if is_save(at) {
            loads.extract_if(.., |load| !may_pass(*load, at)).for_each(&mut place);
            place(at);
        } else if effect(at) == Effect::Load {
            loads.push(at);
        }
    }
    run.iter().copied().for_each(place);
    order
}

/// The most data that is live at once. Addresses are left out, since they mostly end up in scalar registers.
fn most_live(order: &[Value]) -> usize {
    let is_datum = |at: Value| at.ty().scalar().is_float() || effect(at) == Effect::Load;
    let mut uses_left: FxHashMap<Value, usize> = FxHashMap::default();
    let mut most = 0;
    for &at in order {
        for input in inputs(at) {
            if let Some(count) = uses_left.get_mut(&input) {
                *count -= 1;
                if *count == 0 {
                    uses_left.remove(&input);
                }
            }
        }
        if is_datum(at) && at.is_used() {
            uses_left.insert(at, at.users().len());
        }
        most = most.max(uses_left.len());
    }
    most
}
