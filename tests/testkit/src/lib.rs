//! Opens the driver under test: the one that `make` puts in `target/stage`.
//!
//! `FERROCL_TEST_STAGE` names another staged tree, and `FERROCL_TEST_DRIVER` any driver's library or `.icd` file.
//! Tests run on the CPU unless `FERROCL_DEVICE` chooses another device.

pub mod vulkan;

use std::env;
use std::path::{Path, PathBuf};

use ferrocl::{DEVICE_VARIABLE, Device, DeviceFilter, DeviceKind, Driver, Queue};

/// The folder that holds `bin`, `lib` and `libexec`.
pub fn stage() -> PathBuf {
    let built = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/stage");
    env::var_os("FERROCL_TEST_STAGE").map_or_else(built, PathBuf::from)
}

/// A Python that has pip and PyOpenCL. `make test` installs one.
pub fn python() -> PathBuf {
    let installed = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/bin/python");
    env::var_os("FERROCL_TEST_PYTHON").map_or_else(installed, PathBuf::from)
}

/// What to put in `OCL_ICD_VENDORS` for a child process.
pub fn driver_path() -> PathBuf {
    env::var_os("FERROCL_TEST_DRIVER").map_or_else(|| stage().join("lib/libferrocl.so"), PathBuf::from)
}

pub fn driver() -> Driver {
    Driver::open(driver_path()).expect("run `make` before the tests")
}

pub fn device() -> Device {
    let filter = DeviceFilter::new().driver(driver());
    let chosen = env::var_os(DEVICE_VARIABLE).is_some();
    if chosen { filter } else { filter.kind(DeviceKind::Cpu) }.best().expect("a device to test")
}

/// An in-order queue in a context of its own.
pub fn queue() -> Queue {
    Queue::for_device(&device()).expect("a queue on the device under test")
}

/// Makes a doctest of the README's program.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
