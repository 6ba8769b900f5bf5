//! Writes the [structure](super::structure) of the function as SPIR-V's selections and loops.
//!
//! Phis and flags become variables, and so does a value that is used outside the construct that computes it. Every
//! driver turns those into registers again.

use std::collections::HashMap;

use ferrocl_abi::vulkan::Driver;
use ferrocl_llvm::{Opcode, Value, pipeline};
use ferrocl_spmd::Cfg;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, LoopControl, Op, SelectionControl, StorageClass, Word};

use super::assembler::ids;
use super::structure::{self, Condition, Statement};
use super::{Emitter, Result};

struct Flow<'a> {
    cfg: &'a Cfg,
    flags: HashMap<usize, Word>,
    /// By node: the flags of those that it dominates, which it clears so that no loop has to carry them.
    cleared: HashMap<usize, Vec<Word>>,
    /// The merge blocks of the open loops, and whether anything leads there.
    exits: Vec<(Word, bool)>,
}

/// Notes for each block the first node after its construct, and gives that of these statements.
fn find_scopes(statements: &[Statement], scopes: &mut HashMap<usize, usize>) -> usize {
    let mut end = 0;
    for statement in statements {
        end = end.max(match statement {
            Statement::Block(node) => node + 1,
            Statement::If { then, otherwise, .. } => find_scopes(then, scopes).max(find_scopes(otherwise, scopes)),
            Statement::Loop(body) => find_scopes(body, scopes),
            _ => 0,
        });
    }
    for statement in statements {
        if let Statement::Block(node) = statement {
            scopes.insert(*node, end);
        }
    }
    end
}

