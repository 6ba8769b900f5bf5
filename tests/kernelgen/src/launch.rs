//! The worker's side: builds a kernel, gives it its arguments and launches it.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::{io, process, thread};

use ferrocl::{Argument, Buffer, Bytes, Local, ProgramBuilder, Queue, Svm, WorkSize, info};
use ferrocl_abi::wire;
use serde::{Deserialize, Serialize};

use crate::tree::{Data, Kernel, Range, Storage};
use crate::variant::Device;

/// The second launch knows what the first one cost, and takes its turn at the other form of a version that has two.
const LAUNCHES: usize = 2;

/// The bytes of each allocation after a launch, by its place in [`Kernel::objects`].
pub type Contents = BTreeMap<usize, Vec<u8>>;
/// The contents after each launch, or what went wrong.
pub type Outcome = Result<Vec<Contents>, String>;

#[derive(Serialize, Deserialize)]
pub struct Job {
    source: String,
    options: String,
    range: Range,
    allocations: BTreeMap<usize, Data>,
    /// The allocations whose addresses are passed.
    shared: Vec<usize>,
    arguments: Vec<Input>,
}

#[derive(Serialize, Deserialize)]
enum Input {
    Value(Data),
    Buffer { allocation: usize, offset: usize, size: usize },
    Local(usize),
}

impl Job {
    pub fn new(kernel: &Kernel) -> Self {
        let objects = || kernel.objects.iter().enumerate();
        let input = |id: usize| {
            let ((allocation, offset), size) = (kernel.home_of(id), kernel.size_of_object(id));
            match kernel.objects[id].storage {
                Storage::Argument => Input::Value(kernel.objects[id].data.clone()),
                Storage::LocalArgument => Input::Local(size),
                _ => Input::Buffer { allocation, offset, size },
            }
        };
        Self {
            source: kernel.to_string(),
            options: kernel.options(),
            range: kernel.range,
            allocations: objects().filter(|(_, it)| it.is_allocation()).map(|(id, it)| (id, it.data.clone())).collect(),
            shared: (0..kernel.objects.len()).filter(|&id| kernel.is_linked_to(id)).collect(),
            arguments: objects().filter(|(_, it)| it.is_kernel_parameter()).map(|(id, _)| input(id)).collect(),
        }
    }
}

/// Answers jobs on standard input. The process ends when that closes, even if a kernel hangs.
pub fn serve() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut incoming, (sender, jobs)) = (socket.try_clone()?, mpsc::channel::<Job>());
    thread::spawn(move || {
        while wire::receive(&mut incoming).is_ok_and(|job| sender.send(job).is_ok()) {}
        process::exit(0);
    });
    let queue = ferrocl_testkit::queue();
    jobs.iter().try_for_each(|job| wire::send(&mut socket, &run(&queue, &job).map_err(|error| error.to_string())))
}

/// Writes what the device under test has to standard output.
pub fn describe() -> io::Result<()> {
    const CL_FP_DENORM: u64 = 1;
    /// For padding, and for the work-group functions.
    const SPARE_LOCAL_BYTES: usize = 2048;
    let queue = ferrocl_testkit::queue();
    let (device, source) = (queue.device(), "kernel void size(global uint *out) { *out = get_max_sub_group_size(); }");
    let ask = || -> Result<Device, Box<dyn Error>> {
        let kernel = ProgramBuilder::source(source).option("-cl-std=CL3.0").build(queue.context())?.kernel("size")?;
        let size = Buffer::<u32>::zeroed(&queue, 1)?;
        // SAFETY: one work-item writes one element.
        unsafe { kernel.launch(&queue, 1, &[&size]) }?;
        Ok(Device {
            has_half: device.supports("cl_khr_fp16"),
            has_double: device.supports("cl_khr_fp64"),
            has_long_atomics: device.supports("cl_khr_int64_base_atomics"),
            has_denormals: device.info(info::device::SINGLE_FP_CONFIG)? & CL_FP_DENORM != 0,
            has_svm: device.info(info::device::SVM_CAPABILITIES)? != 0,
            local_bytes: device.info(info::device::LOCAL_MEM_SIZE)? as usize - SPARE_LOCAL_BYTES,
            ..Device::new(size.to_vec(&queue)?[0] as usize, true)
        })
    };
    wire::send(&mut io::stdout(), &ask().map_err(|error| io::Error::other(error.to_string()))?)
}

