//! `ferrocl profile`: runs a program under the layer, and reports what the layer recorded.

mod advice;
mod csv;
mod host;
mod page;
mod summary;
mod text;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ferrocl_layer::record::CALLS_VARIABLE;
use summary::Summary;

use crate::child;
use crate::output::{self, Destination};
use crate::recording::Recording;

/// Time a program's kernels, transfers and waits, on whichever driver it chooses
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
    /// Write one self-contained page with a timeline, the totals and, on Ferrocl, the kernels' annotated source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Log each call of the API, with its values, to standard error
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
        if self.calls {
            command.env(CALLS_VARIABLE, "1");
        }
        if self.html.is_some() {
            child::build_from_source(&mut command);
        }
        let (status, recording) = Recording::make(command)?;
        let summary = Summary::new(child::title(&self.program), &recording);

        // One file that cannot be written does not cost the others.
        let saved = [
            self.trace.map(|path| output::save(&path, |out| trace::write(out, &recording))),
            self.csv.map(|path| output::save(&path, |out| csv::write(out, &summary))),
            self.html.map(|path| {
                let kernels = page::annotate(&recording);
                output::save(&path, |out| page::write(out, &summary, &recording, &kernels))
            }),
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
