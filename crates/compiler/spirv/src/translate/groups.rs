//! Instructions of work-groups and sub-groups. OpenCL C has them for scalars, with `int` for a Boolean.

use spirv::{GroupOperation, Op, Scope};

use super::Translator;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::{BOOL, Handle, INT, LONG, Space, Type};
use super::value::Value;
use crate::Result;
use crate::binary::Instruction;

#[derive(Clone, Copy)]
pub struct Arithmetic {
    name: &'static str,
    is_signed: bool,
    is_uniform: bool,
}

impl Arithmetic {
    pub fn of(op: Op) -> Option<Self> {
        let name = match op {
            Op::GroupIAdd | Op::GroupFAdd | Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => "add",
            Op::GroupFMin | Op::GroupSMin | Op::GroupUMin => "min",
            Op::GroupFMax | Op::GroupSMax | Op::GroupUMax => "max",
            Op::GroupNonUniformFMin | Op::GroupNonUniformSMin | Op::GroupNonUniformUMin => "min",
            Op::GroupNonUniformFMax | Op::GroupNonUniformSMax | Op::GroupNonUniformUMax => "max",
            Op::GroupNonUniformIMul | Op::GroupNonUniformFMul | Op::GroupIMulKHR | Op::GroupFMulKHR => "mul",
            Op::GroupNonUniformBitwiseAnd | Op::GroupBitwiseAndKHR => "and",
            Op::GroupNonUniformBitwiseOr | Op::GroupBitwiseOrKHR => "or",
            Op::GroupNonUniformBitwiseXor | Op::GroupBitwiseXorKHR => "xor",
            Op::GroupNonUniformLogicalAnd | Op::GroupLogicalAndKHR => "logical_and",
            Op::GroupNonUniformLogicalOr | Op::GroupLogicalOrKHR => "logical_or",
            Op::GroupNonUniformLogicalXor | Op::GroupLogicalXorKHR => "logical_xor",
            _ => return None,
        };
        let is_unsigned =
            matches!(op, Op::GroupUMin | Op::GroupUMax | Op::GroupNonUniformUMin | Op::GroupNonUniformUMax);
        Some(Self { name, is_signed: !is_unsigned, is_uniform: op <= Op::GroupSMax || op >= Op::GroupIMulKHR })
    }
}

/// For the instructions that pass values between work-items.
pub fn exchange_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

