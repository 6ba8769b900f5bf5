//! Small changes to scalar code, and structured control flow for a builder, which several passes need.

use ferrocl_llvm::{Block, Builder, Opcode, Type, Value};

/// Moves what comes before `instruction` to a new block, which is returned and has no terminator yet.
pub fn detach_head(instruction: Value) -> Block {
    let (tail, context) = (instruction.block(), instruction.context());
    let head = context.append_block(tail.function(), "");
    head.move_after(tail);
    tail.move_after(head);
    for user in tail.as_value().users() {
        user.replace_operand(tail.as_value(), head.as_value());
    }
    let builder = context.builder();
    builder.move_to_end(head);
    while let Some(moved) = tail.first().filter(|&first| first != instruction) {
        builder.insert(moved.detach());
    }
    head
}

/// Makes `instruction` the first of its block, which then has one predecessor.
pub fn split_before(instruction: Value) {
    let builder = instruction.context().builder();
    builder.move_to_end(detach_head(instruction));
    builder.jump(instruction.block());
}

/// Writes the same operation on other operands. Of its metadata, only the place in the source is sure to hold there.
pub fn copy_with(builder: &Builder, instruction: Value, operand: impl Fn(Value) -> Value) -> Value {
    let copy = instruction.duplicate();
    for (index, old) in (0..).zip(instruction.operands()) {
        copy.set_operand(index, operand(old));
    }
    copy.keep_only_location();
    builder.insert(copy)
}

/// The block that leads into a loop in normal form.
pub fn preheader_of(header: Block, latch: Block) -> Block {
    header.predecessors().into_iter().find(|&from| from != latch).expect("a loop has a preheader")
}

/// An `alloca` at the start of the function that `builder` writes.
pub fn variable(builder: &Builder, ty: Type) -> Value {
    let (entry, at_entry) = (builder.block().function().entry(), builder.context().builder());
    match entry.first() {
        Some(first) => at_entry.move_before(first),
        None => at_entry.move_to_end(entry),
    }
    at_entry.alloca(ty)
}

/// Runs `body` for 0, `step` and so on below `count`, which is not zero.
pub fn repeat(builder: &Builder, count: Value, step: i64, body: impl FnOnce(Value)) {
    repeat_between(builder, [count.ty().zero(), count], step, body);
}

/// The same from `start`, which is below `count`.
pub fn repeat_between(builder: &Builder, [start, count]: [Value; 2], step: i64, body: impl FnOnce(Value)) {
    let (before, header) = (builder.block(), builder.new_block("repeat"));
    builder.jump(header);
    builder.move_to_end(header);
    let index = builder.phi(count.ty(), &[(start, before)]);
    body(index);
    let next = builder.add(index, count.ty().constant(step)).without_wrap(true, true);
    index.add_incoming(next, builder.block());
    let after = builder.new_block("");
    builder.branch(builder.below(next, count), header, after);
    builder.move_to_end(after);
}

/// Runs `body` for the position of each bit that is set, from the lowest.
pub fn for_set_bits(builder: &Builder, bits: Value, body: impl FnOnce(Value)) {
    let (before, each, after) = (builder.block(), builder.new_block("lane"), builder.new_block(""));
    builder.branch(builder.is_not_zero(bits), each, after);
    builder.move_to_end(each);
    let left = builder.phi(bits.ty(), &[(bits, before)]);
    body(builder.math("llvm.cttz", &[left, builder.context().bool(true)]));
    let rest = builder.and(left, builder.sub(left, bits.ty().constant(1)));
    left.add_incoming(rest, builder.block());
    builder.branch(builder.is_not_zero(rest), each, after);
    builder.move_to_end(after);
}

/// Writes an `if` whose arms give values of the same types.
pub fn either(builder: &Builder, condition: Value, mut arm: impl FnMut(bool) -> Vec<Value>) -> Vec<Value> {
    let [then, otherwise, after] = ["then", "else", ""].map(|name| builder.new_block(name));
    builder.branch(condition, then, otherwise);
    let [(first, first_end), (second, second_end)] = [(then, true), (otherwise, false)].map(|(block, taken)| {
        builder.move_to_end(block);
        let values = arm(taken);
        (values, builder.jump(after).block())
    });
    builder.move_to_end(after);
    first.into_iter().zip(second).map(|(a, b)| builder.phi(a.ty(), &[(a, first_end), (b, second_end)])).collect()
}

pub fn when(builder: &Builder, condition: Value, mut body: impl FnMut()) {
    either(builder, condition, |taken| {
        if taken {
            body();
        }
        Vec::new()
    });
}

/// Tells the optimizer that a condition is nearly always true.
pub fn expected(builder: &Builder, condition: Value) -> Value {
    builder.math("llvm.expect", &[condition, builder.context().bool(true)])
}

pub fn is_division(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::LLVMSDiv | Opcode::LLVMUDiv | Opcode::LLVMSRem | Opcode::LLVMURem)
}

/// Whether a division by this value cannot trap.
pub fn is_harmless_divisor(divisor: Value) -> bool {
    let is_harmless = |value: Value| value.as_int().is_some_and(|value| value != 0 && value != -1);
    if divisor.ty().is_vector() && divisor.is_constant() {
        (0..divisor.ty().length() as u32).all(|index| divisor.member(index).is_some_and(is_harmless))
    } else {
        is_harmless(divisor)
    }
}

/// `divisor`, or one where the division would trap.
pub fn safe_divisor(builder: &Builder, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
    if is_harmless_divisor(divisor) {
        return divisor;
    }
    let (ty, divisor) = (divisor.ty(), builder.freeze(divisor));
    let mut traps = builder.equal(divisor, ty.zero());
    if matches!(opcode, Opcode::LLVMSDiv | Opcode::LLVMSRem) {
        let lowest = builder.shl(ty.constant(1), ty.constant(i64::from(ty.scalar().bits()) - 1));
        let overflows =
            builder.and(builder.equal(builder.freeze(dividend), lowest), builder.equal(divisor, ty.constant(-1)));
        traps = builder.or(traps, overflows);
    }
    builder.select(traps, ty.constant(1), divisor)
}

/// Replaces an operation on scalars or vectors, one component at a time.
pub fn by_components(at: Value, operands: &[Value], scalar: impl Fn(&Builder, &[Value]) -> Value) {
    let builder = Builder::before(at);
    let lane = |index| scalar(&builder, &operands.iter().map(|&of| builder.lane(of, index)).collect::<Vec<_>>());
    let result = if at.ty().is_vector() {
        (0..at.ty().length() as u32).fold(at.ty().poison(), |all, index| builder.with_lane(all, lane(index), index))
    } else {
        scalar(&builder, operands)
    };
    at.replace_and_erase(result);
}
