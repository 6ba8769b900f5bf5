//! Work-groups and their work-items by linear id.

use ferrocl_device::NdRange;

fn split(mut linear: u64, sides: [u64; 3]) -> [u64; 3] {
    sides.map(|side| {
        let id = linear % side;
        linear /= side;
        id
    })
}

pub struct Group<'a> {
    range: &'a NdRange,
    pub id: [u64; 3],
    /// The last group of a dimension may be smaller.
    sides: [u64; 3],
}

impl<'a> Group<'a> {
    pub fn new(range: &'a NdRange, linear: u64) -> Self {
        let id = split(linear, [0, 1, 2].map(|axis| range.global[axis].div_ceil(range.local[axis])));
        let side = |axis: usize| range.local[axis].min(range.global[axis] - id[axis] * range.local[axis]);
        Self { range, id, sides: [0, 1, 2].map(side) }
    }

    pub fn items(&self) -> usize {
        self.sides.iter().product::<u64>() as usize
    }

    pub fn local_id(&self, item: usize) -> [u64; 3] {
        split(item as u64, self.sides)
    }

    pub fn global_id(&self, item: usize) -> [u64; 3] {
        let (NdRange { offset, local, .. }, within) = (self.range, self.local_id(item));
        [0, 1, 2].map(|axis| offset[axis] + self.id[axis] * local[axis] + within[axis])
    }
}
