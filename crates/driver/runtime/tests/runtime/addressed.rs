//! Devices with addresses, which are strict about where memory lies. One with memory of its own also has streams, which
//! do nothing until a fence is waited for, so that any missing wait gives a wrong result.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use ferrocl_abi::program::Program;
use ferrocl_device::*;

use crate::rig::{POISON, description, kernel_limits, stepped};

/// The addresses that each stand-in has allocated in memory of its own.
type Ranges = Arc<Mutex<Vec<Range<u64>>>>;

#[derive(Clone)]
pub struct StandIn {
    description: Description,
    own: Ranges,
    /// Bytes that have crossed between the host's memory and the device's.
    pub traffic: Arc<AtomicU64>,
}

impl StandIn {
    pub fn new(kind: DeviceKind) -> Self {
        let addressing = if kind == DeviceKind::Cpu { Addressing::Host } else { Addressing::Shared("stand-in") };
        let description =
            description(kind, MemoryModel { addressing, svm: Svm::COARSE_GRAIN_BUFFER, ..Default::default() });
        Self { description, own: Ranges::default(), traffic: Arc::default() }
    }

    fn is_discrete(&self) -> bool {
        self.description.memory.addressing != Addressing::Host
    }

    fn owns(&self, address: u64) -> bool {
        self.own.lock().unwrap().iter().any(|range| range.contains(&address))
    }

    /// The address of each byte, in order.
    fn bytes(&self, place: Place<'_>, [width, rows, slices]: Extent) -> Vec<u64> {
        let place = place.addressed();
        assert_eq!(self.owns(place.address), !place.on_host);
        let starts = (0..slices * rows).map(|row| row / rows * place.slice_pitch + row % rows * place.row_pitch);
        starts.flat_map(|start| (0..width).map(move |x| place.address + start + x)).collect()
    }

    /// The only kernel turns each byte of its buffer from `x` to `3x + 1`.
    fn prepare(&self, command: &Command<'_>) -> Step {
        let (to, values): (Vec<_>, Vec<_>) = match *command {
            Command::Copy { from, to, extent } => {
                self.traffic.fetch_add(
                    u64::from(from.is_on_host() != to.is_on_host()) * extent.iter().product::<u64>(),
                    Relaxed,
                );
                (self.bytes(to, extent), self.bytes(from, extent).into_iter().map(Value::At).collect())
            }
            Command::Fill { to, extent, pattern } => {
                let to = self.bytes(to, extent);
                let values = pattern.iter().cycle().take(to.len()).map(|&byte| Value::Given(byte)).collect();
                (to, values)
            }
            Command::Launch(launch) => {
                let Span { start, end } = launch.memory[0].span().unwrap();
                assert_eq!(launch.arguments, start.to_ne_bytes());
                assert_eq!(self.owns(start), self.is_discrete());
                (start..end).map(|address| (address, Value::Stepped(address))).unzip()
            }
        };
        Box::new(move || {
            for (to, value) in to.into_iter().zip(values) {
                // SAFETY: the runtime keeps all that a command names alive.
                unsafe {
                    *(to as *mut u8) = match value {
                        Value::Given(byte) => byte,
                        Value::At(address) => *(address as *const u8),
                        Value::Stepped(address) => stepped(*(address as *const u8)),
                    };
                }
            }
        })
    }
}

enum Value {
    Given(u8),
    At(u64),
    Stepped(u64),
}

type Step = Box<dyn FnOnce() + Send>;

struct Block {
    _bytes: Vec<u8>,
    range: Range<u64>,
    listed_in: Ranges,
}

impl Drop for Block {
    fn drop(&mut self) {
        self.listed_in.lock().unwrap().retain(|range| *range != self.range);
    }
}

impl Device for StandIn {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, MemoryRequest { size, alignment, residence, .. }: MemoryRequest) -> Result<Resource> {
        let mut bytes = vec![POISON; (size + alignment) as usize];
        let start = (bytes.as_mut_ptr() as u64).next_multiple_of(alignment);
        if residence == Residence::Device && self.is_discrete() {
            self.own.lock().unwrap().push(start..start + size);
        }
        Ok(Resource::at(start, Block { _bytes: bytes, range: start..start + size, listed_in: self.own.clone() }))
    }

    fn load(&self, _: Arc<Program>, _: ferrocl_device::Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(OnlyKernel))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        self.prepare(command)();
        Ok(())
    }

    fn open_stream(&self, _: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        let stream = Lazy { device: self.clone(), backlog: Vec::new() };
        Ok(self.is_discrete().then(|| Box::new(stream) as _))
    }
}

struct OnlyKernel;

impl Executable for OnlyKernel {
    fn kernel(self: Arc<Self>, _: usize) -> Result<Arc<dyn Kernel>> {
        Ok(self)
    }
}

impl Kernel for OnlyKernel {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(kernel_limits())
    }

    fn suggest_local_size(&self, _: [u64; 3], _: bool) -> [u64; 3] {
        [1; 3]
    }
}

/// Each step runs once, whichever thread comes to it first.
type Backlog = Vec<Arc<LazyLock<(), Step>>>;

struct Lazy {
    device: StandIn,
    backlog: Backlog,
}

#[derive(Clone)]
struct Point(Backlog);

impl Lazy {
    fn push(&mut self, step: Step) -> Result<()> {
        self.backlog.push(Arc::new(LazyLock::new(step)));
        Ok(())
    }
}

impl Stream for Lazy {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        self.push(self.device.prepare(command))
    }

    fn fence(&mut self, _: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(Point(self.backlog.clone())))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let point = (fence as &dyn Any).downcast_ref::<Point>().unwrap().clone();
        self.push(Box::new(move || point.wait().unwrap()))
    }
}

impl Fence for Point {
    fn wait(&self) -> Result<()> {
        self.0.iter().for_each(|step| *LazyLock::force(step));
        Ok(())
    }

    fn time(&self) -> u64 {
        ferrocl_os::clock::now()
    }
}
