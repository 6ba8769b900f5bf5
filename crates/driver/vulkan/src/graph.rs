//! Command buffers as secondary command buffers of Vulkan.
//!
//! What is recorded cannot take better code, be timed or be split. So the runtime replays the commands one by one until
//! all of them have settled, and goes on doing so if together they are too long for one submission.

use std::any::Any;
use std::sync::Mutex;

use ash::vk;
use ferrocl_device::{Command, Error, Graph, Result, Stream};
use ferrocl_os::process::lock;
use ferrocl_os::settings;

use crate::driver::Logical;
use crate::program::VulkanKernel;
use crate::stream::{Encoder, VulkanStream};
use crate::transfer;

/// In nanoseconds.
const LONGEST: u64 = 10_000_000;
const REPLAYS_BETWEEN_TRIES: u64 = 16;

pub struct VulkanGraph {
    logical: &'static Logical,
    state: Mutex<State>,
}

enum State {
    Unsettled { replays: u64 },
    Recorded { encoder: Encoder, nanoseconds: u64 },
}

impl VulkanGraph {
    pub fn new(logical: &'static Logical) -> Self {
        Self { logical, state: Mutex::new(State::Unsettled { replays: 0 }) }
    }

    fn record(&self, commands: &[Command<'_>]) -> Result<Option<State>> {
        let mut nanoseconds = 0_u64;
        for command in commands {
            let time = match command {
                Command::Launch(launch) => VulkanKernel::of(launch).settled_time(launch)?,
                _ => Some(transfer::expected_time(command)),
            };
            match time.map(|time| nanoseconds.saturating_add(time)) {
                Some(sum @ ..=LONGEST) => nanoseconds = sum,
                _ => return Ok(None),
            }
        }
        let _entered = self.logical.enter()?;
        let mut encoder = Encoder::new(self.logical, vk::CommandBufferLevel::SECONDARY)?;
        // SAFETY: the encoder is new. It runs only in a replay, whose caller vouches for the memory.
        unsafe {
            encoder.begin(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)?;
            for command in commands {
                match command {
                    Command::Launch(launch) => VulkanKernel::of(launch).encode(&mut encoder, launch)?,
                    _ => transfer::encode(&mut encoder, command)?,
                }
            }
        }
        encoder.end()?;
        settings::log(format_args!("recorded a command buffer of {} commands", commands.len()));
        Ok(Some(State::Recorded { encoder, nanoseconds }))
    }
}

impl Graph for VulkanGraph {
    unsafe fn replay<'a>(&self, stream: &mut dyn Stream, commands: &dyn Fn() -> Vec<Command<'a>>) -> Result<()> {
        let stream: &VulkanStream = (stream as &dyn Any).downcast_ref().expect("the stream is of this device");
        self.logical.check_usable()?;
        let state = &mut *lock(&self.state);
        if let State::Unsettled { replays } = state {
            *replays += 1;
            if replays.is_multiple_of(REPLAYS_BETWEEN_TRIES)
                && let Some(recorded) = self.record(&commands())?
            {
                *state = recorded;
            }
        }
        let State::Recorded { encoder: recorded, nanoseconds } = state else {
            return Err(Error::OutOfResources("the commands have not settled".into()));
        };
        let mut recorder = stream.recorder()?;
        // SAFETY: the command buffer has ended, and the caller keeps it and its memory.
        unsafe { recorder.encoder()?.execute(recorded) };
        // The commands will run now, so no error may make the runtime submit them again.
        _ = recorder.end_command(*nanoseconds);
        Ok(())
    }
}
