//! Writes the group function, which is the last phase: a [loop over gangs](gang_loop) for each region, and with several
//! regions the [code that runs them in order](dispatch).

pub mod clipping;
pub mod compaction;
mod dispatch;
pub mod gang_loop;

use ferrocl_llvm::{Builder, IntPredicate, Linkage, Place, Value};

use self::gang_loop::GangLoop;
use crate::arena::Slots;
use crate::edit::variable;
use crate::gang::Gang;
use crate::regions::Regions;
use crate::widen::{Library, Site};
use crate::{ARENA, LAUNCH_ITEMS};

/// What all the regions of a group share.
pub struct Group<'a> {
    builder: Builder,
    library: &'a Library,
    arguments: Vec<Value>,
    /// Along each dimension, as 32-bit integers.
    sizes: [Value; 3],
    /// Present if each work-item has its own slot.
    pitch: Option<Value>,
}

impl Group<'_> {
    /// Positions never wrap round.
    fn sum(&self, first: Value, second: Value) -> Value {
        self.builder.add(first, second).without_wrap(true, true)
    }

    /// The site of the gang whose first work-item has this position, in the order of the gang's dimensions.
    fn site(&self, gang: Gang, arguments: &[Value], [x, y, z]: [Value; 3]) -> Site {
        let (builder, context) = (&self.builder, self.builder.context());
        let [across, down, _] = gang.dimensions.map(|dimension| self.sizes[dimension]);
        let product = |a, b| builder.mul(a, b).without_wrap(true, true);
        let mut position = [x; 3];
        (position[gang.dimensions[1]], position[gang.dimensions[2]]) = (y, z);
        let linear = self.sum(product(self.sum(product(z, down), y), across), x);
        let (slot, slots_per_row, pitch) = match self.pitch {
            Some(pitch) => (linear, across, pitch),
            None => (context.i32(0), context.i32(gang.span().into()), context.i32(gang.items().into())),
        };
        let [spare, launch_items] = [ARENA, LAUNCH_ITEMS].map(|index| arguments[index as usize]);
        Site { position, linear, slot, slots_per_row, pitch, spare, launch_items }
    }

    /// The work-items from a gang's first to the end of the group, along its lanes and its rows.
    fn left_from(&self, gang: Gang, first: [Value; 3]) -> [Value; 2] {
        [0, 1].map(|axis| self.builder.sub(self.sizes[gang.dimensions[axis]], first[axis]))
    }

    /// The mask of a part, if only the first `count` work-items of its row exist.
    fn lanes_below(&self, gang: Gang, part: usize, count: Value) -> Value {
        let lanes: Vec<_> =
            (0..gang.lanes).map(|lane| count.ty().constant(gang.start_of(part) + i64::from(lane))).collect();
        self.builder.compare(IntPredicate::LLVMIntSLT, Value::vector(&lanes), self.builder.splat(count, gang.lanes))
    }
}

/// `sizes` gives the work-items along each dimension, from the parameters of the new function.
pub fn write(
    item: Value,
    regions: &Regions,
    gang_loops: &[GangLoop],
    library: &Library,
    slots: Slots,
    sizes: impl FnOnce(&Builder, &[Value]) -> [Value; 3],
) -> Value {
    let context = item.context();
    let function = item.add_derived_function(&format!("{}.group", item.name()), item.content_type());
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_attribute(Place::Function, "nounwind", 0);
    let builder = context.builder();
    builder.move_to_end(context.append_block(function, ""));
    function.take_subprogram(item);
    let arguments = function.parameters();
    let sizes = sizes(&builder, &arguments);
    let pitch = if gang_loops.len() > 1 { Some(slots.pitch(&builder, sizes)) } else { None };
    let group = Group { builder, library, arguments, sizes, pitch };
    match gang_loops {
        [only] => only.write(&group, &group.arguments),
        _ => dispatch::write(
            &group,
            regions,
            gang_loops,
            variable(&group.builder, context.structure(&regions.state.fields, false)),
        ),
    }
    group.builder.ret(None);
    function
}
