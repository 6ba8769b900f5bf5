//! A launch from the client: checked as far as a device trusts it, and with the device's addresses and tokens put in.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrocl_abi::program::ArgumentKind;
use ferrocl_device::{ALIGNMENT, Capabilities, Description, Foreign, MemoryArgument, NdRange, Result};

use super::objects::{LazyToken, Memory, Object, Objects, Served, unknown};
use super::program::Kernel;
use super::shared::Shared;
use crate::protocol::{self, Part};
use crate::wire::{require, violation};

const WORD_BYTES: usize = size_of::<u64>();

pub struct Launch {
    /// Whether the kernel has had no launch before.
    pub is_first: bool,
    range: NdRange,
    arguments: Vec<u8>,
    local_bytes: u64,
    memory: Vec<Bound>,
    /// Images and queues, each with its place in the arguments.
    tokens: Vec<(usize, Arc<LazyToken>)>,
    variables: Option<Arc<Memory>>,
    default_queue: Option<Arc<LazyToken>>,
    kernel: Arc<Kernel>,
}

struct Bound {
    index: u32,
    /// Absent for an address that the program has passed.
    part: Option<(Arc<Memory>, Part)>,
    /// Where its address goes in the arguments.
    address_at: Option<usize>,
}

fn volume(sides: [u64; 3]) -> Option<u64> {
    sides[0].checked_mul(sides[1])?.checked_mul(sides[2])
}

fn is_valid(range: &NdRange, local_bytes: u64, kernel: &Kernel, device: &Description) -> bool {
    let (NdRange { dimensions, offset, global, local }, signature) = (*range, kernel.signature());
    let Ok(limits) = kernel.limits else { return false };
    let is_uniform = signature.uniform_groups || !device.can(Capabilities::NON_UNIFORM_GROUPS);
    let has_valid_groups = volume(local).is_some_and(|items| (1..=limits.max_group_size).contains(&items))
        && signature.required_local_size.is_none_or(|required| required.map(u64::from) == local)
        && (0..3).all(|axis| !is_uniform || global[axis].is_multiple_of(local[axis]));
    let padding = ALIGNMENT * signature.arguments.len() as u64;
    (1..=3).contains(&dimensions)
        && volume(global).is_some_and(|items| items > 0)
        && (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some())
        && (has_valid_groups || device.foreign.is_some() && local == [0; 3])
        && local_bytes <= device.limits.local_memory_bytes + padding
}

/// Where the value of an argument lies, if it is one word long.
fn place_of(index: usize, kernel: &Kernel, arguments: &[u8], device: &Description) -> io::Result<usize> {
    if device.foreign.is_none() {
        return Ok(kernel.signature().arguments[index].offset as usize);
    }
    let value = Foreign::arguments(arguments).nth(index).filter(|value| value.len() == WORD_BYTES);
    value.map(|value| value.as_ptr().addr() - arguments.as_ptr().addr()).ok_or_else(|| violation("a damaged argument"))
}

impl Launch {
    pub fn new(launch: protocol::Launch, arguments: Vec<u8>, served: &Served, objects: &Objects) -> io::Result<Self> {
        let protocol::Launch { program, kernel, range, local_bytes, memory, variables, default_queue } = launch;
        let (kernel, device) = (objects.program(served, program)?.kernel(kernel)?, served.device.description());
        let signature = kernel.signature();
        require(is_valid(&range, local_bytes, &kernel, device), "a launch that the kernel cannot have")?;
        let is_laid_out = device.foreign.is_none();
        require(!is_laid_out || arguments.len() == signature.arguments_size as usize, "arguments of another size")?;

        let bind = |protocol::MemoryArgument { index, part }| {
            let Some(part) = part else { return Ok(Bound { index, part: None, address_at: None }) };
            let memory = objects.memory(served, part.memory)?;
            require(memory.holds(part.offset, part.size), "an argument beyond its memory")?;
            let address_at =
                match signature.arguments.get(index as usize).map(|argument| (argument.kind, argument.offset)) {
                    Some((ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Pipe { .. }, offset)) => {
                        is_laid_out.then_some(offset as usize)
                    }
                    Some((ArgumentKind::Image { .. }, _)) => None,
                    _ => return Err(violation("memory for an argument that takes none")),
                };
            Ok(Bound { index, part: Some((memory, part)), address_at })
        };
        let memory = memory.into_iter().map(bind).collect::<io::Result<_>>()?;

        let mut tokens = Vec::new();
        for (index, argument) in signature.declared_arguments().iter().enumerate() {
            if let ArgumentKind::Image { .. } | ArgumentKind::Queue = argument.kind {
                let place = place_of(index, &kernel, &arguments, device)?;
                let id = arguments[place..].first_chunk().copied().map_or(0, u64::from_le_bytes);
                match (argument.kind, objects.get(served, id)) {
                    (ArgumentKind::Image { .. }, Some(Object::Image(token)))
                    | (ArgumentKind::Queue, Some(Object::Queue(token))) => tokens.push((place, token.clone())),
                    _ => return Err(unknown()),
                }
            }
        }

        let variables = variables.map(|id| objects.memory(served, id)).transpose()?;
        let room = variables.as_ref().map_or(0, |memory| memory.request.size);
        require(kernel.binary.variables.size <= room, "a launch without its program's variables")?;
        let default_queue = match default_queue.map(|id| objects.get(served, id)) {
            None => None,
            Some(Some(Object::Queue(queue))) => Some(queue.clone()),
            Some(_) => return Err(unknown()),
        };
        let is_first = !kernel.was_launched.swap(true, Ordering::Relaxed);
        Ok(Self { is_first, range, arguments, local_bytes, memory, tokens, variables, default_queue, kernel })
    }

    /// Makes what the launch names, and lends it as the device takes it. Its memory stays valid as long as `self`.
    pub fn lend<T>(&mut self, shared: &Shared, to: impl FnOnce(ferrocl_device::Launch<'_>) -> Result<T>) -> Result<T> {
        let mut put =
            |place: usize, word: u64| self.arguments[place..][..WORD_BYTES].copy_from_slice(&word.to_ne_bytes());
        let mut memory = Vec::with_capacity(self.memory.len());
        for Bound { index, part, address_at } in &self.memory {
            let unknown = MemoryArgument::unknown(*index);
            let Some((owner, Part { offset, size, may_write, .. })) = part.as_ref().map(|(owner, part)| (owner, *part))
            else {
                memory.push(unknown);
                continue;
            };
            let resource = owner.resource(shared)?;
            if let (Some(place), Some(address)) = (*address_at, resource.address()) {
                put(place, address + offset);
            }
            let resource = Some(resource.into());
            memory.push(MemoryArgument { resource, offset, size, may_write, is_host_visible: false, ..unknown });
        }
        for (place, token) in &self.tokens {
            put(*place, token.value(shared)?);
        }
        to(ferrocl_device::Launch {
            local_bytes: self.local_bytes,
            memory: &memory,
            variables: self.variables.as_ref().map(|variables| variables.resource(shared)).transpose()?,
            default_queue: self.default_queue.as_ref().map_or(Ok(0), |queue| queue.value(shared))?,
            ..ferrocl_device::Launch::internal(&*self.kernel.code, self.range, &self.arguments)
        })
    }
}
