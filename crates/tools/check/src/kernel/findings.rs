//! Puts faults in words, once for each place.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::check::{Form, Line, Origin, Plan, Purpose, Site, Space, Variable};
use ferrocl_abi::program::Kernel;
use ferrocl_device::NdRange;

use super::groups::Group;
use super::images::ImageArgument;
use super::objects::{Extent, Objects};
use super::order::{Order, Stamp};
use super::unset::Cause;
use crate::host::Party;
use crate::record::{Buffer, Finding, Kind, Witness};

#[derive(Clone, Copy)]
pub struct Access {
    pub stamp: Stamp,
    pub origin: Origin,
    pub address: u64,
    pub length: u64,
}

impl Access {
    #[inline]
    pub fn offset(&self) -> i64 {
        self.address.wrapping_sub(self.origin.start()) as i64
    }

    #[inline]
    pub fn bytes(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.length)
    }
}

/// What a report needs to know of a launch, even after its end.
pub struct Names {
    pub plan: Plan,
    pub extents: Vec<Extent>,
    kernel: String,
    arguments: usize,
}

fn action(site: &Site) -> &'static str {
    match (site.form, site.reads, site.writes, site.is_atomic) {
        (Form::Barrier, ..) => "barrier",
        (Form::Division, ..) => "division",
        (Form::Use(Purpose::Branch), ..) => "branch",
        (Form::Use(Purpose::Address), ..) => "address",
        (Form::Use(Purpose::Argument), ..) => "call",
        (_, true, true, _) => "atomic update",
        (_, true, _, true) => "atomic read",
        (_, _, _, true) => "atomic write",
        (_, true, ..) => "read",
        _ => "write",
    }
}

impl Names {
    #[inline]
    pub fn site(&self, stamp: Stamp) -> &Site {
        &self.plan.sites[stamp.site()]
    }

    /// It names no work-item.
    fn witness(&self, site: &Site) -> Witness {
        let Line { file, line, column, source, source_offset } = self.plan.lines[site.line as usize].clone();
        Witness { action: action(site).into(), file, line, column, source, source_offset, ..Witness::default() }
    }

    fn buffer(&self, access: &Access) -> Option<Buffer> {
        let index = access.origin.object();
        self.plan.objects.get(index).zip(self.extents.get(index)).map(|(object, extent)| Buffer {
            name: object.name.clone(),
            space: object.space,
            argument: (index < self.arguments).then_some(index),
            size: extent.size.map(|size| (extent.before + size).cast_unsigned()),
            offset: access.offset().wrapping_add(extent.before),
            length: access.length,
        })
    }

    /// For a clash of the whole launch with a map or another command.
    pub fn party(&self, access: &Access) -> Party {
        let witness = Witness { command: Some(self.kernel.clone()), ..self.witness(self.site(access.stamp)) };
        Party { is_kernel: true, witness, buffer: self.buffer(access) }
    }
}

pub struct Reporter {
    pub names: Arc<Names>,
    pub range: NdRange,
    /// The kind, the object and two sites. A fault that repeats costs one look-up.
    seen: BTreeSet<(Kind, usize, usize, usize)>,
}

impl Reporter {
    pub fn new(plan: Plan, kernel: &Kernel, range: NdRange, extents: Vec<Extent>) -> Self {
        let names = Names { plan, extents, kernel: kernel.name.clone(), arguments: kernel.declared_arguments().len() };
        Self { names: Arc::new(names), range, seen: BTreeSet::new() }
    }

    #[cold]
    pub fn out_of_bounds(&mut self, order: &Order, access: &Access) {
        let is_null = Objects::is_null(access.address) && access.origin.start() == 0;
        let what = if is_null { "null-pointer" } else { "out-of-bounds" };
        self.bad_access(Kind::OutOfBounds, order, access, |action| (format!("{what} {action}"), None));
    }

    #[cold]
    pub fn read_only(&mut self, order: &Order, access: &Access) {
        self.bad_access(Kind::ReadOnlyWrite, order, access, |action| (format!("{action} to a read-only buffer"), None));
    }

    #[cold]
    pub fn write_only(&mut self, order: &Order, access: &Access) {
        self.bad_access(Kind::WriteOnlyRead, order, access, |action| {
            (format!("{action} of a write-only buffer"), None)
        });
    }

    #[cold]
    pub fn misaligned(&mut self, order: &Order, access: &Access, alignment: u64) {
        self.bad_access(Kind::MisalignedAccess, order, access, |action| {
            (format!("misaligned {action}"), Some(format!("its type needs a multiple of {alignment} bytes")))
        });
    }

    #[cold]
    pub fn bad_index(&mut self, order: &Order, access: &Access, index: i64) {
        let Form::Index { length } = self.names.site(access.stamp).form else { return };
        self.bad_access(Kind::IndexOutOfRange, order, access, |action| {
            (format!("{action} with an index out of range"), Some(format!("index {index} of an array of {length}")))
        });
    }

