//! The indices into rows and member arrays that lead to an access. One that is too large may stay within its object.

use ferrocl_llvm::{Builder, Opcode, Value};

pub struct Subscript {
    pub index: Value,
    pub length: u64,
}

impl Subscript {
    /// Those of one `getelementptr` that may be out of range. An array of one element may stand for a longer one.
    pub fn doubtful_in(step: Value) -> Vec<Self> {
        let (mut ty, mut found) = (step.indexed_type(), Vec::new());
        for index in step.operands().skip(2) {
            let is_in_range = index.as_unsigned().is_some_and(|index| index < ty.length());
            if ty.is_array() && ty.length() > 1 && !is_in_range {
                found.push(Self { index, length: ty.length() });
            }
            ty = ty.member(if ty.is_struct() { index.as_unsigned().unwrap_or(0) as u32 } else { 0 });
        }
        found
    }

    /// Those that select the very element at `pointer`. Arithmetic on a pointer ends the search, since it may lead back
    /// from the end of an array, or on purpose through all rows.
    pub fn leading_to(mut pointer: Value) -> Vec<Self> {
        let mut found = Vec::new();
        loop {
            match pointer.opcode() {
                Some(Opcode::LLVMAddrSpaceCast) => {}
                Some(Opcode::LLVMGetElementPtr) if pointer.operand_count() > 1 => {
                    found.extend(Self::doubtful_in(pointer));
                    if !pointer.operand(1).is_zero() {
                        return found;
                    }
                }
                _ => return found,
            }
            pointer = pointer.operand(0);
        }
    }

    /// Gives the index as a word, and whether it is out of range.
    pub fn test(&self, builder: &Builder) -> (Value, Value) {
        let index = builder.resize(self.index, builder.context().int(64), true);
        (index, builder.not(builder.below(index, builder.context().i64(self.length as i64))))
    }
}
