//! Expands each `memcpy` and `memset` of a constant length into loads and stores.
//!
//! Those can be widened, where the call would run lane by lane. It comes before private arrays are laid out, since a
//! call would let their addresses escape.

use ferrocl_llvm::{Builder, Place, Value};

use crate::analysis::effect::intrinsic_name;
use crate::edit::{detach_head, repeat};

/// Longer blocks are moved by a loop.
const MOST_UNROLLED: u64 = 32;

pub fn expand(function: Value) {
    for call in function.instructions() {
        let is_copy = match intrinsic_name(call).as_deref() {
            Some("memcpy") => true,
            Some("memset") => false,
            _ => continue,
        };
        let Some(bytes) = call.operand(2).as_unsigned().filter(|&bytes| bytes > 0) else { continue };
        let alignment = |index| call.attribute_value(Place::Parameter(index), "align").unwrap_or(1);
        let size = (1 << bytes.trailing_zeros().min(2)).min(alignment(0)).min(if is_copy { alignment(1) } else { 4 });
        let builder = Builder::before(call);
        let context = builder.context();
        let ty = context.int(8 * size as u32);
        let is_volatile = !call.operand(3).is_zero();
        let move_one = |offset: Value| {
            let value = if is_copy {
                let load = builder.load(ty, builder.offset(call.operand(1), offset));
                load.set_volatile(is_volatile);
                load
            } else {
                builder.mul(builder.resize(call.operand(1), ty, false), ty.constant(0x0101_0101))
            };
            builder.store(value, builder.offset(call.operand(0), offset)).set_volatile(is_volatile);
        };
        if bytes / size <= MOST_UNROLLED {
            for offset in (0..bytes).step_by(size as usize) {
                move_one(context.i64(offset as i64));
            }
        } else {
            builder.move_to_end(detach_head(call));
            repeat(&builder, context.i64(bytes as i64), size as i64, move_one);
            builder.jump(call.block());
        }
        call.erase();
    }
}
