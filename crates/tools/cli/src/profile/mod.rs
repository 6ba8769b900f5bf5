//! `ferrocl profile`: runs a program under the layer, and reports what the layer recorded.

mod csv;
mod page;
mod recording;
mod summary;
mod text;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ferrocl_layer::record::{CALLS_VARIABLE, FILE_VARIABLE, now};
use recording::Recording;
use summary::Summary;

use crate::output::{self, Destination};
use crate::{child, install};

/// Time a program's kernels and transfers, on whichever driver it chooses
#[derive(clap::Args)]
#[command(after_help = "The report goes to standard error, and the exit status is the program's.\n\n\
    Examples:\n  ferrocl profile --html profile.html -- ./simulate 1000\n  \
    ferrocl profile -- ferrocl run -- python3 train.py")]
pub struct Arguments {
    /// Write each command in the Chrome trace format, for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the totals by kernel and transfer as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write one self-contained page with a timeline and the totals
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Log each call of the API to standard error
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    destination: Destination,
    /// The program and its arguments
    #[arg(required = true, last = true)]
    program: Vec<OsString>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        self.destination.check()?;
        [&self.trace, &self.csv, &self.html].into_iter().flatten().try_for_each(|path| output::check_writable(path))?;
        let mut command = child::command(&self.program);
        child::prepend(&mut command, "OPENCL_LAYERS", &install::layer()?)?;
        if self.calls {
            command.env(CALLS_VARIABLE, "1");
        }
        let start = now();
        let (status, entries) = child::record(command, FILE_VARIABLE)?;
        let recording = Recording::read(start..now(), entries);
        let words: Vec<_> = self.program.iter().map(|word| word.to_string_lossy()).collect();
        let summary = Summary::new(words.join(" "), &recording);

        // One file that cannot be written does not cost the others.
        let saved = [
            self.trace.map(|path| output::save(&path, |out| trace::write(out, &recording))),
            self.csv.map(|path| output::save(&path, |out| csv::write(out, &summary))),
            self.html.map(|path| output::save(&path, |out| page::write(out, &summary, &recording))),
        ];
        self.destination.deliver(&summary, text::write)?;
        saved.into_iter().flatten().collect::<Result<()>>()?;
        if !recording.saw_calls {
            output::note(
                "the program made no OpenCL object, or its ICD loader takes no layers (ocl-icd does from 2.3, and \
                 Khronos's from 2021). `ferrocl doctor` tells whether it can see a device",
            )?;
        }
        Ok(child::end_like(status))
    }
}
