//! Bytes of memory that remember what is known of them, and who has used them.

use std::ops::Range;

use super::Undefined;
use super::races::{History, Use, User};
use crate::tree::{Data, Type};

/// An object that lies within no other, and an offset in bytes. A pointer may stray outside its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub object: usize,
    pub offset: i64,
}

impl Location {
    const OFFSET_BITS: u32 = 40;
    const MIDDLE: i64 = 1 << (Self::OFFSET_BITS - 1);

    pub fn new((object, offset): (usize, usize)) -> Self {
        Self { object, offset: offset as i64 }
    }

    /// The value of a pointer on the host. Only its comparisons and differences are those of the device.
    pub fn bits(self) -> u64 {
        (self.object as u64 + 1) << Self::OFFSET_BITS | (self.offset + Self::MIDDLE) as u64
    }

    pub fn from_bits(bits: u64) -> Result<Self, Undefined> {
        let object = (bits >> Self::OFFSET_BITS).checked_sub(1).ok_or(Undefined::OutOfBounds)? as usize;
        Ok(Self { object, offset: (bits % (1 << Self::OFFSET_BITS)) as i64 - Self::MIDDLE })
    }

    pub fn moved(self, bytes: i128) -> Result<Self, Undefined> {
        let offset = i128::from(self.offset) + bytes;
        if offset.abs() < Self::MIDDLE.into() {
            Ok(Self { offset: offset as i64, ..self })
        } else {
            Err(Undefined::OutOfBounds)
        }
    }

    pub fn after(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i64, ..self }
    }
}

/// What the host knows of a byte on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Exact,
    /// Padding, for one.
    Unspecified,
    /// Part of a NaN with some payload.
    Nan {
        size: u8,
        position: u8,
    },
    Address {
        position: u8,
    },
}

impl Mark {
    fn of(ty: Type, bits: u64, position: usize) -> Self {
        let position = position as u8;
        if ty.space().is_some() {
            Self::Address { position }
        } else if ty.is_some_nan(bits) {
            Self::Nan { size: ty.component_bytes() as u8, position }
        } else {
            Self::Exact
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub bytes: Vec<u8>,
    pub marks: Vec<Mark>,
    history: History,
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Memory {
    pub fn zeroed(size: usize) -> Self {
        Self { bytes: vec![0; size], marks: vec![Mark::Exact; size], history: History::default() }
    }

    pub fn new(data: &Data) -> Self {
        let mut memory = Self { bytes: data.bytes.clone(), ..Self::zeroed(data.bytes.len()) };
        for link in &data.links {
            memory.write(link.at, crate::tree::Space::Global.pointer(), Location::new(link.target).bits());
        }
        memory
    }

    pub fn note(&mut self, range: Range<usize>, how: Use, user: User<'_>) -> Result<(), Undefined> {
        self.history.note(self.bytes.len(), range, how, user)
    }

    /// Reads one component. What the host knows only in part must be read as the type that it was written as.
    pub fn read(&self, at: usize, ty: Type) -> Result<u64, Undefined> {
        let range = at..at + ty.component_bytes();
        let (bits, marks) = (little_endian(&self.bytes[range.clone()]), &self.marks[range]);
        let is_number = ty.space().is_none() && marks.iter().all(|&mark| mark == Mark::Exact);
        let is_as_written = || marks.iter().enumerate().all(|(position, &mark)| mark == Mark::of(ty, bits, position));
        if is_number || is_as_written() { Ok(bits) } else { Err(Undefined::UnspecifiedBits) }
    }

    pub fn write(&mut self, at: usize, ty: Type, bits: u64) {
        for position in 0..ty.component_bytes() {
            self.bytes[at + position] = (bits >> (8 * position)) as u8;
            self.marks[at + position] = Mark::of(ty, bits, position);
        }
    }

    pub fn clear(&mut self, range: Range<usize>) {
        self.bytes[range.clone()].fill(0);
        self.marks[range].fill(Mark::Exact);
    }
}
