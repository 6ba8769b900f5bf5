//! A client that sends every kind of request, and a recording of it with a real server. The fuzzers damage that.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Read, Write};
use std::sync::{Arc, LazyLock, Mutex};

use ferrocl_abi::message::{Compile, Dialect, Link, Source};
use ferrocl_abi::program::ImageShape;
use ferrocl_device::*;
use ferrocl_os::process::lock;

use super::stand_in::{self, FORMAT};
use crate::client::devices_of;
use crate::client::link::Transport;
use crate::protocol::{Answer, Reply, VERSION};
use crate::server::printed::Printed;
use crate::server::session::Session;
use crate::server::shared::Shared;
use crate::wire::{CLIENT, Inbox, Outbox, SERVER};

pub const UNTOUCHED: u8 = 0xee;

/// The host's memory. Only reads may change it: `boxed` in the rows of [`is_in_box`], and `packed` but for its ends.
pub struct HostMemory {
    pub boxed: [u8; 40],
    pub packed: [u8; 18],
    /// What else came back.
    pub heard: Vec<String>,
}

pub fn is_in_box(offset: usize) -> bool {
    [4, 10, 20, 26].iter().any(|row| (*row..row + 4).contains(&offset))
}

impl Default for HostMemory {
    fn default() -> Self {
        Self { boxed: [UNTOUCHED; 40], packed: [UNTOUCHED; 18], heard: Vec::new() }
    }
}

/// `host` must stay valid until this has succeeded or the link is lost.
pub fn converse(device: &dyn Device, host: &mut HostMemory) -> Result<()> {
    static COUNTING: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let request = |size| MemoryRequest { size, alignment: ALIGNMENT, residence: Residence::Device };
    let (buffer, other) = (device.allocate(request(64))?, device.allocate(request(LARGEST_ZEROED + 1))?);
    let at = |resource, offset| Place {
        row_pitch: 4,
        slice_pitch: 8,
        start: Location::Resource(ResourceRef::from(resource), offset),
    };
    let on_host = |address: *const u8| Place::row(Location::Host(address as u64));
    let boxed = Place { row_pitch: 6, slice_pitch: 16, ..on_host(host.boxed[4..].as_mut_ptr()) };
    let (line, cube) = ([16, 1, 1], [4, 2, 2]);

    if let Some(compiler) = device.compiler() {
        let source = Source::Text { name: "a.cl".into(), text: b"k".to_vec().into() };
        let (options, headers, dialect) = (b"-g".into(), Vec::new(), Dialect::default());
        let built =
            compiler.compile(&Compile { source, options, headers, link: true, dialect, working_folder: "/".into() });
        let linked = compiler.link(&Link { inputs: vec![stand_in::program()], options: Vec::new() });
        host.heard.extend([built, linked].map(|outcome| outcome.map_or_else(|failure| failure.log, |built| built.log)));
    }
    let executable = device.load(Arc::new(stand_in::program()), Owner::DRIVER)?;
    let kernel = executable.clone().kernel(0)?;
    host.heard.extend(executable.export()?.map(|ir| String::from_utf8_lossy(&ir).into()));
    host.heard.extend(kernel.sub_group_info(9, &[4])?.map(|answer| answer[0].to_string()));
    host.heard.push(format!("{} {}", kernel.only_reads(1), device.address_of(&buffer).is_ok()));

    let (shape, [width, height, depth, layers]) = (ImageShape::Image2d, [2, 2, 1, 1]);
    let view = ImageView {
        pixels: &other,
        offset: 0,
        shape,
        format: FORMAT,
        width,
        height,
        depth,
        layers,
        row_pitch: 4,
        slice_pitch: 0,
    };
    let (image, queue) = (device.view_image(&view)?, device.create_device_queue(9, true)?);
    let mut arguments = Vec::new();
    for word in [0, image.value, queue.value].map(u64::to_ne_bytes) {
        match device.description().foreign {
            Some(_) => Foreign::push_argument(&mut arguments, &word),
            None => arguments.extend(word),
        }
    }
    let range = NdRange { dimensions: 1, offset: [0; 3], global: line, local: kernel.suggest_local_size(line, true) };
    let part = MemoryArgument { resource: Some((&buffer).into()), offset: 16, size: 16, ..MemoryArgument::unknown(0) };
    let memory = &[part, MemoryArgument::unknown(5)];
    let launch = Launch {
        memory,
        variables: Some(&other),
        default_queue: queue.value,
        ..Launch::internal(&*kernel, range, &arguments)
    };

    let open = || device.open_stream(QueuePriority::High).map(Option::unwrap);
    let (mut first, mut second) = (open()?, open()?);
    // SAFETY: the caller keeps the host's memory, and the resources live on the server for as long as they are used.
    unsafe {
        device.clear(&other, request(LARGEST_ZEROED + 1))?;
        device.run(&Command::Copy { from: on_host(COUNTING.as_ptr()), to: at(&buffer, 16), extent: line }, 0..2)?;
        first.confine(1..2);
        let start = first.start_timing()?;
        first.submit(&Command::Launch(launch))?;
        let end = first.fence(true)?;
        first.submit(&Command::Copy { from: at(&buffer, 16), to: boxed, extent: cube })?;
        second.wait_for(&*first.fence(false)?)?;
        // It must not be sent before the read above has arrived.
        second.submit(&Command::Copy { from: boxed, to: at(&other, 0), extent: cube })?;
        second.submit(&Command::Fill { to: at(&other, 4), extent: [4, 1, 1], pattern: &[90, 91] })?;
        second.submit(&Command::Copy { from: at(&other, 0), to: at(&buffer, 40), extent: line })?;
        second.submit(&Command::Copy {
            from: at(&buffer, 40),
            to: on_host(host.packed[1..].as_mut_ptr()),
            extent: line,
        })?;
        second.fence(false)?.wait()?;
        end.wait().and(start.wait())?;
        assert!(start.time().max(end.time()) <= ferrocl_os::clock::now());
        let absent = device.allocate(request(1 << 30))?;
        let refusal = device.run(&Command::Fill { to: at(&absent, 0), extent: line, pattern: &[0] }, 0..2);
        host.heard.extend(refusal.err().map(|error| error.to_string()));
    }
    Ok(())
}

