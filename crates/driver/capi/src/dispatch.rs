//! Where a loader and a program find the entry points.

use std::mem::transmute_copy;
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::prelude::*;
use crate::{
    buffer, command_buffer, context, device, device_info, event, foreign, gl, image, kernel, memory, mutable_dispatch,
    platform, program, queue, sampler, semaphore, svm, unified, variable,
};

/// # Safety
/// `Slot` must be a word, or a pointer to a function whose parameters C passes as it does those of `function`.
unsafe fn slot<Slot>(function: *const ()) -> Slot {
    const { assert!(size_of::<Slot>() == size_of::<*const ()>()) };
    // SAFETY: the caller vouches for the type.
    unsafe { transmute_copy(&function) }
}

/// Takes modules with the slots that they have functions for, and then functions with the further slots that they fill.
macro_rules! table {
    ($($module:ident { $($name:ident)* })*; $($function:path { $($alias:ident)* })*) => {
        // SAFETY: each function has the parameters of its slot, as words and transparent wrappers.
        unsafe {
            cl_icd_dispatch {
                $($($name: slot($module::$name as *const ()),)*)*
                $($($alias: slot($function as *const ()),)*)*
            }
        }
    };
}

/// Finds a function by name, in lists like those of [`table`].
macro_rules! find {
    ($wanted:expr; $($module:ident { $($name:ident)* })*; $($function:path { $alias:ident })*) => {
        match $wanted {
            $($(stringify!($name) => $module::$name as *const (),)*)*
            $(stringify!($alias) => $function as *const (),)*
            _ => std::ptr::null(),
        }
    };
}

struct Table(cl_icd_dispatch);

// SAFETY: the table holds only the addresses of functions.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table(table! {
        buffer {
            clCreateBuffer clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueMapBuffer
            clCreateSubBuffer clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
            clEnqueueFillBuffer clCreateBufferWithProperties
        }
        context {
            clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
            clSetContextDestructorCallback
        }
        device {
            clGetDeviceIDs clCreateSubDevices clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer
        }
        device_info { clGetDeviceInfo }
        event {
            clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clSetEventCallback
            clCreateUserEvent clSetUserEventStatus
        }
        gl {
            clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
            clGetGLContextInfoKHR clCreateEventFromGLsyncKHR clCreateFromGLBuffer clCreateFromGLRenderbuffer
            clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLTexture
        }
        image {
            clCreateImage2D clCreateImage3D clGetSupportedImageFormats clGetImageInfo clEnqueueReadImage
            clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
            clEnqueueMapImage clCreateImage clEnqueueFillImage clCreateImageWithProperties
        }
        kernel {
            clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo
            clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clGetKernelArgInfo
            clSetKernelArgSVMPointer clSetKernelExecInfo clCloneKernel clGetKernelSubGroupInfo
            clGetKernelSuggestedLocalWorkSize
        }
        memory {
            clRetainMemObject clReleaseMemObject clGetMemObjectInfo clEnqueueUnmapMemObject
            clSetMemObjectDestructorCallback clEnqueueMigrateMemObjects clCreatePipe clGetPipeInfo
        }
        platform { clGetPlatformIDs clGetPlatformInfo clUnloadCompiler clUnloadPlatformCompiler }
        program {
            clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram
            clGetProgramInfo clGetProgramBuildInfo clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram
            clCreateProgramWithIL clSetProgramReleaseCallback clSetProgramSpecializationConstant
        }
        queue {
            clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo
            clSetCommandQueueProperty clFlush clFinish clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier
            clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clCreateCommandQueueWithProperties
            clSetDefaultDeviceCommandQueue
        }
        sampler { clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateSamplerWithProperties }
        self { clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform }
        svm {
            clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap clEnqueueSVMMigrateMem
        };
        foreign::foreign_call {
            clGetDeviceIDsFromD3D10KHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
            clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT clGetDeviceIDsFromD3D11KHR
            clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR clGetDeviceIDsFromDX9MediaAdapterKHR
            clEnqueueAcquireDX9MediaSurfacesKHR clEnqueueReleaseDX9MediaSurfacesKHR clEnqueueAcquireEGLObjectsKHR
            clEnqueueReleaseEGLObjectsKHR
        }
        foreign::foreign_object_from_3 {
            clCreateFromD3D10BufferKHR clCreateFromD3D11BufferKHR clCreateEventFromEGLSyncKHR
        }
        foreign::foreign_object_from_4 {
            clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR clCreateFromD3D11Texture2DKHR
            clCreateFromD3D11Texture3DKHR
        }
        foreign::foreign_object_from_5 { clCreateFromDX9MediaSurfaceKHR clCreateFromEGLImageKHR }
        kernel::clGetKernelSubGroupInfo { clGetKernelSubGroupInfoKHR }
    })
});

pub fn table_address() -> usize {
    std::ptr::from_ref(&TABLE.0).expose_provenance()
}

pub extern "C" fn clGetExtensionFunctionAddress(name: In<u8>) -> usize {
    let function = find! {
        str::from_utf8(name.text().unwrap_or_default()).unwrap_or_default();
        buffer { clCommandCopyBufferKHR clCommandCopyBufferRectKHR clCommandFillBufferKHR }
        command_buffer {
            clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clFinalizeCommandBufferKHR
            clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR
        }
        gl {
            clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
            clGetGLContextInfoKHR clCreateEventFromGLsyncKHR clCreateFromGLBuffer clCreateFromGLRenderbuffer
            clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLTexture
        }
        image {
            clCommandCopyImageKHR clCommandCopyImageToBufferKHR clCommandCopyBufferToImageKHR clCommandFillImageKHR
        }
        kernel { clSetKernelArgDevicePointerEXT clSetKernelArgMemPointerINTEL }
        mutable_dispatch { clCommandNDRangeKernelKHR clUpdateMutableCommandsKHR clGetMutableCommandInfoKHR }
        platform { clGetPlatformInfo }
        queue { clCommandBarrierWithWaitListKHR }
        semaphore {
            clCreateSemaphoreWithPropertiesKHR clRetainSemaphoreKHR clReleaseSemaphoreKHR clEnqueueSignalSemaphoresKHR
            clEnqueueWaitSemaphoresKHR clGetSemaphoreInfoKHR clGetSemaphoreHandleForTypeKHR
        }
        svm { clCommandSVMMemcpyKHR clCommandSVMMemFillKHR }
        unified {
            clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clMemBlockingFreeINTEL
            clEnqueueMemcpyINTEL clEnqueueMemFillINTEL clEnqueueMemsetINTEL clEnqueueMigrateMemINTEL
            clEnqueueMemAdviseINTEL clGetMemAllocInfoINTEL
        }
        variable { clEnqueueReadGlobalVariableINTEL clEnqueueWriteGlobalVariableINTEL };
        platform::clGetPlatformIDs { clIcdGetPlatformIDsKHR }
        queue::clCreateCommandQueueWithProperties { clCreateCommandQueueWithPropertiesKHR }
        program::clCreateProgramWithIL { clCreateProgramWithILKHR }
        kernel::clGetKernelSubGroupInfo { clGetKernelSubGroupInfoKHR }
        kernel::clGetKernelSuggestedLocalWorkSize { clGetKernelSuggestedLocalWorkSizeKHR }
    };
    function.expose_provenance()
}

extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle, name: In<u8>) -> usize {
    platform::resolve(platform).map_or(0, |_| clGetExtensionFunctionAddress(name))
}
