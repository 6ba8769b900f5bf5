//! Times a launch against the raw calls, and algorithms against Boost.Compute, clFFT, CLBlast and rayon, on the best
//! device.
//!
//! The contestants of a row take turns, each keeps its best time, and their results are compared. An argument that ends
//! in `.so` names a library that is already built from `peers.cpp`. Any other names a group of rows to run.

mod arrays;
mod keyed;
mod launches;
mod numerics;
mod peers;

use std::env;
use std::error::Error;
use std::time::{Duration, Instant};

use ferrocl::{Buffer, DeviceKind, Element, Queue, Result};
use ferrocl_algo::{Algorithms, Expression, Philox};
use peers::Peers;

const LEN: usize = 1 << 24;
const BOOST: &str = "Boost.Compute";

type Turn<'a> = &'a dyn Fn() -> Result<()>;
type Contestant<'a> = (&'a str, Turn<'a>);

struct Bench {
    queue: Queue,
    algorithms: Algorithms,
    peers: Peers,
    is_cpu: bool,
}

impl Bench {
    fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeroed(&self.queue, len)
    }

    /// A formula of random `u32` values `x`.
    fn random<T: Element>(&self, len: usize, formula: impl Into<Expression>) -> Result<Buffer<T>> {
        let (bits, output) = (self.zeroed::<u32>(len)?, self.zeroed(len)?);
        self.algorithms.fill_uniform(&mut Philox::new(1), &bits)?;
        self.algorithms.map(&bits, &output, formula).map(|()| output)
    }

    #[track_caller]
    fn assert_same<T: Element>(&self, ours: &Buffer<T>, theirs: &Buffer<T>) -> Result<()> {
        let differences = self.algorithms.zip_reduce(ours, theirs, "x != y", 0u64, "a + b")?;
        assert_eq!(differences, 0);
        Ok(())
    }

    fn pair(&self, name: &str, ours: Turn, peer: Contestant) -> Result<()> {
        self.row(name, &|| Ok(()), &[("", ours), peer])
    }

    /// `prepare` runs before each turn, off the clock. The first round builds the kernels, and does not count.
    fn row(&self, name: &str, prepare: Turn, contestants: &[Contestant]) -> Result<()> {
        let (mut best, mut rounds, mut start) = (vec![Duration::MAX; contestants.len()], 0, Instant::now());
        let enough = Duration::from_millis(if self.is_cpu { 1000 } else { 150 });
        while rounds < 3 || (rounds < 200 && start.elapsed() < enough) {
            for ((_, run), best) in contestants.iter().zip(&mut best) {
                prepare().and_then(|()| self.queue.finish())?;
                let start = Instant::now();
                run().and_then(|()| self.queue.finish())?;
                *best = start.elapsed().min(*best);
            }
            if rounds == 0 {
                start = Instant::now();
            }
            rounds += 1;
        }
        print!("{name:<34} ferrocl {:>9.3} ms", best[0].as_secs_f64() * 1e3);
        for ((peer, _), time) in contestants.iter().zip(&best).skip(1) {
            print!("   {peer} {:.3} ms ({:.2}x)", time.as_secs_f64() * 1e3, time.div_duration_f64(best[0]));
        }
        println!();
        Ok(())
    }
}

type Group = (&'static str, fn(&Bench) -> Result<()>);

const GROUPS: [Group; 11] = [
    ("launches", launches::run),
    ("arrays", arrays::basics),
    ("reductions", arrays::reductions),
    ("indices", arrays::indices),
    ("search", keyed::search),
    ("runs", keyed::runs),
    ("segments", keyed::segments),
    ("fft", numerics::complex_transforms),
    ("real-fft", numerics::real_transforms),
    ("products", numerics::products),
    ("batches", numerics::batches),
];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let (mut libraries, chosen): (Vec<_>, Vec<_>) = arguments.partition(|argument| argument.ends_with(".so"));
    if let Some(unknown) = chosen.iter().find(|name| GROUPS.iter().all(|(known, _)| known != name)) {
        return Err(format!("`{unknown}` is none of {}", GROUPS.map(|(name, _)| name).join(", ")).into());
    }
    let queue = Queue::open()?;
    let peers = Peers::load(&queue, libraries.pop().map(Into::into))?;
    let (algorithms, is_cpu) = (Algorithms::new(&queue)?, queue.device().kind()? == DeviceKind::Cpu);
    println!("{} on {}", queue.device().platform()?.name()?, queue.device().name()?);
    let bench = Bench { queue, algorithms, peers, is_cpu };
    let mut groups = GROUPS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name));
    Ok(groups.try_for_each(|(_, run)| run(&bench))?)
}
