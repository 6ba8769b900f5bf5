//! The memory that holds private arrays and what work-items keep across barriers.
//!
//! It is a table with a column for each *slot*, and [`pitch`](crate::primitive::pitch) slots in a row. Without
//! barriers, one gang after another uses the same slots. With them, each work-item of the group has its own.

use ferrocl_llvm::{Builder, Type, Value};

use crate::primitive;

pub const ALIGNMENT: u64 = 128;
/// The table starts after these bytes, which inactive lanes may write to.
pub const SPARE_BYTES: u64 = 128;
/// In bytes for each work-item. Larger arrays do not lie side by side, and their work-items run one at a time.
pub const LARGEST_VECTOR_ARRAYS: u64 = 64 << 10;
/// With less than this for each work-item, even the largest group's table has 32-bit offsets.
const SMALL_BYTES: u64 = 128 << 10;

/// The slots of a group whose work-items each have their own.
#[derive(Clone, Copy)]
pub struct Slots {
    /// The work-items are rounded up to a multiple of this power of two, since a gang may stick out of its group.
    pub multiple: u32,
    /// These keep the rows of a large group from falling into the same sets of the cache.
    pub extra: u32,
}

impl Slots {
    pub const PADDED: Self = Self { multiple: 64, extra: 16 };

    pub fn pitch(self, builder: &Builder, sizes: [Value; 3]) -> Value {
        let (context, items) = (builder.context(), builder.mul(builder.mul(sizes[0], sizes[1]), sizes[2]));
        let multiple = i64::from(self.multiple);
        let rounded = builder.and(builder.add(items, context.i32(multiple - 1)), context.i32(-multiple));
        builder.add(rounded, context.i32(self.extra.into()))
    }
}

pub struct Arena {
    pub pointer: Value,
    pub is_small: bool,
    /// For each slot.
    pub bytes: u64,
}

impl Arena {
    /// `pointer` is a parameter of a function that still has its arrays on the stack.
    pub fn new(pointer: Value) -> Self {
        Self { pointer, is_small: stack_bytes(pointer.parent_function()) < SMALL_BYTES, bytes: 0 }
    }

    /// The same arena in another function.
    pub fn seen_as(&self, pointer: Value) -> Self {
        Self { pointer, ..*self }
    }

    pub fn offset_type(&self) -> Type {
        self.pointer.context().int(if self.is_small { 32 } else { 64 })
    }

    pub fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let start = self.bytes.next_multiple_of(alignment);
        self.bytes = start + size.next_multiple_of(alignment);
        start
    }

    /// Where the work-item's element of `size` bytes is, in the row that starts `start` bytes into each slot.
    pub fn address(&self, builder: &Builder, start: Value, size: u64) -> Value {
        let ty = start.ty();
        let [pitch, slot] =
            [primitive::pitch(builder), primitive::slot(builder)].map(|count| builder.resize(count, ty, false));
        let row = builder.offset(builder.offset_by(self.pointer, SPARE_BYTES as i64), builder.mul(start, pitch));
        builder.offset(row, builder.mul(slot, ty.constant(size as i64)))
    }
}

/// What the arrays on a function's stack take.
pub fn stack_bytes(function: Value) -> u64 {
    let arrays = function.instructions().into_iter().filter(|at| at.is(ferrocl_llvm::Opcode::LLVMAlloca));
    arrays.map(|array| function.module().size_of(array.allocated_type())).fold(0, u64::saturating_add)
}
