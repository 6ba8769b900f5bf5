//! The command for long runs.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, io, thread};

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser};
use ferrocl_abi::target::CpuLevel;
use ferrocl_kernelgen::campaign::Campaign;
use ferrocl_kernelgen::variant::{self, TIERS, Variant, WIDTHS};
use ferrocl_kernelgen::{generate, worker};

/// Tests the staged driver on random kernels, against an evaluation on the host.
#[derive(Parser)]
#[command(name = "kernelgen", after_help = "Example: kernelgen run --count 10000")]
enum Action {
    /// Runs kernels, and prints each that fails after shrinking it
    Run(Run),
    /// Prints the kernel of a seed
    Print {
        seed: u64,
        #[arg(long, default_value_t = 16)]
        sub_group_size: usize,
    },
    #[command(hide = true)]
    Worker,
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
    #[arg(long, value_delimiter = ',', default_values = TIERS, value_parser = TIERS)]
    tier: Vec<String>,
    /// CPU levels [default: all that this processor has]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(CpuLevel::ALL.map(CpuLevel::name)))]
    cpu: Vec<String>,
    /// Run on the GPU
    #[arg(long, conflicts_with = "cpu")]
    gpu: bool,
    /// How many combinations of width, tier and level run each kernel; 48 is all
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// How many kernels run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// Stop after so many failures
    #[arg(long, default_value_t = 1)]
    failures: usize,
    /// Print failing kernels as they were generated
    #[arg(long)]
    no_shrink: bool,
}

impl Run {
    fn variants(&self) -> Vec<Variant> {
        let widths = if self.width.is_empty() { [&WIDTHS[..], &[0]].concat() } else { self.width.clone() };
        let mut levels = variant::levels();
        levels.retain(|level| self.cpu.is_empty() || self.cpu.iter().any(|name| name == level.name()));
        let levels = if self.gpu { vec![None] } else { levels.into_iter().map(Some).collect() };
        let mut variants = Vec::new();
        for width in widths.into_iter().map(|width| (width > 0).then_some(width)) {
            for tier in &self.tier {
                variants.extend(levels.iter().map(|&level| Variant { width, tier: tier.clone(), level }));
            }
        }
        variants
    }

    fn run(&self) -> io::Result<ExitCode> {
        let campaign = Campaign {
            executable: env::current_exe()?,
            seeds: self.seed..self.seed.saturating_add(self.count),
            variants: self.variants(),
            runs_per_kernel: self.runs,
            jobs: self.jobs.map_or_else(thread::available_parallelism, Ok)?.get(),
            shrinks: !self.no_shrink,
        };
        if campaign.variants.is_empty() {
            return Err(io::Error::other("this processor has none of those CPU levels"));
        }
        let (failures, runs) = (AtomicUsize::new(0), self.runs.min(campaign.variants.len()));
        let failed = |failure| {
            println!("{failure}");
            failures.fetch_add(1, Ordering::Relaxed) + 1 < self.failures
        };
        campaign
            .run(failed, |kernels| eprintln!("{kernels} kernels, {} runs, {failures:?} failures", kernels * runs))?;
        Ok(ExitCode::from(u8::from(failures.into_inner() > 0)))
    }
}

fn main() -> io::Result<ExitCode> {
    match Action::parse() {
        Action::Run(run) => return run.run(),
        Action::Print { seed, sub_group_size } => print!("{}", generate(seed, sub_group_size)),
        Action::Worker => worker::serve()?,
    }
    Ok(ExitCode::SUCCESS)
}
