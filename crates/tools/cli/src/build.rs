//! `ferrocl build`: compiles a file without a host program, and lists its kernels, prints their code, writes a program
//! binary, or writes their Rust bindings.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use ferrocl::info::work_group;
use ferrocl::{AddressSpace, Context, Device, Error, Parameter, ProgramBuilder};
use ferrocl_abi::binary;
use ferrocl_abi::code::Format;
use ferrocl_abi::program::{Access, Argument, ArgumentKind, Kernel};
use ferrocl_abi::target::Target;
use ferrocl_abi::vulkan::Profile;
use serde::Serialize;

use crate::output::{self, BOLD};
use crate::source::{self, Content, Input};
use crate::{devices, units};

/// The GPU of `--emit ptx` if none is named.
const USUAL_GPU: Target = Target::Nvidia { compute_capability: 90 };

/// Compile a file of kernels and list them, or print their code
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ferrocl build blur.cl -D RADIUS=3 -o blur.bin\n  \
    ferrocl build blur.cl --target sm_90 --emit ptx\n  ferrocl build blur.cl --emit rust --name Blur -o src/blur.rs")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Write a program binary to this file, or with --emit the code
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the optimised code of each kernel, or the typed Rust functions that `ferrocl::kernels!` would write
    #[arg(long, value_name = "FORM", conflicts_with = "json")]
    emit: Option<Form>,
    /// The name of the struct that --emit rust writes [default: Kernels]
    #[arg(long, value_parser = parse_identifier)]
    name: Option<String>,
    /// Build with the driver of a device, of any vendor: its number or words, as for `ferrocl devices`
    #[arg(long, value_name = "WORDS", conflicts_with_all = ["target", "emit", "local_size", "arguments"])]
    device: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    Llvm,
    Asm,
    Ptx,
    Spirv,
    Rust,
}

fn parse_identifier(name: &str) -> Result<String> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_one_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    ensure!(starts_well && is_one_word, "expected a name for a Rust struct, such as Blur");
    Ok(name.into())
}

#[derive(Serialize)]
struct Report {
    target: String,
    kernels: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    arguments: Vec<Declared>,
    local_bytes: u64,
    private_bytes: u64,
    max_work_group_size: u64,
    preferred_work_group_multiple: u64,
    required_work_group_size: Option<[u64; 3]>,
}

