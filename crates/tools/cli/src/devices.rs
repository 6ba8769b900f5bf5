//! `ferrocl devices`: lists the devices of all drivers, and finds the ones that `--device` names.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ferrocl::info::{self, Value};
use ferrocl::{Device, Driver, Error};
use serde::Serialize;
use serde_json::json;

use crate::output::{self, BOLD, printable};
use crate::{hosts, install, table, units};

/// List the devices of all OpenCL platforms
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ferrocl devices\n  ferrocl devices --device cpu max_work_group_size")]
pub struct Arguments {
    /// Print only these properties, such as max_compute_units or CL_PLATFORM_VERSION
    #[arg(value_name = "PROPERTY", conflicts_with = "all")]
    properties: Vec<String>,
    /// Print every property
    #[arg(long)]
    all: bool,
    /// Only devices with this number, or with these words in their platform, name or type
    #[arg(long, value_name = "WORDS")]
    device: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct Listed {
    number: usize,
    platform: String,
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    version: String,
    compute_units: u32,
    memory_bytes: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    properties: BTreeMap<String, serde_json::Value>,
    #[serde(skip)]
    pub device: Device,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let is_overview = self.properties.is_empty() && self.device.is_none() && !self.all && !self.json;
        let hosts = if is_overview { hosts::keep_reachable() } else { Vec::new() };
        let listed = self.list();
        hosts::write_table(&mut anstream::stdout().lock(), &hosts)?;
        listed
    }

    fn list(self) -> Result<ExitCode> {
        let mut devices = find(self.device.as_deref())?;
        let names = if self.all { all_names() } else { self.properties };
        let mut answers = Vec::new();
        for listed in &mut devices {
            let values = names.iter().map(|name| query(&listed.device, name)).collect::<Result<Vec<_>>>()?;
            listed.properties = names.iter().cloned().zip(values.iter().map(as_json)).collect();
            answers.push(values);
        }
        output::print(self.json, &devices, |out, devices| match &names[..] {
            [] => write_table(out, devices),
            [_] => answers.iter().flatten().try_for_each(|value| writeln!(out, "{}", as_text(value))),
            _ => devices.iter().zip(&answers).try_for_each(|(listed, values)| write_all(out, listed, &names, values)),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The devices that the loader offers, and Ferrocl's own even if it is not registered. There is at least one.
pub fn find(words: Option<&str>) -> Result<Vec<Listed>> {
    let mut devices = Driver::system().and_then(|loader| loader.devices()).unwrap_or_default();
    let is_ours =
        |device: &Device| device.platform().and_then(|it| it.name()).is_ok_and(|it| it == install::PLATFORM_NAME);
    if !devices.iter().any(is_ours)
        && let Ok(driver) = install::open_driver()
    {
        devices.extend(driver.devices()?);
    }
    ensure!(!devices.is_empty(), "there is no OpenCL device; `ferrocl doctor` tells why");
    let mut listed = devices.into_iter().enumerate().map(describe).collect::<Result<Vec<_>>>()?;
    if let Some(words) = words {
        listed.retain(|listed| listed.matches(words));
        ensure!(!listed.is_empty(), "no device matches `{words}`; `ferrocl devices` lists them");
    }
    Ok(listed)
}

fn describe((number, device): (usize, Device)) -> Result<Listed> {
    let version = device.version()?;
    Ok(Listed {
        number,
        platform: device.platform()?.name()?,
        name: device.name()?,
        kind: device.kind()?.to_string(),
        version: format!("{}.{}", version.major, version.minor),
        compute_units: device.info(info::device::MAX_COMPUTE_UNITS)?,
        memory_bytes: device.info(info::device::GLOBAL_MEM_SIZE)?,
        properties: BTreeMap::new(),
        device,
    })
}

impl Listed {
    fn matches(&self, words: &str) -> bool {
        let suffix = self.device.platform().and_then(|platform| platform.info(info::platform::ICD_SUFFIX_KHR));
        let suffix = suffix.unwrap_or_default();
        let text = format!("{} {} {} {suffix}", self.platform, self.name, self.kind).to_lowercase();
        let has_all = || words.to_lowercase().split_whitespace().all(|word| text.contains(word));
        words.parse().map_or_else(|_| has_all(), |number: usize| number == self.number)
    }
}

fn all_names() -> Vec<String> {
    let of_platform = info::platform::NAMES.iter().map(|name| format!("platform_{name}"));
    of_platform.chain(info::device::NAMES.iter().map(|&name| name.into())).map(|name| name.to_lowercase()).collect()
}

/// Nothing if the device does not answer to a valid name.
fn query(device: &Device, name: &str) -> Result<Option<Value>> {
    let lower = name.to_lowercase().replace('-', "_");
    let answer = match lower.trim_start_matches("cl_").strip_prefix("platform_") {
        Some(name) => device.platform()?.query(name),
        None => device.query(name),
    };
    match answer {
        Err(unknown @ Error::Invalid(_)) if !all_names().contains(&lower) => Err(unknown.into()),
        answer => Ok(answer.ok()),
    }
}

fn as_text(value: &Option<Value>) -> String {
    value.as_ref().map_or("-".into(), |value| printable(&value.to_string()))
}

fn as_json(value: &Option<Value>) -> serde_json::Value {
    match value {
        None => json!(null),
        Some(Value::Bool(value)) => json!(value),
        Some(Value::Number(value)) => json!(value),
        Some(Value::Numbers(values)) => json!(values),
        Some(Value::Names(names)) => json!(names),
        Some(text) => json!(text.to_string()),
    }
}

fn write_table(out: &mut dyn Write, devices: &[Listed]) -> io::Result<()> {
    let rows =
        devices.iter().map(|Listed { number, platform, name, kind, version, compute_units, memory_bytes, .. }| {
            let (number, units, memory) = (number.to_string(), compute_units.to_string(), units::bytes(*memory_bytes));
            [number, platform.clone(), name.clone(), kind.clone(), version.clone(), units, memory]
        });
    table::write(out, [">#", "Platform", "Device", "Type", "OpenCL", ">Units", ">Memory"], rows)
}

fn write_all(out: &mut dyn Write, listed: &Listed, names: &[String], values: &[Option<Value>]) -> io::Result<()> {
    let Listed { number, platform, name, .. } = listed;
    writeln!(out, "{BOLD}{number}: {} on {}{BOLD:#}", printable(name), printable(platform))?;
    let width = names.iter().map(String::len).max().unwrap_or(0);
    names
        .iter()
        .zip(values)
        .try_for_each(|(name, value)| writeln!(out, "{}", format!("  {name:width$}  {}", as_text(value)).trim_end()))
}
