//! One device of a host.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ferrocl_abi::program::Program;
use ferrocl_device::{
    Addressing, Command, Compiler, Description, Device, Error, Executable, ImageView, LARGEST_ZEROED, Limits,
    MemoryModel, MemoryRequest, Owner, QueuePriority, Resource, Result, Stream, Token,
};
use ferrocl_os::process::lock;

use super::link::{Handle, Link, Transport};
use super::program::RemoteExecutable;
use super::stream::{Lane, id_of};
use super::transfer::EAGER_BYTES_OF_A_WRITE;
use crate::protocol::{Answer, LARGEST_ALLOCATION, Offered, Place, Question, Request, View};
use crate::wire::{printable, require};

const MOST_DEVICES: usize = 256;
const NAME_CHARACTERS: usize = 256;
/// The most for a number of compute units, work-items or bytes of arguments, by which the driver may loop or allocate.
pub const LARGEST_COUNT: u64 = 1 << 20;

/// Opens a link, and gives the devices at its other end.
pub fn devices_of(
    host: &str,
    transport: Arc<dyn Transport>,
    batch_bytes: usize,
) -> std::result::Result<Vec<Arc<dyn Device>>, String> {
    let (link, offer) = Link::open(host, transport, batch_bytes)?;
    if offer.is_empty() {
        return Err("it has no device".into());
    }
    let is_sound = offer.len() <= MOST_DEVICES && offer.iter().all(|offered| is_plausible(&offered.description));
    require(is_sound, "a device that cannot exist").map_err(|error| link.close(&error))?;
    let device = |(index, offered): (usize, Offered)| {
        let (has_compiler, description) = (offered.has_compiler, described_for_client(offered, host));
        let (last_posted, is_lost) = Default::default();
        let port = Arc::new(Port { link: link.clone(), index, description, last_posted, is_lost });
        Arc::new(RemoteDevice { port, has_compiler, spare_lanes: Mutex::default(), posting: Mutex::default() }) as _
    };
    Ok(offer.into_iter().enumerate().map(device).collect())
}

/// The runtime divides by some of these numbers, and multiplies others.
fn is_plausible(description: &Description) -> bool {
    let Limits { max_group_size, max_group_sides, preferred_group_multiple, sub_group_sizes, .. } = &description.limits;
    let counts = [description.compute_units.into(), *max_group_size, *preferred_group_multiple];
    let limits = [description.limits.max_parameter_bytes, description.images.row_alignment];
    counts.iter().chain(sub_group_sizes).all(|count| (1..=LARGEST_COUNT).contains(count))
        && limits.iter().chain([&description.sub_buffer_alignment()]).all(|&limit| limit <= LARGEST_COUNT)
        && !max_group_sides.contains(&0)
}

fn described_for_client(Offered { mut description, has_addresses, .. }: Offered, host: &str) -> Description {
    description.name = format!("{} (on {host})", printable(&description.name, NAME_CHARACTERS));
    description.vendor = printable(&description.vendor, NAME_CHARACTERS);
    // Equal processors have equal identifiers, and programs would take them for one.
    let mut hasher = blake3::Hasher::new();
    hasher.update(&description.uuid).update(host.as_bytes()).finalize_xof().fill(&mut description.uuid);
    // The server keeps the freed blocks, since only it learns in time when memory runs out.
    let addressing = if has_addresses { Addressing::Private } else { Addressing::Opaque };
    description.memory = MemoryModel { addressing, ..MemoryModel::default() };
    description
}

/// What a device shares with its lanes and programs.
pub struct Port {
    pub link: Arc<Link>,
    /// Its place in the server's offer.
    pub index: usize,
    pub description: Description,
    /// The fence after the latest write that nobody has waited for, or zero. Every later command waits for it.
    pub last_posted: AtomicU64,
    /// The server's own device has gone.
    pub is_lost: AtomicBool,
}

pub struct RemoteDevice {
    pub port: Arc<Port>,
    has_compiler: bool,
    spare_lanes: Mutex<Vec<Lane>>,
    /// The lane of the posted writes.
    posting: Mutex<Option<Lane>>,
}