    #[cold]
    pub fn outside_image(&mut self, order: &Order, stamp: Stamp, image: &ImageArgument, position: [f64; 3]) {
        let (kind, index) = (Kind::ImageOutOfBounds, image.index);
        if self.seen.insert((kind, index, stamp.site(), 0)) {
            let ((position, size), name) = (image.describe(position), &self.names.plan.objects[index].name);
            let name = if name.is_empty() { "an image".into() } else { format!("`{name}`") };
            let detail = Some(format!("at ({position}) in {name} (argument {index}, {size} texels)"));
            let message = format!("out-of-bounds image {}", action(self.names.site(stamp)));
            Finding { detail, ..self.finding(kind, message, order, stamp) }.send();
        }
    }

    /// For an unset value or a quotient by zero, which `user` depends on.
    pub fn unset(&self, order: &Order, cause: &Cause, user: Stamp) -> Finding {
        let read = |stamp, space, buffer| {
            let message = format!("{} of uninitialized {space} memory", action(self.names.site(stamp)));
            Finding { buffer, ..self.finding(Kind::UninitializedRead, message, order, stamp) }
        };
        let finding = match *cause {
            Cause::Read { ref access, space, .. } => read(access.stamp, space, self.names.buffer(access)),
            Cause::Source(index, stamp) => match self.names.plan.sources[index].variable.clone() {
                Some(Variable { name, size, offset, length }) => {
                    let (space, size, offset) = (Space::Private, Some(size), offset.cast_signed());
                    read(stamp, space, Some(Buffer { name, space, argument: None, size, offset, length }))
                }
                None => self.finding(Kind::DivisionByZero, "integer division by zero".into(), order, stamp),
            },
        };
        Finding { used: Some(self.witness(order, user)), ..finding }
    }

    #[cold]
    pub fn race(&mut self, order: &Order, access: &Access, earlier: Stamp) {
        if self.seen.insert((Kind::DataRace, access.origin.object(), access.stamp.site(), earlier.site())) {
            let is_within = order.group_of(earlier) == order.group_of(access.stamp);
            let message =
                format!("data race {}", if is_within { "within a work-group" } else { "between work-groups" });
            let (other, buffer) = (Some(self.witness(order, earlier)), self.names.buffer(access));
            Finding { other, buffer, ..self.finding(Kind::DataRace, message, order, access.stamp) }.send();
        }
    }

    /// Whether the object has had a race in which `site` took no part.
    pub fn has_race_on(&self, object: usize, site: usize) -> bool {
        let mut races = self.seen.range((Kind::DataRace, object, 0, 0)..(Kind::DataRace, object + 1, 0, 0));
        races.any(|&(_, _, one, other)| one != site && other != site)
    }

    /// `waiting` holds the barrier of each work-item that has not returned.
    #[cold]
    pub fn divergence(&mut self, order: &Order, waiting: &[Option<usize>]) {
        let mut arrivals = waiting.iter().enumerate().filter_map(|(item, site)| Some(order.stamp((*site)?, item)));
        let Some(first) = arrivals.next() else { return };
        let (kind, other) = (Kind::BarrierDivergence, arrivals.find(|other| other.site() != first.site()));
        if self.seen.insert((kind, 0, first.site(), other.unwrap_or(first).site())) {
            let here = waiting.iter().filter(|site| **site == Some(first.site())).count();
            let message = format!("barrier divergence ({here} of {} work-items arrive)", waiting.len());
            Finding {
                other: other.map(|other| self.witness(order, other)),
                ..self.finding(kind, message, order, first)
            }
            .send();
        }
    }

    /// `describe` makes the message and the detail from the action.
    fn bad_access(
        &mut self,
        kind: Kind,
        order: &Order,
        access: &Access,
        describe: impl Fn(&str) -> (String, Option<String>),
    ) {
        if self.seen.insert((kind, access.origin.object(), access.stamp.site(), 0)) {
            let (message, detail) = describe(action(self.names.site(access.stamp)));
            Finding { buffer: self.names.buffer(access), detail, ..self.finding(kind, message, order, access.stamp) }
                .send();
        }
    }

    fn finding(&self, kind: Kind, message: String, order: &Order, stamp: Stamp) -> Finding {
        Finding::new(kind, &self.names.kernel, message, self.witness(order, stamp))
    }

    fn witness(&self, order: &Order, stamp: Stamp) -> Witness {
        let group = Group::new(&self.range, order.group_of(stamp));
        let ids = [group.global_id(stamp.item()), group.local_id(stamp.item()), group.id];
        let [global_id, local_id, group_id] = ids.map(|id| id[..self.range.dimensions as usize].to_vec());
        Witness { global_id, local_id, group_id, ..self.names.witness(self.names.site(stamp)) }
    }
}
