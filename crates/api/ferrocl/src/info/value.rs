//! The answers to queries.

use std::fmt;

use super::malformed;
use crate::Result;

/// A version of OpenCL, of a language or of an extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: u32,
    /// The third number.
    pub patch: u32,
}

impl Version {
    /// The version `major.minor.0`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: 0 }
    }

    /// Reads `OpenCL 3.0 and a vendor's words`.
    pub(crate) fn find_in(text: &str) -> Option<Self> {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        Some(Self::new(numbers.next()?, numbers.next()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// An extension, feature or language, with its version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedVersion {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Version,
}

/// The answer to a query by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// Yes or no.
    Bool(bool),
    /// A count or a size.
    Number(u64),
    /// Text, a version, or the name of one of several choices.
    Text(String),
    /// Sizes by dimension.
    Numbers(Vec<u64>),
    /// Extensions, or the names of the flags that are set.
    Names(Vec<String>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Numbers(values) => values.iter().map(u64::to_string).collect::<Vec<_>>().join(" ").fmt(f),
            Self::Names(names) => names.join(" ").fmt(f),
        }
    }
}

pub trait Decode: Sized {
    fn decode(bytes: &[u8]) -> Result<Self>;
    fn into_value(self) -> Value;
}

macro_rules! decode {
    ($($type:ty: |$bytes:ident| $decode:expr, |$value:ident| $into:expr;)*) => {$(
        impl Decode for $type {
            fn decode($bytes: &[u8]) -> Result<Self> {
                $decode
            }

            fn into_value(self) -> Value {
                let $value = self;
                $into
            }
        }
    )*};
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| malformed())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn named_version(bytes: &[u8]) -> Result<NamedVersion> {
    let (version, name) = bytes.split_at_checked(4).ok_or_else(malformed)?;
    Ok(NamedVersion { name: text(name), version: Version::decode(version)? })
}

decode! {
    u32: |bytes| exactly(bytes).map(Self::from_ne_bytes), |value| Value::Number(value.into());
    // Some drivers answer with a bit field of 32 bits.
    u64:
        |bytes| exactly(bytes).map(Self::from_ne_bytes).or_else(|_| u32::decode(bytes).map(Self::from)),
        |value| Value::Number(value);
    usize: |bytes| exactly(bytes).map(Self::from_ne_bytes), |value| Value::Number(value as u64);
    bool: |bytes| Ok(u32::decode(bytes)? != 0), |value| Value::Bool(value);
    String: |bytes| Ok(text(bytes)), |value| Value::Text(value);
    Version:
        |bytes| u32::decode(bytes).map(|bits| Self { major: bits >> 22, minor: bits >> 12 & 0x3ff, patch: bits & 0xfff }),
        |value| Value::Text(value.to_string());
    Vec<u8>:
        |bytes| Ok(bytes.to_vec()),
        |value| Value::Text(value.iter().map(|byte| format!("{byte:02x}")).collect());
    Vec<usize>:
        |bytes| bytes.chunks(size_of::<usize>()).map(usize::decode).collect(),
        |value| Value::Numbers(value.into_iter().map(|size| size as u64).collect());
    Vec<String>:
        |bytes| Ok(text(bytes).split([' ', ';']).filter(|word| !word.is_empty()).map(Into::into).collect()),
        |value| Value::Names(value);
    Vec<NamedVersion>:
        |bytes| bytes.chunks(size_of::<opencl_sys::cl_name_version>()).map(named_version).collect(),
        |value| Value::Names(value.iter().map(|item| format!("{}@{}", item.name, item.version)).collect());
}

/// How a number is put in words.
pub(super) enum Words {
    /// The names of bit 0, bit 1 and so on, with `-` for a bit that has none.
    Flags(&'static str),
    /// The names of the given number and those after it.
    Choice(u64, &'static str),
}

impl Words {
    pub fn describe(&self, value: Value) -> Value {
        let Value::Number(number) = value else { return value };
        let nth = |names: &str, n: u64| names.split(' ').nth(n as usize).filter(|name| *name != "-").map(String::from);
        match *self {
            Self::Flags(names) => {
                let set = (0..64).filter(|bit| number >> bit & 1 == 1);
                Value::Names(set.map(|bit| nth(names, bit).unwrap_or_else(|| format!("{:#x}", 1u64 << bit))).collect())
            }
            Self::Choice(first, names) => nth(names, number.wrapping_sub(first)).map_or(value, Value::Text),
        }
    }
}
