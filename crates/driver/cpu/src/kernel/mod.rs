//! Runs a kernel over a range.
//!
//! The range is cut into *tiles*, which are its work-groups unless the kernel cannot tell. The [pool](crate::pool) hands
//! each thread chunks of tiles. Between two chunks a thread moves to better code if the JIT has made some meanwhile, so
//! a long launch does not stay on the quick version that it began with.

mod autotuner;
mod library;
mod loader;
mod privatization;
pub mod shape;
mod stack;
mod thread;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ferrocl_abi::code::{Form, PrivatizableCounters};
use ferrocl_abi::launch::{self as abi, Image};
use ferrocl_abi::program::ArgumentKind;
use ferrocl_device::{ALIGNMENT, Error, Launch, Owner, Result};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_jit::versions::Loader;
use loader::Compiled;
pub use loader::{CpuLoader, Versions};
use privatization::PrivatizedCounters;
use shape::product;
use thread::Arena;

use crate::pool::{Chunk, Job};
use crate::services::{Services, serve};

/// In nanoseconds: how often a long launch reports its time, so that better code can be made while it runs.
const REPORT_EVERY: u64 = 1_000_000;
/// A tile with no more work-items than this gains nothing from vectors.
const FEW_ITEMS: u64 = 2;

pub struct Call<'a> {
    pub versions: &'a Arc<Versions>,
    pub launch: &'a Launch<'a>,
    /// The address of the program's variables.
    pub variables: u64,
    pub owner: Owner,
    pub services: &'a Services<'a>,
}

/// # Safety
/// All memory that the launch names must be valid.
pub unsafe fn run(call: &Call<'_>, units: Range<u32>) -> Result<()> {
    // SAFETY: the caller vouches for the memory.
    let facts = unsafe { facts_of(call.versions, call.launch) };
    let known = call.versions.count();
    let first = call.versions.choose(CpuLoader, &facts)?;
    let units = if first.native.needs.is_sequential { units.start..units.start + 1 } else { units };
    let range = &call.launch.range;
    let tile_size = shape::tile_size(range, &first.native.needs, units.len() as u64);
    let tiles = count_of(range.global, tile_size);
    let pieces = tiles.into_iter().try_fold(1, u64::checked_mul);
    let pieces = pieces.ok_or_else(|| Error::OutOfResources("the range has more than 2^64 work-groups".into()))?;
    let share = first.native.cost.get().unwrap_or(1.0) * product(range.global) as f32 / units.len() as f32;
    let share = (units.len() > 1 && pieces > 1).then_some(share);
    let has_few_tiles = pieces < 2 * units.len() as u64;
    let run = Run {
        call,
        facts,
        known,
        first,
        tile_size,
        tiles,
        has_few_tiles,
        share,
        charged: AtomicU64::new(0),
        failure: OnceLock::new(),
    };

    let items = product(tile_size) as f32;
    // A program that launches a group for each unit may count on their running at once.
    let may_be_serial = first.native.needs.free_tiling.is_some() || pieces > units.len() as u64;
    let cost = first.native.cost.get().filter(|_| may_be_serial).map(|cost| cost * items);
    let timing = Job { pieces, units, cost }.run(&|chunks| run.work(chunks));
    if let Some(fault) = call.services.fault.get() {
        return Err(Error::Fault(format!("{fault} in `{}`", call.versions.kernel().name)));
    }
    if let Some(error) = run.failure.get() {
        return Err(error.clone());
    }
    if let Some(cost) = timing.cost {
        first.native.cost.set(cost / items);
    }
    first.native.elapsed.set(timing.nanoseconds as f32 / product(range.global) as f32);
    // A launch with one chunk for each thread has told nothing so far, however long it took.
    run.charge_until(timing.nanoseconds, 0, first);
    Ok(())
}

/// # Safety
/// The images that the launch names must be valid.
pub unsafe fn facts_of<'a>(versions: &'a Versions, launch: &'a Launch<'a>) -> LaunchFacts<'a> {
    // SAFETY: an image argument is the address of a live record.
    let image_format = &|address| unsafe { (*(address as *const Image)).format };
    LaunchFacts { launch, arguments: &versions.kernel().arguments, image_format }
}

fn count_of(global: [u64; 3], size: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|axis| if global[axis] == size[axis] { 1 } else { global[axis].div_ceil(size[axis]) })
}

struct Run<'a> {
    call: &'a Call<'a>,
    facts: LaunchFacts<'a>,
    /// How many versions there were before the first was chosen.
    known: usize,
    first: &'a Compiled,
    tile_size: [u64; 3],
    tiles: [u64; 3],
    /// Whether a thread is likely to get only one.
    has_few_tiles: bool,
    /// The nanoseconds that each thread is likely to run, if there are several.
    share: Option<f32>,
    /// The nanoseconds of the launch that the JIT has been told of. Only the calling thread tells.
    charged: AtomicU64,
    failure: OnceLock<Error>,
}

/// A version that one thread is ready to run.
struct Ready<'a> {
    compiled: &'a Compiled,
    record: abi::Launch,
    _arguments: Cow<'a, [u8]>,
    counters: Vec<PrivatizedCounters>,
    arena: Arena,
}

