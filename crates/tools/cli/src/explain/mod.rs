//! `ferrocl explain`: the source, with the remarks that the vectorizer made while it generated the code. It takes a file,
//! or runs a program and takes the kernels that it launched.

mod columns;
pub mod listing;
pub mod notes;
pub mod ran;
mod save;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::builder::ArgPredicate;
use ferrocl_abi::code::Format;
use ferrocl_abi::target::Target;
use serde::Serialize;

use self::notes::Explained;
use self::ran::Ran;
use crate::output::{self, BOLD, Destination, FAINT, printable};
use crate::recording::Recording;
use crate::source::{self, Content, Input};
use crate::{child, run};

/// Stands for the file where a program is given.
const NO_FILE: &str = "-";
/// The options that make the remarks, and keep the text that they are about.
const LINE_TABLES: &str = "-gline-tables-only -gembed-source";

/// Show how kernels are vectorized for the CPU, line by line: those of a file, or those that a program runs
#[derive(clap::Args)]
#[command(
    mut_arg("file", |file| {
        let file = file.help("OpenCL C or C++ for OpenCL (.clcpp). With --json and a program, the file for the report");
        file.index(1).required(false).required_unless_present("program").default_value_if("program", ArgPredicate::IsPresent, NO_FILE)
    }),
    after_help = "With a program, the report goes to standard error, and the exit status is the program's.\n\n\
        Examples:\n  ferrocl explain blur.cl --kernel blur --local-size 16x16\n  \
        ferrocl explain --save kernels -- python3 simulate.py"
)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write the source of the program's kernels into this folder
    #[arg(long, value_name = "FOLDER", requires = "program")]
    save: Option<PathBuf>,
    /// Only so many of the program's kernels: those that took longest
    #[arg(long, value_name = "NUMBER", requires = "program")]
    top: Option<usize>,
    /// A program and its arguments. It runs on Ferrocl
    #[arg(index = 2, last = true)]
    program: Vec<OsString>,
}

#[derive(Serialize)]
struct Report<Kernel> {
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<String>,
    kernels: Vec<Kernel>,
}

impl Arguments {
    pub fn run(mut self) -> Result<ExitCode> {
        let target = self.input.target_or_host();
        ensure!(matches!(target, Target::Cpu(_)), "only code for a CPU is vectorized; see `ferrocl build --emit ptx`");
        // `--` may also guard the name of a file.
        let is_source =
            |path| Path::new(path).metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 == 0);
        if self.input.file == Path::new(NO_FILE)
            && matches!(&self.program[..], [only] if is_source(only) || ends_like_source(only))
        {
            self.input.file = self.program.remove(0).into();
        }
        if self.program.is_empty() { self.explain_file(&target) } else { self.explain_program(&target) }
    }

    fn explain_file(&self, target: &Target) -> Result<ExitCode> {
        let (input, content) = (&self.input, self.input.read()?);
        let Content::Text(_) = &content else { bail!("{} is not source code", input.file.display()) };
        let program = input.compile(content, target, &[LINE_TABLES])?;
        let mut kernels = Vec::new();
        for kernel in input.kernels(&program)? {
            let generate = |version| input.generate(&program, kernel, target, version, Format::LlvmIr);
            kernels.push(notes::explain(&kernel.name, input.version(kernel, target)?, target, generate)?);
        }
        let report = Report { target: source::target_name(target), program: None, kernels };
        output::print(self.json, &report, |out, report| {
            writeln!(out, "{} for {}", input.file.display(), report.target)?;
            report.kernels.iter().try_for_each(|kernel| write_kernel(out, kernel, &input.file))
        })?;
        if input.local_size.is_none() && !self.json {
            output::note("a launch's sizes and arguments can change these choices; see --local-size and --argument")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn explain_program(&self, target: &Target) -> Result<ExitCode> {
        let file = Some(self.input.file.clone()).filter(|file| file != Path::new(NO_FILE));
        ensure!(file.is_none() || self.json, "give a file or a program, and not both");
        ensure!(
            !file.as_ref().is_some_and(|file| ends_like_source(file.as_os_str())),
            "the report would replace a source file"
        );
        ensure!(!self.input.shapes_the_code(), "a program has its own options, sizes and arguments");
        let destination = Destination::new(self.json.then_some(file));
        destination.check()?;
        self.save.iter().try_for_each(|folder| save::prepare(folder))?;

        let mut command = run::on_ferrocl(&self.program)?;
        child::build_from_source(&mut command);
        let (status, recording) = Recording::make(command)?;
        let launched = ran::kernels(&recording);
        let names: Vec<_> = launched.iter().map(|kernel| kernel.name().to_owned()).collect();
        let is_wanted = |kernel: &ran::Kernel| self.input.kernel.as_ref().is_none_or(|wanted| wanted == kernel.name());
        let chosen: Vec<_> = launched.into_iter().filter(is_wanted).take(self.top.unwrap_or(usize::MAX)).collect();
        let mut kernels = ran::explain(&recording, &chosen, target);
        let saved =
            self.save.iter().try_for_each(|folder| save::sources(folder, &recording.programs, &chosen, &mut kernels));

        let report =
            Report { target: source::target_name(target), program: Some(child::title(&self.program)), kernels };
        destination.deliver(&report, write_program)?;
        saved?;
        match &self.input.kernel {
            _ if names.is_empty() => output::note("the program launched no kernel, or its ICD loader takes no layers")?,
            Some(wanted) if !names.contains(wanted) && status.success() => {
                bail!("the program launched no kernel `{wanted}`; it launched: {}", printable(&names.join(", ")))
            }
            _ => {}
        }
        Ok(child::end_like(status))
    }
}

fn ends_like_source(name: &std::ffi::OsStr) -> bool {
    Path::new(name).extension().is_some_and(|ending| ending == "cl" || ending == "clcpp")
}

fn write_kernel(out: &mut dyn Write, kernel: &Explained, file: &Path) -> io::Result<()> {
    let elsewhere = kernel.file.as_ref().filter(|own| Path::new(own) != file);
    let place = elsewhere.map(|own| format!(" in {}", printable(own))).unwrap_or_default();
    writeln!(out, "\n{BOLD}{}{BOLD:#}{place}", kernel.name)?;
    listing::write(out, kernel)
}

fn write_program(out: &mut dyn Write, report: &Report<Ran>) -> io::Result<()> {
    let program = printable(report.program.as_deref().unwrap_or_default());
    writeln!(out, "\n{BOLD}Kernels of {program}{BOLD:#}, slowest first, for {}", report.target)?;
    for kernel in &report.kernels {
        writeln!(out, "\n{BOLD}{}{BOLD:#}: {}", printable(&kernel.explained.name), kernel.summary())?;
        for (name, value) in kernel.facts() {
            writeln!(out, "  {FAINT}{name}:{FAINT:#} {}", printable(&value))?;
        }
        listing::write(out, &kernel.explained)?;
    }
    Ok(())
}
