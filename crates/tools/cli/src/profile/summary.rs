//! The totals of a recording. This is also the JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl_layer::record::{Class, Kind};
use serde::Serialize;

use super::recording::{Command, Queue, Recording};

#[derive(Serialize)]
pub struct Summary {
    /// Fields may be added. Any other change needs a new number.
    format: u32,
    pub program: String,
    pub wall_ns: u64,
    pub builds: u64,
    pub build_ns: u64,
    /// The one that took longest comes first.
    pub commands: Vec<Total>,
    /// Commands that failed or had not ended.
    pub untimed: u64,
    pub queues: Vec<Load>,
    /// While two or more queues were busy.
    pub overlap_ns: u64,
    pub unreleased: Vec<Unreleased>,
}

#[derive(Serialize)]
pub struct Total {
    pub kind: Kind,
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
    pub mean_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub bytes: u64,
    pub bytes_per_second: Option<u64>,
}

/// Idle time lies between a queue's first command and its last.
#[derive(Serialize)]
pub struct Load {
    pub device: String,
    pub platform: String,
    pub commands: usize,
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub longest_gap_ns: u64,
}

#[derive(Serialize)]
pub struct Unreleased {
    pub class: Class,
    pub count: u64,
    pub bytes: u64,
}

impl Summary {
    pub fn new(program: String, recording: &Recording) -> Self {
        let all = || recording.queues.iter().flat_map(|queue| &queue.commands);
        let mut by_name = vec![Vec::new(); recording.names.len()];
        for command in all() {
            by_name[command.name].push(command);
        }
        let mut commands: Vec<_> = recording.names.iter().zip(by_name).map(|(name, all)| total(name, &all)).collect();
        commands.sort_by_key(|total| Reverse(total.total_ns));

        let spells: Vec<_> = recording.queues.iter().map(|queue| busy_spells(queue, &recording.names)).collect();
        let mut unreleased = BTreeMap::new();
        for &(class, bytes) in &recording.unreleased {
            let entry = unreleased.entry(class).or_insert(Unreleased { class, count: 0, bytes: 0 });
            (entry.count, entry.bytes) = (entry.count + 1, entry.bytes + bytes);
        }
        Self {
            format: 1,
            program,
            wall_ns: recording.duration,
            builds: recording.builds.len() as u64,
            build_ns: recording.builds.iter().map(length).sum(),
            commands,
            untimed: all().filter(|command| !command.is_timed).count() as u64,
            queues: recording.queues.iter().zip(&spells).map(|(queue, spells)| load(queue, spells)).collect(),
            overlap_ns: overlap(&spells),
            unreleased: unreleased.into_values().collect(),
        }
    }
}

fn length(span: &Range<u64>) -> u64 {
    span.end - span.start
}

fn total((kind, name): &(Kind, String), commands: &[&Command]) -> Total {
    let timed = || commands.iter().filter(|command| command.is_timed);
    let durations = || timed().map(|command| command.duration());
    let (total_ns, timed_bytes) = (durations().sum(), timed().map(|command| u128::from(command.bytes)).sum::<u128>());
    Total {
        kind: *kind,
        name: name.clone(),
        count: commands.len() as u64,
        total_ns,
        mean_ns: total_ns / timed().count().max(1) as u64,
        min_ns: durations().min().unwrap_or(0),
        max_ns: durations().max().unwrap_or(0),
        bytes: commands.iter().map(|command| command.bytes).sum(),
        bytes_per_second: (timed_bytes > 0 && total_ns > 0)
            .then(|| (timed_bytes * 1_000_000_000 / u128::from(total_ns)) as u64),
    }
}

/// Markers and barriers only wait, however long a driver says that they ran.
fn busy_spells(queue: &Queue, names: &[(Kind, String)]) -> Vec<Range<u64>> {
    let mut spells: Vec<Range<u64>> = Vec::new();
    for command in queue.commands.iter().filter(|command| command.is_timed && names[command.name].0 != Kind::Other) {
        match spells.last_mut() {
            Some(last) if command.run.start <= last.end => last.end = last.end.max(command.run.end),
            _ => spells.push(command.run.clone()),
        }
    }
    spells
}

fn load(queue: &Queue, spells: &[Range<u64>]) -> Load {
    let gaps = || spells.windows(2).map(|pair| pair[1].start - pair[0].end);
    Load {
        device: queue.device.clone(),
        platform: queue.platform.clone(),
        commands: queue.commands.len(),
        busy_ns: spells.iter().map(length).sum(),
        idle_ns: gaps().sum(),
        longest_gap_ns: gaps().max().unwrap_or(0),
    }
}

fn overlap(spells: &[Vec<Range<u64>>]) -> u64 {
    let mut changes: Vec<_> = spells.iter().flatten().flat_map(|spell| [(spell.start, 1), (spell.end, -1)]).collect();
    changes.sort();
    let mut busy = 0;
    let shared = changes.windows(2).map(|pair| {
        busy += pair[0].1;
        if busy > 1 { pair[1].0 - pair[0].0 } else { 0 }
    });
    shared.sum()
}
