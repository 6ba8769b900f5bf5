//! Records new objects, with what the driver says of them.

use opencl_sys::*;

use crate::call::Call;
use crate::record::{Class, Memory, Properties, Record};
use crate::{extensions, kernels, log, next, programs, tables, transfers};

/// # Safety
/// `call` must just have made the object.
pub unsafe fn created(class: Class, handle: u64, mut bytes: u64, call: &Call) {
    log::name(class, handle, bytes);
    // SAFETY: the object is alive, and the driver has accepted the call's arguments.
    unsafe {
        let properties = match class {
            Class::Buffer | Class::Image | Class::Pipe => {
                let memory = describe_memory(class, handle);
                if class == Class::Image && memory.parent.is_none() {
                    bytes = memory.size;
                }
                Properties::Memory(memory)
            }
            Class::Sampler => {
                let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
                let ask = |name| next::number(tables().below.clGetSamplerInfo, handle, name).unwrap_or(0);
                Properties::Sampler(names.map(ask))
            }
            _ => Properties::Nothing,
        };
        Record::Created { class, handle, bytes, start: call.time.start, end: call.time.end, properties }.write();
        match class {
            Class::Buffer => transfers::record_initial_data(call),
            Class::Program => programs::record_content(call),
            Class::Kernel => kernels::created(handle, call.get("kernel")),
            Class::CommandBuffer => extensions::set_queue(handle, call.list("queues", "queue_count")[0]),
            _ => {}
        }
    }
}

unsafe fn describe_memory(class: Class, handle: u64) -> Memory {
    let below = &tables().below;
    // SAFETY: the caller vouches for the object.
    unsafe {
        let ask = |name| next::number::<u64>(below.clGetMemObjectInfo, handle, name).unwrap_or(0);
        let format = || next::number::<[u32; 2]>(below.clGetImageInfo, handle, CL_IMAGE_FORMAT);
        Memory {
            context: ask(CL_MEM_CONTEXT),
            size: ask(CL_MEM_SIZE),
            parent: Some(ask(CL_MEM_ASSOCIATED_MEMOBJECT)).filter(|&parent| parent != 0),
            offset: ask(CL_MEM_OFFSET),
            is_read_only: ask(CL_MEM_FLAGS) & CL_MEM_READ_ONLY != 0,
            format: if class == Class::Image { format() } else { None },
        }
    }
}
