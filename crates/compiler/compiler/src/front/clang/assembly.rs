//! Removes assembly that holds no instruction, which programs write to keep an optimizer from a value or from memory.
//! The linker refuses any other, unless it is PTX.

use ferrocl_llvm::{Builder, Value};

pub fn remove_if_empty(call: Value) {
    let Some((text, constraints)) = call.inline_assembly() else { return };
    if !is_empty(&text) {
        return;
    }
    // An output in a register is a result of the call, and every other operand takes an argument.
    let operands = constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'));
    let is_result = |constraint: &&str| constraint.starts_with('=') && !constraint.contains('*');
    let inputs: Vec<_> = operands.clone().filter(|constraint| !is_result(constraint)).zip(call.arguments()).collect();
    let builder = Builder::before(call);
    if constraints.contains("~{memory}") {
        builder.compiler_fence();
    }
    let mut results = Vec::new();
    for (number, _) in operands.enumerate().filter(|(_, constraint)| is_result(constraint)) {
        let ty = if call.ty().is_struct() { call.ty().member(results.len() as u32) } else { call.ty() };
        let tied = inputs.iter().find(|(constraint, _)| constraint.parse() == Ok(number));
        results.push(match tied {
            Some(&(_, input)) if input.ty().bits() != ty.bits() => return,
            // No product is fused through a `freeze`.
            Some(&(_, input)) => builder.freeze(if input.ty() == ty { input } else { builder.reinterpret(input, ty) }),
            None => ty.zero(),
        });
    }
    match results[..] {
        [] => call.erase(),
        [only] => call.replace_and_erase(only),
        _ => {
            let members = (0..).zip(results);
            call.replace_and_erase(members.fold(call.ty().poison(), |all, (at, it)| builder.with_member(all, it, at)));
        }
    }
}

/// Whether there are only comments and separators.
fn is_empty(text: &str) -> bool {
    let is_blank = |line: &str| {
        let line = line.trim_matches(|character: char| character.is_whitespace() || character == ';');
        let is_block_comment = line.starts_with("/*") && line.find("*/") == Some(line.len() - 2);
        line.is_empty() || line.starts_with('#') || line.starts_with("//") || is_block_comment
    };
    text.lines().all(is_blank)
}
