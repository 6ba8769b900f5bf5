//! Shortens chains of dependent instructions: of three operands, the one that is ready last is combined last.

use std::collections::HashMap;

use ferrocl_llvm::{Block, Builder, Module, Opcode, Value};

use crate::middle::prepare::fence::fenced;

/// In cycles. Anything else takes one.
const LOAD_LATENCY: u32 = 5;
/// Sums of vectors that come sooner than this in their block are mostly indices, whose constants fold into addresses.
const LONG_CHAIN: u32 = 12;

/// This must run last, since the optimizer has an order of its own.
pub fn shorten(module: Module) {
    module.defined_functions().flat_map(Value::blocks).for_each(shorten_block);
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

/// Makes `(late + a) + b` into `(b + a) + late`, for sums of vectors and xors of scalars, and gives the inner
/// instruction. The back end folds scalar sums into addresses, and has one instruction for a xor of three vectors.
fn regroup(outer: Value, time: impl Fn(Value) -> u32) -> Option<Value> {
    let is_vector = outer.ty().is_vector() && matches!(outer.ty().element().bits(), 32 | 64);
    let opcode = if is_vector { Opcode::LLVMAdd } else { Opcode::LLVMXor };
    let later_first = |at: Value| if time(at.operand(0)) >= time(at.operand(1)) { [0, 1] } else { [1, 0] };
    let [inner_place, other_place] = outer.is(opcode).then(|| later_first(outer))?;
    let (inner, other) = (outer.operand(inner_place), outer.operand(other_place));
    let is_own = inner.is(opcode) && inner.block() == outer.block() && inner.users().len() == 1;
    let [late_place, _] = is_own.then(|| later_first(inner))?;
    let late = inner.operand(late_place);
    let pays = match is_vector {
        true => time(late) > time(other) + LONG_CHAIN,
        false => outer.ty().is_int() && !other.is_constant() && time(late) > time(other),
    };
    if !pays || inner.operands().any(Value::is_constant) {
        return None;
    }
    inner.set_operand(late_place, other);
    outer.set_operand(other_place, late);
    [inner, outer].into_iter().for_each(Value::drop_promises);
    let builder = Builder::before(outer);
    builder.insert(inner.detach());
    if other.is_constant() {
        // The back end would move the constant to the end of the sum again.
        outer.set_operand(inner_place, fenced(&builder, inner));
    }
    Some(inner)
}