impl<'a> Run<'a> {
    fn work(&self, chunks: &mut dyn Iterator<Item = Chunk>) {
        let versions = self.call.versions;
        // It is borrowed where it lies, since it is large.
        let mut prepared = self.prepare(self.first);
        let ready = match &mut prepared {
            Ok(ready) => ready,
            Err(error) => return drop(self.failure.set(error.clone())),
        };
        let (mut known, mut half) = (self.known, None);
        for chunk in chunks {
            self.charge_until(chunk.age, REPORT_EVERY, ready.compiled);
            if known != versions.count() {
                (known, half) = (versions.count(), None);
                if let Some(better) = self.better_than(ready.compiled) {
                    *ready = better;
                }
            }
            let (entry, flushes) = (ready.compiled.native.library.entry, versions.kernel().flushes_denormals);
            let mut call = |form, tiles| {
                ready.record.form = form;
                // SAFETY: the version's facts hold, and the record and the arena were made for it.
                unsafe { ready.arena.call(entry, &ready.record, tiles, flushes) };
            };
            match &ready.compiled.native.autotuner {
                _ if product(self.tile_size) <= FEW_ITEMS => call(Form::Scalar, chunk.pieces),
                Some(autotuner) if self.has_few_tiles => autotuner.run_few(chunk.pieces, call),
                Some(autotuner) => autotuner.run(chunk.pieces, &mut half, call),
                None => call(Form::Vector, chunk.pieces),
            }
            for counters in &mut ready.counters {
                counters.flush_if_due();
            }
            if self.call.services.fault.get().is_some() {
                return;
            }
        }
    }

    /// Charges the launch's time up to `age`, if at least `least` of that is new.
    fn charge_until(&self, age: u64, least: u64, compiled: &Compiled) {
        let charged = self.charged.load(Relaxed);
        if age >= charged + least {
            self.charged.store(age, Relaxed);
            self.call.versions.charge(CpuLoader, compiled, age - charged, || CpuLoader::sample(&self.facts));
        }
    }

    fn better_than(&self, current: &Compiled) -> Option<Ready<'a>> {
        let best = self.call.versions.best(CpuLoader, &self.facts).filter(|best| !std::ptr::eq(*best, current))?;
        let suits_tiles = best.native.needs.free_tiling.is_some() || self.tile_size == self.call.launch.range.local;
        if !suits_tiles {
            return None;
        }
        self.prepare(best).ok()
    }

    fn prepare(&self, compiled: &'a Compiled) -> Result<Ready<'a>> {
        let (launch, needs) = (self.call.launch, &compiled.native.needs);
        let own_local_bytes = needs.local_bytes.next_multiple_of(ALIGNMENT);
        let private_offset = (own_local_bytes + launch.local_bytes).next_multiple_of(ALIGNMENT);
        let item_bytes = match needs.private_bytes_per_item {
            0 => 0,
            bytes => bytes.saturating_mul(product(self.tile_size).next_multiple_of(needs.item_multiple.into())),
        };
        let memory_size = private_offset.saturating_add(needs.private_bytes).saturating_add(item_bytes);
        let mut arguments = self.arguments_after(own_local_bytes);
        let counters =
            needs.privatizable.iter().filter_map(|&counters| self.privatize(counters, &mut arguments)).collect();
        let record = abi::Launch {
            global_offset: launch.range.offset,
            global_size: launch.range.global,
            local_size: launch.range.local,
            groups: count_of(launch.range.global, launch.range.local),
            tile_size: self.tile_size,
            tiles: self.tiles,
            dimensions: launch.range.dimensions.into(),
            arguments: arguments.as_ptr(),
            variables: self.call.variables as *mut u8,
            private_offset,
            memory_size,
            form: Form::Vector,
            serve,
            context: std::ptr::from_ref(self.call.services).cast(),
        };
        let arena = Arena::take(memory_size, compiled.native.stack_bytes, self.call.owner)?;
        if let Some(checker) = self.call.services.checker {
            checker.use_arena(arena.address()..arena.address() + memory_size, private_offset);
        }
        Ok(Ready { compiled, record, _arguments: arguments, counters, arena })
    }

    fn privatize(&self, counters: PrivatizableCounters, arguments: &mut Cow<'a, [u8]>) -> Option<PrivatizedCounters> {
        // A program that watches a counter would see it stand still.
        let argument = self.call.launch.memory.iter().find(|argument| argument.index == counters.argument)?;
        if argument.is_host_visible {
            return None;
        }
        let (share, offset) = (self.share?, self.facts.arguments[counters.argument as usize].offset as usize);
        // SAFETY: the launch's memory is valid until all threads have left it.
        unsafe {
            PrivatizedCounters::new(counters, arguments.to_mut()[offset..].first_chunk_mut()?, argument.span()?, share)
        }
    }

    /// The argument block, with the local arguments moved past the kernel's own local variables.
    fn arguments_after(&self, own_local_bytes: u64) -> Cow<'a, [u8]> {
        let mut block = Cow::Borrowed(self.call.launch.arguments);
        if own_local_bytes > 0 {
            for argument in self.facts.arguments.iter().filter(|argument| argument.kind == ArgumentKind::Local) {
                if let Some(bytes) = block.to_mut()[argument.offset as usize..].first_chunk_mut() {
                    *bytes = (u64::from_ne_bytes(*bytes) + own_local_bytes).to_ne_bytes();
                }
            }
        }
        block
    }
}
