//! The control-flow graph, with dominators and natural loops, which LLVM's C API does not offer.
//!
//! The blocks are numbered so that edges lead forwards, and so that each loop, and all that a block dominates within
//! its loop, is one run of numbers. That is the *compact topological order* which partial linearization needs. Each
//! loop gets an extra node at its end, and its back edge leads there.

use ferrocl_llvm::{Block, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Gives a function the *normal form* that the analyses expect: it has no switch, its loops are natural ones with a
/// preheader and one latch, and a value leaves a loop only through a phi at the exit.
pub fn put_in_normal_form(function: Value) {
    if function.blocks().iter().any(|block| block.terminator().is(Opcode::LLVMSwitch)) {
        function.optimize("lower-switch");
    }
    // LLVM 22's `fix-irreducible` moves only one edge of a branch whose two edges lead to the same block.
    if function.blocks().iter().any(|block| matches!(block.successors()[..], [first, second] if first == second)) {
        function.optimize("break-crit-edges");
    }
    function.optimize("fix-irreducible,loop-simplify,lcssa");
}

/// Whether a function, in any form, has a loop.
pub fn has_cycle(function: Value) -> bool {
    let mut earlier = FxHashSet::default();
    reverse_postorder(function.entry()).into_iter().any(|block| {
        earlier.insert(block);
        block.successors().iter().any(|next| earlier.contains(next))
    })
}

/// The blocks that are at least one edge away from these.
pub fn reachable(from: impl IntoIterator<Item = Block>, neighbours: fn(Block) -> Vec<Block>) -> FxHashSet<Block> {
    let mut pending: Vec<_> = from.into_iter().flat_map(neighbours).collect();
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(neighbours(block));
        }
    }
    seen
}

pub struct Node {
    /// None for the end of a loop, which stands for its back edge.
    pub block: Option<Block>,
    /// The immediate dominator, unless that is in a loop which this node is outside of. Then it is the nearest
    /// dominator before that loop. For the end of a loop it is the header.
    pub dominator: usize,
    pub successors: Vec<usize>,
    /// The innermost loop.
    pub loop_id: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Loop {
    /// The loop's nodes are `header..=end`.
    pub header: usize,
    pub end: usize,
    pub parent: Option<usize>,
}

pub struct Cfg {
    pub nodes: Vec<Node>,
    /// Outer loops come first.
    pub loops: Vec<Loop>,
    pub index: FxHashMap<Block, usize>,
}

impl Cfg {
    /// The function must be in normal form.
    pub fn new(function: Value) -> Self {
        let blocks = reverse_postorder(function.entry());
        let rank: FxHashMap<_, _> = blocks.iter().enumerate().map(|(rank, &block)| (block, rank)).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            for to in block.successors().iter() {
                predecessors[rank[to]].push(from);
            }
        }
        let dominators = immediate_dominators(&predecessors);
        let (mut loops, loop_ids) = find_loops(&predecessors);

        let mut children = vec![Vec::new(); blocks.len()];
        for block in 1..blocks.len() {
            let contains =
                |loop_id| std::iter::successors(loop_ids[block], |&at| loops[at].parent).any(|at| at == loop_id);
            let mut dominator = dominators[block];
            while let Some(left) = loop_ids[dominator].filter(|&loop_id| !contains(loop_id)) {
                dominator = dominators[loops[left].header];
            }
            children[dominator].push(block);
        }

        let headed: Vec<_> =
            (0..blocks.len()).map(|at| loop_ids[at].filter(|&loop_id| loops[loop_id].header == at)).collect();
        let (mut nodes, mut index) = (Vec::new(), FxHashMap::default());
        let mut pending = vec![(0, 0, false)];
        while let Some((at, dominator, is_end)) = pending.pop() {
            let number = nodes.len();
            nodes.push(Node {
                block: (!is_end).then_some(blocks[at]),
                dominator,
                successors: Vec::new(),
                loop_id: loop_ids[at],
            });
            if let Some(loop_id) = headed[at] {
                if is_end {
                    loops[loop_id].end = number;
                    continue;
                }
                loops[loop_id].header = number;
                pending.push((at, number, true));
            }
            index.insert(blocks[at], number);
            pending.extend(children[at].iter().rev().map(|&child| (child, number, false)));
        }
        for from in 0..nodes.len() {
            let targets = nodes[from].block.map(Block::successors).unwrap_or_default();
            let end_of = |header: usize| loops[nodes[header].loop_id.expect("a back edge leads to a loop")].end;
            let mut successors: Vec<_> =
                targets.iter().map(|to| index[to]).map(|to| if to <= from { end_of(to) } else { to }).collect();
            successors.dedup();
            nodes[from].successors = successors;
        }
        Self { nodes, loops, index }
    }

