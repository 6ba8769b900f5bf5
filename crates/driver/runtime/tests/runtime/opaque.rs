//! A device that shares nothing with the host, as one on another machine would: opaque handles, no addresses, no SVM,
//! no images and no `double`. It has a compiler of its own, its streams tell of completion, and it can be lost.
//!
//! It is the smallest example of a whole device. The driver names it nowhere: it comes in through [`Backend`].

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, RwLock, mpsc};
use std::task::Waker;

use ferrocl_abi::message::{Built, Cause, Compile, Failure, Link, Source};
use ferrocl_abi::program::{self as abi, Program, ProgramKind};
use ferrocl_device::*;

use crate::rig::{POISON, description, kernel_limits, stepped};

/// What its binaries hold in place of bitcode.
pub const MACHINE_CODE: &[u8] = b"opaque code";

#[derive(Clone)]
pub struct Opaque {
    description: Description,
    pub server: Arc<Server>,
}

/// The far side, and what tests can see and do there.
#[derive(Default)]
pub struct Server {
    memory: Mutex<HashMap<u64, Vec<u8>>>,
    pub allocations: AtomicU64,
    /// The name of each kernel that has run, with the first byte of its program's variables.
    pub launches: Mutex<Vec<(String, Option<u8>)>>,
    /// Streams stand still while this is held for writing.
    pub pause: RwLock<()>,
    /// How often a fence that had not been reached was polled, and how often it was waited for.
    pub early_polls: AtomicU64,
    pub early_waits: AtomicU64,
    pub is_lost: AtomicBool,
}

/// The device's object in a [`Resource`].
struct Handle(u64, Arc<Server>);

impl Drop for Handle {
    fn drop(&mut self) {
        self.1.memory.lock().unwrap().remove(&self.0);
    }
}

fn handle_of(resource: &Resource) -> u64 {
    resource.object::<Handle>().expect("the resource is the device's own").0
}

#[derive(Clone, Copy)]
enum Byte {
    Host(u64),
    Own(u64, usize),
}

fn bytes(place: Place<'_>, [width, rows, slices]: Extent) -> Vec<Byte> {
    let starts = (0..slices * rows).map(|row| row / rows * place.slice_pitch + row % rows * place.row_pitch);
    let byte = |offset| match place.start.after(offset) {
        Location::Host(address) => Byte::Host(address),
        Location::Resource(resource, offset) => Byte::Own(handle_of(&resource), offset as usize),
    };
    starts.flat_map(|start| start..start + width).map(byte).collect()
}

/// A command as it travels: it borrows nothing.
type Message = Box<dyn FnOnce(&Server) + Send>;

impl Server {
    fn check(&self) -> Result<()> {
        if self.is_lost.load(SeqCst) { Err(Error::Lost("the link is cut".into())) } else { Ok(()) }
    }

    fn read(&self, byte: Byte) -> u8 {
        match byte {
            // SAFETY: the runtime keeps all that a command names alive.
            Byte::Host(address) => unsafe { *(address as *const u8) },
            Byte::Own(handle, offset) => self.memory.lock().unwrap()[&handle][offset],
        }
    }

    fn write(&self, byte: Byte, value: u8) {
        match byte {
            // SAFETY: as above.
            Byte::Host(address) => unsafe { *(address as *mut u8) = value },
            Byte::Own(handle, offset) => self.memory.lock().unwrap().get_mut(&handle).unwrap()[offset] = value,
        }
    }
}

fn encode(command: &Command<'_>) -> Message {
    match *command {
        Command::Copy { from, to, extent } => {
            let pairs = bytes(from, extent).into_iter().zip(bytes(to, extent));
            Box::new(move |server| {
                for (from, to) in pairs {
                    server.write(to, server.read(from));
                }
            })
        }
        Command::Fill { to, extent, pattern } => {
            let pairs = bytes(to, extent).into_iter().zip(Vec::from(pattern).into_iter().cycle());
            Box::new(move |server| {
                for (to, value) in pairs {
                    server.write(to, value);
                }
            })
        }
        Command::Launch(launch) => encode_launch(&launch),
    }
}

/// `step` steps each byte of its buffer. Every kernel steps the first byte of the variables.
fn encode_launch(launch: &Launch<'_>) -> Message {
    let name = (launch.kernel as &dyn Any).downcast_ref::<Named>().unwrap().0.clone();
    let variable = launch.variables.map(|variables| Byte::Own(handle_of(variables), 0));
    let mut changed = Vec::from_iter(variable);
    if name == "step" {
        let &[MemoryArgument { index: 0, resource: Some(buffer), offset, size, may_write: true, .. }] = launch.memory
        else {
            panic!("`step` writes one buffer");
        };
        assert_eq!(launch.arguments, [0; 8]);
        changed.extend(bytes(Place::row(Location::Resource(buffer, offset)), [size, 1, 1]));
    }
    Box::new(move |server| {
        server.launches.lock().unwrap().push((name, variable.map(|byte| server.read(byte))));
        for byte in changed {
            server.write(byte, stepped(server.read(byte)));
        }
    })
}

impl Opaque {
    pub fn new() -> Self {
        let memory = MemoryModel { max_spare_bytes: 1 << 20, ..MemoryModel::default() };
        Self { description: description(DeviceKind::Accelerator, memory), server: Arc::default() }
    }
}

impl Device for Opaque {
    fn description(&self) -> &Description {
        &self.description
    }

