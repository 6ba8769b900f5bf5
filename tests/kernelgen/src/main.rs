//! The command for long runs.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::{Args, Parser};
use ferrocl_abi::target::{CpuLevel, WARP};
use ferrocl_kernelgen::campaign::{Campaign, Failure};
use ferrocl_kernelgen::features::{Feature, Grammar};
use ferrocl_kernelgen::report::Report;
use ferrocl_kernelgen::variant::{self, Device, GPU_WIDTHS, TIERS, Variant, WIDTHS};
use ferrocl_kernelgen::worker::Setup;
use ferrocl_kernelgen::{generate, launch};

/// Runs between two lines of progress.
const PROGRESS: usize = 500;

/// Tests the staged driver on random kernels, against an evaluation on the host.
#[derive(Parser)]
#[command(name = "kernelgen", after_help = "Example: kernelgen run --count 10000")]
enum Action {
    /// Runs kernels, and prints each that fails after shrinking it
    Run(Run),
    /// Prints the kernel of a seed
    Print {
        seed: u64,
        /// 4, 8 or 16, by the CPU's level
        #[arg(long, default_value_t = 16, value_parser = RangedU64ValueParser::<usize>::new().range(4..=32))]
        sub_group_size: usize,
        /// As it runs on the GPU
        #[arg(long, conflicts_with = "sub_group_size")]
        gpu: bool,
        #[command(flatten)]
        choice: Choice,
    },
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Describe,
}

#[derive(Args)]
struct Choice {
    /// Features that every kernel has
    #[arg(long, value_delimiter = ',')]
    with: Vec<Feature>,
    /// Features that no kernel has
    #[arg(long, value_delimiter = ',', hide_possible_values = true)]
    without: Vec<Feature>,
}

impl Choice {
    /// Vulkan does not promise that a sub-group runs while another waits for it.
    fn grammar(&self, is_vulkan: bool) -> io::Result<Grammar> {
        let waits = (is_vulkan && !self.with.contains(&Feature::Waits)).then_some(Feature::Waits);
        let (with, without) =
            (self.with.iter().copied().collect(), self.without.iter().copied().chain(waits).collect());
        let grammar = Grammar { with, without };
        if grammar.is_possible() { Ok(grammar) } else { Err(io::Error::other("no kernel has that choice of features")) }
    }
}

#[derive(Args)]
struct Run {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Gang widths, where 0 is the compiler's own choice [default: all]
    #[arg(long, value_delimiter = ',')]
    width: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_values = TIERS, value_parser = [TIERS[0], TIERS[1], variant::DEBUGGER])]
    tier: Vec<String>,
    /// CPU levels [default: all that this processor has]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(CpuLevel::ALL.map(CpuLevel::name)))]
    cpu: Vec<String>,
    /// Run on the GPU
    #[arg(long, conflicts_with = "cpu")]
    gpu: bool,
    /// Run on the GPU that Vulkan drives, with the types and the sub-groups that it has
    #[arg(long, conflicts_with_all = ["cpu", "gpu"])]
    vulkan: bool,
    /// How many combinations of width, tier and level run each kernel; 48 is all
    #[arg(long, default_value_t = 1)]
    runs: usize,
    /// How many kernels run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// Stop after so many failures
    #[arg(long, default_value_t = 1)]
    failures: usize,
    /// Also write each failing kernel to a file in this folder
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// The tree that holds lib/libferrocl.so [default: target/stage]
    #[arg(long, value_name = "FOLDER")]
    stage: Option<PathBuf>,
    /// The kernelgen that runs the kernels, such as a script that starts one for another processor in an emulator
    #[arg(long, value_name = "PROGRAM", requires = "cpu")]
    worker: Option<PathBuf>,
    /// How long one kernel may take to build and run
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How long to shrink each failing kernel
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    shrink_for: u32,
    /// Print failing kernels as they were generated
    #[arg(long, conflicts_with = "shrink_for")]
    no_shrink: bool,
    /// Start no kernel after this time
    #[arg(long, value_name = "SECONDS")]
    stop_after: Option<u32>,
    #[command(flatten)]
    choice: Choice,
}

