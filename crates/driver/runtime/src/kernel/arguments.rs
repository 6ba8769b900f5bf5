//! The arguments of a kernel. They keep no object alive: only an enqueued command does.

use std::ops::Range;
use std::sync::{Arc, Weak};

use ferrocl_abi::program::{self as abi, Access, ArgumentKind};
use ferrocl_device::{ALIGNMENT, Addressing, Bounds, Foreign, MemoryArgument, ResourceRef, Span, Svm};
use ferrocl_os::mutex::lock;
use opencl_sys::*;

use super::Kernel;
use crate::memory::Kind;
use crate::memory::prefetch::Prefetch;
use crate::memory::shared::Allocation;
use crate::memory::storage::Intent;
use crate::program::DeviceKernel;
use crate::work::Launch;
use crate::{Device, Error, Memory, Queue, Result, Sampler, Work};

pub enum ArgumentValue<'a> {
    Bytes(&'a [u8]),
    /// The bytes of local memory to set aside.
    Local(u64),
    Memory(Option<Arc<Memory>>),
    /// An address in or next to a shared allocation, or in system memory if the device reaches that.
    SvmPointer(u64),
    /// Any address. It is valid as long as the kernel does not follow it.
    UsmPointer(u64),
    /// An address in a buffer that was made to have one.
    DeviceAddress(u64),
    Sampler(Arc<Sampler>),
    Queue(Arc<Queue>),
}

#[derive(Clone)]
pub(super) struct Arguments {
    /// Holds all that is the same on every device.
    block: Vec<u8>,
    bindings: Vec<Binding>,
    /// The program has said that it passes no system pointers.
    forbids_system_pointers: bool,
}

#[derive(Clone)]
enum Binding {
    Unset,
    InBlock,
    /// A value whose size a foreign driver does not tell, and which so has no place in the block.
    Unsized(Box<[u8]>),
    Local(u64),
    Memory(Weak<Memory>),
    /// An address in an allocation or in its guards.
    Shared(Weak<Allocation>),
    /// An address that only a device with system SVM may be given.
    System,
    /// An address of which nothing is known.
    Opaque,
    Queue(Weak<Queue>),
}

fn put(block: &mut [u8], parameter: &abi::Argument, bytes: &[u8]) {
    block[parameter.offset as usize..][..bytes.len()].copy_from_slice(bytes);
}

fn check_memory(kind: ArgumentKind, memory: &Memory) -> Result<()> {
    match (kind, &memory.kind) {
        (ArgumentKind::Global | ArgumentKind::Constant, Kind::Buffer) | (ArgumentKind::Pipe { .. }, Kind::Pipe(_)) => {}
        (ArgumentKind::Image { shape, access }, Kind::Image(image)) if shape == image.shape() => {
            let is_allowed = match access {
                Access::ReadOnly => memory.flags.kernels_read(),
                Access::WriteOnly | Access::ReadWrite => memory.flags.kernels_write() && image.is_writable,
            };
            ensure!(is_allowed, CL_INVALID_ARG_VALUE, "the image does not allow the argument's access");
        }
        _ => refuse!(CL_INVALID_MEM_OBJECT, "the argument takes another kind of memory object"),
    }
    Ok(())
}

