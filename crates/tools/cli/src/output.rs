//! Where reports go. Styles reach only a terminal.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn write_json(out: &mut dyn Write, report: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}

/// Prints a report as JSON or as text.
pub fn print<T: Serialize>(
    json: bool,
    report: &T,
    as_text: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    if json { write_json(&mut io::stdout().lock(), report) } else { as_text(&mut anstream::stdout().lock(), report) }
}

pub fn note(text: &str) -> io::Result<()> {
    writeln!(anstream::stderr(), "{NOTABLE}note{NOTABLE:#}: {text}")
}

/// Text from a file or a driver, without the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written =
        File::create(path).map(BufWriter::new).and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    written.with_context(|| unwritable(path))
}

/// Finds a bad path before a long run rather than after it, and changes nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let tried = match path.metadata() {
        // Opening a pipe twice would end its reader.
        Ok(status) if !status.is_file() && !status.is_dir() => Ok(()),
        Ok(_) => File::options().append(true).open(path).map(drop),
        Err(_) if path.is_symlink() => Ok(()),
        Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    tried.with_context(|| unwritable(path))
}

/// For the subcommands that share their output with a program.
#[derive(clap::Args)]
pub struct Destination {
    /// Write the report as JSON: to FILE, or else to standard output once the program has ended
    #[arg(long, value_name = "FILE")]
    json: Option<Option<PathBuf>>,
}

impl Destination {
    pub fn new(json: Option<Option<PathBuf>>) -> Self {
        Self { json }
    }

    pub fn check(&self) -> Result<()> {
        self.json.iter().flatten().try_for_each(|path| check_writable(path))
    }

    pub fn deliver<T: Serialize>(
        &self,
        report: &T,
        as_text: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
    ) -> Result<()> {
        match &self.json {
            Some(None) => return Ok(write_json(&mut io::stdout().lock(), report)?),
            Some(Some(path)) => save(path, |out| write_json(out, report))?,
            None => {}
        }
        Ok(as_text(&mut anstream::stderr().lock(), report)?)
    }
}
