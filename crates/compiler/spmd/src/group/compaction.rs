//! Compaction of the active work-items, in the scalar form at the full tier.
//!
//! Many kernels begin by returning unless a flag or a level in memory says otherwise. As a branch, that test is often
//! mispredicted. So vectors run the opening tests and give a bit for each work-item, and only those whose bit is set
//! run. They run from their start, and so repeat the tests, now predictably.

use ferrocl_llvm::{Block, Linkage, Opcode, Value};
use rustc_hash::FxHashMap;

use super::Group;
use crate::analysis::access::Pattern;
use crate::analysis::effect::{Effect, effect, pointer_of};
use crate::analysis::shape::Shapes;
use crate::analysis::stride::is_about_position;
use crate::analysis::{Body, Plan};
use crate::gang::Gang;
use crate::widen::{Emitter, Site};
use crate::{GLOBAL_SPACE, Options};

const INTERLEAVE_COUNT: u32 = 4;
/// In instructions.
const LONGEST_OPENING: usize = 40;

/// A function with the region's parameters, which tells whether a work-item gets past its opening tests.
pub struct Compaction {
    body: Body,
    pub plan: Plan,
}

impl Compaction {
    pub fn new(region: Value, options: &Options) -> Option<Self> {
        let gang = Gang { interleave_count: INTERLEAVE_COUNT, ..Gang::vector(options.target.lanes) };
        if options.likely_sizes[0] < gang.lanes {
            return None;
        }
        let body = Body::new(copy_tests(&opening(region)?), &options.small);
        let plan = Plan::new(&body, gang, &Shapes::default());
        let is_about_data = |test| !is_about_position(test, &|value| plan.shapes.stride(value));
        let asks_data = body.cfg.blocks().filter_map(|(number, _)| body.cfg.condition(number)).any(is_about_data);
        let are_contiguous =
            plan.accesses.groups.values().all(|access_group| access_group.pattern == Pattern::Strided(1));
        (asks_data && are_contiguous).then_some(Self { body, plan })
    }

    /// One bit for each work-item from the site on, of which `count` exist.
    pub(super) fn write(&self, group: &Group, arguments: &[Value], site: Site, count: Value) -> Value {
        let (builder, gang) = (&group.builder, self.plan.gang);
        let masks: Vec<_> = (0..gang.unroll_factor()).map(|part| group.lanes_below(gang, part, count)).collect();
        let emitter = Emitter::new(builder, &self.body, &self.plan, group.library, Some(site), arguments);
        let results = emitter.with_mask(masks.clone()).run();
        let (bits, word) = (builder.context().int(gang.lanes), builder.context().int(64));
        masks.into_iter().zip(results).enumerate().fold(word.zero(), |all, (part, (mask, passes))| {
            let own = builder.bitcast(builder.select(mask, passes, mask.ty().zero()), bits);
            builder.or(all, builder.shl(builder.resize(own, word, false), word.constant(gang.start_of(part))))
        })
    }
}

fn only_returns(block: Block) -> bool {
    block.first().is_some_and(|first| first.is(Opcode::LLVMRet))
}

/// The first blocks, each of which computes and then may return, up to one that reads memory.
fn opening(function: Value) -> Option<Vec<Block>> {
    let is_harmless = |at: &Value| match effect(*at) {
        Effect::Arithmetic => at.ty().is_scalar() && at.operands().all(|operand| !operand.ty().is_vector()),
        Effect::Load => {
            at.ty().is_scalar() && !at.is_volatile() && pointer_of(*at).ty().address_space() == GLOBAL_SPACE
        }
        Effect::Hint => true,
        _ => at.is(Opcode::LLVMBr),
    };
    let (mut blocks, mut length) = (vec![function.entry()], 0);
    loop {
        let block = blocks[blocks.len() - 1];
        let instructions = block.instructions();
        length += instructions.len();
        let [first, second] = block.successors()[..] else { return None };
        if length > LONGEST_OPENING
            || !instructions.iter().all(is_harmless)
            || only_returns(first) == only_returns(second)
        {
            return None;
        }
        if instructions.iter().any(|at| at.is(Opcode::LLVMLoad)) {
            return Some(blocks);
        }
        blocks.push(if only_returns(first) { second } else { first });
    }
}

fn copy_tests(blocks: &[Block]) -> Value {
    let region = blocks[0].function();
    let context = region.context();
    let types: Vec<_> = region.parameters().iter().map(|parameter| parameter.ty()).collect();
    let function = region.add_derived_function("compaction", context.int(1).function(&types));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    let mut copies: FxHashMap<_, _> = region.parameters().into_iter().zip(function.parameters()).collect();
    let builder = context.builder();
    builder.move_to_end(context.append_block(function, ""));
    let idle = context.append_block(function, "idle");
    for block in blocks {
        let next = context.append_block(function, "");
        let target = |old: Block| (old.as_value(), if only_returns(old) { idle } else { next }.as_value());
        copies.extend(block.successors().into_iter().map(target));
        for at in block.instructions().into_iter().filter(|&at| effect(at) != Effect::Hint) {
            let copy = at.duplicate();
            for (index, old) in (0..).zip(at.operands()) {
                copy.set_operand(index, *copies.get(&old).unwrap_or(&old));
            }
            copies.insert(at, builder.insert(copy));
        }
        builder.move_to_end(next);
    }
    builder.ret(Some(context.bool(true)));
    builder.move_to_end(idle);
    builder.ret(Some(context.bool(false)));
    function
}
