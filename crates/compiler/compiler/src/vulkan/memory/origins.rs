//! Points-to analysis: which objects each pointer may lead to.
//!
//! Objects that one pointer may lead to are merged into a *class*, as in Steensgaard's analysis. A pointer that comes
//! from memory or from an integer may lead to global memory, or to any object whose address has become an integer. It
//! runs after scalarization, which turns every pointer in memory into one.

use std::collections::HashMap;

use ferrocl_llvm::{Opcode, Value};

use super::Space;
use super::access::Access;
use crate::portable::{GLOBAL, LOCAL};

/// Where a pointer may lead: global memory, and a class in each other space.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Origin {
    pub is_global: bool,
    pub classes: [Option<usize>; 2],
}

impl Origin {
    /// The first classes are those of the pointers that cannot be traced.
    const UNKNOWN: Self = Self { is_global: true, classes: [Some(0), Some(1)] };

    /// A pointer of a named address space leads nowhere else.
    fn within(self, number: u32) -> Self {
        let is_named = number == GLOBAL || Space::ALL.iter().any(|space| space.number() == number);
        let class = |space: Space| self.classes[space as usize].filter(|_| !is_named || space.number() == number);
        Self { is_global: self.is_global && (!is_named || number == GLOBAL), classes: Space::ALL.map(class) }
    }
}

pub struct Origins {
    /// Each with its space. Its first class is its index plus two.
    objects: Vec<(Value, Space)>,
    /// A union-find forest over the classes.
    parents: Vec<usize>,
    of: HashMap<Value, Origin>,
    has_objects: Vec<bool>,
}

impl Origins {
    pub fn new(function: Value) -> Self {
        let instructions = function.instructions();
        let variables = function.module().variables().into_iter();
        let locals = variables.filter(|variable| variable.ty().address_space() == LOCAL && variable.is_used());
        let privates = instructions.iter().filter(|at| at.is(Opcode::LLVMAlloca));
        let objects: Vec<_> =
            locals.map(|it| (it, Space::Local)).chain(privates.map(|&it| (it, Space::Private))).collect();
        let count = objects.len() + Space::ALL.len();
        let mut all =
            Self { objects, parents: (0..count).collect(), of: HashMap::new(), has_objects: vec![false; count] };
        for (class, &(object, space)) in (Space::ALL.len()..).zip(&all.objects) {
            all.of.entry(object).or_default().classes[space as usize] = Some(class);
        }
        let mut pending: Vec<_> = instructions.iter().rev().copied().collect();
        while let Some(at) = pending.pop() {
            if at.ty().is_pointer() && !at.is(Opcode::LLVMAlloca) && all.update(at) {
                pending.extend(at.users());
            }
        }
        all.merge_escaped(&instructions);
        for class in Space::ALL.len()..count {
            let root = all.root(class);
            all.has_objects[root] = true;
        }
        all
    }

    fn root(&self, mut class: usize) -> usize {
        while self.parents[class] != class {
            class = self.parents[class];
        }
        class
    }

    fn merge(&mut self, first: usize, second: usize) {
        let [first, second] = [first, second].map(|class| self.root(class));
        self.parents[first.max(second)] = first.min(second);
    }

    fn so_far(&self, pointer: Value) -> Origin {
        match self.of.get(&pointer) {
            Some(&origin) => origin,
            None if pointer.is_instruction() || pointer.is_undefined() || pointer.is_zero() => Origin::default(),
            None => match pointer.constant_opcode() {
                Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) if !pointer.operand(0).is_zero() => {
                    self.so_far(pointer.operand(0))
                }
                _ => Origin::UNKNOWN,
            }
            .within(pointer.ty().address_space()),
        }
    }

    /// Tells whether the pointer may now lead to a further space.
    fn update(&mut self, at: Value) -> bool {
        use Opcode::*;
        let sources: Vec<_> = match at.opcode() {
            // An offset from a null pointer is an address.
            Some(LLVMGetElementPtr) if at.operand(0).is_zero() => vec![Origin::UNKNOWN],
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze | LLVMPHI | LLVMSelect) => {
                at.operands().filter(|it| it.ty().is_pointer()).map(|it| self.so_far(it)).collect()
            }
            _ => vec![Origin::UNKNOWN],
        };
        let before = self.so_far(at);
        let mut origin = before;
        for source in sources.into_iter().map(|source| source.within(at.ty().address_space())) {
            origin.is_global |= source.is_global;
            for (own, other) in origin.classes.iter_mut().zip(source.classes) {
                if let Some(other) = other {
                    self.merge(*own.get_or_insert(other), other);
                }
            }
        }
        self.of.insert(at, origin);
        origin != before
    }

    /// An address that is only looked at keeps its object apart, unless some access follows an unknown pointer.
    fn merge_escaped(&mut self, instructions: &[Value]) {
        for space in Space::ALL {
            let (unknown, class) = (space as usize, |all: &Self, pointer| all.so_far(pointer).classes[space as usize]);
            let mut followed = instructions.iter().filter_map(|&at| class(self, Access::of(at)?.pointer));
            if !followed.any(|class| self.root(class) == unknown) {
                continue;
            }
            let operands = instructions.iter().flat_map(|at| at.operands().filter(|operand| operand.is_constant()));
            let mut pending: Vec<_> = instructions.iter().copied().chain(operands).collect();
            while let Some(value) = pending.pop() {
                if value.opcode().or(value.constant_opcode()) == Some(Opcode::LLVMPtrToInt)
                    && let Some(escaped) = class(self, value.operand(0))
                {
                    self.merge(unknown, escaped);
                } else if value.is_constant() && !value.is_variable() && !value.is_function() {
                    pending.extend(value.operands());
                }
            }
        }
    }

    /// Each class is named by one number, and has objects.
    pub fn of(&self, pointer: Value) -> Origin {
        let origin = self.so_far(pointer);
        let class = |class: Option<usize>| Some(self.root(class?)).filter(|&root| self.has_objects[root]);
        Origin { classes: origin.classes.map(class), ..origin }
    }

    /// Each with its space and its class.
    pub fn objects(&self) -> impl Iterator<Item = (Value, Space, usize)> {
        (Space::ALL.len()..).zip(&self.objects).map(|(class, &(object, space))| (object, space, self.root(class)))
    }
}
