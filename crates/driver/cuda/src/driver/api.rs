//! The entry points and records of `libcuda` that the device uses.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use ferrocl_device::{Error, Result};
use libloading::Library;

/// CUDA 12.0, which came with release 525 of the driver.
const OLDEST_VERSION: i32 = 12_000;

/// Any of the driver's opaque pointers.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handle(usize);

/// A `CUresult`.
#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status(u32);

impl Status {
    pub const CUDA_SUCCESS: Self = Self(0);
    const CUDA_ERROR_OUT_OF_MEMORY: Self = Self(2);
    pub const CUDA_ERROR_NO_DEVICE: Self = Self(100);
    pub const CUDA_ERROR_INVALID_CONTEXT: Self = Self(201);
    pub const CUDA_ERROR_NOT_READY: Self = Self(600);
    const CUDA_ERROR_ILLEGAL_ADDRESS: Self = Self(700);
    const CUDA_ERROR_LAUNCH_TIMEOUT: Self = Self(702);
    pub const CUDA_ERROR_CONTEXT_IS_DESTROYED: Self = Self(709);
    const CUDA_ERROR_ASSERT: Self = Self(710);
    const CUDA_ERROR_HARDWARE_STACK_ERROR: Self = Self(714);
    const CUDA_ERROR_LAUNCH_FAILED: Self = Self(719);

    pub fn check(self) -> Result<()> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            Self::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory),
            _ if self.is_fault() => Err(Error::Fault(format!("a kernel faulted on the GPU: {}", self.text()))),
            _ => Err(Error::OutOfResources(format!("NVIDIA's driver reports: {}", self.text()))),
        }
    }

    fn is_fault(self) -> bool {
        matches!(self, Self::CUDA_ERROR_ILLEGAL_ADDRESS | Self::CUDA_ERROR_LAUNCH_TIMEOUT | Self::CUDA_ERROR_ASSERT)
            || (Self::CUDA_ERROR_HARDWARE_STACK_ERROR.0..=Self::CUDA_ERROR_LAUNCH_FAILED.0).contains(&self.0)
    }

    /// For releasing things, which fails only if the context is lost and they are gone anyway.
    pub fn ignore(self) {}

    fn text(self) -> String {
        let mut text = c"unknown error".as_ptr();
        // SAFETY: the driver stores the address of a static string, or null.
        let known = unsafe { cuGetErrorString(self, &mut text) } == Self::CUDA_SUCCESS;
        // SAFETY: as above.
        let text = if known { unsafe { CStr::from_ptr(text) } } else { c"unknown error" };
        format!("{} (error {})", text.to_string_lossy(), self.0)
    }
}

/// One end of a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Default)]
pub struct CopyEnd {
    pub origin: [u64; 4],
    pub memory_type: u32,
    pub host: u64,
    pub device: u64,
    /// The array, and the reserved word.
    pub unused: [u64; 2],
    pub pitch: u64,
    pub rows: u64,
}

/// A `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct BoxCopy {
    pub from: CopyEnd,
    pub to: CopyEnd,
    pub extent: [u64; 3],
}

/// A `CUDA_RESOURCE_DESC` for pitched memory.
#[repr(C)]
#[derive(Default)]
pub struct PitchedResource {
    pub kind: u32,
    pub address: u64,
    pub format: u32,
    pub channels: u32,
    pub width: u64,
    pub height: u64,
    pub pitch: u64,
    /// The rest of the union, and `flags`.
    pub unused: [u64; 12],
}

/// A `CUDA_TEXTURE_DESC`.
#[repr(C)]
#[derive(Default)]
pub struct Sampling {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    /// From `maxAnisotropy` to `borderColor`, and twelve reserved words.
    pub unused: [u32; 21],
}

/// A `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfiguration {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// A `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *const *const u8,
    /// `extra`, `kern` and `ctx`.
    pub unused: [u64; 3],
}

/// A `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
pub struct MemsetNode {
    to: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    width: u64,
    height: u64,
}

impl MemsetNode {
    pub fn row(to: u64, value: u32, element_bytes: u32, width: u64) -> Self {
        Self { to, pitch: 0, value, element_bytes, width, height: 1 }
    }
}

/// A `CUlaunchAttribute`.
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    pub value: [u64; 8],
}

const _: () = assert!(size_of::<BoxCopy>() == 200 && size_of::<PitchedResource>() == 144);
const _: () =
    assert!(size_of::<Sampling>() == 104 && size_of::<LaunchAttribute>() == 72 && size_of::<KernelNode>() == 72);

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

macro_rules! entry_points {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) -> Status,)*
            _library: Library,
        }

        impl Functions {
            fn find(library: Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: each has the signature that `cuda.h` gives it, and the library stays loaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library }) }
            }
        }

        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub unsafe fn $name($($parameter: $type),*) -> Status {
                let functions = FUNCTIONS.get().expect("a device exists only once the library is loaded");
                // SAFETY: the caller keeps to the driver's rules for this function.
                unsafe { (functions.$name)($($parameter),*) }
            }
        )*
    };
}

