//! Remarks on loads and stores. A gather or a scatter gets its cause, which is found from what its address is made of,
//! and the hint that fits that cause.

use std::collections::VecDeque;

use ferrocl_abi::code::{Remark, RemarkKind};
use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::Subject;
use super::names::{Name, phrase};
use crate::analysis::access::{AccessGroup, Pattern};
use crate::analysis::effect::{Effect, effect, inputs, is_local};
use crate::analysis::stride::Stride;
use crate::edit::is_division;
use crate::primitive::Primitive;
use crate::regions::RESTORED;

/// Keeps the time for one address constant.
const MOST_STEPS: usize = 200;

/// What makes the lanes' addresses differ by more than a constant stride.
#[derive(Default)]
struct Index {
    /// The nearest load or atomic operation whose result it depends on.
    read: Option<Value>,
    /// Whether a loop steps it, from a start that each work-item has for itself.
    is_stepped: bool,
    /// The uniform value that the id is multiplied by.
    row_length: Option<Value>,
    divides_id: bool,
    /// Whether it has any other arithmetic than sums and constant factors.
    is_computed: bool,
}

/// Visits the instructions that `roots` are computed from, nearest first. `visit` tells whether to go on past one.
fn trace(roots: impl Iterator<Item = Value>, mut visit: impl FnMut(Value) -> bool) {
    let (mut pending, mut seen) = (VecDeque::from_iter(roots), FxHashSet::default());
    while let Some(value) = pending.pop_front() {
        if value.is_instruction() && seen.len() < MOST_STEPS && seen.insert(value) && visit(value) {
            pending.extend(inputs(value));
        }
    }
}

fn is_counter(phi: Value) -> bool {
    use Opcode::*;
    let is_step = |next: Value| {
        matches!(next.opcode(), Some(LLVMAdd | LLVMSub | LLVMGetElementPtr)) && next.operands().any(|it| it == phi)
    };
    phi.is(LLVMPHI) && phi.operands().any(is_step)
}

fn terms(access_group: &AccessGroup) -> impl Iterator<Item = Value> {
    access_group.address.terms.iter().map(|&(term, _)| term)
}

fn quoted(name: Option<&Name>, otherwise: &str) -> String {
    name.map_or(otherwise.into(), |name| format!("`{}`", name.text))
}

