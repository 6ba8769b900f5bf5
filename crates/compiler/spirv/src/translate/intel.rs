//! The instructions of `SPV_INTEL_subgroups` and `SPV_INTEL_bfloat16_conversion`.

use spirv::Op;

use super::Translator;
use super::calls::{Argument, Spelling};
use super::dispatch::Operation;
use super::types::{INT, Number, Space, Type};
use super::value::{Form, Value};
use crate::Result;
use crate::binary::Instruction;

/// The end of the name of a block function for such data.
fn block_suffix(data: Number) -> Result<String> {
    let letters = match data.bits {
        8 => "uc",
        16 => "us",
        32 => "ui",
        64 => "ul",
        bits => return Err(invalid!("a block cannot hold integers of {bits} bits")),
    };
    let most_lanes = if data.bits <= 16 { 16 } else { 8 };
    match data.lanes {
        1 => Ok(letters.to_owned()),
        lanes if lanes.is_power_of_two() && lanes <= most_lanes => Ok(format!("{letters}{lanes}")),
        lanes => Err(invalid!("a block cannot hold vectors of {lanes}")),
    }
}

impl Translator<'_> {
    pub fn intel_shuffle(&mut self, operation: &mut Operation) -> Result<Value> {
        let first = self.operand(operation)?;
        let (name, second) = match operation.op {
            Op::SubgroupShuffleINTEL => ("sub_group_shuffle", None),
            Op::SubgroupShuffleXorINTEL => ("sub_group_shuffle_xor", None),
            Op::SubgroupShuffleDownINTEL => ("sub_group_shuffle_down", Some(self.operand(operation)?)),
            _ => ("sub_group_shuffle_up", Some(self.operand(operation)?)),
        };
        let distance = self.operand(operation).and_then(|distance| self.resize(&distance, 32, false))?;
        let Some(second) = second else {
            return self.each_lane(name, &first, true, first.ty, &[Argument::unsigned(&distance)?]);
        };
        // Our shuffles wrap around. Each work-item may have its own distance, so both values travel.
        let own = self.built_in(INT, "get_sub_group_local_id", &[])?;
        let width = self.built_in(INT, "get_max_sub_group_size", &[])?;
        let is_down = operation.op == Op::SubgroupShuffleDownINTEL;
        let lane = self.binary(if is_down { "add" } else { "sub" }, &own, &distance)?;
        let is_own_block = self.compare("icmp ult", &lane, &width)?;
        let arguments = [Argument::unsigned(&distance)?];
        let is_same = matches!((&first.form, &second.form), (Form::Register(a), Form::Register(b)) if a == b);
        let from_first = self.each_lane(name, &first, true, first.ty, &arguments)?;
        if is_same {
            return Ok(from_first);
        }
        let from_second = self.each_lane(name, &second, true, second.ty, &arguments)?;
        let (current, other) = if is_down { (from_first, from_second) } else { (from_second, from_first) };
        self.select(&is_own_block, &current, &other)
    }

    /// A pointer, or an image and a coordinate.
    fn block_place(&mut self, instruction: &mut Instruction) -> Result<Vec<Value>> {
        let is_image = matches!(instruction.op, Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL);
        Ok(if is_image { self.operands::<2>(instruction)?.into() } else { vec![self.operand(instruction)?] })
    }

    fn block_arguments(&mut self, place: &[Value], data: Number, is_read: bool) -> Result<Vec<Argument>> {
        let [pointer] = place else { return place.iter().map(Argument::signed).collect() };
        let space = match pointer.ty.pointer()?.0 {
            Space::Global | Space::Constant => Space::Global,
            Space::Local => Space::Local,
            Space::Private | Space::Generic => Space::Generic,
        };
        let element = Spelling::of(data.scalar().into(), false)?;
        Ok(vec![Argument::pointer_to(&self.move_to(pointer, space)?, element, is_read)?])
    }

    pub fn block_read(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, place) = (operation.ty.number()?.as_integers(), self.block_place(operation)?);
        let arguments = self.block_arguments(&place, ty, true)?;
        let data = self.built_in(ty, &format!("intel_sub_group_block_read_{}", block_suffix(ty)?), &arguments)?;
        self.cast("bitcast", &data, operation.ty)
    }

    pub fn block_write(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (place, data) = (self.block_place(instruction)?, self.operand(instruction)?);
        let ty = data.number()?.as_integers();
        let mut arguments = self.block_arguments(&place, ty, false)?;
        arguments.push(Argument::unsigned(&self.cast("bitcast", &data, ty)?)?);
        self.built_in(Type::Void, &format!("intel_sub_group_block_write_{}", block_suffix(ty)?), &arguments).map(drop)
    }

    /// Rounds to the nearest, and ties to even. A NaN stays one, whichever of its bits are set.
    pub fn round_to_bfloat16(&mut self, operation: &mut Operation) -> Result<Value> {
        const QUIET: u64 = 0x40_0000;
        let value = self.operand(operation)?;
        let bits = self.cast("bitcast", &value, INT.with_lanes(value.number()?.lanes))?;
        let kept = self.binary_with("lshr", &bits, 16)?;
        let (is_odd, below_half) = (self.binary_with("and", &kept, 1)?, self.binary_with("add", &bits, 0x7fff)?);
        let (rounded, quiet) = (self.binary("add", &below_half, &is_odd)?, self.binary_with("or", &bits, QUIET)?);
        let is_nan = self.compare("fcmp uno", &value, &value)?;
        let chosen = self.select(&is_nan, &quiet, &rounded)?;
        let high = self.binary_with("lshr", &chosen, 16)?;
        self.resize(&high, 16, false)
    }

    pub fn widen_bfloat16(&mut self, operation: &mut Operation) -> Result<Value> {
        let low = self.operand(operation).and_then(|value| self.resize(&value, 32, false))?;
        let bits = self.binary_with("shl", &low, 16)?;
        self.cast("bitcast", &bits, operation.ty)
    }
}
