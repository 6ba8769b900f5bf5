//! Partial linearization: if-conversion of only those branches that diverge, after Moll and Hack, *Partial Control-Flow
//! Linearization* (PLDI 2018).
//!
//! Where a gang's work-items disagree on a branch, it must run both sides under masks. Doing so for every branch would
//! run all the code all the time. Here, work-items that take an edge *wait* at its target, and the gang always goes on
//! to the lowest-numbered node at which any may wait. What may be waiting is known at compile time, so a uniform branch
//! stays a branch, even inside divergent code:
//!
//! ```text
//! before                                 after
//! 0: if (varying) goto 1; else goto 4;   0: mask4 = !varying; goto 1;      some wait at 4
//! 1: if (uniform) goto 2; else goto 3;   1: if (uniform) goto 2; else goto 3;
//! 2: a; goto 5;                          2: a; goto 4;                     not 5, since 4 is lower
//! 3: b; goto 5;                          3: b; goto 4;
//! 4: c; goto 5;                          4: c under mask4; goto 5;
//! 5: d;                                  5: d;                             all are active again
//! ```
//!
//! In a divergent loop, the work-items that leave wait at the exit while the others iterate. The exit is numbered after
//! the loop's end, so the gang gets there only when none is left inside.
//!
//! This runs together with the [uniformity analysis](super::shape), since each needs the other's result. It changes no
//! code: widening asks it where each edge leads, and which nodes need a mask.

use std::collections::BTreeMap;

use super::cfg::Cfg;

/// Where the work-items that have returned wait.
pub const DONE: usize = usize::MAX;

/// The nodes at which work-items may wait, each with the last node that may have sent some there.
type Waiting = BTreeMap<usize, usize>;

#[derive(Default)]
pub struct Flow {
    /// What waits elsewhere while each node runs.
    waiting: Vec<Waiting>,
    /// For each loop, the exits at which work-items may wait while others iterate again.
    deferred_exits: Vec<Waiting>,
    /// Whether a node may have fewer active work-items than its dominator.
    pub has_own_mask: Vec<bool>,
}

impl Flow {
    pub fn new(cfg: &Cfg) -> Self {
        Self { deferred_exits: vec![Waiting::new(); cfg.loops.len()], ..Self::default() }
    }

    /// Starts a sweep over the nodes in their order. Only what is known of loops is kept.
    pub fn restart(&mut self, cfg: &Cfg) {
        self.waiting = vec![Waiting::new(); cfg.nodes.len()];
        self.has_own_mask = vec![false; cfg.nodes.len()];
    }

    /// Follows the ways out of a node. Returns whether another sweep is needed.
    pub fn visit(&mut self, cfg: &Cfg, number: usize, diverges: bool) -> bool {
        let node = &cfg.nodes[number];
        let is_header = cfg.is_header(number);
        if let Some(loop_id) = node.loop_id.filter(|_| is_header) {
            self.waiting[number].extend(&self.deferred_exits[loop_id]);
        }
        self.has_own_mask[number] = self.waiting[number].values().any(|&source| source >= node.dominator);
        if self.has_own_mask[number] && !is_header {
            self.leave(number, &[]);
        }
        match node.loop_id {
            Some(loop_id) if node.block.is_none() => return self.take_back_edge(number, loop_id, node.dominator),
            _ if node.successors.is_empty() => self.leave(number, &[DONE]),
            _ if diverges => self.leave(number, &node.successors),
            _ => {
                for &target in &node.successors {
                    self.leave(number, &[target]);
                }
            }
        }
        false
    }

    fn take_back_edge(&mut self, end: usize, loop_id: usize, header: usize) -> bool {
        let known = self.deferred_exits[loop_id].len();
        let exits = self.waiting[end].iter().filter(|&(_, &source)| source >= header);
        // In the next iteration these left before the header, like all others that are not active in it.
        self.deferred_exits[loop_id].extend(exits.map(|(&exit, _)| (exit, header - 1)));
        self.deferred_exits[loop_id].len() > known
    }

    fn leave(&mut self, from: usize, targets: &[usize]) {
        let mut waiting = self.waiting[from].clone();
        waiting.extend(targets.iter().map(|&target| (target, from)));
        if let Some((next, _)) = waiting.pop_first().filter(|&(next, _)| next != DONE) {
            for (target, source) in waiting {
                let latest = self.waiting[next].entry(target).or_default();
                *latest = source.max(*latest);
            }
        }
    }

    /// Where the gang goes after `from` has sent its work-items to `targets`.
    pub fn next(&self, from: usize, targets: &[usize]) -> usize {
        self.waiting[from].keys().take(1).chain(targets).copied().min().unwrap_or(DONE)
    }

    /// Whether others may be at `to` already, so that an edge must set its phis for its own work-items only.
    pub fn blends(&self, from: usize, to: usize) -> bool {
        self.waiting[from].contains_key(&to)
    }
}
