//! Writes the lowered function as SPIR-V, one instruction at a time.
//!
//! | LLVM | SPIR-V |
//! | --- | --- |
//! | `i1` | `bool` |
//! | Other integers | 32 or 64 bits, of which those beyond the width are zero. So no GPU needs 8-bit or 16-bit arithmetic |
//! | Pointers | 64-bit integers |
//! | `half` | Itself, or its bits in 32 if the GPU's is not good enough |

mod access;
mod arithmetic;
mod assembler;
mod calls;
mod control;
mod interface;
mod structure;

use std::collections::HashMap;

use ferrocl_abi::vulkan::{Abilities, Arithmetic, Profile, VulkanNeeds};
use ferrocl_llvm::{Module, Opcode, Type, Value};
use ferrocl_spmd::put_in_normal_form;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Capability, ExecutionMode, Op, Word};

use self::assembler::Assembler;
use self::interface::Interface;
use super::floats::has_native_half;
use super::memory::access::Access;
use super::memory::{Locals, constants, pools};
use crate::gpu::entry::Entry;

/// An error says what the kernel has that the GPU lacks.
type Result<T> = std::result::Result<T, String>;

struct Emitter<'a> {
    out: Assembler,
    module: Module,
    profile: &'a Profile,
    locals: &'a Locals,
    needs: &'a mut VulkanNeeds,
    interface: Interface,
    /// Whether work-items may see each other's plain stores to global memory.
    shares_global_memory: bool,
    values: HashMap<Value, Word>,
    /// The variables that the edges into a block set.
    phis: HashMap<Value, Word>,
    /// The variables of the values that are used outside their construct.
    spilled: HashMap<Value, Word>,
}

pub fn module(entry: &Entry<'_>, profile: &Profile, locals: &Locals, needs: &mut VulkanNeeds) -> Result<dr::Module> {
    let (function, module, mut out) = (entry.function, entry.unit.module, Assembler::new());
    function.optimize("unreachableblockelim");
    put_in_normal_form(function);
    needs.uses_sub_groups = function.instructions().into_iter().any(calls::uses_sub_group);
    if profile.abilities.contains(Abilities::MEMORY_MODEL) {
        out.require(Capability::VulkanMemoryModel);
        out.require(Capability::VulkanMemoryModelDeviceScope);
    }
    set_float_modes(&mut out, profile);
    let interface = Interface::new(&mut out, entry.fixed_size, needs);
    let shares_global_memory = function.instructions().into_iter().any(access::orders_global_memory);
    let (values, phis, spilled) = Default::default();
    let mut emitter =
        Emitter { out, module, profile, locals, needs, interface, shares_global_memory, values, phis, spilled };
    emitter.body(function)?;
    check_capabilities(&emitter.out, profile)?;
    Ok(emitter.out.finish(&function.name()))
}

