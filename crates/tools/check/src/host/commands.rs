//! The happens-before relation between commands.
//!
//! One command precedes another along the edges of queues, barriers and wait lists. It also does if the host had seen
//! it end before it enqueued the other, or before it set a user event that the other waits for. What one thread of the
//! host has seen counts for all.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{self, Arc, MutexGuard};

use ferrocl_os::mutex::{self, Mutex};
use ferrocl_os::process::{self, PerProcess};

use super::footprint::{Footprint, Trace};
use super::region::Region;

/// The time of what has not happened yet.
const NEVER: u64 = u64::MAX;

/// The time at which a command was enqueued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(u64);

/// For each queue, the latest of its commands that was compared with some command, and whether it follows that.
pub type Verdicts = HashMap<u32, (CommandId, bool)>;

struct Node {
    /// Zero for a user event.
    queue: u32,
    is_in_order: bool,
    after: Vec<CommandId>,
    /// It follows all that the host had seen end by this time.
    horizon: u64,
    ended: u64,
    seen: u64,
}

/// A command that is not here precedes all that are still to end.
#[derive(Default)]
struct Graph {
    nodes: HashMap<CommandId, Node>,
    unended: BTreeSet<CommandId>,
    /// In the order in which the host saw them end.
    seen: VecDeque<CommandId>,
}

fn graph() -> MutexGuard<'static, Graph> {
    static GRAPH: PerProcess<sync::Mutex<Graph>> = PerProcess::new();
    process::lock(GRAPH.get_or_init(sync::Mutex::default))
}

fn tick() -> u64 {
    static CLOCK: AtomicU64 = AtomicU64::new(1);
    CLOCK.fetch_add(1, Relaxed)
}

type Footprints = Vec<(Arc<Region>, Footprint)>;

thread_local! {
    /// Present while the thread runs a command.
    static FOOTPRINTS: RefCell<Option<Footprints>> = const { RefCell::new(None) };
}

pub(super) fn collect(region: Arc<Region>, footprint: Footprint) {
    // A thread that is ending collects nothing.
    let _ = FOOTPRINTS.try_with(|all| all.borrow_mut().as_mut().map(|all| all.push((region, footprint))));
}

/// How a command takes its turn in a queue.
#[derive(Clone, Copy)]
pub struct Turn {
    pub is_in_order: bool,
    /// It waits for all earlier ones, as a marker does.
    pub joins: bool,
    /// All later ones wait for it.
    pub is_barrier: bool,
}

/// The order that one queue gives its commands.
pub struct QueueOrder {
    number: u32,
    state: Mutex<Latest>,
}

#[derive(Default)]
struct Latest {
    barrier: Option<CommandId>,
    /// All others precede one of these.
    unjoined: Vec<CommandId>,
}

impl Default for QueueOrder {
    fn default() -> Self {
        static QUEUES: AtomicU32 = AtomicU32::new(1);
        Self { number: QUEUES.fetch_add(1, Relaxed), state: Mutex::default() }
    }
}

impl QueueOrder {
    /// The command must [end](CommandId::run) some day, even if it never runs.
    pub fn enqueue(&self, Turn { is_in_order, joins, is_barrier }: Turn) -> CommandId {
        let (mut latest, mut graph) = (mutex::lock(&self.state), graph());
        let id = CommandId(tick());
        let after = if is_in_order || joins { std::mem::take(&mut latest.unjoined) } else { Vec::new() };
        let after = after.into_iter().chain(latest.barrier).collect();
        graph
            .nodes
            .insert(id, Node { queue: self.number, is_in_order, after, horizon: id.0, ended: NEVER, seen: NEVER });
        graph.unended.insert(id);
        if latest.unjoined.len() == latest.unjoined.capacity() {
            latest.unjoined.retain(|earlier| graph.nodes.contains_key(earlier));
        }
        latest.unjoined.push(id);
        if is_in_order || is_barrier {
            latest.barrier = Some(id);
        }
        id
    }

    /// Whoever has seen these end has seen all commands so far.
    pub fn latest(&self) -> Vec<CommandId> {
        let (mut latest, graph) = (mutex::lock(&self.state), graph());
        latest.unjoined.retain(|earlier| graph.nodes.contains_key(earlier));
        latest.unjoined.clone()
    }
}