impl Translator<'_> {
    /// Reads an execution scope.
    pub fn group_name(&mut self, instruction: &mut Instruction) -> Result<&'static str> {
        match Scope::from_u32(self.operand(instruction)?.known()? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(invalid!("the execution scope must be Workgroup or Subgroup")),
        }
    }

    /// Calls a function on each lane of `value`. It returns the lane's type, or `int` if `result` is Boolean.
    pub fn each_lane(
        &mut self,
        name: &str,
        value: &Value,
        is_signed: bool,
        result: Type,
        more: &[Argument],
    ) -> Result<Value> {
        let is_test = result.number()?.scalar() == BOOL;
        let mut results = Vec::new();
        for mut lane in self.lanes(value)? {
            if lane.ty == BOOL.into() {
                lane = self.resize(&lane, 32, false)?;
            }
            let arguments = [&[Argument::new(&lane, is_signed)?], more].concat();
            let answer = self.built_in(if is_test { INT.into() } else { lane.ty }, name, &arguments)?;
            results.push(if is_test { self.compare_with("icmp ne", &answer, 0)? } else { answer });
        }
        self.assemble(result, &results)
    }

    fn index_argument(&mut self, instruction: &mut Instruction, is_signed: bool) -> Result<Argument> {
        let index = self.operand(instruction)?;
        Argument::new(&self.resize(&index, 32, false)?, is_signed)
    }

    pub fn group_arithmetic(&mut self, kind: Arithmetic, operation: &mut Operation) -> Result<Value> {
        let (group, mode) = (self.group_name(operation)?, operation.choice(GroupOperation::from_u32)?);
        let value = self.operand(operation)?;
        let prefix = if kind.is_uniform { "" } else { "non_uniform_" };
        let (prefix, mode, cluster) = match mode {
            GroupOperation::Reduce => (prefix, "reduce", None),
            GroupOperation::InclusiveScan => (prefix, "scan_inclusive", None),
            GroupOperation::ExclusiveScan => (prefix, "scan_exclusive", None),
            GroupOperation::ClusteredReduce => ("clustered_", "reduce", Some(self.index_argument(operation, false)?)),
            _ => return Err(invalid!("the group operation {mode:?} is not supported")),
        };
        let name = format!("{group}_{prefix}{mode}_{}", kind.name);
        self.each_lane(&name, &value, kind.is_signed, value.ty, cluster.as_slice())
    }

    pub fn group_exchange(&mut self, mut name: &str, operation: &mut Operation) -> Result<Value> {
        let (group, value) = (self.group_name(operation)?, self.operand(operation)?);
        let mut more = Vec::new();
        if group == "work_group" {
            let id = self.operand(operation).and_then(|id| self.resize(&id, 64, false))?;
            more = self.lanes(&id)?.iter().map(Argument::unsigned).collect::<Result<_>>()?;
        } else if !operation.is_finished() {
            more.push(self.index_argument(operation, name == "rotate")?);
        }
        if name == "rotate" && !operation.is_finished() {
            name = "clustered_rotate";
            more.push(self.index_argument(operation, false)?);
        }
        self.each_lane(&format!("{group}_{name}"), &value, true, value.ty, &more)
    }

    pub fn vote(&mut self, operation: &mut Operation) -> Result<Value> {
        let name = match operation.op {
            Op::GroupAll => "all",
            Op::GroupAny => "any",
            Op::GroupNonUniformAll => "non_uniform_all",
            Op::GroupNonUniformAny => "non_uniform_any",
            _ => "non_uniform_all_equal",
        };
        let (group, value) = (self.group_name(operation)?, self.operand(operation)?);
        let ty = BOOL.with_lanes(value.number()?.lanes);
        let answers = self.each_lane(&format!("{group}_{name}"), &value, true, ty.into(), &[])?;
        self.reduce("and", &answers)
    }

    pub fn ballot(&mut self, operation: &mut Operation) -> Result<Value> {
        let (group, ty) = (self.group_name(operation)?, operation.ty.number()?);
        let name = match operation.op {
            Op::GroupNonUniformElect => "elect",
            Op::GroupNonUniformBallot => "ballot",
            Op::GroupNonUniformInverseBallot => "inverse_ballot",
            Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
            Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
            Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
            _ => match operation.choice(GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                _ => "ballot_bit_count",
            },
        };
        let mut arguments = Vec::new();
        while !operation.is_finished() {
            arguments.push(self.index_argument(operation, name == "ballot")?);
        }
        let answer = self.built_in(INT.with_lanes(ty.lanes), &format!("{group}_{name}"), &arguments)?;
        if ty == BOOL { self.compare_with("icmp ne", &answer, 0) } else { self.resize(&answer, ty.bits, false) }
    }

    pub fn async_copy(&mut self, operation: &mut Operation) -> Result<Value> {
        let [_scope, target, source, count, stride, event] = self.operands(operation)?;
        let mut element = self.types.pointee(target.ty)?;
        // LLVM's back end passes a whole array for its first element.
        while let Type::Array(_) = element {
            element = self.types.element(element)?;
        }
        let mut arguments =
            vec![Argument::pointer(&target, element, false)?, Argument::pointer(&source, element, true)?];
        arguments.push(Argument::unsigned(&self.resize(&count, 64, false)?)?);
        let is_strided = stride.known() != Ok(1);
        if is_strided {
            arguments.push(Argument::unsigned(&self.resize(&stride, 64, false)?)?);
        }
        arguments.push(Argument::signed(&event)?);
        let name = if is_strided { "async_work_group_strided_copy" } else { "async_work_group_copy" };
        self.built_in(operation.ty, name, &arguments)
    }

    pub fn wait_events(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (_scope, count) = (instruction.word()?, self.index_argument(instruction, true)?);
        let events = self.operand(instruction).and_then(|events| self.move_to(&events, Space::Generic))?;
        let events = Argument::pointer(&events, Type::Handle(Handle::Event), false)?;
        self.built_in(Type::Void, "wait_group_events", &[count, events]).map(drop)
    }

    pub fn clock(&mut self, operation: &mut Operation) -> Result<Value> {
        let scope = self.group_name(operation).unwrap_or("device");
        let ticks = self.built_in(LONG, &format!("clock_read_{scope}"), &[])?;
        self.cast("bitcast", &ticks, operation.ty)
    }
}