impl Subject<'_> {
    pub(super) fn describe_tile(&self, at: Value) -> Remark {
        let name = self.name_of(at);
        let text = format!("a tile{} moves by rows, away from the borders", phrase("of", name));
        Remark::new(RemarkKind::Contiguous, text).about(name.map(|name| &*name.text))
    }

    pub(super) fn describe_access(&self, at: Value, access_group: &AccessGroup) -> Option<Remark> {
        let name = self.name_of(at);
        let (what, array) =
            if access_group.is_store() { ("store", phrase("to", name)) } else { ("load", phrase("from", name)) };
        let remark = match access_group.pattern {
            Pattern::Scattered => {
                let kind = if access_group.is_store() { RemarkKind::Scatter } else { RemarkKind::Gather };
                let (cause, hint) = self.cause_of_scattering(at, access_group);
                Remark { hint, ..Remark::new(kind, format!("a {what}{array} for each lane, since {cause}")) }
            }
            _ if self.is_private(at) => return None,
            _ if access_group.needs_test() => Remark::new(
                RemarkKind::TestedAtRunTime,
                format!("a vector {what}{array} where a test finds the lanes in order"),
            ),
            Pattern::Uniform => Remark::new(RemarkKind::Contiguous, format!("one {what}{array} for all lanes")),
            Pattern::Strided(1) => Remark::new(RemarkKind::Contiguous, format!("a vector {what}{array}")),
            Pattern::Strided(stride) => Remark::new(
                RemarkKind::Shuffled,
                format!("vector {what}s{array} and shuffles, for a stride of {stride} elements"),
            ),
        };
        Some(remark.about(name.map(|name| &*name.text)))
    }

    /// The cause, and a hint if anything is known to help.
    fn cause_of_scattering(&self, at: Value, access_group: &AccessGroup) -> (String, Option<String>) {
        let (index, array) = (self.index_of(access_group), quoted(self.name_of(at), "the array"));
        if self.is_private(at) {
            return match access_group.shape.stride {
                Stride::Varying => (
                    "work-items use different indices into it".into(),
                    Some(format!(
                        "where all work-items use one index, such as a loop's counter, {array} is one vector"
                    )),
                ),
                Stride::Affine { .. } => ("each work-item's copy lies whole in memory".into(), None),
            };
        }
        if let Some(read) = index.read {
            let source = quoted(self.name_of(read), "memory");
            if index.is_stepped {
                let cause = format!("each walks a range of its own, which it finds in {source}");
                let hint =
                    "interleave the ranges of neighbouring work-items, as the ELL format of sparse matrices does";
                return (cause, Some(hint.into()));
            }
            let hint = match (read.is_atomic(), access_group.is_store()) {
                (true, _) => None,
                (false, false) => Some(format!(
                    "sort the data so that neighbours read nearby elements of {array}, or keep {array} in the order of use"
                )),
                (false, true) => Some(format!(
                    "sort the data so that neighbours write nearby elements of {array}, or let each work-item own one element and read what belongs there"
                )),
            };
            return (format!("the address depends on what it read from {source}"), hint);
        }
        if index.divides_id {
            let hint = "launch a range of two dimensions, and take the row and the column from their own ids";
            return ("the index comes from a division or a remainder of the id".into(), Some(hint.into()));
        }
        let distance = match (access_group.shape.stride.amount(), index.row_length) {
            (Some(bytes), _) if bytes % access_group.size != 0 || self.holds_structs(at) => {
                format!("{} bytes", bytes.unsigned_abs())
            }
            (Some(bytes), _) => format!("{} elements", (bytes / access_group.size).unsigned_abs()),
            (None, Some(length)) if !index.is_computed => quoted(self.name_of_value(length), "a row"),
            _ => return ("each computes an index of its own".into(), None),
        };
        (format!("neighbours are {distance} apart"), self.hint_for_stride(at, access_group, &array))
    }

    fn holds_structs(&self, at: Value) -> bool {
        self.name_of(at).is_some_and(|name| name.holds_structs)
    }

    fn hint_for_stride(&self, at: Value, access_group: &AccessGroup, array: &str) -> Option<String> {
        let lanes = self.plan.gang.dimensions[0];
        let (mut has_other_id, mut has_counter) = (false, false);
        trace(terms(access_group), |value| {
            has_other_id |= matches!(Primitive::of(value), Some(Primitive::Id(dimension)) if dimension != lanes);
            has_counter |= is_counter(value);
            effect(value) != Effect::Load
        });
        Some(if self.holds_structs(at) && !has_other_id {
            format!("split {array} into an array for each field")
        } else if is_local(at) {
            // A tile in local memory is there to be read across.
            return None;
        } else if has_other_id {
            format!(
                "swap the indices of {array}, so that the id of dimension {lanes} picks the column. If other accesses \
                need this order, go through a tile in local memory"
            )
        } else if has_counter {
            format!("each work-item walks a row of {array}: store it transposed, so that they walk side by side")
        } else {
            format!("store {array} so that the elements which neighbours take at one time lie side by side")
        })
    }

    fn index_of(&self, access_group: &AccessGroup) -> Index {
        use Opcode::*;
        let (shapes, mut index) = (&self.plan.shapes, Index::default());
        let follows_id = |value: Value| shapes.stride(value).amount().is_some_and(|amount| amount != 0);
        let is_shared = |value: Value| shapes.stride(value).amount() == Some(0);
        trace(terms(access_group), |value| {
            if shapes.stride(value) != Stride::Varying {
                return false;
            }
            let is_product = |id, length| follows_id(value.operand(id)) && is_shared(value.operand(length));
            match value.opcode() {
                // What was kept across a barrier has lost its history.
                Some(LLVMLoad) if value.metadata(RESTORED).is_some() => index.is_computed = true,
                Some(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg) => index.read = index.read.or(Some(value)),
                Some(LLVMMul) if is_product(0, 1) => index.row_length = Some(without_casts(value.operand(1))),
                Some(LLVMMul) if is_product(1, 0) => index.row_length = Some(without_casts(value.operand(0))),
                Some(opcode) if is_division(opcode) && follows_id(value.operand(0)) => index.divides_id = true,
                opcode => {
                    index.is_stepped |= index.read.is_none() && is_counter(value);
                    index.is_computed |= !match opcode {
                        Some(LLVMMul | LLVMShl) => is_shared(value.operand(1)),
                        Some(LLVMPHI) => is_counter(value),
                        Some(LLVMOr) => value.is_disjoint(),
                        _ => matches!(
                            opcode,
                            Some(LLVMAdd | LLVMSub | LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMGetElementPtr)
                        ),
                    };
                    return true;
                }
            }
            false
        });
        index
    }
}

fn without_casts(mut value: Value) -> Value {
    use Opcode::*;
    while matches!(value.opcode(), Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze)) {
        value = value.operand(0);
    }
    value
}