impl RemoteDevice {
    fn token(&self, request: impl FnOnce(u64) -> Request) -> Result<Token> {
        Handle::create(&self.port.link, request).map(|handle| Token::new(handle.id, handle))
    }

    /// Gives a buffer its first content, or bytes from another device, with no round trip.
    ///
    /// # Safety
    /// As for [`Device::run`].
    unsafe fn post(&self, write: &Command<'_>) -> Result<()> {
        let mut posting = lock(&self.posting);
        let lane = match &mut *posting {
            Some(lane) => lane,
            None => posting.insert(Lane::open(&self.port, QueuePriority::Medium)?),
        };
        // SAFETY: the write is either sent whole, or waited for below.
        let unfinished = unsafe { lane.post(write) }?;
        drop(posting);
        unfinished.map_or(Ok(()), |fence| fence.wait())
    }
}

impl Device for RemoteDevice {
    fn description(&self) -> &Description {
        &self.port.description
    }

    fn is_lost(&self) -> bool {
        self.port.is_lost.load(Ordering::Relaxed) || self.port.link.is_lost()
    }

    fn allocate(&self, MemoryRequest { size, alignment, .. }: MemoryRequest) -> Result<Resource> {
        if size.max(alignment) > LARGEST_ALLOCATION {
            return Err(Error::OutOfMemory);
        }
        let device = self.port.index;
        Handle::create(&self.port.link, |id| Request::Allocate { id, device, size, alignment }).map(Resource::opaque)
    }

    unsafe fn clear(&self, resource: &Resource, request: MemoryRequest) -> Result<()> {
        // The server's heap zeroes a small block unasked.
        if request.size <= LARGEST_ZEROED { Ok(()) } else { self.port.link.send(&Request::Clear(id_of(resource)), &[]) }
    }

    fn address_of(&self, resource: &Resource) -> Result<u64> {
        match self.port.link.ask(Question::Address { device: self.port.index, memory: id_of(resource) }, &[])? {
            (Answer::Number(address), _) => Ok(address),
            _ => Err(self.port.link.refuse_answer()),
        }
    }

    fn view_image(&self, image: &ImageView<'_>) -> Result<Token> {
        let ImageView { pixels, offset, shape, format, width, height, depth, layers, row_pitch, slice_pitch } = *image;
        let pixels = Place { memory: id_of(pixels), offset, row_pitch, slice_pitch };
        let view = View { pixels, shape, format, sides: [width, height, depth, layers] };
        self.token(|id| Request::ViewImage { id, device: self.port.index, view })
    }

    fn create_device_queue(&self, size: u32, profiling: bool) -> Result<Token> {
        self.token(|id| Request::CreateDeviceQueue { id, device: self.port.index, size, profiling })
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        self.has_compiler.then_some(self)
    }

    fn load(&self, program: Arc<Program>, owner: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(RemoteExecutable::load(&self.port, &program, owner)?))
    }

    unsafe fn run(&self, command: &Command<'_>, units: Range<u32>) -> Result<()> {
        // SAFETY: the caller keeps the memory valid, and each way waits until it is no longer used.
        unsafe {
            if super::stream::run_if_on_host(command) {
                return Ok(());
            }
            self.port.link.check()?;
            if let Command::Copy { from, extent, .. } = command
                && from.is_on_host()
                && extent.iter().product::<u64>() <= EAGER_BYTES_OF_A_WRITE
            {
                return self.post(command);
            }
            let spare = lock(&self.spare_lanes).pop();
            let mut lane = spare.map_or_else(|| Lane::open(&self.port, QueuePriority::Medium), Ok)?;
            lane.confine(units);
            let submitted = lane.submit(command);
            let finished = lane.fence(false)?.wait();
            lock(&self.spare_lanes).push(lane);
            submitted.and(finished)
        }
    }

    fn open_stream(&self, priority: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(Lane::open(&self.port, priority)?)))
    }
}
