//! Platforms and their devices.

use std::{fmt, ptr};

use opencl_sys::*;

use crate::handle::{DeviceClass, Handle, PlatformClass};
use crate::info::{self, Version};
use crate::{Code, DeviceFilter, Element, Error, Result};

/// One vendor's implementation of OpenCL.
#[derive(Clone)]
pub struct Platform(Handle<PlatformClass>);

wrapper!(Platform, cl_platform_id, platform, 0);

impl Platform {
    from_raw!(cl_platform_id);

    fn wrap(handle: Handle<PlatformClass>) -> Result<Self> {
        Ok(Self(handle))
    }

    /// The platform's name.
    pub fn name(&self) -> Result<String> {
        self.info(info::platform::NAME)
    }

    /// All of its devices, which may be none.
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: `list!` passes room for as many handles as it asks for.
        match unsafe { list!(self.driver(), clGetDeviceIDs(self.as_raw(), CL_DEVICE_TYPE_ALL), ptr::null_mut()) } {
            Err(error) if error.code() == Some(Code::DEVICE_NOT_FOUND) => Ok(Vec::new()),
            // SAFETY: the driver has just returned these handles, and root devices are not counted.
            listed => Ok(listed?.into_iter().map(|raw| Device(unsafe { Handle::adopt(self.driver(), raw) })).collect()),
        }
    }
}

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's own processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Another processor that runs OpenCL C.
    Accelerator,
    /// A processor that runs only its built-in kernels.
    Custom,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "CPU",
            Self::Gpu => "GPU",
            Self::Accelerator => "accelerator",
            Self::Custom => "custom",
        })
    }
}

/// A processor that runs kernels.
#[derive(Clone)]
pub struct Device(pub(crate) Handle<DeviceClass>);

wrapper!(Device, cl_device_id, device, 0);

impl Device {
    from_raw!(cl_device_id);

    fn wrap(handle: Handle<DeviceClass>) -> Result<Self> {
        Ok(Self(handle))
    }

    /// The device that `FERROCL_DEVICE` names, or else the likely fastest. See [`DeviceFilter::best`].
    pub fn best() -> Result<Self> {
        DeviceFilter::new().best()
    }

    /// The platform that offers this device.
    pub fn platform(&self) -> Result<Platform> {
        // SAFETY: the query names a platform.
        unsafe { self.0.owner(CL_DEVICE_PLATFORM) }.map(Platform)
    }

    /// The device's name.
    pub fn name(&self) -> Result<String> {
        Ok(self.info(info::device::NAME)?.trim().to_owned())
    }

    /// What sort of processor it is.
    pub fn kind(&self) -> Result<DeviceKind> {
        Ok(match self.info(info::device::TYPE)? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            bits if bits & CL_DEVICE_TYPE_ACCELERATOR != 0 => DeviceKind::Accelerator,
            _ => DeviceKind::Custom,
        })
    }

    /// The version of OpenCL that it supports.
    pub fn version(&self) -> Result<Version> {
        Version::find_in(&self.info(info::device::VERSION)?).ok_or_else(info::malformed)
    }

    /// Whether it has an extension, such as `cl_khr_fp64`, or a feature of OpenCL C 3, such as `__opencl_c_images`.
    pub fn supports(&self, feature: &str) -> bool {
        self.info(info::device::EXTENSIONS).is_ok_and(|all| all.iter().any(|name| name == feature))
            || self.info(info::device::OPENCL_C_FEATURES).is_ok_and(|all| all.iter().any(|item| item.name == feature))
    }

    /// Fails, naming the extension, if kernels on this device cannot compute with `T`.
    pub fn require<T: Element>(&self) -> Result<()> {
        let mut declarations = crate::Declarations::new();
        declarations.add::<T>();
        match declarations.extensions().iter().find(|extension| !self.supports(extension)) {
            Some(extension) => Err(Error::Unsupported(format!(
                "{} lacks {extension}, which `{}` needs; choose another type or device",
                self.name()?,
                T::NAME
            ))),
            None => Ok(()),
        }
    }

    /// Divides the device into as many parts of `compute_units` as fit.
    pub fn partition(&self, compute_units: u32) -> Result<Vec<Self>> {
        let how = [CL_DEVICE_PARTITION_EQUALLY, compute_units as isize, 0];
        // SAFETY: `how` ends in zero, and `list!` passes room for as many handles as it asks for.
        let parts = unsafe { list!(self.driver(), clCreateSubDevices(self.as_raw(), how.as_ptr()), ptr::null_mut()) }?;
        // SAFETY: each part comes with one reference.
        Ok(parts.into_iter().map(|raw| Self(unsafe { Handle::adopt(self.driver(), raw) })).collect())
    }
}
