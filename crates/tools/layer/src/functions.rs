//! The functions that the layer sees, and what each means for the profile.

use std::slice;

use opencl_sys::*;

use crate::call::Effect::{self, Creates, Enqueues, Finishes, LooksUp, Nothing, Releases, Retains, Waits};
use crate::call::words;
use crate::commands::Command;
use crate::record::Class::{self, Buffer, Context, Event, Image, Pipe, Program, Queue, Sampler, SvmAllocation};
use crate::record::{Detail, Kind, Properties, Record, Value, now};
use crate::{kernels, log, next, tables};

static ONE_ITEM: [u64; 1] = [1];

pub fn transfer(name: &str, bytes: u64) -> Effect {
    Enqueues(Command { kind: Kind::Transfer, name: name.into(), bytes, detail: None })
}

pub fn other(name: &str) -> Effect {
    Enqueues(Command { kind: Kind::Other, name: name.into(), bytes: 0, detail: None })
}

unsafe fn launch(kernel: u64, dimensions: u64, global: u64, local: u64) -> Effect {
    // SAFETY: the driver has accepted the kernel and the sizes.
    let (name, launch) = unsafe { kernels::launch(kernel, dimensions, global, local) };
    Enqueues(Command { kind: Kind::Kernel, name, bytes: 0, detail: Some(Detail::Launches(launch)) })
}

unsafe fn set_argument(kernel: u64, index: u64, size: u64, value: u64) -> Effect {
    // SAFETY: the driver has read so many bytes.
    let bytes = || unsafe { slice::from_raw_parts(value as *const u8, size as usize) }.to_vec().into();
    kernels::set(kernel, index, if value == 0 { Value::Size(size) } else { Value::Bytes(bytes()) });
    Nothing
}

pub fn set_pointer(kernel: u64, index: u64, pointer: u64) -> Effect {
    kernels::set(kernel, index, Value::Pointer(pointer));
    Nothing
}

unsafe fn volume(region: u64) -> u64 {
    // SAFETY: the driver has accepted the three sides.
    unsafe { *(region as *const [u64; 3]) }.into_iter().fold(1, u64::saturating_mul)
}

unsafe fn pixel_bytes(image: u64, region: u64) -> u64 {
    // SAFETY: the driver has accepted the image and the region.
    unsafe { volume(region) * next::number(tables().below.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE).unwrap_or(0) }
}

/// For the objects that a call does not return.
fn created(class: Class, handle: u64) {
    log::name(class, handle, 0);
    Record::Created { class, handle, bytes: 0, start: 0, end: 0, properties: Properties::Nothing }.write();
}

