//! Turns a launch of one version of a kernel into dispatches.

use ash::vk;
use ferrocl_abi::launch::Grid;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::vulkan::{Dispatch, MOST_TEXTURES};
use ferrocl_device::grid::{self, Part};
use ferrocl_device::{ALIGNMENT, Error, Launch, MemoryArgument, Result, Span};
use smallvec::SmallVec;

use crate::code::{Shape, VulkanCode};
use crate::duration::{Plan, Stamps};
use crate::gpu::Gpu;
use crate::memory;
use crate::stream::{Access, Encoder, Stage, VulkanStream};

/// The local arguments of a work-group, and those of one that is coarsened by `width`.
fn local_argument_bytes(bytes: u64, width: Option<u32>) -> (u64, u64) {
    const LEAST_ALIGNMENT: u64 = 16;
    let width = u64::from(width.unwrap_or(1));
    let each = bytes.next_multiple_of(if width > 1 { ALIGNMENT } else { LEAST_ALIGNMENT });
    (each, each * width)
}

/// The shape of the pipeline for groups of `threads`, with local arguments of so many bytes.
pub fn shape(threads: [u32; 3], local_bytes: u64, width: Option<u32>) -> Shape {
    Shape { threads, local_bytes: local_argument_bytes(local_bytes, width).1 as u32 }
}

/// Whether the GPU has the local memory for this code in this shape.
pub fn fits(gpu: &Gpu, code: &VulkanCode, shape: Shape) -> bool {
    code.needs.gpu.local_bytes + u64::from(shape.local_bytes) <= gpu.profile.local_memory_bytes.into()
}

/// A launch whose pipelines have been made, so that recording it waits for no compiler.
pub struct Dispatches<'a> {
    kernel: &'a Kernel,
    code: &'a VulkanCode,
    launch: &'a Launch<'a>,
    parts: SmallVec<[(Part, vk::Pipeline); 1]>,
    textures: SmallVec<[vk::DescriptorSet; MOST_TEXTURES]>,
    groups_per_submission: u64,
}

impl<'a> Dispatches<'a> {
    pub fn new(
        gpu: &Gpu,
        kernel: &'a Kernel,
        code: &'a VulkanCode,
        launch: &'a Launch<'a>,
        items_per_submission: u64,
    ) -> Result<Self> {
        let (range, width) = (&launch.range, code.version.width);
        let mut coarsening = [1; 3];
        coarsening[code.version.facts.coarsened_axis()] = width.unwrap_or(1).into();
        let items_per_group = grid::product(range.local) * grid::product(coarsening);
        let is_whole = items_per_submission >= grid::product(range.global);
        let groups_per_submission = if is_whole { u64::MAX } else { items_per_submission.div_ceil(items_per_group) };
        let mut room = groups_per_submission;
        let most_groups = [0, 1, 2].map(|axis| {
            let groups = range.global[axis].div_ceil(range.local[axis] * coarsening[axis]);
            let most = groups.min(room).min(gpu.physical.properties.limits.max_compute_work_group_count[axis].into());
            room /= most;
            most
        });

        let (is_padded, mut parts) = (code.needs.gpu.free_tiling || width > Some(1), SmallVec::new());
        grid::each_part(range, is_padded, coarsening, most_groups, |part| {
            let shape = shape(part.threads, launch.local_bytes, width);
            if !fits(gpu, code, shape) {
                return Err(Error::OutOfResources(format!("`{}` needs more local memory than there is", kernel.name)));
            }
            parts.push((part, code.shader.pipeline(shape)?));
            Ok(())
        })?;
        let textures_of = |&index: &u32| {
            let bytes = launch.arguments[kernel.arguments[index as usize].offset as usize..].first_chunk();
            gpu.image_formats.textures_at(bytes.copied().map_or(0, u64::from_ne_bytes))
        };
        let textures = code.needs.textures.iter().map(textures_of).collect();
        Ok(Self { kernel, code, launch, parts, textures, groups_per_submission })
    }

