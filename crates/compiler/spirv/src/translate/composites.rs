//! Taking vectors, arrays and structs apart, and putting them together.

use spirv::Op;

use super::Translator;
use super::constants::fitting;
use super::dispatch::Operation;
use super::types::Type;
use super::value::Value;
use crate::{Result, limits};

impl Translator<'_> {
    pub fn extract(&mut self, composite: &Value, index: u32) -> Result<Value> {
        let ty = self.types.member(composite.ty, index.into())?;
        match composite.ty {
            Type::Number(_) => self.emit(ty, format_args!("extractelement {composite}, i32 {index}")),
            _ => self.emit(ty, format_args!("extractvalue {composite}, {index}")),
        }
    }

    fn insert(&mut self, composite: &Value, path: &[u32], member: Value) -> Result<Value> {
        let Some((&index, rest)) = path.split_first() else { return Ok(member) };
        let member = if rest.is_empty() {
            member
        } else {
            let inner = self.extract(composite, index)?;
            self.insert(&inner, rest, member)?
        };
        let member = fitting(member, self.types.member(composite.ty, index.into())?)?;
        match composite.ty {
            Type::Number(_) => {
                self.emit(composite.ty, format_args!("insertelement {composite}, {member}, i32 {index}"))
            }
            _ => self.emit(composite.ty, format_args!("insertvalue {composite}, {member}, {index}")),
        }
    }

    /// A scalar has one lane.
    pub fn lanes(&mut self, value: &Value) -> Result<Vec<Value>> {
        match value.number()?.lanes {
            1 => Ok(vec![value.clone()]),
            lanes => (0..lanes).map(|index| self.extract(value, index)).collect(),
        }
    }

    /// Members beyond those given are zero. A scalar is its only member.
    pub fn assemble(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        if let (Type::Number(number), [only]) = (ty, members)
            && number.lanes == 1
        {
            return Ok(only.clone());
        }
        (0..)
            .zip(members)
            .try_fold(Value::zero(ty), |whole, (index, member)| self.insert(&whole, &[index], member.clone()))
    }

    /// Drops lanes from the end, or adds zeros.
    pub fn with_lanes(&mut self, value: &Value, count: u32) -> Result<Value> {
        let ty = value.number()?;
        if ty.lanes == count {
            return Ok(value.clone());
        }
        let lanes = self.lanes(value)?;
        self.assemble(ty.with_lanes(count).into(), &lanes[..ty.lanes.min(count) as usize])
    }

    pub fn construct(&mut self, operation: &mut Operation) -> Result<Value> {
        let mut members = self.values(operation.rest())?;
        if operation.ty.number().is_ok() {
            members = members.iter().map(|part| self.lanes(part)).collect::<Result<Vec<_>>>()?.concat();
        }
        self.assemble(operation.ty, &members)
    }

    pub fn member(&mut self, operation: &mut Operation) -> Result<Value> {
        let first = self.operand(operation)?;
        if operation.op == Op::CompositeExtract {
            return operation.rest().iter().try_fold(first, |value, &index| self.extract(&value, index));
        }
        let second = self.operand(operation)?;
        match operation.op {
            Op::CompositeInsert => self.insert(&second, operation.rest(), first),
            Op::VectorExtractDynamic => {
                let lane = self.emit(first.number()?.scalar(), format_args!("extractelement {first}, {second}"))?;
                self.emit(lane.ty, format_args!("freeze {lane}"))
            }
            _ => {
                let index = self.operand(operation)?;
                let vector = self.emit(first.ty, format_args!("insertelement {first}, {second}, {index}"))?;
                self.emit(vector.ty, format_args!("freeze {vector}"))
            }
        }
    }

    /// The two vectors may differ in length, which IR's own shuffle does not allow.
    pub fn shuffle(&mut self, operation: &mut Operation) -> Result<Value> {
        const UNDEFINED: u32 = u32::MAX;
        let [first, second] = self.operands(operation)?;
        let ty = first.number()?;
        let pick = |&index: &u32| match index.checked_sub(ty.lanes) {
            _ if index == UNDEFINED => Ok(Value::bits(ty.scalar(), 0)),
            Some(index) => self.extract(&second, index),
            None => self.extract(&first, index),
        };
        let lanes = operation.rest().iter().map(pick).collect::<Result<Vec<_>>>()?;
        self.assemble(operation.ty, &lanes)
    }

    pub fn copy_logical(&mut self, operation: &mut Operation) -> Result<Value> {
        let value = self.operand(operation)?;
        self.rebuild(value, operation.ty, &mut { limits::REBUILT_MEMBERS })
    }

    fn rebuild(&mut self, value: Value, ty: Type, allowance: &mut u64) -> Result<Value> {
        if value.ty == ty || !matches!(ty, Type::Array(_) | Type::Struct { .. }) {
            return Ok(value);
        }
        let length = self.types.length(ty)?;
        let over_limit = || invalid!("the composite is over the limit of {} members", limits::REBUILT_MEMBERS);
        *allowance = allowance.checked_sub(length).ok_or_else(over_limit)?;
        let member = |index| {
            let member = self.extract(&value, index as u32)?;
            self.rebuild(member, self.types.member(ty, index)?, allowance)
        };
        let members = (0..length).map(member).collect::<Result<Vec<_>>>()?;
        self.assemble(ty, &members)
    }
}
