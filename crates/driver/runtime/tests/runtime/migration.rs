//! A buffer's bytes follow its commands from device to device.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_device::DeviceKind;
use ferrocl_runtime::memory::Rectangle;
use ferrocl_runtime::memory::transfer::{self, Side};
use ferrocl_runtime::*;
use opencl_sys::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::addressed::StandIn;
use crate::opaque::Opaque;
use crate::rig::{self, stepped};

const SIZE: u64 = 512;
const PART: u64 = 128;
const KINDS: [DeviceKind; 3] = [DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Accelerator];

/// A context with one buffer, and on each device an in-order and an out-of-order queue.
struct Rig {
    queues: Vec<Arc<Queue>>,
    kernel: Arc<Kernel>,
    buffer: Arc<Memory>,
    /// Each command waits for the one before.
    last: Option<Arc<Event>>,
    _host: Vec<u8>,
}

fn stand_in(kind: DeviceKind) -> Arc<dyn ferrocl_device::Device> {
    if kind == DeviceKind::Accelerator { Arc::new(Opaque::new()) } else { Arc::new(StandIn::new(kind)) }
}

impl Rig {
    fn new(stand_ins: rig::StandIns, flags: cl_mem_flags, mut host: Vec<u8>) -> Self {
        let devices = rig::devices(stand_ins);
        let context = Context::new(devices.clone(), Vec::new(), None, None).unwrap();
        let mut queues = Vec::new();
        for properties in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
            let settings = QueueSettings { properties, ..Default::default() };
            queues.extend(
                devices.iter().map(|device| Queue::new(context.clone(), device.clone(), settings.clone()).unwrap()),
            );
        }
        let binaries = vec![Ok(Arc::new(rig::program(&["step"]))); devices.len()];
        let program = Program::from_binaries(context.clone(), devices, &binaries).unwrap();
        program.build(&[], b"", None).unwrap();
        // SAFETY: the rig keeps `host`.
        let buffer =
            unsafe { Memory::buffer(context, flags, SIZE, host.as_mut_ptr() as u64, Vec::new(), false) }.unwrap();
        Self { queues, kernel: Kernel::new(program, b"step").unwrap(), buffer, last: None, _host: host }
    }

    fn enqueue(&mut self, queue: &Arc<Queue>, work: Result<Work>, is_blocking: bool) {
        let waits = self.last.take().into_iter().collect();
        self.last = queue.enqueue(work.unwrap().blocking(is_blocking), waits, true).unwrap();
    }

    fn side(&self, queue: &Queue, bytes: &Range<u64>) -> Side {
        Side::buffer(queue, self.buffer.clone(), bytes.start, bytes.end - bytes.start).unwrap()
    }

    /// Does the step on the device and on `model`, and checks whatever it reads.
    fn take(&mut self, queue: usize, step: Step, model: &mut [u8]) {
        let queue = &self.queues[queue % self.queues.len()].clone();
        let within = |bytes: &Range<u64>| bytes.start as usize..bytes.end as usize;
        match step {
            Step::Launch(parts) => {
                let bytes = parts.start * PART..parts.end * PART;
                let part = self.buffer.clone().sub_buffer(0, bytes.start, bytes.end - bytes.start).unwrap();
                self.kernel.set_argument(0, ArgumentValue::Memory(Some(part.clone()))).unwrap();
                let size = WorkSize { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
                self.enqueue(queue, self.kernel.launch(queue, &size), false);
                model[within(&bytes)].iter_mut().for_each(|byte| *byte = stepped(*byte));
            }
            Step::Fill(bytes, value) => {
                self.enqueue(queue, transfer::fill(queue, 0, self.side(queue, &bytes), &[value]), false);
                model[within(&bytes)].fill(value);
            }
            Step::CopyColumns(from, to) => {
                let column = |x: u64| {
                    let at = Rectangle { origin: [8 * x, 0, 0], row_pitch: 64, slice_pitch: 0 };
                    Side::buffer_rectangle(queue, self.buffer.clone(), at, [8, SIZE / 64, 1]).unwrap()
                };
                self.enqueue(
                    queue,
                    transfer::copy(queue, CL_COMMAND_COPY_BUFFER_RECT, column(from), column(to)),
                    false,
                );
                model
                    .chunks_mut(64)
                    .for_each(|row| row.copy_within(within(&(8 * from..8 * from + 8)), 8 * to as usize));
            }
            Step::Read(bytes) => {
                let mut got = vec![0; within(&bytes).len()];
                // SAFETY: the read blocks.
                let host = unsafe { Side::pointer(queue, got.as_mut_ptr() as u64, got.len() as u64) }.unwrap();
                self.enqueue(queue, transfer::copy(queue, 0, self.side(queue, &bytes), host), true);
                assert_eq!(got, model[within(&bytes)]);
            }
            Step::Map(bytes, flags) => {
                let map = self.side(queue, &bytes).map(flags).unwrap();
                self.enqueue(queue, Ok(map.work), true);
                let expected = &mut model[within(&bytes)];
                // SAFETY: the bytes are mapped.
                let mapped = unsafe { std::slice::from_raw_parts_mut(map.address as *mut u8, expected.len()) };
                assert!(flags == CL_MAP_WRITE_INVALIDATE_REGION || mapped == expected);
                if flags != CL_MAP_READ {
                    expected.reverse();
                    mapped.copy_from_slice(expected);
                }
                self.enqueue(queue, self.buffer.unmap(queue, map.address), false);
            }
            Step::Migrate(flags) => {
                self.enqueue(queue, transfer::migrate(queue, vec![self.buffer.clone()], flags), false)
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Launch(Range<u64>),
    Fill(Range<u64>, u8),
    CopyColumns(u64, u64),
    Read(Range<u64>),
    Map(Range<u64>, cl_map_flags),
    Migrate(cl_mem_migration_flags),
}

fn range_below(end: u64) -> impl Strategy<Value = Range<u64>> {
    (0..end, 0..end).prop_map(|(one, other)| one.min(other)..one.max(other) + 1)
}

fn step() -> impl Strategy<Value = Step> {
    let map_flags = prop::sample::select(&[CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION][..]);
    prop_oneof![
        3 => range_below(SIZE / PART).prop_map(Step::Launch),
        2 => (range_below(SIZE), any::<u8>()).prop_map(|(bytes, value)| Step::Fill(bytes, value)),
        2 => (0..8_u64, 1..8_u64).prop_map(|(from, distance)| Step::CopyColumns(from, (from + distance) % 8)),
        1 => range_below(SIZE).prop_map(Step::Read),
        1 => (range_below(SIZE), map_flags).prop_map(|(bytes, flags)| Step::Map(bytes, flags)),
        1 => (0..=CL_MIGRATE_MEM_OBJECT_HOST).prop_map(Step::Migrate),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_commands_on_any_devices_act_as_on_one_array(
        kinds in prop::collection::vec(prop::sample::select(&KINDS[..]), 1..=3),
        flags in prop::sample::select(&[CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR][..]),
        steps in prop::collection::vec((0..6_usize, step()), 1..40),
    ) {
        let mut model: Vec<_> = (0..SIZE).map(|index| (index % 251) as u8).collect();
        let mut rig = Rig::new(kinds.into_iter().map(stand_in).collect(), flags, model.clone());
        for (queue, step) in steps.into_iter().chain([(0, Step::Read(0..SIZE))]) {
            rig.take(queue, step, &mut model);
        }
    }
}

#[test]
fn only_stale_bytes_that_are_needed_move() {
    const CPU: usize = 0;
    const GPU: usize = 1;
    let mut model = vec![1; SIZE as usize];
    let gpu = StandIn::new(DeviceKind::Gpu);
    let mut rig = Rig::new(vec![stand_in(DeviceKind::Cpu), Arc::new(gpu.clone())], CL_MEM_COPY_HOST_PTR, model.clone());
    let steps = [
        (GPU, Step::Launch(0..1), PART),
        (GPU, Step::Launch(0..2), PART),
        (CPU, Step::Launch(2..4), 0),
        (GPU, Step::Fill(0..3 * PART, 7), 0),
        (CPU, Step::Read(0..10), 10),
        (CPU, Step::Read(0..SIZE), 3 * PART - 10),
        (GPU, Step::Launch(0..3), 0),
    ];
    for (queue, step, traffic) in steps {
        rig.take(queue, step.clone(), &mut model);
        rig.queues[queue].finish().unwrap();
        assert_eq!(gpu.traffic.swap(0, Relaxed), traffic, "{step:?}");
    }
}