/// A server that sends each message at once, and has no threads.
pub fn open_server(
    devices: Vec<Arc<dyn Device>>,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<(Session, Arc<Shared>)> {
    static PRINTED: LazyLock<Arc<Printed>> = LazyLock::new(|| Arc::new(Printed::new().unwrap().0));
    let (mut inbox, shared) = (Inbox::new(input), Shared::new(Outbox::new(output, SERVER, 0), PRINTED.clone(), || {}));
    inbox.receive_greeting(CLIENT)?;
    Ok((Session::open(devices, inbox, shared.clone()), shared))
}

/// One direction of a link: what has not been read, and all that was ever written.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<(VecDeque<u8>, Vec<u8>)>>);

impl Tape {
    fn is_empty(&self) -> bool {
        lock(&self.0).0.is_empty()
    }

    /// The greeting, and then each frame.
    fn units(&self) -> Vec<Vec<u8>> {
        let mut rest = &lock(&self.0).1[..];
        let greeting = rest.split_off(..2 + rest[1..].iter().position(|&byte| byte == b'\n').unwrap());
        let frames = std::iter::from_fn(|| {
            let lengths = u64::from_le_bytes(*rest.first_chunk()?);
            rest.split_off(..8 + lengths as u32 as usize + (lengths >> 32) as usize)
        });
        greeting.into_iter().chain(frames).map(Vec::from).collect()
    }
}

impl Read for Tape {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        lock(&self.0).0.read(bytes)
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (unread, all) = &mut *lock(&self.0);
        all.extend(bytes);
        unread.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The server works only while the client waits, so each run is the same.
#[derive(Default)]
struct Loopback {
    requests: Tape,
    replies: Tape,
    server: Mutex<Option<(Session, Arc<Shared>)>>,
}

impl Transport for Loopback {
    fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.replies.is_empty() {
            match &mut *lock(&self.server) {
                _ if self.requests.is_empty() => std::thread::yield_now(),
                Some((session, shared)) => session.receive().map(|()| shared.run_tasks())?,
                server => {
                    let devices = stand_in::devices(&Arc::default());
                    *server = Some(open_server(devices, self.requests.clone(), self.replies.clone())?);
                }
            }
        }
        self.replies.clone().read(bytes)
    }

    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        self.requests.clone().write_vectored(parts)
    }

    fn is_cut(&self) -> bool {
        false
    }

    fn hang_up(&self, error: &io::Error) -> String {
        panic!("{error}")
    }
}

pub struct Recording {
    pub requests: Vec<Vec<u8>>,
    pub replies: Vec<Vec<u8>>,
    results: Vec<HostMemory>,
}

pub static RECORDING: LazyLock<Recording> = LazyLock::new(|| {
    let link = Arc::<Loopback>::default();
    let mut results = vec![HostMemory::default(), HostMemory::default()];
    for (device, host) in devices_of("there", link.clone(), 0).unwrap().iter().zip(&mut results) {
        converse(&**device, host).unwrap();
    }
    Recording { requests: link.requests.units(), replies: link.replies.units(), results }
});

#[test]
fn both_kinds_of_device_give_the_right_results() {
    for host in &RECORDING.results {
        let in_box: Vec<_> = (0..).zip(host.boxed).filter(|(at, _)| is_in_box(*at)).map(|(_, byte)| byte).collect();
        assert_eq!(in_box, Vec::from_iter(1..=16));
        assert_eq!(host.packed, [UNTOUCHED, 1, 2, 3, 4, 90, 91, 90, 91, 9, 10, 11, 12, 13, 14, 15, 16, UNTOUCHED]);
    }
    let no_memory = "the device is out of memory";
    assert_eq!(RECORDING.results[0].heard, ["true true", no_memory]);
    assert_eq!(RECORDING.results[1].heard, ["built", "not linked", "exported", "9", "true false", no_memory]);
}

/// If this fails, the protocol has changed: give it a new version, and put the new hash here.
#[test]
fn the_encoding_is_that_of_this_version() {
    let varies = |frame: &&Vec<u8>| {
        let reply = postcard::from_bytes(&frame[8..]);
        matches!(reply, Ok(Reply::Answer(_, Ok(Answer::Number(_) | Answer::Reached(Some(_))))))
    };
    let mut hasher = blake3::Hasher::new();
    for frame in RECORDING.requests[1..].iter().chain(RECORDING.replies[1..].iter().filter(|frame| !varies(frame))) {
        hasher.update(frame);
    }
    assert_eq!((VERSION, &hasher.finalize().to_hex()[..16]), (1, "22adcbbaa5738f8d"));
}