#[derive(Serialize)]
struct Declared {
    name: String,
    #[serde(rename = "type")]
    declaration: String,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let content = self.input.read()?;
        if let Some(path) = &self.output {
            let is_input =
                path.canonicalize().ok().is_some_and(|path| Some(path) == self.input.file.canonicalize().ok());
            ensure!(!is_input, "the output would replace {}", self.input.file.display());
        }
        ensure!(self.name.is_none() || self.emit == Some(Form::Rust), "--name is for --emit rust");
        if let Some(form) = self.emit {
            let text = match form {
                Form::Rust => self.input.rust_bindings(content, self.name.as_deref())?.into_bytes(),
                Form::Llvm | Form::Asm | Form::Ptx | Form::Spirv => self.code(content, form)?,
            };
            match &self.output {
                Some(path) => output::save(path, |out| out.write_all(&text))?,
                None => io::stdout().write_all(&text)?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        let (report, binary) = match &self.device {
            Some(words) => self.on_device(content, &devices::find(Some(words))?[0])?,
            None => self.offline(content)?,
        };
        if let Some(path) = &self.output {
            output::save(path, |out| out.write_all(&binary))?;
        }
        output::print(self.json, &report, write_report)?;
        Ok(ExitCode::SUCCESS)
    }

    /// The code of all kernels, one after the other.
    fn code(&self, content: Content, form: Form) -> Result<Vec<u8>> {
        let target = match (form, self.input.target()) {
            (Form::Ptx, None) => USUAL_GPU,
            (Form::Ptx, Some(Target::Cpu(_))) => bail!("PTX needs a GPU as its target, such as --target sm_90"),
            (Form::Ptx, Some(Target::Vulkan(_))) => bail!("code for Vulkan is SPIR-V; see --emit spirv"),
            (Form::Spirv, None) => Target::Vulkan(Profile::TYPICAL),
            (Form::Spirv, Some(Target::Cpu(_) | Target::Nvidia { .. })) => bail!("SPIR-V needs --target vulkan"),
            _ => self.input.target_or_host(),
        };
        let program = self.input.compile(content, &target, &[])?;
        let format = match form {
            Form::Llvm => Format::LlvmIr,
            Form::Spirv if self.output.is_some() || !io::stdout().is_terminal() => Format::Loadable,
            _ => Format::Assembly,
        };
        let (kernels, mut text) = (self.input.kernels(&program)?, Vec::new());
        if format == Format::Loadable && kernels.len() != 1 {
            let names: Vec<_> = kernels.iter().map(|kernel| &*kernel.name).collect();
            bail!("a SPIR-V module holds one kernel; choose it with --kernel from: {}", names.join(", "));
        }
        for kernel in kernels {
            let version = self.input.version(kernel, &target)?;
            text.extend(self.input.generate(&program, kernel, &target, version, format)?.bytes);
        }
        Ok(text)
    }

    fn offline(&self, content: Content) -> Result<(Report, Vec<u8>)> {
        let target = self.input.target_or_host();
        let program = self.input.compile(content, &target, &[])?;
        let kernels = self.input.kernels(&program)?.into_iter().map(|kernel| list(kernel, &target)).collect();
        Ok((Report { target: source::target_name(&target), kernels }, binary::encode(&program)))
    }

    fn on_device(&self, content: Content, chosen: &devices::Listed) -> Result<(Report, Vec<u8>)> {
        let builder = match content {
            Content::Text(text) => ProgramBuilder::source(ferrocl_text::normalize(&self.input.with_structs(text)?)),
            Content::SpirV(module) => ProgramBuilder::spirv(module),
            Content::Binary(program) => ProgramBuilder::binaries(vec![binary::encode(&program)]),
        };
        let context = Context::new(std::slice::from_ref(&chosen.device))?;
        let program = builder.option(self.input.options()).build(&context).map_err(|error| match error {
            Error::Build { log, .. } => self.input.refusal(&log),
            other => other.into(),
        })?;
        source::write_log(&program.log()?);
        let kernels = self.input.choose(program.kernels()?, ferrocl::Kernel::name)?;
        let kernels = kernels.iter().map(|kernel| ask(kernel, &chosen.device)).collect::<Result<_>>()?;
        let binary = match self.output {
            Some(_) => program.binaries()?.pop().context("the driver gives no binary")?,
            None => Vec::new(),
        };
        Ok((Report { target: chosen.name.clone(), kernels }, binary))
    }
}

fn list(kernel: &Kernel, target: &Target) -> Listed {
    Listed {
        name: kernel.name.clone(),
        arguments: kernel.declared_arguments().iter().map(declare).collect(),
        local_bytes: kernel.local_bytes,
        private_bytes: kernel.private_bytes,
        max_work_group_size: source::group_limit(kernel, target),
        preferred_work_group_multiple: kernel.required_sub_group_size.unwrap_or(target.sub_group_size()).into(),
        required_work_group_size: kernel.required_local_size.map(|sides| sides.map(u64::from)),
    }
}

fn declare(argument: &Argument) -> Declared {
    let info = argument.info.clone().unwrap_or_default();
    let access = |access| match access {
        Access::ReadOnly => "read_only",
        Access::WriteOnly => "write_only",
        Access::ReadWrite => "read_write",
    };
    let qualifier = match argument.kind {
        ArgumentKind::Global => "global".into(),
        ArgumentKind::Constant => "constant".into(),
        ArgumentKind::Local => "local".into(),
        ArgumentKind::Image { access: kind, .. } => access(kind).into(),
        ArgumentKind::Pipe { access: kind } => format!("{} pipe", access(kind)),
        ArgumentKind::Value { .. } | ArgumentKind::Sampler | ArgumentKind::Queue => String::new(),
    };
    // SPIR-V need not name its types.
    let type_name = match argument.kind {
        _ if !info.type_name.is_empty() => info.type_name,
        ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Local => "void*".into(),
        ArgumentKind::Value { .. } => format!("<{} bytes>", argument.size),
        _ => "<object>".into(),
    };
    Declared::new(info.name, &qualifier, info.is_const, &type_name)
}

impl Declared {
    fn new(name: String, qualifier: &str, is_const: bool, type_name: &str) -> Self {
        let constness = if is_const && qualifier != "constant" { " const" } else { "" };
        Self { name, declaration: format!("{qualifier}{constness} {type_name}").trim().into() }
    }
}

fn ask(kernel: &ferrocl::Kernel, device: &Device) -> Result<Listed> {
    let declare = |parameter: &Parameter| {
        let space = match parameter.space {
            _ if !parameter.type_name.ends_with('*') => "",
            AddressSpace::Global => "global",
            AddressSpace::Constant => "constant",
            AddressSpace::Local => "local",
            AddressSpace::Private => "",
        };
        Declared::new(parameter.name.clone(), space, parameter.is_const, &parameter.type_name)
    };
    let size = |property| kernel.work_group_info(device, property).map(|size: usize| size as u64);
    let required = kernel.work_group_info(device, work_group::COMPILE_WORK_GROUP_SIZE)?;
    let required = <[usize; 3]>::try_from(required).ok().filter(|sides| sides[0] > 0);
    Ok(Listed {
        name: kernel.name().into(),
        arguments: kernel.parameters().unwrap_or_default().iter().map(declare).collect(),
        local_bytes: kernel.work_group_info(device, work_group::LOCAL_MEM_SIZE)?,
        private_bytes: kernel.work_group_info(device, work_group::PRIVATE_MEM_SIZE)?,
        max_work_group_size: size(work_group::WORK_GROUP_SIZE)?,
        preferred_work_group_multiple: size(work_group::PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?,
        required_work_group_size: required.map(|sides| sides.map(|side| side as u64)),
    })
}

fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "{} for {}", units::count(report.kernels.len() as u64, "kernel"), report.target)?;
    for kernel in &report.kernels {
        let arguments = kernel.arguments.iter().map(|it| format!("{} {}", it.declaration, it.name).trim().to_owned());
        writeln!(out, "\n{BOLD}{}{BOLD:#}({})", kernel.name, arguments.collect::<Vec<_>>().join(", "))?;
        let (most, multiple) = (kernel.max_work_group_size, kernel.preferred_work_group_multiple);
        match kernel.required_work_group_size {
            Some([x, y, z]) => writeln!(out, "  work-group      exactly {x} x {y} x {z}")?,
            None => writeln!(out, "  work-group      up to {most} work-items, best in multiples of {multiple}")?,
        }
        writeln!(out, "  local memory    {} per work-group", units::bytes(kernel.local_bytes))?;
        writeln!(out, "  private memory  {} per work-item", units::bytes(kernel.private_bytes))?;
    }
    Ok(())
}
