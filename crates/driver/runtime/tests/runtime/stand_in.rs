//! Devices that are strict about where memory lies. One with memory of its own also has streams, which do nothing
//! until a mark is waited for, so that any missing wait gives a wrong result.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use ferrocl_abi::launch::Image;
use ferrocl_abi::program::{ImageShape, Program};
use ferrocl_device::*;

/// What new memory holds.
const POISON: u8 = 0xA5;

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
        let description = Description {
            kind,
            name: String::new(),
            vendor: String::new(),
            vendor_id: 0,
            uuid: [0; 16],
            dialect: Default::default(),
            compute_units: 2,
            clock_megahertz: 0,
            shares_host_memory: kind == DeviceKind::Cpu,
            has_managed_memory: false,
            global_memory_bytes: 1 << 20,
            max_allocation_bytes: 1 << 20,
            cache_bytes: 0,
            cache_line_bytes: 0,
            local_memory_bytes: 0,
            constant_buffer_bytes: 0,
            printf_buffer_bytes: 0,
            max_parameter_bytes: 0,
            max_group_size: 1,
            max_group_sides: [1; 3],
            preferred_group_multiple: 1,
            vector_bytes: 0,
            has_fma: false,
            sub_group_sizes: Vec::new(),
            images: ImageLimits {
                max_side_2d: 0,
                max_side_3d: 0,
                max_layers: 0,
                max_buffer_pixels: 0,
                row_alignment: 1,
            },
        };
        Self { description, own: Ranges::default(), traffic: Arc::default() }
    }

    fn owns(&self, address: u64) -> bool {
        self.own.lock().unwrap().iter().any(|range| range.contains(&address))
    }

    /// The address of each byte, in order.
    fn bytes(&self, place: Place, [width, rows, slices]: Extent) -> Vec<u64> {
        assert_eq!(self.owns(place.address), !place.on_host);
        let starts = (0..slices * rows).map(|row| row / rows * place.slice_pitch + row % rows * place.row_pitch);
        starts.flat_map(|start| (0..width).map(move |x| place.address + start + x)).collect()
    }

    /// The only kernel turns each byte of its buffer from `x` to `3x + 1`.
    fn prepare(&self, command: &Command<'_>) -> Step {
        let (to, values): (Vec<_>, Vec<_>) = match *command {
            Command::Copy { from, to, extent } => {
                self.traffic.fetch_add(u64::from(from.on_host != to.on_host) * extent.iter().product::<u64>(), Relaxed);
                (self.bytes(to, extent), self.bytes(from, extent).into_iter().map(Value::At).collect())
            }
            Command::Fill { to, extent, pattern } => {
                let to = self.bytes(to, extent);
                let values = pattern.iter().cycle().take(to.len()).map(|&byte| Value::Given(byte)).collect();
                (to, values)
            }
            Command::Launch(launch) => {
                let Span { start, end } = launch.spans[0];
                assert_eq!(launch.arguments, start.to_ne_bytes());
                assert_eq!(self.owns(start), !self.description.shares_host_memory);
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

pub fn stepped(byte: u8) -> u8 {
    byte.wrapping_mul(3).wrapping_add(1)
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

impl Resource for Block {
    fn address(&self) -> u64 {
        self.range.start
    }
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

    fn allocate(&self, MemoryRequest { size, alignment, residence, .. }: MemoryRequest) -> Result<Box<dyn Resource>> {
        let mut bytes = vec![POISON; (size + alignment) as usize];
        let start = (bytes.as_mut_ptr() as u64).next_multiple_of(alignment);
        if residence == Residence::Device && !self.description.shares_host_memory {
            self.own.lock().unwrap().push(start..start + size);
        }
        Ok(Box::new(Block { _bytes: bytes, range: start..start + size, listed_in: self.own.clone() }))
    }

    fn view_image(&self, _: &Image, _: ImageShape) -> Result<Box<dyn Resource>> {
        Err(Error::OutOfResources("a stand-in has no images".into()))
    }

    fn load(&self, _: Arc<Program>, _: ferrocl_device::Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(OnlyKernel))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        self.prepare(command)();
        Ok(())
    }

    fn open_stream(&self) -> Result<Option<Box<dyn Stream>>> {
        let stream = Lazy { device: self.clone(), backlog: Vec::new() };
        Ok((!self.description.shares_host_memory).then(|| Box::new(stream) as _))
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
        Ok(KernelLimits {
            max_group_size: 1,
            preferred_group_multiple: 1,
            sub_group_size: 1,
            local_bytes: 0,
            private_bytes: 0,
        })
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

    fn mark(&mut self, _: bool) -> Result<Arc<dyn Mark>> {
        Ok(Arc::new(Point(self.backlog.clone())))
    }

    fn wait_for(&mut self, mark: &dyn Mark) -> Result<()> {
        let point = (mark as &dyn Any).downcast_ref::<Point>().unwrap().clone();
        self.push(Box::new(move || point.wait().unwrap()))
    }
}

impl Mark for Point {
    fn wait(&self) -> Result<()> {
        self.0.iter().for_each(|step| *LazyLock::force(step));
        Ok(())
    }

    fn time(&self) -> u64 {
        ferrocl_os::clock::now()
    }
}
