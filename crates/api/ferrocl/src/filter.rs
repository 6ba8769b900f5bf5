//! Choosing a device.

use std::cmp::Reverse;
use std::{env, fmt};

use crate::{Device, DeviceKind, Driver, Error, Result, info};

/// The environment variable by which a user overrides a program's choice of device.
///
/// It holds words between commas, all of which must fit: `cpu`, `gpu` or `accelerator`; a part of the name of the
/// device, its vendor or its platform; or `#N` for the one at that place, from zero, among those that fit the rest.
pub const DEVICE_VARIABLE: &str = "FERROCL_DEVICE";

/// Conditions on a device. Names match by any part, in any case.
///
/// ```no_run
/// use ferrocl::{DeviceFilter, DeviceKind};
///
/// let device = DeviceFilter::new().kind(DeviceKind::Gpu).vendor("nvidia").feature("cl_khr_fp64").best()?;
/// # Ok::<(), ferrocl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceFilter {
    driver: Option<Driver>,
    conditions: Vec<Condition>,
    place: Option<usize>,
}

#[derive(Clone, Debug)]
enum Condition {
    Kind(DeviceKind),
    Name(String),
    Vendor(String),
    Platform(String),
    AnyName(String),
    Feature(String),
}

impl Condition {
    fn holds(&self, device: &Device) -> bool {
        let has = |text: Result<String>, part: &str| {
            text.is_ok_and(|text| text.to_lowercase().contains(&part.to_lowercase()))
        };
        match self {
            Self::Kind(kind) => device.kind().is_ok_and(|found| found == *kind),
            Self::Name(part) => has(device.name(), part),
            Self::Vendor(part) => has(device.info(info::device::VENDOR), part),
            Self::Platform(part) => has(device.platform().and_then(|platform| platform.name()), part),
            Self::AnyName(part) => {
                [Self::Name, Self::Vendor, Self::Platform].iter().any(|of| of(part.clone()).holds(device))
            }
            Self::Feature(name) => device.supports(name),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind(kind) => write!(f, " of type {kind}"),
            Self::Name(part) => write!(f, " named `{part}`"),
            Self::Vendor(part) => write!(f, " from `{part}`"),
            Self::Platform(part) => write!(f, " on platform `{part}`"),
            Self::AnyName(part) => write!(f, " matching `{part}`"),
            Self::Feature(name) => write!(f, " with {name}"),
        }
    }
}

impl DeviceFilter {
    /// A filter that every device of the system passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks among the devices of this driver, in place of the system's.
    pub fn driver(self, driver: Driver) -> Self {
        Self { driver: Some(driver), ..self }
    }

    fn with(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Asks for a sort of processor.
    pub fn kind(self, kind: DeviceKind) -> Self {
        self.with(Condition::Kind(kind))
    }

    /// Asks for a part of the device's name.
    pub fn name(self, part: &str) -> Self {
        self.with(Condition::Name(part.into()))
    }

    /// Asks for a part of the vendor's name.
    pub fn vendor(self, part: &str) -> Self {
        self.with(Condition::Vendor(part.into()))
    }

    /// Asks for a part of the platform's name.
    pub fn platform(self, part: &str) -> Self {
        self.with(Condition::Platform(part.into()))
    }

    /// Asks for an extension or a feature, as [`Device::supports`] takes it.
    pub fn feature(self, name: &str) -> Self {
        self.with(Condition::Feature(name.into()))
    }

    /// Adds the conditions in a user's words, which [`DEVICE_VARIABLE`] describes.
    pub fn matching(self, words: &str) -> Self {
        words.split(',').map(str::trim).fold(self, |filter, word| match word.to_lowercase().as_str() {
            "" => filter,
            "cpu" => filter.kind(DeviceKind::Cpu),
            "gpu" => filter.kind(DeviceKind::Gpu),
            "accelerator" => filter.kind(DeviceKind::Accelerator),
            _ => match word.strip_prefix('#').and_then(|digits| digits.parse().ok()) {
                Some(place) => Self { place: Some(place), ..filter },
                None => filter.with(Condition::AnyName(word.into())),
            },
        })
    }

    fn candidates(&self) -> Result<Vec<Device>> {
        self.driver.map_or_else(Driver::system, Ok)?.devices()
    }

    /// Every available device that passes, in the driver's order.
    pub fn all(&self) -> Result<Vec<Device>> {
        let mut devices = self.candidates()?;
        devices.retain(|device| {
            device.info(info::device::AVAILABLE).unwrap_or(false) && self.conditions.iter().all(|it| it.holds(device))
        });
        Ok(match self.place {
            Some(place) => devices.into_iter().skip(place).take(1).collect(),
            None => devices,
        })
    }

    /// The likely fastest device that passes both this filter and [`DEVICE_VARIABLE`]: a GPU before an accelerator
    /// before a CPU, then one with memory of its own, then the one with most compute units, then the first.
    pub fn best(&self) -> Result<Device> {
        let words = env::var_os(DEVICE_VARIABLE).unwrap_or_default();
        let filter = self.clone().matching(&words.to_string_lossy());
        if let Some(device) = filter.all()?.into_iter().min_by_key(rank) {
            return Ok(device);
        }
        let mut wanted: String = filter.conditions.iter().map(Condition::to_string).collect();
        if let Some(place) = filter.place {
            wanted += &format!(" at place {place}");
        }
        if !words.is_empty() {
            wanted += &format!(" ({DEVICE_VARIABLE} is `{}`)", words.display());
        }
        let describe =
            |device: &Device| Ok(format!("{} ({}, {})", device.name()?, device.kind()?, device.platform()?.name()?));
        Err(Error::NoDevice { wanted, available: self.candidates()?.iter().map(describe).collect::<Result<_>>()? })
    }
}

fn rank(device: &Device) -> impl Ord + use<> {
    let kind = match device.kind() {
        Ok(DeviceKind::Gpu) => 0,
        Ok(DeviceKind::Accelerator) => 1,
        Ok(DeviceKind::Cpu) => 2,
        _ => 3,
    };
    let shares_memory = device.info(info::device::HOST_UNIFIED_MEMORY).unwrap_or(true);
    (kind, shares_memory, Reverse(device.info(info::device::MAX_COMPUTE_UNITS).unwrap_or(0)))
}