/// Only shared virtual memory has an address that the host knows.
enum Allocation {
    Buffer(Buffer<u8>),
    Shared(Svm<u8>),
}

fn with_addresses(data: &Data, allocations: &BTreeMap<usize, Allocation>) -> Vec<u8> {
    let mut bytes = data.bytes.clone();
    for link in &data.links {
        let (target, offset) = link.target;
        let Allocation::Shared(memory) = &allocations[&target] else { unreachable!("a link makes its target shared") };
        bytes[link.at..][..8].copy_from_slice(&(memory.as_ptr() as u64 + offset as u64).to_le_bytes());
    }
    bytes
}

/// An argument, as far as it is not an allocation.
enum Held<'a> {
    Value(Vec<u8>),
    Slice(Buffer<u8>),
    Shared(&'a Svm<u8>),
    Local(usize),
}

fn run(queue: &Queue, job: &Job) -> Result<Vec<Contents>, Box<dyn Error>> {
    let more_options = std::env::var(crate::variant::OPTIONS_VARIABLE).unwrap_or_default();
    let kernel = ProgramBuilder::source(&job.source)
        .option(&job.options)
        .option(more_options)
        .build(queue.context())?
        .kernel("test")?;
    let mut allocations = BTreeMap::new();
    for (&id, data) in &job.allocations {
        let allocation = if job.shared.contains(&id) {
            Allocation::Shared(Svm::from_slice(queue, &data.bytes)?)
        } else {
            Allocation::Buffer(Buffer::from_slice(queue, &data.bytes)?)
        };
        allocations.insert(id, allocation);
    }
    let hold = |input: &Input| match *input {
        Input::Value(ref data) => Ok(Held::Value(with_addresses(data, &allocations))),
        Input::Local(size) => Ok(Held::Local(size)),
        Input::Buffer { allocation, offset, size } => match &allocations[&allocation] {
            Allocation::Buffer(buffer) => buffer.slice(offset..offset + size).map(Held::Slice),
            Allocation::Shared(memory) => Ok(Held::Shared(memory)),
        },
    };
    let held = job.arguments.iter().map(hold).collect::<Result<Vec<_>, _>>()?;
    let arguments = held.iter().map(|held| -> Box<dyn Argument> {
        match held {
            Held::Value(bytes) => Box::new(Bytes(bytes)),
            Held::Slice(buffer) => Box::new(buffer.untyped()),
            Held::Shared(memory) => Box::new((*memory).clone()),
            Held::Local(size) => Box::new(Local::<u8>::new(*size)),
        }
    });
    let arguments: Vec<_> = arguments.collect();
    let arguments: Vec<_> = arguments.iter().map(Box::as_ref).collect();
    let Range { dimensions, offset, global, local } = job.range;
    let size = WorkSize::new(&global[..dimensions]).with_local(&local[..dimensions]).with_offset(&offset[..dimensions]);

    let mut launches = Vec::new();
    for launch in 0..LAUNCHES {
        for (id, data) in job.allocations.iter().filter(|(_, data)| launch > 0 || !data.links.is_empty()) {
            let bytes = with_addresses(data, &allocations);
            match &allocations[id] {
                Allocation::Buffer(buffer) => buffer.write(queue, &bytes)?,
                Allocation::Shared(memory) => memory.map_mut(queue)?.copy_from_slice(&bytes),
            }
        }
        // SAFETY: the evaluation on the host has found the kernel free of races and stray accesses.
        unsafe { kernel.launch(queue, size, &arguments) }?.wait()?;
        let mut contents = Contents::new();
        for (&id, allocation) in &allocations {
            let bytes = match allocation {
                Allocation::Buffer(buffer) => buffer.to_vec(queue)?,
                Allocation::Shared(memory) => memory.map(queue)?.to_vec(),
            };
            contents.insert(id, bytes);
        }
        launches.push(contents);
    }
    Ok(launches)
}