impl Kernel {
    pub fn set_argument(&self, index: u32, value: ArgumentValue<'_>) -> Result<()> {
        let parameter = self.parameter(index)?;
        let is_pointer = matches!(parameter.kind, ArgumentKind::Global | ArgumentKind::Constant);
        self.check_pointer_kind(&value)?;
        let (binding, word) = match (&value, parameter.kind) {
            (ArgumentValue::Bytes(bytes), ArgumentKind::Value { .. }) => {
                if bytes.len() != parameter.size as usize {
                    return self.set_unsized(index, parameter, bytes);
                }
                let mut arguments = lock(&self.arguments);
                put(&mut arguments.block, parameter, bytes);
                arguments.bindings[index as usize] = Binding::InBlock;
                return Ok(());
            }
            (&ArgumentValue::Local(size), ArgumentKind::Local) => (Binding::Local(size), 0),
            (ArgumentValue::Memory(None) | ArgumentValue::SvmPointer(0) | ArgumentValue::UsmPointer(0), _)
                if is_pointer =>
            {
                (Binding::InBlock, 0)
            }
            (ArgumentValue::Memory(None), _) => refuse!(CL_INVALID_MEM_OBJECT, "the argument cannot be null"),
            (ArgumentValue::Memory(Some(memory)), kind) => {
                check_memory(kind, memory)?;
                self.context().check_same(&memory.context)?;
                (Binding::Memory(Arc::downgrade(memory)), 0)
            }
            (&ArgumentValue::SvmPointer(address), _) if is_pointer => {
                (self.shared(address).unwrap_or(Binding::System), address)
            }
            (&ArgumentValue::UsmPointer(address), _) if is_pointer => {
                (self.shared(address).unwrap_or(Binding::Opaque), address)
            }
            (&ArgumentValue::DeviceAddress(address), _) if is_pointer => (Binding::Opaque, address),
            (ArgumentValue::DeviceAddress(_), _) => {
                refuse!(CL_INVALID_ARG_INDEX, "the argument is not a global pointer")
            }
            (ArgumentValue::Sampler(sampler), ArgumentKind::Sampler) => {
                self.context().check_same(&sampler.context)?;
                (Binding::InBlock, sampler.bits())
            }
            (ArgumentValue::Queue(queue), ArgumentKind::Queue) => {
                ensure!(queue.is_on_device(), CL_INVALID_DEVICE_QUEUE, "the queue is not on a device");
                self.context().check_same(queue.context())?;
                (Binding::Queue(Arc::downgrade(queue)), queue.token())
            }
            _ => refuse!(CL_INVALID_ARG_VALUE, "the argument takes another kind of value"),
        };
        let mut arguments = lock(&self.arguments);
        put(&mut arguments.block, parameter, &word.to_ne_bytes());
        arguments.bindings[index as usize] = binding;
        Ok(())
    }

    #[cold]
    fn set_unsized(&self, index: u32, parameter: &abi::Argument, bytes: &[u8]) -> Result<()> {
        let device = &self.entries[0].0;
        let fits = bytes.len() as u64 <= device.description().limits.max_parameter_bytes;
        let is_open = parameter.size == 0 && super::is_foreign(device);
        ensure!(is_open && fits, CL_INVALID_ARG_SIZE, "the argument has another size");
        lock(&self.arguments).bindings[index as usize] = Binding::Unsized(bytes.into());
        Ok(())
    }

    /// Some device must have the kind of pointer, if the value is one.
    #[inline]
    pub fn check_pointer_kind(&self, value: &ArgumentValue<'_>) -> Result<()> {
        let context = self.context();
        let is_offered = match value {
            ArgumentValue::SvmPointer(_) => context.any_device(|device| !device.svm().is_empty()),
            ArgumentValue::UsmPointer(_) => context.any_device(|device| device.description().memory.usm.is_some()),
            ArgumentValue::DeviceAddress(_) => context.any_device(|device| device.addressing() != Addressing::Opaque),
            _ => true,
        };
        ensure!(is_offered, CL_INVALID_OPERATION, "no device takes such pointers");
        Ok(())
    }

    fn shared(&self, address: u64) -> Option<Binding> {
        Some(Binding::Shared(Arc::downgrade(&self.context().allocations.near(address)?)))
    }

    pub fn allow_system_pointers(&self, allow: bool) -> Result<()> {
        let can = self.context().any_device(|device| device.svm().contains(Svm::FINE_GRAIN_SYSTEM));
        ensure!(can || !allow, CL_INVALID_OPERATION, "no device reaches system memory");
        lock(&self.arguments).forbids_system_pointers = !allow;
        Ok(())
    }

