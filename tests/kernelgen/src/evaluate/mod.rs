//! Runs a kernel on the host. The work-items of a group go through each statement together.

mod arithmetic;
mod atomics;
mod conversion;
mod expression;
mod memory;
mod place;
mod races;
mod statement;

use std::collections::HashMap;

use memory::Location;
pub use memory::{Mark, Memory, little_endian};
use races::{Acquired, Moment};

use crate::tree::{Jump, Kernel, Space, Storage};
use crate::variant::Device;

/// Why a kernel has no one right result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    Arithmetic,
    OutOfBounds,
    Misaligned,
    /// A result depends on padding, a NaN's payload or an address.
    UnspecifiedBits,
    Race,
    /// A wait or a lock that need not end.
    Deadlock,
    /// A barrier or sub-group function that some work-items miss.
    Divergence,
    TooLong,
    /// More local memory or arguments than a GPU takes.
    TooLarge,
}

type Outcome<T> = Result<T, Undefined>;

/// The final content of each allocation, with its place in [`Kernel::objects`].
pub type Expected = Vec<(usize, Memory)>;

struct Machine<'a> {
    kernel: &'a Kernel,
    device: Device,
    /// By object. A private object has its bytes once for every work-item.
    memory: Vec<Memory>,
    sizes: Vec<usize>,
    fuel: usize,
    group: usize,
    group_id: [usize; 3],
    local_size: [usize; 3],
    epoch: usize,
    signals: usize,
    flags: HashMap<Location, atomics::Flag>,
    acquired: Acquired,
    /// The one that the running work-item holds.
    lock: Option<Location>,
    /// Work-items on their way to the end of an enclosing statement.
    jumping: Vec<(usize, Jump)>,
    /// How many of `jumping` left the kernel's body rather than a function that is being called.
    outside_calls: Option<usize>,
}

/// The operations that a launch may take, besides some for each work-item.
const FUEL: usize = 600_000;
const FUEL_PER_ITEM: usize = 200;
const LOCAL_BYTES: usize = 40 << 10;
const ARGUMENT_BYTES: usize = 2 << 10;

pub fn evaluate(kernel: &Kernel, device: Device) -> Outcome<Expected> {
    let (range, objects) = (&kernel.range, &kernel.objects);
    let sizes: Vec<_> = (0..objects.len()).map(|id| kernel.size_of_object(id)).collect();
    let (mut local_bytes, mut argument_bytes) = (0, 0);
    for (object, &size) in objects.iter().zip(&sizes) {
        match object.storage {
            Storage::Local | Storage::LocalArgument => local_bytes += size,
            Storage::Argument => argument_bytes += 2 * size,
            Storage::Global | Storage::Constant => argument_bytes += 8,
            _ => {}
        }
    }
    if local_bytes > LOCAL_BYTES.min(device.local_bytes) || argument_bytes > ARGUMENT_BYTES {
        return Err(Undefined::TooLarge);
    }
    let mut machine = Machine {
        kernel,
        device,
        memory: objects.iter().map(|object| Memory::new(&object.data)).collect(),
        sizes,
        fuel: FUEL + FUEL_PER_ITEM * range.global.iter().product::<usize>(),
        group: 0,
        group_id: [0; 3],
        local_size: [0; 3],
        epoch: 0,
        signals: 0,
        flags: HashMap::new(),
        acquired: Acquired::new(),
        lock: None,
        jumping: Vec::new(),
        outside_calls: None,
    };
    for group in 0..range.groups().iter().product() {
        let id = coordinates(group, range.groups());
        machine.local_size = [0, 1, 2].map(|d| range.local[d].min(range.global[d] - id[d] * range.local[d]));
        (machine.group, machine.group_id) = (group, id);
        machine.run_group()?;
    }
    Ok(machine.memory.into_iter().enumerate().filter(|(id, _)| objects[*id].is_allocation()).collect())
}

fn coordinates(linear: usize, size: [usize; 3]) -> [usize; 3] {
    [linear % size[0], linear / size[0] % size[1], linear / size[0] / size[1]]
}

impl Machine<'_> {
    fn items(&self) -> usize {
        self.local_size.iter().product()
    }

    fn now(&self, item: usize) -> Moment {
        Moment { group: self.group, item, epoch: self.epoch, signals: self.signals }
    }

    fn run_group(&mut self) -> Outcome<()> {
        let (kernel, items) = (self.kernel, self.items());
        for (id, object) in kernel.objects.iter().enumerate() {
            let copies = match object.storage.space() {
                Space::Local => 1,
                Space::Private if object.storage != Storage::Argument => items,
                _ => continue,
            };
            self.memory[id] = Memory::zeroed(copies * self.sizes[id]);
        }
        self.flags.retain(|flag, _| kernel.objects[flag.object].storage.space() != Space::Local);
        self.acquired.clear();
        self.jumping.clear();
        self.run(&kernel.functions[kernel.functions.len() - 1].body, (0..items).collect()).map(drop)
    }
}
