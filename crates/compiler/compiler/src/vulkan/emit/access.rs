//! Loads, stores, atomics, fences and barriers.
//!
//! Under Vulkan's memory model, an access that another invocation may depend on is *non-private*, and whatever releases
//! or acquires also makes writes available and visible. Without that model, such memory is `Coherent`.

use ferrocl_abi::vulkan::{Abilities, Driver};
use ferrocl_llvm::{AtomicOp, Opcode, Ordering, Value, pipeline};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};

use super::assembler::ids;
use super::{Emitter, Result};
use crate::gpu::calls;
use crate::vulkan::ISA;
use crate::vulkan::memory::access::{Access, Kind};
use crate::vulkan::memory::atomics::RELAXED;
use crate::vulkan::memory::{Space, ordering, pools};
use crate::vulkan::nvidia_faults::is_copied_whole;

const ALL_MEMORY: MemorySemantics = MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::WORKGROUP_MEMORY);

/// Whether an instruction orders the plain accesses to global memory around it.
pub fn orders_global_memory(at: Value) -> bool {
    if calls(at, ISA.any_barrier) {
        return ordering::orders_global_memory(at);
    }
    at.is(Opcode::LLVMFence) || at.is_atomic() && at.ordering() != RELAXED
}

impl Emitter<'_> {
    fn has_memory_model(&self) -> bool {
        self.profile.abilities.contains(Abilities::MEMORY_MODEL)
    }

    pub fn access(&mut self, access: &Access) -> Result<Option<Word>> {
        let (space, bits) = (pools::element_of(access.pointer), access.ty().bits());
        let register = self.ty(access.ty())?;
        let stored = if bits < 32 { self.out.int(bits) } else { register };
        let pointer = match space {
            Some(space) => self.element(access.pointer, space, stored, bits)?,
            None => self.reference(access, stored)?,
        };
        let resized = |emitter: &mut Self, value, ty| match bits < 32 {
            true => emitter.out.op(Op::UConvert, ty, &[value]),
            false => value,
        };
        match (access.atomic, access.kind) {
            (Some((ordering, scope)), _) => self.atomic(access, pointer, ordering, scope),
            (None, Kind::Store(value)) => {
                let value = self.value(value)?;
                let operands = [ids(&[pointer, resized(self, value, stored)]), self.memory_operands(access, space)];
                self.out.statement(Op::Store, operands.concat());
                Ok(None)
            }
            (None, _) => {
                let operands = [ids(&[pointer]), self.memory_operands(access, space)].concat();
                let value = self.out.instruction(Op::Load, stored, operands);
                Ok(Some(resized(self, value, register)))
            }
        }
    }

    /// A pointer to global memory. It leads through a block, since only the members of one can be decorated.
    fn reference(&mut self, access: &Access, ty: Word) -> Result<Word> {
        match access.ty().bits() {
            8 => self.out.require(Capability::StorageBuffer8BitAccess),
            16 => self.out.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let is_shared = self.shares_global_memory || access.is_volatile || access.atomic.is_some();
        let decoration = match access.is_invariant {
            true => Some(Decoration::NonWritable),
            false => (is_shared && !self.has_memory_model()).then_some(Decoration::Coherent),
        };
        let mut address = self.value(access.pointer)?;
        let loads_regardless = matches!(self.profile.driver, Driver::Lavapipe(23..));
        if loads_regardless && !access.writes() && pipeline::allows("diverge-loads") {
            address = self.as_divergent(address, 64);
        }
        let out = &mut self.out;
        let reference = *self.interface.references.entry((ty, decoration)).or_insert_with(|| {
            let block = out.block(&[(ty, 0)], decoration);
            out.pointer(StorageClass::PhysicalStorageBuffer, block)
        });
        let (pointer, first) = (out.pointer(StorageClass::PhysicalStorageBuffer, ty), out.word(0));
        let block = out.op(Op::ConvertUToPtr, reference, &[address]);
        Ok(out.op(Op::AccessChain, pointer, &[block, first]))
    }

    fn element(&mut self, call: Value, space: Space, ty: Word, bits: u32) -> Result<Word> {
        let (pool, index) = (call.operand(0), self.value(call)?);
        let class = if space == Space::Local { StorageClass::Workgroup } else { StorageClass::Function };
        let is_view = space == Space::Local && self.locals.is_explicit;
        let array = match self.interface.arrays.get(&(pool, ty)) {
            Some(&array) => array,
            None => self.array(pool, class, ty, bits, is_view),
        };
        self.interface.arrays.insert((pool, ty), array);
        let (pointer, first) = (self.out.pointer(class, ty), self.out.word(0));
        let path = if is_view { vec![array, first, index] } else { vec![array, index] };
        Ok(self.out.op(Op::AccessChain, pointer, &path))
    }

    fn array(&mut self, pool: Value, class: StorageClass, element: Word, bits: u32, is_view: bool) -> Word {
        use Capability::*;
        let narrow = match bits {
            8 => Some((Int8, WorkgroupMemoryExplicitLayout8BitAccessKHR)),
            16 => Some((Int16, WorkgroupMemoryExplicitLayout16BitAccessKHR)),
            _ => None,
        };
        let (out, size) = (&mut self.out, bits / 8);
        out.capabilities.extend(narrow.map(|(of_type, _)| of_type));
        let bytes = self.module.size_of(if pool.is_variable() { pool.content_type() } else { pool.allocated_type() });
        let mut length = out.word(bytes as u32 / size);
        if self.locals.extended == Some(pool) {
            length = self.interface.extended_length(out, length, size);
        }
        if !is_view {
            let ty = out.declare(Op::TypeArray, None, ids(&[element, length]));
            let needs_zeros = self.profile.driver == Driver::Nvidia
                && class == StorageClass::Function
                && is_copied_whole(pool)
                && pipeline::allows("zero-copied-arrays");
            let zeros = needs_zeros.then(|| out.declare(Op::ConstantNull, Some(ty), Vec::new()));
            return out.variable(class, ty, zeros);
        }
        out.require(WorkgroupMemoryExplicitLayoutKHR);
        out.capabilities.extend(narrow.map(|(_, of_view)| of_view));
        let ty = out.declare_new(Op::TypeArray, None, ids(&[element, length]));
        out.decorate(ty, Decoration::ArrayStride, Some(size.into()));
        let block = out.block(&[(ty, 0)], None);
        let variable = out.variable(class, block, None);
        out.decorate(variable, Decoration::Aliased, None);
        variable
    }

    fn memory_operands(&mut self, access: &Access, space: Option<Space>) -> Vec<Operand> {
        let (mut flags, mut operands) = (MemoryAccess::NONE, Vec::new());
        if space.is_none() {
            flags |= MemoryAccess::ALIGNED;
            operands.push((access.ty().bits() / 8).into());
        }
        let is_volatile = access.is_volatile && space != Some(Space::Private);
        let is_shared = space.map_or(self.shares_global_memory && !access.is_invariant, |it| it == Space::Local);
        flags.set(MemoryAccess::VOLATILE, is_volatile);
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, self.has_memory_model() && (is_shared || is_volatile));
        // Programs from other GPUs count on `volatile` to pass the caches.
        if is_volatile && self.has_memory_model() {
            flags |= match access.writes() {
                true => MemoryAccess::MAKE_POINTER_AVAILABLE,
                false => MemoryAccess::MAKE_POINTER_VISIBLE,
            };
            operands.push(self.scope(if space.is_none() { Scope::Device } else { Scope::Workgroup }));
        }
        if flags.is_empty() { Vec::new() } else { [vec![flags.into()], operands].concat() }
    }

    fn scope(&mut self, scope: Scope) -> Operand {
        Operand::IdScope(self.out.word(scope as u32))
    }

    /// Nothing is wider than the device, and a sub-group may be part of a subgroup.
    fn scope_of(&mut self, sync_scope: u32) -> Operand {
        let is_of_group = |name: &&str| self.module.context().sync_scope(name) == sync_scope;
        let is_of_group = ["workgroup", "subgroup", "singlethread"].iter().any(is_of_group);
        self.scope(if is_of_group { Scope::Workgroup } else { Scope::Device })
    }

    fn semantics(&mut self, [acquires, releases]: [bool; 2], memory: MemorySemantics) -> Operand {
        let mut bits = match (acquires, releases) {
            (false, false) => MemorySemantics::empty(),
            (true, false) => memory | MemorySemantics::ACQUIRE,
            (false, true) => memory | MemorySemantics::RELEASE,
            (true, true) => memory | MemorySemantics::ACQUIRE_RELEASE,
        };
        bits.set(MemorySemantics::MAKE_VISIBLE, acquires && self.has_memory_model());
        bits.set(MemorySemantics::MAKE_AVAILABLE, releases && self.has_memory_model());
        Operand::IdMemorySemantics(self.out.word(bits.bits()))
    }

    fn atomic(&mut self, access: &Access, pointer: Word, ordering: Ordering, scope: u32) -> Result<Option<Word>> {
        use AtomicOp::*;
        if access.ty().bits() == 64 {
            self.out.require(Capability::Int64Atomics);
        }
        let ([acquires, releases], ty) = (directions(ordering), self.ty(access.ty())?);
        let mut operands =
            vec![Operand::IdRef(pointer), self.scope_of(scope), self.semantics([acquires, releases], ALL_MEMORY)];
        let (op, values) = match access.kind {
            Kind::Load(_) => (Op::AtomicLoad, Vec::new()),
            Kind::Store(value) => (Op::AtomicStore, vec![value]),
            Kind::Swap([expected, new]) => {
                operands.push(self.semantics([acquires, false], ALL_MEMORY));
                (Op::AtomicCompareExchange, vec![new, expected])
            }
            Kind::Update(op, value) => {
                let op = match op {
                    LLVMAtomicRMWBinOpXchg => Op::AtomicExchange,
                    LLVMAtomicRMWBinOpAdd => Op::AtomicIAdd,
                    LLVMAtomicRMWBinOpSub => Op::AtomicISub,
                    LLVMAtomicRMWBinOpAnd => Op::AtomicAnd,
                    LLVMAtomicRMWBinOpOr => Op::AtomicOr,
                    LLVMAtomicRMWBinOpXor => Op::AtomicXor,
                    LLVMAtomicRMWBinOpMax => Op::AtomicSMax,
                    LLVMAtomicRMWBinOpMin => Op::AtomicSMin,
                    LLVMAtomicRMWBinOpUMax => Op::AtomicUMax,
                    LLVMAtomicRMWBinOpUMin => Op::AtomicUMin,
                    LLVMAtomicRMWBinOpFAdd => Op::AtomicFAddEXT,
                    _ => return Err(format!("it has the atomic operation {op:?}")),
                };
                (op, vec![value])
            }
        };
        if op == Op::AtomicFAddEXT {
            self.out.require(Capability::AtomicFloat32AddEXT);
        }
        for mut value in self.operands(values)? {
            if self.profile.driver.is_old_lavapipe()
                && access.ty().is_int()
                && pipeline::allows("launder-atomic-operands")
            {
                value = self.as_divergent(value, access.ty().bits());
            }
            operands.push(Operand::IdRef(value));
        }
        if op == Op::AtomicStore {
            self.out.statement(op, operands);
            return Ok(None);
        }
        Ok(Some(self.out.instruction(op, ty, operands)))
    }

    /// Adds a zero that lavapipe takes for another number in each lane. Its newer versions load from an address that
    /// all lanes share even in a branch that none takes, and its older ones crash on an atomic with the bits of a
    /// float.
    fn as_divergent(&mut self, value: Word, bits: u32) -> Word {
        self.out.require(Capability::GroupNonUniform);
        let (word, ty, one) = (self.out.int(32), self.out.int(bits), self.out.word(1));
        let lane = self.interface.built_in(&mut self.out, BuiltIn::SubgroupLocalInvocationId, word);
        let reversed = self.out.op(Op::BitReverse, word, &[lane]);
        let zero = self.out.op(Op::BitwiseAnd, word, &[reversed, one]);
        let zero = if bits == 32 { zero } else { self.out.op(Op::UConvert, ty, &[zero]) };
        self.out.op(Op::IAdd, ty, &[value, zero])
    }

    pub fn fence(&mut self, at: Value) {
        let operands = vec![self.scope_of(at.sync_scope()), self.semantics(directions(at.ordering()), ALL_MEMORY)];
        self.out.statement(Op::MemoryBarrier, operands);
    }

    pub fn barrier(&mut self, call: Value, scope: Scope) {
        let memory = if ordering::orders_global_memory(call) { ALL_MEMORY } else { MemorySemantics::WORKGROUP_MEMORY };
        let (semantics, group) = (self.semantics([true; 2], memory), self.scope(scope));
        // Lavapipe takes any barrier for one of the work-group. Its subgroups run in lockstep, and need only a fence.
        if scope == Scope::Subgroup && self.profile.driver.is_lavapipe() && pipeline::allows("fence-sub-groups") {
            self.out.statement(Op::MemoryBarrier, vec![group, semantics]);
        } else {
            self.out.statement(Op::ControlBarrier, vec![group.clone(), group, semantics]);
        }
    }
}

/// Whether an order acquires, and whether it releases.
fn directions(ordering: Ordering) -> [bool; 2] {
    use Ordering::*;
    let is_both = matches!(ordering, LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent);
    [is_both || ordering == LLVMAtomicOrderingAcquire, is_both || ordering == LLVMAtomicOrderingRelease]
}
