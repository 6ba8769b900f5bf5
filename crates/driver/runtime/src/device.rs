//! Devices and sub-devices.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferrocl_device::{Addressing, Capabilities, Description, Features, Heap, Svm};
use opencl_sys::*;

use crate::Result;
use crate::handle::{Identity, object};
use crate::schedule::Precedence;

pub struct Device {
    identity: Identity,
    pub(crate) backend: Arc<dyn ferrocl_device::Device>,
    /// A copy, so that a launch reads it without a dynamic call.
    description: Arc<Description>,
    /// All memory of the root device comes from here.
    pub(crate) heap: Arc<Heap>,
    /// The compute units of the root device that this one may use.
    pub(crate) units: Range<u32>,
    pub(crate) precedence: Precedence,
    pub(crate) extensions: OnceLock<BTreeSet<&'static str>>,
    pub parent: Option<(Arc<Device>, Partition)>,
}

object!(Device, CL_INVALID_DEVICE, "device");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RootId(usize);

#[derive(Clone, Debug)]
pub enum Partition {
    Equally(i64),
    ByCounts(Vec<i64>),
}

impl Device {
    pub(crate) fn root(backend: Arc<dyn ferrocl_device::Device>) -> Arc<Self> {
        let description = Arc::new(backend.description().clone());
        let units = 0..description.compute_units;
        let heap = Heap::new(&description.memory);
        let (identity, precedence, extensions) = Default::default();
        Arc::new(Self { identity, backend, description, heap, units, precedence, extensions, parent: None })
    }

    /// For a server, which works below the runtime.
    pub fn backend(&self) -> &Arc<dyn ferrocl_device::Device> {
        &self.backend
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn device_type(&self) -> cl_device_type {
        crate::platform::type_of(self.description().kind)
    }

    pub fn compute_units(&self) -> u32 {
        self.units.end - self.units.start
    }

    pub fn has_images(&self) -> bool {
        self.description().has(Features::IMAGES)
    }

    pub fn has_pipes(&self) -> bool {
        self.description().has(Features::PIPES)
    }

    pub fn has_device_queues(&self) -> bool {
        self.description().has(Features::DEVICE_ENQUEUE)
    }

    pub fn svm(&self) -> Svm {
        self.description().memory.svm
    }

    pub(crate) fn addressing(&self) -> Addressing {
        self.description().memory.addressing
    }

    pub fn is_available(&self) -> bool {
        !self.backend.is_lost()
    }

    /// The same for a device and all that were split from it.
    pub(crate) fn root_id(&self) -> RootId {
        RootId(Arc::as_ptr(&self.backend).addr())
    }

    /// Zero if the device cannot be split.
    pub fn most_sub_devices(&self) -> u32 {
        let units = self.compute_units();
        if self.description().can(Capabilities::SUB_DEVICES) && units > 1 { units } else { 0 }
    }

    /// This device, then those that it was split from.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent.as_ref().map(|(parent, _)| &**parent))
    }

    /// The item that belongs to this device, or else to its nearest ancestor.
    pub(crate) fn pick<'a, T>(&self, items: &'a [T], device_of: impl Fn(&T) -> &Self) -> Option<&'a T> {
        self.lineage().find_map(|device| items.iter().find(|item| std::ptr::eq(device_of(item), device)))
    }

    pub fn split(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Self>>> {
        ensure!(self.most_sub_devices() > 0, CL_INVALID_VALUE, "the device cannot be split");
        let units = i64::from(self.compute_units());
        let counts = match partition {
            &Partition::Equally(count) => {
                ensure!(count > 0, CL_INVALID_VALUE, "a sub-device needs a compute unit");
                ensure!(count <= units, CL_INVALID_DEVICE_PARTITION_COUNT, "the device has too few compute units");
                ensure!(count < units, CL_DEVICE_PARTITION_FAILED, "one part would take the whole device");
                vec![count; (units / count) as usize]
            }
            Partition::ByCounts(counts) => {
                let each_fits = !counts.is_empty() && counts.iter().all(|count| (1..=units).contains(count));
                let all_fit = each_fits && counts.iter().sum::<i64>() <= units;
                ensure!(all_fit, CL_INVALID_DEVICE_PARTITION_COUNT, "the counts do not fit the compute units");
                counts.clone()
            }
        };
        let mut next = self.units.start;
        let part = |count: i64| {
            let units = next..next + count as u32;
            next = units.end;
            let parent = Some((self.clone(), partition.clone()));
            Arc::new(Self {
                identity: Identity::default(),
                backend: self.backend.clone(),
                description: self.description.clone(),
                heap: self.heap.clone(),
                units,
                precedence: Precedence::default(),
                extensions: OnceLock::new(),
                parent,
            })
        };
        Ok(counts.into_iter().map(part).collect())
    }
}
