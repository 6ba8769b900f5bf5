use ferrocl::info::{self, Value};
use ferrocl::{Buffer, Code, Context, Device, DeviceFilter, Driver, Error, Event, Kernel, Program, Queue};

use crate::support::*;

#[test]
fn wrappers_of_one_handle_are_equal_and_count_references() {
    let queue = queue();
    let (driver, add, marker) = (queue.driver(), kernel(&queue, ADD), queue.marker().unwrap());
    let (program, buffer) = (add.program().unwrap(), Buffer::from_slice(&queue, &[1, 2, 3]).unwrap());
    let references = || buffer.info(info::memory::REFERENCE_COUNT).unwrap();
    let before = references();
    // SAFETY: each handle is alive, and nothing is mapped or launched.
    unsafe {
        assert_eq!(Queue::from_raw(driver, queue.as_raw()).unwrap(), queue);
        assert_eq!(&Context::from_raw(driver, queue.context().as_raw()).unwrap(), queue.context());
        assert_eq!(&Device::from_raw(driver, queue.device().as_raw()).unwrap(), queue.device());
        assert_eq!(Program::from_raw(driver, program.as_raw()).unwrap(), program);
        assert_eq!(Kernel::from_raw(driver, add.as_raw()).unwrap(), add);
        assert_eq!(Event::from_raw(driver, marker.as_raw()).unwrap(), marker);
        let second = Buffer::<i32>::from_raw(driver, buffer.as_raw()).unwrap();
        assert_eq!((&second, references()), (&buffer, before + 1));
    }
    assert_eq!(references(), before);
}

#[test]
fn queries_by_name_agree_with_typed_ones() {
    let device = ferrocl_testkit::device();
    let units = Value::Number(device.info(info::device::MAX_COMPUTE_UNITS).unwrap().into());
    for name in ["max_compute_units", "Max-Compute-Units", "CL_DEVICE_MAX_COMPUTE_UNITS"] {
        assert_eq!(device.query(name).unwrap(), units);
    }
    assert_refused(device.query("compute_units"), "there is MAX_COMPUTE_UNITS");
    for name in info::device::NAMES {
        if let Err(error) = device.query(name) {
            assert_eq!(error.code(), Some(Code::INVALID_VALUE), "{name}: {error}");
        }
    }
}

#[test]
fn filters_choose_devices_and_list_the_others() {
    let device = ferrocl_testkit::device();
    let (name, all) = (device.name().unwrap(), DeviceFilter::new().driver(device.driver()));
    let words = format!("{}, {}, #0", device.kind().unwrap(), name.to_uppercase());
    assert_eq!(all.clone().matching(&words).best().unwrap(), device);
    assert_eq!(all.clone().feature("cl_no_such").all().unwrap(), []);
    assert_refused(all.clone().vendor("nobody").best(), "from `nobody`");
    assert_refused(all.matching("#99").best(), &name);
}

#[test]
fn a_missing_driver_says_what_to_do() {
    for path in ["/no/such.so", "/no/such.icd", "libc.so.6"] {
        assert!(matches!(Driver::open(path), Err(Error::NoDriver { .. })));
        assert_refused(Driver::open(path), "Install an OpenCL driver");
    }
    assert_refused(Context::new(&[]), "at least one device");
}