impl CommandId {
    /// Stands for a user event that the host is setting now.
    pub fn of_user_event() -> Self {
        let mut graph = graph();
        let id = Self(tick());
        let node = Node { queue: 0, is_in_order: false, after: Vec::new(), horizon: id.0, ended: id.0, seen: NEVER };
        graph.nodes.insert(id, node);
        graph.see(vec![id]);
        id
    }

    /// The host has seen these commands end.
    pub fn see(all: Vec<Self>) {
        graph().see(all);
    }

    /// The host has waited for all queues.
    pub fn see_all() {
        let mut graph = graph();
        let ended = graph.nodes.iter().filter(|(_, node)| node.ended != NEVER).map(|(&id, _)| id).collect();
        graph.see(ended);
    }

    /// Does the command's `work`, ends it and reports its races. `waits` have ended. Only the first call counts.
    pub fn run<T>(self, waits: impl Iterator<Item = Self>, work: impl FnOnce() -> T) -> T {
        let swap = |footprints| FOOTPRINTS.try_with(|all| all.replace(footprints)).ok().flatten();
        // A native kernel may run commands of its own.
        let outer = swap(Some(Vec::new()));
        let outcome = work();
        let footprints = swap(outer).unwrap_or_default();
        let mut graph = graph();
        let Some(queue) = graph.end(self, waits) else { return outcome };
        let mut races = Vec::new();
        for (region, footprint) in footprints {
            let trace = Trace { command: self, queue, footprint, verdicts: Verdicts::new() };
            races.extend(trace.add_to(
                &region,
                |id| graph.nodes.contains_key(&id),
                |earlier| graph.precedes(earlier, self),
            ));
        }
        graph.retire();
        drop(graph);
        for race in races {
            race.send();
        }
        outcome
    }
}

impl Graph {
    /// Gives the command's queue, unless it had ended before.
    fn end(&mut self, id: CommandId, waits: impl Iterator<Item = CommandId>) -> Option<u32> {
        self.unended.take(&id)?;
        let mut node = self.nodes.remove(&id)?;
        node.after.extend(waits);
        let horizons = node.after.iter().filter_map(|earlier| Some(self.nodes.get(earlier)?.horizon));
        (node.horizon, node.ended) = (horizons.fold(node.horizon, u64::max), tick());
        Some(self.nodes.entry(id).or_insert(node).queue)
    }

    fn see(&mut self, mut pending: Vec<CommandId>) {
        let now = tick();
        while let Some(id) = pending.pop() {
            let Some(node) = self.nodes.get_mut(&id).filter(|node| node.seen == NEVER) else { continue };
            pending.extend(&node.after);
            // Another thread may have enqueued it just after the wait began.
            if node.ended != NEVER {
                node.seen = now;
                self.seen.push_back(id);
            }
        }
        self.retire();
    }

    /// Forgets the commands that the host had seen end before it enqueued any that is still to end.
    fn retire(&mut self) {
        let oldest = self.unended.first().map_or(NEVER, |id| id.0);
        while let Some(&id) = self.seen.front().filter(|id| self.nodes[id].seen < oldest) {
            self.nodes.remove(&id);
            self.seen.pop_front();
        }
    }

    fn precedes(&self, trace: &mut Trace, later: CommandId) -> bool {
        let (first, last) = (&self.nodes[&trace.command], &self.nodes[&later]);
        let share_a_queue = first.queue == last.queue && first.is_in_order && last.is_in_order;
        if share_a_queue || first.seen < last.horizon {
            return true;
        }
        let (mut pending, mut visited, mut is_found) = (vec![later], HashSet::new(), false);
        while !is_found && let Some(id) = pending.pop() {
            // All on the way from one to the other have ended in between.
            let Some(node) = self.nodes.get(&id).filter(|node| node.ended >= first.ended) else { continue };
            match trace.verdicts.get(&node.queue) {
                _ if id == trace.command => is_found = true,
                Some(&(judged, follows)) if judged == id => is_found = follows,
                _ => pending.extend(node.after.iter().filter(|&&earlier| visited.insert(earlier))),
            }
        }
        trace.verdicts.insert(last.queue, (later, is_found));
        is_found
    }
}
