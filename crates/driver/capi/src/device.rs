//! Finding and splitting devices, and their timers.

use ferrocl_os::clock;
use ferrocl_runtime::Partition;

use crate::platform;
use crate::prelude::*;

fn read_partition(list: In<u64>) -> Result<Partition> {
    match list.read()? as cl_device_partition_property {
        CL_DEVICE_PARTITION_EQUALLY => Ok(Partition::Equally(list.at(1)? as i64)),
        CL_DEVICE_PARTITION_BY_COUNTS => {
            Ok(Partition::ByCounts(list.until_zero(1).into_iter().map(|count| count as i64).collect()))
        }
        _ => refuse!(CL_INVALID_VALUE, "the device cannot be split in this way"),
    }
}

/// The list of properties that made a device.
pub fn partition_list(device: &Device) -> Info {
    match device.parent.as_ref().map(|(_, partition)| partition) {
        None => Info::words(&[]),
        Some(&Partition::Equally(count)) => Info::list([CL_DEVICE_PARTITION_EQUALLY as i64, count, 0]),
        Some(Partition::ByCounts(counts)) => {
            Info::list([&[CL_DEVICE_PARTITION_BY_COUNTS as i64], &counts[..], &[0, 0]].concat())
        }
    }
}

calls!(
    fn clGetDeviceIDs(owner: Handle, types: u64, capacity: u32, devices: Out<Handle>, count: Out<u32>) -> Result<()> {
        let owner = platform::resolve(owner)?;
        platform::list(capacity, devices, count, || owner.devices(types))
    }

    fn clCreateSubDevices(
        device: Ref<Device>,
        partition: In<u64>,
        capacity: u32,
        parts: Out<Handle>,
        count: Out<u32>,
    ) -> Result<()> {
        parts.give_all(capacity, device.get()?.split(&read_partition(partition)?)?, count)
    }

    fn clRetainDevice(device: Ref<Device>) -> Result<()> {
        let device = device.get()?;
        if device.parent.is_some() {
            device.retain();
        }
        Ok(())
    }

    fn clReleaseDevice(device: Ref<Device>) -> Result<()> {
        let device = device.get()?;
        if device.parent.is_some() { device.release() } else { Ok(()) }
    }

    fn clGetDeviceAndHostTimer(device: Ref<Device>, device_time: Out<u64>, host_time: Out<u64>) -> Result<()> {
        device.get()?;
        let now = clock::now();
        for place in [device_time.required()?, host_time.required()?] {
            place.put(now);
        }
        Ok(())
    }

    fn clGetHostTimer(device: Ref<Device>, host_time: Out<u64>) -> Result<()> {
        device.get()?;
        host_time.required()?.put(clock::now());
        Ok(())
    }
);
