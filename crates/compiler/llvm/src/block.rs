//! Basic blocks.

use std::fmt;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Opcode, Value, list};

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub LLVMBasicBlockRef);

impl fmt::Debug for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_value().fmt(formatter)
    }
}

impl Value {
    /// Only for a value that is a block.
    pub fn as_block(self) -> Block {
        Block(ffi!(LLVMValueAsBasicBlock(self.0)))
    }
}

impl Block {
    pub fn as_value(self) -> Value {
        Value(ffi!(LLVMBasicBlockAsValue(self.0)))
    }

    pub fn function(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstInstruction(self.0)), LLVMGetNextInstruction, Value)
    }

    pub fn first(self) -> Option<Value> {
        Value::from_nullable(ffi!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn phis(self) -> Vec<Value> {
        std::iter::successors(self.first(), |at| at.next()).take_while(|at| at.is(Opcode::LLVMPHI)).collect()
    }

    /// The first instruction that is not a phi, in a block that is complete.
    pub fn after_phis(self) -> Value {
        let mut instructions = std::iter::successors(self.first(), |at| at.next());
        instructions.find(|at| !at.is(Opcode::LLVMPHI)).expect("a block ends in a terminator")
    }

    pub fn terminator(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockTerminator(self.0)))
    }

    /// For a conditional branch, the target when it is taken comes first.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        (0..ffi!(LLVMGetNumSuccessors(terminator)))
            .map(|index| Self(ffi!(LLVMGetSuccessor(terminator, index))))
            .collect()
    }

    pub fn predecessors(self) -> Vec<Self> {
        self.as_value().users().into_iter().filter(|user| user.is_instruction()).map(Value::block).collect()
    }

    pub fn move_after(self, other: Self) {
        ffi!(LLVMMoveBasicBlockAfter(self.0, other.0));
    }

    pub fn move_to(self, function: Value) {
        ffi!(LLVMRemoveBasicBlockFromParent(self.0));
        ffi!(LLVMAppendExistingBasicBlock(function.0, self.0));
    }

    pub fn erase(self) {
        ffi!(LLVMDeleteBasicBlock(self.0));
    }
}
