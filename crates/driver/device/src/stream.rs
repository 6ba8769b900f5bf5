//! Work that goes on while the host does other things.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;

use serde::{Deserialize, Serialize};

use crate::{Command, Result};

/// Whose commands go first when several queues have some for one device. It is a hint, and starves no queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum QueuePriority {
    Low,
    #[default]
    Medium,
    High,
}

/// Does commands in the order of their submission. Any thread may use it, one at a time. The runtime drops it only when
/// all that was submitted has finished.
pub trait Stream: Any + Send {
    /// Starts `command` after all earlier ones, or holds it back until the next flush or fence. An error leaves those
    /// earlier ones as they are. What the command borrows is not used after this returns.
    ///
    /// # Safety
    /// All memory that the command names must be valid until a later fence has been reached.
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()>;

    /// Whether it is given transfers to and from host memory, which it must then do without making the caller wait. If
    /// not, they go to [`Device::run`](crate::Device::run) when their turn has come.
    fn takes_host_memory(&self) -> bool {
        false
    }

    /// Keeps later commands to some of the compute units. Only a device with
    /// [sub-devices](crate::Capabilities::SUB_DEVICES) need heed it.
    fn confine(&mut self, _units: Range<u32>) {}

    /// As [`Device::prefetch`](crate::Device::prefetch), but between two commands and without making the caller wait.
    fn prefetch(&mut self, _addresses: Range<u64>, _to_host: bool) {}

    /// Sends the device all commands that were held back. The next fence tells if that went wrong.
    fn flush(&mut self) {}

    /// Puts a fence after all that was submitted so far. Only a `timed` fence is asked for its time.
    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>>;

    /// Puts a timed fence just before a command that is to be timed. It is asked for its time only after the next fence
    /// has been reached, so the stream may hold it back until the command comes.
    fn start_timing(&mut self) -> Result<Arc<dyn Fence>> {
        self.fence(true)
    }

    /// Holds back later commands until a fence of another stream of the same device is reached.
    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()>;

    /// Prepares a sequence of commands to be replayed on any stream of this device, if that is faster than submitting
    /// each of them again.
    fn record(&mut self, _commands: &[Command<'_>]) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }
}

/// What a fence knows of itself, without waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// [`Fence::wait`] returns at once.
    Reached,
    /// The waker will be called when the fence is reached or the device is lost.
    Pending,
    /// The device tells nobody. A thread has to wait.
    Unknown,
}

/// A point in a stream.
pub trait Fence: Any + Send + Sync {
    /// Returns when all commands before the fence have finished, with an error if one went wrong since the fence before
    /// it. A long wait sleeps. Several threads may wait at once.
    fn wait(&self) -> Result<()>;

    /// Lets a device tell of completion, so that no thread waits for it. This is called under a queue's lock, which the
    /// waker takes too: it must not block or wake, and no lock that it takes may be held while waking.
    fn poll(&self, _waker: &Waker) -> Completion {
        Completion::Unknown
    }

    /// When the fence was reached, on the [`clock`](ferrocl_os::clock). Asked only after a successful [`Fence::wait`].
    fn time(&self) -> u64;
}

pub trait Graph: Send + Sync {
    /// Submits the recorded commands. `stream` belongs to the same device. After an error none of them runs.
    /// `commands` gives them again, for a graph that records itself anew because a kernel has got better code.
    ///
    /// # Safety
    /// As for [`Stream::submit`].
    unsafe fn replay<'a>(&self, stream: &mut dyn Stream, commands: &dyn Fn() -> Vec<Command<'a>>) -> Result<()>;
}
