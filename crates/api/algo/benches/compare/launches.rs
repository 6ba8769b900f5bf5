//! The cost of the safe launch.

use std::ptr;

use ferrocl::{Buffer, Program, Result};

use crate::{Bench, Contestant};

pub fn run(bench: &Bench) -> Result<()> {
    let queue = &bench.queue;
    let program = Program::build(queue.context(), "kernel void add(global int *x, int by) { *x += by; }")?;
    let (kernel, raw, x) = (program.kernel("add")?, program.kernel("add")?, Buffer::from_slice(queue, &[0])?);
    let functions = queue.driver().functions();
    let calls = functions.clSetKernelArg.zip(functions.clEnqueueNDRangeKernel).zip(functions.clReleaseEvent);
    let ((set, enqueue), release) = calls.expect("OpenCL 1.0");
    // SAFETY: one work-item changes the one element.
    let safe = || (0..1000).try_for_each(|_| unsafe { kernel.launch(queue, 1, &[&x, &1]) }.map(drop));
    let by_hand = |wants_event: bool| {
        let (memory, by, mut event) = (x.as_raw(), -1, ptr::null_mut());
        let place = if wants_event { &raw mut event } else { ptr::null_mut() };
        // SAFETY: as above, with arguments of the parameters' sizes.
        (0..1000).try_for_each(|_| unsafe {
            set(raw.as_raw(), 0, size_of_val(&memory), (&raw const memory).cast());
            set(raw.as_raw(), 1, size_of::<i32>(), (&raw const by).cast());
            let code = enqueue(queue.as_raw(), raw.as_raw(), 1, ptr::null(), &1, ptr::null(), 0, ptr::null(), place);
            ferrocl::Code(if wants_event && code == 0 { release(*place) } else { code }).check("a raw call")
        })
    };
    let contestants: [Contestant; 3] = [("", &safe), ("raw", &|| by_hand(true)), ("raw, no event", &|| by_hand(false))];
    bench.row("1000 launches", &|| Ok(()), &contestants)
}