    pub fn is_header(&self, node: usize) -> bool {
        self.nodes[node].loop_id.is_some_and(|loop_id| self.loops[loop_id].header == node)
    }

    /// The node whose phis an edge to `node` sets.
    pub fn receiver(&self, node: usize) -> usize {
        if self.nodes[node].block.is_some() { node } else { self.nodes[node].dominator }
    }

    /// The innermost loop that an instruction is in.
    pub fn loop_of(&self, instruction: Value) -> Option<usize> {
        self.nodes[self.index[&instruction.block()]].loop_id
    }

    /// The conditions of the branches that may leave a loop.
    pub fn exit_tests(&self, loop_id: usize) -> impl Iterator<Item = Value> {
        let Loop { header, end, .. } = self.loops[loop_id];
        let leaves = move |node: &usize| self.nodes[*node].successors.iter().any(|&next| next > end);
        (header..end).filter(leaves).filter_map(|node| self.condition(node))
    }

    pub fn blocks(&self) -> impl Iterator<Item = (usize, Block)> {
        self.nodes.iter().enumerate().filter_map(|(number, node)| Some((number, node.block?)))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|(_, block)| block.instructions())
    }

    /// The condition that chooses between two successors.
    pub fn condition(&self, node: usize) -> Option<Value> {
        let node = &self.nodes[node];
        node.block.filter(|_| node.successors.len() == 2)?.terminator().condition()
    }
}

