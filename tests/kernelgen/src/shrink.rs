//! Makes a kernel smaller, one edit at a time, while it stays of interest.

use std::mem;
use std::time::Instant;

use crate::tree::{Block, Expression, Jump, Kernel, Operation, Place, Statement};

/// A kernel for which `wanted` holds, and from which no single edit leads to a shorter one that is wanted. At the
/// deadline, it is the shortest so far.
pub fn shrink(mut kernel: Kernel, deadline: Option<Instant>, mut wanted: impl FnMut(&Kernel) -> bool) -> Kernel {
    let mut length = kernel.to_string().len();
    loop {
        let before = length;
        // Statements go first, since each takes many expressions with it.
        for expressions in [false, true] {
            let mut position = 0;
            while let Some(edited) = edit(&kernel, position, expressions) {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return kernel;
                }
                let edited_length = edited.to_string().len();
                if edited_length < length && wanted(&edited) {
                    (kernel, length) = (edited, edited_length);
                } else {
                    position += 1;
                }
            }
        }
        if length == before {
            return kernel;
        }
    }
}

fn edit(kernel: &Kernel, position: usize, expressions: bool) -> Option<Kernel> {
    let mut edited = kernel.clone();
    let mut editor = Editor { skips: position, expressions };
    edited.functions.iter_mut().rev().any(|function| editor.block(&mut function.body)).then_some(edited)
}

/// Passes over so many possible edits and makes the next. Each method tells whether it made one.
struct Editor {
    skips: usize,
    expressions: bool,
}

impl Editor {
    fn due(&mut self) -> bool {
        self.skips = self.skips.wrapping_sub(1);
        self.skips == usize::MAX
    }

    fn block(&mut self, block: &mut Block) -> bool {
        for index in (0..block.len()).rev() {
            if let Some(replacement) = self.replacement(&mut block[index]) {
                block.splice(index..=index, replacement);
                return true;
            }
            let (expressions, blocks) = parts(&mut block[index]);
            if self.expressions && expressions.into_iter().any(|expression| self.expression(expression))
                || blocks.into_iter().any(|inner| self.block(inner))
            {
                return true;
            }
        }
        false
    }

    /// Nothing, or one of the statement's own blocks.
    fn replacement(&mut self, statement: &mut Statement) -> Option<Block> {
        if self.expressions {
            return None;
        }
        if self.due() {
            return Some(Vec::new());
        }
        let caught = match statement {
            Statement::Loop(_) | Statement::Switch(..) => vec![Jump::Break, Jump::Continue],
            Statement::Labelled(label, _) => vec![Jump::Goto(*label)],
            _ => Vec::new(),
        };
        let mut blocks = parts(statement).1.into_iter();
        blocks.find_map(|inner| (!makes(inner, &caught) && self.due()).then(|| mem::take(inner)))
    }

    fn expression(&mut self, expression: &mut Expression) -> bool {
        let ty = expression.ty;
        let operands = expression.operands.iter().filter(|operand| operand.ty == ty).cloned();
        let one = ty.space().is_none().then(|| Expression::number(ty, 1));
        let mut simpler = one.into_iter().chain(operands);
        if let Some(simpler) = simpler.find(|_| self.due()) {
            *expression = simpler;
            return true;
        }
        match &mut expression.operation {
            Operation::Load(place) | Operation::AddressOf(place) => indices(place).any(|index| self.expression(index)),
            _ => expression.operands.iter_mut().any(|operand| self.expression(operand)),
        }
    }
}

fn makes(block: &mut Block, jumps: &[Jump]) -> bool {
    block.iter_mut().any(|statement| match statement {
        Statement::Jump(jump) => jumps.contains(jump),
        // An inner loop catches these itself.
        Statement::Loop(_) if jumps == [Jump::Break, Jump::Continue] => false,
        _ => parts(statement).1.into_iter().any(|inner| makes(inner, jumps)),
    })
}

fn indices(place: &mut Place) -> impl Iterator<Item = &mut Expression> {
    let condition = place.instead.iter_mut().map(|(condition, _)| condition);
    let pointer = place.through.iter_mut().map(|(pointer, _)| pointer);
    condition.chain(pointer).chain(&mut place.index).chain(&mut place.field_index)
}

fn parts(statement: &mut Statement) -> (Vec<&mut Expression>, Vec<&mut Block>) {
    match statement {
        Statement::Assign(place, operand) => ([operand].into_iter().chain(indices(place)).collect(), vec![]),
        Statement::Atomic { pointer, operand, .. } => (vec![operand, pointer], vec![]),
        Statement::Signal(_, flag) => (vec![flag], vec![]),
        Statement::Wait { flags, count, .. } => (vec![flags, count], vec![]),
        Statement::Locked(_, lock, body) => (vec![lock], vec![body]),
        Statement::Copy(to, from) => (indices(to).chain(indices(from)).collect(), vec![]),
        Statement::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
        Statement::Loop(repeated) => {
            let expressions = [&mut repeated.start, &mut repeated.condition].into_iter();
            (expressions.chain(&mut repeated.side_entry).collect(), vec![&mut repeated.head, &mut repeated.tail])
        }
        Statement::Switch(selector, arms) => (vec![selector], arms.iter_mut().map(|arm| &mut arm.body).collect()),
        Statement::Labelled(_, body) => (vec![], vec![body]),
        Statement::Call { arguments, .. } => (arguments.iter_mut().collect(), vec![]),
        Statement::SubGroup { operand, guard, .. } => ([operand].into_iter().chain(guard).collect(), vec![]),
        Statement::Jump(_) | Statement::Barrier | Statement::SubGroupBarrier | Statement::Fence(_) => (vec![], vec![]),
    }
}
