//! The page: its markup, style and scripts, and the data that they show.

use std::io::{self, Write};
use std::ops::Range;

use ferrocl_abi::target::Target;
use serde::Serialize;

use super::summary::Summary;
use super::text;
use crate::explain::listing::{self, Context, Line};
use crate::explain::notes::Note;
use crate::explain::ran::{self, Ran};
use crate::recording::spans::Lanes;
use crate::recording::{Activity, Recording};
use crate::source;

/// Each is compiled again once the program has ended.
const MOST_ANNOTATED: usize = 16;

#[derive(Serialize)]
struct Data<'a> {
    summary: &'a Summary,
    facts: Vec<(&'static str, String)>,
    /// For each row of the summary's commands, its work size or what it holds.
    shapes: Vec<String>,
    names: Vec<(&'static str, &'a str)>,
    tracks: Vec<Track>,
    /// Times and bytes.
    memory: &'a [(u64, u64)],
    listings: Vec<Listing<'a>>,
}

#[derive(Serialize)]
struct Track {
    title: String,
    is_queue: bool,
    lanes: Vec<Lane>,
}

/// In columns, with times as differences, to keep a million commands small.
#[derive(Default, Serialize)]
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

struct Slice<'a> {
    name: usize,
    run: &'a Range<u64>,
    enqueued: u64,
    bytes: u64,
}

/// A kernel's source with its remarks.
#[derive(Serialize)]
struct Listing<'a> {
    name: &'a str,
    summary: String,
    facts: Vec<(&'static str, String)>,
    general: Vec<&'a Note>,
    lines: Vec<Line<'a>>,
}

impl Track {
    /// The slices come in the order of their starts.
    fn new<'a>(title: String, is_queue: bool, slices: impl Iterator<Item = Slice<'a>>) -> Self {
        let (mut lanes, mut places) = (Vec::<Lane>::new(), Lanes::default());
        for Slice { name, run, enqueued, bytes } in slices {
            let place = places.place(run);
            if place == lanes.len() {
                lanes.push(Lane::default());
            }
            let lane = &mut lanes[place];
            lane.names.push(name);
            lane.gaps.push(run.start - lane.end);
            lane.durations.push(run.end - run.start);
            lane.waits.push(run.start.saturating_sub(enqueued));
            lane.bytes.push(bytes);
            lane.end = run.end;
        }
        Self { title, is_queue, lanes }
    }
}

/// The kernels that ran on Ferrocl, and took longest.
pub fn annotate(recording: &Recording) -> Vec<Ran> {
    let target = Target::Cpu(source::host_processor());
    let mut kernels = ran::kernels(recording);
    kernels.retain(|kernel| kernel.usage[0].queue.is_on_ferrocl());
    kernels.truncate(MOST_ANNOTATED);
    let mut explained = ran::explain(recording, &kernels, &target);
    for (ran, _) in explained.iter_mut().zip(&kernels).filter(|(_, kernel)| !kernel.usage[0].queue.is_cpu) {
        ran.explained.remarks.retain(Note::holds_on_a_gpu);
    }
    explained
}

pub fn write(out: &mut dyn Write, summary: &Summary, recording: &Recording, kernels: &[Ran]) -> io::Result<()> {
    let mut names: Vec<_> = recording.names.all.iter().map(|(kind, name)| (kind.noun(), &**name)).collect();
    let mut tracks = Vec::new();
    for (activity, title) in Activity::ALL.into_iter().zip([
        "Builds",
        "Making code, while a launch waits",
        "Making code in the background",
        "Host waits",
    ]) {
        let mut numbers = std::collections::HashMap::new();
        let slices = recording.spans(activity).map(|span| {
            let name = *numbers.entry(&span.name).or_insert_with(|| {
                names.push((activity.noun(), &span.name));
                names.len() - 1
            });
            Slice { name, run: &span.run, enqueued: span.run.start, bytes: 0 }
        });
        tracks.push(Track::new(title.into(), false, slices));
    }
    tracks.retain(|track| !track.lanes.is_empty());
    for (number, queue) in (1..).zip(&recording.queues) {
        let slices = queue.commands.iter().map(|it| Slice {
            name: it.name,
            run: &it.run,
            enqueued: it.enqueued,
            bytes: it.bytes,
        });
        tracks.push(Track::new(format!("Queue {number}: {} on {}", queue.device, queue.platform), true, slices));
    }
    let data = Data {
        summary,
        facts: text::facts(summary),
        shapes: summary.commands.iter().map(|total| summary.shape_of(total)).collect(),
        names,
        tracks,
        memory: recording.objects.highest_levels(),
        listings: kernels.iter().map(list).collect(),
    };
    // Without a `<`, no name can end the script element.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), concat!(include_str!("page.js"), include_str!("timeline.js")));
    write!(out, include_str!("page.html"), style = style, data = data, script = script)
}

fn list(ran: &Ran) -> Listing<'_> {
    let (general, lines) = listing::arrange(&ran.explained, Context::WholeKernel);
    Listing { name: &ran.explained.name, summary: ran.summary(), facts: ran.facts(), general, lines }
}
