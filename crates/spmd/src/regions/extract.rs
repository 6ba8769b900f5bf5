//! Copies one region into a function of its own, which restores its state first and saves it last.

use ferrocl_llvm::{Block, Builder, Linkage, Opcode, Place, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Crossing, Home, stored_type};
use super::stops::Kind;
use super::{Region, Whole};
use crate::analysis::shape::mark_likely_step;
use crate::edit::variable;
use crate::primitive;

struct Copier<'a> {
    whole: &'a Whole<'a>,
    builder: Builder,
    /// The address of the group's state.
    state: Value,
    /// Of values and blocks.
    copies: FxHashMap<Value, Value>,
    /// Hold the values that come from before the stop, and may be defined again after it.
    variables: FxHashMap<Value, Value>,
    saves: Vec<(Value, u64)>,
}

pub(super) fn region(whole: &Whole, number: usize) -> Region {
    let (original, state) = (whole.body.function, whole.state);
    let (context, module) = (original.context(), original.module());
    let stop = number.checked_sub(1).map(|index| &whole.stops[index]);
    let nothing = Crossing::default();
    let crossing = number.checked_sub(1).map_or(&nothing, |index| &state.crossings[index]);
    let field = |value| if let Home::Group(field) = state.homes[value] { Some(field) } else { None };
    let inputs: Vec<_> = crossing.kept.iter().filter_map(field).collect();

    let mut types: Vec<_> = original.parameters().iter().map(|parameter| parameter.ty()).collect();
    let own = types.len();
    types.push(context.pointer(0));
    types.extend(inputs.iter().map(|&field| state.fields[field]));
    let function = module.add_function("region", context.void().function(&types));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_attribute(Place::Parameter(own as u32), "noalias", 0);
    let parameters = function.parameters();
    let mut copier = Copier {
        whole,
        builder: context.builder(),
        state: parameters[own],
        copies: original.parameters().into_iter().zip(parameters.iter().copied()).collect(),
        variables: FxHashMap::default(),
        saves: Vec::new(),
    };
    copier.builder.move_to_end(context.append_block(function, ""));
    if let Some(stop) = stop {
        copier.admit(number, stop.kind);
    }
    copier.restore(crossing, &parameters[own + 1..]);
    let successors = copier.copy_from(stop.map_or(original.entry(), |stop| stop.block.successors()[0]));
    function.optimize("mem2reg,instsimplify");
    copier.drop_needless_saves();

    let own_values = crossing.kept.iter().filter(|value| field(value).is_none());
    let item_bytes = own_values.map(|value| module.size_of(stored_type(value.ty()))).sum();
    Region { function, stop: stop.map(|stop| (stop.kind, stop.line)), successors, inputs, item_bytes }
}

/// Marks a load of state with its row, which outlasts the optimizer where a handle would not.
const RESTORED: &str = "ferrocl.restored";

