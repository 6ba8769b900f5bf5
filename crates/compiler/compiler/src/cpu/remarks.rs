//! What `ferrocl explain` needs from before the kernel is optimized: the names of its arrays, and the `double` literals
//! in its `float` code. Later on, built-in functions that compute in `double` could not be told from the program's own.

use std::collections::{HashMap, HashSet};

use ferrocl_abi::code::{PrivatizableCounters, Remark, RemarkKind};
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Module, Opcode, Position, SourceFile, Value};
use ferrocl_spmd::remarks::{Name, Names, Object, placed};

use super::debugging::has_lines;
use super::item::{Input, Item};
use crate::middle::builtins::is_provided;
use crate::{native, portable};

const BUILT_IN_TYPES: [&str; 14] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double", "bool", "void", ""];

/// The variables that the program's own functions name.
pub fn variables(module: Module) -> Vec<Name> {
    let used = module.defined_functions().filter(|&function| has_lines(function)).flat_map(portable::references);
    let name = |variable: Value| Name::new(Object::Variable(variable.name()), &variable_name(&variable.name()));
    used.filter(|global| global.is_variable()).map(name).collect()
}

/// Clang puts the function before a variable that is declared in one, and a number after a name that is taken.
fn variable_name(symbol: &str) -> String {
    let full = native::demangle(symbol);
    full.rsplit(['.', ':']).find(|part| part.parse::<u32>().is_err()).unwrap_or(&full).into()
}

pub fn names(item: &Item, variables: &[Name], counters: &[PrivatizableCounters]) -> Names {
    let describe = |(parameter, &input): (u32, &Input)| {
        let object = Object::Parameter(parameter);
        let index = match input {
            Input::Argument(index) | Input::Texels(index) => index,
            Input::Local(offset) => return Some(Name::new(object, &variable_name(item.local_variable_at(offset)?))),
            _ => return None,
        };
        let argument = &item.unit.kernel.arguments[index];
        let info = argument.info.as_ref().filter(|info| !info.name.is_empty())?;
        Some(Name {
            holds_structs: matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Local)
                && points_to_struct(item.base_types.get(index).unwrap_or(&info.type_name)),
            is_privatized: counters.iter().any(|counters| counters.argument as usize == index),
            ..Name::new(object, &info.name)
        })
    };
    Names::new((0..).zip(&item.inputs).filter_map(describe).chain(variables.iter().cloned()).collect())
}

fn points_to_struct(type_name: &str) -> bool {
    let element = type_name.split([' ', '*']).next().unwrap_or_default();
    !BUILT_IN_TYPES.contains(&element.trim_end_matches(|letter: char| letter.is_ascii_digit()))
        && !type_name.starts_with("_Atomic")
}

/// An expression of type `double` that names no `double` variable.
#[derive(Default)]
struct Expression {
    /// The operations that have a literal as an operand, with its value.
    literals: Vec<(Value, f64)>,
    has_float: bool,
    operations: usize,
}

impl Expression {
    /// None if a variable or a function of the program gives it a `double`, which is then meant.
    fn ending_in(end: Value) -> Option<Self> {
        use Opcode::*;
        let is_double = |value: &Value| value.ty().scalar().is_float() && value.ty().scalar().bits() == 64;
        let (mut expression, mut pending, mut seen) = (Self::default(), vec![end], HashSet::new());
        while let Some(at) = pending.pop() {
            for operand in at.operands().filter(is_double) {
                match operand.opcode() {
                    None => expression.literals.push((at, *operand.as_floats()?.first()?)),
                    Some(LLVMFPExt) => expression.has_float = true,
                    Some(LLVMSIToFP | LLVMUIToFP) => {}
                    Some(LLVMCall) if !operand.callee().is_some_and(is_provided) => return None,
                    Some(LLVMLoad | LLVMBitCast | LLVMExtractElement | LLVMExtractValue) => return None,
                    _ if seen.insert(operand) => pending.push(operand),
                    _ => {}
                }
            }
        }
        Some(Self { operations: seen.len(), ..expression })
    }
}

/// `own` is the kernel's file.
pub fn double_literals(module: Module, own: SourceFile) -> Vec<Remark> {
    use Opcode::*;
    let (mut remarks, mut callers) = (Vec::new(), HashMap::new());
    for end in module.instructions().filter(|at| at.line() != 0) {
        let is_narrowed = end.is(LLVMFPTrunc);
        let leaves_double = is_narrowed || end.is(LLVMFCmp);
        let Some(expression) = leaves_double.then(|| Expression::ending_in(end)).flatten() else { continue };
        let Some(&(user, value)) = expression.literals.first().filter(|_| is_narrowed || expression.has_float) else {
            continue;
        };
        // LLVM computes one operation in `float` if that gives the same result.
        let is_single = expression.operations <= usize::from(is_narrowed) && expression.has_float && !user.is(LLVMCall);
        let text = if is_single && f64::from(value as f32) == value {
            "this `float` expression has a `double` literal, which costs nothing until the expression grows"
        } else {
            "this `float` expression is computed in `double`, with half as many lanes in a register"
        };
        let hint = "end each literal in `f`, as in `0.5f` and `M_PI_F`, or build with `-cl-single-precision-constant`";
        let remark = Remark::new(RemarkKind::DoubleLiteral, text).with_hint(hint);
        let at = if user.line() == 0 { end } else { user };
        remarks.extend(places(at, own, &mut callers).into_iter().map(|place| placed(remark.clone(), place)));
    }
    remarks
}

/// Code from a header counts for each place in the kernel's own file that calls it.
fn places(at: Value, own: SourceFile, callers: &mut HashMap<Value, HashSet<Position>>) -> HashSet<Position> {
    if let Some(&(_, position)) = at.positions().first().filter(|(file, _)| *file == own) {
        return [position].into();
    }
    let function = at.block().function();
    if !callers.contains_key(&function) {
        let calls = function.users().into_iter().filter(|user| user.callee() == Some(function));
        let found = calls.flat_map(|call| places(call, own, callers)).collect();
        callers.insert(function, found);
    }
    callers[&function].clone()
}