    /// What the local arguments that have been set take.
    pub fn local_argument_bytes(&self) -> u64 {
        lock(&self.arguments).local_bytes()
    }
}

impl Arguments {
    pub fn new(signature: &abi::Kernel) -> Self {
        let block = vec![0; signature.arguments_size as usize];
        Self {
            block,
            bindings: vec![Binding::Unset; signature.declared_arguments().len()],
            forbids_system_pointers: false,
        }
    }

    pub fn local_bytes(&self) -> u64 {
        let size = |binding: &Binding| if let Binding::Local(size) = binding { *size } else { 0 };
        self.bindings.iter().map(size).fold(0, u64::saturating_add)
    }

    pub fn check_set(&self) -> Result<()> {
        let are_set = !self.bindings.iter().any(|binding| matches!(binding, Binding::Unset));
        ensure!(are_set, CL_INVALID_KERNEL_ARGS, "an argument has not been set");
        Ok(())
    }

    /// Fills in `launch` for the queue's device, and makes `work` hold what the arguments name. `layout` is the
    /// signature that the block follows.
    pub fn bind(
        &self,
        layout: &abi::Kernel,
        kernel: &DeviceKernel,
        queue: &Queue,
        launch: &mut Launch,
        work: &mut Work,
    ) -> Result<()> {
        const RELEASED: &str = "an argument has been released since it was set";
        let (device, domain) = (queue.device(), queue.scheduler.domain);
        launch.arguments.extend_from_slice(&self.block);
        let is_checked = queue.checked.is_some();
        for (argument, (binding, parameter)) in self.bindings.iter().zip(&layout.arguments).enumerate() {
            let unknown = MemoryArgument::unknown(argument as u32);
            match binding {
                Binding::Unset | Binding::InBlock | Binding::Unsized(_) => {}
                Binding::Local(size) => {
                    let offset = launch.local_bytes.next_multiple_of(ALIGNMENT);
                    put(&mut launch.arguments, parameter, &offset.to_ne_bytes());
                    launch.local_bytes = offset + size;
                    if is_checked {
                        launch.bounds.push(Bounds::plain(argument, Span { start: offset, end: offset + size }));
                    }
                }
                Binding::Memory(memory) => {
                    let memory = memory.upgrade().ok_or(Error::new(CL_INVALID_MEM_OBJECT, RELEASED))?;
                    let may_write = memory.flags.kernels_write()
                        && !kernel.only_reads[argument]
                        && !matches!(
                            parameter.kind,
                            ArgumentKind::Constant | ArgumentKind::Image { access: Access::ReadOnly, .. }
                        );
                    let resource = memory.storage.resource(domain)?;
                    let start = resource.address().map_or(0, |address| address + memory.offset);
                    let word = match &memory.kind {
                        Kind::Image(image) => memory.image_token(image, device, resource, may_write)?,
                        _ => start,
                    };
                    put(&mut launch.arguments, parameter, &word.to_ne_bytes());
                    launch.memory.push(MemoryArgument {
                        // SAFETY: the work keeps the object, and so its storage.
                        resource: Some(unsafe { ResourceRef::unbound(resource) }),
                        offset: memory.offset,
                        size: memory.size,
                        may_write,
                        is_host_visible: memory.is_host_visible(),
                        ..unknown
                    });
                    if is_checked {
                        launch.bounds.push(memory.bounds(argument, start));
                    }
                    work.uses.push(memory.whole_use(domain, if may_write { Intent::Change } else { Intent::Read }));
                }
                Binding::Shared(allocation) => {
                    // A kernel may be given a stale pointer that it does not follow.
                    let Some(allocation) = allocation.upgrade() else {
                        launch.memory.push(unknown);
                        continue;
                    };
                    let is_reached = device.addressing().reaches(allocation.addressing);
                    ensure!(is_reached, CL_INVALID_OPERATION, "the device does not reach the shared allocation");
                    if is_checked {
                        launch.bounds.push(allocation.bounds(argument));
                    }
                    work.prefetches.extend(Prefetch::at_launch(&allocation, device));
                    launch.memory.push(pointing_into(allocation, self.address(parameter), unknown, work));
                }
                Binding::System => {
                    let is_allowed = device.svm().contains(Svm::FINE_GRAIN_SYSTEM) && !self.forbids_system_pointers;
                    ensure!(is_allowed, CL_INVALID_OPERATION, "the kernel cannot take a system pointer");
                    launch.memory.push(unknown);
                }
                Binding::Opaque => {
                    let has_addresses = device.addressing() != Addressing::Opaque;
                    ensure!(has_addresses, CL_INVALID_OPERATION, "the device has no addresses");
                    launch.memory.push(unknown);
                }
                Binding::Queue(queue) => {
                    work.kept.push(queue.upgrade().ok_or(Error::new(CL_INVALID_DEVICE_QUEUE, RELEASED))?);
                }
            }
        }
        self.bind_members(kernel.signature(), queue, launch, work);
        Ok(())
    }