entry_points! {
    cuInit(flags: u32);
    cuGetErrorString(status: Status, text: &mut *const c_char);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGet(device: &mut i32, ordinal: i32);
    cuDeviceGetAttribute(value: &mut i32, attribute: u32, device: i32);
    cuDeviceGetName(name: *mut u8, length: i32, device: i32);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32);
    cuDeviceTotalMem_v2(bytes: &mut u64, device: i32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuCtxGetId(context: Handle, id: &mut u64);
    cuThreadExchangeStreamCaptureMode(mode: &mut u32);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: &mut Handle);
    cuMemAlloc_v2(address: &mut u64, bytes: u64);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(address: &mut u64, bytes: u64, flags: u32);
    cuMemFreeHost(address: u64);
    cuMemHostRegister_v2(address: u64, bytes: u64, flags: u32);
    cuMemHostUnregister(address: u64);
    cuMemAllocManaged(address: &mut u64, bytes: u64, flags: u32);
    cuMemPrefetchAsync(address: u64, bytes: u64, device: i32, stream: Handle);
    cuPointerGetAttribute(value: &mut u32, attribute: u32, address: u64);
    cuMemcpyAsync(to: u64, from: u64, bytes: u64, stream: Handle);
    cuMemcpy3DAsync_v2(copy: &BoxCopy, stream: Handle);
    cuMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle);
    cuMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle);
    cuTexObjectCreate(texture: &mut u64, resource: &PitchedResource, sampling: &Sampling, view: *const c_void);
    cuTexObjectDestroy(texture: u64);
    cuStreamCreate(stream: &mut Handle, flags: u32);
    cuStreamCreateWithPriority(stream: &mut Handle, flags: u32, priority: i32);
    cuCtxGetStreamPriorityRange(least: &mut i32, greatest: &mut i32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuGraphInstantiateWithFlags(executable: &mut Handle, graph: Handle, flags: u64);
    cuGraphCreate(graph: &mut Handle, flags: u32);
    cuGraphAddKernelNode_v2(node: &mut Handle, graph: Handle, before: Option<&Handle>, count: usize, launch: &KernelNode);
    cuGraphAddMemcpyNode(node: &mut Handle, graph: Handle, before: Option<&Handle>, count: usize, copy: &BoxCopy,
        context: Handle);
    cuGraphAddMemsetNode(node: &mut Handle, graph: Handle, before: Option<&Handle>, count: usize, memset: &MemsetNode,
        context: Handle);
    cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, launch: &KernelNode);
    cuGraphDestroy(graph: Handle);
    cuGraphLaunch(executable: Handle, stream: Handle);
    cuGraphExecDestroy(executable: Handle);
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);
    cuLinkCreate_v2(count: u32, options: *const u32, values: *mut usize, linker: &mut Handle);
    cuLinkAddData_v2(linker: Handle, kind: u32, data: *const u8, bytes: usize, name: *const c_char, count: u32,
        options: *const u32, values: *mut usize);
    cuLinkComplete(linker: Handle, image: &mut *const u8, bytes: &mut usize);
    cuLinkDestroy(linker: Handle);
    cuModuleLoadData(module: &mut Handle, image: *const u8);
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    cuFuncGetAttribute(value: &mut i32, attribute: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuLaunchKernelEx(configuration: &LaunchConfiguration, function: Handle, parameters: *const *const u8,
        extra: *const c_void);
}

/// Loads the library, and gives its CUDA version unless there is none. An error says why it cannot be used.
pub fn load() -> std::result::Result<Option<i32>, String> {
    // SAFETY: the library's constructors have no preconditions.
    let Ok(library) = (unsafe { Library::new("libcuda.so.1") }) else { return Ok(None) };
    let broken = |error| format!("NVIDIA's driver is incomplete: {error}");
    let mut version = 0;
    // SAFETY: this is the function's signature in every release.
    unsafe {
        let ask = library.get::<unsafe extern "C" fn(&mut i32) -> Status>(b"cuDriverGetVersion").map_err(broken)?;
        ask(&mut version).ignore();
    }
    if version < OLDEST_VERSION {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(format!(
            "NVIDIA's driver is too old: it has CUDA {major}.{minor}, and 12.0 (release 525) is needed"
        ));
    }
    let functions = Functions::find(library).map_err(broken)?;
    FUNCTIONS.get_or_init(|| functions);
    Ok(Some(version))
}

/// Calls a function that hands back one value.
pub fn fetch<T: Default>(call: impl FnOnce(&mut T) -> Status) -> Result<T> {
    let mut value = T::default();
    call(&mut value).check()?;
    Ok(value)
}
