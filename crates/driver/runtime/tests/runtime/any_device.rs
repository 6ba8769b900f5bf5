//! What the runtime does for a device that offers next to nothing, and what it refuses on its behalf.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferrocl_device::{DeviceKind, LARGEST_ZEROED};
use ferrocl_runtime::memory::format::Format;
use ferrocl_runtime::memory::shared::{self, Unified};
use ferrocl_runtime::memory::transfer::{self, Side};
use ferrocl_runtime::*;
use opencl_sys::*;

use crate::addressed::StandIn;
use crate::opaque::{MACHINE_CODE, Opaque, Server};
use crate::rig::{self, stepped};

const ONE_ITEM: WorkSize = WorkSize { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };

/// A context, with a queue on each device. The opaque device comes first.
struct Session {
    server: Arc<Server>,
    context: Arc<Context>,
    queues: Vec<Arc<Queue>>,
    /// What the context's callback has heard.
    heard: Arc<Mutex<Vec<String>>>,
}

impl Session {
    fn new(others: &[DeviceKind]) -> Self {
        let opaque = Opaque::new();
        let mut stand_ins: rig::StandIns = vec![Arc::new(opaque.clone())];
        stand_ins.extend(others.iter().map(|&kind| Arc::new(StandIn::new(kind)) as _));
        Self::on(rig::devices(stand_ins), opaque.server)
    }

    fn on(devices: Vec<Arc<Device>>, server: Arc<Server>) -> Self {
        let heard = Arc::<Mutex<Vec<String>>>::default();
        let texts = heard.clone();
        let listener = Box::new(move |text: &str| texts.lock().unwrap().push(text.into()));
        let context = Context::new(devices.clone(), Vec::new(), Some(listener), None).unwrap();
        let queue = |device| Queue::new(context.clone(), device, QueueSettings::default()).unwrap();
        Self { server, queues: devices.into_iter().map(queue).collect(), context, heard }
    }

    fn buffer(&self, size: u64) -> Arc<Memory> {
        // SAFETY: there is no host pointer.
        unsafe { Memory::buffer(self.context.clone(), 0, size, 0, Vec::new(), false) }.unwrap()
    }

    /// Built for the opaque device alone.
    fn program(&self, source: &str) -> Arc<Program> {
        let program = Program::from_source(self.context.clone(), source.into());
        program.build(&self.context.devices[..1], b"", None).unwrap();
        program
    }

    fn launch(&self, program: &Arc<Program>, name: &str, buffer: &Arc<Memory>) -> Arc<Event> {
        let kernel = Kernel::new(program.clone(), name.as_bytes()).unwrap();
        kernel.set_argument(0, ArgumentValue::Memory(Some(buffer.clone()))).unwrap();
        let work = kernel.launch(&self.queues[0], &ONE_ITEM).unwrap();
        self.queues[0].enqueue(work, Vec::new(), true).unwrap().unwrap()
    }

    fn fill(&self, queue: usize, buffer: &Arc<Memory>, value: u8) {
        let queue = &self.queues[queue];
        let work = transfer::fill(queue, 0, Side::buffer(queue, buffer.clone(), 0, buffer.size).unwrap(), &[value]);
        queue.enqueue(work.unwrap().blocking(true), Vec::new(), false).unwrap();
    }

    fn last_byte(&self, queue: usize, buffer: &Arc<Memory>) -> Result<u8> {
        let (queue, mut byte) = (&self.queues[queue], 0xEE_u8);
        // SAFETY: the read blocks.
        let to = unsafe { Side::pointer(queue, &raw mut byte as u64, 1) }?;
        let work = transfer::copy(queue, 0, Side::buffer(queue, buffer.clone(), buffer.size - 1, 1)?, to)?;
        queue.enqueue(work.blocking(true), Vec::new(), false)?;
        Ok(byte)
    }
}

fn code<T>(result: Result<T>) -> cl_int {
    result.map_or_else(|error| error.code, |_| CL_SUCCESS)
}

fn wait_until(holds: impl Fn() -> bool) {
    for _ in 0..60_000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("the wait never ended");
}

