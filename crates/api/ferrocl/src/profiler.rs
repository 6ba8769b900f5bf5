//! Where a program's time on its devices goes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::signal::lock;
use crate::{Event, Result, Times};

/// Collects commands by name. Give it to [`QueueBuilder::profiler`](crate::QueueBuilder::profiler), and it gets every
/// launch and transfer of that queue. Clones share what was collected.
#[derive(Clone, Debug, Default)]
pub struct Profiler(Arc<Mutex<Vec<(String, Event)>>>);

impl Profiler {
    /// A profiler that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a command of a queue with [profiling](crate::QueueBuilder::profiling), under a name of your choice.
    pub fn record(&self, name: &str, event: &Event) {
        lock(&self.0).push((name.into(), event.clone()));
    }

    /// Waits for the commands collected so far, sums them up, and starts afresh.
    pub fn take_report(&self) -> Result<Report> {
        let commands = std::mem::take(&mut *lock(&self.0));
        let timed =
            commands.iter().map(|(name, event)| Ok((name.as_str(), event.wait().and_then(|()| event.times())?)));
        Ok(Report::new(timed.collect::<Result<Vec<_>>>()?))
    }
}

/// The commands of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Total {
    /// The kernel or the kind of transfer.
    pub name: String,
    /// How many there were.
    pub count: usize,
    /// The sum of their durations.
    pub time: Duration,
}

/// For how long commands of two names ran at once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// The two names, in order. They are the same if such commands overlapped each other.
    pub names: [String; 2],
    /// The sum over all pairs of commands.
    pub time: Duration,
}

/// A summary of commands, which `Display` prints as a table. Overlaps mean most on one device, which has one clock.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// By name, the longest first.
    pub totals: Vec<Total>,
    /// By pair of names, the longest first.
    pub overlaps: Vec<Overlap>,
    /// The time in which at least one command ran.
    pub busy: Duration,
    /// From the first start to the last end.
    pub elapsed: Duration,
}

impl Report {
    /// Sums up named commands.
    pub fn new<'a>(commands: impl IntoIterator<Item = (&'a str, Times)>) -> Self {
        let mut commands: Vec<_> = commands.into_iter().collect();
        commands.sort_by_key(|(_, times)| times.start);
        let first = commands.first().map_or(0, |(_, times)| times.start);
        let mut totals = BTreeMap::<_, (usize, Duration)>::new();
        let mut overlaps = BTreeMap::<_, Duration>::new();
        let mut running: Vec<(&str, u64)> = Vec::new();
        let (mut busy, mut latest) = (0, first);
        for (name, times) in commands {
            let (count, time) = totals.entry(name).or_default();
            (*count, *time) = (*count + 1, *time + times.duration());
            running.retain(|&(_, end)| end > times.start);
            for &(other, end) in running.iter().filter(|_| times.end > times.start) {
                *overlaps.entry([name.min(other), name.max(other)]).or_default() +=
                    Duration::from_nanos(end.min(times.end) - times.start);
            }
            running.push((name, times.end));
            busy += times.end.saturating_sub(latest.max(times.start));
            latest = latest.max(times.end);
        }
        let mut totals: Vec<_> =
            totals.into_iter().map(|(name, (count, time))| Total { name: name.into(), count, time }).collect();
        let mut overlaps: Vec<_> =
            overlaps.into_iter().map(|(names, time)| Overlap { names: names.map(Into::into), time }).collect();
        totals.sort_by_key(|total| Reverse(total.time));
        overlaps.sort_by_key(|overlap| Reverse(overlap.time));
        Self { totals, overlaps, busy: Duration::from_nanos(busy), elapsed: Duration::from_nanos(latest - first) }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.totals.iter().map(|total| total.name.len()).fold(7, usize::max);
        writeln!(f, "{:width$} {:>8} {:>12}", "command", "count", "time")?;
        for Total { name, count, time } in &self.totals {
            writeln!(f, "{name:width$} {count:>8} {time:>12.3?}")?;
        }
        for Overlap { names: [first, second], time } in &self.overlaps {
            writeln!(f, "{first} overlaps {second} for {time:.3?}")?;
        }
        write!(f, "busy for {:.3?} of {:.3?}", self.busy, self.elapsed)
    }
}