functions! {
    clGetPlatformIDs(room, platforms, found);
    clGetPlatformInfo(platform, query, room, value, needed);
    clGetDeviceIDs(platform, device_type, room, devices, found);
    clGetDeviceInfo(device, query, room, value, needed);
    clCreateSubDevices(device, properties, room, devices, found);
    clRetainDevice(device);
    clReleaseDevice(device);
    clGetDeviceAndHostTimer(device, device_time, host_time);
    clGetHostTimer(device, host_time);
    clGetExtensionFunctionAddress(function_name) => LooksUp(function_name);
    clGetExtensionFunctionAddressForPlatform(platform, function_name) => LooksUp(function_name);
    clUnloadCompiler();
    clUnloadPlatformCompiler(platform);

    clCreateContext(properties, device_count, devices, callback, user_data, error) => Creates(Context, 0);
    clCreateContextFromType(properties, device_type, callback, user_data, error) => Creates(Context, 0);
    clRetainContext(context) => Retains(context);
    clReleaseContext(context) => Releases(context);
    clGetContextInfo(context, query, room, value, needed);
    clSetContextDestructorCallback(context, callback, user_data);

    clCreateCommandQueue(context, device, properties, error) => Creates(Queue, 0);
    clCreateCommandQueueWithProperties(context, device, properties, error) => Creates(Queue, 0);
    clRetainCommandQueue(queue) => Retains(queue);
    clReleaseCommandQueue(queue) => Releases(queue);
    clGetCommandQueueInfo(queue, query, room, value, needed);
    clSetCommandQueueProperty(queue, properties, enable, old_properties);
    clSetDefaultDeviceCommandQueue(context, device, queue);
    clFlush(queue);
    clFinish(queue) => Finishes(queue);

    clCreateBuffer(context, flags, size, host_ptr, error) => Creates(Buffer, size);
    clCreateBufferWithProperties(context, properties, flags, size, host_ptr, error) => Creates(Buffer, size);
    clCreateSubBuffer(buffer, flags, create_type, create_info, error) => Creates(Buffer, 0);
    clCreateImage(context, flags, format, description, host_ptr, error) => Creates(Image, 0);
    clCreateImageWithProperties(context, properties, flags, format, description, host_ptr, error) => Creates(Image, 0);
    clCreateImage2D(context, flags, format, width, height, row_pitch, host_ptr, error) => Creates(Image, 0);
    clCreateImage3D(context, flags, format, width, height, depth, row_pitch, slice_pitch, host_ptr, error)
        => Creates(Image, 0);
    clCreatePipe(context, flags, packet_size, packets, properties, error) => Creates(Pipe, packet_size * packets);
    clRetainMemObject(memory) => Retains(memory);
    clReleaseMemObject(memory) => Releases(memory);
    clGetMemObjectInfo(memory, query, room, value, needed);
    clGetImageInfo(image, query, room, value, needed);
    clGetPipeInfo(pipe, query, room, value, needed);
    clGetSupportedImageFormats(context, flags, image_type, room, formats, found);
    clSetMemObjectDestructorCallback(memory, callback, user_data);
    clSVMAlloc(context, flags, size, alignment) => Creates(SvmAllocation, size);
    clSVMFree(context, pointer) => Releases(pointer);

    clCreateSampler(context, normalized, addressing, filter, error) => Creates(Sampler, 0);
    clCreateSamplerWithProperties(context, properties, error) => Creates(Sampler, 0);
    clRetainSampler(sampler) => Retains(sampler);
    clReleaseSampler(sampler) => Releases(sampler);
    clGetSamplerInfo(sampler, query, room, value, needed);

    clCreateProgramWithSource(context, count, strings, lengths, error) => Creates(Program, 0);
    clCreateProgramWithIL(context, il, length, error) => Creates(Program, 0);
    clCreateProgramWithBinary(context, device_count, devices, lengths, binaries, status, error) => Creates(Program, 0);
    clCreateProgramWithBuiltInKernels(context, device_count, devices, kernel_names, error) => Creates(Program, 0);
    clRetainProgram(program) => Retains(program);
    clReleaseProgram(program) => Releases(program);
    clBuildProgram(program, device_count, devices, options, callback, user_data);
    clCompileProgram(program, device_count, devices, options, header_count, headers, header_names, callback, user_data);
    clLinkProgram(context, device_count, devices, options, input_count, inputs, callback, user_data, error)
        => Creates(Program, 0);
    clGetProgramInfo(program, query, room, value, needed);
    clGetProgramBuildInfo(program, device, query, room, value, needed);
    clSetProgramReleaseCallback(program, callback, user_data);
    clSetProgramSpecializationConstant(program, id, size, value);

    clCreateKernel(program, kernel_name, error) => Creates(Class::Kernel, 0);
    clCreateKernelsInProgram(program, room, kernels, found) => {
        let count = next::number(tables().below.clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS);
        for &kernel in words(kernels, count.unwrap_or(0)) {
            created(Class::Kernel, kernel);
            crate::kernels::created(kernel, 0);
        }
        Nothing
    };
    clCloneKernel(kernel, error) => Creates(Class::Kernel, 0);
    clRetainKernel(kernel) => Retains(kernel);
    clReleaseKernel(kernel) => Releases(kernel);
    clSetKernelArg(kernel, index, size, value) => set_argument(kernel, index, size, value);
    clSetKernelArgSVMPointer(kernel, index, pointer) => set_pointer(kernel, index, pointer);
    clSetKernelExecInfo(kernel, query, size, value);
    clGetKernelInfo(kernel, query, room, value, needed);
    clGetKernelArgInfo(kernel, index, query, room, value, needed);
    clGetKernelWorkGroupInfo(kernel, device, query, room, value, needed);
    clGetKernelSubGroupInfo(kernel, device, query, input_size, input, room, value, needed);

    clCreateUserEvent(context, error) => Creates(Event, 0);
    clSetUserEventStatus(event, status);
    clRetainEvent(event) => Retains(event);
    clReleaseEvent(event) => Releases(event);
    clWaitForEvents(count, events) => Waits;
    clGetEventInfo(event, query, room, value, needed);
    clGetEventProfilingInfo(event, query, room, value, needed);
    clSetEventCallback(event, status, callback, user_data);

    clEnqueueNDRangeKernel(
        queue, kernel, work_dim, global_offset, global_size, local_size, wait_count, waits, new_event
    ) => launch(kernel, work_dim, global_size, local_size);
    clEnqueueTask(queue, kernel, wait_count, waits, new_event)
        => launch(kernel, 1, ONE_ITEM.as_ptr() as u64, ONE_ITEM.as_ptr() as u64);
    clEnqueueNativeKernel(queue, function, block, size, memory_count, memories, places, wait_count, waits, new_event)
        => other("native kernel");

    clEnqueueReadBuffer(queue, buffer, blocking, offset, size, pointer, wait_count, waits, new_event)
        => transfer("read buffer", size);
    clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, pointer, wait_count, waits, new_event)
        => transfer("write buffer", size);
    clEnqueueCopyBuffer(queue, src_buffer, dst_buffer, src_offset, dst_offset, size, wait_count, waits, new_event)
        => transfer("copy buffer", size);
    clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, wait_count, waits, new_event)
        => transfer("fill buffer", size);
    clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, wait_count, waits, new_event, error)
        => transfer("map buffer", size);
    clEnqueueReadBufferRect(
        queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row_pitch, buffer_slice_pitch,
        host_row_pitch, host_slice_pitch, pointer, wait_count, waits, new_event
    ) => transfer("read buffer rectangle", volume(region));
    clEnqueueWriteBufferRect(
        queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row_pitch, buffer_slice_pitch,
        host_row_pitch, host_slice_pitch, pointer, wait_count, waits, new_event
    ) => transfer("write buffer rectangle", volume(region));
    clEnqueueCopyBufferRect(
        queue, src_buffer, dst_buffer, src_origin, dst_origin, region, src_row_pitch, src_slice_pitch, dst_row_pitch,
        dst_slice_pitch, wait_count, waits, new_event
    ) => transfer("copy buffer rectangle", volume(region));

    clEnqueueReadImage(
        queue, image, blocking, origin, region, row_pitch, slice_pitch, pointer, wait_count, waits, new_event
    ) => transfer("read image", pixel_bytes(image, region));
    clEnqueueWriteImage(
        queue, image, blocking, origin, region, row_pitch, slice_pitch, pointer, wait_count, waits, new_event
    ) => transfer("write image", pixel_bytes(image, region));
    clEnqueueCopyImage(queue, src_image, dst_image, src_origin, dst_origin, region, wait_count, waits, new_event)
        => transfer("copy image", pixel_bytes(src_image, region));
    clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, wait_count, waits, new_event)
        => transfer("copy image to buffer", pixel_bytes(image, region));
    clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, wait_count, waits, new_event)
        => transfer("copy buffer to image", pixel_bytes(image, region));
    clEnqueueFillImage(queue, image, colour, origin, region, wait_count, waits, new_event)
        => transfer("fill image", pixel_bytes(image, region));
    clEnqueueMapImage(
        queue, image, blocking, flags, origin, region, row_pitch, slice_pitch, wait_count, waits, new_event, error
    ) => transfer("map image", pixel_bytes(image, region));
    clEnqueueUnmapMemObject(queue, memory, pointer, wait_count, waits, new_event) => transfer("unmap", 0);
    clEnqueueMigrateMemObjects(queue, count, memories, flags, wait_count, waits, new_event) => transfer("migrate", 0);

    clEnqueueSVMMemcpy(queue, blocking, dst_pointer, src_pointer, size, wait_count, waits, new_event)
        => transfer("copy SVM", size);
    clEnqueueSVMMemFill(queue, pointer, pattern, pattern_size, size, wait_count, waits, new_event)
        => transfer("fill SVM", size);
    clEnqueueSVMMap(queue, blocking, flags, pointer, size, wait_count, waits, new_event) => transfer("map SVM", size);
    clEnqueueSVMUnmap(queue, pointer, wait_count, waits, new_event) => transfer("unmap SVM", 0);
    clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, wait_count, waits, new_event)
        => transfer("migrate SVM", 0);
    clEnqueueSVMFree(queue, count, pointers, callback, user_data, wait_count, waits, new_event) => {
        for &handle in words(pointers, count) {
            Record::Released { handle, at: now() }.write();
        }
        other("free SVM")
    };

    clEnqueueMarkerWithWaitList(queue, wait_count, waits, new_event) => other("marker");
    clEnqueueBarrierWithWaitList(queue, wait_count, waits, new_event) => other("barrier");
    // Here a null event is an error, so the layer must not supply its own.
    clEnqueueMarker(queue, marker) => {
        created(Event, words(marker, 1)[0]);
        other("marker")
    };
    clEnqueueBarrier(queue) => other("barrier");
    clEnqueueWaitForEvents(queue, count, events) => other("barrier");

    clGetGLContextInfoKHR(properties, query, room, value, needed);
    clCreateFromGLBuffer(context, flags, buffer, error) => Creates(Buffer, 0);
    clCreateFromGLRenderbuffer(context, flags, renderbuffer, error) => Creates(Image, 0);
    clCreateFromGLTexture(context, flags, target, level, texture, error) => Creates(Image, 0);
    clCreateFromGLTexture2D(context, flags, target, level, texture, error) => Creates(Image, 0);
    clCreateFromGLTexture3D(context, flags, target, level, texture, error) => Creates(Image, 0);
    clGetGLObjectInfo(memory, object_type, object_name);
    clGetGLTextureInfo(memory, query, room, value, needed);
    clEnqueueAcquireGLObjects(queue, count, memories, wait_count, waits, new_event) => other("acquire from OpenGL");
    clEnqueueReleaseGLObjects(queue, count, memories, wait_count, waits, new_event) => other("release to OpenGL");
}
