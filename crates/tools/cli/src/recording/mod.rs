//! Runs a program under the layer, and puts its records together for `profile` and `explain`: commands on one clock, what
//! the host did meanwhile, and the programs, launches and memory behind them.

pub mod launches;
pub mod objects;
pub mod programs;
pub mod spans;
pub mod trips;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Index, Range};
use std::process::{self, ExitStatus};

use anyhow::Result;
use ferrocl_jit::journal;
use ferrocl_layer::record::{Detail, Entry, FILE_VARIABLE, Kind, Launch, Record, now};

use self::launches::{Group, Launches};
use self::objects::Objects;
use self::programs::Programs;
use self::trips::Trips;
use crate::child::{self, Records};
use crate::install;

/// A process, and a handle or a command's number in it.
type Key = (u32, u64);

/// Times are nanoseconds from the start of the program.
#[derive(Default)]
pub struct Recording {
    pub duration: u64,
    pub saw_calls: bool,
    pub names: Interned<(Kind, String)>,
    pub queues: Vec<Queue>,
    pub host: Vec<Span>,
    pub failures: Vec<Failure>,
    /// What each holds. Those with the same content count as one.
    pub command_buffers: Interned<Vec<Recorded>>,
    pub programs: Programs,
    pub launches: Launches,
    pub objects: Objects,
    pub trips: Trips,
}

/// Distinct values, numbered in the order in which they came.
pub struct Interned<T> {
    pub all: Vec<T>,
    numbers: HashMap<T, usize>,
}

pub struct Queue {
    pub device: String,
    pub platform: String,
    pub is_cpu: bool,
    /// In the order of their starts.
    pub commands: Vec<Command>,
    /// The process and the device, which has a clock of its own.
    clock: Key,
}

pub struct Command {
    /// An index into [`Recording::names`].
    pub name: usize,
    pub bytes: u64,
    pub enqueued: u64,
    /// Empty, at the time of enqueueing, unless `is_timed`.
    pub run: Range<u64>,
    /// False if it failed, or the program ended before its times were known.
    pub is_timed: bool,
    /// For a launch, its [group](Launches::groups). For a replay, its [command buffer](Recording::command_buffers).
    pub subject: Option<usize>,
}

/// A command in a command buffer: its name, and its group if it is a launch.
pub type Recorded = (String, Option<usize>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Build,
    /// A launch waits while the driver makes its code.
    AwaitedCode,
    BackgroundCode,
    Wait,
}

/// What the host did, and for which kernel or in which call.
pub struct Span {
    pub activity: Activity,
    pub name: String,
    pub run: Range<u64>,
}

pub struct Failure {
    pub call: String,
    pub code: Option<i32>,
    pub kernel: Option<String>,
    pub at: u64,
}

/// The launches of one group, together.
pub struct Usage<'a> {
    pub group: &'a Group,
    pub count: u64,
    /// A command buffer's time is shared evenly among its launches.
    pub nanoseconds: u64,
    /// The last one that ran any of them.
    pub queue: &'a Queue,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn add(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.all.push(value.clone());
            self.all.len() - 1
        })
    }
}

impl<T> Index<usize> for Interned<T> {
    type Output = T;

    fn index(&self, number: usize) -> &T {
        &self.all[number]
    }
}

impl Command {
    pub fn duration(&self) -> u64 {
        self.run.end - self.run.start
    }
}

impl Queue {
    pub fn is_on_ferrocl(&self) -> bool {
        self.platform == install::PLATFORM_NAME
    }
}

impl Activity {
    pub const ALL: [Self; 4] = [Self::Build, Self::AwaitedCode, Self::BackgroundCode, Self::Wait];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::AwaitedCode => "making code",
            Self::BackgroundCode => "making code in the background",
            Self::Wait => "wait",
        }
    }
}

