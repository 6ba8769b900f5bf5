//! Writes random kernels. Each uses a random few of the features, so that none crowds out the others.
//!
//! The generator tracks which values are the same in a whole group and who owns which element of an array, and so
//! nearly always makes a kernel with one right result. The evaluation turns down the rest.

mod expression;
mod index;
mod objects;
mod statement;

use crate::evaluate;
use crate::random::Random;
use crate::tree::{Atomic, Expression, Function, Jump, Kernel, Range, Type};

/// The kernel that `seed` names. It has one right result at this sub-group size.
pub fn generate(seed: u64, sub_group_size: usize) -> Kernel {
    let mut seeds = Random::new(seed);
    loop {
        let kernel = Generator::new(Random::new(seeds.bits())).kernel();
        if evaluate(&kernel, sub_group_size).is_ok() {
            return kernel;
        }
    }
}

struct Features {
    /// Whether the kernel can tell which group a work-item is in.
    groups: bool,
    barriers: bool,
    sub_groups: bool,
    returns_before_barriers: bool,
    atomics: bool,
    calls: bool,
    gotos: bool,
    structs: bool,
    private_arrays: bool,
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
}

/// What holds where a statement is being generated.
#[derive(Clone, Default)]
struct Scope {
    visible: Vec<usize>,
    /// Arrays that the whole group may read and nobody writes until the next barrier.
    published: Vec<usize>,
    /// Whether the whole group gets here together.
    converged: bool,
    /// The jumps that may be made, and whether the group must make them together.
    jumps: Vec<(Jump, bool)>,
    depth: usize,
    loops: usize,
}

struct Generator {
    random: Random,
    features: Features,
    /// The types that most values have.
    types: Vec<Type>,
    kernel: Kernel,
    roles: Vec<Role>,
    function: Function,
    /// The variable that gathers what the current function observes.
    digest: usize,
    /// The buffer that takes each work-item's digest.
    digests: usize,
    statements_left: usize,
    labels: usize,
}

impl Generator {
    fn new(mut random: Random) -> Self {
        let groups = random.percent(70);
        let barriers = groups && random.percent(65);
        let sub_groups = groups && random.percent(25);
        let features = Features {
            groups,
            barriers,
            sub_groups,
            returns_before_barriers: barriers && !sub_groups && random.percent(15),
            atomics: random.percent(30),
            calls: random.percent(35),
            gotos: random.percent(35),
            structs: random.percent(30),
            private_arrays: random.percent(45),
        };
        Self {
            features,
            types: objects::choose_types(&mut random),
            kernel: Kernel { range: range(&mut random), structs: vec![], objects: vec![], functions: vec![] },
            roles: Vec::new(),
            function: Function::default(),
            digest: 0,
            digests: 0,
            statements_left: random.between(4, 26),
            labels: 0,
            random,
        }
    }

    fn kernel(mut self) -> Kernel {
        let mut scope = Scope { visible: self.shared_objects(), converged: true, ..Scope::default() };
        let features = &self.features;
        let together = features.sub_groups || features.barriers && !features.returns_before_barriers;
        scope.jumps.push((Jump::Return, together));
        let mut body = self.declare_variables(&mut scope);
        while self.statements_left > 0 {
            body.extend(self.statement(&scope));
        }
        body.extend(self.observe_all(&scope));
        body.push(self.save_digest());
        self.kernel.functions.push(Function { body, ..self.function });
        self.kernel
    }
}

fn range(random: &mut Random) -> Range {
    const MOST_ITEMS: usize = 300;
    loop {
        let dimensions = random.pick(&[1, 1, 1, 2, 2, 3]);
        let mut range = Range { dimensions, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let (ragged, shifted) = (random.percent(35), random.percent(30));
        for axis in 0..dimensions {
            let sides: &[usize] = match axis {
                0 => &[1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 31, 32, 32, 33, 48, 64, 64, 65, 100, 128],
                _ => &[1, 2, 2, 3, 4, 4, 5, 8],
            };
            let side = random.pick(sides);
            range.local[axis] = side;
            range.global[axis] = side * random.between(1, 3) + if ragged { random.below(side) } else { 0 };
            if shifted {
                range.offset[axis] = random.pick(&[0, 1, 5, 64, 250, 65_530, (1 << 31) - 9, (1 << 32) - 21, 1 << 40]);
            }
        }
        if range.global.iter().product::<usize>() <= MOST_ITEMS {
            return range;
        }
    }
}
