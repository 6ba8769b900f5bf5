//! Compares the driver's results with the host's, over many seeds and variants.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{io, mem, thread};

use crate::random::Random;
use crate::tree::{Kernel, Storage, Value};
use crate::variant::Variant;
use crate::worker::Worker;
use crate::{evaluate, generate, shrink};

/// Enough seeds to be worth starting a worker for each variant, and few enough to report progress.
const BATCH: usize = 250;

pub struct Campaign {
    /// The `kernelgen` executable.
    pub executable: PathBuf,
    pub seeds: Range<u64>,
    pub variants: Vec<Variant>,
    /// How many of the variants run each kernel.
    pub runs_per_kernel: usize,
    pub jobs: usize,
    pub shrinks: bool,
}

pub struct Failure {
    pub seed: u64,
    pub variant: Variant,
    pub fault: Fault,
    pub kernel: Kernel,
}

#[derive(Debug)]
pub enum Fault {
    /// The first element that differs from the host's.
    Wrong(String),
    /// A build error, a crash or a hang.
    NoResult(String),
}

impl Fault {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::NoResult(one), Self::NoResult(other)) => {
                one.split(['%', '\n']).next() == other.split(['%', '\n']).next()
            }
            _ => mem::discriminant(self) == mem::discriminant(other),
        }
    }
}

impl Campaign {
    /// Calls `finished` with the number of kernels after each batch. It stops when `failed` returns false.
    pub fn run(&self, failed: impl Fn(Failure) -> bool + Sync, finished: impl Fn(usize)) -> io::Result<()> {
        let seeds: Vec<_> = self.seeds.clone().collect();
        for (batch, seeds) in seeds.chunks(BATCH).enumerate() {
            let cache = tempfile::tempdir()?;
            let variants = Mutex::new(self.variants.iter().enumerate());
            let next = || variants.lock().expect("no panic under the lock").next();
            let work = || {
                std::iter::from_fn(next).all(|(index, variant)| {
                    let mut worker = Worker::new(&self.executable, variant, cache.path());
                    let chosen = seeds.iter().filter(|&&seed| self.variants_for(seed).contains(&index));
                    chosen.filter_map(|&seed| self.try_seed(seed, variant, &mut worker)).all(&failed)
                })
            };
            let outcomes: Vec<_> = thread::scope(|scope| {
                let threads: Vec<_> = (0..self.jobs).map(|_| scope.spawn(work)).collect();
                threads.into_iter().map(|thread| thread.join().expect("the generator does not panic")).collect()
            });
            if outcomes.contains(&false) {
                break;
            }
            finished(batch * BATCH + seeds.len());
        }
        Ok(())
    }

    fn variants_for(&self, seed: u64) -> Vec<usize> {
        let (mut random, mut left) = (Random::new(!seed), (0..self.variants.len()).collect::<Vec<_>>());
        (0..self.runs_per_kernel.min(left.len())).map(|_| left.swap_remove(random.below(left.len()))).collect()
    }

    fn try_seed(&self, seed: u64, variant: &Variant, worker: &mut Worker) -> Option<Failure> {
        let mut kernel = generate(seed, variant.sub_group_size());
        let mut fault = fault_in(&kernel, variant, worker)?;
        if self.shrinks {
            kernel = shrink(kernel, |smaller| {
                let alike = fault_in(smaller, variant, worker).filter(|found| found.is_like(&fault));
                alike.map(|found| fault = found).is_some()
            });
        }
        Some(Failure { seed, variant: variant.clone(), fault, kernel })
    }
}

fn fault_in(kernel: &Kernel, variant: &Variant, worker: &mut Worker) -> Option<Fault> {
    let expected = evaluate(kernel, variant.sub_group_size()).ok()?;
    match worker.run(kernel) {
        Ok(buffers) => difference(kernel, &expected, &buffers).map(Fault::Wrong),
        Err(problem) => Some(Fault::NoResult(problem)),
    }
}

/// Describes the first component of `buffers` that is not as expected.
pub fn difference(kernel: &Kernel, expected: &[(usize, Vec<Value>)], buffers: &[Vec<u8>]) -> Option<String> {
    let storages = kernel.objects.iter().map(|object| object.storage);
    let passed = storages.filter(|storage| matches!(storage, Storage::Global | Storage::Constant)).zip(buffers);
    let written = passed.filter(|(storage, _)| *storage == Storage::Global).map(|(_, bytes)| bytes);
    for ((id, values), bytes) in expected.iter().zip(written) {
        let ty = kernel.objects[*id].plain_type();
        for (index, (value, element)) in values.iter().zip(bytes.chunks(ty.bytes())).enumerate() {
            for (lane, component) in element.chunks(ty.component_bytes()).take(ty.lanes).enumerate() {
                let found = component.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                if !ty.same(found, value[lane]) {
                    let part = if ty.is_vector() { format!(".s{lane:x}") } else { String::new() };
                    return Some(format!("v{id}[{index}]{part} is {found:#x} and should be {:#x}", value[lane]));
                }
            }
        }
    }
    None
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Fault::Wrong(text) | Fault::NoResult(text)) = &self.fault;
        let text = text.trim_end().replace('\n', "\n// ");
        write!(f, "// seed {} with {}\n// {text}\n{}", self.seed, self.variant, self.kernel)
    }
}
