//! What the driver needs of the operating system: threads, processes, locks, clocks, limits and settings.
//!
//! The driver is a guest in another program's process. All of this survives `fork`, takes none of the host's signals,
//! and works on whichever thread calls it.

pub mod cgroup;
pub mod clock;
pub mod cores;
pub mod descriptor;
pub mod exit;
pub mod mutex;
pub mod process;
pub mod settings;
pub mod spawn;
