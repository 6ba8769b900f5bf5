//! The file that `build` and `explain` take, and how it is compiled.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ferrocl_abi::binary;
use ferrocl_abi::code::{Code, Facts, Format, Tier, Version};
use ferrocl_abi::message::{Compile, Failure, Generate, Source};
use ferrocl_abi::program::{Argument, ArgumentKind, Kernel, Program};
use ferrocl_abi::target::{CpuLevel, OLDEST_COMPUTE_CAPABILITY, Processor, Target};
use ferrocl_abi::vulkan::Profile;
use ferrocl_jit::compiler;

const FILE_LIMIT: u64 = 256 << 20;
const VULKAN_TARGETS: [(&str, Profile); 2] = [("vulkan", Profile::TYPICAL), ("vulkan-minimal", Profile::MINIMAL)];
const SPIRV_MAGIC: u32 = 0x0723_0203;

#[derive(clap::Args)]
pub struct Input {
    /// OpenCL C, C++ for OpenCL (.clcpp), SPIR-V or a Ferrocl program binary
    pub file: PathBuf,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in this folder, too
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<PathBuf>,
    /// Declare the structs that the kernels take from this Rust file, where they derive `Element`
    #[arg(long, value_name = "FILE.rs")]
    structs: Vec<PathBuf>,
    /// Build options, as clBuildProgram takes them
    #[arg(long, allow_hyphen_values = true)]
    options: Vec<String>,
    /// x86-64-v2, x86-64-v3, x86-64-v4, aarch64, aarch64-v8.2, an NVIDIA GPU such as sm_90, vulkan or vulkan-minimal [default: this machine's CPU]
    #[arg(long, value_parser = parse_target)]
    target: Option<Target>,
    /// Only this kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Make code for this work-group size, such as 256 or 16x16, as the driver does for a kernel that runs long
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub local_size: Option<LocalSize>,
    /// Make code for this value of an integer argument, as the driver does for one that stays the same
    #[arg(long = "argument", value_name = "NAME=NUMBER", value_parser = parse_argument)]
    arguments: Vec<(String, i128)>,
}

#[derive(Clone, Copy)]
pub struct LocalSize {
    sides: [u32; 3],
    dimensions: usize,
}

pub enum Content {
    Text(Vec<u8>),
    SpirV(Vec<u8>),
    Binary(Program),
}

fn parse_target(name: &str) -> Result<Target> {
    if let Some(&(_, profile)) = VULKAN_TARGETS.iter().find(|(own, _)| *own == name) {
        return Ok(Target::Vulkan(profile));
    }
    let cpu = CpuLevel::ALL.into_iter().find(|level| level.name() == name).map(|level| Target::Cpu(level.into()));
    let gpu = name.strip_prefix("sm_").and_then(|number| number.parse().ok());
    let gpu = gpu.filter(|number| (OLDEST_COMPUTE_CAPABILITY..1000).contains(number));
    cpu.or(gpu.map(|compute_capability| Target::Nvidia { compute_capability })).with_context(|| {
        let levels = CpuLevel::ALL.map(CpuLevel::name).join(", ");
        format!("expected {levels}, vulkan, vulkan-minimal, or sm_{OLDEST_COMPUTE_CAPABILITY} or later")
    })
}

fn parse_size(text: &str) -> Result<LocalSize> {
    let given = text.split(['x', ',']).map(|side| side.parse().ok().filter(|&side| side > 0));
    let given = given.collect::<Option<Vec<u32>>>().filter(|given| given.len() <= 3);
    let given = given.context("expected one to three positive numbers, such as 16x16")?;
    Ok(LocalSize { sides: std::array::from_fn(|axis| *given.get(axis).unwrap_or(&1)), dimensions: given.len() })
}

fn parse_argument(text: &str) -> Result<(String, i128)> {
    let (name, number) = text.split_once('=').context("expected a name and a number, such as width=1024")?;
    Ok((name.into(), number.parse()?))
}

fn integer_argument<'a>(kernel: &'a Kernel, name: &str) -> Option<(u32, &'a Argument)> {
    let is_named = |argument: &Argument| argument.info.as_ref().is_some_and(|info| info.name == name);
    (0..)
        .zip(&kernel.arguments)
        .find(|(_, it)| it.kind == ArgumentKind::Value { integer: true } && it.size <= 8 && is_named(it))
}

pub fn host_processor() -> Processor {
    ferrocl_cpu::processor().unwrap_or(CpuLevel::BASELINE.into())
}

