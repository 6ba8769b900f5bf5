//! Statements as OpenCL C.

use super::expression::listed;
use super::{BARRIER, Printer, atomics};
use crate::tree::{Collective, Expression, Jump, Loop, Part, Place, Statement};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        self.depth += 1;
        block.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &Statement) {
        let last_line = match statement {
            Statement::Assign(place @ Place { part: Part::Run(length), .. }, value) => {
                format!("vstore{length}({value}, 0, &{place});")
            }
            Statement::Assign(place, value) => format!("{place} = {value};"),
            Statement::Copy(to, from) => format!("{to} = {from};"),
            Statement::If(condition, then, otherwise) => {
                self.line(format!("if ({condition}) {{"));
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.block(otherwise);
                }
                "}".into()
            }
            Statement::Loop(repeated) => self.all_but_the_end_of(repeated),
            Statement::Switch(selector, arms) => {
                self.line(format!("switch ({selector}) {{"));
                for arm in arms {
                    self.line(arm.case.map_or("default:;".into(), |case| format!("case {case}:;")));
                    self.block(&arm.body);
                }
                "}".into()
            }
            Statement::Labelled(label, body) => {
                body.iter().for_each(|statement| self.statement(statement));
                format!("after{label}:;")
            }
            Statement::Jump(Jump::Break) => "break;".into(),
            Statement::Jump(Jump::Continue) => "continue;".into(),
            Statement::Jump(Jump::Goto(label)) => format!("goto after{label};"),
            Statement::Jump(Jump::Return) => self.result.map_or("return;".into(), |id| format!("return v{id};")),
            Statement::Barrier => BARRIER.into(),
            Statement::SubGroupBarrier => format!("sub_group_{BARRIER}"),
            Statement::Call { result, function, arguments } => {
                let shared = self.shared().map(|id| format!("v{id}"));
                format!("v{result} = f{function}({});", listed(arguments.iter().map(ToString::to_string).chain(shared)))
            }
            Statement::Atomic { result, operation, spelling, pointer, operand } => {
                atomics::update(*result, *operation, *spelling, pointer, operand)
            }
            Statement::Fence(order) => atomics::fence(*order),
            Statement::Signal(signal, flag) => atomics::signal(*signal, flag),
            Statement::Wait { spin, poll, flags, count } => {
                self.spins += 1;
                atomics::wait(*spin, *poll, flags, count, self.spins)
            }
            Statement::Locked(lock, pointer, body) => {
                let [acquire, release] = atomics::lock(*lock, pointer);
                self.line(format!("{{ {acquire}"));
                self.block(body);
                format!("{release} }}")
            }
            Statement::SubGroup { result, operation, operand, guard } => {
                let test = guard.as_ref().map_or(String::new(), |guard| format!("if ({guard}) "));
                format!("{test}v{result} = {};", collective(*operation, operand, guard.is_some()))
            }
        };
        self.line(last_line);
    }

    fn all_but_the_end_of(&mut self, repeated: &Loop) -> String {
        let Loop { counter, start, condition, next, tests_first, side_entry, head, tail } = repeated;
        self.line(format!("v{counter} = {start};"));
        if let Some(condition) = side_entry {
            self.line(format!("if ({condition}) goto inside{counter};"));
        }
        self.line(if *tests_first { format!("for (; {condition}; v{counter} = {next}) {{") } else { "do {".into() });
        self.block(head);
        if side_entry.is_some() {
            self.line(format!("inside{counter}:;"));
        }
        self.block(tail);
        if *tests_first { "}".into() } else { format!("}} while (v{counter} = {next}, {condition});") }
    }
}

fn collective(operation: Collective, operand: &Expression, partial: bool) -> String {
    let prefix = if partial { "sub_group_non_uniform" } else { "sub_group" };
    match operation {
        Collective::Sum => format!("{prefix}_reduce_add({operand})"),
        Collective::Least => format!("{prefix}_reduce_min({operand})"),
        Collective::Most => format!("{prefix}_reduce_max({operand})"),
        Collective::InclusiveSum => format!("{prefix}_scan_inclusive_add({operand})"),
        Collective::ExclusiveSum => format!("{prefix}_scan_exclusive_add({operand})"),
        Collective::First if partial => format!("sub_group_broadcast_first({operand})"),
        Collective::First => format!("sub_group_broadcast({operand}, 0u)"),
        Collective::Rotate(by) => {
            format!("sub_group_shuffle({operand}, (get_sub_group_local_id() + {by}) % get_sub_group_size())")
        }
        Collective::Any => format!("{prefix}_any({operand} != 0) != 0"),
        Collective::All => format!("{prefix}_all({operand} != 0) != 0"),
        Collective::Ballot => format!("sub_group_ballot({operand} != 0).x"),
    }
}
