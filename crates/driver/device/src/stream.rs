//! Work that goes on while the host does other things.

use std::any::Any;
use std::sync::Arc;

use crate::{Command, Result};

/// Does commands in the order of their submission. Any thread may use it, one at a time. The runtime drops it only when
/// all that was submitted has finished.
pub trait Stream: Any + Send {
    /// Starts `command` after all earlier ones, or holds it back until the next flush or mark. An error leaves those
    /// earlier ones as they are. What the command borrows is not used after this returns.
    ///
    /// # Safety
    /// All memory that the command names must be valid until a later mark has been reached.
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()>;

    /// Sends the device all commands that were held back. The next mark tells if that went wrong.
    fn flush(&mut self) {}

    /// Marks the point after all that was submitted so far. Only a `timed` mark is asked for its time.
    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Mark>>;

    /// Holds back later commands until a mark of another stream of the same device is reached.
    fn wait_for(&mut self, mark: &dyn Mark) -> Result<()>;

    /// Prepares a sequence of commands to be replayed on any stream of this device, if that is faster than submitting
    /// each of them again.
    fn record(&mut self, _commands: &[Command<'_>]) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }
}

pub trait Mark: Any + Send + Sync {
    /// Returns when all commands before the mark have finished, with an error if one went wrong since the mark before
    /// it. A long wait sleeps. Several threads may wait at once.
    fn wait(&self) -> Result<()>;

    /// When the mark was reached, on the [`clock`](ferrocl_os::clock). Asked only after a successful [`Mark::wait`].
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
