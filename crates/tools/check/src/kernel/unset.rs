//! Tells a kernel which of the bits that it reads are unset, and reports those that come to matter.
//!
//! The kernel carries a [`Label`] beside each such value, which leads back to the read that first fetched it. A value
//! matters if it steers a branch, makes an address, or goes to global memory. But a mere copy to global memory keeps
//! its unset bytes for a later reader, if it has set bytes too or comes from a buffer that has.

use std::collections::HashMap;
use std::ops::Range;

use ferrocl_abi::check::{Form, Label, Site, Space};

use super::arena::Arena;
use super::findings::{Access, Reporter};
use super::order::{Order, Stamp};
use super::reach::Reach;
use crate::record::Finding;

/// The causes that one work-group can tell apart. Beyond that, those of one site share a label.
const MOST_CAUSES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Cause {
    Read {
        access: Access,
        space: Space,
        is_of_written_buffer: bool,
    },
    /// An index into the plan's sources, and the work-item that ran it.
    Source(usize, Stamp),
}

impl Cause {
    fn stamp(&self) -> Stamp {
        match *self {
            Self::Read { access, .. } => access.stamp,
            Self::Source(_, stamp) => stamp,
        }
    }
}

/// A finding waits for the end of the launch if a race may yet explain it.
struct Held {
    finding: Finding,
    /// The object that was read, if any was.
    object: Option<usize>,
    user: usize,
    /// The region and the bytes that a mere copy went to.
    copy: Option<(usize, Range<u64>)>,
}

/// Where some bytes lie.
#[derive(Clone)]
pub enum Home {
    Arena(Range<usize>),
    Region(usize),
    /// Such as a constant or the program's own memory, which is always set.
    Elsewhere,
}

pub struct Unset {
    pub arena: Arena,
    pub reach: Reach,
    causes: Vec<Cause>,
    /// By site, once there are too many.
    shared_causes: HashMap<usize, usize>,
    held: Vec<Option<Held>>,
    /// By the site of the cause, and the region of a mere copy.
    indices: HashMap<(usize, Option<usize>), usize>,
}

impl Unset {
    pub fn new(arena: Arena, reach: Reach) -> Self {
        let (causes, shared_causes, held, indices) = Default::default();
        Self { arena, reach, causes, shared_causes, held, indices }
    }

    pub fn start_group(&mut self) {
        self.arena.start_group();
        self.causes.clear();
        self.shared_causes.clear();
    }

    /// `region` is that of the pointer's object, if it has one.
    #[inline]
    pub fn home_of(&mut self, bytes: &Range<u64>, region: Option<usize>) -> Home {
        if let Some(offsets) = self.arena.locate(bytes) {
            return Home::Arena(offsets);
        }
        region.or_else(|| self.reach.find(bytes)).map_or(Home::Elsewhere, Home::Region)
    }

    pub fn mark_set(&mut self, bytes: Range<u64>) {
        let home = self.home_of(&bytes, None);
        self.write_set(home, bytes);
    }

    #[inline]
    pub fn write_set(&mut self, home: Home, bytes: Range<u64>) {
        match home {
            Home::Arena(offsets) => self.arena.mark_set(offsets),
            Home::Region(index) => self.reach.region(index).mark_set(bytes),
            Home::Elsewhere => {}
        }
    }

    #[inline]
    pub fn has_unset(&self, home: &Home, bytes: Range<u64>) -> bool {
        match home {
            Home::Arena(offsets) => self.arena.has_unset(offsets.clone()),
            Home::Region(index) => self.reach.region(*index).has_unset(bytes),
            Home::Elsewhere => false,
        }
    }

    /// Fills in the unset bits of the bytes from `address` on.
    pub fn read_masks(&self, home: &Home, address: u64, masks: &mut [u8]) {
        if let Home::Arena(offsets) = home {
            return masks.copy_from_slice(self.arena.masks(offsets.clone()));
        }
        for (byte, mask) in (address..).zip(masks) {
            *mask = if self.has_unset(home, byte..byte + 1) { u8::MAX } else { 0 };
        }
    }

    /// For a read that has unset bits.
    pub fn label_of(&mut self, home: &Home, access: &Access, site: &Site) -> Label {
        let (known, space, is_of_written_buffer) = match home {
            Home::Arena(offsets) => {
                let space = if self.arena.is_local(offsets) { Space::Local } else { Space::Private };
                (self.arena.label_of(offsets.clone()), space, false)
            }
            Home::Region(index) => (Label::FRESH, Space::Global, self.reach.region(*index).was_written()),
            Home::Elsewhere => return Label::NONE,
        };
        if known != Label::FRESH || site.form == Form::WriteBack {
            return known;
        }
        self.add(Cause::Read { access: *access, space, is_of_written_buffer })
    }

