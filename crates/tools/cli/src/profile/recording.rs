//! Puts the layer's records together: commands on one clock, builds, and the objects that were left.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use ferrocl_layer::record::{Class, Entry, Kind, Record};

/// Times are nanoseconds from the start of the program.
#[derive(Default)]
pub struct Recording {
    pub duration: u64,
    pub saw_calls: bool,
    pub names: Vec<(Kind, String)>,
    pub queues: Vec<Queue>,
    pub builds: Vec<Range<u64>>,
    /// With the bytes of each.
    pub unreleased: Vec<(Class, u64)>,
}

pub struct Queue {
    pub device: String,
    pub platform: String,
    /// In the order of their starts.
    pub commands: Vec<Command>,
    pub lanes: u32,
    /// The process and the device, which has a clock of its own.
    clock: (u32, u64),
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
    /// Its row in the queue's timeline. Commands that run at once have different ones.
    pub lane: u32,
}

impl Command {
    pub fn duration(&self) -> u64 {
        self.run.end - self.run.start
    }
}

/// Keys start with the process.
#[derive(Default)]
struct Reader {
    recording: Recording,
    origin: u64,
    names: HashMap<(Kind, String), usize>,
    queues: HashMap<(u32, u64), usize>,
    /// The queue and the place in it.
    running: HashMap<(u32, u64), (usize, usize)>,
    /// What turns a device's time into ours.
    shifts: HashMap<(u32, u64), i128>,
    /// The class, bytes and references.
    objects: HashMap<(u32, u64), (Class, u64, u64)>,
}

impl Recording {
    pub fn read(run: Range<u64>, entries: impl Iterator<Item = Entry>) -> Self {
        let mut reader = Reader { origin: run.start, ..Reader::default() };
        for (process, record) in entries {
            reader.take(process, record);
        }
        let Reader { mut recording, shifts, objects, .. } = reader;
        recording.duration = run.end - run.start;
        recording.unreleased = objects.into_values().map(|(class, bytes, _)| (class, bytes)).collect();
        for queue in &mut recording.queues {
            queue.arrange(shifts.get(&queue.clock).copied().unwrap_or(0));
        }
        recording
    }
}

impl Reader {
    /// Gives nothing for a record about something unknown.
    fn take(&mut self, process: u32, record: Record) -> Option<()> {
        let recording = &mut self.recording;
        recording.saw_calls = true;
        let since_start = |time: u64| time.saturating_sub(self.origin);
        match record {
            Record::Queue { queue, device, device_name, platform_name } => {
                self.queues.insert((process, queue), recording.queues.len());
                let (clock, device, platform) = ((process, device), device_name, platform_name);
                recording.queues.push(Queue { device, platform, commands: Vec::new(), lanes: 1, clock });
            }
            Record::Enqueued { command, queue, kind, name, bytes, at } => {
                let (queue, at) = (*self.queues.get(&(process, queue))?, since_start(at));
                let name = *self.names.entry((kind, name)).or_insert_with_key(|name| {
                    recording.names.push(name.clone());
                    recording.names.len() - 1
                });
                let commands = &mut recording.queues[queue].commands;
                self.running.insert((process, command), (queue, commands.len()));
                commands.push(Command { name, bytes, enqueued: at, run: at..at, is_timed: false, lane: 0 });
            }
            Record::Timed { command, queued, start, end } => {
                let (queue, index) = self.running.remove(&(process, command))?;
                let queue = &mut recording.queues[queue];
                let command = &mut queue.commands[index];
                // Some drivers leave out the times of a command that does no work.
                (queued != 0).then_some(())?;
                command.run = if start == 0 || end < start { queued..queued } else { start..end };
                command.is_timed = true;
                // The driver took its time after we took ours, so the largest difference is closest to the truth.
                let shift = i128::from(command.enqueued) - i128::from(queued);
                self.shifts.entry(queue.clock).and_modify(|known| *known = shift.max(*known)).or_insert(shift);
            }
            Record::Built { start, end } => recording.builds.push(since_start(start)..since_start(end)),
            Record::Created { class, handle, bytes } => _ = self.objects.insert((process, handle), (class, bytes, 1)),
            Record::Retained { handle } => self.objects.get_mut(&(process, handle))?.2 += 1,
            Record::Released { handle } => match self.objects.get_mut(&(process, handle))? {
                (_, _, 1) => _ = self.objects.remove(&(process, handle)),
                (_, _, references) => *references -= 1,
            },
        }
        Some(())
    }
}

impl Queue {
    fn arrange(&mut self, shift: i128) {
        let shifted = |time: u64| (i128::from(time) + shift).max(0) as u64;
        for command in self.commands.iter_mut().filter(|command| command.is_timed) {
            command.run = shifted(command.run.start)..shifted(command.run.end);
        }
        self.commands.sort_by_key(|command| (command.run.start, command.run.end));
        let (mut busy, mut free) = (BinaryHeap::new(), BinaryHeap::from([Reverse(0)]));
        for command in &mut self.commands {
            while let Some(&Reverse((end, lane))) = busy.peek()
                && end <= command.run.start
            {
                busy.pop();
                free.push(Reverse(lane));
            }
            command.lane = free.pop().map_or(self.lanes, |Reverse(lane)| lane);
            self.lanes = self.lanes.max(command.lane + 1);
            busy.push(Reverse((command.run.end, command.lane)));
        }
    }
}
