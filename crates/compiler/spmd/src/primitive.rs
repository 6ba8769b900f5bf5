//! The functions that have a meaning to the vectorizer.
//!
//! The back end lowers `get_local_id`, `barrier` and the sub-group functions to calls of these. The analyses know their
//! shapes, barrier fission splits at the barriers and yields, and widening replaces the rest, but for the elementwise
//! ones.

use ferrocl_llvm::{Builder, Module, Place, Type, Value};

const PREFIX: &str = "__ferrocl_";

/// The start of the name of a pure function that the back end provides for scalars and vectors alike.
pub const ELEMENTWISE: &str = "__ferrocl_each_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// Its argument plus the item's position in the group along a dimension. The sum is below 2³¹.
    Id(usize),
    /// The item's place among those whose private memory is interleaved.
    Slot,
    /// The number of such places.
    Pitch,
    Barrier,
    /// Lets the other work-items run.
    Yield,
    /// Whether a condition holds for all the active work-items of a gang.
    All,
    Lane,
    SubGroupId,
    SubGroupBarrier,
    Ballot,
    Shuffle,
    Reduce,
    Scan {
        inclusive: bool,
    },
    Elementwise,
}

impl Primitive {
    pub fn of(instruction: Value) -> Option<Self> {
        Self::named(&instruction.callee().filter(|callee| !callee.is_intrinsic())?.name())
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix(PREFIX)? {
            "id_0" => Self::Id(0),
            "id_1" => Self::Id(1),
            "id_2" => Self::Id(2),
            "slot" => Self::Slot,
            "pitch" => Self::Pitch,
            "barrier" => Self::Barrier,
            "yield" => Self::Yield,
            "all" => Self::All,
            "lane" => Self::Lane,
            "sub_group_id" => Self::SubGroupId,
            "sub_group_barrier" => Self::SubGroupBarrier,
            "ballot" => Self::Ballot,
            rest if rest.starts_with("shuffle_") => Self::Shuffle,
            rest if rest.starts_with("reduce_") => Self::Reduce,
            rest if rest.starts_with("scan_") => Self::Scan { inclusive: rest.starts_with("scan_inclusive") },
            _ if name.starts_with(ELEMENTWISE) => Self::Elementwise,
            _ => return None,
        })
    }

    /// Whether the result depends on the arguments and the work-item alone.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Id(_) | Self::Slot | Self::Pitch | Self::Lane | Self::SubGroupId | Self::Elementwise)
    }

    pub fn needs_sub_groups(self) -> bool {
        use Primitive::*;
        !matches!(self, Id(_) | Slot | Pitch | Barrier | Yield | All | Elementwise)
    }
}

pub fn declare_pure(module: Module, name: &str, ty: Type) -> Value {
    let function = module.declare(name, ty);
    for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
    function
}

fn call_pure(builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let function =
        declare_pure(builder.module(), &format!("{PREFIX}{name}"), builder.context().int(32).function(&types));
    builder.call(function, arguments)
}

/// `origin` plus the item's position in its group, as a 32-bit integer below `limit`.
pub fn id(builder: &Builder, dimension: usize, origin: Value, limit: u32) -> Value {
    let call = call_pure(builder, &format!("id_{dimension}"), &[origin]);
    let context = builder.context();
    call.set_metadata("range", Some(context.metadata_node(&[context.i32(0), context.i32(limit.into())])));
    call
}

pub fn slot(builder: &Builder) -> Value {
    call_pure(builder, "slot", &[])
}

pub fn pitch(builder: &Builder) -> Value {
    call_pure(builder, "pitch", &[])
}

pub fn ballot(builder: &Builder, vote: Value) -> Value {
    let (ty, lanes) = (builder.context().int(32), builder.context().int(64));
    builder.call(
        builder.module().declare(&format!("{PREFIX}ballot"), lanes.function(&[ty])),
        &[builder.resize(vote, ty, false)],
    )
}

pub fn all(builder: &Builder, condition: Value) -> Value {
    let ty = condition.ty().function(&[condition.ty()]);
    builder.call(builder.module().declare(&format!("{PREFIX}all"), ty), &[condition])
}

pub fn call_yield(builder: &Builder) {
    builder.call(builder.module().declare(&format!("{PREFIX}yield"), builder.context().void().function(&[])), &[]);
}
