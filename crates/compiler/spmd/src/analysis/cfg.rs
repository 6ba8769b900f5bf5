//! Numbers the blocks so that edges lead forwards, and so that each loop, and all that a block dominates within its
//! loop, is one run of numbers.

use ferrocl_llvm::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What the analyses expect of a function.
pub const NORMAL_FORM: &str = "lower-switch,fix-irreducible,loop-simplify,lcssa";

pub struct Node {
    /// None for the end of a loop, which stands for its back edge.
    pub block: Option<Block>,
    /// The nearest dominator that is in no loop that this node is outside of.
    pub dominator: usize,
    pub successors: Vec<usize>,
    /// The innermost loop.
    pub loop_id: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Loop {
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
    pub fn new(function: Value) -> Self {
        let blocks = reverse_postorder(function.entry());
        let rank: FxHashMap<_, _> = blocks.iter().enumerate().map(|(rank, &block)| (block, rank)).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            block.successors().iter().for_each(|to| predecessors[rank[to]].push(from));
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
            if std::mem::replace(&mut loop_ids[block], loop_id) != loop_id {
                pending.extend(&predecessors[block]);
            }
        }
    }
    (loops, loop_ids)
}
