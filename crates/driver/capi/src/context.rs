//! Contexts.

use std::ffi::{CString, c_char};

use ferrocl_runtime::{Destructors, Listener, Platform};

use crate::prelude::*;
use crate::{gl, platform};

type Notify = Option<extern "C" fn(text: *const c_char, details: usize, size: usize, data: usize)>;
pub type Destructor = Option<extern "C" fn(object: Handle, data: usize)>;

pub const NO_CALLBACK: Error = Error::new(CL_INVALID_VALUE, "the callback is null");

pub fn check_callback(is_given: bool, data: usize) -> Result<()> {
    if is_given || data == 0 { Ok(()) } else { Err(NO_CALLBACK) }
}

pub fn add_destructor(destructors: &Destructors, object: Handle, destructor: Destructor, data: usize) -> Result<()> {
    let destructor = destructor.ok_or(NO_CALLBACK)?;
    destructors.add(move || destructor(object, data));
    Ok(())
}

/// `code` is for a property that is not valid.
pub fn read_properties(list: In<u64>, code: cl_int) -> Result<(Arc<Platform>, Properties)> {
    let known: Vec<_> =
        gl::property_names().chain([CL_CONTEXT_PLATFORM as u64, CL_CONTEXT_INTEROP_USER_SYNC as u64]).collect();
    let properties = Properties::read(list, &known, code)?;
    let user_sync = properties.get(CL_CONTEXT_INTEROP_USER_SYNC as u64);
    ensure!(user_sync <= Some(CL_TRUE.into()), code, "a switch is neither true nor false");
    let named = properties.get(CL_CONTEXT_PLATFORM as u64);
    let platform = named.map_or_else(|| platform::resolve(Handle::NULL), |named| Handle(named as usize).get())?;
    Ok((platform, properties))
}

fn create(
    list: In<u64>,
    notify: Notify,
    data: usize,
    devices: impl FnOnce(&Platform) -> Result<Vec<Arc<Device>>>,
) -> Result<Handle> {
    let (platform, properties) = read_properties(list, CL_INVALID_PROPERTY)?;
    let has_user_sync = properties.get(CL_CONTEXT_INTEROP_USER_SYNC as u64).is_some();
    let has_gl = gl::property_names().any(|name| properties.get(name).is_some());
    ensure!(!(has_user_sync && has_gl), CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is not for OpenGL");
    check_callback(notify.is_some(), data)?;
    let listener = notify.map(|notify| -> Listener {
        Box::new(move |text| notify(CString::new(text.replace('\0', " ")).unwrap_or_default().as_ptr(), 0, 0, data))
    });
    let (devices, share) = (devices(&platform)?, gl::open_share(&properties)?);
    Ok(Context::new(devices, properties.listed, listener, share)?.retain())
}

constructors!(
    fn clCreateContext(
        list: In<u64>,
        count: u32,
        devices: In<Ref<Device>>,
        notify: Notify,
        data: usize,
    ) -> Result<Handle> {
        create(list, notify, data, |_| devices.objects(count))
    }

    fn clCreateContextFromType(list: In<u64>, types: u64, notify: Notify, data: usize) -> Result<Handle> {
        create(list, notify, data, |platform| platform.devices(types))
    }
);

reference_counting!(Context, clRetainContext, clReleaseContext);

calls!(
    fn clSetContextDestructorCallback(context: Ref<Context>, destructor: Destructor, data: usize) -> Result<()> {
        add_destructor(&context.get()?.destructors, context.0, destructor, data)
    }
);

queries!(
    fn clGetContextInfo(context: Ref<Context>, name: u32) -> Result<Info> {
        let context = context.get()?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => context.references().into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
            CL_CONTEXT_DEVICES => Info::list(&context.devices),
            CL_CONTEXT_PROPERTIES => Info::words(&context.properties),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
