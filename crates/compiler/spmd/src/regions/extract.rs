//! The last step of barrier fission: copies one region into a function of its own, which restores its state first and
//! saves it last. Each region can then be optimized, planned and widened as if the kernel had no barriers.

use ferrocl_llvm::{Block, Builder, Linkage, Opcode, Place, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Crossing, Home, stored_type};
use super::stops::Kind;
use super::{Region, Whole};
use crate::analysis::shape::mark_likely_stride;
use crate::edit::variable;
use crate::primitive;

struct Copier<'a> {
    whole: &'a Whole<'a>,
    builder: Builder,
    /// The address of the group's state.
    state: Value,
    /// The copy of each value and block.
    copies: FxHashMap<Value, Value>,
    /// Hold the values that come from before the stop, and may be defined again after it.
    variables: FxHashMap<Value, Value>,
    /// Where the region [resumes in memory](super::State::resumes_in_memory): the values that stay in their rows, and
    /// those that are computed again for each use.
    rows: FxHashMap<Value, u64>,
    rematerialized: FxHashSet<Value>,
    saves: Vec<(Value, u64)>,
}

pub(super) fn region(whole: &Whole, number: usize) -> Region {
    let (original, state) = (whole.body.function, whole.state);
    let (context, module) = (original.context(), original.module());
    let entries: Vec<_> = (1..=whole.stops.len()).filter(|&stop| whole.region_after(stop) == number).collect();
    let stop = entries.first().map(|&first| &whole.stops[first - 1]);
    let nothing = Crossing::default();
    // Where there are several entries, the group keeps no values.
    let crossing = entries.first().map_or(&nothing, |&first| &state.crossings[first - 1]);
    let field = |value| if let Home::Group(field) = state.homes[value] { Some(field) } else { None };
    let inputs: Vec<_> = crossing.kept.iter().filter_map(field).collect();

    let mut types: Vec<_> = original.parameters().iter().map(|parameter| parameter.ty()).collect();
    let own = types.len();
    types.push(context.pointer(0));
    types.extend(inputs.iter().map(|&field| state.fields[field]));
    let function = original.add_derived_function("region", context.void().function(&types));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_attribute(Place::Parameter(own as u32), "noalias", 0);
    let parameters = function.parameters();
    let mut copier = Copier {
        whole,
        builder: context.builder(),
        state: parameters[own],
        copies: original.parameters().into_iter().zip(parameters.iter().copied()).collect(),
        variables: FxHashMap::default(),
        rows: FxHashMap::default(),
        rematerialized: FxHashSet::default(),
        saves: Vec::new(),
    };
    copier.builder.move_to_end(context.append_block(function, ""));
    let successors = copier.copy_from(&entries, &parameters[own + 1..]);
    function.optimize("mem2reg,instsimplify");
    copier.drop_needless_saves();

    let own_values = crossing.kept.iter().filter(|value| field(value).is_none());
    let item_bytes = own_values.map(|value| module.size_of(stored_type(value.ty()))).sum();
    Region {
        function,
        stop: stop.map(|stop| (stop.kind, stop.line)),
        entries: entries.len().max(1),
        successors,
        inputs,
        item_bytes,
    }
}

/// Marks a load of state with its row, which outlasts the optimizer where a handle would not.
pub const RESTORED: &str = "ferrocl.restored";
/// The same for a store.
pub const SAVED: &str = "ferrocl.saved";

