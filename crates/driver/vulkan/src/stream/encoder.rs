//! A command buffer that is being recorded, with its barriers and the small data that its commands read.

use std::sync::Arc;

use ash::vk::{self, AccessFlags, PipelineStageFlags};
use ferrocl_abi::vulkan::Dispatch;
use ferrocl_device::Result;
use smallvec::SmallVec;

use super::hazards::{Access, Hazards, Stage};
use crate::driver::Logical;
use crate::memory::{Allocation, Chunk, Purpose};

const UPLOAD_BYTES: u64 = 64 << 10;
const REGIONS_PER_COPY: usize = 256;

/// The device must be entered while any method runs.
pub struct Encoder {
    pub logical: &'static Logical,
    pool: vk::CommandPool,
    pub buffer: vk::CommandBuffer,
    hazards: Hazards,
    bound: vk::Pipeline,
    uploads: Vec<Allocation>,
    /// The bytes that are in use of the last upload.
    uploaded: u64,
}

impl Encoder {
    pub fn new(logical: &'static Logical, level: vk::CommandBufferLevel) -> Result<Self> {
        let request = vk::CommandPoolCreateInfo::default().queue_family_index(logical.family);
        // SAFETY: the device has queues of this family.
        let pool = logical.check(unsafe { logical.raw.create_command_pool(&request, None) })?;
        let (buffer, hazards, bound, uploads) = Default::default();
        let mut encoder = Self { logical, pool, buffer, hazards, bound, uploads, uploaded: 0 };
        let request = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: the pool is new.
        encoder.buffer = logical.check(unsafe { logical.raw.allocate_command_buffers(&request) })?[0];
        Ok(encoder)
    }

