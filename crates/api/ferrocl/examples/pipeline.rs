//! Shares batches between queues, and shows where the time went.

use ferrocl::{Buffer, Context, Device, Profiler, ProgramBuilder, Queue, QueuePool};

const BATCH: u64 = 10_000;
const SOURCE: &str = "kernel void collatz(global ulong *numbers) {
    ulong steps = 0;
    for (ulong n = numbers[get_global_id(0)]; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    numbers[get_global_id(0)] = steps;
}";

fn main() -> ferrocl::Result<()> {
    let devices = Device::best()?.platform()?.devices()?;
    let context = Context::new(&devices)?;
    let pending = ProgramBuilder::source(SOURCE).build_in_background(&context)?;

    let profiler = Profiler::new();
    let builder = Queue::builder().profiler(&profiler);
    let queues = devices.iter().chain(&devices).map(|device| builder.build(&context, device));
    let pool = QueuePool::from_queues(queues.collect::<Result<_, _>>()?)?;

    let collatz = pending.wait()?.kernel("collatz")?;
    let steps = pool.map(0..10, |queue, batch| {
        let numbers = Buffer::from_slice(queue, &Vec::from_iter(batch * BATCH..(batch + 1) * BATCH))?;
        // SAFETY: each work-item touches only its own element.
        unsafe { collatz.launch(queue, numbers.len(), &[&numbers]) }?;
        numbers.to_vec(queue)
    })?;

    println!("{}", profiler.take_report()?);
    assert_eq!(steps.concat().into_iter().enumerate().max_by_key(|&(_, steps)| steps), Some((77_031, 350)));
    Ok(())
}
