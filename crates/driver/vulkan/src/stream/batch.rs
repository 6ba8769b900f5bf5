//! The commands of one submission, and the time stamps between them.

use std::sync::Arc;

use ash::vk;
use ferrocl_device::Result;
use ferrocl_os::clock;
use ferrocl_os::process::lock;

use super::clock::{Stamp, Ticks};
use super::encoder::Encoder;
use super::fence::Segment;
use crate::driver::Logical;

const MOST_STAMPS: usize = 512;
const MOST_SPARE_BATCHES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Start,
    End,
}

/// The device must be entered while any method runs.
pub struct Batch {
    pub encoder: Encoder,
    /// Null until the first stamp.
    queries: vk::QueryPool,
    stamps: Vec<(Arc<Stamp>, Edge)>,
    /// Those that have commands in it, and so fail if it cannot be sent.
    pub segments: Vec<Arc<Segment>>,
    pub commands: u64,
    /// The nanoseconds that they are expected to take.
    pub expected: u64,
    /// When it was opened, and later when it was sent.
    pub time: u64,
    /// The value that it signals, once it has been sent.
    pub number: u64,
}

impl Batch {
    pub fn open(logical: &'static Logical) -> Result<Self> {
        let spare = lock(&logical.spares.batches).pop();
        let mut batch = spare.map_or_else(|| Self::new(logical), Ok)?;
        // SAFETY: a spare batch has ended.
        unsafe { batch.encoder.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) }?;
        (batch.commands, batch.expected, batch.time) = (0, 0, clock::now());
        Ok(batch)
    }

    fn new(logical: &'static Logical) -> Result<Self> {
        let encoder = Encoder::new(logical, vk::CommandBufferLevel::PRIMARY)?;
        let (queries, stamps, segments) = Default::default();
        Ok(Self { encoder, queries, stamps, segments, commands: 0, expected: 0, time: 0, number: 0 })
    }

    pub fn has_room_for_stamp(&self) -> bool {
        self.stamps.len() < MOST_STAMPS
    }

    /// The stamp is taken when all earlier commands have ended. No later command starts before that of a start.
    pub fn add_stamp(&mut self, stamp: Arc<Stamp>, edge: Edge) -> Result<()> {
        let logical = self.encoder.logical;
        if edge == Edge::Start {
            self.encoder.order_all();
        }
        if logical.timestamp_bits > 0 {
            if self.queries == vk::QueryPool::null() {
                let count = MOST_STAMPS as u32;
                let request =
                    vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count);
                // SAFETY: the device has `hostQueryReset` enabled, and the pool is new.
                unsafe {
                    self.queries = logical.check(logical.raw.create_query_pool(&request, None))?;
                    logical.raw.reset_query_pool(self.queries, 0, count);
                }
            }
            let (stage, query) = (vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.stamps.len() as u32);
            // SAFETY: the command buffer is being recorded, and the query has been reset.
            unsafe { logical.raw.cmd_write_timestamp(self.encoder.buffer, stage, self.queries, query) };
        }
        self.stamps.push((stamp, edge));
        Ok(())
    }

    /// Sets the stamps, and leaves the batch for reuse.
    ///
    /// # Safety
    /// The batch must have ended.
    pub unsafe fn retire(mut self) -> Result<()> {
        let logical = self.encoder.logical;
        if !self.stamps.is_empty() {
            let (sent, seen) = (self.time, clock::now());
            let bounds = self.stamps.iter().map(|&(_, edge)| if edge == Edge::Start { sent } else { seen });
            let mut times: Vec<u64> = bounds.collect();
            if logical.timestamp_bits > 0 {
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                // SAFETY: the batch has written these queries, and has ended.
                unsafe {
                    logical.check(logical.raw.get_query_pool_results(self.queries, 0, &mut times, flags))?;
                    logical.raw.reset_query_pool(self.queries, 0, times.len() as u32);
                }
                let nanoseconds = logical.physical.properties.limits.timestamp_period.into();
                let ticks = Ticks { nanoseconds, bits: logical.timestamp_bits };
                lock(&logical.spares.clock).convert(ticks, &mut times, sent..=seen);
            }
            for ((stamp, _), time) in self.stamps.drain(..).zip(times) {
                stamp.set(time);
            }
        }
        self.segments.clear();
        let mut spares = lock(&logical.spares.batches);
        if spares.len() < MOST_SPARE_BATCHES {
            spares.push(self);
        }
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        if let Some(_entered) = self.encoder.logical.enter_if_open() {
            // SAFETY: a batch is dropped only if it has ended, was never sent, or is on a lost device.
            unsafe { self.encoder.logical.raw.destroy_query_pool(self.queries, None) };
        }
    }
}
