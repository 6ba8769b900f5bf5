//! The rules, applied to each thing that a kernel is about to do.

use std::collections::BTreeSet;
use std::{mem, ptr, slice};

use ferrocl_abi::check::{ALLOWED, Form, Label, Operation, Plan, Request, Site, Space};
use ferrocl_abi::program::Kernel;
use ferrocl_device::Launch;

use super::arena::Arena;
use super::findings::{Access, Reporter};
use super::groups::Group;
use super::images::Texel;
use super::objects::{Extent, Objects};
use super::order::{ALL_FENCES, Order, Stamp};
use super::reach::Reach;
use super::shadow::Shadow;
use super::unset::{Home, Tainted, Unset};
use crate::host::Touch;
use crate::settings::Settings;

pub struct Checked {
    reporter: Reporter,
    objects: Objects,
    order: Order,
    shadow: Shadow,
    pub unset: Unset,
    /// For each work-item of the group, the barrier at which it waits.
    waiting: Vec<Option<usize>>,
    fences: u64,
    has_same_value_races: bool,
    /// The addresses at which several work-items have stored one value since the last barrier, with each of those.
    agreed: BTreeSet<(u64, usize)>,
}

/// The bytes that an access is about to write.
#[derive(Clone, Copy)]
enum Content<'a> {
    Unknown,
    /// With the masks of their unset bits, or none.
    Bytes(*const u8, &'a [u8]),
    Repeated(u8),
}

impl Content<'_> {
    /// Whether some of the bytes, from the `first` on, are already at their `address`.
    ///
    /// # Safety
    /// They must be readable on both sides.
    unsafe fn is_at(self, address: u64, first: usize, length: usize) -> bool {
        (0..length).all(|index| {
            // SAFETY: the caller vouches for the bytes.
            let old = unsafe { (address as *const u8).add(index).read() };
            match self {
                Self::Unknown => false,
                Self::Bytes(_, masks) if masks.get(first + index).is_some_and(|&mask| mask != 0) => true,
                // SAFETY: as above.
                Self::Bytes(start, _) => old == unsafe { start.add(first + index).read() },
                Self::Repeated(byte) => old == byte,
            }
        })
    }
}

impl Checked {
    pub fn new(plan: Plan, kernel: &Kernel, launch: &Launch<'_>, arena: Arena) -> Self {
        let mut reach = Reach::new(plan.sites.len());
        let objects = Objects::new(&plan, kernel, launch, &mut reach);
        Self {
            reporter: Reporter::new(plan, kernel, launch.range, objects.extents.clone()),
            objects,
            order: Order::default(),
            shadow: Shadow::new(),
            unset: Unset::new(arena, reach),
            waiting: Vec::new(),
            fences: ALL_FENCES,
            has_same_value_races: Settings::current().has_same_value_races,
            agreed: BTreeSet::new(),
        }
    }