    /// Returns stamps around the launch if it `is_timed`. `output` is the address for what it prints.
    ///
    /// # Safety
    /// All memory that the launch names must be valid until the stream has done it.
    pub unsafe fn submit(&self, stream: &VulkanStream, plan: Plan, output: u64) -> Result<Option<Stamps>> {
        let mut recorder = stream.recorder()?;
        let trap_flag = if self.code.needs.gpu.may_trap { recorder.trap_flag(&self.kernel.name)? } else { 0 };
        let start = if plan.is_timed { Some(recorder.stamp_start()?) } else { None };
        // The groups in the open submission. They need no barriers between them.
        let mut groups = 0;
        for &(part, pipeline) in &self.parts {
            let added = grid::product(part.groups.map(u64::from));
            if groups > 0 && groups + added > self.groups_per_submission {
                recorder.send();
                groups = 0;
            }
            let encoder = recorder.encoder()?;
            if groups == 0 {
                self.order(encoder);
            }
            // SAFETY: by the caller's promise.
            unsafe { self.dispatch(encoder, part, pipeline, [output, trap_flag]) }?;
            groups += added;
        }
        let stamps = start.map(|start| recorder.stamp_end().map(|end| Stamps { start, end })).transpose()?;
        recorder.end_command(plan.expected)?;
        Ok(stamps)
    }

    /// For a launch that neither prints nor traps.
    ///
    /// # Safety
    /// All memory that the launch names must be valid whenever the encoder's commands run.
    pub unsafe fn encode(&self, encoder: &mut Encoder) -> Result<()> {
        self.order(encoder);
        // SAFETY: by the caller's promise.
        self.parts.iter().try_for_each(|&(part, pipeline)| unsafe { self.dispatch(encoder, part, pipeline, [0, 0]) })
    }

    /// Only what the compiler has proved counts, since a cast removes `const` and a kernel may write to any buffer.
    fn order(&self, encoder: &mut Encoder) {
        let needs = &self.code.needs;
        let of_argument = |argument: &MemoryArgument<'_>| match argument.span() {
            Some(span) => Access { span, writes: !needs.read_only.contains(&argument.index) },
            None => Access::ANYTHING,
        };
        let of_variables = self
            .launch
            .variables
            .map(memory::allocation_of)
            .map(|block| Access { span: Span { start: block.address, end: block.address + block.size }, writes: true });
        let accesses: SmallVec<[Access; 8]> = if needs.is_traced {
            self.launch.memory.iter().map(of_argument).chain(of_variables).collect()
        } else {
            [Access::ANYTHING].into_iter().collect()
        };
        encoder.order(Stage::Compute, &accesses);
    }

    unsafe fn dispatch(
        &self,
        encoder: &mut Encoder,
        part: Part,
        pipeline: vk::Pipeline,
        [output, trap_flag]: [u64; 2],
    ) -> Result<()> {
        let (code, launch) = (self.code, self.launch);
        let (local_bytes, _) = local_argument_bytes(launch.local_bytes, code.version.width);
        let mut record = Dispatch {
            grid: Grid {
                variables: launch.variables_address(),
                output,
                local_bytes,
                trap_flag,
                ..part.grid(&launch.range)
            },
            constants: code.constants.as_ref().map_or(0, |block| block.address),
            record: 0,
        };
        if code.needs.reads_record {
            let words: Vec<_> = record.words(launch.arguments).collect();
            record.record = encoder.upload(bytemuck::cast_slice(&words))?.1;
        }
        let words: SmallVec<[u32; 64]> =
            code.needs.pushed.iter().map(|&offset| record.word(launch.arguments, offset)).collect();
        // SAFETY: the pipeline is of this code, whose needs these are. The caller vouches for the memory.
        unsafe { encoder.dispatch(pipeline, &self.textures, &words, part.groups) };
        Ok(())
    }
}