impl Recording {
    pub fn make(mut command: process::Command) -> Result<(ExitStatus, Self)> {
        child::prepend(&mut command, "OPENCL_LAYERS", &install::layer()?)?;
        let journal = Records::new(&mut command, journal::VARIABLE)?;
        let origin = now();
        let (status, entries) = child::record::<Entry>(command, FILE_VARIABLE)?;
        let mut reader = Reader { origin, ..Reader::default() };
        reader.recording.duration = now() - origin;
        for (process, record) in entries {
            reader.take(process, record);
        }
        for journal::Entry { kernel, is_awaited, start, end } in journal.read() {
            reader.add_span(
                if is_awaited { Activity::AwaitedCode } else { Activity::BackgroundCode },
                kernel,
                start..end,
            );
        }
        Ok((status, reader.finish()))
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.queues.iter().flat_map(|queue| &queue.commands)
    }

    /// In the order of their starts.
    pub fn spans(&self, activity: Activity) -> impl Iterator<Item = &Span> {
        self.host.iter().filter(move |span| span.activity == activity)
    }

    /// Of the groups that were launched, the one that took longest first.
    pub fn usage(&self) -> Vec<Usage<'_>> {
        let mut all: Vec<Option<Usage>> = self.launches.groups.iter().map(|_| None).collect();
        for queue in &self.queues {
            for command in &queue.commands {
                let groups: Vec<_> = match (self.names[command.name].0, command.subject) {
                    (Kind::CommandBuffer, Some(buffer)) => {
                        self.command_buffers[buffer].iter().filter_map(|it| it.1).collect()
                    }
                    (_, group) => group.into_iter().collect(),
                };
                for &number in &groups {
                    let group = &self.launches.groups[number];
                    let usage = all[number].get_or_insert(Usage { group, count: 0, nanoseconds: 0, queue });
                    usage.count += 1;
                    usage.nanoseconds += command.duration() / groups.len() as u64;
                    usage.queue = queue;
                }
            }
        }
        let mut all: Vec<_> = all.into_iter().flatten().collect();
        all.sort_by_key(|usage| std::cmp::Reverse(usage.nanoseconds));
        all
    }
}

#[derive(Default)]
struct Reader {
    recording: Recording,
    origin: u64,
    queues: HashMap<Key, usize>,
    /// The queue and the place in it.
    running: HashMap<Key, (usize, usize)>,
    /// What turns a device's time into ours.
    shifts: HashMap<Key, i128>,
    command_buffers: HashMap<Key, Vec<Recorded>>,
}

