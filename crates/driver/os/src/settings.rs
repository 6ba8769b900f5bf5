//! Environment variables. An empty one counts as unset, and a set-user-id program has none.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use ferrocl_abi::code::Tier;

use crate::process::PerProcess;

pub fn raw(name: &str) -> Option<OsString> {
    // SAFETY: `getauxval` only reads the process's auxiliary vector.
    let privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    env::var_os(name).filter(|value| !privileged && !value.is_empty())
}

/// A path that no later change of the working folder affects.
pub fn path(name: &str) -> Option<PathBuf> {
    std::path::absolute(raw(name)?).ok()
}

/// A value that `parse` accepts. Any other is ignored, with a line that says what was `expected`.
pub fn parsed<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = raw(name)?;
    let text = value.to_string_lossy();
    let result = parse(text.trim());
    if result.is_none() {
        say(format_args!("ignoring {name}={text}: expected {expected}"));
    }
    result
}

/// The entries of a list with commas, without the spaces around them.
pub fn list(name: &str) -> Vec<OsString> {
    let value = raw(name).unwrap_or_default();
    let entries = value.as_bytes().split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    entries.filter(|entry| !entry.is_empty()).map(|entry| OsStr::from_bytes(entry).into()).collect()
}

/// The places in `known` of the words of a list with commas, in its order and each once. Other words are ignored, with
/// one line for all of them.
pub fn choices(name: &str, known: &[&str]) -> Vec<usize> {
    let Some(value) = raw(name) else { return Vec::new() };
    let text = value.to_string_lossy();
    let (mut chosen, mut unknown) = (Vec::new(), Vec::new());
    for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        match known.iter().position(|known| *known == word) {
            Some(index) if chosen.contains(&index) => {}
            Some(index) => chosen.push(index),
            None => unknown.push(word),
        }
    }
    if !unknown.is_empty() {
        say(format_args!("ignoring {} in {name}={text}: expected {}", unknown.join(","), known.join(" or ")));
    }
    chosen
}

/// A switch, which is off unless it is set to 1.
pub fn is_on(name: &str) -> bool {
    parsed(name, "0 or 1", |text| ["0", "1"].contains(&text).then(|| text == "1")).unwrap_or(false)
}

/// Whether `FERROCL_LOG` asks for an account of the driver's work.
pub fn logging() -> bool {
    static LOGGING: PerProcess<bool> = PerProcess::new();
    *LOGGING.get_or_init(|| is_on("FERROCL_LOG"))
}

/// The only tier that `FERROCL_TIER` allows.
pub fn forced_tier() -> Option<Tier> {
    static TIER: PerProcess<Option<Tier>> = PerProcess::new();
    let parse = |text: &str| match text {
        "quick" => Some(Tier::Quick),
        "full" => Some(Tier::Full),
        _ => None,
    };
    *TIER.get_or_init(|| parsed("FERROCL_TIER", "quick or full", parse))
}

/// The only [width](ferrocl_abi::code::Version::width) that `FERROCL_WIDTH` allows.
pub fn forced_width() -> Option<u32> {
    static WIDTH: PerProcess<Option<u32>> = PerProcess::new();
    let parse = |text: &str| text.parse().ok().filter(|width: &u32| width.is_power_of_two() && *width <= 64);
    *WIDTH.get_or_init(|| parsed("FERROCL_WIDTH", "a power of two up to 64", parse))
}

/// Set by `ferrocl check`, for the program that it runs.
pub const CHECK_VARIABLE: &str = "FERROCL_CHECK_RECORDS";

/// The file for findings, if kernels are checked.
#[inline]
pub fn check_records() -> Option<&'static Path> {
    static RECORDS: PerProcess<Option<PathBuf>> = PerProcess::new();
    RECORDS.get_or_init(|| path(CHECK_VARIABLE)).as_deref()
}

pub fn log(line: fmt::Arguments<'_>) {
    if logging() {
        say(line);
    }
}

/// Tells the user why a setting of theirs has no effect.
pub fn say(line: fmt::Arguments<'_>) {
    // There is nobody to tell if standard error is closed.
    let _ = io::stderr().write_all(format!("ferrocl: {line}\n").as_bytes());
}