#[test]
fn it_advertises_only_what_it_has() {
    let device = rig::devices(vec![Arc::new(Opaque::new())]).remove(0);
    let extensions = extensions::of(&device);
    assert!(extensions.contains("cl_khr_command_buffer") && extensions.contains("cl_khr_byte_addressable_store"));
    for lacking in ["fp64", "fp16", "unified_shared_memory", "device_address", "il_program", "image", "subgroup"] {
        assert!(!extensions.iter().any(|name| name.contains(lacking)), "{lacking}");
    }
    assert_eq!(device.description().features.dialect().features.last().unwrap(), "__opencl_c_int64");
}

#[test]
fn one_back_end_has_devices_of_several_kinds() {
    let platform = rig::platform(vec![Arc::new(Opaque::new()), Arc::new(StandIn::new(DeviceKind::Gpu))]);
    let types = |wanted| Vec::from_iter(platform.devices(wanted).unwrap().iter().map(|device| device.device_type()));
    assert_eq!(types(CL_DEVICE_TYPE_GPU), [CL_DEVICE_TYPE_GPU]);
    assert_eq!(types(CL_DEVICE_TYPE_DEFAULT), [CL_DEVICE_TYPE_ACCELERATOR]);
    assert_eq!(types(CL_DEVICE_TYPE_ALL), [CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_GPU]);
    assert_eq!(code(platform.devices(CL_DEVICE_TYPE_CPU)), CL_DEVICE_NOT_FOUND);
}

