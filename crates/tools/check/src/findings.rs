//! Puts faults in words, once for each place.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use ferrocl_abi::check::{Line, Origin, Plan};
use ferrocl_abi::program::Kernel;
use ferrocl_device::NdRange;
use ferrocl_os::process::{PerProcess, lock};

use crate::groups::Group;
use crate::objects::{Extent, Objects};
use crate::order::{Order, Stamp};
use crate::record::{Buffer, Finding, Kind, Place, Record, Witness};

#[derive(Clone, Copy)]
pub struct Access {
    pub stamp: Stamp,
    pub origin: Origin,
    pub address: u64,
    pub length: u64,
}

impl Access {
    pub fn offset(&self) -> i64 {
        self.address.wrapping_sub(self.origin.start()) as i64
    }
}

pub struct Reporter {
    pub plan: Plan,
    pub range: NdRange,
    extents: Vec<Extent>,
    kernel: String,
    arguments: usize,
    /// The kind, the object and two sites. A fault that repeats costs one look-up.
    seen: BTreeSet<(u8, usize, usize, usize)>,
}

impl Reporter {
    pub fn new(plan: Plan, kernel: &Kernel, range: NdRange, extents: Vec<Extent>) -> Self {
        Self {
            plan,
            range,
            extents,
            kernel: kernel.name.clone(),
            arguments: kernel.declared_arguments().len(),
            seen: BTreeSet::new(),
        }
    }

    #[cold]
    pub fn out_of_bounds(&mut self, order: &Order, access: &Access) {
        let what = if Objects::is_null(access.address) && access.origin.start() == 0 {
            "null-pointer"
        } else {
            "out-of-bounds"
        };
        self.bad_access(Kind::OutOfBounds, order, access, None, |at, _| format!("{what} {}", at.action));
    }

    #[cold]
    pub fn read_only(&mut self, order: &Order, access: &Access) {
        self.bad_access(Kind::ReadOnlyWrite, order, access, None, |at, _| {
            format!("{} to a read-only buffer", at.action)
        });
    }

    #[cold]
    pub fn unset(&mut self, order: &Order, access: &Access) {
        let message = |at: &Witness, _: &Witness| format!("{} of uninitialized local memory", at.action);
        self.bad_access(Kind::UninitializedRead, order, access, None, message);
    }

    #[cold]
    pub fn race(&mut self, order: &Order, access: &Access, earlier: Stamp) {
        self.bad_access(Kind::DataRace, order, access, Some(earlier), |at, other| {
            let scope = if at.group_id == other.group_id { "within a work-group" } else { "between work-groups" };
            format!("data race {scope}")
        });
    }

    pub fn has_race_on(&self, object: usize) -> bool {
        let kind = Kind::DataRace as u8;
        self.seen.range((kind, object, 0, 0)..(kind, object + 1, 0, 0)).next().is_some()
    }

    /// `waiting` holds the barrier of each work-item that has not returned.
    #[cold]
    pub fn divergence(&mut self, order: &Order, waiting: &[Option<usize>]) {
        let mut arrivals = waiting.iter().enumerate().filter_map(|(item, site)| Some(order.stamp((*site)?, item)));
        let Some(first) = arrivals.next() else { return };
        let (kind, other) = (Kind::BarrierDivergence, arrivals.find(|other| other.site() != first.site()));
        if self.seen.insert((kind as u8, 0, first.site(), other.unwrap_or(first).site())) {
            let here = waiting.iter().filter(|site| **site == Some(first.site())).count();
            let message = format!("barrier divergence ({here} of {} work-items arrive)", waiting.len());
            self.send(kind, message, self.witness(order, first), other.map(|other| self.witness(order, other)), None);
        }
    }

    fn bad_access(
        &mut self,
        kind: Kind,
        order: &Order,
        access: &Access,
        earlier: Option<Stamp>,
        message: impl Fn(&Witness, &Witness) -> String,
    ) {
        let index = access.origin.object();
        if !self.seen.insert((kind as u8, index, access.stamp.site(), earlier.unwrap_or(access.stamp).site())) {
            return;
        }
        let buffer = self.plan.objects.get(index).zip(self.extents.get(index)).map(|(object, extent)| Buffer {
            name: object.name.clone(),
            space: object.space,
            argument: (index < self.arguments).then_some(index),
            size: extent.size.map(|size| (extent.before + size).cast_unsigned()),
            offset: access.offset().wrapping_add(extent.before),
            length: access.length,
        });
        let (at, other) = (self.witness(order, access.stamp), earlier.map(|stamp| self.witness(order, stamp)));
        self.send(kind, message(&at, other.as_ref().unwrap_or(&at)), at, other, buffer);
    }

    fn witness(&self, order: &Order, stamp: Stamp) -> Witness {
        let (site, group) = (self.plan.sites[stamp.site()], Group::new(&self.range, order.group_of(stamp)));
        let Line { file, line, source } = self.plan.lines[site.line as usize].clone();
        let action = match (site.reads, site.writes, site.is_atomic) {
            (false, false, _) => "barrier",
            (true, true, _) => "atomic update",
            (true, false, true) => "atomic read",
            (false, true, true) => "atomic write",
            (true, false, false) => "read",
            (false, true, false) => "write",
        };
        let ids = [group.global_id(stamp.item()), group.local_id(stamp.item()), group.id];
        let [global_id, local_id, group_id] = ids.map(|id| id[..self.range.dimensions as usize].to_vec());
        Witness { action: action.into(), file, line, source, global_id, local_id, group_id }
    }

    fn send(&self, kind: Kind, message: String, at: Witness, other: Option<Witness>, buffer: Option<Buffer>) {
        static SENT: PerProcess<Mutex<HashSet<Place>>> = PerProcess::new();
        let finding = Finding { kind, kernel: self.kernel.clone(), message, at, other, buffer };
        if lock(SENT.get_or_init(Mutex::default)).insert(finding.place()) {
            Record::Found(finding.into()).write();
        }
    }
}
