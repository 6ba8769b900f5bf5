//! The Chrome trace format: a process for each queue, and a slice for each command. Times are in microseconds.

use std::io::{self, Write};

use serde_json::json;

use super::recording::{Command, Recording};

pub fn write(out: &mut dyn Write, recording: &Recording) -> io::Result<()> {
    let names: Vec<_> = recording.names.iter().map(|(kind, name)| (kind.noun(), json!(name).to_string())).collect();
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (number, queue) in (1..).zip(&recording.queues) {
        let title = format!("queue {number}: {} on {}", queue.device, queue.platform);
        let heading = json!({"name": "process_name", "ph": "M", "pid": number, "tid": 0, "args": {"name": title}});
        write!(out, "{}\n{heading}", if number == 1 { "" } else { "," })?;
        for command @ Command { name, bytes, enqueued, run, is_timed, lane } in &queue.commands {
            let (kind, name) = &names[*name];
            let [start, duration, enqueued] = [run.start, command.duration(), *enqueued].map(|time| time as f64 / 1e3);
            write!(out, ",\n{{\"name\":{name},\"cat\":\"{kind}\",\"ph\":\"X\",\"pid\":{number},\"tid\":{lane},")?;
            write!(out, r#""ts":{start},"dur":{duration},"#)?;
            write!(out, r#""args":{{"bytes":{bytes},"enqueued":{enqueued},"timed":{is_timed}}}}}"#)?;
        }
    }
    writeln!(out, "\n]}}")
}
