//! One counted reference to a driver's object.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use crate::info::{Decode, read_bytes};
use crate::{Driver, Result};

/// A class of OpenCL objects. Each method needs a live handle of that class.
pub(crate) trait Class {
    unsafe fn retain(driver: Driver, raw: *mut c_void) -> Result<()>;
    unsafe fn release(driver: Driver, raw: *mut c_void) -> Result<()>;
    unsafe fn query(driver: Driver, raw: *mut c_void, id: u32) -> Result<Vec<u8>>;
}

macro_rules! classes {
    ($($class:ident: $query:ident $(, $retain:ident, $release:ident)?;)*) => {$(
        pub(crate) enum $class {}

        #[allow(unused_variables)]
        impl Class for $class {
            unsafe fn retain(driver: Driver, raw: *mut c_void) -> Result<()> {
                // SAFETY: the caller holds a live handle.
                $(unsafe { call!(driver, $retain(raw)) }?;)?
                Ok(())
            }

            #[inline]
            unsafe fn release(driver: Driver, raw: *mut c_void) -> Result<()> {
                // SAFETY: the caller gives up a reference that it holds.
                $(unsafe { call!(driver, $release(raw)) }?;)?
                Ok(())
            }

            unsafe fn query(driver: Driver, raw: *mut c_void, id: u32) -> Result<Vec<u8>> {
                // SAFETY: the caller holds a live handle, and `read_bytes` passes room for `size` bytes.
                read_bytes(|size, value, needed| unsafe { call!(driver, $query(raw, id, size, value, needed)) })
            }
        }
    )*};
}

classes! {
    PlatformClass: clGetPlatformInfo;
    DeviceClass: clGetDeviceInfo, clRetainDevice, clReleaseDevice;
    ContextClass: clGetContextInfo, clRetainContext, clReleaseContext;
    QueueClass: clGetCommandQueueInfo, clRetainCommandQueue, clReleaseCommandQueue;
    MemoryClass: clGetMemObjectInfo, clRetainMemObject, clReleaseMemObject;
    SamplerClass: clGetSamplerInfo, clRetainSampler, clReleaseSampler;
    ProgramClass: clGetProgramInfo, clRetainProgram, clReleaseProgram;
    KernelClass: clGetKernelInfo, clRetainKernel, clReleaseKernel;
    EventClass: clGetEventInfo, clRetainEvent, clReleaseEvent;
}

pub(crate) struct Handle<C: Class> {
    pub driver: Driver,
    pub raw: *mut c_void,
    /// False if the driver refused to count this reference, which then must not be released.
    counted: bool,
    class: PhantomData<C>,
}

// SAFETY: all OpenCL calls are thread-safe but those that set kernel arguments, which `Kernel` makes under a lock.
unsafe impl<C: Class> Send for Handle<C> {}
// SAFETY: as for `Send`.
unsafe impl<C: Class> Sync for Handle<C> {}

impl<C: Class> Handle<C> {
    /// Takes over a reference that the driver has just returned.
    pub unsafe fn adopt(driver: Driver, raw: *mut c_void) -> Self {
        Self { driver, raw, counted: true, class: PhantomData }
    }

    /// Adds a reference to a live object.
    pub unsafe fn retain(driver: Driver, raw: *mut c_void) -> Result<Self> {
        // SAFETY: the caller holds a live handle.
        unsafe { C::retain(driver, raw).map(|()| Self::adopt(driver, raw)) }
    }

    pub fn bytes(&self, id: u32) -> Result<Vec<u8>> {
        // SAFETY: this reference keeps the object alive.
        unsafe { C::query(self.driver, self.raw, id) }
    }

    pub fn get<T: Decode>(&self, id: u32) -> Result<T> {
        T::decode(&self.bytes(id)?)
    }

    /// The objects that a query names, which must be of class `D`.
    pub unsafe fn related<D: Class>(&self, id: u32) -> Result<Vec<Handle<D>>> {
        let addresses = self.get::<Vec<usize>>(id)?.into_iter().filter(|&address| address != 0);
        // SAFETY: an object keeps those that it names alive.
        addresses.map(|raw| unsafe { Handle::retain(self.driver, ptr::with_exposed_provenance_mut(raw)) }).collect()
    }

    /// The one object that a query names, which must be of class `D`.
    pub unsafe fn owner<D: Class>(&self, id: u32) -> Result<Handle<D>> {
        // SAFETY: the caller vouches for the class.
        unsafe { self.related(id) }?.pop().ok_or_else(crate::info::malformed)
    }
}

impl<C: Class> Clone for Handle<C> {
    fn clone(&self) -> Self {
        // SAFETY: this reference keeps the object alive.
        let counted = unsafe { C::retain(self.driver, self.raw) }.is_ok();
        Self { counted, ..*self }
    }
}

impl<C: Class> Drop for Handle<C> {
    #[inline]
    fn drop(&mut self) {
        if self.counted {
            // SAFETY: this reference is ours to give up.
            let _ = unsafe { C::release(self.driver, self.raw) };
        }
    }
}

/// The methods and traits that every wrapper has.
macro_rules! wrapper {
    ($type:ident, $raw:ident, $properties:ident, $($field:tt).+) => {
        impl $type {
            /// The C handle, which is valid while this wrapper lives. Retain it to keep it for longer.
            #[inline]
            pub fn as_raw(&self) -> opencl_sys::$raw {
                self.$($field).+.raw
            }

            /// The driver that this object belongs to.
            #[inline]
            pub fn driver(&self) -> $crate::Driver {
                self.$($field).+.driver
            }

            queries!($properties, $($field).+);
        }

        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.as_raw() == other.as_raw()
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.as_raw().hash(state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($type)).field(&self.as_raw()).finish()
            }
        }
    };
}

/// `from_raw` for a wrapper that has `fn wrap(Handle) -> Result<Self>`.
macro_rules! from_raw {
    ($raw:ident $(, $more:literal)?) => {
        /// Wraps a C handle, adding a reference of its own.
        ///
        /// # Safety
        #[doc = concat!("`raw` must be a live `", stringify!($raw), "` of `driver`.")]
        $(#[doc = $more])?
        pub unsafe fn from_raw(driver: $crate::Driver, raw: opencl_sys::$raw) -> $crate::Result<Self> {
            // SAFETY: the caller vouches for the handle.
            Self::wrap(unsafe { $crate::handle::Handle::retain(driver, raw) }?)
        }
    };
}
