//! Writes the blocks in the order that [partial linearization](crate::analysis::flow) found, each under its mask.
//!
//! Masks and phis are variables that each edge updates. The optimizer turns them into registers. A block with no active
//! lane is skipped, unless it is short.
//!
//! A loop like `for (i = id; i < n; i += size)` is divergent only in its last iteration. At the full tier, loop
//! versioning gives it a copy without masks for the iterations in which all lanes are active.

use std::ops::Range;

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Block, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::{Emitter, Wide};
use crate::analysis::access::Pattern;
use crate::analysis::effect::{Effect, effect, may_trap};
use crate::analysis::flow::DONE;
use crate::analysis::stride::is_about_position;
use crate::edit::{expected, variable};

/// A block this short runs with an empty mask sooner than a branch round it is predicted.
const SHORT_BLOCK: usize = 12;

struct Layout {
    blocks: Vec<Block>,
    exit: Block,
    /// The mask of each node that has its own.
    mask_variables: Vec<Vec<Value>>,
    phi_variables: FxHashMap<Value, Wide>,
    /// For each node, those whose dominator it is, apart from headers.
    dominated: Vec<Vec<usize>>,
    /// The mask of each node that has been written, and whether it is full.
    active: Vec<(Vec<Value>, bool)>,
}

impl Layout {
    fn block(&self, node: usize) -> Block {
        if node == DONE { self.exit } else { self.blocks[node] }
    }
}

fn read(emitter: &Emitter, variables: &[Value]) -> Vec<Value> {
    variables.iter().map(|&variable| emitter.builder.load(variable.allocated_type(), variable)).collect()
}

