//! Device-side enqueue. A kernel from the host and all its descendants are a family, which runs in waves: the blocks
//! that one wave makes ready start when it has ended. Device queues are out of order, so they hold nothing themselves.

mod block;
mod graph;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock};

use block::{Block, list};
use ferrocl_abi::launch::Enqueue;
use ferrocl_device::{Error, Launch, Result};
use ferrocl_os::clock;
use ferrocl_os::process::lock;
use graph::Graph;
pub use graph::ROOT;

use crate::kernel::shape::product;
use crate::pool::Job;
use crate::program::{Loaded, Sizes};

const LARGEST_WAVE: usize = 4096;
/// A block with this many work-items for each unit gets all of them. Smaller ones run side by side.
const ITEMS_PER_UNIT: u64 = 1024;
const ENQUEUE_FAILURE: i32 = -101;

/// The `CLK_*` errors, which only a program built with `-g` is told apart.
#[derive(Clone, Copy)]
pub enum Refusal {
    OutOfResources = -5,
    InvalidArgumentSize = -51,
    InvalidWaitList = -57,
    InvalidQueue = -102,
    InvalidRange = -160,
    QueueFull = -161,
}

pub struct Family<'a> {
    pub program: &'a Loaded,
    pub default_queue: u64,
    /// The address of the program's variables.
    pub variables: u64,
    pub printed: AtomicBool,
    graph: OnceLock<Mutex<Graph>>,
}

impl<'a> Family<'a> {
    pub fn new(program: &'a Loaded, launch: &Launch<'_>) -> Self {
        let (default_queue, variables) = (launch.default_queue, launch.variables_address());
        Self { program, default_queue, variables, printed: AtomicBool::new(false), graph: OnceLock::new() }
    }

    pub fn graph(&self) -> MutexGuard<'_, Graph> {
        lock(self.graph.get_or_init(Mutex::default))
    }

    /// Returns what `enqueue_kernel` or `enqueue_marker` does.
    ///
    /// # Safety
    /// The request's pointers must be valid or null.
    pub unsafe fn enqueue(&self, parent: u64, request: &Enqueue) -> i32 {
        // SAFETY: the caller vouches for the request.
        match unsafe { self.try_enqueue(parent, request) } {
            Ok(()) => 0,
            Err(refusal) if self.program.program.has_option("-g") => refusal as i32,
            Err(_) => ENQUEUE_FAILURE,
        }
    }

    /// # Safety
    /// As for [`Self::enqueue`].
    unsafe fn try_enqueue(&self, parent: u64, request: &Enqueue) -> std::result::Result<(), Refusal> {
        if request.queue == 0 {
            return Err(Refusal::InvalidQueue);
        }
        let is_marker = request.kernel == 0;
        if request.awaited.is_null() != (request.awaited_count == 0) || is_marker && request.awaited.is_null() {
            return Err(Refusal::InvalidWaitList);
        }
        // SAFETY: the caller vouches for the request.
        let (block, awaited) =
            unsafe { (Block::new(self.program, request)?, list(request.awaited, request.awaited_count)) };
        let mut graph = self.graph();
        if !awaited.iter().all(|&event| graph.is_held(event)) {
            return Err(Refusal::InvalidWaitList);
        }
        let event = graph.add(parent, awaited, block, !request.event.is_null()).ok_or(Refusal::QueueFull)?;
        if !request.event.is_null() {
            // SAFETY: as above. The wait list, which this may be part of, is no longer in use.
            unsafe { request.event.write_unaligned(event) };
        }
        Ok(())
    }

    /// Runs all descendants of the first kernel, which has ended.
    ///
    /// # Safety
    /// All memory that the blocks reach must be valid.
    pub unsafe fn run(&self, units: Range<u32>) -> Result<()> {
        if self.graph.get().is_none() {
            return Ok(());
        }
        self.graph().end(ROOT, 0, 0);
        let failure = OnceLock::new();
        let run = |(event, block): &(u64, Block), units| {
            let (sizes, start) = (Sizes(self.program.limits(block.kernel)), clock::now());
            let launch =
                Launch { local_bytes: block.local_bytes, ..Launch::internal(&sizes, block.range, &block.arguments) };
            // SAFETY: the caller vouches for the memory.
            let outcome = unsafe { self.program.run_one(block.kernel, &launch, units, self, *event) };
            let status = outcome.map_err(|error| failure.set(error)).map_or(Refusal::OutOfResources as i32, |()| 0);
            self.graph().end(*event, start, status);
        };
        let next_wave = || Some(self.graph().take_ready(LARGEST_WAVE)).filter(|wave| !wave.is_empty());
        while let Some(wave) = next_wave() {
            let is_large =
                |(_, block): &(u64, Block)| product(block.range.global) >= ITEMS_PER_UNIT * units.len() as u64;
            let (large, small): (Vec<_>, Vec<_>) = wave.into_iter().partition(is_large);
            large.iter().for_each(|block| run(block, units.clone()));
            // Workers that the wave leaves idle help with single blocks.
            Job { pieces: small.len() as u64, units: units.clone(), cost: None }.run(&|chunks| {
                chunks.flat_map(|chunk| chunk.pieces).for_each(|index| run(&small[index as usize], units.clone()));
            });
        }
        match (failure.into_inner(), self.graph().outcome()) {
            (Some(error), _) => Err(error),
            (None, Some(0)) => Ok(()),
            (None, Some(status)) => Err(Error::Fault(format!("an enqueued kernel ended with the status {status}"))),
            (None, None) => Err(Error::Fault("an enqueued kernel waits for a user event that nothing sets".into())),
        }
    }
}
