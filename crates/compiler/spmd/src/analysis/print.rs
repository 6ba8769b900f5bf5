//! Prints what the analyses have found, for the dumps `shapes` and `plan`.

use std::fmt;

use ferrocl_llvm::Value;

use super::access::{AccessGroup, Pattern};
use super::shape::{Shape, Shapes};
use super::stride::Stride;
use super::{Body, Plan};

impl fmt::Display for Stride {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Varying => write!(formatter, "varying"),
            Self::UNIFORM => write!(formatter, "uniform"),
            Self::Affine { amount, .. } if self.is_exact() => write!(formatter, "stride {amount}"),
            Self::Affine { amount, bits: 0 } => write!(formatter, "likely stride {amount}"),
            Self::Affine { amount, bits } => write!(formatter, "stride {amount} in {bits} bits"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.stride, if self.per_row { ", per row" } else { "" })
    }
}

impl fmt::Display for AccessGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_store() { "store" } else { "load" };
        write!(formatter, "{kind} of {} x {} bytes, ", self.members.len(), self.size)?;
        match self.pattern {
            Pattern::Uniform => write!(formatter, "uniform")?,
            Pattern::Strided(elements) => write!(formatter, "strided by {elements}")?,
            Pattern::Scattered => write!(formatter, "scattered")?,
        }
        let test = if self.needs_test() { ", tested at run time" } else { "" };
        write!(formatter, ", {}-bit offsets{test}", self.address.bits())
    }
}

impl Shapes {
    /// The body's IR, with the shape in front of each instruction that gives a value.
    pub fn print(&self, body: &Body) -> String {
        // LLVM numbers all of a function's values each time that it prints one, so the function is printed just once.
        // In normal form, each instruction is one line.
        let mut instructions = body.function.instructions().into_iter();
        let mut text = String::new();
        for line in format!("{:?}", body.function).lines() {
            let is_instruction = line.starts_with("  ") && !line.starts_with("   ");
            let instruction = if is_instruction { instructions.next() } else { None };
            let shape = instruction.filter(|at| !at.ty().is_void()).map(|at: Value| self.of(at).to_string());
            text += &format!("{:<28}{line}\n", shape.unwrap_or_default());
        }
        text
    }
}

impl Plan {
    /// The gang, and then each node with its mask, its branch and its access groups.
    pub fn print(&self, body: &Body) -> String {
        let mut text = format!("gang: {}\n", self.gang);
        for (number, node) in body.cfg.nodes.iter().enumerate() {
            let role = match node.loop_id {
                Some(loop_id) if node.block.is_none() => format!(", back edge of loop {loop_id}"),
                Some(loop_id) if body.cfg.is_header(number) => format!(", header of loop {loop_id}"),
                _ => String::new(),
            };
            let mask = if self.flow.has_own_mask[number] { ", own mask" } else { "" };
            text += &format!("node {number}{role}{mask}\n");
            let instructions = node.block.map(|block| block.instructions()).unwrap_or_default();
            for access_group in instructions.iter().filter_map(|at| self.accesses.groups.get(at)) {
                text += &format!("  {access_group}\n");
            }
            if let Some(condition) = body.cfg.condition(number) {
                let kind = if self.shapes.is_uniform(condition) { "uniform" } else { "divergent" };
                text += &format!("  {kind} branch to {:?}\n", node.successors);
            }
        }
        text
    }
}