impl Copier<'_> {
    fn row_address(&self, row: u64, ty: ferrocl_llvm::Type) -> Value {
        let arena = self.whole.arena.seen_as(self.copies[&self.whole.arena.pointer]);
        arena.address(&self.builder, arena.offset_type().constant(row as i64), self.builder.module().size_of(ty))
    }

    fn set_field(&self, field: usize, value: Value) {
        let context = self.builder.context();
        let ty = context.structure(&self.whole.state.fields, false);
        self.builder.store(value, self.builder.gep(ty, self.state, &[context.i32(0), context.i32(field as i64)]));
    }

    /// Turns away the work-items that do not wait for this region.
    fn admit(&self, number: usize, kind: Kind) {
        let Some(row) = self.whole.state.waits_for else { return };
        let (builder, ty) = (&self.builder, self.builder.context().int(32));
        let waits_for = builder.load(ty, self.row_address(row, ty));
        mark_likely_step(waits_for, 0);
        let return_unless = |condition, before_returning: &dyn Fn()| {
            let [admitted, refused] = ["admitted", "refused"].map(|name| builder.new_block(name));
            builder.branch(condition, admitted, refused);
            builder.move_to_end(refused);
            before_returning();
            builder.ret(None);
            builder.move_to_end(admitted);
        };
        let is_behind = builder.below(builder.sub(waits_for, ty.constant(1)), ty.constant(number as i64 - 1));
        let stragglers = (kind == Kind::Join).then(|| primitive::ballot(builder, is_behind));
        return_unless(builder.equal(waits_for, ty.constant(number as i64)), &|| {});
        if let Some(stragglers) = stragglers {
            return_unless(builder.equal(stragglers, ty.zero()), &|| {
                self.set_field(number, builder.context().bool(true))
            });
        }
    }

    fn restore(&mut self, crossing: &Crossing, shared: &[Value]) {
        let mut shared = shared.iter().copied();
        for &value in &crossing.kept {
            let restored = match self.whole.state.homes[&value] {
                Home::Group(_) => shared.next().expect("there is a parameter for each shared value"),
                Home::Item(row) => {
                    let ty = stored_type(value.ty());
                    let load = self.builder.load(ty, self.row_address(row, ty));
                    load.set_metadata(RESTORED, Some(ty.context().metadata_node(&[ty.context().i64(row as i64)])));
                    self.whole
                        .steps
                        .step(value)
                        .by()
                        .filter(|_| ty.is_int())
                        .into_iter()
                        .for_each(|by| mark_likely_step(load, by));
                    if ty == value.ty() { load } else { self.builder.resize(load, value.ty(), false) }
                }
            };
            self.copies.insert(value, restored);
        }
        for &value in &crossing.recomputed {
            let copy = self.copy(value);
            self.copies.insert(value, copy);
        }
    }

    fn current(&self, value: Value) -> Value {
        match self.variables.get(&value) {
            Some(&variable) => self.builder.load(value.ty(), variable),
            None => self.copies.get(&value).copied().unwrap_or(value),
        }
    }

    fn copy(&self, instruction: Value) -> Value {
        let copy = instruction.duplicate();
        (0..).zip(instruction.operands()).for_each(|(index, operand)| copy.set_operand(index, self.current(operand)));
        self.builder.locate_at(instruction);
        self.builder.insert(copy)
    }

    fn block(&self, original: Block) -> Block {
        self.copies[&original.as_value()].as_block()
    }

    /// Returns the numbers of the stops that are reached.
    fn copy_from(&mut self, start: Block) -> Vec<usize> {
        let stop_at = &self.whole.numbers;
        let (mut reached, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(block) = pending.pop() {
            if reached.insert(block) && !stop_at.contains_key(&block) {
                pending.extend(block.successors());
            }
        }
        let mut blocks: Vec<_> = reached.iter().copied().collect();
        blocks.sort_by_key(|block| self.whole.body.cfg.index[block]);
        for value in blocks.iter().flat_map(|block| block.instructions()) {
            if let Some(&restored) = self.copies.get(&value) {
                let variable = variable(&self.builder, value.ty());
                self.builder.store(restored, variable);
                self.variables.insert(value, variable);
            }
        }
        self.copies.extend(blocks.iter().map(|block| (block.as_value(), self.builder.new_block("").as_value())));
        self.builder.jump(self.block(start));

        let mut phis = Vec::new();
        for &block in &blocks {
            self.builder.move_to_end(self.block(block));
            match stop_at.get(&block) {
                Some(&number) => self.leave(number),
                None => phis.extend(self.copy_block(block)),
            }
        }
        for (phi, copy) in phis {
            for (value, from) in phi.incoming().into_iter().filter(|(_, from)| reached.contains(from)) {
                self.builder.move_before(self.block(from).terminator());
                copy.add_incoming(self.current(value), self.block(from));
            }
        }
        blocks.iter().filter_map(|block| stop_at.get(block).copied()).collect()
    }

    /// Returns the phis, with their copies that have no inputs yet.
    fn copy_block(&mut self, block: Block) -> Vec<(Value, Value)> {
        let phis: Vec<_> = block.phis().into_iter().map(|phi| (phi, self.builder.phi(phi.ty(), &[]))).collect();
        phis.iter().for_each(|&(phi, copy)| self.define(phi, copy));
        for instruction in block.instructions().into_iter().skip(phis.len()) {
            if matches!(instruction.opcode(), Some(Opcode::LLVMRet | Opcode::LLVMUnreachable)) {
                self.leave(0);
            } else {
                self.define(instruction, self.copy(instruction));
            }
        }
        phis
    }

    fn define(&mut self, value: Value, copy: Value) {
        match self.variables.get(&value) {
            Some(&variable) => drop(self.builder.store(copy, variable)),
            None => drop(self.copies.insert(value, copy)),
        }
    }

    /// Ends the region at a stop, or with zero for good.
    fn leave(&mut self, next: usize) {
        let (state, context) = (self.whole.state, self.builder.context());
        for &value in next.checked_sub(1).iter().flat_map(|&stop| &state.crossings[stop].kept) {
            let (current, ty) = (self.current(value), stored_type(value.ty()));
            match state.homes[&value] {
                Home::Group(field) => self.set_field(field, current),
                Home::Item(row) => {
                    let padded = if ty == value.ty() { current } else { self.builder.resize(current, ty, false) };
                    self.saves.push((self.builder.store(padded, self.row_address(row, ty)), row));
                }
            }
        }
        match state.waits_for {
            Some(row) => {
                self.builder.store(context.i32(next as i64), self.row_address(row, context.int(32)));
                self.set_field(next, context.bool(true));
            }
            None if next > 0 => self.set_field(0, context.i32(next as i64)),
            None => {}
        }
        self.builder.ret(None);
    }

    fn drop_needless_saves(&self) {
        for &(save, row) in &self.saves {
            let origin =
                Some(save.operand(0)).filter(|value| value.is_instruction()).and_then(|value| value.metadata(RESTORED));
            if origin.is_some_and(|origin| origin.operand(0).as_unsigned() == Some(row)) {
                save.erase();
            }
        }
    }
}
