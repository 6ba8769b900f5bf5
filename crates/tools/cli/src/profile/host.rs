//! The totals of what the host did: making code, waiting, and calls that failed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl::Code;
use serde::Serialize;

use crate::recording::{Activity, Recording, spans};

/// Only Ferrocl tells of this. Times in which several threads made code count once.
#[derive(Serialize)]
pub struct MakingCode {
    pub awaited_ns: u64,
    pub background_ns: u64,
    /// The one that was awaited longest comes first.
    pub kernels: Vec<KernelCode>,
}

#[derive(Serialize)]
pub struct KernelCode {
    pub name: String,
    pub waits: u64,
    pub awaited_ns: u64,
    pub background_ns: u64,
}

#[derive(Serialize)]
pub struct Waits {
    /// While any thread waited.
    pub total_ns: u64,
    /// The part of that in which no command ran.
    pub idle_ns: u64,
    /// The one that took longest comes first.
    pub calls: Vec<WaitingCall>,
}

#[derive(Serialize)]
pub struct WaitingCall {
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
    pub max_ns: u64,
}

#[derive(Serialize)]
pub struct FailedCall {
    pub name: String,
    /// None for a function that only returns null.
    pub code: Option<i32>,
    pub error: String,
    pub kernel: Option<String>,
    pub count: u64,
    pub first_ns: u64,
}

fn covered(recording: &Recording, activity: Activity) -> Vec<Range<u64>> {
    spans::union(recording.spans(activity).map(|span| span.run.clone()))
}

fn durations(recording: &Recording, activity: Activity) -> BTreeMap<&str, Vec<u64>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    recording.spans(activity).for_each(|span| by_name.entry(&*span.name).or_default().push(spans::length(&span.run)));
    by_name
}

pub fn making_code(recording: &Recording) -> MakingCode {
    let both = [Activity::AwaitedCode, Activity::BackgroundCode];
    let [mut awaited, background] = both.map(|activity| durations(recording, activity));
    for name in background.keys() {
        awaited.entry(name).or_default();
    }
    let describe = |(name, waits): (&str, Vec<u64>)| KernelCode {
        name: name.into(),
        waits: waits.len() as u64,
        awaited_ns: waits.iter().sum(),
        background_ns: background.get(name).into_iter().flatten().sum(),
    };
    let mut kernels: Vec<_> = awaited.into_iter().map(describe).collect();
    kernels.sort_by_key(|kernel| Reverse((kernel.awaited_ns, kernel.background_ns)));
    let [awaited_ns, background_ns] = both.map(|activity| covered(recording, activity).iter().map(spans::length).sum());
    MakingCode { awaited_ns, background_ns, kernels }
}

/// `busy` is when any queue ran a command.
pub fn waits(recording: &Recording, busy: Vec<Range<u64>>) -> Waits {
    let describe = |(name, all): (&str, Vec<u64>)| WaitingCall {
        name: name.into(),
        count: all.len() as u64,
        total_ns: all.iter().sum(),
        max_ns: all.into_iter().max().unwrap_or(0),
    };
    let mut calls: Vec<_> = durations(recording, Activity::Wait).into_iter().map(describe).collect();
    calls.sort_by_key(|call| Reverse(call.total_ns));
    let waiting = covered(recording, Activity::Wait);
    let total_ns: u64 = waiting.iter().map(spans::length).sum();
    Waits { total_ns, idle_ns: total_ns - spans::overlap(&[waiting, busy]), calls }
}

/// In the order in which each first failed.
pub fn failed_calls(recording: &Recording) -> Vec<FailedCall> {
    let mut groups = BTreeMap::new();
    for failure in &recording.failures {
        let first = || FailedCall {
            name: failure.call.clone(),
            code: failure.code,
            error: failure.code.map_or("NULL".into(), |code| Code(code).to_string()),
            kernel: failure.kernel.clone(),
            count: 0,
            first_ns: failure.at,
        };
        groups.entry((&failure.call, failure.code, &failure.kernel)).or_insert_with(first).count += 1;
    }
    let mut all: Vec<_> = groups.into_values().collect();
    all.sort_by_key(|call| call.first_ns);
    all
}
