//! Constants, with the values of specialisation constants put in.

use spirv::{Op, SamplerAddressingMode, SamplerFilterMode};

use super::Translator;
use super::types::{BOOL, Number, Type};
use super::value::Value;
use crate::Result;
use crate::binary::{Id, Instruction};

impl Translator<'_> {
    pub fn constant(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (ty, id) = (self.types.get(instruction.word()?)?, instruction.word()?);
        let value = match instruction.op {
            Op::ConstantNull | Op::Undef => Value::zero(ty),
            Op::ConstantTrue | Op::SpecConstantTrue => self.specialized(id, BOOL, 1)?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.specialized(id, BOOL, 0)?,
            Op::Constant | Op::SpecConstant => {
                let number = ty.number()?.scalar();
                self.specialized(id, number, instruction.literal(number.bits)?)?
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let members = self.values(instruction.rest())?;
                self.constant_composite(ty, members)?
            }
            Op::ConstantSampler => sampler(ty, instruction)?,
            Op::SpecConstantOp => {
                instruction.op = instruction.choice(Op::from_u32)?;
                self.fold(ty, id, instruction)?
            }
            _ => return Err(invalid!("this constant is not supported")),
        };
        let value = fitting(value, ty)?;
        self.define(id, value)
    }

    fn specialized(&self, id: Id, ty: Number, default: u64) -> Result<Value> {
        let specialization = self.annotations.of(id).specialization;
        let Some((id, bytes)) = specialization.and_then(|id| self.specializations.get_key_value(&id)) else {
            return Ok(Value::bits(ty, default));
        };
        if bytes.len() as u64 != ty.bytes() {
            return Err(invalid!("specialisation constant {id} takes {} bytes, not {}", ty.bytes(), bytes.len()));
        }
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(Value::bits(ty, if ty == BOOL { (bits != 0).into() } else { bits }))
    }

    pub fn constant_composite(&self, ty: Type, members: Vec<Value>) -> Result<Value> {
        if members.len() as u64 != self.types.length(ty)? {
            return Err(invalid!("the type does not have {} members", members.len()));
        }
        let members = (0..).zip(members).map(|(index, member)| fitting(member, self.types.member(ty, index)?));
        Ok(Value::composite(ty, members.collect::<Result<_>>()?))
    }
}

/// Gives a value the type that the module declares for it. Pointers may differ in what they point to.
pub fn fitting(value: Value, ty: Type) -> Result<Value> {
    let in_same_space = matches!((value.ty.pointer(), ty.pointer()), (Ok(from), Ok(to)) if from.0 == to.0);
    if value.ty == ty || in_same_space {
        Ok(value.retyped(ty))
    } else {
        Err(invalid!("a value of type `{}` stands where `{ty}` is declared", value.ty))
    }
}

/// A sampler is the flags of OpenCL C, cast to a pointer.
fn sampler(ty: Type, instruction: &mut Instruction) -> Result<Value> {
    let addressing = 2 * instruction.choice(SamplerAddressingMode::from_u32)? as u32;
    let normalized = u32::from(instruction.word()? != 0);
    let filter = 0x10 << instruction.choice(SamplerFilterMode::from_u32)? as u32;
    Ok(Value::text(ty, format!("inttoptr (i64 {} to {ty})", addressing | normalized | filter)))
}