impl Copier<'_> {
    fn row_address(&self, row: u64, ty: ferrocl_llvm::Type) -> Value {
        let arena = self.whole.arena.seen_as(self.copies[&self.whole.arena.pointer]);
        arena.address(&self.builder, arena.offset_type().constant(row as i64), self.builder.module().size_of(ty))
    }

    fn store_in_row(&self, value: Value, row: u64) -> Value {
        let ty = stored_type(value.ty());
        let padded = if ty == value.ty() { value } else { self.builder.resize(value, ty, false) };
        let store = self.builder.store(padded, self.row_address(row, ty));
        store.set_metadata(SAVED, Some(ty.context().metadata_node(&[ty.context().i64(row as i64)])));
        store
    }

    /// Gives the value of `original` that a row holds.
    fn load_from_row(&self, original: Value, row: u64) -> Value {
        let ty = stored_type(original.ty());
        let load = self.builder.load(ty, self.row_address(row, ty));
        load.set_metadata(RESTORED, Some(ty.context().metadata_node(&[ty.context().i64(row as i64)])));
        if let Some(stride) = self.whole.in_gang.stride(original).amount().filter(|_| ty.is_int()) {
            mark_likely_stride(load, stride);
        }
        if ty == original.ty() { load } else { self.builder.resize(load, original.ty(), false) }
    }

    fn set_field(&self, field: usize, value: Value) {
        let context = self.builder.context();
        let ty = context.structure(&self.whole.state.fields, false);
        self.builder.store(value, self.builder.gep(ty, self.state, &[context.i32(0), context.i32(field as i64)]));
    }

    /// Turns away the work-items that wait at none of the region's stops, and gives the stop of the others.
    fn admit(&self, entries: &[usize]) -> Option<Value> {
        let (row, &number) = (self.whole.state.waits_for?, entries.first()?);
        let kind = self.whole.stops[number - 1].kind;
        let (builder, ty) = (&self.builder, self.builder.context().int(32));
        let waits_for = builder.load(ty, self.row_address(row, ty));
        mark_likely_stride(waits_for, 0);
        let return_unless = |condition, before_returning: &dyn Fn()| {
            let [admitted, refused] = ["admitted", "refused"].map(|name| builder.new_block(name));
            builder.branch(condition, admitted, refused);
            builder.move_to_end(refused);
            before_returning();
            builder.ret(None);
            builder.move_to_end(admitted);
        };
        let is_behind = builder.below(builder.sub(waits_for, ty.constant(1)), ty.constant(number as i64 - 1));
        let stragglers = if kind == Kind::Join { Some(primitive::ballot(builder, is_behind)) } else { None };
        let is_own = match entries.len() as i64 {
            1 => builder.equal(waits_for, ty.constant(number as i64)),
            count => builder.below(builder.sub(waits_for, ty.constant(number as i64)), ty.constant(count)),
        };
        return_unless(is_own, &|| {});
        if let Some(stragglers) = stragglers {
            return_unless(builder.equal(stragglers, stragglers.ty().zero()), &|| {
                self.set_field(self.whole.region_after(number), builder.context().bool(true))
            });
        }
        Some(waits_for)
    }

    fn restore(&mut self, crossing: &Crossing, shared: &[Value]) {
        let mut shared = shared.iter().copied();
        for &value in &crossing.kept {
            let restored = match self.whole.state.homes[&value] {
                Home::Group(_) => shared.next().expect("there is a parameter for each shared value"),
                Home::Item(row) => self.load_from_row(value, row),
            };
            self.define(value, restored);
        }
        for &value in &crossing.recomputed {
            self.define(value, self.copy(value));
        }
    }

    fn current(&self, value: Value) -> Value {
        if let Some(&row) = self.rows.get(&value) {
            return self.load_from_row(value, row);
        }
        if self.rematerialized.contains(&value) {
            return self.copy(value);
        }
        match self.variables.get(&value) {
            Some(&variable) => self.builder.load(value.ty(), variable),
            None => self.copies.get(&value).copied().unwrap_or(value),
        }
    }

    fn copy(&self, instruction: Value) -> Value {
        let copy = instruction.duplicate();
        for (index, operand) in (0..).zip(instruction.operands()) {
            copy.set_operand(index, self.current(operand));
        }
        self.builder.locate_at(instruction);
        self.builder.insert(copy)
    }

    fn block(&self, original: Block) -> Block {
        self.copies[&original.as_value()].as_block()
    }

    /// Restores the values of the stop at which a work-item waits, and goes on after it.
    fn enter(&mut self, entries: &[usize], waits_for: Option<Value>, shared: &[Value]) {
        let Some((&last, others)) = entries.split_last() else {
            self.builder.jump(self.block(self.whole.body.function.entry()));
            return;
        };
        for &number in others {
            let waits_for = waits_for.expect("work-items that yield are tracked");
            let [own, other] = ["resume", ""].map(|name| self.builder.new_block(name));
            self.builder.branch(self.builder.equal(waits_for, waits_for.ty().constant(number as i64)), own, other);
            self.builder.move_to_end(own);
            self.resume(number, shared);
            self.builder.move_to_end(other);
        }
        self.resume(last, shared);
    }

    fn resume(&mut self, number: usize, shared: &[Value]) {
        if !self.is_in_memory(number) {
            self.restore(&self.whole.state.crossings[number - 1], shared);
        }
        self.builder.jump(self.block(self.whole.stops[number - 1].block.successors()[0]));
    }

    fn is_in_memory(&self, stop: usize) -> bool {
        self.whole.state.resumes_in_memory && stop <= self.whole.yields
    }

    /// Decides where the values that come from before the stops are held.
    fn place_values(&mut self, entries: &[usize], reached: &FxHashSet<Block>) {
        for &number in entries {
            let Crossing { kept, recomputed } = &self.whole.state.crossings[number - 1];
            if self.is_in_memory(number) {
                let row = |value| if let Home::Item(row) = self.whole.state.homes[value] { Some(row) } else { None };
                self.rows.extend(kept.iter().filter_map(|value| Some((*value, row(value)?))));
                self.rematerialized.extend(recomputed);
                continue;
            }
            for &value in kept.iter().chain(recomputed) {
                if entries.len() > 1 || reached.contains(&value.block()) {
                    self.variables.entry(value).or_insert_with(|| variable(&self.builder, value.ty()));
                }
            }
        }
    }

    /// Copies all that follows some stops, or with none the entry. Returns the regions that may come next.
    fn copy_from(&mut self, entries: &[usize], shared: &[Value]) -> Vec<usize> {
        let (whole, stop_at) = (self.whole, &self.whole.numbers);
        let waits_for = self.admit(entries);
        let mut pending: Vec<_> = entries.iter().map(|number| whole.stops[number - 1].block.successors()[0]).collect();
        if entries.is_empty() {
            pending.push(whole.body.function.entry());
        }
        let mut reached = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if reached.insert(block) && !stop_at.contains_key(&block) {
                pending.extend(block.successors());
            }
        }
        let mut blocks: Vec<_> = reached.iter().copied().collect();
        blocks.sort_by_key(|block| self.whole.body.cfg.index[block]);
        self.place_values(entries, &reached);
        self.copies.extend(blocks.iter().map(|block| (block.as_value(), self.builder.new_block("").as_value())));
        self.enter(entries, waits_for, shared);

        let mut phis = Vec::new();
        for &block in &blocks {
            self.builder.move_to_end(self.block(block));
            match stop_at.get(&block) {
                Some(&number) => {
                    // A debugger can then stop at a barrier.
                    self.builder.locate_at(block.after_phis());
                    self.leave(number);
                }
                None => phis.extend(self.copy_block(block)),
            }
        }
        for (phi, copy) in phis {
            for (value, from) in phi.incoming().into_iter().filter(|(_, from)| reached.contains(from)) {
                self.builder.move_before(self.block(from).terminator());
                copy.add_incoming(self.current(value), self.block(from));
            }
        }
        blocks.iter().filter_map(|block| stop_at.get(block)).map(|&stop| whole.region_after(stop)).collect()
    }

    /// Returns the phis, with their copies that have no inputs yet.
    fn copy_block(&mut self, block: Block) -> Vec<(Value, Value)> {
        let phis: Vec<_> = block.phis().into_iter().map(|phi| (phi, self.builder.phi(phi.ty(), &[]))).collect();
        for &(phi, copy) in &phis {
            self.define(phi, copy);
        }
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
        if let Some(&row) = self.rows.get(&value) {
            self.store_in_row(copy, row);
            return;
        }
        match self.variables.get(&value) {
            Some(&variable) => {
                self.builder.store(copy, variable);
            }
            None => {
                self.copies.insert(value, copy);
            }
        }
    }

    /// Ends the region at a stop, or with zero for good.
    fn leave(&mut self, next: usize) {
        let (state, context) = (self.whole.state, self.builder.context());
        let mut kept = if next == 0 { Vec::new() } else { state.crossings[next - 1].kept.clone() };
        // The work-item's own values come first, so that scheduling finds no other store before them.
        kept.sort_by_key(|value| matches!(state.homes[value], Home::Group(_)));
        for value in kept {
            match state.homes[&value] {
                Home::Group(field) => self.set_field(field, self.current(value)),
                Home::Item(_) if self.rows.contains_key(&value) => {}
                Home::Item(row) => self.saves.push((self.store_in_row(self.current(value), row), row)),
            }
        }
        match state.waits_for {
            Some(row) => {
                self.builder.store(context.i32(next as i64), self.row_address(row, context.int(32)));
                self.set_field(self.whole.region_after(next), context.bool(true));
            }
            None if next > 0 => self.set_field(0, context.i32(next as i64)),
            None => {}
        }
        self.builder.ret(None);
    }

    /// A value that was restored from a row, and is saved to the same row unchanged, is there already.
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
