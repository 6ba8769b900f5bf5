//! Atomics, flags and locks.
//!
//! The host runs a group in one order only. A wait passes if in that order another sub-group has already raised the
//! flag. The flag stays up, so the wait ends in every order that gives each sub-group its turns.

use std::collections::HashSet;

use super::memory::{Location, Mark};
use super::races::{Moment, Use};
use super::statement::Items;
use super::{Machine, Outcome, Undefined, arithmetic};
use crate::tree::{Atomic, Element, Expression, INT, Place, Poll, Statement};

/// Floats add whole numbers below this without rounding, and so in any order.
const EXACT_SUMS: f64 = (1 << 24) as f64;

pub struct Flag {
    raised: Moment,
    is_awaited: bool,
    is_taken: bool,
}

impl Machine<'_> {
    pub(super) fn atomic(
        &mut self,
        result: Option<usize>,
        operation: Atomic,
        pointer: &Expression,
        operand: &Expression,
        item: usize,
    ) -> Outcome<()> {
        let (ty, location, bits) = (operand.ty, self.pointer(pointer, item)?, self.value(operand, item)?[0]);
        let how = match operation {
            Atomic::AddUnderLock => Use::Locked(self.lock.ok_or(Undefined::Race)?),
            _ if result.is_some() || operation == Atomic::Exchange => Use::Write,
            _ => Use::Combine(operation),
        };
        self.check_alignment(location, Element::Plain(ty))?;
        let at = self.touch(location, ty.bytes(), how, item)?.start;
        let old = self.memory[location.object].read(at, ty)?;
        let new = if ty.is_float() {
            let (old, addend) = (ty.real(old), ty.real(bits));
            if addend.is_sign_negative() || addend.fract() != 0.0 || old + addend >= EXACT_SUMS {
                return Err(Undefined::Arithmetic);
            }
            ty.round(old + addend)
        } else {
            arithmetic::atomic(operation, ty, old, bits)
        };
        self.memory[location.object].write(at, ty, new);
        result.map_or(Ok(()), |result| self.store(&Place::of(result), [old; 16], item))
    }

    pub(super) fn signal(&mut self, flag: &Expression, item: usize) -> Outcome<()> {
        let location = self.pointer(flag, item)?;
        self.set_flag(location, 1, item)?;
        self.signals += 1;
        let flag = Flag { raised: self.now(item), is_awaited: false, is_taken: false };
        self.flags.insert(location, flag).map_or(Ok(()), |_| Err(Undefined::Race))
    }

    pub(super) fn wait(&mut self, poll: Poll, flags: &Expression, count: &Expression, item: usize) -> Outcome<()> {
        let (first, count) = (self.pointer(flags, item)?, self.number(count, item)?);
        // A spin keeps a bit for each flag.
        if !(1..64).contains(&count) {
            return Err(Undefined::OutOfBounds);
        }
        for location in (0..count as usize).map(|index| first.after(index * INT.bytes())) {
            let (flag, size) = (self.flags.get_mut(&location).ok_or(Undefined::Deadlock)?, self.device.sub_group_size);
            let is_neighbour = flag.raised.group == self.group && flag.raised.item / size != item / size;
            if !is_neighbour || flag.is_taken || poll.takes() && flag.is_awaited {
                return Err(Undefined::Deadlock);
            }
            (flag.is_awaited, flag.is_taken) = (true, poll.takes());
            self.acquired.insert((item, flag.raised.item), flag.raised.signals);
            self.set_flag(location, (!poll.takes()).into(), item)?;
        }
        Ok(())
    }

    fn set_flag(&mut self, location: Location, bits: u64, item: usize) -> Outcome<()> {
        let at = self.touch(location, INT.bytes(), Use::Combine(Atomic::Add), item)?.start;
        self.memory[location.object].write(at, INT, bits);
        Ok(())
    }

    /// The lanes of a sub-group need not make progress apart, so only one of them may ask for a lock.
    pub(super) fn critical_section(&mut self, lock: &Expression, body: &[Statement], active: Items) -> Outcome<Items> {
        let sub_groups: HashSet<_> = active.iter().map(|item| item / self.device.sub_group_size).collect();
        if self.lock.is_some() || sub_groups.len() < active.len() {
            return Err(Undefined::Deadlock);
        }
        for &item in &active {
            let location = self.pointer(lock, item)?;
            let words = self.touch(location, 2 * INT.bytes(), Use::Locked(location), item)?;
            self.memory[location.object].marks[words].fill(Mark::Unspecified);
            self.lock = Some(location);
            if self.run(body, vec![item])?.is_empty() {
                return Err(Undefined::Deadlock);
            }
        }
        self.lock = None;
        Ok(active)
    }
}
