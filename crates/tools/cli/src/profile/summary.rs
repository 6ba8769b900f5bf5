//! The totals of a recording. This is also the JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl_layer::record::{Class, Kind};
use serde::Serialize;

use super::advice::{self, Advice};
use super::host::{self, FailedCall, MakingCode, Waits};
use crate::recording::launches::sides;
use crate::recording::objects::{self, Allocations};
use crate::recording::spans::{self, length};
use crate::recording::{Activity, Command, Queue, Recording, command_buffer_name};
use crate::units::count;

/// For each kernel. A program may well use another in each launch.
const MOST_SIZES: usize = 32;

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
    /// By kernel.
    pub work_sizes: BTreeMap<String, WorkSizes>,
    /// What each holds, by its name among the commands.
    pub command_buffers: BTreeMap<String, Vec<Held>>,
    pub making_code: MakingCode,
    pub waits: Waits,
    pub allocations: Vec<Allocations>,
    /// The most that one process had allocated at once.
    pub peak_bytes: u64,
    pub failed_calls: Vec<FailedCall>,
    pub advice: Vec<Advice>,
}

#[derive(Serialize)]
pub struct WorkSizes {
    pub distinct: u64,
    /// Those that took longest, in that order.
    pub slowest: Vec<WorkSize>,
}

/// Launches from a command buffer count too, each with an equal share of its time.
#[derive(Serialize)]
pub struct WorkSize {
    pub global: Vec<u64>,
    /// None if the driver chose it.
    pub local: Option<Vec<u64>>,
    pub count: u64,
    pub total_ns: u64,
}

#[derive(Serialize)]
pub struct Held {
    pub name: String,
    pub count: u64,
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
        let mut by_name = vec![Vec::new(); recording.names.all.len()];
        for command in recording.commands() {
            by_name[command.name].push(command);
        }
        let mut commands: Vec<_> =
            recording.names.all.iter().zip(by_name).map(|(name, all)| total(name, &all)).collect();
        commands.sort_by_key(|total| Reverse(total.total_ns));

        let spells: Vec<_> = recording.queues.iter().map(|queue| busy_spells(queue, &recording.names.all)).collect();
        let mut unreleased = BTreeMap::new();
        for object in recording.objects.alive.values() {
            let entry =
                unreleased.entry(object.class).or_insert(Unreleased { class: object.class, count: 0, bytes: 0 });
            (entry.count, entry.bytes) = (entry.count + 1, entry.bytes + object.bytes);
        }
        Self {
            format: 1,
            program,
            wall_ns: recording.duration,
            builds: recording.spans(Activity::Build).count() as u64,
            build_ns: recording.spans(Activity::Build).map(|span| length(&span.run)).sum(),
            commands,
            untimed: recording.commands().filter(|command| !command.is_timed).count() as u64,
            queues: recording.queues.iter().zip(&spells).map(|(queue, spells)| load(queue, spells)).collect(),
            overlap_ns: spans::overlap(&spells),
            unreleased: unreleased.into_values().collect(),
            work_sizes: work_sizes(recording),
            command_buffers: command_buffers(recording),
            making_code: host::making_code(recording),
            waits: host::waits(recording, spans::union(spells.concat())),
            allocations: recording.objects.allocations.values().cloned().collect(),
            peak_bytes: objects::peak(recording.objects.highest_levels()),
            failed_calls: host::failed_calls(recording),
            advice: advice::find(recording),
        }
    }

    /// A kernel's work size, or what a command buffer holds.
    pub fn shape_of(&self, total: &Total) -> String {
        match (total.kind, self.work_sizes.get(&total.name), self.command_buffers.get(&total.name)) {
            (Kind::Kernel, Some(WorkSizes { distinct, slowest }), _) => {
                let WorkSize { global, local, .. } = &slowest[0];
                let others =
                    if *distinct > 1 { format!(", and {}", count(distinct - 1, "other")) } else { String::new() };
                format!("{} / {}{others}", sides(global), local.as_deref().map_or("auto".into(), sides))
            }
            (Kind::CommandBuffer, _, Some(all)) => {
                let describe =
                    |Held { name, count }: &Held| if *count > 1 { format!("{count} x {name}") } else { name.clone() };
                all.iter().map(describe).collect::<Vec<_>>().join(", ")
            }
            _ => String::new(),
        }
    }
}

fn work_sizes(recording: &Recording) -> BTreeMap<String, WorkSizes> {
    // Kernels of one name from several programs share a row.
    let mut by_kernel = BTreeMap::<_, BTreeMap<_, (u64, u64)>>::new();
    for usage in recording.usage() {
        let (kernel, size) = (&usage.group.kernel, &usage.group.size);
        let sums = by_kernel.entry(kernel).or_default().entry((&size.global, &size.local)).or_default();
        *sums = (sums.0 + usage.count, sums.1 + usage.nanoseconds);
    }
    let mut all = BTreeMap::new();
    for (kernel, sizes) in by_kernel {
        let distinct = sizes.len() as u64;
        let sizes = sizes.into_iter().map(|((global, local), (count, total_ns))| WorkSize {
            global: global.clone(),
            local: Some(local.clone()).filter(|local| !local.is_empty()),
            count,
            total_ns,
        });
        let mut slowest: Vec<_> = sizes.collect();
        slowest.sort_by_key(|size| Reverse(size.total_ns));
        slowest.truncate(MOST_SIZES);
        all.insert(kernel.clone(), WorkSizes { distinct, slowest });
    }
    all
}

fn command_buffers(recording: &Recording) -> BTreeMap<String, Vec<Held>> {
    let mut all = BTreeMap::new();
    for (number, commands) in recording.command_buffers.all.iter().enumerate() {
        let mut held = Vec::<Held>::new();
        for (name, _) in commands {
            match held.iter_mut().find(|known| known.name == *name) {
                Some(known) => known.count += 1,
                None => held.push(Held { name: name.clone(), count: 1 }),
            }
        }
        all.insert(command_buffer_name(number), held);
    }
    all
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
    let working = queue.commands.iter().filter(|command| command.is_timed && names[command.name].0 != Kind::Other);
    spans::union(working.map(|command| command.run.clone()))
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
