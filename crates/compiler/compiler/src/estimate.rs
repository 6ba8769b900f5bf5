//! Estimates the work of a launch, loops included, so that the driver knows which tier is worth waiting for.
//!
//! It follows one work-item from the middle of the range through the portable IR, and computes only integers. Each loop
//! is visited once, at its middle iteration, and counts as often as its exit test allows. Both sides of a branch count.
//!
//! ```text
//! for (int i = 0; i < n; i++)        n = 100: 100 times, with i = 50
//!     for (int j = 0; j < i; j++)    50 times
//!         for (; *p; p++)            depends on memory: USUAL_TRIPS times
//! ```
//!
//! The answer only chooses a tier, so a wrong one costs time and changes no result.

use std::collections::HashMap;

use ferrocl_abi::message::{KernelLaunch, Work};
use ferrocl_abi::program::Program;
use ferrocl_llvm::{Context, IntPredicate, Opcode, Place, Value};
use ferrocl_spmd::{Cfg, put_in_normal_form};

use crate::middle;

const USUAL_TRIPS: i64 = 8;
/// A loop that has not ended by then is not understood.
const MOST_TRIPS: i64 = 1 << 36;
/// The operations in a built-in function on floats, such as `exp`.
const MATH_CALL: f64 = 12.0;
/// How far an exit test is followed back through the instructions of its loop.
const MOST_DEPTH: u32 = 8;
/// Calls can multiply without bound, so no more of them are followed after this many instructions.
const MOST_STEPS: usize = 200_000;

/// The integers that are known in one call of a function, or known to be unknown.
type Numbers = HashMap<Value, Option<i64>>;

pub fn work(context: Context, program: &Program, launch: &KernelLaunch) -> Result<Work, String> {
    let missing = || format!("the program has no kernel `{}`", launch.kernel);
    let kernel = program.kernels.iter().find(|kernel| kernel.name == launch.kernel).ok_or_else(missing)?;
    let module = middle::load(context, &program.ir, kernel)?;
    let argument = |index| launch.values.iter().find(|value| value.0 == index).and_then(|value| signed(&value.1));
    let arguments: Vec<_> = (0..kernel.arguments.len() as u32).map(argument).collect();
    let function = module.function(&kernel.name).ok_or_else(missing)?;
    let mut estimator = Estimator { launch, graphs: HashMap::new(), steps: 0, has_guessed: false };
    let (work, _) = estimator.call(function, &arguments);
    let executed = launch.global_size.iter().fold(work.executed, |work, &size| work * size as f64);
    Ok(Work { executed, is_guess: estimator.has_guessed, ..work })
}

fn signed(bytes: &[u8]) -> Option<i64> {
    let sign = -i64::from(*bytes.last()? >> 7);
    Some(bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i64::from(byte)))
}

struct Estimator<'a> {
    launch: &'a KernelLaunch,
    /// Of the functions that have been called, and have returned.
    graphs: HashMap<Value, Cfg>,
    steps: usize,
    has_guessed: bool,
}

