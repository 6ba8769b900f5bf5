//! Explains the kernels of a recording. Each is built again with line tables, from the source and the options that the
//! program passed, and compiled for what its launches had in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow};
use ferrocl_abi::code::{Facts, Format, NARROW_LIMIT, Tier, Version};
use ferrocl_abi::launch::Image;
use ferrocl_abi::message::{Compile, Failure, Generate, Link, Source};
use ferrocl_abi::program::{self as abi, ArgumentKind, Program};
use ferrocl_abi::target::Target;
use ferrocl_jit::compiler;
use ferrocl_layer::record::WorkSize;
use ferrocl_layer::values;
use opencl_sys::{CL_ADDRESS_NONE, CL_FILTER_LINEAR};
use serde::Serialize;

use super::LINE_TABLES;
use super::notes::{self, Explained};
use crate::recording::launches::{Seen, sides};
use crate::recording::programs::{Programs, Recipe};
use crate::recording::{Recording, Usage};
use crate::units::{bytes, count, time};

/// What the driver's diagnostics call a program's own text.
const SOURCE_NAME: &str = "program.cl";

/// One kernel of one build.
pub struct Kernel<'a> {
    /// By work size, the one that took longest first.
    pub usage: Vec<Usage<'a>>,
    /// Of the time of all kernels.
    share: f64,
}

#[derive(Default, Serialize)]
pub struct Ran {
    #[serde(flatten)]
    pub explained: Explained,
    pub launches: u64,
    pub total_ns: u64,
    #[serde(skip)]
    share: f64,
    pub options: String,
    /// The work size that took longest.
    pub global_size: Vec<u64>,
    pub local_size: Vec<u64>,
    /// Whether the program left the local size to the driver.
    pub is_local_size_chosen: bool,
    pub other_sizes: usize,
    pub arguments: Vec<Argument>,
    /// Why there are no remarks.
    pub problem: Option<String>,
    pub saved: Vec<String>,
    /// Explains the saved source in the same way.
    pub command: Option<String>,
}

#[derive(Serialize)]
pub struct Argument {
    pub name: String,
    /// None if it differed between launches.
    pub value: Option<String>,
    /// Whether the code was made for this value.
    pub is_fixed: bool,
}

impl Kernel<'_> {
    pub fn name(&self) -> &str {
        &self.usage[0].group.kernel
    }

    pub fn recipe(&self) -> Option<usize> {
        self.usage[0].group.recipe
    }

    fn nanoseconds(&self) -> u64 {
        self.usage.iter().map(|usage| usage.nanoseconds).sum()
    }

    /// Those that can share the code of the work size that took longest.
    fn alike(&self) -> impl Iterator<Item = &Usage<'_>> {
        let shape = |usage: &Usage| (usage.group.size.global.len(), usage.group.size.local.clone());
        self.usage.iter().filter(move |usage| shape(usage) == shape(&self.usage[0]))
    }

    fn arguments(&self) -> Vec<Seen> {
        let mut common = self.usage[0].group.arguments.clone();
        for usage in self.alike() {
            common.iter_mut().zip(&usage.group.arguments).for_each(|(known, other)| known.merge(other));
        }
        common
    }
}

impl Ran {
    pub fn summary(&self) -> String {
        format!("{} ({:.1}%) in {}", time(self.total_ns), 100.0 * self.share, count(self.launches, "launch"))
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let groups = match (&self.local_size[..], self.is_local_size_chosen) {
            ([], _) => String::new(),
            (local, true) => format!(" in groups of {}, as the driver chose", sides(local)),
            (local, false) => format!(" in groups of {}", sides(local)),
        };
        let others = match self.other_sizes {
            0 => String::new(),
            number => format!(", and {}", count(number as u64, "other size")),
        };
        let argument = |Argument { name, value, .. }: &Argument| match value {
            Some(value) => format!("{name} = {value}"),
            None => format!("{name} varies"),
        };
        let facts = [
            ("file", self.explained.file.clone().filter(|file| file != SOURCE_NAME).unwrap_or_default()),
            ("options", self.options.clone()),
            ("size", format!("{}{groups}{others}", sides(&self.global_size))),
            ("arguments", self.arguments.iter().map(argument).collect::<Vec<_>>().join(", ")),
            ("saved", self.saved.join(", ")),
            ("again", self.command.clone().unwrap_or_default()),
            ("no remarks", self.problem.clone().unwrap_or_default()),
        ];
        facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}

/// The one that took longest comes first.
pub fn kernels(recording: &Recording) -> Vec<Kernel<'_>> {
    let mut by_build = BTreeMap::<_, Vec<_>>::new();
    for usage in recording.usage() {
        by_build.entry((&usage.group.kernel, usage.group.recipe)).or_default().push(usage);
    }
    let mut kernels: Vec<_> = by_build.into_values().map(|usage| Kernel { usage, share: 0.0 }).collect();
    let all = kernels.iter().map(Kernel::nanoseconds).sum::<u64>().max(1);
    for kernel in &mut kernels {
        kernel.share = kernel.nanoseconds() as f64 / all as f64;
    }
    kernels.sort_by_key(|kernel| Reverse(kernel.nanoseconds()));
    kernels
}

