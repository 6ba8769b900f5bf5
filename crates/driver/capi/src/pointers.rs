//! The pointers that a C program passes.
//!
//! Rust code cannot make these types, so each value has come through an entry point, whose caller promises that it is
//! null or points to as many items as the specification says. None is kept after the call.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::slice;

use crate::prelude::*;

/// What should be the handle of a `T`.
#[repr(transparent)]
pub struct Ref<T>(pub Handle, PhantomData<fn() -> T>);

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T: Object> Ref<T> {
    pub fn to(object: &Arc<T>) -> Self {
        Self(object.handle(), PhantomData)
    }

    #[inline]
    pub fn get(self) -> Result<Arc<T>> {
        self.0.get()
    }

    pub fn optional(self) -> Result<Option<Arc<T>>> {
        if self.0 == Handle::NULL { Ok(None) } else { self.get().map(Some) }
    }
}

/// Items that the driver reads.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

pub(crate) const NULL_POINTER: Error = Error::new(CL_INVALID_VALUE, "a pointer is null");

impl<T: Copy> In<T> {
    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn address(self) -> u64 {
        self.0.expose_provenance() as u64
    }

    /// For a `void *`, whose type another argument tells.
    pub(crate) fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub(crate) fn at(self, index: usize) -> Result<T> {
        if self.is_null() {
            return Err(NULL_POINTER);
        }
        // SAFETY: see the module's comment.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    pub(crate) fn read(self) -> Result<T> {
        self.at(0)
    }

    pub(crate) fn items(self, count: u32) -> Result<Vec<T>> {
        (0..count as usize).map(|index| self.at(index)).collect()
    }

    /// A list that is null exactly if it is empty.
    pub(crate) fn list(self, count: u32) -> Result<Vec<T>> {
        ensure!(self.is_null() == (count == 0), CL_INVALID_VALUE, "a list does not agree with its length");
        self.items(count)
    }
}

impl<T: Object> In<Ref<T>> {
    pub(crate) fn objects(self, count: u32) -> Result<Vec<Arc<T>>> {
        self.list(count)?.into_iter().map(Ref::get).collect()
    }
}

impl In<u8> {
    pub(crate) fn bytes(&self, size: u64) -> Result<&[u8]> {
        if self.is_null() {
            return Err(NULL_POINTER);
        }
        ensure!(isize::try_from(size).is_ok(), CL_INVALID_VALUE, "a size is larger than any memory");
        // SAFETY: see the module's comment.
        Ok(unsafe { slice::from_raw_parts(self.0, size as usize) })
    }

    /// The bytes before the first zero.
    pub(crate) fn text(&self) -> Result<&[u8]> {
        self.read()?;
        // SAFETY: see the module's comment.
        Ok(unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes())
    }
}

impl In<u64> {
    /// The words before the first zero.
    pub(crate) fn until_zero(self, start: usize) -> Vec<u64> {
        (start..).map_while(|index| self.at(index).ok().filter(|&word| word != 0)).collect()
    }
}

/// A place for results, which the program may leave out.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn required(self) -> Result<Self> {
        if self.is_null() { Err(NULL_POINTER) } else { Ok(self) }
    }

    /// For a place that holds pointers to further places.
    pub(crate) fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub(crate) fn put(self, value: T) {
        self.put_all(&[value]);
    }

    pub(crate) fn put_all(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: see the module's comment.
            unsafe { self.0.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) };
        }
    }
}

impl Out<Handle> {
    /// Hands over new objects, if they are wanted and there is room for all.
    pub(crate) fn give_all<T: Object>(self, capacity: u32, objects: Vec<Arc<T>>, count: Out<u32>) -> Result<()> {
        let fit = self.is_null() || capacity as usize >= objects.len();
        ensure!(fit, CL_INVALID_VALUE, "the list has too little room");
        count.put(objects.len() as u32);
        if !self.is_null() {
            self.put_all(&objects.into_iter().map(Object::retain).collect::<Vec<_>>());
        }
        Ok(())
    }
}

/// Names and their values.
pub struct Properties {
    /// With the final zero, or empty if the program gave no list.
    pub listed: Vec<u64>,
}

impl Properties {
    /// `code` is for a name that is unknown or repeated.
    pub fn read(list: In<u64>, known: &[u64], code: cl_int) -> Result<Self> {
        let mut properties = Self { listed: Vec::new() };
        while let Ok(name) = list.at(properties.listed.len()) {
            if name == 0 {
                properties.listed.push(0);
                break;
            }
            ensure!(known.contains(&name), code, "unknown property");
            ensure!(properties.get(name).is_none(), code, "a property is repeated");
            properties.listed.extend([name, list.at(properties.listed.len() + 1)?]);
        }
        Ok(properties)
    }

    pub fn get(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.listed.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1])
    }
}
