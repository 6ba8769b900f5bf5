//! Shortens chains of dependent instructions: of three operands, the one that is ready last is combined last.

use std::collections::HashMap;

use ferrocl_llvm::{Block, Builder, Opcode, Value};

/// In cycles. Anything else takes one.
const LOAD_LATENCY: u32 = 5;

/// This must run last, since the optimizer has an order of its own.
pub fn shorten(function: Value) {
    function.blocks().into_iter().for_each(shorten_block);
}

fn shorten_block(block: Block) {
    let mut times: HashMap<Value, u32> = HashMap::new();
    for at in block.instructions().into_iter().filter(|at| !at.is(Opcode::LLVMPHI)) {
        let regrouped = regroup(at, |value| times.get(&value).copied().unwrap_or(0));
        for at in regrouped.into_iter().chain([at]) {
            let start = at.operands().filter_map(|operand| times.get(&operand).copied()).max().unwrap_or(0);
            times.insert(at, start + if at.is(Opcode::LLVMLoad) { LOAD_LATENCY } else { 1 });
        }
    }
}

/// Makes `(late ^ a) ^ b` into `(b ^ a) ^ late`, and gives the inner instruction. Sums are left to the back end, which
/// folds them into addresses.
fn regroup(outer: Value, time: impl Fn(Value) -> u32) -> Option<Value> {
    let later_first = |at: Value| if time(at.operand(0)) >= time(at.operand(1)) { [0, 1] } else { [1, 0] };
    let [inner_place, other_place] = outer.is(Opcode::LLVMXor).then(|| later_first(outer))?;
    let (inner, other) = (outer.operand(inner_place), outer.operand(other_place));
    let is_own = inner.is(Opcode::LLVMXor) && inner.block() == outer.block() && inner.users().len() == 1;
    let [late_place, _] = is_own.then(|| later_first(inner))?;
    let late = inner.operand(late_place);
    // Vectors have one instruction for three operands.
    if !outer.ty().is_int()
        || other.is_constant()
        || inner.operands().any(Value::is_constant)
        || time(late) <= time(other)
    {
        return None;
    }
    inner.set_operand(late_place, other);
    outer.set_operand(other_place, late);
    Some(Builder::before(outer).insert(inner.detach()))
}
