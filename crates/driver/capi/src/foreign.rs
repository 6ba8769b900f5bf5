//! Refusals for the slots of extensions that the driver lacks: Direct3D, EGL images and the first form of sub-devices.
//! There is one for each place that the error code can have.

use crate::prelude::*;

const LACKING: Error = Error::new(CL_INVALID_OPERATION, "the driver does not have this extension");

calls!(
    fn foreign_call() -> Result<()> {
        Err(LACKING)
    }
);

constructors!(
    fn foreign_object_from_3(_a: u64, _b: u64, _c: u64) -> Result<Handle> {
        Err(LACKING)
    }

    fn foreign_object_from_4(_a: u64, _b: u64, _c: u64, _d: u64) -> Result<Handle> {
        Err(LACKING)
    }

    fn foreign_object_from_5(_a: u64, _b: u64, _c: u64, _d: u64, _e: u64) -> Result<Handle> {
        Err(LACKING)
    }
);