fn reverse_postorder(entry: Block) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([entry]));
    let mut path = vec![(entry, entry.successors())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.pop() {
            Some(next) if seen.insert(next) => path.push((next, next.successors())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The graph is reducible, so back edges do not matter and one sweep is enough.
fn immediate_dominators(predecessors: &[Vec<usize>]) -> Vec<usize> {
    let mut dominators = vec![0; predecessors.len()];
    for block in 1..predecessors.len() {
        let common = |mut a: usize, mut b: usize| {
            while a != b {
                if a > b { a = dominators[a] } else { b = dominators[b] }
            }
            a
        };
        dominators[block] =
            predecessors[block].iter().copied().filter(|&from| from < block).reduce(common).unwrap_or(0);
    }
    dominators
}

/// The loops, and the innermost one of each block.
fn find_loops(predecessors: &[Vec<usize>]) -> (Vec<Loop>, Vec<Option<usize>>) {
    let (mut loops, mut loop_ids) = (Vec::new(), vec![None; predecessors.len()]);
    for header in 0..predecessors.len() {
        let mut pending: Vec<_> = predecessors[header].iter().copied().filter(|&from| from >= header).collect();
        if pending.is_empty() {
            continue;
        }
        let loop_id = Some(loops.len());
        loops.push(Loop { header, end: 0, parent: loop_ids[header] });
        loop_ids[header] = loop_id;
        while let Some(block) = pending.pop() {
            // A way into the loop that avoids its header would lead back to the entry.
            assert!(block >= header, "the control flow is irreducible");
            if std::mem::replace(&mut loop_ids[block], loop_id) != loop_id {
                pending.extend(&predecessors[block]);
            }
        }
    }
    (loops, loop_ids)
}

#[cfg(test)]
mod tests {
    use ferrocl_llvm::OwnedContext;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Calls `check` with a function whose block `i` branches to the blocks `edges[i]`, or returns if there are none.
    fn with_function(edges: &[Vec<usize>], check: impl FnOnce(Value)) {
        let mut text = String::from("define void @f(i1 %c) {\n");
        for (block, targets) in edges.iter().enumerate() {
            text += &match targets[..] {
                [] => format!("b{block}:\n ret void\n"),
                [next] => format!("b{block}:\n br label %b{next}\n"),
                [then, otherwise, ..] => format!("b{block}:\n br i1 %c, label %b{then}, label %b{otherwise}\n"),
            };
        }
        let context = OwnedContext::default();
        check(context.parse((text + "}\n").as_bytes()).unwrap().function("f").unwrap());
    }

    /// Each node as `name<dominator`, in their order. The end of a loop has its header's name and a quote.
    fn outline(edges: &[&[usize]]) -> String {
        let mut text = String::new();
        with_function(&edges.iter().map(|targets| targets.to_vec()).collect::<Vec<_>>(), |function| {
            let (cfg, blocks) = (Cfg::new(function), function.blocks());
            let name = |node: usize| {
                let block =
                    blocks.iter().position(|&block| Some(block) == cfg.nodes[cfg.receiver(node)].block).unwrap();
                format!("{block}{}", if cfg.nodes[node].block.is_none() { "'" } else { "" })
            };
            let nodes = cfg.nodes.iter().enumerate().map(|(at, node)| format!("{}<{}", name(at), name(node.dominator)));
            text = nodes.collect::<Vec<_>>().join(" ");
        });
        text
    }

    #[test]
    fn a_join_is_dominated_by_its_branch_and_follows_both_sides() {
        assert_eq!(outline(&[&[2, 3], &[], &[1], &[1]]), "0<0 2<0 3<0 1<0");
    }

    #[test]
    fn an_exit_follows_its_loop_and_has_a_dominator_outside_it() {
        assert_eq!(outline(&[&[1], &[2, 3], &[], &[1]]), "0<0 1<0 3<1 1'<1 2<0");
    }

    #[test]
    fn an_inner_loop_lies_within_the_outer_one() {
        let edges: [&[usize]; 5] = [&[1], &[2], &[2, 3], &[1, 4], &[]];
        assert_eq!(outline(&edges), "0<0 1<0 2<1 2'<2 3<1 1'<1 4<0");
        with_function(&edges.map(<[_]>::to_vec), |function| {
            let cfg = Cfg::new(function);
            let loops: Vec<_> = cfg.loops.iter().map(|it| (it.header, it.end, it.parent)).collect();
            assert_eq!(loops, [(1, 5, None), (2, 3, Some(0))]);
            assert_eq!([0, 1].map(|loop_id| cfg.exit_tests(loop_id).count()), [1, 1]);
        });
    }

    /// The blocks that can be reached from `start` without passing through `avoided`.
    fn reachable(start: Vec<Block>, avoided: Block) -> FxHashSet<Block> {
        let (mut pending, mut reached) = (start, FxHashSet::default());
        while let Some(block) = pending.pop() {
            if block != avoided && reached.insert(block) {
                pending.extend(block.successors());
            }
        }
        reached
    }

    /// Compares with the definitions of dominators and of natural loops.
    fn check_against_definitions(function: Value) {
        function.optimize("unreachableblockelim");
        put_in_normal_form(function);
        function.module().verify().unwrap();
        let cfg = Cfg::new(function);
        let dominates = |first: Block, second: Block| !reachable(vec![function.entry()], first).contains(&second);
        let block_of = |node: usize| cfg.nodes[node].block.unwrap();
        assert_eq!(cfg.blocks().count(), function.blocks().len());
        for (number, block) in cfg.blocks() {
            assert!(cfg.nodes[number].successors.iter().all(|&next| next > number));
            let is_outside = |it: &Loop| !(it.header..it.end).contains(&number);
            let is_left =
                |node: usize| cfg.loops.iter().any(|it| is_outside(it) && (it.header..it.end).contains(&node));
            let is_candidate =
                |&(other, own): &(usize, Block)| other != number && !is_left(other) && dominates(own, block);
            let nearest = cfg.blocks().filter(is_candidate).last().map_or(0, |(other, _)| other);
            assert_eq!(cfg.nodes[number].dominator, nearest);
            let has_back_edge = block.predecessors().into_iter().any(|from| dominates(block, from));
            assert_eq!(cfg.is_header(number), has_back_edge);
        }
        for range in &cfg.loops {
            let header = block_of(range.header);
            let latch = header.predecessors().into_iter().find(|&from| dominates(header, from)).unwrap();
            for (number, block) in cfg.blocks() {
                let is_inside = block == header || reachable(vec![block], header).contains(&latch);
                assert_eq!((range.header..range.end).contains(&number), is_inside);
            }
        }
    }

    #[test]
    fn a_loop_with_two_entries_gets_one_even_if_a_branch_leads_there_twice() {
        with_function(&[vec![3, 1], vec![2, 4], vec![1, 1], vec![2, 3], vec![]], check_against_definitions);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_graph_gets_its_dominators_and_natural_loops(
            mut edges in prop::collection::vec(prop::collection::vec(1..10_usize, 1..3), 9),
        ) {
            edges.push(Vec::new());
            with_function(&edges, check_against_definitions);
        }
    }
}
