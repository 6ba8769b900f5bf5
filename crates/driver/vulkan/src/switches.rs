//! `FERROCL_VULKAN_WITHOUT`: features to leave unused, to get round a faulty driver or to act like a lesser GPU.

use ferrocl_abi::vulkan::{Abilities, Arithmetic, Profile};
use ferrocl_os::process::PerProcess;
use ferrocl_os::settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    UnifiedMemory,
    Textures,
    ComputeQueue,
    Double,
    Half,
    SubGroups,
    SingleDenormals,
    /// Of all three floating-point types.
    Arithmetic(Arithmetic),
    Abilities(Abilities),
}

const NAMES: [(&str, Feature); 18] = [
    ("unified-memory", Feature::UnifiedMemory),
    ("textures", Feature::Textures),
    ("compute-queue", Feature::ComputeQueue),
    ("double", Feature::Double),
    ("half", Feature::Half),
    ("sub-groups", Feature::SubGroups),
    ("denormals", Feature::SingleDenormals),
    ("fma", Feature::Arithmetic(Arithmetic::FUSED_FMA)),
    ("exact-division", Feature::Arithmetic(Arithmetic::EXACT_DIVISION.union(Arithmetic::EXACT_SQRT))),
    ("int8", Feature::Abilities(Abilities::INT8)),
    ("int16", Feature::Abilities(Abilities::INT16)),
    ("storage8", Feature::Abilities(Abilities::STORAGE_8)),
    ("storage16", Feature::Abilities(Abilities::STORAGE_16)),
    ("int64-atomics", Feature::Abilities(Abilities::INT64_ATOMICS)),
    ("float-atomics", Feature::Abilities(Abilities::GLOBAL_FLOAT_ADD.union(Abilities::LOCAL_FLOAT_ADD))),
    ("explicit-layout", Feature::Abilities(Abilities::EXPLICIT_LAYOUT)),
    ("memory-model", Feature::Abilities(Abilities::MEMORY_MODEL)),
    ("sub-group-arithmetic", Feature::Abilities(Abilities::SUB_GROUP_ARITHMETIC)),
];

fn switched_off() -> &'static [Feature] {
    static OFF: PerProcess<Vec<Feature>> = PerProcess::new();
    OFF.get_or_init(|| {
        let places = settings::choices("FERROCL_VULKAN_WITHOUT", &NAMES.map(|(name, _)| name));
        places.into_iter().map(|place| NAMES[place].1).collect()
    })
}

pub fn allows(feature: Feature) -> bool {
    !switched_off().contains(&feature)
}

pub fn restrict(mut profile: Profile) -> Profile {
    for &feature in switched_off() {
        match feature {
            Feature::UnifiedMemory | Feature::Textures | Feature::ComputeQueue => {}
            Feature::Double => profile.double = Arithmetic::empty(),
            Feature::Half => profile.half = Arithmetic::empty(),
            Feature::SubGroups => {
                profile.sub_group_size = 1;
                profile.abilities -= Abilities::SUB_GROUP_ARITHMETIC;
            }
            Feature::SingleDenormals => profile.single -= Arithmetic::KEEPS_DENORMALS,
            Feature::Arithmetic(flags) => {
                for arithmetic in [&mut profile.half, &mut profile.single, &mut profile.double] {
                    *arithmetic -= flags;
                }
            }
            Feature::Abilities(flags) => profile.abilities -= flags,
        }
    }
    profile
}
