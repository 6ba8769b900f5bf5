//! Runs statements for a set of work-items, and gives back those that reach the end.

use std::collections::BTreeSet;

use super::{Machine, Undefined};
use crate::tree::{Arm, Collective, Expression, Jump, Loop, Place, Statement};

pub type Items = Vec<usize>;
type Outcome<T = Items> = Result<T, Undefined>;

impl Machine<'_> {
    pub(super) fn run(&mut self, block: &[Statement], mut active: Items) -> Outcome {
        for statement in block {
            if active.is_empty() {
                break;
            }
            active = self.step(statement, active)?;
        }
        Ok(active)
    }

    fn step(&mut self, statement: &Statement, mut active: Items) -> Outcome {
        let mark = self.jumping.len();
        match statement {
            Statement::Assign(place, value) => self.assign(place, value, &active)?,
            Statement::Copy(to, from) => active.iter().try_for_each(|&item| self.copy(to, from, item))?,
            Statement::If(condition, then, otherwise) => {
                let (passed, failed) = self.split(condition, active)?;
                active = [self.run(then, passed)?, self.run(otherwise, failed)?].concat();
            }
            Statement::Loop(repeated) => active = self.repeat(repeated, active)?,
            Statement::Switch(selector, arms) => active = self.switch(selector, arms, active)?,
            Statement::Labelled(label, body) => {
                active = self.run(body, active)?;
                active.extend(self.arrivals(mark, Jump::Goto(*label)));
            }
            Statement::Jump(jump) => self.jumping.extend(active.drain(..).map(|item| (item, *jump))),
            Statement::Barrier => {
                // Ferrocl lets a group go on without the work-items that have left the kernel.
                let outside = &self.jumping[..self.outside_calls.unwrap_or(mark)];
                if active.len() + outside.iter().filter(|(_, jump)| *jump == Jump::Return).count() != self.items() {
                    return Err(Undefined::Divergence);
                }
                self.epoch += 1;
            }
            Statement::SubGroupBarrier => {
                let size = self.device.sub_group_size;
                let sub_groups: BTreeSet<_> = active.iter().map(|item| item / size).collect();
                if sub_groups.iter().map(|id| size.min(self.items() - id * size)).sum::<usize>() != active.len() {
                    return Err(Undefined::Divergence);
                }
            }
            Statement::Call { result, function, arguments } => self.call(*result, *function, arguments, &active)?,
            Statement::Atomic { result, operation, pointer, operand, .. } => {
                active.iter().try_for_each(|&item| self.atomic(*result, *operation, pointer, operand, item))?;
            }
            Statement::Fence(_) => {}
            Statement::Signal(_, flag) => active.iter().try_for_each(|&item| self.signal(flag, item))?,
            Statement::Wait { poll, flags, count, .. } => {
                active.iter().try_for_each(|&item| self.wait(*poll, flags, count, item))?;
            }
            Statement::Locked(_, lock, body) => active = self.critical_section(lock, body, active)?,
            Statement::SubGroup { result, operation, operand, guard } => {
                if active.len() != self.items() {
                    return Err(Undefined::Divergence);
                }
                let everyone: Items = (0..self.items()).collect();
                for sub_group in everyone.chunks(self.device.sub_group_size) {
                    let members = match guard {
                        Some(guard) => self.split(guard, sub_group.to_vec())?.0,
                        None => sub_group.to_vec(),
                    };
                    self.collective(*result, *operation, operand, &members)?;
                }
            }
        }
        Ok(active)
    }

    fn assign(&mut self, place: &Place, value: &Expression, active: &[usize]) -> Outcome<()> {
        active.iter().try_for_each(|&item| self.value(value, item).and_then(|value| self.store(place, value, item)))
    }

    fn split(&mut self, condition: &Expression, active: Items) -> Outcome<(Items, Items)> {
        let (mut passed, mut failed) = (Vec::new(), Vec::new());
        for item in active {
            if self.holds(condition, item)? { &mut passed } else { &mut failed }.push(item);
        }
        Ok((passed, failed))
    }

    /// The work-items that made `jump` since there were `mark` jumps under way.
    fn arrivals(&mut self, mark: usize, jump: Jump) -> Items {
        self.jumping.extract_if(mark.., |(_, made)| *made == jump).map(|(item, _)| item).collect()
    }

    fn repeat(&mut self, repeated: &Loop, active: Items) -> Outcome {
        let (mark, counter) = (self.jumping.len(), Place::of(repeated.counter));
        self.assign(&counter, &repeated.start, &active)?;
        let (mut entering, mut active) = match &repeated.side_entry {
            Some(condition) => self.split(condition, active)?,
            None => (Vec::new(), active),
        };
        let (mut done, mut tests) = (Vec::new(), repeated.tests_first);
        while !active.is_empty() || !entering.is_empty() {
            if std::mem::replace(&mut tests, true) {
                let (passed, failed) = self.split(&repeated.condition, active)?;
                active = passed;
                done.extend(failed);
            }
            active = self.run(&repeated.head, active)?;
            active.append(&mut entering);
            active = self.run(&repeated.tail, active)?;
            active.extend(self.arrivals(mark, Jump::Continue));
            self.assign(&counter, &repeated.next, &active)?;
        }
        Ok([done, self.arrivals(mark, Jump::Break)].concat())
    }

    fn switch(&mut self, selector: &Expression, arms: &[Arm], active: Items) -> Outcome {
        let mark = self.jumping.len();
        let mut entries = vec![Vec::new(); arms.len() + 1];
        let arm_of = |case| arms.iter().position(|arm| arm.case == case);
        for item in active {
            let case = self.value(selector, item)?[0];
            entries[arm_of(Some(case)).or(arm_of(None)).unwrap_or(arms.len())].push(item);
        }
        let (mut falling, unmatched) = (Vec::new(), entries.pop().unwrap_or_default());
        for (arm, entering) in arms.iter().zip(entries) {
            falling = self.run(&arm.body, [falling, entering].concat())?;
        }
        Ok([falling, unmatched, self.arrivals(mark, Jump::Break)].concat())
    }

    fn call(&mut self, result: usize, function: usize, arguments: &[Expression], active: &[usize]) -> Outcome<()> {
        let (function, mark) = (&self.kernel.functions[function], self.jumping.len());
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.assign(&Place::of(parameter), argument, active)?;
        }
        for &variable in &function.variables {
            let size = self.sizes[variable];
            active.iter().for_each(|item| self.memory[variable].clear(item * size..(item + 1) * size));
        }
        let outer = self.outside_calls;
        self.outside_calls.get_or_insert(mark);
        self.run(&function.body, active.to_vec())?;
        self.outside_calls = outer;
        self.jumping.truncate(mark);
        let returned = Place::of(function.result.expect("only the kernel returns nothing"));
        active.iter().try_for_each(|&item| self.copy(&Place::of(result), &returned, item))
    }

    fn collective(&mut self, result: usize, what: Collective, operand: &Expression, members: &[usize]) -> Outcome<()> {
        let ty = operand.ty;
        let numbers = members.iter().map(|&item| Ok(ty.integer(self.value(operand, item)?[0])));
        let numbers = numbers.collect::<Outcome<Vec<i128>>>()?;
        let votes = members.iter().zip(&numbers).filter(|(_, number)| **number != 0);
        let ballot: i128 = votes.map(|(item, _)| 1 << (item % self.device.sub_group_size)).sum();
        for (position, &item) in members.iter().enumerate() {
            let number = match what {
                Collective::Sum => numbers.iter().sum(),
                Collective::Least => numbers.iter().copied().fold(i128::MAX, i128::min),
                Collective::Most => numbers.iter().copied().fold(i128::MIN, i128::max),
                Collective::InclusiveSum => numbers[..=position].iter().sum(),
                Collective::ExclusiveSum => numbers[..position].iter().sum(),
                Collective::First => numbers[0],
                Collective::Rotate(by) => numbers[(position + by) % numbers.len()],
                Collective::Any => (ballot != 0).into(),
                Collective::All => (!numbers.contains(&0)).into(),
                Collective::Ballot => ballot,
            };
            self.store(&Place::of(result), [ty.wrap(number); 16], item)?;
        }
        Ok(())
    }
}
