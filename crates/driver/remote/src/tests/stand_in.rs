//! Two devices that panic if a command breaks what the device layer promises them. One works in the host's memory. The
//! other is like another vendor's: it has streams, a compiler and no addresses.

use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::message::{Built, Compile, Failure, Link};
use ferrocl_abi::program::{self as abi, Access, ArgumentKind, ImageShape, Program, ProgramKind};
use ferrocl_device::*;

use crate::layout::Layout;

pub const FORMAT: ImageFormat = ImageFormat { order: 1, data_type: 2, is_writable: true };
const TOKEN: u64 = 0x70_6e;
const GUARD: [u8; 64] = [0xa5; 64];

#[derive(Clone)]
pub struct StandIn {
    description: Description,
    /// Each allocation holds it, so that leaks show.
    census: Arc<()>,
}

pub fn devices(census: &Arc<()>) -> Vec<Arc<dyn Device>> {
    let device = |addressing, foreign| {
        let limits = Limits {
            max_group_size: 4,
            max_group_sides: [4; 3],
            preferred_group_multiple: 2,
            sub_group_sizes: vec![2],
            ..Limits::default()
        };
        let (capabilities, single_precision, half_precision) = Default::default();
        let description = Description {
            kind: if addressing == Addressing::Host { DeviceKind::Cpu } else { DeviceKind::Gpu },
            name: "stand-in".into(),
            vendor: String::new(),
            vendor_id: 1,
            uuid: [0; 16],
            pci_address: Some(PciAddress { domain: 1, bus: 2, device: 3, function: 4 }),
            nvidia: None,
            compute_units: 2,
            clock_megahertz: 3,
            features: Features::IMAGES | Features::DEVICE_ENQUEUE,
            capabilities,
            single_precision,
            half_precision,
            memory: MemoryModel { addressing, allocates_zeros: true, ..MemoryModel::default() },
            limits,
            images: ImageSupport { formats: vec![FORMAT], ..ImageSupport::default() },
            foreign,
        };
        Arc::new(StandIn { description, census: census.clone() }) as Arc<dyn Device>
    };
    vec![device(Addressing::Host, None), device(Addressing::Opaque, Some(Foreign::default()))]
}

/// Its kernel adds one to each byte of its buffer, and also takes an image and a queue.
pub fn program() -> Program {
    let image = ArgumentKind::Image { shape: ImageShape::Image2d, access: Access::ReadOnly };
    let argument = |(kind, offset)| abi::Argument { kind, offset, size: 8, info: None };
    let arguments = [(ArgumentKind::Global, 0), (image, 8), (ArgumentKind::Queue, 16)].map(argument).into();
    let kernels = vec![abi::Kernel { name: "k".into(), arguments, arguments_size: 24, ..Default::default() }];
    let variables = abi::Variables { size: 4, ..Default::default() };
    Program {
        kind: ProgramKind::Executable,
        options: String::new(),
        ir: vec![7],
        kernels,
        variables,
        refusals: Vec::new(),
    }
}

struct Bytes {
    /// With a guard on each side.
    all: Vec<u8>,
    addresses: Range<u64>,
    _census: Arc<()>,
}

impl Drop for Bytes {
    fn drop(&mut self) {
        assert!(self.all.starts_with(&GUARD) && self.all.ends_with(&GUARD));
    }
}

fn addresses(Place { start, row_pitch, slice_pitch }: Place<'_>, extent: Extent) -> impl Iterator<Item = *mut u8> {
    let layout = Layout { extent, row_pitch, slice_pitch };
    let span = layout.span().unwrap();
    let first = match start {
        Location::Host(address) => address,
        Location::Resource(resource, offset) => {
            let own = &resource.object::<Bytes>().unwrap().addresses;
            assert!(offset + span <= own.end - own.start);
            own.start + offset
        }
    };
    layout.rows(0..layout.bytes()).flatten().map(move |offset| (first + offset) as *mut u8)
}

