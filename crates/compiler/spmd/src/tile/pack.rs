//! Superword-level (SLP) vectorization of a trace: computes a list of scalars as one vector, as far as they are
//! computed alike.

use ferrocl_llvm::{Builder, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::analysis::Body;
use crate::analysis::access::is_element;
use crate::analysis::address::Address;
use crate::analysis::effect::pointer_of;
use crate::analysis::shape::Shapes;

/// Operands are shared, so their trees can be far larger than the code.
const DEEPEST: u32 = 6;

/// No load of the body may read what a store writes.
pub struct Packer<'a> {
    pub body: &'a Body,
    /// After all the scalars.
    pub builder: Builder,
}

/// A value as the sum of another and a constant.
fn split(value: Value) -> (Value, Value) {
    if value.is(Opcode::LLVMAdd) && value.operand(1).is_constant() {
        (value.operand(0), value.operand(1))
    } else {
        (value, value.ty().zero())
    }
}

fn is_cast(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, LLVMTrunc | LLVMZExt | LLVMSExt | LLVMUIToFP | LLVMSIToFP | LLVMFPExt | LLVMFPTrunc | LLVMBitCast)
}

fn is_binary(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMAdd | LLVMSub | LLVMMul)
        || matches!(opcode, LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr | LLVMAShr)
}

/// How two scalars can share a vector.
#[derive(Clone, Copy, PartialEq)]
enum Kinship {
    Constants,
    /// They differ by a constant at most.
    Shifted,
    Neighbours,
    Operation(Opcode),
}

impl Packer<'_> {
    fn kinship(&self, a: Value, b: Value) -> Option<Kinship> {
        let address = |load: Value| Address::of(pointer_of(load), self.body, &Shapes::default());
        let opcode = a.opcode().filter(|_| a.opcode() == b.opcode() && a.operand(0).ty() == b.operand(0).ty());
        match opcode {
            _ if a.ty() != b.ty() || !(is_element(a.ty()) || a.ty().is_bool()) => None,
            _ if a.is_constant() && b.is_constant() => Some(Kinship::Constants),
            _ if split(a).0 == split(b).0 => Some(Kinship::Shifted),
            Some(Opcode::LLVMLoad) if !a.ty().is_bool() => {
                let [(first, start), (second, next)] = [a, b].map(address);
                (first == second && next.wrapping_sub(start) == i64::from(a.ty().bits() / 8))
                    .then_some(Kinship::Neighbours)
            }
            Some(Opcode::LLVMICmp) if a.int_predicate() == b.int_predicate() => {
                Some(Kinship::Operation(Opcode::LLVMICmp))
            }
            _ => opcode.filter(|&opcode| is_cast(opcode) || is_binary(opcode)).map(Kinship::Operation),
        }
    }

    /// Whether `b` suits the lane after that of `a`, all the way down.
    pub fn follows(&self, a: Value, b: Value) -> bool {
        self.follows_within(a, b, DEEPEST)
    }

    fn follows_within(&self, a: Value, b: Value, depth: u32) -> bool {
        match self.kinship(a, b) {
            Some(Kinship::Operation(_)) => {
                depth > 0 && a.operands().zip(b.operands()).all(|(a, b)| self.follows_within(a, b, depth - 1))
            }
            other => other.is_some(),
        }
    }

    /// A single scalar stays one. Of more, each must follow the one before.
    pub fn pack(&self, scalars: &[Value]) -> Value {
        let (builder, first, lanes) = (&self.builder, scalars[0], scalars.len() as u32);
        let Some(kinship) = scalars.get(1).map(|&second| self.kinship(first, second)) else { return first };
        let is_shared = scalars.windows(2).all(|pair| self.kinship(pair[0], pair[1]) == kinship);
        let ty = first.ty().vector(lanes);
        let operand = |index| self.pack(&scalars.iter().map(|scalar| scalar.operand(index)).collect::<Vec<_>>());
        match kinship.filter(|_| is_shared) {
            Some(Kinship::Constants) => Value::vector(scalars),
            Some(Kinship::Shifted) if scalars.iter().all(|&scalar| scalar == first) => builder.splat(first, lanes),
            Some(Kinship::Shifted) => {
                let shifts: Vec<_> = scalars.iter().map(|&scalar| split(scalar).1).collect();
                builder.add(builder.splat(split(first).0, lanes), Value::vector(&shifts))
            }
            Some(Kinship::Neighbours) => builder.load(ty, pointer_of(first)).aligned(1),
            Some(Kinship::Operation(Opcode::LLVMICmp)) => {
                builder.compare(first.int_predicate(), operand(0), operand(1))
            }
            Some(Kinship::Operation(opcode)) if is_cast(opcode) => builder.cast(opcode, operand(0), ty),
            Some(Kinship::Operation(opcode)) => builder.binary(opcode, operand(0), operand(1)),
            None => (0..).zip(scalars).fold(ty.poison(), |all, (lane, &scalar)| builder.with_lane(all, scalar, lane)),
        }
    }

    /// Whether all the conditions hold. One that is false outweighs any that is poison.
    pub fn all(&self, mut conditions: Vec<Value>) -> Value {
        const MOST_LANES: usize = 32;
        let (builder, mut seen) = (&self.builder, FxHashSet::default());
        conditions.retain(|&condition| seen.insert(condition));
        let mut families: Vec<Vec<Value>> = Vec::new();
        for condition in conditions {
            let admits = |family: &&mut Vec<Value>| {
                family.len() < MOST_LANES && family.last().is_some_and(|&last| self.follows(last, condition))
            };
            match families.iter_mut().rev().take(MOST_LANES).find(admits) {
                Some(family) => family.push(condition),
                None => families.push(vec![condition]),
            }
        }
        let holds = |family: Vec<Value>| {
            let bits = builder.bitcast(builder.freeze(self.pack(&family)), builder.context().int(family.len() as u32));
            builder.equal(bits, bits.ty().constant(-1))
        };
        families.into_iter().map(holds).fold(builder.context().bool(true), |a, b| builder.and(a, b))
    }
}
