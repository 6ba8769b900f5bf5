//! The Chrome trace format: a process for each queue, and a slice for each command. Times are in microseconds.
//!
//! Process 0 is the host. Its slices are pairs of events, so every complete event is a command.

use std::io::{self, Write};

use ferrocl::Code;
use ferrocl_layer::record::Kind;
use serde_json::{Value, json};

use crate::recording::spans::Lanes;
use crate::recording::{Activity, Command, Recording};

/// The threads of the host's process that each activity has for itself.
const ROWS_PER_ACTIVITY: usize = 1000;

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

fn title(what: &str, process: usize, thread: usize, name: &str) -> Value {
    json!({"name": what, "ph": "M", "pid": process, "tid": thread, "args": {"name": name}})
}

pub fn write(out: &mut dyn Write, recording: &Recording) -> io::Result<()> {
    let names: Vec<_> = recording.names.all.iter().map(|(kind, name)| (*kind, json!(name).to_string())).collect();
    let sizes = recording
        .launches
        .groups
        .iter()
        .map(|it| format!(r#","global":{:?},"local":{:?}"#, it.size.global, it.size.local));
    let sizes: Vec<_> = sizes.collect();
    write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}", title("process_name", 0, 0, "host"))?;
    for (number, queue) in (1..).zip(&recording.queues) {
        let name = format!("queue {number}: {} on {}", queue.device, queue.platform);
        write!(out, ",\n{}", title("process_name", number, 0, &name))?;
        let mut lanes = Lanes::default();
        for command @ Command { name, bytes, enqueued, run, is_timed, subject } in &queue.commands {
            let ((kind, name), lane) = (&names[*name], lanes.place(run));
            let size = subject.filter(|_| *kind == Kind::Kernel).map_or("", |group| &sizes[group]);
            let ([start, duration, enqueued], kind) =
                ([run.start, command.duration(), *enqueued].map(microseconds), kind.noun());
            write!(out, ",\n{{\"name\":{name},\"cat\":\"{kind}\",\"ph\":\"X\",\"pid\":{number},\"tid\":{lane},")?;
            write!(out, r#""ts":{start},"dur":{duration},"#)?;
            write!(out, r#""args":{{"bytes":{bytes},"enqueued":{enqueued},"timed":{is_timed}{size}}}}}"#)?;
        }
    }
    write_host(out, recording)?;
    writeln!(out, "\n]}}")
}

fn write_host(out: &mut dyn Write, recording: &Recording) -> io::Result<()> {
    for (first_row, activity) in (1..).step_by(ROWS_PER_ACTIVITY).zip(Activity::ALL) {
        let (mut lanes, mut titled, category) = (Lanes::default(), 0, activity.noun());
        for span in recording.spans(activity) {
            let (lane, name) = (lanes.place(&span.run), json!(span.name));
            let row = first_row + lane;
            if lane == titled {
                titled += 1;
                write!(out, ",\n{}", title("thread_name", 0, row, category))?;
            }
            for (phase, at) in [("B", span.run.start), ("E", span.run.end)].map(|(phase, at)| (phase, microseconds(at)))
            {
                write!(
                    out,
                    ",\n{{\"name\":{name},\"cat\":\"{category}\",\"ph\":\"{phase}\",\"pid\":0,\"tid\":{row},\"ts\":{at}}}"
                )?;
            }
        }
    }
    for failure in &recording.failures {
        let (at, details) =
            (microseconds(failure.at), json!({"error": failure.code.map(|code| Code(code).to_string())}));
        let event =
            json!({"name": failure.call, "cat": "failure", "ph": "i", "pid": 0, "tid": 0, "ts": at, "args": details});
        write!(out, ",\n{event}")?;
    }
    for &(at, bytes) in recording.objects.highest_levels() {
        write!(
            out,
            ",\n{}",
            json!({"name": "memory", "ph": "C", "pid": 0, "ts": microseconds(at), "args": {"bytes": bytes}})
        )?;
    }
    Ok(())
}
