//! The answers to queries.

use ferrocl_runtime::memory::format::Format;

use crate::prelude::*;

pub const UNKNOWN_QUERY: Error = Error::new(CL_INVALID_VALUE, "unknown query");

pub enum Info {
    Bytes(Vec<u8>),
    /// Sizes, of which the program takes as many as it has room for. They are zero if it needs the others too.
    Sides([u64; 3]),
    /// The program gives a place for each.
    Scattered(Vec<Vec<u8>>),
}

/// A value as C lays it out.
pub trait Plain {
    fn append_to(&self, bytes: &mut Vec<u8>);
}

macro_rules! plain_numbers {
    ($($type:ty),*) => {$(
        impl Plain for $type {
            fn append_to(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }
        }
    )*};
}

plain_numbers!(u8, i32, u32, i64, u64, usize);

impl Plain for bool {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        cl_bool::from(*self).append_to(bytes);
    }
}

impl Plain for Handle {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.0.append_to(bytes);
    }
}

impl Plain for Format {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.order.append_to(bytes);
        self.data_type.append_to(bytes);
    }
}

impl<T: Object> Plain for &Arc<T> {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.handle().append_to(bytes);
    }
}

impl<T: Object> Plain for Option<&Arc<T>> {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.map_or(Handle::NULL, Object::handle).append_to(bytes);
    }
}

/// Major, minor and patch.
#[derive(Clone, Copy)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub fn of_extension(name: &str) -> Self {
        let (major, minor, patch) = ferrocl_runtime::extensions::version(name);
        Self(major, minor, patch)
    }

    pub fn unpack(packed: cl_version) -> Self {
        Self(version_major(packed), version_minor(packed), version_patch(packed))
    }
}

impl Plain for Version {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        make_version(self.0, self.1, self.2).append_to(bytes);
    }
}

/// `cl_name_version`.
impl Plain for (&str, Version) {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        const NAME_BYTES: usize = 64;
        self.1.append_to(bytes);
        bytes.extend(self.0.bytes().take(NAME_BYTES - 1).chain(std::iter::repeat(0)).take(NAME_BYTES));
    }
}

impl<T: Plain> From<T> for Info {
    fn from(value: T) -> Self {
        Self::list([value])
    }
}

impl Info {
    pub fn list<T: Plain>(items: impl IntoIterator<Item = T>) -> Self {
        let mut bytes = Vec::new();
        for item in items {
            item.append_to(&mut bytes);
        }
        Self::Bytes(bytes)
    }

    /// The union of the bits whose conditions hold.
    pub fn bits<const N: usize>(choices: [(bool, u64); N]) -> Self {
        choices.iter().filter(|(holds, _)| *holds).fold(0, |all, (_, bits)| all | bits).into()
    }

    pub fn words(words: &[u64]) -> Self {
        Self::list(words.iter().copied())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::Bytes([text.as_ref(), &[0]].concat())
    }

    pub fn extension_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::text(names.into_iter().collect::<Vec<_>>().join(" "))
    }

    pub fn extension_versions<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::list(names.into_iter().map(|name| (name, Version::of_extension(name))))
    }

    pub fn deliver(self, room: u64, place: Out<u8>, size: Out<u64>) -> Result<()> {
        const WORD: u64 = size_of::<u64>() as u64;
        let needed = match &self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Scattered(parts) => parts.len() as u64 * WORD,
            Self::Sides(sides) => {
                let count = if place.is_null() { 3 } else { (room / WORD).clamp(1, 3) as usize };
                let sides = if sides[count..].iter().all(|&side| side == 1) { sides } else { &[0; 3] };
                return Self::words(&sides[..count]).deliver(room, place, size);
            }
        };
        ensure!(place.is_null() || room >= needed, CL_INVALID_VALUE, "there is too little room for the answer");
        match self {
            Self::Bytes(bytes) => place.put_all(&bytes),
            Self::Scattered(parts) if !place.is_null() => {
                for (index, part) in parts.iter().enumerate() {
                    place.as_input::<Out<u8>>().at(index)?.put_all(part);
                }
            }
            _ => {}
        }
        size.put(needed);
        Ok(())
    }
}
