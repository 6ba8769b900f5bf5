//! The happens-before relation: which earlier accesses are ordered before the present one.
//!
//! A logical clock ticks at each group, barrier and release. Barriers are followed exactly. Messages through atomics
//! are followed leniently: a release counts as seen by any later atomic read, whatever its address.

use ferrocl_abi::check::Space;

const ITEM_BITS: u32 = 12;
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;
pub const ALL_FENCES: u64 = LOCAL_FENCE | GLOBAL_FENCE;

/// An access: when, by which site, and by which work-item of the group of that time. There is none at time zero.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    time: u32,
    site_and_item: u32,
}

impl Stamp {
    pub fn site(self) -> usize {
        (self.site_and_item >> ITEM_BITS) as usize
    }

    /// The same work-item at another site.
    pub fn at(self, site: usize) -> Self {
        Self { site_and_item: (site << ITEM_BITS | self.item()) as u32, ..self }
    }

    pub fn item(self) -> usize {
        self.site_and_item as usize % (1 << ITEM_BITS)
    }
}

/// A time for each work-item of a group, and one that holds for all.
#[derive(Default)]
struct Times {
    all: u32,
    /// As long as it has needed to be.
    each: Vec<u32>,
}

impl Times {
    fn get(&self, item: usize) -> u32 {
        self.each.get(item).map_or(self.all, |&own| own.max(self.all))
    }

    fn set(&mut self, item: usize, time: u32) {
        self.each.resize(self.each.len().max(item + 1), 0);
        self.each[item] = time;
    }
}

struct Group {
    id: u64,
    start: u32,
    /// Accesses before these times have been published.
    released: Option<Box<Times>>,
}

#[derive(Default)]
pub struct Order {
    now: u32,
    /// The running one is last.
    groups: Vec<Group>,
    group_start: u32,
    /// The last barriers that covered each kind of memory.
    local_barrier: u32,
    global_barrier: u32,
    sub_group_size: usize,
    /// By sub-group.
    sub_group_barriers: Times,
    acquired: Times,
}

impl Order {
    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    /// After four thousand million ticks, accesses can no longer be told apart.
    pub fn has_run_out(&self) -> bool {
        self.now == u32::MAX
    }

    #[inline]
    pub fn stamp(&self, site: usize, item: usize) -> Stamp {
        Stamp { time: self.now, site_and_item: (site << ITEM_BITS | item) as u32 }
    }

    pub fn group(&self) -> Option<u64> {
        self.groups.last().map(|group| group.id)
    }

    fn running_at(&self, stamp: Stamp) -> &Group {
        &self.groups[self.groups.partition_point(|group| group.start <= stamp.time) - 1]
    }

    pub fn group_of(&self, stamp: Stamp) -> u64 {
        self.running_at(stamp).id
    }

    pub fn start_group(&mut self, id: u64) {
        let start = self.tick();
        self.groups.push(Group { id, start, released: None });
        (self.group_start, self.local_barrier, self.global_barrier) = (start, start, start);
        self.acquired = Times::default();
    }

    pub fn pass_barrier(&mut self, fences: u64) {
        let now = self.tick();
        for (fence, barrier) in [(LOCAL_FENCE, &mut self.local_barrier), (GLOBAL_FENCE, &mut self.global_barrier)] {
            *barrier = if fences & fence == 0 { *barrier } else { now };
        }
        self.acquired.all = self.acquired.each.drain(..).fold(self.acquired.all, u32::max);
    }

    pub fn join_sub_group(&mut self, item: usize, size: usize) {
        let now = self.tick();
        self.sub_group_size = size;
        self.sub_group_barriers.set(item / size, now);
    }

    pub fn release(&mut self, item: usize) {
        let now = self.tick();
        if let Some(group) = self.groups.last_mut() {
            let released = group.released.get_or_insert_default();
            released.all = self.global_barrier;
            released.set(item, now);
        }
    }

    pub fn acquire(&mut self, item: usize) {
        self.acquired.set(item, self.now);
    }

    #[inline]
    pub fn is_of_this_group(&self, stamp: Stamp) -> bool {
        stamp.time >= self.group_start
    }

    /// Whether no barrier lies between `earlier` and what `item` does now.
    #[inline]
    pub fn is_concurrent(&self, earlier: Stamp, item: usize, space: Space) -> bool {
        if !self.is_of_this_group(earlier) {
            return earlier.time != 0 && space != Space::Local;
        }
        let barrier = if space == Space::Local { self.local_barrier } else { self.global_barrier };
        let has_joined =
            |size| earlier.item() / size == item / size && earlier.time < self.sub_group_barriers.get(item / size);
        earlier.item() != item
            && earlier.time >= barrier
            && !(self.sub_group_size > 0 && has_joined(self.sub_group_size))
    }

    /// Whether `earlier` has been published, and `item` may have learnt of that.
    pub fn was_passed_on(&self, earlier: Stamp, item: usize) -> bool {
        let is_published = |released: &Times| earlier.time < released.get(earlier.item());
        earlier.time < self.acquired.get(item) && self.running_at(earlier).released.as_deref().is_some_and(is_published)
    }
}
