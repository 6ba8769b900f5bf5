//! The page: its markup, style and script, and the data that the script shows.

use std::io::{self, Write};

use serde::Serialize;

use super::recording::{Command, Recording};
use super::summary::Summary;
use super::text;

#[derive(Serialize)]
struct Data<'a> {
    summary: &'a Summary,
    facts: Vec<(&'static str, String)>,
    names: Vec<(&'static str, &'a str)>,
    tracks: Vec<Track>,
}

#[derive(Serialize)]
struct Track {
    title: String,
    lanes: Vec<Lane>,
}

/// In columns, with times as differences, to keep a million commands small.
#[derive(Clone, Default, Serialize)]
struct Lane {
    names: Vec<usize>,
    /// From the end of the one before.
    gaps: Vec<u64>,
    durations: Vec<u64>,
    waits: Vec<u64>,
    bytes: Vec<u64>,
    #[serde(skip)]
    end: u64,
}

impl Lane {
    fn push(&mut self, command: &Command) {
        self.names.push(command.name);
        self.gaps.push(command.run.start.saturating_sub(self.end));
        self.durations.push(command.run.end.saturating_sub(command.run.start.max(self.end)));
        self.waits.push(command.run.start.saturating_sub(command.enqueued));
        self.bytes.push(command.bytes);
        self.end = self.end.max(command.run.end);
    }
}

pub fn write(out: &mut dyn Write, summary: &Summary, recording: &Recording) -> io::Result<()> {
    let mut names: Vec<_> = recording.names.iter().map(|(kind, name)| (kind.noun(), &**name)).collect();
    let mut tracks = vec![builds(recording, names.len())];
    names.push(("build", "build"));
    for (number, queue) in (1..).zip(&recording.queues) {
        let mut lanes = vec![Lane::default(); queue.lanes as usize];
        for command in &queue.commands {
            lanes[command.lane as usize].push(command);
        }
        tracks.push(Track { title: format!("Queue {number}: {} on {}", queue.device, queue.platform), lanes });
    }
    // Without a `<`, no name can end the script element.
    let data =
        serde_json::to_string(&Data { summary, facts: text::facts(summary), names, tracks })?.replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    write!(out, include_str!("page.html"), style = style, data = data, script = script)
}

fn builds(recording: &Recording, name: usize) -> Track {
    let (mut builds, mut lane) = (recording.builds.clone(), Lane::default());
    builds.sort_by_key(|run| run.start);
    for run in builds {
        lane.push(&Command { name, bytes: 0, enqueued: run.start, run, is_timed: true, lane: 0 });
    }
    Track { title: "Builds on the host".into(), lanes: vec![lane] }
}
