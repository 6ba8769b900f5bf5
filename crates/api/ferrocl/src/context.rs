//! Contexts.

use std::ptr;

use opencl_sys::{CL_CONTEXT_DEVICES, CL_CONTEXT_PLATFORM};

use crate::handle::{Class, ContextClass, Handle};
use crate::{Device, Error, Result};

/// Devices of one platform that share memory objects, programs and events.
#[derive(Clone)]
pub struct Context(Handle<ContextClass>);

wrapper!(Context, cl_context, context, 0);

impl Context {
    from_raw!(cl_context);

    fn wrap(handle: Handle<ContextClass>) -> Result<Self> {
        Ok(Self(handle))
    }

    /// A context of these devices.
    pub fn new(devices: &[Device]) -> Result<Self> {
        // SAFETY: there are no properties.
        unsafe { Self::with_properties(devices, &[]) }
    }

    /// A context with more properties than its platform, each a name and a value.
    ///
    /// # Safety
    /// A value that is a handle or a pointer must be valid for as long as the context lives.
    pub unsafe fn with_properties(devices: &[Device], properties: &[(isize, isize)]) -> Result<Self> {
        let first = devices.first().ok_or_else(|| Error::Invalid("a context needs at least one device".into()))?;
        let (driver, platform) = (first.driver(), first.platform()?);
        if devices.iter().any(|device| device.platform().ok().as_ref() != Some(&platform)) {
            return Err(Error::Invalid("the devices of a context must be of one platform".into()));
        }
        let mut list = vec![CL_CONTEXT_PLATFORM, platform.as_raw() as isize];
        list.extend(properties.iter().flat_map(|&(name, value)| [name, value]).chain([0]));
        let ids: Vec<_> = devices.iter().map(Device::as_raw).collect();
        // SAFETY: the list ends in zero, the devices are alive, and the caller vouches for the values.
        unsafe {
            let raw =
                create!(driver, clCreateContext(list.as_ptr(), ids.len() as u32, ids.as_ptr(), None, ptr::null_mut()))?;
            Ok(Self(Handle::adopt(driver, raw)))
        }
    }

    /// Its devices.
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the query names devices.
        Ok(unsafe { self.0.related(CL_CONTEXT_DEVICES) }?.into_iter().map(Device).collect())
    }

    /// The context that the query `id` of an object names.
    pub(crate) unsafe fn of<C: Class>(handle: &Handle<C>, id: u32) -> Result<Self> {
        // SAFETY: the caller vouches for the query.
        unsafe { handle.owner(id) }.map(Self)
    }

    /// A driver that is handed another vendor's object may crash, so this is checked before the driver sees it.
    #[inline]
    pub(crate) fn check_same(&self, other: &Self, what: &str) -> Result<()> {
        if self == other { Ok(()) } else { Err(Error::Invalid(format!("{what} belongs to another context"))) }
    }

    pub(crate) fn check_member(&self, device: &Device) -> Result<()> {
        if self.devices()?.contains(device) {
            Ok(())
        } else {
            Err(Error::Invalid("the device is not part of the context".into()))
        }
    }
}
