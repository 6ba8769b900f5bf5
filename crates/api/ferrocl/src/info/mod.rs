//! What objects can be asked, by typed constant or by name.
//!
//! ```no_run
//! use ferrocl::{Device, info};
//!
//! let device = Device::best()?;
//! let units: u32 = device.info(info::device::MAX_COMPUTE_UNITS)?;
//! println!("{units} = {}", device.query("max_compute_units")?);
//! # Ok::<(), ferrocl::Error>(())
//! ```

mod tables;
mod value;

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

pub use tables::*;
pub(crate) use value::Decode;
pub use value::{NamedVersion, Value, Version};

use crate::{Error, Result};

/// A query that objects of the kind `K` answer with a `T`.
pub struct Property<K, T> {
    pub(crate) id: u32,
    pub(crate) decode: fn(&[u8]) -> Result<T>,
    kind: PhantomData<K>,
}

impl<K, T: Decode> Property<K, T> {
    /// A query by its number, for vendors' extensions.
    ///
    /// # Safety
    /// The query must only write its answer, and not follow pointers in it as `CL_PROGRAM_BINARIES` does.
    pub const unsafe fn new(id: u32) -> Self {
        Self { id, decode: T::decode, kind: PhantomData }
    }
}

impl<K, T> Clone for Property<K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for Property<K, T> {}

/// A row of the table behind queries by name.
pub(crate) struct Entry {
    pub name: &'static str,
    pub id: u32,
    pub decode: fn(&[u8]) -> Result<Value>,
}

/// Finds `MAX_COMPUTE_UNITS` from `max_compute_units`, `max-compute-units` or `CL_DEVICE_MAX_COMPUTE_UNITS`.
pub(crate) fn find(table: &'static [Entry], prefix: &str, name: &str) -> Result<&'static Entry> {
    let upper = name.trim().to_ascii_uppercase().replace(['-', ' '], "_");
    let short = upper.strip_prefix(prefix).or_else(|| upper.strip_prefix("CL_")).unwrap_or(&upper);
    table.iter().find(|entry| entry.name == short).ok_or_else(|| {
        let like: Vec<_> = table.iter().map(|entry| entry.name).filter(|known| known.contains(short)).collect();
        let hint = if like.is_empty() { String::new() } else { format!("; there is {}", like.join(", ")) };
        Error::Invalid(format!("there is no property `{name}`{hint}"))
    })
}

/// Runs a `clGet*Info` call for the size of its answer, and then for the answer.
pub(crate) fn read_bytes(query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    query(0, ptr::null_mut(), &mut size)?;
    // Drivers store whole words through the pointer, so it must be aligned.
    let mut words = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        query(size, words.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(words.iter().flat_map(|word| word.to_ne_bytes()).take(size).collect())
}

pub(crate) fn malformed() -> Error {
    Error::Invalid("the driver's answer to a query has the wrong size".into())
}

macro_rules! queries {
    ($properties:ident, $($field:tt).+) => {
        #[doc = concat!("Answers one of the queries in [`info::", stringify!($properties), "`](crate::info::", stringify!($properties), ").")]
        pub fn info<V>(&self, property: $crate::info::Property<$crate::info::$properties::Kind, V>) -> $crate::Result<V> {
            (property.decode)(&self.$($field).+.bytes(property.id)?)
        }

        /// Answers a query by its name, in any case, with or without the prefix that it has in C.
        pub fn query(&self, name: &str) -> $crate::Result<$crate::info::Value> {
            use $crate::info::$properties::{PREFIX, TABLE};
            let entry = $crate::info::find(TABLE, PREFIX, name)?;
            (entry.decode)(&self.$($field).+.bytes(entry.id)?)
        }
    };
}
