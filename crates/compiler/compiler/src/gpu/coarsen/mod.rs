//! Thread coarsening: makes each thread do the work of several work-items, one instruction of each in turn.
//!
//! A thread then has more loads in flight, the copies share what they compute or load alike, and one barrier serves
//! several work-groups. The entry is first compiled with a call that stands for the number of the copy. Whatever
//! depends on that call is repeated. At a branch that the copies take differently, each runs alone until their paths meet.

mod plan;

use std::collections::HashMap;

use ferrocl_abi::launch::Grid;
use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Block, Builder, Linkage, Machine, Module, Opcode, Place, Value};
use ferrocl_spmd::applied;

use self::plan::{Fork, Plan};
use super::entry::Entry;
use crate::native;
use crate::portable::LOCAL;

const COPY: &str = "__launch_copy";
/// A rare detour of more instructions is a loop over the copies.
const LONGEST_REPEATED: usize = 16;

fn ask_for_copy(builder: &Builder) -> Value {
    let function = builder.module().declare(COPY, builder.context().int(32).function(&[]));
    for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
    builder.call(function, &[])
}

/// An error says why the kernel cannot be coarsened.
pub fn run(entry: &Entry<'_>, machine: &Machine) -> Result<(), String> {
    let module = entry.unit.module;
    applied::record(module, Optimization::ThreadCoarsening);
    separate_local_memory(module, entry);
    machine.optimize(module, "thinlto-pre-link<O3>");
    interleave(module, entry)
}

/// Gives each copy the local memory of a work-group of its own.
fn separate_local_memory(module: Module, entry: &Entry<'_>) {
    let context = module.context();
    let mut variables = module.variables();
    variables.retain(|variable| variable.ty().address_space() == LOCAL);
    native::expand_constant_users(&variables);
    let builder = Builder::before(entry.function.entry().after_phis());
    let copy = ask_for_copy(&builder);
    for variable in variables {
        let users = variable.users();
        let (all, stride) = if variable.is_declaration() {
            let place = builder.offset_by(entry.grid(), std::mem::offset_of!(Grid, local_bytes) as i64);
            let bytes = builder.load(context.int(32), place);
            (variable, builder.and(bytes, context.i32(i64::from(i32::MAX) & -i64::from(variable.alignment()))))
        } else {
            let alignment = variable.alignment().max(16);
            let bytes = module.size_of(variable.content_type()).next_multiple_of(alignment.into());
            let ty = context.int(8).array(bytes * u64::from(entry.coarsening_factor));
            let all = module.add_variable("copies", ty, LOCAL).aligned(alignment);
            all.set_initializer(ty.undef());
            all.set_linkage(Linkage::LLVMInternalLinkage);
            (all, context.i32(bytes as i64))
        };
        let own = builder.offset(all, builder.mul(copy, stride));
        users.into_iter().filter(|user| user.is_instruction()).for_each(|user| user.replace_operand(variable, own));
    }
}

fn interleave(module: Module, entry: &Entry<'_>) -> Result<(), String> {
    let refusal = |cause| format!("`{}` cannot be coarsened: {cause}", entry.unit.kernel.name);
    plan::check(entry).map_err(refusal)?;
    entry.function.optimize("mergereturn,lower-switch,loop-simplify");
    isolate_branches(entry.function);
    let seed = ask_for_copy(&Builder::before(entry.function.entry().after_phis()));
    module.calls(COPY).into_iter().filter(|&call| call != seed).for_each(|call| call.replace_and_erase(seed));
    let plan = Plan::new(entry, seed).map_err(refusal)?;

    let copies = Copies::repeat(&plan, entry.coarsening_factor as usize);
    let detours: Vec<_> = plan.forks.iter().map(|fork| copies.detour(&plan, fork)).collect();
    for (fork, detour) in plan.forks.iter().zip(detours) {
        copies.guard(fork, detour);
    }
    for (number, call) in (0..).zip(&copies.of[&seed]) {
        call.replace_and_erase(call.ty().constant(number));
    }
    Ok(())
}

/// Leaves each conditional branch alone in its block, so that a test can be put before it.
fn isolate_branches(function: Value) {
    let builder = function.context().builder();
    for block in function.blocks().into_iter().filter(|block| block.successors().len() > 1) {
        let start = function.context().append_block(function, "");
        start.move_after(block);
        block.move_after(start);
        for earlier in block.predecessors() {
            earlier.terminator().replace_operand(block.as_value(), start.as_value());
        }
        builder.move_to_end(start);
        for at in block.instructions().into_iter().filter(|&at| at != block.terminator()) {
            builder.insert(at.detach());
        }
        builder.jump(block);
    }
}

/// The first copy of a value is the original.
struct Copies {
    count: usize,
    of: HashMap<Value, Vec<Value>>,
}

fn empty_copy(builder: &Builder, at: Value) -> Value {
    if at.is(Opcode::LLVMPHI) { builder.phi(at.ty(), &[]) } else { builder.insert(at.duplicate()) }
}