    /// # Safety
    /// The GPU must have finished what was recorded before.
    pub unsafe fn begin(&mut self, usage: vk::CommandBufferUsageFlags) -> Result<()> {
        self.uploads.truncate(1);
        (self.bound, self.uploaded) = (vk::Pipeline::null(), 0);
        Stage::ALL.into_iter().for_each(|stage| _ = self.hazards.take(stage));
        let (raw, inherited) = (&self.logical.raw, vk::CommandBufferInheritanceInfo::default());
        let request = vk::CommandBufferBeginInfo::default().flags(usage).inheritance_info(&inherited);
        // SAFETY: the pool has only this command buffer, which is idle.
        unsafe {
            self.logical.check(raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()))?;
            self.logical.check(raw.begin_command_buffer(self.buffer, &request))
        }
    }

    /// The host and all later commands see what was recorded, so the next command buffer starts with no hazards.
    pub fn end(&mut self) -> Result<()> {
        self.order_all_before(PipelineStageFlags::HOST, AccessFlags::HOST_READ | AccessFlags::HOST_WRITE);
        // SAFETY: the command buffer is being recorded.
        self.logical.check(unsafe { self.logical.raw.end_command_buffer(self.buffer) })
    }

    /// Comes before each command, and puts a barrier there if that needs one.
    pub fn order(&mut self, stage: Stage, accesses: &[Access]) {
        let awaited = self.hazards.add(stage, accesses);
        self.barrier(awaited, stage.flag(), stage.reads() | stage.writes());
    }

    /// Lets no later command start before all earlier ones have ended.
    pub fn order_all(&mut self) {
        self.order_all_before(PipelineStageFlags::empty(), AccessFlags::empty());
    }

    fn order_all_before(&mut self, mut stages: PipelineStageFlags, mut accesses: AccessFlags) {
        let mut awaited = PipelineStageFlags::empty();
        for stage in Stage::ALL {
            awaited |= self.hazards.take(stage);
            stages |= stage.flag();
            accesses |= stage.reads() | stage.writes();
        }
        self.barrier(awaited, stages, accesses);
    }

    fn barrier(&mut self, awaited: PipelineStageFlags, stages: PipelineStageFlags, accesses: AccessFlags) {
        if awaited.is_empty() {
            return;
        }
        let writers = Stage::ALL.into_iter().filter(|stage| awaited.contains(stage.flag()));
        let written = writers.fold(AccessFlags::empty(), |all, stage| all | stage.writes());
        let memory = [vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is being recorded, and each access goes with its stage.
        unsafe { self.logical.raw.cmd_pipeline_barrier(self.buffer, awaited, stages, flags, &memory, &[], &[]) };
    }

    /// Puts bytes where this command buffer's commands can read them, and returns their address.
    pub fn upload(&mut self, bytes: &[u8]) -> Result<(&Arc<Chunk>, u64)> {
        let size = bytes.len() as u64;
        if self.uploads.last().is_none_or(|last| self.uploaded + size > last.size) {
            let block = Allocation::new(self.logical, Purpose::Upload, size.max(UPLOAD_BYTES), Dispatch::ALIGNMENT)?;
            self.uploads.push(block);
            self.uploaded = 0;
        }
        let (block, offset) = (&self.uploads[self.uploads.len() - 1], self.uploaded);
        // SAFETY: the block has room, and no command uses this part of it yet.
        unsafe { block.pointer().add(offset as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.uploaded = (offset + size).next_multiple_of(Dispatch::ALIGNMENT);
        Ok((&block.chunk, block.address + offset))
    }

    /// Each of `runs` is the address of a source, that of its target and their length.
    ///
    /// # Safety
    /// The runs must lie in the chunks, which must outlive the command. No target may overlap any other run's bytes.
    pub unsafe fn copy(&mut self, from: &Chunk, to: &Chunk, runs: impl Iterator<Item = (u64, u64, u64)>) {
        let region = |(source, target, size)| vk::BufferCopy {
            src_offset: from.offset(source),
            dst_offset: to.offset(target),
            size,
        };
        let mut regions = runs.map(region).peekable();
        while regions.peek().is_some() {
            let some: SmallVec<[_; 4]> = regions.by_ref().take(REGIONS_PER_COPY).collect();
            // SAFETY: by the caller's promise.
            unsafe { self.logical.raw.cmd_copy_buffer(self.buffer, from.buffer, to.buffer, &some) };
        }
    }

    /// # Safety
    /// The address and the size must be multiples of four within the chunk, which must outlive the command.
    pub unsafe fn fill(&mut self, chunk: &Chunk, address: u64, size: u64, word: u32) {
        // SAFETY: by the caller's promise.
        unsafe { self.logical.raw.cmd_fill_buffer(self.buffer, chunk.buffer, chunk.offset(address), size, word) };
    }

    /// # Safety
    /// The pipeline must have the layout of so many textures, and take these words. It, the textures and all memory
    /// that it reaches must outlive the command.
    pub unsafe fn dispatch(
        &mut self,
        pipeline: vk::Pipeline,
        textures: &[vk::DescriptorSet],
        words: &[u32],
        [x, y, z]: [u32; 3],
    ) {
        let (raw, point) = (&self.logical.raw, vk::PipelineBindPoint::COMPUTE);
        let layout = self.logical.layouts.pipelines[textures.len()];
        // SAFETY: by the caller's promise.
        unsafe {
            if std::mem::replace(&mut self.bound, pipeline) != pipeline {
                raw.cmd_bind_pipeline(self.buffer, point, pipeline);
            }
            if !textures.is_empty() {
                raw.cmd_bind_descriptor_sets(self.buffer, point, layout, 0, textures, &[]);
            }
            if !words.is_empty() {
                raw.cmd_push_constants(
                    self.buffer,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytemuck::cast_slice(words),
                );
            }
            raw.cmd_dispatch(self.buffer, x, y, z);
        }
    }

    /// # Safety
    /// `other` must be a secondary command buffer that has [ended](Self::end). It and all that it names must outlive
    /// the command.
    pub unsafe fn execute(&mut self, other: &Self) {
        self.order_all();
        self.bound = vk::Pipeline::null();
        // SAFETY: by the caller's promise.
        unsafe { self.logical.raw.cmd_execute_commands(self.buffer, &[other.buffer]) };
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        if let Some(_entered) = self.logical.enter_if_open() {
            // SAFETY: an encoder outlives its commands, unless the device is lost.
            unsafe { self.logical.raw.destroy_command_pool(self.pool, None) };
        }
    }
}