/// Compiles on all cores. A kernel that cannot be explained says why.
pub fn explain(recording: &Recording, kernels: &[Kernel], target: &Target) -> Vec<Ran> {
    let built: HashMap<_, _> = kernels.iter().map(|kernel| (kernel.recipe(), OnceLock::new())).collect();
    let (results, next): (Vec<_>, _) = (kernels.iter().map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
    let work = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(kernel) = kernels.get(index)
        {
            let build = || rebuild(&recording.programs, kernel.recipe().context("its build was not seen")?, target);
            let program = built[&kernel.recipe()].get_or_init(build);
            results[index].get_or_init(|| describe(&recording.programs, kernel, program, target));
        }
    };
    thread::scope(|scope| {
        for _ in 1..ferrocl_os::cores::count().min(kernels.len()) {
            // Without another thread, this one does it all.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn first_error(Failure { log, .. }: Failure) -> anyhow::Error {
    let line = log.lines().find(|line| line.contains("error: ")).unwrap_or(log.trim());
    anyhow!("it does not build for the CPU now: {line}")
}

fn rebuild(programs: &Programs, recipe: usize, target: &Target) -> Result<Program> {
    let text = |content| programs.sources.get(content).cloned().context("it was made from a binary or SPIR-V");
    let built = match &programs.recipes[recipe] {
        Recipe::Compiled { content, options, headers, folder, links } => compiler::compile(&Compile {
            source: Source::Text { name: SOURCE_NAME.into(), text: text(content)?.into() },
            options: [LINE_TABLES.as_bytes(), options].join(&b' '),
            headers: headers
                .iter()
                .map(|(name, it)| Ok((name.clone().into(), text(it)?.into())))
                .collect::<Result<_>>()?,
            link: *links,
            dialect: target.dialect(),
            working_folder: folder.clone(),
        }),
        Recipe::Linked { inputs, options } => {
            let inputs = inputs.iter().map(|&input| rebuild(programs, input, target)).collect::<Result<_>>()?;
            compiler::link(&Link { inputs, options: options.clone() })
        }
    };
    Ok(built.map_err(first_error)?.program)
}

/// Those of a linked program's parts too, each once.
fn options_of(programs: &Programs, recipe: usize, all: &mut Vec<String>) {
    if let Recipe::Linked { inputs, .. } = &programs.recipes[recipe] {
        inputs.iter().for_each(|&input| options_of(programs, input, all));
    }
    let own = String::from_utf8_lossy(programs.recipes[recipe].options()).trim().to_owned();
    if !own.is_empty() && !all.contains(&own) {
        all.push(own);
    }
}

fn describe(programs: &Programs, kernel: &Kernel, program: &Result<Program>, target: &Target) -> Ran {
    let (size, mut options) = (&kernel.usage[0].group.size, Vec::new());
    kernel.recipe().into_iter().for_each(|recipe| options_of(programs, recipe, &mut options));
    let mut ran = Ran {
        explained: Explained { name: kernel.name().into(), ..Explained::default() },
        launches: kernel.usage.iter().map(|usage| usage.count).sum(),
        total_ns: kernel.nanoseconds(),
        share: kernel.share,
        options: options.join("; "),
        global_size: size.global.clone(),
        local_size: size.local.clone(),
        is_local_size_chosen: size.local.is_empty(),
        other_sizes: kernel.usage.len() - 1,
        ..Ran::default()
    };
    let program = program.as_ref().map_err(|error| anyhow!("{error}"));
    if let Err(problem) = program.and_then(|program| add_remarks(&mut ran, kernel, program, target)) {
        ran.problem = Some(problem.to_string());
    }
    ran
}

fn add_remarks(ran: &mut Ran, kernel: &Kernel, program: &Program, target: &Target) -> Result<()> {
    let compiled = program.kernels.iter().find(|own| own.name == kernel.name());
    let compiled = compiled.context("the source has no such kernel when it is built for the CPU")?;
    let (seen, size) = (kernel.arguments(), &kernel.usage[0].group.size);
    let mut facts = facts_of_arguments(compiled, &seen);
    facts.disjoint = kernel.alike().all(|usage| usage.group.is_disjoint);
    add_facts_of_sizes(&mut facts, kernel, compiled, target);
    ran.local_size = local_size(size, compiled, target)[..size.global.len()].into();
    let describe = |(index, (argument, seen)): (u32, (&abi::Argument, &Seen))| {
        let info = argument.info.clone().unwrap_or_default();
        let is_fixed = argument.kind != ArgumentKind::Sampler && facts.values.iter().any(|value| value.0 == index);
        Argument { value: describe_value(argument.kind, &info.type_name, seen), name: info.name, is_fixed }
    };
    ran.arguments = (0..).zip(compiled.declared_arguments().iter().zip(&seen)).map(describe).collect();

    let generate = |version| {
        let (program, kernel, target) = (program.clone(), compiled.name.clone(), target.clone());
        compiler::generate(&Generate { program, kernel, target, version, format: Format::LlvmIr }).map_err(first_error)
    };
    let version = Version { tier: Tier::Full, facts, ..Version::default() };
    ran.explained = notes::explain(&compiled.name, version, target, generate)?;
    Ok(())
}

fn describe_value(kind: ArgumentKind, type_name: &str, seen: &Seen) -> Option<String> {
    Some(match (seen, kind) {
        (Seen::Varies, _) => return None,
        (Seen::Memory { bytes: size, .. }, ArgumentKind::Image { .. }) => format!("an image of {}", bytes(*size)),
        (Seen::Memory { bytes: size, .. }, _) => bytes(*size),
        (Seen::Size(size), ArgumentKind::Local) => format!("{} of local memory", bytes(*size)),
        (Seen::Bytes(value), ArgumentKind::Value { .. }) => values::describe(type_name, value),
        (Seen::Sampler(_), _) => "a sampler".into(),
        (Seen::Pointer, _) => "a pointer".into(),
        (_, ArgumentKind::Queue) => "a queue".into(),
        (Seen::Size(_) | Seen::Bytes(_), _) => "NULL".into(),
    })
}

fn facts_of_arguments(kernel: &abi::Kernel, seen: &[Seen]) -> Facts {
    let mut facts = Facts { narrow: true, ..Facts::default() };
    for (index, (argument, seen)) in (0..).zip(kernel.declared_arguments().iter().zip(seen)) {
        match (argument.kind, seen) {
            (ArgumentKind::Value { integer: true }, Seen::Bytes(value)) => {
                facts.values.push((index, value.clone().into()))
            }
            (ArgumentKind::Sampler, &Seen::Sampler([normalized, addressing, filter])) => {
                // As OpenCL C spells a sampler.
                let filter = if filter == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
                let flags = u64::from(normalized | addressing.saturating_sub(CL_ADDRESS_NONE) << 1 | filter);
                facts.values.push((index, flags.to_ne_bytes().to_vec().into()));
            }
            (_, &Seen::Memory { bytes, format }) => {
                facts.narrow &= bytes < NARROW_LIMIT;
                let compact = if bytes < NARROW_LIMIT { Image::COMPACT } else { 0 };
                facts.image_formats.extend(format.map(|[order, data]| (index, order << 16 | data | compact)));
            }
            (_, Seen::Pointer) => facts.narrow = false,
            _ => {}
        }
    }
    facts
}

fn padded(sizes: &[u64]) -> [u64; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1).max(1))
}

fn local_size(size: &WorkSize, kernel: &abi::Kernel, target: &Target) -> [u64; 3] {
    match (kernel.required_local_size, target) {
        (Some(required), _) => required.map(u64::from),
        (None, Target::Cpu(processor)) if size.local.is_empty() => {
            let (limits, units) = (ferrocl_cpu::kernel_limits(kernel, processor.level), ferrocl_os::cores::count());
            ferrocl_device::grid::suggest_for_cpu(padded(&size.global), kernel.uniform_groups, &limits, units as u64)
        }
        _ => padded(&size.local),
    }
}

fn add_facts_of_sizes(facts: &mut Facts, kernel: &Kernel, compiled: &abi::Kernel, target: &Target) {
    let of = |usage: &Usage| {
        let (size, dimensions) = (&usage.group.size, usage.group.size.global.len());
        let (global, local) = (padded(&size.global), local_size(size, compiled, target));
        let is_short = |axis: usize| dimensions > 1 && axis < dimensions && global[axis] < Facts::SHORT_SIDE;
        Facts {
            local_size: (0..3).all(|axis| global[axis] % local[axis] == 0).then(|| local.map(|side| side as u32)),
            one_dimensional: dimensions == 1,
            short_sides: [0, 1, 2].map(|axis| is_short(axis).then_some(global[axis] as u32)),
            narrow: facts.narrow && global.iter().all(|&side| side < NARROW_LIMIT),
            ..facts.clone()
        }
    };
    let mut common = of(&kernel.usage[0]);
    kernel.alike().for_each(|usage| common.intersect(&of(usage)));
    *facts = common;
}
