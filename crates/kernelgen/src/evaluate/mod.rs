//! Runs a kernel on the host. The work-items of a group go through each statement together.

mod arithmetic;
mod expression;
mod memory;
mod statement;

use memory::Cell;

use crate::tree::{Jump, Kernel, Storage, Value};

/// Why a kernel has no one right result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    Arithmetic,
    OutOfBounds,
    Race,
    /// A barrier or sub-group function that some work-items miss.
    Divergence,
    TooLong,
}

struct Machine<'a> {
    kernel: &'a Kernel,
    sub_group_size: usize,
    /// By object. A private object has each of its cells once for every work-item.
    memory: Vec<Vec<Cell>>,
    fuel: usize,
    group: usize,
    group_id: [usize; 3],
    local_size: [usize; 3],
    epoch: usize,
    /// Work-items on their way to the end of an enclosing statement.
    jumping: Vec<(usize, Jump)>,
    /// How many of `jumping` left the kernel's body rather than a function that is being called.
    outside_calls: Option<usize>,
}

const FUEL: usize = 600_000;

/// The final content of each global buffer, with its place in [`Kernel::objects`].
pub fn evaluate(kernel: &Kernel, sub_group_size: usize) -> Result<Vec<(usize, Vec<Value>)>, Undefined> {
    let range = &kernel.range;
    let mut machine = Machine {
        kernel,
        sub_group_size,
        memory: kernel.objects.iter().map(|object| object.data.iter().copied().map(Cell::new).collect()).collect(),
        fuel: FUEL,
        group: 0,
        group_id: [0; 3],
        local_size: [0; 3],
        epoch: 0,
        jumping: Vec::new(),
        outside_calls: None,
    };
    for group in 0..range.groups().iter().product() {
        let id = coordinates(group, range.groups());
        machine.local_size = [0, 1, 2].map(|d| range.local[d].min(range.global[d] - id[d] * range.local[d]));
        (machine.group, machine.group_id) = (group, id);
        machine.run_group()?;
    }
    let buffers = machine.memory.iter().enumerate().filter(|(id, _)| kernel.objects[*id].storage == Storage::Global);
    Ok(buffers.map(|(id, cells)| (id, cells.iter().map(|cell| cell.value).collect())).collect())
}

fn coordinates(linear: usize, size: [usize; 3]) -> [usize; 3] {
    [linear % size[0], linear / size[0] % size[1], linear / size[0] / size[1]]
}

impl Machine<'_> {
    fn items(&self) -> usize {
        self.local_size.iter().product()
    }

    fn run_group(&mut self) -> Result<(), Undefined> {
        let (kernel, items) = (self.kernel, self.items());
        for (cells, object) in self.memory.iter_mut().zip(&kernel.objects) {
            let copies = match object.storage {
                Storage::Argument | Storage::Global | Storage::Constant => continue,
                Storage::Local | Storage::LocalArgument => 1,
                Storage::Lent | Storage::Private => items,
            };
            *cells = vec![Cell::default(); copies * object.length.unwrap_or(1) * kernel.cells(object.element)];
        }
        self.jumping.clear();
        self.run(&kernel.functions[kernel.functions.len() - 1].body, (0..items).collect()).map(drop)
    }
}