    fn is_lost(&self) -> bool {
        self.server.check().is_err()
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        self.server.check()?;
        assert_eq!(request.residence, Residence::Device);
        let handle = self.server.allocations.fetch_add(1, SeqCst);
        self.server.memory.lock().unwrap().insert(handle, vec![POISON; request.size as usize]);
        Ok(Resource::opaque(Handle(handle, self.server.clone())))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    fn load(&self, program: Arc<Program>, _: Owner) -> Result<Arc<dyn Executable>> {
        self.server.check()?;
        Ok(Arc::new(Loaded(program)))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        self.server.check()?;
        encode(command)(&self.server);
        Ok(())
    }

    fn open_stream(&self, _: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        let ((link, received), server) = (mpsc::channel::<Message>(), self.server.clone());
        std::thread::spawn(move || {
            for message in received {
                drop(server.pause.read());
                message(&server);
            }
        });
        Ok(Some(Box::new(Connection { server: self.server.clone(), unsent: Vec::new(), link })))
    }
}

/// A source is a list of kernels, each of which takes one buffer. The word `global` adds a variable with a
/// constructor and a destructor, and `double` needs the extension.
impl Compiler for Opaque {
    fn compile(&self, request: &Compile) -> std::result::Result<Built, Failure> {
        let Source::Text { text, .. } = &request.source else { panic!("the device takes no SPIR-V") };
        let mut program = crate::rig::program(&[]);
        for word in str::from_utf8(text).unwrap().split_whitespace() {
            match word {
                "double" if !request.dialect.features.iter().any(|name| name == "cl_khr_fp64") => {
                    return Err(Failure { cause: Cause::Program, log: "no doubles here".into() });
                }
                "global" => {
                    let hidden = |name: &str| abi::Kernel { name: name.into(), hidden: true, ..Default::default() };
                    program.kernels.extend(["construct", "destroy"].map(hidden));
                    let (initializer, finalizer) = (Some("construct".into()), Some("destroy".into()));
                    program.variables = abi::Variables {
                        size: 2 * LARGEST_ZEROED,
                        alignment: 1,
                        initializer,
                        finalizer,
                        named: Vec::new(),
                    };
                }
                name => program.kernels.extend(crate::rig::program(&[name]).kernels),
            }
        }
        program.ir = MACHINE_CODE.into();
        program.kind = if request.link { ProgramKind::Executable } else { ProgramKind::Object };
        Ok(Built { program, log: "compiled far away".into(), files: Vec::new(), repeatable: true })
    }

    fn link(&self, request: &Link) -> std::result::Result<Built, Failure> {
        let kernels = request.inputs.iter().flat_map(|input| input.kernels.clone()).collect();
        let program = Program { kind: ProgramKind::Executable, kernels, ..request.inputs[0].clone() };
        Ok(Built { program, log: "linked far away".into(), files: Vec::new(), repeatable: true })
    }
}

struct Loaded(Arc<Program>);

impl Executable for Loaded {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(Named(self.0.kernels[index].name.clone())))
    }
}

struct Named(String);

impl Kernel for Named {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(kernel_limits())
    }

    fn suggest_local_size(&self, _: [u64; 3], _: bool) -> [u64; 3] {
        [1; 3]
    }

    fn only_reads(&self, _: usize) -> bool {
        self.0 == "peek"
    }
}

struct Connection {
    server: Arc<Server>,
    unsent: Vec<Message>,
    link: mpsc::Sender<Message>,
}

impl Stream for Connection {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        self.server.check()?;
        let message = encode(command);
        self.unsent.push(Box::new(|server| {
            if server.check().is_ok() {
                message(server);
            }
        }));
        Ok(())
    }

    fn takes_host_memory(&self) -> bool {
        true
    }

    fn flush(&mut self) {
        for message in self.unsent.drain(..) {
            self.link.send(message).unwrap();
        }
    }

    fn fence(&mut self, _: bool) -> Result<Arc<dyn Fence>> {
        let reply = Reply { server: self.server.clone(), state: Arc::default() };
        let sent = reply.clone();
        self.unsent.push(Box::new(move |server| sent.arrive(server.check())));
        self.flush();
        Ok(Arc::new(reply))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let reply = (fence as &dyn Any).downcast_ref::<Reply>().unwrap().clone();
        // If the device is lost, this stream's own fence tells.
        self.unsent.push(Box::new(move |_| drop(reply.wait())));
        Ok(())
    }
}

#[derive(Clone)]
struct Reply {
    server: Arc<Server>,
    state: Arc<(Mutex<ReplyState>, Condvar)>,
}

#[derive(Default)]
struct ReplyState {
    outcome: Option<Result<()>>,
    wakers: Vec<Waker>,
}

impl Reply {
    fn arrive(&self, outcome: Result<()>) {
        let mut state = self.state.0.lock().unwrap();
        state.outcome = Some(outcome);
        let wakers = std::mem::take(&mut state.wakers);
        drop(state);
        self.state.1.notify_all();
        for waker in wakers {
            waker.wake();
        }
    }
}

impl Fence for Reply {
    fn wait(&self) -> Result<()> {
        let state = self.state.0.lock().unwrap();
        self.server.early_waits.fetch_add(state.outcome.is_none().into(), SeqCst);
        self.state.1.wait_while(state, |state| state.outcome.is_none()).unwrap().outcome.clone().unwrap()
    }

    fn poll(&self, waker: &Waker) -> Completion {
        let mut state = self.state.0.lock().unwrap();
        if state.outcome.is_some() {
            return Completion::Reached;
        }
        state.wakers.push(waker.clone());
        self.server.early_polls.fetch_add(1, SeqCst);
        Completion::Pending
    }

    fn time(&self) -> u64 {
        ferrocl_os::clock::now()
    }
}
