//! The symbols that a loader looks for. It finds all other functions through these.
#![allow(non_snake_case)]

use ferrocl_capi::{Backend, Handle, In, Out};

/// Every back end, in the order in which its devices are listed by default.
const BACKENDS: &[&dyn Backend] = &[
    &ferrocl_cpu::CpuBackend,
    &ferrocl_cuda::CudaBackend,
    &ferrocl_vulkan::VulkanBackend,
    &ferrocl_wrap::WrapBackend,
    &ferrocl_remote::RemoteBackend,
];

fn start() {
    ferrocl_capi::start(BACKENDS);
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: In<u8>) -> usize {
    start();
    ferrocl_capi::clGetExtensionFunctionAddress(name)
}

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(capacity: u32, platforms: Out<Handle>, count: Out<u32>) -> i32 {
    start();
    ferrocl_capi::clGetPlatformIDs(capacity, platforms, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformInfo(platform: Handle, name: u32, capacity: u64, value: Out<u8>, size: Out<u64>) -> i32 {
    start();
    ferrocl_capi::clGetPlatformInfo(platform, name, capacity, value, size)
}