impl Estimator<'_> {
    /// The work of one call, and its result.
    fn call(&mut self, function: Value, arguments: &[Option<i64>]) -> (Work, Option<i64>) {
        let cfg = self.graphs.remove(&function).unwrap_or_else(|| {
            function.remove_attribute(Place::Function, "optnone");
            function.optimize("unreachableblockelim,mem2reg");
            put_in_normal_form(function);
            Cfg::new(function)
        });
        let mut numbers: Numbers = function.parameters().into_iter().zip(arguments.iter().copied()).collect();
        let (mut work, mut result) = (Work::default(), None);
        // By loop: how often its body runs in this call.
        let mut frequencies = vec![1.0; cfg.loops.len()];
        for (node, block) in cfg.blocks() {
            let loop_id = cfg.nodes[node].loop_id;
            if let Some(loop_id) = loop_id.filter(|_| cfg.is_header(node)) {
                let outer = cfg.loops[loop_id].parent.map_or(1.0, |parent| frequencies[parent]);
                frequencies[loop_id] = outer * self.enter_loop(&cfg, loop_id, &mut numbers) as f64;
            }
            for at in block.instructions() {
                let (own, number) = self.step(at, &numbers);
                work.executed += own.executed * loop_id.map_or(1.0, |loop_id| frequencies[loop_id]);
                work.written += own.written;
                numbers.insert(at, number);
                if at.is(Opcode::LLVMRet) {
                    result = at.operands().next().and_then(|value| self.number(value, &numbers, 0));
                }
            }
        }
        self.graphs.insert(function, cfg);
        (work, result)
    }

    fn step(&mut self, at: Value, numbers: &Numbers) -> (Work, Option<i64>) {
        self.steps += 1;
        let callee = at.callee();
        if let Some(callee) = callee.filter(|callee| !callee.is_declaration() && self.steps < MOST_STEPS) {
            let arguments: Vec<_> = at.arguments().into_iter().map(|value| self.number(value, numbers, 0)).collect();
            return self.call(callee, &arguments);
        }
        let is_math = at.ty().scalar().is_float() && callee.is_some_and(|callee| !callee.is_intrinsic());
        let components = if at.ty().is_vector() { at.ty().length() as f64 } else { 1.0 };
        let operations = components * if is_math { MATH_CALL } else { 1.0 };
        (Work { executed: operations, written: operations, ..Work::default() }, self.number(at, numbers, 1))
    }

    /// Gives the trip count, and leaves the loop's counters at their middle iteration.
    fn enter_loop(&mut self, cfg: &Cfg, loop_id: usize, numbers: &mut Numbers) -> i64 {
        let range = cfg.loops[loop_id];
        let phis = cfg.nodes[range.header].block.map(|header| header.phis()).unwrap_or_default();
        numbers.extend(phis.iter().map(|&phi| (phi, None)));
        let counters: Vec<_> = phis.iter().filter_map(|&phi| self.counter(phi, cfg, numbers)).collect();
        let go_to = |iteration, numbers: &mut Numbers| {
            numbers.extend(counters.iter().map(|counter| (counter.phi, counter.after(iteration))));
        };
        // Each exit test, with the value that leaves the loop.
        let exit = |node: usize| {
            let side = cfg.nodes[node].successors.iter().position(|&next| next > range.end)?;
            Some((cfg.condition(node)?, Some(i64::from(side == 0))))
        };
        let exits: Vec<_> = (range.header..range.end).filter_map(exit).collect();
        let mut has_ended = |iteration| {
            go_to(iteration, numbers);
            exits.iter().any(|&(test, leaving)| self.number(test, numbers, MOST_DEPTH) == leaving)
        };
        let trips = first_such(&mut has_ended);
        self.has_guessed |= trips.is_none();
        let trips = trips.unwrap_or(USUAL_TRIPS);
        go_to(trips / 2, numbers);
        trips
    }

    fn counter(&self, phi: Value, cfg: &Cfg, numbers: &Numbers) -> Option<Counter> {
        let mut incoming = phi.incoming();
        incoming.sort_by_key(|(_, block)| cfg.index[block]);
        let [(start, _), (next, _)] = incoming[..] else { return None };
        let step = match (next.opcode()?, &next.operands().collect::<Vec<_>>()[..]) {
            (_, &[own, step]) if own == phi => step,
            (Opcode::LLVMAdd | Opcode::LLVMMul, &[step, own]) if own == phi => step,
            _ => return None,
        };
        let [start, step] = [start, step].map(|value| self.number(value, numbers, MOST_DEPTH));
        Some(Counter { phi, start: start?, opcode: next.opcode()?, step: step? })
    }

    /// Instructions that have not been reached yet are computed, up to `depth` of them in a row.
    fn number(&self, value: Value, numbers: &Numbers, depth: u32) -> Option<i64> {
        use Opcode::*;
        if !value.ty().is_int() || value.ty().bits() > 64 {
            return None;
        }
        if value.is_constant() {
            return value.as_int().map(|number| if value.ty().is_bool() { number & 1 } else { number });
        }
        if let Some(&known) = numbers.get(&value) {
            return known;
        }
        let depth = depth.checked_sub(1)?;
        let operand = |index| self.number(value.operand(index), numbers, depth);
        match value.opcode()? {
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze => operand(0),
            LLVMICmp => Some(compare(value.int_predicate(), operand(0)?, operand(1)?).into()),
            LLVMSelect => operand(if operand(0)? != 0 { 1 } else { 2 }),
            // In `a && b`, the last value is `b`.
            LLVMPHI if value.ty().is_bool() => operand(value.operand_count() - 1),
            LLVMPHI => (0..value.operand_count().min(2)).filter_map(operand).max(),
            LLVMCall => self.built_in(&value.callee()?.name(), value.arguments().len() as u32, &operand),
            opcode if value.operand_count() == 2 => compute(opcode, operand(0)?, operand(1)?),
            _ => None,
        }
    }

    fn built_in(&self, mangled: &str, count: u32, operand: &dyn Fn(u32) -> Option<i64>) -> Option<i64> {
        let rest = mangled.strip_prefix("_Z")?;
        let name = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let name = name.get(..rest[..rest.len() - name.len()].parse().ok()?)?;
        match (name, count) {
            ("min", 2) => Some(operand(0)?.min(operand(1)?)),
            ("max", 2) => Some(operand(0)?.max(operand(1)?)),
            ("mul24", 2) => operand(0)?.checked_mul(operand(1)?),
            ("mad24", 3) => operand(0)?.checked_mul(operand(1)?)?.checked_add(operand(2)?),
            (_, 1) => self.position(name, usize::try_from(operand(0)?).ok()?)?.try_into().ok(),
            _ => None,
        }
    }

    fn position(&self, query: &str, dimension: usize) -> Option<u64> {
        let (global, local) = (*self.launch.global_size.get(dimension)?, self.launch.local_size[dimension].max(1));
        let id = global.saturating_sub(1) / 2;
        match query {
            "get_global_id" => Some(id),
            "get_local_id" => Some((local - 1) / 2),
            "get_group_id" => Some(id / local),
            "get_global_size" => Some(global),
            "get_local_size" | "get_enqueued_local_size" => Some(local),
            "get_num_groups" => Some(global.div_ceil(local)),
            "get_global_offset" => Some(0),
            _ => None,
        }
    }
}