    /// Turns the block of a bound launch into [a list](Foreign::arguments).
    pub fn list_for_foreign_device(&self, layout: &abi::Kernel, device: &Device, launch: &mut Launch) -> Result<()> {
        let alignment = device.description().sub_buffer_alignment();
        let is_image = |index: u32| matches!(layout.arguments[index as usize].kind, ArgumentKind::Image { .. });
        let are_aligned = launch.memory.iter().all(|it| it.offset.is_multiple_of(alignment) || is_image(it.index));
        ensure!(are_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "a sub-buffer is not aligned for this device");
        let block = std::mem::take(&mut launch.arguments);
        for (binding, parameter) in self.bindings.iter().zip(&layout.arguments) {
            let value = match binding {
                Binding::Unsized(bytes) => &bytes[..],
                Binding::Local(size) => &size.to_ne_bytes(),
                _ => &block[parameter.offset as usize..][..parameter.size as usize],
            };
            Foreign::push_argument(&mut launch.arguments, value);
        }
        Ok(())
    }

    /// Says where the pointers inside structs lead. They may have any value.
    fn bind_members(&self, signature: &abi::Kernel, queue: &Queue, launch: &mut Launch, work: &mut Work) {
        let members = (0..).zip(&signature.arguments).skip(self.bindings.len());
        for (index, member) in members.filter(|(_, member)| member.kind == ArgumentKind::Global) {
            let (address, unknown) = (self.address(member), MemoryArgument::unknown(index));
            if address == 0 {
                continue;
            }
            let is_reached = |found: &Arc<Allocation>| queue.device().addressing().reaches(found.addressing);
            let allocation = queue.context().allocations.near(address).filter(is_reached);
            work.prefetches.extend(allocation.as_ref().and_then(|found| Prefetch::at_launch(found, queue.device())));
            launch.memory.push(allocation.map_or(unknown, |found| pointing_into(found, address, unknown, work)));
        }
    }

    fn address(&self, parameter: &abi::Argument) -> u64 {
        self.block[parameter.offset as usize..].first_chunk().copied().map_or(0, u64::from_ne_bytes)
    }
}

/// What an address in or next to an allocation can reach. `work` keeps the allocation.
fn pointing_into(
    allocation: Arc<Allocation>,
    address: u64,
    unknown: MemoryArgument<'static>,
    work: &mut Work,
) -> MemoryArgument<'static> {
    let Range { start, end } = allocation.bytes();
    // SAFETY: the work keeps the allocation.
    let resource = Some(unsafe { ResourceRef::unbound(allocation.resource()) });
    work.kept.push(allocation);
    // Guards keep the end of one allocation from being the start of the next, so both ends belong to it.
    if (start..=end).contains(&address) { MemoryArgument { resource, size: end - start, ..unknown } } else { unknown }
}
