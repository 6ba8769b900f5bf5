//! Hides from LLVM how a value was made. This takes no instruction.

use ferrocl_llvm::{Builder, Value};

/// Takes floats, and integers of 32 or 64 bits.
pub fn fenced(builder: &Builder, value: Value) -> Value {
    let (ty, context) = (value.ty(), value.context());
    if ty.scalar().is_float() {
        return builder.math("llvm.arithmetic.fence", &[value]);
    }
    let float = if ty.scalar().bits() == 32 { context.float() } else { context.double() };
    builder.bitcast(fenced(builder, builder.bitcast(value, ty.with_scalar(float))), ty)
}

/// Puts a fence between an instruction and all its users.
pub fn fence_result(instruction: Value) {
    let builder = Builder::before(instruction.next().expect("a block ends in a terminator"));
    let (users, hidden) = (instruction.users(), fenced(&builder, instruction));
    for user in users {
        user.replace_operand(instruction, hidden);
    }
}
