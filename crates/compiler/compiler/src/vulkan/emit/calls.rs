//! The calls that stand for instructions of SPIR-V: LLVM's intrinsics, and the primitives of `cl/vulkan`.

use ferrocl_llvm::Value;
use ferrocl_spmd::intrinsic_name;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op, GroupOperation, Op, Scope, Word};

use super::assembler::ids;
use super::{Emitter, Result};
use crate::gpu::calls;
use crate::native::demangle;
use crate::vulkan::lavapipe::padding::IS_INVOCATION;
use crate::vulkan::memory::pools;

pub fn uses_sub_group(at: Value) -> bool {
    calls(at, "__spirv_subgroup_") || calls(at, "__spirv_barrier_of_subgroup")
}

fn literal(call: Value, index: u32) -> Result<u32> {
    let number = call.operand(index).as_unsigned().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| format!("it has a variable where SPIR-V takes a literal: `{call:?}`"))
}

impl Emitter<'_> {
    pub fn call(&mut self, call: Value) -> Result<Option<Word>> {
        let symbol = call.callee().ok_or("it has inline assembly or an indirect call")?.name();
        let unknown = || format!("it calls `{}`", demangle(&symbol));
        if pools::element_of(call).is_some() {
            return self.value(call.operand(1)).map(Some);
        }
        if let Some(name) = intrinsic_name(call) {
            return self.intrinsic(call, &name)?.ok_or_else(unknown).map(Some);
        }
        if let Some(name) = symbol.strip_prefix("__launch_") {
            return self.interface.id(&mut self.out, name).ok_or_else(unknown).map(Some);
        }
        if symbol == IS_INVOCATION {
            return Ok(Some(self.is_in_ballot_of_all()));
        }
        let name = symbol.strip_prefix("__spirv_").ok_or_else(unknown)?;
        if let Some(group) = name.strip_prefix("barrier_of_") {
            self.barrier(call, if group == "group" { Scope::Workgroup } else { Scope::Subgroup });
            return Ok(None);
        }
        if let Some(name) = name.strip_prefix("subgroup_") {
            return self.on_subgroup(call, name).map(Some);
        }
        if name == "pushed" {
            return Ok(Some(self.interface.pushed(&mut self.out, literal(call, 0)?)));
        }
        let (ty, x) = (self.ty(call.ty())?, self.operands(call.arguments())?);
        let function = match name.split('_').next().unwrap_or_default() {
            "sample" => {
                let (argument, wrap) = (literal(call, 0)?, literal(call, 1)?);
                return Ok(Some(self.interface.sample(&mut self.out, self.needs, argument, wrap, [x[2], x[3]])));
            }
            "divide" => {
                let quotient = self.out.op(Op::FDiv, ty, &x);
                return Ok(Some(self.as_written(quotient)));
            }
            "sqrt" => GlslStd450Op::Sqrt,
            "rsqrt" => GlslStd450Op::InverseSqrt,
            "exp2" => GlslStd450Op::Exp2,
            "log2" => GlslStd450Op::Log2,
            "sin" => GlslStd450Op::Sin,
            "cos" => GlslStd450Op::Cos,
            _ => return Err(unknown()),
        };
        let result = self.out.extended(function, ty, &x);
        Ok(Some(self.as_written(result)))
    }

    fn intrinsic(&mut self, call: Value, name: &str) -> Result<Option<Word>> {
        use GlslStd450Op::*;
        if !call.ty().is_scalar() {
            return Ok(None);
        }
        let (ty, x) = (self.ty(call.ty())?, self.operands(call.arguments())?);
        let function = match name {
            "smin" => SMin,
            "smax" => SMax,
            "umin" => UMin,
            "umax" => UMax,
            "floor" => Floor,
            "ceil" => Ceil,
            "trunc" => Trunc,
            "roundeven" => RoundEven,
            "minnum" => NMin,
            "maxnum" => NMax,
            "fma" => Fma,
            "sqrt" => Sqrt,
            "fabs" => return self.change_sign(call, x[0]).map(Some),
            "arithmetic.fence" => return Ok(Some(x[0])),
            "ctpop" => return Ok(Some(self.out.op(Op::BitCount, ty, &x))),
            "bitreverse" => return Ok(Some(self.out.op(Op::BitReverse, ty, &x))),
            // For zero, both searches give -1.
            "ctlz" => {
                let (top, highest) = (self.out.word(31), self.out.extended(FindUMsb, ty, &x[..1]));
                return Ok(Some(self.out.op(Op::ISub, ty, &[top, highest])));
            }
            "cttz" => {
                let (all, lowest) = (self.out.word(32), self.out.extended(FindILsb, ty, &x[..1]));
                return Ok(Some(self.out.extended(UMin, ty, &[lowest, all])));
            }
            _ => return Ok(None),
        };
        let result = self.out.extended(function, ty, &x);
        Ok(Some(if call.ty().is_float() { self.as_written(result) } else { result }))
    }

    fn is_in_ballot_of_all(&mut self) -> Word {
        let out = &mut self.out;
        out.require(Capability::GroupNonUniform);
        out.require(Capability::GroupNonUniformBallot);
        let (bool, word, vote) = (out.bool(), out.int(32), out.truth(true));
        let (bits, scope) = (out.vector(word, 4), out.word(Scope::Subgroup as u32));
        let ballot =
            out.instruction(Op::GroupNonUniformBallot, bits, vec![Operand::IdScope(scope), Operand::IdRef(vote)]);
        out.instruction(Op::GroupNonUniformInverseBallot, bool, vec![Operand::IdScope(scope), Operand::IdRef(ballot)])
    }

    fn on_subgroup(&mut self, call: Value, name: &str) -> Result<Word> {
        let (ty, x) = (self.ty(call.ty())?, self.operands(call.arguments())?);
        let scope = Operand::IdScope(self.out.word(Scope::Subgroup as u32));
        self.out.require(Capability::GroupNonUniform);
        let (capability, op, operands) = match name {
            "invocation" => return Ok(self.interface.built_in(&mut self.out, BuiltIn::SubgroupLocalInvocationId, ty)),
            "ballot" => {
                let (bool, zero) = (self.out.bool(), self.out.word(0));
                let vote = self.out.op(Op::INotEqual, bool, &[x[0], zero]);
                (Capability::GroupNonUniformBallot, Op::GroupNonUniformBallot, ids(&[vote]))
            }
            "shuffle" => (Capability::GroupNonUniformShuffle, Op::GroupNonUniformShuffle, ids(&x)),
            _ => {
                let operations = if call.ty().is_float() { &ON_FLOATS[..] } else { &ON_INTEGERS };
                let (op, kind) =
                    (operations.get(literal(call, 1)? as usize), GroupOperation::from_u32(literal(call, 2)?));
                let (&op, kind) = op.zip(kind).ok_or_else(|| format!("it has the instruction `{call:?}`"))?;
                (Capability::GroupNonUniformArithmetic, op, vec![kind.into(), Operand::IdRef(x[0])])
            }
        };
        self.out.require(capability);
        Ok(self.out.instruction(op, ty, [vec![scope], operands].concat()))
    }
}

/// In the order of the operations in `primitives.h`.
const ON_FLOATS: [Op; 4] =
    [Op::GroupNonUniformFAdd, Op::GroupNonUniformFMul, Op::GroupNonUniformFMin, Op::GroupNonUniformFMax];
const ON_INTEGERS: [Op; 9] = [
    Op::GroupNonUniformIAdd,
    Op::GroupNonUniformIMul,
    Op::GroupNonUniformSMin,
    Op::GroupNonUniformSMax,
    Op::GroupNonUniformUMin,
    Op::GroupNonUniformUMax,
    Op::GroupNonUniformBitwiseAnd,
    Op::GroupNonUniformBitwiseOr,
    Op::GroupNonUniformBitwiseXor,
];
