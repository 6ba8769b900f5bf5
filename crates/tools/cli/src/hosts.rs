//! The hosts of `FERROCL_REMOTE`, for `devices` and `doctor`.

use std::env;
use std::io::{self, Write};

use ferrocl_remote::HOSTS_VARIABLE;

use crate::{table, units};

pub struct Host {
    pub name: String,
    pub finding: String,
    /// Present if it gives no device.
    pub fix: Option<String>,
}

/// Tries each host, and leaves only those that answer in the variable, so that no driver waits for the others again.
/// It must come before the command starts a thread or loads a driver.
pub fn keep_reachable() -> Vec<Host> {
    let describe = |ferrocl_remote::Host { name, devices }| match devices {
        Ok(devices) => {
            Host { name, finding: format!("offers {}", units::count(devices.len() as u64, "device")), fix: None }
        }
        Err(cause) => {
            let fix = "make `ssh HOST ferrocl --version` show this release, with no prompt";
            Host { name, finding: format!("cannot be used: {cause}"), fix: Some(fix.into()) }
        }
    };
    let hosts: Vec<_> = ferrocl_remote::survey().into_iter().map(describe).collect();
    let reachable: Vec<_> = hosts.iter().filter(|host| host.fix.is_none()).map(|host| host.name.as_str()).collect();
    if reachable.len() < hosts.len() {
        // SAFETY: the survey's threads have ended, and no other has started.
        unsafe { env::set_var(HOSTS_VARIABLE, reachable.join(",")) };
    }
    hosts
}

pub fn write_table(out: &mut dyn Write, hosts: &[Host]) -> io::Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    table::write(out, ["Host", "State"], hosts.iter().map(|host| [host.name.clone(), host.finding.clone()]))
}