#[test]
fn what_it_lacks_is_refused_before_it_is_asked() {
    let session = Session::new(&[]);
    let (context, queue) = (&session.context, &session.queues[0]);
    let kernel = Kernel::new(session.program("step"), b"step").unwrap();
    let unified = Unified { memory_type: CL_MEM_TYPE_HOST_INTEL, device: None, flags: 0 };
    let refusals = [
        code(context.allocate_svm(0, 64, 0)),
        code(context.allocate_unified(unified, 64, 0)),
        // SAFETY: there is no host pointer.
        code(unsafe { Memory::buffer(context.clone(), 0, 64, 0, Vec::new(), true) }),
        code(shared::map(queue, CL_MAP_READ, 128, 1)),
        code(kernel.set_argument(0, ArgumentValue::SvmPointer(128))),
        code(kernel.set_argument(0, ArgumentValue::UsmPointer(128))),
        code(kernel.set_argument(0, ArgumentValue::DeviceAddress(128))),
        code(Memory::pipe(context.clone(), 0, 4, 4)),
        code(Program::from_spirv(context.clone(), &[0; 20])),
        code(Work::native_kernel(queue, &[], Vec::new(), |_| {})),
    ];
    assert_eq!(refusals, [CL_INVALID_OPERATION; 10]);
    assert_eq!(Format::supported(context, 0, CL_MEM_OBJECT_IMAGE2D).unwrap(), []);
    kernel.set_argument(0, ArgumentValue::Memory(None)).unwrap();
    let ragged = WorkSize { global: [3, 1, 1], local: Some([2, 1, 1]), ..ONE_ITEM };
    assert_eq!(code(kernel.launch(queue, &ragged)), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(session.server.allocations.load(SeqCst), 0);
}

#[test]
fn another_device_keeps_its_shared_memory() {
    let session = Session::new(&[DeviceKind::Gpu]);
    let address = session.context.allocate_svm(0, 64, 0).unwrap();
    let program = session.program("step");
    let kernel = Kernel::new(program.clone(), b"step").unwrap();
    kernel.set_argument(0, ArgumentValue::SvmPointer(address)).unwrap();
    assert_eq!(code(kernel.launch(&session.queues[0], &ONE_ITEM)), CL_INVALID_OPERATION);

    // A buffer in that memory is copied to the device like any other.
    let context = session.context.clone();
    // SAFETY: the context keeps the allocation.
    let buffer = unsafe { Memory::buffer(context, CL_MEM_USE_HOST_PTR, 64, address, Vec::new(), false) }.unwrap();
    session.fill(1, &buffer, 5);
    session.launch(&program, "step", &buffer);
    assert_eq!(session.last_byte(0, &buffer), Ok(stepped(5)));
}

#[test]
fn its_own_compiler_builds_and_links() {
    let session = Session::new(&[]);
    let (context, device) = (&session.context, &session.context.devices[0]);
    let source = |text: &str| Program::from_source(context.clone(), text.into());
    let refused = source("double");
    assert_eq!(code(refused.build(&[], b"", None)), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(refused.build_on(device).unwrap().log, "no doubles here");

    let objects = [source("peek"), source("step")];
    for object in &objects {
        object.compile(&[], b"", &[], None).unwrap();
    }
    let linked = Program::unlinked(context.clone(), Vec::new()).unwrap();
    linked.link(b"", &objects, None).unwrap();
    assert_eq!(linked.build_on(device).unwrap().log, "linked far away");

    let binary = Program::read_binary(context, &linked.devices[0], &linked.binaries().unwrap()[0]).unwrap();
    assert_eq!(binary.ir, MACHINE_CODE);
    let loaded = Program::from_binaries(context.clone(), vec![device.clone()], &[Ok(binary)]).unwrap();
    loaded.build(&[], b"", None).unwrap();
    let buffer = session.buffer(4);
    session.launch(&loaded, "step", &buffer);
    assert_eq!(session.last_byte(0, &buffer), Ok(stepped(0)));
}

#[test]
fn variables_are_zeroed_constructed_once_and_destroyed_last() {
    let session = Session::new(&[]);
    drop(session.program("global peek"));
    let (program, buffer) = (session.program("global peek"), session.buffer(4));
    assert_eq!(*session.server.launches.lock().unwrap(), []);
    for _ in 0..2 {
        session.launch(&program, "peek", &buffer);
    }
    drop(program);
    session.queues[0].finish().unwrap();
    let expected = [("construct", 0), ("peek", 1), ("peek", 4), ("destroy", 13)];
    assert_eq!(*session.server.launches.lock().unwrap(), expected.map(|(name, value)| (name.into(), Some(value))));
}

#[test]
fn freed_blocks_are_reused_and_show_nothing_of_another_context() {
    const LARGE: u64 = 2 * LARGEST_ZEROED;
    let session = Session::new(&[]);
    for (size, left) in [(4, 0), (LARGEST_ZEROED, 0), (LARGE, 9)] {
        session.fill(0, &session.buffer(size), 9);
        assert_eq!(session.last_byte(0, &session.buffer(size)), Ok(left));
    }
    let other = Session::on(session.context.devices.clone(), session.server.clone());
    assert_eq!(other.last_byte(0, &other.buffer(LARGE)), Ok(0));
    assert_eq!(session.server.allocations.load(SeqCst), 3);
}

#[test]
fn it_tells_of_completion_while_no_thread_waits() {
    let session = Session::new(&[]);
    let (program, buffer) = (session.program("step"), session.buffer(4));
    let pause = session.server.pause.write().unwrap();
    let event = session.launch(&program, "step", &buffer);
    session.queues[0].flush().unwrap();
    wait_until(|| session.server.early_polls.load(SeqCst) > 0);
    assert!(event.poll() > CL_COMPLETE);
    drop(pause);
    wait_until(|| event.poll() == CL_COMPLETE);
    assert_eq!(session.server.early_waits.load(SeqCst), 0);
}

#[test]
fn a_lost_device_fails_its_commands_and_the_others_go_on() {
    let session = Session::new(&[DeviceKind::Cpu]);
    let (program, only_read, written) = (session.program("peek step"), session.buffer(4), session.buffer(4));
    session.fill(1, &only_read, 7);
    session.fill(1, &written, 7);
    Event::wait_for_all(&[session.launch(&program, "peek", &only_read), session.launch(&program, "step", &written)])
        .unwrap();

    let pause = session.server.pause.write().unwrap();
    let in_flight = session.launch(&program, "step", &written);
    session.server.is_lost.store(true, SeqCst);
    drop(pause);
    assert_eq!(code(Event::wait_for_all(&[in_flight])), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!(*session.heard.lock().unwrap(), ["the device is lost: the link is cut"]);

    // The host's copy of `written` is stale, and must not pass for a result.
    assert_eq!(code(session.last_byte(1, &written)), CL_OUT_OF_RESOURCES);
    assert_eq!(session.last_byte(1, &only_read), Ok(7));
    let devices = session.context.devices.clone();
    assert!(!devices[0].is_available() && devices[1].is_available());
    assert_eq!(code(Context::new(devices, Vec::new(), None, None)), CL_DEVICE_NOT_AVAILABLE);
}