impl Emitter<'_> {
    /// Writes the whole body, and returns the vectors of its result.
    pub fn run(mut self) -> Vec<Value> {
        let (builder, mut layout) = (self.builder, self.lay_out());
        builder.jump(layout.blocks[0]);
        builder.move_to_end(layout.blocks[0]);
        self.write_nodes(&mut layout, 0..self.body.cfg.nodes.len(), self.versions_loops);
        layout.exit.move_after(builder.block());
        builder.move_to_end(layout.exit);
        layout.phi_variables[&self.body.function].leaves.iter().flat_map(|leaf| read(&self, leaf)).collect()
    }

    /// The whole body or one loop. Its first node goes where the builder is, under the current mask.
    fn write_nodes(&mut self, layout: &mut Layout, nodes: Range<usize>, versions_loops: bool) {
        let (cfg, flow) = (&self.body.cfg, &self.plan.flow);
        let mut number = nodes.start;
        while number < nodes.end {
            if number > nodes.start {
                self.builder.move_to_end(layout.blocks[number]);
                (self.mask, self.is_full) = if flow.has_own_mask[number] {
                    (read(self, &layout.mask_variables[number]), false)
                } else {
                    layout.active[cfg.nodes[number].dominator].clone()
                };
                if versions_loops && let Some(end) = self.end_of_even_loop(number) {
                    self.write_versioned_loop(layout, number..end + 1);
                    number = end + 1;
                    continue;
                }
            }
            layout.active[number] = (self.mask.clone(), self.is_full);
            self.write_node(layout, number);
            number += 1;
        }
    }

    /// The end of the loop that starts here, if it is divergent but lanes leave it only by their position, and so
    /// nearly all in one iteration.
    fn end_of_even_loop(&self, header: usize) -> Option<usize> {
        let (cfg, shapes) = (&self.body.cfg, &self.plan.shapes);
        let loop_id = cfg.nodes[header].loop_id.filter(|_| cfg.is_header(header))?;
        let divergent: Vec<_> = cfg.exit_tests(loop_id).filter(|&test| !shapes.is_uniform(test)).collect();
        let is_even = !divergent.is_empty()
            && divergent.iter().all(|&test| is_about_position(test, &|value| shapes.stride(value)));
        is_even.then_some(cfg.loops[loop_id].end)
    }

    /// Loop versioning: iterations with all lanes active run a copy without masks, whose loads need not wait for the
    /// loop's test.
    fn write_versioned_loop(&mut self, layout: &mut Layout, nodes: Range<usize>) {
        self.record(Optimization::LoopVersioning);
        let (builder, mask) = (self.builder, self.mask.clone());
        let [full, partial] = ["full", "partial"].map(|name| builder.new_block(name));
        builder.branch(expected(builder, self.all(&mask)), full, partial);

        let rest = nodes.start + 1..nodes.end;
        let mut others: Vec<_> = rest.clone().map(|_| builder.new_block("")).collect();
        (self.mask, self.is_full) = (vec![mask[0].ty().constant(1); mask.len()], true);
        builder.move_to_end(full);
        self.write_nodes(layout, nodes.clone(), true);

        layout.blocks[rest].swap_with_slice(&mut others);
        (self.mask, self.is_full) = (mask, false);
        builder.move_to_end(partial);
        self.write_nodes(layout, nodes, false);
    }

    fn write_node(&mut self, layout: &Layout, number: usize) {
        let (cfg, flow, builder) = (&self.body.cfg, &self.plan.flow, self.builder);
        let (node, dominated) = (&cfg.nodes[number], &layout.dominated[number]);
        if flow.has_own_mask[number] && !cfg.is_header(number) && !(dominated.is_empty() && self.is_harmless(number)) {
            let active = builder.new_block("active");
            active.move_after(layout.blocks[number]);
            builder.branch(self.any(&self.mask), active, layout.block(flow.next(number, &[])));
            builder.move_to_end(active);
        }
        for &later in dominated {
            self.clear(layout, later);
        }
        let Some(block) = node.block else {
            self.set_mask(layout, node.dominator, &self.mask);
            builder.jump(layout.blocks[node.dominator]);
            return;
        };
        for phi in block.phis() {
            let variables = &layout.phi_variables[&phi];
            let leaves = variables.leaves.iter().map(|leaf| read(self, leaf)).collect();
            self.values.insert(phi, Wide { firsts: read(self, &variables.firsts), leaves });
        }
        for instruction in block.instructions() {
            self.emit(instruction);
        }
        self.leave(layout, number, block);
    }

    fn lay_out(&self) -> Layout {
        let (cfg, builder) = (&self.body.cfg, self.builder);
        let variables = |ty: Type, count: usize| (0..count).map(|_| variable(builder, ty)).collect::<Vec<_>>();
        let vectors = |ty: Type, per_row: bool| {
            let leaves = self
                .leaf_types(ty)
                .into_iter()
                .map(|leaf| variables(self.vector_type(leaf), self.parts(per_row).len()));
            Wide { firsts: Vec::new(), leaves: leaves.collect() }
        };
        let for_phi = |phi: Value| match self.shape(phi) {
            shape if shape.stride.is_exact() => {
                Wide { firsts: variables(phi.ty(), self.rows(shape.per_row).len()), leaves: Vec::new() }
            }
            shape => vectors(phi.ty(), shape.per_row),
        };
        let phis = cfg.blocks().flat_map(|(_, block)| block.phis()).map(|phi| (phi, for_phi(phi)));
        // The result is like a phi of all the returns.
        let result = (self.body.function, vectors(self.body.function.content_type().result(), true));
        let mask = |&has_own: &bool| variables(self.mask[0].ty(), if has_own { self.gang.unroll_factor() } else { 0 });
        let mut dominated = vec![Vec::new(); cfg.nodes.len()];
        for node in (1..cfg.nodes.len()).filter(|&node| !cfg.is_header(node)) {
            dominated[cfg.nodes[node].dominator].push(node);
        }
        Layout {
            dominated,
            active: vec![Default::default(); cfg.nodes.len()],
            blocks: cfg.nodes.iter().map(|_| builder.new_block("")).collect(),
            exit: builder.new_block("done"),
            mask_variables: self.plan.flow.has_own_mask.iter().map(mask).collect(),
            phi_variables: phis.chain([result]).collect(),
        }
    }

    /// Whether a node is short, and safe to run with no lane active.
    fn is_harmless(&self, number: usize) -> bool {
        let node = &self.body.cfg.nodes[number];
        let Some(block) = node.block.filter(|_| node.successors.len() <= 1) else { return false };
        // A loop with no exit would never find that its mask is empty.
        if node.successors.iter().any(|&next| self.body.cfg.is_header(next)) {
            return false;
        }
        let has_masks = self.library.target.has_mask_registers;
        let is_contiguous = |access: Value| {
            let access_group = self.plan.accesses.groups.get(&access);
            access_group
                .is_some_and(|access_group| access_group.pattern == Pattern::Strided(1) && !access_group.needs_test())
        };
        let is_safe = |&instruction: &Value| match effect(instruction) {
            Effect::Arithmetic => !may_trap(instruction),
            Effect::Load => has_masks && is_contiguous(instruction),
            Effect::Control => !instruction.is(Opcode::LLVMPHI),
            _ => false,
        };
        let instructions = block.instructions();
        instructions.len() * self.gang.unroll_factor() <= SHORT_BLOCK && instructions.iter().all(is_safe)
    }

    /// No work-item has come to this node yet, and nothing is left from an earlier iteration of a loop.
    fn clear(&self, layout: &Layout, node: usize) {
        self.set_mask(layout, node, &vec![self.mask[0].ty().zero(); self.gang.unroll_factor()]);
        for phi in self.body.cfg.nodes[node].block.iter().flat_map(|block| block.phis()) {
            let variables = &layout.phi_variables[&phi];
            // An unset variable may be computed with, as long as the result goes unused. Poison would spread from it.
            let unset = if phi.operands().any(Value::is_undefined) { Type::undef } else { Type::poison };
            for &variable in variables.firsts.iter().chain(variables.leaves.iter().flatten()) {
                self.builder.store(unset(variable.allocated_type()), variable);
            }
        }
    }

    fn set_mask(&self, layout: &Layout, node: usize, mask: &[Value]) {
        for (&variable, &part) in layout.mask_variables[node].iter().zip(mask) {
            self.builder.store(part, variable);
        }
    }

    /// Writes the terminator of a node.
    fn leave(&self, layout: &Layout, number: usize, block: Block) {
        let (cfg, flow, builder) = (&self.body.cfg, &self.plan.flow, self.builder);
        let targets = &cfg.nodes[number].successors;
        let go_on = |targets: &[usize]| builder.jump(layout.block(flow.next(number, targets)));
        match cfg.condition(number) {
            Some(condition) if self.plan.shapes.is_uniform(condition) => {
                let edges = [builder.new_block(""), builder.new_block("")];
                let branch = builder.branch(self.first(condition, 0), edges[0], edges[1]);
                branch.set_metadata("prof", block.terminator().metadata("prof"));
                for (edge, &target) in edges.into_iter().zip(targets) {
                    builder.move_to_end(edge);
                    self.send(layout, number, target, &self.mask);
                    go_on(&[target]);
                }
                return;
            }
            Some(condition) => {
                let conditions: Vec<_> = self.parts(true).map(|part| self.vector(condition, part)).collect();
                for (&target, is_taken) in targets.iter().zip([true, false]) {
                    let side = |(&mask, &condition)| {
                        self.within(mask, if is_taken { condition } else { builder.not(condition) })
                    };
                    self.send(layout, number, target, &self.mask.iter().zip(&conditions).map(side).collect::<Vec<_>>());
                }
            }
            None => {
                for &target in targets {
                    self.send(layout, number, target, &self.mask);
                }
            }
        }
        if block.terminator().is(Opcode::LLVMRet) {
            let blend = flow.blends(number, DONE).then_some(&self.mask[..]);
            for result in block.terminator().operands() {
                self.assign(&layout.phi_variables[&self.body.function], result, blend);
            }
        }
        go_on(targets);
    }

    /// Sends the work-items of `mask` along an edge.
    fn send(&self, layout: &Layout, from: usize, to: usize, mask: &[Value]) {
        let cfg = &self.body.cfg;
        let blends = self.plan.flow.blends(from, to);
        if blends {
            let waiting = read(self, &layout.mask_variables[to]);
            self.set_mask(
                layout,
                to,
                &waiting.into_iter().zip(mask).map(|(a, &b)| self.builder.or(a, b)).collect::<Vec<_>>(),
            );
        } else {
            self.set_mask(layout, to, mask);
        }
        for phi in cfg.nodes[cfg.receiver(to)].block.iter().flat_map(|block| block.phis()) {
            let incoming = cfg.nodes[from].block.and_then(|block| phi.incoming_from(block));
            if let Some(value) = incoming.filter(|value| !value.is_undefined()) {
                // Active lanes that take another edge are set again if they get there. Setting them too often saves
                // working out who leaves a loop, but must not put poison where a variable is only unset.
                let lanes = if phi.operands().any(Value::is_undefined) { mask } else { &self.mask };
                self.assign(&layout.phi_variables[&phi], value, blends.then_some(lanes));
            }
        }
    }

    /// Sets the variables of a phi, in all lanes or `only` in some.
    fn assign(&self, variables: &Wide, value: Value, only: Option<&[Value]>) {
        for (row, &variable) in variables.firsts.iter().enumerate() {
            self.builder.store(self.first(value, row), variable);
        }
        for (leaf, parts) in variables.leaves.iter().enumerate() {
            for (part, &variable) in parts.iter().enumerate() {
                let new = self.leaf(value, leaf, part);
                let old = || self.builder.load(new.ty(), variable);
                let blend = |mask: &[Value]| self.builder.select(self.spread(mask[part], new.ty()), new, old());
                self.builder.store(only.map_or(new, blend), variable);
            }
        }
    }
}
