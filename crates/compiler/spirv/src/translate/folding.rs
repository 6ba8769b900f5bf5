//! Evaluates `OpSpecConstantOp`. Numbers are worked out here, since an array's length may depend on them and IR has
//! few constant expressions. Addresses stay expressions.

use half::f16;
use spirv::Op;

use super::Translator;
use super::dispatch::Operation;
use super::types::{Number, Type};
use super::value::{Form, Value};
use crate::binary::{Id, Instruction};
use crate::{Result, limits};

impl Translator<'_> {
    pub fn fold(&mut self, ty: Type, id: Id, instruction: &mut Instruction) -> Result<Value> {
        match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.access_chain(&mut Operation { ty, id, instruction: *instruction })
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr | Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::Bitcast => {
                let value = self.operand(instruction)?;
                match (self.constant_lanes(&value), ty) {
                    (Ok(lanes), Type::Number(to)) => regroup(&lanes, to),
                    _ => self.reinterpret(&value, ty),
                }
            }
            Op::CompositeExtract => {
                let composite = self.operand(instruction)?;
                instruction
                    .rest()
                    .iter()
                    .try_fold(composite, |value, &index| self.constant_member(&value, index.into()))
            }
            Op::CompositeInsert => {
                let [member, composite] = self.operands(instruction)?;
                self.constant_insert(&composite, instruction.rest(), member)
            }
            Op::VectorShuffle => {
                let [first, second] = self.operands(instruction)?;
                let both = [self.constant_members(&first)?, self.constant_members(&second)?].concat();
                let picked = instruction.rest().iter().map(|&index| both.get(index as usize).unwrap_or(&both[0]));
                first.number().and_then(|_| self.constant_composite(ty, picked.cloned().collect()))
            }
            op => {
                let operands = self.values(instruction.rest())?;
                self.fold_lanes(op, ty, &operands)
            }
        }
    }

    fn fold_lanes(&self, op: Op, ty: Type, operands: &[Value]) -> Result<Value> {
        if let (Op::Select, [condition, chosen, other]) = (op, operands)
            && let Ok(bit) = condition.known()
        {
            return Ok(if bit == 0 { other } else { chosen }.clone());
        }
        let ty = ty.number()?;
        let operands = operands.iter().map(|operand| self.constant_lanes(operand)).collect::<Result<Vec<_>>>()?;
        let lane = |index| {
            let scalars = operands.iter().map(|lanes| lanes.get(index).copied()).collect::<Option<Vec<_>>>();
            let bits = scalars.and_then(|scalars| evaluate(op, ty, &scalars));
            bits.ok_or_else(|| invalid!("Op{op:?} cannot make a constant from these operands"))
        };
        Ok(from_lanes(ty, &(0..ty.lanes as usize).map(lane).collect::<Result<Vec<_>>>()?))
    }

    fn constant_lanes(&self, value: &Value) -> Result<Vec<Scalar>> {
        let ty = value.number()?;
        let lanes = if ty.lanes == 1 { vec![value.clone()] } else { self.constant_members(value)? };
        lanes.iter().map(|lane| Ok(Scalar { ty: ty.scalar(), bits: lane.known()? })).collect()
    }

    fn constant_member(&self, composite: &Value, index: u64) -> Result<Value> {
        let ty = self.types.member(composite.ty, index)?;
        match &composite.form {
            Form::Members { members, .. } => Ok(members[index as usize].clone()),
            Form::Zero => Ok(Value::zero(ty)),
            _ => Ok(Value::bits(ty.number()?, composite.known()?)),
        }
    }

    fn constant_members(&self, composite: &Value) -> Result<Vec<Value>> {
        match self.types.length(composite.ty)? {
            0 => Err(invalid!("the composite is empty")),
            length @ ..=limits::REBUILT_MEMBERS => {
                (0..length).map(|index| self.constant_member(composite, index)).collect()
            }
            _ => Err(invalid!("the composite is over the limit of {} members", limits::REBUILT_MEMBERS)),
        }
    }

    fn constant_insert(&mut self, composite: &Value, path: &[u32], member: Value) -> Result<Value> {
        let Some((&index, path)) = path.split_first() else { return Ok(member) };
        let inner = self.constant_member(composite, index.into())?;
        let mut members = self.constant_members(composite)?;
        members[index as usize] = self.constant_insert(&inner, path, member)?;
        let result = self.constant_composite(composite.ty, members)?;
        self.spend(result.text_bound())?;
        Ok(result)
    }
}

fn from_lanes(ty: Number, lanes: &[u64]) -> Value {
    match lanes {
        &[bits] => Value::bits(ty, bits),
        _ => Value::composite(ty.into(), lanes.iter().map(|&bits| Value::bits(ty.scalar(), bits)).collect()),
    }
}