impl Reader {
    fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.origin)
    }

    fn add_span(&mut self, activity: Activity, name: String, time: Range<u64>) {
        let run = self.since_start(time.start)..self.since_start(time.end);
        self.recording.host.push(Span { activity, name, run });
    }

    /// Gives nothing for a record about something unknown.
    fn take(&mut self, process: u32, record: Record) -> Option<()> {
        self.recording.saw_calls = true;
        match record {
            Record::Queue { queue, device, device_name, platform_name, is_cpu } => {
                self.queues.insert((process, queue), self.recording.queues.len());
                let (clock, device, platform) = ((process, device), device_name, platform_name);
                self.recording.queues.push(Queue { device, platform, is_cpu, commands: Vec::new(), clock });
            }
            Record::Enqueued { command, queue, kind, mut name, bytes, at, detail } => {
                let (queue, at) = (*self.queues.get(&(process, queue))?, self.since_start(at));
                self.recording.trips.note_command(process, kind);
                let subject = detail.and_then(|detail| self.apply(process, &name, detail));
                if let (Kind::CommandBuffer, Some(number)) = (kind, subject) {
                    name = command_buffer_name(number);
                }
                let name = self.recording.names.add((kind, name));
                let commands = &mut self.recording.queues[queue].commands;
                self.running.insert((process, command), (queue, commands.len()));
                commands.push(Command { name, bytes, enqueued: at, run: at..at, is_timed: false, subject });
            }
            Record::Timed { command, queued, start, end } => self.set_times((process, command), queued, start..end)?,
            Record::Copied(data) => self.recording.trips.copy(process, data, &self.recording.objects)?,
            Record::Recorded { command_buffer, name, launch } => {
                let group = launch.and_then(|launch| self.group_of(process, &name, launch));
                self.command_buffers.entry((process, command_buffer)).or_default().push((name, group));
            }
            Record::Waited { call, start, end } => {
                self.recording.trips.note_wait(process);
                self.add_span(Activity::Wait, call, start..end);
            }
            Record::Failed { call, code, kernel, at } => {
                let at = self.since_start(at);
                self.recording.failures.push(Failure { call, code, kernel, at });
            }
            Record::Content { program, hash, source } => {
                self.recording.programs.set_content((process, program), hash, source.map(|text| text.into_vec()));
            }
            Record::Built { start, end, build } => {
                self.recording.programs.build(process, build, end - start);
                self.add_span(Activity::Build, "build".into(), start..end);
            }
            Record::Created { class, handle, bytes, start, end, properties } => {
                let (key, time) = ((process, handle), self.since_start(start)..self.since_start(end));
                self.command_buffers.remove(&key);
                self.recording.trips.forget(key);
                self.recording.programs.forget_if_replaced(key, class);
                self.recording.objects.create(key, class, bytes, properties, time);
            }
            Record::Retained { handle } => self.recording.objects.retain((process, handle))?,
            Record::Released { handle, at } => {
                let at = self.since_start(at);
                self.recording.objects.release((process, handle), at)?;
            }
        }
        Some(())
    }

    fn group_of(&mut self, process: u32, name: &str, launch: Launch) -> Option<usize> {
        let Recording { launches, programs, objects, .. } = &mut self.recording;
        launches.add(process, name, launch, programs, objects)
    }

    /// Gives the command's [subject](Command::subject).
    fn apply(&mut self, process: u32, name: &str, detail: Detail) -> Option<usize> {
        let Recording { trips, objects, command_buffers, .. } = &mut self.recording;
        match detail {
            Detail::Launches(launch) => {
                let kernel = (process, launch.kernel);
                let group = self.group_of(process, name, launch);
                let Recording { trips, objects, launches, .. } = &mut self.recording;
                launches.written_by(kernel).iter().for_each(|&handle| trips.change((process, handle), objects));
                return group;
            }
            Detail::Copies(data) => trips.copy(process, data, objects)?,
            Detail::Writes(handles) => handles.into_iter().for_each(|handle| trips.change((process, handle), objects)),
            Detail::WritesAnything => trips.change_all(),
            Detail::Replays(handle) => {
                trips.change_all();
                return Some(
                    command_buffers.add(self.command_buffers.get(&(process, handle)).cloned().unwrap_or_default()),
                );
            }
        }
        None
    }

    fn set_times(&mut self, command: Key, queued: u64, run: Range<u64>) -> Option<()> {
        let (queue, index) = self.running.remove(&command)?;
        // Some drivers leave out the times of a command that does no work.
        if queued == 0 {
            return None;
        }
        let queue = &mut self.recording.queues[queue];
        let command = &mut queue.commands[index];
        command.run = if run.start == 0 || run.end < run.start { queued..queued } else { run };
        command.is_timed = true;
        // The driver took its time after we took ours, so the largest difference is closest to the truth.
        let shift = i128::from(command.enqueued) - i128::from(queued);
        self.shifts.entry(queue.clock).and_modify(|known| *known = shift.max(*known)).or_insert(shift);
        Some(())
    }

    fn finish(self) -> Recording {
        let mut recording = self.recording;
        for queue in &mut recording.queues {
            let shift = self.shifts.get(&queue.clock).copied().unwrap_or(0);
            let shifted = |time: u64| (i128::from(time) + shift).max(0) as u64;
            for command in queue.commands.iter_mut().filter(|command| command.is_timed) {
                command.run = shifted(command.run.start)..shifted(command.run.end);
            }
            queue.commands.sort_by_key(|command| (command.run.start, command.run.end));
        }
        recording.host.sort_by_key(|span| span.run.start);
        recording
    }
}

pub fn command_buffer_name(number: usize) -> String {
    format!("command buffer {}", number + 1)
}
