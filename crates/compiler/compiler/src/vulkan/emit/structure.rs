//! Turns a reducible control-flow graph into nested `if`s and loops, which are all that Vulkan allows.
//!
//! The blocks are taken in their [compact topological order](Cfg), so each jump leads forwards. A block with one
//! predecessor is nested in that one's branch. Any other jump leaves its constructs by falling out of them, or by
//! `break`, and its target comes later in an outer one. Where control may arrive there with several targets *pending*,
//! each jump sets a flag for its own, which guards it. Code that was structured in the source needs no flag.
//!
//! ```text
//! if (a) goto y;          if (a) flag = true;
//! x;                      else { x; if (!b) flag = true; }
//! if (b) goto z;          if (flag) y;
//! y: z:                   z;
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use ferrocl_llvm::Value;
use ferrocl_spmd::Cfg;

/// Deeper blocks get flags in place of nesting. Mesa's software driver ignores what is nested more than 80 deep.
const DEEPEST: usize = 24;

/// Each number is a node of the graph.
pub enum Statement {
    /// All of a block's instructions but the last.
    Block(usize),
    /// Sets the phis of the target, and its flag if it has one.
    Edge {
        from: usize,
        to: usize,
    },
    If {
        condition: Condition,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// Repeats until a `Break`.
    Loop(Vec<Statement>),
    Break,
    Return,
}

pub enum Condition {
    Value(Value),
    Flag(usize),
}

pub struct Structure {
    pub body: Vec<Statement>,
    /// The nodes that have a flag.
    pub flagged: BTreeSet<usize>,
}

/// Some statements, and the targets with which control may fall out of them.
#[derive(Default)]
struct Code {
    statements: Vec<Statement>,
    pending: BTreeSet<usize>,
}

impl Code {
    fn append(&mut self, other: Self) {
        self.statements.extend(other.statements);
        self.pending = other.pending;
    }
}

struct OpenLoop {
    nodes: Range<usize>,
    exits: BTreeSet<usize>,
}

struct Structurer<'a> {
    cfg: &'a Cfg,
    /// For each node, where those that it dominates end.
    ends: Vec<usize>,
    loops: Vec<OpenLoop>,
    flagged: BTreeSet<usize>,
}

pub fn of(cfg: &Cfg) -> Structure {
    let count = cfg.nodes.len();
    let mut ends: Vec<_> = (1..=count).collect();
    for node in (1..count).rev() {
        let dominator = cfg.nodes[node].dominator;
        ends[dominator] = ends[dominator].max(ends[node]);
    }
    let mut structurer = Structurer { cfg, ends, loops: Vec::new(), flagged: BTreeSet::new() };
    Structure { body: structurer.sequence(0..count, 0).statements, flagged: structurer.flagged }
}

impl Structurer<'_> {
    /// Control enters at the first of the nodes.
    fn sequence(&mut self, nodes: Range<usize>, depth: usize) -> Code {
        let mut code = Code { statements: Vec::new(), pending: [nodes.start].into() };
        let mut node = nodes.start;
        while node < nodes.end {
            if !code.pending.remove(&node) {
                node += 1;
            } else if !code.pending.is_empty() {
                let end = if depth < DEEPEST || self.cfg.is_header(node) { self.ends[node] } else { node + 1 };
                let guarded = self.sequence(node..end, depth + 1);
                code.pending.extend(guarded.pending);
                code.statements.push(self.guard(node, guarded.statements));
                node = end;
            } else if self.cfg.is_header(node) && self.loops.last().is_none_or(|open| open.nodes.start != node) {
                code.append(self.repeat(node, depth));
                node = self.ends[node];
            } else {
                let (own, next) = self.block(node, nodes.end, depth);
                code.append(own);
                node = next;
            }
        }
        code
    }

    fn guard(&mut self, node: usize, then: Vec<Statement>) -> Statement {
        self.flagged.insert(node);
        Statement::If { condition: Condition::Flag(node), then, otherwise: Vec::new() }
    }

    fn repeat(&mut self, header: usize, depth: usize) -> Code {
        // The last node stands for the back edge, which is taken by falling out of the body.
        self.loops.push(OpenLoop { nodes: header..self.ends[header], exits: BTreeSet::new() });
        let body = self.sequence(header..self.ends[header] - 1, depth + 1);
        let mut pending = self.loops.pop().expect("the loop is open").exits;
        let mut statements = vec![Statement::Loop(body.statements)];
        if let Some(outer) = self.loops.last_mut() {
            let beyond = pending.split_off(&outer.nodes.end);
            outer.exits.extend(&beyond);
            if pending.is_empty() && !beyond.is_empty() {
                statements.push(Statement::Break);
            } else {
                statements.extend(beyond.into_iter().map(|exit| self.guard(exit, vec![Statement::Break])));
            }
        }
        Code { statements, pending }
    }

    /// Also gives the first node that it has not nested.
    fn block(&mut self, node: usize, end: usize, depth: usize) -> (Code, usize) {
        let (mut code, mut next) = (Code { statements: vec![Statement::Block(node)], ..Code::default() }, node + 1);
        let cfg = self.cfg;
        match (&cfg.nodes[node].successors[..], cfg.condition(node)) {
            (&[yes, no], Some(condition)) => {
                let mut arms = [yes, no].map(|target| self.jump(node, target));
                // After an arm that leaves, the other needs no nesting.
                let nests = depth < DEEPEST && arms.iter().all(|arm| !arm.pending.is_empty());
                for (side, target) in if yes < no { [(0, yes), (1, no)] } else { [(1, no), (0, yes)] } {
                    let is_own = || cfg.nodes[target].block.is_some_and(|block| block.predecessors().len() == 1);
                    if nests && target == next && target < end && is_own() {
                        next = self.ends[target];
                        arms[side].append(self.sequence(target..next, depth + 1));
                    }
                }
                let [then, otherwise] = arms;
                code.pending = &then.pending | &otherwise.pending;
                let (condition, then, otherwise) = (Condition::Value(condition), then.statements, otherwise.statements);
                code.statements.push(Statement::If { condition, then, otherwise });
            }
            (&[target], _) => code.append(self.jump(node, target)),
            _ => code.statements.push(Statement::Return),
        }
        (code, next)
    }

    fn jump(&mut self, from: usize, to: usize) -> Code {
        let target = &self.cfg.nodes[to];
        if target.successors.is_empty() && target.block.is_some_and(|block| block.after_phis() == block.terminator()) {
            return Code { statements: vec![Statement::Return], ..Code::default() };
        }
        let mut code = Code { statements: vec![Statement::Edge { from, to }], ..Code::default() };
        match self.loops.last_mut().filter(|open| !open.nodes.contains(&to)) {
            Some(open) => {
                open.exits.insert(to);
                code.statements.push(Statement::Break);
            }
            None => code.pending = [to].into(),
        }
        code
    }
}

