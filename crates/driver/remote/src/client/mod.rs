//! The back end in the driver.
//!
//! | Module | Job |
//! | --- | --- |
//! | `connection` | Starts `ssh`, and reads and writes its streams with a time limit |
//! | `link` | Requests, and waiting for their answers. The loss of the link |
//! | `transfer` | The host's memory that reads and writes in flight may touch |
//! | `clock` | The server's times on the client's clock |
//! | `device`, `stream`, `program` | The traits of the device layer |
//! | `includes` | The client's headers, for a compiler that runs on the server |

mod clock;
mod connection;
mod device;
pub mod includes;
pub mod link;
mod program;
mod stream;
mod transfer;

use std::ffi::OsString;
use std::sync::Arc;
use std::thread;

use connection::Connection;
pub use device::devices_of;
use ferrocl_device::{Backend, Description, Device, DeviceKind};
use ferrocl_os::{process, settings};

use crate::wire::{BATCH_BYTES, printable};

/// Lists the hosts, with commas.
pub const HOSTS_VARIABLE: &str = "FERROCL_REMOTE";
/// A context can hold no more devices than this.
const MOST_HOSTS: usize = 63;

pub struct RemoteBackend;

impl Backend for RemoteBackend {
    fn name(&self) -> &'static str {
        "remote"
    }

    fn kinds(&self) -> &[DeviceKind] {
        &[DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Accelerator]
    }

    fn discover(&self, _is_named: bool, _earlier: &[&Description]) -> Vec<Arc<dyn Device>> {
        // Only this machine's CPU runs checked kernels.
        if settings::check_records().is_some() {
            return Vec::new();
        }
        let mut devices = Vec::new();
        for Host { name, devices: found } in survey() {
            match found {
                Ok(found) => devices.extend(found),
                Err(cause) => settings::say(format_args!("no devices from {name}: {cause}")),
            }
        }
        devices
    }
}

/// One of the hosts that the user has listed.
pub struct Host {
    pub name: String,
    /// At least one, or a line that says why there are none. The link closes when they are dropped.
    pub devices: Result<Vec<Arc<dyn Device>>, String>,
}

/// Connects to all hosts side by side, so that their time limits do not add up.
pub fn survey() -> Vec<Host> {
    let mut names: Vec<OsString> = Vec::new();
    for name in settings::list(HOSTS_VARIABLE) {
        if names.len() == MOST_HOSTS {
            settings::say(format_args!("ignoring all but the first {MOST_HOSTS} hosts in {HOSTS_VARIABLE}"));
            break;
        }
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() {
        return Vec::new();
    }
    let names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
    let settings = &connection::Settings::read();
    thread::scope(|scope| {
        let start = |name| process::spawn_scoped(scope, "ferrocl-connect", move || connect(name, settings));
        let attempts: Vec<_> = names.iter().map(|name| (name, start(name))).collect();
        let hosts = attempts.into_iter().map(|(name, attempt)| {
            let devices = match attempt {
                Ok(thread) => thread.join().unwrap_or_else(|_| Err("the driver met an internal error".into())),
                Err(_) => connect(name, settings),
            };
            Host { name: printable(name, usize::MAX), devices }
        });
        hosts.collect()
    })
}

fn connect(host: &str, settings: &connection::Settings) -> Result<Vec<Arc<dyn Device>>, String> {
    let connection = Connection::start(host, settings)?;
    let devices = devices_of(host, connection.clone(), BATCH_BYTES)?;
    connection.mark_established();
    Ok(devices)
}
