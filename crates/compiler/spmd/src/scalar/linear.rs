//! Linearizes the local ids, so that the work-group is one row.
//!
//! A sub-group is a run of linear local ids, and a gang runs along one dimension. So a kernel with sub-group functions
//! needs this, unless its rows are whole sub-groups. Each id becomes a quotient or a remainder of the linear one.

use ferrocl_llvm::{Builder, Value};

use crate::MOST_ITEMS;
use crate::primitive::{self, Primitive};

/// Afterwards, dimension 0 counts all the work-items of a group of the given sizes.
pub fn linearize_ids(function: Value, sizes: [Value; 3]) {
    for call in function.instructions() {
        let Some(Primitive::Id(dimension)) = Primitive::of(call) else { continue };
        let builder = Builder::before(call);
        let linear = primitive::id(&builder, 0, call.ty().zero(), MOST_ITEMS);
        let outer = sizes[..dimension].iter().fold(linear, |rest, &size| builder.udiv(rest, size));
        let position = if dimension == 2 { outer } else { builder.urem(outer, sizes[dimension]) };
        call.replace_and_erase(builder.add(call.operand(0), position));
    }
}