fn set_float_modes(out: &mut Assembler, profile: &Profile) {
    let modes = [
        (Arithmetic::DENORM_PRESERVE_MODE, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
        (Arithmetic::ROUND_TO_EVEN_MODE, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        (
            Arithmetic::SIGNED_ZERO_INF_NAN_MODE,
            Capability::SignedZeroInfNanPreserve,
            ExecutionMode::SignedZeroInfNanPreserve,
        ),
    ];
    for (bits, arithmetic) in [(16, profile.half), (32, profile.single), (64, profile.double)] {
        for (flag, capability, mode) in modes {
            if arithmetic.contains(Arithmetic::PRESENT | flag) {
                out.require(capability);
                out.execution_mode(mode, &[bits]);
            }
        }
    }
}

/// A driver may take a module that asks for more than its GPU has. These two come with the program, as when its binary
/// was built for another device. The passes choose all others by the profile.
fn check_capabilities(out: &Assembler, profile: &Profile) -> Result<()> {
    let optional = [
        (Capability::Float64, profile.double.is_complete(), "`double`"),
        (Capability::Int64Atomics, profile.abilities.contains(Abilities::INT64_ATOMICS), "64-bit atomics"),
    ];
    match optional.into_iter().find(|(capability, is_offered, _)| !is_offered && out.capabilities.contains(capability))
    {
        Some((_, _, name)) => Err(format!("it needs {name}")),
        None => Ok(()),
    }
}

/// The width of the integer that holds one of so many bits.
fn register_bits(bits: u32) -> u32 {
    if bits <= 32 { 32 } else { 64 }
}

impl Emitter<'_> {
    /// Whether a scalar is held in a floating-point type.
    fn is_real(&self, ty: Type) -> bool {
        ty.is_float() && (ty.bits() > 16 || has_native_half(self.profile))
    }

    fn ty(&mut self, ty: Type) -> Result<Word> {
        Ok(match ty {
            _ if ty.is_vector() && (2..=4).contains(&ty.length()) && ty.element().bits() >= 32 => {
                let element = self.ty(ty.element())?;
                self.out.vector(element, ty.length() as u32)
            }
            _ if !ty.is_scalar() || ty.bits() > 64 => return Err(format!("it uses the type `{ty:?}`")),
            _ if ty.is_bool() => self.out.bool(),
            _ if self.is_real(ty) => self.out.float(ty.bits()),
            _ => self.out.int(register_bits(ty.bits())),
        })
    }

    /// A compare-and-swap stands for the old value, and an element of a pool for its index.
    fn type_of(&mut self, value: Value) -> Result<Word> {
        match value {
            _ if value.is(Opcode::LLVMAtomicCmpXchg) || pools::element_of(value).is_some() => {
                self.ty(value.operand(1).ty())
            }
            _ => self.ty(value.ty()),
        }
    }

    fn value(&mut self, value: Value) -> Result<Word> {
        if let Some(&variable) = self.spilled.get(&value) {
            let ty = self.type_of(value)?;
            return Ok(self.out.op(Op::Load, ty, &[variable]));
        }
        self.values.get(&value).copied().map_or_else(|| self.constant(value), Ok)
    }

    fn operands(&mut self, values: impl IntoIterator<Item = Value>) -> Result<Vec<Word>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    /// What is undefined becomes zero, so that all its uses agree.
    fn constant(&mut self, value: Value) -> Result<Word> {
        let (ty, id) = (value.ty(), self.ty(value.ty())?);
        let refusal = || format!("it uses the value `{value:?}`");
        if !value.is_constant() {
            return Err(refusal());
        }
        if ty.is_vector() {
            let lane = |index| Ok(Operand::IdRef(self.constant(value.member(index).ok_or_else(refusal)?)?));
            let lanes = (0..ty.length() as u32).map(lane).collect::<Result<_>>()?;
            return Ok(self.out.declare(Op::ConstantComposite, Some(id), lanes));
        }
        let Some((None, bits)) = constants::evaluate(self.module, value) else { return Err(refusal()) };
        Ok(if ty.is_bool() { self.out.truth(bits != 0) } else { self.out.constant(id, ty.bits(), bits) })
    }

    fn instruction(&mut self, at: Value) -> Result<Option<Word>> {
        use Opcode::*;
        if let Some(access) = Access::of(at) {
            return self.access(&access);
        }
        let lane = |index| at.operand(index).as_unsigned().ok_or("it has a vector with a variable index");
        Ok(Some(match at.opcode().expect("it is an instruction") {
            LLVMAlloca => return Ok(None),
            LLVMCall => return self.call(at),
            LLVMFence => {
                self.fence(at);
                return Ok(None);
            }
            LLVMPHI => {
                let ty = self.type_of(at)?;
                self.out.op(Op::Load, ty, &[self.phis[&at]])
            }
            LLVMFreeze => self.value(at.operand(0))?,
            LLVMExtractValue if at.operand(0).is(LLVMAtomicCmpXchg) && at.member_path() == [0] => {
                self.value(at.operand(0))?
            }
            LLVMExtractElement => {
                let (ty, vector) = (self.ty(at.ty())?, self.value(at.operand(0))?);
                self.out.lane(ty, vector, lane(1)? as u32)
            }
            LLVMInsertElement => {
                let (ty, parts) = (self.ty(at.ty())?, self.operands([at.operand(1), at.operand(0)])?);
                let operands = [assembler::ids(&parts), vec![(lane(2)? as u32).into()]].concat();
                self.out.instruction(Op::CompositeInsert, ty, operands)
            }
            opcode => self.operation(at, opcode)?,
        }))
    }
}
