//! Puts private variables into registers, and keeps what a report on an unset one needs.
//!
//! A variable that is only loaded and stored at constant offsets is split into one slot for each offset, as SROA would
//! do. But each slot starts with a marker as its value, and each read that may see the marker keeps its place in the
//! source. Both are `freeze` instructions, which `mem2reg` leaves alone. All other variables stay in memory.

use std::collections::{BTreeMap, HashMap, HashSet};

use ferrocl_abi::check::Variable;
use ferrocl_llvm::{Builder, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::access::is_written_back;
use super::origins::{distance, source_name};
use super::subscripts::Subscript;

#[derive(Default)]
pub struct Markers {
    /// The values that variables start with.
    pub starts: HashSet<Value>,
    pub reads: HashMap<Value, Variable>,
}

/// All that is done to one variable.
#[derive(Default)]
struct Uses {
    /// By offset: the type, and the loads and stores.
    slots: BTreeMap<u64, (Type, Vec<Value>)>,
    /// Each comes after the pointer that it uses.
    others: Vec<Value>,
}

pub fn promote(function: Value) -> Markers {
    let mut kept = Markers::default();
    // A variable whose address was in another can follow in the next round.
    loop {
        let mut markers = Markers::default();
        let mut has_changed = false;
        for variable in function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMAlloca)) {
            if let Some(uses) = Uses::of(variable) {
                uses.split(variable, &mut markers);
                has_changed = true;
            }
        }
        if !has_changed {
            return kept;
        }
        function.optimize("mem2reg");
        markers.prune();
        kept.starts.extend(markers.starts);
        kept.reads.extend(markers.reads);
    }
}

pub fn starts_life(instruction: Value) -> bool {
    intrinsic_name(instruction).as_deref() == Some("lifetime.start")
}

/// Clang reaches a vector of three as that, and as one of four.
fn padded(ty: Type) -> Type {
    if ty.is_vector() && ty.length() == 3 { ty.element().vector(4) } else { ty }
}

impl Uses {
    fn of(variable: Value) -> Option<Self> {
        let module = variable.block().function().module();
        let (mut uses, mut pending) = (Self::default(), vec![(variable, 0_u64)]);
        while let Some((pointer, offset)) = pending.pop() {
            for user in pointer.users() {
                let datum = match user.opcode()? {
                    Opcode::LLVMLoad => user,
                    Opcode::LLVMStore if user.operand(0) != pointer => user.operand(0),
                    _ => {
                        if !intrinsic_name(user).is_some_and(|name| name.starts_with("lifetime.")) {
                            pending.push((user, offset.checked_add(constant_move(user)?)?));
                        }
                        uses.others.push(user);
                        continue;
                    }
                };
                let (ty, accesses) = uses.slots.entry(offset).or_insert((padded(datum.ty()), Vec::new()));
                let is_aligned = offset.is_multiple_of(user.alignment().into());
                if *ty != padded(datum.ty()) || !is_aligned || user.is_volatile() || user.is_atomic() {
                    return None;
                }
                accesses.push(user);
            }
        }
        let mut end = 0;
        for (&offset, &(ty, _)) in &uses.slots {
            if offset < end {
                return None;
            }
            end = offset.checked_add(module.stored_size_of(ty))?;
        }
        (end <= module.size_of(variable.allocated_type())).then_some(uses)
    }

    fn split(self, variable: Value, markers: &mut Markers) {
        let function = variable.block().function();
        let (name, size) = (source_name(&variable.name(), 0), function.module().size_of(variable.allocated_type()));
        let births: Vec<_> = self.others.iter().copied().filter(|&at| starts_life(at)).chain([variable]).collect();
        for (offset, (ty, accesses)) in self.slots {
            let slot = Builder::before(function.entry().after_phis()).alloca(ty);
            for &birth in &births {
                let builder = Builder::before(birth);
                let start = builder.freeze(ty.zero());
                builder.store(start, slot);
                markers.starts.insert(start);
            }
            let reads: HashSet<_> =
                accesses.iter().copied().filter(|&at| at.is(Opcode::LLVMLoad) && !is_written_back(at)).collect();
            for access in accesses {
                let builder = Builder::before(access);
                if access.is(Opcode::LLVMStore) {
                    builder.store(resized(&builder, access.operand(0), ty), slot);
                    access.erase();
                    continue;
                }
                let mut value = builder.load(ty, slot);
                if reads.contains(&access) {
                    value = builder.freeze(value);
                    let length = function.module().stored_size_of(ty);
                    markers.reads.insert(value, Variable { name: name.clone(), size, offset, length });
                }
                access.replace_and_erase(resized(&builder, value, access.ty()));
            }
        }
        for other in self.others.into_iter().rev().chain([variable]) {
            other.erase();
        }
    }
}

/// How far an instruction moves a pointer, if that is constant and no fault.
fn constant_move(step: Value) -> Option<u64> {
    match step.opcode()? {
        Opcode::LLVMAddrSpaceCast => Some(0),
        Opcode::LLVMGetElementPtr if Subscript::doubtful_in(step).is_empty() => distance(step),
        _ => None,
    }
}

/// Between a vector of three and one of four.
fn resized(builder: &Builder, value: Value, ty: Type) -> Value {
    if value.ty() == ty { value } else { builder.permute(value, [0, 1, 2, -1].into_iter().take(ty.length() as usize)) }
}

impl Markers {
    /// Removes the markers of reads that always follow a write, and those of values that nothing reads.
    fn prune(&mut self) {
        use Opcode::*;
        let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(self.starts.iter().copied()));
        while let Some(value) = pending.pop() {
            for user in value.users() {
                let passes_on = matches!(user.opcode(), Some(LLVMPHI | LLVMInsertElement | LLVMShuffleVector));
                if reached.insert(user) && passes_on {
                    pending.push(user);
                }
            }
        }
        for (read, _) in self.reads.extract_if(|read, _| !reached.contains(read)) {
            read.replace_and_erase(read.operand(0));
        }
        for start in self.starts.extract_if(|start| !start.is_used()) {
            start.erase();
        }
    }
}