impl Emitter<'_> {
    pub fn body(&mut self, function: Value) -> Result<()> {
        let cfg = Cfg::new(function);
        let structure = structure::of(&cfg);
        let mut scopes = HashMap::new();
        find_scopes(&structure.body, &mut scopes);
        for (node, block) in cfg.blocks().filter(|(node, _)| scopes.contains_key(node)) {
            for at in block.instructions() {
                self.add_variables(&cfg, at, scopes[&node])?;
            }
        }
        let mut flow = Flow { cfg: &cfg, flags: HashMap::new(), cleared: HashMap::new(), exits: Vec::new() };
        for &node in &structure.flagged {
            let (ty, unset) = (self.out.bool(), self.out.truth(false));
            let flag = self.out.variable(StorageClass::Function, ty, Some(unset));
            flow.flags.insert(node, flag);
            for clearer in [cfg.nodes[node].dominator, node] {
                flow.cleared.entry(clearer).or_default().push(flag);
            }
        }
        if self.statements(&mut flow, &structure.body)? {
            self.out.statement(Op::Return, Vec::new());
        }
        Ok(())
    }

    fn add_variables(&mut self, cfg: &Cfg, at: Value, scope_end: usize) -> Result<()> {
        let is_outside = |block| cfg.index[&block] >= scope_end;
        let is_used_outside = |user: Value| match user.is(Opcode::LLVMPHI) {
            true => user.incoming().into_iter().any(|(value, from)| value == at && is_outside(from)),
            false => is_outside(user.block()),
        };
        if at.is(Opcode::LLVMPHI) {
            let variable = self.variable_for(at)?;
            self.phis.insert(at, variable);
        }
        if !at.is(Opcode::LLVMAlloca) && at.users().into_iter().any(is_used_outside) {
            let variable = self.variable_for(at)?;
            self.spilled.insert(at, variable);
        }
        Ok(())
    }

    /// A driver cannot tell which paths the flags rule out, so it finds the variable unset on some. NVIDIA's then takes
    /// it for a copy of the value from the other paths, and reads it in place of that value.
    fn variable_for(&mut self, value: Value) -> Result<Word> {
        let ty = self.type_of(value)?;
        let needs_zero = self.profile.driver == Driver::Nvidia && pipeline::allows("zero-variables");
        let zero = needs_zero.then(|| self.out.declare(Op::ConstantNull, Some(ty), Vec::new()));
        Ok(self.out.variable(StorageClass::Function, ty, zero))
    }

    /// Tells whether control may fall out of them. If not, the last block has been ended.
    fn statements(&mut self, flow: &mut Flow<'_>, statements: &[Statement]) -> Result<bool> {
        for statement in statements {
            if !self.statement(flow, statement)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn statement(&mut self, flow: &mut Flow<'_>, statement: &Statement) -> Result<bool> {
        match statement {
            Statement::Block(node) => self.block(flow, *node)?,
            Statement::Edge { from, to } => self.edge(flow, *from, *to)?,
            Statement::If { condition, then, otherwise } => return self.selection(flow, condition, [then, otherwise]),
            Statement::Loop(body) => return self.repetition(flow, body),
            Statement::Break => {
                let (merge, is_reached) = flow.exits.last_mut().expect("a loop is open");
                *is_reached = true;
                self.out.statement(Op::Branch, ids(&[*merge]));
            }
            Statement::Return => self.out.statement(Op::Return, Vec::new()),
        }
        Ok(!matches!(statement, Statement::Break | Statement::Return))
    }

    fn block(&mut self, flow: &Flow<'_>, node: usize) -> Result<()> {
        for &flag in flow.cleared.get(&node).into_iter().flatten() {
            let unset = self.out.truth(false);
            self.out.statement(Op::Store, ids(&[flag, unset]));
        }
        let block = flow.cfg.nodes[node].block.expect("the end of a loop is never written");
        for at in block.instructions().into_iter().filter(|&at| at != block.terminator()) {
            if let Some(id) = self.instruction(at)? {
                self.values.insert(at, id);
                if let Some(&variable) = self.spilled.get(&at) {
                    self.out.statement(Op::Store, ids(&[variable, id]));
                }
            }
        }
        Ok(())
    }

    fn edge(&mut self, flow: &Flow<'_>, from: usize, to: usize) -> Result<()> {
        let block = |node: usize| flow.cfg.nodes[flow.cfg.receiver(node)].block.expect("a receiver is a block");
        for phi in block(to).phis() {
            let value = self.value(phi.incoming_from(block(from)).expect("a phi has each edge"))?;
            self.out.statement(Op::Store, ids(&[self.phis[&phi], value]));
        }
        if let Some(&flag) = flow.flags.get(&to) {
            let set = self.out.truth(true);
            self.out.statement(Op::Store, ids(&[flag, set]));
        }
        Ok(())
    }

    fn selection(&mut self, flow: &mut Flow<'_>, condition: &Condition, arms: [&[Statement]; 2]) -> Result<bool> {
        let condition = match condition {
            Condition::Value(value) => self.value(*value)?,
            Condition::Flag(node) => {
                let ty = self.out.bool();
                self.out.op(Op::Load, ty, &[flow.flags[node]])
            }
        };
        let [then, otherwise, merge] = [(); 3].map(|()| self.out.id());
        self.out.statement(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
        self.out.statement(Op::BranchConditional, ids(&[condition, then, otherwise]));
        let mut is_reached = false;
        for (label, arm) in [then, otherwise].into_iter().zip(arms) {
            self.out.begin(label);
            if self.statements(flow, arm)? {
                self.out.statement(Op::Branch, ids(&[merge]));
                is_reached = true;
            }
        }
        Ok(self.merge(merge, is_reached))
    }

    fn repetition(&mut self, flow: &mut Flow<'_>, body: &[Statement]) -> Result<bool> {
        let [header, start, latch, merge] = [(); 4].map(|()| self.out.id());
        self.out.statement(Op::Branch, ids(&[header]));
        self.out.begin(header);
        self.out.statement(Op::LoopMerge, [ids(&[merge, latch]), vec![LoopControl::NONE.into()]].concat());
        self.out.statement(Op::Branch, ids(&[start]));
        self.out.begin(start);
        if self.profile.driver.is_old_lavapipe() && pipeline::allows("pin-loop-results") {
            self.pin_results(flow, body, merge)?;
        }
        flow.exits.push((merge, false));
        if self.statements(flow, body)? {
            self.out.statement(Op::Branch, ids(&[latch]));
        }
        self.out.begin(latch);
        self.out.statement(Op::Branch, ids(&[header]));
        let (_, is_reached) = flow.exits.pop().expect("the loop is open");
        Ok(self.merge(merge, is_reached))
    }

    /// Opens a loop with an exit that is never taken, and that gives each of its results another value. The driver then
    /// has to copy them where a lane leaves. Older versions of lavapipe would read them after the last lane has.
    fn pin_results(&mut self, flow: &Flow<'_>, body: &[Statement], exit: Word) -> Result<()> {
        let (cfg, Some(&Statement::Block(header))) = (flow.cfg, body.first()) else { return Ok(()) };
        let end = cfg.loops[cfg.nodes[header].loop_id.expect("a header is in its loop")].end;
        let targets = cfg.nodes[header..end].iter().flat_map(|node| &node.successors).filter(|&&target| target > end);
        let phis = targets.filter_map(|&target| cfg.nodes[target].block).flat_map(|block| block.phis());
        let results: Vec<_> = phis.filter_map(|phi| Some((phi, *self.phis.get(&phi)?))).collect();
        if results.is_empty() {
            return Ok(());
        }
        // Each loop has a test of its own. Inside another loop, the driver would know the answer to that one's.
        let impossible = self.out.word(u32::MAX - header as u32);
        let (word, bool) = (self.out.int(32), self.out.bool());
        let index = self.interface.built_in(&mut self.out, BuiltIn::LocalInvocationIndex, word);
        let never = self.out.op(Op::IEqual, bool, &[index, impossible]);
        let [leave, stay] = [(); 2].map(|()| self.out.id());
        self.out.statement(Op::SelectionMerge, vec![Operand::IdRef(stay), SelectionControl::NONE.into()]);
        self.out.statement(Op::BranchConditional, ids(&[never, leave, stay]));
        self.out.begin(leave);
        for (phi, variable) in results {
            let zero = self.value(phi.ty().zero())?;
            self.out.statement(Op::Store, ids(&[variable, zero]));
        }
        self.out.statement(Op::Branch, ids(&[exit]));
        self.out.begin(stay);
        Ok(())
    }

    fn merge(&mut self, label: Word, is_reached: bool) -> bool {
        self.out.begin(label);
        if !is_reached {
            self.out.statement(Op::Unreachable, Vec::new());
        }
        is_reached
    }
}