pub fn target_name(target: &Target) -> String {
    match target {
        Target::Cpu(processor) => processor.level.name().into(),
        Target::Nvidia { compute_capability } => format!("sm_{compute_capability}"),
        Target::Vulkan(profile) => {
            VULKAN_TARGETS.iter().find(|(_, own)| own == profile).map_or("vulkan", |it| it.0).into()
        }
    }
}

/// The most work-items in a group. On a GPU, a kernel that needs many registers is assembled with fewer to keep it.
pub fn group_limit(kernel: &Kernel, target: &Target) -> u64 {
    match target {
        Target::Cpu(processor) => ferrocl_cpu::kernel_limits(kernel, processor.level).max_group_size,
        Target::Nvidia { .. } | Target::Vulkan(_) => 1024,
    }
}

fn quoted(flag: &str, value: impl fmt::Display) -> String {
    let value = value.to_string().replace('"', "\\\"");
    if value.contains([' ', '\t', '\'']) { format!("{flag} \"{value}\"") } else { format!("{flag} {value}") }
}

impl Input {
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    pub fn target_or_host(&self) -> Target {
        self.target.clone().unwrap_or_else(|| Target::Cpu(host_processor()))
    }

    /// Whether it has build options, a local size or arguments.
    pub fn shapes_the_code(&self) -> bool {
        let lists =
            [self.defines.len(), self.includes.len(), self.structs.len(), self.options.len(), self.arguments.len()];
        lists != [0; 5] || self.local_size.is_some()
    }

