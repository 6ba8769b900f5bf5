//! `ferrocl cache`: shows or clears the disk cache of compiled kernels.

use std::process::ExitCode;

use anyhow::{Context, Result};
use ferrocl_jit::compiler::cache::Cache;
use serde::Serialize;

use crate::{output, units};

/// Show or clear the cache of compiled kernels
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ferrocl cache --clear")]
pub struct Arguments {
    /// Remove all entries first. Running programs are not harmed
    #[arg(long)]
    clear: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    /// None if the cache is off.
    folder: Option<String>,
    entries: usize,
    bytes: u64,
    limit_bytes: u64,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let report = Cache::get().map(|cache| self.visit(cache)).transpose()?.unwrap_or_default();
        output::print(self.json, &report, |out, Report { folder, entries, bytes, limit_bytes }| match folder {
            Some(folder) => {
                let (size, limit) = (units::bytes(*bytes), units::bytes(*limit_bytes));
                writeln!(out, "Folder   {folder}\nEntries  {entries}\nSize     {size} of {limit}")
            }
            None => writeln!(out, "The cache is off: FERROCL_CACHE_MIB is 0, or there is no home folder."),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn visit(&self, cache: &Cache) -> Result<Report> {
        let folder = cache.folder.display().to_string();
        if self.clear {
            cache.shrink_to(0).with_context(|| format!("cannot clear {folder}"))?;
        }
        let entries = cache.entries().with_context(|| format!("cannot read {folder}"))?;
        let bytes = entries.iter().map(|entry| entry.bytes).sum();
        Ok(Report { folder: Some(folder), entries: entries.len(), bytes, limit_bytes: cache.limit })
    }
}
