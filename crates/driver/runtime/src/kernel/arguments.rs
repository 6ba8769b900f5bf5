//! The arguments of a kernel. They keep no object alive: only an enqueued command does.

use std::ops::Range;
use std::sync::{Arc, Weak};

use ferrocl_abi::program::{self as abi, Access, ArgumentKind};
use ferrocl_device::{ALIGNMENT, Bounds, Span};
use ferrocl_os::mutex::lock;
use ferrocl_os::settings;
use opencl_sys::*;

use super::Kernel;
use crate::memory::Kind;
use crate::memory::shared::Allocation;
use crate::memory::storage::Intent;
use crate::work::Launch;
use crate::{Error, Memory, Queue, Result, Sampler, Work};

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
                Access::WriteOnly | Access::ReadWrite => memory.flags.kernels_write() && !image.format.is_srgb(),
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
        let (binding, word) = match (&value, parameter.kind) {
            (ArgumentValue::Bytes(bytes), ArgumentKind::Value { .. }) => {
                ensure!(bytes.len() == parameter.size as usize, CL_INVALID_ARG_SIZE, "the argument has another size");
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

    fn shared(&self, address: u64) -> Option<Binding> {
        Some(Binding::Shared(Arc::downgrade(&self.context().allocations.near(address)?)))
    }

    pub fn allow_system_pointers(&self, allow: bool) -> Result<()> {
        let can = self.context().any_device(|device| device.description().shares_host_memory);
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
        Self { block, bindings: vec![Binding::Unset; signature.arguments.len()], forbids_system_pointers: false }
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

    /// Fills in `launch` for the queue's device, and makes `work` hold what the arguments name.
    pub fn bind(&self, signature: &abi::Kernel, queue: &Queue, launch: &mut Launch, work: &mut Work) -> Result<()> {
        const RELEASED: &str = "an argument has been released since it was set";
        let (device, domain) = (queue.device(), queue.lane.domain);
        launch.arguments.extend_from_slice(&self.block);
        let is_checked = settings::check_records().is_some();
        for (argument, (binding, parameter)) in self.bindings.iter().zip(&signature.arguments).enumerate() {
            let mut bound = |start, end, is_read_only| {
                if is_checked {
                    launch.bounds.push(Bounds { argument, span: Span { start, end }, is_read_only });
                }
            };
            match binding {
                Binding::Unset | Binding::InBlock => {}
                Binding::Local(size) => {
                    let offset = launch.local_bytes.next_multiple_of(ALIGNMENT);
                    put(&mut launch.arguments, parameter, &offset.to_ne_bytes());
                    launch.local_bytes = offset + size;
                    bound(offset, offset + size, false);
                }
                Binding::Memory(memory) => {
                    let memory = memory.upgrade().ok_or(Error::new(CL_INVALID_MEM_OBJECT, RELEASED))?;
                    let start = memory.address(domain)?;
                    let word = match &memory.kind {
                        Kind::Image(image) => memory.image_view(image, device, domain)?,
                        _ => start,
                    };
                    put(&mut launch.arguments, parameter, &word.to_ne_bytes());
                    launch.spans.push(Span { start, end: start + memory.size });
                    if argument < u64::BITS as usize && !memory.may_be_watched() {
                        launch.unwatched |= 1 << argument;
                    }
                    bound(start, start + memory.size, !memory.flags.kernels_write());
                    let only_reads = !memory.flags.kernels_write()
                        || matches!(
                            parameter.kind,
                            ArgumentKind::Constant | ArgumentKind::Image { access: Access::ReadOnly, .. }
                        );
                    work.uses.push(memory.whole_use(domain, if only_reads { Intent::Read } else { Intent::Change }));
                }
                Binding::Shared(allocation) => {
                    // A kernel may be given a stale pointer that it does not follow.
                    let Some(allocation) = allocation.upgrade() else {
                        launch.spans.push(Span::UNKNOWN);
                        continue;
                    };
                    // Guards keep the end of one allocation from being the start of the next, so both ends belong to
                    // it.
                    let Range { start, end } = allocation.bytes();
                    let address =
                        self.block[parameter.offset as usize..].first_chunk().copied().map(u64::from_ne_bytes);
                    let is_within = address.is_some_and(|address| (start..=end).contains(&address));
                    launch.spans.push(if is_within { Span { start, end } } else { Span::UNKNOWN });
                    bound(start, end, false);
                    work.kept.push(allocation);
                }
                Binding::System => {
                    let is_allowed = device.description().shares_host_memory && !self.forbids_system_pointers;
                    ensure!(is_allowed, CL_INVALID_OPERATION, "the kernel cannot take a system pointer");
                    launch.spans.push(Span::UNKNOWN);
                }
                Binding::Opaque => launch.spans.push(Span::UNKNOWN),
                Binding::Queue(queue) => {
                    work.kept.push(queue.upgrade().ok_or(Error::new(CL_INVALID_DEVICE_QUEUE, RELEASED))?);
                }
            }
        }
        Ok(())
    }
}