/// An induction variable: each iteration applies `opcode` and `step` to it.
struct Counter {
    phi: Value,
    start: i64,
    opcode: Opcode,
    step: i64,
}

impl Counter {
    fn after(&self, iterations: i64) -> Option<i64> {
        if matches!(self.opcode, Opcode::LLVMAdd | Opcode::LLVMSub) {
            return compute(self.opcode, self.start, self.step.checked_mul(iterations)?);
        }
        (0..iterations.min(64)).try_fold(self.start, |value, _| compute(self.opcode, value, self.step))
    }
}

/// The least number from which on `holds` is true, by doubling and then by bisection.
fn first_such(holds: &mut dyn FnMut(i64) -> bool) -> Option<i64> {
    let mut high = (0..=MOST_TRIPS.ilog2()).map(|power| 1 << power).find(|&number| holds(number))?;
    let mut low = high / 2;
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if holds(middle) { high = middle } else { low = middle }
    }
    Some(high)
}

/// Counts and sizes seldom wrap round, so all numbers are taken to be signed and to have 64 bits.
fn compute(opcode: Opcode, left: i64, right: i64) -> Option<i64> {
    use Opcode::*;
    match opcode {
        LLVMAdd => left.checked_add(right),
        LLVMSub => left.checked_sub(right),
        LLVMMul => left.checked_mul(right),
        LLVMSDiv | LLVMUDiv => left.checked_div(right),
        LLVMSRem | LLVMURem => left.checked_rem(right),
        LLVMShl => left.checked_shl(right.try_into().ok()?),
        LLVMAShr | LLVMLShr => left.checked_shr(right.try_into().ok()?),
        LLVMAnd => Some(left & right),
        LLVMOr => Some(left | right),
        LLVMXor => Some(left ^ right),
        _ => None,
    }
}

fn compare(predicate: IntPredicate, left: i64, right: i64) -> bool {
    use IntPredicate::*;
    match predicate {
        LLVMIntEQ => left == right,
        LLVMIntNE => left != right,
        LLVMIntSLT | LLVMIntULT => left < right,
        LLVMIntSLE | LLVMIntULE => left <= right,
        LLVMIntSGT | LLVMIntUGT => left > right,
        LLVMIntSGE | LLVMIntUGE => left >= right,
    }
}