#[cfg(test)]
mod tests {
    use ferrocl_llvm::OwnedContext;
    use ferrocl_spmd::put_in_normal_form;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STEPS: usize = 200;

    /// A run of a function, in which each branch goes by the next of some random bits.
    struct Run<'a> {
        choices: &'a [bool],
        blocks: Vec<usize>,
        flags: BTreeSet<usize>,
    }

    enum End {
        Fall,
        Break,
        Return,
    }

    impl Run<'_> {
        fn choice(&self) -> bool {
            self.choices[self.blocks.len() % self.choices.len()]
        }

        fn by_jumps(&mut self, cfg: &Cfg) {
            let mut node = 0;
            while self.blocks.len() < STEPS {
                self.blocks.push(node);
                let successors = &cfg.nodes[node].successors;
                let Some(&next) = (if self.choice() { successors.first() } else { successors.last() }) else { return };
                node = cfg.receiver(next);
            }
        }

        fn by_statements(&mut self, statements: &[Statement]) -> End {
            for statement in statements {
                let end = self.step(statement);
                if !matches!(end, End::Fall) {
                    return end;
                }
            }
            End::Fall
        }

        fn step(&mut self, statement: &Statement) -> End {
            match statement {
                Statement::Block(_) if self.blocks.len() == STEPS => return End::Return,
                Statement::Block(node) => {
                    self.flags.remove(node);
                    self.blocks.push(*node);
                }
                Statement::Edge { to, .. } => self.flags.extend([to]),
                Statement::If { condition, then, otherwise } => {
                    let holds = match condition {
                        Condition::Value(_) => self.choice(),
                        Condition::Flag(node) => self.flags.contains(node),
                    };
                    return self.by_statements(if holds { then } else { otherwise });
                }
                Statement::Loop(body) => loop {
                    match self.by_statements(body) {
                        End::Fall => {}
                        End::Break => break,
                        End::Return => return End::Return,
                    }
                },
                Statement::Break => return End::Break,
                Statement::Return => return End::Return,
            }
            End::Fall
        }
    }

    fn depth(statements: &[Statement]) -> usize {
        let of_one = |statement: &Statement| match statement {
            Statement::If { then, otherwise, .. } => 1 + depth(then).max(depth(otherwise)),
            Statement::Loop(body) => 1 + depth(body),
            _ => 0,
        };
        statements.iter().map(of_one).max().unwrap_or(0)
    }

    /// Block `i` branches to the blocks `edges[i]`, and a last one returns.
    fn check(edges: &[Vec<usize>], choices: &[bool]) -> Structure {
        let mut text = String::from("declare void @g()\ndefine void @f(i1 %c) {\n");
        for (block, targets) in edges.iter().enumerate() {
            text += &match targets[..] {
                [then, otherwise] => format!("b{block}:\n br i1 %c, label %b{then}, label %b{otherwise}\n"),
                _ => format!("b{block}:\n br label %b{}\n", targets[0]),
            };
        }
        text += &format!("b{}:\n call void @g()\n ret void\n}}\n", edges.len());
        let context = OwnedContext::default();
        let function = context.parse(text.as_bytes()).unwrap().function("f").unwrap();
        function.optimize("unreachableblockelim");
        put_in_normal_form(function);
        let cfg = Cfg::new(function);
        let structure = of(&cfg);
        let [mut jumping, mut nested] = [(); 2].map(|()| Run { choices, blocks: Vec::new(), flags: BTreeSet::new() });
        jumping.by_jumps(&cfg);
        nested.by_statements(&structure.body);
        assert_eq!(nested.blocks, jumping.blocks);
        structure
    }

    #[test]
    fn structured_code_needs_no_flag() {
        let branch_in_a_loop = [vec![1], vec![2, 3], vec![4], vec![4], vec![1, 5]];
        assert!(check(&branch_in_a_loop, &[true, false, false]).flagged.is_empty());
    }

    #[test]
    fn a_long_chain_of_tests_is_not_nested_deeply() {
        let chain: Vec<_> = (0..100).map(|block| vec![block + 1, 101]).chain([vec![101]]).collect();
        for passed in [3, 50, 150] {
            let choices: Vec<_> = (0..STEPS).map(|step| step < passed).collect();
            assert!(depth(&check(&chain, &choices).body) <= DEEPEST + 2);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_graph_runs_its_blocks_in_the_same_order(
            edges in prop::collection::vec(prop::collection::vec(1..=12_usize, 1..3), 12),
            choices in prop::collection::vec(any::<bool>(), 97),
        ) {
            check(&edges, &choices);
        }
    }
}
