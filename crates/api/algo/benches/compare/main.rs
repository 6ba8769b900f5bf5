//! Times a launch against the raw calls, and algorithms against Boost.Compute, CLBlast and rayon, on the best device.
//!
//! The contestants of a row take turns, each keeps its best time, and their results are compared. An argument names a
//! library that is already built from `peers.cpp`.

mod peers;

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, ptr};

use ferrocl::{Buffer, DeviceKind, Program, Queue, Result};
use ferrocl_algo::{Algorithms, Matrix, Philox};
use peers::Peers;
use rayon::prelude::*;

const LEN: usize = 1 << 24;

type Contestant<'a> = (&'a str, &'a dyn Fn() -> Result<()>);

/// `prepare` runs before each turn, off the clock.
fn row(queue: &Queue, name: &str, prepare: &dyn Fn() -> Result<()>, contestants: &[Contestant]) -> Result<()> {
    let (mut best, mut rounds, start) = (vec![Duration::MAX; contestants.len()], 0, Instant::now());
    while rounds < 3 || (rounds < 200 && start.elapsed() < Duration::from_secs(3)) {
        for ((_, run), best) in contestants.iter().zip(&mut best) {
            prepare().and_then(|()| queue.finish())?;
            let start = Instant::now();
            run().and_then(|()| queue.finish())?;
            *best = start.elapsed().min(*best);
        }
        rounds += 1;
    }
    print!("{name:<22} ferrocl {:>9.3} ms", best[0].as_secs_f64() * 1e3);
    for ((peer, _), time) in contestants.iter().zip(&best).skip(1) {
        print!("   {peer} {:.3} ms ({:.2}x)", time.as_secs_f64() * 1e3, time.div_duration_f64(best[0]));
    }
    println!();
    Ok(())
}

fn launches(queue: &Queue) -> Result<()> {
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
    row(
        queue,
        "1000 launches",
        &|| Ok(()),
        &[("", &safe), ("raw", &|| by_hand(true)), ("raw, no event", &|| by_hand(false))],
    )
}

fn arrays(algorithms: &Algorithms, peers: &Peers, is_cpu: bool) -> Result<()> {
    let queue = algorithms.queue();
    let zeroed = || Buffer::<u32>::zeroed(queue, LEN);
    let (input, ours, theirs) = (zeroed()?, zeroed()?, zeroed()?);
    algorithms.fill_uniform(&mut Philox::new(1), &input)?;
    let (data, host, sums) = (input.to_vec(queue)?, RefCell::new(vec![0; LEN]), [const { Cell::new(0) }; 3]);
    // SAFETY: every buffer has that length.
    let boost = |name, buffers: &[&Buffer<u32>]| Ok(unsafe { peers.call(name, queue, buffers, LEN) }.cast_unsigned());
    let (nothing, with_rayon) = (|| Ok(()), 2 + usize::from(is_cpu));

    let map = || {
        host.borrow_mut().par_iter_mut().zip(&data).for_each(|(y, x)| *y = (x >> 3) * 5 + 1);
        Ok(())
    };
    row(
        queue,
        "map 2^24 u32",
        &nothing,
        &[("", &|| algorithms.map(&input, &ours, "(x >> 3) * 5 + 1")), ("rayon", &map)],
    )?;
    assert!(ours.to_vec(queue)? == *host.borrow());

    let sum = || {
        let totals = data.par_chunks(1 << 16).map(|chunk| chunk.iter().fold(0u32, |sum, &x| sum.wrapping_add(x)));
        sums[2].set(totals.reduce(|| 0, u32::wrapping_add));
        Ok(())
    };
    let contestants: [Contestant; 3] = [
        ("", &|| algorithms.sum(&input).map(|sum| sums[0].set(sum))),
        ("Boost.Compute", &|| boost("reduce", &[&input]).map(|sum| sums[1].set(sum))),
        ("rayon", &sum),
    ];
    row(queue, "reduce 2^24 u32", &nothing, &contestants[..with_rayon])?;
    assert!(sums[..with_rayon].iter().all(|sum| *sum == sums[0]));

    let scan = || boost("scan", &[&input, &theirs]).map(drop);
    row(
        queue,
        "scan 2^24 u32",
        &nothing,
        &[("", &|| algorithms.inclusive_sum(&input, &ours)), ("Boost.Compute", &scan)],
    )?;
    assert!(ours.to_vec(queue)? == theirs.to_vec(queue)?);

    let shuffle = || {
        host.borrow_mut().copy_from_slice(&data);
        [&ours, &theirs].iter().try_for_each(|keys| keys.copy_from(queue, &input).map(drop))
    };
    let sort = || {
        host.borrow_mut().par_sort_unstable();
        Ok(())
    };
    let contestants: [Contestant; 3] = [
        ("", &|| algorithms.sort(&ours)),
        ("Boost.Compute", &|| boost("sort", &[&theirs]).map(drop)),
        ("rayon", &sort),
    ];
    row(queue, "sort 2^24 u32", &shuffle, &contestants[..with_rayon])?;
    contestants.iter().try_for_each(|(_, sort)| sort())?;
    assert!(ours.to_vec(queue)? == *host.borrow() && theirs.to_vec(queue)? == *host.borrow());
    Ok(())
}

fn product(algorithms: &Algorithms, peers: &Peers, side: usize) -> Result<()> {
    let queue = algorithms.queue();
    let zeroed = || Matrix::new(&Buffer::<f32>::zeroed(queue, side * side)?, side, side);
    let (a, b, ours, theirs) = (zeroed()?, zeroed()?, zeroed()?, zeroed()?);
    algorithms.generate(a.buffer(), "i % 7")?;
    algorithms.generate(b.buffer(), "i % 11")?;
    let clblast = || {
        // SAFETY: the three are squares of that side.
        let code = unsafe { peers.call("product", queue, &[&a, &b, &theirs].map(Matrix::buffer), side) };
        ferrocl::Code(code).check("CLBlast")
    };
    let contestants: [Contestant; 2] = [("", &|| algorithms.matrix_product(&a, &b, &ours)), ("CLBlast", &clblast)];
    row(queue, &format!("product {side}^2 f32"), &|| Ok(()), &contestants)?;
    assert!(ours.buffer().to_vec(queue)? == theirs.buffer().to_vec(queue)?);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let peers = Peers::load(env::args().skip(1).find(|argument| argument != "--bench").map(Into::into))?;
    let queue = Queue::open()?;
    let (algorithms, is_cpu) = (Algorithms::new(&queue)?, queue.device().kind()? == DeviceKind::Cpu);
    println!("{} on {}", queue.device().platform()?.name()?, queue.device().name()?);
    launches(&queue)?;
    arrays(&algorithms, &peers, is_cpu)?;
    Ok(product(&algorithms, &peers, if is_cpu { 1024 } else { 4096 })?)
}
