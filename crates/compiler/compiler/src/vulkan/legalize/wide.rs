//! Arithmetic on integers of more than 64 bits, as *limbs* of 64 with the lowest first.

use ferrocl_llvm::{Builder, IntPredicate, Opcode, Type, Value};

use super::bits::repack;

pub fn is_wide(ty: Type) -> bool {
    ty.is_int() && ty.bits() > 64
}

/// The last limb has the bits that are left.
pub fn limb_types(ty: Type) -> Vec<Type> {
    (0..ty.bits()).step_by(64).map(|start| ty.context().int((ty.bits() - start).min(64))).collect()
}

/// Does the operation of `at` on one lane of its operands. The result has parts of `types`.
pub fn apply(builder: &Builder, at: Value, operands: &[&[Value]], types: &[Type]) -> Option<Vec<Value>> {
    use IntPredicate::*;
    use Opcode::*;
    let (opcode, long) = (at.opcode()?, builder.context().int(64));
    let is_signed = match opcode {
        LLVMICmp => matches!(at.int_predicate(), LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE),
        _ => matches!(opcode, LLVMSExt | LLVMAShr),
    };
    let limbs = |index: usize| -> Vec<_> {
        operands[index].iter().map(|&limb| builder.resize(limb, long, is_signed)).collect()
    };
    let result = match opcode {
        LLVMTrunc | LLVMZExt | LLVMPtrToInt | LLVMIntToPtr => operands[0].to_vec(),
        LLVMSExt => {
            let mut all = limbs(0);
            all.resize(types.len(), sign_of(builder, &all));
            all
        }
        LLVMAnd | LLVMOr | LLVMXor => {
            operands[0].iter().zip(operands[1]).map(|(&left, &right)| builder.binary(opcode, left, right)).collect()
        }
        LLVMAdd => add(builder, &limbs(0), &limbs(1), 0),
        LLVMSub => add(builder, &limbs(0), &limbs(1).into_iter().map(|it| builder.not(it)).collect::<Vec<_>>(), 1),
        LLVMMul => multiply(builder, &limbs(0), &limbs(1)),
        LLVMShl | LLVMLShr | LLVMAShr => shift(builder, opcode, limbs(0), operands[1][0]),
        LLVMICmp => vec![compare(builder, at.int_predicate(), &limbs(0), &limbs(1))],
        _ => return None,
    };
    Some(repack(builder, &result, types))
}

fn sign_of(builder: &Builder, limbs: &[Value]) -> Value {
    builder.binary(Opcode::LLVMAShr, limbs[limbs.len() - 1], builder.context().i64(63))
}

fn add(builder: &Builder, left: &[Value], right: &[Value], carry: i64) -> Vec<Value> {
    let (mut carry, mut sums) = (builder.context().i64(carry), Vec::new());
    for (&left, &right) in left.iter().zip(right) {
        let partial = builder.add(left, right);
        let sum = builder.add(partial, carry);
        carry = builder.resize(builder.or(builder.below(partial, left), builder.below(sum, partial)), sum.ty(), false);
        sums.push(sum);
    }
    sums
}

/// The upper 64 bits of a product.
fn multiply_high(builder: &Builder, left: Value, right: Value) -> Value {
    let context = builder.context();
    let (low, high) = (|x| builder.and(x, context.i64(u32::MAX.into())), |x| builder.lshr(x, context.i64(32)));
    let first = builder.add(builder.mul(high(left), low(right)), high(builder.mul(low(left), low(right))));
    let second = builder.add(builder.mul(low(left), high(right)), low(first));
    builder.add(builder.mul(high(left), high(right)), builder.add(high(first), high(second)))
}

fn multiply(builder: &Builder, left: &[Value], right: &[Value]) -> Vec<Value> {
    let zeros = |count| std::iter::repeat_n(builder.context().i64(0), count);
    let mut total: Vec<_> = zeros(left.len()).collect();
    for (position, &factor) in right.iter().enumerate().filter(|(_, factor)| !factor.is_zero()) {
        let lows = zeros(position).chain(left.iter().map(|&limb| builder.mul(limb, factor)));
        let highs = zeros(position + 1).chain(left.iter().map(|&limb| multiply_high(builder, limb, factor)));
        for row in [lows.take(left.len()).collect::<Vec<_>>(), highs.take(left.len()).collect()] {
            total = add(builder, &total, &row, 0);
        }
    }
    total
}

/// Moves whole limbs first, and then the bits within them.
fn shift(builder: &Builder, opcode: Opcode, mut limbs: Vec<Value>, amount: Value) -> Vec<Value> {
    let (constant, is_left) = (|value| builder.context().i64(value), opcode == Opcode::LLVMShl);
    let fill = if opcode == Opcode::LLVMAShr { sign_of(builder, &limbs) } else { constant(0) };
    if is_left {
        limbs.reverse();
    }
    let (whole, bits) = (builder.lshr(amount, constant(6)), builder.and(amount, constant(63)));
    let moved = |index: usize| {
        let choose = |others, (step, &limb)| builder.select(builder.equal(whole, constant(step)), limb, others);
        (0..).zip(&limbs[index..]).fold(fill, choose)
    };
    let moved: Vec<_> = (0..=limbs.len()).map(moved).collect();
    let [near, far] = if is_left { [Opcode::LLVMShl, Opcode::LLVMLShr] } else { [Opcode::LLVMLShr, Opcode::LLVMShl] };
    let joined = |pair: &[Value]| {
        // In two steps, since a shift by all 64 bits is undefined.
        let incoming = builder.binary(far, builder.binary(far, pair[1], constant(1)), builder.xor(bits, constant(63)));
        builder.or(builder.binary(near, pair[0], bits), incoming)
    };
    let mut result: Vec<_> = moved.windows(2).map(joined).collect();
    if is_left {
        result.reverse();
    }
    result
}

/// The highest limb that differs decides, and only the top one has a sign.
fn compare(builder: &Builder, predicate: IntPredicate, left: &[Value], right: &[Value]) -> Value {
    use IntPredicate::*;
    let unsigned = match predicate {
        LLVMIntSLT => LLVMIntULT,
        LLVMIntSLE => LLVMIntULE,
        LLVMIntSGT => LLVMIntUGT,
        LLVMIntSGE => LLVMIntUGE,
        other => other,
    };
    (1..left.len()).fold(builder.compare(unsigned, left[0], right[0]), |lower, index| {
        let own =
            builder.compare(if index + 1 == left.len() { predicate } else { unsigned }, left[index], right[index]);
        builder.select(builder.equal(left[index], right[index]), lower, own)
    })
}