    pub fn read(&self) -> Result<Content> {
        let (name, mut bytes) = (self.file.display(), Vec::new());
        let read = File::open(&self.file).and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut bytes));
        let length = read.with_context(|| format!("cannot read {name}"))?;
        ensure!(length as u64 <= FILE_LIMIT, "{name} is over the limit of {} MiB", FILE_LIMIT >> 20);
        Ok(if bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) || bytes.starts_with(&SPIRV_MAGIC.to_be_bytes()) {
            ensure!(length.is_multiple_of(4), "{name} is cut short: SPIR-V is made of whole words");
            Content::SpirV(bytes)
        } else if bytes.starts_with(b"FERROCL\0") {
            Content::Binary(binary::decode(&bytes).with_context(|| format!("cannot read {name}"))?)
        } else {
            Content::Text(bytes)
        })
    }

    fn language_option(&self) -> Option<String> {
        self.file.extension().filter(|ending| *ending == "clcpp").map(|_| "-cl-std=CLC++2021".into())
    }

    pub fn options(&self) -> String {
        let own_folder = self.file.parent().filter(|folder| *folder != Path::new(""));
        let folders = own_folder.into_iter().chain(self.includes.iter().map(PathBuf::as_path));
        let words = (self.language_option().into_iter())
            .chain(self.defines.iter().map(|define| quoted("-D", define)))
            .chain(folders.map(|folder| quoted("-I", folder.display())))
            .chain(self.options.iter().cloned());
        words.collect::<Vec<_>>().join(" ")
    }

    fn bindgen_options(&self) -> ferrocl_bindgen::Options {
        let defines = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        let defines = defines.map(|(name, value)| (name.into(), value.into())).collect();
        ferrocl_bindgen::Options { includes: self.includes.clone(), defines, ..Default::default() }
    }

    /// The text, after the structs of `--structs`.
    pub fn with_structs(&self, text: Vec<u8>) -> Result<Vec<u8>> {
        if self.structs.is_empty() {
            return Ok(text);
        }
        let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let rust: Vec<_> = self.structs.iter().map(read).collect::<Result<_>>()?;
        let whole = ferrocl_bindgen::with_rust_structs(&text, &self.file, &self.bindgen_options(), &rust);
        Ok(whole.with_context(|| format!("cannot declare the structs of {}", self.file.display()))?.into_bytes())
    }

    /// What `ferrocl::kernels!` expands to for this file. Like the macro, it runs no compiler.
    pub fn rust_bindings(&self, content: Content, name: Option<&str>) -> Result<String> {
        let Content::Text(text) = content else { bail!("{} is not source code", self.file.display()) };
        let is_narrowed =
            self.target.is_some() || self.kernel.is_some() || self.local_size.is_some() || !self.arguments.is_empty();
        ensure!(!is_narrowed, "--emit rust takes no --target, --kernel, --local-size or --argument");
        let mut options = self.bindgen_options();
        if let Some(name) = name {
            options.name = name.into();
        }
        options.options.extend(self.language_option());
        options.options.extend(self.options.iter().cloned());
        let bindings = ferrocl_bindgen::generate(&text, &self.file, &options);
        Ok(bindings.with_context(|| format!("cannot write Rust for {}", self.file.display()))?.rust)
    }

    /// Prints the compiler's diagnostics.
    pub fn compile(&self, content: Content, target: &Target, more_options: &[&str]) -> Result<Program> {
        let source = match content {
            Content::Binary(program) => return Ok(program),
            Content::Text(text) => {
                Source::Text { name: self.file.display().to_string(), text: self.with_structs(text)?.into() }
            }
            Content::SpirV(bytes) => {
                let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
                Source::SpirV { words, constants: Vec::new() }
            }
        };
        let request = Compile {
            source,
            options: [&[&*self.options()], more_options].concat().join(" ").into(),
            headers: Vec::new(),
            link: true,
            dialect: target.dialect(),
            working_folder: env::current_dir().unwrap_or_default().into(),
        };
        let built = compiler::compile(&request).map_err(|Failure { log, .. }| self.refusal(&log))?;
        write_log(&built.log);
        Ok(built.program)
    }

    pub fn refusal(&self, log: &str) -> anyhow::Error {
        write_log(log);
        let may_be_rust = self.structs.is_empty() && log.contains("unknown type name");
        let advice = if may_be_rust { "; if the type is a struct of Rust's, name its file with --structs" } else { "" };
        anyhow!("{} does not build{advice}", self.file.display())
    }

    /// Keeps the kernel that was asked for, if any was.
    pub fn choose<T>(&self, mut kernels: Vec<T>, name: impl Fn(&T) -> &str) -> Result<Vec<T>> {
        if let Some(wanted) = &self.kernel {
            let names = kernels.iter().map(&name).collect::<Vec<_>>().join(", ");
            kernels.retain(|kernel| name(kernel) == wanted);
            ensure!(!kernels.is_empty(), "{} has no kernel `{wanted}`; it has: {names}", self.file.display());
        }
        Ok(kernels)
    }

    pub fn kernels<'a>(&self, program: &'a Program) -> Result<Vec<&'a Kernel>> {
        let kernels =
            self.choose(program.kernels.iter().filter(|kernel| !kernel.hidden).collect(), |kernel| &kernel.name)?;
        for (name, _) in &self.arguments {
            let is_known = kernels.iter().any(|kernel| integer_argument(kernel, name).is_some());
            ensure!(is_known, "no kernel has an integer argument `{name}`");
        }
        Ok(kernels)
    }

    /// What a large launch on separate buffers gets.
    pub fn version(&self, kernel: &Kernel, target: &Target) -> Result<Version> {
        let local_size = kernel.required_local_size.or(self.local_size.map(|size| size.sides));
        let items = local_size.into_iter().flatten().map(u64::from).fold(1, u64::saturating_mul);
        let limit = group_limit(kernel, target);
        if items > limit {
            bail!("a work-group of {} holds at most {limit} work-items", kernel.name);
        }
        let is_row = local_size.is_some_and(|[_, rows, slices]| rows == 1 && slices == 1);
        let value = |(name, number): &(String, i128)| {
            let (index, argument) = integer_argument(kernel, name)?;
            Some((index, number.to_le_bytes()[..argument.size as usize].to_vec().into()))
        };
        Ok(Version {
            tier: Tier::Full,
            facts: Facts {
                values: self.arguments.iter().filter_map(value).collect(),
                narrow: true,
                disjoint: true,
                local_size,
                one_dimensional: is_row && self.local_size.is_some_and(|size| size.dimensions == 1),
                ..Facts::default()
            },
            ..Version::default()
        })
    }

    pub fn generate(
        &self,
        program: &Program,
        kernel: &Kernel,
        target: &Target,
        version: Version,
        format: Format,
    ) -> Result<Code> {
        let (program, kernel, target) = (program.clone(), kernel.name.clone(), target.clone());
        let request = Generate { program, kernel, target, version, format };
        compiler::generate(&request).map_err(|Failure { log, .. }| self.refusal(&log))
    }
}

pub fn write_log(log: &str) {
    if !log.trim().is_empty() {
        // There is nobody to tell if standard error is closed.
        let _ = writeln!(anstream::stderr(), "{}", log.trim_end());
    }
}