impl Run {
    fn variants(&self, setup: &Setup) -> io::Result<Vec<Variant>> {
        let is_gpu = self.gpu || self.vulkan;
        let all = if is_gpu { &GPU_WIDTHS[..] } else { &WIDTHS };
        let widths = if self.width.is_empty() { [all, &[0]].concat() } else { self.width.clone() };
        let mut levels = if self.worker.is_some() { CpuLevel::ALL.to_vec() } else { variant::levels() };
        levels.retain(|level| self.cpu.is_empty() || self.cpu.iter().any(|name| name == level.name()));
        let levels = if is_gpu { vec![None] } else { levels.into_iter().map(Some).collect() };
        let widths: Vec<_> = widths.into_iter().map(|width| (width > 0).then_some(width)).collect();
        let (all, vulkan) = (
            variant::combinations(&widths, &self.tier, &levels),
            self.vulkan.then(|| setup.vulkan_device()).transpose()?,
        );
        Ok(all.into_iter().map(|variant| Variant { vulkan, ..variant }).collect())
    }

    fn run(&self) -> io::Result<ExitCode> {
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let executable = self.worker.clone().map_or_else(env::current_exe, Ok)?;
        let setup = Setup { executable, stage: self.stage.clone(), timeout: seconds(self.timeout) };
        let campaign = Campaign {
            variants: self.variants(&setup)?,
            setup,
            seeds: self.seed..self.seed.saturating_add(self.count),
            grammar: self.choice.grammar(self.vulkan)?,
            runs_per_kernel: self.runs,
            jobs: self.jobs.map_or_else(thread::available_parallelism, Ok)?.get(),
            shrinking_time: seconds(if self.no_shrink { 0 } else { self.shrink_for }),
            deadline: self.stop_after.map(|limit| Instant::now() + seconds(limit)),
        };
        if campaign.variants.is_empty() {
            return Err(io::Error::other("this processor has none of those CPU levels"));
        }
        if let Some(stage) = self.stage.as_ref().filter(|stage| !stage.join("lib/libferrocl.so").is_file()) {
            return Err(io::Error::other(format!("{} holds no lib/libferrocl.so", stage.display())));
        }
        self.output.iter().try_for_each(fs::create_dir_all)?;
        let (failures, shown) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let failed = |failure| {
            self.show(&failure);
            failures.fetch_add(1, Ordering::Relaxed) + 1 < self.failures
        };
        let progressed = |report: &Report| {
            if shown.swap(report.runs / PROGRESS, Ordering::Relaxed) < report.runs / PROGRESS {
                eprintln!("{}", report.summary());
            }
        };
        let report = campaign.run(failed, progressed);
        eprintln!("{report}");
        Ok(ExitCode::from(u8::from(report.failures > 0)))
    }

    fn show(&self, failure: &Failure) {
        println!("{failure}");
        let Some(folder) = &self.output else { return };
        let Failure { seed, variant, .. } = failure;
        let device = variant.level.map_or("gpu", CpuLevel::name);
        let path = folder.join(format!("{seed}-{device}-{}-{}.cl", variant.tier, variant.width.unwrap_or(0)));
        if let Err(error) = fs::write(&path, failure.to_string()) {
            eprintln!("cannot write {}: {error}", path.display());
        }
    }
}

fn perform(action: Action) -> io::Result<ExitCode> {
    match action {
        Action::Run(run) => return run.run(),
        Action::Print { seed, sub_group_size, gpu, choice } => {
            let device = Device::new(if gpu { WARP as usize } else { sub_group_size }, gpu);
            let case = generate(seed, device, choice.grammar(false)?);
            print!("// features: {}\n{}", case.features, case.kernel);
        }
        Action::Worker => launch::serve()?,
        Action::Describe => launch::describe()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    perform(Action::parse()).unwrap_or_else(|error| {
        eprintln!("kernelgen: {error}");
        ExitCode::from(2)
    })
}
