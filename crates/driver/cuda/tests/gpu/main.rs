//! What only a machine with a GPU can test. A fault ends the GPU's context for the process, so these run in order.

use std::time::{Duration, Instant};

use ferrocl::{Buffer, Context, DeviceFilter, DeviceKind, Null, Program, Queue};

const SOURCE: &str = "kernel void step(global uint *data, uint times) {
    for (uint time = 0; time < times; time++)
        data[get_global_id(0)] = data[get_global_id(0)] * 3 + 1;
}";

fn step(queue: &Queue, data: &dyn ferrocl::Argument, times: u32) -> ferrocl::Result<ferrocl::Event> {
    let kernel = Program::build(queue.context(), SOURCE)?.kernel("step")?;
    // SAFETY: the buffers have 64 elements, and the null pointer faults on the GPU, away from this process's memory.
    unsafe { kernel.launch(queue, 64, &[data, &times]) }
}

fn processor_time() -> Duration {
    // SAFETY: `clock` has no preconditions.
    Duration::from_micros(unsafe { clock() } as u64)
}

unsafe extern "C" {
    fn clock() -> libc::clock_t;
}

fn a_buffer_moves_between_the_devices(gpu: &Queue, cpu: &Queue) {
    let data = Buffer::<u32>::zeroed(cpu, 64).unwrap();
    let mut last = cpu.marker().unwrap();
    for queue in [gpu, cpu, gpu, gpu, cpu] {
        last = step(&queue.after([&last]).unwrap(), &data, 1).unwrap();
    }
    assert_eq!(data.to_vec(&gpu.after([&last]).unwrap()).unwrap(), [121; 64]);
}

fn a_long_wait_sleeps(gpu: &Queue) {
    let data = Buffer::<u32>::zeroed(gpu, 64).unwrap();
    let event = step(gpu, &data, u32::MAX).unwrap();
    gpu.flush().unwrap();
    let (start, used) = (Instant::now(), processor_time());
    event.wait().unwrap();
    assert!(processor_time() - used < start.elapsed() / 2);
}

fn a_fault_fails_its_event_and_those_after_it(gpu: &Queue) {
    let faulty = step(gpu, &Null, 1).unwrap();
    let dependent = gpu.after([&faulty]).and_then(|queue| queue.marker());
    assert!(faulty.wait().is_err());
    assert!(dependent.and_then(|event| event.wait()).is_err());
}

#[test]
fn the_gpu_works_beside_the_cpu_and_survives_a_fault() {
    let best = |kind| DeviceFilter::new().driver(ferrocl_testkit::driver()).kind(kind).best().unwrap();
    let devices = [DeviceKind::Gpu, DeviceKind::Cpu].map(best);
    let context = Context::new(&devices).unwrap();
    let [gpu, cpu] = devices.map(|device| Queue::new(&context, &device).unwrap());
    a_buffer_moves_between_the_devices(&gpu, &cpu);
    a_long_wait_sleeps(&gpu);
    a_fault_fails_its_event_and_those_after_it(&gpu);
}
