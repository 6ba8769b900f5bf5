//! Finds which private arrays of a work-item are alive at the same time. The others can share their memory, as the
//! copies of one function's array do after inlining.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::effect::intrinsic_name;

#[derive(Default)]
pub struct Lifetimes {
    /// For each array whose life is marked, those whose lives begin during it. Any other lives throughout.
    overlaps: FxHashMap<Value, FxHashSet<Value>>,
}

impl Lifetimes {
    pub fn of(function: Value) -> Self {
        // Each marker's array, and whether its life begins there.
        let mut markers = FxHashMap::default();
        for at in function.instructions() {
            let begins = match intrinsic_name(at).as_deref() {
                Some("lifetime.start") => true,
                Some("lifetime.end") => false,
                _ => continue,
            };
            if let Some(array) = at.arguments().pop().filter(|it| it.is(Opcode::LLVMAlloca)) {
                markers.insert(at, (array, begins));
            }
        }
        let mut lifetimes = Self::default();
        for (&start, &(array, _)) in markers.iter().filter(|(_, (_, begins))| *begins) {
            let others = lifetimes.overlaps.entry(array).or_default();
            let (mut pending, mut entered) = (Vec::from_iter(start.next()), FxHashSet::default());
            while let Some(at) = pending.pop() {
                match markers.get(&at) {
                    Some(&(own, _)) if own == array => continue,
                    Some(&(other, true)) => {
                        others.insert(other);
                    }
                    _ => {}
                }
                match at.next() {
                    Some(next) => pending.push(next),
                    None => {
                        let fresh = at.block().successors().into_iter().filter(|&block| entered.insert(block));
                        pending.extend(fresh.filter_map(|block| block.first()));
                    }
                }
            }
        }
        lifetimes
    }

    pub fn are_disjoint(&self, first: Value, second: Value) -> bool {
        let excludes = |own, other| self.overlaps.get(&own).is_some_and(|others| !others.contains(&other));
        excludes(first, second) && excludes(second, first)
    }
}
