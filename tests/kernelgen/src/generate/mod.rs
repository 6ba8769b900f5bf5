//! Writes random kernels.
//!
//! The generator tracks which values are the same in a whole group and who owns which element of an array, and so
//! nearly always makes a kernel with one right result. The evaluation turns down the rest.

mod atomics;
mod bits;
mod data;
mod expression;
mod index;
mod nests;
mod objects;
mod pointers;
mod range;
mod statement;
mod tiles;
mod waits;

use crate::evaluate::{Expected, evaluate};
use crate::features::{Feature, Features, Grammar};
use crate::random::Random;
use crate::tree::{Atomic, Expression, Function, Jump, Kernel, Lock, Type};
use crate::variant::Device;

/// Features are kept for so many tries, so that those which often spoil a kernel still get their share.
const TRIES: usize = 30;

/// A kernel that has one right result.
pub struct Case {
    pub kernel: Kernel,
    pub features: Features,
    pub expected: Expected,
}

/// The kernel that `seed` names for this device and grammar.
pub fn generate(seed: u64, device: Device, grammar: Grammar) -> Case {
    let mut seeds = Random::new(seed);
    loop {
        let features = grammar.choose(&mut seeds);
        for _ in 0..TRIES {
            let kernel = Generator::new(Random::new(seeds.bits()), features, device).kernel();
            if let Ok(expected) = evaluate(&kernel, device) {
                return Case { kernel, features, expected };
            }
        }
    }
}

/// How the generator may use an object.
#[derive(Clone)]
enum Role {
    /// Each work-item's own, to read and write at will.
    Varying,
    /// The same in the whole group.
    Uniform,
    /// A loop's counter, from zero to `most`.
    Counter { uniform: bool, most: usize },
    /// Never written.
    Input,
    /// Each work-item owns the `run` elements from `first`. Where there is a `window`, the group owns so many elements
    /// from its expression, and may publish them.
    Owned { first: Expression, run: usize, window: Option<(Expression, usize)> },
    /// Updated by one kind of atomic.
    Tally(Atomic),
    /// Updated under a lock, which is another object.
    Guarded(Lock, usize),
    /// Written only by the construct that made it, and read by others only while it is published.
    Reserved,
}

/// A pointer to an element of an array, which the array's name would also reach.
#[derive(Clone)]
struct Route {
    target: usize,
    pointer: Expression,
    /// Whether called functions can follow it too.
    is_shared: bool,
}

/// What holds where a statement is being generated.
#[derive(Clone, Default)]
struct Scope {
    visible: Vec<usize>,
    /// Arrays that the whole group may read and nobody writes until the next barrier.
    published: Vec<usize>,
    /// These lead to the first element.
    routes: Vec<Route>,
    /// These are stepped by enclosing loops, over elements that the work-item may use.
    cursors: Vec<Route>,
    /// Whether the whole group gets here together.
    converged: bool,
    holds_lock: bool,
    /// The jumps that may be made, and whether the group must make them together.
    jumps: Vec<(Jump, bool)>,
    depth: usize,
    loops: usize,
}

struct Generator {
    random: Random,
    features: Features,
    device: Device,
    /// The types that most values have.
    types: Vec<Type>,
    kernel: Kernel,
    roles: Vec<Role>,
    /// How many of the first structs hold only numbers.
    plain_structs: usize,
    function: Function,
    /// The variable that gathers what the current function observes.
    digest: usize,
    /// The buffer that takes each work-item's digest.
    digests: usize,
    statements_left: usize,
    labels: usize,
}

impl Generator {
    fn new(mut random: Random, features: Features, device: Device) -> Self {
        let statements_left = if features.has(Feature::Long) {
            random.between(60, 200)
        } else if features.has(Feature::Large) || features.has(Feature::WideVectors) && random.percent(50) {
            random.between(1, 4)
        } else if features.has(Feature::EarlyReturns) {
            random.between(2, 8)
        } else {
            random.between(3, 20)
        };
        let (range, flushes_denormals) =
            (range::choose(&mut random, features, device), features.has(Feature::Denormals));
        Self {
            features,
            device,
            types: data::choose_types(&mut random, features).into_iter().map(|ty| device.nearest(ty)).collect(),
            kernel: Kernel { range, flushes_denormals, structs: vec![], objects: vec![], functions: vec![] },
            roles: Vec::new(),
            plain_structs: 0,
            function: Function::default(),
            digest: 0,
            digests: 0,
            statements_left,
            labels: 0,
            random,
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Whether to use a feature here, if the kernel has it.
    fn uses(&mut self, feature: Feature, percent: usize) -> bool {
        self.has(feature) && self.random.percent(percent)
    }

    fn kernel(mut self) -> Kernel {
        let mut scope = Scope { visible: self.shared_objects(), converged: true, ..Scope::default() };
        scope.routes = self.routes_from_the_host(&scope);
        let together =
            self.has(Feature::SubGroups) || self.has(Feature::Barriers) && !self.has(Feature::ReturnsBeforeBarriers);
        scope.jumps.push((Jump::Return, together));
        let mut body = if self.has(Feature::EarlyReturns) { self.opening_tests() } else { Vec::new() };
        body.extend(self.declare_variables(&mut scope));
        // Each feature gets at least one statement of its own.
        let mut due: Vec<_> = self.features.iter().collect();
        while self.statements_left > 0 || !due.is_empty() {
            if !due.is_empty() && (self.statements_left == 0 || self.random.percent(60)) {
                let feature = due.swap_remove(self.random.below(due.len()));
                body.extend(self.statement_for(feature, &scope).unwrap_or_default());
            } else {
                body.extend(self.statement(&scope));
            }
        }
        body.extend(self.observe_all(&scope));
        body.push(self.save_digest());
        self.kernel.functions.push(Function { body, ..self.function });
        self.kernel
    }
}