    fn add(&mut self, cause: Cause) -> Label {
        let next = self.causes.len();
        let index =
            if next < MOST_CAUSES { next } else { *self.shared_causes.entry(cause.stamp().site()).or_insert(next) };
        if index == next {
            self.causes.push(cause);
        }
        Label::of_read(index)
    }

    /// `user` is the work-item that has the label now.
    fn cause_of(&self, label: Label, user: Stamp, reporter: &Reporter) -> Option<Cause> {
        match label.source() {
            Some(index) => Some(Cause::Source(index, user.at(reporter.names.plan.sources.get(index)?.site as usize))),
            None => self.causes.get(label.read()?).copied(),
        }
    }

    /// Stores a value with unset bits in the arena. `source` is where a copy comes from, if that is the arena too.
    pub fn write_to_arena(
        &mut self,
        offsets: Range<usize>,
        value: Tainted<'_>,
        source: Option<usize>,
        reporter: &Reporter,
    ) {
        let Tainted { masks, mut label, writer } = value;
        // Another work-item may come to use it.
        if self.arena.is_local(&offsets)
            && label.source().is_some()
            && let Some(cause) = self.cause_of(label, writer, reporter)
        {
            label = Label(self.add(cause).0 | label.0 & Label::COMPUTED);
        }
        for (index, (offset, &mask)) in offsets.zip(masks).enumerate() {
            let own = source.map(|start| self.arena.label_at(start + index)).filter(|&own| own != Label::FRESH);
            self.arena.put(offset, mask, own.unwrap_or(label));
        }
    }

    /// Stores a value with unset bits in global memory.
    pub fn write_to_global(
        &mut self,
        home: Home,
        access: &Access,
        value: Tainted<'_>,
        order: &Order,
        reporter: &Reporter,
    ) {
        let Tainted { masks, label, writer } = value;
        self.write_set(home.clone(), access.bytes());
        let region = if let Home::Region(index) = home { Some(index) } else { None };
        let region = region.filter(|&index| self.reach.region(index).is_tracked());
        let (is_computed, is_whole) = (label.0 & Label::COMPUTED != 0, masks.iter().all(|&mask| mask == u8::MAX));
        if !reporter.names.site(writer).is_verbatim && (is_computed || is_whole) {
            let may_be_padding =
                matches!(self.cause_of(label, writer, reporter), Some(Cause::Read { is_of_written_buffer: true, .. }));
            let copy = region.filter(|_| !is_computed && may_be_padding).map(|index| (index, access.bytes()));
            let is_reported = copy.is_none();
            self.report(label, writer, copy, order, reporter);
            if is_reported {
                return;
            }
        }
        let Some(region) = region.map(|index| self.reach.region(index)) else { return };
        for (address, _) in access.bytes().zip(masks).filter(|&(_, &mask)| mask != 0) {
            region.mark_unset(address, 1);
        }
    }

    /// `user` depends on a value with this label. If it only makes a `copy`, that counts when the host reads it.
    #[cold]
    pub fn report(
        &mut self,
        label: Label,
        user: Stamp,
        copy: Option<(usize, Range<u64>)>,
        order: &Order,
        reporter: &Reporter,
    ) {
        let Some(cause) = self.cause_of(label, user, reporter) else { return };
        let key = (cause.stamp().site(), copy.as_ref().map(|&(region, _)| region));
        if let Some(&index) = self.indices.get(&key) {
            if let (Some(Held { copy: Some((_, known)), .. }), Some((_, bytes))) = (&mut self.held[index], copy) {
                *known = known.start.min(bytes.start)..known.end.max(bytes.end);
            }
            return;
        }
        let finding = reporter.unset(order, &cause, user);
        let object = if let Cause::Read { access, .. } = cause { Some(access.origin.object()) } else { None };
        let may_race = object.and_then(|object| reporter.names.extents.get(object)).is_some_and(|it| it.is_watched);
        self.indices.insert(key, self.held.len());
        if may_race || copy.is_some() {
            self.held.push(Some(Held { finding, object, user: user.site(), copy }));
        } else {
            self.held.push(None);
            finding.send();
        }
    }

    /// Ends the launch. A read that came too early is reported only as the race that it is.
    pub fn release(&mut self, reporter: &Reporter) {
        for Held { finding, object, user, copy } in self.held.drain(..).flatten() {
            match copy {
                _ if object.is_some_and(|object| reporter.has_race_on(object, user)) => {}
                Some((index, bytes)) => self.reach.region(index).carry(bytes, finding),
                None => finding.send(),
            }
        }
    }
}

/// A value with unset bits that is being stored.
pub struct Tainted<'a> {
    pub masks: &'a [u8],
    pub label: Label,
    pub writer: Stamp,
}
