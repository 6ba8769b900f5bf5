//! The table of primitives: the functions that `builtins/cl/primitives.h` declares and each back end provides.

use ferrocl_llvm::{Module, Value};

const PREFIX: &str = "__ferrocl_";

/// What a primitive tells a work-item about its work-group, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reveals {
    Nothing,
    /// The sizes that were enqueued, which are the same for all groups.
    Layout,
    /// The size of its own group, which may be smaller at the end of the range.
    OwnSize,
    /// Which group it is in, or where in it.
    Position,
    /// The same, by an operation that the lanes of a sub-group do together.
    Neighbours,
}

/// A name that ends in `_` stands for a family.
const TABLE: [(Reveals, &str); 5] = [
    (
        Reveals::Nothing,
        "global_id global_size global_offset work_dim is_local is_private image_format clock service variables \
        has_fma has_double is_gpu estimate_bits has_exponents rsqrt_estimate scale_ exponent_ significand_ each_",
    ),
    (Reveals::Layout, "enqueued_local_size num_groups sub_group_width"),
    (Reveals::OwnSize, "local_size"),
    (Reveals::Position, "local_id group_id barrier group_scratch lane sub_group_id"),
    (Reveals::Neighbours, "sub_group_barrier ballot shuffle_ reduce_ scan_"),
];

fn look_up(name: &str) -> Option<Reveals> {
    let matches = |entry: &str| name == entry || (entry.ends_with('_') && name.starts_with(entry));
    TABLE.into_iter().find(|(_, names)| names.split_whitespace().any(matches)).map(|(reveals, _)| reveals)
}

/// One that is not in the table is taken to tell a position.
pub fn reveals(name: &str) -> Reveals {
    look_up(name).unwrap_or(Reveals::Position)
}

/// The name of a primitive, without its prefix.
pub fn name_of(function: Value) -> Option<String> {
    function.name().strip_prefix(PREFIX).filter(|_| function.is_declaration()).map(String::from)
}

/// The primitives that the module calls, with their names.
pub fn used(module: Module) -> impl Iterator<Item = (String, Value)> {
    let called = module.functions().into_iter().filter(|function| function.is_used());
    called.filter_map(|function| Some((name_of(function)?, function)))
}

/// The most that any work-item of the module can tell about its group.
pub fn most_revealed(module: Module) -> Reveals {
    used(module).map(|(name, _)| reveals(&name)).max().unwrap_or(Reveals::Nothing)
}

pub fn calls(module: Module, name: &str) -> Vec<Value> {
    module.calls(&format!("{PREFIX}{name}"))
}

/// The primitives that are constants of a target. `primitives.h` says what each means.
pub struct Constants {
    pub has_fma: bool,
    pub has_exponents: bool,
    pub is_gpu: bool,
    pub estimate_bits: u32,
    pub sub_group_width: u32,
}

pub fn fold_constants(module: Module, constants: &Constants) {
    let values = [
        ("has_fma", constants.has_fma.into()),
        ("has_exponents", constants.has_exponents.into()),
        ("is_gpu", constants.is_gpu.into()),
        ("estimate_bits", constants.estimate_bits),
        ("sub_group_width", constants.sub_group_width),
    ];
    for (name, value) in values {
        for call in calls(module, name) {
            call.replace_and_erase(call.ty().constant(value.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_every_primitive_of_the_header() {
        let header = include_str!("../../../builtins/cl/primitives.h");
        let name = |rest: &'static str| rest.split(['(', '#']).next().unwrap();
        let missing: Vec<_> = header.split(PREFIX).skip(1).map(name).filter(|name| look_up(name).is_none()).collect();
        assert_eq!(missing, [""; 0]);
    }
}
