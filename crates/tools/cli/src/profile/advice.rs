//! Points out work that the program could save.

use std::collections::{BTreeMap, BTreeSet};

use ferrocl_layer::record::Kind;
use serde::Serialize;

use crate::recording::Recording;
use crate::recording::programs::Recipe;
use crate::recording::trips::Trip;
use crate::units::{bytes, count, time};

/// A few sets of options are a program's usual variants, such as one for each type.
const MANY_VARIANTS: usize = 8;
const MANY_WAITS: u64 = 50;
/// In nanoseconds. Behind a longer launch, a wait leaves the device idle for too short a share.
const SHORT_LAUNCH: u64 = 200_000;
const MOST_NAMES: usize = 3;

#[derive(Serialize)]
pub struct Advice {
    pub kind: &'static str,
    /// How often it happened.
    pub count: u64,
    pub text: String,
}

pub fn find(recording: &Recording) -> Vec<Advice> {
    let trips = recording.trips.found.iter().map(|(&trip, &(number, size))| needless_trip(trip, number, size));
    [repeated_builds(recording), many_variants(recording), trips.collect(), awaited_launches(recording)]
        .into_iter()
        .flatten()
        .collect()
}

/// Names programs by the kernels that were launched from them.
fn programs(recording: &Recording, recipes: &BTreeSet<usize>) -> String {
    let groups = recording.launches.groups.iter().filter(|group| group.recipe.is_some_and(|it| recipes.contains(&it)));
    let names: BTreeSet<_> = groups.map(|group| format!("`{}`", group.kernel)).collect();
    let shown: Vec<_> = names.iter().take(MOST_NAMES).map(String::as_str).collect();
    let more = if names.len() > MOST_NAMES { " and others" } else { "" };
    if names.is_empty() { String::new() } else { format!(", for {}{more}", shown.join(", ")) }
}

fn repeated_builds(recording: &Recording) -> Vec<Advice> {
    let repeated = || recording.programs.builds.iter().filter(|(_, times)| times.len() > 1);
    let again: Vec<_> = repeated().flat_map(|(_, times)| &times[1..]).copied().collect();
    if again.is_empty() {
        return Vec::new();
    }
    let (number, which) = (again.len() as u64, programs(recording, &repeated().map(|(key, _)| key.0).collect()));
    let text = format!(
        "{} repeated an earlier one with the same source, options and devices{which}, and took {}. Build once, and keep \
        the program and its context",
        count(number, "build"),
        time(again.iter().sum()),
    );
    vec![Advice { kind: "repeated_builds", count: number, text }]
}

/// One source under many sets of options.
fn many_variants(recording: &Recording) -> Vec<Advice> {
    let mut by_source = BTreeMap::<_, (BTreeSet<_>, u64)>::new();
    for (&(recipe, process, _), times) in &recording.programs.builds {
        if let Recipe::Compiled { content, .. } = recording.programs.recipes[recipe] {
            let (recipes, nanoseconds) = by_source.entry((process, content)).or_default();
            recipes.insert(recipe);
            *nanoseconds += times.iter().sum::<u64>();
        }
    }
    let describe = |(recipes, nanoseconds): (BTreeSet<usize>, u64)| {
        let (number, which, taken) = (recipes.len() as u64, programs(recording, &recipes), time(nanoseconds));
        let text = format!(
            "one source was built with {number} sets of options{which}, in {taken}. Pass a value that changes as a \
            kernel's argument, and not as a macro"
        );
        Advice { kind: "many_variants", count: number, text }
    };
    by_source.into_values().filter(|(recipes, _)| recipes.len() >= MANY_VARIANTS).map(describe).collect()
}

fn needless_trip(trip: Trip, number: u64, size: u64) -> Advice {
    let (kind, noun, what) = match trip {
        Trip::BackToItsBuffer => (
            "round_trips",
            "round trip",
            "wrote data back unchanged into the buffer that it had been read from. Leave it on the device",
        ),
        Trip::ThroughTheHost => (
            "copies_through_host",
            "round trip",
            "read data and wrote it unchanged into another buffer. Use the first buffer, or clEnqueueCopyBuffer",
        ),
        Trip::UploadedAgain => ("repeated_writes", "write", "sent data that the buffer already held. Write it once"),
        Trip::ReadAgain => {
            ("repeated_reads", "read", "fetched data that had not changed since the last read. Keep the copy")
        }
    };
    Advice { kind, count: number, text: format!("{} ({}) {what}", count(number, noun), bytes(size)) }
}

fn awaited_launches(recording: &Recording) -> Vec<Advice> {
    let launches = || recording.commands().filter(|it| it.is_timed && recording.names[it.name].0 == Kind::Kernel);
    let mean = launches().map(|command| command.duration()).sum::<u64>() / launches().count().max(1) as u64;
    let number = recording.trips.awaited_launches;
    if number < MANY_WAITS || mean >= SHORT_LAUNCH {
        return Vec::new();
    }
    let text = format!(
        "the host waited for {number} launches and then enqueued the next, with no transfer in between. A launch took \
        {} on average. An in-order queue keeps the order by itself, so wait only where the host needs a result",
        time(mean),
    );
    vec![Advice { kind: "awaited_launches", count: number, text }]
}
