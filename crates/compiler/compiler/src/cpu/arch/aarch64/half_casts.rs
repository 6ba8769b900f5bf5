//! Hides where the bits of a single `half` come from.
//!
//! LLVM 22 cannot select a cast from two bytes in a vector to a `half`, and it finds one through any chain of casts. So
//! the bits pass through `llvm.arithmetic.fence`, which takes no instruction. This must run after the optimizer.

use ferrocl_llvm::{Builder, Module, Opcode, Value};

pub fn fence(module: Module) {
    let makes_half = |at: &Value| at.is(Opcode::LLVMBitCast) && at.ty().scalar().is_float() && at.ty().bits() == 16;
    for cast in module.instructions().filter(makes_half) {
        let (builder, context) = (Builder::before(cast), cast.context());
        let (short, word) = (context.int(16), context.int(32));
        let widened = builder.resize(builder.bitcast(cast.operand(0), short), word, false);
        let hidden = builder.math("llvm.arithmetic.fence", &[builder.bitcast(widened, context.float())]);
        cast.set_operand(0, builder.resize(builder.bitcast(hidden, word), short, false));
    }
}
