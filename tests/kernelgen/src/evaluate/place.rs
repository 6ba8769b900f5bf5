//! Finds the bytes that a place names, and loads and stores them for one work-item.

use std::ops::Range;

use super::memory::{Location, Mark};
use super::races::{Use, User};
use super::{Machine, Outcome, Undefined};
use crate::tree::{BUFFER_ALIGNMENT, Element, Expression, Part, Place, Storage, Type, Value};

impl Machine<'_> {
    pub(super) fn number(&mut self, expression: &Expression, item: usize) -> Outcome<i128> {
        Ok(expression.ty.integer(self.value(expression, item)?[0]))
    }

    pub(super) fn pointer(&mut self, expression: &Expression, item: usize) -> Outcome<Location> {
        Location::from_bits(self.value(expression, item)?[0])
    }

    fn index(&mut self, index: Option<&Expression>, end: usize, item: usize) -> Outcome<usize> {
        let Some(index) = index else { return Ok(0) };
        usize::try_from(self.number(index, item)?).ok().filter(|&number| number < end).ok_or(Undefined::OutOfBounds)
    }

    /// Where a place lies and what it holds, before its [`Part`] is taken.
    pub(super) fn locate(&mut self, place: &Place, item: usize) -> Outcome<(Location, Element)> {
        let kernel = self.kernel;
        let (location, element) = match &place.through {
            Some((pointer, element)) => {
                let index = place.index.as_ref().map_or(Ok(0), |index| self.number(index, item))?;
                let location = self.pointer(pointer, item)?.moved(index * kernel.size_of(*element) as i128)?;
                self.check_alignment(location, *element)?;
                (location, *element)
            }
            None => {
                let id = match &place.instead {
                    Some((condition, other)) if self.holds(condition, item)? => *other,
                    _ => place.object,
                };
                let object = &kernel.objects[id];
                let overhang = if let Part::Run(length) = place.part { length - 1 } else { 0 };
                let index =
                    self.index(place.index.as_ref(), object.length.unwrap_or(1).saturating_sub(overhang), item)?;
                (Location::new(kernel.home_of(id)).after(index * kernel.size_of(object.element)), object.element)
            }
        };
        let (Element::Struct(of), Some(field)) = (element, place.field) else { return Ok((location, element)) };
        let (offset, field) = kernel.fields(of).nth(field).expect("the struct has the field");
        let index = self.index(place.field_index.as_ref(), field.length.unwrap_or(1), item)?;
        Ok((location.after(offset + index * field.ty.bytes()), Element::Plain(field.ty)))
    }

    pub(super) fn check_alignment(&self, location: Location, element: Element) -> Outcome<()> {
        let object = &self.kernel.objects[location.object];
        let needed = match element {
            // The CPU forgives this, as a GPU does wherever it keeps the array in registers.
            Element::Plain(ty) if !self.device.is_gpu && is_private(object.storage) => ty.component_bytes(),
            _ => self.kernel.alignment_of(element),
        };
        let is_like_buffer = object.is_aligned || object.is_allocation();
        let given = if is_like_buffer { BUFFER_ALIGNMENT } else { self.kernel.alignment_of(object.element) };
        if needed <= given && location.offset % needed as i64 == 0 { Ok(()) } else { Err(Undefined::Misaligned) }
    }

    /// Notes a use of some bytes, and tells where in the object's memory they are.
    pub(super) fn touch(&mut self, location: Location, size: usize, how: Use, item: usize) -> Outcome<Range<usize>> {
        let (id, whole) = (location.object, self.sizes[location.object]);
        let start = usize::try_from(location.offset).ok().filter(|start| start + size <= whole);
        let start = start.ok_or(Undefined::OutOfBounds)?;
        match self.kernel.objects[id].storage {
            storage if is_private(storage) => return Ok(item * whole + start..item * whole + start + size),
            Storage::Argument | Storage::Constant => {}
            _ => {
                let user = User { now: self.now(item), acquired: &self.acquired };
                self.memory[id].note(start..start + size, how, user)?;
            }
        }
        Ok(start..start + size)
    }

    /// Gives the object, the offset of the first component in its memory, and the type of the place. A use of one
    /// component is a use of the whole vector, and a store to a vector of three may change the padding.
    fn access(&mut self, place: &Place, how: Use, item: usize) -> Outcome<(usize, usize, Type)> {
        let (location, Element::Plain(ty)) = self.locate(place, item)? else { unreachable!("structs are only copied") };
        let size = if let Part::Run(length) = place.part { length * ty.bytes() } else { ty.bytes() };
        let range = self.touch(location, size, how, item)?;
        if how == Use::Write && ty.lanes == 3 {
            self.memory[location.object].marks[range.end - ty.component_bytes()..range.end].fill(Mark::Unspecified);
        }
        Ok(match place.part {
            Part::Whole => (location.object, range.start, ty),
            Part::Component(lane) => (location.object, range.start + lane * ty.component_bytes(), ty.component()),
            Part::Run(length) => (location.object, range.start, ty.with_lanes(length)),
        })
    }

    pub(super) fn load(&mut self, place: &Place, item: usize) -> Outcome<Value> {
        let (id, start, ty) = self.access(place, Use::Read, item)?;
        let mut value = [0; 16];
        for (lane, component) in value.iter_mut().enumerate().take(ty.lanes) {
            *component = self.memory[id].read(start + lane * ty.component_bytes(), ty)?;
        }
        Ok(value)
    }

    pub(super) fn store(&mut self, place: &Place, value: Value, item: usize) -> Outcome<()> {
        let (id, start, ty) = self.access(place, Use::Write, item)?;
        for (lane, &component) in value.iter().enumerate().take(ty.lanes) {
            self.memory[id].write(start + lane * ty.component_bytes(), ty, component);
        }
        Ok(())
    }

    /// Copies an element, whose padding is then unspecified.
    pub(super) fn copy(&mut self, to: &Place, from: &Place, item: usize) -> Outcome<()> {
        let ((target, element), (source, _)) = (self.locate(to, item)?, self.locate(from, item)?);
        let size = self.kernel.size_of(element);
        let (read, written) = (self.touch(source, size, Use::Read, item)?, self.touch(target, size, Use::Write, item)?);
        let (source, mut marks) = (&self.memory[source.object], vec![Mark::Unspecified; size]);
        for (offset, ty) in self.kernel.members(element) {
            let member = offset..offset + ty.lanes * ty.component_bytes();
            marks[member.clone()].copy_from_slice(&source.marks[read.clone()][member]);
        }
        let bytes = source.bytes[read].to_vec();
        self.memory[target.object].bytes[written.clone()].copy_from_slice(&bytes);
        self.memory[target.object].marks[written].copy_from_slice(&marks);
        Ok(())
    }
}

fn is_private(storage: Storage) -> bool {
    matches!(storage, Storage::Private | Storage::Lent)
}
