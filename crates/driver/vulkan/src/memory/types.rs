//! Which of a GPU's types of memory serves which purpose.

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::driver::Physical;
use crate::switches::{self, Feature};

const MAPPABLE: Flags = Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());
const KNOWN: Flags = Flags::from_raw(MAPPABLE.as_raw() | Flags::DEVICE_LOCAL.as_raw() | Flags::HOST_CACHED.as_raw());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// What kernels work in. The host reaches it only where memory is unified.
    Device,
    /// The host writes and reads it, and the GPU copies from it and to it.
    Staging,
    /// The host writes a little, which kernels then read often.
    Upload,
}

pub struct MemoryTypes {
    pub is_unified: bool,
    /// For each purpose, the indices of the types that suit, the best first.
    ranked: [Vec<u32>; 3],
}

impl MemoryTypes {
    pub fn of(physical: &Physical) -> Self {
        let may_unify = physical.is_integrated() && switches::allows(Feature::UnifiedMemory);
        Self::rank(physical.memory.memory_types_as_slice(), physical.memory.memory_heaps_as_slice(), may_unify)
    }

    fn rank(types: &[vk::MemoryType], heaps: &[vk::MemoryHeap], may_unify: bool) -> Self {
        let ranked = |required: Flags, wanted: Flags, unwanted: Flags| {
            let suits = |it: &vk::MemoryType| it.property_flags.contains(required) && KNOWN.contains(it.property_flags);
            let mut found: Vec<_> = (0..).zip(types).filter(|(_, it)| suits(it)).collect();
            found.sort_by_key(|(_, it)| {
                let heap_bytes = heaps[it.heap_index as usize].size;
                (!it.property_flags.contains(wanted), it.property_flags.intersects(unwanted), u64::MAX - heap_bytes)
            });
            found.into_iter().map(|(index, _)| index).collect::<Vec<u32>>()
        };
        // The host reads memory that it does not cache a hundred times slower, so a copy would be faster than a map.
        let unified = ranked(MAPPABLE | Flags::HOST_CACHED, Flags::DEVICE_LOCAL, Flags::empty());
        let is_unified = may_unify && !unified.is_empty();
        let device =
            if is_unified { unified } else { ranked(Flags::DEVICE_LOCAL, Flags::empty(), Flags::HOST_VISIBLE) };
        let staging = ranked(MAPPABLE, Flags::HOST_CACHED, Flags::DEVICE_LOCAL);
        Self { is_unified, ranked: [device, staging, ranked(MAPPABLE, Flags::DEVICE_LOCAL, Flags::empty())] }
    }

    pub(super) fn suited_to(&self, purpose: Purpose) -> &[u32] {
        &self.ranked[purpose as usize]
    }

    pub(super) fn is_mapped(&self, purpose: Purpose) -> bool {
        purpose != Purpose::Device || self.is_unified
    }

    /// The size of the heap that kernels work in.
    pub fn device_bytes(&self, physical: &Physical) -> u64 {
        let heap_of = |&index: &u32| physical.memory.memory_types[index as usize].heap_index as usize;
        self.suited_to(Purpose::Device).first().map_or(0, |index| physical.memory.memory_heaps[heap_of(index)].size)
    }
}

#[test]
fn each_purpose_gets_its_type() {
    let types = [
        (Flags::empty(), 1),
        (Flags::DEVICE_LOCAL | MAPPABLE, 2),
        (Flags::DEVICE_LOCAL | Flags::PROTECTED, 0),
        (Flags::DEVICE_LOCAL, 0),
        (MAPPABLE, 1),
        (MAPPABLE | Flags::HOST_CACHED, 1),
    ];
    let types = types.map(|(property_flags, heap_index)| vk::MemoryType { property_flags, heap_index });
    let heaps = [8 << 30, 16 << 30, 256 << 20].map(|size| vk::MemoryHeap { size, ..Default::default() });
    let best = |types: &[vk::MemoryType], may_unify| {
        let found = MemoryTypes::rank(types, &heaps, may_unify);
        (found.is_unified, found.ranked.map(|ranked| ranked[0]))
    };
    assert_eq!(best(&types, false), (false, [3, 5, 1]));
    assert_eq!(best(&types, true), (true, [5, 5, 1]));
    assert_eq!(best(&types[..5], true), (false, [3, 4, 1]));
}
