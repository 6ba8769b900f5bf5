//! Ties the GPU's time stamps to the host's clock.
//!
//! CUDA only tells the time between two events, in single precision. So each stamp is measured from a recent anchor.

use std::sync::{Arc, Mutex};

use ferrocl_device::Result;
use ferrocl_os::clock;
use ferrocl_os::process::lock;

use crate::driver::{Current, Event};
use crate::gpu::Gpu;

const ANCHOR_NANOSECONDS: u64 = 500_000_000;

pub struct Anchor {
    event: Event,
    time: u64,
}

impl Anchor {
    pub fn time_of(&self, current: &Current, event: &Event) -> Result<u64> {
        Ok(self.time.saturating_add_signed(event.nanoseconds_since(current, &self.event)?))
    }
}

#[derive(Default)]
pub struct Clock(Mutex<Option<Arc<Anchor>>>);

pub fn anchor(gpu: &'static Gpu) -> Result<Arc<Anchor>> {
    let mut latest = lock(&gpu.clock.0);
    latest.take_if(|anchor| anchor.event.context.is_gone());
    if let Some(anchor) = latest.as_ref().filter(|anchor| clock::now() < anchor.time + ANCHOR_NANOSECONDS) {
        return Ok(anchor.clone());
    }
    let anchor = gpu.do_now(|encoder| {
        encoder.stream.finish(encoder.current()?)?;
        let before = clock::now();
        let event = encoder.stream.record_event(encoder.current()?, true)?;
        event.wait(encoder.current()?)?;
        let after = clock::now();
        // Going on from the last anchor keeps durations exact, for as long as the two clocks agree.
        let continued = latest.as_ref().map(|last| last.time_of(encoder.current()?, &event)).transpose()?;
        Ok(Anchor { event, time: continued.unwrap_or(after).clamp(before, after) })
    })?;
    Ok(latest.insert(Arc::new(anchor)).clone())
}
