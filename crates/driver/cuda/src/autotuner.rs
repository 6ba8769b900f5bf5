//! The GPU's part in [autotuning](ferrocl_jit::gpu::Step): a launch is timed between two CUDA events.

use std::sync::Mutex;

use ferrocl_abi::code::{GpuNeeds, Version};
use ferrocl_device::{Launch, Result};
use ferrocl_jit::gpu::{Autotuner, Step, Timer, Variant};

use crate::driver::Event;
use crate::loader::GpuCode;
use crate::stream::Encoder;
use crate::versions::{Choice, Versions};

pub struct Events {
    before: Event,
    after: Event,
}

impl Timer for Events {
    fn nanoseconds(&self) -> Result<Option<i64>> {
        let current = &self.after.context.enter()?;
        if !self.after.is_reached(current)? {
            return Ok(None);
        }
        self.after.nanoseconds_since(current, &self.before).map(Some)
    }
}

impl Variant for GpuCode {
    type Timer = Events;

    const TAKES_REGISTERS: bool = true;

    fn version(&self) -> &Version {
        &self.version
    }

    fn needs(&self) -> &GpuNeeds {
        &self.needs
    }

    fn autotuner(&self) -> &Mutex<Autotuner<Self>> {
        &self.autotuner
    }
}

/// Calls `start` with the chosen version or with one of its variants.
pub fn run(
    encoder: &Encoder<'_>,
    versions: &Versions,
    choice: &Choice<'_>,
    launch: &Launch<'_>,
    start: impl FnOnce(&GpuCode) -> Result<()>,
) -> Result<()> {
    let (device, generator) = (&versions.gpu.description, versions.generator());
    let step = Step { device, generator, loader: choice.loader, baseline: &choice.loaded.native, launch };
    step.run(encoder.recording.is_none(), |code, is_timed| {
        if !is_timed {
            return start(code).map(|()| None);
        }
        let before = encoder.stream.record_event(encoder.current()?, true)?;
        start(code)?;
        Ok(Some(Events { before, after: encoder.stream.record_event(encoder.current()?, true)? }))
    })
}