impl StandIn {
    fn check_arguments(&self, launch: &Launch<'_>) {
        let words: Vec<_> = match self.description.foreign {
            Some(_) => Foreign::arguments(launch.arguments).collect(),
            None => launch.arguments.chunks(8).collect(),
        };
        assert_eq!(words[1..3], [TOKEN.to_ne_bytes(); 2]);
        assert!(launch.variables.is_some() && [0, TOKEN].contains(&launch.default_queue));
        let buffer = launch.memory.iter().rfind(|argument| argument.index == 0 && argument.resource.is_some());
        if let Some(Span { start, .. }) = buffer.and_then(MemoryArgument::span) {
            assert_eq!(words[0], start.to_ne_bytes());
        }
    }
}

impl Device for StandIn {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        if request.size > 2 * LARGEST_ZEROED {
            return Err(Error::OutOfMemory);
        }
        let mut all = [&GUARD[..], &vec![0; request.size as usize], &GUARD].concat();
        let start = all.as_mut_ptr() as u64 + GUARD.len() as u64;
        let bytes = Bytes { all, addresses: start..start + request.size, _census: self.census.clone() };
        Ok(if self.description.foreign.is_some() { Resource::opaque(bytes) } else { Resource::at(start, bytes) })
    }

    fn view_image(&self, image: &ImageView<'_>) -> Result<Token> {
        assert_eq!(image.format, FORMAT);
        Ok(Token::new(TOKEN, ()))
    }

    fn create_device_queue(&self, _: u32, _: bool) -> Result<Token> {
        Ok(Token::new(TOKEN, ()))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        self.description.foreign.is_some().then_some(self)
    }

    fn load(&self, _: Arc<Program>, _: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(Code))
    }

    unsafe fn run(&self, command: &Command<'_>, units: Range<u32>) -> Result<()> {
        assert!(!units.is_empty() && units.end <= self.description.compute_units);
        // SAFETY: `addresses` keeps within each resource, and the caller vouches for the host's memory.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } => {
                    addresses(from, extent).zip(addresses(to, extent)).for_each(|(from, to)| *to = *from);
                }
                Command::Fill { to, extent, pattern } => {
                    addresses(to, extent).zip(pattern.iter().cycle()).for_each(|(to, value)| *to = *value);
                }
                Command::Launch(launch) => {
                    self.check_arguments(&launch);
                    for &MemoryArgument { index, resource, offset, size, .. } in launch.memory {
                        if let (Some(resource), 0, 1..) = (resource, index, size) {
                            let place = Place::row(Location::Resource(resource, offset));
                            addresses(place, [size, 1, 1]).for_each(|byte| *byte = (*byte).wrapping_add(1));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn open_stream(&self, _: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(self.description.foreign.is_some().then(|| Box::new(self.clone()) as _))
    }
}

impl Stream for StandIn {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { self.run(command, 0..1) }
    }

    fn fence(&mut self, _: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(Stamp(ferrocl_os::clock::now())))
    }

    fn wait_for(&mut self, _: &dyn Fence) -> Result<()> {
        unreachable!("the server holds the lane back itself")
    }
}

struct Stamp(u64);

impl Fence for Stamp {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn time(&self) -> u64 {
        self.0
    }
}

impl Compiler for StandIn {
    fn compile(&self, _: &Compile) -> std::result::Result<Built, Failure> {
        Ok(Built { program: program(), log: "built".into(), files: Vec::new(), repeatable: true })
    }

    fn link(&self, _: &Link) -> std::result::Result<Built, Failure> {
        Err(Failure { cause: ferrocl_abi::message::Cause::Options, log: "not linked".into() })
    }
}

struct Code;

impl Executable for Code {
    fn kernel(self: Arc<Self>, _: usize) -> Result<Arc<dyn Kernel>> {
        Ok(self)
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(b"exported".into()))
    }
}

impl Kernel for Code {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(KernelLimits {
            max_group_size: 4,
            preferred_group_multiple: 2,
            sub_group_size: 2,
            local_bytes: 0,
            private_bytes: 0,
        })
    }

    fn suggest_local_size(&self, _: [u64; 3], _: bool) -> [u64; 3] {
        unreachable!("the client chooses")
    }

    fn only_reads(&self, index: usize) -> bool {
        index == 1
    }

    fn sub_group_info(&self, name: u32, _: &[u64]) -> Result<Option<[u64; 3]>> {
        Ok(Some([name.into(), 0, 0]))
    }
}