fn fill_copy(copy: Value, at: Value, value: impl Fn(Value) -> Value, edge: impl Fn(Block) -> Option<Block>) {
    if at.is(Opcode::LLVMPHI) {
        for (incoming, from) in at.incoming() {
            edge(from).into_iter().for_each(|from| copy.add_incoming(value(incoming), from));
        }
    } else {
        (0..).zip(at.operands()).for_each(|(index, operand)| copy.set_operand(index, value(operand)));
    }
}

impl Copies {
    fn repeat(plan: &Plan, count: usize) -> Self {
        let repeat = |&at: &Value| {
            let builder = Builder::before(at.next().expect("terminators are not repeated"));
            (at, [at].into_iter().chain((1..count).map(|_| empty_copy(&builder, at))).collect())
        };
        let copies = Self { count, of: plan.varying.iter().map(repeat).collect() };
        for &at in &plan.varying {
            for number in 1..count {
                fill_copy(copies.get(at, number), at, |value| copies.get(value, number), Some);
            }
        }
        copies
    }

    fn get(&self, value: Value, number: usize) -> Value {
        self.of.get(&value).map_or(value, |all| all[number])
    }

    /// Makes the path on which the copies go from the fork to its join one after another, and gives its start.
    fn detour(&self, plan: &Plan, fork: &Fork) -> Block {
        let builder = Builder::before(fork.block.terminator());
        let start = builder.new_block("alone");
        builder.move_to_end(start);
        let results: Vec<_> = if plan.size_of(fork) > LONGEST_REPEATED && fork.mostly_agrees {
            self.run_in_loop(&builder, plan, fork)
        } else {
            let run = |number| {
                let results = run_alone(&builder, plan, fork, |value| self.get(value, number));
                results.into_iter().map(move |(phi, result)| (self.get(phi, number), result))
            };
            (0..self.count).flat_map(run).collect()
        };
        for (phi, result) in results {
            phi.add_incoming(result, builder.block());
        }
        builder.jump(fork.join);
        start
    }

    /// Gives the phis of all copies at the join, with their values on the detour.
    fn run_in_loop(&self, builder: &Builder, plan: &Plan, fork: &Fork) -> Vec<(Value, Value)> {
        let (context, before) = (builder.context(), builder.block());
        let [header, body, exit] = [(); 3].map(|()| builder.new_block(""));
        builder.jump(header);
        builder.move_to_end(header);
        let number = builder.phi(context.int(32), &[(context.i32(0), before)]);
        let turns: Vec<_> = (0..self.count).map(|turn| builder.equal(number, context.i32(turn as i64))).collect();
        let chooser = Builder::before(builder.jump(body));
        let own = |value| match self.of.get(&value) {
            Some(all) => {
                turns.iter().zip(all).skip(1).fold(value, |own, (&turn, &copy)| chooser.select(turn, copy, own))
            }
            None => value,
        };
        builder.move_to_end(body);
        let mut results = Vec::new();
        for (phi, result) in run_alone(builder, plan, fork, own) {
            for (&turn, &copy) in turns.iter().zip(&self.of[&phi]) {
                let earlier = Builder::before(number).phi(phi.ty(), &[(phi.ty().poison(), before)]);
                let kept = builder.select(turn, result, earlier);
                earlier.add_incoming(kept, builder.block());
                results.push((copy, kept));
            }
        }
        number.add_incoming(builder.add(number, context.i32(1)), builder.block());
        builder.branch(turns[self.count - 1], exit, header);
        builder.move_to_end(exit);
        results
    }

    fn guard(&self, fork: &Fork, detour: Block) {
        let jump = fork.block.predecessors()[0].terminator();
        let (builder, condition) = (Builder::before(jump), fork.block.terminator().operand(0));
        let same = |all, number| builder.and(all, builder.equal(condition, self.get(condition, number)));
        let agree = (1..self.count).fold(builder.context().bool(fork.mostly_agrees), same);
        builder.branch(agree, fork.block, detour);
        jump.erase();
    }
}

/// Makes one copy's way from the fork to its join, and gives the phis there with their values. `own` gives its form of
/// a value from before the fork.
fn run_alone(builder: &Builder, plan: &Plan, fork: &Fork, own: impl Fn(Value) -> Value) -> Vec<(Value, Value)> {
    let region = || [fork.block].into_iter().chain(fork.region.iter().copied());
    let blocks: HashMap<_, _> = region().map(|block| (block, builder.new_block(""))).collect();
    let end = builder.new_block("");
    builder.jump(blocks[&fork.block]);
    let mut made = Vec::new();
    for block in region() {
        builder.move_to_end(blocks[&block]);
        made.extend(plan.originals[&block].iter().map(|&at| (at, empty_copy(builder, at))));
    }
    let mut values: HashMap<_, _> = made.iter().copied().collect();
    values.extend(blocks.iter().chain([(&fork.join, &end)]).map(|(old, new)| (old.as_value(), new.as_value())));

    builder.move_to_end(end);
    let phis = plan.originals[&fork.join].iter().filter(|at| at.is(Opcode::LLVMPHI));
    let results: Vec<_> = phis.map(|&phi| (phi, empty_copy(builder, phi))).collect();
    let value = |old| values.get(&old).copied().unwrap_or_else(|| own(old));
    for &(at, copy) in made.iter().chain(&results) {
        fill_copy(copy, at, value, |from| blocks.get(&from).copied());
    }
    results
}