fn regroup(lanes: &[Scalar], to: Number) -> Result<Value> {
    let bytes_of = |lane: &Scalar| lane.bits.to_le_bytes().into_iter().take(lane.ty.bits as usize / 8);
    let bytes: Vec<_> = lanes.iter().flat_map(bytes_of).collect();
    if !to.bits.is_multiple_of(8) || bytes.len() as u32 * 8 != to.bits * to.lanes {
        return Err(invalid!("the types differ in size"));
    }
    let join = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Ok(from_lanes(to, &bytes.chunks(to.bits as usize / 8).map(join).collect::<Vec<_>>()))
}

#[derive(Clone, Copy)]
struct Scalar {
    ty: Number,
    bits: u64,
}

impl Scalar {
    fn signed(self) -> i64 {
        (self.bits << (64 - self.ty.bits)) as i64 >> (64 - self.ty.bits)
    }

    fn float(self) -> f64 {
        match self.ty.bits {
            16 => f16::from_bits(self.bits as u16).into(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }
}

/// A double has enough digits that the basic operations on narrower types can be rounded twice.
fn rounded(ty: Number, value: f64) -> u64 {
    match ty.bits {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn from_integer(ty: Number, value: i128) -> u64 {
    if ty.bits == 32 { (value as f32).to_bits().into() } else { rounded(ty, value as f64) }
}

fn evaluate(op: Op, ty: Number, operands: &[Scalar]) -> Option<u64> {
    match (op, operands) {
        (Op::Select, [condition, chosen, other]) => Some(if condition.bits == 0 { other.bits } else { chosen.bits }),
        (_, &[a]) => unary(op, ty, a),
        (_, &[a, b]) if ty.is_float => on_floats(op, a.float(), b.float()).map(|value| rounded(ty, value)),
        (_, &[a, b]) => comparison(op, a, b).map(u64::from).or_else(|| on_integers(op, a, b)),
        _ => None,
    }
}

fn unary(op: Op, ty: Number, a: Scalar) -> Option<u64> {
    Some(match op {
        Op::UConvert => a.bits,
        Op::SConvert => a.signed() as u64,
        Op::FConvert => rounded(ty, a.float()),
        Op::ConvertFToU => a.float() as u64,
        Op::ConvertFToS => a.float() as i64 as u64,
        Op::ConvertUToF => from_integer(ty, a.bits.into()),
        Op::ConvertSToF => from_integer(ty, a.signed().into()),
        Op::SNegate => a.bits.wrapping_neg(),
        Op::FNegate => a.bits ^ 1 << (a.ty.bits - 1),
        Op::Not | Op::LogicalNot => !a.bits,
        _ => return None,
    })
}

fn on_floats(op: Op, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FRem => a % b,
        Op::FMod if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
        Op::FMod => (a % b).copysign(b),
        _ => return None,
    })
}

/// A division by zero, whose result is undefined, gives zero.
fn on_integers(op: Op, a: Scalar, b: Scalar) -> Option<u64> {
    let remainder = a.signed().checked_rem(b.signed()).unwrap_or(0);
    let shift = b.bits % u64::from(a.ty.bits);
    Some(match op {
        Op::IAdd => a.bits.wrapping_add(b.bits),
        Op::ISub => a.bits.wrapping_sub(b.bits),
        Op::IMul => a.bits.wrapping_mul(b.bits),
        Op::UDiv => a.bits.checked_div(b.bits).unwrap_or(0),
        Op::UMod => a.bits.checked_rem(b.bits).unwrap_or(0),
        Op::SDiv => a.signed().checked_div(b.signed()).unwrap_or(0) as u64,
        Op::SMod if remainder != 0 && (remainder < 0) != (b.signed() < 0) => (remainder + b.signed()) as u64,
        Op::SMod | Op::SRem => remainder as u64,
        Op::ShiftLeftLogical => a.bits << shift,
        Op::ShiftRightLogical => a.bits >> shift,
        Op::ShiftRightArithmetic => (a.signed() >> shift) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a.bits & b.bits,
        Op::BitwiseOr | Op::LogicalOr => a.bits | b.bits,
        Op::BitwiseXor => a.bits ^ b.bits,
        _ => return None,
    })
}

fn comparison(op: Op, a: Scalar, b: Scalar) -> Option<bool> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => a.bits == b.bits,
        Op::INotEqual | Op::LogicalNotEqual => a.bits != b.bits,
        Op::ULessThan => a.bits < b.bits,
        Op::ULessThanEqual => a.bits <= b.bits,
        Op::UGreaterThan => a.bits > b.bits,
        Op::UGreaterThanEqual => a.bits >= b.bits,
        Op::SLessThan => a.signed() < b.signed(),
        Op::SLessThanEqual => a.signed() <= b.signed(),
        Op::SGreaterThan => a.signed() > b.signed(),
        Op::SGreaterThanEqual => a.signed() >= b.signed(),
        _ => return None,
    })
}