    /// # Safety
    /// The request and its payload must come from the launch's checked code.
    #[inline]
    pub unsafe fn serve(&mut self, request: &Request, payload: *mut u8) -> i64 {
        let item = request.item as usize;
        let (stamp, origin) = (self.order.stamp(request.site as usize, item), request.origin);
        let access = Access { stamp, origin, address: request.address, length: request.amount };
        match request.operation {
            Operation::Access if self.is_plain_and_private(&access, request) => return ALLOWED.into(),
            // SAFETY: the caller vouches for the request.
            Operation::Access => return unsafe { self.access(&access, request, payload) }.into(),
            Operation::Texel => {
                // SAFETY: the payload holds three coordinates.
                let coordinates = unsafe { payload.cast::<[u32; 3]>().read() };
                return self.texel(stamp, request, coordinates).0.into();
            }
            Operation::BadIndex => self.reporter.bad_index(&self.order, &access, request.extra.cast_signed()),
            Operation::Use => self.unset.report(Label(request.label as u32), stamp, None, &self.order, &self.reporter),
            Operation::Declare => {
                if let Some(offsets) = self.unset.arena.locate(&access.bytes()) {
                    self.unset.arena.mark_fresh(offsets);
                }
            }
            Operation::Recall => return self.objects.recall(request.address).0 as i64,
            Operation::Remember => self.objects.remember(request.address, origin),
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
        self.order.start_group(id);
        self.objects.start_group();
        self.unset.start_group();
        self.agreed.clear();
        self.waiting.clear();
        self.waiting.resize(Group::new(&self.reporter.range, id).items(), None);
    }

    /// The first work-item to leave a barrier ends it for all.
    fn pass_barrier(&mut self) {
        if self.waiting.iter().any(|site| *site != self.waiting[0]) {
            self.reporter.divergence(&self.order, &self.waiting);
        }
        self.waiting.fill(None);
        self.agreed.clear();
        self.order.pass_barrier(mem::replace(&mut self.fences, ALL_FENCES));
    }

    /// Deals with the commonest access, if this is one: a sound load or store of a private value that is set.
    #[inline]
    fn is_plain_and_private(&mut self, access: &Access, request: &Request) -> bool {
        let (site, extent) = (self.reporter.names.site(access.stamp), self.objects.extents.get(access.origin.object()));
        let is_sound = extent.is_some_and(|it| it.space == Space::Private && it.holds(access.offset(), access.length))
            && matches!(site.form, Form::Value)
            && !site.is_atomic
            && access.offset().trailing_zeros() >= site.alignment.into();
        let Some(offsets) = self.unset.arena.locate(&access.bytes()).filter(|_| is_sound) else { return false };
        if site.reads {
            return !self.unset.arena.has_unset(offsets);
        }
        let is_set = request.label == u64::from(Label::NONE.0);
        if is_set {
            self.unset.arena.mark_set(offsets);
        }
        is_set
    }

    /// # Safety
    /// As for [`Self::serve`].
    #[inline(never)]
    unsafe fn access(&mut self, access: &Access, request: &Request, payload: *mut u8) -> u32 {
        let (site, item) = (*self.reporter.names.site(access.stamp), access.stamp.item());
        let extent = self.objects.extents.get(access.origin.object()).copied();
        if access.length == 0 {
            return ALLOWED;
        }
        if !self.may_happen(access, &site, extent.as_ref()) {
            return 0;
        }
        let home = self.unset.home_of(&access.bytes(), extent.and_then(|extent| extent.region));
        if let (Home::Region(index), false) = (&home, site.form == Form::WriteBack) {
            self.unset.reach.note(*index, access, Touch::of(&site));
        }
        let is_watched =
            |extent: &Extent| extent.is_watched && site.form != Form::WriteBack && !self.order.has_run_out();
        let watched = extent.filter(is_watched).map(|extent| extent.space);
        let mut label = Label::NONE;
        if site.reads && self.unset.has_unset(&home, access.bytes()) {
            // SAFETY: the caller vouches for the payload.
            label = unsafe { self.read_unset(access, &site, &home, payload) };
        }
        if site.writes {
            // SAFETY: the caller vouches for the request, and the access is allowed.
            unsafe { self.write(access, &site, home, watched, (request, payload)) };
        } else if let Some(space) = watched {
            self.watch(access, &site, space, |_, _| false);
        }
        if site.reads && (site.is_atomic || site.is_volatile && extent.is_none_or(|it| it.space == Space::Global)) {
            self.order.acquire(item);
        }
        if site.releases {
            self.order.release(item);
        }
        ALLOWED | label.0
    }

    /// Reports what is wrong with an access by itself. One that would do no harm is still carried out.
    #[inline]
    fn may_happen(&mut self, access: &Access, site: &Site, extent: Option<&Extent>) -> bool {
        if Objects::is_null(access.address) || extent.is_some_and(|it| !it.holds(access.offset(), access.length)) {
            self.reporter.out_of_bounds(&self.order, access);
            return false;
        }
        if site.writes && extent.is_some_and(|extent| extent.is_read_only) {
            self.reporter.read_only(&self.order, access);
            return false;
        }
        if site.form == Form::WriteBack {
            return true;
        }
        if site.reads && extent.is_some_and(|extent| extent.is_write_only) && !self.may_write_back(access, site) {
            self.reporter.write_only(&self.order, access);
        }
        // A device aligns the start of each object for any type, whatever host pointer it was made from.
        let offset =
            extent.filter(|it| it.size.is_some()).map(|it| access.offset().wrapping_add(it.before).cast_unsigned());
        if offset.unwrap_or(access.address).trailing_zeros() < site.alignment.into() {
            self.reporter.misaligned(&self.order, access, 1 << site.alignment);
        }
        true
    }

    /// Other compilers assign to a part of a vector in ways that cannot be told from a read. Their code has no lines.
    #[cold]
    fn may_write_back(&self, access: &Access, site: &Site) -> bool {
        access.length > size_of::<u32>() as u64 && self.reporter.names.plan.lines[site.line as usize].line == 0
    }

    /// Gives the label for the kernel to carry.
    ///
    /// # Safety
    /// Unless the access is a copy, the payload must have room for its masks.
    #[cold]
    unsafe fn read_unset(&mut self, access: &Access, site: &Site, home: &Home, payload: *mut u8) -> Label {
        let label = self.unset.label_of(home, access, site);
        match site.form {
            Form::Update => self.unset.report(label, access.stamp, None, &self.order, &self.reporter),
            Form::Copy => {}
            // SAFETY: the caller vouches for the payload.
            _ => self.unset.read_masks(home, access.address, unsafe {
                slice::from_raw_parts_mut(payload, access.length as usize)
            }),
        }
        label
    }

    /// `watched` is the space of the memory, if it can race.
    ///
    /// # Safety
    /// As for [`Self::serve`], and the access must be allowed.
    #[inline]
    unsafe fn write(
        &mut self,
        access: &Access,
        site: &Site,
        home: Home,
        watched: Option<Space>,
        asked: (&Request, *mut u8),
    ) {
        let ((request, payload), length) = (asked, access.length as usize);
        let (label, mut copied, mut source) = (Label(request.label as u32), Vec::new(), None);
        let content = match site.form {
            Form::Value if !site.reads => {
                // SAFETY: the payload of a store holds the masks and then the value.
                let (masks, value) = unsafe { (slice::from_raw_parts(payload, length), payload.add(length)) };
                Content::Bytes(value, if label == Label::NONE { &[] } else { masks })
            }
            Form::Copy if request.extra != 0 => {
                if label != Label::NONE {
                    let from = self.unset.home_of(&(request.extra..request.extra + access.length), None);
                    copied.resize(length, 0);
                    self.unset.read_masks(&from, request.extra, &mut copied);
                    source = if let Home::Arena(offsets) = from { Some(offsets.start) } else { None };
                }
                Content::Bytes(request.extra as *const u8, &copied)
            }
            Form::Fill => Content::Repeated(request.extra as u8),
            _ => Content::Unknown,
        };
        if let Some(space) = watched {
            let may_repeat = !self.has_same_value_races;
            self.watch(access, site, space, |address, bytes| {
                // SAFETY: the kernel is about to read the one side, and to write the other.
                may_repeat && unsafe { content.is_at(address, (address - access.address) as usize, bytes) }
            });
            // All lanes of a sub-group ask before any stores, and the next must find this value to compare its own with.
            if let (Form::Value, Content::Bytes(value, _), false) =
                (site.form, content, site.is_atomic || site.is_volatile)
            {
                // SAFETY: the kernel is about to write just this.
                unsafe { ptr::copy_nonoverlapping(value, access.address as *mut u8, length) };
            }
        }
        match (content, home) {
            (Content::Bytes(_, masks), home) if !masks.is_empty() => {
                let value = Tainted { masks, label, writer: access.stamp };
                match home {
                    Home::Arena(offsets) => self.unset.write_to_arena(offsets, value, source, &self.reporter),
                    _ => self.unset.write_to_global(home, access, value, &self.order, &self.reporter),
                }
            }
            (_, home) => self.unset.write_set(home, access.bytes()),
        }
    }

    /// Looks for a data race. `repeats` tells whether the access writes what so many bytes at an address already hold.
    #[inline]
    fn watch(&mut self, access: &Access, site: &Site, space: Space, repeats: impl Fn(u64, usize) -> bool) {
        let (order, names, item, touch) = (&self.order, &*self.reporter.names, access.stamp.item(), Touch::of(site));
        let mut rival = None;
        self.shadow.visit(access.address, access.length, |cell, address, bytes| {
            let races = |earlier: Stamp| {
                touch.conflicts_with(Touch::of(names.site(earlier))) && !order.was_passed_on(earlier, item)
            };
            let other_is_concurrent = order.is_concurrent(cell.other, item, space);
            let other_writes = || names.site(cell.other).writes;
            let has_rival_write = order.is_concurrent(cell.write, item, space) && races(cell.write);
            // Then no reader can tell whether this write has happened.
            let is_repeat = has_rival_write && repeats(address, bytes);
            if is_repeat && order.is_of_this_group(cell.write) {
                self.agreed.insert((address, cell.write.item()));
            }
            if has_rival_write && !is_repeat && (site.writes || !self.agreed.contains(&(address, item))) {
                rival = Some(cell.write);
            } else if other_is_concurrent && races(cell.other) && (!is_repeat || other_writes()) {
                rival = Some(cell.other);
            }
            let has_write = space != Space::Local || order.is_of_this_group(cell.write);
            if site.writes && !(site.is_atomic && has_write) {
                cell.write = access.stamp;
            } else if !other_is_concurrent || site.writes && !other_writes() {
                cell.other = access.stamp;
            }
        });
        if let Some(rival) = rival {
            self.reporter.race(order, access, rival);
        }
    }

    fn texel(&mut self, stamp: Stamp, request: &Request, coordinates: [u32; 3]) -> Label {
        let site = *self.reporter.names.site(stamp);
        let Some(&image) = self.objects.images.iter().find(|image| image.token == request.address) else {
            return Label::NONE;
        };
        let is_float = site.form == Form::Texel { has_float_coordinates: true };
        let position =
            coordinates.map(|bits| if is_float { f32::from_bits(bits).into() } else { bits.cast_signed().into() });
        let address = match image.locate(position, request.extra, site.writes) {
            Texel::Inside(address) => address,
            Texel::Border => return Label::NONE,
            Texel::Outside => {
                self.reporter.outside_image(&self.order, stamp, &image, position);
                return Label::NONE;
            }
        };
        let Some(index) = self.objects.extents[image.index].region else { return Label::NONE };
        let (access, home) =
            (Access { stamp, origin: image.origin(), address, length: image.texel_bytes }, Home::Region(index));
        self.unset.reach.note(index, &access, Touch::of(&site));
        if site.writes {
            self.unset.write_set(home, access.bytes());
        } else if self.unset.has_unset(&home, access.bytes()) {
            return self.unset.label_of(&home, &access, &site);
        }
        Label::NONE
    }
}

impl Drop for Checked {
    fn drop(&mut self) {
        self.unset.release(&self.reporter);
        self.unset.reach.leave_footprints(&self.reporter.names);
    }
}
