//! The other parts of the tree that this command lies in.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ferrocl::Driver;

pub const PLATFORM_NAME: &str = "Ferrocl";

fn part(path: &str) -> Result<PathBuf> {
    let command = env::current_exe().context("cannot tell where Ferrocl is installed")?;
    let part = command.ancestors().nth(2).unwrap_or(&command).join(path);
    part.metadata().with_context(|| format!("cannot read {}", part.display()))?;
    Ok(part)
}

pub fn driver() -> Result<PathBuf> {
    part("lib/libferrocl.so")
}

pub fn layer() -> Result<PathBuf> {
    part("lib/libferrocl_layer.so")
}

pub fn open_driver() -> Result<Driver> {
    Ok(Driver::open(driver()?)?)
}
