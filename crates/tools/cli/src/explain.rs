//! `ferrocl explain`: the source, with the remarks that the vectorizer made while it generated the code.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::builder::styling::Style;
use ferrocl_abi::code::{Format, Remark, RemarkKind, Version};
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::target::Target;
use serde::Serialize;

use crate::output::{self, BOLD, FAINT, GOOD, NOTABLE, printable};
use crate::source::{self, Content, Input};

/// Lines of source around those with remarks.
const CONTEXT: u32 = 2;

/// Show how the kernels of a file are vectorized for the CPU, line by line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ferrocl explain blur.cl --kernel blur --local-size 16x16")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    target: String,
    kernels: Vec<Explained>,
}

#[derive(Serialize)]
struct Explained {
    name: String,
    remarks: Vec<Note>,
}

#[derive(Serialize)]
struct Note {
    /// None if it is about the whole kernel.
    line: Option<u32>,
    kind: &'static str,
    /// What the text report calls the kind.
    #[serde(skip)]
    label: &'static str,
    text: String,
    hint: Option<String>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let (content, target) = (self.input.read()?, self.input.target_or_host());
        ensure!(matches!(target, Target::Cpu(_)), "only code for a CPU is vectorized; see `ferrocl build --emit ptx`");
        let Content::Text(text) = &content else { bail!("{} is not source code", self.input.file.display()) };
        let text = ferrocl_text::decode(text);
        let program = self.input.compile(content, &target, &["-gline-tables-only"])?;
        let mut kernels = Vec::new();
        for kernel in self.input.kernels(&program)? {
            let remarks = self.remarks(&program, kernel, &target)?.into_iter().map(Note::from).collect();
            kernels.push(Explained { name: kernel.name.clone(), remarks });
        }
        let lines: Vec<_> = text.lines().collect();
        output::print(self.json, &Report { target: source::target_name(&target), kernels }, |out, report| {
            writeln!(out, "{} for {}", self.input.file.display(), report.target)?;
            report.kernels.iter().try_for_each(|kernel| write_kernel(out, kernel, &lines))
        })?;
        if self.input.local_size.is_none() && !self.json {
            output::note("a launch's sizes and arguments can change these choices; see --local-size and --argument")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn remarks(&self, program: &Program, kernel: &Kernel, target: &Target) -> Result<BTreeSet<Remark>> {
        use RemarkKind::*;
        let version = self.input.version(kernel, target)?;
        let ask =
            |version| self.input.generate(program, kernel, target, version, Format::LlvmIr).map(|code| code.remarks);
        let mut remarks = BTreeSet::from_iter(ask(version.clone())?);
        // Scalar code has nothing to remark on, and the reader wants to know what stood in the way of vectors.
        if remarks.iter().all(|remark| matches!(remark.kind, Gang | BarrierState)) {
            let forced = ask(Version { width: Some(target.sub_group_size()), ..version })?;
            let costly = forced.into_iter().filter(|remark| matches!(remark.kind, Gather | Scatter | DivergentLoop));
            remarks.extend(
                costly.map(|remark| Remark { text: format!("if it were vectorized: {}", remark.text), ..remark }),
            );
        }
        // The test before a loop is part of the loop.
        let loops: Vec<_> =
            remarks.iter().filter(|remark| remark.kind == DivergentLoop).map(|remark| remark.line).collect();
        remarks.retain(|remark| remark.kind != DivergentBranch || !loops.contains(&remark.line));
        Ok(remarks)
    }
}

impl From<Remark> for Note {
    fn from(Remark { line, kind, text, hint, .. }: Remark) -> Self {
        let label = match kind {
            RemarkKind::Gang => "gang",
            RemarkKind::Contiguous => "contiguous",
            RemarkKind::Shuffled => "strided",
            RemarkKind::TestedAtRunTime => "run-time stride check",
            RemarkKind::Gather => "gather",
            RemarkKind::Scatter => "scatter",
            RemarkKind::DivergentBranch => "divergent branch",
            RemarkKind::DivergentLoop => "divergent loop",
            RemarkKind::Serialized => "serialized",
            RemarkKind::BarrierState => "live across the barrier",
            RemarkKind::DoubleLiteral => "double literal",
            RemarkKind::WideDivision => "64-bit division",
            RemarkKind::LargePrivateArray => "private array",
        };
        let kind = match kind {
            RemarkKind::Gang => "gang",
            RemarkKind::Contiguous => "contiguous",
            RemarkKind::Shuffled => "shuffled",
            RemarkKind::TestedAtRunTime => "tested_at_run_time",
            RemarkKind::DivergentBranch => "divergent_branch",
            RemarkKind::BarrierState => "barrier_state",
            RemarkKind::DivergentLoop => "divergent_loop",
            RemarkKind::Gather => "gather",
            RemarkKind::Scatter => "scatter",
            RemarkKind::Serialized => "serialized",
            RemarkKind::DoubleLiteral => "double_literal",
            RemarkKind::WideDivision => "wide_division",
            RemarkKind::LargePrivateArray => "private_array",
        };
        Self { line: (line > 0).then_some(line), kind, label, text, hint }
    }
}

impl Note {
    fn style(&self) -> Style {
        if self.hint.is_some() || self.kind == "divergent_branch" { NOTABLE } else { GOOD }
    }
}

fn write_kernel(out: &mut dyn Write, kernel: &Explained, lines: &[&str]) -> io::Result<()> {
    let mut hinted = BTreeSet::new();
    let mut write_note = |out: &mut dyn Write, margin: &str, note: &Note| {
        let style = note.style();
        writeln!(out, "{margin}{style}{}{style:#}: {}", note.label, note.text)?;
        // Each hint is given once for a kernel.
        if let Some(hint) = &note.hint
            && hinted.insert(hint.clone())
        {
            writeln!(out, "{margin}{BOLD}hint{BOLD:#}: {hint}")?;
        }
        io::Result::Ok(())
    };
    writeln!(out, "\n{BOLD}{}{BOLD:#}", kernel.name)?;
    let is_placed = |note: &&Note| note.line.is_some_and(|line| line as usize <= lines.len());
    let (placed, general): (Vec<_>, Vec<_>) = kernel.remarks.iter().partition(is_placed);
    for note in general {
        write_note(out, "  ", note)?;
    }

    let around = |line: u32| line.saturating_sub(CONTEXT).max(1)..=(line + CONTEXT).min(lines.len() as u32);
    let shown: BTreeSet<_> = placed.iter().filter_map(|note| note.line).flat_map(around).collect();
    let mut notes = placed.into_iter().peekable();
    for &number in &shown {
        if !shown.contains(&(number - 1)) {
            writeln!(out)?;
        }
        let text = printable(lines[number as usize - 1]);
        writeln!(out, "{FAINT}{number:5} |{FAINT:#}{}", format!(" {text}").trim_end())?;
        let indent = " ".repeat(text.len() - text.trim_start().len());
        while let Some(note) = notes.next_if(|note| note.line == Some(number)) {
            write_note(out, &format!("      {FAINT}|{FAINT:#} {indent}^ "), note)?;
        }
    }
    Ok(())
}
