//! The rules, applied to each thing that a kernel is about to do.

use std::mem;

use ferrocl_abi::check::{Operation, Plan, Request, Site, Space, Uses};
use ferrocl_abi::program::Kernel;
use ferrocl_device::Launch;

use crate::findings::{Access, Reporter};
use crate::groups::Group;
use crate::objects::Objects;
use crate::order::{ALL_FENCES, Order, Stamp};
use crate::shadow::Shadow;

pub struct Checked {
    reporter: Reporter,
    objects: Objects,
    order: Order,
    shadow: Shadow,
    /// For each work-item of the group, the barrier at which it waits.
    waiting: Vec<Option<usize>>,
    fences: u64,
    /// One for each site. They are held back until the next barrier, since they may turn out to be races.
    unset_reads: Vec<Access>,
}

/// A volatile read beside atomic operations is how OpenCL C 1.x spells an atomic load.
fn conflict(one: &Site, other: &Site) -> bool {
    let suits_atomics = |site: &Site| site.is_atomic || site.is_volatile && !site.writes;
    (one.writes || other.writes) && !(suits_atomics(one) && suits_atomics(other))
}

impl Checked {
    pub fn new(plan: Plan, kernel: &Kernel, launch: &Launch<'_>) -> Self {
        let objects = Objects::new(&plan, kernel, launch);
        Self {
            reporter: Reporter::new(plan, kernel, launch.range, objects.extents.clone()),
            objects,
            order: Order::default(),
            shadow: Shadow::new(),
            waiting: Vec::new(),
            fences: ALL_FENCES,
            unset_reads: Vec::new(),
        }
    }

    #[inline]
    pub fn serve(&mut self, request: &Request) -> i64 {
        let item = request.item as usize;
        match request.operation {
            Operation::Access => return self.access(request).into(),
            Operation::Recall => return self.objects.recall(request.address).0 as i64,
            Operation::Remember => self.objects.remember(request.address, request.origin),
            Operation::Enter if self.order.group() != Some(request.amount) => self.start_group(request.amount),
            Operation::Depart if self.waiting[item].is_some() => self.pass_barrier(),
            Operation::Enter | Operation::Depart => {}
            Operation::LimitBarrier => self.fences = request.amount,
            Operation::Arrive => self.waiting[item] = Some(request.site as usize),
            Operation::JoinSubGroup => self.order.join_sub_group(item, request.amount as usize),
            Operation::Fence => self.order.release(item),
        }
        0
    }

    fn start_group(&mut self, id: u64) {
        self.report_unset_reads();
        self.order.start_group(id);
        self.objects.start_group();
        self.waiting.clear();
        self.waiting.resize(Group::new(&self.reporter.range, id).items(), None);
    }

    /// The first work-item to leave a barrier ends it for all.
    fn pass_barrier(&mut self) {
        self.report_unset_reads();
        if self.waiting.iter().any(|site| *site != self.waiting[0]) {
            self.reporter.divergence(&self.order, &self.waiting);
        }
        self.waiting.fill(None);
        self.order.pass_barrier(mem::replace(&mut self.fences, ALL_FENCES));
    }

    #[inline]
    fn access(&mut self, request: &Request) -> bool {
        let &Request { origin, address, amount: length, .. } = request;
        let (site, item) = (self.reporter.plan.sites[request.site as usize], request.item as usize);
        let extent = self.objects.extents.get(origin.object()).copied();
        let stamp = self.order.stamp(request.site as usize, item);
        let access = Access { stamp, origin, address, length };
        if length > 0 && (Objects::is_null(address) || extent.is_some_and(|it| !it.holds(access.offset(), length))) {
            self.reporter.out_of_bounds(&self.order, &access);
            return false;
        }
        if let Some(extent) = extent {
            if site.writes && extent.is_read_only {
                self.reporter.read_only(&self.order, &access);
                return false;
            }
            if extent.is_watched && site.uses != Uses::Nothing && !self.order.has_run_out() {
                self.watch(&access, &site, extent.space);
            }
        }
        if site.reads && (site.is_atomic || site.is_volatile && extent.is_none_or(|it| it.space == Space::Global)) {
            self.order.acquire(item);
        }
        if site.releases {
            self.order.release(item);
        }
        true
    }

    #[inline]
    fn watch(&mut self, access: &Access, site: &Site, space: Space) {
        let (order, sites, item) = (&self.order, &self.reporter.plan.sites, access.stamp.item());
        let (mut rival, mut any_set, mut any_unset) = (None, false, false);
        self.shadow.visit(access.address, access.length, |cell| {
            let races = |earlier: Stamp| conflict(site, &sites[earlier.site()]) && !order.was_passed_on(earlier, item);
            let other_is_concurrent = order.is_concurrent(cell.other, item, space);
            if order.is_concurrent(cell.write, item, space) && races(cell.write) {
                rival = Some(cell.write);
            } else if other_is_concurrent && races(cell.other) {
                rival = Some(cell.other);
            }
            let is_set = space != Space::Local || order.is_of_this_group(cell.write);
            (any_set, any_unset) = (any_set | is_set, any_unset | !is_set);
            if site.writes && !(site.is_atomic && is_set) {
                cell.write = access.stamp;
            } else if !other_is_concurrent || site.writes && !sites[cell.other.site()].writes {
                cell.other = access.stamp;
            }
        });
        if let Some(rival) = rival {
            self.reporter.race(order, access, rival);
        }
        let is_new = || self.unset_reads.iter().all(|known| known.stamp.site() != access.stamp.site());
        if site.reads && any_unset && (site.uses == Uses::All || !any_set) && is_new() {
            self.unset_reads.push(*access);
        }
    }

    fn report_unset_reads(&mut self) {
        for read in self.unset_reads.drain(..) {
            let (sites, mut is_race) = (&self.reporter.plan.sites, false);
            self.shadow.visit(read.address, read.length, |cell| {
                is_race |= self.order.is_concurrent(cell.write, read.stamp.item(), Space::Local)
                    && conflict(&sites[read.stamp.site()], &sites[cell.write.site()]);
            });
            if !(is_race && self.reporter.has_race_on(read.origin.object())) {
                self.reporter.unset(&self.order, &read);
            }
        }
    }
}

impl Drop for Checked {
    fn drop(&mut self) {
        self.report_unset_reads();
    }
}
